"""The options of `rank`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from uncurse.errors import InputError
from uncurse.mechanism.shared import (
    Intervals,
    Parallel,
    Positive,
    PositiveCount,
    Probability,
    Reading,
    Seeded,
    TableSource,
)

_CLASHES = (
    ("covariance", "group"),
    ("covariance", "control_se"),
    ("control", "control_se"),
    ("control_se", "group"),
    ("control", "null"),
    ("estimate", "cluster"),
    ("estimate", "time"),
    ("estimate", "cumulative"),
    ("mean", "cluster"),
    ("outcome", "cumulative"),
)


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Intervals, Seeded, Parallel):
    """Shrink noisy rows towards each other, then say which is best and what it is worth.

    Name `estimate` and `se`; or `estimate`, `low` and `high`; or `successes` and `trials`; or
    `mean`, `sd` and `n`; or, with a row for each observation, `outcome` and `label`.
    """

    label: str | None = None
    """The column that names the rows; with `outcome`, the cell of each observation."""
    estimate: str | None = None
    """The column of estimates."""
    se: str | None = None
    """The column of their standard errors."""
    low: str | None = None
    """The column of their intervals' lower ends, in place of `se`."""
    high: str | None = None
    """The column of their intervals' upper ends."""
    input_level: Probability = 0.95
    """The level of the intervals in `low` and `high`."""
    ratio: bool | None = None
    """Whether `estimate`, `low` and `high` are ratios, to be pooled as logarithms. By default
    they are if the intervals are centred on that scale."""
    successes: str | None = None
    """The column of successes, such as clicks."""
    trials: str | None = None
    """The column of trials, such as impressions."""
    mean: str | None = None
    """The column of means."""
    sd: str | None = None
    """The column of standard deviations of the observations behind each mean."""
    n: str | None = None
    """The column of sample sizes."""
    outcome: str | None = None
    """The column of outcomes, in a table with a row for each observation. A ratio of two columns'
    sums is written like clicks/pageviews."""
    outcomes: Sequence[str] = ()
    """Further metrics to report beside the first. They do not decide the verdict."""
    guardrails: Sequence[str] | Mapping[str, str] = ()
    """Metrics that must not get worse by more than a margin, such as latency=+2%,retention=-1%."""
    worthwhile: str | None = None
    """The smallest lift worth having, such as 1%. A test that rules it out keeps the control."""
    group: str | Sequence[str] | None = None
    """The columns that mark separate tests or segments. Rows compete within their group."""
    add_up: bool = False
    """Merge the counts or means of rows that share a label and group, such as a row per day."""
    cumulative: bool | None = None
    """Whether the rows to add up are running totals. By default this is recognised."""
    cluster: str | None = None
    """The column of what was randomised, if each has several rows. By default a repeated id."""
    time: str | None = None
    """The column of dates or day numbers. By default it is found; none turns that off."""
    strata: Sequence[str] = ()
    """Columns fixed before the test, such as platform, within which the arms are compared."""
    fixed_end: bool = False
    """The test's end was set beforehand and nobody would have stopped it early."""
    horizon: Positive = 14.0
    """The days that a dated test is planned to run. It may run longer. Set this beforehand."""
    split: Sequence[str] | Mapping[str, float] = ()
    """The intended shares of traffic, such as control=90,B=10. By default equal or round ones."""
    check_split: bool = True
    """Whether to check the arms' sizes against `split`."""
    covariates: Sequence[str] = ()
    """With a row per user and a control, measures from before the test, to adjust for (CUPED).
    Otherwise columns that predict a row's true value, towards which it is pulled."""
    filtered: bool | None = None
    """Whether only significant results were listed. By default this is recognised."""
    filter_p: Probability | None = None
    """The two-sided p-value that a result had to beat to be listed."""
    family_size: PositiveCount | None = None
    """How many tests were run, if only the winners are listed."""
    covariance: TableSource | None = None
    """A square table of the estimates' covariances, in place of `se`."""
    control: str | None = None
    """The label of the control row, against which lifts are reported."""
    control_se: Positive | None = None
    """If the estimates are lifts over one shared control: that control's own standard error."""
    minimize: bool | None = None
    """Lower is better, as for a cost. It must be set for a column that is named like a loss."""
    prior: Literal["auto", "normal", "heavy", "mixture", "ash"] = "auto"
    """What the true values look like. `auto` averages over shapes by their fit to the data."""
    follow_precision: bool | None = None
    """Whether small rows may differ from large ones. By default they may, except in `normal`."""
    null: float | None = None
    """The value that signs are judged against: 0 for estimates, and otherwise the average row."""
    pairs: bool | None = None
    """Whether to compare all pairs. By default only if there are at most 2,000 of them."""
    alpha: Probability = 0.05
    """The two-sided error rate at which a pair is claimed to differ."""
    draws: Annotated[int, Ge(100), Le(100_000)] = 2000
    """Posterior draws behind chances of being best, ranks and pairs. Large inputs get fewer."""

    @property
    def group_columns(self) -> Sequence[str]:
        return [self.group] if isinstance(self.group, str) else self.group or ()

    @property
    def sign(self) -> int:
        return -1 if self.minimize else 1

    @property
    def serial_blas(self) -> bool:
        """Threads slow the many small products of pooling, and only help with a covariance."""
        return self.covariance is None

    def __post_init__(self) -> None:
        for first, second in _CLASHES:
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise InputError(f"The options `{first}` and `{second}` cannot be used together.")
        for name in ("outcomes", "guardrails", "worthwhile", "split"):
            if getattr(self, name) and (self.control is None or (self.group and name != "split")):
                alone = "" if name == "split" else ", in one test without `group`"
                raise InputError(f"`{name}` needs `control`{alone}.")
        if self.filtered is False and (self.filter_p or self.family_size):
            raise InputError("`filter_p` and `family_size` need a filter: leave `filtered` out.")
        if self.covariance is not None and self.prior not in ("auto", "normal"):
            raise InputError("With `covariance` the prior is normal: leave `prior` out.")
        if self.prior == "ash" and (self.group or self.covariates or self.control):
            raise InputError(
                "The prior `ash` is centred on zero, so it takes no `group`, `covariates` "
                "or `control`. Use `mixture` with those."
            )
