"""A business's data in its own units, and the choices that turn it into a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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
DEFAULT_HARMONICS = {"day": 6, "week": 4, "month": 4}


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

    channel: int
    regions: Ints
    start: int
    exposure: Floats
    """(its regions, measured periods): the other arm's exposure."""
    lift: float
    se: float
    heeded: bool = True
    """If not, the model predicts the test without learning from it."""

    @property
    def scale(self) -> float:
        """The error that the likelihood gives it."""
        return self.se if self.heeded else self.se * 1e6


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
    roi_ranges: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    """What is known beforehand: central 90% intervals of ROI, by channel."""
    tests: tuple[LiftTest, ...] = ()
    ahead: Bools | None = None
    """Which of the unobserved outcomes are to be forecast."""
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
    def present(self) -> Bools:
        return self.observed if self.ahead is None else self.observed | self.ahead

    @property
    def total_outcome(self) -> float:
        return float(np.nansum(self.outcome))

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


@dataclass(frozen=True)
class Specification:
    """The choices that a grid varies. The defaults leave each open: the encompassing model."""

    carryover: str | None = None
    saturation: str | None = None
    candidates: tuple[int, ...] | None = None
    """The candidates that are in, unshrunk. None takes them all, shrunk."""
    trend: str = "flexible"
    roi_prior: str = "pooled"


@dataclass(frozen=True)
class Assumptions:
    """What every specification shares."""

    harmonics: int | None = None
    shrinkage: str = "horseshoe"
    media_share: float = 0.15
    """The prior mean of paid media's share of the outcome."""
    growth: bool = True
    """Whether swings and noise may grow with the business."""


def with_history(exposure: Floats, earlier: Floats, max_lag: int) -> Floats:
    """Put `max_lag` periods before `exposure`, and fill in what nobody recorded.

    Spend does not start with the file: zeros before it would show a ramp that never happened. An
    unknown period takes the mean of the known ones that follow it.
    """
    regions, _, channels = exposure.shape
    unknown = np.full((regions, max_lag, channels), np.nan)
    whole = np.concatenate([unknown, earlier, exposure], axis=1)[:, earlier.shape[1] :]
    for series in whole:
        known = ~np.isnan(series[:, 0])
        places = np.flatnonzero(known)
        sums = np.vstack([np.zeros(channels), np.cumsum(series[known], axis=0)])
        first = np.searchsorted(places, np.flatnonzero(~known)).clip(max=len(places) - 1)
        last = np.minimum(first + max_lag + 1, len(places))
        series[~known] = np.maximum(sums[last] - sums[first], 0.0) / (last - first)[:, None]
    return whole
