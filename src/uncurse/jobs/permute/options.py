"""The options of `permute`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le, Lt

from uncurse.errors import InputError
from uncurse.mechanism.shared import Parallel, Probability, Reading, Seeded


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Seeded, Parallel):
    """Test many outcomes at once by shuffling the data (Westfall and Young's step-down max-T).
    Correlated outcomes pay a smaller price than under Holm. The table has a row per unit and a
    column per outcome."""

    group: str | None = None
    """The column that says which group a row is in. Without it, one sample is tested."""
    outcomes: Sequence[str] = ()
    """The columns to test. By default, every column of numbers that is no id and has no role."""
    ignore: Sequence[str] = ()
    """Columns not to test, such as an id."""
    control: str | None = None
    """The group that is subtracted. By default one with a name such as control or before, or
    else the first of two. Among more groups and no control, all pairs are compared."""
    treatment: str | None = None
    """With `group`, the one group to compare with the control. Without, the column of groups."""
    strata: Sequence[str] = ()
    """Columns such as site or batch. Rows are compared and shuffled only within them."""
    cluster: str | None = None
    """The column of what was randomised, if each has several rows. By default a repeated id."""
    time: str | None = None
    """The column of periods to compare within. By default dates, if the split changed."""
    pair: str | None = None
    """The column that matches each row with one row of the other group."""
    minus: Sequence[str] = ()
    """For pairs on one row: the columns to subtract, one for each outcome or one for all."""
    null: Annotated[float, Gt(-1e300), Lt(1e300)] = 0.0
    """The mean or difference to test against."""
    statistic: Literal["welch", "student", "rank"] = "welch"
    """Welch's t, the t with a pooled variance, or Wilcoxon's ranks, which resist outliers."""
    alternative: Literal["two-sided", "greater", "less"] = "two-sided"
    """greater asks whether the treatment is higher."""
    permutations: Annotated[int, Ge(1), Le(10_000_000)] = 10_000
    """The number of shuffles. If no more than this exist, each is used once: an exact test."""
    alpha: Probability = 0.05
    """The chance of any false claim to allow."""

    def __post_init__(self) -> None:
        for name in ("control", "pair", "strata", "time"):
            if getattr(self, name) and not (self.group or self.treatment):
                raise InputError(
                    f"`{name}` needs `group`, the column that tells the two groups apart. "
                    "Without it each row changes sign on its own."
                )
        if self.pair and (self.cluster or self.time):
            raise InputError("`pair` already says which rows go together: no `cluster` or `time`.")
        if self.minus and not self.outcomes:
            raise InputError("`minus` needs `outcomes`, the columns to subtract from.")
