"""The table that every job reads its columns from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uncurse.errors import InputError, listing, plural, suggestion
from uncurse.findings import Caveat
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables.body import TOTAL
from uncurse.tables.categories import as_labels, categories_of
from uncurse.tables.columns import Columns, Kind
from uncurse.tables.dates import Days
from uncurse.tables.fingerprint import fingerprint
from uncurse.tables.grid import Cells, is_text, trimmed
from uncurse.tables.header import is_value
from uncurse.tables.numerals import Numbers
from uncurse.tables.text import column_names, folded, quoted, tidy

Missing = Literal["refuse", "keep"]
_FEWEST_COUNTED = 4
_MOST_LISTED = 200
_HEADER_CAVEATS = ("title_rows", "no_header", "rows_left_out")
_Array = TypeVar("_Array", bound=NDArray[Any])


class Table:
    """Checked access to the columns of a file or frame. A row is given by its position, from 0."""

    def __init__(self, columns: Columns, rows: Ints | None = None) -> None:
        self._whole = columns
        self._grid = columns.grid
        self._rows = rows
        self._noted: dict[Caveat, None] = dict.fromkeys(self._grid.caveats)
        self.name = self._grid.name
        self.columns = tuple(column_names(self._grid.headers))
        self._positions = {name: position for position, name in enumerate(self.columns)}

    def __len__(self) -> int:
        return self._grid.length if self._rows is None else len(self._rows)

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self):,} rows, {len(self.columns):,} columns>"

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """What was left out or interpreted. Reading a column may add one, so ask last."""
        return tuple(self._noted)

    def take(self, rows: ArrayLike) -> "Table":
        """The rows at these positions, or under this mask. They keep their place in the file."""
        chosen = np.asarray(rows)
        own = self._own(np.arange(self._grid.length))
        part = Table(self._whole, own[chosen if chosen.size else slice(0)])
        part._noted, part.name = self._noted, self.name
        return part

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, header in zip(self.columns, self._grid.headers, strict=True):
            for key in {folded(name), folded(header or name)}:
                found[key].append(name)
        return dict(found)

    def column(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        if name in self._positions:
            return name
        wanted = tidy(str(name))
        if wanted in self._positions:
            return wanted
        matches = self._by_folded.get(folded(wanted))
        if not matches:
            hint = suggestion(wanted, self.columns)
            raise self._lacks(f"{quoted(wanted)}. {hint}")
        if not all(self._cells(other).equals(self._cells(matches[0])) for other in matches[1:]):
            raise InputError(
                f"{self.name} has {len(matches)} different columns called {quoted(wanted)}. "
                f"Name one of: {listing(matches)}."
            )
        return matches[0]

    def select(self, patterns: str | Iterable[str]) -> list[str]:
        """The columns that these names and globs mean, in the order asked for, each once."""
        chosen: list[str] = []
        for pattern in map(str, [patterns] if isinstance(patterns, str) else patterns):
            if not re.search(r"[*?\[]", pattern) or folded(pattern) in self._by_folded:
                chosen.append(self.column(pattern))
                continue
            # `*_S` should not take in `clicks_s` as well, so case is ignored only if it must be.
            found = [name for name in self.columns if fnmatchcase(name, pattern)] or [
                name for name in self.columns if fnmatchcase(folded(name), folded(pattern))
            ]
            if not found:
                hint = suggestion(pattern, self.columns)
                raise self._lacks(f"matching {quoted(pattern)}. {hint}")
            chosen += found
        return list(dict.fromkeys(chosen))

    def kind(self, column: str) -> Kind:
        """What most of a column holds. A stray word does not turn numbers into text."""
        return self._whole.kind(self._position(column))

    def is_money(self, column: str) -> bool:
        """Whether the cells carry a currency sign or code."""
        numerals = self._whole.written(self._position(column))
        return numerals is not None and numerals.is_money

    def counts_rows(self, column: str) -> bool:
        """Whether a column rises by one in every row, in too many rows for that to be chance."""
        if self.kind(column) != "number" or len(self) < _FEWEST_COUNTED:
            return False
        return bool((np.diff(self.numbers(column, missing="keep", infinite=True)) == 1).all())

    def row_name(self, row: int) -> str:
        """The row's number in the file, or its label in the frame."""
        name = self._grid.row_names[row if self._rows is None else self._rows[row]]
        return str(name).removesuffix(" 00:00:00")

    def place(self, column: str, row: int | None = None) -> str:
        """The file, column and row as the user sees them, to start a message with."""
        where = f"{self.name}, column {self.column(column)!r}"
        return where if row is None else f"{where}, row {self.row_name(row)}"

    def numbers(
        self,
        column: str,
        *,
        missing: Missing = "refuse",
        low: float | None = None,
        high: float | None = None,
        whole: bool = False,
        infinite: bool = False,
    ) -> Floats:
        """A column's values, from `low` to `high` inclusive. Missing ones that are kept are NaN."""
        read = self._whole.numbers(self._position(column), whole)
        return self._checked(column, read, missing, low, high, whole, infinite)

    def _checked(
        self,
        column: str,
        read: Numbers,
        missing: Missing,
        low: float | None,
        high: float | None,
        whole: bool,
        infinite: bool,
    ) -> Floats:
        for cells, why in read.faults:
            self._refuse(column, self._own(cells), why)
        values = self._own(read.values)
        if read.dashes is not None and (dashes := self._own(read.dashes)).any():
            # Among p-values a dash stands for no result, and zero would be the strongest claim.
            meaning = "missing" if high == 1 and not whole else "zero"
            values[dashes] = np.nan if meaning == "missing" else 0
            self._note("dashes", f"{self.place(column)}: a dash was read as {meaning}.")
        if not np.isfinite(values).all():
            if missing == "refuse":
                self._refuse(column, np.isnan(values), "has no value. Fill in the missing number.")
            if not infinite:
                self._refuse(column, np.isinf(values), "is not a finite number.")
        if low is not None:
            fault = "negative" if low == 0 else "too small"
            self._refuse(column, values < low, f"is {fault}: values must be at least {low:g}.")
        if high is not None:
            self._refuse(column, values > high, f"is too large: values must be at most {high:g}.")
        if whole:
            self._refuse(column, np.floor(values) < values, "is not a whole number.")
        return values

    def matrix(
        self,
        columns: Sequence[str],
        *,
        missing: Missing = "refuse",
        low: float | None = None,
        high: float | None = None,
        infinite: bool = False,
    ) -> Floats:
        """Rows by columns, each column contiguous. Read a huge table a few columns at a time."""
        values = np.empty((len(self), len(columns)), order="F")
        for at, column in enumerate(columns):
            out = values[:, at] if self._rows is None else None
            read = self._whole.numbers(self._position(column), out=out)
            found = self._checked(column, read, missing, low, high, False, infinite)
            if found is not out:
                values[:, at] = found
        return values

    def dates(self, column: str, *, missing: Missing = "refuse", series: bool = False) -> Days:
        """A column's days. In a `series`, the order of day and month that is regular wins."""
        readings, empty = self._whole.days(self._position(column), series)
        days, *others = map(self._own, readings.values())
        empty = self._own(empty)
        why = "is not a date, or not written like the others. Write it like 2024-01-31."
        self._refuse(column, np.isnat(days) & ~empty, why)
        if missing == "refuse":
            self._refuse(column, empty, "has no date. Fill in the missing date.")
        for other in others:
            differs = (days != other) & ~empty
            row = differs.argmax() if differs.any() else None
            if row is not None:
                why = (
                    f"could be {days[row]} or {other[row]}, and nothing else in the table tells. "
                    "Set the option `dayfirst` to true for the first or false for the second."
                )
                self._refuse(column, differs, why)
        if (weeks := self._whole.weeks(self._position(column))) and weeks.remark:
            self._note("year_weeks", f"{self.place(column)}: {weeks.remark}")
        return days

    def week_lengths(self, column: str) -> Ints | None:
        """The days in each row's week, if the column holds years with week numbers.

        Google Analytics cuts the week of New Year in two: 202353 has one day and 202401 six.
        """
        weeks = self._whole.weeks(self._position(column))
        return self._own(weeks.length) if weeks else None

    def categories(self, column: str, *, missing: Missing = "keep") -> tuple[tuple[str, ...], Ints]:
        """A column's sorted distinct labels, and each row's index into them."""
        found = categories_of(self._cells(column))
        if found.merged:
            alike = listing((" = ".join(map(quoted, each)) for each in found.merged), 4)
            message = f"{self.place(column)}: these spellings were taken as one label: {alike}."
            self._note("merged_labels", message)
        names, codes = found.names, found.codes
        if self._rows is not None:
            present, codes = np.unique(codes[self._rows], return_inverse=True)
            names = [names[code] for code in present]
        if len(names) > 1 and (total := next(filter(TOTAL.fullmatch, names), None)):
            place = self.place(column, int(np.argmax(codes == names.index(total))))
            message = (
                f"{place}: {quoted(total)} was read as data. If it sums other rows, remove it."
            )
            self._note("total_as_data", message)
        if missing == "refuse" and names[:1] == [""]:
            self._refuse(column, codes == 0, "has no label. Fill in the missing label.")
        return tuple(names), codes

    def labels(self, column: str, *, missing: Missing = "keep") -> NDArray[np.object_]:
        """Each row's text. `na` is a label like any other, and an empty cell is the empty text."""
        names, codes = self.categories(column, missing=missing)
        return np.array(names, dtype=object)[codes]

    def overview(self) -> str:
        """The size of the table and its columns by kind, for a user who has named none."""
        by_kind = defaultdict(list)
        for column in self.columns[:_MOST_LISTED]:
            by_kind[self.kind(column)].append(column if column.isprintable() else repr(column))
        rows, columns = plural(len(self), "row"), plural(len(self.columns), "column")
        lines = [f"{self.name} has {rows} and {columns}."]
        lines += [f"  {kind}: {', '.join(names)}" for kind, names in sorted(by_kind.items())]
        if len(self.columns) > _MOST_LISTED:
            lines.append(f"  and {len(self.columns) - _MOST_LISTED:,} more")
        return "\n".join([*lines, *self._header_doubts()])

    def fingerprint(self) -> str:
        """SHA-256 of the names and values in order, whichever file or frame they came from."""
        return fingerprint(self._whole, self.columns, self._rows)

    @property
    def whole(self) -> Columns:
        """The columns of the source, with all of its rows."""
        return self._whole

    def _position(self, column: str) -> int:
        return self._positions[self.column(column)]

    def _cells(self, column: str) -> Cells:
        return self._grid.cells(self._position(column))

    def _own(self, values: _Array) -> _Array:
        """This table's rows of a whole column."""
        return values if self._rows is None else cast(_Array, values[self._rows])

    def _note(self, code: str, message: str) -> None:
        self._noted[Caveat(code, message)] = None

    def _refuse(self, column: str, faulty: Bools, why: str) -> None:
        """Raise for the first faulty row, if there is one, and count the others."""
        if not faulty.any():
            return
        row, *others = np.flatnonzero(faulty)[:5]
        at = int(row if self._rows is None else self._rows[row])
        text = as_labels(self._cells(column)[at : at + 1])[0].as_py()
        message = f"{self.place(column, row)}: {quoted(text) if text else 'the empty cell'} {why}"
        if others:
            rest = int(faulty.sum()) - 1 - len(others)
            message += (
                f" Also in row{'s' * (len(others) > 1)} {listing(map(self.row_name, others))}"
            )
            message += f" and {rest:,} more." if rest else "."
        raise self._error(message)

    def _lacks(self, column: str) -> InputError:
        return self._error(
            " ".join([f"{self.name} has no column {column}", *self._header_doubts()])
        )

    def _header_doubts(self) -> list[str]:
        """Where the names may be, if the wrong row was taken for the header."""
        doubts = [each.message for each in self._grid.caveats if each.code in _HEADER_CAVEATS]
        columns = map(self._grid.cells, range(min(len(self.columns), 20)))
        if self._grid.length > 2:
            tops = [
                list(map(is_value, trimmed(cells[:3]).to_pylist()))
                for cells in columns
                if is_text(cells)
            ]
            if [False, True, True] in tops and not any(top[0] for top in tops):
                doubts.append(
                    f"Row {self._grid.row_names[0]} has words above numbers. If it is the header, "
                    "remove the row above it."
                )
        return doubts

    def _error(self, message: str) -> InputError:
        """A name or a cell that looks garbled may come from the wrong code page."""
        doubts = [caveat.message for caveat in self._grid.caveats if caveat.code == "encoding"]
        return InputError(message if message.isascii() else " ".join([message, *doubts]))
