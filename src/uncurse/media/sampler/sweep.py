"""One sweep of the sampler, and the loop that Python calls.

It is a partially collapsed Gibbs sampler (van Dyk and Park 2008): the media move with the baseline
integrated out, and the baseline is drawn again before anything conditions on it.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from uncurse.media.compilation import entry, step
from uncurse.media.curves import respond
from uncurse.media.model import (
    MIMIC,
    CurvePrior,
    DriftPrior,
    Media,
    Model,
    Series,
    Shrinkage,
    SignedTerms,
)
from uncurse.media.sampler.chance import normal, pick
from uncurse.media.sampler.collapse import (
    factor_region,
    factor_shared,
    project,
    whiten,
)
from uncurse.media.sampler.column_sets import adopt_set, factor_sets, weigh_sets
from uncurse.media.sampler.columns import curve_at, effectiveness_at, scale_column
from uncurse.media.sampler.curve_moves import move_curves
from uncurse.media.sampler.errors import set_whitening, update_errors
from uncurse.media.sampler.pointwise import pointwise_density, start_density
from uncurse.media.sampler.proposals import Proposals
from uncurse.media.sampler.regions import add_own_evidence, draw_shared, move_regions
from uncurse.media.sampler.scales import update_scales
from uncurse.media.sampler.share_moves import fill_gram, move_shares
from uncurse.media.sampler.signed import column_of, mimicry, move_options
from uncurse.media.sampler.smoothness import move_smoothness
from uncurse.media.sampler.state import (
    Chain,
    Collapse,
    Columns,
    Effects,
    Regression,
    Scales,
    Shapes,
    Shared,
    SmoothWork,
    Summary,
)
from uncurse.media.vectors import add, assign, clear, dot, scale, subtract
from uncurse.stats.arrays import Floats


class Run(NamedTuple):
    """How far to advance a chain, and where its draws go."""

    draws: Floats
    """(draws, recorded part of the chain's vector)"""
    densities: Floats
    """(some draws, column sets, regions, periods): pointwise log densities, evenly spaced."""
    equations: Floats
    """(regions, channels, channels + 1): each region's normal equations, summed; or empty."""
    thinning: int


@entry
def advance(
    model: Model,
    chain: Chain,
    shared: Shared | None,
    proposals: Proposals,
    run: Run,
    rng: Generator,
) -> None:
    """Run a chain until `run.draws` is full. A national model compiles no code for panels."""
    series, media, signed = model.series, model.media, model.signed
    shapes, effects, noise, summary = chain.shapes, chain.effects, chain.noise, chain.summary
    collapse, columns, regression = chain.collapse, chain.columns, chain.regression
    regions, channels, residual = len(series.outcome), effects.share.size, regression.residual
    shares, rhythm, stand_ins = chain.share_prior, proposals.rhythm, proposals.stand_ins
    own_scales = chain.regional_scales if regions > 1 else chain.scales
    members, sets, set_weights = series.column_sets, chain.set_work, proposals.set_weights
    common, whitened = series.basis.shape[1] - members.shape[1], residual[: series.log_size.size]

    _build_columns(
        media, series.observed, model.tail_start, model.curves, model.drift, shapes, columns
    )
    sweeps, scored, own_set, stale = len(run.draws) * run.thinning, 0, 0, False
    for sweep in range(sweeps):
        draw, recorded = sweep // run.thinning, (sweep + 1) % run.thinning == 0
        fresh, reshaping = sweep % rhythm.errors_every == 0, sweep % rhythm.curves_every == 0
        renewing = (sweep + 1) % rhythm.errors_every == 0 or sweep + 1 == sweeps
        scoring = recorded and scored * len(run.draws) < (draw + 1) * len(run.densities)

        # 1. Integrate the baseline out, choose its columns, and turn other terms into features.
        for g in range(regions):
            assign(noise.error[g], 1.0, series.outcome[g])
        if fresh:
            set_whitening(noise, series.observed, collapse)
            for g in range(regions):
                factor_region(g, series.basis[g][:common], own_scales.precision, collapse)
            if shared is not None:
                factor_shared(shared, collapse, chain.scales.precision)
        if fresh and members.size:
            groups = model.shrinkage.group
            factor_sets(series, groups, own_scales, set_weights, stand_ins, collapse, sets)
            _subtract_terms(signed, effects, columns.column, noise.error, regression.remainder)
            whiten(collapse.diagonal[0], collapse.lagged[0], regression.remainder, 1.0, whitened)
            weigh_sets(whitened, set_weights, sets, summary.set_scores, summary.set_chances)
            own_set = pick(summary.set_chances, rng)
            adopt_set(own_set, collapse, sets, residual)
        if fresh or stale:
            for c in range(channels):
                column, features = columns.column[c], regression.features[c]
                project(column, effects.regional[c], media.arms, collapse, shared, features)
            _project_residual(
                media, signed, effects, columns.column, noise.error, collapse, shared, regression
            )

        # 2. Move the media.
        for again in range(rhythm.option_rounds):
            if fresh or stale or reshaping or again:
                move_options(
                    (fresh or stale) and not again, signed, effects, media.arms, media.lift.size,
                    collapse, shared, regression, rng,
                )  # fmt: skip
                for c in range(channels if reshaping and not again else 0):
                    move_curves(
                        c, sweep // rhythm.curves_every, media, series.observed, model.tail_start,
                        model.curves, model.drift, shares, signed, proposals, shapes, effects,
                        columns, chain.proposed_shapes, chain.proposed_columns, collapse, shared,
                        regression, rng,
                    )  # fmt: skip
                fill_gram(effects, regression, collapse.split, chain.gram)
            rounds, coupling = rhythm.share_rounds, proposals.coupling
            move_shares(rounds, coupling, shares, signed, effects, regression, chain.gram, rng)

        # 3. In a panel, draw what the regions share, and then their ROIs.
        stale = regions > 1 and (renewing or scoring or (sweep + 1) % rhythm.curves_every == 0)
        if shared is not None and stale:
            draw_shared(
                shared, residual, series.basis, renewing, model.shrinkage, chain.scales,
                chain.smooth_work, summary.shared_coefficients, noise.error, rng,
            )  # fmt: skip
            _project_residual(
                media, signed, effects, columns.column, noise.error, collapse, shared, regression
            )
            for c in range(channels):
                move_regions(
                    c, media.arms, shares, signed, effects, columns.column[c], collapse,
                    regression, chain.regional_work, rng,
                )  # fmt: skip
            if recorded and run.equations.size:
                add_own_evidence(effects, collapse, regression, run.equations)

        # 4. Score each set and period while the baseline is still integrated out; then draw that.
        weigh_sets(whitened, set_weights, sets, summary.set_scores, summary.set_chances)
        if scoring:
            counts, work, out = chain.error_work.members, chain.density_work, run.densities[scored]
            for g in range(regions):
                start_density(g, common, residual, collapse, work)
                for turn in range(len(members)):
                    s = (own_set + 1 + turn) % len(members)  # Its own comes last, and so stays.
                    if set_weights[s] > -math.inf:
                        adopt_set(s, collapse, sets, residual)
                        pointwise_density(
                            g, common, residual, collapse, noise, counts, work, out[s, g]
                        )
            scored += 1
        if renewing or run.draws.shape[1] == chain.vector.size:
            _subtract_terms(signed, effects, columns.column, noise.error, regression.remainder)
            _draw_baseline(
                series.basis, collapse, regression, renewing and regions == 1, model.shrinkage,
                chain.scales, chain.smooth_work, summary.coefficients, noise.error, rng,
            )  # fmt: skip
        if recorded:
            products = chain.gram.products
            _summarise(series, model.curves, signed, shapes, effects, columns, products, summary)
            assign(summary.lifts, 1.0, media.lift)
            add(summary.lifts, -1.0, residual[series.outcome.size :])
            assign(run.draws[draw], 1.0, chain.vector)

        # 5. Given the errors and the coefficients, draw their own parameters.
        if renewing:
            for _ in range(rhythm.error_rounds):
                update_errors(noise, series, collapse, model.noise, chain.error_work, rng)
            own_prior = model.regional_shrinkage if regions > 1 else model.shrinkage
            update_scales(summary.coefficients, own_prior, own_scales, stand_ins, rng)
            if shared is not None:
                common_rows = summary.shared_coefficients[None]
                update_scales(common_rows, model.shrinkage, chain.scales, stand_ins, rng)


@step
def _build_columns(
    media: Media,
    observed: Floats,
    tail_start: int,
    curves: CurvePrior,
    drift: DriftPrior,
    shapes: Shapes,
    columns: Columns,
) -> None:
    for c in range(len(media.exposure)):
        curve = curve_at(curves, c, shapes.coordinates[c], shapes.variants[c])
        response, heights, weights = (
            columns.response[c],
            columns.effectiveness[c],
            columns.lag_weights,
        )
        # A literal False would compile `respond` a second time.
        respond(curve, 1.0, media.exposure[c], c < 0, weights, columns.stock[c], response)
        effectiveness_at(drift, c, shapes.drift[c], columns.drift, heights)
        scales, column = columns.scale[c], columns.column[c]
        scale_column(
            c, curve, response, heights, media, observed, weights.size, tail_start, scales, column
        )


@step
def _subtract_terms(
    signed: SignedTerms, effects: Effects, columns: Floats, series: Floats, out: Floats
) -> None:
    """Overwrite `out` with the regions' `series` end to end, less the media and signed terms."""
    channels, regions = effects.regional.shape
    periods = series.shape[1]
    for g in range(regions):
        own = out[g * periods : (g + 1) * periods]
        assign(own, 1.0, series[g])
        for c in range(channels):
            slope = effects.share[c] * effects.alive[c] + mimicry(c, signed, effects)
            add(own, -slope * effects.regional[c, g], columns[c][g * periods :])
    for s in range(effects.signed.size):
        if effects.signed[s] and column_of(s, signed, effects) != MIMIC:
            add(out, -effects.signed[s], signed.columns[column_of(s, signed, effects)])


@step
def _project_residual(
    media: Media,
    signed: SignedTerms,
    effects: Effects,
    columns: Floats,
    series: Floats,
    collapse: Collapse,
    shared: Shared | None,
    regression: Regression,
) -> None:
    """Overwrite the residual with the features of `series` less every term."""
    _subtract_terms(signed, effects, columns, series, regression.remainder)
    residual, points = regression.residual, collapse.split - media.lift.size
    project(regression.remainder, regression.ones, media.arms, collapse, shared, residual)
    misses = residual[points : collapse.split]
    assign(misses, 1.0, media.lift)
    for c in range(effects.share.size):
        add(misses, -effects.share[c] * effects.alive[c], regression.features[c][points:])


@step
def _draw_baseline(
    basis: Floats,
    collapse: Collapse,
    regression: Regression,
    rescaling: bool,
    prior: Shrinkage,
    scales: Scales,
    work: SmoothWork,
    coefficients: Floats,
    error: Floats,
    rng: Generator,
) -> None:
    """Draw each region's coefficients as L^-T (Q W r + z), and set `error` to what remains."""
    regions, columns, periods = basis.shape
    weights = collapse.weights[:columns]
    for g in range(regions):
        mean = regression.residual[collapse.split + g * columns :]
        for j in range(columns):
            weights[j] = mean[j] + normal(rng)
        if rescaling:
            move_smoothness(collapse.factor[g], periods, mean, weights, prior, scales, work, rng)
        scale(weights, -1.0)
        clear(coefficients[g])
        subtract(coefficients[g], weights, collapse.factor[g], periods)
        assign(error[g], 1.0, regression.remainder[g * periods :])
        subtract(error[g], coefficients[g], basis[g], 0)


@step
def _summarise(
    series: Series,
    curves: CurvePrior,
    signed: SignedTerms,
    shapes: Shapes,
    effects: Effects,
    columns: Columns,
    products: Floats,
    out: Summary,
) -> None:
    regions, periods = series.outcome.shape
    for c in range(effects.share.size):
        slope = effects.share[c] * effects.alive[c]
        mimic = mimicry(c, signed, effects)
        out.signal[c] = slope * slope * products[c, c]
        out.reported[c] = 0.0
        for g in range(regions):
            unit = effects.regional[c, g] * series.level_share[g]
            out.amplitude[c, g] = slope * unit * columns.scale[c, g]
            out.mimic_amplitude[c, g] = mimic * unit * columns.scale[c, g]
            reported = slope * unit * dot(series.reported[g], columns.column[c][g * periods :])
            out.regional_reported[c, g] = reported
            out.reported[c] += reported
        for k, value in enumerate(curve_at(curves, c, shapes.coordinates[c], shapes.variants[c])):
            out.curves[c, k] = value
