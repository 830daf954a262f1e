"""The level, and how it moves over the years."""

import math

import numpy as np

from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Normal, Setting, Term

WAVES_PER_YEAR = 2.5
_LAUNCH_YEARS = 0.03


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
    """Waves follow neither compound growth nor a launch, and media would fill what they miss."""
    if setting.choices.trend != "flexible" or not setting.log_size.any():
        return []
    shapes = np.c_[np.exp(setting.log_size), np.log(setting.market.years + _LAUNCH_YEARS)]
    return [Term("trend", Tabulated.held((shapes - shapes.mean(axis=0)) / shapes.std(axis=0)))]
