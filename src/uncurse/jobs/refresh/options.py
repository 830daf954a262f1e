"""The options of `refresh`."""

from dataclasses import dataclass

from uncurse.jobs.shared import Intervals


@dataclass(frozen=True, kw_only=True)
class Options(Intervals):
    """Set two saved `mmm` results side by side, the earlier first, and show how far each ROI moved
    against its interval."""
