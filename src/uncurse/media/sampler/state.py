"""What a chain remembers between sweeps, and the named workspaces that it computes in."""

from typing import NamedTuple

from uncurse.media.model import SharePrior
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
