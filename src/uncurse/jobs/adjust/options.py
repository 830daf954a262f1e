"""The options of `adjust`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from uncurse.errors import InputError
from uncurse.mechanism.shared import Intervals, Probability, Reading

Method = Literal["bonferroni", "sidak", "holm", "hochberg", "hommel", "bh", "by", "storey"]
MOST_TESTS = 10**15


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Intervals):
    """Correct p-values for the number of tests. Given estimates and their errors, also show what
    the survivors are really worth. The input may be a ledger, so that abandoned tries count, or
    in Python a plain array of p-values."""

    p: str | None = None
    """The column of p-values. By default, one with a usual name such as p or p_value, or else
    two-sided p-values from `estimate` and `se`."""
    method: Method = "holm"
    """bonferroni, sidak, holm, hochberg and hommel limit the chance of any false claim. bh, by and
    storey limit the expected share of false claims."""
    alpha: Probability = 0.05
    """The error rate to allow."""
    label: str | Sequence[str] | None = None
    """The column that names each test, or several that do so together."""
    family: Sequence[str] = ()
    """Columns whose values divide the tests into families, each corrected on its own."""
    family_size: Annotated[int, Ge(1), Le(MOST_TESTS)] | str | None = None
    """How many tests each family had, if not all are listed: a number, or a column."""
    filtered: bool | None = None
    """Whether only significant results were listed. Given estimates, this is recognised."""
    filter_p: Probability | None = None
    """The two-sided p-value that a result had to beat to be listed."""
    estimate: str | None = None
    """The column of estimated effects."""
    se: str | None = None
    """The column of their standard errors."""
    df: Annotated[float, Ge(1)] | str | None = None
    """The errors' degrees of freedom: a number, or a column. Without it they are normal."""
    storey_lambda: Probability | None = None
    """Storey's method estimates the share of true nulls from the p-values above this. By default
    it is alpha, which keeps the level for correlated tests. The classic 0.5 finds more."""

    @property
    def storey_cut(self) -> float:
        return self.storey_lambda or self.alpha

    def __post_init__(self) -> None:
        if (self.estimate is None) != (self.se is None):
            raise InputError("Give both `estimate` and `se`, or neither.")
        if self.filtered is False and self.filter_p:
            raise InputError("`filter_p` describes a filter: leave `filtered` out.")
        if self.df is not None and self.se is None:
            raise InputError("`df` describes standard errors: give `estimate` and `se` too.")
