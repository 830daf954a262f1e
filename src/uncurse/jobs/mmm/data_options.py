"""The options of `mmm` that say how its data is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from annotated_types import Gt, Lt

from uncurse.jobs.shared import Reading


@dataclass(frozen=True, kw_only=True)
class DataOptions(Reading):
    """Which tables hold the data, and which column plays which part."""

    date: str | None = None
    """The column of dates: days, weeks or months. Needed if there are several."""
    outcome: str | None = None
    """The column of sales, conversions or whatever media should move."""
    spend: Sequence[str] = ()
    """A column of spend for each paid channel."""
    controls: Sequence[str] = ()
    """Known drivers of the outcome, such as price. Always in, and never shrunk."""
    candidates: Sequence[str] = ()
    """Doubtful drivers. Shrunk in the headline, and switched on and off in the grid."""
    geo: str | None = None
    """The column of regions, or of any grouping such as product."""
    population: str | None = None
    """The column of each region's size. Without it, a region's mean outcome stands in."""
    national: Sequence[str] = ()
    """Channels bought nationally, whose column repeats each period's total in every region or
    holds it in one. It is shared out by `population`."""
    exposure: Sequence[str] | Mapping[str, str] = ()
    """Impressions, clicks or GRPs that drive the response: SPEND=EXPOSURE pairs, or columns
    whose names match the spend columns'."""
    organic: Sequence[str] = ()
    """Exposure of channels that have no spend. They get a contribution but no ROI."""
    value: Annotated[float, Gt(0), Lt(math.inf)] | str | None = None
    """The money that one unit of the outcome is worth: a number or a column."""
    money: bool | None = None
    """Whether the outcome is in the spend's currency. By default its name and cells decide."""
    country: str | None = None
    """Add this country's public holidays, such as US, DE or CA-QC."""
