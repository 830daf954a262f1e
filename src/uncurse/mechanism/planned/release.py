"""A lock in a later release: what the user chose stands, and the rest takes today's defaults."""

import json
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any, get_args, get_origin

from uncurse.mechanism.fields import alternatives, options_of
from uncurse.mechanism.job import Job
from uncurse.mechanism.planned.snapshot import defaults_of, table_of
from uncurse.record.chain import Chain
from uncurse.record.plan import Plan, parse_plan
from uncurse.record.terms import Terms, changes


def in_this_release(locked: Terms, job: Job, history: Chain) -> Terms:
    """The terms that the same plan would lock today."""
    entry = history.of_kind("lock", "amend")[-1]
    # No default is an object such as a function, which a lock names by its type: "<function>".
    objects = {name: each for name, each in locked.options.items() if '"<' in json.dumps(each)}
    chosen = objects | parse_plan(history.path, entry["text"]).options | entry.get("given", {})
    options = _with_defaults(job.options, locked.options, chosen)
    only_data = locked.data.keys() - locked.options.keys()
    return replace(locked, options={k: v for k, v in options.items() if k not in only_data})


def since_the_lock(locked: Terms, job: Job, history: Chain) -> dict[str, Any] | None:
    """The two releases and the options that differ between them; None if nothing does."""
    was, now = history.of_kind("lock", "amend")[-1]["uncurse"], version("uncurse")
    changed = changes(locked.options, in_this_release(locked, job, history).options)
    return {"was": was, "now": now, "changes": changed} if changed or was != now else None


def without_withdrawn(plan: Plan, job: Job, locked: Terms | None) -> Plan:
    """The plan without those of its locked options that the job no longer has."""
    withdrawn = locked.options.keys() - options_of(job.options).keys() if locked else set()
    return replace(plan, options={k: v for k, v in plan.options.items() if k not in withdrawn})


def _with_defaults(holder: type, locked: Mapping[str, Any], chosen: Any) -> dict[str, Any]:
    """The locked value of each option in `chosen`, at any depth, and the default of each other."""
    found = defaults_of(holder)
    for name, option in options_of(holder).items():
        if isinstance(chosen, Mapping) and name in chosen and name in locked:
            found[name] = _kept(option.annotation, locked[name], chosen[name])
    return found


def _kept(annotation: Any, locked: Any, chosen: Any) -> Any:
    if not isinstance(locked, dict):
        return locked
    if table := table_of(annotation):
        return _with_defaults(table, locked, chosen)
    for kind in alternatives(annotation):
        if get_origin(kind) is Mapping and isinstance(chosen, Mapping):
            return {k: _kept(get_args(kind)[1], v, chosen.get(k)) for k, v in locked.items()}
    return locked
