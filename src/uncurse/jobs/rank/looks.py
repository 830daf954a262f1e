"""A dated test, as it stood at the end of each period: intervals that allow for peeking."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from uncurse.common.randomisation import Timeline
from uncurse.errors import InputError
from uncurse.jobs.rank.cells import Cells
from uncurse.jobs.rank.columns import fit_cells, row_columns
from uncurse.jobs.rank.merging import Arms
from uncurse.jobs.rank.options import Options
from uncurse.jobs.rank.winners import Columns
from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.widened import Widened
from uncurse.stats.readout.sequential import critical_values, share_kept_after_stopping
from uncurse.stats.student import critical_value

_MOST_DRAWN = 31
_DRAWN_ARMS = 50
_DELAY = 2
"""A test that ran on for more periods than this after a clear result was not stopped by it."""


@dataclass(frozen=True)
class Looks:
    cells: Cells
    options: Options
    arms: Arms
    timeline: Timeline
    time: Floats
    """By period, in units of the horizon."""
    factors: Floats
    """(groups, periods): how many times as wide as a single look's each interval is."""

    @property
    def caution(self) -> Floats:
        """By cell, that factor at its group's last look."""
        looked = np.isfinite(self.factors)
        last = looked.shape[1] - 1 - looked[:, ::-1].argmax(axis=1)
        factors = self.factors[np.arange(len(last)), last]
        return np.where(looked.any(axis=1), factors, 1.0)[self.cells.group]

    @property
    def facts(self) -> dict[str, Any]:
        return {
            "column": self.timeline.column,
            "looks": len(self.time),
            "widening": float(self.caution.mean()),
        }

    def correct_for_stopping(self, table: Columns) -> bool:
        """Shrink, in place, the lifts of a test that ends just as it has begun to look good."""
        cells, control = self.cells, self.cells.control
        assert control is not None
        z = _z(cells)
        lucky = np.abs(z) > critical_value(1 - self.options.level)
        if cells.grouped or not lucky.any():
            return False
        bar = critical_value(1 - self.options.level) * self.factors[0]
        for period, earlier in self._earlier(len(self.time) - 1 - _DELAY):
            lucky &= np.abs(_z(earlier)) < bar[period]
            if not lucky.any():
                return False
        believed = (cells.raw - cells.raw[control]) * share_kept_after_stopping(z, self.time[-1])
        believed = np.clip(believed, table["lift_low"], table["lift_high"])
        lucky &= np.abs(believed) < np.abs(table["lift"])
        if "relative_lift" in table:
            table["relative_lift"][lucky] *= believed[lucky] / table["lift"][lucky]
        table["lift"][lucky] = believed[lucky]
        table["estimate"][lucky] = table["estimate"][control][lucky] + believed[lucky]
        return bool(lucky.any())

    def frame(self, table: Columns) -> pd.DataFrame:
        """For a single test: what a run at the end of each period would have given."""
        cells, last = self.cells, len(self.time) - 1
        names = ["raw_lift", "lift", "lift_low", "lift_high"]
        found = []
        for period, earlier in self._earlier(last if len(cells.rows) <= _DRAWN_ARMS else 0):
            factor = np.full(len(cells.rows), self.factors[0, period])
            posterior = Widened.of(fit_cells(earlier, self.options), factor)
            rng = np.random.default_rng(self.options.seed).spawn(1)[0]
            columns = row_columns(earlier, posterior, self.options, False, rng)[0]
            found.append((period, np.flatnonzero(earlier.competing), columns))
        found.append((last, np.flatnonzero(cells.competing), table))
        periods = np.concatenate([np.full(len(rows), period) for period, rows, _ in found])
        return pd.DataFrame(
            {
                "time": self.timeline.labels.take(periods),
                "arm": cells.names(np.concatenate([rows for _, rows, _ in found])),
                **{n: np.concatenate([each[n][rows] for _, rows, each in found]) for n in names},
            }
        )

    def _earlier(self, end: int) -> Iterator[tuple[int, Cells]]:
        """The cells at periods before `end`, latest last, but for those without a comparison."""
        step = -(-len(self.time) // _MOST_DRAWN)
        for period in range(step - 1, end, step):
            if not np.isfinite(self.factors[0, period]):
                continue
            try:
                measured = self.arms.measure(self.cells.metrics[0], period)
            except InputError:
                continue  # No two observations differed yet.
            if not np.isnan(measured.se).any():
                yield period, self.cells.measuring(measured)


def schedule(cells: Cells, options: Options) -> Looks | None:
    """The looks that a test with dates and a control may have had."""
    arms = cells.arms
    if arms is None or cells.is_control is None or options.fixed_end:
        return None
    timeline = arms.strata.timeline
    if timeline is None or timeline.elapsed is None:
        return None
    rows = arms.source.rows
    sizes = np.zeros((2, int(cells.group.max()) + 1, len(timeline.elapsed)))
    place = 1 * cells.is_control[rows.arm], cells.group[rows.arm], arms.strata.period[rows.stratum]
    np.add.at(sizes, place, np.maximum(rows.moments.count, 0))
    variants = sizes[0] / np.maximum(np.bincount(cells.group) - 1, 1)[:, None]
    # A difference of two means has the information n1 n2 / (n1 + n2), and periods add theirs.
    added = variants * sizes[1] / np.maximum(variants + sizes[1], 1e-300)
    factors, alpha = np.full(added.shape, np.inf), 1 - options.level
    for factor, own, active in zip(factors, added, sizes.sum(axis=0) > 0, strict=True):
        # Each group has a calendar of its own.
        days = timeline.elapsed[active] - timeline.elapsed[active.argmax()] + 1
        critical = critical_values(days / options.horizon, own[active].cumsum(), alpha)
        factor[active] = critical / critical_value(alpha)
    return Looks(cells, options, arms, timeline, (timeline.elapsed + 1) / options.horizon, factors)


def _z(cells: Cells) -> Floats:
    control = cells.control
    error = np.hypot(cells.se, cells.se[control])
    return np.asarray(np.nan_to_num((cells.raw - cells.raw[control]) / np.maximum(error, 1e-300)))
