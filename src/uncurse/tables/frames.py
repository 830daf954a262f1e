"""pandas, polars and Arrow frames, and Parquet and Feather files. Every row is data."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from uncurse.errors import InputError
from uncurse.tables.grid import Cells, RawTable, chunks_of, is_text
from uncurse.tables.limits import check_shape
from uncurse.tables.text import as_text, tidy

_FRAME = "the table"


def read_frame(frame: Any) -> RawTable:
    if isinstance(frame, pd.Series):
        frame = frame.to_frame()
    if isinstance(frame, pd.DataFrame):
        return from_pandas(_FRAME, frame)
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, dict):
        raise InputError(
            f"A table is a path or a pandas, polars or Arrow frame, not {type(frame).__name__}."
        )
    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"This {type(frame).__name__} is not a table: {error}") from error
    return from_arrow(_FRAME, table, first_row=0)


def read_parquet(name: str, path: Path) -> RawTable:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_shape(name, file.metadata.num_rows, file.metadata.num_columns)
        return from_arrow(name, file.read(), first_row=1)


def read_feather(name: str, path: Path) -> RawTable:
    with pa.memory_map(str(path)) as file:
        return from_arrow(name, pa.ipc.open_file(file).read_all(), first_row=1)


def _check_size(name: str, rows: int, columns: int) -> None:
    check_shape(name, rows, columns)
    if not rows or not columns:
        raise InputError(f"{name} has no {'columns' if rows else 'rows'}.")


def from_arrow(name: str, table: Any, first_row: int) -> RawTable:
    # pandas saves an index without a name under one of its own making.
    headers, columns = [], []
    for header, cells in zip(table.column_names, table.columns, strict=True):
        unnamed = header.startswith("__index_level_")
        if not (unnamed and pa.types.is_integer(cells.type)):
            dated = pa.types.is_temporal(cells.type)
            headers.append(("date" if dated else "index") if unnamed else tidy(header))
            columns.append(cells)
    _check_size(name, table.num_rows, len(columns))
    rows = range(first_row, first_row + table.num_rows)
    return RawTable(
        name, headers, len(rows), lambda at: _simple(columns[at]), rows, typed=columns.__getitem__
    )


def from_pandas(name: str, frame: pd.DataFrame) -> RawTable:
    headers = [_header(label) for label in frame.columns]
    levels: dict[str, Any] = {}
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        if level.name is not None:
            header = _header(level.name)
        elif level.inferred_type in ("datetime64", "datetime", "date", "period"):
            header = "date"
        elif level.inferred_type in ("string", "categorical"):
            header = "index"
        else:
            continue
        if header.casefold() not in map(str.casefold, headers):
            levels[header] = level
    index = list(levels.values())
    _check_size(name, len(frame), len(index) + len(headers))

    # Views, made once: `iloc` costs more than reading a short column does.
    series = [*index, *(column for _, column in frame.items())]

    def cells(at: int) -> Cells:
        return _from_series(series[at])

    def numeric(at: int) -> Any:
        kind = series[at].dtype
        return series[at].values if isinstance(kind, np.dtype) and kind.kind in "biuf" else None

    # Labels that repeat, or come in several levels, point to a row less well than its position.
    telling = frame.index.nlevels == 1 and frame.index.is_unique
    rows = frame.index if telling else range(len(frame))
    return RawTable(
        name,
        [*levels, *headers],
        len(frame),
        cells,
        rows,
        typed=lambda at: _typed(series[at]),
        numeric=numeric,
    )


def _header(label: object) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return tidy("_".join(str(part) for part in parts if part != ""))


def _from_series(series: Any) -> Cells:
    if isinstance(series.dtype, pd.PeriodDtype):
        series = pd.PeriodIndex(series).to_timestamp()
    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    try:
        return _simple(pa.array(series, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        gaps = np.asarray(pd.isna(series))
        return _as_texts([None if gap else value for value, gap in zip(series, gaps, strict=True)])


def _typed(series: Any) -> Cells | None:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return None


def _as_texts(values: list[Any]) -> Cells:
    return pa.array([as_text(value) or None for value in values], pa.large_string())


def _simple(cells: Cells) -> Cells:
    """The cells as numbers, dates or text."""
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        chunks = chunks_of(cells)
        return pa.chunked_array([_simple(chunk.dictionary).take(chunk.indices) for chunk in chunks])
    if types.is_string_view(kind) or types.is_null(kind):
        return cells.cast(pa.large_string())
    if types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())
    if types.is_duration(kind):
        seconds = cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
        return pa.array(seconds, from_pandas=True)
    numeric = types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)
    if numeric or is_text(cells) or types.is_date(kind) or types.is_timestamp(kind):
        return cells
    return _as_texts(cells.to_pylist())
