"""What a posterior says that the media caused, at the recorded spend or at any multiple of it."""

from dataclasses import dataclass

import numpy as np

from uncurse.media.build import exposure_unit
from uncurse.media.curves import carry_over, carryover_weights, saturate
from uncurse.media.fit import Fit
from uncurse.media.machine import assign, dot, entry
from uncurse.media.market import Market
from uncurse.stats.arrays import Floats, Ints

_NUDGE = 0.01


@dataclass(frozen=True)
class Curves:
    """Draws of every channel's response."""

    coordinates: Floats
    """(draws, channels, 2, 2)"""
    forms: Floats
    """(draws, channels, 2)"""
    amplitude: Floats
    """(draws, channels, regions), as a share of the total outcome."""

    @classmethod
    def of(cls, fit: Fit) -> "Curves":
        return cls(fit["coordinates"], fit["forms"], fit["amplitude"])

    def take(self, draws: Ints) -> "Curves":
        return Curves(self.coordinates[draws], self.forms[draws], self.amplitude[draws])

    def thinned(self, most: int) -> "Curves":
        return self.take(evenly(len(self.forms), min(most, len(self.forms))))


def evenly(available: int, wanted: int) -> Ints:
    return np.arange(wanted) * available // wanted


def contributions(market: Market, curves: Curves, multiples: Floats) -> Floats:
    """(draws, channels, regions, multiples): outcome caused in the reported window.

    A multiple scales every period's exposure, so the pattern over time stays as it was.
    """
    weights = (market.observed & market.window).astype(np.float64)
    totals, _ = _evaluate(market, curves, multiples, weights, paths=False)
    return totals


def contribution_paths(market: Market, curves: Curves, by_region: bool = False) -> Floats:
    """(draws, channels, regions or one row for all of them, periods): outcome caused."""
    weights = market.present.astype(np.float64)
    return _evaluate(market, curves, np.ones(1), weights, paths=True, by_region=by_region)[1]


def marginal_contributions(market: Market, curves: Curves) -> Floats:
    """(draws, channels, regions): the slope in the multiple. Over spend, it is marginal ROI."""
    around = contributions(market, curves, np.array([1 - _NUDGE, 1 + _NUDGE]))
    return np.asarray((around[..., 1] - around[..., 0]) / (2 * _NUDGE))


def _evaluate(
    market: Market,
    curves: Curves,
    multiples: Floats,
    weights: Floats,
    paths: bool,
    by_region: bool = False,
) -> tuple[Floats, Floats]:
    draws, channels, regions = curves.amplitude.shape
    periods = market.outcome.shape[1]
    exposure = (market.exposure / exposure_unit(market)[:, None]).transpose(2, 0, 1)
    totals = np.empty((draws, channels, regions, len(multiples)))
    series = np.zeros((draws, channels, regions if by_region else 1, periods * paths))
    amplitude = curves.amplitude * market.total_outcome
    inputs = (exposure, weights, curves.coordinates, curves.forms, amplitude, multiples)
    work = np.zeros(market.max_lag + 1), np.zeros((3, periods))
    _respond(
        *(np.array(each, dtype=np.float64, order="C") for each in inputs), *work, totals, series
    )
    return totals, series


@entry
def _respond(
    exposure: Floats,
    weights: Floats,
    coordinates: Floats,
    forms: Floats,
    amplitude: Floats,
    multiples: Floats,
    lag_weights: Floats,
    work: Floats,
    totals: Floats,
    series: Floats,
) -> None:
    stock, scaled, response = work[0], work[1], work[2]
    draws, channels, regions = amplitude.shape
    for d in range(draws):
        for c in range(channels):
            place, form = coordinates[d, c], forms[d, c]
            carryover_weights(int(form[0]), place[0, 0], place[0, 1], lag_weights)
            for g in range(regions):
                carry_over(exposure[c, g], lag_weights, stock)
                for m in range(multiples.size):
                    assign(scaled, multiples[m], stock)
                    saturate(int(form[1]), place[1, 0], place[1, 1], scaled, response)
                    totals[d, c, g, m] = amplitude[d, c, g] * dot(weights[g], response)
                path, weight = series[d, c, g % series.shape[2]], weights[g]
                for t in range(path.size):
                    path[t] += amplitude[d, c, g] * weight[t] * response[t]
