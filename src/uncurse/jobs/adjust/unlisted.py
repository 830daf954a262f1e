"""Stand-ins for tests that were run, and left off the list for being unremarkable."""

import numpy as np
from scipy.special import ndtr, ndtri

from uncurse.stats.arrays import Floats

_EDGE = 0.3
_AT_AN_EDGE = 8
"""So many z scores within `_EDGE` of the last show a cut. Noise thins a true tail more slowly."""
_AT_A_GAP = 5
"""So many within twice the least size show a gap: one chance in 32 where the density is flat."""


def stand_ins(z: Floats, count: int) -> Floats:
    """The z scores of `count` unlisted tests, or none if the listed ones show no cut.

    They are evenly spaced quantiles of a test of nothing, on the far side of the cut.
    """
    if not count or not len(z):
        return z[:0]
    least = np.abs(z).min()
    if np.count_nonzero(z < z.min() + _EDGE) >= _AT_AN_EDGE:
        ends = -np.inf, z.min()
    elif np.count_nonzero(z > z.max() - _EDGE) >= _AT_AN_EDGE:
        ends = z.max(), np.inf
    elif np.count_nonzero(np.abs(z) < 2 * least) > _AT_A_GAP:
        ends = -least, least
    else:
        return z[:0]
    low, high = ndtr(np.clip(ends, -8, 8))
    return np.asarray(ndtri(low + (high - low) * (np.arange(count) + 0.5) / count))
