"""Standard errors of means, for cells too small to estimate their own deviation."""

import numpy as np
from scipy.special import digamma, polygamma

from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.roots import Rows, solve_increasing


def moderated_variances(sd: Floats, size: Floats) -> Floats:
    """Each cell's variance, pulled towards the other cells' (Smyth, 2004).

    The result is a posterior mean, so it is larger where the variance is still in doubt.
    With a prior of d0 degrees of freedom about s0^2, it is (d0 s0^2 + d s^2) / (d0 + d - 2). The
    prior matches the cells' log variances: what these vary beyond their own noise is psi'(d0/2).
    `sd` is ignored for cells of one. At least one cell must have a positive deviation.
    """
    df = np.maximum(size - 1, 0)
    squares = np.where(df > 0, df * sd**2, 0.0)
    usable = squares > 0
    distinct, index = np.unique(df[usable] / 2, return_inverse=True)
    logs = np.log(squares[usable] / 2) - digamma(distinct)[index]
    excess = logs.var(ddof=1) - polygamma(1, distinct)[index].mean() if len(logs) > 1 else 0.0
    # The floor on the prior's degrees of freedom keeps every posterior mean finite, and the
    # ceiling admits that a few cells cannot show their variances to be equal.
    most = max(min(2 * len(logs), df[usable].sum() / 2), 2.0)

    def miss(half: Floats, _: Rows) -> tuple[Floats, Floats]:
        return excess - polygamma(1, half), -polygamma(2, half)

    ends = np.array([2.0, most])
    at_floor, at_ceiling = excess - polygamma(1, ends)
    half = 2.0 if at_floor >= 0 else most
    if at_floor < 0 < at_ceiling:
        half = solve_increasing(miss, ends[:1].copy(), ends[:1], ends[1:], 1e-8)[0]
    scale = np.exp(logs.mean() + digamma(half))
    return np.asarray((2 * scale + squares) / (2 * half + df - 2))
