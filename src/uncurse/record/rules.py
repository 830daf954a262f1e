"""A decision rule: a condition on a result. Python's parser reads it; nothing executes it.

Every value is a number, a text, a column, a table or a mapping. A condition is 1, 0, or NaN
where a missing value leaves it open.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, check_limit, suggestion
from uncurse.findings import Findings

LONGEST = 2000
_DEEPEST = 50
_CONSTANTS = {"true": 1.0, "false": 0.0}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SUMMARIES = ("min", "max", "mean", "median", "sum")
_FUNCTIONS = ("any", "all", "count", "abs", "caveat", *_SUMMARIES)
_HINT = (
    "A rule compares values, as in low['tv'] > 1 and winner == 'tv', with + - * /, "
    f"and, or, not, and the functions {', '.join(_FUNCTIONS)}."
)


@dataclass(frozen=True)
class Verdict:
    met: bool | None
    """None if the rule could not be settled; `problem` then says why."""
    values: dict[str, Any]
    """The single values that the rule compared, by how it wrote them."""
    problem: str = ""


def parse_rule(text: str) -> ast.expr:
    """The rule's tree, or InputError if it holds anything but the permitted constructs."""
    check_limit("The decision rule", len(text), LONGEST, "characters", "Shorten it.")
    try:
        tree = ast.parse(text.replace("\n", " ").strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"The decision rule {text!r:.80} cannot be read. {_HINT}") from None
    if "#" in re.sub(r"""'[^']*'|"[^"]*\"""", "", text):
        raise InputError("The decision rule holds a #, which would hide the rest of it.")
    level = [tree]
    for _ in range(_DEEPEST):
        level = [part for node in level for part in _parts(node, text)]
    if level:
        raise InputError(f"The decision rule is nested more than {_DEEPEST} deep.")
    return tree


@dataclass
class Mentions:
    """What a rule expects a result to hold."""

    names: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


def mentions(rule: str) -> Mentions:
    found, waiting = Mentions(), [parse_rule(rule)]
    while waiting:
        match node := waiting.pop():
            case ast.Name(name) | ast.Attribute(_, name) if name not in _CONSTANTS:
                found.names.append(name)
            case ast.Constant(str(label)):
                found.labels.append(label)
            case ast.Call(ast.Name("caveat"), [ast.Constant(str(code))]):
                found.caveats.append(code)
        waiting += _parts(node, rule)
    return found


def _parts(node: ast.expr, text: str) -> list[ast.expr]:
    match node:
        case ast.Name() | ast.Constant(str() | float()):
            return []
        case ast.Constant(int(number)) if number < 1e308:
            return []
        case ast.Attribute(inner, name) if not name.startswith("_"):
            return [inner]
        case ast.UnaryOp(ast.Not() | ast.USub(), inner):
            return [inner]
        case ast.Subscript(inner, key):
            return [inner, key]
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return [left, right]
        case ast.BoolOp(_, values):
            return values
        case ast.Compare(left, [ast.In() | ast.NotIn()], [right]):
            return [left, *(right.elts if isinstance(right, ast.List) else [right])]
        case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
            return [left, *others]
        case ast.Call(ast.Name("caveat"), [ast.Constant(str())], []):
            return []
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS and name != "caveat":
            return [argument]
    written = ast.get_source_segment(text.replace("\n", " ").strip(), node)
    raise InputError(f"A decision rule cannot hold {written!r:.80}. {_HINT}")


def decide(rule: str, findings: Findings) -> Verdict:
    """Whether the findings meet the rule. A fault in it is reported, since the work is done."""
    reader = _Reader(findings)
    try:
        with np.errstate(all="ignore"):
            met = _single(_condition(reader.value(parse_rule(rule))))
        if isinstance(met, pd.Series):
            raise InputError(
                f"It has an answer for each of {len(met):,} rows. Name a row, as in low['tv'], "
                "or put any(...) or all(...) around it."
            )
    except InputError as error:
        return Verdict(None, reader.seen, str(error))
    if np.isnan(met):
        return Verdict(None, reader.seen, "A value that it needs is missing.")
    return Verdict(bool(met), reader.seen)


@dataclass
class _Reader:
    findings: Findings
    seen: dict[str, Any] = field(default_factory=dict)

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                columns = {str(key): each for key, each in self.findings.frames["table"].items()}
                known = {**_CONSTANTS, **self.findings.frames, **self.findings.facts, **columns}
                return _member(known, name, "The result")
            case ast.Attribute(inner, name):
                return _member(self.value(inner), name, ast.unparse(inner))
            case ast.Subscript(inner, key):
                return _member(self.value(inner), self._noted(key), ast.unparse(inner))
            case ast.List(items):
                return [self.value(item) for item in items]
            case ast.UnaryOp(ast.Not(), inner):
                return 1 - _condition(self._noted(inner))
            case ast.UnaryOp(_, inner):
                return -_numeric(self._noted(inner))
            case ast.BinOp(left, op, right):
                sides = _aligned(_numeric(self._noted(left)), _numeric(self._noted(right)))
                return _ARITHMETIC[type(op)](*sides)
            case ast.BoolOp(op, values):
                conditions = [_condition(self._noted(each)) for each in values]
                return reduce(_both if isinstance(op, ast.And) else _either, conditions)
            case ast.Compare(left, ops, others):
                values = [self._noted(each) for each in (left, *others)]
                return reduce(_both, map(_compared, values, ops, values[1:]))
            case ast.Call(ast.Name("caveat"), [ast.Constant(code)]):
                return any(caveat.code == code for caveat in self.findings.caveats)
            case ast.Call(ast.Name(name), [argument]):
                return _called(name, self.value(argument))
        raise AssertionError(f"parse_rule let {type(node).__name__} through")

    def _noted(self, node: ast.expr) -> Any:
        value = _single(self.value(node))
        named = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
        if named and np.isscalar(value) and ast.unparse(node) not in _CONSTANTS:
            self.seen[ast.unparse(node)] = value
        return value


def _single(value: Any) -> Any:
    """A column of one row stands for its value."""
    return value.iloc[0] if isinstance(value, pd.Series) and len(value) == 1 else value


def _member(holder: Any, key: Any, place: str) -> Any:
    """A row of a column, a column of a table or an entry of a mapping. Never an attribute."""
    if not isinstance(holder, pd.Series | pd.DataFrame | Mapping):
        raise InputError(f"{place} has no parts to choose from.")
    if not np.isscalar(key):
        raise InputError(f"A part of {place} is chosen by one name or number.")
    labels = [str(label) for label in holder.keys()]  # noqa: SIM118 - a column iterates values
    if labels.count(str(key)) > 1:
        raise InputError(f"{place} has several rows called {key!r}.")
    if str(key) not in labels:
        raise InputError(f"{place} has no {key!r}. {suggestion(str(key), labels[:5000])}")
    at = labels.index(str(key))
    return holder.iloc[at] if isinstance(holder, pd.Series) else holder[list(holder.keys())[at]]


def _numeric(value: Any) -> Any:
    if isinstance(value, pd.Series) and pd.api.types.is_numeric_dtype(value):
        return value.astype(float)
    if value is None or value is pd.NA:
        return np.nan
    if isinstance(value, int | float | np.number | np.bool_):
        return np.float64(value)
    shown = repr(value) if isinstance(value, str) else "a table, a list or a column of text"
    raise InputError(f"It needs a number where it has {shown}.")


def _condition(value: Any) -> Any:
    number = _numeric(value)
    if not np.all(np.isnan(number) | (number == 0) | (number == 1)):
        raise InputError("It needs a condition, such as low['tv'] > 1, where it has a number.")
    return number


def _aligned(left: Any, right: Any) -> tuple[Any, Any]:
    columns = isinstance(left, pd.Series) and isinstance(right, pd.Series)
    if columns and not left.index.equals(right.index):
        raise InputError("It combines columns whose rows differ.")
    return left, right


def _open_where(answer: Any, unknown: Any) -> Any:
    return answer * 1.0 + np.where(unknown, np.nan, 0.0)


def _both(left: Any, right: Any) -> Any:
    """False as soon as one side is, whatever the other lacks."""
    left, right = _aligned(left, right)
    possible = (left != 0) & (right != 0)
    return _open_where(possible, possible & np.isnan(left + right))


def _either(left: Any, right: Any) -> Any:
    return 1 - _both(1 - left, 1 - right)


def _compared(left: Any, op: ast.cmpop, right: Any) -> Any:
    if isinstance(op, ast.In | ast.NotIn):
        if not isinstance(right, list):
            raise InputError("`in` needs a list on its right.")
        among = reduce(_either, (_compared(left, ast.Eq(), item) for item in right), 0.0)
        return among if isinstance(op, ast.In) else 1 - among
    textual = isinstance(left, str) or isinstance(right, str)
    if textual and isinstance(op, ast.Eq | ast.NotEq):
        if not all(side is None or isinstance(side, pd.Series | str) for side in (left, right)):
            raise InputError("It compares text with something that is not text.")
    else:
        left, right = _aligned(_numeric(left), _numeric(right))
    return _open_where(_COMPARISONS[type(op)](left, right), pd.isna(left) | pd.isna(right))


def _called(name: str, argument: Any) -> Any:
    if name == "abs":
        return np.abs(_numeric(argument))
    if name == "count" and isinstance(argument, list | pd.DataFrame):
        return len(argument)
    if name in _SUMMARIES:
        numbers = np.atleast_1d(_numeric(argument))
        return getattr(np, name)(numbers) if len(numbers) else np.nan
    met = np.atleast_1d(_condition(argument))
    if name == "count":
        return met.sum()
    decisive = float(name == "any")
    return decisive if (met == decisive).any() else _open_where(1 - decisive, np.isnan(met).any())
