"""The data under a header, without its empty rows and columns, totals and footnotes."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.stats.arrays import Ints
from uncurse.tables.grid import Cells, RawTable, blank, trimmed
from uncurse.tables.header import Header, is_value
from uncurse.tables.limits import check_shape
from uncurse.tables.notation import Form, notation_of
from uncurse.tables.numerals import Numerals, plain_numbers
from uncurse.tables.text import PADDING, quoted, tidy

_TOTAL_WORDS = r"(grand |sub-?)?total(s|e|es|t)?|totaal|gesamt(summe|ergebnis)?|insgesamt|合計|合计"
TOTAL = re.compile(rf"({_TOTAL_WORDS})( général| general| geral)?( ?[:(].*)?", re.IGNORECASE)
_SUMMARY = re.compile(
    rf"({_TOTAL_WORDS}|sum|summe|somme|suma|all|overall|average|avg|mean|mittelwert)\b.*|.* total",
    re.IGNORECASE,
)
_NOTE = re.compile(r"[*#†©(].*|.*:.*|\S+ \S+ \S+ .*")
_UNIT = re.compile(r"|-|units?:?|[(\[].*[)\]]", re.IGNORECASE)
_SIGN = re.compile(r"[$€£¥%#]|USD|EUR|GBP|[(\[].*[)\]]")
_NO_UNIT = (Form.MISSING, Form.ERROR, Form.INFINITE)
_MOST_FOOTER_ROWS = 30
_JUDGED_COLUMNS = 40


def grid_under(name: str, header: Header, columns: list[Cells], comma: bool = False) -> RawTable:
    """Make a raw table of the columns of text that start in the row after the header."""
    check_shape(name, len(columns[0]), len(columns))
    body = _Body(columns, header.first_row + 1)
    empty = _empty_rows(columns)
    if sum(map(bool, header.names)) == len(columns) == 1:
        # In a single column an empty row between values is a missing value.
        filled = np.delete(np.arange(len(body)), empty)
        empty = empty[(empty < filled.min(initial=len(body))) | (empty > filled.max(initial=0))]
    body.drop(empty)
    headers = header.names + [""] * (len(columns) - len(header.names))
    caveats = list(header.caveats)
    if left_out := body.drop_extras(headers):
        message = (
            f"{name}: left out as totals, notes, units or repeated headers: {listing(left_out, 5)}."
        )
        caveats.append(Caveat("rows_left_out", message))
    if not len(body):
        raise InputError(f"{name} has no rows of data under its header.")
    kept = [
        at
        for at, cells in enumerate(body.columns)
        if headers[at] or not (blank(cells).all() or _counts_rows(at, cells))
    ]
    cells = [body.columns[at] for at in kept]
    return RawTable(
        name,
        [headers[at] for at in kept],
        len(body),
        cells.__getitem__,
        body.numbers,
        comma,
        tuple(caveats),
    )


def _counts_rows(position: int, cells: Cells) -> bool:
    """Whether a column without a name is the row counter that pandas and R put first."""
    values = plain_numbers(cells) if position == 0 else None
    return values is not None and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _empty_rows(columns: Sequence[Cells]) -> Ints:
    """Most tables show in their first column that there is none."""
    rows = np.arange(len(columns[0]))
    for at, cells in enumerate(columns):
        rows = rows[blank(cells.take(rows) if at else cells)]
        if not len(rows):
            break
    return rows


class _Body:
    """Columns of text with each row's number in the file, from which rows are taken away."""

    def __init__(self, columns: list[Cells], first_number: int) -> None:
        self.columns = columns
        self.numbers = np.arange(len(columns[0])) + first_number

    def __len__(self) -> int:
        return len(self.numbers)

    def drop(self, rows: Ints | list[int]) -> None:
        if not len(rows):
            return
        kept = np.delete(np.arange(len(self)), rows)
        self.numbers = self.numbers[kept]
        if len(kept) and kept[-1] - kept[0] == len(kept) - 1:
            self.columns = [cells[kept[0] : kept[-1] + 1] for cells in self.columns]
        else:
            indices = pa.array(kept)
            self.columns = [cells.take(indices) for cells in self.columns]

    def drop_extras(self, headers: list[str]) -> list[str]:
        """Take away the rows that are not data, and say which they were."""
        described: dict[int, str] = {}

        def leave_out(rows: list[int]) -> None:
            for row in rows:
                number = int(self.numbers[row])
                described[number] = f"row {number} ({quoted(' '.join(self._row(row)), 40)})"
            self.drop(rows)

        leave_out(self._repeated_headers(headers))
        if len(self) > 1 and self._starts_with_units():
            leave_out([0])
        leave_out(self._footer())
        if len(self) > 2 and self._is_total(0, slice(1, None)):
            leave_out([0])
        return [described[number] for number in sorted(described)]

    def _row(self, row: int) -> list[str]:
        return [
            (cells[row].as_py() or "").strip(PADDING) for cells in self.columns[:_JUDGED_COLUMNS]
        ]

    def _repeated_headers(self, headers: list[str]) -> list[int]:
        """Files that were joined end to end hold their header again."""
        named = [(at, name) for at, name in enumerate(headers) if name][:_JUDGED_COLUMNS]
        # Searching a column of no chunks crashes pyarrow 17.
        if not len(self) or all(is_value(name) for _, name in named):
            return []
        at, name = named[0]
        rows = pc.indices_nonzero(pc.equal(self.columns[at], name))
        for at, name in named[1:]:
            if len(rows):
                rows = rows.filter(pc.equal(trimmed(self.columns[at].take(rows)), name))
        return list(rows.to_pylist())

    def _starts_with_units(self) -> bool:
        """Whether the first row has words or signs where the others have values, and no label."""
        cells = self._row(0)
        if len(cells) < 2 or any(map(is_value, cells)):
            return False
        measured = [at for at in range(len(cells)) if self._holds_values(at, slice(1, None))]
        units = [cells[at] for at in measured if notation_of(cells[at]).form not in _NO_UNIT]
        labelled = 0 not in measured and not _UNIT.fullmatch(cells[0])
        return bool(units) and (not labelled or all(map(_SIGN.fullmatch, units)))

    def _footer(self) -> list[int]:
        end = len(self)
        while end > max(1, len(self) - _MOST_FOOTER_ROWS) and (
            self._is_note(end - 1) or self._is_total(end - 1, slice(self._summaries_start(end - 1)))
        ):
            end -= 1
        return list(range(end, len(self)))

    def _summaries_start(self, row: int) -> int:
        """A total may follow an average or another total, which it does not include."""
        for _ in range(5):
            if row > 1 and any(map(_SUMMARY.fullmatch, self._row(row - 1)[:3])):
                row -= 1
        return row

    def _holds_values(self, position: int, rows: slice) -> bool:
        cells = [tidy(cell) for cell in self.columns[position][rows][:9].to_pylist() if cell]
        return 2 * sum(map(is_value, cells)) > len(cells)

    def _is_note(self, row: int) -> bool:
        cells = self._row(row)
        filled = [at for at, cell in enumerate(cells) if cell]
        if not filled or is_value(text := cells[filled[0]]):
            return False
        alone = len(filled) == 1 < len(cells)
        if not alone and not (len(filled) <= 3 and filled[0] == 0):
            return False
        among_values = self._holds_values(filled[0], slice(row))
        reads_as_note = bool(_NOTE.fullmatch(tidy(text)))
        apart = self._stands_apart(row)
        if len(filled) == len(cells):
            return (among_values and apart) or (text.endswith(":") and (among_values or apart))
        if not alone:
            return (among_values and (apart or reads_as_note)) or (apart and reads_as_note)
        if among_values:
            return filled[0] == 0 or apart or reads_as_note
        labels = self.columns[filled[0]][:row][:9].to_pylist()
        unlike_labels = not any(_NOTE.fullmatch(tidy(label or "")) for label in labels)
        return apart or (reads_as_note and unlike_labels)

    def _stands_apart(self, row: int) -> bool:
        """Whether an empty row, rare in this table, lies between a row and the data above."""
        gaps = np.flatnonzero(np.diff(self.numbers[: row + 1]) > 1)
        if not 0 < len(gaps) <= 3 or row - gaps[-1] > 8:
            return False
        between = map(self._row, range(gaps[-1] + 1, row))
        return all(
            not any(map(is_value, cells))
            or _SUMMARY.fullmatch(cells[0])
            or _NOTE.fullmatch(cells[0])
            for cells in between
        )

    def _is_total(self, row: int, others: slice) -> bool:
        """A row called Total is one. Under a vaguer label, or none, the sums must bear it out."""
        cells = self._row(row)
        for at, cell in enumerate(cells[:3]):
            if _SUMMARY.fullmatch(cell):
                if pc.any(pc.equal(trimmed(self.columns[at][others]), cell)).as_py():
                    return False
                sure = TOTAL.fullmatch(cell) or self._holds_values(at, others)
                return bool(sure) or self._adds_up(row, others, means=True)
        unlabelled = not cells[0] and not blank(self.columns[0][others]).any()
        return unlabelled and self._adds_up(row, others, means=False)

    def _adds_up(self, row: int, others: slice, means: bool) -> bool:
        """Whether at least half of a row's numbers are the sums, or the means, of the others."""
        agree = []
        for cells in self.columns[:_JUDGED_COLUMNS]:
            numerals = Numerals(cells)
            if numerals.is_numeric:
                values = numerals.read(numerals.mark or ".").values
                rest = values[others][np.isfinite(values[others])]
                if len(rest) > 1 and np.isfinite(values[row]) and values[row]:
                    summaries = [rest.sum(), rest.mean()] if means else [rest.sum()]
                    agree.append(any(np.isclose(summaries, values[row], rtol=2e-3, atol=0)))
        return bool(agree and 2 * sum(agree) >= len(agree))
