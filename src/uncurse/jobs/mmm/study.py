"""A market, with the names and dates that its arrays lack and the model that is asked for."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError
from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.campaigns.data import Campaigns
from uncurse.media.data import Market
from uncurse.stats.arrays import Bools, Floats


@dataclass(frozen=True)
class Study:
    market: Market
    choices: Specification
    """The headline's."""
    assumed: Assumptions
    dates: NDArray[np.datetime64]
    outcome: str
    money: bool
    channels: list[str]
    drivers: list[str]
    """For each channel, the column that drives its response."""
    regions: list[str]
    control_terms: list[str]
    candidate_terms: list[str]
    candidates: list[str]
    unit_value: Floats | float = 1.0
    """What the outcome's column was multiplied by: (regions, periods), or one number."""
    unused: Callable[[], Sequence[str]] = field(default=tuple, metadata={"stored": False})
    """Finds the table's other columns that could serve as controls, which reads them all."""
    country: str | None = None
    holiday_names: list[str] = field(default_factory=list)
    """One for each column of `market.holidays`. `holiday_columns` lays them over other dates."""
    holidays_before: Callable[[int], list[str]] | None = field(
        default=None, metadata={"stored": False}
    )
    """The names that a search of only so many periods' outcomes would have given."""
    levels: dict[str, list[str]] = field(default_factory=dict)
    """The labels of each control or candidate that is a category. The first has no term."""
    campaigns: Campaigns | None = field(default=None, metadata={"stored": False})

    @property
    def spend(self) -> Floats:
        """Each channel's spend in the reported window; NaN where there is none to divide by."""
        spend = self.market.reported_spend.sum(axis=0)
        return np.where(spend > 0, spend, np.nan)

    @property
    def paid(self) -> Bools:
        return ~np.isnan(self.spend)

    def roi(self, shares: Floats) -> Floats:
        """From shares of the total outcome, with channels on the last axis."""
        return shares * self.market.total_outcome / self.spend


def reported_window(
    dates: NDArray[np.datetime64], start: datetime.date | None, end: datetime.date | None
) -> Bools:
    first, last = np.datetime64(start or dates[0]), np.datetime64(end or dates[-1])
    window = (dates >= first) & (dates <= last)
    if not window.any():
        raise InputError(
            f"No period lies between `start` {first} and `end` {last}. "
            f"The data runs from {dates[0]} to {dates[-1]}."
        )
    return window
