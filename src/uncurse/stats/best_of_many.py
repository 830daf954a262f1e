"""What to expect of the best of many candidates, before any is measured.

Errors are standard normal, and every pair has the same correlation: part of the noise is shared by
all, and only each candidate's own part can be selected on.

With K candidates, correlation rho and independent standard normals Z_0, ..., Z_K,

    error_k = shared Z_0 + own Z_k,    shared = sqrt(rho),  own = sqrt(1 - rho).

So each figure is an integral over one variable. phi and Phi are the normal density and distribution
function, and c is the two-sided critical value.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import log_ndtr, ndtr, ndtri

from uncurse.stats.arrays import Floats
from uncurse.stats.luck import expected_maximum
from uncurse.stats.power import binomial_outcomes, log_se_range, log_se_weights, normal_density
from uncurse.stats.student import critical_value

_POINTS, _WEIGHTS = leggauss(8)
_STEEP_POINTS = np.arange(-12, 12.5, 1.0)
"""Panel edges around the place where an integrand turns from 0 to 1, in widths of that turn."""
_TINY = 1e-24
"""Stands in for a variance of zero, so that correlations of 0 and 1 need no formula of their
own.
"""
_NORMAL_DF = 1000
"""From here the standard error is as good as known, and Student's critical value does the rest."""
_MOST_SE_NODES = 400


class Winner(NamedTuple):
    """Expected values for the candidate with the best score."""

    raw: float
    truth: float


def expected_best(count: float, correlation: float = 0.0) -> float:
    """The expected largest error, in standard errors.

    The shared part has mean zero, so this is sqrt(1 - rho) E[max of K standard normals].
    """
    return expected_maximum(count) * float(np.sqrt(1 - correlation))


def expected_winner(count: float, spread: float, se: float, correlation: float) -> Winner:
    """Where true values are normal about zero, with deviation `spread`.

    Scores differ with variance s^2 = spread^2 + se^2 (1 - rho). The best has mean s E[max of K],
    and regression to the mean leaves the share spread^2 / s^2 of that as its truth.
    """
    observed_sd = float(np.hypot(spread, se * np.sqrt(1 - correlation)))
    raw = observed_sd * expected_maximum(count)
    return Winner(raw, raw * (spread / observed_sd) ** 2 if spread else 0.0)


def any_false_positive(count: float, correlation: float, alpha: float) -> float:
    """The chance that at least one of `count` two-sided tests of true nulls rejects.

    Given Z_0 = z the tests are independent, and each rejects with chance

        q(z) = Phi((shared z - c) / own) + Phi((-shared z - c) / own).

    The answer is E[1 - (1 - q(Z_0))^K]: twice the integral over z > 0.
    """
    if correlation == 0 or count == 1:
        return float(-np.expm1(count * np.log1p(-alpha)))
    critical = -float(ndtri(alpha / 2))
    shared, own = np.sqrt(correlation), np.sqrt(max(1 - correlation, _TINY))
    common, weight = _nodes(0, (critical + own * _STEEP_POINTS) / shared)
    one = ndtr((shared * common - critical) / own) + ndtr((-shared * common - critical) / own)
    with np.errstate(divide="ignore"):
        some = -np.expm1(count * np.log1p(-np.minimum(one, 1)))
    return min(float(2 * (weight * normal_density(common)) @ some), 1.0)


def significant_winner(
    signal: float, count: float, correlation: float, alpha: float, df: float = np.inf
) -> tuple[float, float]:
    """The chance that the best is significant in the effect's direction, and its mean if so.

    Every candidate has the true effect `signal`, which like the mean is in standard errors. The
    largest own part M has density K phi(m) Phi(m)^(K - 1). With g = (own M + signal - c) / shared,

        chance = E[Phi(g)],    E[error; significant] = E[own M Phi(g) + shared phi(g)].

    With finite `df` the winner faces a t test. Its estimated standard error S is independent of
    every estimate, so both are averaged over the critical value c S.
    """
    shared, own = np.sqrt(max(correlation, _TINY)), np.sqrt(max(1 - correlation, _TINY))
    critical = critical_value(alpha, df)
    ratios, shares = np.ones(1), np.ones(1)
    if df < _NORMAL_DF:
        least, most, step = log_se_range(
            np.array(signal + expected_best(count)), critical, np.array(df)
        )
        log = np.linspace(least, most, min(int((most - least) / (2 * step)) + 2, _MOST_SE_NODES))
        ratios, shares = np.exp(log), log_se_weights(log, np.array(df))
    chance = error = 0.0
    for need, share in zip(critical * ratios - signal, shares, strict=True):
        best, weight = _nodes(-9, (need + shared * _STEEP_POINTS) / own)
        weight *= share * count * normal_density(best) * np.exp((count - 1) * log_ndtr(best))
        margin = (own * best - need) / shared
        passes = ndtr(margin)
        chance += float(weight @ passes)
        error += float(weight @ (own * best * passes + shared * normal_density(margin)))
    return min(chance, 1.0), signal + error / chance


def binomial_winner(
    base: float, effect: float, size: float, alpha: float, groups: int, count: float
) -> tuple[float, float, float]:
    """The best of independent tests of a rate: its mean estimate in the effect's direction, the
    chance that it is significant that way, and its mean if so (NaN if it never is).

    With F the distribution function of one estimate, the best is g with chance
    F(g)^K - F(g-)^K. Ties are broken at random, so each outcome with that g gets its share.
    """
    gap, chance, significant = binomial_outcomes(base, effect, size, alpha, groups)
    gap *= np.sign(effect or 1)
    # Estimates are a whole number of events apart.
    steps = np.rint((gap - gap.min()) * size).astype(np.int64)
    single = np.bincount(steps, chance)
    with np.errstate(divide="ignore", invalid="ignore"):
        from_here = np.minimum(single[::-1].cumsum()[::-1], 1)
        best_from_here = -np.expm1(count * np.log1p(-from_here))
        chance *= np.nan_to_num(-np.diff(best_from_here, append=0) / single)[steps]
        passing = chance * (significant & (gap > 0))
        return float(chance @ gap), min(passing.sum(), 1), passing @ gap / passing.sum()


def _nodes(start: float, steep: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights of Gauss-Legendre's rule on panels a quarter wide, up to 16, with
    further edges at `steep`.
    """
    edges = np.union1d(np.arange(start, 16.1, 0.25), np.clip(steep, start, 16))
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + _POINTS)).ravel(), (half * _WEIGHTS).ravel()
