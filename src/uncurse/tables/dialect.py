"""How a text file is written: its separator.

`csv.Sniffer` fails on a title above the header. CleverCSV splits decimal commas, in a single column
or under a header such as `Cost, EUR;Clicks, all`, and may take the spaces in labels for separators.
"""

import re
from collections import Counter

from uncurse.tables.header import is_number, is_value

NO_SEPARATOR = "\x1f"
"""Stands in for the separator of a single column."""

_SEPARATORS = "\t;|,"
"""Rarest inside a cell first, which settles a tie."""
_QUOTED = re.compile(r'(?<![^,;\t| \r\n])"[^"]*(?:""[^"]*)*"')
_TORN = re.compile(r"\d[;\t|] ?[-\d]")


def find_separator(sample: str) -> str:
    """The separator that splits the most rows of a sample to the same width."""
    unquoted = _QUOTED.sub(lambda cell: "0" if is_number(cell[0][1:-1]) else "x", sample)
    lines = [line for line in re.split("[\r\n]+", unquoted) if line.strip()]
    if not lines or _is_one_column_of_numbers(lines):
        return NO_SEPARATOR
    scores = {separator: _agreement(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] <= 0.5 and _is_spaced(lines):
        return " "
    return best if scores[best] > 0.3 else NO_SEPARATOR


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    """Rows such as 0,25 are one number each if the header above them is one name."""
    split = [line.strip() for line in lines if any(each in line for each in _SEPARATORS)]
    if not split or not all(len(line) < 40 and is_number(line) for line in split):
        return False
    return not is_number(lines[0].strip()) or all(line.startswith("0,") for line in split)


def _agreement(lines: list[str], separator: str) -> float:
    """The share of rows that split, with full credit for those of the commonest width."""
    widths = Counter(count for line in lines if (count := line.count(separator)))
    if not widths:
        return 0.0
    share = (widths.total() + max(widths.values())) / (2 * len(lines))
    # Splitting 1,5;2,5 at its commas leaves the true separator between two numbers.
    torn = (
        separator == "," and share < 1 and all(_TORN.search(line[:500]) for line in lines[-3:][1:])
    )
    return share * (0.75 if torn else 1.0)


def _is_spaced(lines: list[str]) -> bool:
    header, *rows = (line.split() for line in lines)
    widths = {len(row) for row in rows}
    even = len(widths) == 1 and min(widths) - len(header) in (0, 1) and len(header) > 1
    return even and all(is_number(row[-1]) and not is_value(" ".join(row[:9])) for row in rows)
