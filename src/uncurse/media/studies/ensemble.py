"""Which baselines one pair of chains serves, and how its time is divided among them.

A chain that weighs column set s by c[s] samples the mixture q = sum c[s] p[s], so its draws count
toward s in proportion to p[s] / q. The mean of that is the evidence for s, Z[s], and c = 1 / Z
gives every set the same time. Any weights are correct; good ones only save sweeps.
"""

from typing import NamedTuple

import numpy as np

from uncurse.media.fit import Round, Sampler
from uncurse.media.sampler.tuning import with_demand_pinned
from uncurse.media.share_prior import bridge_weights
from uncurse.stats.arrays import Floats

_FEWEST_EFFECTIVE = 4.0
"""Draws that must count toward a set before the chains are let into it."""
_SETTLING, _ROUND_DRAWS = 24, 3000
_WATCHED = -1e9
"""The log weight of a set that is scored but never entered."""
_MOST_CORRECTION = 1.5
"""Of log evidence, by one round. Chains that were stuck in one set overstate its lead."""


class Weighted(NamedTuple):
    round: Round
    weights: Floats
    """(sets, priors, chains, draws)"""
    scored_weights: Floats
    """(sets, priors, scored draws)"""


class Ensemble:
    """Warms the chains up in the model's first column set, and lets them into those in reach.

    With several `priors` on ROI, the model's own must be the bridge that spans them.
    """

    def __init__(self, sampler: Sampler, priors: list[str]) -> None:
        self.sampler, self.priors = sampler, priors
        sets = len(sampler.model.series.column_sets)
        self.served, self.evidence = np.arange(sets) == 0, np.zeros(sets)
        self.yields = np.ones(sets)
        """The part of the latest draws that counted toward each set."""
        sampler.proposals = with_demand_pinned(sampler.proposals)
        sampler.warm_up()
        grown = sets > 1
        while grown:
            self._divide(self.served * 1.0, closed=_WATCHED)
            draws = sampler.advance(sampler.effort.warm_up).draws
            self.evidence = self._evidence(draws)
            reached = self.yields * draws[..., 0].size >= _FEWEST_EFFECTIVE
            grown = bool((reached & ~self.served).any())
            self.served |= reached
            sampler.tune(draws)
        self._divide(self.served * 1.0)
        sampler.lighten()

    def advance(self, time: Floats, sweeps: int, scoring: int) -> Weighted:
        """Divide the sweeps among the sets in proportion to `time`.

        Each specification's weights sum to the sweeps of a chain that they are worth (Kish 1965),
        so that rounds can be pooled. One that the chains hardly entered gets none.
        """
        sampler, entered, thinning = self.sampler, time > 0, -(-sweeps // _ROUND_DRAWS)
        moved = (entered != np.isfinite(sampler.proposals.set_weights)).any()
        self._divide(time)
        if moved:
            sampler.advance(_SETTLING)
        found = sampler.advance(-(-sweeps // thinning), thinning, scoring)
        change = self._evidence(found.draws) - self.evidence
        change -= np.median(change[entered])
        self.evidence += change.clip(-_MOST_CORRECTION, _MOST_CORRECTION) * entered
        weights, scored = self._weights(found.draws), self._weights(found.scored)
        total, squares = weights.sum(axis=(2, 3)), (weights**2).sum(axis=(2, 3))
        visited = sampler.layout.view(found.draws, "set_chances").sum(axis=(0, 1))[:, None] >= 1
        visited = visited & scored.any(axis=2)
        scale = thinning * visited * total / (squares + 1e-300) / len(found.draws)
        return Weighted(found, weights * scale[..., None, None], scored * scale[..., None])

    def _weights(self, draws: Floats) -> Floats:
        """(sets, priors, ...), for draws (..., recorded quantities)."""
        prior, view = self.sampler.model.shares, self.sampler.layout.view
        chances = np.moveaxis(view(draws, "set_chances"), -1, 0)[:, None]
        if len(self.priors) == 1:
            return chances
        shares = view(draws, "share") / prior.boosts[view(draws, "boost").astype(np.int64)]
        return np.asarray(chances * bridge_weights(prior, shares, self.priors))

    def _evidence(self, draws: Floats) -> Floats:
        """log Z, up to a constant. Also sets `yields`."""
        scores = np.concatenate(self.sampler.layout.view(draws, "set_scores")).T.copy()
        weighted = scores + self.sampler.proposals.set_weights[:, None]
        highest = weighted.max(axis=0)
        ratios = scores - highest - np.log(np.exp(weighted - highest).sum(axis=0))
        top = ratios.max(axis=1)
        ratios = np.exp(ratios - top[:, None])
        watched = np.isfinite(self.sampler.proposals.set_weights)
        self.yields = watched * ratios.mean(axis=1) ** 2 / (ratios**2).mean(axis=1)
        return np.asarray(top + np.log(ratios.mean(axis=1)))

    def _divide(self, time: Floats, closed: float = -np.inf) -> None:
        weights = np.log(time, where=time > 0, out=np.full(len(time), closed)) - self.evidence
        self.sampler.proposals = self.sampler.proposals._replace(set_weights=weights)
