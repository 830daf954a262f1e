"""What a significant result is worth before the study is run (Gelman and Carlin, 2014).

A `signal` is the true effect in standard errors. Tests are two-sided.

With signal d, critical value c and an estimate X = d + error,

    power = P(X > c) + P(X < -c)
    type S = P(X < -c) / power
    exaggeration (type M) = E[|X|; |X| > c] / (power d)

Each kind of error gives the two tails and that partial mean, as an array (3, scenarios).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit, ndtr, poch, softmax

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
    critical, student = critical_value(level, freedom), freedom < 1e12
    parts = _normal_tails(size, critical)
    if student.any():
        tails = _noncentral_tails if noncentral else _shifted_tails
        parts[:, student] = tails(size[student], critical[student], freedom[student])
    right, wrong, magnitude = parts.reshape(3, *arrays[0].shape)
    power = right + wrong
    with np.errstate(divide="ignore", over="ignore"):
        exaggeration = magnitude / power / arrays[0]
    return Significant(np.minimum(power, 1), wrong / power, exaggeration)


def binomial_retrodesign(
    base: float, effect: float, size: float, alpha: float, groups: int
) -> tuple[float, float, float]:
    """The same for a rate, by summing over the counts of events, of which one group expects few.

    Where no count is significant, the power is 0 and the rest is NaN.
    """
    gap, chance, significant = binomial_outcomes(base, effect, size, alpha, groups)
    chance *= significant
    power, wrong = chance.sum(), chance[gap * (effect or 1) < 0].sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        return min(power, 1), wrong / power, (chance * np.abs(gap)).sum() / power / abs(effect)


def binomial_outcomes(
    base: float, effect: float, size: float, alpha: float, groups: int
) -> tuple[Floats, Floats, Bools]:
    """For every likely count, or pair of counts: the estimate, its chance, and its significance.

    One group is tested with the error of `base`, and two with that of their pooled rate, as in the
    chi-square test: each group's own would find tiny samples significant.
    """

    def counts(rate: float) -> tuple[Floats, Floats]:
        """The likely observed rates, and their chances."""
        reach = 10 * np.sqrt(size * rate * (1 - rate)) + 30
        k = np.arange(max(int(size * rate - reach), 0), min(size * rate + reach, size) // 1 + 1)
        log_ways = np.append(0, np.log((size - k[:-1]) / k[1:]).cumsum())
        log = log_ways + (k - k[0]) * logit(rate)
        return k / size, softmax(log)

    seen, chance = counts(base + effect)
    other, weights = counts(base) if groups == 2 else (np.array([base]), np.ones(1))
    gap, chance = seen[:, None] - other, chance[:, None] * weights
    pooled = other + gap / 2 * (groups - 1)
    variance = groups * pooled * (1 - pooled)
    significant = np.abs(gap) > critical_value(alpha) * np.sqrt(variance / size)
    return gap.ravel(), chance.ravel(), significant.ravel()


def normal_density(x: ArrayLike) -> Floats:
    return np.asarray(np.exp(-0.5 * np.square(np.clip(x, -40, 40))) / np.sqrt(2 * np.pi))


def bisect_least(
    meets: Callable[[Floats], Bools], low: Floats, high: float, *, whole: bool = False
) -> Floats:
    """The least value from `low` up at which a monotone condition holds; infinite past `high`.

    Every entry is bracketed by steps that grow sixteenfold, then bisected to a relative 1e-9, or to
    a whole number.
    """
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


def log_se_range(signal: Floats, critical: Floats, df: Floats) -> tuple[Floats, Floats, Floats]:
    """The ends and step of an even grid over u = log(estimated / true standard error).

    u has a deviation of about 1 / sqrt(2 df). The grid spans nine of those, and more for small
    `df`, where the lower tail falls only like exp(df u). The step resolves both that density and
    the power, which turns from 1 to 0 over about 1 / signal.
    """
    width = 1 / np.sqrt(2 * df)
    # A strict threshold is passed mostly when the error is underestimated, so look further down.
    least = -9 * width - 30 / df - 0.5 * np.log1p(critical**2 / df)
    most = np.log1p(9 * width + 20 / df)
    return least, most, np.minimum(0.5 * width, 0.5 / (2 + np.minimum(signal, 4 * critical)))


def log_se_weights(log: Floats, df: Floats) -> Floats:
    """Quadrature weights along the first axis: df exp(2u) is chi-squared, so that u has a density
    proportional to exp(df (u - exp(2u) / 2)).
    """
    density = np.exp(df * (log - np.expm1(2 * log) / 2))
    return np.asarray(density / density.sum(axis=0))


def _normal_tails(signal: Floats, critical: Floats) -> Floats:
    """The chance of each significant tail, and the expected size of the estimate within both.

    E[|X|; |X| > c] = d (right - wrong) + phi(c - d) + phi(c + d)
    """
    right, wrong = ndtr(signal - critical), ndtr(-signal - critical)
    beyond = normal_density(critical - signal) + normal_density(critical + signal)
    return np.array([right, wrong, signal * (right - wrong) + beyond])


def _shifted_tails(signal: Floats, critical: Floats, df: Floats) -> Floats:
    """The same for a Student error T, whose partial mean is

        E[T; T > x] = f(0) df / (df - 1) (1 + x^2 / df)^((1 - df) / 2),

    where f(0) = Gamma((df + 1) / 2) / (Gamma(df / 2) sqrt(df pi)) is the peak of its density.
    """
    right, wrong = one_sided(critical - signal, df), one_sided(critical + signal, df)
    peak = poch(df / 2, 0.5) / np.sqrt(df * np.pi)
    falls = sum(
        np.exp((1 - df) / 2 * np.log1p(x**2 / df)) for x in (critical - signal, critical + signal)
    )
    # With one degree of freedom or fewer, Student's distribution has no mean.
    beyond = np.divide(peak * df * falls, df - 1, out=np.full(len(df), np.inf), where=df > 1)
    return np.array([right, wrong, signal * (right - wrong) + beyond])


def _noncentral_tails(signal: Floats, critical: Floats, df: Floats) -> Floats:
    """The normal answer, averaged over the log of the estimated standard error.

    A t test rejects where |X| > c S, and S is independent of X. Scenarios that need equally many
    nodes share an array (nodes, scenarios).
    """
    least, most, step = log_se_range(signal, critical, df)
    nodes = np.minimum(2 ** np.ceil(np.log2((most - least) / step)), _MOST_NODES).astype(np.int64)
    result = np.empty((3, len(signal)))
    for count in np.unique(nodes):
        alike = np.flatnonzero(nodes == count)
        for rows in np.array_split(alike, 1 + len(alike) * count // _NODES_AT_ONCE):
            log = np.linspace(least[rows], most[rows], count)
            tails = _normal_tails(signal[rows], critical[rows] * np.exp(log))
            result[:, rows] = (tails * log_se_weights(log, df[rows])).sum(axis=1)
    return result
