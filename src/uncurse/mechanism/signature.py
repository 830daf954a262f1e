"""Dress a job as an ordinary function, so that `help()` and notebooks can describe it."""

import inspect
import textwrap
import tomllib
from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, get_args, get_origin

from uncurse.mechanism.fields import alternatives, descriptions, item_type, options_of
from uncurse.mechanism.job import Command, Job, members

_INPUTS = {
    "one": "path or object",
    "several": "paths or objects",
    "result": "Result or path",
    "word": "str",
}
_IMPORTS = {
    "Path(": "from pathlib import Path",
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
    "uncurse.": "import uncurse",
}


def documented(command: Command) -> Any:
    """A function for a job; a module of functions for a group."""
    if not isinstance(command, Job):
        group = ModuleType(f"uncurse.{command.__name__}", command.__doc__)
        functions = {name: documented(member) for name, member in members(command).items()}
        vars(group).update(functions, __all__=list(functions))
        return group

    def function(*inputs: Any, **options: Any) -> Any:
        from uncurse.mechanism.runner import execute, prepare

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
        parameters.insert(0, inspect.Parameter(job.input.name, kind, annotation=Any))
    return inspect.Signature(parameters, return_annotation="Result")


def _docstring(job: Job) -> str:
    about, options = descriptions(job.options), options_of(job.options)
    entries = (
        {job.input.name: f"{job.input.name} ({_INPUTS[job.input.kind]}): {job.input.about}"}
        if job.input
        else {}
    )
    for name, option in options.items():
        kind = _in_words(option.annotation)
        if not option.required and option.default not in (None, (), {}):
            kind += f", default {option.default!r}"
        entries.setdefault(name, f"{name} ({kind}): {about.get(name, '')}")
    sections = [job.introduction, "Args:\n" + "\n".join(map(_entry, entries.values()))]
    if written := _examples().get(job.name):
        imports = [f">>> {line}\n" for sign, line in _IMPORTS.items() if sign in written["example"]]
        sections += [
            "Returns:\n" + _entry("Result: " + " ".join(written["returns"].split())),
            "Raises:\n" + _entry("InputError: The input or an option cannot be used."),
            "Examples:\n" + textwrap.indent("".join(imports) + written["example"], "    "),
        ]
    return "\n\n".join(sections)


def _entry(text: str) -> str:
    return textwrap.fill(text, 88, initial_indent=" " * 4, subsequent_indent=" " * 8)


def _in_words(annotation: Any) -> str:
    """A type as a docstring gives it, such as "float or list of float"."""
    words = []
    for kind in alternatives(annotation):
        if item := item_type(kind):
            words.append(f"list of {_in_words(item)}")
        elif get_origin(kind) is Literal:
            words += map(repr, get_args(kind))
        elif get_origin(kind) is Mapping or is_dataclass(kind):
            words.append("dict")
        else:
            words.append("object" if kind is Any else (get_origin(kind) or kind).__name__)
    return " or ".join(dict.fromkeys(words))


@cache
def _examples() -> dict[str, dict[str, str]]:
    return tomllib.loads(
        (Path(__file__).parents[1] / "jobs" / "examples.toml").read_text(encoding="utf-8")
    )
