"""Change a locked plan openly."""

from dataclasses import replace
from typing import Any

import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Findings
from uncurse.jobs.plan.options import Amend
from uncurse.jobs.plan.proposal import commit, edits, files_of, job_called, proposed
from uncurse.mechanism.planned.release import in_this_release
from uncurse.mechanism.planned.standing import history_of, locked_terms
from uncurse.record.chain import Chain, writing
from uncurse.record.disk import as_path
from uncurse.record.plan import read_plan
from uncurse.record.terms import Change, Terms, departures, described, is_known
from uncurse.record.tries import tries_in, with_results


def run(source: Any, options: Amend) -> Findings:
    plan = read_plan(as_path(source, "a plan"))
    history = history_of(plan.path)
    locked_terms(plan, history)
    terms, faults = proposed(plan, options.data, options.options, history)
    with writing(history.path) as writer:
        history = writer.read()
        before = locked_terms(plan, history)
        terms = _with_absent_data(terms, before)
        changes = _changes(before, terms, history) or edits(plan, history)
        if not changes:
            raise InputError(f"Nothing differs from the lock. Edit {plan.path}, then amend it.")
        results = with_results(tries_in(history.entries))
        if results and options.seen is False:
            raise InputError(
                f"The ledger holds results ({results:,}), so they count as seen. Leave `seen` "
                "out, and say in `why` who has seen what."
            )
        seen = bool(results or options.seen) or any(e["seen"] for e in history.of_kind("amend"))
        about = {"why": options.why, "seen": seen, "results": results}
        entry = commit(writer, "amend", plan, terms, options.options, about | {"changes": changes})
    facts = about | {"time": entry["time"], "head": entry["hash"], "files": files_of(plan)}
    return Findings(
        "plan amend", {"table": pd.DataFrame(changes).set_index("what")}, facts, tuple(faults)
    )


def _with_absent_data(terms: Terms, before: Terms) -> Terms:
    """Data that is not at hand now keeps the fingerprint that it had."""
    kept = {
        role: before.data[role]
        for role, mark in terms.data.items()
        if role in before.data
        and not is_known(mark)
        and mark.get("path") in (None, before.data[role].get("path"))
    }
    return replace(terms, data=terms.data | kept)


def _changes(before: Terms, after: Terms, history: Chain) -> list[Change]:
    if before.job == after.job:
        before = in_this_release(before, job_called(after.job), history)
    found = departures(before, after)
    listed = {change["what"] for change in found}
    for role, now in after.data.items():
        was = before.data.get(role)
        if role not in listed and was and not is_known(was) and was != now:
            found.append({"what": role, "was": described(was), "now": described(now)})
    return found
