"""Compare two saved media mix models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.earlier import earlier_mmm
from uncurse.jobs.mmm.stored import saved_draws, saved_study
from uncurse.jobs.mmm.study import Study
from uncurse.jobs.mmm.summaries import interval
from uncurse.jobs.refresh.options import Options


def run(sources: tuple[Any, ...], options: Options) -> Findings:
    results = [found for found in map(earlier_mmm, sources) if found is not None]
    if len(results) != 2 or len(sources) != 2:
        raise InputError("refresh takes two saved results of `mmm`: the earlier, then the later.")
    old, new = map(saved_study, results)
    if old.outcome.casefold() != new.outcome.casefold():
        raise InputError(f"One result models '{old.outcome}' and the other '{new.outcome}'.")
    before, after = (
        pd.DataFrame(study.roi(saved_draws(found, "reported")), columns=study.channels).dropna(
            axis=1
        )
        for study, found in zip((old, new), results, strict=True)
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
    table["change_in_widths"] = table["change"] / (table["before_high"] - table["before_low"])
    table["moved"] = ~table["estimate"].between(table["before_low"], table["before_high"])
    caveats = list(_differences(old, new, *results))
    if alone := sorted(set(before.columns) ^ set(after.columns)):
        caveats.append(Caveat("other_channels", f"In only one of the results: {listing(alone)}."))
    if moved := tuple(table.index[table["moved"]]):
        message = f"The new ROI of {listing(moved)} lies outside its earlier interval."
        caveats.append(Caveat("moved", message, moved))
    facts = {
        "outcome": new.outcome,
        "dates_before": results[0].facts["reported_dates"],
        "dates_after": results[1].facts["reported_dates"],
    }
    return Findings("refresh", {"table": table}, facts, tuple(caveats))


def _differences(old: Study, new: Study, earlier: Findings, later: Findings) -> Iterator[Caveat]:
    changed = [
        name for name, value in later.options.items() if earlier.options.get(name, value) != value
    ]
    if changed:
        yield Caveat("other_options", f"The runs also differ in their options: {listing(changed)}.")
    dates, in_old, in_new = np.intersect1d(old.dates, new.dates, return_indices=True)
    was, now = (np.nansum(study.market.outcome, axis=0) for study in (old, new))
    if (restated := ~np.isclose(was[in_old], now[in_new], rtol=1e-4, atol=0)).any():
        yield Caveat(
            "restated",
            f"The outcome was restated in {restated.sum()} of the {len(dates)} periods that both "
            f"results hold, first on {dates[restated][0]}.",
        )
