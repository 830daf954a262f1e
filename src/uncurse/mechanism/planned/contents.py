"""A plan's inputs and options. People pass plans around, so one cannot reach where it likes."""

from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from uncurse.errors import InputError, suggestion
from uncurse.mechanism.fields import options_of
from uncurse.mechanism.job import Job
from uncurse.mechanism.validation import Origin, checked
from uncurse.record.plan import Plan

_LOCAL_DATABASE = "sqlite:///"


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
    folder = plan.path.parent.resolve()
    for name, place in _places(job, plan):
        if name in overridden:
            continue
        where = Origin(plan=plan.path).label(name)
        cure = f"Give `{name}` in the command or the call instead."
        if isinstance(place, str):
            raise InputError(
                f"{where} is an address. A plan cannot name one, since whoever runs it may not "
                f"have read it. {cure}"
            )
        if not place.resolve().is_relative_to(folder):
            raise InputError(
                f"{where} leads to {place.resolve()}. A plan may write only beneath its own "
                f"folder. {cure}"
            )


def _places(job: Job, plan: Plan) -> Iterator[tuple[str, str | Path]]:
    """By their names, each address that the plan gives, and each path that its run would write."""
    for each in planned_inputs(job, plan):
        assert job.input
        is_remote = isinstance(each, str) and "://" in each and not each.startswith(_LOCAL_DATABASE)
        if is_remote or job.input.is_written:
            yield job.input.name, each
    for name, value in planned_options(job, plan).items():
        # A path that is only read can change the numbers, and so is recorded.
        is_output = isinstance(value, Path) and not options_of(job.options)[name].recorded
        if name == "scheduler" or (is_output and name != "plan"):
            yield name, value
