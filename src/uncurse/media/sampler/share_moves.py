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
from uncurse.media.sampler.signed import (
    column_of,
    draw_slope,
    log_add,
    log_marginal,
    mimicry,
    rate_of,
)
from uncurse.media.sampler.state import Effects, Gram, Regression
from uncurse.media.vectors import add, assign, clear, dot, dots, exp, log, scale
from uncurse.stats.arrays import Floats

_REBOOST, _OFFERED, _SPARING = 0.4, 0.2, 0.7
"""How often a move offers another boost, offers a first one, and spares known channels."""
_KNOWN = 0.4
"""The coupling above which the data knows a channel's apparent effect."""
_MIRROR = -0.3
_BRACKET = 7.0
"""The width of the level's first interval, in logs."""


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
    out. Those two are then drawn afresh.

    The slice is taken in the quantile u of a Student t with two degrees of freedom, placed on the
    prior, so that one step can cross it (Heiner and others 2024). Its density is (u (1 - u))^1.5.
    """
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

    middle, width, spread = prior.centre[c], prior.width[c], effects.spread[0]
    if prior.pooled[c] and others.pool_size > 1.0:
        middle *= others.relative / (others.pool_size - 1.0)
        width = spread * max(spread, 1.0)
    share = effects.share[c]
    standard = log(share / middle) / width
    start = place = 0.5 + 0.5 * standard / math.sqrt(2.0 + standard * standard)
    low, high, height = 0.0, 1.0, 0.0
    for attempt in range(100):
        odds = place * (1.0 - place)
        if attempt:
            share = middle * exp(width * (place - 0.5) * math.sqrt(2.0 / odds))
        living = share * (score - 0.5 * norm * share)
        living += log_marginal(chance, rate, demand_score - share * cross, demand_norm)
        either = living if living > dead + 30.0 else log_add(living, dead)
        density = either + share_density(prior, c, share, spread, others) - 1.5 * log(odds)
        if attempt == 0:
            height = density + log_uniform(rng)
        elif density > height:
            effects.share[c], effects.alive[c] = share, accept(living - either, rng)
            break
        elif place < start:
            low = place
        else:
            high = place
        place = low + (high - low) * uniform(rng)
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
def _stand_out(c: int, prior: SharePrior, effects: Effects, gram: Gram, rng: Generator) -> None:
    """Offer a channel a boost, or take its boost away, and let the pool's level make room.

    Every share keeps its place in the pool. The level changes so that the channel's own share
    stays, which suits one that the data knows, or so that the total does.
    """
    old, kinds = int(effects.boost[c]), prior.boosts.size - 1
    if not (prior.pooled[c] and kinds) or (old == 0 and uniform(rng) > _OFFERED):
        return
    new = 0 if old else 1 + int(uniform(rng) * kinds)
    factor, before = prior.boosts[new] / prior.boosts[old], other_shares(prior, effects.share, -1)
    level, proposal = 1.0 / factor, gram.proposed_share
    if uniform(rng) < 0.5:
        level = before.pooled / (before.pooled + (factor - 1.0) * effects.share[c])
    for other in range(proposal.size):
        proposal[other] = effects.share[other] * (level if prior.pooled[other] else 1.0)
    proposal[c] *= factor
    after, offered = other_shares(prior, proposal, -1), _OFFERED / kinds
    ratio = log(
        prior.boost_chances[new] / prior.boost_chances[old] * (offered if old else 1 / offered)
    )
    ratio += total_density(prior, after.pooled, after.everything)
    ratio -= total_density(prior, before.pooled, before.everything)
    if accept(ratio + _likelihood_change(proposal, effects.alive, gram), rng):
        _adopt(proposal, effects.alive, effects, gram)
        effects.boost[c] = new
        prior.centre[c] *= factor


@step
def _slice_level(
    coupling: Floats,
    prior: SharePrior,
    signed: SignedTerms,
    effects: Effects,
    gram: Gram,
    rng: Generator,
) -> None:
    """Slice-sample the log of one factor on the pooled shares.

    A channel whose apparent effect the data knows would pin that factor. So most of the time such
    a channel trades with the demand that mimics it or, if none does, stays behind.
    """
    channels, direction, moves = effects.share.size, gram.direction, gram.proposed_alive
    sparing, most = uniform(rng) < _SPARING, math.inf
    count = relative = total = rates = 0.0
    clear(direction)
    for c in range(channels):
        known = sparing and coupling[c] > _KNOWN and effects.alive[c] > 0.0
        trades = known and mimicry(c, signed, effects) > 0.0
        moves[c] = prior.pooled[c] and (trades or not known)
        if moves[c]:
            direction[c], count, total = gram.slopes[c], count + 1.0, total + effects.share[c]
            relative += effects.share[c] / prior.centre[c]
            if trades:
                direction[channels + c] = -gram.slopes[c]
                most = min(most, effects.signed[c] / gram.slopes[c])
                rates += rate_of(c, signed, effects) * gram.slopes[c]
    score, norm = dot(direction, gram.score) + rates, 0.0
    for k in range(direction.size):
        norm += direction[k] * dot(direction, gram.products[k]) if direction[k] else 0.0
    sums = other_shares(prior, effects.share, -1)
    shape = 1.0 / (effects.spread[0] * effects.spread[0])

    low = -_BRACKET * uniform(rng)
    high = min(low + _BRACKET, log(1.0 + min(most, 1e9)))
    shift = height = 0.0
    for attempt in range(100 if count else 0):
        growth = exp(shift) - 1.0
        density = growth * (score - 0.5 * norm * growth)
        density += shape * (count * shift - sums.pool_size * log(sums.relative + relative * growth))
        added = total * growth
        density += total_density(prior, sums.pooled + added, sums.everything + added)
        if attempt == 0:
            height = density + log_uniform(rng)
        elif density > height and growth < most:
            for c in range(channels):
                effects.share[c] *= 1.0 + growth * moves[c]
                _set_slope(c, effects.share[c] * effects.alive[c], gram)
                if direction[channels + c]:
                    effects.signed[c] += growth * direction[channels + c]
                    _set_slope(channels + c, effects.signed[c], gram)
            return
        elif shift < 0.0:
            low = shift
        else:
            high = shift
        shift = low + (high - low) * uniform(rng)


@step
def _move_spread(prior: SharePrior, effects: Effects, gram: Gram, rng: Generator) -> None:
    """Move the log spread by j, to a draw from its prior: alone, and then carrying the channels
    along at the same total.

    The second move stretches the n - 1 free log ratios by e^j, so its Jacobian is e^((n - 1) j).
    """
    share, proposal = effects.share, gram.proposed_share
    sums = other_shares(prior, share, -1)
    current = pool_density(prior, share, effects.spread[0])
    for carry in range(2):
        old, new = log(effects.spread[0] / prior.spread_centre) / prior.spread_width, normal(rng)
        new = _MIRROR * old + math.sqrt(1.0 - _MIRROR * _MIRROR) * new
        jump, ratio = (new - old) * prior.spread_width, 0.5 * (new * new - old * old)
        stretch = exp(jump)
        assign(proposal, 1.0, share)
        if carry:
            for c in range(share.size):
                if prior.pooled[c]:
                    relative = share[c] / (prior.centre[c] * sums.pooled)
                    proposal[c] = prior.centre[c] * exp(stretch * log(relative))
            rescale = sums.pooled / other_shares(prior, proposal, -1).pooled
            for c in range(share.size):
                proposal[c] *= rescale if prior.pooled[c] else 1.0
            ratio += (sums.pool_size - 1.0) * jump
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
def fill_gram(effects: Effects, regression: Regression, split: int, gram: Gram) -> None:
    """Overwrite `gram`."""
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


@step
def move_shares(
    rounds: int,
    coupling: Floats,
    prior: SharePrior,
    signed: SignedTerms,
    effects: Effects,
    regression: Regression,
    gram: Gram,
    rng: Generator,
) -> None:
    """Changes the shares, which are alive, their spread, the signed slopes and the residual."""
    channels, any_pooled = effects.share.size, prior.pooled_spend > 0.0
    assign(gram.earlier_slopes, 1.0, gram.slopes)
    for _ in range(rounds):
        if any_pooled:
            _slice_level(coupling, prior, signed, effects, gram, rng)
        for c in range(channels):
            _slice_channel(c, prior, signed, effects, gram, rng)
            _divide_apparent_effect(c, prior, signed, effects, gram, rng)
            _stand_out(c, prior, effects, gram, rng)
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
        if gram.slopes[k] != gram.earlier_slopes[k]:
            add(
                regression.residual, gram.earlier_slopes[k] - gram.slopes[k], regression.features[k]
            )
