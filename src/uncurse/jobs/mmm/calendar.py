"""Holidays by name, and the periods that they fall in."""

import calendar
import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.stats.arrays import Floats, Ints
from uncurse.tables.dates import Days
from uncurse.tables.steps import period_bounds

__all__ = ["holiday_columns", "period_bounds"]

Holidays = dict[str, list[datetime.date]]

LUNAR_FEASTS = {
    "Chinese New Year": ("SG", "Chinese New Year"),
    "Diwali": ("SG", "Deepavali"),
    "Eid al-Fitr": ("TR", "Eid al-Fitr"),
    "Eid al-Adha": ("TR", "Eid al-Adha"),
}
"""Each with a country that keeps it, and its name there."""

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
_AFTER_EASTER = {
    "Easter Sunday": 0,
    "Good Friday": -2,
    "Easter Monday": 1,
    "Carnival": -47,
    "Mothering Sunday": -21,
    "Ascension Day": 39,
    "Whit Monday": 50,
}
_AFTER_THANKSGIVING = {"Black Friday": 1, "Cyber Monday": 4, "US Thanksgiving": 0}
_ORDINALS = {"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1}
_WEEKDAYS = {"Monday": 0, "Tuesday": 1, "Friday": 4, "Saturday": 5, "Sunday": 6}
_OBSERVED = " (observed)"
_WIDELY_KEPT = ("optional", "government", "de_facto")
_MOST_OPTIONAL = 8
_MOST_DAYS_A_YEAR = 20


def holiday_columns(country: str | None, names: Sequence[str], dates: Days, step: str) -> Floats:
    """(periods, names): where each fitted holiday falls in any run of periods, future ones too.

    `dates` are the periods' first days.
    """
    bounds = period_bounds(dates, step)
    years = years_of(bounds)
    known = feasts(years) | recurring_dates(years) if names else {}
    known |= lunar_feasts(years) if LUNAR_FEASTS.keys() & names else {}
    known |= public_holidays(country, years) if country else {}
    columns = np.zeros((len(dates), len(names)))
    for column, name in zip(columns.T, names, strict=True):
        column[periods_of(known.get(name, []), bounds)] = 1.0
        if name.endswith(_OBSERVED):
            column[periods_of(known.get(name.removesuffix(_OBSERVED), []), bounds)] = 0.0
    return columns


def holidays_within(country: str | None, dates: Days, step: str) -> list[str]:
    """The country's holidays in these periods. Those that always share a period count once."""
    if country is None:
        return []
    found = public_holidays(country, years_of(period_bounds(dates, step)))
    names = list(found)
    if {"Christmas Day", "Good Friday"} & found.keys():
        names += ["Easter Sunday", "Black Friday", "Cyber Monday"]
    columns = holiday_columns(country, names, dates, step).T
    firsts = np.sort(np.unique(columns, axis=0, return_index=True)[1])
    return [names[at] for at in firsts if columns[at].any() and not columns[at].all()]


def years_of(bounds: Days) -> range:
    return range(bounds[0].item().year, bounds[-1].item().year + 1)


def periods_of(days: Iterable[datetime.date], bounds: Days) -> Ints:
    """The distinct periods that hold any of the days."""
    periods = np.searchsorted(bounds, np.array([*days], "datetime64[D]"), side="right") - 1
    return np.unique(periods[(periods >= 0) & (periods < len(bounds) - 1)])


@cache
def public_holidays(country: str, years: range) -> Holidays:
    """A bare country also has what half of its regions keep, and days that most people take off."""
    import holidays

    code, _, region = country.strip().partition("-")
    try:
        entity = holidays.country_holidays(code.upper())
        spelt = [own for own in entity.subdivisions if own.casefold() == region.casefold()]
        region = spelt[0] if spelt else region
        # Without a language, the names would follow the machine's locale.
        language = "en_US" if "en_US" in entity.supported_languages else entity.default_language

        def kept(place: str | None, category: str | None = None) -> set[tuple[str, datetime.date]]:
            found = holidays.country_holidays(
                code.upper(), place, years, language=language, categories=category and (category,)
            )
            return {(_plain(name), day) for day in found for name in found.get_list(day)}

        days = kept(region or None)
    except NotImplementedError as error:
        raise InputError(
            f"`country`: {error}. Give an ISO code such as US or DE, or with a region, CA-QC."
        ) from None
    if not region:
        votes = Counter(pair for place in entity.subdivisions for pair in kept(place))
        days |= {pair for pair, count in votes.items() if 2 * count >= len(entity.subdivisions)}
    for category in set(_WIDELY_KEPT) & set(entity.supported_categories):
        optional = kept(region or None, category)
        if len({name for name, _ in optional - days if _OBSERVED not in name}) <= _MOST_OPTIONAL:
            days |= optional
    named: Holidays = defaultdict(list)
    for name, day in sorted(days):
        named[name].append(day)
    # Some releases of the package list every Sunday in Sweden.
    return {
        name: each for name, each in named.items() if len(each) <= _MOST_DAYS_A_YEAR * len(years)
    }


def _plain(name: str) -> str:
    """An estimated date is the same holiday. A day off in its place is a holiday of its own."""
    bare = re.sub(r"\*|\s*\([^()]*\b(estimated|observed)\b[^()]*\)", "", name, flags=re.IGNORECASE)
    return bare.strip() + _OBSERVED * ("observed" in name.casefold())


@cache
def feasts(years: range) -> Holidays:
    """Days that move trade in many countries, public holidays or not."""
    easters = [(pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).date() for year in years]
    thanks = [_weekdays(year, 11, calendar.THURSDAY)[3] for year in years]
    found = {
        name: [day + datetime.timedelta(after) for day in days]
        for days, offsets in ((thanks, _AFTER_THANKSGIVING), (easters, _AFTER_EASTER))
        for name, after in offsets.items()
    }
    fixed = {"Christmas Day": (12, 25), "Valentine's Day": (2, 14), "Singles' Day": (11, 11)}
    return found | {n: [datetime.date(year, *day) for year in years] for n, day in fixed.items()}


@cache
def recurring_dates(years: range) -> Holidays:
    """Every date of the year, and such days as the second Sunday of May."""
    found = {}
    for month, called in enumerate(_MONTHS, start=1):
        for day in range(1, calendar.monthrange(2001, month)[1] + 1):
            found[f"{day} {called}"] = [datetime.date(year, month, day) for year in years]
    for month, called in enumerate(_MONTHS, start=1):
        for weekday, number in _WEEKDAYS.items():
            each = [_weekdays(year, month, number) for year in years]
            for ordinal, at in _ORDINALS.items():
                found[f"{ordinal} {weekday} of {called}"] = [days[at] for days in each]
    return found


def lunar_feasts(years: range) -> Holidays:
    return {
        name: public_holidays(country, years).get(there, [])
        for name, (country, there) in LUNAR_FEASTS.items()
    }


def _weekdays(year: int, month: int, weekday: int) -> list[datetime.date]:
    first, days = calendar.monthrange(year, month)
    return [datetime.date(year, month, d) for d in range((weekday - first) % 7 + 1, days + 1, 7)]
