"""How far libraries get with what uncurse's own reader reads.

PYTHONPATH=FOLDER_WITH_CLEVERCSV python benchmarks/reader_libraries.py
"""

import csv
import io
import time
from contextlib import suppress
from itertools import product

import clevercsv
import numpy as np
import pandas as pd
from babel.numbers import parse_decimal

from uncurse.tables import read_table
from uncurse.tables.dialect import NO_SEPARATOR, find_separator

# The spellings of docs/input.md. Babel is told the locale that suits each.
NUMBERS = [
    *[("1,234.5", "en", 1234.5), ("1.234,5", "de", 1234.5), ("1 234,5", "fr", 1234.5)],
    *[("1'234.5", "de_CH", 1234.5), ("1,2345E+03", "de", 1234.5), ("12,34,567", "en_IN", 1234567)],
    *[("$5", "en", 5), ("5 €", "de", 5), ("CHF 5", "de_CH", 5), ("Rs. 5", "en_IN", 5)],
    *[("12.5%", "en", 0.125), ("(5)", "en", -5), ("5-", "de", -5), ("\u22125", "sv", -5)],
    ("$ -", "en", 0),
]
DAYS = (
    "2024-01-29|29/01/2024|1/29/24|29.01.24|20240129|Jan 29, 2024|29-Jan-24|29 janv. 2024|45320"
    "|Monday, 29th January 2024|2024年1月29日|2024-W05|KW 5/2024|2024-01-29/2024-02-04|1706486400"
    "|Jan 29, 2024 - Feb 4, 2024"
)
DATES = dict.fromkeys(DAYS.split("|"), "2024-01-29")
DATES |= dict.fromkeys(["2024-01", "01/2024", "Jan-24", "202401"], "2024-01-01")


def score(name, read, cases):
    right = 0
    for *given, truth in cases:
        with suppress(Exception):  # Each library refuses in its own way.
            right += read(*given) == truth
    print(f"| {name} | {right} of {len(cases)} |", flush=True)


def files():
    """(text, separator): each separator and decimal mark, with titles, footers and odd headers."""
    rng = np.random.default_rng(0)
    headers = [["week", "ad group", "cost", "clicks"], ["Week", "Name", "Cost, EUR", "Clicks, all"]]
    above = [[], [["Weekly report"], []], [["Account:", "Shop"], ["Made:", "2024-03-01"], []]]
    below = [[], [[], ["Source: the finance team"]]]
    ways = product(",;\t|", ".,", headers, above, below, [slice(4), slice(2, 4)])
    for separator, mark, header, top, end, columns in ways:
        costs = (f"{each:.2f}".replace(".", mark) for each in rng.uniform(1, 9000, 20))
        rows = [[f"2024-01-{k + 1:02}", "brand search", x, 7 * k] for k, x in enumerate(costs)]
        writer = csv.writer(text := io.StringIO(), delimiter=separator)
        writer.writerows([*top, *(row[columns] for row in [header, *rows]), *end])
        yield text.getvalue(), separator


def narrow_files():
    """One column of decimal commas, and columns that are set apart by spaces."""
    for top, missing in product(["", "Weekly report\n\n"], ["0,02", '""', "NA"]):
        yield f"{top}p\n0,01\n{missing}\n0,04\n0,3\n", NO_SEPARATOR
    yield "date   region   spend\n2024-01-01   Köln   10.5\n2024-01-08   Zürich   20\n", " "
    yield '"a" "b"\n"1" 5 7\n"2" 6 8\n', " "


def clever(text):
    found = clevercsv.Sniffer().sniff(text, ",;\t| ")
    return (found and found.delimiter) or NO_SEPARATOR


def main():
    dates = list(DATES.items())
    for kind, texts in {"Separator": list(files()), "Narrow": list(narrow_files())}.items():
        score(f"{kind}: uncurse", find_separator, texts)
        score("csv.Sniffer", lambda text: csv.Sniffer().sniff(text, ",;\t| ").delimiter, texts)
        score("CleverCSV", clever, texts)
    score("Numbers: uncurse", lambda text, _: read_table({"x": [text]}).numbers("x")[0], NUMBERS)
    score("Babel", lambda text, locale: float(parse_decimal(text, locale)), NUMBERS)
    ours = lambda text: str(read_table({"date": [text]}).dates("date")[0])  # noqa: E731
    score("Dates: uncurse", ours, dates)
    score("pandas", lambda text: str(pd.to_datetime([text], format="mixed")[0].date()), dates)
    amounts = [f"{each:,.2f}" for each in np.random.default_rng(0).uniform(0, 1e6, 300_000)]
    wide = pd.DataFrame(np.reshape(amounts[:120_000], (60, -1))).to_csv(index=False)
    for name, read in {
        "300,000 amounts: uncurse": lambda: read_table({"x": amounts}).numbers("x"),
        "Babel": lambda: [float(parse_decimal(each, "en")) for each in amounts],
        "The separator of 2,000 columns: uncurse": lambda: find_separator(wide),
        "CleverCSV": lambda: clever(wide),
    }.items():
        start = time.process_time()
        read()
        print(f"| {name} | {time.process_time() - start:.2f} s |")


if __name__ == "__main__":
    main()
