"""The textbook estimators, for comparison: REML with its predictions, and James-Stein."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.roots import Rows, solve_increasing


@dataclass(frozen=True)
class RandomEffects:
    """A normal population whose variance `tau2` is set to its REML estimate."""

    tau2: float
    tau2_low: float
    """The ends of a 95% Q-profile interval."""
    tau2_high: float
    tau2_moments: float
    """DerSimonian and Laird's estimate."""
    mean: float
    """The first coefficient."""
    mean_se: float
    q: float
    q_p: float
    i2: float
    """The percentage of the variance that is not noise."""
    predictions: Floats
    prediction_se: Floats
    """Includes the uncertainty of the mean, but not that of `tau2`."""


class _Weighted(NamedTuple):
    weight: Floats
    coefficients: Floats
    covariance: Floats
    residual: Floats
    q: float
    trace: float
    """Of the projection that takes the centre out."""


def _weighted(value: Floats, variance: Floats, design: Floats) -> _Weighted:
    weight = 1 / variance
    scaled = design.T * weight
    covariance = np.linalg.inv(scaled @ design).astype(np.float64)
    coefficients = covariance @ (scaled @ value)
    residual = value - coefficients @ design.T
    trace = float(weight.sum() - np.vdot(covariance, scaled @ scaled.T))
    return _Weighted(weight, coefficients, covariance, residual, float(weight @ residual**2), trace)


def random_effects(value: Floats, variance: Floats, design: Floats | None = None) -> RandomEffects:
    """Variances are positive and finite; the design has full rank and fewer columns than rows."""
    design = np.ones((len(value), 1)) if design is None else design
    df = len(value) - design.shape[1]
    fixed = _weighted(value, variance, design)
    moments = max((fixed.q - df) / fixed.trace, 0.0)
    # At this variance Q is below any quantile that is asked for.
    most = float(fixed.residual @ fixed.residual) / min(chdtri(df, 0.975), 0.5)

    def root(target: float | None) -> float:
        """Where Q meets the target, or without one, where the restricted likelihood peaks."""

        def miss(tau2: Floats, _: Rows) -> tuple[Floats, Floats]:
            fit = _weighted(value, variance + tau2[0], design) if tau2[0] else fixed
            pull = fit.weight * fit.residual
            square = pull @ pull
            if target is not None:
                return np.array([target / fit.q - 1]), np.array([target * square / fit.q**2])
            # Both terms of the score fall with the variance, so their ratio is nearly straight.
            rise = 2 * (fit.weight @ pull**2) * fit.trace / square - fit.weight @ fit.weight
            return np.array([fit.trace / square - 1]), np.array([rise / square])

        if not fixed.q > 0 or miss(np.zeros(1), slice(None))[0][0] >= 0:
            return 0.0
        start = np.array([min(moments, most)])
        return float(solve_increasing(miss, start, np.zeros(1), np.array([most]), 1e-8)[0])

    tau2 = root(None)
    fit = _weighted(value, variance + tau2, design)
    kept = variance * fit.weight
    centre_variance = np.einsum("ri,ri->r", design @ fit.covariance, design)
    return RandomEffects(
        tau2=tau2,
        tau2_low=root(chdtri(df, 0.025)),
        tau2_high=root(chdtri(df, 0.975)),
        tau2_moments=float(moments),
        mean=float(fit.coefficients[0]),
        mean_se=float(np.sqrt(fit.covariance[0, 0])),
        q=float(fixed.q),
        q_p=float(chdtrc(df, fixed.q)),
        i2=100 * tau2 / (tau2 + df / fixed.trace),
        predictions=value - kept * fit.residual,
        prediction_se=np.sqrt(kept * tau2 + kept**2 * centre_variance),
    )


def james_stein(value: Floats, variance: Floats, design: Floats | None = None) -> Floats:
    """The positive-part rule: one factor for all rows, set by their standardised residuals."""
    design = np.ones((len(value), 1)) if design is None else design
    fit = _weighted(value, variance, design)
    spare = max(len(value) - design.shape[1] - 2, 0)
    return value - (spare / max(fit.q, spare) if spare else 0.0) * fit.residual
