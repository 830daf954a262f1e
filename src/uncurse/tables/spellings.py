"""The days that one cell's text could mean."""

import re
import unicodedata
from datetime import date, timedelta
from functools import cache, lru_cache
from itertools import product
from typing import Literal

from babel.dates import get_day_names, get_month_names

from uncurse.tables.text import STORED

Order = Literal["day first", "month first", "year first", "year and week"]
ORDERS: tuple[Order, ...] = ("day first", "month first", "year first", "year and week")

TIME = (
    r"(?:T|,?\s+(?:at\s+)?)(?:\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:[\s\pZ]*[AaPp]\.?[Mm]\.?)?)"
    r"(?:\s*(?:[A-Z]{1,5})?\s*(?:[-+]\d\d?(?::?\d\d)?)?)(?:\s*\(.*\)|\[.*\]|\s[A-Z]{3,4})?(\s|$)"
)
"""A time of day and its zone, in Arrow's dialect. A date stays the one that was written."""
_TIME = re.compile(TIME.replace(r"\pZ", ""))

_LANGUAGES = ("en", "de", "de_AT", "fr", "es", "it", "pt", "nl", "sv")
_WIDTHS: tuple[Literal["wide", "abbreviated"], ...] = ("wide", "abbreviated")
_FILLERS = "st nd rd th er of de del the week starting ending commencing wc we tues thur thurs"
WEEK_WORD = r"(?:week|wk|kw|cw|w)"
_YEAR_WEEK = re.compile(rf"(\d{{4}})[-/ _]*{WEEK_WORD}[ .]*(\d\d?)(?:-?([1-7]))?")
_WEEK_YEAR = re.compile(rf"{WEEK_WORD}[ .]*(\d\d?)[-/ ,_]+(\d{{4}})")
_SPAN = re.compile(r"(.*\d{4}.*?)(?: [-\u2013] | to |(?<=-\d\d)/)(.*\d{4}.*)")
_PARTS = re.compile(r"[0-9]+|[^\W\d_]+")
_PUNCTUATION = re.compile(r"[\w\s,./'-]+")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_SERIALS = range(20_000, 80_000)
"""1954 to 2119: smaller numbers are far more often counts or years."""

Fields = tuple[int, int, int]


def _plain(text: str) -> str:
    """In lower case and without accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


@cache
def _month_numbers() -> dict[str, int]:
    """Every name, and every start of one, that means one month only."""
    meanings: dict[str, set[int]] = {"mrz": {3}, "maer": {3}, "maerz": {3}}
    for language, width in product(_LANGUAGES, _WIDTHS):
        for number, month in get_month_names(width, locale=language).items():
            name = _plain(month).rstrip(".")
            for length in range(3, len(name) + 1):
                meanings.setdefault(name[:length], set()).add(number)
    return {name: min(numbers) for name, numbers in meanings.items() if len(numbers) == 1}


@cache
def _fillers() -> set[str]:
    """Words that say nothing about which day it is, such as its weekday."""
    spelt = [*product(_LANGUAGES, _WIDTHS[:1]), *product(("en", "de"), _WIDTHS[1:])]
    days = (day for tongue, width in spelt for day in get_day_names(width, locale=tongue).values())
    return set(_PARTS.findall(_plain(" ".join([_FILLERS, *days]))))


@lru_cache(maxsize=8192)
def days_meant(text: str) -> dict[Order, date]:
    """The day under each order of fields that gives one; empty if the text is no date."""
    if len(text) > 80:
        return {}
    text = _TIME.sub(" ", text.removesuffix(STORED)).strip()
    text = re.sub("^w/[ce] |[年月日]", " ", _plain(text)).strip()
    if span := _SPAN.fullmatch(text):
        text = span[1]
    try:
        if sure := _counted_day(text):
            return dict.fromkeys(ORDERS, sure)
    except ValueError:
        return {}
    days = {}
    for order, (year, middle, day) in _fields(text).items():
        try:
            make = date.fromisocalendar if order == "year and week" else date
            if 1000 <= year < 3000:
                days[order] = make(year, middle, day)
        except ValueError:
            continue
    return days


def _counted_day(text: str) -> date | None:
    """An ISO week's Monday, a spreadsheet's serial number, or Unix time."""
    if week := _YEAR_WEEK.fullmatch(text):
        return date.fromisocalendar(int(week[1]), int(week[2]), int(week[3] or 1))
    if week := _WEEK_YEAR.fullmatch(text):
        return date.fromisocalendar(int(week[2]), int(week[1]), 1)
    if re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", text) and int(text[:5]) in _SERIALS:
        return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
    if re.fullmatch(r"1[0-9]{9}([0-9]{3})?", text):
        return date(1970, 1, 1) + timedelta(seconds=int(text[:10]))
    return None


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (1900 if int(digits) >= 69 else 2000)
    return int(digits) if len(digits) == 4 else 0


def _fields(text: str) -> dict[Order, Fields]:
    if not _PUNCTUATION.fullmatch(text):
        return {}
    parts = _PARTS.findall(text)
    numbers = [part for part in parts if part.isascii() and part.isdigit()]
    # No date lacks a year. Leaving here spares names such as `x1` the loading of the languages.
    if not 2 <= max(map(len, numbers), default=0) <= 8:
        return {}
    words = [part for part in parts if part not in numbers and part not in _fillers()]
    if not words or words == ["m"]:
        return _numeric_fields(numbers)
    if len(words) > 1 or words[0] not in _month_numbers():
        return {}
    month = _month_numbers()[words[0]]
    match numbers:
        case [year]:
            return _any_order((_year(year), month, 1))
        case [year, day] if len(year) == 4:
            return _any_order((int(year), month, int(day)))
        case [day, year]:
            return _any_order((_year(year), month, int(day)))
    return {}


def _any_order(fields: Fields) -> dict[Order, Fields]:
    return dict.fromkeys(ORDERS[:3], fields)


def _numeric_fields(numbers: list[str]) -> dict[Order, Fields]:
    match numbers:
        case [run] if len(run) == 8 and run[:2] in ("19", "20") and int(run[4:6]) <= 12:
            return _numeric_fields([run[:4], run[4:6], run[6:]])
        case [run] if len(run) == 8:
            return _numeric_fields([run[:2], run[2:4], run[4:]])
        case [run] if len(run) == 6 and run[:2] in ("19", "20"):
            return _numeric_fields([run[:4], run[4:]])
        case [year, part] | [part, year] if sorted(map(len, numbers)) in ([1, 4], [2, 4]):
            year, part = sorted((year, part), key=len, reverse=True)
            fields = (int(year), int(part), 1)
            return {**_any_order(fields), "year and week": fields}
        case [year, month, day] if len(year) == 4 and len(month) <= 2 >= len(day):
            return _any_order((int(year), int(month), int(day)))
        case [first, second, last] if len(first) <= 2 >= len(second):
            readings: dict[Order, Fields] = {
                "day first": (_year(last), int(second), int(first)),
                "month first": (_year(last), int(first), int(second)),
            }
            if len(last) == 2:
                readings["year first"] = (_year(first), int(second), int(last))
            return readings
    return {}
