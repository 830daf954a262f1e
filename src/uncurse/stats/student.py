"""Tail areas and critical values of Student's t, which is normal where `df` is infinite."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from uncurse.stats.arrays import Floats


def one_sided(statistic: ArrayLike, df: ArrayLike = np.inf) -> Floats:
    """The chance of a statistic at least this high."""
    mirrored = np.negative(statistic)
    if np.isinf(df).all():
        # Several times faster than Student's own routine.
        return np.asarray(ndtr(np.broadcast_arrays(mirrored, df)[0]))
    return np.asarray(stdtr(df, mirrored))


def two_sided(statistic: ArrayLike, df: ArrayLike = np.inf) -> Floats:
    """The chance of a statistic at least this far from zero."""
    return np.asarray(2 * one_sided(np.abs(statistic), df))


def critical_value(alpha: ArrayLike, df: ArrayLike = np.inf) -> Floats:
    """The size that a statistic exceeds, on either side, with chance `alpha`.

    It is minus the quantile at alpha / 2, which stays exact where 1 - alpha / 2 would round to 1.
    """
    tail = np.asarray(alpha, dtype=np.float64) / 2
    if tail.ndim == 0 and np.size(df) > 100:
        # The inverse is slow, and many tests usually share a few degrees of freedom.
        distinct, which = np.unique(np.asarray(df), return_inverse=True)
        return np.asarray(-stdtrit(distinct, tail)[which])
    return np.asarray(-np.where(np.isinf(df), ndtri(tail), stdtrit(df, tail)))
