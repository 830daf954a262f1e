"""The level, and how it moves over the years."""

import math

import numpy as np

from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Normal, Setting, Term

WAVES_PER_YEAR = 2.5
_LAUNCH_YEARS = 0.03
_SUDDEN, _STEP, _MOST_STEPS = 2.0, 0.15, 12
"""Log size changing by this much a year is sudden; it gets a step for each `_STEP` of change."""


def level_and_trend(setting: Setting) -> list[Term]:
    """A line and, if flexible, cosines whose priors narrow as a random walk's do."""
    years = setting.market.years[:, None]
    span = float(years[-1, 0] + years[0, 0])
    line = Tabulated.held((years / span - 0.5) * math.sqrt(12.0), math.sqrt(12.0) / span)
    terms = [Term("level", Tabulated.held(np.ones_like(years))), Term("trend", line)]
    if setting.choices.trend == "flexible":
        waves = np.arange(1, min(max(round(WAVES_PER_YEAR * span), 4), 30) + 1)
        cosines = Tabulated.held(np.cos(np.pi * years / span * waves))
        terms.append(Term("trend", cosines, Normal(base=0.3 / waves)))
    return terms


def compound_growth(setting: Setting) -> list[Term]:
    """Waves follow neither compound growth nor a launch, and media would fill what they miss.

    Size gives only the rate. As a column of its own it would be a smoothed copy of the outcome,
    and take the credit for whatever media does slowly.
    """
    years, size = setting.market.years, setting.log_size
    if setting.choices.trend != "flexible" or not size.any():
        return []
    shapes = np.c_[np.exp(np.polyfit(years, size, 1)[0] * years), np.log(years + _LAUNCH_YEARS)]
    shapes = (shapes - shapes.mean(axis=0)) / (shapes.std(axis=0) + 1e-9)
    return [Term("trend", Tabulated.held(shapes))]


def upheavals(setting: Setting) -> list[Term]:
    """Steps in the level where size moves too fast for the waves, as in a collapse. The posterior
    decides which of them are real."""
    years, change = setting.market.years, np.abs(np.diff(setting.log_size))
    moved = np.r_[0, np.cumsum(change * (change > _SUDDEN * np.diff(years)))]
    count = min(int(moved[-1] / _STEP), _MOST_STEPS) * (setting.choices.trend == "flexible")
    knots = np.unique(np.searchsorted(moved, (np.arange(count) + 0.5) * moved[-1] / max(count, 1)))
    steps = (np.arange(len(years))[:, None] >= knots).astype(np.float64)
    return [Term("trend", Tabulated.held(steps), Normal(base=0.3, local=True))]
