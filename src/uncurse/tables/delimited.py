"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.tables import limits
from uncurse.tables.body import grid_under
from uncurse.tables.dialect import find_separator
from uncurse.tables.grid import Cells, RawTable, blank
from uncurse.tables.header import HEAD_ROWS, Header, find_header, is_value
from uncurse.tables.text import quoted

Rows = dict[int, list[str]]
"""Rows of cells by their position under the header."""

_DECLARED = re.compile(rb'"?sep=([^\w"\r\n\x80-\xff])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_NO_TABLE = re.compile(
    rb"\s*(?:(?P<HTML><(?:!doctype|html|table|meta)\s*[\s>])|(?P<XML><\?xml))",
    re.IGNORECASE,
)
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
_SAMPLE_BYTES = 100_000
_PIECE = 1 << 18
_THREADED_BYTES = 2_000_000


def read_delimited(name: str, content: bytes) -> RawTable:
    """`content` is UTF-8."""
    if other := _NO_TABLE.match(content):
        raise InputError(f"{name} holds {other.lastgroup}, whatever its name. Save it as CSV.")
    if declared := _DECLARED.match(content):
        content = content[declared.end() :]
    lines = _first_lines(name, content)
    separator = declared[1].decode() if declared else find_separator("".join(lines))
    if (closed_up := _without_padding(content, separator.encode())) is not content:
        content, lines = closed_up, _first_lines(name, closed_up)
    line_count = _line_count(content)
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    try:
        reader = csv.reader(lines, delimiter=separator)
        head, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        header = find_header(name, head)
        above = lines[: ends[header.first_row - 1] if header.first_row else 0]
        first_rows = [row for row in head[header.first_row :] if row]
        widths = Counter(map(len, first_rows))
        width = max(widths, key=widths.__getitem__, default=len(header.names))
        start = len("".join(above).encode())
        limits.check_shape(name, line_count - HEAD_ROWS, width)
        columns, ragged = _read_body(
            name, content, start, separator, width, len(header.names), line_count - len(above)
        )
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"{name} cannot be split into cells ({error}). Look for a quote that is never closed."
        ) from error
    has_quotes = ends[-1] > len(head) or content.find(b'"', start) >= 0
    if has_quotes and line_count != header.first_row + len(columns[0]):
        _refuse_open_quote(name, content, separator.encode())
    columns += [pa.nulls(len(columns[0]), pa.string())] * (len(header.names) - len(columns))
    if _has_row_labels(header, first_rows, separator):
        header = replace(header, names=["", *header.names])
    grid = grid_under(name, header, columns, comma=separator == ",")
    return _check_widths(grid, header, columns, ragged, width)


def _line_count(content: bytes) -> int:
    end = b"\n" if b"\n" in content else b"\r"
    # NumPy counts several times as fast as `bytes.count`.
    signs = np.frombuffer(content, np.uint8)
    pieces = (signs[at : at + _PIECE] for at in range(0, len(signs), _PIECE))
    return sum(int(np.count_nonzero(piece == end[0])) for piece in pieces) + (content[-1:] != end)


def _first_lines(name: str, content: bytes) -> list[str]:
    lines = []
    for line in _LINE.finditer(content):
        if (size := line.end() - line.start()) > limits.MAX_COLUMNS:
            limits.check_line(name, size)
            unquoted = b"".join(line[0].split(b'"')[::2])
            limits.check_shape(name, 1, max(map(unquoted.count, b",;\t|")))
        lines.append(line[0].decode())
        if len(lines) >= (HEAD_ROWS if line.end() < _SAMPLE_BYTES else 12):
            break
    return lines


def _without_padding(content: bytes, separator: bytes) -> bytes:
    """Close up aligned columns, and the spaces that would hide the quote that opens a cell."""
    if separator == b" ":
        return re.sub(rb'(?m)("[^"]*")|^ +| +(?= |\r|$)', rb"\1", content)
    if re.search(re.escape(separator) + rb' +"', content[:_SAMPLE_BYTES]):
        return re.sub(rb'("[^"]*")|(?<=%b) +(?=")' % re.escape(separator), rb"\1", content)
    return content


def _read_body(
    name: str, content: bytes, start: int, separator: str, width: int, named: int, lines: int
) -> tuple[list[Cells], Rows]:
    """Every row under the header as columns of text, and the rows of an unusual width."""
    if start == len(content):
        raise InputError(f"{name} has no rows of data under its header.")
    texts: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        texts[row.number - 1] = row.text
        return "skip"

    # Most files have a row on each line, which Arrow reads a third faster and on several threads.
    with suppress(pa.ArrowInvalid):
        columns = _parse(content, start, separator, width, None)
        if len(columns[0]) == lines:
            return columns, {}
    if len(content) > limits.MAX_LINE_BYTES:
        signs = np.frombuffer(content, np.uint8)
        ends = np.flatnonzero(signs == ord("\n" if b"\n" in content else "\r"))
        limits.check_line(name, int(np.diff(ends, prepend=-1, append=len(content)).max()))
    columns = _parse(content, start, separator, width, set_aside)
    if not texts:
        return columns, {}
    ragged = {
        row: next(csv.reader(io.StringIO(text, newline=""), delimiter=separator), [])
        for row, text in texts.items()
    }
    return _merge(columns, ragged, max(width, named)), ragged


def _parse(content: bytes, start: int, separator: str, width: int, on_ragged: Any) -> list[Cells]:
    names = [str(position) for position in range(width)]
    # A row must fit in a block, and each block costs a little for every column.
    block = max(limits.MAX_LINE_BYTES if on_ragged else 1 << 21, width << 13)
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content)[start:],
        pyarrow.csv.ReadOptions(
            column_names=names,
            # Only a single thread knows the number of a ragged row.
            use_threads=on_ragged is None and len(content) > _THREADED_BYTES,
            block_size=min(block, 1 << 28),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=on_ragged is not None,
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


def _merge(columns: list[Cells], ragged: Rows, most: int) -> list[Cells]:
    """Put the rows of another width back in their places. One cell past `most` shows a fault."""
    ragged = {
        at: row[:most] + [cell for cell in row[most:] if cell.strip()][:1]
        for at, row in ragged.items()
    }
    regular = len(columns[0])
    widest = max([len(columns), *map(len, ragged.values())])
    padding = [pa.chunked_array([pa.nulls(regular, pa.string())])] * (widest - len(columns))
    others = np.array(list(ragged), np.int64)
    places = np.concatenate([np.delete(np.arange(regular + len(ragged)), others), others])
    order = pa.array(np.argsort(places, kind="stable"))
    merged = []
    for at, cells in enumerate(columns + padding):
        extra = [row[at] or None if at < len(row) else None for row in ragged.values()]
        merged.append(pa.chunked_array([*cells.chunks, pa.array(extra, pa.string())]).take(order))
    return merged


def _refuse_open_quote(name: str, content: bytes, separator: bytes) -> None:
    """A quote that is never closed swallows rows, up to the next quote or the end of the file."""
    edge = re.escape(separator) + rb"\r\n"
    pattern = rb'(?<![^%b])"(?:[^"]++|"")*+(?P<closed>" *(?![^%b]))?' % (edge, edge)
    for cell in re.finditer(pattern, content):
        if not cell["closed"] and re.search(rb"[\r\n].", cell[0]):
            line = len(content[: cell.start() + 1].splitlines())
            raise InputError(f"{name}, line {line}: a quote is opened and never closed.")


def _has_row_labels(header: Header, rows: list[list[str]], separator: str) -> bool:
    """R writes no header for its row labels, so every row is one cell longer than the header."""
    if not rows or not all(len(row) == len(header.names) + 1 and row[-1].strip() for row in rows):
        return False
    labels = [row[0] for row in rows]
    counted = labels == [str(number + 1) for number in range(len(rows))]
    return separator in " \t" and (counted or not any(map(is_value, labels)))


def _check_widths(
    grid: RawTable, header: Header, columns: list[Cells], ragged: Rows, width: int
) -> RawTable:
    """Refuse a row that a separator inside a value has shifted, and mention the other odd ones."""
    named = len(header.names)
    if len(columns) == named and not ragged:
        return grid
    is_data = np.zeros(len(columns[0]), bool)
    is_data[np.asarray(grid.row_names) - header.first_row - 1] = True
    shifted = {}
    for cells in columns[named:]:
        filled = is_data & ~blank(cells)
        if filled.any():
            shifted[int(filled.argmax())] = cells[int(filled.argmax())].as_py()
    odd = [row for row, cells in ragged.items() if is_data[row] and len(cells) != named]
    for row in odd:
        cut = re.search(r"(?<![\d.])\d{1,3},\d{3}(?!\d)[.\d]*", ",".join(ragged[row]))
        if grid.comma_separated and len(ragged[row]) > width and cut:
            shifted.setdefault(row, cut[0])
    if shifted:
        row = min(shifted)
        raise InputError(
            f"{grid.name}, row {header.first_row + row + 1} has more cells than the header's "
            f"{named}, such as {quoted(shifted[row])}. Put values that hold the separator in "
            "quotes, or name the extra column."
        )
    last_name = max(at for at, name in enumerate(header.names) if name)
    if short := [header.first_row + row + 1 for row in odd if len(ragged[row]) <= last_name]:
        message = (
            f"{grid.name}: these rows have fewer cells than the header, and their last columns "
            f"were read as empty: {listing(short, 5)}."
        )
        return replace(grid, caveats=(*grid.caveats, Caveat("short_rows", message)))
    return grid
