"""The options of `mmm`."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from annotated_types import Ge, Gt, Le

from uncurse.jobs.mmm.channel_options import ChannelOptions
from uncurse.jobs.mmm.data_options import DataOptions
from uncurse.jobs.mmm.display_options import DisplayOptions
from uncurse.mechanism.shared import (
    Distributed,
    Intervals,
    Positive,
    PositiveCount,
    Probability,
    Seeded,
    TableSource,
)

Carryover: TypeAlias = Literal["geometric", "delayed", "weibull_cdf", "weibull_pdf"]
Saturation: TypeAlias = Literal["hill", "logistic", "michaelis_menten"]
Trend: TypeAlias = Literal["linear", "flexible"]
RoiPrior: TypeAlias = Literal["pooled", "wide", "equal_shares"]
Ranges: TypeAlias = Sequence[str] | Mapping[str, Sequence[Positive]]
Ess: TypeAlias = Annotated[int, Ge(50), Le(3000)]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The axes of the grid. Every combination is one specification."""

    carryover: Sequence[Carryover] = ("geometric", "delayed", "weibull_cdf", "weibull_pdf")
    saturation: Sequence[Saturation] = ("hill", "logistic", "michaelis_menten")
    control_sets: Sequence[Sequence[str]] | None = None
    """Sets of candidates to switch on. By default: none, all, and up to three parts."""
    trend: Sequence[Trend] = ("linear", "flexible")
    roi_prior: Sequence[RoiPrior] = ("pooled", "wide")
    max_specs: Annotated[int, Ge(1), Le(5000)] | None = None
    """Fit a balanced sample of at most this many. By default it depends on the data's size."""
    ess: Ess = 400
    """The effective sample size that every channel must reach in every specification."""


@dataclass(frozen=True, kw_only=True)
class Options(DataOptions, ChannelOptions, DisplayOptions, Intervals, Seeded, Distributed):
    """Estimate each channel's ROI from one model that holds every choice open, then show how the
    answer moves over a grid of specifications and what their winner would have claimed."""

    margin: Annotated[float, Gt(0), Le(1)] = 1.0
    """The part of the outcome that is profit. A channel pays back if ROI x margin exceeds 1."""
    start: datetime.date | None = None
    """Report ROI from this date. The model is still fitted to every period."""
    end: datetime.date | None = None
    """Report ROI up to this date."""
    lift_tests: TableSource | None = None
    """A table of experiments: channel, start, end, spend_change, lift, se and perhaps regions
    and share. The lift is in the outcome column's units, and negative where spend was cut."""
    planned: Sequence[str] = ()
    """Channels whose spend was fixed without regard to demand. The others' intervals allow for
    demand that is in no column, so these get narrower ones."""
    priors: Ranges | None = None
    """For any spend column, the range that holds its ROI with 90% probability: NAME=LOW:HIGH."""
    half_life: Ranges | None = None
    """For any channel, such a range of the periods after which half of its effect has passed."""
    half_saturation: Ranges | None = None
    """For any channel, such a range of the spend per period that buys half its greatest effect."""
    signs: Sequence[str] | Mapping[str, str] = ()
    """For any control, which way it moves the outcome: NAME=+ or NAME=-."""
    changes: Sequence[str] | Mapping[str, Sequence[datetime.date]] = ()
    """Dates from which a channel may have worked differently, as with a new agency: NAME=DATE."""
    drift: bool = True
    """Let each channel's effectiveness wander, and scale with the season and the business."""
    stock: bool | None = None
    """Whether the outcome comes from customers who stay, as recurring revenue does, so that effects
    probably last. By default its name and its steps decide."""
    media_share: Probability | None = None
    """The share of the outcome that you would expect paid media to cause, before seeing data. By
    default that follows from usual ROIs if the outcome is money, and is otherwise 30%."""
    promotions: Sequence[str] | Mapping[str, float | str] = ()
    """Give these controls an ROI: CONTROL=COST, with the column that holds its cost, or the total
    over the reported periods."""
    shrinkage: Literal["horseshoe", "ridge"] = "horseshoe"
    """The candidates' prior in the headline: a few matter much, or many matter a little."""
    carryover: Carryover | None = None
    """Pin the headline's carryover form. By default each channel's is learnt."""
    saturation: Saturation | None = None
    """Pin the headline's saturation curve. By default each channel's is learnt."""
    trend: Trend = "flexible"
    """The headline's trend."""
    growth: bool = True
    """Let the season, the other drivers' effects and the noise grow with the business."""
    roi_prior: RoiPrior = "pooled"
    """The headline's prior on ROI."""
    max_lag: Annotated[int, Ge(0), Le(400)] | None = None
    """The longest carryover, in periods: by default 96 days, 24 weeks or 8 months."""
    harmonics: Annotated[int, Ge(0), Le(26)] | None = None
    """Waves in the yearly season; 0 for none. By default 4 to 13, by how sharp it is."""
    ess: Ess | None = None
    """The headline's effective sample size: by default 1,000, or 400 for large data."""
    grid: bool | Grid = True
    """Fit the grid of specifications. In a plan, a [grid] table changes its axes."""
    check: bool = False
    """Can this data answer the question? Plant known ROIs on it, refit, and try placebos."""
    refits: Annotated[int, Ge(10), Le(10_000)] = 200
    """How many businesses `check` simulates."""
    validate: bool = False
    """Forecast held-out periods from rolling origins, beside a model without media."""
    horizon: PositiveCount | None = None
    """Periods in each forecast: by default 28 days, 13 weeks or 3 months."""
    origins: Annotated[int, Ge(1), Le(50)] = 4
    """How many forecasts `validate` makes."""
