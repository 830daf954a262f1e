"""A plan's inputs and options. People pass plans around, so one cannot reach where it likes."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from uncurse.errors import InputError, suggestion
from uncurse.jobs.fields import flag, options_of
from uncurse.jobs.job import Job
from uncurse.jobs.validation import Origin, checked
from uncurse.record.plan import Plan

_LOCAL_DATABASE = "sqlite:///"
_NO_ADDRESS = "A plan cannot name an address, since whoever runs it may not have read it."


def planned_inputs(job: Job, plan: Plan) -> list[Any]:
    """The inputs that a plan names."""
    if not job.input or job.input.name not in plan.options:
        return []
    named = plan.options[job.input.name]
    inputs = [str(each) for each in (named if isinstance(named, list) else [named])]
    if job.input.kind == "word":
        return inputs
    return [each if "://" in each else Origin(plan=plan.path).path(each) for each in inputs]


def planned_options(job: Job, plan: Plan) -> dict[str, Any]:
    """A plan's checked options."""
    options, source = options_of(job.options), [job.input.name] if job.input else []
    known = [*source, *(name for name, option in options.items() if option.recorded)]
    for name in plan.decision.get("varies", ()):
        if name not in known:
            raise InputError(
                f"'decision.varies' in {plan.path} names {name!r}, which {job.name} does not "
                f"lock. {suggestion(name, known)}"
            )
    written = {name: value for name, value in plan.options.items() if name not in source}
    return checked(job.options, written, Origin(plan=plan.path))


def check_reach(job: Job, plan: Plan, overridden: Container[str] = ()) -> None:
    """Refuse a plan that names an address, or that would write outside its own folder."""
    label, folder = Origin(plan=plan.path).label, plan.path.parent.resolve()
    if job.input and job.input.name not in overridden:
        for each in planned_inputs(job, plan):
            if isinstance(each, str) and "://" in each and not each.startswith(_LOCAL_DATABASE):
                raise InputError(
                    f"{label(job.input.name)} is an address. {_NO_ADDRESS} Give it in the command "
                    "or the call."
                )
    for name, value in planned_options(job, plan).items():
        option = options_of(job.options)[name]
        if name in overridden:
            continue
        cure = f"Give {flag(name)} in the command, or `{name}` in the call."
        if name == "scheduler":
            raise InputError(f"{label(name)} is {value!r:.80}. {_NO_ADDRESS} {cure}")
        # A path that is read can change the numbers, so one that cannot is written.
        written = isinstance(value, Path) and not option.recorded and name != "plan"
        if written and not value.resolve().is_relative_to(folder):
            raise InputError(
                f"{label(name)} leads to {value.resolve()}. A plan may write only beneath its own "
                f"folder. {cure}"
            )
