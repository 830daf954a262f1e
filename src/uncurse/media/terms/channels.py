"""What makes a channel more or less effective from one period to another."""

import math
from dataclasses import replace

import numpy as np

from uncurse.media.size import log_season
from uncurse.media.terms.shapes import Tabulated, Waves
from uncurse.media.terms.term import Setting, Term, Varying

_WAVES_PER_YEAR, _MOST_WAVES = 2, 8
_FAINT_SEASON = 0.03
_SEASON_POWER, _SIZE_POWER = Varying(0.3, 0.45), Varying(0.25, 0.3)
_CHANGE_WIDTH = 0.8


def drift(setting: Setting) -> list[Term]:
    """A random walk, by its first cosines. Over s years, a walk of unit pace gives cosine k a
    deviation of sqrt(2 s) / (pi k)."""
    if not setting.assumed.drift:
        return []
    years = setting.market.years[:, None]
    span = float(years[-1, 0] + years[0, 0])
    waves = np.arange(1, min(math.ceil(_WAVES_PER_YEAR * span), _MOST_WAVES) + 1)
    prior = Varying(0.0, math.sqrt(2 * span) / (np.pi * waves), wanders=True)
    return [Term("drift", Tabulated.held(np.cos(np.pi * years / span * waves)), prior)]


def scale_with_demand(setting: Setting) -> list[Term]:
    """An advert sells more when more people are buying: a power of the season, and of size."""
    if not setting.assumed.drift:
        return []
    market, terms = setting.market, []
    waves = Waves.harmonics(3)
    season = replace(waves, mix=log_season(market, waves.at(market)[0])[:, None])
    if season.at(market).std() > _FAINT_SEASON:
        # The baseline gets the same shape unshrunk, or a larger effect would explain the season.
        unit = replace(season, mix=season.mix / season.at(market).std())
        terms += [Term("season", unit), Term("season", season, _SEASON_POWER)]
    if setting.log_size.any():
        terms.append(Term("size", Tabulated.held(setting.log_size[:, None]), _SIZE_POWER))
    return terms


def known_changes(setting: Setting) -> list[Term]:
    """A step in one channel's effectiveness at each date that the user names."""
    market = setting.market
    changes = [(c, period) for c, known in market.known.items() for period in known.changes]
    owner, first = np.array(changes, dtype=np.int64).reshape(-1, 2).T
    steps = (np.arange(len(market.years))[:, None] >= first).astype(np.float64)
    width = _CHANGE_WIDTH * (np.arange(market.spend.shape[2])[:, None] == owner)
    return [Term("change", Tabulated.held(steps), Varying(0.0, width))]
