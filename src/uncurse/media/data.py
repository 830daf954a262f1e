"""A business's data in its own units, what is known of it, and its cuts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints

PERIODS_PER_YEAR = {
    "day": 365.25,
    "trading day": 365.25 * 6 / 7,
    "business day": 365.25 * 5 / 7,
    "week": 365.25 / 7,
    "fortnight": 365.25 / 14,
    "half-month": 24.0,
    "month": 12.0,
    "quarter": 4.0,
}
DAILY_STEPS = ("day", "trading day", "business day")
"""Steps whose periods are single days of the week: seven, six or five of them."""

_OFTEN_NEGATIVE = 0.02


def periods_per_year(step: str) -> float:
    """Of a named step, or of any other, written like `4-week period` or `10-day period`."""
    if step in PERIODS_PER_YEAR:
        return PERIODS_PER_YEAR[step]
    count, unit = step.removesuffix(" period").split("-")
    return PERIODS_PER_YEAR[unit] / int(count)


def default_max_lag(step: str) -> int:
    """96 days, 24 weeks or 8 months, and in between for the other steps."""
    per_year = periods_per_year(step)
    days = np.interp(per_year, [12, 365.25 / 7, 365.25 * 5 / 7], [243.5, 168, 96])
    return max(round(float(days * per_year / 365.25)), 1)


@dataclass(frozen=True)
class LiftTest:
    """The outcome under the recorded exposure, less that under `exposure`, was `lift`."""

    channels: Ints
    regions: Ints
    start: int
    exposure: Floats
    """(its channels, its regions, measured periods): the other arm's exposure."""
    lift: float
    se: float
    heeded: bool = True
    """If not, the model predicts the test without learning from it."""
    market_share: float = 1.0
    """The part of its regions' market that the test ran in, such as a few states of a nation."""

    def arms(self, market: "Market") -> list[tuple[float, Floats]]:
        """Weights and exposures, whose shortfalls from the recorded outcome add up to the lift.

        Where only part of the market got the whole change, that part moved along the curve as the
        whole market would have with a change 1 / `market_share` times as large.
        """
        if self.market_share == 1:
            return [(1.0, self.exposure)]
        recorded = market.observed_exposure[self.regions, self.periods][..., self.channels]
        change = (recorded.transpose(2, 0, 1) - self.exposure) / self.market_share
        tested = np.maximum(self.exposure + change, 0.0)
        return [(self.market_share, self.exposure), (-self.market_share, tested)]

    @property
    def periods(self) -> slice:
        return slice(self.start, self.start + self.exposure.shape[2])

    @property
    def scale(self) -> float:
        """The error that the likelihood gives it."""
        return self.se if self.heeded else self.se * 1e6


@dataclass(frozen=True)
class Knowledge:
    """What the user, or the audit, knows of one channel. Ranges are central 90% intervals."""

    roi: tuple[float, float] | None = None
    half_life: tuple[float, float] | None = None
    """In periods."""
    half_saturation: tuple[float, float] | None = None
    """The exposure per period, over all regions, at which the response is half its ceiling."""
    planned: bool = False
    """Its spend was fixed without regard to demand."""
    changes: tuple[int, ...] = ()
    """Periods from which its effectiveness may have been different."""
    timed: tuple[float, float] = (0.0, 0.0)
    """The chance that it was only timed to meet the interest that it seems to raise, and the share
    of the outcome that this interest brought."""


@dataclass(frozen=True)
class Market:
    """Arrays run regions, periods, then columns. A national business has one region."""

    step: str
    outcome: Floats
    """NaN where it is not observed."""
    exposure: Floats
    """Starts `max_lag` periods before the outcome."""
    spend: Floats
    """Zero throughout for a channel that has no spend."""
    controls: Floats
    candidates: Floats
    candidate_source: Ints
    """Which candidate each column belongs to: a category has several columns."""
    holidays: Floats
    """(periods, holidays)"""
    window: Bools
    """The periods that ROI is reported for."""
    population: Floats | None = None
    known: Mapping[int, Knowledge] = field(default_factory=dict)
    """By channel."""
    control_signs: Mapping[int, int] = field(default_factory=dict)
    """1 or -1, by column of `controls`."""
    tests: tuple[LiftTest, ...] = ()
    starts: Ints | None = None
    """(periods,): each period's first day, as days since 1970."""
    lengths: Floats | None = None
    """(periods,): each period's length over the mean, for fiscal periods. None if alike."""

    @property
    def max_lag(self) -> int:
        return int(self.exposure.shape[1] - self.outcome.shape[1])

    @property
    def observed(self) -> Bools:
        return ~np.isnan(self.outcome)

    @property
    def per_year(self) -> float:
        return periods_per_year(self.step)

    @property
    def years(self) -> Floats:
        """(periods,): the time from the start of the first period to the middle of each."""
        places = np.arange(self.outcome.shape[1]) + 0.5
        evenly_spaced = self.lengths is None and self.step not in DAILY_STEPS[1:]
        if self.starts is None or evenly_spaced:
            return places / self.per_year
        return np.asarray((self.starts - self.starts[0]) / 365.25 + self.spans / 2 / self.per_year)

    @property
    def spans(self) -> Floats:
        """(periods,): `lengths`, or ones."""
        return np.ones(self.outcome.shape[1]) if self.lengths is None else self.lengths

    @property
    def signed(self) -> bool:
        """Whether the outcome takes either sign, as profit does. Then it has no shares."""
        values = self.outcome[self.observed]
        return bool((values < 0).mean() > _OFTEN_NEGATIVE or np.nansum(self.outcome, 1).min() <= 0)

    @property
    def levels(self) -> Floats:
        """(regions,): the mean outcome per period or, if that is signed, its root mean square."""
        if self.signed:
            return np.asarray(np.sqrt(np.nanmean((self.outcome / self.spans) ** 2, axis=1)))
        return np.asarray(np.nansum(self.outcome, axis=1) / (self.observed @ self.spans))

    @property
    def total_outcome(self) -> float:
        """The unit of shares: the sum of the outcome or, if that is signed, of its level."""
        return float(self.levels @ self.observed @ self.spans)

    @property
    def relative_outcome(self) -> Floats:
        """(regions, periods): per period of the usual length, over the region's level."""
        return self.outcome / self.spans / self.levels[:, None]

    @property
    def exposure_rates(self) -> Floats:
        """`exposure` per period of the usual length."""
        if self.lengths is None:
            return self.exposure
        return np.asarray(self.exposure / np.r_[np.ones(self.max_lag), self.lengths][:, None])

    @property
    def observed_exposure(self) -> Floats:
        """(regions, periods, channels), zero where the outcome is not observed."""
        return np.asarray(self.exposure[:, self.max_lag :] * self.observed[..., None])

    @property
    def fitted_spend(self) -> Floats:
        """(regions, channels), over all observed periods."""
        return np.asarray(np.einsum("gt,gtc->gc", self.observed, self.spend))

    @property
    def regional_split(self) -> Floats:
        """(regions, channels): each region's part of a channel's spend, or else of its exposure."""
        spend = self.fitted_spend
        amount = np.where(spend.any(axis=0), spend, self.observed_exposure.sum(axis=1))
        return np.asarray(amount / amount.sum(axis=0))

    @property
    def reported_spend(self) -> Floats:
        """(regions, channels), over the reported window."""
        return np.asarray(np.einsum("gt,gtc->gc", self.observed & self.window, self.spend))

    @property
    def tested_channels(self) -> list[int]:
        """Those with a lift test that the fit heeds."""
        return [c for test in self.tests if test.heeded for c in test.channels]

    def until(self, end: int) -> "Market":
        """Only the periods before `end`, and the tests that were over by then."""
        return replace(
            self,
            outcome=self.outcome[:, :end],
            exposure=self.exposure[:, : self.max_lag + end],
            spend=self.spend[:, :end],
            controls=self.controls[:, :end],
            candidates=self.candidates[:, :end],
            holidays=self.holidays[:end],
            window=self.window[:end],
            tests=tuple(test for test in self.tests if test.periods.stop <= end),
            starts=None if self.starts is None else self.starts[:end],
            lengths=None if self.lengths is None else self.lengths[:end],
        )

    def only(self, regions: Ints, channels: Ints) -> "Market":
        """Only those regions and channels, each in rising order, and the tests within them."""
        tests = tuple(
            replace(
                test,
                channels=np.searchsorted(channels, test.channels),
                regions=np.searchsorted(regions, test.regions),
            )
            for test in self.tests
            if np.isin(test.channels, channels).all() and np.isin(test.regions, regions).all()
        )
        return replace(
            self,
            outcome=self.outcome[regions],
            exposure=self.exposure[regions][..., channels],
            spend=self.spend[regions][..., channels],
            controls=self.controls[regions],
            candidates=self.candidates[regions],
            population=None if self.population is None else self.population[regions],
            known={n: self.known[c] for n, c in enumerate(channels.tolist()) if c in self.known},
            tests=tests,
        )


def with_history(exposure: Floats, earlier: Floats, max_lag: int) -> Floats:
    """Put `max_lag` periods before `exposure`, and fill in what nobody recorded.

    Spend does not start with the file: zeros before it would show a ramp that never happened. An
    unknown period takes the mean of the known ones that follow it. But a channel that is dark at
    the start for longer than it ever is again had not been launched.
    """
    regions, _, channels = exposure.shape
    unknown = np.full((regions, max_lag, channels), np.nan)
    whole = np.concatenate([unknown, earlier, exposure], axis=1)[:, earlier.shape[1] :]
    unlaunched = _launched_late(np.nan_to_num(whole[:, max_lag:]).any(axis=0))
    for series in whole:
        known = ~np.isnan(series[:, 0])
        places = np.flatnonzero(known)
        sums = np.vstack([np.zeros(channels), np.cumsum(series[known], axis=0)])
        first = np.searchsorted(places, np.flatnonzero(~known)).clip(max=len(places) - 1)
        last = np.minimum(first + max_lag + 1, len(places))
        series[~known] = np.maximum(sums[last] - sums[first], 0.0) / (last - first)[:, None]
        series[:max_lag][~known[:max_lag]] *= ~unlaunched
    return whole


def _launched_late(running: Bools) -> Bools:
    """(channels,), from (periods, channels)."""
    periods = np.arange(len(running))[:, None]
    since = periods - np.maximum.accumulate(np.where(running, periods, -1))
    between = np.logical_or.accumulate(running) & np.logical_or.accumulate(running[::-1])[::-1]
    return np.asarray(running.argmax(axis=0) > 1.5 * (since * between).max(axis=0) + 1)
