"""The options of `allocate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from uncurse.jobs.shared import Intervals, NonNegative, Positive


@dataclass(frozen=True, kw_only=True)
class Options(Intervals):
    """Split a budget to maximise the expected outcome under a saved `mmm` result, and say what
    the move is worth, beside what the best-scoring specification would have promised."""

    budget: Positive | None = None
    """The total to spend over the reported periods. By default, what was spent."""
    by: Literal["channel", "region", "both"] = "channel"
    """What to split it over. Within each, the mix and the timing stay as they were."""
    max_change: NonNegative = 0.3
    """How far each may move from today's mix, as a part of its spend."""
    bounds: Sequence[str] | Mapping[str, Sequence[NonNegative]] = ()
    """Limits in money that override `max_change`: NAME=LOW:HIGH, or {name: [low, high]}. An end
    left out is open."""
