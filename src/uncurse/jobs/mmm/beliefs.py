"""What the options say of the model, and of each channel and control."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse.errors import InputError, suggestion
from uncurse.jobs.mmm.future.periods import bounds_of
from uncurse.jobs.mmm.guesses import looks_like_money
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.stock import like_a_stock
from uncurse.jobs.mmm.study import Study
from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Knowledge
from uncurse.tables import Table
from uncurse.tables.naming import mentions

_SAME_UNITS = (5e-4, 8.0)
"""Spend over the outcome. Outside this range, one of the two is in thousands or the like."""
_SIGNS = {"+": 1, "positive": 1, "-": -1, "negative": -1}


def with_beliefs(table: Table, options: Options, study: Study) -> Study:
    market = study.market
    named = study.money or looks_like_money(table, study.outcome)
    alike = _SAME_UNITS[0] < market.spend.sum() / market.total_outcome < _SAME_UNITS[1]
    money = named and alike if options.money is None else options.money
    stock = like_a_stock(study.outcome, market) if options.stock is None else options.stock
    assumed = Assumptions(
        options.harmonics,
        options.shrinkage,
        options.media_share,
        options.growth,
        money=bool(money),
        net=mentions("profit|margin", study.outcome),
        stock=float(stock),
        drift=options.drift,
    )
    choices = Specification(
        options.carryover, options.saturation, None, options.trend, options.roi_prior
    )
    known = dict(market.known)
    for c, field, value in _knowledge(table, options, study):
        known[c] = replace(known.get(c, Knowledge()), **{field: value})
    market = replace(market, known=known, control_signs=dict(_signs(table, options, study)))
    spend = market.fitted_spend.sum(axis=0)
    least = (
        sum(each.roi[0] * spend[c] for c, each in known.items() if each.roi) / market.total_outcome
    )
    if least >= 1 and not (assumed.net or market.signed):
        raise InputError(
            f"Even at their low ends, `priors` credit media with {least:.0%} of the outcome. "
            "State them in outcome per unit of spend."
        )
    return replace(study, market=market, choices=choices, assumed=assumed)


def _knowledge(table: Table, options: Options, study: Study) -> Iterator[tuple[int, str, Any]]:
    """A channel, a field of `Knowledge`, and its value."""
    market = study.market
    spend, exposure = market.fitted_spend.sum(axis=0), market.observed_exposure.sum(axis=(0, 1))
    paid = [name for name, spent in zip(study.channels, spend, strict=True) if spent]
    for name in table.select(options.planned):
        yield place_of(table, "planned", name, study.channels, "is no channel"), "planned", True
    for name, ends in _ranges("priors", options.priors):
        yield place_of(table, "priors", name, paid, "has no spend"), "roi", ends
    for name, ends in _ranges("half_life", options.half_life):
        if ends[1] > market.max_lag / 2:
            raise InputError(
                f"A `half_life` of up to {ends[1]:g} {market.step}s for '{name}' needs a "
                f"`max_lag` of at least {int(np.ceil(2 * ends[1]))}; it is {market.max_lag}."
            )
        yield place_of(table, "half_life", name, study.channels, "is no channel"), "half_life", ends
    for name, (low, high) in _ranges("half_saturation", options.half_saturation):
        c = place_of(table, "half_saturation", name, study.channels, "is no channel")
        per_spend = exposure[c] / spend[c] if spend[c] else 1.0
        yield c, "half_saturation", (low * per_spend, high * per_spend)
    changes: dict[int, set[int]] = {}
    bounds = bounds_of(study, 0)
    for name, days in named_pairs("changes", options.changes, "CHANNEL=YYYY-MM-DD"):
        c = place_of(table, "changes", name, study.channels, "is no channel")
        for day in [days] if isinstance(days, str) else days:
            period = int(np.searchsorted(bounds, _day(name, day), side="right")) - 1
            if not 0 < period < len(study.dates):
                raise InputError(
                    f"`changes` gives '{name}' the date {day}, but a change must fall from "
                    f"{bounds[1]} to {bounds[-1] - 1}, with data on both sides of it."
                )
            changes.setdefault(c, set()).add(period)
    yield from ((c, "changes", tuple(sorted(periods))) for c, periods in changes.items())


def _signs(table: Table, options: Options, study: Study) -> Iterator[tuple[int, int]]:
    for name, word in named_pairs("signs", options.signs, "CONTROL=+ or CONTROL=-"):
        if (sign := _SIGNS.get(word.strip().casefold())) is None:
            raise InputError(f"`signs` gives '{name}' the sign {word!r}. Write + or -.")
        why = "is not a numeric column among `controls`"
        yield place_of(table, "signs", name, study.control_terms, why), sign


def place_of(table: Table, option: str, name: str, known: list[str], why: str) -> int:
    if (column := name if name in known else table.column(name)) not in known:
        raise InputError(f"`{option}` names '{name}', which {why}. {suggestion(name, known)}")
    return known.index(column)


def named_pairs(
    option: str, given: Mapping[str, Any] | Sequence[str] | None, form: str
) -> Iterator[tuple[str, Any]]:
    """From a mapping, or from the NAME=VALUE texts that a shell gives."""
    if isinstance(given, Mapping):
        yield from given.items()
        return
    for item in given or ():
        name, _, value = item.rpartition("=")
        if not name:
            raise InputError(f"Write each of `{option}` as {form}, not '{item}'.")
        yield name, value


def _ranges(
    option: str, given: Mapping[str, Sequence[float]] | Sequence[str] | None
) -> Iterator[tuple[str, tuple[float, float]]]:
    for name, ends in named_pairs(option, given, "CHANNEL=LOW:HIGH"):
        try:
            low, high = map(float, ends.split(":") if isinstance(ends, str) else ends)
        except ValueError:
            low = high = np.nan
        if not 0 < low < high < np.inf:
            shown = repr(ends) if isinstance(ends, str) else list(ends)
            raise InputError(
                f"In `{option}`, the range of '{name}' must be [low, high], or LOW:HIGH in the "
                f"shell, and above zero; not {shown}."
            )
        yield name, (low, high)


def _day(name: str, day: str | datetime.date) -> np.datetime64:
    try:
        return np.datetime64(datetime.date.fromisoformat(str(day).strip()))
    except ValueError:
        raise InputError(f"`changes` gives '{name}' the date {day!r}. Write YYYY-MM-DD.") from None
