"""What a table's columns seem to be, for the messages that help a user to name them."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from uncurse.jobs.mmm import headers
from uncurse.jobs.mmm.data_options import DataOptions
from uncurse.stats.codes import combined, first_repeat
from uncurse.tables import Table
from uncurse.tables.naming import called, is_called, mentions


def _named(stems: str) -> Callable[[str], bool]:
    """A test for these stems anywhere in a name's words. Ad platforms write `per` as a slash."""
    return lambda name: mentions(rf"\w*({stems})\w*", name.replace(" / ", " per "))


_MONEY_STEMS = r"revenue|sales|turnover|profit|gmv|umsatz|ventas"
_MONEY = _named(_MONEY_STEMS)
_COUNT = _named(r"unit|volume|qty|quantity|count\b|index|\blog|\bnum")
_OUTCOME = _named(rf"{_MONEY_STEMS}|conver|order|kpi|traffic|visit|lead")
_SPEND = _named(r"spen[dt]|spnd|cost|invest|budget|expen[sd]|advertis|outlay|kosten|^mdsp | s$")
_NOT_MEDIA = _named(r"goods|cogs|shipping|tax(es)?\b|discount|return|refund|duties| per ")
_CHANNEL = rf"{headers.CHANNEL}|(ad )?(platform|network|source|medium|publisher)|.* channel group"
_MEDIA = (
    r"tv|radio|search|social|display|video|print|ooh|email|affiliates?|google|meta|facebook"
    r"|instagram|youtube|tik ?tok|bing|sem|ppc|pmax"
)
_VALUE = _named(r"(revenue|value|price).?per.?(conver|order|kpi|unit)")
_POPULATION = _named(r"^pop(ulation)?$")
_RIVAL = _named(r"competit")
_DEMAND = _named(r"competit|control|price|holiday|hldy|promo|markdown|mrkdn|seas|event")
_EXPOSURE = _named(r"impr|click|grp|reach|frequen|views?\b|^mdip | i$")


def looks_like_money(table: Table, column: str) -> bool:
    return table.is_money(column) or (_MONEY(column) and not _COUNT(column))


def starting_command(source: Any, table: Table, options: DataOptions, media: list[Table]) -> str:
    """The user's own choices, and a guess at each of the others."""
    dates, numbers = (
        [column for column in table.columns if table.kind(column) == kind]
        for kind in ("date", "number")
    )
    values = [*filter(_VALUE, numbers)]
    demand = [name for name in table.columns if _DEMAND(name) and name not in dates]
    demand = [name for name in demand if _RIVAL(name) or not _SPEND(name)]
    others = [name for name in numbers if name not in values + demand]
    outcomes = [name for name in others if _OUTCOME(name) and not _SPEND(name)]
    outcomes.sort(key=lambda name: (not looks_like_money(table, name), not mentions("net", name)))
    outcome = options.outcome or next(iter(outcomes), "OUTCOME_COLUMN")
    costs = [name for name in others if _SPEND(name) and not _NOT_MEDIA(name)]
    costs += [name for name in others if table.is_money(name) and name not in costs + outcomes]
    costs = [name for name in costs if name != outcome and not _NOT_MEDIA(name)]
    date = options.date or next(iter(dates), "DATE_COLUMN")
    path = _path(source, "FILE")
    given = options.media.values() if isinstance(options.media, Mapping) else options.media
    files = [_path(each, "EXPORT") for each in given]

    labels = _labels(table, date, outcome, costs, options) if date in dates else {}
    if labels.keys() & {"channel", "campaign"} and not media:
        costs = called(headers.COST, costs) or costs
        if "channel" not in labels and (outcome not in outcomes or _is_export(table)):
            # An ad platform's export holds the costs; the outcome is in another file.
            path, files, outcome, demand = "SALES_FILE", [path], "OUTCOME_COLUMN", []
    elif media:
        costs = [name for name in costs if not is_called(headers.COST, name)]
        labels = {part: name for part, name in labels.items() if part == "geo"}
        campaigns = called(headers.CAMPAIGN, [name for each in media for name in each.columns])
        labels |= {"campaign": campaigns[0]} if campaigns else {}
    elif not costs and not options.spend:
        files = ["EXPORT_FILE", "EXPORT_FILE"] if not any(map(_EXPOSURE, numbers)) else []
    spend = list(options.spend) or globbed(table, costs)
    guesses = {
        "media": files,
        "date": [date] if path != "SALES_FILE" else [],
        "outcome": [outcome],
        "spend": spend or ([] if files else ["SPEND_COLUMN", "SPEND_COLUMN"]),
        **{part: [name] for part, name in labels.items()},
        "population": [*filter(_POPULATION, numbers)][:1] if "geo" in labels else [],
        "value": [] if _MONEY(outcome) else values[:1],
        "controls": options.controls
        or globbed(table, [n for n in demand if n not in (outcome, *labels.values(), *costs)]),
        "out": ["report"],
    }
    words = [word for name, each in guesses.items() if each for word in (f"--{name}", _list(each))]
    return shlex.join(["uncurse", "mmm", path, *words])


def possible_controls(table: Table, used: Sequence[str | None]) -> list[str]:
    """Columns of numbers that play no part, but for those that seem to measure media."""
    unused = [name for name in table.columns if name not in used and table.kind(name) == "number"]
    return globbed(table, [n for n in unused if not (_SPEND(n) or _EXPOSURE(n))])


def globbed(table: Table, names: Sequence[str]) -> list[str]:
    """The same columns, with three or more that share a first or last word as one pattern."""
    shorter: dict[str, None] = {}
    covered: set[str] = set()
    for name in names:
        if name in covered:
            continue
        patterns = [f"{name.partition('_')[0]}_*", f"*_{name.rpartition('_')[2]}"]
        families = {p: {c for c in table.columns if fnmatchcase(c, p)} for p in patterns}
        whole = [p for p, members in families.items() if len(members) > 2 and members <= {*names}]
        pattern = whole[0] if whole and name in families[whole[0]] else name
        covered |= families.get(pattern, set())
        shorter[pattern] = None
    return list(shorter)


def _labels(
    table: Table, date: str, outcome: str, costs: list[str], options: DataOptions
) -> dict[str, str]:
    """The columns of text that tell apart the rows of a date: regions, channels and campaigns.

    Regions have outcomes of their own, and channels share one.
    """
    asked = {"geo": options.geo, "channel": options.channel, "campaign": options.campaign}
    found = {part: name for part, name in asked.items() if name}
    days = table.categories(date)[1]
    if not first_repeat(days):
        return found
    outcomes = table.categories(outcome)[1] if outcome in table.columns else days
    texts = [name for name in table.columns if table.kind(name) == "text"]
    usual = {"campaign": headers.CAMPAIGN, "channel": _CHANNEL, "geo": headers.GEO}
    texts.sort(key=lambda name: not any(is_called(each, name) for each in usual.values()))
    for name in (name for name in texts if name not in found.values()):
        names, codes = table.categories(name)
        rows = combined(days, *(table.categories(each)[1] for each in found.values()))
        named = [part for part, pattern in usual.items() if is_called(pattern, name)]
        split = combined(rows, codes)
        if not named and split.max() < 1.5 * rows.max():
            continue
        own_outcomes = combined(rows, outcomes).max() > 1.5 * rows.max()
        of_media = sum(mentions(_MEDIA, label) for label in names) > len(names) / 2
        part = "geo" if own_outcomes and not of_media else "channel"
        part = next(iter(named), "campaign" if part in found and part == "channel" else part)
        # With a column of spend for each channel, a `channel` is one of sales, such as `online`.
        wide = len(costs) > 1 and not called(headers.COST, costs)
        found.setdefault("geo" if wide and own_outcomes else part, name)
    return found


def _is_export(table: Table) -> bool:
    return any(called(pattern, table.columns) for pattern in headers.EXPOSURES)


def _path(source: Any, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def _list(names: Sequence[str]) -> str:
    return ",".join(f'"{name}"' if "," in name else name for name in names)
