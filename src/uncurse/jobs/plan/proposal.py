"""What a plan's file proposes, checked as a run would check it; and how a lock is shown."""

from collections.abc import Mapping
from dataclasses import asdict
from importlib import import_module
from importlib.metadata import version
from typing import Any

import pandas as pd

from uncurse.errors import InputError, suggestion
from uncurse.findings import Caveat
from uncurse.jobs import registry
from uncurse.jobs.plan.spelling import check_spelling
from uncurse.mechanism.fields import options_of
from uncurse.mechanism.job import Job, members
from uncurse.mechanism.planned.contents import check_reach, planned_inputs, planned_options
from uncurse.mechanism.planned.release import without_withdrawn
from uncurse.mechanism.planned.snapshot import defaults_of, snapshot, stored
from uncurse.mechanism.shared import Common
from uncurse.mechanism.validation import Origin, built, checked
from uncurse.record.chain import Chain, Entry, Writer
from uncurse.record.disk import explained
from uncurse.record.plain import plain
from uncurse.record.plan import Plan, ledger_of, lock_of, parse_plan
from uncurse.record.terms import (
    Change,
    Terms,
    changes,
    described,
    is_known,
    shown,
    terms_in_force,
    terms_of,
)
from uncurse.record.tries import flattened
from uncurse.record.witness import write_witness


def plannable() -> dict[str, Job]:
    """Every job by its full name, apart from those that work on plans."""
    found: list[Any] = []
    for command in registry.commands().values():
        found += [command] if isinstance(command, Job) else members(command).values()
    return {job.name: job for job in found if not job.name.startswith("plan ")}


def job_called(name: str) -> Job:
    jobs = plannable()
    if name not in jobs:
        raise InputError(f"There is no job '{name}' to plan. {suggestion(name, jobs)}")
    return jobs[name]


def proposed(
    plan: Plan, data: Any, further: Mapping[str, Any], history: Chain
) -> tuple[Terms, list[Caveat]]:
    """The terms that locking this plan would record, and why a run of them would be refused."""
    if plan.job is None:
        raise InputError(f'The plan {plan.path} must name its job, in a line such as job = "mmm".')
    job = job_called(plan.job)
    locked = terms_in_force(history.entries)
    plan = without_withdrawn(plan, job, locked)
    check_reach(job, plan)
    values = planned_options(job, plan) | checked(job.options, further, Origin())
    options = built(job.options, values, Origin(plan=plan.path))
    inputs = inputs_of(plan, job, data, locked)
    terms = snapshot(plan, job, inputs, options, locked)
    if "rule" in plan.decision:
        check_spelling(job, terms, inputs, options)
    at_hand = job.input and len(inputs) == 1 and is_known(terms.data.get(job.input.name, {}))
    return terms, _faults(job, inputs[0], options) if at_hand else []


def _faults(job: Job, source: Any, options: Common) -> list[Caveat]:
    """A job may have `check` beside `run`, which meets a run's errors but shows no result."""
    check = getattr(import_module(job.module), "check", None)
    try:
        if check:
            check(source, options)
    except InputError as error:
        message = (
            "This plan cannot run yet. Mend it, then `uncurse plan amend` it: before any result "
            f"that costs nothing. {str(error).splitlines()[0]}"
        )
        return [Caveat("cannot_run", message)]
    return []


def inputs_of(plan: Plan, job: Job, data: Any, locked: Terms | None) -> list[Any]:
    """The data given directly, or else the plan's, or else the files that were locked."""
    if job.input is None:
        if data is not None:
            raise InputError(f"{job.name} reads no data, so leave `data` out.")
        return []
    if data is not None:
        several = job.input.kind == "several" and isinstance(data, list | tuple)
        return list(data) if several else [data]
    paths = locked.data.get(job.input.name, {}).get("path", "") if locked else ""
    return planned_inputs(job, plan) or [plan.path.parent / path for path in paths.splitlines()]


def edits(plan: Plan, history: Chain) -> list[Change]:
    """How the file differs from the text that was last locked, apart from comments and layout."""
    entry = history.of_kind("lock", "amend")[-1]
    job = job_called(entry["job"])
    free = [name for name, option in options_of(job.options).items() if not option.recorded]
    free += terms_of(entry).decision.get("varies", [])
    then, defaults = parse_plan(plan.path, entry["text"]), defaults_of(job.options)

    def content(each: Plan) -> Any:
        written = {"job": each.job, **defaults, **each.options, "decision": each.decision}
        return plain({name: value for name, value in written.items() if name not in free})

    return changes(content(then), content(plan))


def commit(
    writer: Writer,
    kind: str,
    plan: Plan,
    terms: Terms,
    further: Mapping[str, Any],
    about: Mapping[str, Any],
) -> Entry:
    """Append a lock or an amendment, with the plan's whole text and the options given beside it."""
    body = {**about, **asdict(terms), "text": plan.text, "uncurse": version("uncurse")}
    if further:
        body["given"] = stored(further, plan.path.parent)
    entry = writer.append(kind, body)
    writer.sync()
    witness = lock_of(ledger_of(plan.path))
    with explained(f"Cannot write {witness}", "The ledger has the plan, which is in force."):
        write_witness(witness, entry)
    return entry


def terms_table(terms: Terms) -> pd.DataFrame:
    rows = {role: ("data", described(mark)) for role, mark in terms.data.items()}
    rows |= {f"decision.{name}": ("decision", text) for name, text in terms.decision.items()}
    for name, value in flattened(terms.options).items():
        if value not in (None, [], {}):
            rows[name] = ("option", shown(value))
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=["part", "value"])


def files_of(plan: Plan) -> list[str]:
    """What to put under version control."""
    ledger = ledger_of(plan.path)
    return [str(plan.path), str(lock_of(ledger)), str(ledger)]
