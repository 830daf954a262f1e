"""A column of years with week numbers, such as 202305, and the numbering that it follows."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np

from uncurse.stats.arrays import Bools, Ints
from uncurse.tables.dates import Days, WrittenDates
from uncurse.tables.grid import Cells, trimmed
from uncurse.tables.spellings import WEEK_WORD

Numbering = Literal["ISO", "GA4", "from 0"]

YEAR_WEEK_HEADER = re.compile(
    r"(iso|ga4)?[\W_]*(year|yr)[\W_]*(iso)?[\W_]*(week|wk).*|(iso|ga4)[\W_]*week", re.I
)
"""A name under which whole numbers such as 202305 are dates."""

_GLANCED_ROWS = 100
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_YEAR}(?P<week>\d\d)(?:[.,]0+)?",
        rf"{_YEAR}(?:[-/ _|]*{WEEK_WORD}[ .]*|[-/ _|])(?P<week>\d\d?)",
        rf"(?:{WEEK_WORD}[ .]*)?(?P<week>\d\d?)[-/ ,_]+{_YEAR}",
    )
]
_WEEKLY_HEADER = re.compile(r"week|woche|sema[in]|settiman|veck|(?<![a-z])(kw|cw|wk)", re.I)
_GA4_HEADER = re.compile(r"year[\W_]*week", re.IGNORECASE)
_EXPLAINED: dict[Numbering, str] = {
    "ISO": "ISO weeks, from Monday. If they come from Google Analytics, add GA4 to the "
    "column's name",
    "GA4": "Google Analytics weeks, which start on Sunday and again on 1 January. If they are ISO "
    "weeks, add ISO to the column's name",
    "from 0": "weeks from Sunday, with a week 0 from 1 January. If they start on another day, "
    "write each week's first date",
}


@dataclass(frozen=True, eq=False)
class YearWeeks:
    first: Days
    """Each row's first day; NaT where the cell is no week."""
    length: Ints
    """Each row's days: 7, or fewer where the numbering cuts a week at New Year."""
    remark: str | None
    """How the weeks were read, unless the column itself says."""


def year_weeks(cells: Cells, header: str) -> YearWeeks | None:
    """The weeks of a column, or None if it holds other dates. 2024-03 alone is a month."""
    if not any(map(_match, trimmed(cells.drop_null()[:_GLANCED_ROWS]).to_pylist())):
        return None
    written = WrittenDates(cells)
    found = [_match(text) for text in written.spellings]
    matched = np.array([each is not None for each in found], bool)
    if 2 * matched[written.codes].sum() <= (~written.missing).sum():
        return None
    year, week = np.array(
        [(each["year"], each["week"]) if each else (1970, 1) for each in found], int
    ).T
    worded = any(each and re.search("[a-zA-Z]", each[0]) for each in found)
    if not (worded or _WEEKLY_HEADER.search(header) or week.max() > 12):
        return None
    like_ga4 = all(each.re is _SPELLINGS[0] for each in found if each)
    usual: Numbering = "GA4" if like_ga4 and _GA4_HEADER.fullmatch(header) else "ISO"
    numbering = _numbering(year[matched], week[matched], header) or usual
    first, end = _bounds(numbering, year, week)
    first[~matched | (end <= first)] = np.datetime64("NaT", "D")
    length = np.where(np.isnat(first), 0, (end - first).astype(np.int64))
    stated = numbering.lower() in header.lower() or (worded and numbering == "ISO")
    remark = None if stated else f"the cells were read as {_EXPLAINED[numbering]}."
    return YearWeeks(first[written.codes], length[written.codes], remark)


def _match(text: str) -> re.Match[str] | None:
    text = unicodedata.normalize("NFKC", text)
    return next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)


def _numbering(year: Ints, week: Ints, header: str) -> Numbering | None:
    """What the header states, or else what the turn of a year shows."""
    if re.search(r"(?<![a-z])iso", header, re.IGNORECASE):
        return "ISO"
    if (week == 0).any():
        return "from 0"
    if "ga4" in header.lower() or (_exists("GA4", year, week) & ~_exists("ISO", year, week)).any():
        return "GA4"
    # Every GA4 year has a week 53, and most ISO years have none.
    turned = set(year[week == 52]) & set(year[week == 1] - 1)
    return "ISO" if turned - set(year[week == 53]) else None


def _exists(numbering: Numbering, year: Ints, week: Ints) -> Bools:
    first, end = _bounds(numbering, year, week)
    return first < end


def _bounds(numbering: Numbering, year: Ints, week: Ints) -> tuple[Days, Days]:
    """Each week's first day and the day after its last, cut to its year."""
    opens, closes = (
        (year - 1970 + on).astype("datetime64[Y]").astype("datetime64[D]") for on in (0, 1)
    )
    if numbering == "ISO":
        # An ISO year starts on the Monday of the week that holds 4 January.
        opens, closes = (np.busday_offset(day + 3, 0, "backward", "Mon") for day in (opens, closes))
        week_one = opens
    else:
        week_one = np.busday_offset(
            opens, 0, "backward" if numbering == "GA4" else "forward", "Sun"
        )
    start = week_one + 7 * (week - 1)
    return np.maximum(start, opens), np.minimum(start + 7, closes)
