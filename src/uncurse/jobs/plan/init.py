"""Write a commented plan for any job, from the job's own options."""

import dataclasses
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, get_args, get_origin

import pandas as pd
import tomli_w

from uncurse.errors import InputError
from uncurse.findings import Findings
from uncurse.jobs.plan.options import Init
from uncurse.jobs.plan.proposal import job_called
from uncurse.mechanism.fields import alternatives, choices, descriptions, item_type, options_of
from uncurse.mechanism.job import Job
from uncurse.record.disk import explained, relative, removed_on_failure
from uncurse.record.plain import plain
from uncurse.record.plan import VERSION

_WIDTH = 96
_BLANKS: dict[Any, str] = {
    bool: "true",
    Path: '"PATH"',
    str: '"NAME"',
    float: "0.5",
    int: "1",
    date: "2024-01-31",
}
_RULES = {
    "mmm": "low['CHANNEL'] > 1",
    "rank": "low['ROW'] > 0",
    "sweep": "low[winner] > 0.8",
    "adjust": "reject['TEST']",
    "permute": "reject['OUTCOME']",
    "multiverse": "joint_p < 0.05 and median > 0",
    "project": "'COLUMN' in selected",
    "compare": "low['PARAMETER'] > 0",
    "design": "all(power > 0.8)",
    "holdout score": "low > 0.8",
}
_DECISION = """\
## What you will do with the answer. The rule is a condition on the result: a column of its main
## table at a row, as in low['tv'], or any other value that --json prints. It may use and, or, not,
## + - * /, any, all, count, min, max, mean, median, sum, abs and caveat('code').
## Before locking, try it on old or simulated data. Options must stand above this table.
[decision]
# question = "What do you want to know?"
# rule = "{rule}"
# then = "What you will do if it holds"
# otherwise = "What you will do if it does not"
## For a gate that meets a new candidate in each run: what may differ. Each counts as a try.
# varies = ["{varies}"]
"""


def run(words: Sequence[Any], options: Init) -> Findings:
    job = job_called(" ".join(map(str, words)))
    entries = list(_entries(job))
    text = "\n".join(_sections(job, entries, options))
    try:
        file = options.file.open("x", encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write the plan {options.file}: {error.strerror}. Name another with `file`."
        ) from None
    failure = f"Cannot write the plan {options.file}"
    with explained(failure, "Nothing was written."), removed_on_failure(options.file), file:
        file.write(text)
    table = pd.DataFrame(entries).set_index("option")[["required", "about"]]
    return Findings("plan init", {"table": table}, {"planned": job.name, "file": options.file})


def _entries(job: Job) -> Iterator[dict[str, Any]]:
    about = descriptions(job.options)
    for name, option in options_of(job.options).items():
        if name == "plan" or not (blank := _blank(option.annotation)):
            continue
        notes = [about.get(name, ""), *_nested(option.annotation)]
        if allowed := choices(option.annotation):
            notes[0] += f" Choose from {', '.join(map(_toml, allowed))}."
        unset = option.required or option.default is None or option.default in ((), {})
        value = blank if unset else _toml(plain(option.default))
        notes[0] += " Required." * option.required
        value += "  # an example, not the default" * (unset and not option.required)
        yield {
            "option": name,
            "required": option.required,
            "about": "\n".join(notes),
            "value": value,
        }


def _sections(job: Job, entries: list[dict[str, Any]], options: Init) -> Iterator[str]:
    yield _comment(
        f"{job.symptom}\n\nFill this in before you look at the outcome: take the # off each line "
        "that you need. Paths start from this file. Then `uncurse plan lock` it, and run it with "
        f"`uncurse {job.name} --plan`. Lines left as comments are locked at their defaults."
    )
    yield f"version = {VERSION}\njob = {_toml(job.name)}\n"
    if job.input:
        paths = [relative(path, options.file.parent) for path in options.data]
        several = job.input.kind == "several"
        if len(paths) > 1 and not several:
            raise InputError(f"{job.name} takes one {job.input.name}, not {len(paths)}.")
        named = paths or ["NAME" if job.input.kind == "word" else "PATH"]
        line = f"{job.input.name} = {_toml(named if several else named[0])}\n"
        yield _comment(f"{job.input.about} It need not exist yet.") + "# " * (not paths) + line
    elif options.data:
        raise InputError(f"{job.name} reads no data, so leave `data` out.")
    for entry in entries:
        yield _comment(entry["about"]) + f"# {entry['option']} = {entry['value']}\n"
    varies = job.input.name if job.input else "OPTION"
    yield _DECISION.format(rule=_RULES.get(job.name, "count(table) > 0"), varies=varies)


def _comment(text: str) -> str:
    lines = [line for part in text.split("\n") for line in textwrap.wrap(part, _WIDTH) or [""]]
    return "".join(f"## {line}".rstrip() + "\n" for line in lines)


def _toml(value: Any) -> str:
    """A value on one line, so that taking off one # brings all of it back."""
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        pairs = (f"{_toml(key)} = {_toml(each)}" for key, each in value.items() if each is not None)
        return f"{{ {', '.join(pairs)} }}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


def _blank(annotation: Any) -> str:
    """A value of the right shape to fill in; empty if TOML cannot hold one."""
    if Path in alternatives(annotation):
        return _BLANKS[Path]
    for kind in alternatives(annotation):
        if (item := item_type(kind)) and (inner := _blank(item)):
            return f"[{inner}]"
        if allowed := choices(kind):
            return _toml(allowed[0])
        if get_origin(kind) in (Mapping, dict):
            return f"{{ NAME = {_blank(get_args(kind)[1]) or _BLANKS[str]} }}"
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            inside = list(options_of(kind).values())
            shown = [each for each in inside if each.required] or inside[:1]
            return f"{{ {', '.join(f'{o.name} = {_blank(o.annotation)}' for o in shown)} }}"
        if kind in _BLANKS:
            return _BLANKS[kind]
    return ""


def _nested(annotation: Any) -> Iterator[str]:
    """A line for each entry of an option that is itself a table."""
    for kind in alternatives(annotation):
        if get_origin(kind) in (Mapping, dict, Sequence):
            yield from _nested(get_args(kind)[-1])
        elif isinstance(kind, type) and dataclasses.is_dataclass(kind):
            about = descriptions(kind)
            for name, option in options_of(kind).items():
                unset = option.required or option.default is None
                default = "" if unset else f" Default: {_toml(plain(option.default))}."
                yield f"- {name}: " + f"{about.get(name, '')}{default}".strip()
