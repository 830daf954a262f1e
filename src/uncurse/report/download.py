"""A table of the report as a CSV file, with plain numbers."""

import base64
import csv
import io
import math
from typing import Any

from uncurse.record.exports import inert_text
from uncurse.record.plain import plain
from uncurse.report.cells import column_names, column_style, text
from uncurse.report.formats import Format
from uncurse.report.page import Column, Table

_FEWEST_DIGITS, _ALL_DIGITS = 3, 17


def csv_text(table: Table) -> str:
    """The rows that the page shows: 1.23M as 1230000, 45% as 0.45, an interval as two columns."""
    shown = table.frame.head(table.rows or len(table.frame))
    columns: list[list[str]] = []
    if table.index is not None:
        labels = [table.index or str(shown.index.name or "name"), *map(text, shown.index)]
        columns.append(list(map(inert_text, labels)))
    for column in table.columns or [Column(name) for name in shown.columns]:
        names, style = column_names(column), column_style(shown, column)
        for name, end in zip(names, [""] if len(names) == 1 else [", low", ", high"], strict=True):
            heading = inert_text(text(column.label + end if column.label else str(name)))
            cells = plain(shown[[name]].iloc[:, 0])  # names may repeat
            columns.append([heading, *(_cell(value, style) for value in cells)])
    stream = io.StringIO()
    csv.writer(stream).writerows(zip(*columns, strict=True))
    return stream.getvalue()


def csv_address(table: Table) -> str:
    """A link that holds the file. The byte-order mark makes Excel read it as UTF-8."""
    return "data:text/csv;base64," + base64.b64encode(csv_text(table).encode("utf-8-sig")).decode()


def _cell(value: Any, style: Format) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return inert_text(style(value))
    # No more digits than give the page's own text, since whoever gets a report gets this too.
    rounded = (float(f"{value:.{digits}g}") for digits in range(_FEWEST_DIGITS, _ALL_DIGITS))
    alike = (each for each in map(type(value), rounded) if style(each) == style(value))
    return str(next(alike, value)).removesuffix(".0")
