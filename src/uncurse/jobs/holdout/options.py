"""The options of `uncurse holdout`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from uncurse.errors import InputError
from uncurse.mechanism.job import Input
from uncurse.mechanism.shared import (
    UNRECORDED,
    Count,
    Intervals,
    Metric,
    NonNegative,
    Positive,
    Probability,
    Reading,
    Seeded,
    TableSource,
)

HOLDOUT = Input("holdout", "The folder that `holdout seal` wrote.", is_written=True)


@dataclass(frozen=True, kw_only=True)
class Seal(Reading, Seeded):
    """Split a table, and encrypt the test rows' labels under a new key.

    The source is never changed. Move it and the key out of the modellers' reach.
    """

    outcome: str
    """The column to predict, whose values are the labels."""
    to: Path = field(default=Path("holdout"), metadata=UNRECORDED)
    """A new folder for the training rows, the test rows without labels, and the sealed labels."""
    key: Path | None = field(default=None, metadata=UNRECORDED)
    """Where to write the key. By default beside the folder, with its name and .key."""
    test_share: Probability = 0.2
    """The share of the rows to hold out."""
    cluster: str | None = None
    """A column of groups, such as customers, each of which stays on one side. By default a
    person's id that repeats, or else the copies of a row; none splits by row."""
    time: str | None = None
    """A column of dates or steps. The latest are held out."""
    gap: Count = 0
    """With `time`, how many periods before the test rows to leave out of training."""
    id: Sequence[str] = ()
    """Columns that only identify a row, which the search for duplicates ignores."""
    renumber: bool = True
    """Replace identifiers whose order gives the label away, as in a source sorted by label, and
    leave out copies of the label."""
    metric: Metric | None = None
    """How predictions will be scored. By default accuracy for text or two whole numbers, and
    squared_error for fractions; other whole numbers need it set."""
    positive: str | None = None
    """The class that a probability, AUC or F1 refers to; by default the larger of two numbers."""
    ladder: bool = False
    """For a leaderboard: allow any number of submissions, and score them only by the Ladder."""
    step: Positive | None = None
    """With `ladder`, a fixed least improvement, in place of a paired test against the leader."""
    format: Literal["csv", "parquet"] | None = None
    """How to write the rows. By default CSV, unless the source is Parquet or holds text that a
    spreadsheet would run."""

    def __post_init__(self) -> None:
        if self.cluster not in (None, "none") and self.time:
            raise InputError("Split by `cluster` or by `time`, not by both.")
        if self.gap and not self.time:
            raise InputError("`gap` is counted in periods of `time`, which was not given.")
        if self.step and not self.ladder:
            raise InputError("`step` is the Ladder's: set `ladder` too.")


@dataclass(frozen=True, kw_only=True)
class Score(Reading, Intervals):
    """Score predictions against the sealed labels, once. The look is recorded before it shows."""

    predictions: TableSource
    """A table with a row per test row, matched by holdout_id if it has that column and otherwise
    by order. In Python, also an array."""
    key: Path | None = field(default=None, metadata=UNRECORDED)
    """The key's file. By default beside the folder, with its name and .key."""
    prediction: Sequence[str] = ()
    """The column of predictions, or a column of probabilities per class. By default the one
    column that the test rows did not have."""
    metric: Metric | None = None
    """By default the one that was sealed."""
    positive: str | None = None
    """The class that a probability, AUC or F1 refers to, if the seal does not say."""
    threshold: float | None = None
    """A prediction of at least this means the positive class; 0.5 for probabilities."""
    name: str | None = None
    """What to call these predictions in the record."""
    again: bool = False
    """Take a further look. It is recorded, and widens every look's interval."""
    ladder: bool = False
    """Show the score only if it clearly beats the best so far. Needs no `again`."""
    baseline: str | None = None
    """The earlier look to compare with, by its number or name; by default the last one."""
    margin: NonNegative = 0.0
    """How much worse than that look still counts as no worse."""
