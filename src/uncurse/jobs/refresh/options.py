"""The options of `refresh`."""

from dataclasses import dataclass

from uncurse.mechanism.shared import Intervals, Probability, Seeded


@dataclass(frozen=True, kw_only=True)
class Options(Intervals, Seeded):
    """Score a later `mmm` result's new periods against the earlier model's forecast, say which
    channel explains a miss, and show how far each ROI moved against its interval."""

    alpha: Probability = 0.05
    """How often the alarm may ring when nothing has changed."""
