"""Feasts that move through the calendar, so that no time of the year stands for them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from uncurse.stats.arrays import Ints


class _Feast(NamedTuple):
    country: str
    name: str
    """How that country's public holiday begins."""
    before: int = 7
    after: int = 7
    """The days around it that it may lift or lower."""


_FEASTS = (
    _Feast("DE", "Easter Monday", before=8, after=6),
    _Feast("SG", "Chinese New Year", before=14),
    _Feast("SG", "Eid al-Fitr", before=31),  # With Ramadan.
    _Feast("SG", "Eid al-Adha"),
    _Feast("SG", "Diwali", before=14),
    _Feast("IL", "Rosh Hashanah", after=23),  # To the end of Sukkot.
    _Feast("US", "Thanksgiving"),
)
_MONTH_DAYS = range(28, 32)


def around_feasts(dates: pd.DatetimeIndex) -> Ints | None:
    """(feasts, dates): which of the periods around each feast a date is, from 1; or 0.

    A period may be dated by either end, so one more is taken on each side.
    """
    days = dates.to_numpy("M8[D]")
    step = int(np.median(np.diff(days).astype(np.int64)))
    if step > max(_MONTH_DAYS):
        return None
    unit, length = ("M8[M]", 1) if step in _MONTH_DAYS else ("M8[D]", step)
    years = range(dates.year.min() - 1, dates.year.max() + 2)
    places = np.zeros((len(_FEASTS), len(days)), dtype=np.int64)
    for place, feast in zip(places, _FEASTS, strict=True):
        first, last = -(feast.before // step) - 1, feast.after // step + 1
        # In reverse, so that a feast of two days counts from its first.
        for day in _days(feast, years)[::-1]:
            since = (days.astype(unit) - day.astype(unit)).astype(np.int64) // length
            np.copyto(place, since - first + 1, where=(first <= since) & (since <= last))
    return places


@cache
def _days(feast: _Feast, years: range) -> list[np.datetime64]:
    import holidays

    kept = holidays.country_holidays(feast.country, years=years, observed=False, language="en_US")
    return [np.datetime64(day) for day in sorted(kept.get_named(feast.name, lookup="startswith"))]
