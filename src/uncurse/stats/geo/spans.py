"""Periods added up into spans, and the covariance of a region's own noise between spans.

A long history is fitted as about a hundred spans, so the cost of a fit does not grow with it.
"""

import numpy as np

from uncurse.stats.arrays import Floats, Ints

MOST_SPANS = 104
MEMORIES = (1, 3, 9)
"""The times, in spans, over which the three serial components fade by a factor of e."""


def is_daily(year: float) -> bool:
    """`year` is always the number of periods in a year, or 0 where that is unknown."""
    return year > 300


def fewest_periods(year: float) -> int:
    """The shortest history that is accepted. Days must show their weekly pattern twice."""
    return 14 if is_daily(year) else 10


def history_bounds(history: int, year: float) -> Ints:
    """Where each span starts, and the last ends. Recent periods stay single; days become weeks."""
    width = -(-history // MOST_SPANS)
    if width > 1 and is_daily(year):
        width = 7 * max(history // (7 * MOST_SPANS), 1)
    wide = 0 if width == 1 else min(-(-(history - MOST_SPANS) // (width - 1)), history // width)
    single = history - wide * width
    widths = np.repeat([1, width], [single if wide < MOST_SPANS else 0, wide])
    return np.asarray(history - np.concatenate([[0], np.cumsum(widths)])[::-1])


def span_means(series: Floats, bounds: Ints) -> Floats:
    """(..., periods) to (..., spans)."""
    totals = np.add.reduceat(series[..., : bounds[-1]], bounds[:-1], axis=-1)
    return np.asarray(totals / np.diff(bounds))


def noise_covariances(bounds: Ints, history: int, year: float) -> Floats:
    """(6, spans, spans): white noise, three AR(1) noises, a random walk and a yearly season.

    Each has a covariance k(lag); the walk's, -lag, holds for differences, and only those are used.
    With V(n) = sum of k(i - j) over i, j < n, the totals over [a, b) and [c, d) have covariance
    (V|b - c| + V|a - d| - V|a - c| - V|b - d|) / 2.
    """
    lag = np.arange(bounds[-1] - bounds[0] + 1.0)
    width = (history - bounds[0]) / np.searchsorted(bounds, history)
    season = np.zeros_like(lag)
    if 3 < year < history - bounds[0]:
        season = np.exp(-8 * np.sin(np.pi * lag / year) ** 2)
    by_lag = np.array([lag == 0, *(np.exp(-lag / (m * width)) for m in MEMORIES), -lag, season])
    by_lag[:, 0] /= 2
    variance = np.zeros_like(by_lag)
    variance[:, 1:] = 2 * by_lag.cumsum(axis=1).cumsum(axis=1)[:, :-1]
    between_bounds = variance[:, np.abs(bounds[:, None] - bounds)]
    totals = -np.diff(np.diff(between_bounds, axis=1), axis=2) / 2
    return np.asarray(totals / np.outer(np.diff(bounds), np.diff(bounds)))


def is_signed(history: Floats) -> bool:
    """Whether an outcome crosses zero, as profit or growth does, beyond the odd refund."""
    return bool(np.minimum(history, 0).sum() < -0.05 * np.abs(history).sum())


def size_of(history: Floats, signed: bool) -> Floats:
    """Each series' mean, or its deviation if the outcome is signed. Never 0."""
    size = history.std(axis=1) if signed else np.abs(history).mean(axis=1)
    return np.where(size > 0, size, 1e-9 * size.max() or 1.0)
