"""The learnt scales of the baseline: smoothness of trend and season, horseshoe and ridge."""

import math

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.model import Shrinkage
from uncurse.media.sampler.chance import accept, normal
from uncurse.media.sampler.state import Scales
from uncurse.media.vectors import clear, exp, log
from uncurse.stats.arrays import Floats

_GROUP_MOVES = 4
SMALLEST_SCALE = 1e-3
"""Half-Cauchy priors are cut here, which keeps precisions within what doubles can subtract."""


@step
def precision_at(prior: Shrinkage, j: int, scale: float) -> float:
    width = prior.base[j] * scale
    return float(1.0 / (prior.slab[j] * prior.slab[j]) + 1.0 / (width * width))


@step
def stretch_ratio(old: float, new: float) -> float:
    """The half-Cauchy prior's log ratio, in terms of the log of the scale."""
    if new < SMALLEST_SCALE:
        return -math.inf
    return log(new * (1.0 + old * old) / (old * (1.0 + new * new)))


@step
def _column_ratio(old: float, new: float, rows: int, squares: float) -> float:
    return 0.5 * (rows * log(new / old) - (new - old) * squares)


@step
def stand_in_ratio(scale: float, stand_in: Floats) -> float:
    """The log of a scale's half-Cauchy prior over its log-normal `stand_in` (mean, deviation)."""
    standard = (log(scale) - stand_in[0]) / stand_in[1]
    prior = max(stretch_ratio(1.0, scale), -50.0)
    return float(prior + 0.5 * standard * standard + log(stand_in[1]))


@step
def update_scales(
    coefficients: Floats, prior: Shrinkage, scales: Scales, stand_ins: Floats, rng: Generator
) -> None:
    """Metropolis moves on the log scales, given the `coefficients` (regions, columns).

    A group that is not in the chain's present column set draws its scale from its stand-in: a
    pseudo-prior near the posterior that it has when it is (Carlin and Chib 1995).
    """
    rows, squares = len(coefficients), scales.squares
    clear(squares)
    for g in range(rows):
        for j in range(squares.size):
            squares[j] += coefficients[g, j] * coefficients[g, j]
    groups = 0
    for j in range(squares.size):
        groups = max(groups, prior.group[j] + 1)
        if prior.group[j] < 0:
            continue
        group, absent = prior.group[j], squares[j] == 0.0
        if absent and group != prior.group[j - 1]:
            scales.groups[group] = exp(stand_ins[group, 0] + stand_ins[group, 1] * normal(rng))
        shared = scales.groups[group]
        scales.precision[j] = precision_at(prior, j, shared * scales.local[j])
        for _ in range(2 if prior.local[j] and not absent else 0):
            new = scales.local[j] * exp(1.5 * normal(rng))
            precision = precision_at(prior, j, shared * new)
            ratio = _column_ratio(scales.precision[j], precision, rows, squares[j])
            if accept(ratio + stretch_ratio(scales.local[j], new), rng):
                scales.local[j], scales.precision[j] = new, precision

    for attempt in range(_GROUP_MOVES * groups):
        group = attempt // _GROUP_MOVES
        length = (1.2 if attempt % _GROUP_MOVES == 0 else 0.55) / math.sqrt(rows)
        new = scales.groups[group] * exp(length * normal(rng))
        ratio = stretch_ratio(scales.groups[group], new)
        for j in range(squares.size):
            if prior.group[j] == group:
                precision = precision_at(prior, j, new * scales.local[j])
                ratio += _column_ratio(scales.precision[j], precision, rows, squares[j])
                ratio = ratio if squares[j] else -math.inf
        if accept(ratio, rng):
            scales.groups[group] = new
            for j in range(squares.size):
                if prior.group[j] == group:
                    scales.precision[j] = precision_at(prior, j, new * scales.local[j])
