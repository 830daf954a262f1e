"""A due-to between any two periods, without a refit."""

import re

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.due_to import due_to, latest_periods
from uncurse.jobs.mmm.future.doubts import inherited
from uncurse.jobs.mmm.own_units import own_units, promotion_costs
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.jobs.mmm.study import Study
from uncurse.jobs.why.options import Options
from uncurse.media.planning.future import periods_in_a_year
from uncurse.stats.arrays import Bools
from uncurse.tables import read_table

_PERIOD = re.compile(r"\d{4}(-?Q[1-4]|-\d\d(-\d\d)?)?", re.IGNORECASE)


def run(found: Findings, options: Options) -> Findings:
    study, fitted = saved_study(found), saved_model(found)
    before, after = _periods(study, options)
    change = due_to(study, fitted, options.level, before, after)
    data, known = found.frames.get("data"), found.frames.get("controls", pd.DataFrame())
    costs = {str(n): c for n, c in known["cost"].dropna().items()} if "cost" in known else {}
    if options.promotions:
        table, date = (None, "") if data is None else (read_table(data), data.columns[0])
        costs |= promotion_costs(study, options.promotions, table, date)
    frames = {
        "table": change.frames["due_to"],
        "controls": own_units(study, fitted, costs, options.level),
    }
    caveats = inherited(found)
    if before.sum() != after.sum():
        message = (
            f"The later period has {after.sum()} {study.market.step}s and the earlier "
            f"{before.sum()}. That has a row of its own, and it shows in the channels' spend too."
        )
        caveats.insert(0, Caveat("unequal_periods", message))
    facts = {name: found.facts[name] for name in ("outcome", "money", "step", "reported_dates")}
    return Findings("why", frames, {**facts, **change.facts}, tuple(caveats))


def _periods(study: Study, options: Options) -> tuple[Bools, Bools]:
    before, after = latest_periods(study)
    year = periods_in_a_year(study.market)
    if options.before is not None:
        before = _marked(study, options.before, "before")
    if options.after is not None:
        after = _marked(study, options.after, "after")
    if options.before is None and options.after is not None:
        if after[:year].any():
            raise InputError(
                f"The data starts on {study.dates[0]}, less than a year before `after`. Name the "
                "period to compare it with as `before`."
            )
        before = np.roll(after, -year)
    if options.after is None and options.before is not None and not before[-year:].any():
        after = np.roll(before, year)
    if (before & after).any():
        raise InputError(
            f"`before` and `after` overlap, first on {study.dates[before & after][0]}. Name two "
            "separate periods."
        )
    return before, after


def _marked(study: Study, text: str, option: str) -> Bools:
    """The periods whose dates lie within it."""
    ends = [end.strip() for end in text.split(":")]
    try:
        if len(ends) > 2 or not all(map(_PERIOD.fullmatch, ends)):
            raise ValueError(text)
        first, last = pd.Period(ends[0]).start_time, pd.Period(ends[-1]).end_time
    except ValueError:
        raise InputError(
            f"Write `{option}` as 2024, 2024-Q3, 2024-07 or 2024-07-01:2024-09-30, not '{text}'."
        ) from None
    marked: Bools = (study.dates >= np.datetime64(first)) & (study.dates <= np.datetime64(last))
    if not study.market.observed[:, marked].any():
        raise InputError(
            f"No period lies within `{option}` {text}. The data runs from {study.dates[0]} to "
            f"{study.dates[-1]}."
        )
    return marked
