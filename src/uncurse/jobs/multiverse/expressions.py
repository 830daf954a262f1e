"""Expressions whose values are a table's columns."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from uncurse.errors import InputError, suggestion
from uncurse.expressions import COMPARISONS, Grammar, Interpreter
from uncurse.jobs.multiverse.vocabulary import FUNCTIONS, by_row
from uncurse.stats.arrays import Floats
from uncurse.stats.codes import combined
from uncurse.tables.text import spelt

GRAMMAR = Grammar(
    {name: (each.fewest, each.most) for name, each in FUNCTIONS.items()}
    | {"category": (1, math.inf)},
    "Compare with ==, !=, <, <=, >, >= or in [...]; join conditions with and, or, not; write a "
    "power as **; put `backticks` around a name with spaces, and 'quotes' around text",
)


@dataclass(frozen=True, eq=False)
class Variable:
    """A number for each row: NaN if it is missing, infinite if it cannot be computed."""

    name: str
    values: Floats
    labels: tuple[str, ...] | None = None
    """If it is a category, whose values are then positions in this."""
    is_date: bool = False


def crossed(name: str, variables: list[Variable]) -> Variable:
    """A category for each combination of values."""
    values = np.column_stack([variable.values for variable in variables])
    known = np.isfinite(values).all(axis=1)
    codes = np.where(np.isnan(values).any(axis=1), np.nan, np.inf)
    codes[known] = levels = combined(
        *(np.unique(column, return_inverse=True)[1] for column in values[known].T)
    )
    return Variable(name, codes, tuple(map(str, range(levels.max(initial=-1) + 1))))


@dataclass(frozen=True)
class Evaluator(Interpreter[Variable | str]):
    """Text stays text until it meets the column that it is compared with."""

    lookup: Callable[[str], Variable]
    rows: int

    def variable(self, node: ast.expr) -> Variable:
        return _variable(self.value(node))

    def constant(self, written: float | str) -> Variable | str:
        return written if isinstance(written, str) else Variable("", np.full(self.rows, written))

    def named(self, name: str) -> Variable:
        return self.lookup(name)

    def computed(self, operation: Callable[..., Any], *operands: Variable | str) -> Variable:
        return self.reasoned(by_row(operation), *operands)

    def reasoned(self, operation: Callable[..., Any], *conditions: Variable | str) -> Variable:
        return Variable("", operation(*(as_numbers(_variable(each)) for each in conditions)))

    def compared(self, left: Variable | str, op: ast.cmpop, right: Variable | str) -> Variable:
        compare = by_row(COMPARISONS[type(op)])
        if isinstance(right, str):
            left = _variable(left)
            return Variable("", compare(left.values, _literal(right, left, op)))
        if isinstance(left, str):
            return Variable("", compare(_literal(left, right, op), right.values))
        return self.reasoned(compare, left, right)

    def called(self, name: str, arguments: list[Variable | str], written: str) -> Variable:
        if name == "category":
            return crossed(written, list(map(_variable, arguments)))
        if name == "missing":
            return Variable("", FUNCTIONS[name].apply(_variable(arguments[0]).values))
        return self.reasoned(FUNCTIONS[name].apply, *arguments)


def _variable(value: Variable | str) -> Variable:
    if isinstance(value, str):
        raise InputError(f"the text {value!r} can only be compared with a column")
    return value


def as_numbers(variable: Variable) -> Floats:
    if variable.labels is not None:
        example = f"{variable.name} == {variable.labels[0]!r}" if variable.labels else "a label"
        raise InputError(f"{variable.name!r} holds labels, not numbers. Compare it, as {example}")
    return variable.values


def _literal(text: str, other: Variable, op: ast.cmpop) -> Floats:
    """Text as the number that it has in the column it is compared with."""
    if np.isnan(other.values).all():
        raise InputError(f"{other.name!r} has no values to compare with {text!r}")
    if other.is_date:
        try:
            number = (date.fromisoformat(text) - date(1970, 1, 1)).days
        except ValueError:
            raise InputError(f"{text!r} is not a date. Write it like '2024-01-31'") from None
    elif other.labels is None:
        raise InputError(f"{text!r} is text, but is compared with numbers (yes is 1, and no 0)")
    elif not isinstance(op, ast.Eq | ast.NotEq):
        raise InputError(f"the labels of {other.name!r} have no order. Use ==, != or in [...]")
    else:
        if (label := spelt(text, other.labels)) is None:
            hint = suggestion(text, other.labels)
            raise InputError(f"{other.name!r} has no label {text!r}. {hint}")
        number = other.labels.index(label)
    return np.full_like(other.values, number)
