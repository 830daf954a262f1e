"""What a chain remembers between sweeps, and the named workspaces that it computes in."""

import math
from typing import NamedTuple

import numpy as np

from uncurse.media.curves import Curve
from uncurse.media.model import ERROR_VARIANCES, Model, SharePrior
from uncurse.media.vectors import LANES, aligned, padded
from uncurse.stats.arrays import Floats, Ints


class Shapes(NamedTuple):
    """What decides the shape of each channel's column. A proposal is a `Shapes` with one row."""

    coordinates: Floats
    """(channels, 3, 2): of the carryover, the saturation and the tail."""
    variants: Floats
    """(channels, 3)"""
    drift: Floats
    """(channels, terms): u of `DriftPrior`."""
    pace: Floats
    """(channels,): a place in `DriftPrior.paces`."""


class Effects(NamedTuple):
    share: Floats
    """(channels,): the share of the outcome that each has if it is alive."""
    alive: Floats
    """(channels,), 0 or 1."""
    boost: Floats
    """(channels,): a place in `SharePrior.boosts`."""
    spread: Floats
    """(1,): the pooled channels' coefficient of variation."""
    regional: Floats
    """(channels, regions): each region's ROI over its channel's mean."""
    regional_spread: Floats
    signed: Floats
    """(signed terms,): their slopes."""
    signed_option: Floats
    """(signed terms,): the option that each slope is on."""


class Noise(NamedTuple):
    """The last row of each array is for the shared shock."""

    sigma: Floats
    rho: Floats
    chances: Floats
    power: Floats
    inverse_height: Floats
    """(periods,): the usual size of an innovation over its size in this period."""
    variance: Floats
    """(regions + 1, periods): that of the mixture component that each innovation is in."""
    error: Floats


class Scales(NamedTuple):
    groups: Floats
    local: Floats
    precision: Floats
    squares: Floats
    """Workspace: each coefficient's sum of squares."""


class SmoothWork(NamedTuple):
    """A row for each column under a group's scale alone; see `smoothness.py`."""

    places: Ints
    loadings: Floats
    information: Floats
    upper: Floats
    """Its place in the basis, A_s', D, and a Cholesky factor."""
    centre: Floats
    score: Floats
    old: Floats
    solved: Floats
    groups: Floats
    """The scales that are offered."""


class Collapse(NamedTuple):
    """What turns a series into features; see `collapse.py`."""

    diagonal: Floats
    lagged: Floats
    """(regions + 1, periods): an error e whitens to diagonal[t] e[t] - lagged[t] e[t - 1]."""
    factor: Floats
    """(regions, columns, periods + columns): L^-1 [X', I], for whitened X and precision L L'."""
    weights: Floats
    other_weights: Floats
    spare_row: Floats
    """Workspaces: for the weights of two sums of rows, and the partner of an odd row."""
    split: int
    """Where the explained part of a feature vector begins."""


class SetWork(NamedTuple):
    """The optional columns; see `column_sets.py`."""

    rows: Floats
    gram: Floats
    inverse: Floats
    log_volume: Floats
    """V, S, and each set's M and log determinant."""
    products: Floats
    explained: Floats
    """(optional columns,): V W r, and M times that."""


class Shared(NamedTuple):
    """What only a panel needs: the shock in each period, then the shared coefficients."""

    values: Floats
    factor: Floats
    """Upper Cholesky factor of their precision."""
    regional_precision: Floats
    """The chain's own, of the regions' departures from the shared coefficients."""
    loading: Floats
    """(columns, periods + columns): a workspace, for how they move one region's baseline."""


class RegionalWork(NamedTuple):
    """One channel's evidence on its regional factors."""

    precision: Floats
    score: Floats
    lift_loading: Floats
    """(tests, regions)"""
    before: Floats
    saved: Floats


class Columns(NamedTuple):
    """The stages from exposure to a column of the regression, a row for each channel."""

    stock: Floats
    response: Floats
    effectiveness: Floats
    scale: Floats
    """(channels, regions): what brings a response to a share of one."""
    column: Floats
    """The regions' series end to end, then each lift arm's predicted lift."""
    lag_weights: Floats
    drift: Floats
    """Workspaces, of one row."""


class Regression(NamedTuple):
    """The regression on the channels, and then on the signed terms, in features."""

    features: Floats
    """(channels + signed terms, features)"""
    residual: Floats
    proposed: Floats
    """(features,): of the outcome less all those terms, and of a proposed column."""
    remainder: Floats
    """The series whose features are `residual`."""
    ones: Floats
    """(regions,): the regional factors of a term that has none."""


class Gram(NamedTuple):
    """That regression's normal equations."""

    products: Floats
    score: Floats
    """Each term's product with the residual at `slopes`."""
    slopes: Floats
    earlier_slopes: Floats
    direction: Floats
    proposed_share: Floats
    proposed_alive: Floats
    halfway: Floats
    """(channels,): workspaces for moves of several shares."""


class ErrorWork(NamedTuple):
    square: Floats
    """(periods,): one region's squared standardised innovations."""
    running: Floats
    """(components, periods): running totals of their densities."""
    members: Floats
    """(components,): how many innovations are in each, with the prior's counts."""
    squares: Floats
    counts: Floats
    """(periods,): `square` summed over regions, and how many regions that is."""


class DensityWork(NamedTuple):
    """(periods,) each; see `pointwise.py`."""

    own_error: Floats
    next_error: Floats
    own_variance: Floats
    next_variance: Floats
    covariance: Floats
    precision: Floats
    total: Floats
    floor: Floats
    height: Floats
    exponent: Floats
    """These four are (2, periods): for the joint density, and for the marginal."""
    others: Floats
    """(components, periods): their members outside each pair of innovations."""
    common_sums: Floats
    sums: Floats
    """(3, periods): over the factor's common rows, and over all of them."""


class Summary(NamedTuple):
    """Quantities worked out for each draw."""

    reported: Floats
    """(channels,): the share of the total outcome that falls in the reported window."""
    signal: Floats
    """(channels,): the squared z-score of each channel's effect."""
    set_scores: Floats
    set_chances: Floats
    """(column sets,): the draw's log likelihood under each, and their chances given the draw."""
    curves: Floats
    lifts: Floats
    amplitude: Floats
    """(channels, regions): what multiplies a response, as a share of the total outcome."""
    regional_reported: Floats
    mimic_amplitude: Floats
    """The same for the hidden demand that mimics the response."""
    shared_coefficients: Floats
    coefficients: Floats
    """(regions, columns). In a panel these are departures from the shared coefficients."""


class Chain(NamedTuple):
    vector: Floats
    """Holds everything in the `Layout`; the records below are views into it."""
    shapes: Shapes
    effects: Effects
    noise: Noise
    summary: Summary
    scales: Scales
    regional_scales: Scales
    smooth_work: SmoothWork
    share_prior: SharePrior
    """The model's, with each centre multiplied by the channel's present boost."""
    collapse: Collapse
    set_work: SetWork
    columns: Columns
    proposed_shapes: Shapes
    proposed_columns: Columns
    regression: Regression
    gram: Gram
    error_work: ErrorWork
    density_work: DensityWork
    regional_work: RegionalWork


class Layout:
    """Named views into one vector, so that a draw is recorded with one copy."""

    def __init__(self, model: Model, detailed: bool) -> None:
        regions, columns, _ = model.series.basis.shape
        channels, signed = len(model.media.exposure), len(model.signed.chance)
        self.shapes: dict[str, tuple[int, ...]] = {
            "reported": (channels,),
            "signal": (channels,),
            "coordinates": (channels, 3, 2),
            "variants": (channels, 3),
            "drift": model.drift.centre.shape,
            "pace": (channels,),
            "group_scales": (model.shrinkage.group.max() + 1,),
            "share": (channels,),
            "alive": (channels,),
            "boost": (channels,),
            "spread": (1,),
            "signed": (signed,),
            "signed_option": (signed,),
            "set_scores": model.series.column_sets.shape[:1],
            "set_chances": model.series.column_sets.shape[:1],
            "curves": (channels, len(Curve._fields)),
            "regional_spread": (channels,),
            "rho": (2,),
            "chances": (len(ERROR_VARIANCES),),
            "power": (1,),
            "lifts": model.media.lift.shape,
            "sigma": (regions + 1,),
            "amplitude": (channels, regions),
            "regional_reported": (channels, regions),
            "mimic_amplitude": (channels, regions),
            "shared_coefficients": (columns * (regions > 1),),
            "coefficients": (regions, columns),
        }
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()]).tolist()
        self.places = dict(zip(self.shapes, map(slice, [0, *ends], ends), strict=False))
        self.size: int = ends[-1]
        self.recorded: int = self.size if detailed else self.places["amplitude"].stop

    def view(self, values: Floats, name: str) -> Floats:
        return values[..., self.places[name]].reshape(*values.shape[:-1], *self.shapes[name])


def new_shared(model: Model, chain: Chain) -> Shared | None:
    regions, columns, periods = model.series.basis.shape
    if regions == 1:
        return None
    size = padded(periods + columns)
    precision = chain.regional_scales.precision
    return Shared(aligned(size), aligned(size, size), precision, aligned(columns, size))


def new_chain(model: Model, layout: Layout, rng: np.random.Generator) -> Chain:
    """A chain at a random start."""
    regions, columns, periods = model.series.basis.shape
    channels, length = model.media.exposure.shape
    tests, terms = model.media.lift.size, channels + len(model.signed.chance)
    vector = np.zeros(layout.size)
    named = {name: layout.view(vector, name) for name in layout.shapes}
    _start(model, named, rng)
    named["regional"] = np.ones((channels, regions))
    named["variance"], named["error"] = aligned(2, regions + 1, periods)
    named["variance"][:] = 1.0
    named["inverse_height"] = np.exp(-named["power"] * model.series.log_size, out=aligned(periods))

    def scales(groups: Floats, slab: Floats) -> Scales:
        return Scales(groups, np.ones(columns), slab**-2.0, np.zeros(columns))

    def stages(rows: int) -> Columns:
        return Columns(
            aligned(rows, length),
            aligned(rows, length - model.lags + 1),
            aligned(rows, periods),
            np.zeros((rows, regions)),
            aligned(rows, model.signed.columns.shape[1]),
            np.zeros(model.lags),
            np.zeros(len(model.drift.basis)),
        )

    width = padded(periods + columns)
    features = padded(regions * (periods + columns) + tests) + (width if regions > 1 else 0)
    diagonal, lagged = aligned(2, regions + 1, periods)
    residual, proposed = aligned(2, features)
    weights, other_weights, spare_row = aligned(3, width)
    kinds, reach = len(ERROR_VARIANCES), periods + LANES
    sets, optional = model.series.column_sets.shape
    return Chain(
        vector,
        Shapes(*(named[name] for name in Shapes._fields)),
        Effects(*(named[name] for name in Effects._fields)),
        Noise(*(named[name] for name in Noise._fields)),
        Summary(*(named[name] for name in Summary._fields)),
        scales(named["group_scales"], model.shrinkage.slab),
        scales(np.ones(model.regional_shrinkage.group.max() + 1), model.regional_shrinkage.slab),
        SmoothWork._make(
            [
                np.zeros(columns, dtype=np.int64),
                *aligned(3, columns, padded(columns)),
                *aligned(4, padded(columns)),
                named["group_scales"].copy(),
            ]
        ),
        model.shares._replace(centre=model.shares.centre.copy()),
        Collapse(
            diagonal,
            lagged,
            aligned(regions, columns, width),
            weights,
            other_weights,
            spare_row,
            regions * periods + tests,
        ),
        SetWork(
            aligned(optional, width),
            np.zeros((optional, optional)),
            np.zeros((sets, optional, optional)),
            np.zeros(sets),
            *np.zeros((2, optional)),
        ),
        stages(channels),
        Shapes(*(np.zeros((1, *layout.shapes[name][1:])) for name in Shapes._fields)),
        stages(1),
        Regression(
            aligned(terms, features),
            residual,
            proposed,
            aligned(model.signed.columns.shape[1]),
            np.ones(regions),
        ),
        Gram(np.zeros((terms, terms)), *np.zeros((4, terms)), *np.zeros((3, channels))),
        ErrorWork(aligned(periods), aligned(kinds, periods), np.zeros(kinds), *aligned(2, periods)),
        DensityWork._make(
            [
                *aligned(6, reach),
                *aligned(4, 2, reach),
                aligned(kinds, reach),
                *aligned(2, 3, periods),
            ]
        ),
        RegionalWork(
            np.zeros(regions),
            np.zeros(regions),
            np.zeros((tests, regions)),
            *np.zeros((2, regions)),
        ),
    )


def _start(model: Model, named: dict[str, Floats], rng: np.random.Generator) -> None:
    prior = model.shares
    named["coordinates"][:] = rng.normal(size=named["coordinates"].shape)
    named["variants"][:] = model.curves.chances.argmax(axis=2)
    named["group_scales"][:] = 1.0
    named["spread"][:] = prior.spread_centre
    share = prior.centre * np.where(prior.pooled, rng.uniform(0.05, 0.4), 1.0)
    named["share"][:], named["alive"][:] = share / max(1.0, 1.3 * share.sum()), 1.0
    named["regional_spread"][:] = prior.regional_spread * rng.uniform(0.3, 1.0, len(share))
    named["sigma"][:] = 0.3 * model.shrinkage.slab[1]
    named["rho"][:] = rng.uniform(0.0, 0.6, 2)
    named["chances"][:] = model.noise.mixture / model.noise.mixture.sum()
    named["power"][:] = model.noise.power_centre
