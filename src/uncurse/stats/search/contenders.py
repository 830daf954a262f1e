"""The confidence set of a search, which may hold more trials than can be compared in pairs."""

import numpy as np
from scipy.special import ndtr

from uncurse.stats.arrays import Floats
from uncurse.stats.confidence_set import confidence_set
from uncurse.stats.resampling import Resampled

MOST_COMPARED = 2_000
_CERTAIN = 1e-4


def chance_among_best(scores: Resampled) -> tuple[Floats, bool]:
    """Each trial's p-value for being among the best, and whether it is the full procedure's.

    Trials that lose to the winner even under a Bonferroni bound over all pairs are set aside
    first. If too many remain, that bound is the answer for them too.
    """
    trials, best = len(scores.estimates), int(scores.estimates.argmax())
    if trials == 1:
        return np.ones(1), True
    se = (scores.errors - scores.errors[:, [best]]).std(axis=0)
    rounding = scores.rounding()
    shortfall = np.maximum(scores.estimates[best] - scores.estimates - rounding, 0)
    tail = ndtr(-scores.calibrated(shortfall / np.maximum(se, rounding)))
    p = np.minimum(tail * trials * (trials - 1), 1)
    left = np.flatnonzero(p > _CERTAIN)
    if len(left) > MOST_COMPARED:
        return p, False
    if len(left) > 1:
        p[left] = confidence_set(
            Resampled(scores.estimates[left], scores.errors[:, left], scores.units)
        ).p
    return p, True
