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
from uncurse.media.model import SharePrior, SignedTerms
from uncurse.media.sampler.chance import accept, log_uniform, normal, uniform
from uncurse.media.sampler.one_share import move_share
from uncurse.media.sampler.shares import other_shares, pool_density, share_density, total_density
from uncurse.media.sampler.signed import draw_slope, mimicry, rate_of
from uncurse.media.sampler.state import Effects, Gram, Regression
from uncurse.media.vectors import add, assign, clear, dot, dots, exp, log, scale
from uncurse.stats.arrays import Floats

_REBOOST, _OFFERED, _SPARING = 0.4, 0.2, 0.7
"""How often a move offers another boost, offers a first one, and spares known channels."""
_PEAKED, _KNOWN = 0.15, 0.4
"""The couplings above which the data shows a channel's apparent effect, and knows it."""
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
def _draw_signed(s: int, signed: SignedTerms, effects: Effects, gram: Gram, rng: Generator) -> None:
    k = effects.share.size + s
    _set_slope(k, 0.0, gram)
    score, norm = gram.score[k], gram.products[k, k]
    effects.signed[s] = draw_slope(signed.chance[s], rate_of(s, signed, effects), score, norm, rng)
    _set_slope(k, effects.signed[s], gram)


@step
def _reboost(c: int, prior: SharePrior, effects: Effects, rng: Generator) -> None:
    """Offer a channel another boost at the same share. Changes `prior.centre[c]` with it."""
    old, new = int(effects.boost[c]), int(uniform(rng) * prior.boosts.size)
    if new == old:
        return
    share, spread, centre = effects.share[c], effects.spread[0], prior.centre[c]
    others = other_shares(prior, effects.share, c)
    ratio = log(prior.boost_chances[new] / prior.boost_chances[old])
    ratio -= share_density(prior, c, share, spread, others)
    prior.centre[c] = centre * prior.boosts[new] / prior.boosts[old]
    if accept(ratio + share_density(prior, c, share, spread, others), rng):
        effects.boost[c] = new
    else:
        prior.centre[c] = centre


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
            _set_slope(c, 0.0, gram)
            _set_slope(channels + c, 0.0, gram)
            move_share(c, coupling[c] > _PEAKED, prior, signed, effects, gram, rng)
            _set_slope(c, effects.share[c] * effects.alive[c], gram)
            _draw_signed(c, signed, effects, gram, rng)
            if prior.pooled[c] and uniform(rng) < _REBOOST:
                _reboost(c, prior, effects, rng)
            _stand_out(c, prior, effects, gram, rng)
        if any_pooled:
            _move_spread(prior, effects, gram, rng)
        for s in range(channels, effects.signed.size):
            _draw_signed(s, signed, effects, gram, rng)
    for c in range(channels):
        _trade_with_twin(c, prior, effects, gram, rng)
    for k in range(gram.slopes.size):
        if gram.slopes[k] != gram.earlier_slopes[k]:
            add(
                regression.residual, gram.earlier_slopes[k] - gram.slopes[k], regression.features[k]
            )
