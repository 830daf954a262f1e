"""Intervals for the largest of several estimates that need no prior.

They follow Andrews, Kitagawa and McCloskey (2024), "Inference on winners". Given that it won,
the winner's estimate is a truncated normal. The conditional interval inverts that distribution,
and is very long after a near tie. The hybrid one stays inside a simultaneous interval.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri

from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.roots import Rows, solve_increasing

_SIMULATIONS = 20_000
_TIE = 1e-12


class Interval(NamedTuple):
    estimate: Floats
    """The median-unbiased value."""
    low: Floats
    high: Floats


@dataclass(frozen=True)
class WinnerIntervals:
    """One value for each contest. After an exact tie, all three are the simultaneous interval."""

    conditional: Interval
    hybrid: Interval
    simultaneous: Interval


def winner_intervals(
    estimates: Floats, se: Floats, level: float = 0.9, shared: Floats | float = 0.0
) -> WinnerIntervals:
    """For contests of shape (contests, rows) with independent errors `se`.

    `shared` is a further standard error common to a contest's rows, such as their control's.
    """
    contests = np.arange(len(estimates))
    best = estimates.argmax(axis=1)
    value, own = estimates[contests, best], se[contests, best]
    error = np.hypot(own, shared)
    others = estimates.copy()
    others[contests, best] = -np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        below = np.where(own > 0, (value - others.max(axis=1)) * error / own**2, np.inf)
    # Sidak's bound: exact for independent errors, and on the safe side with a shared one.
    chances = np.array([1 - level, (1 - level) / 10])
    critical = -ndtri(-np.expm1(np.log1p(-chances) / estimates.shape[1]) / 2)
    return _intervals(value, error, below, np.full(len(value), np.inf), level, critical)


def correlated_winner_intervals(
    estimates: Floats, covariance: Floats, level: float = 0.9, seed: int = 0
) -> WinnerIntervals:
    """For one contest whose errors have the given covariance."""
    best = int(estimates.argmax())
    se = np.sqrt(np.diag(covariance))
    value, error = estimates[[best]], se[[best]]
    if not error[0]:
        return winner_intervals(value[None], error[None], level)
    # As the winner's estimate moves, each rival follows it by its regression coefficient.
    closing = np.delete(1 - covariance[best] / covariance[best, best], best)
    gaps = np.delete(value - estimates, best) / error
    below = np.min(gaps[closing > _TIE] / closing[closing > _TIE], initial=np.inf)
    above = np.min(gaps[closing < -_TIE] / -closing[closing < -_TIE], initial=np.inf)
    noisy = se > 0
    variance, axes = np.linalg.eigh(
        covariance[np.ix_(noisy, noisy)] / np.outer(se[noisy], se[noisy])
    )
    root = (axes * np.sqrt(np.maximum(variance, 0))).T.astype(np.float32)
    rng = np.random.default_rng(seed)
    largest = [
        np.abs(rng.standard_normal((_SIMULATIONS // 10, len(root)), np.float32) @ root).max(axis=1)
        for _ in range(10)
    ]
    critical = np.quantile(largest, [level, 1 - (1 - level) / 10])
    return _intervals(value, error, np.array([below]), np.array([above]), level, critical)


def _intervals(
    value: Floats, error: Floats, below: Floats, above: Floats, level: float, critical: Floats
) -> WinnerIntervals:
    """`below` and `above` say, in errors, how far the estimate could move and still win."""
    alpha = 1 - level
    tail = (alpha - alpha / 10) / (1 - alpha / 10) / 2
    chance = np.repeat([0.5, 1 - alpha / 2, alpha / 2, 0.5, 1 - tail, tail], len(value))
    box = np.repeat([np.inf, critical[1]], 3 * len(value))
    tied = np.minimum(below, above) < _TIE
    below, above = (np.tile(np.where(tied, 1.0, room), 6) for room in (below, above))
    reach = np.minimum(box, 40 + 40 / np.minimum(below, above))

    # The unknown is the truth less the estimate, in errors, on an axis that is logarithmic far out.
    def miss(position: Floats, rows: Rows) -> tuple[Floats, Floats]:
        shift = np.sinh([position, position + 1e-6])
        shift = np.clip(shift, -box[rows], box[rows])
        down = np.minimum(below[rows], box[rows] - shift)
        up = np.minimum(above[rows], box[rows] + shift)
        score = ndtri(chance[rows]) - ndtri(_truncated_cdf(-shift, down, up))
        return score[0], (score[1] - score[0]) / 1e-6

    edge = np.arcsinh(reach)
    start = np.clip(np.arcsinh(-ndtri(chance)), -0.9 * edge, 0.9 * edge)
    shift = np.sinh(solve_increasing(miss, start, -edge, edge, 1e-7)).reshape(6, -1)
    simultaneous = np.array([[0.0], [-critical[0]], [critical[0]]])
    shift = np.where(tied, np.tile(simultaneous, (2, 1)), shift)
    ends = value + error * shift
    return WinnerIntervals(
        Interval(*ends[:3]), Interval(*ends[3:]), Interval(*(value + error * simultaneous))
    )


def _truncated_cdf(x: Floats, down: Floats, up: Floats) -> Floats:
    """The chance that a standard normal is below x, given that it is within x - down and x + up."""
    flip = x < 0
    x, down, up = np.abs(x), np.where(flip, up, down), np.where(flip, down, up)
    lower, upper = _log_tail_ratio(x, -down), _log_tail_ratio(x, up)
    beneath, beyond = -np.expm1(-lower), np.exp(-lower) * -np.expm1(upper)
    return np.asarray(np.where(flip, beyond, beneath) / (beneath + beyond))


def _log_tail_ratio(x: Floats, step: Floats) -> Floats:
    """The log of P(Z > x + step) / P(Z > x), without subtracting two vast logarithms."""
    end = x + step
    far = np.log(erfcx(end / np.sqrt(2)) / erfcx(x / np.sqrt(2))) - step * (x + step / 2)
    near: Floats = log_ndtr(-end) - log_ndtr(-x)
    return np.where((end > 0) & np.isfinite(end), far, near)
