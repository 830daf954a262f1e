from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from uncurse.mechanism.shared import (
    Common,
    Intervals,
    Parallel,
    Positive,
    Reading,
    Seeded,
    TableSource,
)


@dataclass(frozen=True, kw_only=True)
class Grid:
    curves: Sequence[Literal["hill", "logistic"]] = ("hill", "logistic")


@dataclass(frozen=True, kw_only=True)
class Prior:
    median: Positive


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Intervals, Seeded, Parallel):
    """Halve each value."""

    value: str = "value"
    """The column to halve, by 50%."""
    columns: Sequence[str] = ()
    """More columns."""
    shift_by: float | Sequence[float] = 0.0
    """Only recorded."""
    weight: Positive | str | None = None
    """A number or a column."""
    since: date | None = None
    """A date."""
    method: Literal["holm", "bonferroni"] = "holm"
    """A choice."""
    grid: bool | Grid = True
    """A switch, or a nested table."""
    priors: Mapping[str, Prior] = field(default_factory=dict)
    """A prior per name."""
    extra: TableSource | None = None
    """A second table."""
    more: Sequence[TableSource] | Mapping[str, TableSource] = ()
    """Further tables."""
    during: Callable[..., object] | None = None
    """Called while the job runs."""


@dataclass(frozen=True, kw_only=True)
class Plain(Common):
    """Count the inputs."""

    size: int
    """A required number."""
