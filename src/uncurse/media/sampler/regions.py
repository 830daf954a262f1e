"""Moves that only a panel needs: the shared shock, and each region's ROI."""

import math

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.model import LiftArms, SharePrior, Shrinkage, SignedTerms
from uncurse.media.sampler.chance import accept, normal, uniform
from uncurse.media.sampler.shares import other_shares, share_density
from uncurse.media.sampler.signed import mimicry, rate_of
from uncurse.media.sampler.smoothness import move_smoothness
from uncurse.media.sampler.state import (
    Collapse,
    Effects,
    RegionalWork,
    Regression,
    Scales,
    Shared,
    SmoothWork,
)
from uncurse.media.sampler.triangular import solve_back
from uncurse.media.vectors import add, assign, clear, dot, scale, subtract
from uncurse.stats.arrays import Floats

_ROUNDS = 3


@step
def draw_shared(
    shared: Shared,
    residual: Floats,
    basis: Floats,
    rescaling: bool,
    prior: Shrinkage,
    scales: Scales,
    work: SmoothWork,
    coefficients: Floats,
    error: Floats,
    rng: Generator,
) -> None:
    """Draw the shock into the last row of `error`, and the shared `coefficients`. Take both out of
    the other rows, which hold the regions' outcomes."""
    regions, columns, periods = basis.shape
    values, upper, root = shared.values, shared.factor, shared.loading
    score = residual[residual.size - values.size :]
    for i in range(values.size):
        values[i] = score[i] + normal(rng)
    if rescaling:
        # The coefficients come last, so the factor's corner is that of their marginal precision.
        for j in range(columns):
            clear(root[j])
            root[j, periods + j] = 1.0
            for k in range(j):
                add(root[j], -upper[periods + k, periods + j], root[k])
            scale(root[j], 1.0 / upper[periods + j, periods + j])
        drawn = values[periods : periods + columns]
        move_smoothness(root, periods, score[periods:], drawn, prior, scales, work, rng)
    solve_back(upper, values)
    assign(coefficients, 1.0, values[periods:])
    assign(error[regions], 1.0, values)
    for g in range(regions):
        add(error[g], -1.0, values)
        subtract(error[g], coefficients, basis[g], 0)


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
def _likelihood_change(g: int, old: float, new: float, work: RegionalWork, misses: Floats) -> float:
    change = new - old
    total = change * (work.score[g] - 0.5 * work.precision[g] * (new + old))
    for k in range(misses.size):
        moved = change * work.lift_loading[k, g]
        total += moved * (misses[k] - 0.5 * moved)
    return float(total)


@step
def _set_factor(g: int, new: float, factors: Floats, work: RegionalWork, misses: Floats) -> None:
    for k in range(misses.size):
        misses[k] -= (new - factors[g]) * work.lift_loading[k, g]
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
    factors: Floats, spread: float, work: RegionalWork, misses: Floats, rng: Generator
) -> None:
    for g in range(factors.size):
        old = math.log(factors[g]) / spread + 0.5 * spread
        length = min(1.0, 2.5 / math.sqrt(1.0 + spread * spread * work.precision[g]))
        new = math.sqrt(1.0 - length * length) * old + length * normal(rng)
        factor = math.exp(spread * (new - 0.5 * spread))
        if accept(_likelihood_change(g, factors[g], factor, work, misses), rng):
            _set_factor(g, factor, factors, work, misses)


@step
def _stretch_regions(
    factors: Floats,
    spread: float,
    width: float,
    work: RegionalWork,
    misses: Floats,
    rng: Generator,
) -> float:
    """Move the spread and carry the regions along, which mixes where their data is weak."""
    new = spread * math.exp(normal(rng) * uniform(rng))
    log_ratio = math.log(new / spread) - 0.5 * (new * new - spread * spread) / (width * width)
    saved = work.saved
    assign(saved, 1.0, factors)
    for g in range(factors.size):
        factor = math.exp(new * (math.log(factors[g]) / spread + 0.5 * (spread - new)))
        log_ratio += _likelihood_change(g, factors[g], factor, work, misses)
        _set_factor(g, factor, factors, work, misses)
    if new > 1e-4 and accept(log_ratio, rng):
        return new
    for g in range(factors.size):
        _set_factor(g, saved[g], factors, work, misses)
    return spread


@step
def move_regions(
    c: int,
    arms: LiftArms,
    prior: SharePrior,
    signed: SignedTerms,
    effects: Effects,
    column: Floats,
    collapse: Collapse,
    regression: Regression,
    work: RegionalWork,
    rng: Generator,
) -> None:
    """Move one channel's regional factors, their spread, and the mean that they vary around.

    Given the shared quantities, regions are tied together only by lift tests. The channel's
    regional features and the residual are kept in step.
    """
    regions, columns, _ = collapse.factor.shape
    periods, split = collapse.diagonal.shape[1], collapse.split
    points = regions * periods
    features, residual = regression.features[c], regression.residual
    factors, share = effects.regional[c], effects.share[c] * effects.alive[c]
    mimic = mimicry(c, signed, effects)
    misses, before = residual[points:split], work.before

    assign(before, 1.0, factors)
    for g in range(regions):
        unit = (share + mimic) / factors[g]
        norm = unit * unit * regional_inner(features, features, g, periods, columns, split)
        score = unit * regional_inner(features, residual, g, periods, columns, split)
        work.precision[g], work.score[g] = max(norm, 0.0), score + norm * factors[g]
    for k in range(misses.size):
        clear(work.lift_loading[k])
    for a in range(arms.test.size):
        work.lift_loading[arms.test[a], arms.region[a]] += share * column[points + a]

    spread, width = effects.regional_spread[c], prior.regional_spread
    for _ in range(_ROUNDS):
        _move_each_region(factors, spread, work, misses, rng)
        spread = _stretch_regions(factors, spread, width, work, misses, rng)

    # Move the mean and the spread under fixed regional ROIs, which mixes where data is strong.
    others = other_shares(prior, effects.share, c)
    shift, current = 0.0, -math.inf
    for attempt in range(2 * _ROUNDS + 1):
        jump = 2.0 * normal(rng) / math.sqrt(regions) if attempt else 0.0
        new_shift = shift + jump * spread * (attempt % 2)
        new_spread = spread * math.exp(0.7 * jump * (1 - attempt % 2))
        density = _factor_density(factors, new_shift, new_spread, width)
        density += share_density(
            prior, c, effects.share[c] * math.exp(new_shift), effects.spread[0], others
        )
        if mimic:  # It scales with the mean too, and its prior is exponential.
            density += new_shift - rate_of(c, signed, effects) * mimic * math.exp(new_shift)
        if new_spread > 1e-4 and accept(density - current, rng):
            shift, spread, current = new_shift, new_spread, density

    effects.regional_spread[c] = spread
    effects.share[c] *= math.exp(shift)
    effects.signed[c] += mimic * (math.exp(shift) - 1.0)
    for g in range(regions):
        growth = factors[g] / before[g]
        factors[g] *= math.exp(-shift)
        for start, length in ((g * periods, periods), (split + g * columns, columns)):
            part = features[start : start + length]
            add(residual[start : start + length], (share + mimic) * (1.0 - growth), part)
            scale(part, growth * math.exp(-shift))


@step
def add_own_evidence(
    effects: Effects, collapse: Collapse, regression: Regression, equations: Floats
) -> None:
    """Add this draw to each region's own normal equations, (regions, channels, channels + 1)."""
    channels, regions = effects.regional.shape
    columns, periods = collapse.factor.shape[1], collapse.diagonal.shape[1]
    features, split = regression.features, collapse.split
    for g in range(regions):
        for c in range(channels):
            own = features[c]
            score = regional_inner(own, regression.residual, g, periods, columns, split)
            for other in range(channels):
                product = regional_inner(own, features[other], g, periods, columns, split)
                score += product * effects.share[other] * effects.alive[other]
                equations[g, c, other] += product / (
                    effects.regional[c, g] * effects.regional[other, g]
                )
            equations[g, c, channels] += score / effects.regional[c, g]
