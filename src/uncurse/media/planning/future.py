"""A market carried on beyond its fitted periods."""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.media.data import DAILY_STEPS, Market
from uncurse.stats.arrays import Bools, Floats, Ints

_PRICE_REACH = 1 / 12
"""Years on either side of a period over which its media price is averaged."""
_PRICE_PRIOR = 0.25
"""The weight of the year's price in that average, in periods of usual spend."""


@dataclass(frozen=True)
class Future:
    """The fitted periods, the planned ones, and then `max_lag` more for their carryover."""

    market: Market
    origin: int
    """How many periods were fitted."""
    planned: slice
    yields: Floats
    """(regions, planned periods, channels): the exposure that one unit of spend buys."""
    guessed: Bools
    """(regions, periods from `origin`, drivers): the controls and candidates that nobody gave."""
    trading: Bools
    """(regions,): those that go on."""

    @property
    def spend(self) -> Floats:
        """(regions, planned periods, channels)"""
        return self.market.spend[:, self.planned]

    @property
    def years(self) -> Floats:
        """(periods from `origin`,): the time since the last fitted period."""
        return np.asarray(self.market.years[self.origin :] - self.market.years[self.origin - 1])

    @property
    def paid(self) -> Bools:
        return np.asarray(self.market.spend.any(axis=(0, 1)))


def periods_in_a_year(market: Market) -> int:
    """Days come in whole weeks, so that a Monday follows last year's Monday."""
    if market.step in DAILY_STEPS:
        return 52 * (7 - DAILY_STEPS.index(market.step))
    return max(round(market.per_year), 1)


def a_year_before(market: Market, ahead: int) -> Ints:
    """(ahead,): the fitted period that each coming one repeats. A shorter history repeats whole."""
    periods, week = market.outcome.shape[1], periods_in_a_year(market) // 52 or 1
    cycle = min(periods_in_a_year(market), periods - periods % week)
    return np.asarray(periods - cycle + np.arange(ahead) % cycle)


def as_last_year(market: Market, values: Floats, ahead: int) -> Floats:
    """From (regions, fitted periods, columns) to (regions, ahead, columns)."""
    repeated = nearest_recorded(market)[:, a_year_before(market, ahead), None]
    return np.take_along_axis(values, repeated, axis=1)


def drivers_of(market: Market) -> Floats:
    """(regions, periods, terms): the controls, and then the candidates."""
    return np.concatenate([market.controls, market.candidates], axis=2)


def with_drivers(market: Market, drivers: Floats) -> Market:
    controls, candidates = np.split(drivers, [market.controls.shape[2]], axis=2)
    return replace(market, controls=controls, candidates=candidates)


def usual_yields(market: Market) -> Floats:
    """(regions, periods, channels): exposure per unit of spend, smoothed over nearby periods.

    A period with hardly any spend says little about prices, so it leans on the last year's in all
    regions or, for a channel that was dark then, on all of history's.
    """
    spend, exposure = market.spend, market.observed_exposure * market.spend.any(axis=(0, 1))
    year = slice(-periods_in_a_year(market), None)
    whole = _ratio(exposure.sum(axis=(0, 1)), spend.sum(axis=(0, 1)), 0.0)
    recent = _ratio(exposure[:, year].sum(axis=(0, 1)), spend[:, year].sum(axis=(0, 1)), whole)
    periods, reach = np.arange(spend.shape[1]), round(_PRICE_REACH * market.per_year)
    first, last = (periods - reach).clip(0), (periods + reach + 1).clip(max=len(periods))

    def nearby(values: Floats) -> Floats:
        sums = np.pad(values.cumsum(axis=1), [(0, 0), (1, 0), (0, 0)])
        return np.asarray(sums[:, last] - sums[:, first])

    weight = _PRICE_PRIOR * spend[:, year].mean(axis=1, keepdims=True)
    return _ratio(nearby(exposure) + weight * recent, nearby(spend) + weight, recent)


def _ratio(above: Floats, below: Floats, otherwise: Floats | float) -> Floats:
    return np.asarray(np.where(below > 0, above / np.where(below > 0, below, 1.0), otherwise))


def trading_regions(market: Market) -> Bools:
    """Those with an outcome in the last quarter."""
    return np.asarray(market.observed[:, -max(round(market.per_year / 4), 1) :].any(axis=1))


def nearest_recorded(market: Market) -> Ints:
    """(regions, periods): each period itself or, where it has no outcome, the next that has."""
    periods = np.arange(market.outcome.shape[1])
    recorded = map(np.flatnonzero, market.observed)
    return np.array([at[np.searchsorted(at, periods).clip(max=len(at) - 1)] for at in recorded])
