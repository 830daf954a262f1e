"""Excel and OpenDocument workbooks."""

import io
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from uncurse.errors import InputError, listing, suggestion
from uncurse.findings import Caveat
from uncurse.tables.body import grid_under
from uncurse.tables.grid import RawTable
from uncurse.tables.header import HEAD_ROWS, find_header, is_value
from uncurse.tables.limits import check_sheet
from uncurse.tables.sheet_files import ods_merged
from uncurse.tables.text import as_text, tidy


class _Book(NamedTuple):
    reader: Any
    content: bytes


def read_workbook(name: str, content: bytes, sheet: str | int | None) -> RawTable:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as reader:
            book = _Book(reader, content)
            if sheet is not None:
                return _read_sheet(name, book, _named_sheet(name, book.reader.sheet_names, sheet))
            return _read_main_sheet(name, book)
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be opened as a workbook ({error}). If it has a password, remove it."
        ) from error


def _named_sheet(name: str, titles: list[str], sheet: str | int) -> str:
    for title in titles:
        if tidy(title).casefold() == tidy(str(sheet)).casefold():
            return title
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(titles):
        return titles[int(sheet) - 1]
    raise InputError(f"{name} has no sheet {sheet!r}. {suggestion(str(sheet), titles)}")


def _rows(name: str, book: _Book, title: str, most: int | None = None) -> list[list[str]]:
    try:
        sheet = book.reader.get_sheet_by_name(title, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.reader.get_sheet_by_name(title, load_merged_cells=False)
        merged = ods_merged(name, book.content, title)
    last_row, last_column = sheet.end or (0, 0)
    check_sheet(name, (last_row + 1) * (last_column + 1))
    rows = sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
    for (top, left), (bottom, _) in merged:
        if top < len(rows) and left <= last_column:
            value = rows[top][left]
            # A label holds for each row that it spans. An amount may be their total instead.
            if left == sheet.start[1] or not isinstance(value, int | float):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = value
    for row in rows:
        row[:] = [cell.value if type(cell) is CellError else as_text(cell) for cell in row]
    return list(rows)


def _read_main_sheet(name: str, book: _Book) -> RawTable:
    """The visible sheet with the first table of values: covers and notes are passed over."""
    titles = [
        sheet.name
        for sheet in book.reader.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(titles) == 1:
        return _read_sheet(name, book, titles[0])
    heads = {title: _rows(name, book, title, HEAD_ROWS) for title in titles}
    filled = [title for title, head in heads.items() if any(tidy("".join(row)) for row in head)]
    if not filled:
        raise InputError(f"{name} is empty.")
    dense = {
        title: sum(is_value(cell.strip()) for row in heads[title] for cell in row[:40])
        for title in filled
    }
    chosen, *rivals = [title for title in filled if 4 * dense[title] >= max(dense.values())]
    names = find_header(name, heads[chosen]).names
    if twins := [title for title in rivals if find_header(name, heads[title]).names == names]:
        raise InputError(
            f"{name} has the same columns in the sheets {listing(map(repr, [chosen, *twins]))}. "
            "Choose one with the option `sheet`."
        )
    grid = _read_sheet(name, book, chosen)
    if others := [title for title in filled if title != chosen]:
        message = (
            f"{name}: the sheet {chosen!r} was read, and not {listing(map(repr, others))}. "
            "The option `sheet` chooses another."
        )
        return replace(grid, caveats=(Caveat("other_sheets", message), *grid.caveats))
    return grid


def _read_sheet(name: str, book: _Book, title: str) -> RawTable:
    if len(book.reader.sheet_names) > 1:
        name = f"{name} (sheet {title!r})"
    rows = _rows(name, book, title)
    header = find_header(name, rows[:HEAD_ROWS])
    if len(rows) == header.first_row:
        raise InputError(f"{name} has no rows of data under its header.")
    columns = [
        pa.array([cell or None for cell in column], pa.string())
        for column in zip(*rows[header.first_row :], strict=True)
    ]
    return grid_under(name, header, columns)
