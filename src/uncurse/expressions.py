"""The language of decision rules and of a multiverse's columns.

Python's parser reads an expression, and nothing ever executes it. A condition is 1, 0, or NaN where
a missing value leaves it open. Each use brings its own `Grammar` and its own kind of value.
"""

import ast
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, TypeVar

import numpy as np

from uncurse.errors import InputError, plural, suggestion

Value = TypeVar("Value")

LONGEST = 2000
CONSTANTS = {"true": 1.0, "false": 0.0}
ARITHMETIC: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
COMPARISONS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_DEEPEST = 100
_QUOTED = re.compile(r"""`([^`]*)`|'[^']*'|"[^"]*\"""")


@dataclass(frozen=True)
class Grammar:
    functions: Mapping[str, tuple[int, float]]
    """The fewest and the most arguments of each."""
    hint: str
    has_parts: bool = False
    """Whether values have parts, as in `low['tv']`, `specs.ess` and `'age' in selected`."""


@dataclass(frozen=True)
class Expression:
    tree: ast.expr
    names: tuple[str, ...]
    """What it refers to."""


def parse(text: str, grammar: Grammar) -> Expression:
    """Raises InputError with a clause, for the caller to put after the expression's place."""
    if len(text) > LONGEST:
        raise InputError(f"it is over the limit of {LONGEST:,} characters")
    quoted: dict[str, str] = {}

    def identifier(found: re.Match[str]) -> str:
        if found.group(1) is None:
            return found.group().replace("\\", "\\\\")
        stand_in = f"_quoted_name_{len(quoted)}"
        quoted[stand_in] = found.group(1)
        return f" {stand_in} "

    if "#" in _QUOTED.sub("", text):  # Python would take the rest for a comment.
        raise InputError(f"it cannot be read. {grammar.hint}")
    try:
        tree = ast.parse(f"({_QUOTED.sub(identifier, text)})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"it cannot be read. {grammar.hint}") from None
    names, waiting = [], [(tree, 0)]
    while waiting:
        node, depth = waiting.pop()
        if depth > _DEEPEST:
            raise InputError(f"it is nested more than {_DEEPEST} deep")
        if isinstance(node, ast.Name) and node.id not in CONSTANTS:
            node.id = quoted.get(node.id, node.id)
            names.append(node.id)
        waiting += [(child, depth + 1) for child in reversed(_operands(node, grammar))]
    return Expression(tree, tuple(dict.fromkeys(names)))


def _operands(node: ast.expr, grammar: Grammar) -> list[ast.expr]:
    """The parts of a permitted construct. Anything else is refused here, before any is used."""
    match node:
        case ast.Name() | ast.Constant(int() | float() | str()):
            return []
        case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
            return [left, right]
        case ast.UnaryOp(ast.Not() | ast.USub() | ast.UAdd(), operand):
            return [operand]
        case ast.BoolOp(_, values):
            return values
        case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.List(items) | ast.Tuple(items)]):
            if items:
                return [left, *items]
        case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if grammar.has_parts:
            return [left, right]
        case ast.Compare(left, ops, others) if all(type(op) in COMPARISONS for op in ops):
            return [left, *others]
        case ast.Attribute(whole, name) if grammar.has_parts and not name.startswith("_"):
            return [whole]
        case ast.Subscript(whole, key) if grammar.has_parts:
            return [whole, key]
        case ast.Call(ast.Name(name), arguments, []):
            _check_call(name, len(arguments), grammar)
            return arguments
    raise InputError(f"{ast.unparse(node)!r:.80} is not allowed. {grammar.hint}")


def _check_call(name: str, count: int, grammar: Grammar) -> None:
    if name not in grammar.functions:
        raise InputError(f"there is no function {name}(). {suggestion(name, grammar.functions)}")
    fewest, most = grammar.functions[name]
    if not fewest <= count <= most:
        wanted = f"{fewest} or {'more' if most == math.inf else most} arguments"
        raise InputError(
            f"{name}() takes {wanted if most > fewest else plural(fewest, 'argument')}, not {count}"
        )


def truth(values: Any) -> Any:
    if np.any(np.isfinite(values) & (values != 0) & (values != 1)):
        raise InputError("a condition is needed, such as age > 65")
    return values


def settled_by(decisive: int, *conditions: Any) -> Any:
    """Kleene's logic: `and` is settled by any 0 and `or` by any 1, whatever the other sides lack.

    Otherwise a side that is NaN makes the answer so, and after that one that is infinite.
    """
    settled = reduce(np.logical_or, [truth(each) == decisive for each in conditions])
    doubt = sum(np.where(np.isfinite(each), 0.0, np.abs(each)) for each in conditions)
    return np.where(settled, decisive, 1 - decisive + doubt)


class Interpreter(ABC, Generic[Value]):
    """Works out a parsed expression. It knows the constructs, and a subclass knows the values."""

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(str(text)):
                return self.constant(text)
            case ast.Constant(int() | float() as number):
                return self.constant(float(number) if number < 1e308 else math.inf)
            case ast.Name(name):
                return self.constant(CONSTANTS[name]) if name in CONSTANTS else self.named(name)
            case ast.UnaryOp(ast.Not(), operand):
                return self._negated(self.value(operand))
            case ast.UnaryOp(op, operand):
                return self.computed(ARITHMETIC[type(op)], self.value(operand))
            case ast.BinOp(left, op, right):
                return self.computed(ARITHMETIC[type(op)], self.value(left), self.value(right))
            case ast.BoolOp(op, values):
                return self._joined(isinstance(op, ast.Or), list(map(self.value, values)))
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [right]):
                sought = self.value(left)
                matches = [self.compared(sought, ast.Eq(), item) for item in self.items(right)]
                found = self._joined(True, matches or [self.constant(0.0)])
                return found if isinstance(op, ast.In) else self._negated(found)
            case ast.Compare(left, ops, others):
                sides = [self.value(each) for each in (left, *others)]
                return self._joined(False, list(map(self.compared, sides, ops, sides[1:])))
            case ast.Call(ast.Name(name), arguments):
                return self.called(name, list(map(self.value, arguments)), ast.unparse(node))
        raise AssertionError(f"The grammar let {type(node).__name__} through")

    def items(self, node: ast.expr) -> list[Value]:
        """What stands to the right of `in`."""
        assert isinstance(node, ast.List | ast.Tuple)
        return list(map(self.value, node.elts))

    def _negated(self, condition: Value) -> Value:
        return self.computed(lambda each: 1 - truth(each), condition)

    def _joined(self, by_or: bool, conditions: list[Value]) -> Value:
        return self.reasoned(lambda *each: settled_by(by_or, *each), *conditions)

    @abstractmethod
    def constant(self, written: float | str) -> Value: ...

    @abstractmethod
    def named(self, name: str) -> Value: ...

    @abstractmethod
    def computed(self, operation: Callable[..., Any], *operands: Value) -> Value:
        """An operation on numbers, whose answer is missing wherever an operand is."""

    @abstractmethod
    def reasoned(self, operation: Callable[..., Any], *conditions: Value) -> Value:
        """An operation on conditions, which deals with missing values itself."""

    @abstractmethod
    def compared(self, left: Value, op: ast.cmpop, right: Value) -> Value: ...

    @abstractmethod
    def called(self, name: str, arguments: list[Value], written: str) -> Value: ...
