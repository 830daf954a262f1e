"""Rough regressions, a region at a time, for what is learnt outside the sampler."""

import numpy as np

from uncurse.stats.arrays import Floats

_RIDGE = 1e-4


def ridge_solver(columns: Floats) -> Floats:
    """(regions, k, periods), which turns series into their coefficients on (regions, periods, k).

    Columns may repeat each other, so all but the first, the level, are shrunk a little.
    """
    gram = columns.mT @ columns
    ridge = _RIDGE * np.einsum("gjj->gj", gram) + 1e-9
    ridge[:, 0] = 1e-9
    return np.asarray(np.linalg.solve(gram + ridge[..., None] * np.eye(len(gram[0])), columns.mT))


def residuals(columns: Floats, series: Floats) -> tuple[Floats, float]:
    """Of (regions, periods, series), and the degrees of freedom that remain in all regions."""
    solver, rows = ridge_solver(columns), np.count_nonzero(columns[..., 0])
    freedom = max(rows - float((solver * columns.mT).sum()), 0.1 * rows)
    return series - columns @ (solver @ series), freedom
