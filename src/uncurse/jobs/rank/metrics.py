"""The metrics of a readout as the user wrote them, and their columns as numbers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from uncurse.common.randomisation import holds_numbers
from uncurse.errors import InputError
from uncurse.jobs.rank.options import Options
from uncurse.tables import Table

LARGEST = 1e50

_MARGIN = re.compile(r"([-+]?)\s*(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*(%|points?|pp)?", re.IGNORECASE)
_UNITS = "Write a share of the control as 2%, points of a rate as 0.5 points, or else a number."


@dataclass(frozen=True)
class Margin:
    """A signed change in a metric."""

    size: float
    relative: bool
    """Whether it is a share of the control's value."""


@dataclass(frozen=True)
class Metric:
    """A column's mean, or the ratio of two columns' sums."""

    name: str
    numerator: str
    denominator: str | None = None
    role: Literal["primary", "secondary", "guardrail"] = "primary"
    margin: Margin | None = None
    """For a guardrail: the most harm that is tolerated."""

    @property
    def columns(self) -> list[str]:
        return [self.numerator] if self.denominator is None else [self.numerator, self.denominator]


def ratio_parts(table: Table, written: str) -> tuple[str, str | None]:
    """`a/b` names two columns, unless a column has that very name."""
    try:
        return table.column(written), None
    except InputError:
        if written.count("/") != 1:
            raise
    top, bottom = (table.column(part.strip()) for part in written.split("/"))
    return top, bottom


def declared_metrics(table: Table, options: Options) -> list[Metric]:
    """The primary metric, the secondary ones, and the guardrails."""
    trials = table.column(options.trials) if options.trials else None

    def metric(written: str, *rest: Any) -> Metric:
        top, bottom = ratio_parts(table, written)
        return Metric(top if bottom is None else f"{top}/{bottom}", top, bottom or trials, *rest)

    first = metric(str(options.outcome or options.successes or options.mean or options.estimate))
    if (options.outcomes or options.guardrails) and not (options.outcome or options.successes):
        raise InputError(
            "`outcomes` and `guardrails` need a row per user (`outcome`) or counts (`successes`)."
        )
    guards = [
        metric(name, "guardrail", margin_of(text, f"The guardrail {name!r}", signed=True))
        for name, text in pairs_of(options.guardrails, "guardrails", "latency=+2%")
    ]
    names = [
        name
        for written in options.outcomes
        for name in ([written] if "/" in written else table.select(written))
    ]
    others = {each.name: each for each in (metric(name, "secondary") for name in names)}
    for each in (first, *guards):
        others.pop(each.name, None)
    return [first, *others.values(), *guards]


def pairs_of(
    written: Sequence[str] | Mapping[str, Any], option: str, example: str
) -> Iterator[tuple[str, str]]:
    """The entries of a mapping, or of a list of `name=value`."""
    if isinstance(written, Mapping):
        yield from ((name, str(value)) for name, value in written.items())
        return
    for entry in written:
        name, _, value = entry.rpartition("=")
        if not name.strip():
            raise InputError(f"Write each of `{option}` like {example}, not {entry!r}.")
        yield name.strip(), value


def margin_of(text: str, subject: str, signed: bool) -> Margin:
    found = _MARGIN.fullmatch(text.strip())
    if not found:
        raise InputError(f"{subject} has the margin {text!r}, which cannot be read. {_UNITS}")
    if signed and not found[1]:
        raise InputError(
            f"{subject} needs a sign on its margin: +{text.strip()} if it may rise by that much at "
            f"most, or -{text.strip()} if it may fall."
        )
    size = float(found[1] + found[2]) / (100 if found[3] else 1)
    return Margin(size, found[3] == "%")


def observed(table: Table, column: str) -> tuple[NDArray[Any], bool]:
    """A column's numbers and whether some are missing. A frame's clean column is not copied."""
    grid, position = table.whole.grid, table.columns.index(column)
    held = grid.numeric(position) if len(table) == grid.length else None
    if held is None and len(table) == grid.length:
        typed = grid.typed(position)
        if holds_numbers(typed):
            held = np.asarray(typed)
    if held is not None:
        with np.errstate(all="ignore"):
            if held.dtype.kind != "f" or float(held @ held) < LARGEST**2:
                return held, False
    values = table.numbers(column, missing="keep", low=-LARGEST, high=LARGEST)
    return values, bool(np.isnan(values).any())
