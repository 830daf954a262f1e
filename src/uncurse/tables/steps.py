"""The calendar step that a set of days keeps, and the days that each period covers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from uncurse.stats.arrays import Bools, Ints
from uncurse.tables.dates import Days

DAYS_PER_MONTH = 365.25 / 12
OPEN_DAYS = {5: "business day", 6: "trading day"}
"""Daily steps that skip some days of each week, by how many they keep."""

_NAMES = {
    ("day", 1): "day",
    ("day", 7): "week",
    ("day", 14): "fortnight",
    ("month", 1): "month",
    ("month", 3): "quarter",
}
_MONTH_SLACK = 3  # A month may be dated by its first or last working day.
_HALF_MONTHS = ((1, 16), (1, 15), (15, 31))


@dataclass(frozen=True)
class Rhythm:
    """Periods of `size` units, of which one begins `phase` units after 1970-01-01."""

    unit: Literal["day", "month"]
    size: int = 1
    phase: int = 0
    month_days: tuple[int, ...] = (1,)
    """The day of the month on which a period is due; two for half-months."""
    weekdays: tuple[bool, ...] = (True,) * 7
    """From Monday on, the days that count."""

    @property
    def step(self) -> str:
        if not all(self.weekdays):
            return OPEN_DAYS[sum(self.weekdays)]
        if len(self.month_days) > 1:
            return "half-month"
        in_weeks = self.unit == "day" and self.size % 7 == 0
        length = f"{self.size // 7}-week" if in_weeks else f"{self.size}-{self.unit}"
        return _NAMES.get((self.unit, self.size), f"{length} period")

    def count(self, days: Days) -> Ints:
        """The number of the period in which each day lies."""
        if not all(self.weekdays):
            return np.asarray(np.busday_count(self.day(np.array(0)), days, self.weekdays))
        units = days.astype("datetime64[M]" if self.unit == "month" else days.dtype)
        counts = (units.astype(np.int64) - self.phase) // self.size
        if len(self.month_days) > 1:
            return np.asarray(2 * counts + (days >= self.day(2 * counts + 1)))
        return counts

    def day(self, counts: Ints) -> Days:
        """The day on which each period is due."""
        if not all(self.weekdays):
            return np.asarray(np.busday_offset("1970-01-01", counts, "forward", self.weekdays))
        if self.unit == "day":
            return (self.size * counts + self.phase).astype("datetime64[D]")
        whole, half = np.divmod(counts, len(self.month_days))
        months = (self.size * whole + self.phase).astype("datetime64[M]")
        first, after = months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]")
        return np.asarray(np.minimum(first + np.array(self.month_days)[half], after) - 1)

    def fits(self, days: Days) -> Bools:
        slack = _MONTH_SLACK if self.unit == "month" and len(self.month_days) == 1 else 0
        return np.asarray(np.abs((self.day(self.count(days)) - days).astype(np.int64)) <= slack)


def usual_distance(days: Days) -> int:
    """The lower median of the days between two or more sorted distinct dates."""
    return int(np.quantile(np.diff(days).astype(np.int64), 0.5, method="lower"))


def rhythm_of(days: Days) -> Rhythm | None:
    """The step that most of two or more sorted distinct days keep, if there is one."""
    distance, numbers = usual_distance(days), days.astype(np.int64)
    if distance == 1:
        seen = np.isin(np.arange(7), (numbers + 3) % 7)
        skips = seen.sum() in OPEN_DAYS and numbers[-1] - numbers[0] >= 14
        return Rhythm("day", weekdays=tuple(seen.tolist())) if skips else Rhythm("day")
    sizes = [7, distance] if 6 <= distance <= 8 else [distance]
    options = [Rhythm("day", size, _commonest(numbers % size)) for size in sizes]
    months, size = days.astype("datetime64[M]"), round(distance / DAYS_PER_MONTH)
    if size and abs(distance - size * DAYS_PER_MONTH) < 4:
        last = (days + 1).astype("datetime64[M]") > months
        due = _commonest(np.where(last, 31, (days - months).astype(np.int64) + 1))
        monthly = Rhythm("month", size, _commonest(months.astype(np.int64) % size), (due,))
        options.insert(len(options) if distance % 7 == 0 else 0, monthly)
    elif 13 <= distance <= 17:
        options += [Rhythm("month", month_days=pair) for pair in _HALF_MONTHS]
    best = max(options, key=lambda rhythm: int(rhythm.fits(days).sum()))
    return best if 2 * best.fits(days).sum() > len(days) else None


def fiscal_step(days: Days) -> str | None:
    """The step of periods that hold unequal numbers of whole weeks, as in a 4-4-5 calendar."""
    weeks, rest = np.divmod(np.diff(days).astype(np.int64), 7)
    if len(weeks) < 2 or rest.any() or weeks.min() < 4 or not (weeks % weeks.min()).any():
        return None
    if (weeks >= 2 * weeks.min()).mean() > 0.2:
        return None
    return (
        "month" if weeks.min() == 4 and (weeks == 5).mean() > 0.2 else f"{weeks.min()}-week period"
    )


def regularity(days: Days) -> float:
    """The share of the periods between the first day and the last that are there, on time."""
    days = np.unique(days[~np.isnat(days)])
    if fiscal_step(days):
        return 1.0
    rhythm = rhythm_of(days) if len(days) > 1 else None
    if rhythm is None:
        return 0.0
    counts = rhythm.count(days)
    return float(rhythm.fits(days).sum() / max(counts[-1] - counts[0] + 1, len(days)))


def period_bounds(dates: Days, step: str, ending: bool = False) -> Days:
    """The first day of each period, and the day after the last.

    A period starts on its date or, if `ending`, ends on it. A month is its calendar month.
    """
    distances = np.diff(dates).astype(np.int64)
    if fiscal_step(dates):
        # The length that no two dates give is that of the same period in another year or quarter.
        cycle = 12 if len(distances) >= 12 else min(3, len(distances))
        alike = distances[cycle - 1] if ending else distances[-cycle]
        length = min(alike, 35) if step == "month" else distances.min()
    elif step == "half-month":
        ending = not (dates == dates.astype("datetime64[M]")).any()
        length = distances[1 if ending else -2] if len(distances) > 1 else 15
    else:
        unit, length = _length(step)
        if unit == "month":
            months = dates.astype("datetime64[M]")
            if ending or dates[0] - months[0] > np.timedelta64(24, "D"):
                months = months - (length - 1)
            return np.append(months, months[-1] + length).astype("datetime64[D]")
    if ending:
        return np.append(dates[0] - length, dates) + 1
    return np.append(dates, dates[-1] + length)


def _length(step: str) -> tuple[str, int]:
    if step in OPEN_DAYS.values():
        return "day", 1
    if step in _NAMES.values():
        return next(length for length, name in _NAMES.items() if name == step)
    count, unit = step.removesuffix(" period").split("-")
    return ("day", 7 * int(count)) if unit == "week" else (unit, int(count))


def _commonest(values: Ints) -> int:
    return int(np.bincount(values).argmax())
