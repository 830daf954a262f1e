"""The main table's own columns, by region and period, with their empty cells settled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uncurse.errors import InputError, listing
from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.rows import outside
from uncurse.jobs.mmm.reading.timeline import Timeline
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables import Design, Table, design_of
from uncurse.tables.dates import Days

BLANK_CURE = (
    "Set `missing` to zero if an empty cell means none, or to drop to leave out its period."
)
_RARE = 0.2
_CALENDAR_UNITS = (7, 1, 3, 12)  # A week in days; a month, a quarter and a year in months.


@dataclass(frozen=True, eq=False)
class MainTable:
    table: Table
    days: Days
    timeline: Timeline
    missing: str

    @cached_property
    def _slot(self) -> Ints:
        """(rows,): numbers the distinct pairs of region and date."""
        days = (self.days - self.days.min()).astype(np.int64)
        return np.unique(self.timeline.region * (days.max() + 1) + days, return_inverse=True)[1]

    def series(self, column: str, values: Floats, name: str | None = None) -> Series:
        def cell(region: int, period: int) -> str:
            rows = np.flatnonzero(
                (self.timeline.region == region) & (self.timeline.period == period)
            )
            if not len(rows):
                return f"{self.table.place(column)}, {self.timeline.dates[period]}"
            sizes = np.abs(self.table.take(rows).numbers(column, missing="keep"))
            return self.table.place(column, rows[np.nan_to_num(sizes, nan=np.inf).argmax()])

        return Series(name or column, values, self.table.place(column), cell)

    def amounts(self, column: str) -> tuple[Floats, bool]:
        """(rows,) that add up to each date's figure; and whether several rows were parts of one.

        A long table repeats a date's figure in each of its rows, and one of orders holds parts.
        """
        values, slot = self.table.numbers(column, missing="keep"), self._slot
        rows = np.bincount(slot)
        if rows.max() == 1:
            return values, False
        filled = np.nan_to_num(values) != 0
        most, least = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
        np.maximum.at(most, slot[filled], values[filled])
        np.minimum.at(least, slot[filled], values[filled])
        counts, differ = np.bincount(slot, filled), most > least
        parts = differ.sum() > _RARE * (counts > 1).sum()
        odd = rows > 1 if (rows > 1).mean() < _RARE else differ & (not parts)
        if (odd & differ).any():
            first, *others = np.flatnonzero((slot == (odd & differ).argmax()) & filled).tolist()
            row = next(row for row in others if values[row] != values[first])
            raise InputError(
                f"{self.table.place(column, row)}: {self.days[row]} appears again, with "
                f"{values[row]:,.10g} where row {self.table.row_name(first)} has "
                f"{values[first]:,.10g}. Other dates have one figure each. Correct one of them."
            )
        shares = np.nan_to_num(values)
        if not parts:
            keeper = np.zeros(len(rows), np.int64)
            keeper[slot] = np.arange(len(slot))
            shares = np.zeros(len(slot))
            shares[keeper] = np.where(counts > 0, most, 0.0)
        return np.where(np.bincount(slot, ~np.isnan(values))[slot] > 0, shares, np.nan), bool(parts)

    def add_media(self, panel: Panel, columns: list[str]) -> dict[str, Series]:
        """Columns of spend or exposure. Blanks before a launch or after a stop are zero."""
        if not columns:
            return {}
        timeline = self.timeline
        amounts = {column: self.amounts(column)[0] for column in columns}
        due = panel.observed[timeline.region, timeline.period]
        days = self.days.astype(np.int64)
        # Rows at either end in which nothing at all is filled in are not yet, or no longer, known.
        entered = np.asarray(~np.isnan([*amounts.values()]).all(axis=0) | (len(columns) == 1))
        due &= ~np.logical_or(*outside(timeline.region, days, entered)) | (self.missing == "zero")
        found, zeroed = {}, []
        for column, values in amounts.items():
            blank = np.isnan(values) & due
            early, late = outside(timeline.region, days, ~np.isnan(values))
            inner = blank & ~early & ~late
            never_zero = are_pauses(inner, due, values)
            if inner.any() and never_zero:
                grid = timeline.mean(inner.astype(np.float64)) > 0
                never_zero = int((np.diff(grid.astype(int)) > 0).sum()) >= 3 or timeline.summed
            if inner.any() and not never_zero and self.missing != "zero":
                if self.missing == "refuse":
                    self._refuse_blank(column, inner)
                blank &= ~inner
            zeroed += [column] * bool(blank.any())
            idle = early & ~due & (blank & early).any()  # Not launched in the history either.
            found[column] = self.series(column, timeline.total(np.where(blank | idle, 0.0, values)))
        if zeroed:
            message = "Empty cells before, between or after the campaigns were read as zero"
            panel.note("blank_spend", f"{message}: {listing(zeroed)}.")
        return found

    def add_drivers(self, panel: Panel, columns: list[str], coded: list[str]) -> Design:
        """Controls or candidates, as means over each period."""
        timeline = self.timeline
        rows = panel.observed[timeline.region, timeline.period]
        design = design_of(self.table.take(rows), columns, coded=coded, missing="keep")
        for name, column, own in zip(design.names, design.sources, design.values.T, strict=True):
            values = np.full(len(rows), np.nan)
            values[rows] = own
            if np.isnan(timeline.mean(values)[panel.observed]).any():
                values = self.table.numbers(column, missing="keep")
            series = self.series(column, timeline.mean(values), name)
            series.trusted = column in design.levels
            if np.isnan(series.values[panel.observed]).any():
                self._fill(panel, series, np.isnan(values) & rows)
            panel.drivers[name] = series
        return design

    def _fill(self, panel: Panel, series: Series, blank: Bools) -> None:
        values = series.values
        known = values[~np.isnan(values)]
        if self.missing == "zero" or (len(known) and (known == 1).all()):
            series.values = np.nan_to_num(values)
        elif (carried := _carried(values, self.timeline.dates, panel.observed)) is not None:
            series.values = carried
            message = (
                "is given less often than the outcome. Each value was carried across its period"
            )
            panel.note("slow_control", f"{series.place} {message}.")
        elif self.missing == "drop":
            lacking = np.isnan(values) & panel.observed
            panel.leave_out(lacking, "control_unknown", f"{series.place} is empty. Left out")
        else:
            self._refuse_blank(series.name, blank)

    def _refuse_blank(self, column: str, blank: Bools) -> None:
        try:
            self.table.take(blank).numbers(column)
        except InputError as error:
            raise InputError(f"{error} {BLANK_CURE}") from None


def are_pauses(blank: Bools, among: Bools, values: Floats) -> bool:
    """Whether empty cells are the way to write zero: there are many, and no 0 is written."""
    return not (values == 0).any() and bool(blank.sum() > max(3, 0.1 * among.sum()))


def _carried(values: Floats, dates: Days, needed: Bools) -> Floats | None:
    """Each value over its week, month, quarter or year, or else until the next one.

    None unless the values come at regular distances.
    """
    filled, periods = values.copy(), np.arange(len(dates))
    days, months = dates.astype(np.int64), dates.astype("datetime64[M]").astype(np.int64)
    for row, wanted in zip(filled, needed, strict=True):
        at = np.flatnonzero(~np.isnan(row))
        if len(at) < 2:
            return None
        gaps, (first, last) = np.diff(at), np.flatnonzero(wanted)[[0, -1]]
        usual = np.median(gaps)
        regular = (np.abs(gaps - usual) <= 1 + 0.15 * usual).all() and gaps.min() >= 2
        if not regular or max(at[0] - first, last - at[-1]) > 2 * usual + 1:
            return None
        source = (np.searchsorted(at, periods, side="right") - 1).clip(0)
        for size in _CALENDAR_UNITS:
            unit = (days + 3) // size if size == 7 else months // size
            if (np.diff(unit[at]) == 1).all():
                source = (unit - unit[at[0]]).clip(0, len(at) - 1)
                break
        row[:] = row[at[source]]
    return filled
