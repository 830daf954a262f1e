"""The options of `uncurse sweep`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le, Lt

from uncurse.errors import InputError
from uncurse.mechanism.shared import (
    Count,
    Intervals,
    Metric,
    NonNegative,
    PositiveCount,
    Probability,
    Reading,
    Seeded,
    Share,
)

_EXCLUSIVE = (
    ("n", "se"),
    ("cluster", "time"),
    ("cluster", "block"),
    ("folds", "seeds"),
    ("id", "fold"),
    ("score", "prediction"),
    ("reported", "group"),
    ("reported", "candidate"),
    ("reported", "margin"),
)


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Intervals, Seeded):
    """Estimate what the best trial of a search scores on fresh data, from whatever was logged.

    A row per example, a column per candidate:  --id example
    A row per trial:                            --score accuracy --n 500
    A row per trial, a column per fold or seed: --folds 'fold_*'
    Predictions:                                --truth y --metric auc
    Models by benchmarks:                       --reported mmlu,gsm8k
    Is a new model no worse than the old?       --baseline old --margin 0.01 --gate
    Logs of Optuna, scikit-learn, MLflow, Ray Tune, Weights & Biases, lm-evaluation-harness,
    Inspect and promptfoo are recognised, and so is a ledger.
    """

    score: str | None = None
    """The column of scores, in a table with a row per trial or in a long one."""
    label: str | None = None
    """The column that names each row's trial or model."""
    minimize: bool | None = None
    """Whether lower scores are better. If the source does not say, higher is assumed and stated;
    a score that is named like a loss is refused until this is set."""
    n: Annotated[float, Ge(1), Lt(math.inf)] | str | None = None
    """The number of validation examples behind a score that is a rate, or its column."""
    se: Annotated[float, Ge(0), Lt(math.inf)] | str | None = None
    """The standard error of each trial's score, or its column."""
    id: str | None = None
    """The column that names each row's example."""
    candidates: Sequence[str] = ()
    """The columns of a wide table to compare; by default all that hold scores."""
    baseline: str | None = None
    """A trial or model to test the others against."""
    alpha: Probability = 0.05
    """The chance of any false claim to beat the baseline; also of a false pass, and of a false
    block."""
    candidate: str | None = None
    """The trial that must be no worse than the baseline; by default the best of the others."""
    margin: NonNegative = 0.0
    """How much worse than the baseline still counts as no worse, in the units of the score."""
    group: str | None = None
    """A column of data sets or tasks, each of which is a search of its own."""

    status: str | None = None
    """The column that says whether each trial finished, failed or was pruned."""
    order: str | None = None
    """The column that gives the order in which trials were run."""
    params: Sequence[str] = ()
    """The columns of hyperparameters, which help to bound the noise in one score per trial."""
    correlation: Share | None = None
    """The correlation between two trials' validation errors, if known: 0 if each had its own
    examples."""
    unlisted: Count = 0
    """How many more trials failed without leaving a row."""
    tries: PositiveCount | None = None
    """How many trials there were in all, if the log may hold only the best of them."""
    penalty: Sequence[float] = ()
    """Scores that only mark a failed trial, such as 0 or -1."""
    as_written: bool = False
    """Take the log at its word, where a score looks like a penalty or like one on another scale,
    or the rows like those of different data sets."""
    short_trials: Literal["pruned", "finished"] = "pruned"
    """What Ray Tune trials with fewer iterations than the longest count as."""
    study: str | None = None
    """The study to read, if an Optuna storage holds several."""

    folds: Sequence[str] = ()
    """The columns of a trial's score on each cross-validation fold."""
    seeds: Sequence[str] = ()
    """The columns of a trial's score with each training seed."""
    fold: str | None = None
    """The column that names each row's fold."""
    repeat: str | None = None
    """The column that names each row's training seed or repetition."""
    pass_at: PositiveCount | None = None
    """With several samples of each question, score the chance that any of this many is right."""
    test_share: Probability | None = None
    """The share of the examples that a fold holds out; by default one over the number of folds."""

    truth: str | None = None
    """The column of true labels, if the table holds predictions."""
    metric: Metric | None = None
    """How to score predictions."""
    prediction: Sequence[str] = ()
    """The column of predictions in a long table, or a column of probabilities per class."""
    positive: str | None = None
    """The class that a probability, AUC or F1 refers to; by default the larger of two numbers."""
    threshold: float | None = None
    """A prediction of at least this means the positive class; 0.5 for probabilities."""
    cluster: str | None = None
    """A column of groups whose examples are resampled together."""
    time: str | None = None
    """A column of dates or steps; examples are then resampled in blocks of time."""
    block: PositiveCount | None = None
    """The length of a block, in periods of `time` or else in rows."""
    missing: Literal["refuse", "drop", "fail", "zero"] = "refuse"
    """If a candidate lacks some examples: stop, drop those examples for all, fail it, or score
    them as wrong."""
    resamples: Annotated[int, Ge(100), Le(20_000)] = 1000
    """How many times to resample."""

    reported: Sequence[str] = ()
    """In a table of models by benchmarks, the benchmarks that were reported."""
    benchmarks: Sequence[str] = ()
    """All the benchmarks; by default every column on the scale of those reported."""
    model: str | None = None
    """The model that the report was about; by default the best on the reported benchmarks."""
    standardize: bool = False
    """Measure each benchmark in standard deviations across the models."""

    def __post_init__(self) -> None:
        for first, second in _EXCLUSIVE:
            if self.given(first) and self.given(second):
                raise InputError(f"Give the option `{first}` or `{second}`, not both.")
        if self.baseline is None and (self.candidate is not None or self.margin):
            raise InputError("`candidate` and `margin` need a `baseline` to compare with.")
        if self.baseline is not None and self.alpha >= 0.5:
            raise InputError("With a `baseline`, `alpha` must be below 0.5.")
        if (self.truth is None) != (self.metric is None) or (self.prediction and not self.truth):
            raise InputError(
                "To score predictions, give both `truth` (the column of true labels) and `metric`. "
                "A column that already holds a metric is named with `score`."
            )

    def given(self, name: str) -> bool:
        """Whether an option differs from its default."""
        return bool(getattr(self, name) != self.__dataclass_fields__[name].default)
