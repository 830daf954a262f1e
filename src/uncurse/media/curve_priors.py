"""The priors on carryover, saturation and the slow tail, as tables of quantiles.

Each parameter is a function of one standard normal coordinate. Like coordinates give like curves
in every variant.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.curves import CARRYOVERS, SATURATIONS
from uncurse.media.data import Market
from uncurse.media.design import Design
from uncurse.media.model import (
    CARRYOVER,
    COORDINATE_REACH,
    KNOTS_PER_UNIT,
    SATURATION,
    TAIL,
    CurvePrior,
)
from uncurse.media.share_prior import Z90
from uncurse.stats.arrays import Floats

_Z = np.arange(-COORDINATE_REACH, COORDINATE_REACH + 1e-9, 1 / KNOTS_PER_UNIT)
_UNIFORM = ndtr(_Z)

STEEPEST_SLOPE = 3.0
"""Of a Hill curve. Steeper ones are steps: they fit one noisy peak, and explode beyond the data."""
_UNITS_PER_WINDOW = 24.0
"""Carryover is measured in 24ths of the longest lag: weeks, for weekly data by default."""
_MOST_RETAINED = 0.85
_SHALLOW_STRETCH = 4.0
"""A shallow Hill curve bends late, like a power law; otherwise it would be flat almost anywhere."""

_STEADY_AND_BURSTY, _TAIL_ODDS = (0.5, 0.9), (0.05, 0.65)
"""Brands are built in bursts, while steady spend mostly harvests demand."""
_RETENTION_POWERS = (2.0, 1.0)
"""So steady spend often acts at once. Were that thought rare, it would count as proof of demand."""
_FEW_BURSTS, _MANY_BURSTS = 6.0, 40.0

_SHALLOW_SLOPES, _SHALLOW_HALVES = (0.15, 0.6), (0.06, 8.0)
"""Of a Hill curve that is like a root or a logarithm. It earns most from the first spend, which a
channel that never stops does not show. Such a channel looks like a weak one with a usual curve."""
_SHALLOW_ODDS = (0.08, 0.02)
"""For steady spend and for bursts. These odds and the next are those of the median business."""
_LASTING_FOR_FLOW, _LASTING_FOR_STOCK = (0.001, 0.15, 0.12, 0.9), (10.0, 0.1, 0.13, 1.5)
"""An effect that nearly all arrives late, as when media wins subscribers: its odds, the most of it
that comes at once, and the range of its half-life in years."""
_LEANINGS = np.exp(3.7 * ndtri((np.arange(12) + 0.5) / 12))
"""A business's factor on those odds. Were channels independent, their pooled ROIs would average
these doubts away."""
_MOST_KIN = 12
"""Channels that share a leaning. They change form one at a time, and more would seldom all turn."""
_KEPT_ODDS = 0.1
"""Above these a lasting tail outlives a pinned carryover: in logs, midway from flow to stock."""

# By block: each variant's formula, and its chance. The fifth carryover is a delayed one that peaks
# late. Three saturations come before the carryover; the last is shallow. The first tail is none.
_FORMS = np.array([[0.0, 1, 2, 3, 1, 0, 0], [0, 1, 2, 0, 1, 2, 0], [0] * 7])
_CHANCES = np.array([[1, 1, 1, 1, 0.4, 0, 0], [1, 1, 1, 0.35, 0.35, 0.35, 0], [1] + [0] * 6])
_SATURATES_FIRST = np.array([0.0, 0, 0, 1, 1, 1, 0])
_LATE, _SHALLOW, _LASTING = 4, 6, 2
_HILLS = np.flatnonzero(_FORMS[SATURATION, :_SHALLOW] == SATURATIONS.index("hill"))
_SHARED = np.zeros(_FORMS.shape)
_SHARED[SATURATION, _SHALLOW] = _SHARED[TAIL, _LASTING] = 1.0


def curve_prior(
    market: Market, design: Design, choices: Specification, assumed: Assumptions
) -> CurvePrior:
    channels = market.spend.shape[2]
    unit = max(market.max_lag, 1) / _UNITS_PER_WINDOW
    variation = _variation(market)
    powers, tail_odds, shallow_odds = (
        np.interp(variation, _STEADY_AND_BURSTY, ends)
        for ends in (_RETENTION_POWERS, _TAIL_ODDS, _SHALLOW_ODDS)
    )
    quantiles = np.empty((channels, *_FORMS.shape, 2, len(_Z)))
    chances, stretch = np.tile(_CHANCES, (channels, 1, 1)), np.full(channels, _SHALLOW_STRETCH)
    for c, steepest in enumerate(_steepest_slopes(market)):
        quantiles[c] = _default_quantiles(unit, market.per_year, powers[c], steepest)
    flow, stock = np.array([_LASTING_FOR_FLOW, _LASTING_FOR_STOCK])
    lasting_odds, at_once, *half_lives = flow * (stock / flow) ** assumed.stock
    retention = _retention(market.per_year, *half_lives)
    quantiles[:, TAIL, _LASTING] = [1 - at_once * (1 - _UNIFORM), retention]
    chances[:, SATURATION, _SHALLOW] = shallow_odds * _CHANCES[SATURATION].sum()
    chances[:, TAIL, 1] = tail_odds * (market.max_lag > 0)
    chances[:, TAIL, _LASTING] = lasting_odds * (market.max_lag > 0)
    for c, known in market.known.items():
        if known.half_life is not None:
            quantiles[c, CARRYOVER, :, 0] = _log_normal(*known.half_life) / math.log(2)
            chances[c, CARRYOVER, _LATE] = chances[c, TAIL, 1:] = 0.0
            chances[c, CARRYOVER, 1:] *= 1e-9  # Left only for a specification that pins them.
        if known.half_saturation is not None:
            typical = design.exposure_units[:, c].sum()
            quantiles[c, SATURATION, :, 0] = _log_normal(*known.half_saturation) / typical
            stretch[c] = 0.0
    alike = (_SHARED, _LEANINGS, _kin(market))
    return pinned(
        CurvePrior(chances, _FORMS, _SATURATES_FIRST, quantiles, stretch, *alike), choices
    )


def _kin(market: Market) -> Floats:
    """(channels,): even groups, in the order of spend."""
    ranks = np.argsort(np.argsort(-market.fitted_spend.sum(axis=0), kind="stable"))
    return np.asarray(ranks * math.ceil(len(ranks) / _MOST_KIN) // max(len(ranks), 1), np.float64)


def _variation(market: Market) -> Floats:
    """(channels,): exposure's coefficient of variation."""
    exposure = market.observed_exposure.sum(axis=0)[market.observed.any(axis=0)]
    return np.asarray(exposure.std(axis=0) / exposure.mean(axis=0))


def _log_normal(low: float, high: float) -> Floats:
    return np.asarray(math.sqrt(low * high) * (high / low) ** (_Z / (2 * Z90)))


def _steepest_slopes(market: Market) -> Floats:
    """(channels,): an S-curve that rests on a few bursts is a guess at their sizes' noise.

    The effective number of active weeks is (sum x)^2 / sum x^2.
    """
    exposure = market.observed_exposure.sum(axis=0)
    weeks = exposure.sum(axis=0) ** 2 / (exposure**2).sum(axis=0) * min(52 / market.per_year, 1)
    return np.asarray(np.interp(weeks, [_FEW_BURSTS, _MANY_BURSTS], [1.1, STEEPEST_SLOPE]))


def pinned(prior: CurvePrior, choices: Specification) -> CurvePrior:
    """The prior with only the forms that `choices` allows. A stock keeps its lasting tail."""
    chances = prior.chances.copy()
    if choices.carryover is not None:
        chances[:, CARRYOVER] *= _FORMS[CARRYOVER] == CARRYOVERS.index(choices.carryover)
        chances[:, TAIL, 1] = 0.0
        chances[:, TAIL, _LASTING] *= chances[:, TAIL, _LASTING] > _KEPT_ODDS * chances[:, TAIL, 0]
    if choices.saturation is not None:
        chosen = _FORMS[SATURATION] == SATURATIONS.index(choices.saturation)
        chances[:, SATURATION] *= chosen & (_SATURATES_FIRST == 0)
        chances[:, SATURATION, _SHALLOW] *= choices.carryover is None
    return prior._replace(chances=chances / chances.sum(axis=2, keepdims=True))


def _default_quantiles(unit: float, per_year: float, power: float, steepest: float) -> Floats:
    """(3, variants, 2, knots), but for the lasting tail."""
    tables = np.zeros((*_FORMS.shape, 2, len(_Z)))
    decay = -1 / np.log(_MOST_RETAINED * _UNIFORM**power)
    tables[CARRYOVER, :5] = [
        [unit * decay, 0 * _Z],
        [unit * np.sqrt(decay + decay**2), unit * 3 * _UNIFORM**2],
        [unit * decay, 0.2 * 10 ** (_UNIFORM**1.5)],
        [unit * decay, 4 ** (_UNIFORM**2)],
        [unit * _log_normal(2.0, 8.0), unit * _log_normal(3.5, 11.0)],
    ]
    tables[SATURATION] = [np.exp(0.6 + 0.75 * _Z), 1 + 0 * _Z]
    tables[SATURATION, _HILLS, 1] = _hill_slopes(steepest)
    tables[SATURATION, _SHALLOW] = [_log_normal(*_SHALLOW_HALVES), _log_normal(*_SHALLOW_SLOPES)]
    # A smaller tail is left to the carryovers, which can hardly be told from it.
    tables[TAIL, 1] = [0.35 + 0.4 * _UNIFORM, _retention(per_year, 0.12, 0.5)]
    return tables


def _retention(per_year: float, low: float, high: float) -> Floats:
    """From one period to the next, for a half-life in this range of years."""
    return np.asarray(0.5 ** (1 / per_year / _log_normal(low, high)))


def _hill_slopes(steepest: float) -> Floats:
    """Log-normal, with log mean 0.35 and deviation 0.6, cut off at `steepest`."""
    return np.asarray(
        np.exp(0.35 + 0.6 * ndtri(_UNIFORM * ndtr((math.log(steepest) - 0.35) / 0.6)))
    )


def draw_curves(prior: CurvePrior, rng: np.random.Generator) -> Floats:
    """(channels, fields of a `Curve`), from the prior."""
    leanings = rng.choice(prior.leanings, (len(prior.kin), 3, 1))[prior.kin.astype(np.int64)]
    rows, odds = [], prior.chances * leanings**prior.shared
    for c, tables in enumerate(prior.quantiles):
        variants = [rng.choice(len(each), p=each / each.sum()) for each in odds[c]]
        lag, (half, slope), tail = (
            [np.interp(rng.normal(), _Z, table) for table in tables[block, variant]]
            for block, variant in enumerate(variants)
        )
        half *= math.exp(prior.shallow_stretch[c] * max(1 - slope, 0))
        carryover, saturation, _ = prior.forms[np.arange(3), variants]
        first = prior.saturates_first[variants[SATURATION]]
        rows.append([carryover, *lag, saturation, half, slope, first, *tail])
    return np.array(rows)
