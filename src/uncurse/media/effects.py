"""What a posterior says that media causes, under the recorded exposure or any other."""

import math
from dataclasses import dataclass, replace

import numpy as np

from uncurse.media.curves import SATURATIONS, Curve
from uncurse.media.data import Market
from uncurse.media.design import Design
from uncurse.media.responses import responses
from uncurse.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class MediaEffects:
    """Draws of every channel's effect: amplitude x effectiveness x response.

    Its methods take any market that the design takes, and answer in the outcome's own units.
    """

    design: Design
    curves: Floats
    """(draws, channels, fields of a `Curve`)"""
    drift: Floats
    """(draws, channels, columns): the coefficients of log effectiveness."""
    amplitude: Floats
    """(draws, channels, regions), as a share of the design's total."""
    steepest: float = math.inf
    """The highest power of a multiple of its exposure that a contribution may grow with."""

    def __len__(self) -> int:
        return len(self.curves)

    def parameter(self, name: str) -> Floats:
        """(draws, channels): one field of the curves."""
        return self.curves[..., Curve._fields.index(name)]

    def with_parameters(self, **values: Floats | float) -> "MediaEffects":
        curves = self.curves.copy()
        for name, value in values.items():
            curves[..., Curve._fields.index(name)] = value
        return replace(self, curves=curves)

    def take(self, draws: Ints) -> "MediaEffects":
        return replace(
            self,
            curves=self.curves[draws],
            drift=self.drift[draws],
            amplitude=self.amplitude[draws],
        )

    def thinned(self, most: int) -> "MediaEffects":
        return self.take(evenly(len(self), min(most, len(self))))

    def contributions(
        self, market: Market, multiples: Floats | None = None, counted: Floats | Bools | None = None
    ) -> Floats:
        """(draws, channels, regions, multiples): the outcome caused, added up over periods.

        A multiple scales every period's exposure, so the pattern over time stays as it was.
        `counted` (regions, periods) weights the periods; by default, the observed ones in the
        market's window count.
        """
        multiples = np.ones(1) if multiples is None else multiples
        weights = market.observed & market.window if counted is None else counted
        if math.isinf(self.steepest) or multiples.max() <= 1:
            return self._evaluate(market, multiples, weights, 0)[0]
        found = self._evaluate(market, np.append(multiples, 1.0), weights, 0)[0]
        ceiling = found[..., -1:] * np.maximum(multiples, 1.0) ** self.steepest
        return np.minimum(found[..., :-1], ceiling)

    def paths(
        self, market: Market, by_region: bool = False, counted: Floats | Bools | None = None
    ) -> Floats:
        """(draws, channels, regions or one row for all, periods): the outcome caused.

        By default `counted` leaves out only the fitted periods that a region lacks.
        """
        weights = self.design.present(market) if counted is None else counted
        return self._evaluate(market, np.ones(1), weights, len(weights) if by_region else 1)[1]

    def effectiveness(self, market: Market) -> Floats:
        """(draws, channels, periods): the factor on each response."""
        return np.exp(self.drift @ self.design.drift_columns(market).T)

    def lifts(self, market: Market) -> Floats:
        """(draws, tests): what each lift test would have measured without error."""
        found = np.zeros((len(self), len(market.tests)))
        for number, test in enumerate(market.tests):
            counted, exposure = np.zeros(market.outcome.shape), market.exposure.copy()
            counted[test.regions, test.periods] = 1.0
            during = market.max_lag + np.arange(test.periods.start, test.periods.stop)
            recorded = self.contributions(market, counted=counted)
            for weight, arm in test.arms(market):
                exposure[np.ix_(test.regions, during, test.channels)] = arm.transpose(1, 2, 0)
                other = self.contributions(replace(market, exposure=exposure), counted=counted)
                found[:, number] += weight * (recorded - other).sum(axis=(1, 2, 3))
        return found

    def lag_profiles(self, market: Market, lags: int | None = None) -> Floats:
        """(channels, lags): the posterior mean share of an exposure's effect at each lag.

        By default they reach to `max_lag`, and lack only what the slow tail brings after that.
        """
        draws, channels, _ = self.amplitude.shape
        history = market.max_lag + 1
        periods = history + (history if lags is None else lags)
        # Michaelis-Menten is linear at a vanishing dose, so its response to one is the carryover.
        impulse, dose = np.zeros((channels, 1, market.max_lag + periods)), 1e-9
        impulse[..., market.max_lag + history] = dose
        linear = self.with_parameters(saturation=SATURATIONS.index("michaelis_menten"), half=1.0)
        steady = np.zeros((draws, channels, 0)), np.zeros((0, periods))
        heights = np.full((draws, channels, 1), 1 / dose), np.ones(1), np.ones((1, periods))
        paths = responses(impulse, linear.curves, *steady, *heights, 1, history)[1]
        return np.asarray(paths[:, :, 0, history:].mean(axis=0))

    def _evaluate(
        self, market: Market, multiples: Floats, counted: Floats | Bools, rows: int
    ) -> tuple[Floats, Floats]:
        design = self.design
        exposure, basis = design.relative_exposure(market), design.drift_columns(market).T
        start = min(market.max_lag + 1, design.periods)
        weights = counted * market.spans * design.total
        return responses(
            exposure,
            self.curves,
            self.drift,
            basis,
            self.amplitude,
            multiples,
            weights,
            rows,
            start,
        )


def evenly(available: int, wanted: int) -> Ints:
    return np.arange(wanted) * available // max(wanted, 1)
