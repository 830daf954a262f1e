"""Moves on the channels' shares, given their curves.

They need only `gram`: the channels' Gram matrix, then a row of their products with the outcome,
then three rows to work in.
"""

import math

from numpy.random import Generator

from uncurse.media.machine import assign, step
from uncurse.media.model import SharePrior
from uncurse.media.sampler.shares import (
    DEAD_DROP,
    accept,
    channel_density,
    other_shares,
    pooled_densities,
    share_density,
    total_density,
)
from uncurse.stats.arrays import Floats

# In logs: wide enough to hold both a living and a dead channel.
_BRACKET = 7.0


@step
def _slice_scale(
    c: int, prior: SharePrior, log_share: Floats, pool: Floats, gram: Floats, rng: Generator
) -> None:
    """Slice-sample a factor on channel c or, if c is -1, on all pooled channels and their level."""
    channels = log_share.size
    moving, fixed = gram[channels + 1], gram[channels + 2]
    moved = fixed_pooled = fixed_total = 0.0
    for k in range(channels):
        share = math.exp(log_share[k])
        moving[k] = share * (k == c if c >= 0 else prior.pooled[k])
        fixed[k] = share - moving[k]
        moved += moving[k]
        fixed_pooled += fixed[k] * prior.pooled[k]
        fixed_total += fixed[k]
    pull = norm = 0.0
    for k in range(channels):
        if moving[k] > 0.0:
            pull += moving[k] * gram[channels, k]
            for other in range(channels):
                pull -= moving[k] * gram[k, other] * fixed[other]
                norm += moving[k] * gram[k, other] * moving[other]

    low = -_BRACKET * rng.random()
    high = low + _BRACKET
    shift = height = 0.0
    for attempt in range(60):
        factor = math.exp(shift)
        density = factor * (pull - 0.5 * norm * factor)
        if c >= 0:
            density += share_density(
                prior, c, log_share[c] + shift, pool, (fixed_pooled, fixed_total)
            )
        else:
            density += total_density(prior, moved * factor, fixed_total + moved * factor)
        if attempt == 0:
            height = density + math.log(rng.random())
        elif density > height:
            for k in range(channels):
                log_share[k] += shift * (moving[k] > 0.0)
            pool[0] += shift * (c < 0)
            return
        elif shift < 0.0:
            low = shift
        else:
            high = shift
        shift = low + (high - low) * rng.random()


@step
def _likelihood(log_share: Floats, gram: Floats) -> float:
    shares, total = gram[log_share.size + 1], 0.0
    for c in range(log_share.size):
        shares[c] = math.exp(log_share[c])
        slope = gram[log_share.size, c] - 0.5 * gram[c, c] * shares[c]
        for other in range(c):
            slope -= gram[c, other] * shares[other]
        total += shares[c] * slope
    return total


@step
def _spread_density(prior: SharePrior, log_spread: float) -> float:
    standard = (log_spread - prior.spread_centre) / prior.spread_width
    return -0.5 * standard * standard


@step
def _update_pool(
    prior: SharePrior, log_share: Floats, pool: Floats, gram: Floats, rng: Generator
) -> None:
    """Decide which channels are alive, then move the level and the spread."""
    channels = log_share.size
    proposal, alive = gram[channels + 2], gram[channels + 3]
    living = first = second = dead = dead_sum = 0.0
    for c in range(channels):
        offset, alive[c] = log_share[c] - prior.centre[c], 0.0
        if prior.pooled[c]:
            if_alive, if_dead = pooled_densities(prior, offset - pool[0], pool)
            if rng.random() * (if_alive + if_dead) < if_alive:
                alive[c] = 1.0
                living, first, second = living + 1.0, first + offset, second + offset * offset
            else:
                dead, dead_sum = dead + 1.0, dead_sum + offset + DEAD_DROP
    tightness = math.exp(-2.0 * pool[1])
    precision = living * tightness + dead
    pool[0] = (
        first * tightness + dead_sum + math.sqrt(precision) * rng.standard_normal()
    ) / precision
    squares = second - 2.0 * pool[0] * first + living * pool[0] * pool[0]
    for _ in range(2):
        new = pool[1] + rng.standard_normal() * 1.5 * prior.spread_width
        ratio = _spread_density(prior, new) - _spread_density(prior, pool[1])
        ratio -= living * (new - pool[1])
        ratio -= 0.5 * squares * (math.exp(-2.0 * new) - math.exp(-2.0 * pool[1]))
        if accept(ratio, rng):
            pool[1] = new

    # Stretch the living channels with the spread, at the same total: this crosses the funnel.
    new = pool[1] + rng.standard_normal() * 1.5 * prior.spread_width
    stretch = math.exp(new - pool[1]) - 1.0
    for c in range(channels):
        proposal[c] = log_share[c] + alive[c] * stretch * (log_share[c] - prior.centre[c] - pool[0])
    shift = math.log(
        other_shares(prior, log_share, channels)[0] / other_shares(prior, proposal, channels)[0]
    )
    for c in range(channels):
        proposal[c] += shift * prior.pooled[c]
    ratio = _likelihood(proposal, gram) - _likelihood(log_share, gram)
    if accept(ratio + _spread_density(prior, new) - _spread_density(prior, pool[1]), rng):
        assign(log_share, 1.0, proposal)
        pool[0], pool[1] = pool[0] + shift, new


@step
def _trade_with_twin(
    c: int, prior: SharePrior, log_share: Floats, pool: Floats, gram: Floats, rng: Generator
) -> None:
    """Move credit between two channels that look alike, which single moves do only by inches."""
    twin, closest = c, 0.5
    for other in range(log_share.size):
        correlation = gram[c, other] / math.sqrt(gram[c, c] * gram[other, other])
        if other != c and correlation > closest:
            twin, closest = other, correlation
    if twin == c:
        return
    exchange = math.sqrt(gram[c, c] / gram[twin, twin])
    given = math.exp(log_share[c]) * exchange
    whole = given + math.exp(log_share[twin])
    part = given / whole + rng.standard_normal() * 0.5 * rng.random()
    if not 0.0 < part < 1.0:
        return
    proposal = gram[log_share.size + 2]
    assign(proposal, 1.0, log_share)
    proposal[c], proposal[twin] = math.log(part * whole / exchange), math.log((1 - part) * whole)
    ratio = 0.0
    for values, sign in ((proposal, 1.0), (log_share, -1.0)):
        pooled, everything = other_shares(prior, values, log_share.size)
        density = _likelihood(values, gram) + total_density(prior, pooled, everything)
        for k in (c, twin):
            density += channel_density(prior, k, values[k], pool) - values[k]
        ratio += sign * density
    if accept(ratio, rng):
        assign(log_share, 1.0, proposal)


@step
def update_shares(
    prior: SharePrior, log_share: Floats, pool: Floats, gram: Floats, rng: Generator
) -> None:
    any_pooled = prior.pooled_spend > 0.0
    for _ in range(2):
        for c in range(-1 if any_pooled else 0, log_share.size):
            _slice_scale(c, prior, log_share, pool, gram, rng)
        if any_pooled:
            _update_pool(prior, log_share, pool, gram, rng)
    for c in range(log_share.size):
        _trade_with_twin(c, prior, log_share, pool, gram, rng)
