"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from uncurse.errors import InputError
from uncurse.tables.body import grid_under
from uncurse.tables.grid import PADDING, Cells, Grid, quoted
from uncurse.tables.header import HEAD_ROWS, Header, find_header, is_number, is_value
from uncurse.tables.limits import check_shape

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932"]
_SEPARATORS = "\t;|,"
"""Rarest inside a cell first, which settles a tie."""
_NO_SEPARATOR = "\x1f"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_SAMPLE_CHARACTERS = 100_000
_THREADED_BYTES = 2_000_000


def read_delimited(name: str, content: bytes) -> Grid:
    decoded = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    text = "\0" if decoded is None else str(decoded)
    if "\0" in text:
        raise InputError(f"{name} is not a text table, a workbook or Parquet. Save it as CSV.")
    text = text.removesuffix("\x1a").replace("\r\r\n", "\r\n")
    declared = _DECLARED.match(text)
    if declared:
        text = text[declared.end() :]
    try:
        separator = declared[1] if declared else _find_separator(_first_lines(text))
        if not separator.isascii() or separator == '"':
            raise InputError(f"{name}: the separator {separator!r} cannot be used. Use a comma.")
        text = _without_padding(text, separator)
        head = _records(_first_lines(text), separator)
        header = find_header(name, head)
        columns = _read_body(name, text, separator, header, head)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"{name} cannot be split into cells ({error}). Look for a quote that is never closed."
        ) from error
    header = _name_row_labels(header, head, columns, separator)
    grid = grid_under(name, header, columns, comma=separator == ",")
    _refuse_overflow(grid, header, columns, separator)
    return grid


def _first_lines(text: str) -> list[str]:
    lines = []
    for line in islice(_LINE.finditer(text), HEAD_ROWS):
        lines.append(line.group())
        if line.end() > _SAMPLE_CHARACTERS and len(lines) > 12:
            break
    return lines


def _records(lines: list[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator))


def _find_separator(lines: list[str]) -> str:
    """The separator under which the most rows agree on a width and split into clean cells."""
    lines = [line for line in lines if line.strip()]
    found = [each for each in _SEPARATORS if any(each in line for line in lines)]
    scores = {each: _agreement(lines, each) for each in found}
    best = max(found, key=scores.__getitem__, default=None)
    # Rows that are each one number, such as 0,25, under a header of one name are one column.
    lone = [is_number(line.strip().strip('"')) for line in lines]
    if (
        any(lone)
        and all(lone[lone.index(True) :])
        and "," not in lines[max(lone.index(True) - 1, 0)]
    ):
        return _NO_SEPARATOR
    if best and scores[best] > 0.5:
        return best
    spaced = list(csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True))
    widths = {len(row) for row in spaced[1:]}
    even = len(widths) == 1 and min(widths) - len(spaced[0]) in (0, 1) and len(spaced[0]) > 1
    if even and all(is_number(row[-1]) and not is_value(" ".join(row)) for row in spaced[1:]):
        return " "
    return best if best and scores[best] > 0.3 else _NO_SEPARATOR


def _agreement(lines: list[str], separator: str) -> float:
    """The share of rows that split, with full credit for those of the commonest width."""
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    share = (widths.total() + max(widths.values())) / (2 * len(rows))
    # Splitting 1,5;2,5 at its commas leaves the true separator between two numbers.
    cells = [cell for row in rows[-5:] for cell in row[:40]]
    torn = any(re.search(r"\d\"?[;\t|] ?\"?[-\d]", cell) for cell in cells)
    return share * (0.75 if torn else 1.0)


def _without_padding(text: str, separator: str) -> str:
    """Close up aligned columns, and the spaces that would hide the quote that opens a cell."""
    if separator == " ":
        return re.sub(r'("[^"]*")|^ +| +(?= |\r|$)', r"\1", text, flags=re.MULTILINE)
    if '"' in text and re.search(rf'{re.escape(separator)} +"', text[:_SAMPLE_CHARACTERS]):
        return re.sub(rf'("[^"]*")|(?<={re.escape(separator)}) +(?=")', r"\1", text)
    return text


def _read_body(
    name: str, text: str, separator: str, header: Header, head: list[list[str]]
) -> list[Cells]:
    """Every row under the header as columns of text, with empty rows kept for their numbers."""
    above = csv.reader(lines := _first_lines(text), delimiter=separator)
    for _ in range(header.first_row):
        next(above)
    content = text[sum(map(len, lines[: above.line_num])) :].encode()
    widths = Counter(len(row) for row in head[header.first_row :] if row)
    width = widths.most_common(1)[0][0] if widths else len(header.names)
    check_shape(name, content.count(b"\n") - 1, max(width, len(header.names)))
    if not content.strip():
        raise InputError(f"{name} has no rows of data under its header.")
    try:
        columns = _parse(content, separator, width, None)
    except pa.ArrowInvalid:
        columns = _parse_ragged(name, content, separator, width)
    last = [cells[-1].as_py() or "" for cells in columns] if content.count(b'"') % 2 else []
    if any("\n" in cell or "\r" in cell for cell in last):
        row = header.first_row + len(columns[0])
        raise InputError(f"{name}, row {row}: a quote is opened and never closed.")
    return columns + [pa.nulls(len(columns[0]), pa.string())] * (len(header.names) - len(columns))


def _parse(content: bytes, separator: str, width: int, on_ragged: Any) -> list[Cells]:
    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(
            column_names=names,
            # Only a single thread knows the number of a ragged row.
            use_threads=on_ragged is None and len(content) > _THREADED_BYTES,
            # Each block costs a little for every column.
            block_size=min(max(1 << 21, width << 13), 1 << 28),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in content,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return list(table.columns)


def _parse_ragged(name: str, content: bytes, separator: str, width: int) -> list[Cells]:
    """Read the rows of another width one by one, and put them back in their places."""
    texts: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        texts[row.number - 1] = row.text
        return "skip"

    columns = _parse(content, separator, width, set_aside)
    ragged = [
        next(csv.reader(io.StringIO(text, newline=""), delimiter=separator), [])
        for text in texts.values()
    ]
    regular = len(columns[0])
    widest = max([width, *map(len, ragged)])
    check_shape(name, regular + len(ragged), widest)
    columns += [pa.chunked_array([pa.nulls(regular, pa.string())])] * (widest - width)
    places = np.concatenate([np.delete(np.arange(regular + len(ragged)), list(texts)), list(texts)])
    order = pa.array(np.argsort(places, kind="stable"))
    merged = []
    for at, cells in enumerate(columns):
        extra = pa.array(
            [row[at] or None if at < len(row) else None for row in ragged], pa.string()
        )
        merged.append(pa.chunked_array([*cells.chunks, extra]).take(order))
    return merged


def _name_row_labels(
    header: Header, head: list[list[str]], columns: list[Cells], separator: str
) -> Header:
    """R writes no header for its row labels, so every row is one cell longer than the header."""
    rows = [row for row in head[header.first_row :] if row]
    if len(columns) != len(header.names) + 1 or not all(
        len(row) == len(columns) and row[-1].strip() for row in rows
    ):
        return header
    labels = [row[0] for row in rows]
    counted = labels == [str(number + 1) for number in range(len(rows))]
    if counted or (separator in " \t" and not any(map(is_value, labels))):
        return Header(["", *header.names], header.first_row, header.caveats)
    return header


def _refuse_overflow(grid: Grid, header: Header, columns: list[Cells], separator: str) -> None:
    """A cell beyond the header means that a separator inside a value has shifted its row."""
    if len(columns) == len(header.names):
        return
    numbers = np.array([grid.row_name(row) for row in range(grid.length)], np.int64)
    for cells in columns[len(header.names) :]:
        extra = cells.take(numbers - header.first_row - 1).to_pylist()
        for number, cell in zip(numbers, extra, strict=True):
            if cell and cell.strip(PADDING):
                raise InputError(
                    f"{grid.name}, row {number}: {quoted(cell)} lies beyond the header's "
                    f"{len(header.names)} columns. Put values that hold {separator!r} in quotes, "
                    "or name the column."
                )
