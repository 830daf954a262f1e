"""Random draws, each compiled once."""

import math

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.vectors import log
from uncurse.stats.arrays import Floats


@step
def uniform(rng: Generator) -> float:
    return rng.random()


@step
def normal(rng: Generator) -> float:
    return rng.standard_normal()


@step
def gamma(shape: float, rng: Generator) -> float:
    return rng.standard_gamma(shape)


@step
def log_uniform(rng: Generator) -> float:
    return log(rng.random() + 1e-300)


@step
def accept(log_ratio: float, rng: Generator) -> bool:
    return log_uniform(rng) < log_ratio


@step
def pick(chances: Floats, rng: Generator) -> int:
    """An index, by chances that sum to one. Rounding never picks one without a chance."""
    left, last = uniform(rng), 0
    for k in range(chances.size):
        if chances[k] > 0.0:
            left, last = left - chances[k], k
            if left < 0.0:
                break
    return last


@step
def normal_excess(bound: float, rng: Generator) -> float:
    """z - bound, for a standard normal z above the bound (Robert 1995)."""
    rate = 0.5 * (bound + math.sqrt(bound * bound + 4.0))
    for _ in range(1000):
        if bound < 0.0:
            excess = normal(rng) - bound
            if excess > 0.0:
                return excess
        else:
            excess = -log_uniform(rng) / rate
            if accept(-0.5 * (bound + excess - rate) * (bound + excess - rate), rng):
                return excess
    return math.nan
