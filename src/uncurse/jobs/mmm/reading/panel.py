"""The data by region and period, each figure still able to name the cell that it came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from uncurse.errors import listing
from uncurse.findings import Caveat
from uncurse.jobs.mmm.reading.timeline import Timeline
from uncurse.stats.arrays import Bools, Floats


@dataclass(eq=False)
class Series:
    name: str
    values: Floats
    """(regions, periods); NaN where it is not known."""
    place: str
    """The file and column, to start a message with."""
    cell: Callable[[int, int], str]
    """The place of the row that weighs most in a region and period."""
    largest: Floats | None = None
    """(regions, periods): the largest row, where a period adds up several."""
    campaigns: dict[str, Floats] = field(default_factory=dict)
    """Each one's part, (periods,), over all regions."""
    shared: bool = False
    """A national total that was shared out among the regions."""
    trusted: bool = False
    """The user has said that it is right as it stands."""


@dataclass(eq=False)
class Panel:
    """The audit mends it in place, and says so in `caveats`."""

    timeline: Timeline
    geo: str | None
    outcome: Series
    observed: Bools
    """(regions, periods): what is fitted. Spend elsewhere only carries over."""
    spend: dict[str, Series] = field(default_factory=dict)
    exposure: dict[str, Series] = field(default_factory=dict)
    """By channel, for those whose response is not driven by their spend."""
    drivers: dict[str, Series] = field(default_factory=dict)
    """The terms of controls and candidates."""
    timed: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By channel, as `Knowledge.timed`."""
    caveats: list[Caveat] = field(default_factory=list)

    @property
    def channels(self) -> list[str]:
        """The paid ones first."""
        return list(self.spend | self.exposure)

    @property
    def media(self) -> Iterator[Series]:
        yield from self.spend.values()
        yield from self.exposure.values()

    def driver(self, channel: str) -> Series:
        return self.exposure.get(channel) or self.spend[channel]

    def fitted(self, series: Series) -> Floats:
        """(regions, periods), zero where nothing is fitted."""
        return np.where(self.observed, series.values, 0.0)

    def drop(self, channel: str) -> None:
        self.spend.pop(channel, None)
        self.exposure.pop(channel, None)

    def note(self, code: str, message: str, *channels: str) -> None:
        self.caveats.append(Caveat(code, message, channels))

    def when(self, cells: Bools) -> str:
        """The dates and regions of some of the (regions, periods), as messages give them."""
        dates = self.timeline.dates
        edges = np.flatnonzero(np.diff(np.r_[0, cells.any(axis=0), 0])).reshape(-1, 2)
        spans = [f"{dates[a]} to {dates[b - 1]}" if b - a > 1 else dates[a] for a, b in edges]
        regions = np.array(self.timeline.regions)[cells.any(axis=1)]
        return listing(spans, 4) + (f" in {listing(regions, 4)}" if self.geo else "")

    def leave_out(self, cells: Bools, code: str, message: str) -> None:
        if cells.any():
            self.observed &= ~cells
            self.note(code, f"{message}: {self.when(cells)} ({cells.sum()} of {cells.size} rows).")
