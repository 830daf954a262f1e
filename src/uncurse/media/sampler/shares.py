"""The prior on the channels' shares of the outcome, as the sampler evaluates it.

Densities are of log shares. Pooled channel c has share[c] = centre[c] x level x Gamma(k, k), where
k = 1 / spread^2. With a flat prior on the log level, integrating it out leaves

    k sum log r[c] - n k log sum r[c] + log Gamma(n k) - n log Gamma(k),    r = share / centre,

over the n pooled channels. That does not change when all of them are scaled alike, so a further
factor in their total, `total_density`, alone sets the prior on how much media does.
"""

import math
from typing import NamedTuple

from uncurse.media.compilation import step
from uncurse.media.model import KNOTS_PER_LOG, LEAST_LOG_SHARE, MOST_LOG_SHARE, SharePrior
from uncurse.media.vectors import interpolate, log
from uncurse.stats.arrays import Floats


class Others(NamedTuple):
    """Sums over every channel but one."""

    pooled: float
    everything: float
    relative: float
    """Of the pooled shares over their centres."""
    pool_size: float
    """The number of pooled channels, that one included."""


@step
def total_density(prior: SharePrior, pooled: float, everything: float) -> float:
    if not everything < prior.ceiling:
        return -math.inf
    if prior.pooled_spend == 0.0:
        return 0.0
    log_share = log(pooled / prior.pooled_spend + 1e-100)
    if not LEAST_LOG_SHARE < log_share < MOST_LOG_SHARE:
        return -math.inf
    return interpolate(prior.total_density, (log_share - LEAST_LOG_SHARE) * KNOTS_PER_LOG)


@step
def other_shares(prior: SharePrior, share: Floats, c: int) -> Others:
    pooled = everything = relative = count = 0.0
    for other in range(share.size):
        count += prior.pooled[other]
        if other != c:
            everything += share[other]
            pooled += share[other] * prior.pooled[other]
            relative += share[other] * prior.pooled[other] / prior.centre[other]
    return Others(pooled, everything, relative, count)


@step
def share_density(prior: SharePrior, c: int, share: float, spread: float, others: Others) -> float:
    """Of one channel's share, given the others'."""
    own = share / prior.centre[c]
    if prior.pooled[c]:
        density = (log(own) - others.pool_size * log(others.relative + own)) / (spread * spread)
    else:
        density = -0.5 * (log(own) / prior.width[c]) * (log(own) / prior.width[c])
    pooled = others.pooled + share * prior.pooled[c]
    return float(density + total_density(prior, pooled, others.everything + share))


@step
def pool_density(prior: SharePrior, share: Floats, spread: float) -> float:
    """Of the log spread and the pooled channels' relative shares."""
    shape = 1.0 / (spread * spread)
    count = total = logs = 0.0
    for c in range(share.size):
        if prior.pooled[c]:
            count += 1.0
            total += share[c] / prior.centre[c]
            logs += log(share[c] / prior.centre[c])
    standard = log(spread / prior.spread_centre) / prior.spread_width
    density = math.lgamma(count * shape) - count * math.lgamma(shape)
    return density + shape * (logs - count * log(total)) - 0.5 * standard * standard
