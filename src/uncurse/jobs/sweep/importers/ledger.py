"""A ledger: every try counts, whether or not it has a score."""

from typing import Any

from uncurse.errors import InputError
from uncurse.jobs.ledger.inputs import beside, distinct, recorded_tries, spread_out
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.options import Options
from uncurse.tables import read_table

_STATES = {"unfinished": "running", "no better": "pruned"}
_OWN = ("try", "entry", "state")


def open_ledger(source: Any, options: Options) -> Log | None:
    recorded = recorded_tries(source)
    if recorded is None:
        return None
    tries = recorded.tries
    values = spread_out([each.values for each in tries], "")
    values = values.rename(columns=lambda name: f"{name}_" if name in _OWN else name)
    if values.columns.empty:
        raise InputError(f"No try in {recorded.name} has a score. Log one with `score`.")
    params = spread_out([each.params for each in tries], "params_").map(str, na_action="ignore")
    frame = beside(values, params.loc[:, params.nunique(dropna=False) > 1])
    frame["try"] = distinct([each.name for each in tries], tries)
    frame["entry"] = [each.number for each in tries]
    frame["state"] = [_STATES.get(each.status, each.status) for each in tries]
    frame.index = frame["entry"].to_numpy()

    log = Log(read_table(frame), options, caveats=(recorded.caveat,))
    log = log.scored(["score"] if "score" in values else values.columns)
    score = log.options.score or ""
    known = {"label": "try", "order": "entry", "status": "state", "params": log.starting("params_")}
    if score == "score" and options.n is None and _errors_are_of_scores(frame):
        known["se"] = "se"
    directions = {each.last.get("minimize", {}).get(score) for each in tries} - {None}
    if len(directions) > 1:
        raise InputError(
            f"Some tries in {recorded.name} minimise '{score}' and others maximise it, so they "
            "are not one search. Keep a ledger for each."
        )
    if directions:
        return log.completed("the ledger", **known).directed(directions.pop())
    return log.completed("", **known)


def _errors_are_of_scores(frame: Any) -> bool:
    if "se" not in frame or "estimate" in frame:
        return False
    return bool(frame["se"][frame["score"].notna()].notna().all())
