"""Whether a linear regression's noise is uneven in the way that makes classical errors too small.

Only one pattern matters: larger noise in the rows that weigh most on the estimate. So the test is
Koenker's, one-sided, of the squared residuals against those rows' squared weights.
"""

import numpy as np

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.multiverse.bases import dots
from uncurse.stats.multiverse.groups import Groups

_CRITICAL, _CRITICAL_IF_FEW = 2.326, 1.282
"""A test at 1%, and at 10% on few rows, where the stricter one would mostly miss."""
_FEW_ROWS = 60
_MATTERS = 1.25
"""A variance that is understated by less takes a 5% test to 8% at worst."""
_VALUES_AT_ONCE = 2**16


def unevenness(
    focal: Floats, residuals: Floats, axes: Floats, absorbed: Groups
) -> tuple[Floats, Bools]:
    """The HC1 variance over the classical one, and whether the noise is found uneven.

    `focal`, of length 1, and `residuals` are (fits, coordinates) on the orthonormal `axes`.
    """
    rows = axes.shape[1]
    # A fixed effect shrinks the residuals of its small levels, and leaves a lone row none.
    kept = 1 - 1 / absorbed.sizes[absorbed.codes]
    restoring, free = (kept > 0) / np.maximum(kept, 0.5), int(np.count_nonzero(kept)) or 1
    sums = np.zeros((5, len(focal)))
    step = max(_VALUES_AT_ONCE // len(focal), 64)
    for start in range(0, rows, step):
        part = slice(start, start + step)
        weights, squares = np.square(focal @ axes[:, part]), np.square(residuals @ axes[:, part])
        sums[0] += dots(weights, squares)
        squares *= restoring[part]
        sums[1:] += (
            dots(weights, squares),
            squares.sum(axis=1),
            dots(weights, weights),
            dots(squares, squares),
        )
    robust, weighted, total, weight_squares, fourths = sums
    total = np.maximum(total, 1e-100)
    excess = weighted * free / total - 1
    variance = (weight_squares - 1 / free) * (fourths * free / total**2 - 1)
    critical = _CRITICAL_IF_FEW if rows <= _FEW_ROWS else _CRITICAL
    uneven = (excess > _MATTERS - 1) & (excess**2 > critical**2 * variance)
    ratio = robust * rows / np.maximum(dots(residuals, residuals), 1e-300)
    return ratio, uneven & (ratio > 1)
