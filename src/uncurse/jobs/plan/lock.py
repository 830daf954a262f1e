"""Lock a plan."""

from typing import Any

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.plan.options import Lock
from uncurse.jobs.plan.proposal import commit, files_of, proposed, terms_table
from uncurse.mechanism.planned.standing import history_of, late_changes
from uncurse.record.chain import writing
from uncurse.record.disk import as_path
from uncurse.record.plan import read_plan
from uncurse.record.terms import Terms, is_known
from uncurse.record.tries import tries_in, with_results


def run(source: Any, options: Lock) -> Findings:
    plan = read_plan(as_path(source, "a plan"))
    if plan.path.suffix.lower() != ".toml":
        raise InputError(f"To be locked, {plan.path} needs a name that ends in .toml.")
    history = history_of(plan.path)
    terms, faults = proposed(plan, options.data, options.options, history)
    with writing(history.path) as writer:
        history = writer.read()
        for lock in history.of_kind("lock"):
            raise InputError(
                f"{plan.path} was locked on {lock['time'][:10]}. To change it, edit it and run "
                "`uncurse plan amend` with --why."
            )
        entry = commit(writer, "lock", plan, terms, options.options, {})
    facts = {"planned": terms.job, "time": entry["time"], "head": entry["hash"]}
    caveats = [*faults, *_gaps(terms)]
    caveats += late_changes([], with_results(tries_in(history.entries)))
    frames = {"table": terms_table(terms)}
    return Findings("plan lock", frames, facts | {"files": files_of(plan)}, tuple(caveats))


def _gaps(terms: Terms) -> list[Caveat]:
    caveats = [
        Caveat(
            "data_pending",
            f"There is no fingerprint yet for {mark['name']}. The first run to finish fixes it.",
            (role,),
        )
        for role, mark in terms.data.items()
        if not is_known(mark) and not terms.varies(role)
    ]
    if "rule" not in terms.decision:
        message = "The plan has no decision rule, so what counts as success is still open."
        caveats.append(Caveat("no_rule", message))
    return caveats
