"""A decision rule: an expression whose values are a result's numbers, texts, columns and tables."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, suggestion
from uncurse.expressions import (
    COMPARISONS,
    CONSTANTS,
    Expression,
    Grammar,
    Interpreter,
    parse,
    settled_by,
)
from uncurse.findings import Findings

_SUMMARIES = ("min", "max", "mean", "median", "sum")
_FUNCTIONS = ("any", "all", "count", "abs", "caveat", *_SUMMARIES)
_GRAMMAR = Grammar(
    dict.fromkeys(_FUNCTIONS, (1, 1)),
    "A rule compares values, as in low['tv'] > 1 and winner == 'tv', with + - * /, "
    f"and, or, not, and the functions {', '.join(_FUNCTIONS)}",
    has_parts=True,
)


@dataclass(frozen=True)
class Verdict:
    met: bool | None
    """None if the rule could not be settled; `problem` then says why."""
    values: dict[str, Any]
    """The single values that the rule compared, by how it wrote them."""
    problem: str = ""


@dataclass(frozen=True)
class Mentions:
    """What a rule expects a result to hold."""

    names: list[str]
    labels: list[str]
    caveats: list[str]


def parse_rule(text: str) -> Expression:
    try:
        return parse(text, _GRAMMAR)
    except InputError as error:
        reason = str(error).rstrip(".")
        end = "" if reason.endswith("?") else "."
        raise InputError(f"The decision rule {text!r:.80} cannot be used: {reason}{end}") from None


def mentions(rule: str) -> Mentions:
    expression = parse_rule(rule)
    found, codes = Mentions(list(expression.names), [], []), []
    for node in ast.walk(expression.tree):
        match node:
            case ast.Attribute(_, name):
                found.names.append(name)
            case ast.Call(ast.Name("caveat"), [code]):
                codes.append(code)
            case ast.Constant(str(text)):
                (found.caveats if node in codes else found.labels).append(text)
    return found


def decide(rule: str, findings: Findings) -> Verdict:
    """Whether the findings meet the rule. A fault in it is reported, since the work is done."""
    reader = _Reader(findings)
    try:
        with np.errstate(all="ignore"):
            met = _condition(reader.value(parse_rule(rule).tree))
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
class _Reader(Interpreter[Any]):
    findings: Findings
    seen: dict[str, Any] = field(default_factory=dict)

    def value(self, node: ast.expr) -> Any:
        """A column of one row stands for its value. Single values are noted for the report."""
        value = self._whole(node)
        if isinstance(value, pd.Series) and len(value) == 1:
            value = value.iloc[0]
        named = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
        written = ast.unparse(node)
        telling = written not in CONSTANTS and not written.startswith(("any(", "all("))
        if named and telling and np.isscalar(value):
            self.seen[written] = value
        return value

    def _whole(self, node: ast.expr) -> Any:
        match node:
            case ast.Attribute(whole, name):
                return _member(self._whole(whole), name, ast.unparse(whole))
            case ast.Subscript(whole, key):
                label = key.value if isinstance(key, ast.Constant) else self.value(key)
                return _member(self._whole(whole), label, ast.unparse(whole))
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - _condition(self.value(operand))
        return super().value(node)

    def items(self, node: ast.expr) -> list[Any]:
        if isinstance(node, ast.List | ast.Tuple):
            return super().items(node)
        if not isinstance(found := self.value(node), list):
            raise InputError("`in` needs a list on its right.")
        return found

    def constant(self, written: float | str) -> Any:
        return written

    def named(self, name: str) -> Any:
        columns = {str(key): each for key, each in self.findings.frames["table"].items()}
        return _member(
            {**self.findings.frames, **self.findings.facts, **columns}, name, "The result"
        )

    def computed(self, operation: Callable[..., Any], *operands: Any) -> Any:
        return _by_row(_missing_with(operation), *map(_numeric, operands))

    def reasoned(self, operation: Callable[..., Any], *conditions: Any) -> Any:
        return _by_row(operation, *map(_condition, conditions))

    def compared(self, left: Any, op: ast.cmpop, right: Any) -> Any:
        textual = isinstance(left, str) or isinstance(right, str)
        if not (textual and isinstance(op, ast.Eq | ast.NotEq)):
            return self.computed(COMPARISONS[type(op)], left, right)
        if not all(side is None or isinstance(side, pd.Series | str) for side in (left, right)):
            raise InputError("It compares text with something that is not text.")
        same = _by_row(_missing_with(np.equal), *map(_objects, (left, right)))
        return same if isinstance(op, ast.Eq) else 1 - same

    def called(self, name: str, arguments: list[Any], written: str) -> Any:
        (argument,) = arguments
        if name == "caveat":
            if not isinstance(argument, str):
                raise InputError("caveat() takes a code in quotes.")
            return any(caveat.code == argument for caveat in self.findings.caveats)
        if name == "abs":
            return self.computed(np.abs, argument)
        if name == "count" and isinstance(argument, list | pd.DataFrame):
            return len(argument)
        if name in _SUMMARIES:
            numbers = np.atleast_1d(_numeric(argument))
            return getattr(np, name)(numbers) if len(numbers) else np.nan
        met = np.atleast_1d(_condition(argument))
        if name == "count":
            return met.sum()
        decisive = int(name == "any")
        return float(settled_by(decisive, 1.0 - decisive, *np.unique(met)))


def _member(holder: Any, key: Any, place: str) -> Any:
    """A row of a column, a column of a table or an entry of a mapping. Never an attribute."""
    if not isinstance(holder, pd.Series | pd.DataFrame | Mapping):
        raise InputError(f"{place} has no parts to choose from.")
    if not np.isscalar(key):
        raise InputError(f"A part of {place} is chosen by one name or number.")
    labels = [str(label) for label in holder.keys()]  # noqa: SIM118 - a column iterates values
    if isinstance(key, float) and key.is_integer() and str(key) not in labels:
        key = int(key)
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


def _objects(value: Any) -> Any:
    if isinstance(value, pd.Series):
        return value.astype(object).where(value.notna(), None)
    return np.array(value, object)


def _missing_with(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *sides: np.where(sum(map(pd.isna, sides)), np.nan, operation(*sides))


def _by_row(operation: Callable[..., Any], *sides: Any) -> Any:
    """The operation on arrays, with the rows' labels if any side is a column."""
    rows = [side.index for side in sides if isinstance(side, pd.Series)]
    if not all(each.equals(rows[0]) for each in rows):
        raise InputError("It combines columns whose rows differ.")
    answer = operation(*map(np.asarray, sides))
    return pd.Series(answer, rows[0]) if rows else float(answer)
