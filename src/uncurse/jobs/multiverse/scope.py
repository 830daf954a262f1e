"""What names mean: the table's columns, the plan's definitions and their transformations."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from uncurse.errors import InputError
from uncurse.expressions import Expression, parse
from uncurse.jobs.multiverse.choices import Choice, Picks
from uncurse.jobs.multiverse.expressions import GRAMMAR, Evaluator, Variable
from uncurse.tables import Table

_MOST_NESTED_DEFINITIONS = 40
_OPERATOR = re.compile(r"[()<>=!+*/`&|^]")


class _Placed(InputError):
    """An error that already names its expression."""


@contextmanager
def within(text: str) -> Iterator[None]:
    """Put the expression before the complaint about it."""
    try:
        yield
    except _Placed:
        raise
    except InputError as error:
        clause = str(error)
        raise _Placed(f"In {text!r:.200}: {clause}{'.' * (clause[-1] not in '.?')}") from None


class Scope:
    """A `transformed` name is one in a model. Rules about rows see columns as they are."""

    def __init__(self, table: Table, definitions: Mapping[str, Choice]) -> None:
        self.table, self.definitions = table, definitions
        self.transforms: dict[str, Choice] = {}
        self._parsed: dict[str, Expression] = {}
        self._choices: dict[tuple[str, bool], frozenset[Choice]] = {}
        self._variables: dict[object, Variable] = {}
        self._open: list[str] = []
        for name in definitions:
            if name in table.columns:
                raise InputError(
                    f"`define` names {name!r}, which {table.name} already has. Choose another "
                    "name, or list its forms under `transform`."
                )

    def name(self, text: str) -> str:
        return text if text in self.definitions else self.table.column(text)

    def knows(self, text: str) -> bool:
        try:
            self.name(text)
        except InputError:
            return False
        return True

    def is_pattern(self, text: str) -> bool:
        """`a*b` is a product if a and b are columns, and otherwise a glob."""
        if not re.search(r"[*?\[]", text) or re.search(r"[()<>=`']| in ", text) or self.knows(text):
            return False
        try:
            return not all(map(self.knows, parse(text, GRAMMAR).names))
        except InputError:
            return True

    def choices(self, text: str, transformed: bool) -> frozenset[Choice]:
        """The choices that can change this expression's values."""
        if (text, transformed) not in self._choices:
            found: set[Choice] = set()
            for name in self._expression(text).names:
                found |= self._behind(name, transformed)
            self._choices[text, transformed] = frozenset(found)
        return self._choices[text, transformed]

    def variable(self, text: str, picks: Picks, transformed: bool) -> Variable:
        """The same expression under the same choices gives the same object."""
        expression = self._expression(text)
        if isinstance(expression.tree, ast.Name) and expression.names:
            return self._named(expression.names[0], picks, transformed)
        key = (text, frozenset((each, picks[each]) for each in self.choices(text, transformed)))
        if key not in self._variables:
            evaluator = Evaluator(
                lambda name: self._named(self.name(name), picks, transformed), len(self.table)
            )
            with within(text):
                self._variables[key] = replace(evaluator.variable(expression.tree), name=text)
        return self._variables[key]

    def _expression(self, text: str) -> Expression:
        if text not in self._parsed:
            if text in ("true", "false") or (_OPERATOR.search(text) and not self.knows(text)):
                self._parsed[text] = self._resolved(text)
            elif self.knows(text) or not re.search(r"-|\b(in|and|or|not)\b|^[\d.]+$", text):
                self._parsed[text] = Expression(ast.Name(text), (self.name(text),))
            else:
                self._parsed[text] = self._resolved(text)
        return self._parsed[text]

    def _resolved(self, text: str) -> Expression:
        with within(text):
            expression = parse(text, GRAMMAR)
            return replace(expression, names=tuple(map(self.name, expression.names)))

    def _behind(self, name: str, transformed: bool) -> set[Choice]:
        found: set[Choice] = set()
        if transformed and name in self.transforms:
            forms = self.transforms[name]
            found = {forms}.union(*(self.choices(text, False) for text in forms.values if text))
        if name in self.definitions:
            if name in self._open:
                raise InputError(f"The definition of {name!r} depends on itself.")
            if len(self._open) > _MOST_NESTED_DEFINITIONS:
                raise InputError(f"Definitions nest more than {_MOST_NESTED_DEFINITIONS} deep.")
            self._open.append(name)
            ways = self.definitions[name]
            found |= {ways}.union(*(self.choices(text, transformed) for text in ways.values))
            self._open.pop()
        return found

    def _named(self, name: str, picks: Picks, transformed: bool) -> Variable:
        forms = self.transforms.get(name) if transformed else None
        if forms and (form := forms.values[picks[forms]]):
            return self.variable(form, picks, False)
        if name in self.definitions:
            ways = self.definitions[name]
            found = self.variable(ways.values[picks[ways]], picks, transformed)
            if found.name in self.table.columns:
                return found
            return self._variables.setdefault((name, found), replace(found, name=name))
        if name not in self._variables:
            self._variables[name] = column(self.table, name)
        return self._variables[name]


def column(table: Table, name: str) -> Variable:
    """Dates become days, so that they can be subtracted. An empty label is missing."""
    kind = table.kind(name)
    if kind == "date":
        days = table.dates(name, missing="keep")
        return Variable(name, np.where(np.isnat(days), np.nan, days.astype(float)), is_date=True)
    if kind != "text":
        return Variable(name, table.numbers(name, missing="keep"))
    labels, codes = table.categories(name)
    if labels[0]:
        return Variable(name, codes.astype(np.float64), labels)
    return Variable(name, np.where(codes == 0, np.nan, codes - 1.0), labels[1:])
