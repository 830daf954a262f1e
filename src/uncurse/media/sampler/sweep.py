"""One sweep of the sampler, and the loop that Python calls.

It is a partially collapsed Gibbs sampler (van Dyk and Park 2008): the media move with the baseline
integrated out, and the baseline is drawn again before anything conditions on it.
"""

from typing import NamedTuple

from numpy.random import Generator

from uncurse.media.compilation import entry, step
from uncurse.media.curves import respond
from uncurse.media.model import MIMIC, CurvePrior, DriftPrior, Media, Model, Series, SignedTerms
from uncurse.media.sampler.chance import normal
from uncurse.media.sampler.collapse import (
    factor_region,
    factor_shared,
    project,
    regional_features,
    shared_features,
)
from uncurse.media.sampler.columns import curve_at, effectiveness_at, scale_column
from uncurse.media.sampler.curve_moves import move_curves
from uncurse.media.sampler.errors import impute, set_whitening, update_errors
from uncurse.media.sampler.pointwise import pointwise_density
from uncurse.media.sampler.proposals import Proposals
from uncurse.media.sampler.regions import add_own_evidence, draw_shared, move_regions
from uncurse.media.sampler.scales import update_scales
from uncurse.media.sampler.share_moves import move_shares
from uncurse.media.sampler.signed import column_of, mimicry, move_options
from uncurse.media.sampler.state import (
    Chain,
    Collapse,
    Columns,
    Effects,
    Regression,
    Shapes,
    Shared,
    Summary,
)
from uncurse.media.vectors import add, assign, clear, dot, subtract
from uncurse.stats.arrays import Floats


class Run(NamedTuple):
    """How far to advance a chain, and where its draws go."""

    draws: Floats
    """(draws, recorded part of the chain's vector)"""
    densities: Floats
    """(some of the draws, regions, periods): pointwise log densities, evenly spaced."""
    equations: Floats
    """(regions, channels, channels + 1): each region's normal equations, summed; or empty."""
    thinning: int
    left_out: int
    """The flat index of an outcome that the chain must not learn from, or -1."""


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
    regions, channels = len(series.outcome), effects.share.size
    shares = chain.share_prior
    own_scales = chain.regional_scales if regions > 1 else chain.scales

    _build_columns(
        media, series.observed, model.tail_start, model.curves, model.drift, shapes, columns
    )
    scored = 0
    for sweep in range(len(run.draws) * run.thinning):
        draw, recorded = sweep // run.thinning, (sweep + 1) % run.thinning == 0

        # 1. Integrate the baseline out, and turn every other term into features.
        set_whitening(noise, series.observed, collapse)
        for g in range(regions):
            factor_region(g, series.basis[g], own_scales.precision, collapse)
            assign(noise.error[g], 1.0, chain.outcome[g])
        if shared is not None:
            factor_shared(shared, collapse, chain.scales.precision, own_scales.precision)
        for c in range(channels):
            features = regression.features[c]
            project(columns.column[c], effects.regional[c], media.arms, collapse, shared, features)
        _project_residual(media, signed, effects, columns.column, noise.error, collapse, regression)
        if shared is not None:
            shared_features(shared, collapse, regression.residual)

        # 2. Move the media.
        move_options(
            signed, effects, media.arms, media.lift.size, collapse, shared, regression, rng
        )
        for c in range(channels):
            move_curves(
                c, media, series.observed, model.tail_start, model.curves, model.drift, shares,
                signed, proposals, shapes, effects, columns, chain.proposed_shapes,
                chain.proposed_columns, collapse, shared, regression, rng,
            )  # fmt: skip
        rounds, split = proposals.share_rounds, collapse.split
        move_shares(rounds, shares, signed, effects, regression, split, chain.gram, rng)

        # 3. In a panel, draw what the regions share, and then their ROIs.
        if shared is not None:
            common = summary.shared_coefficients
            draw_shared(shared, regression.residual, series.basis, common, noise.error, rng)
            _project_residual(
                media, signed, effects, columns.column, noise.error, collapse, regression
            )
            for c in range(channels):
                move_regions(
                    c, media.arms, shares, signed, effects, columns.column[c], collapse,
                    regression, chain.regional_work, rng,
                )  # fmt: skip
            if recorded and run.equations.size:
                add_own_evidence(effects, collapse, regression, run.equations)

        # 4. Score each period while the baseline is still integrated out, and then draw that.
        if recorded and scored * len(run.draws) < (draw + 1) * len(run.densities):
            for g in range(regions):
                pointwise_density(
                    g, regression.residual, collapse, noise, series.outcome[g], chain.outcome[g],
                    chain.density_work, run.densities[scored, g],
                )  # fmt: skip
            scored += 1
        _subtract_terms(signed, effects, columns.column, noise.error, regression.remainder)
        _draw_baseline(series.basis, collapse, regression, summary.coefficients, noise.error, rng)
        if recorded:
            products = chain.gram.products
            _summarise(series, model.curves, signed, shapes, effects, columns, products, summary)
            assign(summary.lifts, 1.0, media.lift)
            add(summary.lifts, -1.0, regression.residual[series.outcome.size :])
            assign(run.draws[draw], 1.0, chain.vector)

        # 5. Given the errors and the coefficients, draw their own parameters.
        if run.left_out >= 0:
            impute(run.left_out, noise.error, collapse, chain.outcome, rng)
        update_errors(noise, series, collapse, model.noise, chain.error_work, rng)
        own_prior = model.regional_shrinkage if regions > 1 else model.shrinkage
        update_scales(summary.coefficients, own_prior, own_scales, rng)
        if shared is not None:
            update_scales(summary.shared_coefficients[None], model.shrinkage, chain.scales, rng)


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
    regression: Regression,
) -> None:
    """Overwrite the residual with the regional features of `series` less every term."""
    _subtract_terms(signed, effects, columns, series, regression.remainder)
    residual, points = regression.residual, collapse.split - media.lift.size
    regional_features(regression.remainder, regression.ones, media.arms, collapse, residual)
    misses = residual[points : collapse.split]
    assign(misses, 1.0, media.lift)
    for c in range(effects.share.size):
        add(misses, -effects.share[c] * effects.alive[c], regression.features[c][points:])


@step
def _draw_baseline(
    basis: Floats,
    collapse: Collapse,
    regression: Regression,
    coefficients: Floats,
    error: Floats,
    rng: Generator,
) -> None:
    """Draw each region's coefficients as L^-T (Q W r + z), and set `error` to what remains."""
    regions, columns, periods = basis.shape
    weights = collapse.weights[:columns]
    for g in range(regions):
        for j in range(columns):
            weights[j] = -regression.residual[collapse.split + g * columns + j] - normal(rng)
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
