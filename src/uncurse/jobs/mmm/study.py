"""A market, with the names and dates that its arrays lack and the model that is asked for."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError, suggestion
from uncurse.jobs.mmm.campaign_data import CampaignData
from uncurse.jobs.mmm.options import Options
from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.market import Knowledge, Market
from uncurse.stats.arrays import Bools, Floats
from uncurse.tables import Table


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
    levels: dict[str, list[str]] = field(default_factory=dict)
    """The labels of each control or candidate that is a category. The first has no term."""
    campaigns: CampaignData | None = field(default=None, metadata={"stored": False})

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


def model_of(
    table: Table, options: Options, channels: list[str], paid: list[str], market: Market
) -> tuple[Market, Specification, Assumptions]:
    """What the options say of the model. `channels` are the market's; the `paid` come first."""
    return (
        replace(
            market,
            known={c: Knowledge(r) for c, r in _roi_ranges(table, options, paid, market).items()},
        ),
        Specification(
            options.carryover, options.saturation, None, options.trend, options.roi_prior
        ),
        Assumptions(options.harmonics, options.shrinkage, options.media_share, options.growth),
    )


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


def _roi_ranges(
    table: Table, options: Options, paid: list[str], market: Market
) -> dict[int, tuple[float, float]]:
    ranges, least = {}, 0.0
    for name, ends in (options.priors or {}).items():
        if (column := table.column(name)) not in paid:
            raise InputError(
                f"`priors` names '{name}', which has no spend. {suggestion(name, paid)}"
            )
        if len(ends) != 2 or not ends[0] < ends[1]:
            raise InputError(f"The prior of '{name}' must be [low, high], not {list(ends)}.")
        ranges[paid.index(column)] = ends[0], ends[1]
        least += ends[0] * market.fitted_spend[:, paid.index(column)].sum() / market.total_outcome
    if least >= 1:
        raise InputError(
            f"Even at their low ends, `priors` credit media with {least:.0%} of the outcome. "
            "State them in outcome per unit of spend."
        )
    return ranges
