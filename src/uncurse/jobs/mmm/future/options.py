"""The options of the jobs that read scenarios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le

from uncurse.mechanism.shared import Intervals, PositiveCount, Reading, Seeded

CHEAPEST, DEAREST = 0.05, 20.0


@dataclass(frozen=True, kw_only=True)
class ScenarioOptions(Reading, Intervals, Seeded):
    """What holds for every scenario."""

    horizon: PositiveCount | None = None
    """Without a table: how many periods to come, each as it was last year."""
    prices: Sequence[str] | Mapping[str, Annotated[float, Ge(CHEAPEST), Le(DEAREST)]] = ()
    """Media prices against last year's, where a table gives none: CHANNEL=1.1 is 10% dearer."""
    margin: Annotated[float, Gt(0), Le(1)] | None = None
    """The part of the outcome that is profit. By default, what `mmm` was told."""
    missing: Literal["refuse", "zero", "last_year"] = "refuse"
    """What an empty cell of spend amid others, or a missing date, means in a scenario."""
