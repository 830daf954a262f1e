"""Time the reader beside pandas, from a file to its numbers, on simulated tables.

python benchmarks/reader_speed.py [--exports]
"""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from uncurse.tables import read_table


def tables(rng):
    """Each case's name, its text, and what pandas must be told to read it."""

    def as_csv(values):
        columns = {f"c{at}": column for at, column in enumerate(values)}
        pyarrow.csv.write_csv(pa.table(columns), sink := pa.BufferOutputStream())
        return sink.getvalue().to_pybytes()

    yield "208 x 12", as_csv(rng.gamma(2, 1e4, (12, 208)).round(2)), {}
    long = as_csv(rng.gamma(2, 1e4, (5, 1_000_000)).round(2))
    yield "1,000,000 x 5", long, {}
    european = long.translate(bytes.maketrans(b",.", b";,"))
    yield "1,000,000 x 5, decimal commas", european, {"sep": ";", "decimal": ","}
    yield "10,000 x 2,000 of 0 and 1", as_csv(rng.integers(0, 2, (2_000, 10_000))), {}
    yield "10,000 x 2,000 decimals", as_csv(rng.random((2_000, 10_000)).round(4)), {}


def ours(path):
    table = read_table(path)
    return table.matrix(table.columns)


def theirs(source, options):
    if isinstance(source, pd.DataFrame):
        return source.to_numpy(np.float64, copy=True)
    if source.suffix == ".xlsx":
        return pd.read_excel(source, engine="calamine").to_numpy(np.float64)
    return pd.read_csv(source, **options).to_numpy(np.float64)


def arrow_alone(path, options, width):
    """The least that a reader built on Arrow can take: told every type, and making no matrix."""
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=max(1 << 21, width << 13)),
        pyarrow.csv.ParseOptions(delimiter=options.get("sep", ",")),
        pyarrow.csv.ConvertOptions(
            column_types={f"c{at}": pa.float64() for at in range(width)},
            decimal_point=options.get("decimal", "."),
        ),
    )


def compare(name, source, options, repeats, content=None):
    def timed(read, *arguments):
        seconds = min(timeit.repeat(lambda: read(*arguments), number=1, repeat=repeats))
        return f"{seconds * 1e3:,.2f}" if seconds < 0.01 else f"{seconds * 1e3:,.0f}"

    values = ours(source)
    np.testing.assert_allclose(values[::97], theirs(source, options)[::97], rtol=1e-12)
    cells = [name, timed(ours, source), timed(theirs, source, options), ""]
    if content is not None:
        cells[3] = timed(arrow_alone, source, options, values.shape[1])
    print("|", " | ".join(cells), "|")


def compare_exports(path, rng, days=1000, campaigns=1000):
    """A row per day and campaign, read as far as days, campaign codes and amounts."""
    rows = days * campaigns
    dates = pd.date_range("2022-01-01", periods=days)
    plain = pd.DataFrame(
        {
            "Day": dates.strftime("%Y-%m-%d").repeat(campaigns),
            "Campaign": np.tile([f"DE | Größe | Brand {at}" for at in range(campaigns)], days),
            "Channel": np.resize(["Search", "Display", "Video", "Shopping"], rows),
            "Currency": "EUR",
            "Cost": rng.gamma(1, 800, rows).round(2),
            "Impr.": rng.poisson(9000, rows),
            "Clicks": rng.poisson(90, rows),
            "Conversions": rng.gamma(1, 3, rows).round(2),
        }
    )
    shown = plain.assign(
        Day=dates.strftime("%b %d, %Y").repeat(campaigns), Cost=plain["Cost"].map("{:,.2f}".format)
    )
    shown["Impr."] = plain["Impr."].map("{:,}".format)

    def with_uncurse():
        table = read_table(path)
        table.dates("Day", series=True), table.categories("Campaign"), table.categories("Channel")
        return table.matrix(["Cost", "Impr."])

    def with_pandas(options):
        frame = pd.read_csv(path, **options)
        pd.to_datetime(frame["Day"]), frame["Campaign"].factorize(), frame["Channel"].factorize()
        return frame[["Cost", "Impr."]].to_numpy(np.float64)

    for name, title, frame, options in [
        ("Ad export, 1,000,000 x 8", "", plain, {}),
        ("The same, as displayed", "Campaign report\n", shown, {"skiprows": 1, "thousands": ","}),
    ]:
        path.write_text(title + frame.to_csv(index=False), encoding="utf-8", newline="")
        np.testing.assert_allclose(with_uncurse(), with_pandas(options), rtol=1e-12)
        readers = with_uncurse, partial(with_pandas, options)
        times = (min(timeit.repeat(read, number=1, repeat=3)) for read in readers)
        print("|", name, "|", " | ".join(f"{each * 1e3:,.0f}" for each in times), "| |")


def main():
    print("| Table | uncurse | pandas | Arrow's parser alone |\n|" + "---|" * 4)
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        compare_exports(path, rng)
        if "--exports" in sys.argv:
            return
        for name, content, options in tables(rng):
            path.write_bytes(content)
            compare(name, path, options, 50 if len(content) < 1e6 else 3, content)
        pd.DataFrame(rng.random((5000, 12))).add_prefix("c").to_excel(
            book := path.with_suffix(".xlsx"), index=False
        )
        compare("Workbook, 5,000 x 12", book, {}, 3)
    for shape in (208, 12), (10_000, 2_000):
        frame = pd.DataFrame(rng.random(shape))
        compare("Frame, {:,} x {:,}".format(*shape), frame, {}, 50 if frame.size < 1e6 else 3)


if __name__ == "__main__":
    main()
