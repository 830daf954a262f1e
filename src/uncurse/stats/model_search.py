"""What a search over models can claim, from their pointwise leave-one-out scores.

A model's elpd, its expected log predictive density, is the sum of those scores. Higher is better.
"""

from dataclasses import dataclass

import numpy as np

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.confidence_set import ConfidenceSet, confidence_set
from uncurse.stats.intervals import tails
from uncurse.stats.luck import Luck, winners_luck
from uncurse.stats.resampling import resample_scores
from uncurse.stats.stacking import Stacking, stacking_weights

SMALL_DIFFERENCE = 4.0
"""Of elpd. Between models that predict this alike, its standard error is far too small, and
Monte Carlo error alone can decide the order."""


@dataclass(frozen=True)
class Search:
    """Arrays have an entry per model."""

    elpd: Floats
    behind: Floats
    """The best elpd less this model's."""
    behind_se: Floats
    p_best: Floats
    """Model confidence set p-values: below alpha, a model can be told from the best."""
    stacking: Stacking
    luck: Luck
    """Its leads are per observation."""

    def tied(self, level: float) -> Bools:
        """The models that cannot be told from the best."""
        return ConfidenceSet(self.p_best).members(level) | (self.behind < SMALL_DIFFERENCE)


def audit_search(pointwise: Floats, *, seed: int = 0, block: int = 1) -> Search:
    """Compare (observations, models). `block` resamples runs of neighbours, for a time series."""
    scores = resample_scores(pointwise, seed=seed, block=block)
    luck = winners_luck(scores)
    elpd = pointwise.sum(axis=0)
    differences = scores.errors - scores.errors[:, [luck.winner]]
    return Search(
        elpd=elpd,
        behind=elpd[luck.winner] - elpd,
        behind_se=len(pointwise) * differences.std(axis=0),
        p_best=confidence_set(scores).p,
        stacking=stacking_weights(pointwise),
        luck=luck,
    )


def mixture_summary(draws: Floats, weights: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    """Mean and central interval of (models, draws, quantities), mixed with these weights.

    Each draw carries its model's weight, and the interval's ends are weighted quantiles of all the
    draws together. The three results are (quantities,).
    """
    used = weights > 0
    values = draws[used].reshape(-1, draws.shape[-1])
    each = np.repeat(weights[used], draws.shape[1])
    low, high = np.quantile(values, tails(level), axis=0, weights=each, method="inverted_cdf")
    return each @ values / each.sum(), low, high
