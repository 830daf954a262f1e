"""A job's inputs and options as `Terms`, the same from any working folder or machine."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from uncurse.mechanism.fields import Option, alternatives, lists_tables, options_of, tables_in
from uncurse.mechanism.job import Job
from uncurse.mechanism.shared import Common, Reading
from uncurse.record.disk import relative
from uncurse.record.fingerprints import fingerprint, joined
from uncurse.record.plain import plain, strict
from uncurse.record.plan import Plan
from uncurse.record.terms import Mark, Terms

_UNNAMED = {"name": "data that the plan does not name"}


def snapshot(
    plan: Plan, job: Job, inputs: Sequence[Any], options: Common, locked: Terms | None = None
) -> Terms:
    """Files that still have the bytes they had in `locked` are not parsed again."""
    folder, known = plan.path.parent, locked.data if locked else {}
    reading = options.reading if isinstance(options, Reading) else {}
    values: dict[str, Any] = {}
    data: dict[str, Mark] = {}
    if job.input and job.input.kind == "word":
        values[job.input.name] = plain(inputs[0]) if inputs else None
    elif job.input:
        role = job.input.name
        marks = [fingerprint(each, folder, reading, known.get(role)) for each in inputs]
        data[role] = joined(marks) if marks else dict(_UNNAMED)
    for name, option in options_of(job.options).items():
        value = getattr(options, name)
        if not option.recorded:
            continue
        is_table = {Path, Any} <= set(alternatives(option.annotation)) and value is not None
        if is_table or isinstance(value, Path) or inspect.isroutine(value):
            data[name] = fingerprint(value, folder, {}, known.get(name))
        elif lists_tables(option.annotation) and value:
            values[name] = list(value) if isinstance(value, Mapping) else []
            data[name] = joined([fingerprint(each, folder, {}) for each in tables_in(value)])
        else:
            values[name] = stored(_spelt_out(value, option), folder)
    return Terms(job.name, values, plan.decision, data)


def defaults_of(holder: type) -> dict[str, Any]:
    """The defaults of a dataclass of options, as a lock stores them."""
    return {
        name: stored(_spelt_out(option.default, option), Path())
        for name, option in options_of(holder).items()
        if option.recorded and not option.required
    }


def table_of(annotation: Any) -> type | None:
    """The dataclass of an option that is itself a table."""
    kinds = alternatives(annotation)
    return next((kind for kind in kinds if isinstance(kind, type) and is_dataclass(kind)), None)


def _spelt_out(value: Any, option: Option) -> Any:
    """`grid = true` stands for the default grid, whose axes are the model space to lock."""
    return table() if value is True and (table := table_of(option.annotation)) else value


def stored(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return relative(value, folder)
    if is_dataclass(value) and not isinstance(value, type):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): stored(entry, folder) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [stored(entry, folder) for entry in value]
    return strict(plain(value))
