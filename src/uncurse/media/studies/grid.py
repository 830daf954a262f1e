"""The grid's fits, boiled down to what their comparison needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.build import build_model
from uncurse.media.curve_priors import pinned
from uncurse.media.data import Market
from uncurse.media.design import Design, fit_design
from uncurse.media.effects import evenly
from uncurse.media.fit import Effort, Sample, Sampler, picked
from uncurse.media.model import Model
from uncurse.media.share_prior import BRIDGED, bridge_weights
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.psis import psis_loo

EFFECT_DRAWS = ("curves", "drift", "amplitude")
"""The fields of `MediaEffects` that a fit returns."""
_KEPT_DRAWS = 400
_KEPT_CURVES = 100
_REFIT_SWEEPS = 60
_FEWEST_EFFECTIVE = 20


def grid_assumptions(market: Market, assumed: Assumptions) -> Assumptions:
    """A specification pins the shape of hidden demand too. Its effectiveness is constant unless
    only some periods are reported, since over all of them drift averages out."""
    return replace(assumed, drift=assumed.drift and not market.window.all(), same_period=False)


def grid_effort(market: Market, ess: int) -> Effort:
    first, most = (ess * 3 // 4, 60 * ess) if len(market.outcome) == 1 else (ess // 2, 5 * ess)
    return Effort(
        2, ess, 1.05, 50, max(first, 150), max(most, 1000), detailed=False, densities=True
    )


def sharing_chains(specifications: Sequence[Specification]) -> list[list[int]]:
    """The specifications' numbers, in groups that one fit can serve."""
    groups: dict[Specification, list[int]] = {}
    for number, choices in enumerate(specifications):
        key = replace(choices, roi_prior="bridge") if choices.roi_prior in BRIDGED else choices
        groups.setdefault(key, []).append(number)
    return list(groups.values())


@dataclass(frozen=True)
class GridFitter:
    """Call it with the key of a random stream and a group of specifications that share chains.

    Each array that it returns has a row for each of them. It can be sent to workers.
    """

    market: Market
    assumed: Assumptions
    effort: Effort
    seed: int
    most_refits: int = 6
    """How many periods with an unreliable importance weight are left out for real."""
    _models: dict[Specification, tuple[Design, Model]] = field(
        default_factory=dict, init=False, repr=False
    )

    def model(self, choices: Specification) -> tuple[Design, Model]:
        """Specifications that differ only in their forms read the same arrays."""
        key = replace(choices, carryover=None, saturation=None)
        if key not in self._models:
            design = fit_design(self.market, key, self.assumed)
            self._models[key] = design, build_model(self.market, design, key, self.assumed)
        design, model = self._models[key]
        return design, model._replace(curves=pinned(model.curves, choices))

    def __call__(
        self, task: tuple[tuple[int, ...], Sequence[Specification]]
    ) -> dict[str, NDArray[Any]]:
        key, group = task
        shared = _SharedChains(self, group, np.random.SeedSequence(self.seed, spawn_key=key))
        fit = shared.sampler.fit(views=shared.views)
        found = shared.leave_one_out(fit, self.most_refits)
        fits = [replace(fit, draws=draws) for draws in picked(fit.draws, shared.views(fit.draws))]
        shares = np.array([each["reported"] for each in fits])
        media = [each.media().thinned(_KEPT_CURVES) for each in fits]
        ess, rhat = (each.reshape(len(group), -1) for each in (fit.ess, fit.rhat))
        ess, rhat = ess.min(axis=1), rhat.max(axis=1)
        return found | {
            "mean": shares.mean(axis=1),
            "shares": shares[:, evenly(shares.shape[1], _KEPT_DRAWS)],
            "ess": ess,
            "rhat": rhat,
            "converged": (ess >= self.effort.ess) & (rhat <= self.effort.rhat),
            **{name: np.array([getattr(each, name) for each in media]) for name in EFFECT_DRAWS},
        }


class _SharedChains:
    """Chains under a prior that spans the group's, and their weights toward each of its members."""

    def __init__(
        self, grid: GridFitter, group: Sequence[Specification], stream: np.random.SeedSequence
    ) -> None:
        self.market, self.priors = grid.market, [choices.roi_prior for choices in group]
        choices = replace(group[0], roi_prior="bridge") if len(group) > 1 else group[0]
        self.sampler = Sampler(grid.market, *grid.model(choices), grid.effort, stream)

    def weights(self, draws: Floats) -> Floats:
        if len(self.priors) == 1:
            return np.ones((1, *draws.shape[:-1]))
        prior, view = self.sampler.model.shares, self.sampler.layout.view
        shares = view(draws, "share") / prior.boosts[view(draws, "boost").astype(np.int64)]
        return bridge_weights(prior, shares, self.priors)

    def views(self, draws: Floats) -> Ints:
        """Chains resampled in order, so that their diagnostics count what the weights cost."""
        return np.array([[_resampled(row) for row in each] for each in self.weights(draws)])

    def leave_one_out(self, fit: Sample, most_refits: int) -> dict[str, NDArray[Any]]:
        market = self.market
        regions, periods = np.nonzero(market.observed)
        points = regions * fit.densities.shape[2] + periods
        densities = fit.densities.reshape(len(fit.densities), -1)[:, points]
        scores = [
            psis_loo(densities, log_ratios=np.log(weights)[:, None] - densities)
            for weights in self.weights(fit.scored)
        ]
        pointwise = np.array([score.pointwise for score in scores])
        pareto_k = np.nan_to_num([score.pareto_k for score in scores], nan=-np.inf)
        unreliable = np.array([score.unreliable for score in scores])
        # Among hundreds of periods some k is high by chance. That matters only if few draws count.
        ratios = np.exp(densities.min(axis=0) - densities)
        unreliable &= ratios.sum(axis=0) ** 2 < _FEWEST_EFFECTIVE * (ratios**2).sum(axis=0)
        doubtful = np.flatnonzero(unreliable.any(axis=0))
        refitted = doubtful[np.argsort(-pareto_k.max(axis=0)[doubtful])][:most_refits]
        for place in refitted:
            draws, scored = self.sampler.left_out_density(int(points[place]), _REFIT_SWEEPS)
            weights = self.weights(scored)
            log_weights = np.log(weights / weights.sum(axis=1, keepdims=True))
            pointwise[:, place] = np.logaddexp.reduce(draws + log_weights, axis=1)
            unreliable[:, place] = False
        # Densities of the outcome in its own units, added up over regions.
        pointwise -= np.log(fit.design.levels[regions] * market.spans[periods])
        return {
            "pointwise": np.array([np.bincount(periods, row) for row in pointwise])[
                :, np.unique(periods)
            ],
            "pareto_k": pareto_k.max(axis=1),
            "refitted": np.full(len(scores), len(refitted)),
            "unreliable": unreliable.sum(axis=1),
        }


def _resampled(weights: Floats) -> Ints:
    edges = np.cumsum(weights)
    return np.asarray(edges.searchsorted((np.arange(len(edges)) + 0.5) * edges[-1] / len(edges)))
