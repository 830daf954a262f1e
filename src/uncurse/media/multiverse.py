"""One specification of the grid: its fit, boiled down to what the comparison needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.media.fit import Effort, Sampler
from uncurse.media.market import Assumptions, Market, Specification
from uncurse.media.posterior import Curves, evenly
from uncurse.stats.psis import psis_loo

KEPT_DRAWS = 400
_KEPT_CURVES = 100
_REFIT_SWEEPS = 80


def grid_effort(market: Market, ess: int) -> Effort:
    first, most = (ess, 20 * ess) if len(market.outcome) == 1 else (ess // 2, 5 * ess)
    return Effort(
        2, ess, 1.05, 50, max(first, 150), max(most, 1000), detailed=False, densities=True
    )


@dataclass(frozen=True)
class GridFitter:
    """Call it with a specification and the key of its random stream. It can be sent to workers."""

    market: Market
    assumed: Assumptions
    effort: Effort
    seed: int
    most_refits: int = 2
    """How many periods with an unreliable importance weight are left out for real."""

    def __call__(self, task: tuple[tuple[int, ...], Specification]) -> dict[str, NDArray[Any]]:
        key, choices = task
        market = self.market
        stream = np.random.SeedSequence(self.seed, spawn_key=key)
        sampler = Sampler.of(market, choices, self.assumed, self.effort, stream)
        fit = sampler.fit()

        regions, periods = np.nonzero(market.observed)
        points = regions * sampler.model.series.outcome.shape[1] + periods
        loo = psis_loo(fit.densities.reshape(len(fit.densities), -1)[:, points])
        pointwise = loo.pointwise.copy()
        doubtful = np.flatnonzero(loo.unreliable)
        refitted = doubtful[np.argsort(-loo.pareto_k[doubtful])][: self.most_refits]
        for place in refitted:
            draws = sampler.left_out_density(int(points[place]), _REFIT_SWEEPS)
            pointwise[place] = np.logaddexp.reduce(draws) - np.log(len(draws))
        # Densities of the outcome in its own units, added up over regions.
        pointwise -= np.log(np.nanmean(market.outcome, axis=1))[regions]
        by_period = np.bincount(periods, pointwise)[np.unique(periods)]

        shares = fit["reported"]
        curves = Curves.of(fit).thinned(_KEPT_CURVES)
        return {
            "mean": shares.mean(axis=0),
            "shares": shares[evenly(len(shares), KEPT_DRAWS)],
            "ess": np.array(fit.ess.min()),
            "rhat": np.array(fit.rhat.max()),
            "converged": np.array(fit.converged),
            "pointwise": by_period,
            "pareto_k": np.array(np.nanmax(loo.pareto_k, initial=-np.inf)),
            "refitted": np.array(len(refitted)),
            "unreliable": np.array(len(doubtful) - len(refitted)),
            **vars(curves),
        }
