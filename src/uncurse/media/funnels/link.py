"""How much of one channel's exposure and spend another channel causes.

Over all regions, and as a share of its usual size, the fed channel's exposure is

    y[t] = b f(x)[t] + z[t] . g + e[t],    f(x) = s^power / (1 + s^power / bend),    s = lags * x,

where x is the feeder's exposure, z holds a trend, the calendar, the controls and the other
channels, and e is an AR(1) process. With normal priors on b and g that scale with the noise, and
Jeffreys' prior on its variance, the evidence for each combination of lags, curve and
autocorrelation is closed, and b is Student given one. So draws need no chain.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax, stdtrit

from uncurse.media.data import DAILY_STEPS, Market
from uncurse.media.effects import MediaEffects
from uncurse.media.terms.shapes import Waves, standardised
from uncurse.stats.arrays import Floats, Ints

WORLDS = 100
"""Draws of a link. Each is paired with many draws of the outcome's model."""
_WEEKLY_RETENTIONS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8)
_HUMP_RETENTIONS, _PEAK_WEEKS = (0.35, 0.7), (0.5, 1.25, 2.0, 3.0)
_CURVES = np.array(
    [(np.inf, 1), (3, 1), (1, 1), (0.5, 1), (1, 0.7), *product((3, 1, 0.4), (1.5, 2.2))]
)
"""Bends and powers: a line, four that flatten, and six that also start slowly."""
_AUTOCORRELATIONS = (0.0, 0.25, 0.45, 0.6, 0.75, 0.9)
_SLOPE_WIDTH, _OTHERS_WIDTH, _LEVEL_WIDTH = 3.0, 1.0, 100.0
"""Of the priors, in deviations of the noise per deviation of a column."""
_PLANNED_TOGETHER = 0.4
"""The same for the feeder's own period: two budgets may rise together without one causing the
other, and that doubt stays in the slope's interval."""


@dataclass(frozen=True)
class Link:
    feeder: int
    fed: int
    units: Floats
    """(regions,): the feeder's typical exposure."""
    lags: Floats
    """(worlds, max_lag + 1)"""
    curves: Floats
    """(worlds, 2): the bend and the power, for typical exposures."""
    gains: Floats
    """(worlds, 2, regions): the fed channel's exposure, and its spend, per unit of f."""

    def induced(self, world: int, exposure: Floats) -> Floats:
        """(2, regions, periods): exposure and spend, from the feeder's (regions, periods)."""
        stock = _carried(exposure / self.units[:, None], self.lags[world, None])[..., 0]
        return np.asarray(self.gains[world, :, :, None] * _saturated(stock, self.curves[world]))


def _saturated(stock: Floats, curve: Floats) -> Floats:
    raised = stock.clip(0) ** curve[1]
    return np.asarray(raised / (1 + raised / curve[0]))


def _carried(exposure: Floats, lags: Floats) -> Floats:
    """(regions, periods, profiles). What came before the first period was like the first few."""
    length = lags.shape[1]
    earlier = np.repeat(exposure[:, :length].mean(axis=1, keepdims=True), length - 1, axis=1)
    windows = sliding_window_view(np.hstack([earlier, exposure]), length, axis=1)
    return np.asarray(windows @ lags[:, ::-1].T)


def fit_link(
    market: Market,
    media: MediaEffects,
    feeder: int,
    fed: int,
    rivals: Ints,
    rng: np.random.Generator,
) -> Link:
    """`rivals` are the channels that may share a calendar with the fed one, or feed it too."""
    lag, seen, units = market.max_lag, market.observed, media.design.exposure_units
    kept = seen.any(axis=0)
    targets = np.array([market.observed_exposure[..., fed], market.spend[..., fed]]) / market.spans
    usual = targets.sum(axis=2) / seen.sum(axis=1)
    weights = usual[0, :, None] * seen
    weights /= np.maximum(weights.sum(axis=0), 1e-300)

    def national(values: Floats) -> Floats:
        """From (regions, periods, columns) to (observed periods, columns)."""
        return np.asarray(np.einsum("gt,gtk->tk", weights, values)[kept])

    relative = market.exposure_rates / units[:, None]
    profiles = _profiles(market, media, feeder)
    stock = _carried(relative[..., feeder], profiles)[:, lag:]
    shapes = np.hstack([national(_saturated(stock, curve)) for curve in _CURVES])
    spread = np.maximum(shapes.std(axis=0), 1e-3)
    series = national((targets / np.maximum(usual, 1e-300)[..., None]).transpose(1, 2, 0))
    drivers = np.concatenate([market.controls, market.candidates], axis=2)
    beside = standardised(np.concatenate([drivers, relative[:, lag:, rivals]], axis=2), market)
    together = _PLANNED_TOGETHER * national(standardised(relative[:, lag:, [feeder]], market))
    others = np.hstack([_calendar(market)[kept], _OTHERS_WIDTH * national(beside), together])

    centred = (shapes - shapes.mean(axis=0)) / spread
    fits = [_regressions(series, centred, others, rho) for rho in _AUTOCORRELATIONS]
    evidence, slopes, errors = (np.concatenate(each, axis=-1) for each in zip(*fits, strict=True))
    # Stratified, so that a hundred draws stand for the posterior as well as many more would.
    strata = (np.arange(WORLDS) + 0.5) / WORLDS
    picks = np.searchsorted(softmax(evidence).cumsum(), rng.permutation(strata))
    shape = picks % shapes.shape[1]
    luck = stdtrit(len(series), rng.permutation(strata))
    drawn = (slopes[:, picks] + errors[:, picks] * luck) / spread[shape]
    curve, profile = np.divmod(shape, len(profiles))
    gains = drawn.T[..., None] * usual
    return Link(feeder, fed, units[:, feeder], profiles[profile], _CURVES[curve], gains)


def _profiles(market: Market, media: MediaEffects, feeder: int) -> Floats:
    """(profiles, lags): the feeder's carryover into the outcome, decays that start at once or a
    week later, and humps. Strong data picks one, so a missing shape would narrow the interval."""
    lags, week = np.arange(market.max_lag + 1), round(market.per_year / 52)
    found = [media.thinned(100).lag_profiles(market)[feeder]]
    for retention, delay in product(_WEEKLY_RETENTIONS, sorted({0, min(week, market.max_lag)})):
        since = (lags - delay).clip(0) * 52 / market.per_year
        found.append(retention**since * (lags >= delay))
    for retention, peak in product(_HUMP_RETENTIONS, _PEAK_WEEKS):
        found.append(retention ** (lags * 52 / market.per_year - peak) ** 2)
    return np.array([each / each.sum() for each in found])


def _calendar(market: Market) -> Floats:
    """(periods, columns), each times the width of its prior."""
    clock = market.years / market.years[-1]
    order = np.arange(1, int(2 * market.years[-1]) + 2)
    waves = [Waves.harmonics(min(4, int(market.per_year / 2)))]
    waves += [Waves.harmonics(3, 365.25 / 7)] * (market.step in DAILY_STEPS)
    trend = 4 * np.cos(np.pi * clock[:, None] * order) / order
    season = [each.at(market)[0] for each in waves]
    return np.column_stack([np.full(len(clock), _LEVEL_WIDTH), trend, *season, market.holidays])


def _regressions(
    series: Floats, shapes: Floats, others: Floats, rho: float
) -> tuple[Floats, Floats, Floats]:
    """For each of the `shapes`: the log evidence from the first of the `series` (periods, 2), and
    the centre and scale (2, shapes) of the slope in both."""

    def innovations(values: Floats) -> Floats:
        return np.vstack([np.sqrt(1 - rho**2) * values[:1], values[1:] - rho * values[:-1]])

    directions, sizes, _ = np.linalg.svd(innovations(others), full_matrices=False)
    taken = (1 - (1 + sizes**2) ** -0.5)[:, None]
    y, x = (
        v - directions @ (taken * (directions.T @ v)) for v in map(innovations, (series, shapes))
    )
    precision = (x**2).sum(axis=0) + _SLOPE_WIDTH**-2
    slopes = y.T @ x / precision
    left = np.maximum((y**2).sum(axis=0)[:, None] - slopes**2 * precision, 1e-300)
    volume = np.log1p(sizes**2).sum() + np.log(precision) - np.log(1 - rho**2)
    return -(volume + len(y) * np.log(left[0])) / 2, slopes, np.sqrt(left / len(y) / precision)
