"""Rows that were not shuffled one by one: those of one user, and those of different splits."""

from dataclasses import dataclass

import numpy as np

from uncurse.common.randomisation import find_timeline, find_units
from uncurse.findings import Caveat
from uncurse.jobs.permute.options import Options
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import combined
from uncurse.stats.readout.moments import sums_by
from uncurse.stats.readout.traffic import linked, split_moves
from uncurse.tables import Table

_MOVES = 0.01
_FEWEST_PER_PERIOD = 4


@dataclass(frozen=True)
class Dependence:
    """By row, where there is any."""

    unit: Ints | None
    period: Ints | None
    """Only if the split changed between periods."""
    columns: list[str]


def find_dependence(table: Table, options: Options, caveats: list[Caveat]) -> Dependence:
    if options.pair:
        return Dependence(None, None, [])
    roles = [*options.strata, *options.outcomes, *options.minus, *filter(None, [options.group])]
    taken, columns = table.select(roles), []
    arm = np.zeros(len(table), dtype=np.int64)
    if options.group:
        arm = table.categories(options.group, missing="refuse")[1].astype(np.int64)
    group = np.zeros(arm.max() + 1, dtype=np.int64)
    units = find_units(table, options.cluster, taken, arm, group, people_only=not options.group)
    if units:
        columns.append(units[0])
        message = (
            f"{table.place(units[0])} repeats, so the rows of each of its {units[1].max() + 1:,} "
            "units were averaged first. `cluster` names another column, or none."
        )
        caveats += [Caveat("clustered", message)] * (options.cluster is None)
    timeline = find_timeline(table, options.time, taken) if options.group else None
    period = None
    if timeline and (options.time or _split_changed(arm, timeline.period, group)):
        period = timeline.period.astype(np.int64)
        columns.append(timeline.column)
        message = (
            f"The groups' shares change along {timeline.column!r}, so rows were compared and "
            "shuffled within each period. `time` names another column, or none."
        )
        caveats += [Caveat("split_changed", message)] * (options.time is None)
    return Dependence(units[1] if units else None, period, columns)


def _split_changed(arm: Ints, period: Ints, group: Ints) -> bool:
    """Groups that never share a period, such as before and after, are what is being compared."""
    if len(arm) < _FEWEST_PER_PERIOD * (int(period.max()) + 1):
        return False
    bins = combined(arm, period.astype(np.int64))
    first, size = np.unique(bins, return_index=True, return_counts=True)[1:]
    own = arm[first], period[first].astype(np.int64)
    moves = split_moves(size.astype(np.float64), *own, group)[0] < _MOVES
    return bool(moves and linked(*own, group, group[:1]).all())


def unit_means(values: Floats, unit: Ints, order: Ints) -> tuple[Floats, Ints]:
    """Each unit's mean of the values that it has, and its first row by `order`."""
    unit = np.unique(unit, return_inverse=True)[1]
    rows = np.lexsort((order, unit))
    firsts = rows[np.diff(unit[rows], prepend=-1) > 0]
    count = sums_by(unit, ~np.isnan(values) * 1.0, len(firsts))
    return sums_by(unit, np.nan_to_num(values), len(firsts)) / np.where(
        count, count, np.nan
    ), firsts
