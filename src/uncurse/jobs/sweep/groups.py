"""Several data sets or tasks in one log: a search of its own for each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from uncurse.errors import InputError, check_limit, listing
from uncurse.findings import Caveat, Findings, gate_verdict
from uncurse.jobs.sweep.importers import Log
from uncurse.stats.codes import partition

_MOST_GROUPS = 500
_OF_THE_WINNER = ["raw", "estimate", "low", "high"]
_OF_THE_VERDICT = ("candidate", "difference", "difference_low", "difference_high")


def by_group(log: Log, search: Callable[[Log], Findings]) -> Findings:
    options = log.options
    names, codes = log.table.categories(options.group or "", missing="refuse")
    cure = "Name a column of data sets as `group`; examples that belong together are a `cluster`."
    check_limit(log.table.name, len(names), _MOST_GROUPS, "groups", cure)
    # Any one group can block, so they share the chance of a false alarm.
    shared = replace(log, options=replace(options, alpha=options.alpha / len(names)), caveats=())
    parts = {}
    for name, rows in zip(names, partition([codes], len(codes)), strict=True):
        try:
            parts[name] = search(shared.take(rows))
        except InputError as error:
            raise InputError(f"In the group '{name}': {error}") from error

    every = [part.facts for part in parts.values()]
    facts = {name: every[0][name] for name in ("kind", "origin", "score", "minimize")} | {
        "winners": {name: part.facts["winner"] for name, part in parts.items()},
        "tries": sum(each["tries"] for each in every),
        "states": dict(sum((Counter(each["states"]) for each in every), Counter())),
    }
    groups = pd.DataFrame(map(_summary, parts.values()), pd.Index(names, name="group"))
    if options.baseline is not None:
        facts |= _verdict(groups)
    table = pd.concat([_rows(name, part.frames["table"]) for name, part in parts.items()])
    caveats = (*log.caveats, *_merged_caveats(parts))
    return Findings("sweep", {"table": table, "groups": groups}, facts, caveats)


def _rows(group: str, table: pd.DataFrame) -> pd.DataFrame:
    names = [f"{group} / {trial}" for trial in table.index]
    return table.assign(group=group, trial=table.index).set_axis(names)


def _summary(part: Findings) -> dict[str, Any]:
    facts = part.facts
    row = {
        "winner": facts["winner"],
        **part.frames["table"].loc[facts["winner"], _OF_THE_WINNER].to_dict(),
        "tries": facts["tries"],
        "contenders": len(facts["confidence_set"]),
        "clear_winner": facts["clear_winner"],
    }
    if "gate" in facts:
        row |= {name: facts[name] for name in _OF_THE_VERDICT}
        row["verdict"] = facts["gate"]["outcome"]
    return row


def _verdict(groups: pd.DataFrame) -> dict[str, Any]:
    """A pass needs every group, and any one blocks."""
    blocked, open_ = (groups.index[groups["verdict"] == each] for each in ("block", "unsettled"))
    if len(blocked):
        passed, reason = False, f"The candidate is shown to be worse in: {listing(blocked)}."
    elif len(open_):
        passed, reason = (
            None,
            f"The data cannot tell whether the candidate is worse in: {listing(open_)}.",
        )
    elif groups["candidate"].nunique() > 1:
        passed, reason = None, "Different trials pass in different groups. Name one as `candidate`."
    else:
        passed, reason = True, "The candidate is shown to be no worse in every group."
    return {"comparison": reason, "gate": gate_verdict(passed, reason)}


def _merged_caveats(parts: Mapping[str, Findings]) -> list[Caveat]:
    """Each doubt once, with the groups that it concerns. The table tells of clear winners."""
    found: dict[str, dict[str, Caveat]] = defaultdict(dict)
    for name, part in parts.items():
        for caveat in part.caveats:
            found[caveat.code][name] = caveat
    found.pop("no_clear_winner", None)
    merged = []
    for code, by_name in found.items():
        (first, caveat), *others = by_name.items()
        message = caveat.message
        if len(by_name) < len(parts) or any(each.message != message for _, each in others):
            likewise = f" Likewise in {listing(dict(others), 4)}." if others else ""
            message = f"In {first}: {message}{likewise}"
        rows = tuple(f"{name} / {row}" for name, each in by_name.items() for row in each.rows)
        merged.append(Caveat(code, message, rows))
    return merged
