"""A panel's periods: dated as the media mix model's are, or numbered, as years may be."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError, plural
from uncurse.media.data import DAILY_STEPS, periods_per_year
from uncurse.stats.arrays import Ints
from uncurse.tables import Table, read_periods
from uncurse.tables.steps import period_bounds

Moment = int | datetime.date
_YEARS = range(1800, 2201)


@dataclass(frozen=True, eq=False)
class Calendar:
    labels: NDArray[Any]
    """Each period's date or number, as the table has it."""
    step: str

    @property
    def dated(self) -> bool:
        return self.labels.dtype.kind == "M"

    @property
    def year(self) -> float:
        """Periods in a year, or 0 where no season can be seen."""
        return periods_per_year(self.step) if self.dated else 0.0

    @property
    def bounds(self) -> NDArray[Any]:
        """The first day or number of each period, and of the one after the last."""
        if self.dated:
            return period_bounds(self.labels, self.step)
        return np.append(self.labels, self.labels[-1] + 1)

    def first_day(self, period: int) -> Any:
        return self.bounds[period].item()

    def last_day(self, period: int) -> Any:
        return (self.bounds[period + 1] - 1).item()

    def count(self, periods: int) -> str:
        return plural(periods, self.step)

    def period_of(self, moment: Moment, option: str) -> int:
        """The period in which a moment lies: -1 if before them all, their number if after."""
        if self.step == "year" and isinstance(moment, datetime.date):
            moment = moment.year
        if self.dated != isinstance(moment, datetime.date):
            raise InputError(
                f"`{option}` is {moment}, but the table's periods are written like "
                f"{self.labels[-1]}. Write it in the same way."
            )
        at = np.datetime64(moment, "D") if isinstance(moment, datetime.date) else moment
        return int(np.searchsorted(self.bounds, at, side="right")) - 1

    def within(self, moment: Moment, option: str) -> int:
        period = self.period_of(moment, option)
        if not 0 <= period < len(self.labels):
            raise InputError(
                f"`{option}` is {moment}, outside the table, which runs from {self.first_day(0)} "
                f"to {self.last_day(len(self.labels) - 1)}."
            )
        return period

    def extended(self, periods: int) -> "Calendar":
        """With more periods at the end."""
        if self.step in DAILY_STEPS:
            weekdays = np.isin(np.arange(7), (self.labels.astype(np.int64) + 3) % 7)
            more = np.busday_offset(self.labels[-1], np.arange(1, periods + 1), weekmask=weekdays)
            return Calendar(np.append(self.labels, more), self.step)
        labels = self.bounds[:-1]
        for _ in range(periods):
            labels = np.append(labels, Calendar(labels[-60:], self.step).bounds[-1])
        return Calendar(labels, self.step)


def read_calendar(table: Table, date: str, geo: str) -> tuple[Calendar, Ints]:
    """The periods, and each row's place among them."""
    if table.kind(date) == "number":
        numbers = table.numbers(date, whole=True).astype(np.int64)
    else:
        days = np.unique(table.dates(date, series=True))
        if len(days) < 2 or np.diff(days).min() < np.timedelta64(365, "D"):
            periods = read_periods(table, date, geo)
            return Calendar(periods.dates, periods.step), periods.period
        numbers = table.dates(date, series=True).astype("datetime64[Y]").astype(np.int64) + 1970
    labels, rows, period = np.unique(numbers, return_index=True, return_inverse=True)
    if len(gaps := np.flatnonzero(np.diff(labels) > 1)):
        at = gaps[0]
        raise InputError(
            f"{table.place(date, rows[at + 1])}: the periods jump from {labels[at]} to "
            f"{labels[at + 1]}. Add rows for those between, or write dates like 2024-01-31."
        )
    yearly = labels[0] in _YEARS and labels[-1] in _YEARS
    return Calendar(labels, "year" if yearly else "period"), period
