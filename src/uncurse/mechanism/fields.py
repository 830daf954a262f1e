"""Read an Options dataclass: each field's types, default and documentation."""

import ast
import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from uncurse.mechanism import shared


@dataclasses.dataclass(frozen=True)
class Option:
    """One field of an Options dataclass."""

    name: str
    annotation: Any
    default: Any
    """`inspect.Parameter.empty` if the option is required."""
    shared: bool
    recorded: bool

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


def flag(name: str) -> str:
    """An option's name as the shell spells it."""
    return "--" + name.replace("_", "-")


def options_of(holder: type) -> Mapping[str, Option]:
    """The fields of a dataclass: its own first, then those that all jobs share."""
    return _options_of(holder)


@cache
def _options_of(holder: type) -> Mapping[str, Option]:
    annotations = get_type_hints(holder, include_extras=True)
    shared_names = {
        name
        for base in holder.__mro__
        if base.__module__ == shared.__name__
        for name in inspect.get_annotations(base)
    }
    options = [
        Option(
            field.name,
            annotations[field.name],
            _default(field),
            field.name in shared_names,
            field.metadata.get("recorded", True),
        )
        for field in dataclasses.fields(holder)
        if field.init
    ]
    return {option.name: option for option in sorted(options, key=lambda option: option.shared)}


def _default(field: dataclasses.Field[Any]) -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return inspect.Parameter.empty if field.default is dataclasses.MISSING else field.default


def descriptions(holder: type) -> dict[str, str]:
    """The string under each field. Python drops these, so they are read from the source."""
    found = {}
    for base in reversed(holder.__mro__[:-1]):
        for field, below in pairwise(_class_bodies(inspect.getfile(base))[base.__name__]):
            match field, below:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


@cache
def _class_bodies(path: str) -> dict[str, list[ast.stmt]]:
    module = ast.parse(Path(path).read_bytes())
    return {node.name: node.body for node in module.body if isinstance(node, ast.ClassDef)}


def alternatives(annotation: Any) -> list[Any]:
    """The members of a union, without None and without their constraints."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return alternatives(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def item_type(kind: Any) -> Any:
    """What a list type holds; None for any other type."""
    return get_args(kind)[0] if get_origin(kind) in (Sequence, tuple, list) else None


def lists_tables(annotation: Any) -> bool:
    """Whether an option takes several tables, each a path or a frame."""
    return any(
        {Path, Any} <= set(alternatives(item_type(kind))) for kind in alternatives(annotation)
    )


def tables_in(value: Any) -> list[Any]:
    """The sources in the value of such an option."""
    return list(value.values() if isinstance(value, Mapping) else value)


def is_scalar(kind: Any) -> bool:
    """Whether one word in the shell can give a value of this type."""
    return kind in (str, int, float, date, Path) or get_origin(kind) is Literal


def choices(annotation: Any) -> list[str]:
    """The fixed values that an option or its items may take."""
    found: list[str] = []
    for kind in alternatives(annotation):
        if get_origin(kind) is Literal:
            found += map(str, get_args(kind))
        elif item := item_type(kind):
            found += choices(item)
    return list(dict.fromkeys(found))
