"""What each whole column means, decided once, with help from the rest of the table."""

import re
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from uncurse.stats.arrays import Bools, Floats
from uncurse.tables.dates import Days, WrittenDates, holds_days, plain_days
from uncurse.tables.grid import Cells, RawTable, is_text, trimmed
from uncurse.tables.numerals import Numbers, Numerals, plain_numbers
from uncurse.tables.spellings import Order, days_meant
from uncurse.tables.steps import regularity
from uncurse.tables.weeks import YEAR_WEEK_HEADER, YearWeeks, year_weeks

Kind = Literal["number", "date", "text", "empty"]

_DATE_HEADER = re.compile(
    r"(.*[ _])?(?<!to[ _])(date|datum|fecha|dt|ds)|date[ _].*"
    r"|(?-i:[dD]ate[A-Z].*|.*[a-z](?<!To)Date.*)"
    r"|(calendar[ _])?(week|month|day|period)([ _](start|end)\w*)?",
    re.IGNORECASE,
)
_WITNESS_ROWS = 2_000
_WITNESS_COLUMNS = 200


class Columns:
    """Shared by a table and every selection of its rows, so that they read a cell alike."""

    def __init__(self, grid: RawTable, decimal: str | None, dayfirst: bool | None) -> None:
        self.grid = grid
        self.decimal = decimal
        self.dayfirst = dayfirst
        self._kinds: dict[int, Kind] = {}
        self._weeks: dict[int, YearWeeks | None] = {}

    def kind(self, position: int) -> Kind:
        if position not in self._kinds:
            self._kinds[position] = self._find_kind(position)
        return self._kinds[position]

    def _find_kind(self, position: int) -> Kind:
        held = self.grid.numeric(position)
        if YEAR_WEEK_HEADER.fullmatch(self.grid.headers[position]) and self.weeks(position):
            return "date"
        if held is not None and not _DATE_HEADER.fullmatch(self.grid.headers[position]):
            return "empty" if np.isnan(held[0]) and np.isnan(held).all() else "number"
        cells = self.grid.cells(position)
        if cells.null_count == len(cells):
            return "empty"
        if holds_days(cells):
            return "date"
        if (values := plain_numbers(cells)) is not None:
            if np.isnan(values).all():
                return "empty"
        elif plain_days(cells) is not None:
            return "date"
        elif (numerals := Numerals(cells)).is_empty:
            return "empty"
        elif not numerals.is_numeric:
            return "date" if _may_be_dates(cells) and WrittenDates(cells).is_dates else "text"
        # 20240131 and 45322 are dates only under a header that says so.
        dated = _DATE_HEADER.fullmatch(self.grid.headers[position]) and _may_be_dates(cells)
        return "date" if dated and WrittenDates(cells).is_dates else "number"

    def written(self, position: int) -> Numerals | None:
        """How a column spells its numbers, unless they are plain."""
        cells = self.grid.cells(position)
        return Numerals(cells) if is_text(cells) and plain_numbers(cells) is None else None

    def numbers(self, position: int, whole: bool = False, out: Floats | None = None) -> Numbers:
        """`whole` says that they are counts. Plain numbers are written to `out`, if given."""
        if (held := self.grid.numeric(position)) is not None:
            out = np.empty(len(held)) if out is None else out
            out[:] = held
            return Numbers(out)
        cells = self.grid.cells(position)
        if (values := plain_numbers(cells, out)) is not None:
            return Numbers(values)
        numerals = Numerals(cells)
        if not numerals.needs_mark:
            return numerals.read(numerals.mark)
        mark = self._settle_mark(numerals)
        # A count has no decimals: among 120 and 98, or in quotes between commas, 1,210 is grouped.
        english = self.grid.comma_separated and numerals.doubted == ","
        if mark is None and whole and (numerals.has_whole or english):
            mark = "." if numerals.doubted == "," else ","
        return numerals.read(mark)

    def _settle_mark(self, numerals: Numerals) -> str | None:
        if self.decimal:
            return self.decimal
        if self._marks_elsewhere:
            mark, *rivals = self._marks_elsewhere
            # Money is unlikely to have three decimals, whatever other columns show.
            strained = numerals.is_money and mark == numerals.doubted
            return None if rivals or strained else mark
        # Commas between fields go with decimal points, unless the column looks otherwise.
        grouped = numerals.is_money or numerals.has_whole
        if self.grid.comma_separated and grouped == (numerals.doubted == ","):
            return "."
        return None

    @cached_property
    def _witnesses(self) -> list[Cells]:
        """The start of each column of text, as evidence of the table's conventions."""
        positions = range(min(len(self.grid.headers), _WITNESS_COLUMNS))
        return [
            cells[:_WITNESS_ROWS] for cells in map(self.grid.cells, positions) if is_text(cells)
        ]

    @cached_property
    def _marks_elsewhere(self) -> set[str]:
        columns = map(Numerals, self._witnesses)
        return {mark for each in columns if each.is_numeric and (mark := each.mark)}

    @cached_property
    def _dayfirst_elsewhere(self) -> bool | None:
        columns = [WrittenDates(cells) for cells in self._witnesses if _may_be_dates(cells)]
        shown = {each.dayfirst for each in columns if each.is_dates} - {None}
        return shown.pop() if len(shown) == 1 else None

    def weeks(self, position: int) -> YearWeeks | None:
        """The column as years with week numbers, if that is what it holds."""
        if position not in self._weeks:
            self._weeks[position] = year_weeks(
                self.grid.cells(position), self.grid.headers[position]
            )
        return self._weeks[position]

    def days(self, position: int, series: bool) -> tuple[dict[Order, Days], Bools]:
        """The readings that remain possible, and the cells that are empty."""
        cells = self.grid.cells(position)
        if (days := plain_days(cells)) is not None:
            return {"year first": days}, np.isnat(days)
        written = WrittenDates(cells)
        if weeks := self.weeks(position):
            return {"year and week": weeks.first}, written.missing
        return self._settle_order(written.readings, series), written.missing

    def _settle_order(self, readings: dict[Order, Days], series: bool) -> dict[Order, Days]:
        if len(readings) == 1:
            return readings
        if "day first" in readings and "month first" in readings:
            dayfirst = self._dayfirst_elsewhere if self.dayfirst is None else self.dayfirst
            if dayfirst is not None:
                ruled_out = "month first" if dayfirst else "day first"
                readings = {order: days for order, days in readings.items() if order != ruled_out}
        if series:
            # A wrong order scatters the days; a right one with a few faults is still nearly full.
            shares = {order: regularity(days) for order, days in readings.items()}
            best = max(shares.values())
            readings = {
                order: days for order, days in readings.items() if shares[order] >= best / 2
            }
        usual = {
            order: days for order, days in readings.items() if order.startswith(("day", "mon"))
        }
        return usual or readings


def _may_be_dates(cells: Cells) -> bool:
    """A quick look at a few cells, which spares long columns of words the full reading."""
    present = cells.drop_null()
    rows = np.linspace(0, len(present) - 1, min(len(present), 40)).astype(np.int64)
    return any(map(days_meant, trimmed(present.take(pa.array(rows))).to_pylist()))
