"""The prior on the channels' shares of the outcome, as the sampler evaluates it.

Densities are of logs. A channel's `worth` is the share that it has if it is alive.
"""

import math

from numpy.random import Generator

from uncurse.media.machine import log, step
from uncurse.media.model import SharePrior
from uncurse.stats.arrays import Floats


@step
def accept(log_ratio: float, rng: Generator) -> bool:
    return log(rng.random() + 1e-300) < log_ratio


@step
def gamma(shape: float, rng: Generator) -> float:
    return rng.standard_gamma(shape)


@step
def channel_density(prior: SharePrior, c: int, worth: float, pool: Floats) -> float:
    if prior.pooled[c]:
        relative = worth / (prior.centre[c] * pool[0])
        return float((log(relative) - relative) / (pool[1] * pool[1]))
    standard = log(worth / prior.centre[c]) / prior.width[c]
    return float(-0.5 * standard * standard)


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
def other_worths(prior: SharePrior, worth: Floats, c: int) -> tuple[float, float]:
    """Of the pooled channels and of all channels, leaving one channel out."""
    pooled = everything = 0.0
    for other in range(worth.size):
        if other != c:
            everything += worth[other]
            pooled += worth[other] * prior.pooled[other]
    return pooled, everything


@step
def worth_density(
    prior: SharePrior, c: int, worth: float, pool: Floats, others: tuple[float, float]
) -> float:
    """The log prior of one channel's worth, given everything else."""
    return channel_density(prior, c, worth, pool) + total_density(
        prior, others[0] + worth * prior.pooled[c], others[1] + worth
    )
