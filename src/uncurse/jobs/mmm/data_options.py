"""The options of `mmm` that say how its data is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from annotated_types import Gt, Lt

from uncurse.mechanism.shared import Positive, Reading, TableSource

Period: TypeAlias = Literal["day", "week", "fortnight", "4-week", "month", "quarter"]


@dataclass(frozen=True, kw_only=True)
class MediaColumns:
    """The columns of one table of spend, where the other options do not find them."""

    date: str | None = None
    end: str | None = None
    """The last day of each row, for rows that cover several days."""
    spend: Sequence[str] = ()
    channel: str | None = None
    campaign: str | None = None
    geo: str | None = None
    exposure: str | None = None
    name: str | None = None
    """The channel that the whole table is. By default the file's name."""
    rate: Positive | None = None
    """What its costs are multiplied by, to give the currency of the other tables."""


@dataclass(frozen=True, kw_only=True)
class DataOptions(Reading):
    """Which tables hold the data, and which column plays which part."""

    date: str | None = None
    """The column of dates, with any regular step. Needed if there are several."""
    outcome: str | None = None
    """The column of sales, conversions or whatever media should move."""
    spend: Sequence[str] = ()
    """A column of spend for each paid channel; or, in long tables, the column of costs."""
    media: Sequence[TableSource] | Mapping[str, TableSource] = ()
    """Further tables of spend, such as each ad platform's export. They are joined by date."""
    channel: str | None = None
    """The column that names each row's channel. A table without it is one channel."""
    campaign: str | None = None
    """The column that names each row's campaign. Each then gets an ROI of its own."""
    channels: Mapping[str, Sequence[str]] | None = None
    """For any channel, patterns of the campaigns that belong to it, such as `*brand*`."""
    columns: Mapping[str, MediaColumns] | None = None
    """For any of the `media`, by its file's name: its own date, end, spend, channel, campaign,
    geo and exposure columns, its channel's name, and its currency's rate."""
    period: Period | None = None
    """Add the data up to these periods. By default it keeps the outcome's."""
    dated: Literal["start", "end"] | None = None
    """Whether a period's date is its first day or its last. By default its first, unless the
    column's name or the data shows otherwise."""
    controls: Sequence[str] = ()
    """Known drivers of the outcome, such as price. Always in, and never shrunk."""
    candidates: Sequence[str] = ()
    """Doubtful drivers. Shrunk in the headline, and switched on and off in the grid."""
    categories: Sequence[str] = ()
    """Controls or candidates whose numbers are codes, not amounts."""
    geo: str | None = None
    """The column of regions, or of any grouping such as product."""
    population: str | None = None
    """The column of each region's size. Without it, a region's mean outcome stands in."""
    national: Sequence[str] = ()
    """Channels bought nationally, whose column repeats each period's total in every region or
    holds it in one. It is shared out by `population`."""
    exposure: Sequence[str] | Mapping[str, str] = ()
    """Impressions, clicks or GRPs that drive the response: SPEND=EXPOSURE pairs, or columns
    whose names match the spend columns'. In long tables, the one column of them."""
    organic: Sequence[str] = ()
    """Exposure of channels that have no spend. They get a contribution but no ROI."""
    value: Annotated[float, Gt(0), Lt(math.inf)] | str | None = None
    """The money that one unit of the outcome is worth: a number or a column."""
    money: bool | None = None
    """Whether the outcome is in the spend's currency. By default its name and cells decide."""
    country: str | None = None
    """Add this country's public holidays, such as US, DE or CA-QC."""
    missing: Literal["refuse", "drop", "zero"] = "refuse"
    """What a missing row, or an empty cell amid a column of spend or a control, means: an error,
    a period to leave out, or zero."""
    refunds: Literal["refuse", "earlier", "ignore"] = "refuse"
    """What a period of negative spend means: an error, money to take off the spend before it,
    or nothing."""
    as_is: Sequence[str] = ()
    """Columns, channels or files that are right as they stand, whatever the audit finds."""
