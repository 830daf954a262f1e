"""A run under a plan: recorded before it starts and as it ends, then held against the lock."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.mechanism.job import Job
from uncurse.mechanism.planned.release import in_this_release, since_the_lock
from uncurse.mechanism.planned.snapshot import snapshot
from uncurse.mechanism.planned.standing import doubts, history_of, standing
from uncurse.mechanism.shared import Common
from uncurse.record.chain import Chain, append, caught_up
from uncurse.record.plain import plain, strict
from uncurse.record.plan import Plan
from uncurse.record.rules import decide, parse_rule
from uncurse.record.terms import Change, Terms, departures, is_known, terms_in_force
from uncurse.record.tries import candidates, flattened, tries_in

_MOST_P_VALUES = 1000
_LONGEST_ERROR = 500


def record_refusal(job: Job, plan: Path, error: InputError) -> None:
    """A run whose options were refused is a failed try like any other."""
    if not plan.name or job.name.startswith("plan "):
        return
    history = history_of(plan)
    locked = terms_in_force(history.entries)
    if locked and locked.job == job.name:
        body = {"job": job.name, "options": {}, "data": {}, "status": "failed"}
        append(history.path, "run", body | {"error": str(error)[:_LONGEST_ERROR]})


def run_under(
    plan: Plan, job: Job, inputs: Sequence[Any], options: Common, work: Callable[[], Findings]
) -> Findings:
    """The findings of `work`, with the fact `plan` if there is a lock, a rule or a ledger."""
    history = history_of(plan.path)
    locked = terms_in_force(history.entries)
    if locked is None:
        return _run_unlocked(plan, history, work)
    actual = snapshot(plan, job, inputs, options, locked)
    deviations = departures(in_this_release(locked, job, history), actual)
    begun = asdict(actual) | {"deviations": deviations, "uncurse": version("uncurse")}
    if added := _added(locked, actual, deviations):
        begun["added"] = added
    number = append(history.path, "run", begun)["n"]
    try:
        findings = work()
        decision = _decision(locked.decision, findings, caught_up(history))
    except BaseException as error:  # Recorded, whatever it is, and raised again.
        status = "failed" if isinstance(error, Exception) else "abandoned"
        reason = str(error) if isinstance(error, InputError) else repr(error)
        ending = {"run": number, "status": status, "error": reason[:_LONGEST_ERROR]}
        append(history.path, "end", ending)
        raise
    ending = {"run": number, "status": "finished", "decision": decision}
    append(history.path, "end", ending | _outcome(findings, decision))
    fact = standing(plan.path, caught_up(history), deviations, number)
    fact |= {"decision": decision, "release": since_the_lock(locked, job, history)}
    return _stamped(findings, fact, [*_unmarked(actual), *_later(fact["release"])])


def _run_unlocked(plan: Plan, history: Chain, work: Callable[[], Findings]) -> Findings:
    if "rule" in plan.decision:
        parse_rule(plan.decision["rule"])
    findings = work()
    if not plan.decision and not history.entries:
        return findings
    fact = standing(plan.path, history, [], None)
    fact |= {"decision": _decision(plan.decision, findings, history), "release": None}
    return _stamped(findings, fact, [])


def _stamped(findings: Findings, fact: dict[str, Any], more: list[Caveat]) -> Findings:
    caveats = (*doubts(fact), *more, *findings.caveats)
    return replace(findings, facts={**findings.facts, "plan": fact}, caveats=caveats)


def _added(locked: Terms, actual: Terms, deviations: list[Change]) -> list[str]:
    """The options that are newer than the lock, and so were no choice of the user's."""
    known, chosen = flattened(locked.options), [each["what"] for each in deviations]
    return [
        name
        for name in flattened(actual.options)
        if name not in known and not any(f"{name}.".startswith(f"{each}.") for each in chosen)
    ]


def _later(release: dict[str, Any] | None) -> list[Caveat]:
    if release is None:
        return []
    message = (
        f"The plan was locked with uncurse {release['was']}, and ran with the methods and defaults "
        f"of {release['now']}, which is no deviation. The changelog says what was corrected."
    )
    if changed := [f"{c['what']} is {c['now']} (was {c['was']})" for c in release["changes"]]:
        message += f" Changed by the release: {listing(changed)}."
    return [Caveat("later_release", message)]


def _unmarked(actual: Terms) -> list[Caveat]:
    message = "has no fingerprint, so the plan cannot tell whether it changes between runs."
    return [
        Caveat("data_unchecked", f"The input '{role}' ({mark['name']}) {message}")
        for role, mark in actual.data.items()
        if not is_known(mark)
    ]


def _decision(planned: dict[str, Any], findings: Findings, history: Chain) -> dict[str, Any] | None:
    if "rule" not in planned:
        return planned or None
    counts = {"plan": {"candidates": max(candidates(tries_in(history.entries)), 1)}}
    verdict = decide(planned["rule"], replace(findings, facts={**findings.facts, **counts}))
    action = None if verdict.met is None else planned.get("then" if verdict.met else "otherwise")
    return dict(strict(plain(planned | asdict(verdict) | {"action": action})))


def _outcome(findings: Findings, decision: dict[str, Any] | None) -> dict[str, Any]:
    """What `sweep` and `adjust` can use later: single numbers, and the smallest p-values."""
    table = findings.frames["table"]
    named = {**findings.facts, **(decision or {}).get("values", {})}
    if len(table) == 1:
        named |= {str(name): column.iloc[0] for name, column in table.items()}
    numbers = {
        name: plain(value)
        for name, value in named.items()
        if isinstance(value, int | float | np.number) and not isinstance(value, bool)
    }
    outcome: dict[str, Any] = {
        "values": {name: value for name, value in numbers.items() if math.isfinite(value)},
        "caveats": list(dict.fromkeys(caveat.code for caveat in findings.caveats)),
    }
    if "p" in table and table["p"].dtype.kind == "f" and len(p := table["p"].dropna()):
        smallest = p.nsmallest(_MOST_P_VALUES)
        outcome["tests"] = max(len(p), int(findings.facts.get("family_size", 0)))
        outcome["p"] = [[str(name)[:200], value] for name, value in smallest.items()]
    return outcome
