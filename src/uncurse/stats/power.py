"""What a significant result is worth before the study is run (Gelman and Carlin, 2014).

A `signal` is the true effect in standard errors. Tests are two-sided.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, poch

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.student import critical_value, one_sided

_NODES_AT_ONCE = 2**20
_MOST_NODES = 20_000


class Significant(NamedTuple):
    """The chance of a significant result, and what to expect of one."""

    power: Floats
    type_s: Floats
    """The chance that it has the wrong sign."""
    exaggeration: Floats
    """Its expected size over the true size."""


def retrodesign(
    signal: ArrayLike, alpha: ArrayLike = 0.05, df: ArrayLike = np.inf, noncentral: bool = False
) -> Significant:
    """The estimate is the effect plus a normal or Student error. Arguments are broadcast.

    With `noncentral` it is normal and its standard error is estimated, as in a t test.
    """
    arrays = np.broadcast_arrays(np.abs(signal), alpha, df)
    size, level, freedom = (np.asarray(each, dtype=np.float64).ravel() for each in arrays)
    bar, student = critical_value(level, freedom), freedom < 1e12
    parts = _normal_tails(size, bar)
    if student.any():
        tails = _noncentral_tails if noncentral else _shifted_tails
        parts[:, student] = tails(size[student], bar[student], freedom[student])
    right, wrong, magnitude = parts.reshape(3, *arrays[0].shape)
    power = right + wrong
    with np.errstate(divide="ignore", over="ignore"):
        exaggeration = magnitude / power / arrays[0]
    return Significant(np.minimum(power, 1), wrong / power, exaggeration)


def normal_density(x: ArrayLike) -> Floats:
    return np.asarray(np.exp(-0.5 * np.square(np.clip(x, -40, 40))) / np.sqrt(2 * np.pi))


def least_meeting(
    meets: Callable[[Floats], Bools], low: Floats, high: float, *, whole: bool = False
) -> Floats:
    """The least value from `low` up at which a lasting condition holds; infinite past `high`."""
    below, above = low.copy(), low.copy()
    unmet, step = ~meets(above), 4.0 if whole else 16 * float(low.min())
    while (growing := unmet & (above < high)).any():
        below[growing], above[growing] = above[growing], np.minimum(above[growing] + step, high)
        unmet, step = ~meets(above), 16 * step
    while (open_ := ~unmet & (above - below > np.maximum(whole, 1e-9 * above))).any():
        middle = np.where(open_, (below + above) / 2, above)
        middle = np.ceil(middle) if whole else middle
        met = meets(middle)
        below, above = np.where(met, below, middle), np.where(met, middle, above)
    return np.where(unmet, np.inf, above)


def log_se_range(size: Floats, bar: Floats, df: Floats) -> tuple[Floats, Floats, Floats]:
    """The ends and step of an even grid over u = log(estimated / true standard error).

    u has a deviation of about 1 / sqrt(2 df). The grid spans nine of those, and more for small
    `df`, where the lower tail falls only like exp(df u). The step resolves both that density and
    the power, which turns from 1 to 0 over about 1 / signal.
    """
    width = 1 / np.sqrt(2 * df)
    # A strict threshold is passed mostly when the error is underestimated, so look further down.
    least = -9 * width - 30 / df - 0.5 * np.log1p(bar**2 / df)
    most = np.log1p(9 * width + 20 / df)
    return least, most, np.minimum(0.5 * width, 0.5 / (2 + np.minimum(size, 4 * bar)))


def log_se_weights(log: Floats, df: Floats) -> Floats:
    """Quadrature weights along the first axis: df exp(2u) is chi-squared, so that u has a density
    proportional to exp(df (u - exp(2u) / 2)).
    """
    density = np.exp(df * (log - np.expm1(2 * log) / 2))
    return np.asarray(density / density.sum(axis=0))


def _normal_tails(size: Floats, bar: Floats) -> Floats:
    """The chance of each significant tail, and the expected size of the estimate within both."""
    right, wrong = ndtr(size - bar), ndtr(-size - bar)
    beyond = normal_density(bar - size) + normal_density(bar + size)
    return np.array([right, wrong, size * (right - wrong) + beyond])


def _shifted_tails(size: Floats, bar: Floats, df: Floats) -> Floats:
    right, wrong = one_sided(bar - size, df), one_sided(bar + size, df)
    peak = poch(df / 2, 0.5) / np.sqrt(df * np.pi)
    falls = sum(np.exp((1 - df) / 2 * np.log1p(x**2 / df)) for x in (bar - size, bar + size))
    # With one degree of freedom or fewer, Student's distribution has no mean.
    beyond = np.divide(peak * df * falls, df - 1, out=np.full(len(df), np.inf), where=df > 1)
    return np.array([right, wrong, size * (right - wrong) + beyond])


def _noncentral_tails(size: Floats, bar: Floats, df: Floats) -> Floats:
    """The normal answer, averaged over the log of the estimated standard error."""
    least, most, step = log_se_range(size, bar, df)
    nodes = np.minimum(2 ** np.ceil(np.log2((most - least) / step)), _MOST_NODES).astype(np.int64)
    result = np.empty((3, len(size)))
    for count in np.unique(nodes):
        alike = np.flatnonzero(nodes == count)
        for rows in np.array_split(alike, 1 + len(alike) * count // _NODES_AT_ONCE):
            log = np.linspace(least[rows], most[rows], count)
            tails = _normal_tails(size[rows], bar[rows] * np.exp(log))
            result[:, rows] = (tails * log_se_weights(log, df[rows])).sum(axis=1)
    return result
