"""The grid's fits, boiled down to what their comparison needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Market
from uncurse.media.fit import Effort, Sampler
from uncurse.media.share_prior import BRIDGED
from uncurse.media.studies.baselines import Baselines
from uncurse.media.studies.shared_chains import SharedChains


def grid_effort(market: Market, ess: int) -> Effort:
    most = ess * (45 if len(market.outcome) == 1 else 5)
    return Effort(2, ess, 1.05, 40, max(ess // 2, 100), max(most, 1000), detailed=False)


def families(specifications: Sequence[Specification], market: Market) -> list[list[int]]:
    """The specifications' numbers, in groups whose members may share draws: they differ only in
    priors that one bridge spans and, in a national model, in their baselines."""
    groups: dict[Specification, list[int]] = {}
    for number, choices in enumerate(specifications):
        key = replace(choices, roi_prior="bridge") if choices.roi_prior in BRIDGED else choices
        key = replace(key, candidates=(), trend="") if len(market.outcome) == 1 else key
        groups.setdefault(key, []).append(number)
    return list(groups.values())


@dataclass(frozen=True)
class GridFitter:
    """Call it with the key of a random stream and a family of specifications.

    Each array that it returns has a row for each of them. It can be sent to workers.
    """

    baselines: Baselines
    effort: Effort
    seed: int

    @classmethod
    def of(cls, market: Market, assumed: Assumptions, effort: Effort, seed: int) -> "GridFitter":
        """A specification pins the shape of hidden demand too. Its effectiveness is constant unless
        only some periods are reported, since over all of them drift averages out."""
        drift = assumed.drift and not market.window.all()
        assumed = replace(assumed, drift=drift, same_period=False)
        return cls(Baselines.of(market, assumed, seed), effort, seed)

    def __call__(
        self, task: tuple[tuple[int, ...], Sequence[Specification]]
    ) -> dict[str, NDArray[Any]]:
        (key, family), baselines = task, self.baselines
        priors = list(dict.fromkeys(choices.roi_prior for choices in family))
        spanning = replace(family[0], roi_prior="bridge") if priors[1:] else family[0]
        columns = {(each.trend, each.candidates): baselines.columns(each) for each in family}
        waiting = sorted(columns, key=lambda baseline: -columns[baseline].sum())
        stream = np.random.SeedSequence(self.seed, spawn_key=key)
        found: dict[Any, dict[str, Any]] = {}
        # Chains start from the largest baseline that is left, and serve all that they reach.
        while waiting:
            model = baselines.serving(spanning, np.array([columns[each] for each in waiting]))
            sampler = Sampler(baselines.market, baselines.design, model, self.effort, stream)
            served = SharedChains(sampler, priors).fit()
            found |= {(waiting[s], prior): row for (s, prior), row in served.items()}
            waiting = [baseline for baseline in waiting if (baseline, priors[0]) not in found]
        rows = [found[(each.trend, each.candidates), each.roi_prior] for each in family]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}
