"""What stopping the search earlier would have given."""

import numpy as np
from scipy.special import gammaln

from uncurse.stats.arrays import Floats, Ints

_POINTS = 120


def leaders(scores: Floats) -> Ints:
    """After each trial, the one that leads. It is -1 until a trial has a score."""
    filled = np.where(np.isnan(scores), -np.inf, scores)
    before = np.concatenate([[-np.inf], np.maximum.accumulate(filled)[:-1]])
    return np.maximum.accumulate(np.where(filled > before, np.arange(len(scores)), -1))


def budgets(trials: int) -> Ints:
    """Numbers of trials, evenly spread on a logarithmic axis."""
    return np.unique(np.geomspace(1, trials, _POINTS).round().astype(np.int64))


def expected_leader(scores: Floats, values: Floats, sizes: Ints) -> Floats:
    """The mean of the leader's `values` (trials, columns) over all subsets of each size.

    The trial with b others below it leads in C(b, size - 1) of the subsets, which is its weight
    (Dodge et al., 2019, but without replacement). Subsets in which every trial failed are left out.
    """
    count, scored = len(scores), int(np.sum(~np.isnan(scores)))
    ranked = values[np.argsort(-scores, kind="stable")[:scored]]
    log_factorial = gammaln(np.arange(count + 1) + 1)
    means = np.empty((len(sizes), values.shape[1]))
    for row, size in enumerate(sizes):
        # A trial leads when the rest of the subset comes from those below it.
        below = count - 1 - np.arange(min(scored, count - size + 1))
        ways = log_factorial[below] - log_factorial[below - size + 1]
        weight = np.exp(ways - ways[0])
        means[row] = weight @ ranked[: len(below)] / weight.sum()
    return means


def plateau(honest: Floats, tolerance: float) -> int:
    """The first position after which the honest score never gains more than `tolerance`."""
    best_to_come = np.fmax.accumulate(honest[::-1])[::-1]
    return int(np.argmax(best_to_come - honest <= tolerance))
