"""The options of `uncurse experiment`."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le, Lt

from uncurse.errors import InputError
from uncurse.mechanism.job import Input
from uncurse.mechanism.shared import (
    UNRECORDED,
    Count,
    Intervals,
    Positive,
    PositiveCount,
    Reading,
    Seeded,
    TableSource,
)

PANEL = Input("table", "A file with a row for each date and region; in Python, also a frame.")


@dataclass(frozen=True, kw_only=True)
class Regional(Reading, Intervals):
    """Options of both jobs."""

    date: str | None = None
    """The column of dates, years or period numbers. Not needed if it alone holds dates."""
    geo: str | None = None
    """The column of regions. Not needed if no other text tells a date's rows apart."""
    outcome: str | None = None
    """The column that the test should move, such as sales."""
    exclude: Sequence[str] = ()
    """Regions to leave out altogether, such as neighbours that the ads spill into."""
    cooldown: Count = 0
    """How many periods after the test still count, for effects that come late."""
    value: Positive | None = None
    """Money per unit of the outcome, for the ROI."""
    channel: str | None = None
    """The tested channel, as `mmm` names it. By default the `spend` column's name."""
    mmm: TableSource | None = None
    """A saved result of `mmm`, fitted without this test: what was known of the channel."""

    @property
    def serial_blas(self) -> bool:
        return True  # Threads only slow down matrices this small.


@dataclass(frozen=True, kw_only=True)
class Design(Regional, Seeded):
    """Propose regions, a length and a change in spend, and say what the test could detect.

    The search sees the first 60% of the history, and its choice is judged on the rest.
    """

    spend: Positive | str | None = None
    """The channel's spend: its column, or one number for all regions together per period."""
    budget: Positive | None = None
    """The extra money to spend; or, going dark, the most to withhold."""
    change: Literal["dark", "more"] | None = None
    """Stop the channel in the treated regions, or spend more. By default more if there is a
    `budget`; what the model recommends, if `mmm` chooses the channel; and dark otherwise."""
    increase: Positive = 1.0
    """Spending more, the extra spend over the usual: 1 doubles it. With a `budget`, the most."""
    treated: Sequence[str] = ()
    """Regions that must be treated."""
    untreated: Sequence[str] = ()
    """Regions that must not be treated. They still serve as controls."""
    regions: PositiveCount | None = None
    """How many regions to treat. By default the search decides."""
    max_share: Annotated[float, Gt(0), Le(0.6)] = 0.3
    """The greatest part of the market to treat."""
    length: Sequence[PositiveCount] = ()
    """The lengths to choose from, in periods. By default 4, 6, 8 and 12 weeks."""
    randomize: bool = False
    """Draw the treated regions at random within matched groups, in place of the best set."""
    roi: Positive | None = None
    """The ROI that the test should detect. The cheapest design that can is proposed."""
    lift: Positive | None = None
    """The same as a part of the treated regions' outcome: 0.05 for 5%."""
    power: Annotated[float, Ge(0.5), Lt(1)] = 0.8
    """The chance with which a detectable lift is detected."""
    start: int | datetime.date | None = None
    """When the test will start. By default the period after the history."""
    file: Path | None = field(default=None, metadata=UNRECORDED)
    """Where to write the plan for `experiment read`. By default plan.toml in `out`."""

    def __post_init__(self) -> None:
        if self.roi and self.lift:
            raise InputError("Give the effect to detect as `roi` or as `lift`, not as both.")
        if self.lift and self.lift >= 1:
            raise InputError(
                f"`lift` is {self.lift:g}, but it is a part of the outcome, below 1. For "
                f"{self.lift:g}%, write {self.lift / 100:g}."
            )
        if self.roi and not (self.spend or self.budget or self.mmm is not None):
            raise InputError("`roi` needs a change in spend: give `spend` or `budget`.")


@dataclass(frozen=True, kw_only=True)
class Read(Regional):
    """Measure what a test caused in the treated regions, against what the others did."""

    treated: Sequence[str] = ()
    """The regions whose spend was changed."""
    start: int | datetime.date | None = None
    """The test's first day, year or period."""
    end: int | datetime.date | None = None
    """Its last. By default the last in the table that leaves room for the cool-down."""
    spend: str | None = None
    """The column of the tested channel's spend, from which the change is measured."""
    spend_change: float | None = None
    """In place of `spend`, the total change: negative if spend was withheld."""
    searched_until: int | datetime.date | None = None
    """The last date of the history on which the regions were chosen for their good fit. The
    plan from `experiment design` sets it."""

    def __post_init__(self) -> None:
        if self.spend and self.spend_change is not None:
            raise InputError("Give the `spend` column or the `spend_change`, not both.")
        if self.mmm is not None and not (self.spend or (self.channel and self.spend_change)):
            raise InputError("Pooling with `mmm` needs `spend`, or `channel` and `spend_change`.")
        if self.spend_change is not None and not 0 < abs(self.spend_change) < float("inf"):
            raise InputError(
                f"`spend_change` cannot be {self.spend_change:g}: a test changes spend."
            )
