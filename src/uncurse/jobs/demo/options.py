"""The options of `demo`."""

from dataclasses import dataclass

from uncurse.mechanism.shared import Intervals, Parallel, Seeded


@dataclass(frozen=True, kw_only=True)
class Options(Intervals, Seeded, Parallel):
    """Run `mmm` on a simulated business and show its true ROIs beside the answers. Each seed is
    another business. With `out`, its table is saved as data.csv."""

    grid: bool = True
    """Fit the grid of specifications."""
