"""How a plan stands, by its ledger: its terms, the fact `plan`, and the doubts that follow."""

from pathlib import Path
from typing import Any

from uncurse.errors import InputError, plural
from uncurse.findings import Caveat
from uncurse.record.chain import Chain
from uncurse.record.plan import Plan, ledger_of, lock_of
from uncurse.record.terms import Change, Terms, terms_in_force
from uncurse.record.tries import Try, candidates, open_ledger, tally, tries_in, with_results


def history_of(plan: Path) -> Chain:
    """The checked ledger beside a plan; it has no entries if nothing was ever recorded."""
    path = ledger_of(plan)
    if lock_of(path).exists() or (path.exists() and path.stat().st_size):
        return open_ledger(path)
    return Chain(path, [])


def locked_terms(plan: Plan, history: Chain) -> Terms:
    terms = terms_in_force(history.entries)
    if terms is None:
        raise InputError(f"{plan.path} is not locked. Lock it with `uncurse plan lock`.")
    return terms


def standing(
    plan: Path, history: Chain, deviations: list[Change], run: int | None
) -> dict[str, Any]:
    """`run` is the number of the entry that began this run, if it was recorded."""
    lock = next(iter(history.of_kind("lock")), None)
    tries = tries_in(history.entries)
    kept = ("time", "why", "seen", "results", "changes")
    amendments = [{name: entry[name] for name in kept} for entry in history.of_kind("amend")]
    if lock is None:
        status = "not locked"
    elif deviations:
        status = "deviated"
    else:
        status = "as amended" if any(each["seen"] for each in amendments) else "as planned"
    earlier = [each for each in tries if lock and each.number < lock["n"]]
    return {
        "name": plan.name,
        "status": status,
        "locked": lock and lock["time"],
        "deviations": deviations,
        "amendments": amendments,
        "tries": len(tries),
        "candidates": candidates(tries),
        "states": tally(tries),
        "other_tries": len(tries) - _copies(tries, run),
        "results_before_lock": with_results(earlier),
        "entry": run,
        "head": history.head if history.entries else None,
    }


def doubts(fact: dict[str, Any]) -> list[Caveat]:
    caveats = [
        Caveat(
            "plan_deviation",
            f"A deviation: {each['what']} is {each['now']}, but in the plan {each['was']}.",
        )
        for each in fact["deviations"]
    ]
    caveats += late_changes(fact["amendments"], fact["results_before_lock"])
    # A try that failed showed nothing that this one could have been preferred to.
    if others := fact["other_tries"] - fact["states"].get("failed", 0):
        message = (
            f"The ledger holds {plural(others, 'other try', 'other tries')} that did not "
            "fail, which these numbers are not corrected for. If this one was chosen among them, "
            "give the ledger to `adjust` or `sweep`."
        )
        caveats.append(Caveat("other_tries", message))
    if (decision := fact["decision"]) and decision.get("problem"):
        message = f"The decision rule could not be settled. {decision['problem']}"
        caveats.append(Caveat("rule_unsettled", message))
    return caveats


def late_changes(amendments: list[dict[str, Any]], results_before_lock: int) -> list[Caveat]:
    """Whatever was decided with results in view."""
    caveats = [
        Caveat("amended_after_results", f"Amended after results had been seen: {each['why']}")
        for each in amendments
        if each["seen"]
    ]
    if results_before_lock:
        message = f"The plan was locked after {results_before_lock:,} of the recorded results."
        caveats.append(Caveat("locked_after_results", message))
    return caveats


def _copies(tries: list[Try], run: int | None) -> int:
    """This run and its exact repeats, among which there is nothing to choose."""
    runs = [each for each in tries if each.kind == "run"]
    own = next((each for each in runs if each.number == run), None)
    return sum(each.recipe == own.recipe for each in runs) if own else 0
