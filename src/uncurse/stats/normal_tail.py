"""Polynomials for the normal distribution's tail, where SciPy's routines are too slow."""

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.special import erfcx


def mills_polynomial(degree: int, reach: float = np.inf) -> Chebyshev:
    """P such that Mills' ratio, Phi(-x) / phi(x), is t P(t) at t = 1 / (4 + x), for x to `reach`.

    The ratio is sqrt(pi / 2) erfcx(x / sqrt 2), and falls as 1 / x. Over t it is so smooth that
    interpolation converges fast (Shepherd and Laframboise, 1981).
    """
    return Chebyshev.interpolate(
        lambda t: np.sqrt(np.pi / 2) * erfcx((1 / t - 4) / np.sqrt(2)) / t,
        degree,
        domain=(1 / (4 + reach), 1 / 4),
    )
