"""Moves on the channels' shares, given their curves.

They need only `gram`: the channels' Gram matrix, then a row of their products with the outcome,
then three rows to work in.
"""

import math

from numpy.random import Generator

from uncurse.media.machine import assign, exp, log, step
from uncurse.media.model import SharePrior
from uncurse.media.sampler.shares import (
    accept,
    gamma,
    other_worths,
    total_density,
    worth_density,
)
from uncurse.media.sampler.state import Effects
from uncurse.stats.arrays import Floats

_BRACKET = 5.0


@step
def _slice_scale(c: int, prior: SharePrior, effects: Effects, gram: Floats, rng: Generator) -> None:
    """Slice-sample a factor on channel c or, if c is -1, on all pooled channels.

    A single channel moves with its being alive summed out; that is then drawn afresh.
    """
    worth, alive, channels = effects.worth, effects.alive, effects.worth.size
    moving, fixed = gram[channels + 1], gram[channels + 2]
    for k in range(channels):
        chosen = k == c if c >= 0 else prior.pooled[k]
        moving[k] = worth[k] * chosen * (alive[k] if c < 0 else 1.0)
        fixed[k] = worth[k] * (not chosen) * alive[k]
    pull = norm = 0.0
    for k in range(channels):
        if moving[k] > 0.0:
            pull += moving[k] * gram[channels, k]
            for other in range(channels):
                pull -= moving[k] * gram[k, other] * fixed[other]
                norm += moving[k] * gram[k, other] * moving[other]
    others = other_worths(prior, worth, c)
    dead_odds = prior.dead_chance[c] / (1.0 - prior.dead_chance[c]) if c >= 0 else 0.0

    low = -_BRACKET * rng.random()
    high = low + _BRACKET
    shift = height = 0.0
    for attempt in range(60):
        factor = exp(shift)
        fit = density = factor * (pull - 0.5 * norm * factor)
        if dead_odds > 0.0 and fit < 40.0:
            density = log(exp(fit) + dead_odds)
        if c >= 0:
            density += worth_density(prior, c, worth[c] * factor, effects.pool[1], others)
        else:
            pooled = others[0] * factor
            density += total_density(prior, pooled, others[1] - others[0] + pooled)
        if attempt == 0:
            height = density + log(rng.random() + 1e-300)
        elif density > height:
            if c >= 0:
                worth[c] *= factor
                alive[c] = rng.random() * (exp(fit) + dead_odds) >= dead_odds
            else:
                for k in range(channels):
                    worth[k] *= factor if prior.pooled[k] else 1.0
            return
        elif shift < 0.0:
            low = shift
        else:
            high = shift
        shift = low + (high - low) * rng.random()


@step
def _likelihood(worth: Floats, alive: Floats, gram: Floats) -> float:
    total = 0.0
    for c in range(worth.size):
        slope = gram[worth.size, c] - 0.5 * gram[c, c] * worth[c]
        for other in range(c):
            slope -= gram[c, other] * worth[other] * alive[other]
        total += worth[c] * alive[c] * slope
    return total


@step
def _pool_density(prior: SharePrior, worth: Floats, spread: float) -> float:
    """Of the spread and the pooled channels' relative worths, with their level integrated out."""
    shape = 1.0 / (spread * spread)
    count = total = logs = 0.0
    for c in range(worth.size):
        if prior.pooled[c]:
            count += 1.0
            total += worth[c] / prior.centre[c]
            logs += log(worth[c] / prior.centre[c])
    standard = log(spread / prior.spread_centre) / prior.spread_width
    density = math.lgamma(count * shape) - count * math.lgamma(shape)
    return density + shape * (logs - count * log(total)) - 0.5 * standard * standard


@step
def _update_pool(prior: SharePrior, effects: Effects, gram: Floats, rng: Generator) -> None:
    """Move the spread alone, then with the channels at the same total; then draw the level."""
    worth, pool, channels = effects.worth, effects.pool, effects.worth.size
    proposal = gram[channels + 1]
    pooled = other_worths(prior, worth, channels)[0]
    current = _pool_density(prior, worth, pool[1])
    for carry in range(2):
        jump = rng.standard_normal() * 1.5 * prior.spread_width
        stretch = exp(jump)
        assign(proposal, 1.0, worth)
        ratio = 0.0
        if carry:
            ratio = -jump - _likelihood(worth, effects.alive, gram)
            for c in range(channels):
                if prior.pooled[c]:
                    relative = worth[c] / (prior.centre[c] * pooled)
                    proposal[c] = prior.centre[c] * exp(stretch * log(relative))
                    ratio += jump
            rescale = pooled / other_worths(prior, proposal, channels)[0]
            for c in range(channels):
                proposal[c] *= rescale if prior.pooled[c] else 1.0
            ratio += _likelihood(proposal, effects.alive, gram)
        density = _pool_density(prior, proposal, pool[1] * stretch)
        if accept(ratio + density - current, rng):
            assign(worth, 1.0, proposal)
            pool[1], current = pool[1] * stretch, density
    shape, count, total = 1.0 / (pool[1] * pool[1]), 0.0, 0.0
    for c in range(channels):
        count += prior.pooled[c]
        total += prior.pooled[c] * worth[c] / prior.centre[c]
    pool[0] = shape * total / (gamma(count * shape, rng) + 1e-100)


@step
def _trade_with_twin(
    c: int, prior: SharePrior, effects: Effects, gram: Floats, rng: Generator
) -> None:
    """Move credit between two channels that look alike, which single moves do only by inches."""
    worth, alive = effects.worth, effects.alive
    twin, closest = c, 0.5
    for other in range(worth.size):
        correlation = gram[c, other] / math.sqrt(gram[c, c] * gram[other, other])
        if other != c and correlation > closest:
            twin, closest = other, correlation
    if twin == c:
        return
    exchange = math.sqrt(gram[c, c] / gram[twin, twin])
    proposal, living = gram[worth.size + 1], gram[worth.size + 2]
    assign(proposal, 1.0, worth)
    assign(living, 1.0, alive)
    whole = worth[c] * exchange + worth[twin]
    part = worth[c] * exchange / whole
    if alive[c] == alive[twin]:
        part += rng.standard_normal() * 0.5 * rng.random()
    elif prior.dead_chance[c] == prior.dead_chance[twin]:
        part, living[c], living[twin] = 1.0 - part, alive[twin], alive[c]
    if not 0.0 < part < 1.0:
        return
    proposal[c], proposal[twin] = part * whole / exchange, (1.0 - part) * whole
    ratio = _likelihood(proposal, living, gram) - _likelihood(worth, alive, gram)
    # The prior's ratio for two changes is the product of its ratios for one after the other.
    halfway = gram[worth.size + 3]
    assign(halfway, 1.0, worth)
    for k in (c, twin) if proposal[c] < worth[c] else (twin, c):
        others = other_worths(prior, halfway, k)
        ratio += worth_density(prior, k, proposal[k], effects.pool[1], others)
        ratio -= worth_density(prior, k, worth[k], effects.pool[1], others)
        ratio += log(worth[k] / proposal[k])
        halfway[k] = proposal[k]
    if accept(ratio, rng):
        assign(worth, 1.0, proposal)
        assign(alive, 1.0, living)


@step
def update_shares(prior: SharePrior, effects: Effects, gram: Floats, rng: Generator) -> None:
    any_pooled = prior.pooled_spend > 0.0
    for _ in range(2):
        for c in range(-1 if any_pooled else 0, effects.worth.size):
            _slice_scale(c, prior, effects, gram, rng)
        if any_pooled:
            _update_pool(prior, effects, gram, rng)
    for c in range(effects.worth.size):
        _trade_with_twin(c, prior, effects, gram, rng)
