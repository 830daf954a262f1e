"""How large the business is in each period, and how far its swings grow with it.

A season that moves a young business by a fifth moves it by a fifth when it is ten times the size.
A term of constant height would leave the difference to media, whose budget has grown too.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.media.assumptions import Assumptions
from uncurse.media.data import Market
from uncurse.stats.arrays import Floats, Ints

POWER_CENTRE, POWER_WIDTH = 0.7, 0.5
"""The normal prior on the power of size that a swing, or the noise, is proportional to."""

_SMALLEST_SIZE = 0.02
_LEAST_CHANGE, _UPHEAVAL = np.log(1.5), 0.3
_PEAK_PERIODS = 0.03
_STEPS = 3
_AUTOCORRELATION = 0.4


def typical_region(market: Market) -> tuple[Ints, Floats]:
    """The observed periods, and in each the regions' mean outcome relative to their levels."""
    seen = np.flatnonzero(market.observed.any(axis=0))
    return seen, np.nanmean(market.relative_outcome[:, seen], axis=0)


def log_size(market: Market, assumed: Assumptions) -> Floats:
    """(periods,): the slow trend of the log outcome, with mean zero; level where it is unseen.

    A small change counts as none: allowing for it costs more accuracy than it gains.
    """
    if not assumed.growth or market.signed:
        return np.zeros(market.outcome.shape[1])
    seen, series = typical_region(market)
    years = market.years[seen, None] - market.years[seen[0]] + market.years[0]
    span = years[-1, 0] + years[0, 0]
    trend = np.hstack([years, np.cos(np.pi * years / span * np.arange(max(round(span), 1) + 1))])
    # Under two years, a season cannot be told from a bend in the trend.
    angle = 2 * np.pi * years * np.arange(1, 3 if span >= 1.95 else 1)
    columns = np.hstack([trend, np.sin(angle), np.cos(angle)])
    logs = np.log(np.maximum(series, _SMALLEST_SIZE))
    slopes = np.linalg.lstsq(columns, logs)[0]
    slow = trend @ slopes[: trend.shape[1]]
    # A collapse or a sudden launch is too quick for that trend.
    strays = _running_median(logs - columns @ slopes, market.per_year)
    if np.abs(strays).max() > _UPHEAVAL + np.median(np.abs(np.diff(logs))):
        slow = _running_median(logs, market.per_year)
    slow = (slow - slow.mean()) * (np.ptp(slow) > _LEAST_CHANGE)
    return np.asarray(np.interp(np.arange(market.outcome.shape[1]), seen, slow))


def log_peaks(market: Market, assumed: Assumptions, size: Floats) -> Floats:
    """(periods,): how far a panel's regions together rise above what is usual at that `size`.

    As with size, small ones count as none. So do a few freak periods, and troughs: a closure would
    seem to have no noise at all.
    """
    if len(market.outcome) == 1 or not assumed.growth or market.signed:
        return np.zeros_like(size)
    seen, series = typical_region(market)
    logs = np.log(np.maximum(series, _SMALLEST_SIZE)) - size[seen]
    peaks = np.maximum(logs - np.median(logs), 0.0)
    peaks *= np.quantile(peaks, 1 - _PEAK_PERIODS) > _LEAST_CHANGE
    return np.asarray(np.interp(np.arange(len(size)), seen, peaks))


def _running_median(series: Floats, per_year: float) -> Floats:
    """Over a third of a year, which is longer than most campaigns."""
    reach = round(per_year / 6)
    windows = sliding_window_view(np.pad(series, reach, mode="edge"), 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))


def swing_powers(
    market: Market, size: Floats, steady: Floats, swings: Floats, group: Ints
) -> Floats:
    """(swings,): the power of size that each column of `swings` is proportional to.

    Each group of columns gets its own power of size, from 0 to 1, by least squares beside the
    `steady` columns and the media. A control that itself grows with the business gets none.
    """
    seen, series = typical_region(market)
    weight = np.exp(-POWER_CENTRE * size[seen, None])

    def whitened(values: Floats) -> Floats:
        return np.asarray((values[1:] - _AUTOCORRELATION * values[:-1]) * weight[1:])

    others = np.hstack([steady[seen], np.exp(size[seen, None]), rough_media(market).mean(0)[seen]])
    others, outcome = whitened(others), whitened(series[:, None])[:, 0]
    members = group[:, None] == np.unique(group)
    powers = np.full(members.shape[1], POWER_CENTRE)
    for _ in range(_STEPS):
        grown = swings[seen] * np.exp(size[seen, None] * (members @ powers))
        columns = np.hstack([whitened(grown), others])
        gram = columns.T @ columns
        gram += np.diag(1e-3 * gram.diagonal() + 1e-12)
        solver = np.linalg.solve(gram, columns.T)
        slopes = solver @ outcome
        misses = outcome - columns @ slopes
        variance = misses @ misses / max(len(misses) - (solver.T * columns).sum(), 1.0) + 1e-12
        change = whitened((grown * slopes[: len(group)]) @ members * size[seen, None])
        change -= columns @ (solver @ change)
        prior = variance / POWER_WIDTH**2
        pull = change.T @ misses - prior * (powers - POWER_CENTRE)
        step = np.linalg.solve(change.T @ change + prior * np.eye(len(powers)), pull)
        powers = np.clip(powers + step, 0.0, 1.0)
    return np.asarray(members @ powers)


def rough_media(market: Market) -> Floats:
    """(regions, periods, 2 x channels): exposure, and a saturated, carried-over version."""
    exposure = market.exposure_rates
    lags = 0.6 ** (24 / max(market.max_lag, 1) * np.arange(market.max_lag + 1))
    carried = sliding_window_view(exposure, len(lags), axis=1) @ lags[::-1]
    columns = np.concatenate([exposure[:, market.max_lag :], np.sqrt(carried)], axis=2)
    return np.asarray(columns / (columns.max(axis=1, keepdims=True) + 1e-300))


def log_season(market: Market, waves: Floats) -> Floats:
    """The coefficients of `waves` (periods, waves) in the log outcome, or 0 if unknowable."""
    seen, series = typical_region(market)
    years = market.years[seen, None] - market.years[seen].mean()
    if market.signed or np.ptp(years) < 1.5 or market.per_year < 12:
        return np.zeros(waves.shape[1])
    columns = np.hstack([waves[seen], years ** np.arange(4)])
    slopes = np.linalg.lstsq(columns, np.log(np.maximum(series, _SMALLEST_SIZE)))[0]
    return np.asarray(slopes[: waves.shape[1]])
