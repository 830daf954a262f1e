"""The prior on the channels' shares of the outcome, as the sampler evaluates it."""

import math

from numpy.random import Generator

from uncurse.media.machine import exp, log, step
from uncurse.media.model import SharePrior
from uncurse.stats.arrays import Floats

# A dead channel's log ROI is normal with unit deviation, this far below the pooled level.
DEAD_DROP = 3.5


@step
def accept(log_ratio: float, rng: Generator) -> bool:
    return math.log(rng.random()) < log_ratio


@step
def pooled_densities(prior: SharePrior, offset: float, pool: Floats) -> tuple[float, float]:
    """Of a log ROI this far from the pooled level, if the channel is alive and if it is dead."""
    tightness = exp(-pool[1])
    alive, dead = offset * tightness, offset + DEAD_DROP
    return (
        (1.0 - prior.dead_chance) * tightness * math.exp(-0.5 * alive * alive),
        prior.dead_chance * math.exp(-0.5 * dead * dead),
    )


@step
def channel_density(prior: SharePrior, c: int, value: float, pool: Floats) -> float:
    offset = value - prior.centre[c]
    if not prior.pooled[c]:
        return float(-0.5 * offset * offset / (prior.width[c] * prior.width[c]))
    alive, dead = pooled_densities(prior, offset - pool[0], pool)
    return math.log(alive + dead)


@step
def total_density(prior: SharePrior, pooled: float, everything: float) -> float:
    """The level has a flat prior, so this factor alone sets the prior on media's total share."""
    if everything >= 1.0 or (pooled > 0.0 and pooled >= prior.pooled_spend):
        return -math.inf
    if pooled == 0.0:
        return 0.0
    implied = pooled / prior.pooled_spend
    return prior.share_alpha * log(implied) + (prior.share_beta - 1.0) * log(1.0 - implied)


@step
def other_shares(prior: SharePrior, log_share: Floats, c: int) -> tuple[float, float]:
    """The shares of the pooled channels and of all channels, leaving one channel out."""
    pooled = everything = 0.0
    for other in range(log_share.size):
        if other != c:
            share = math.exp(log_share[other])
            everything += share
            pooled += share * prior.pooled[other]
    return pooled, everything


@step
def share_density(
    prior: SharePrior, c: int, value: float, pool: Floats, others: tuple[float, float]
) -> float:
    """The log prior of one channel's log share, given everything else."""
    share = math.exp(value)
    return channel_density(prior, c, value, pool) + total_density(
        prior, others[0] + share * prior.pooled[c], others[1] + share
    )
