"""Each period's density given all the others: what leave-one-out needs under serial correlation.

Outcome t enters two whitened residuals: w[t], with weight d = diagonal[t], and w[t + 1], with
weight -l = -lagged[t + 1]. Take both out of the regression. With H = Q'Q the hat matrix of
`collapse.py`, S its 2 x 2 block at the pair, and e = w - H w, the errors of predicting the pair
from all other periods, and the covariance that the baseline adds to them, are

    u = (I - S)^-1 e,    C = (I - S)^-1 - I.

Give the two innovations the mixture components j and k. Then u ~ N(0, C + diag(v[j], v[k])), in
units of their present variances. The outcome cancels from l u[0] + d u[1], which is therefore what
the other periods know of the pair. So

    p(y[t] | the rest) = sum p(j) p(k) N(u) / sum p(j) p(k) N(l u[0] + d u[1]),

where the Jacobians from (y[t], that blend) to u cancel. With n the components' other members, their
Dirichlet prior's counts included, p(j) p(k) is proportional to n[j] (n[k] + [j = k]). The baseline,
both components and their chances are integrated out exactly, which leaves importance sampling
little to do, even for a lone spike or a period with a dummy of its own. Only the workspace and
`out` are changed.
"""

import math

from uncurse.media.compilation import step
from uncurse.media.model import ERROR_VARIANCES
from uncurse.media.sampler.state import Collapse, DensityWork, Noise
from uncurse.media.vectors import assign, clear, exp, log
from uncurse.stats.arrays import Floats

_WIDEST = len(ERROR_VARIANCES) - 1
_JOINT, _MARGINAL = 0, 1


@step
def _add_rows(explained: Floats, factor: Floats, sums: Floats) -> None:
    """Add rows of the factor to `sums`: e, and the diagonal of H and the one next to it."""
    residual, leverage, overlap = sums[0], sums[1], sums[2]
    for k in range(explained.size):
        row, later, weight = factor[k], factor[k][1:], explained[k]
        for t in range(residual.size if weight else 0):
            residual[t] -= weight * row[t]
            leverage[t] += row[t] * row[t]
            overlap[t] += row[t] * later[t]


@step
def start_density(
    g: int, common: int, residual: Floats, collapse: Collapse, work: DensityWork
) -> None:
    """Work out what region g's first `common` columns add, which all column sets share."""
    start, sums = collapse.split + g * collapse.factor.shape[1], work.common_sums
    assign(sums[0], 1.0, residual[g * sums.shape[1] :])
    clear(sums[1])
    clear(sums[2])
    _add_rows(residual[start : start + common], collapse.factor[g], sums)


@step
def _leave_pairs_out(explained: Floats, factor: Floats, work: DensityWork) -> None:
    """Fill in u and C, given the remaining rows of the factor."""
    for k in range(3):
        assign(work.sums[k], 1.0, work.common_sums[k])
    _add_rows(explained, factor, work.sums)
    residual, leverage, overlap = work.sums[0], work.sums[1], work.sums[2]
    periods = residual.size
    for t in range(periods - 1):
        own, following = 1.0 - leverage[t], 1.0 - leverage[t + 1]
        inverse = 1.0 / (own * following - overlap[t] * overlap[t])
        work.own_variance[t] = following * inverse - 1.0
        work.next_variance[t] = own * inverse - 1.0
        work.covariance[t] = overlap[t] * inverse
        work.own_error[t] = (following * residual[t] + overlap[t] * residual[t + 1]) * inverse
        work.next_error[t] = (own * residual[t + 1] + overlap[t] * residual[t]) * inverse


@step
def pointwise_density(
    g: int,
    common: int,
    residual: Floats,
    collapse: Collapse,
    noise: Noise,
    members: Floats,
    work: DensityWork,
    out: Floats,
) -> None:
    """The log density of each of region g's outcomes (periods,), after `start_density`."""
    columns, periods = collapse.factor.shape[1], out.size
    start = collapse.split + g * columns
    _leave_pairs_out(residual[start + common : start + columns], collapse.factor[g][common:], work)
    count = periods - 1
    diagonal, lagged = collapse.diagonal[g], collapse.lagged[g][1:]
    first, second, covariance = work.own_error, work.next_error, work.covariance
    own_unit, next_unit = work.precision, work.precision[1:]
    for t in range(periods):
        own_unit[t] = 1.0 / noise.variance[g, t]
    variance, next_diagonal = noise.variance[g], diagonal[1:]
    for k in range(_WIDEST + 1):
        others, later = work.others[k], variance[1:]
        for t in range(count):
            own = (variance[t] == ERROR_VARIANCES[k]) & (diagonal[t] > 0.0)
            following = (later[t] == ERROR_VARIANCES[k]) & (next_diagonal[t] > 0.0)
            others[t] = members[k] - own - following
    # The widest pair of components comes first: its exponents are the least, so none underflows.
    for pair in range((_WIDEST + 1) * (_WIDEST + 1)):
        j, k = _WIDEST - pair // (_WIDEST + 1), _WIDEST - pair % (_WIDEST + 1)
        own_variance, next_variance = ERROR_VARIANCES[j], ERROR_VARIANCES[k]
        height, exponent = work.height[_JOINT], work.exponent[_JOINT]
        for t in range(periods):
            a = work.own_variance[t] + own_variance * own_unit[t]
            b = work.next_variance[t] + next_variance * next_unit[t]
            c, x, y = covariance[t], first[t], second[t]
            inverse = 1.0 / (a * b - c * c + 1e-100)
            height[t] = math.sqrt(inverse)
            exponent[t] = 0.5 * inverse * (b * x * x - 2.0 * c * x * y + a * y * y)
        height, exponent = work.height[_MARGINAL], work.exponent[_MARGINAL]
        for t in range(count):
            p, q = lagged[t], diagonal[t] + 1e-100
            a = work.own_variance[t] + own_variance * own_unit[t]
            b = work.next_variance[t] + next_variance * next_unit[t]
            inverse = 1.0 / (p * p * a + 2.0 * p * q * covariance[t] + q * q * b)
            blend = p * first[t] + q * second[t]
            height[t], exponent[t] = math.sqrt(inverse), 0.5 * inverse * blend * blend
        own_count, next_count = work.others[j], work.others[k]
        for which in range(2):
            total, floor = work.total[which], work.floor[which]
            height, exponent = work.height[which], work.exponent[which]
            if pair == 0:
                clear(total)
                assign(floor, 1.0, exponent)
            for t in range(periods):
                chance = own_count[t] * (next_count[t] + (j == k))
                total[t] += chance * height[t] * exp(floor[t] - exponent[t])
    for t in range(count):
        ratio = work.total[_JOINT, t] / (work.total[_MARGINAL, t] * math.sqrt(2.0 * math.pi))
        out[t] = log(ratio) + work.floor[_MARGINAL, t] - work.floor[_JOINT, t]
