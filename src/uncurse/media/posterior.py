"""What a posterior says that the media caused, at the recorded spend or at any multiple of it."""

from dataclasses import dataclass

import numpy as np

from uncurse.media.build import exposure_unit
from uncurse.media.curves import SATURATIONS, carry_over, carryover_weights, saturate
from uncurse.media.fit import Fit, evenly
from uncurse.media.machine import assign, dot, entry
from uncurse.media.market import Market
from uncurse.stats.arrays import Floats, Ints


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


def contributions(market: Market, curves: Curves, multiples: Floats) -> Floats:
    """(draws, channels, regions, multiples): outcome caused in the reported window.

    A multiple scales every period's exposure, so the pattern over time stays as it was.
    """
    weights = np.where(market.observed & market.window, market.total_outcome, 0.0)
    return _evaluate(_relative_exposure(market), curves, multiples, weights, 0)[0]


def contribution_paths(market: Market, curves: Curves, by_region: bool = False) -> Floats:
    """(draws, channels, regions or one row for all of them, periods): outcome caused."""
    weights = np.where(market.present, market.total_outcome, 0.0)
    rows = len(market.outcome) if by_region else 1
    return _evaluate(_relative_exposure(market), curves, np.ones(1), weights, rows)[1]


def lifts(market: Market, curves: Curves) -> Floats:
    """(draws, tests): what each lift test would have measured without error."""
    recorded, unit = _relative_exposure(market), exposure_unit(market)
    found = np.empty((len(curves.forms), len(market.tests)))
    for number, test in enumerate(market.tests):
        periods = test.start + np.arange(test.exposure.shape[1])
        weights, other_arm = np.zeros(market.outcome.shape), recorded.copy()
        weights[test.regions[:, None], periods] = market.total_outcome
        relative = test.exposure / unit[test.regions, test.channel, None]
        other_arm[test.channel, test.regions[:, None], market.max_lag + periods] = relative
        arms = [_evaluate(arm, curves, np.ones(1), weights, 0)[0] for arm in (recorded, other_arm)]
        found[:, number] = (arms[0] - arms[1]).sum(axis=(1, 2, 3))
    return found


def lag_profiles(market: Market, curves: Curves) -> Floats:
    """(channels, lags): the posterior mean share of an exposure that acts at each lag."""
    draws, channels, _ = curves.amplitude.shape
    lags = market.max_lag + 1
    # Michaelis-Menten is linear at a vanishing dose, so its response to one is the carryover.
    impulse = np.zeros((channels, 1, 2 * lags - 1))
    impulse[..., lags - 1] = 1e-9
    forms = curves.forms.copy()
    forms[..., 1] = SATURATIONS.index("michaelis_menten")
    probe = Curves(curves.coordinates, forms, np.ones((draws, channels, 1)))
    paths = _evaluate(impulse, probe, np.ones(1), np.ones((1, lags)), 1)[1][:, :, 0]
    return np.asarray((paths / paths.sum(axis=2, keepdims=True)).mean(axis=0))


def _relative_exposure(market: Market) -> Floats:
    return np.asarray(market.exposure / exposure_unit(market)[:, None]).transpose(2, 0, 1)


def _evaluate(
    exposure: Floats, curves: Curves, multiples: Floats, weights: Floats, rows: int
) -> tuple[Floats, Floats]:
    """Weighted totals at each multiple, and at the last, paths in time: none, 1 or per region."""
    draws, channels, regions = curves.amplitude.shape
    periods = weights.shape[1]
    totals = np.empty((draws, channels, regions, len(multiples)))
    series = np.zeros((draws, channels, max(rows, 1), periods if rows else 0))
    inputs = (exposure, weights, curves.coordinates, curves.forms, curves.amplitude, multiples)
    arrays = [np.array(each, np.float64, order="C") for each in inputs]
    arrays += [np.zeros(exposure.shape[2] - periods + 1), np.zeros((3, periods)), totals, series]
    _respond(*arrays)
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
