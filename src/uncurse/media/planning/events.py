"""What stands out of the baseline at the same time each year: a sale, or a peak of several weeks.

Harmonics are too blunt for these, and their errors are far larger than the other periods'. So they
are cut out of the series, measured as parts of the level on either side, and put back on the level
that is forecast. The coming one is like one of the n past ones, drawn at random. That has the
variance s^2 (n - 1) / n, for a sample variance s^2, where a new year's is sigma^2 (n + 1) / n. A
lognormal factor of mean 1 adds the rest. As one or two years show little of sigma, it is drawn from

    sigma^2 ~ (nu sigma_0^2 + (n - 1) s^2) / chi^2(nu + n - 1)

which is its posterior under a conjugate prior (Gelman et al. 2013, Bayesian Data Analysis, 3.3).
An event's time is treated alike, with a normal shift: one that has moved may move further.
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
_HEIGHTS, _TIMES = (0.14, 4.0), (0.35, 1.5)
"""sigma_0 and nu: how far an event's total differs among years, as a part of it; and its time, in
weeks. Most keep their date, which falls in either of two weeks."""
_PERIODS, _MOST_DOUBT = 0.2, 0.5
"""The deviation of one period's log height; and the most that is added to a total's."""
_FARTHEST = 4
"""Weeks that an event may move from one year to another, as Easter and Diwali do."""
_CHANCE_MEETING = 0.2
"""That such an event does not come again: Laplace's rule of succession after three years."""
_PRESENT = 0.25
"""Of an event's greatest size: what counts as its being there."""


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
        bound = _bound(series, sizes)
        times = doubtful = np.zeros(year, np.bool_)
        # The second look is from medians that the peaks no longer lift.
        for _ in range(2):
            gaps = np.where(_every_year(times, len(series)), np.nan, 0)
            around, others = (
                _bridged(_running_median(each + gaps, reach)) for each in (broad, outcome - series)
            )
            least = _LEAST_RISE * _measure(around + others, sizes)
            rises = (broad - around) / np.maximum(bound, least)
            times, doubtful = _times(rises, (spikes + np.sign(spikes) * bound) / least, year)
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
        past, year = (both - level) / measures, len(self.times)
        coming = np.zeros((len(series), ahead))
        for own in self._grouped(past[-1]):
            for start in range(-year if own[-1] >= year else 0, ahead, year):
                rises, times = self._next(past, own, start, rng)
                draw, place = np.nonzero((times >= 0) & (times < ahead))
                coming[draw, times[draw, place]] += rises[draw, place]
        return coming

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

    def _grouped(self, past: Floats) -> list[Ints]:
        """Each event's times, which run on past the year's end if it does. Neighbours that take
        turns in the `past` rises (periods,) are one event that moves."""
        times, year = np.flatnonzero(self.times), len(self.times)
        if not len(times):
            return []
        week, groups = round(year / 52), list[Ints]()
        times = np.roll(times, -1 - np.diff(times, append=times[0] + year).argmax())
        times += year * (times < times[0])
        for own in np.split(times, np.flatnonzero(np.diff(times) > week + 1) + 1):
            near = groups and own[0] - groups[-1][-1] <= _FARTHEST * week
            if near and _take_turns(*(_each_year(past, at, year) for at in (groups[-1], own))):
                own = np.r_[groups.pop(), own]
            groups.append(own)
        return [own - own[0] // year * year for own in groups]

    def _next(
        self, past: Floats, own: Ints, start: int, rng: np.random.Generator
    ) -> tuple[Floats, Ints]:
        """The rises and their periods, both (draws, own), of the event at the times `own` in the
        year from `start` on. `past` holds each draw's rises, and last the outcome's."""
        draws, year = len(past) - 1, len(self.times)
        week, years = round(year / 52), _each_year(past, own, year)
        rises = _another(years[:, :-1] if start < 0 else years, rng)
        rises[:, self.doubtful[own % year]] *= rng.permutation(draws)[:, None] % 2
        if not week:
            return rises, np.tile(start + own, (draws, 1))
        usual = years[:-1].mean(axis=0)
        centres, width = _centres(np.nan_to_num(usual), own / week)
        owed = np.minimum(_owed_variance(centres, _TIMES, draws, rng), _FARTHEST**2 / 2)
        weeks = np.rint(rng.normal(0, np.sqrt(owed))).astype(int)
        moves = centres.std() > width + 1e-6
        if moves and np.diff(own).max() > week:  # Spikes weeks apart may have met by chance.
            rises *= rng.permutation(draws)[:, None] >= _CHANCE_MEETING * draws
        if moves or start >= 0:
            # It comes once a year, so what has not been seen is still to come.
            sizes, totals = np.abs(rises), np.abs(np.nansum(usual, axis=1))
            first = start + own[(sizes >= _PRESENT * sizes.max(axis=1)[:, None]).argmax(axis=1)]
            weeks = np.maximum(weeks, -(first // week))
            rises *= max(1 - totals[-1] / (totals[:-1].max() + 1e-12), 0) if start < 0 else 1
        return rises, start + own + week * weeks[:, None]


def _each_year(past: Floats, times: Ints, year: int) -> Floats:
    """From (..., periods) to (..., years, times), with NaN outside the history."""
    periods = past.shape[-1]
    places = periods + times + year * np.arange(-(periods // year) - 2, 0)[:, None]
    return np.where((places >= 0) & (places < periods), past.take(places, -1, mode="clip"), np.nan)


def _take_turns(one: Floats, other: Floats) -> bool:
    """Whether each of these (years, times) was there in some year, and never both."""
    totals = np.array([np.nansum(one, axis=1), np.nansum(other, axis=1)])
    there = totals / (totals.flat[np.abs(totals).argmax()] or 1.0) > _PRESENT
    return bool(there.any(axis=1).all() and not there.all(axis=0).any())


def _centres(past: Floats, times: Floats) -> tuple[Floats, float]:
    """When the event came in each year of `past` (years, times) that shows it, and its width."""
    sizes = np.linalg.norm(past, axis=1)
    weights = past[sizes >= _PRESENT * sizes.max()] ** 2 + 1e-300
    weights /= weights.sum(axis=1, keepdims=True)
    centres = weights @ times
    return centres, float(np.sqrt((weights * (times - centres[:, None]) ** 2).sum(axis=1).mean()))


def _owed_variance(
    years: Floats, prior: tuple[float, float], draws: int, rng: np.random.Generator
) -> Floats:
    """(draws,): a new year's variance, beyond that of one drawn from these `years`."""
    (deviation, freedom), n = prior, len(years)
    variance = (freedom * deviation**2 + n * years.var()) / rng.chisquare(freedom + n - 1, draws)
    return np.asarray(np.maximum(variance * (n + 1) / n - years.var(), 0))


def _measure(level: Floats, sizes: Floats) -> Floats:
    return np.asarray(np.maximum(level, _LEAST_LEVEL * sizes))


def _mean_year(past: Floats) -> Floats:
    """Over the years of (..., years, periods) that were seen."""
    return np.asarray(np.nansum(past, axis=-2) / np.isfinite(past).sum(axis=-2).clip(1))


def _another(past: Floats, rng: np.random.Generator) -> Floats:
    """(draws, periods): one more year of an event, from (draws + 1, years, periods) of it. Doubts
    are in proportion to the last row, the outcome's own rise, since the fit gives some of a peak
    to holidays and media."""
    seen, usual = np.isfinite(past[0]), _mean_year(past)
    shown = seen @ np.abs(usual[-1])
    filled = np.where(seen, past, usual[:, None])[:, shown >= shown.max() / 2]
    past, whole, draws = filled[:-1], filled[-1], len(filled) - 1
    totals = past.mean(axis=0).sum(axis=1) / (abs(usual[-1].sum()) + 1e-6)
    rest = np.minimum(_owed_variance(totals, _HEIGHTS, draws, rng), _MOST_DOUBT**2)[:, None]
    factors = rng.lognormal(-rest / 2, np.sqrt(rest))
    factors = factors * rng.lognormal(-(_PERIODS**2) / 2, _PERIODS, (draws, whole.shape[1]))
    like = rng.permutation(draws) % len(whole)
    return np.asarray(past[np.arange(draws), like] + whole[like] * (factors - 1))


def _times(rises: Floats, spikes: Floats, year: int) -> tuple[Bools, Bools]:
    """(periods of a year,): when events come, and which of those are doubtful.

    A lone spike of either sign, or a rise of over 1 above the half-year's median, is an event if
    another year has one within a week, or no other year was seen then. Any other may be a change of
    level. A spike of over 1 is rare enough to be matched within `_FARTHEST` weeks.
    """
    once = _years_with(np.isfinite(rises), year) == 1

    def recurring(strong: Bools, weak: Bools, weeks: int = 1) -> Bools:
        reach = round(weeks * year / 52)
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
    for large in (spikes > 1, spikes < -1):
        lone |= recurring(large, large, _FARTHEST)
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
