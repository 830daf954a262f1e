"""Turn what the user typed, in Python, the shell or a plan, into checked option values."""

import csv
import dataclasses
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Any, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from uncurse.errors import InputError, listing, suggestion
from uncurse.mechanism.fields import (
    Option,
    alternatives,
    choices,
    flag,
    is_scalar,
    item_type,
    lists_tables,
    options_of,
)

_CONFIG = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Origin:
    """Where values were written, which decides how they are read and how errors name them."""

    shell: bool = False
    plan: Path | None = None

    def label(self, name: str) -> str:
        if self.plan:
            return f"'{name}' in {self.plan}"
        return flag(name) if self.shell else f"'{name}'"

    def path(self, written: str | os.PathLike[str]) -> Path:
        path = Path(written).expanduser()
        return self.plan.parent / path if self.plan else path


def checked(
    holder: type, given: Mapping[str, Any], origin: Origin, within: str = ""
) -> dict[str, Any]:
    """The given values, as the types that the dataclass declares."""
    options = options_of(holder)
    values = {}
    for name, value in given.items():
        if name not in options:
            unknown = origin.label(f"{within}{name}")
            raise InputError(f"Unknown option {unknown}. {suggestion(str(name), options)}")
        annotation, as_number = options[name].annotation, _is_number(value, options[name])
        if as_number:
            annotation = get_args(annotation)[0]
            value = float(value) if isinstance(value, str) else value
        shaped = _shaped(value, annotation, origin, within + name)
        try:
            (values[name],) = _validator(holder, name, as_number).validate_python([shaped])
        except ValidationError as error:
            raise InputError(_complaint(error, annotation, origin, within + name)) from None
        if _holds_nan(values[name]):
            raise InputError(f"{origin.label(within + name)} is not a number (NaN).")
    return values


def built(holder: type, values: Mapping[str, Any], origin: Origin, within: str = "") -> Any:
    """An instance of the dataclass, from checked values."""
    missing = [
        origin.label(within + name)
        for name, option in options_of(holder).items()
        if option.required and name not in values
    ]
    if missing:
        raise InputError(f"{listing(missing)} must be given.")
    return holder(**values)


def _is_number(value: Any, option: Option) -> bool:
    """Whether an option that takes a number or a column was given a number, even as text."""
    if value is None or alternatives(option.annotation) not in ([int, str], [float, str]):
        return False
    return not isinstance(value, str) or _NUMBER.fullmatch(value) is not None


def _holds_nan(value: Any) -> bool:
    if isinstance(value, dict | tuple | list):
        return any(map(_holds_nan, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and math.isnan(value)


@cache
def _validator(holder: type, name: str, as_number: bool) -> TypeAdapter[Any]:
    annotation = options_of(holder)[name].annotation
    # In a tuple, because pydantic takes no settings for a dataclass that stands alone.
    wrapped: Any = GenericAlias(tuple, get_args(annotation)[0] if as_number else annotation)
    return TypeAdapter(wrapped, config=_CONFIG)


def _shaped(value: Any, annotation: Any, origin: Origin, name: str) -> Any:
    """Give a value the shape of its type: a path, a nested table, a mapping or a tuple."""
    kinds = alternatives(annotation)
    if Path in kinds and isinstance(value, str | os.PathLike):
        if value == "":
            raise InputError(f"{origin.label(name)} is empty: give a path.")
        return origin.path(value)
    if value is None or Any in kinds:
        return value
    if isinstance(value, bool) and kinds in ([int], [float]):
        raise InputError(f"{origin.label(name)} cannot be {value}: it should be a number.")
    if isinstance(value, Mapping):
        return _shaped_mapping(value, kinds, origin, name)
    items = [item for kind in kinds if (item := item_type(kind))]
    if not items:
        return value
    tables = lists_tables(annotation)
    if tables and not isinstance(value, str | list | tuple):
        value = [value]  # A frame would give its columns.
    if isinstance(value, str) and (origin.shell or (tables and not origin.path(value).is_file())):
        words = next(csv.reader([value.replace("\n", " ")], skipinitialspace=True))
        value = words[0] if len(words) == 1 else [word for word in words if word]
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value)  # A set's own order changes between runs.
    if isinstance(value, str) or not isinstance(value, Iterable):
        if any(is_scalar(kind) or kind is bool for kind in kinds):
            return value
        value = [value]
    return tuple(_shaped(entry, items[0], origin, name) for entry in value)


def _shaped_mapping(value: Mapping[str, Any], kinds: list[Any], origin: Origin, name: str) -> Any:
    for kind in kinds:
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            return built(kind, checked(kind, value, origin, f"{name}."), origin, f"{name}.")
        if get_origin(kind) in (Mapping, dict):
            return {
                key: _shaped(entry, get_args(kind)[1], origin, f"{name}.{key}")
                for key, entry in value.items()
            }
    return value


def _complaint(error: ValidationError, annotation: Any, origin: Origin, name: str) -> str:
    problems: Sequence[Any] = error.errors()
    # Of a union's members, those that were looked into deepest are the ones the user meant.
    depth = max(len(problem["loc"]) for problem in problems)
    problems = [problem for problem in problems if len(problem["loc"]) == depth]
    wrong = problems[0]["input"]
    opening = f"{origin.label(name)} cannot be {wrong!r:.80}"
    if all(problem["type"] == "literal_error" for problem in problems) and choices(annotation):
        return f"{opening}. {suggestion(str(wrong), choices(annotation))}"
    if isinstance(wrong, str) and problems[0]["type"] == "float_parsing" and "%" in wrong:
        return f"{opening}: write a share as a fraction, such as 0.05 for 5%."
    wanted = dict.fromkeys(_wanted(problem) for problem in problems if problem["input"] is wrong)
    return f"{opening}: it should be {' or '.join(wanted)}."


def _wanted(problem: Any) -> str:
    """What pydantic wants, in the user's words."""
    if problem["type"] == "path_type":
        return "a path"
    if "Sequence" in problem["msg"]:
        return "a list"
    wanted = problem["msg"].removeprefix("Input should be ").partition(", unable")[0]
    return re.sub(r"\d{16,}", lambda digits: f"{float(digits[0]):g}", wanted)
