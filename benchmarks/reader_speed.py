"""Time the reader beside pandas, from a file to its numbers, on simulated tables."""

import sys
import tempfile
import time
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


def theirs(path, options):
    return pd.read_csv(path, **options).to_numpy(np.float64)


def best_of(repeats, clock, read, *arguments):
    seconds = []
    for _ in range(repeats):
        start = clock()
        values = read(*arguments)
        seconds.append(clock() - start)
    return min(seconds), values


def main():
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    print("| Table | uncurse | pandas | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, content, options in tables(np.random.default_rng(0)):
            path.write_bytes(content)
            repeats = 20 if len(content) < 1e6 else 5
            own, values = best_of(repeats, clock, ours, path)
            peer, expected = best_of(repeats, clock, theirs, path, options)
            np.testing.assert_allclose(values[::97], expected[::97], rtol=1e-12)
            print(f"| {name} | {own * 1e3:,.1f} ms | {peer * 1e3:,.1f} ms | {peer / own:.1f}x |")


if __name__ == "__main__":
    main()
