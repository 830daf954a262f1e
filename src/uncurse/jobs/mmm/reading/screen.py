"""Quick least squares on the national outcome, to tell two readings of a table apart."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.media.data import DAILY_STEPS
from uncurse.stats.arrays import Floats, Ints

_MAD_TO_SD = 1.4826
_WEEKLY_DECAYS = (0.0, 0.3, 0.55, 0.75)
_HALF_SATURATIONS = (1.0, 2.0, 5.0)
"""In multiples of the usual exposure of a period in which the channel runs."""
AT_ONCE = len(_HALF_SATURATIONS)


@dataclass(frozen=True, eq=False)
class Screen:
    """Arrays run over the periods in which any region is fitted."""

    periods: Ints
    days: Ints
    """Each period's first day, since 1970."""
    outcome: Floats
    """The mean over regions of the outcome over its typical size."""
    daily: bool
    panel: Panel

    @classmethod
    def of(cls, panel: Panel) -> "Screen":
        periods = np.flatnonzero(panel.observed.any(axis=0))
        days = panel.timeline.starts[periods].astype(np.int64)
        outcome = national(panel, panel.outcome)[periods]
        return cls(periods, days, outcome, panel.timeline.step in DAILY_STEPS, panel)

    def column(self, series: Series) -> Floats:
        return national(self.panel, series)[self.periods]

    def baseline(self, harmonics: int = 3) -> Floats:
        """A level, two waves of trend a year, the season and any weekdays."""
        years, most = (self.days - self.days[0])[:, None] / 365.25, len(self.days) // 12
        trend = np.cos(
            np.pi * years / years[-1] * np.arange(2 + min(round(2 * years[-1, 0]), most))
        )
        angles = 2 * np.pi * years * np.arange(1, min(harmonics, most) + 1)
        weekdays = self.days[:, None] % 7 == np.arange(7 * self.daily)
        return np.hstack([trend, np.sin(angles), np.cos(angles), weekdays])

    def drivers(self) -> Floats:
        columns = [self.column(series) for series in self.panel.drivers.values()]
        return np.array(columns).reshape(-1, len(self.periods)).T

    def media(self, but: str | None = None) -> Floats:
        """Each channel as it ran, and carried over."""
        channels = [name for name in self.panel.channels if name != but]
        columns = [self.column(self.panel.driver(name)) for name in channels]
        columns += [carried(column, 0.6) for column in columns]
        return np.array(columns).reshape(-1, len(self.periods)).T

    def responses(self, series: Series, both_ways: bool = False) -> list[Series]:
        """A channel's exposure, carried over and saturated along each of some usual curves. The
        first `AT_ONCE` have no carryover. `both_ways` spreads it back in time as far as forward."""
        values = np.nan_to_num(series.values).clip(0)
        usual = [np.median(row[row > 0]) if row.any() else 1.0 for row in values]
        relative, found = (values.T / usual).T, []
        for weekly, half in product(_WEEKLY_DECAYS, _HALF_SATURATIONS):
            decay = weekly ** (1 / 7 if self.daily else 1)
            stock = (1 - decay) * np.array([carried(row, decay) for row in relative])
            if both_ways:
                back = np.array([carried(row[::-1], decay)[::-1] for row in relative]) - relative
                stock = (stock + (1 - decay) * back) / (1 + decay)
            found.append(replace(series, values=stock / (stock + half)))
        return found

    def peaks(self, values: Floats) -> Floats:
        """Each value less the median of its neighbours, in robust standard deviations."""
        reach = 10 if self.daily else min(6, len(values) // 3)
        around = sliding_window_view(np.pad(values, reach, mode="reflect"), 2 * reach + 1)
        distance = values - np.median(np.delete(around, reach, axis=1), axis=1)
        return distance / max(robust_sd(distance), 1e-9)


def national(panel: Panel, series: Series) -> Floats:
    """(periods,): the mean over the fitted regions, each over its own mean size."""
    values = panel.fitted(series)
    sizes = np.abs(values).sum(axis=1) / panel.observed.sum(axis=1).clip(1)
    relative = values / np.where(sizes > 0, sizes, 1.0)[:, None]
    return np.asarray(relative.sum(axis=0) / panel.observed.sum(axis=0).clip(1))


def carried(values: Floats, decay: float) -> Floats:
    return np.convolve(values, decay ** np.arange(30))[: len(values)]


def residuals(values: Floats, *blocks: Floats) -> Floats:
    columns = np.column_stack(blocks)
    return np.asarray(values - columns @ np.linalg.lstsq(columns, values)[0])


def without_memory(errors: Floats, *blocks: Floats) -> list[Floats]:
    """Each block's rows less what AR(1) errors like these carry on from the row before."""
    rho = np.clip(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300), 0, 0.9)
    return [block[1:] - rho * block[:-1] for block in blocks]


def robust_sd(values: Floats) -> float:
    return float(_MAD_TO_SD * np.median(np.abs(values - np.median(values))))
