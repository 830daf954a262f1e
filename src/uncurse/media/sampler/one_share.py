"""Move one channel's log share, with its being alive and its hidden demand summed out.

Both moves work in the quantile u of a Student t with two degrees of freedom, placed on the prior
(Heiner and others 2024). That t has the density (2 u (1 - u))^1.5, so one step can cross the prior.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.model import SharePrior, SignedTerms
from uncurse.media.sampler.chance import accept, log_uniform, normal, uniform
from uncurse.media.sampler.shares import Others, other_shares, share_density
from uncurse.media.sampler.signed import log_add, log_marginal, rate_of
from uncurse.media.sampler.state import Effects, Gram
from uncurse.media.vectors import exp, log

_JUMPS = 3
_NEAR, _BELOW = 0.35, 0.2
"""The chances of an offer near the apparent effect, and evenly below it. The t makes the rest."""


class _Given(NamedTuple):
    """All that the share's law depends on."""

    c: int
    score: float
    norm: float
    cross: float
    demand_score: float
    demand_norm: float
    chance: float
    rate: float
    dead: float
    """The log weight of a dead channel, whatever its share."""
    spread: float
    others: Others
    middle: float
    width: float
    """Of the t."""


class _Point(NamedTuple):
    share: float
    place: float
    density: float
    """Of u, in logs, as is the chance of being `alive`."""
    alive: float


@step
def _point(share: float, place: float, given: _Given, prior: SharePrior) -> _Point:
    demand_score = given.demand_score - share * given.cross
    living = share * (given.score - 0.5 * given.norm * share)
    living += log_marginal(given.chance, given.rate, demand_score, given.demand_norm)
    either = living if living > given.dead + 30.0 else log_add(living, given.dead)
    density = either + share_density(prior, given.c, share, given.spread, given.others)
    return _Point(share, place, density - 1.5 * log(place * (1.0 - place)), living - either)


@step
def _place_of(share: float, given: _Given) -> float:
    standard = log(share / given.middle) / given.width
    return 0.5 + 0.5 * standard / math.sqrt(2.0 + standard * standard)


@step
def _share_at(place: float, given: _Given) -> float:
    standard = (place - 0.5) * math.sqrt(2.0 / (place * (1.0 - place)))
    return given.middle * exp(given.width * standard)


@step
def _slice(start: _Point, given: _Given, prior: SharePrior, rng: Generator) -> _Point:
    """Neal (2003), shrinking from the whole of (0, 1)."""
    low, high, height = 0.0, 1.0, start.density + log_uniform(rng)
    for _ in range(100):
        place = low + (high - low) * uniform(rng)
        point = _point(_share_at(place, given), place, given, prior)
        if point.density > height:
            return point
        low, high = (place, high) if place < start.place else (low, place)
    return start


@step
def _over_offers(point: _Point, apparent: float, error: float, width: float) -> float:
    """The log of the point's density over that of `_jump`'s offers, both in u."""
    standard, twice = (point.share - apparent) / error, 2.0 * point.place * (1.0 - point.place)
    near = exp(-0.5 * standard * standard) / (error * math.sqrt(2.0 * math.pi))
    offered = _NEAR * near + _BELOW * (point.share < apparent) / apparent
    stretch = point.share * width / (twice * math.sqrt(twice))
    return point.density - log(1.0 - _NEAR - _BELOW + offered * stretch)


@step
def _jump(point: _Point, given: _Given, prior: SharePrior, rng: Generator) -> _Point:
    """A known apparent effect makes a narrow peak, which slices seldom find or leave. So offer the
    channel all of it, a part with the rest left to demand, or any share, as if it were dead."""
    error = 1.0 / math.sqrt(max(given.norm, 1e-12))
    apparent = max(given.score * error * error, error)
    weight = _over_offers(point, apparent, error, given.width)
    for _ in range(_JUMPS):
        sort, place = uniform(rng), uniform(rng)
        if sort < _NEAR + _BELOW:
            share = apparent + error * normal(rng) if sort < _NEAR else apparent * place
            if not share > 0.0:
                continue
            place = _place_of(share, given)
        else:
            share = _share_at(place, given)
        offer = _point(share, place, given, prior)
        new_weight = _over_offers(offer, apparent, error, given.width)
        if accept(new_weight - weight, rng):
            point, weight = offer, new_weight
    return point


@step
def move_share(
    c: int,
    jumping: bool,
    prior: SharePrior,
    signed: SignedTerms,
    effects: Effects,
    gram: Gram,
    rng: Generator,
) -> None:
    """Changes the share, and draws whether it is alive. In `gram`, the slopes of the channel and of
    its demand must be zero."""
    demand, products, spread = effects.share.size + c, gram.products, effects.spread[0]
    chance, rate = signed.chance[c], rate_of(c, signed, effects)
    others, dead = other_shares(prior, effects.share, c), -math.inf
    if prior.dead_chance[c] > 0.0:
        dead = log(prior.dead_chance[c] / (1.0 - prior.dead_chance[c]))
        dead += log_marginal(chance, rate, gram.score[demand], products[demand, demand])
    middle, width = prior.centre[c], prior.width[c]
    if prior.pooled[c] and others.pool_size > 1.0:
        middle *= others.relative / (others.pool_size - 1.0)
        width = spread * max(spread, 1.0)
    given = _Given(
        c, gram.score[c], products[c, c], products[c, demand], gram.score[demand],
        products[demand, demand], chance, rate, dead, spread, others, middle, width,
    )  # fmt: skip
    point = _point(effects.share[c], _place_of(effects.share[c], given), given, prior)
    point = _jump(point, given, prior, rng) if jumping else _slice(point, given, prior, rng)
    effects.share[c], effects.alive[c] = point.share, accept(point.alive, rng)
