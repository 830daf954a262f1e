"""What stands out of the baseline at the same time each year: a sale, or a peak of several weeks.

Harmonics are too blunt for these, and their errors are far larger than the other periods'. So they
are cut out of the series, measured as parts of the level on either side, and put back on the level
that is forecast. The coming one is like one of the n past ones, drawn at random. That has the
variance s^2 (n - 1) / n, for a sample variance s^2, where a new year's is sigma^2 (n + 1) / n. A
lognormal factor of mean 1 adds the rest. As one or two years show little of sigma, it is drawn from

    sigma^2 ~ (nu sigma_0^2 + (n - 1) s^2) / chi^2(nu + n - 1)

which is its posterior under a conjugate prior (Gelman et al. 2013, Bayesian Data Analysis, 3.3).
An event's time is treated alike: one that has moved between years may move further.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.stats.arrays import Bools, Floats, Ints

_DEVIATIONS = 4.0
_LEAST_RISE = 0.2
"""Of the level, for an event that lasts. Harmonics do well enough for less."""
_LEAST_LEVEL = 0.3
"""Of the business's size. A baseline near zero is no measure of its events."""
_HEIGHTS, _HEIGHTS_FREEDOM = 0.14, 4.0
"""sigma_0 and nu: how far an event's total differs among years, as a part of it."""
_PERIODS, _MOST_DOUBT = 0.15, 0.5
"""The deviation of one period's log height; and the most that is added to a total's."""
_MOVES = (0.1, 0.8, 0.1)
"""The chances that a year's events come a week earlier than those it is like, on time, or later."""
_FARTHEST = 3
"""Weeks that an event may move from one year to the next, as Easter and Diwali do."""


def spikes_of(series: Floats, sizes: Floats) -> Floats:
    """(periods,): how far each lies beyond a bound around the median of itself and its two
    neighbours. So what lasts for two periods is no spike. NaN is a gap."""
    around, bound = _running_median(series, 1), _bound(series, sizes)
    return np.nan_to_num(series - np.clip(series, around - bound, around + bound))


@dataclass(frozen=True)
class Events:
    """Their years end with the series, so each starts at the time of the first period to come."""

    times: Bools
    """(periods of a year,): when they come."""
    doubtful: Bools
    """(periods of a year,): a lone spike at a time that no other year shows."""
    sizes: Floats
    """(periods,): of the business."""
    outcome: Floats
    """(periods,)"""
    others: Floats
    """(periods,): the slow part of what the outcome has beside the series, such as media's."""

    @classmethod
    def of(
        cls, series: Floats, holidays: Floats, outcome: Floats, sizes: Floats, year: int
    ) -> "Events":
        """In `series`, which like the `holidays` is a part of the `outcome`. All are (periods,),
        and the outcome is usually 1 at the size 1."""
        reach, spikes = max(year // 4, 1), spikes_of(series, sizes)
        broad = series + holidays - spikes_of(series + holidays, sizes)
        times = doubtful = np.zeros(year, np.bool_)
        # The second look is from medians that the peaks no longer lift.
        for _ in range(2):
            gaps = np.where(_every_year(times, len(series)), np.nan, 0)
            around, others = (
                _bridged(_running_median(each + gaps, reach)) for each in (broad, outcome - series)
            )
            least = _LEAST_RISE * _measure(around + others, sizes)
            rises = (broad - around) / np.maximum(_bound(series, sizes), least)
            times, doubtful = _times(rises, spikes, year)
        return cls(times, doubtful, sizes, outcome, others)

    def cut_from(self, series: Floats) -> Floats:
        """(..., periods), with gaps in their place."""
        return np.where(_every_year(self.times, series.shape[-1]), np.nan, series)

    def measure(self, path: Floats) -> Floats:
        """What those to come are in proportion to, where the series goes on along `path`."""
        return _measure(path + self.others[-1], self.sizes[-1:])

    def rises(self, series: Floats, ahead: int, rng: np.random.Generator) -> Floats:
        """(draws, ahead), as parts of the level: those to come in `series` (draws, periods)."""
        both = np.vstack([series, self.outcome + 0 * series[0]])
        level = self.level(both)
        measures = _measure(np.vstack([level[:-1] + self.others, level[-1]]), self.sizes)
        past = _by_year((both - level) / measures, len(self.times))
        years = [
            self._coming_year(past[:-1], _mean_year(past[-1]), rng)
            for _ in range(0, ahead, len(self.times))
        ]
        return np.hstack(years)[:, :ahead]

    def repeated(self, series: Floats, draws: int, ahead: int) -> Floats:
        """(count, draws, ahead): how far each of `series` (count, periods) left its level at these
        times. Draws take the past years in turn."""
        past = (series - self.level(series)) * self.sizes[-1] / self.sizes
        past = _by_year(past, len(self.times))[..., np.arange(ahead) % len(self.times)]
        past = np.nan_to_num(np.where(np.isnan(past), past[:, -1:], past))
        return past[:, np.arange(draws) % past.shape[1]]

    def level(self, series: Floats) -> Floats:
        """(count, periods), with each event on a line between the means of three weeks on either
        side. The series may run on for whole years."""
        reach, level = max(round(len(self.times) * 3 / 52), 1), series.copy()
        calm = np.flatnonzero(np.isfinite(self.cut_from(series[0])))
        marked = np.flatnonzero(_every_year(self.times, series.shape[1]))
        places = np.searchsorted(calm, marked)
        for place in np.unique(places):
            sides = [side for side in (calm[:place][-reach:], calm[place:][:reach]) if len(side)]
            own, ends = marked[places == place], (sides[0], sides[-1])
            first, last = (series[:, side].mean(axis=1, keepdims=True) for side in ends)
            share = np.interp(own, [side.mean() for side in ends], [0, 1])
            level[:, own] = first + (last - first) * share
        return level

    def _coming_year(self, past: Floats, whole: Floats, rng: np.random.Generator) -> Floats:
        """(draws, periods of a year), from the series' `past` rises (draws, years, periods of a
        year). Doubts are in proportion to the outcome's `whole` rise, (periods of a year,), since
        the fit gives some of a peak to holidays and media."""
        draws, _, year = past.shape
        times, week = np.flatnonzero(self.times), round(year / 52)
        coming = np.zeros((draws, year))
        if not len(times):
            return coming
        moves = rng.choice([-1, 0, 1], (draws, 1), p=_MOVES)
        for own in np.split(times, np.flatnonzero(np.diff(times) > _FARTHEST * week + 1) + 1):
            rises = _another(past[..., own], whole[own], rng)
            rises += whole[own] * (rng.lognormal(-(_PERIODS**2) / 2, _PERIODS, rises.shape) - 1)
            rises[:, self.doubtful[own]] *= rng.permutation(draws)[:, None] % 2
            wander = _wander(past[..., own].mean(axis=0), own, week)
            weeks = moves + np.rint(rng.normal(0, wander, moves.shape)).astype(int)
            coming[np.arange(draws)[:, None], (own + weeks * week) % year] += rises
        return coming


def _measure(level: Floats, sizes: Floats) -> Floats:
    return np.asarray(np.maximum(level, _LEAST_LEVEL * sizes))


def _mean_year(past: Floats) -> Floats:
    """Over the years of (..., years, periods) that were seen."""
    return np.asarray(np.nansum(past, axis=-2) / np.isfinite(past).sum(axis=-2).clip(1))


def _another(past: Floats, whole: Floats, rng: np.random.Generator) -> Floats:
    """(draws, periods): one more year of an event, from (draws, years, periods) of it."""
    seen, usual = np.isfinite(past[0]), _mean_year(past)
    shown = seen @ np.abs(whole)
    past = np.where(seen, past, usual[:, None])[:, shown >= shown.max() / 2]
    (draws, n, _), totals = past.shape, past.mean(axis=0).sum(axis=1)
    squares = n * totals.var() / (whole.sum() ** 2 + 1e-12)
    variance = _HEIGHTS_FREEDOM * _HEIGHTS**2 + squares
    variance /= rng.chisquare(_HEIGHTS_FREEDOM + n - 1, (draws, 1))
    rest = np.clip((variance * (n + 1) - squares) / n, 0, _MOST_DOUBT**2)
    factors = rng.lognormal(-rest / 2, np.sqrt(rest))
    return np.asarray(past[np.arange(draws), rng.permutation(draws) % n] + whole * (factors - 1))


def _wander(past: Floats, times: Ints, week: int) -> float:
    """In weeks: how much further an event may move than a past year drawn at random shows.

    Each year of `past` (years, times) is slid along the strongest until they overlap best. With the
    sample variance s^2 of those n lags, s^2 (n + 1) / n - s^2 (n - 1) / n is still owed. Half a
    squared week comes off: a fixed date falls in either of two weeks, which `_MOVES` allows for.
    """
    past = past[np.isfinite(past).all(axis=1)]
    if len(past) < 2 or not week:
        return 0.0
    shapes = np.zeros((len(past), times[-1] - times[0] + 1))
    shapes[:, times - times[0]] = past
    strongest = shapes[(shapes**2).sum(axis=1).argmax()]
    overlaps = np.array([np.correlate(shape, strongest, "full") for shape in shapes])
    lags = overlaps.argmax(axis=1)[overlaps.max(axis=1) >= overlaps.max() / 4] / week
    return float(np.sqrt(max(2 * lags.var() / max(len(lags) - 1, 1) - 0.5, 0)))


def _times(rises: Floats, spikes: Floats, year: int) -> tuple[Bools, Bools]:
    """(periods of a year,): when events come, and which of those are doubtful.

    A lone spike of either sign, or a rise of over 1 above the half-year's median, is an event if
    another year has one within `_FARTHEST` weeks, or no other year was seen then. Any other may be
    a change of level.
    """
    once = _years_with(np.isfinite(rises), year) == 1

    def recurring(strong: Bools, weak: Bools) -> Bools:
        reach = _FARTHEST * round(year / 52)
        near = sliding_window_view(np.pad(weak, reach), 2 * reach + 1).any(axis=1)
        years = _years_with(np.asarray(near), year)
        return np.asarray(strong & _every_year((years > 1) | once, len(rises)))

    summits = recurring(rises > 1, rises > 0.5)
    # A peak lasts for as long as the series stays above the median.
    runs = np.cumsum(rises <= 0)
    lasting = np.isin(runs, runs[summits]) & (rises > 0)
    if len(rises) <= year and rises[-1] > 1:
        lasting &= runs < runs[-1]  # It has not come down, and may never.
    lone = recurring(spikes > 0, spikes > 0) | recurring(spikes < 0, spikes < 0)
    lasting, lone = _years_with(lasting, year) > 0, _years_with(lone, year) > 0
    if (lasting | lone).mean() > 0.6:
        lasting[:] = False  # Too little would be left to show the level.
    return lasting | lone, lone & once & ~lasting


def _years_with(marks: Bools, year: int) -> Ints:
    """(periods of a year,)"""
    return np.asarray((_by_year(marks.astype(np.float64), year) > 0).sum(axis=0))


def _every_year(times: Bools, periods: int) -> Bools:
    return np.resize(times[::-1], periods)[::-1]


def _by_year(values: Floats, year: int) -> Floats:
    """From (..., periods) to (..., years, periods of a year), with NaN before the first."""
    margins = [(0, 0)] * (values.ndim - 1) + [(-values.shape[-1] % year, 0)]
    return np.pad(values, margins, constant_values=np.nan).reshape(*values.shape[:-1], -1, year)


def _bridged(series: Floats) -> Floats:
    seen = np.flatnonzero(np.isfinite(series))
    return np.asarray(np.interp(np.arange(len(series)), seen, series[seen]))


def _running_median(series: Floats, reach: int) -> Floats:
    seen, medians = np.isfinite(series), series.copy()
    windows = sliding_window_view(np.pad(series[seen], reach, mode="reflect"), 2 * reach + 1)
    medians[seen] = np.median(windows, axis=1)
    return medians


def _bound(series: Floats, sizes: Floats) -> Floats:
    """How far noise reaches. The median step of normal noise is 0.95 of its deviation."""
    seen = np.flatnonzero(np.isfinite(series))
    step = np.median(np.abs(np.diff(series[seen])) / sizes[seen[1:]])
    return np.asarray(_DEVIATIONS * step / 0.95 * sizes)
