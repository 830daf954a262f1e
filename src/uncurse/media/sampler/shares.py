"""The prior on the channels' shares of the outcome, as the sampler evaluates it.

Densities are of logs. A channel's `worth` is the share that it has if it is alive.
"""

import math

from numpy.random import Generator

from uncurse.media.machine import log, step
from uncurse.media.model import SharePrior
from uncurse.stats.arrays import Floats

Others = tuple[float, float, float, float]
"""Pooled worth, all worth, pooled worth over its centre; and the number of pooled channels."""


@step
def accept(log_ratio: float, rng: Generator) -> bool:
    return log(rng.random() + 1e-300) < log_ratio


@step
def gamma(shape: float, rng: Generator) -> float:
    return rng.standard_gamma(shape)


@step
def total_density(prior: SharePrior, pooled: float, everything: float) -> float:
    """The log level has a flat prior, so this factor alone sets the prior on media's total."""
    if not everything < 1.0:
        return -math.inf
    if prior.pooled_spend == 0.0:
        return 0.0
    implied = pooled / prior.pooled_spend
    if not 1e-100 < implied < 1.0:
        return -math.inf
    return prior.share_alpha * log(implied) + (prior.share_beta - 1.0) * log(1.0 - implied)


@step
def other_worths(prior: SharePrior, worth: Floats, c: int) -> Others:
    """Sums over every channel but one."""
    pooled = everything = relative = count = 0.0
    for other in range(worth.size):
        count += prior.pooled[other]
        if other != c:
            everything += worth[other]
            pooled += worth[other] * prior.pooled[other]
            relative += worth[other] * prior.pooled[other] / prior.centre[other]
    return pooled, everything, relative, count


@step
def worth_density(prior: SharePrior, c: int, worth: float, spread: float, others: Others) -> float:
    """The log prior of one channel's worth given the others', with their level integrated out."""
    pooled, everything, relative, count = others
    own = worth / prior.centre[c]
    if prior.pooled[c]:
        density = (log(own) - count * log(relative + own)) / (spread * spread)
    else:
        density = -0.5 * (log(own) / prior.width[c]) * (log(own) / prior.width[c])
    return float(
        density + total_density(prior, pooled + worth * prior.pooled[c], everything + worth)
    )
