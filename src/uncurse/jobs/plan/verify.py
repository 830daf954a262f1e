"""Check a locked plan: its ledger, its file and its data."""

from typing import Any

import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.plan.options import Verify
from uncurse.jobs.plan.proposal import edits, inputs_of, job_called
from uncurse.mechanism.planned.standing import history_of, late_changes, locked_terms, standing
from uncurse.mechanism.shared import Reading
from uncurse.record.disk import as_path
from uncurse.record.fingerprints import fingerprint, joined
from uncurse.record.plan import Plan, read_plan
from uncurse.record.terms import Mark, Terms, agree, described, is_known


def run(source: Any, options: Verify) -> Findings:
    plan = read_plan(as_path(source, "a plan"))
    history = history_of(plan.path)
    terms = locked_terms(plan, history)
    checks = {"ledger": f"All {len(history.entries):,} lines match their hashes, in order."}
    if options.head is not None:
        checks["head"] = f"It is entry {history.find(options.head):,}, so those before it stand."
    faults = [
        f"{each['what']} was {each['was']}, and is now {each['now']}"
        for each in edits(plan, history)
    ]
    checks["plan"] = "It says what was last locked or amended."
    caveats = []
    for role, now in _data_now(plan, terms, options.data).items():
        was = terms.data[role]
        if not is_known(was) or not is_known(now):
            why = "is not at hand" if is_known(was) else "has no locked fingerprint yet"
            caveats.append(Caveat("data_unchecked", f"Not checked: {was['name']} {why}."))
        elif agree(was, now):
            checks[f"data: {role}"] = f"{now['name']} has the locked fingerprint."
        else:
            faults.append(f"{role} was {described(was)}, and is now {described(now)}")
    if faults:
        raise InputError(
            f"{plan.path} differs from its lock:\n  " + "\n  ".join(faults) + "\nUndo this, or "
            "record it with `uncurse plan amend` and --why."
        )
    fact = standing(plan.path, history, [], None)
    caveats += late_changes(fact["amendments"], fact["results_before_lock"])
    if strayed := sum(bool(entry.get("deviations")) for entry in history.of_kind("run")):
        message = f"Runs that deviated from the plan: {strayed:,}. `uncurse ledger` lists them."
        caveats.append(Caveat("runs_deviated", message))
    facts = {name: fact[name] for name in ("status", "locked", "amendments", "tries", "states")}
    facts |= {"head": history.head, "head_checked": options.head is not None}
    table = pd.DataFrame({"finding": checks})
    return Findings("plan verify", {"table": table}, facts, tuple(caveats))


def _data_now(plan: Plan, terms: Terms, data: Any) -> dict[str, Mark]:
    job, folder = job_called(terms.job), plan.path.parent
    reading = {name: terms.options.get(name) for name in Reading().reading}
    inputs = inputs_of(plan, job, data, terms)
    found = {}
    for role, was in terms.data.items():
        if terms.varies(role):
            continue
        if job.input and role == job.input.name:
            marks = [fingerprint(each, folder, reading, was) for each in inputs]
        else:
            paths = was.get("path", "").splitlines()
            marks = [fingerprint(folder / path, folder, {}, was) for path in paths]
        found[role] = joined(marks) if marks else {"name": was["name"]}
    return found
