"""The one path by which every job runs, from Python and from the shell."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from uncurse.errors import InputError, listing
from uncurse.findings import Findings
from uncurse.mechanism.blas import one_blas_thread
from uncurse.mechanism.fields import lists_tables, options_of, tables_in
from uncurse.mechanism.gate import gated
from uncurse.mechanism.grid import own_work
from uncurse.mechanism.job import Input, Job
from uncurse.mechanism.planned.contents import check_reach, planned_inputs, planned_options
from uncurse.mechanism.planned.release import without_withdrawn
from uncurse.mechanism.planned.runs import record_refusal, run_under
from uncurse.mechanism.planned.standing import history_of
from uncurse.mechanism.shared import Common
from uncurse.mechanism.validation import Origin, built, checked
from uncurse.record.folder import check_destination
from uncurse.record.plain import plain
from uncurse.record.plan import Plan, read_plan
from uncurse.record.terms import terms_in_force
from uncurse.result import Result, load


@dataclass(frozen=True)
class Request:
    """A run that has been checked and has not started."""

    job: Job
    inputs: tuple[Any, ...]
    options: Common
    plan: Plan | None = None


def prepare(
    job: Job, inputs: Sequence[Any], given: Mapping[str, Any], *, shell: bool = False
) -> Request:
    """Merge the plan with the options given directly, and check them and the destination."""
    origin, given = Origin(shell=shell), dict(given)
    if job.input and not inputs and job.input.name in given:
        inputs = [given.pop(job.input.name)]
    try:
        return _request(job, inputs, given, origin)
    except InputError as error:
        if isinstance(given.get("plan"), str | os.PathLike) and given["plan"]:
            record_refusal(job, origin.path(given["plan"]), error)
        raise


def _request(job: Job, inputs: Sequence[Any], given: Mapping[str, Any], origin: Origin) -> Request:
    values, plan = checked(job.options, given, origin), None
    if values.get("plan"):
        plan = read_plan(values["plan"], job.name)
        plan = without_withdrawn(plan, job, terms_in_force(history_of(plan.path).entries))
        check_reach(job, plan, [*values, *([job.input.name] if job.input and inputs else [])])
        inputs, values = inputs or planned_inputs(job, plan), planned_options(job, plan) | values
    inputs = _counted(job, inputs)
    options = built(job.options, values, origin)
    if options.indexed and options.out is None:
        raise InputError(
            f"{origin.label('indexed')} shapes the saved report, so it needs {origin.label('out')}."
        )
    if options.out is not None:
        sources = list(inputs)
        for name, option in options_of(job.options).items():
            sources += tables_in(getattr(options, name)) if lists_tables(option.annotation) else []
        paths = [Path(each) for each in sources if isinstance(each, str | os.PathLike)]
        paths += [each for name, each in values.items() if isinstance(each, Path) and name != "out"]
        check_destination(Path(options.out), job.name, paths)
    return Request(job, inputs, options, plan)


def execute(request: Request) -> Result:
    """Run a request and save its result. A locked plan's ledger has the run before anyone does."""
    if request.plan is None:
        findings = _findings(request)
    else:
        arguments = request.plan, request.job, request.inputs, request.options
        findings = run_under(*arguments, lambda: _findings(request))
    result = Result(gated(findings) if request.options.gate else findings)
    if request.options.out is not None:
        result.save(request.options.out, indexed=request.options.indexed)
    return result


def recorded_options(options: Common) -> dict[str, Any]:
    """The options that can change the numbers, as values that JSON can hold."""
    return {
        name: plain(getattr(options, name))
        for name, option in options_of(type(options)).items()
        if option.recorded
    }


def _findings(request: Request) -> Findings:
    run = import_module(request.job.module).run
    arguments = [_source(request.job.input, request.inputs)] if request.job.input else []
    with own_work(), one_blas_thread() if request.options.serial_blas else nullcontext():
        findings: Findings = run(*arguments, request.options)
    if findings.job != request.job.name:  # As `demo` gives a result of `mmm`.
        findings = replace(findings, facts={**findings.facts, "made_by": request.job.name})
    earlier = [each.facts for each in arguments if isinstance(each, Findings)]
    if earlier and any(earlier[0].get("display", {}).values()):
        findings = replace(findings, facts={"display": earlier[0]["display"], **findings.facts})
    return replace(findings, options=recorded_options(request.options) | dict(findings.options))


def _counted(job: Job, inputs: Sequence[Any]) -> tuple[Any, ...]:
    if job.input is None:
        if inputs:
            raise InputError(f"{job.name} takes no table, only named options.")
        return ()
    if job.input.kind == "several" and len(inputs) == 1 and isinstance(inputs[0], list | tuple):
        inputs = inputs[0]
    if not inputs:
        raise InputError(f"{job.name} needs its {job.input.name}. {job.input.about}")
    if len(inputs) > 1 and job.input.kind != "several":
        named = [repr(each) if isinstance(each, str) else type(each).__name__ for each in inputs]
        raise InputError(
            f"{job.name} takes one {job.input.name}, not {len(inputs)}: {listing(named)}. "
            "Options go by name. In the shell a switch takes no value; join a list with commas, "
            "and put a pattern in quotes."
        )
    return tuple(inputs)


def _source(takes: Input, inputs: tuple[Any, ...]) -> Any:
    if takes.kind == "several":
        return inputs
    if takes.kind != "result":
        return inputs[0]
    if isinstance(inputs[0], str | os.PathLike):
        return load(inputs[0]).findings
    if not isinstance(inputs[0], Result):
        raise InputError(f"Expected a Result or its folder, not a {type(inputs[0]).__name__}.")
    return inputs[0].findings
