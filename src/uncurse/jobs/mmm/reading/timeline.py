"""The periods that are fitted, and where each row of the main table falls among them."""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.errors import InputError
from uncurse.jobs.mmm.data_options import DataOptions
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables import Periods, Table
from uncurse.tables.dates import Days
from uncurse.tables.naming import mentions
from uncurse.tables.steps import OPEN_DAYS, fiscal_step, period_bounds, rhythm_of

_ENDING = r"end|ends|ending|ended|we|w e|weekending"
_STARTING = r"start|starts|starting|strt|beginning|commencing|wc|w c|of"
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "4-week": 28}
_MONTHS_IN = {"month": 1, "quarter": 3}
_MONDAY, _FRIDAY, _SATURDAY = 4, 1, 2  # Days since a Thursday, which 1970 began with.
_LONGEST_HISTORY = 400


@dataclass(frozen=True, eq=False)
class Timeline:
    step: str
    dates: Days
    """(periods,), as the table writes them."""
    bounds: Days
    """(periods + 1,): period t holds the days from bounds[t] to just before bounds[t + 1]."""
    regions: tuple[str, ...]
    region: Ints
    """(rows,)"""
    period: Ints
    """(rows,)"""
    complete: Bools
    """(regions, periods): whether the table has rows for all of the period."""
    partial: tuple[int, ...] = ()
    """Periods at either end that the table's dates cover only in part."""
    summed: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.regions), len(self.dates)

    @property
    def starts(self) -> Days:
        return self.dates if self.step in OPEN_DAYS.values() else self.bounds[:-1]

    @property
    def cell(self) -> Ints:
        """(rows,): places in a flat array of regions by periods."""
        return self.region * len(self.dates) + self.period

    def total(self, values: Floats) -> Floats:
        """(regions, periods): the rows' sum, or NaN unless all of the period is known."""
        sums = np.bincount(self.cell, values, self.complete.size).reshape(self.shape)
        return np.where(self.complete, sums, np.nan)

    def mean(self, values: Floats) -> Floats:
        """(regions, periods): the mean of the rows that are known."""
        known, size = ~np.isnan(values), self.complete.size
        counts = np.bincount(self.cell[known], minlength=size)
        sums = np.bincount(self.cell[known], values[known], size)
        return (sums / np.where(counts, counts, np.nan)).reshape(self.shape)

    def since(self, day: np.datetime64) -> "Timeline":
        """With the whole periods from `day` on put before it, for spend that carries over."""
        rhythm = None if fiscal_step(self.dates) else rhythm_of(self.dates)
        if rhythm is None or day >= self.bounds[0]:
            return self
        earlier = rhythm.day(rhythm.count(self.dates[:1]) + np.arange(-_LONGEST_HISTORY, 0))
        starts = period_bounds(earlier, self.step, bool(self.bounds[0] < self.dates[0]))[:-1]
        added = int((kept := starts >= day).sum())
        return replace(
            self,
            dates=np.append(earlier[kept], self.dates),
            bounds=np.append(starts[kept], self.bounds),
            period=self.period + added,
            complete=np.pad(self.complete, [(0, 0), (added, 0)]),
            partial=tuple(period + added for period in self.partial),
        )


def timeline_of(
    table: Table,
    date: str,
    periods: Periods,
    outcome: Floats,
    cost_days: list[Days],
    options: DataOptions,
) -> Timeline:
    """`outcome` is by row; `cost_days` holds the distinct days of each further table."""
    shape = len(periods.groups), len(periods.dates)
    complete = np.full(shape, options.missing == "zero")
    complete[periods.group, periods.period] = True
    complete[:, list(periods.partial)] = False
    ending = _is_dated_by_end(table, date, periods, outcome, cost_days, options)
    own = Timeline(
        periods.step,
        periods.dates,
        period_bounds(periods.dates, periods.step, ending),
        periods.groups,
        periods.group,
        periods.period,
        complete,
        periods.partial,
    )
    if options.period is None or periods.step in (options.period, f"{options.period} period"):
        return own
    return _summed(table.place(date), own, options.period, cost_days)


def period_lengths(timeline: Timeline, outcome: Floats) -> Floats | None:
    """(periods,) in days, if they differ and the outcome (regions, periods) grows with them."""
    lengths = np.diff(timeline.bounds).astype(np.float64)
    if timeline.step in OPEN_DAYS.values() or np.ptp(lengths) == 0:
        return None
    # Calendar months may hold averages, or be evened out already.
    known = timeline.summed or fiscal_step(timeline.dates)
    return lengths if known or _roughness(outcome, lengths) < _roughness(outcome, 1.0) else None


def is_ending(column: str) -> bool:
    """Whether a column's name says that it dates each period by its last day."""
    return mentions(_ENDING, column)


def _roughness(outcome: Floats, lengths: Floats | float) -> float:
    rates = outcome / lengths * np.mean(lengths)
    return float(np.nansum(np.abs(np.diff(rates))))


def _is_dated_by_end(
    table: Table,
    date: str,
    periods: Periods,
    outcome: Floats,
    cost_days: list[Days],
    options: DataOptions,
) -> bool:
    dates, step = periods.dates, periods.step
    if step in OPEN_DAYS.values():
        return True  # What is spent on a closed day acts on the next open one.
    if options.dated:
        return options.dated == "end"
    if is_ending(date) or mentions(_STARTING, date):
        return is_ending(date)
    by_start, by_end = (period_bounds(dates, step, ending) for ending in (False, True))
    if fiscal_step(dates):
        totals = np.bincount(periods.period, np.nan_to_num(outcome)).astype(np.float64)
        lengths = [np.diff(bounds).astype(np.float64) for bounds in (by_start, by_end)]
        return _roughness(totals, lengths[1]) < _roughness(totals, lengths[0])
    # Exports by day are usually made for just the days that the sales cover.
    inner = [days[(days > dates[0]) & (days < dates[-1])] for days in cost_days]
    finer = [
        d for d, within in zip(cost_days, inner, strict=True) if not np.isin(within, dates).all()
    ]
    if not finer or step.endswith(("month", "quarter")) or table.week_lengths(date) is not None:
        return False
    start, end = (
        sum(int(days[0] == bounds[0]) + int(days[-1] == bounds[-1] - 1) for days in finer)
        for bounds in (by_start, by_end)
    )
    if start == end and step == "week" and dates[0].astype(np.int64) % 7 in (_FRIDAY, _SATURDAY):
        raise InputError(
            f"{table.place(date)}: {dates[0]} is a {dates[0].item():%A}, which may be the first "
            "day of its week or the last, and the costs must be added up to match. Set `dated` "
            "to start or end."
        )
    return end > start


def _summed(place: str, own: Timeline, period: str, cost_days: list[Days]) -> Timeline:
    first, last = own.starts[0], own.bounds[-1] - 1
    if period in _MONTHS_IN:
        size, months = _MONTHS_IN[period], np.array([first, last]).astype("datetime64[M]")
        months -= months.astype(np.int64) % size
        dates = np.arange(months[0], months[1] + 1, size).astype("datetime64[D]")
    else:
        size = _DAYS_IN[period]
        back = (first.astype(np.int64) - _week_start(own, cost_days)) % 7 if size > 1 else 0
        dates = np.arange(first - back, last + 1, size)
    step = "4-week period" if period == "4-week" else period
    bounds = period_bounds(dates, step)
    daily = own.step == "day" or own.step in OPEN_DAYS.values()
    if not daily and not np.isin(bounds[1:-1], own.bounds).all():
        raise InputError(f"{place}: its {own.step}s do not add up to {step}s. Change `period`.")
    holding = np.searchsorted(bounds, own.starts, side="right") - 1
    beyond = np.array([first - 1, last + 1])
    if daily and (rhythm := rhythm_of(own.dates)):
        beyond = rhythm.day(rhythm.count(own.dates[[0, -1]]) + np.array([-1, 1]))
    cut = (beyond[0] >= bounds[0] or 0 in own.partial, beyond[1] < bounds[-1])
    partial = tuple(end for end, is_cut in zip((0, len(dates) - 1), cut, strict=True) if is_cut)
    lacking = np.zeros((len(own.regions), len(dates)), np.int64)
    np.add.at(lacking.T, holding, ~own.complete.T)
    complete = (lacking == 0) & np.isin(np.arange(len(dates)), holding)
    complete[:, list(partial)] = False
    rows = own.region, holding[own.period]
    return Timeline(step, dates, bounds, own.regions, *rows, complete, partial, summed=True)


def _week_start(own: Timeline, cost_days: list[Days]) -> int:
    """That of any table by week; or the first day's, if that leaves no part week; or Monday."""
    for days in (own.starts, *cost_days):
        if len(days) > 3 and len(weekday := np.unique(days.astype(np.int64) % 7)) == 1:
            return int(weekday[0])
    whole = own.step == "day" and len(own.dates) % 7 == 0
    return int(own.dates[0].astype(np.int64)) if whole else _MONDAY
