"""Findings for other programs: strict JSON, and CSV that a spreadsheet will not execute."""

import re
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from pandas.api import types
from pydantic_core import to_json

from uncurse.findings import Findings
from uncurse.record.plain import plain, strict

_ROWS_AT_ONCE = 20_000
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def as_dict(findings: Findings) -> dict[str, Any]:
    """The job, its facts, caveats and options, and each frame as a list of records."""
    return _heading(findings) | {name: _records(frame) for name, frame in findings.frames.items()}


def write_json(findings: Findings, stream: IO[bytes]) -> None:
    """Write `as_dict(findings)` a slice of rows at a time, so that memory stays flat."""
    stream.write(to_json(_heading(findings)).removesuffix(b"}"))
    for name, frame in findings.frames.items():
        stream.write(b",\n" + to_json(name) + b":[")
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            rows = to_json(_records(frame.iloc[start : start + _ROWS_AT_ONCE]))[1:-1]
            stream.write(b"," + rows if start else rows)
        stream.write(b"]")
    stream.write(b"}\n")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a frame at full precision, with an apostrophe before text that starts a formula."""
    import pyarrow as pa

    def cells(column: "pd.Series[Any]") -> Any:
        if types.is_numeric_dtype(column):
            return pa.array(column)
        if isinstance(column.dtype, pd.StringDtype):
            return pa.array(column, pa.string())
        texts = [None if value is None else str(value) for value in _values(column)]
        return pa.array(texts, pa.string())

    columns = _columns(frame)
    write_arrow_csv(pa.table(list(map(cells, columns.values())), names=list(columns)), path)


def write_arrow_csv(table: Any, path: Path) -> None:
    """The same for an Arrow table."""
    import pyarrow as pa
    from pyarrow import compute, csv

    def inert(cells: Any) -> Any:
        if not _is_text(cells):
            return cells
        return compute.replace_substring_regex(cells, _FORMULA_START, r"'\1")

    names = inert(pa.array(table.column_names, pa.string())).to_pylist()
    with path.open("wb") as stream:
        csv.write_csv(pa.table(list(map(inert, table.columns)), names=names), stream)


def inert_text(cell: str) -> str:
    """One cell of text, as `write_csv` writes it."""
    return re.sub(_FORMULA_START, r"'\1", cell)


def holds_formula(table: Any) -> list[str]:
    """The columns of an Arrow table that writing it as CSV would alter."""
    from pyarrow import compute

    def risky(cells: Any) -> bool:
        if not _is_text(cells):
            return False
        return bool(compute.any(compute.match_substring_regex(cells, _FORMULA_START)).as_py())

    columns = zip(table.column_names, table.columns, strict=True)
    return [name for name, cells in columns if re.match(_FORMULA_START, name) or risky(cells)]


def _is_text(cells: Any) -> bool:
    return str(cells.type) in ("string", "large_string")


def _heading(findings: Findings) -> dict[str, Any]:
    parts = {"job": findings.job, **findings.facts}
    return dict(strict(plain(parts | {"caveats": findings.caveats, "options": findings.options})))


def _columns(frame: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
    """The index as `name`, then the columns; one whose name is taken gains an underscore."""
    columns = {"name": pd.Series(frame.index)}
    for label, column in frame.reset_index(drop=True).items():
        name = str(label)
        while name in columns:
            name += "_"
        columns[name] = column
    return columns


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    columns = _columns(frame)
    names, rows = list(columns), zip(*map(_values, columns.values()), strict=True)
    return [dict(zip(names, row)) for row in rows]  # noqa: B905 - the keyword costs a third


def _values(column: "pd.Series[Any]") -> list[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values = column.tolist()
        for row in np.flatnonzero(~np.isfinite(column.to_numpy())):
            values[row] = strict(values[row])
        return values
    if isinstance(column.dtype, pd.StringDtype):
        return list(column.array.to_numpy(dtype=object, na_value=None))  # type: ignore[arg-type, unused-ignore]
    return [strict(plain(value)) for value in column.tolist()]
