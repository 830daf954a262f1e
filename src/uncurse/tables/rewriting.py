"""A table's columns as Arrow arrays, for writing them out again or adding to them."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from uncurse.tables.categories import as_labels
from uncurse.tables.columns import Columns
from uncurse.tables.grid import Cells, is_text
from uncurse.tables.table import Table


def as_arrow(table: Table) -> Any:
    """Every row of the source. Numbers and days lose their local spelling; text stays as it is."""
    columns = [_standard(table.whole, at) for at in range(len(table.columns))]
    return pa.table(columns, names=list(table.columns))


def as_given(table: Table, standard: Any) -> Any:
    """`as_arrow(table)`, but with the columns of a frame or a Parquet file exactly as they were."""
    grid, types = table.whole.grid, pa.types
    columns = list(standard.columns)
    for at in range(len(columns)):
        if (typed := grid.typed(at)) is not None:
            recoded = types.is_dictionary(typed.type) or types.is_string_view(typed.type)
            foreign = isinstance(typed.type, pa.BaseExtensionType)
            columns[at] = grid.cells(at) if recoded or foreign else typed
    return pa.table(columns, names=standard.column_names)


def beyond_csv(rows: Any) -> list[str]:
    """The columns, such as lists, that text cannot hold."""
    kinds = (pa.types.is_nested, pa.types.is_duration, lambda kind: "binary" in str(kind))
    return [field.name for field in rows.schema if any(test(field.type) for test in kinds)]


def with_column(table: Table, name: str, cells: Cells) -> Table:
    """Every row of the source, with one more column. Messages still name the file's own rows."""
    grid = table.whole.grid
    wider = replace(
        grid,
        headers=[*grid.headers, name],
        cells=lambda at: cells if at == len(grid.headers) else grid.cells(at),
        numeric=lambda at: None if at == len(grid.headers) else grid.numeric(at),
    )
    return Table(Columns(wider, table.whole.decimal, table.whole.dayfirst))


def _standard(columns: Columns, at: int) -> Cells:
    cells = columns.grid.cells(at)
    if not is_text(cells):
        return cells
    text = as_labels(cells)
    text = pc.if_else(pc.equal(text, ""), None, text)
    kind = columns.kind(at)
    if kind == "number":
        if _any(text, r"^0\d+$|^-?\d{19,}$"):
            return text  # Postcodes and long identifiers would not survive as numbers.
        if pc.all(pc.match_substring_regex(text, r"^-?[0-9]+$")).as_py():
            return text.cast(pa.int64())
        numerals, read = columns.written(at), columns.numbers(at)
        dashed = read.dashes is not None and read.dashes.any()
        if not (read.faults or dashed or (numerals and numerals.is_boolean)):
            return pa.array(read.values, from_pandas=True)
    if kind == "date" and not columns.weeks(at) and not _any(text, r":|^\d+\.\d+$"):
        readings, empty = columns.days(at, series=False)
        days = pa.array(next(iter(readings.values())), from_pandas=True)
        if len(readings) == 1 and days.null_count == empty.sum():
            return days
    return text


def _any(text: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())
