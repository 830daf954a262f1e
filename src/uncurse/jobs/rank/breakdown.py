"""Columns, such as device, that divide an arm's rows, and whether adding over them misleads."""

import numpy as np

from uncurse.common.randomisation import names_a_person
from uncurse.errors import InputError
from uncurse.jobs.rank.strata import MOST_BINS
from uncurse.stats.arrays import Ints
from uncurse.stats.codes import combined
from uncurse.stats.readout.arms import Bins, arm_values
from uncurse.stats.readout.traffic import linked, split_moves
from uncurse.tables import Table

_MISLEADS = 1e-6
"""Shares that move less surely than this are those of one random split."""
_MOST_LEVELS = 1000


def find_breakdown(table: Table, taken: list[str], cell: Ints, period: Ints) -> dict[str, Ints]:
    """The columns, such as device, that divide each cell's periods into parts that cells share.

    Most columns of numbers are other results. One counts only if it alone names the parts.
    """
    found, known = {}, combined(cell, period)
    for name in sorted(table.columns, key=lambda name: table.kind(name) == "number"):
        if known.max() + 1 == len(cell):
            break
        if name in taken or names_a_person(name):
            continue
        labels, codes = table.categories(name)
        pairs, finer = combined(cell, codes).max() + 1, combined(known, codes)
        shared = len(labels) <= _MOST_LEVELS and (pairs > 1.3 * len(labels) or not cell.any())
        complete = table.kind(name) != "number" or finer.max() + 1 == len(cell)
        if shared and complete and finer.max() > known.max():
            found[name], known = codes.astype(np.int64), finer
    return found


def check_breakdown(
    table: Table,
    columns: dict[str, Ints],
    rows: Bins,
    group: Ints,
    reference: Ints,
    controlled: bool,
) -> None:
    """Refuse totals that tell another story than their parts (Simpson's paradox).

    Such a column is not adjusted for unasked, since the treatment may have changed it.
    """
    rival, present = reference[group], np.bincount(rows.arm, rows.moments.count, len(group)) > 0
    for name, codes in columns.items():
        bins = rows.joined(codes)
        bins = bins.take(bins.moments.count > 0)
        moves = split_moves(bins.moments.count, bins.arm, bins.stratum, group) < _MISLEADS
        apart = ~linked(bins.arm, bins.stratum, group, reference)
        moves &= np.bincount(group, apart & present) == 0
        if not moves.any() or len(group) * (codes.max() + 1) > MOST_BINS:
            continue
        plain, within = (
            arm_values(bins.joined(bins.stratum * each), group, reference)
            for each in (0, moves[group[bins.arm]])
        )
        shift, added = within.value - plain.value, within.variance - plain.variance
        bar = 0.25 * (plain.variance + plain.variance[rival])
        if not controlled:
            bar = np.maximum(bar, 16 * (added + added[rival]))
        if ((shift - shift[rival]) ** 2 > bar).any():
            raise InputError(
                f"{table.place(name)}: the traffic was split differently along this "
                "column, and the totals disagree with the comparisons within it. If it was "
                "fixed before the test, name it in `strata`. If the test can change it, remove "
                "the column."
            )
