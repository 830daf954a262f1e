"""The options of `multiverse`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias

from annotated_types import Ge, Le

from uncurse.errors import InputError, listing
from uncurse.mechanism.shared import Distributed, Intervals, Probability, Reading, Seeded

Alternatives: TypeAlias = Sequence[str] | Mapping[str, str]
"""Columns or expressions. A mapping gives each a label."""
Sets: TypeAlias = Sequence[str | Sequence[str]] | Mapping[str, str | Sequence[str]]
"""Each alternative is several columns, as a list or joined by +."""
Family: TypeAlias = Literal["linear", "logistic", "poisson", "negative_binomial"]

_REGRESSION_ONLY = (
    *("outcome", "controls", "candidates", "control_sets", "moderator", "interactions"),
    *("fixed_effects", "exclude", "define", "transform", "errors", "same_rows"),
)


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Intervals, Seeded, Distributed):
    """Fit every combination of the choices you could defend, and test them together.

    A list gives alternatives, and each specification takes one of them. Wherever a column is
    expected, an expression such as log(income) will do.
    """

    outcome: Alternatives = ()
    """What is explained. Several are alternatives."""
    treatment: Alternatives = ()
    """The column whose effect is in question. Several are alternatives."""
    controls: Sequence[str] = ()
    """Known confounders, which are in every specification."""
    candidates: Sets = ()
    """Doubtful controls. Every subset is tried; a+b enters as one."""
    control_sets: Sets = ()
    """Alternative sets of controls, such as none,age,age+income."""
    moderator: Alternatives = ()
    """Test the product of the treatment and this column, instead of the treatment itself."""
    interactions: Sets = ()
    """Alternative interactions to adjust for: none, a column (times the treatment), or a:b."""
    fixed_effects: Sets = ()
    """Alternative fixed effects, such as none,state,state+year."""
    exclude: Sequence[str] | Mapping[str, str | Alternatives] = ()
    """Alternative rules for leaving rows out, such as 'none,age > 65'."""
    transform: Mapping[str, Alternatives] = field(default_factory=dict)
    """A column's alternative forms, such as income = ["none", "log"]."""
    define: Mapping[str, str | Alternatives] = field(default_factory=dict)
    """New columns, each by an expression or by alternative expressions."""
    regression: Sequence[Family] = ("linear",)
    """The kinds of regression."""
    errors: Sequence[Literal["classical", "robust", "clustered"]] = ()
    """The kinds of standard error. By default clustered with `cluster`, robust if a regression is
    poisson, and else classical unless `check_noise` objects."""
    check_noise: bool = True
    """Without `errors`, give robust errors to a linear regression whose noise looks uneven, and
    allow for an estimate that rests on few rows or clusters."""
    cluster: Sequence[str] = ()
    """The column whose rows belong together. Several are alternatives. By default a panel's units
    or a repeated id; none takes all rows as independent."""
    time: str | None = None
    """The column of dates, along which noise may carry over. By default it is found."""
    rule_out: Sequence[Mapping[str, Any]] = ()
    """Combinations that make no sense, such as {regression = "poisson", outcome = "log(y)"}."""
    same_rows: bool = False
    """Leave out of every specification the rows that any of them lacks a value for."""
    same_scale: bool | None = None
    """Whether all estimates are in the same units. By default this is inferred."""
    alpha: Probability = 0.05
    """The p-value up to which a result counts as significant."""
    resamples: Annotated[int, Ge(0), Le(100_000)] = 1000
    """How many resamples the joint test takes; 0 skips it."""
    resampling: Literal["signs", "shuffle", "rows"] | None = None
    """How to resample without an effect. By default signs, and rows for your own analysis."""
    max_specs: Annotated[int, Ge(1), Le(1_000_000)] = 100_000
    """Of a larger grid, a random sample of this size is fitted."""
    analysis: Callable[..., Any] | None = None
    """Your own function of the data and the choices, in place of a regression."""
    choices: Mapping[str, Sequence[Any] | Mapping[str, Any]] = field(default_factory=dict)
    """The alternatives for each keyword argument of `analysis`."""

    @property
    def independent(self) -> bool:
        return [name.casefold() for name in self.cluster] == ["none"]

    @property
    def guesses_dependence(self) -> bool:
        """Shuffling asserts that rows are alike."""
        return not self.cluster and self.resampling != "shuffle"

    def __post_init__(self) -> None:
        if self.analysis is None:
            self._check_regression()
        else:
            self._check_analysis()
        if self.resampling == "shuffle" and self.cluster and not self.independent:
            raise InputError(
                "Shuffling single rows would break up the clusters. Leave `resampling` out."
            )

    def _check_regression(self) -> None:
        if self.choices:
            raise InputError("`choices` are the arguments of `analysis`, which was not given.")
        if not self.regression:
            raise InputError("`regression` is empty: name at least one.")
        if "clustered" in self.errors and (self.independent or not self.cluster):
            raise InputError("Clustered errors need `cluster`, the column that names the clusters.")
        if self.resampling == "rows":
            raise InputError("Regressions are resampled by 'signs' or 'shuffle', not by 'rows'.")

    def _check_analysis(self) -> None:
        unused = [f"`{name}`" for name in _REGRESSION_ONLY if getattr(self, name)]
        unused += ["`regression`"] * (tuple(self.regression) != ("linear",))
        if unused:
            raise InputError(
                f"`analysis` replaces the regression, so {listing(unused)} would have no effect. "
                "Declare its alternatives in `choices`."
            )
        if self.resampling == "signs":
            raise InputError("Your own analysis is resampled by 'rows' or 'shuffle', not 'signs'.")
        if (self.resampling == "shuffle") != bool(self.treatment):
            raise InputError(
                "With `analysis`, `treatment` names the columns to shuffle: give both it and "
                "resampling='shuffle', or neither."
            )
        if len(self.cluster) > 1:
            raise InputError("With `analysis`, `cluster` names one column.")
