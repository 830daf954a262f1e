"""One fully specified model, data and priors, as the arrays that the sampler reads.

Each region's outcome is divided by its level, and a channel's coefficient is its share of the whole
outcome, so nothing here has units. A national model has one region. Time is padded with unobserved
periods to a length that vectorises well.
"""

from typing import NamedTuple

from uncurse.stats.arrays import Bools, Floats, Ints

ERROR_VARIANCES = (1.0, 9.0, 100.0)
"""Errors are a scale mixture of normals: ordinary periods, rough ones and spikes."""

CARRYOVER, SATURATION, TAIL, DRIFT = range(4)
"""The blocks of a channel's parameters. The first three have a variant and two coordinates each."""

COORDINATE_REACH, KNOTS_PER_UNIT = 4.5, 16
"""Where `CurvePrior.quantiles` is tabulated: 16 knots a deviation, from -4.5 to 4.5."""

LEAST_LOG_SHARE, MOST_LOG_SHARE, KNOTS_PER_LOG = -20.0, 8.0, 50
"""Where `SharePrior.total_density` is tabulated."""


class Series(NamedTuple):
    outcome: Floats
    """(regions, periods)"""
    observed: Floats
    """(regions + 1, periods), 0 or 1. The last row is for the shock that regions share."""
    basis: Floats
    """(regions, columns, periods): the baseline's columns that are integrated out."""
    level_share: Floats
    """(regions,): the level of one period, as a share of the total outcome."""
    reported: Floats
    """(regions, periods): each period's weight in the reported contributions."""
    log_size: Floats
    """(periods,): how large the business is, relative to its usual size."""
    column_sets: Floats
    """(sets, last columns of the basis), 0 or 1: the choices of them that one chain serves."""


class LiftArms(NamedTuple):
    """An arm is one channel in one region of one test, under the exposure that did not run."""

    test: Ints
    channel: Ints
    region: Ints
    first: Ints
    periods: Ints
    start: Ints
    """Where its history begins in `Media.exposure`."""
    weight: Floats
    """Turns its change in response into standard errors of its test."""


class Media(NamedTuple):
    exposure: Floats
    """(channels, length). Each region's series after its history, then each lift arm's."""
    total: Floats
    """(channels, regions): what each region's response sums to at a share of one."""
    arms: LiftArms
    lift: Floats
    """(tests,): each measured lift, in standard errors."""


class CurvePrior(NamedTuple):
    """A block of a curve is a variant and two standard normal coordinates. Tables turn those into
    parameters, alike for every variant, so that the sampler can move between variants."""

    chances: Floats
    """(channels, 3, variants), at a leaning of 1. 0 rules a variant out."""
    forms: Floats
    """(3, variants): each variant's formula."""
    saturates_first: Floats
    """(variants,), by variant of saturation."""
    quantiles: Floats
    """(channels, 3, variants, 2, knots): each parameter, at evenly spaced coordinates."""
    shallow_stretch: Floats
    """(channels,): below a Hill slope s of 1, the half point grows by exp(this x (1 - s))."""
    shared: Floats
    """(3, variants): 1 for a variant that a business's channels tend to have in common, else 0."""
    leanings: Floats
    """(kinds,): equally likely factors on every channel's odds of a block's shared variants."""
    kin: Floats
    """(channels,): those with the same number have the same leanings."""


class DriftPrior(NamedTuple):
    """Log effectiveness is (centre + width x u) @ basis.

    u is standard normal, but for the columns that wander: their deviation is a channel's `pace`.
    """

    basis: Floats
    """(terms, periods)"""
    centre: Floats
    width: Floats
    """(channels, terms)"""
    wanders: Bools
    paces: Floats
    pace_chances: Floats


MIMIC = -1
"""In place of a row of `SignedTerms.columns`: the channel's own column, without its lifts."""


class SignedTerms(NamedTuple):
    """Terms whose slope is 0 or, with probability `chance`, exponential on one of several options.

    Term c, for each channel c, is the demand that its spend follows. Signed controls come after.
    """

    columns: Floats
    """(columns, regions x periods)"""
    chance: Floats
    """(terms,)"""
    option_chances: Floats
    option_column: Ints
    option_rate: Floats
    """(terms, options): a row of `columns` or `MIMIC`, and 1 over the slope's mean there."""


class SharePrior(NamedTuple):
    """The prior on the channels' shares of the outcome.

    A pooled channel's share is its centre times the learnt level times a gamma variable with mean
    one, whose coefficient of variation is the learnt spread. A rare one stands out from the pool,
    and its centre is multiplied by a boost. Other channels are log-normal.
    """

    pooled: Bools
    centre: Floats
    width: Floats
    """(channels,): the log deviation of a channel that is not pooled."""
    dead_chance: Floats
    """(channels,): the chance of no effect at all."""
    pooled_spend: float
    """The pooled channels' part of all spend."""
    total_density: Floats
    """The log density of the log of media's share, were all spend as good as the pooled."""
    ceiling: float
    """All shares together stay below this."""
    spread_centre: float
    spread_width: float
    """The spread is log-normal with this median and log deviation."""
    regional_spread: float
    """The scale of the half-normal prior on each channel's spread among regions."""
    boosts: Floats
    boost_chances: Floats


class Shrinkage(NamedTuple):
    """Normal priors on baseline coefficients, with learnt half-Cauchy scales.

    A coefficient's precision is 1 / slab^2 + 1 / (base x group scale x local scale)^2.
    """

    slab: Floats
    base: Floats
    group: Ints
    """-1 leaves the slab alone."""
    local: Bools
    """Whether the column has a scale of its own, as in the horseshoe."""


class NoisePrior(NamedTuple):
    shape: float
    scale: float
    """Each region's innovation variance is inverse gamma."""
    rho_centre: float
    rho_width: float
    """The autocorrelation is normal, cut to (-1, 1)."""
    mixture: Floats
    """Dirichlet counts for the chances of `ERROR_VARIANCES`."""
    power_centre: float
    power_width: float
    """Innovations grow as a power of the business's size. The power is normal."""


class Model(NamedTuple):
    series: Series
    media: Media
    curves: CurvePrior
    drift: DriftPrior
    signed: SignedTerms
    shares: SharePrior
    shrinkage: Shrinkage
    regional_shrinkage: Shrinkage
    """For the regions' departures from the shared coefficients."""
    noise: NoisePrior
    lags: int
    """Periods that one exposure acts on before its tail, its own included."""
    tail_start: int
    """How many of the first responses give the slow tail its start."""
