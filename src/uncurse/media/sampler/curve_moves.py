"""Metropolis moves on a channel's carryover, saturation, tail and drift.

The baseline and the channel's hidden demand are integrated out. With x the features of the
channel's column, z those of its hidden demand, and r those of the outcome less all other terms, the
log likelihood of a share s is

    s <x, r> - s^2 <x, x> / 2 + log_marginal(<z, r> - s <x, z>, <z, z>).

A new curve changes the column's norm, and the data would have the share undo that: the ridge that
slows NUTS. So a move multiplies the share by the ratio of norms to the power `coupling`. That is a
shift of the log share which the reverse move undoes, so it needs no Jacobian.
"""

from typing import NamedTuple

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.curves import respond
from uncurse.media.model import (
    CARRYOVER,
    DRIFT,
    MIMIC,
    SATURATION,
    CurvePrior,
    DriftPrior,
    Media,
    SharePrior,
    SignedTerms,
)
from uncurse.media.sampler.chance import accept, pick
from uncurse.media.sampler.collapse import inner, project
from uncurse.media.sampler.columns import curve_at, effectiveness_at, scale_column
from uncurse.media.sampler.proposals import Proposals, drift_density, propose_block, propose_drift
from uncurse.media.sampler.shares import other_shares, share_density
from uncurse.media.sampler.signed import column_of, draw_slope, log_marginal, rate_of
from uncurse.media.sampler.state import Collapse, Columns, Effects, Regression, Shapes, Shared
from uncurse.media.vectors import add, assign, clear, dot, exp, log
from uncurse.stats.arrays import Floats

_SMALLEST_NORM = 1e-12


class _Products(NamedTuple):
    """<x, x>, <x, r>, <x, z>, <z, r> and <z, z>."""

    norm: float
    score: float
    cross: float
    demand_score: float
    demand_norm: float


@step
def _products(
    column: Floats,
    demand: Floats,
    fixed: tuple[float, float],
    mimics: bool,
    residual: Floats,
    lifts: int,
    split: int,
) -> _Products:
    """`fixed` is <z, r> and <z, z>, unless z mimics x: then it is x without its lifts."""
    norm, score = max(inner(column, column, split), _SMALLEST_NORM), inner(column, residual, split)
    if not mimics:
        return _Products(norm, score, inner(column, demand, split), fixed[0], fixed[1])
    tested = column[lifts:split]
    untested = norm - dot(tested, tested)
    return _Products(norm, score, untested, score - dot(tested, residual[lifts:]), untested)


@step
def _log_likelihood(slope: float, sums: _Products, chance: float, rate: float) -> float:
    rest = log_marginal(chance, rate, sums.demand_score - slope * sums.cross, sums.demand_norm)
    return slope * (sums.score - 0.5 * sums.norm * slope) + rest


@step
def _copy_shapes(source: Shapes, row: int, target: Shapes, target_row: int) -> None:
    for block in range(3):
        target.variants[target_row, block] = source.variants[row, block]
        for k in range(2):
            target.coordinates[target_row, block, k] = source.coordinates[row, block, k]
    for j in range(source.drift.shape[1]):
        target.drift[target_row, j] = source.drift[row, j]
    target.pace[target_row] = source.pace[row]


@step
def _move_pace(c: int, prior: DriftPrior, shapes: Shapes, rng: Generator) -> None:
    """Offer a pace from the prior with the drift fixed, which the likelihood does not notice."""
    old, new = int(shapes.pace[c]), pick(prior.pace_chances, rng)
    drift = shapes.drift[c]
    if accept(drift_density(prior, drift, new) - drift_density(prior, drift, old), rng):
        shapes.pace[c] = new


@step
def _log_leaning(c: int, block: int, prior: CurvePrior, variants: Floats) -> float:
    """The log factor on channel c's odds of a shared variant, given the other channels' variants.

    Under the leaning f, a channel whose shared variants have the chance p takes one with the chance
    f p / (1 - p + f p). Summing the leaning out gives the mean of f, weighted by the
    product over its kin of f^[it has one, and is not c] / (1 - p + f p).
    """
    shared, weights, factors = prior.shared[block], 1e-300, 1e-300
    for leaning in prior.leanings:
        weight = 1.0
        for other in range(len(variants)):
            if prior.kin[other] != prior.kin[c]:
                continue
            chance = dot(prior.chances[other, block], shared)
            has = other != c and shared[int(variants[other, block])] > 0
            weight *= (leaning if has else 1.0) / (1.0 + chance * (leaning - 1.0))
        weights, factors = weights + weight, factors + weight * leaning
    return log(factors / weights)


@step
def move_curves(
    c: int,
    turn: int,
    media: Media,
    observed: Floats,
    tail_start: int,
    curve_prior: CurvePrior,
    drift_prior: DriftPrior,
    share_prior: SharePrior,
    signed: SignedTerms,
    proposals: Proposals,
    shapes: Shapes,
    effects: Effects,
    columns: Columns,
    offer: Shapes,
    offered: Columns,
    collapse: Collapse,
    shared: Shared | None,
    regression: Regression,
    rng: Generator,
) -> None:
    """Changes row c of `shapes`, `columns` and the features, its share and its hidden demand's
    slope, and the residual. `offer` and `offered` are overwritten."""
    split, residual, candidate = collapse.split, regression.residual, regression.proposed
    current, demand = regression.features[c], regression.features[effects.share.size + c]
    chance, rate, lags = signed.chance[c], rate_of(c, signed, effects), columns.lag_weights.size
    alive, spread = effects.alive[c], effects.spread[0]
    others = other_shares(share_prior, effects.share, c)

    slope = effects.share[c] * alive
    add(residual, slope, current)
    add(residual, effects.signed[c], demand)
    mimics, lifts = column_of(c, signed, effects) == MIMIC, split - media.lift.size
    fixed = (inner(demand, residual, split), inner(demand, demand, split))
    sums = _products(current, demand, fixed, mimics, residual, lifts, split)
    density = _log_likelihood(slope, sums, chance, rate)
    density += share_density(share_prior, c, effects.share[c], spread, others)
    curve = curve_at(curve_prior, c, shapes.coordinates[c], shapes.variants[c])

    for move in range(turn * proposals.moves[c], (turn + 1) * proposals.moves[c]):
        blocks = proposals.schedule[move % proposals.schedule.size]
        _copy_shapes(shapes, c, offer, 0)
        place, variants, log_ratio = offer.coordinates[0], offer.variants[0], 0.0
        for block in range(DRIFT):
            if blocks >> block & 1:
                chances = curve_prior.chances[c, block]
                had = curve_prior.shared[block, int(variants[block])]
                log_ratio += propose_block(
                    c, block, place[block], variants, chances, proposals.curves, rng
                )
                gained = curve_prior.shared[block, int(variants[block])] - had
                if gained:
                    log_ratio += gained * _log_leaning(c, block, curve_prior, shapes.variants)
        new = curve_at(curve_prior, c, place, variants)
        drifts = blocks >> DRIFT & 1
        reshapes = blocks & (1 << CARRYOVER | 1 << SATURATION)
        if not (drifts or reshapes or curve.tail_share or new.tail_share):
            if accept(log_ratio, rng):  # Neither has a tail, so the column stays.
                _copy_shapes(offer, 0, shapes, c)
            continue

        heights, response = columns.effectiveness[c], columns.response[c]
        stocked = not (blocks >> CARRYOVER & 1 or curve.saturates_first or new.saturates_first)
        if drifts:
            mean, root = proposals.drift_mean[c], proposals.drift_root[c]
            log_ratio += propose_drift(
                offer.drift[0], offer.pace, drift_prior, mean, root, proposals.curves.caution, rng
            )
            heights = offered.effectiveness[0]
            effectiveness_at(drift_prior, c, offer.drift[0], offered.drift, heights)
        if reshapes:
            stock, response = columns.stock[c] if stocked else offered.stock[0], offered.response[0]
            respond(new, 1.0, media.exposure[c], stocked, offered.lag_weights, stock, response)
        column = offered.column[0]
        scale_column(
            c, new, response, heights, media, observed, lags, tail_start, offered.scale[0], column
        )
        project(column, effects.regional[c], media.arms, collapse, shared, candidate)

        new_sums = _products(candidate, demand, fixed, mimics, residual, lifts, split)
        shift = 0.5 * proposals.coupling[c] * alive * log(sums.norm / new_sums.norm)
        share = effects.share[c] * exp(shift)
        new_density = _log_likelihood(share * alive, new_sums, chance, rate)
        new_density += share_density(share_prior, c, share, spread, others)
        if accept(log_ratio + new_density - density, rng):
            effects.share[c], curve, sums, density = share, new, new_sums, new_density
            _copy_shapes(offer, 0, shapes, c)
            assign(current, 1.0, candidate)
            assign(columns.column[c], 1.0, column)
            assign(columns.scale[c], 1.0, offered.scale[0])
            if drifts:
                assign(columns.effectiveness[c], 1.0, heights)
            if reshapes:
                assign(columns.response[c], 1.0, response)
            if reshapes and not stocked:
                assign(columns.stock[c], 1.0, offered.stock[0])

    if drift_prior.wanders.size:
        _move_pace(c, drift_prior, shapes, rng)
    slope = effects.share[c] * alive
    demand_score = sums.demand_score - slope * sums.cross
    effects.signed[c] = draw_slope(chance, rate, demand_score, sums.demand_norm, rng)
    if mimics:
        assign(demand, 1.0, current)
        clear(demand[lifts:split])
    add(residual, -slope, current)
    add(residual, -effects.signed[c], demand)
