"""What each kind of log is turned into, so that one piece of code can report on all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uncurse.errors import InputError, suggestion
from uncurse.findings import Caveat
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.confidence_set import StepDown
from uncurse.stats.paired import Difference
from uncurse.stats.resampling import Resampled
from uncurse.stats.search.noise import Bounded
from uncurse.stats.search.selection import Honest

DIVERGED = 1e60
"""A score of this size counts as infinite, which keeps squares within range."""
_FEWEST_UNPRUNED = 5
GAP_CURE = (
    "Scores on different examples cannot be compared. Set `missing` to 'drop' to use the examples "
    "that all have, to 'fail' to count such a candidate as failed, or to 'zero' to score its gaps "
    "as wrong."
)


@dataclass(frozen=True)
class Trials:
    """Every try, in the order of the input."""

    names: list[str]
    raw: Floats
    """On the user's scale; NaN unless the trial finished."""
    states: list[str]
    minimize: bool
    score: str
    """What the score is called."""
    sequence: Ints | None = None
    """The trials in the order that they were run, if that is known."""
    settings: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.scored.any():
            raise InputError(f"None of the {len(self.names):,} trials finished with a score.")

    @property
    def scored(self) -> Bools:
        return ~np.isnan(self.raw)

    @property
    def pruned(self) -> int:
        """How many pruned trials join the correction. Too few survivors show no field."""
        return self.states.count("pruned") * bool(self.scored.sum() >= _FEWEST_UNPRUNED)

    @property
    def sign(self) -> float:
        """Makes higher better."""
        return -1.0 if self.minimize else 1.0

    def find(self, name: str, role: str = "baseline") -> int:
        """A trial's position among those with a score."""
        if name not in self.names:
            hint = suggestion(name, self.names)
            raise InputError(f"The {role} '{name}' is not among the trials. {hint}")
        at = self.names.index(name)
        if not self.scored[at]:
            raise InputError(f"The {role} '{name}' has no score: it is {self.states[at]}.")
        return int(self.scored[:at].sum())


@dataclass(frozen=True)
class Evidence:
    """The statistics of the distinct trials that have a score, signed so that higher is better."""

    trials: Trials
    kind: str
    size: int | None
    """How many examples, folds or seeds there are."""
    position: Ints
    """For each trial with a score, its place among the distinct ones."""
    honest: Honest
    se: Floats
    likely: Resampled
    cautious: Resampled
    """For tests, where the noise is known only within a range."""
    bounds: tuple[float, float]
    """What no score can pass, on the user's scale."""
    caveats: Sequence[Caveat] = ()
    bounded: Bounded | None = None
    against_baseline: StepDown | None = None
    """Tests that are more exact than those from `cautious`."""
    differences: Sequence[Difference] | None = None
    """For each trial with a score, its advantage over the baseline, where that is more exact."""
    unseen: int = 0
    """How many trials scored too low to be listed."""
    assumed: bool = False
    """Whether the size of the noise is only assumed, so that nothing can be shown to differ."""

    def per_trial(self, values: Floats) -> Floats:
        """Values of the distinct trials, for every trial."""
        spread = np.full(len(self.trials.names), np.nan)
        spread[self.trials.scored] = values[self.position]
        return spread


def natural_bounds(least: float, most: float, rate: float | None) -> tuple[float, float]:
    """From 0 to `rate` for rates; otherwise scores of one sign keep it."""
    if rate is not None:
        return 0.0, rate
    return 0.0 if least >= 0 else -np.inf, 0.0 if most <= 0 and least < 0 else np.inf
