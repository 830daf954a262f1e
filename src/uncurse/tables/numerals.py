"""A column of cells as numbers, with the decimal mark decided from the whole column."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from uncurse.stats.arrays import Bools, Floats
from uncurse.tables.grid import Cells, chunks_of, is_text, trimmed
from uncurse.tables.notation import NARROW, Form, Notation, notation_of

_TWO_READINGS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d\d?|\d{4,})")
_SWAP = bytes.maketrans(b",.", b"._")
_ALL_NINES = bytes.maketrans(b"012345678", b"999999999")
_COMMA_TO_POINT = bytes.maketrans(b",", b".")
_FULL_WIDTH = re.compile(rb"\xef\xbc[\x81-\x99]")
"""Digits and signs as East Asian keyboards type them."""
_MOST_SHAPES = 20_000
_PIECE = 1 << 16
_TO_FLOATS = pc.CastOptions.unsafe(pa.float64())


@dataclass(frozen=True)
class Numbers:
    values: Floats
    """NaN where a cell is missing or at fault."""
    faults: list[tuple[Bools, str]] = field(default_factory=list)
    """Cells that cannot be read, and the rest of the sentence that says why."""
    dashes: Bools | None = None


def plain_numbers(cells: Cells, out: Floats | None = None) -> Floats | None:
    """The values of a column that holds numbers, or nothing but their plainest spelling."""
    if not is_text(cells):
        return None if pa.types.is_temporal(cells.type) else _floats(cells, out)
    head = [cell for cell in cells[:4].to_pylist() if cell]
    if any(map(_DECIMAL_COMMA.fullmatch, head)):
        return plain_numbers(_with_marks_swapped(cells), out)
    if not all(map(_PLAIN.fullmatch, head)):
        return None
    try:
        values = _floats(cells, out)
    except pa.ArrowInvalid:
        return None
    if any("." in cell and not re.match(_TWO_READINGS, cell) for cell in head):
        return values
    if (pc.max(pc.binary_length(cells)).as_py() or 0) < len("1.234"):
        return values
    dotted = cells.filter(pc.match_substring(cells, "."))
    doubtful = pc.all(pc.match_substring_regex(dotted, _TWO_READINGS)).as_py()
    return None if doubtful else values


def _with_marks_swapped(cells: Cells) -> Cells:
    """Commas become points, and points become something that no number holds."""
    swapped = []
    for chunk in chunks_of(cells):
        present, offsets, content = chunk.buffers()
        content = pa.py_buffer(content.to_pybytes().translate(_SWAP))
        buffers = [present, offsets, content]
        swapped.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(swapped)


def _floats(cells: Cells, out: Floats | None = None) -> Floats:
    """The values in `out` or a new array, which shares no memory with the user's frame."""
    values = np.empty(len(cells)) if out is None else out
    # In pieces, so that Arrow's result stays in the cache and its memory is used again.
    for start in range(0, len(cells), _PIECE):
        piece = cells if len(cells) <= _PIECE else cells[start : start + _PIECE]
        if piece.type != pa.float64():
            piece = pc.call_function("cast", [piece], _TO_FLOATS)
        values[start : start + _PIECE] = piece.to_numpy(zero_copy_only=False)
    return values


def _bytes_of(text: Cells) -> tuple[NDArray[np.int64], bytes]:
    """The offsets and the bytes of an array with 64-bit offsets."""
    _, offsets, content = text.buffers()
    edges = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return edges - edges[0], content[edges[0] : edges[-1]].to_pybytes()


def _text_of(edges: NDArray[np.int64], content: bytes) -> Cells:
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.large_string(), len(edges) - 1, buffers)


class Numerals:
    """A column of text, grouped by the shape of its cells: `$1,250` has the shape `$9,999`."""

    def __init__(self, cells: Cells) -> None:
        self._text = trimmed(cells)
        self._edges, self._content = _bytes_of(self._text)
        if _FULL_WIDTH.search(self._content):
            narrow = [cell.translate(NARROW) for cell in self._text.to_pylist()]
            self._text = pa.array(narrow, pa.large_string())
            self._edges, self._content = _bytes_of(self._text)
        encoded = _text_of(self._edges, self._content.translate(_ALL_NINES)).dictionary_encode()
        self._codes: NDArray[np.intp] = encoded.indices.to_numpy().astype(np.intp)
        self._shapes: list[str] = encoded.dictionary.to_pylist()

    @cached_property
    def _notations(self) -> list[Notation]:
        return [notation_of(shape) for shape in self._shapes]

    @cached_property
    def _forms(self) -> NDArray[np.int8]:
        return np.array([each.form for each in self._notations], np.int8).take(self._codes)

    @cached_property
    def _counts(self) -> NDArray[np.intp]:
        return np.bincount(self._forms, minlength=len(Form))

    def _where(self, test: Callable[[Notation], object]) -> Bools:
        shapes = np.array([bool(test(each)) for each in self._notations], bool)
        return shapes.take(self._codes) if shapes.any() else np.zeros(len(self._codes), bool)

    @property
    def is_empty(self) -> bool:
        return all(notation_of(shape).form is Form.MISSING for shape in self._shapes)

    @property
    def is_boolean(self) -> bool:
        flags = self._counts[Form.TRUE] + self._counts[Form.FALSE]
        # T and Y are two labels, not two ways to say true.
        letters = {shape.lower() for shape in self._shapes if len(shape) == 1 and shape.isalpha()}
        paired = letters <= {"y", "n"} or letters <= {"t", "f"}
        return bool(paired and flags > self._counts[Form.NUMBER] and not self._counts[Form.WORD])

    @property
    def is_numeric(self) -> bool:
        """Whether words are the exception. Dashes and missing values fit either kind."""
        if len(self._shapes) > _MOST_SHAPES:
            return False
        words = self._counts[[Form.WORD, Form.TRUE, Form.FALSE]].sum()
        return self.is_boolean or bool(self._counts[[Form.NUMBER, Form.INFINITE]].sum() >= words)

    @property
    def is_money(self) -> bool:
        return any(each.currency for each in self._notations)

    @cached_property
    def _doubtful(self) -> Bools:
        """Cells such as 1.234, which are a different number under each decimal mark."""
        shapes = [
            each.marks == ".,"
            and not each.stored
            and bool({".", ","} & set(shape[each.start : each.stop]))
            for shape, each in zip(self._shapes, self._notations, strict=True)
        ]
        doubtful: Bools = np.array(shapes, bool)[self._codes]
        return doubtful

    @cached_property
    def _needs(self) -> dict[str, Bools]:
        """For each decimal mark, the cells that can be read under it alone."""
        needs = {
            ".": self._where(lambda each: each.marks == "." and not each.stored),
            ",": self._where(lambda each: each.marks == ","),
        }
        if self._doubtful.any():
            rows = np.flatnonzero(self._doubtful)
            # No grouped number starts with 0 or has an exponent.
            codes = self._codes[rows]
            first_digit = np.array([shape.encode().find(b"9") for shape in self._shapes])
            first = np.frombuffer(self._content, np.uint8)[self._edges[rows] + first_digit[codes]]
            exponent = np.array([bool(re.search("9[eE][-+]?9", shape)) for shape in self._shapes])
            rows = rows[(first == ord("0")) | exponent[codes]]
            comma = self._has_comma[rows]
            needs[","][rows[comma]] = needs["."][rows[~comma]] = True
        return needs

    @cached_property
    def _has_comma(self) -> Bools:
        found: Bools = np.array(["," in shape for shape in self._shapes], bool)[self._codes]
        return found

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that most of the telling cells show."""
        points, commas = (np.count_nonzero(self._needs[mark]) for mark in ".,")
        if not points + commas:
            return None
        return "," if commas > points else "."

    @property
    def needs_mark(self) -> bool:
        return self.mark is None and bool(self._doubtful.any())

    @property
    def has_whole(self) -> bool:
        """Whether doubtful cells stand among whole numbers in the tens or hundreds."""
        return any(each.stop - each.start in (2, 3) for each in self._notations)

    @property
    def doubted(self) -> str:
        """The sign in the doubtful cells."""
        return "," if (self._doubtful & self._has_comma).any() else "."

    def read(self, mark: str | None) -> Numbers:
        """The values under a decimal mark. Without one, doubtful cells are at fault."""
        forms = self._forms
        values = self._magnitudes(mark or ".")
        values[forms == Form.DASH] = 0
        values[forms == Form.INFINITE] = np.inf
        words = forms == Form.WORD
        flags = (forms == Form.TRUE) | (forms == Form.FALSE)
        if flags.any() and np.isin(values[forms == Form.NUMBER], (0, 1)).all():
            values[flags] = forms[flags] == Form.TRUE
        else:
            words |= flags
        faults = [
            (words, "is not a number. Correct the cell."),
            (forms == Form.ERROR, "is a spreadsheet error. Mend the formula or empty the cell."),
            *self._mark_faults(mark),
            *self._unit_faults(values),
        ]
        values[self._where(lambda each: each.negative)] *= -1
        return Numbers(values, [fault for fault in faults if fault[0].any()], forms == Form.DASH)

    def _mark_faults(self, mark: str | None) -> list[tuple[Bools, str]]:
        if mark is None:
            why = (
                "could have three decimals or a thousands separator, and nothing else in the "
                "table tells. Set the option `decimal` to '.' or ','."
            )
            return [(self._doubtful, why)]
        why = f"does not fit the decimal mark '{mark}' of other cells. Write the column one way."
        return [(self._needs["," if mark == "." else "."], why)]

    def _unit_faults(self, values: Floats) -> list[tuple[Bools, str]]:
        faults = []
        percent = self._where(lambda each: each.percent)
        if percent.any():
            bare = self._where(lambda each: not each.percent and not each.stored)
            why = "has no percent sign, unlike other cells. Write the column one way."
            faults.append((bare & (values > 0), why))
        # A code and a sign may name one currency, but two signs or two codes do not.
        for is_code in (True, False):
            seen = {each.currency.upper() for each in self._notations if each.currency}
            units = sorted(unit for unit in seen if unit.isalpha() == is_code)
            if len(units) > 1 and not all(unit.endswith("$") for unit in units):
                why = f"is in a column that mixes {' and '.join(units)}. Convert it to one."
                others = [each.currency.upper() in units[1:] for each in self._notations]
                faults.append((np.array(others)[self._codes], why))
        return faults

    def _magnitudes(self, mark: str) -> Floats:
        """Cut every cell down to its digits and decimal mark, with one stencil for each shape."""
        stencils = [
            _stencil(shape, each, mark)
            for shape, each in zip(self._shapes, self._notations, strict=True)
        ]
        _, keep = _bytes_of(pa.array(stencils, pa.large_binary()).take(self._codes))
        content = np.frombuffer(self._content, np.uint8)[np.frombuffer(keep, bool)].tobytes()
        lengths = np.array([sum(stencil) for stencil in stencils], np.int64)[self._codes]
        readable = lengths > 0
        edges = np.concatenate([[0], np.cumsum(lengths[readable])])
        digits = _text_of(edges, content.translate(_COMMA_TO_POINT))
        values = np.full(len(lengths), np.nan)
        values[readable] = _floats(digits)
        values[self._where(lambda each: each.percent)] /= 100
        return values


def _stencil(shape: str, notation: Notation, mark: str) -> bytes:
    """For each byte of a shape, whether it belongs to the plain number."""
    mark = "." if notation.stored else mark
    if mark not in notation.marks:
        return bytes(len(shape.encode()))
    kept = "9eE+-" + mark
    return b"".join(
        b"\1"
        if notation.start <= at < notation.stop and sign in kept
        else bytes(len(sign.encode()))
        for at, sign in enumerate(shape)
    )
