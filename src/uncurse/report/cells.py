"""Tables and caveats as text, ready for any renderer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api import types

from uncurse.console import printable
from uncurse.errors import listing
from uncurse.findings import Caveat, Findings
from uncurse.record.plain import plain
from uncurse.report import formats
from uncurse.report.page import Column, Table
from uncurse.report.palette import Tone

SUMMARY_ROWS = 20
"""The most rows of a table that a terminal or notebook shows."""
_MOST_NAMED = 5
_ONE_SCALE = ("raw", "estimate", "low", "high")


@dataclass(frozen=True)
class TextColumn:
    label: str
    cells: list[str]
    numeric: bool
    tone: Tone | None = None


@dataclass(frozen=True)
class TextTable:
    columns: list[TextColumn]
    marks: list[list[int]]
    """For each row, the numbers of the caveats that concern it."""
    note: str


def text_table(table: Table, caveats: Sequence[Caveat], most: int | None = None) -> TextTable:
    """Format the rows that are shown, and no others."""
    shown = table.frame.head(min(table.rows, most or table.rows)) if table.rows else table.frame
    columns = table.columns or [Column(name) for name in shown.columns]
    texts = [_column(shown, column) for column in columns]
    if table.index is not None:
        heading = table.index or str(shown.index.name or "")
        texts.insert(0, TextColumn(heading, [text(name) for name in shown.index], numeric=False))
    concerned = [set(caveat.rows) for caveat in caveats] if table.caveats else []
    marks = [
        [number for number, rows in enumerate(concerned, 1) if str(name) in rows]
        for name in shown.index
    ]
    note = table.note
    if len(shown) < len(table.frame):
        note = f"{note} Showing {len(shown):,} of {len(table.frame):,} rows.".strip()
    return TextTable(texts, marks, note)


def caveat_text(caveat: Caveat, findings: Findings) -> str:
    """The caveat's sentence, followed by its rows unless it names them or concerns them all."""
    table = findings.frames["table"]
    if len(caveat.rows) == len(table) and set(caveat.rows) == set(map(str, table.index)):
        return caveat.message
    if all(row in caveat.message and not row.isdigit() for row in caveat.rows[:_MOST_NAMED]):
        return caveat.message
    return f"{caveat.message} ({listing(caveat.rows, _MOST_NAMED)})"


def text(value: Any) -> str:
    """Any single value, for reading."""
    if isinstance(value, str):
        return printable(value)
    value = plain(value)
    match value:
        case None:
            return formats.MISSING
        case bool():
            return "yes" if value else "no"
        case float():
            return formats.MISSING if pd.isna(value) else f"{value:.12g}"
        case list():
            return listing(map(text, value), 30)
        case dict():
            return "{" + "; ".join(f"{key}: {text(entry)}" for key, entry in value.items()) + "}"
    return str(value)


def column_names(column: Column) -> list[str]:
    return list(column.name) if isinstance(column.name, tuple) else [column.name]


def column_style(frame: pd.DataFrame, column: Column) -> formats.Format:
    if column.format:
        return formats.pattern(column.format) if isinstance(column.format, str) else column.format
    names = column_names(column)
    return _suitable(frame, names) if all(_is_number(frame[name]) for name in names) else text


def _column(frame: pd.DataFrame, column: Column) -> TextColumn:
    names, style = column_names(column), column_style(frame, column)
    numeric = column.written or all(_is_number(frame[name]) for name in names)
    values = [plain(frame[name]) for name in names]
    if len(values) == 2:
        cells = [formats.interval(low, high, style) for low, high in zip(*values, strict=True)]
    else:
        cells = [style(value) for value in values[0]]
    return TextColumn(column.label or " to ".join(map(str, names)), cells, numeric, column.tone)


def _is_number(column: "pd.Series[Any]") -> bool:
    return types.is_numeric_dtype(column) and not types.is_bool_dtype(column)


def _suitable(frame: pd.DataFrame, names: list[str]) -> formats.Format:
    if all(types.is_integer_dtype(frame[name]) for name in names):
        return formats.count
    if names[0] in _ONE_SCALE:
        names = [name for name in _ONE_SCALE if name in frame and _is_number(frame[name])]
    return formats.fitted(frame[names].to_numpy(dtype=float, na_value=float("nan")).ravel())
