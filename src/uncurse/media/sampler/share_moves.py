"""Moves on the channels' shares, given their curves.

With the baseline integrated out, the log likelihood is quadratic in the slopes: share x alive for
each channel, then the signed terms'. Changing them by d adds

    d' score - d' products d / 2,

where `products` (terms, terms) holds the features' inner products and `score` (terms,) their
products with the residual. So no move here touches a series. Each changes `effects` in place and
keeps `gram.slopes` and `gram.score` in step with it.
"""

import math

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.model import MIMIC, SharePrior, SignedTerms
from uncurse.media.sampler.chance import accept, log_uniform, normal, uniform
from uncurse.media.sampler.shares import other_shares, pool_density, share_density, total_density
from uncurse.media.sampler.signed import column_of, draw_slope, log_add, log_marginal, rate_of
from uncurse.media.sampler.state import Effects, Gram, Regression
from uncurse.media.vectors import add, assign, dot, dots, exp, log, scale
from uncurse.stats.arrays import Floats

_REBOOST = 0.4
_BRACKET = 5.0
"""The width of a slice sampler's first interval, in logs."""


@step
def _set_slope(k: int, slope: float, gram: Gram) -> None:
    add(gram.score, gram.slopes[k] - slope, gram.products[k])
    gram.slopes[k] = slope


@step
def _adopt(share: Floats, alive: Floats, effects: Effects, gram: Gram) -> None:
    for c in range(share.size):
        effects.share[c], effects.alive[c] = share[c], alive[c]
        _set_slope(c, share[c] * alive[c], gram)


@step
def _likelihood_change(share: Floats, alive: Floats, gram: Gram) -> float:
    total = 0.0
    for c in range(share.size):
        change = share[c] * alive[c] - gram.slopes[c]
        if change != 0.0:
            score = gram.score[c] - 0.5 * gram.products[c, c] * change
            for other in range(c):
                score -= gram.products[c, other] * (
                    share[other] * alive[other] - gram.slopes[other]
                )
            total += change * score
    return total


@step
def _slice_channel(
    c: int, prior: SharePrior, signed: SignedTerms, effects: Effects, gram: Gram, rng: Generator
) -> None:
    """Slice-sample one log share (Neal 2003), with its being alive and its hidden demand summed
    out. Those two are then drawn afresh."""
    demand = effects.share.size + c
    _set_slope(c, 0.0, gram)
    _set_slope(demand, 0.0, gram)
    score, norm, cross = gram.score[c], gram.products[c, c], gram.products[c, demand]
    demand_score, demand_norm = gram.score[demand], gram.products[demand, demand]
    chance, rate = signed.chance[c], rate_of(c, signed, effects)
    others, dead = other_shares(prior, effects.share, c), -math.inf
    if prior.dead_chance[c] > 0.0:
        dead = log(prior.dead_chance[c] / (1.0 - prior.dead_chance[c]))
        dead += log_marginal(chance, rate, demand_score, demand_norm)

    low = -_BRACKET * uniform(rng)
    high = low + _BRACKET
    shift = height = 0.0
    for attempt in range(100):
        share = effects.share[c] * exp(shift)
        living = share * (score - 0.5 * norm * share)
        living += log_marginal(chance, rate, demand_score - share * cross, demand_norm)
        either = living if living > dead + 30.0 else log_add(living, dead)
        density = either + share_density(prior, c, share, effects.spread[0], others)
        if attempt == 0:
            height = density + log_uniform(rng)
        elif density > height:
            effects.share[c], effects.alive[c] = share, accept(living - either, rng)
            break
        elif shift < 0.0:
            low = shift
        else:
            high = shift
        shift = low + (high - low) * uniform(rng)
    _set_slope(c, effects.share[c] * effects.alive[c], gram)
    effects.signed[c] = draw_slope(chance, rate, gram.score[demand], demand_norm, rng)
    _set_slope(demand, effects.signed[c], gram)


@step
def _divide_apparent_effect(
    c: int, prior: SharePrior, signed: SignedTerms, effects: Effects, gram: Gram, rng: Generator
) -> None:
    """Offer a channel another boost and, if it is alive and demand would mimic it, another division
    of their apparent effect b.

    The channel is offered all of b or, as often as the prior has demand, a uniform part of it. Only
    lift tests notice. Slices seldom cross between those cases, since the first is narrow. Changes
    `prior.centre[c]` with the boost.
    """
    demand, chance = effects.share.size + c, signed.chance[c]
    divides = chance > 0.0 and effects.alive[c] > 0.0 and column_of(c, signed, effects) == MIMIC
    old = new = apparent = effects.share[c]
    if divides:
        apparent += effects.signed[c]
        new = apparent * (1.0 - uniform(rng)) if uniform(rng) < chance else apparent
    boost = new_boost = int(effects.boost[c])
    if prior.pooled[c] and uniform(rng) < _REBOOST:
        new_boost = int(uniform(rng) * prior.boosts.size)
    if new == old and new_boost == boost:
        return
    rate, others = rate_of(c, signed, effects), other_shares(prior, effects.share, c)
    change, products, centre = new - old, gram.products, prior.centre[c]
    norm = products[c, c] - 2.0 * products[c, demand] + products[demand, demand]
    ratio = change * (gram.score[c] - gram.score[demand] - 0.5 * norm * change)
    for share, level, sign in ((old, boost, -1.0), (new, new_boost, 1.0)):
        prior.centre[c] = centre * prior.boosts[level] / prior.boosts[boost]
        density = share_density(prior, c, share, effects.spread[0], others)
        density += log(prior.boost_chances[level] / share)
        if share < apparent:
            density += log(rate * apparent) - rate * (apparent - share)
        ratio += sign * density
    if not accept(ratio, rng):
        prior.centre[c] = centre
        return
    effects.boost[c] = new_boost
    if divides:
        effects.share[c], effects.signed[c] = new, apparent - new
        _set_slope(c, new, gram)
        _set_slope(demand, apparent - new, gram)


@step
def _slice_level(prior: SharePrior, effects: Effects, gram: Gram, rng: Generator) -> None:
    """Slice-sample the log of one factor on all pooled shares."""
    moving = gram.proposed_share
    for c in range(moving.size):
        moving[c] = gram.slopes[c] * prior.pooled[c]
    score, norm = dot(moving, gram.score), 0.0
    for c in range(moving.size):
        norm += moving[c] * dot(moving, gram.products[c])
    sums = other_shares(prior, effects.share, -1)

    low = -_BRACKET * uniform(rng)
    high = low + _BRACKET
    shift = height = 0.0
    for attempt in range(100):
        growth = exp(shift) - 1.0
        added = sums.pooled * growth
        density = growth * (score - 0.5 * norm * growth)
        density += total_density(prior, sums.pooled + added, sums.everything + added)
        if attempt == 0:
            height = density + log_uniform(rng)
        elif density > height:
            for c in range(moving.size):
                moving[c] = effects.share[c] * (1.0 + growth * prior.pooled[c])
            _adopt(moving, effects.alive, effects, gram)
            return
        elif shift < 0.0:
            low = shift
        else:
            high = shift
        shift = low + (high - low) * uniform(rng)


@step
def _move_spread(prior: SharePrior, effects: Effects, gram: Gram, rng: Generator) -> None:
    """Move the log spread by j: alone, and then carrying the channels along at the same total.

    The second move stretches the n - 1 free log ratios by e^j, so its Jacobian is e^((n - 1) j).
    """
    share, proposal = effects.share, gram.proposed_share
    sums = other_shares(prior, share, -1)
    current = pool_density(prior, share, effects.spread[0])
    for carry in range(2):
        jump = normal(rng) * 1.5 * prior.spread_width
        stretch = exp(jump)
        assign(proposal, 1.0, share)
        ratio = 0.0
        if carry:
            for c in range(share.size):
                if prior.pooled[c]:
                    relative = share[c] / (prior.centre[c] * sums.pooled)
                    proposal[c] = prior.centre[c] * exp(stretch * log(relative))
            rescale = sums.pooled / other_shares(prior, proposal, -1).pooled
            for c in range(share.size):
                proposal[c] *= rescale if prior.pooled[c] else 1.0
            ratio = (sums.pool_size - 1.0) * jump
            ratio += _likelihood_change(proposal, effects.alive, gram)
        density = pool_density(prior, proposal, effects.spread[0] * stretch)
        if accept(ratio + density - current, rng):
            _adopt(proposal, effects.alive, effects, gram)
            effects.spread[0], current = effects.spread[0] * stretch, density


@step
def _trade_with_twin(
    c: int, prior: SharePrior, effects: Effects, gram: Gram, rng: Generator
) -> None:
    """Move credit between two channels that look alike, which single moves do only by inches.

    Their sum, weighted by their columns' norms, stays. If one is dead, the two change places.
    """
    share, alive, products = effects.share, effects.alive, gram.products
    twin, closest = c, 0.5
    for other in range(share.size):
        correlation = products[c, other] / math.sqrt(products[c, c] * products[other, other])
        if other != c and correlation > closest:
            twin, closest = other, correlation
    if twin == c:
        return
    exchange = math.sqrt(products[c, c] / products[twin, twin])
    proposal, living, halfway = gram.proposed_share, gram.proposed_alive, gram.halfway
    assign(proposal, 1.0, share)
    assign(living, 1.0, alive)
    whole = share[c] * exchange + share[twin]
    part = share[c] * exchange / whole
    if alive[c] == alive[twin]:
        part += normal(rng) * 0.5 * uniform(rng)
    elif prior.dead_chance[c] == prior.dead_chance[twin]:
        part, living[c], living[twin] = 1.0 - part, alive[twin], alive[c]
    if not 0.0 < part < 1.0:
        return
    proposal[c], proposal[twin] = part * whole / exchange, (1.0 - part) * whole
    ratio = _likelihood_change(proposal, living, gram)
    # The prior's ratio for two changes is the product of its ratios for one after the other.
    assign(halfway, 1.0, share)
    for k in (c, twin) if proposal[c] < share[c] else (twin, c):
        others = other_shares(prior, halfway, k)
        ratio += share_density(prior, k, proposal[k], effects.spread[0], others)
        ratio -= share_density(prior, k, share[k], effects.spread[0], others)
        ratio += log(share[k] / proposal[k])
        halfway[k] = proposal[k]
    if accept(ratio, rng):
        _adopt(proposal, living, effects, gram)


@step
def _fill_gram(effects: Effects, regression: Regression, split: int, gram: Gram) -> None:
    """Overwrite `gram`, and add every term back to the residual."""
    features, flipped, channels = regression.features, regression.proposed, effects.share.size
    for k in range(len(features)):
        assign(flipped, 1.0, features[k])
        scale(flipped[split:], -1.0)
        dots(features, flipped, gram.products[k][: k + 1])
        for other in range(k):
            gram.products[other, k] = gram.products[k, other]
        gram.score[k] = dot(flipped, regression.residual)
    for k in range(len(features)):
        own = k < channels
        gram.slopes[k] = (
            effects.share[k] * effects.alive[k] if own else effects.signed[k - channels]
        )
        add(regression.residual, gram.slopes[k], features[k])


@step
def move_shares(
    rounds: int,
    prior: SharePrior,
    signed: SignedTerms,
    effects: Effects,
    regression: Regression,
    split: int,
    gram: Gram,
    rng: Generator,
) -> None:
    """Changes the shares, which are alive, their spread, the signed slopes and the residual."""
    channels, any_pooled = effects.share.size, prior.pooled_spend > 0.0
    _fill_gram(effects, regression, split, gram)
    for _ in range(rounds):
        if any_pooled:
            _slice_level(prior, effects, gram, rng)
        for c in range(channels):
            _slice_channel(c, prior, signed, effects, gram, rng)
            _divide_apparent_effect(c, prior, signed, effects, gram, rng)
        if any_pooled:
            _move_spread(prior, effects, gram, rng)
        for s in range(channels, effects.signed.size):
            k = channels + s
            _set_slope(k, 0.0, gram)
            score, norm = gram.score[k], gram.products[k, k]
            effects.signed[s] = draw_slope(
                signed.chance[s], rate_of(s, signed, effects), score, norm, rng
            )
            _set_slope(k, effects.signed[s], gram)
    for c in range(channels):
        _trade_with_twin(c, prior, effects, gram, rng)
    for k in range(gram.slopes.size):
        add(regression.residual, -gram.slopes[k], regression.features[k])
