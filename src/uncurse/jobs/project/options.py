"""The options of `uncurse project`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

from uncurse.mechanism.shared import (
    Intervals,
    NonNegative,
    Parallel,
    Positive,
    PositiveCount,
    Reading,
    Seeded,
    TableSource,
)


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Intervals, Seeded, Parallel):
    """Find the few variables that predict as well as all of them, without stepwise's overfit.

    One regression holds every candidate under a shrinkage prior. Submodels are fitted to its
    predictions, and the search for them is repeated inside cross-validation. Given a saved `mmm`
    result in place of a table, it finds the candidates that the ROIs need.
    """

    outcome: str | None = None
    """The column to predict. Needed for a table."""
    controls: Sequence[str] = ()
    """Columns that are in every submodel, unshrunk."""
    candidates: Sequence[str] = ()
    """Columns to choose among; by default all the others. A category enters as a whole."""
    regression: Literal["auto", "linear", "logistic"] = "auto"
    """By default logistic for an outcome with two values, and otherwise linear."""
    shrinkage: Literal["horseshoe", "ridge"] = "horseshoe"
    """The horseshoe expects a few large effects, and ridge many small ones."""
    expected: Positive | None = None
    """The horseshoe's guess at how many candidates matter: five, or half if they are few."""
    max_size: PositiveCount | None = None
    """The most candidates to add. By default 20, and more until a size is good enough."""
    tolerance: NonNegative | None = None
    """The loss of elpd that is good enough even beyond one standard error. By default, what the
    luckiest useless candidate could gain: 4 among 10 candidates, 6 among 100."""
    validation: Literal["kfold", "loo"] = "kfold"
    """Leave rows out in folds, or one by one with importance sampling."""
    folds: Annotated[int, Ge(2), Le(1000)] = 10
    """The number of folds."""
    repeats: Annotated[int, Ge(1), Le(100)] | None = None
    """How often the rows are split into folds: three times for a small table, otherwise once."""
    cluster: str | None = None
    """The column whose rows are held out together. By default a panel's units or a person's
    repeated id; none takes all rows as independent."""
    time: str | None = None
    """The column of dates or periods, which are held out in blocks. By default it is found, and
    used if the outcome carries over; none turns that off."""
    validate_search: bool = True
    """Repeat the search in each fold. Without that, small submodels look better than they are."""
    missing: Literal["refuse", "drop"] = "refuse"
    """If a row lacks a value: stop, or drop such rows and count them."""
    reference: TableSource | None = None
    """Draws from a model of your own, to use in place of the built-in one: its expected outcome
    for each row, or its coefficients. NetCDF, NumPy or a table; in Python, also the objects."""
    reference_mean: str | None = None
    """The variable in `reference` that holds the expected outcome; `mu` or `p` by default."""
    reference_sigma: str | None = None
    """The variable in `reference` that holds the noise's deviation; `sigma` by default."""
