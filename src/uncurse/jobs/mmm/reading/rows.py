"""Which periods are fitted, and how national figures are laid over the regions."""

import numpy as np

from uncurse.errors import InputError
from uncurse.jobs.mmm.reading.panel import Panel
from uncurse.jobs.mmm.reading.timeline import Timeline
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables import Table

_FEWEST_IN_A_REGION = 4
_RARE = 0.02
_CARRIED = "Used only for carryover"
_NOTHING, _NEAR_ZERO, _UNLIKELY = 0.02, 0.25, 0.05
_SMALL_COUNT = 5


def leave_out_unrecorded(panel: Panel) -> None:
    """Outcomes that are lost, not yet recorded, not yet begun, or those of a closure."""
    timeline, place = panel.timeline, panel.outcome.place
    present = np.zeros(timeline.shape, np.bool_)
    present[timeline.region, timeline.period] = True
    cut = present & np.isin(np.arange(timeline.shape[1]), timeline.partial)
    early, late, lost, closed = np.stack([_unrecorded(row) for row in panel.outcome.values], 1)
    # A region may miss periods without remark; the table as a whole may not.
    lost &= present | ~present.any(axis=0)
    for code, cells, fate in (
        ("partial_period", cut, f"there for only part of a {timeline.step}. Left out"),
        ("not_yet_recorded", late, "empty or zero at the end, as if not yet recorded. Left out"),
        ("history_only", early, f"empty or zero at the start, as if not yet begun. {_CARRIED}"),
        ("lost_outcomes", lost, f"missing, as if lost. {_CARRIED}"),
        ("closed", closed, f"next to nothing for a stretch, as if closed. {_CARRIED}"),
    ):
        named = cells if cells is cut or cells is lost else cells & present & ~cut
        panel.leave_out(named, code, f"{place} is {fate}")
        panel.observed &= ~cells
    if lost.sum() > panel.observed.sum():
        region, period = np.argwhere(lost)[0]
        raise InputError(
            f"{panel.outcome.cell(region, period)}: most {timeline.step}s have no outcome. If it "
            "is known only for longer periods, give it in a table of its own, and the costs as "
            "`media`. If an empty cell means none, set `missing` to zero."
        )


def check_enough(panel: Panel) -> None:
    counts = panel.observed.sum(axis=1)
    if counts.min() < _FEWEST_IN_A_REGION:
        whose = f" for {panel.timeline.regions[counts.argmin()]!r}" if panel.geo else ""
        cure = " Merge small regions, or remove their rows." if panel.geo else ""
        raise InputError(
            f"{panel.outcome.place} has too few outcomes that are neither empty nor "
            f"zero{whose}: {counts.min()}.{cure}"
        )


def stays_above_zero(values: Floats) -> bool:
    """Whether the outcome is too far from zero for a period of nothing to come by chance."""
    low, usual = np.quantile(values, [0.1, 0.5])
    return bool(low > _NEAR_ZERO * usual > 0) and not _are_small_counts(values)


def _are_small_counts(values: Floats) -> bool:
    return bool((values % 1 == 0).all() and 0 <= np.quantile(values, 0.1) < _SMALL_COUNT)


def _unrecorded(values: Floats) -> Bools:
    """(4, periods) for one region: early, late, lost and closed."""
    known, order = ~np.isnan(values), np.arange(len(values))
    nonzero = known & (values != 0)
    early, late = outside(0 * order, order, nonzero)
    inner = values[known & ~early & ~late]
    # Where the outcome is hardly ever zero, a run of zeros at either end is a placeholder.
    if len(inner) and ((inner == 0).mean() > _RARE or _are_small_counts(inner)):
        early, late = outside(0 * order, order, known)
    elif len(inner) and (inner < 0).mean() > _RARE:
        # Among gains and losses, one zero is as likely as any other figure.
        lone = known & ~nonzero & (np.convolve(known & ~nonzero, [1, 1, 1], "same") == 1)
        early, late = outside(0 * order, order, nonzero | lone)
    kept, closed = known & ~early & ~late, np.zeros(len(values), np.bool_)
    if kept.any():
        closed[kept] = _closures(values[kept])
    return np.array([early, late, ~known & ~early & ~late, closed])


def _closures(values: Floats) -> Bools:
    """Runs of next to nothing, in a series that otherwise comes nowhere near zero.

    Budgets stop when a business shuts, and a fit to those rows would credit them with all of it.
    """
    idle = np.abs(values) <= _NOTHING * np.abs(values).mean()
    if not idle.any() or idle.all():
        return np.zeros(len(values), np.bool_)
    low, usual = np.quantile(values[~idle], [0.1, 0.5])
    run = np.cumsum(~idle)
    lengths = np.bincount(run, idle)
    # Sundays are idle too, but not for longer than their frequency suggests.
    chance = (lengths > 0).mean()
    if _are_small_counts(values[~idle]):
        # A Poisson count's chance of zero, in a lull that halves even its low rate.
        chance = max(chance, np.exp(-low / 2))
    by_chance = len(values) * chance ** lengths[run]
    return np.asarray(idle & (by_chance < _UNLIKELY) & (low > _NEAR_ZERO * usual > 0))


def outside(group: Ints, time: Ints, among: Bools) -> tuple[Bools, Bools]:
    """The rows before the first of their group that is `among`, and those after its last."""
    first, last = np.full(group.max() + 1, time.max() + 1), np.full(group.max() + 1, time.min() - 1)
    np.minimum.at(first, group[among], time[among])
    np.maximum.at(last, group[among], time[among])
    late = time > last[group]
    return (time < first[group]) & ~late, late


def populations(table: Table, column: str, timeline: Timeline, fitted: Bools) -> Floats:
    """(regions,), from the rows of the `fitted` (regions, periods)."""
    rows = fitted[timeline.region, timeline.period]
    table, region = table.take(rows), timeline.region[rows]
    sizes = table.numbers(column, low=0)
    for row in np.flatnonzero(sizes == 0).tolist():
        raise InputError(
            f"{table.place(column, row)}: the population of {timeline.regions[region[row]]!r} is "
            "zero. Fill it in, or remove the region."
        )
    return np.bincount(region, sizes) / np.bincount(region)


def repeated_over_regions(amounts: Floats) -> bool:
    """Whether (regions, periods) holds one figure for all regions of each period."""
    most, least = np.fmax.reduce(amounts), np.fmin.reduce(amounts)
    shared = (~np.isnan(amounts)).sum(axis=0) > 1
    return bool(not (most > least).any() and most[shared].any())


def shared_out(amounts: Floats, population: Floats) -> Floats:
    """Split a national column of (regions, periods) by population."""
    repeated = repeated_over_regions(amounts)
    totals = np.fmax.reduce(amounts) if repeated else np.nansum(amounts, axis=0)
    people = np.where(np.isnan(amounts), np.nan, population[:, None])
    present = np.nansum(people, axis=0)
    return np.asarray(totals * people / np.where(present > 0, present, np.nan))
