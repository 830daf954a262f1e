"""Moves that only a panel needs: the shared shock, and each region's ROI."""

import math

from numpy.random import Generator

from uncurse.media.machine import add, assign, clear, dot, scale, step
from uncurse.media.model import Media, SharePrior
from uncurse.media.sampler.shares import accept, other_worths, worth_density
from uncurse.media.sampler.state import Effects, Shared, Work
from uncurse.stats.arrays import Floats

_ROUNDS = 3


@step
def draw_shared(shared: Shared, residual: Floats, rng: Generator) -> None:
    values, upper = shared.values, shared.factor
    pull = residual[residual.size - values.size :]
    for i in range(values.size - 1, -1, -1):
        rest = dot(values[i + 1 :], upper[i][i + 1 :])
        values[i] = (pull[i] + rng.standard_normal() - rest) / upper[i, i]


@step
def regional_inner(
    left: Floats, right: Floats, g: int, periods: int, columns: int, split: int
) -> float:
    """One region's part of the inner product of two features, given the shared quantities."""
    own, explained = g * periods, split + g * columns
    return dot(left[own : own + periods], right[own:]) - dot(
        left[explained : explained + columns], right[explained:]
    )


@step
def _likelihood_change(g: int, old: float, new: float, shared: Shared, misses: Floats) -> float:
    change = new - old
    total = change * (shared.evidence[1, g] - 0.5 * shared.evidence[0, g] * (new + old))
    for k in range(misses.size):
        moved = change * shared.lift_loading[k, g]
        total += moved * (misses[k] - 0.5 * moved)
    return float(total)


@step
def _set_factor(g: int, new: float, factors: Floats, shared: Shared, misses: Floats) -> None:
    for k in range(misses.size):
        misses[k] -= (new - factors[g]) * shared.lift_loading[k, g]
    factors[g] = new


@step
def _factor_density(factors: Floats, shift: float, spread: float, width: float) -> float:
    """Log-normal with mean one, and a half-normal spread, in terms of their logs."""
    density = math.log(spread) * (1 - factors.size) - 0.5 * spread * spread / (width * width)
    for g in range(factors.size):
        standard = (math.log(factors[g]) - shift) / spread + 0.5 * spread
        density -= 0.5 * standard * standard
    return density


@step
def _move_each_region(
    factors: Floats, spread: float, shared: Shared, misses: Floats, rng: Generator
) -> None:
    for g in range(factors.size):
        old = math.log(factors[g]) / spread + 0.5 * spread
        length = min(1.0, 2.5 / math.sqrt(1.0 + spread * spread * shared.evidence[0, g]))
        new = math.sqrt(1.0 - length * length) * old + length * rng.standard_normal()
        factor = math.exp(spread * (new - 0.5 * spread))
        if accept(_likelihood_change(g, factors[g], factor, shared, misses), rng):
            _set_factor(g, factor, factors, shared, misses)


@step
def _stretch_regions(
    factors: Floats,
    spread: float,
    width: float,
    shared: Shared,
    misses: Floats,
    saved: Floats,
    rng: Generator,
) -> float:
    """Move the spread and carry the regions along, which mixes where their data is weak."""
    new = spread * math.exp(rng.standard_normal() * rng.random())
    log_ratio = math.log(new / spread) - 0.5 * (new * new - spread * spread) / (width * width)
    assign(saved, 1.0, factors)
    for g in range(factors.size):
        factor = math.exp(new * (math.log(factors[g]) / spread + 0.5 * (spread - new)))
        log_ratio += _likelihood_change(g, factors[g], factor, shared, misses)
        _set_factor(g, factor, factors, shared, misses)
    if new > 1e-4 and accept(log_ratio, rng):
        return new
    for g in range(factors.size):
        _set_factor(g, saved[g], factors, shared, misses)
    return spread


@step
def update_regions(
    c: int,
    effects: Effects,
    media: Media,
    prior: SharePrior,
    shared: Shared,
    periods: int,
    work: Work,
    rng: Generator,
) -> None:
    """Update one channel's regional factors, their spread, and the mean that they vary around."""
    regions, columns, _ = shared.loading.shape
    points = regions * periods
    split = points + media.lift.size
    features, residual = work.features[c], work.features[len(work.features) - 1]
    factors, share = effects.regional[c], effects.worth[c] * effects.alive[c]
    misses, before = residual[points:split], work.scratch[1][:regions]

    assign(before, 1.0, factors)
    for g in range(regions):
        unit = share / factors[g]
        norm = unit * unit * regional_inner(features, features, g, periods, columns, split)
        pull = unit * regional_inner(features, residual, g, periods, columns, split)
        shared.evidence[0, g], shared.evidence[1, g] = max(norm, 0.0), pull + norm * factors[g]
    for k in range(misses.size):
        clear(shared.lift_loading[k])
    for s in range(len(media.segments)):
        test, region = media.segments[s, 0], media.segments[s, 2]
        shared.lift_loading[test, region] += share * work.column[c, points + s]

    spread, width = effects.regional_spread[c], prior.regional_spread
    for _ in range(_ROUNDS):
        _move_each_region(factors, spread, shared, misses, rng)
        saved = work.scratch[2][:regions]
        spread = _stretch_regions(factors, spread, width, shared, misses, saved, rng)

    # Move the mean and the spread under fixed regional ROIs, which mixes where data is strong.
    others = other_worths(prior, effects.worth, c)
    shift, current = 0.0, -math.inf
    for attempt in range(2 * _ROUNDS + 1):
        jump = 2.0 * rng.standard_normal() / math.sqrt(regions) if attempt else 0.0
        new_shift = shift + jump * spread * (attempt % 2)
        new_spread = spread * math.exp(0.7 * jump * (1 - attempt % 2))
        density = _factor_density(factors, new_shift, new_spread, width)
        density += worth_density(
            prior, c, effects.worth[c] * math.exp(new_shift), effects.pool[1], others
        )
        if new_spread > 1e-4 and accept(density - current, rng):
            shift, spread, current = new_shift, new_spread, density

    effects.regional_spread[c] = spread
    effects.worth[c] *= math.exp(shift)
    for g in range(regions):
        growth = factors[g] / before[g]
        factors[g] *= math.exp(-shift)
        for start, length in ((g * periods, periods), (split + g * columns, columns)):
            part = features[start : start + length]
            add(residual[start : start + length], share * (1.0 - growth), part)
            scale(part, growth * math.exp(-shift))


@step
def add_own_evidence(
    effects: Effects, columns: int, periods: int, split: int, features: Floats, equations: Floats
) -> None:
    """Add this draw to each region's own normal equations, (regions, channels, channels + 1)."""
    channels, regions = effects.regional.shape
    for g in range(regions):
        for c in range(channels):
            own = features[c]
            pull = regional_inner(own, features[channels + 1], g, periods, columns, split)
            for other in range(channels):
                product = regional_inner(own, features[other], g, periods, columns, split)
                pull += product * effects.worth[other] * effects.alive[other]
                equations[g, c, other] += product / (
                    effects.regional[c, g] * effects.regional[other, g]
                )
            equations[g, c, channels] += pull / effects.regional[c, g]
