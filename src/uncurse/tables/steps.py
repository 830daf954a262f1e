"""The calendar step that a set of days keeps."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from uncurse.stats.arrays import Bools, Ints
from uncurse.tables.dates import Days

Step = Literal["day", "week", "month"]


@dataclass(frozen=True)
class Rhythm:
    step: Step
    anchor: int
    """Of a weekly step, the days since a Thursday; of a monthly one, the day of the month."""

    def count(self, days: Days) -> Ints:
        """The number of the period in which each day lies."""
        if self.step == "month":
            return days.astype("datetime64[M]").astype(np.int64)
        numbers = days.astype(np.int64)
        return numbers if self.step == "day" else (numbers - self.anchor) // 7

    def day(self, counts: Ints) -> Days:
        """The day on which each period is due."""
        if self.step == "month":
            first = counts.astype("datetime64[M]").astype("datetime64[D]")
            last = (counts + 1).astype("datetime64[M]").astype("datetime64[D]") - 1
            due: Days = np.minimum(first + (self.anchor - 1), last)
            return due
        return (counts if self.step == "day" else 7 * counts + self.anchor).astype("datetime64[D]")

    def fits(self, days: Days) -> Bools:
        on_time: Bools = self.day(self.count(days)) == days
        return on_time


def usual_distance(days: Days) -> int:
    """The lower median of the days between two or more sorted distinct dates."""
    return int(np.quantile(np.diff(days).astype(np.int64), 0.5, method="lower"))


def rhythm_of(days: Days) -> Rhythm | None:
    """The step that most of two or more sorted distinct days keep, if it is one that we know."""
    distance = usual_distance(days)
    if distance == 1:
        return Rhythm("day", 0)
    if 6 <= distance <= 8:
        options = [Rhythm("week", anchor) for anchor in range(7)]
    elif 28 <= distance <= 31:
        options = [Rhythm("month", anchor) for anchor in range(31, 0, -1)]
    else:
        return None
    return max(options, key=lambda rhythm: int(rhythm.fits(days).sum()))


def regularity(days: Days) -> float:
    """The share of the periods between the first day and the last that are there, on time."""
    days = np.unique(days[~np.isnat(days)])
    rhythm = rhythm_of(days) if len(days) > 1 else None
    if rhythm is None:
        return 0.0
    counts = rhythm.count(days)
    return float(rhythm.fits(days).sum() / max(counts[-1] - counts[0] + 1, len(days)))
