"""A test's ROI together with a model's belief about it, which the test may overrule."""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.special import poch

from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import tails
from uncurse.stats.power import normal_density

_REGIONAL = 0.15
"""How far some regions' ROI, for some weeks, strays from the market's over a year."""
_MISTAKEN = 0.1
_VAGUE = 4.0


@dataclass(frozen=True)
class Pooled:
    estimate: float
    low: float
    high: float
    conflict: float
    """The chance that the model is mistaken, given the test."""


def pool(draws: Floats, estimate: float, scale: float, df: float, level: float) -> Pooled:
    """The posterior on a grid, for a test with a Student error.

    The prior is the model's draws, smoothed, mixed with a vague Cauchy in case the model is
    confounded: a robust mixture prior (Schmidli and others, 2014).
    """
    spread = max(float(draws.std()), 1e-3 * scale)
    widths = np.hypot(_REGIONAL * draws, 0.25 * spread)
    grid = np.union1d(
        estimate + scale * np.sinh(np.linspace(-4.5, 4.5, 601)),
        np.linspace((draws - 4 * widths).min(), (draws + 4 * widths).max(), 601),
    )
    believed = (normal_density((grid[:, None] - draws) / widths) / widths).mean(axis=1)
    vague = _MISTAKEN * _student(grid, float(draws.mean()), _VAGUE * np.hypot(spread, scale), 1)
    likelihood = _student(grid, estimate, scale, df)
    density = likelihood * ((1 - _MISTAKEN) * believed + vague)
    mass = cumulative_trapezoid(density, grid, initial=0)
    low, high = np.interp(tails(level), mass / mass[-1], grid)
    mean, conflict = np.trapezoid([grid * density, likelihood * vague], grid) / mass[-1]
    return Pooled(float(mean), float(low), float(high), float(conflict))


def _student(x: Floats, centre: float, scale: float, df: float) -> Floats:
    peak = poch(df / 2, 0.5) / np.sqrt(df * np.pi) / scale
    return np.asarray(peak * (1 + ((x - centre) / scale) ** 2 / df) ** (-(df + 1) / 2))
