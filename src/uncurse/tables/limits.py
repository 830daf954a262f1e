"""How large a table may be."""

from uncurse.errors import check_limit

MAX_ROWS = 50_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 1_000_000_000
MAX_TEXT_BYTES = 2_000_000_000
"""Of a text file, after unpacking."""
MAX_LINE_BYTES = 50_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
"""Of a workbook, after unpacking."""
MAX_WORKBOOK_CELLS = 30_000_000
MAX_CATEGORIES = 1_000
"""Of a text column that becomes indicators."""
MAX_INDICATOR_CELLS = 200_000_000
"""Of all text columns together."""


def check_shape(name: str, rows: int, columns: int) -> None:
    cure = "Keep only the rows and columns that the analysis needs."
    check_limit(name, rows, MAX_ROWS, "rows", cure)
    check_limit(name, columns, MAX_COLUMNS, "columns", cure)
    check_limit(name, rows * columns, MAX_CELLS, "cells", cure)


def check_line(name: str, size: int) -> None:
    cure = "Keep only the columns that the analysis needs."
    check_limit(name, size, MAX_LINE_BYTES, "bytes in a line", cure)


def check_sheet(name: str, cells: int) -> None:
    cure = "Delete stray cells far from the table, or save it as CSV or Parquet."
    check_limit(name, cells, MAX_WORKBOOK_CELLS, "cells in a sheet", cure)
