"""The options of the three simulations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, get_args

from annotated_types import Ge, Gt, Le, Lt

from uncurse.errors import InputError
from uncurse.mechanism.shared import (
    Intervals,
    Parallel,
    Probability,
    Reading,
    Seeded,
    Share,
    TableSource,
)

Replications: TypeAlias = Annotated[int, Ge(2), Le(2_000_000)]
Error: TypeAlias = Annotated[float, Ge(1e-100), Le(1e100)]
Spread: TypeAlias = Annotated[float, Ge(0), Le(1e100)]
Freedom: TypeAlias = Literal["stopping", "outcomes", "covariate", "conditions", "outliers", "tails"]


@dataclass(frozen=True, kw_only=True)
class Winner(Intervals, Seeded, Parallel):
    """Measure many candidates, pick the best, and measure it again."""

    candidates: Annotated[int, Ge(1), Le(100_000)] = 100
    """How many are tried."""
    spread: Spread = 0.0
    """The standard deviation of their true values. At 0 they are all equally good."""
    se: Error | None = None
    """The standard error of each score; 1 by default."""
    mean: Annotated[float, Ge(-1e100), Le(1e100)] | None = None
    """Their average true value; 0 by default."""
    correlation: Share = 0.0
    """Between the errors of any two candidates."""
    base_rate: Probability | None = None
    """Makes each score a rate or an accuracy, with this true value for a typical candidate."""
    n: Annotated[int, Ge(1), Le(10**15)] | None = None
    """The number of trials or examples behind each rate."""
    replications: Replications | None = None
    """How many searches to simulate: 20,000, or fewer if each is large."""

    def __post_init__(self) -> None:
        if (self.base_rate is None) != (self.n is None):
            raise InputError("Give both `base_rate` and `n`, or neither.")
        if self.base_rate and self.spread > (most := self.base_rate * (1 - self.base_rate)):
            raise InputError(
                f"Around a rate of {self.base_rate:g}, `spread` is at most {most:.3g}."
            )
        if self.n and (self.se is not None or self.mean is not None or self.correlation):
            raise InputError(
                "`base_rate` and `n` set the mean and independent noise. Leave out `se`, `mean` "
                "and `correlation`, or use those three instead."
            )


@dataclass(frozen=True, kw_only=True)
class Schools(Reading, Seeded, Parallel):
    """Compare every pair of groups with no correction, Bonferroni, Benjamini-Hochberg and partial
    pooling, and check each claim against the truth. By default the groups are the eight schools."""

    se: Sequence[Error] = ()
    """Your own groups' standard errors."""
    table: TableSource | None = None
    """A table that holds them instead."""
    column: str = "se"
    """Their column in that table."""
    spread: Spread | None = None
    """The standard deviation of the true effects: 5 for the schools, and for your own groups the
    same share of the median error."""
    alpha: Probability = 0.05
    """A claim needs p at most this, or a pooled interval of 1 - alpha that excludes zero."""
    replications: Replications | None = None
    """How many studies to simulate: 20,000, or fewer if each is large."""

    def __post_init__(self) -> None:
        if self.se and self.table is not None:
            raise InputError("Give the standard errors in `se` or in `table`, not both.")


@dataclass(frozen=True, kw_only=True)
class Hacking(Seeded, Parallel):
    """Simulate experiments in which nothing is real, and count how often a flexible analysis
    finds something. The defaults follow Simmons, Nelson and Simonsohn."""

    freedoms: Sequence[Freedom] = get_args(Freedom)
    """The freedoms to try, alone and together."""
    n: Annotated[int, Ge(4), Le(100_000)] = 20
    """Observations per condition at the first look."""
    extra: Annotated[int, Ge(1), Le(100_000)] = 10
    """Observations per condition added before each further look."""
    looks: Annotated[int, Ge(2), Le(100)] = 2
    """How often the data may be tested, stopping at the first success."""
    outcomes: Annotated[int, Ge(2), Le(100)] = 2
    """How many outcomes are measured. Their average may be tested too."""
    correlation: Share = 0.5
    """Between any two outcomes."""
    conditions: Annotated[int, Ge(3), Le(20)] = 3
    """How many conditions are run. Any pair may be reported, or the trend over all."""
    cutoffs: Sequence[Annotated[float, Ge(1)]] = (3.0, 2.5, 2.0)
    """Outliers may be dropped beyond each of these deviations from their condition's mean."""
    coding: Literal["dummy", "effect"] = "dummy"
    """Of the binary covariate. With its interaction in the model, dummy coding tests the condition
    at one level of the covariate, and effect coding on average."""
    alpha: Annotated[float, Gt(0), Lt(0.5)] = 0.05
    """The threshold of every test."""
    replications: Replications | None = None
    """How many experiments to simulate: 20,000, or fewer if each is large."""

    def __post_init__(self) -> None:
        if not self.freedoms:
            raise InputError(f"Name at least one of the freedoms: {', '.join(get_args(Freedom))}.")
