"""Each period's density given all the others: what leave-one-out needs under serial correlation.

An outcome enters two innovations, its own and the next. Both are taken out of the regression, and
the baseline and their two mixture components are integrated out exactly. That leaves importance
sampling little to do, even for a period that has a dummy of its own.
"""

import math

from uncurse.media.machine import assign, clear, exp, log, step, subtract
from uncurse.media.model import ERROR_VARIANCES
from uncurse.media.sampler.state import Noise
from uncurse.stats.arrays import Floats

_WIDEST = len(ERROR_VARIANCES) - 1


@step
def _leave_pairs_out(whitened: Floats, explained: Floats, factor: Floats, scratch: Floats) -> None:
    """Rows 0-1: errors of predicting both innovations from the rest. Rows 2-4: the covariance."""
    periods = whitened.size
    residual, leverage, overlap = scratch[5][:periods], scratch[6], scratch[7]
    assign(residual, 1.0, whitened)
    subtract(residual, explained, factor, 0)
    clear(leverage)
    clear(overlap)
    for k in range(explained.size):
        row = factor[k]
        for t in range(periods - 1):
            leverage[t] += row[t] * row[t]
            overlap[t] += row[t] * row[t + 1]
    for t in range(periods - 1):
        own, following = 1.0 - leverage[t], 1.0 - leverage[t + 1]
        inverse = 1.0 / (own * following - overlap[t] * overlap[t])
        scratch[2, t] = following * inverse - 1.0
        scratch[3, t] = own * inverse - 1.0
        scratch[4, t] = overlap[t] * inverse
        scratch[0, t] = (following * residual[t] + overlap[t] * residual[t + 1]) * inverse
        scratch[1, t] = (own * residual[t + 1] + overlap[t] * residual[t]) * inverse


@step
def pointwise_density(
    g: int,
    whitened: Floats,
    explained: Floats,
    factor: Floats,
    noise: Noise,
    outcome: Floats,
    imputed: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Log density of each of a region's outcomes, from its residual's features."""
    _leave_pairs_out(whitened, explained, factor, scratch)
    count = whitened.size - 1
    root, lagged, variance = noise.root[g], noise.lagged[g][1:], noise.variance[g]
    first, second = scratch[0], scratch[1]
    joint, marginal, joint_floor, marginal_floor = scratch[5], scratch[6], scratch[7], scratch[8]
    own_unit, next_unit = scratch[9], scratch[9][1:]
    for t in range(count + 1):
        own_unit[t] = 1.0 / variance[t]
    for t in range(count):
        first[t] += root[t] * (outcome[t] - imputed[t])
        second[t] -= lagged[t] * (outcome[t] - imputed[t])
    clear(joint)
    clear(marginal)
    joint_exponent, marginal_exponent = scratch[10], scratch[11]
    joint_height, marginal_height = scratch[12], scratch[13]
    # The widest pair of components comes first: its exponents are the least, so none underflows.
    for pair in range(len(ERROR_VARIANCES) ** 2):
        j, k = _WIDEST - pair // (_WIDEST + 1), _WIDEST - pair % (_WIDEST + 1)
        own_variance, next_variance = ERROR_VARIANCES[j], ERROR_VARIANCES[k]
        chance = noise.chances[j] * noise.chances[k]
        for t in range(count):
            a = scratch[2, t] + own_variance * own_unit[t]
            b = scratch[3, t] + next_variance * next_unit[t]
            c, x, y = scratch[4, t], first[t], second[t]
            height = 1.0 / math.sqrt(a * b - c * c)
            joint_height[t] = height
            joint_exponent[t] = 0.5 * height * height * (b * x * x - 2.0 * c * x * y + a * y * y)
        for t in range(count):
            # The blend of the two innovations that the left-out outcome cancels from.
            p, q = lagged[t], root[t] + 1e-100
            a = scratch[2, t] + own_variance * own_unit[t]
            b = scratch[3, t] + next_variance * next_unit[t]
            height = 1.0 / math.sqrt(p * p * a + 2.0 * p * q * scratch[4, t] + q * q * b)
            blend = height * (p * first[t] + q * second[t])
            marginal_height[t] = height
            marginal_exponent[t] = 0.5 * blend * blend
        if pair == 0:
            assign(joint_floor, 1.0, joint_exponent)
            assign(marginal_floor, 1.0, marginal_exponent)
        _add_component(joint[:count], chance, joint_height, joint_floor, joint_exponent)
        _add_component(marginal[:count], chance, marginal_height, marginal_floor, marginal_exponent)
    for t in range(count):
        ratio = joint[t] / (marginal[t] * math.sqrt(2.0 * math.pi))
        out[t] = log(ratio) + marginal_floor[t] - joint_floor[t]


@step
def _add_component(
    total: Floats, chance: float, height: Floats, floor: Floats, exponent: Floats
) -> None:
    for t in range(total.size):
        total[t] += chance * height[t] * exp(floor[t] - exponent[t])
