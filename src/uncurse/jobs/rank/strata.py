"""The periods and strata within which a test's arms can be compared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.common.labels import crossed
from uncurse.common.randomisation import Timeline
from uncurse.errors import check_limit
from uncurse.stats.arrays import Ints
from uncurse.tables import Table

MOST_PERIODS = 400
"""More are merged into this many runs of neighbours."""
MOST_STRATA = 2000
MOST_BINS = 50_000_000
"""Of a group's cells times its strata."""


@dataclass(frozen=True)
class Strata:
    """The combinations of period and of the columns in `strata`, in order of time."""

    of_row: NDArray[Any]
    period: Ints
    """By stratum."""
    timeline: Timeline | None


def stratify(table: Table, timeline: Timeline | None, columns: list[str]) -> Strata:
    if timeline is not None and len(timeline.labels) > MOST_PERIODS:
        run = np.arange(len(timeline.labels)) * MOST_PERIODS // len(timeline.labels)
        last = np.cumsum(np.bincount(run)) - 1
        elapsed = None if timeline.elapsed is None else timeline.elapsed[last]
        timeline = Timeline(timeline.column, run[timeline.period], timeline.labels[last], elapsed)
    period = np.zeros(len(table), dtype=np.int8) if timeline is None else timeline.period
    if not columns:
        return Strata(period, np.arange(1 if timeline is None else len(timeline.labels)), timeline)
    names, codes = crossed(table, columns)
    keys, of_row = np.unique(period.astype(np.int64) * len(names) + codes, return_inverse=True)
    cure = "Merge rare categories, or give the column as `group`."
    check_limit(table.place(columns[-1]), len(keys), MOST_STRATA, "strata times periods", cure)
    return Strata(of_row, keys // len(names), timeline)
