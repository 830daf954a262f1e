"""A job as a command. Click takes the words apart; `validation` gives them their types."""

import dataclasses
import re
import textwrap
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, get_origin

import click
from click.core import ParameterSource

from uncurse.errors import InputError
from uncurse.mechanism.fields import (
    Option,
    alternatives,
    choices,
    descriptions,
    flag,
    is_scalar,
    item_type,
    options_of,
)
from uncurse.mechanism.job import Job

_METAVARS = {date: "YYYY-MM-DD", str: "NAME", float: "X", int: "N"}
_ANY_PATH = click.Path(readable=False)
"""Checks nothing, and has the shell complete file names."""

Action = Callable[[Job, list[str], dict[str, Any], bool], int]
"""From the job, its inputs, the options given and whether to print JSON, the exit status."""


class JobCommand(click.Command):
    def __init__(self, job: Job, action: Action) -> None:
        self.job, self.action, self.options = job, action, options_of(job.options)
        self.about = descriptions(job.options)
        help_text, usage = job.introduction, ""
        if job.input:
            usage = job.input.name.upper() + "..." * (job.input.kind == "several")
            help_text += f"\n\n{usage}: {job.input.about}"
        super().__init__(
            job.name.split()[-1],
            help="\n\n".join(map(_laid_out, self._spelt(help_text).split("\n\n"))),
            short_help=job.symptom,
            params=[
                click.Argument(["_inputs"], nargs=-1, metavar=usage, type=_ANY_PATH),
                click.Option(["--json", "_json"], is_flag=True, help="Print only JSON."),
                *map(self._parameter, self.options.values()),
            ],
        )

    def invoke(self, ctx: click.Context) -> int:
        given = {}
        for name, option in self.options.items():
            if ctx.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
                continue
            if not _settings(option):
                where = "in a plan or in Python" if _fits_plan(option) else "in Python"
                raise InputError(f"{flag(name)} can only be given {where}.")
            value = ctx.params[name]
            given[name] = value = ",".join(value) if isinstance(value, tuple) else value
            if any(value in each.opts + each.secondary_opts for each in self.params[1:]):
                raise InputError(f"{flag(name)} needs a value before {value}.")
        inputs = ["/dev/stdin" if word == "-" else word for word in ctx.params["_inputs"]]
        return self.action(self.job, inputs, given, ctx.params["_json"])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        own: list[tuple[str, str]] = []
        shared, elsewhere = own.copy(), own.copy()
        for parameter in self.get_params(ctx):
            option, row = self.options.get(parameter.name or ""), parameter.get_help_record(ctx)
            if row and parameter.name != "_inputs":
                (own if option and not option.shared else shared).append(row)
            elif option and _fits_plan(option):
                elsewhere.append((option.name, self.about.get(option.name, "")))
        for title, rows in [
            ("Options", own),
            ("Options shared with other jobs", shared),
            ("Only in a plan or in Python", elsewhere),
        ]:
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=20)
        if any(each.metavar == "LIST" for each in self.params):
            formatter.write(
                "\nA LIST is joined by commas. Quote a pattern of columns: 'tv_*,radio'.\n"
            )

    def _parameter(self, option: Option) -> click.Option:
        settings, names = _settings(option), flag(option.name)
        if settings.get("is_flag"):
            names += "/" + flag(f"no_{option.name}")
        if allowed := choices(option.annotation):
            settings["shell_complete"] = lambda _, __, start: [
                each for each in allowed if each.startswith(start)
            ]
        help_text = self._spelt(self.about.get(option.name, "")) + _remarks(option)
        return click.Option([names], help=help_text, hidden=not _settings(option), **settings)

    def _spelt(self, text: str) -> str:
        """With options as they are typed here."""

        def spelt(name: re.Match[str]) -> str:
            option = self.options.get(name[1])
            return flag(name[1]) if option and _settings(option) else name[0]

        return re.sub(r"`(\w+)`", spelt, text)


def _laid_out(paragraph: str) -> str:
    """A paragraph that is set in columns keeps its lines, which \\b tells Click."""
    if "  " not in paragraph:
        return paragraph
    return "\n".join(["\b", *(textwrap.fill(line, 76) for line in paragraph.splitlines())])


def _settings(option: Option) -> dict[str, Any]:
    """How Click reads the option; empty if a command line cannot hold it."""
    kinds = alternatives(option.annotation)
    if bool in kinds:
        return {"is_flag": True}
    items = [each for kind in kinds if (item := item_type(kind)) for each in alternatives(item)]
    reading = _ANY_PATH if Path in kinds + items else str
    if any(map(is_scalar, items)):
        return {"multiple": True, "metavar": "LIST", "type": reading}
    if any(map(is_scalar, kinds)):
        names = "|".join(_METAVARS[kind] for kind in kinds if kind in (str, int, float, date))
        return {"metavar": "PATH" if Path in kinds else names or "CHOICE", "type": reading}
    return {}


def _fits_plan(option: Option) -> bool:
    return any(
        item_type(kind) or get_origin(kind) in (Mapping, dict) or dataclasses.is_dataclass(kind)
        for kind in alternatives(option.annotation)
    )


def _remarks(option: Option) -> str:
    allowed = choices(option.annotation)
    remarks = ["from: " + " | ".join(allowed)] if allowed else []
    default = option.default
    if option.required:
        remarks.append("required")
    elif isinstance(default, bool):
        remarks += ["on by default"] * default
    elif isinstance(default, str | int | float):
        remarks.append(f"default: {default}")
    elif isinstance(default, tuple) and default:
        remarks.append("default: " + ",".join(map(str, default)))
    return f" [{'; '.join(remarks)}]" if remarks else ""
