"""The options of `why`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from uncurse.mechanism.shared import Intervals


@dataclass(frozen=True, kw_only=True)
class Options(Intervals):
    """Split the change in the outcome between two periods over each channel's spend and
    effectiveness, each control, the trend and the season, under a saved `mmm` result."""

    after: str | None = None
    """The later period: 2024, 2024-Q3, 2024-07, or FIRST:LAST. By default the last year."""
    before: str | None = None
    """The earlier period. By default the same periods a year before the later ones."""
    promotions: Sequence[str] | Mapping[str, float | str] = ()
    """Give these controls an ROI: CONTROL=COST, with the total cost over the periods that `mmm`
    reported, or the fitted column that holds it."""
