"""The prior on the channels' shares of the outcome, and moves on those shares."""

import math

from numpy.random import Generator

from uncurse.media.machine import assign, step
from uncurse.media.model import SharePrior
from uncurse.stats.arrays import Floats

# A dead channel's log ROI is normal with unit deviation, this far below the pooled level.
DEAD_DROP = 3.5
_SLICE_WIDTH = 8.0


@step
def accept(log_ratio: float, rng: Generator) -> bool:
    return math.log(rng.random()) < log_ratio


@step
def channel_density(prior: SharePrior, c: int, value: float, level: float, spread: float) -> float:
    offset = value - prior.centre[c]
    if not prior.pooled[c]:
        return float(-0.5 * offset * offset / (prior.width[c] * prior.width[c]))
    alive, dead = (offset - level) / spread, offset - level + DEAD_DROP
    return math.log(
        (1.0 - prior.dead_chance) / spread * math.exp(-0.5 * alive * alive)
        + prior.dead_chance * math.exp(-0.5 * dead * dead)
    )


@step
def total_density(prior: SharePrior, pooled: float, everything: float) -> float:
    """The level has a flat prior, so this factor alone sets the prior on media's total share."""
    if everything >= 1.0 or pooled > prior.pooled_spend:
        return -math.inf
    if pooled == 0.0:
        return 0.0
    implied = pooled / prior.pooled_spend
    return prior.share_alpha * math.log(implied) + (prior.share_beta - 1.0) * math.log(1 - implied)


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
    return channel_density(prior, c, value, pool[0], math.exp(pool[1])) + total_density(
        prior, others[0] + share * prior.pooled[c], others[1] + share
    )


@step
def _joint_density(
    prior: SharePrior, log_share: Floats, level: float, log_spread: float, gram: Floats
) -> float:
    channels = log_share.size
    pull, shares = gram[channels], gram[channels + 1]
    standard = (log_spread - prior.spread_centre) / prior.spread_width
    density = -0.5 * standard * standard
    spread = math.exp(log_spread)
    pooled = everything = 0.0
    for c in range(channels):
        shares[c] = math.exp(log_share[c])
        everything += shares[c]
        pooled += shares[c] * prior.pooled[c]
        slope = pull[c] - 0.5 * gram[c, c] * shares[c]
        for other in range(c):
            slope -= gram[c, other] * shares[other]
        density += shares[c] * slope + channel_density(prior, c, log_share[c], level, spread)
    return density + total_density(prior, pooled, everything)


@step
def _slice_share(
    prior: SharePrior, c: int, log_share: Floats, pool: Floats, gram: Floats, rng: Generator
) -> None:
    """A bracket wide enough to hold both a living and a dead channel, shrunk until it fits."""
    pull = gram[log_share.size, c]
    for other in range(log_share.size):
        if other != c:
            pull -= gram[c, other] * math.exp(log_share[other])
    others = other_shares(prior, log_share, c)
    start = value = log_share[c]
    low = start - _SLICE_WIDTH * rng.random()
    high = low + _SLICE_WIDTH
    height = 0.0
    for attempt in range(60):
        share = math.exp(value)
        density = share * (pull - 0.5 * gram[c, c] * share)
        density += share_density(prior, c, value, pool, others)
        if attempt == 0:
            height = density + math.log(rng.random())
        elif density > height:
            log_share[c] = value
            return
        elif value < start:
            low = value
        else:
            high = value
        value = low + (high - low) * rng.random()


@step
def update_shares(
    prior: SharePrior, log_share: Floats, pool: Floats, gram: Floats, rng: Generator
) -> None:
    """`gram` holds the channels' Gram matrix, then their products with the outcome."""
    channels = log_share.size
    for c in range(channels):
        _slice_share(prior, c, log_share, pool, gram, rng)

    # Joint moves cross what single ones crawl along: the pool's funnel, and twin channels.
    proposal = gram[channels + 2]
    current = _joint_density(prior, log_share, pool[0], pool[1], gram)
    for move in range(5 + channels):
        assign(proposal, 1.0, log_share)
        level, log_spread, log_jacobian = pool[0], pool[1], 0.0
        jump = rng.standard_normal()
        if move >= 5:
            giver, taker = move - 5, _most_alike(gram, move - 5)
            if taker == giver:
                continue
            exchange = math.sqrt(gram[giver, giver] / gram[taker, taker])
            given, taken = math.exp(log_share[giver]), math.exp(log_share[taker])
            whole = taken + given * exchange
            part = given * exchange / whole + jump * 0.5 * rng.random()
            if not 0.0 < part < 1.0:
                continue
            proposal[giver] = math.log(part * whole / exchange)
            proposal[taker] = math.log((1.0 - part) * whole)
            log_jacobian = log_share[giver] + log_share[taker] - proposal[giver] - proposal[taker]
        elif prior.pooled_spend == 0.0:
            continue
        elif move < 2:
            level += jump * 2.0 * math.exp(log_spread) / math.sqrt(channels)
        elif move == 2:
            log_spread += jump * 1.5 * prior.spread_width
        else:
            shift = jump * (0.25 if move == 3 else 0.8)
            level += shift
            for c in range(channels):
                proposal[c] += shift * prior.pooled[c]
        density = _joint_density(prior, proposal, level, log_spread, gram)
        if accept(density - current + log_jacobian, rng):
            assign(log_share, 1.0, proposal)
            pool[0], pool[1], current = level, log_spread, density


@step
def _most_alike(gram: Floats, c: int) -> int:
    """The channel that correlates most with this one, or itself if none comes close."""
    twin, closest = c, 0.5
    for other in range(gram.shape[1]):
        correlation = gram[c, other] / math.sqrt(gram[c, c] * gram[other, other])
        if other != c and correlation > closest:
            twin, closest = other, correlation
    return twin
