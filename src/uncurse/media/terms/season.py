"""The calendar: the yearly season, weekdays and holidays."""

from dataclasses import replace

import numpy as np

from uncurse.media.data import DAILY_STEPS
from uncurse.media.size import typical_region
from uncurse.media.terms.shapes import Inputs, Waves
from uncurse.media.terms.term import Normal, Setting, Term
from uncurse.media.terms.trend import WAVES_PER_YEAR

_SHARP_HARMONICS, _SHARP_F = 13, 3.0
_WEEKS_PER_YEAR = 365.25 / 7


def yearly_season(setting: Setting) -> list[Term]:
    count = _harmonics(setting) if setting.assumed.harmonics is None else setting.assumed.harmonics
    waves = Waves.harmonics(count)
    return [Term("season", waves, Normal(base=0.3 / waves.frequency))]


def _harmonics(setting: Setting) -> int:
    """More waves for a sharp season, such as a retailer's: media would fill what few waves miss."""
    market, (seen, series) = setting.market, typical_region(setting.market)
    few = 6 if market.step in DAILY_STEPS else min(4, int(market.per_year / 2))
    if market.per_year < 3 * _SHARP_HARMONICS or len(seen) < 2 * market.per_year - 1:
        return few
    years = market.years[seen, None] - market.years[0]
    series = series / np.exp(setting.log_size[seen])
    trend = np.cos(np.pi * years / years.max() * np.arange(round(WAVES_PER_YEAR * years.max())))
    misses = []
    for count in (few, _SHARP_HARMONICS):
        columns = np.hstack([trend, Waves.harmonics(count).at(market)[0, seen]])
        misses.append(((series - columns @ np.linalg.lstsq(columns, series)[0]) ** 2).sum())
    gain = (misses[0] - misses[1]) / (2 * (_SHARP_HARMONICS - few))
    return _SHARP_HARMONICS if gain > _SHARP_F * misses[1] / (len(seen) - columns.shape[1]) else few


def weekdays(setting: Setting) -> list[Term]:
    """Each day of the week's indicator less 1/7, which three harmonics of the week add up to."""
    if setting.market.step not in DAILY_STEPS:
        return []
    waves = Waves.harmonics(3, _WEEKS_PER_YEAR)
    days = setting.market.years[0] + np.arange(7) / 365.25
    mix = 2 / 7 * np.cos(2 * np.pi * days * waves.frequency[:, None] + waves.phase[:, None])
    return [Term("weekday", replace(waves, mix=mix))]


def holidays(setting: Setting) -> list[Term]:
    """Shoppers move before and after a holiday, and a week may be dated by its last day."""
    market, around = setting.market, Normal(slab=4.0, base=0.2, local=True)
    return [
        Term("holidays", Inputs.holidays(market), Normal(slab=4.0)),
        *(Term("holidays", Inputs.holidays(market, delay), around) for delay in (-1, 1)),
    ]
