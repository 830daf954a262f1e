"""Adaptive shrinkage towards zero (Stephens, 2017), with the grid and penalty of R's ashr."""

import numpy as np

from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.centre import Sample
from uncurse.stats.pooling.likelihoods import Estimates
from uncurse.stats.pooling.populations import Populations
from uncurse.stats.pooling.posterior import Hierarchy, Learnt
from uncurse.stats.stacking import stacking_weights


def ash_grid(estimates: Estimates) -> Floats:
    """Zero, then deviations a factor of root two apart that span the errors and the estimates."""
    usable = estimates.informative & (estimates.variance > 0)
    value, variance = estimates.value[usable], estimates.variance[usable]
    smallest = np.sqrt(variance.min()) / 10
    excess = np.max(value**2 - variance)
    largest = max(2 * np.sqrt(excess), smallest) if excess > 0 else 8 * smallest
    steps = int(np.ceil(2 * np.log2(largest / smallest)))
    return np.append(0, largest * np.sqrt(2) ** np.arange(-steps, 1))


def fit_ash(estimates: Estimates, null_rows: int = 9) -> Hierarchy:
    """Maximum likelihood weights, as if `null_rows` more rows were known to be zero.

    Every standard error must be positive.
    """
    grid, count = ash_grid(estimates), len(estimates)
    log = (
        estimates.take(np.flatnonzero(estimates.informative))
        .evidence(np.zeros((len(grid), 1)), grid[:, None] ** 2)
        .log
    )
    null = np.tile(np.where(grid == 0, 0.0, -np.inf), (null_rows, 1))
    weights = stacking_weights(np.vstack([log.T, null])).weights
    kept = weights > 1e-12
    population = Populations(
        np.zeros(kept.sum(), dtype=np.int64), weights[kept], np.zeros(kept.sum()), grid[kept]
    )
    spread = float(population.spread()[0])
    nothing = np.zeros((1, count))
    return Hierarchy(
        Sample(estimates, nothing[0], np.ones(count)),
        population,
        np.ones((1, 1)),
        nothing,
        nothing,
        nothing[0],
        Learnt({"ash": 1.0}, (spread, spread, spread)),
    )
