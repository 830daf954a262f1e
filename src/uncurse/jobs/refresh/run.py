"""Check a saved media mix model against a later one and its new data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse.common.earlier import earlier_mmm
from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.future.doubts import inherited
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.jobs.mmm.study import Study
from uncurse.jobs.refresh.options import Options
from uncurse.jobs.refresh.score import scored
from uncurse.stats.intervals import interval
from uncurse.tables.text import folded

_BESIDE_THE_HEADLINE = {"grid", "check", "refits", "validate", "horizon", "origins", "level", "ess"}


def run(sources: tuple[Any, ...], options: Options) -> Findings:
    results = [found for found in map(earlier_mmm, sources) if found is not None]
    if len(results) != 2 or len(sources) != 2:
        raise InputError("refresh takes two saved results of `mmm`: the earlier, then the later.")
    old, new = map(saved_study, results)
    spelling = {folded(name): name for name in new.channels if name not in old.channels}
    old = replace(old, channels=[spelling.get(folded(name), name) for name in old.channels])
    if folded(old.outcome) != folded(new.outcome):
        raise InputError(f"One result models '{old.outcome}' and the other '{new.outcome}'.")
    models = [saved_model(found) for found in results]
    before, after = (
        pd.DataFrame(study.roi(fitted.reported), columns=study.channels).dropna(axis=1)
        for study, fitted in zip((old, new), models, strict=True)
    )
    shared = [name for name in after.columns if name in before.columns]
    if not shared:
        raise InputError("The two results have no paid channel in common.")
    table = pd.DataFrame(
        interval(before[shared].to_numpy(), options.level, "before")
        | interval(after[shared].to_numpy(), options.level),
        index=shared,
    )
    table["change"] = table["estimate"] - table["before"]
    ends = table["before_low"], table["before_high"]
    table["change_in_widths"] = table["change"] / (ends[1] - ends[0]).where(ends[1] > ends[0])
    # The mean of a channel that is almost surely dead lies outside even its own interval.
    table["moved"] = ~(table["estimate"].between(*ends) | after[shared].median().between(*ends))
    score = scored(old, models[0], new, options)
    doubts = *score.caveats, *_of_the_models(results[0], results[1], spelling)
    marked = (replace(c, rows=tuple(n for n in c.rows if n in shared)) for c in doubts)
    caveats = [*marked, *_differences(old, new, *results)]
    if alone := sorted(set(before.columns) ^ set(after.columns)):
        caveats.append(Caveat("other_channels", f"In only one of the results: {listing(alone)}."))
    if unpaid := sorted({*old.channels, *new.channels} - {*before.columns, *after.columns}):
        caveats.append(Caveat("no_roi", f"Without spend, so not compared: {listing(unpaid)}."))
    if moved := tuple(table.index[table["moved"]]):
        message = f"The new ROI of {listing(moved)} lies outside its earlier interval."
        caveats.append(Caveat("moved", message, moved))
    facts = {
        "outcome": new.outcome,
        "money": new.money,
        "display": results[1].facts.get("display"),
        "dates_before": results[0].facts["reported_dates"],
        "dates_after": results[1].facts["reported_dates"],
    }
    return Findings(
        "refresh", {"table": table, **score.frames}, {**facts, **score.facts}, tuple(caveats)
    )


def _of_the_models(
    earlier: Findings, later: Findings, spelling: dict[str, str]
) -> Iterator[Caveat]:
    """The alarm rests on the earlier model, and the ROIs' moves on both."""
    before = [
        replace(c, rows=tuple(spelling.get(folded(name), name) for name in c.rows))
        for c in inherited(earlier)
    ]
    after = inherited(later)
    for each in dict.fromkeys([*before, *after]):
        whose = (
            "Earlier fit" if each not in after else "Both fits" if each in before else "Later fit"
        )
        yield replace(each, message=f"{whose}: {each.message}")


def _differences(old: Study, new: Study, earlier: Findings, later: Findings) -> Iterator[Caveat]:
    before = {"growth": old.assumed.growth, **earlier.options}
    changed = [
        name
        for name, value in later.options.items()
        if before.get(name, value) != value and name not in _BESIDE_THE_HEADLINE
    ]
    if changed:
        yield Caveat("other_options", f"The runs also differ in their options: {listing(changed)}.")
    if new.dates[-1] < old.dates[-1]:
        yield Caveat("reversed", "The first result holds the later data. Give the earlier first.")
    dates, in_old, in_new = np.intersect1d(old.dates, new.dates, return_indices=True)
    series = [
        {new.outcome: np.nansum(study.market.outcome, axis=0)}
        | dict(zip(study.channels, study.market.spend.sum(axis=0).T, strict=True))
        for study in (old, new)
    ]
    restated = {
        name: ~np.isclose(was[in_old], series[1][name][in_new], rtol=1e-4, atol=0)
        for name, was in series[0].items()
        if name in series[1]
    }
    if (periods := np.any([*restated.values()], axis=0)).any():
        names = listing(name for name, differs in restated.items() if differs.any())
        yield Caveat(
            "restated",
            f"The data was restated ({names}) in {periods.sum()} of the {len(dates)} periods that "
            f"both results hold, first on {dates[periods][0]}.",
        )
