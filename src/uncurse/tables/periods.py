"""A table's rows as a series with a regular step, or as a panel of such series."""

from dataclasses import dataclass

import numpy as np

from uncurse.errors import InputError
from uncurse.stats.arrays import Bools, Ints
from uncurse.stats.codes import first_repeat
from uncurse.tables.dates import Days
from uncurse.tables.steps import OPEN_DAYS, Rhythm, fiscal_step, rhythm_of, usual_distance
from uncurse.tables.table import Table

_ADJECTIVE = {"day": "daily", "week": "weekly", "month": "monthly", "quarter": "quarterly"}
_LONGEST_HOLIDAY = 5


@dataclass(frozen=True, eq=False)
class Periods:
    dates: Days
    """Sorted, distinct and without a gap, but for holidays among business days."""
    step: str
    """A noun: `day`, `business day`, `week`, `month`, `4-week period` and so on."""
    period: Ints
    """Each row's index into `dates`."""
    groups: tuple[str, ...]
    """Sorted. A single series has one group, whose name is empty."""
    group: Ints
    """Each row's index into `groups`."""
    partial: tuple[int, ...] = ()
    """Periods at either end of which the dates show that only a part is there."""


def read_periods(
    table: Table,
    date: str,
    group: str | None = None,
    *,
    repeats: bool = False,
    gaps: bool = False,
    splits: bool = False,
    cure: str = "",
) -> Periods:
    """Place every row in time. Groups may miss periods, but the table as a whole may not.

    `repeats` allows several rows for a date, and `gaps` periods without any. `splits` joins the
    two parts of a week that the turn of a year or month cuts, as Google Analytics does. `cure`
    is added to the message about a gap.
    """
    days = table.dates(date, series=True)
    dates, first_row, period = np.unique(days, return_index=True, return_inverse=True)
    groups: tuple[str, ...] = ("",)
    member = np.zeros(len(table), np.int64)
    if group is not None:
        groups, member = table.categories(group, missing="refuse")
    if not repeats and (repeat := first_repeat(member * len(dates) + period)):
        earlier, row = repeat
        whose = "" if group is None else f" for {groups[member[row]]!r}"
        hint = "" if group else " If the rows belong to regions, name that column (`geo`)."
        raise InputError(
            f"{table.place(date, row)}: {days[row]} appears again{whose}, after row "
            f"{table.row_name(earlier)}. Keep one row for each period.{hint}"
        )
    if len(dates) < 2:
        raise InputError(f"{table.place(date)}: a series needs at least two different dates.")
    if step := fiscal_step(dates):
        distances = np.diff(dates)
        for at in np.flatnonzero(distances >= 2 * distances.min()).tolist():
            raise InputError(
                f"{table.place(date, first_row[at + 1])}: a fiscal period is missing between "
                f"{dates[at]} and {dates[at + 1]}. Add a row for it."
            )
        return Periods(dates, step, period, groups, member)

    rhythm = _rhythm(table, date, dates, first_row, splits)
    counts = rhythm.count(dates)
    skipped = np.diff(counts) - 1
    shut = (skipped <= _LONGEST_HOLIDAY) & (rhythm.step in OPEN_DAYS.values())
    if not gaps:
        _refuse_gaps(table, date, dates, first_row, rhythm, (skipped > 0) & ~shut, cure)
    position = np.append(0, np.cumsum(np.where(shut, 1, skipped + 1)))
    # Each period is counted on from the last date at or before it.
    before = np.searchsorted(position, np.arange(position[-1] + 1), side="right") - 1
    due = rhythm.day(counts[before] + np.arange(len(before)) - position[before])
    on_time = rhythm.fits(dates)
    due[position[on_time]] = dates[on_time]
    partial = [] if on_time[0] else [0]
    if not on_time.all() and _turns(dates[-1], due[-1] + 7, _cut_by(dates[~on_time])).size:
        partial.append(len(due) - 1)
    return Periods(due, rhythm.step, position[period], groups, member, tuple(partial))


def _rhythm(table: Table, column: str, dates: Days, rows: Ints, splits: bool) -> Rhythm:
    rhythm = rhythm_of(dates)
    if rhythm is None:
        distances = np.diff(dates).astype(np.int64)
        at = int(np.argmax(distances != usual_distance(dates)))
        raise InputError(
            f"{table.place(column, rows[at + 1])}: {dates[at + 1]} comes {distances[at]} days "
            f"after {dates[at]}, and the dates keep no regular step. Give a row for every day, "
            "week, month or other period."
        )
    counts, odd = rhythm.count(dates), ~rhythm.fits(dates)
    if splits and odd.any() and rhythm.step == "week":
        turns = _turns(dates[0] - 1, dates[-1] + 1, _cut_by(dates[odd]))
        if np.isin(turns, dates).all() and np.isin(dates[odd], turns).all():
            return rhythm
    odd[1:] |= (np.diff(counts) == 0) & ~odd[:-1]
    for at in np.flatnonzero(odd).tolist():
        raise InputError(
            f"{table.place(column, rows[at])}: {dates[at]} is out of step with "
            f"{_series(rhythm)}, which has a period on {rhythm.day(counts)[at]}. Correct the date."
        )
    return rhythm


def _cut_by(odd: Days) -> str:
    """Whether years or months cut the weeks, as NumPy's unit."""
    return "datetime64[Y]" if (odd == odd.astype("datetime64[Y]")).all() else "datetime64[M]"


def _turns(after: np.datetime64, before: np.datetime64, unit: str) -> Days:
    """The first days of years or months strictly between two days."""
    return np.arange(after.astype(unit) + 1, (before - 1).astype(unit) + 1).astype("datetime64[D]")


def _series(rhythm: Rhythm) -> str:
    known = _ADJECTIVE.get(rhythm.step)
    return f"the {known} series" if known else f"the series of {rhythm.step}s"


def _refuse_gaps(
    table: Table, column: str, dates: Days, rows: Ints, rhythm: Rhythm, gaps: Bools, cure: str
) -> None:
    for at in np.flatnonzero(gaps).tolist():
        first, last = rhythm.day(rhythm.count(dates[at : at + 2]) + np.array([1, -1]))
        lacking = f"{first}" if first == last else f"{first} to {last}"
        more = f" It has {gaps.sum()} gaps in all." if gaps.sum() > 1 else ""
        raise InputError(
            f"{table.place(column, rows[at + 1])}: {_series(rhythm)} has a gap. {lacking} is "
            f"missing, between {dates[at]} and {dates[at + 1]}.{more} Add a row for every "
            f"{rhythm.step}.{cure}"
        )
