"""Dress a job as an ordinary function, so that `help()` and notebooks can describe it."""

import inspect
import textwrap
from types import ModuleType
from typing import Any

from uncurse.jobs.fields import descriptions, options_of
from uncurse.jobs.job import Command, Job, members


def documented(command: Command) -> Any:
    """A function for a job; a module of functions for a group."""
    if not isinstance(command, Job):
        group = ModuleType(f"uncurse.{command.__name__}", command.__doc__)
        functions = {name: documented(member) for name, member in members(command).items()}
        vars(group).update(functions, __all__=list(functions))
        return group

    def function(*inputs: Any, **options: Any) -> Any:
        from uncurse.jobs.runner import execute, prepare

        return execute(prepare(command, inputs, options))

    function.__module__ = "uncurse"
    function.__name__ = command.name.split()[-1]
    function.__qualname__ = command.name.replace(" ", ".")
    function.__doc__ = _docstring(command)
    function.__signature__ = _signature(command)  # type: ignore[attr-defined]
    return function


def _signature(job: Job) -> inspect.Signature:
    kinds = inspect.Parameter
    parameters = [
        inspect.Parameter(
            name, kinds.KEYWORD_ONLY, default=option.default, annotation=option.annotation
        )
        for name, option in options_of(job.options).items()
        if not job.input or name != job.input.name
    ]
    if job.input:
        kind = kinds.VAR_POSITIONAL if job.input.kind == "several" else kinds.POSITIONAL_OR_KEYWORD
        parameters.insert(0, inspect.Parameter(job.input.name, kind))
    return inspect.Signature(parameters, return_annotation="Result")


def _docstring(job: Job) -> str:
    about = descriptions(job.options)
    entries = {job.input.name: job.input.about} if job.input else {}
    entries |= {name: about.get(name, "") for name in options_of(job.options)}
    lines = [job.introduction, "", "Parameters", "----------"]
    for name, text in entries.items():
        lines += [name, *textwrap.wrap(text, 80, initial_indent="    ", subsequent_indent="    ")]
    return "\n".join(lines)
