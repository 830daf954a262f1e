"""Pareto-smoothed importance sampling, and leave-one-out cross-validation by it.

Vehtari, Simpson, Gelman, Yao and Gabry (2024), with the conventions of R's loo package.

Weighting posterior draw s by the ratio r_s = 1 / p(y_i | theta_s) takes observation i out of the
fit:

    elpd_i = log(sum_s w_s p(y_i | theta_s) / sum_s w_s)

The largest ratios are erratic, so the weights w are the ratios with their tail replaced by
quantiles of a generalised Pareto distribution fitted to it. Its shape k is the diagnostic: the
ratios have about 1 / k finite moments.
"""

from dataclasses import dataclass

import numpy as np

from uncurse.errors import InputError
from uncurse.stats.arrays import Bools, Floats

SHORTEST_TAIL = 5
"""The fewest ratios to which a Pareto distribution is fitted."""

_BLOCK_VALUES = 2**17
_FACTORS_PER_LOG = 8
_SAFE_EXPONENT = -600
"""The reciprocal of exp(-600), summed over any number of draws, still fits a double."""


@dataclass(frozen=True)
class Loo:
    """Leave-one-out scores. Arrays have one entry per observation."""

    pointwise: Floats
    """Expected log predictive density."""
    pointwise_p: Floats
    """The log density within the sample, less `pointwise`."""
    pareto_k: Floats
    """NaN where no tail can be fitted: with too few draws, or where the top ratios are equal."""
    reason: str
    """Why k is unavailable for want of draws; otherwise ''."""
    unreliable: Bools
    """Where k is above `pareto_k_threshold`, or unavailable for want of draws."""

    @property
    def elpd(self) -> float:
        return float(self.pointwise.sum())

    @property
    def se(self) -> float:
        """The standard error of `elpd`, taking observations as independent."""
        count = len(self.pointwise)
        return float(np.sqrt(count * self.pointwise.var(ddof=1))) if count > 1 else np.nan

    @property
    def p_loo(self) -> float:
        """The effective number of parameters."""
        return float(self.pointwise_p.sum())


@dataclass(frozen=True)
class SmoothedWeights:
    """Log weights (draws, observations), whose exponentials sum to 1 per observation."""

    log_weights: Floats
    pareto_k: Floats


def psis_loo(log_lik: Floats, *, log_ratios: Floats | None = None) -> Loo:
    """Score each observation as if it had been left out of the fit.

    `log_lik` is (draws, observations). `log_ratios`, of the same shape, replaces `-log_lik` where
    leaving out takes more from the posterior than the scored density, as when a whole block is
    left out.
    """
    tail = _tail_length(log_lik)
    draws, observations = log_lik.shape
    pointwise, in_sample, pareto_k = np.empty((3, observations))
    for columns in _blocks(draws, observations):
        rows = _finite_rows(log_lik, columns, "log-likelihood")
        if log_ratios is None:
            pointwise[columns], in_sample[columns], pareto_k[columns] = _plain_loo(rows, tail)
        else:
            in_sample[columns] = _log_sum_exp(rows) - np.log(draws)
            weights = _finite_rows(log_ratios, columns, "log ratio")
            pareto_k[columns] = _smooth_in_place(weights, tail)
            pointwise[columns] = _log_sum_exp(weights + rows)
    too_short = tail < SHORTEST_TAIL
    reason = f"{draws} draws are too few to fit a Pareto tail" if too_short else ""
    unreliable = too_short | (pareto_k > pareto_k_threshold(draws))
    return Loo(pointwise, in_sample - pointwise, pareto_k, reason, unreliable)


def psis_weights(log_ratios: Floats) -> SmoothedWeights:
    """Smooth each column of (draws, observations). For leave-one-out, pass `-log_lik`."""
    tail = _tail_length(log_ratios)
    draws, observations = log_ratios.shape
    log_weights, pareto_k = np.empty((observations, draws)), np.empty(observations)
    for columns in _blocks(draws, observations):
        rows = _finite_rows(log_ratios, columns, "log ratio")
        pareto_k[columns] = _smooth_in_place(rows, tail)
        log_weights[columns] = rows
    return SmoothedWeights(log_weights.T, pareto_k)


def pareto_k_threshold(draws: int) -> float:
    """The largest Pareto k at which this many draws are reliable.

    An error that is small needs about 10^(1 / (1 - k)) draws, and above 0.7 no practical number
    will do.
    """
    return min(1 - 1 / float(np.log10(max(draws, 2))), 0.7)


def _tail_length(values: Floats) -> int:
    """The paper's rule for S draws: min(S / 5, 3 sqrt(S))."""
    return int(np.ceil(min(0.2 * len(values), 3 * np.sqrt(len(values)))))


def _blocks(draws: int, observations: int) -> list[slice]:
    """Few enough observations at a time to stay in the cache."""
    width = max(8, _BLOCK_VALUES // draws)
    return [slice(start, start + width) for start in range(0, observations, width)]


def _finite_rows(values: Floats, columns: slice, what: str) -> Floats:
    """A copy of the columns, with an observation per row."""
    rows = np.array(values[:, columns].T, dtype=np.float64, order="C")
    if not np.isfinite(rows).all():
        row, draw = np.argwhere(~np.isfinite(rows))[0]
        raise InputError(
            f"The {what} of observation {columns.start + row + 1} is {rows[row, draw]} "
            f"in draw {draw + 1}; it must be finite."
        )
    return rows


def _log_sum_exp(rows: Floats) -> Floats:
    peak = rows.max(axis=1, keepdims=True)
    shifted = rows - peak
    return np.asarray(np.log(np.exp(shifted, out=shifted).sum(axis=1)) + peak[:, 0])


def _plain_loo(log_lik: Floats, tail: int) -> tuple[Floats, Floats, Floats]:
    """Pointwise elpd, in-sample log density and k, overwriting `log_lik`.

    Outside the tail, ratio times likelihood is the same for every draw. So no draw needs to
    be traced back to its place, and a partition does the work of an indexed sort.
    """
    draws = log_lik.shape[1]
    lowest = log_lik.min(axis=1)
    log_ratios = np.subtract(lowest[:, None], log_lik, out=log_lik)
    body = max(draws - tail, 1)
    log_ratios.partition(body - 1, axis=1)
    top = np.sort(log_ratios[:, body - 1 :], axis=1)
    # One exponential serves both the ratios and the likelihoods, unless it would underflow.
    wide = log_ratios.min() < _SAFE_EXPONENT
    total_likelihood = _log_sum_exp(-log_ratios) if wide else None
    ratios = np.exp(log_ratios, out=log_ratios)
    body_weight = ratios[:, :body].sum(axis=1)
    if total_likelihood is None:
        total_likelihood = np.log(np.reciprocal(ratios, out=ratios).sum(axis=1))

    smoothed, pareto_k = _smooth_tail(top)
    total_weight = np.log(body_weight + np.exp(smoothed[:, 1:]).sum(axis=1))
    products = smoothed - top
    products[:, 0] = np.log(body)  # The cutoff's column stands for the whole body.
    elpd = _log_sum_exp(products) - total_weight
    return elpd + lowest, total_likelihood - np.log(draws) + lowest, pareto_k


def _smooth_in_place(ratios: Floats, tail: int) -> Floats:
    """Turn rows of log ratios into normalised log weights, and return k."""
    rows, draws = ratios.shape
    ratios -= ratios.max(axis=1, keepdims=True)
    cutoff = max(draws - tail - 1, 0)
    places = ratios.argpartition(cutoff, axis=1)[:, cutoff:] + draws * np.arange(rows)[:, None]
    places = np.take_along_axis(places, ratios.take(places).argsort(axis=1), axis=1)
    smoothed, pareto_k = _smooth_tail(ratios.take(places))
    ratios.put(places, smoothed)
    ratios -= _log_sum_exp(ratios)[:, None]
    return pareto_k


def _smooth_tail(top: Floats) -> tuple[Floats, Floats]:
    """Replace sorted log ratios (the cutoff, then the tail up to 0) by fitted quantiles.

    `top` is (observations, 1 + tail). Rank z of the M in the tail gets

        cutoff + scale / k ((1 - p)^-k - 1),    p = (z - 1/2) / M,

    but no more than the largest raw ratio. Also returns each k.
    """
    tail = top.shape[1] - 1
    smoothed = top.copy()
    if tail < SHORTEST_TAIL:
        return smoothed, np.full(len(top), np.nan)
    ratios = np.exp(top)
    cutoff = ratios[:, :1]
    # A tail so heavy or so tied that the fit breaks down is left as it is, with k infinite.
    with np.errstate(all="ignore"):
        shape, scale = _fit_generalised_pareto(ratios[:, 1:] - cutoff)
        log_survival = np.log1p(-(np.arange(tail) + 0.5) / tail)
        quantiles = np.expm1(-shape[:, None] * log_survival) * (scale / shape)[:, None]
        fitted = np.minimum(np.log(quantiles + cutoff), 0)
    flat = ratios[:, 1] == 1
    usable = np.isfinite(shape) & ~flat
    np.copyto(smoothed[:, 1:], fitted, where=usable[:, None])
    return smoothed, np.where(usable, shape, np.where(flat, np.nan, np.inf))


def _fit_generalised_pareto(excess: Floats) -> tuple[Floats, Floats]:
    """Shape and scale per sorted row, by Zhang and Stephens (2009), the shape drawn toward 0.5.

    With theta = -k / scale, the likelihood of the M excesses x is highest at k = mean log(1 - theta
    x), which leaves the profile M (log(-theta / k) - k - 1). theta is its posterior mean over 30 +
    sqrt(M) quantiles of their prior, which the first quartile of x scales. The last line adds ten
    observations' worth of k = 0.5. `excess` is (observations, M).
    """
    rows, tail = excess.shape
    points = 30 + int(np.sqrt(tail))
    quartile = excess[:, int(tail / 4 + 0.5) - 1, None]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)

    # The profile needs the sum of log(1 - theta x) at every grid point, which is most of the
    # cost of PSIS. A matrix product makes the factors, and one logarithm serves eight of them.
    groups = -(-tail // _FACTORS_PER_LOG)
    left = np.ones((rows, groups * _FACTORS_PER_LOG, 2))
    left[:, :tail, 1], left[:, tail:, 1] = excess, 0
    right = np.ones((rows, 2, points))
    right[:, 1] = -grid
    products = (left @ right).reshape(rows, _FACTORS_PER_LOG, -1).prod(axis=1)
    shapes = np.log(products, out=products).reshape(rows, groups, points).sum(axis=1) / tail

    profile = tail * (np.log(-grid / shapes) - shapes)
    profile[~np.isfinite(profile)] = -np.inf
    weights = np.exp(profile - profile.max(axis=1, keepdims=True))
    theta = (weights * grid).sum(axis=1) / weights.sum(axis=1)
    shape = np.log1p(-theta[:, None] * excess).mean(axis=1)
    return (shape * tail + 5) / (tail + 10), -shape / theta
