"""Rows of costs, added up to each channel's and campaign's spend in the fitted periods."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from uncurse.errors import InputError, listing, suggestion
from uncurse.jobs.mmm.data_options import DataOptions
from uncurse.jobs.mmm.limits import check_campaigns, check_rows
from uncurse.jobs.mmm.reading.costs import Costs
from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.timeline import Timeline, is_ending
from uncurse.jobs.mmm.reading.wide import BLANK_CURE, are_pauses
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables.dates import Days
from uncurse.tables.steps import OPEN_DAYS, fiscal_step, period_bounds, regularity, rhythm_of
from uncurse.tables.text import folded

_ALWAYS_ON, _FEWEST_DATES = 0.9, 12


@dataclass(frozen=True, eq=False)
class Placed:
    """Rows of costs, laid over the timeline."""

    costs: Costs
    first: Days
    after: Days
    """With `first`, the distinct spans of days that rows cover."""
    span: Ints
    """(rows,)"""
    overlap: Any
    """Sparse (spans, periods): the part of each span that lies in each period."""
    region: Ints
    """(rows,); all zero in a national table."""
    split: Floats
    """(regions of the table, regions): how its rows are shared among the regions."""

    def summed(self, values: Floats, group: Ints, groups: int, rows: Any = slice(None)) -> Floats:
        """(groups, periods)"""
        entries = values[rows], (group[rows], self.span[rows])
        return np.asarray(
            (sparse.csr_array(entries, (groups, len(self.first))) @ self.overlap).toarray()
        )

    def regional(self, values: Floats, rows: Any) -> Floats:
        """(regions, periods)"""
        return self.split.T @ self.summed(values, self.region, len(self.split), rows)

    def part_in(self, region: int, period: int, rows: Ints) -> Floats:
        """(rows,): how much of each falls in this region and period."""
        within = self.overlap[:, [period]].toarray()[self.span[rows], 0]
        return np.asarray(within * self.split[self.region[rows], region])


def placed(costs: Costs, panel: Panel, population: Floats | None) -> Placed:
    timeline, table, layout = panel.timeline, costs.table, costs.layout
    first, after, span = _spans(costs, timeline)
    bounds = timeline.bounds
    low = (np.searchsorted(bounds, first, side="right") - 1).clip(0)
    counts = (np.searchsorted(bounds, after).clip(max=len(bounds) - 1) - low).clip(0)
    spans = np.repeat(np.arange(len(first)), counts)
    periods = low[spans] + np.arange(len(spans)) - np.repeat(np.cumsum(counts) - counts, counts)
    days = np.minimum(after[spans], bounds[periods + 1]) - np.maximum(first[spans], bounds[periods])
    parts = days / (after - first)[spans]
    if not len(parts):
        raise InputError(
            f"{table.place(layout.date)} runs from {first.min()} to {after.max() - 1}, and the "
            f"outcome from {bounds[0]} to {bounds[-1] - 1}: they share no day."
        )
    if (counts > 1).mean() > 0.5 and len(first) == 1:
        raise InputError(
            f"{table.name}: every row covers {first[0]} to {after[0] - 1}. Export it again, "
            "broken down by day."
        )
    if (counts > 1).mean() > 0.5:
        message = f"its rows do not fit within single {timeline.step}s, so each cost was spread"
        panel.note("costs_spread", f"{table.name}: {message} evenly over its days.")
    overlap = sparse.csr_array((parts, (spans, periods)), (len(first), len(timeline.dates)))
    return Placed(costs, first, after, span, overlap, *_regions(costs, timeline, population))


def add_costs(panel: Panel, tables: list[Placed], options: DataOptions) -> None:
    """Give the panel a channel for each label, whichever tables it is in."""
    found: dict[str, list[tuple[Placed, Ints]]] = defaultdict(list)
    spelling: dict[str, str] = {}
    for each in tables:
        names, codes = each.costs.channels
        for code in np.flatnonzero(np.bincount(codes, each.costs.amounts != 0)).tolist():
            name = spelling.setdefault(folded(names[code]), names[code])
            check_rows(each.costs.table.name, *panel.timeline.shape, len(spelling))
            found[name].append((each, np.flatnonzero(codes == code)))
    if not (found or panel.channels):
        raise InputError(f"{tables[0].costs.table.place(tables[0].costs.column)} holds no costs.")
    if options.campaign:
        count = sum(len(each.costs.campaigns[0]) for each in tables if each.costs.campaigns)
        check_campaigns(listing(each.costs.table.name for each in tables), count)
    unknown = ~_covered(panel, tables, options)
    for name, sources in found.items():
        if name in panel.channels:
            raise InputError(f"'{name}' is a channel both in the main table and in `media`.")
        _check_overlap(name, sources)
        panel.spend[name] = _series(name, sources, bool(options.campaign), of_exposure=False)
        exposed = [each for each, _ in sources if each.costs.exposure is not None]
        if len(exposed) == len(sources):
            driver = f"{name} {exposed[0].costs.layout.exposure[exposed[0].costs.column]}"
            panel.exposure[name] = _series(
                driver, sources, bool(options.campaign), of_exposure=True
            )
        elif options.exposure:
            message = f"Not all of the tables of '{name}' have its exposure, so spend drives it."
            panel.note("no_exposure", message, name)
        lost = _lost_costs(panel, sources, options.missing)
        for series in (panel.spend[name], panel.driver(name)):
            series.values[lost | unknown] = np.nan


def _lost_costs(panel: Panel, sources: list[tuple[Placed, Ints]], missing: str) -> Bools:
    """(regions, periods) in which a running channel has only rows without a cost.

    That is a wide table's empty cell, and is treated as one.
    """
    if missing == "zero" or not any(each.costs.blank[rows].any() for each, rows in sources):
        return np.zeros(panel.timeline.shape, np.bool_)
    listed, filled = (
        np.any([each.regional(1.0 - each.costs.blank * skip, rows) for each, rows in sources], 0)
        for skip in (0, 1)
    )
    running = (filled.cumsum(axis=1) > 0) & (filled[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
    lost: Bools = listed & ~filled & running & panel.observed
    written = [each.costs.amounts[rows][~each.costs.blank[rows]] for each, rows in sources]
    if are_pauses(lost, panel.observed, np.concatenate(written)):
        return np.zeros_like(lost)
    if missing == "refuse" and lost.any():
        region, period = np.argwhere(lost)[0]
        for each, rows in sources:
            for row in rows[each.part_in(region, period, rows) > 0][:1].tolist():
                place = each.costs.table.place(each.costs.column, row)
                raise InputError(f"{place} has no value. Fill in the missing cost. {BLANK_CURE}")
    return lost


def _spans(costs: Costs, timeline: Timeline) -> tuple[Days, Days, Ints]:
    table, layout = costs.table, costs.layout
    lengths = table.week_lengths(layout.date)
    if layout.end:
        lengths = (table.dates(layout.end, series=True) - costs.days).astype(np.int64) + 1
        for row in np.flatnonzero(lengths < 1).tolist():
            raise InputError(f"{table.place(layout.end, row)}: it ends before it starts.")
    if lengths is not None:
        base = lengths.max() + 1
        keys, span = np.unique(costs.days.astype(np.int64) * base + lengths, return_inverse=True)
        first = (keys // base).astype("datetime64[D]")
        return first, first + keys % base, span
    days, span = np.unique(costs.days, return_inverse=True)
    dates, bounds = timeline.dates, timeline.bounds
    inner = (days >= dates[0]) & (days <= dates[-1])
    daily = timeline.step == "day" or timeline.step in OPEN_DAYS.values()
    rhythm = rhythm_of(days) if len(days) > 3 and regularity(days) > 0.5 else None
    first, after = days.copy(), days + 1
    step = fiscal_step(days) or (rhythm.step if rhythm and rhythm.fits(days).all() else "day")
    alike = not daily and inner.any() and np.isin(days[inner], dates).all()
    if step != "day" and step not in OPEN_DAYS.values() and not costs.trusted:
        # Rows by week or month. Those that are missing must not lengthen their neighbours.
        counts = np.arange(len(days)) if fiscal_step(days) or not rhythm else rhythm.count(days)
        due = (
            days
            if fiscal_step(days) or not rhythm
            else rhythm.day(np.arange(counts[0], counts[-1] + 1))
        )
        ending = is_ending(layout.date) or (alike and bounds[0] < dates[0])
        own = period_bounds(due, step, bool(ending))
        first, after = own[counts - counts[0]], own[counts - counts[0] + 1]
    if alike and not timeline.summed:  # Dated as the outcome is, so a row is that period's.
        at = np.searchsorted(dates, days[inner])
        first[inner], after[inner] = bounds[at], bounds[at + 1]
    return first, after, span


def _regions(costs: Costs, timeline: Timeline, population: Floats | None) -> tuple[Ints, Floats]:
    table, column, regions = costs.table, costs.layout.geo, timeline.regions
    if column is None:
        if len(regions) > 1 and population is None:
            raise InputError(
                f"{table.name} has no column of regions. Name it in a plan, as `geo` under "
                f'[columns."{table.name}"], or name `population` to share its costs out.'
            )
        sizes = np.ones(1) if population is None else population
        return np.zeros(len(table), np.int64), sizes[None] / sizes.sum()
    names, codes = table.categories(column, missing="refuse")
    known = {folded(name): at for at, name in enumerate(regions)}
    places = np.array([known.get(folded(name), -1) for name in names])[codes]
    for row in np.flatnonzero((places < 0) & (costs.amounts != 0))[:1].tolist():
        name = names[codes[row]]
        raise InputError(
            f"{table.place(column, row)}: the outcome has no region '{name}'. "
            f"{suggestion(name, regions)} Or remove its rows."
        )
    return places.clip(0), np.eye(len(regions))


def _covered(panel: Panel, tables: list[Placed], options: DataOptions) -> Bools:
    """(periods,): where spend is known. No row means no spend, within the days that were exported.

    Tables that have a row nearly every day, and all start late or stop early, were cut there.
    """
    bounds = panel.timeline.bounds
    fitted = np.flatnonzero(panel.observed.any(axis=0))
    start, end = bounds[fitted[0]], bounds[fitted[-1] + 1]
    firsts = np.array([each.first.min() for each in tables])
    afters = np.array([each.after.max() for each in tables])
    low = firsts[firsts <= start].max() if (firsts <= start).any() else start
    high = bounds[-1]
    steady = np.array([_is_always_on(each) for each in tables])
    if options.missing != "zero" and steady.any() and not panel.spend:
        low, high = max(low, firsts.min()), afters.max()
    for each, first, after in zip(
        np.array(tables)[steady], firsts[steady], afters[steady], strict=True
    ):
        if first > max(low, start) + 7 or after < min(high, end):
            panel.note(
                "costs_end",
                f"{each.costs.table.name} runs only from {first} to {after - 1}. Outside those "
                "days its spend was taken as zero. If it ran, export those days too.",
            )
    firsts_needed = panel.timeline.starts
    return np.asarray((firsts_needed >= low) & (bounds[1:] <= high))


def _is_always_on(each: Placed) -> bool:
    days = (each.after - each.first).sum() / (each.after.max() - each.first.min())
    return bool(days >= _ALWAYS_ON) and len(each.first) >= _FEWEST_DATES


def _check_overlap(name: str, sources: list[tuple[Placed, Ints]]) -> None:
    """Two exports of one account may share some days, which would count twice."""
    if len(sources) < 2:
        return
    frames = []
    for each, rows in sources:
        costs = each.costs
        rows = rows[costs.amounts[rows] != 0]
        campaign = np.array(costs.campaigns[0])[costs.campaigns[1][rows]] if costs.campaigns else ""
        keys = {"day": costs.days[rows], "region": each.region[rows], "campaign": campaign}
        frame = pd.DataFrame(keys | {"amount": costs.amounts[rows]}, rows).drop_duplicates()
        frames.append(frame[: 0 if costs.trusted else None])
    joined = pd.concat(frames, keys=range(len(frames)))
    again = joined.duplicated()
    if again.any() and joined["amount"][again].nunique() > 1:
        source, row = joined.index[int(again.to_numpy().argmax())]
        costs = sources[int(source)][0].costs
        raise InputError(
            f"{costs.table.place(costs.column, int(row))}: another of the `media` has the same "
            f"cost of '{name}' on {costs.days[int(row)]}; {again.sum():,} rows are in both. Remove "
            "them from one or, if they are separate costs, list the file under `as_is`."
        )


def _series(
    name: str, sources: list[tuple[Placed, Ints]], by_campaign: bool, *, of_exposure: bool
) -> Series:
    def column(costs: Costs) -> tuple[str, Floats]:
        if of_exposure and costs.exposure is not None:
            return costs.layout.exposure[costs.column], costs.exposure
        return costs.column, costs.amounts

    values = sum(each.regional(column(each.costs)[1], rows) for each, rows in sources)
    assert isinstance(values, np.ndarray)
    largest = np.zeros_like(values)
    campaigns: dict[str, Floats] = {}
    for each, rows in sources:
        amounts = column(each.costs)[1]
        peaks = np.zeros((len(each.split), len(each.first)))
        np.maximum.at(peaks, (each.region[rows], each.span[rows]), amounts[rows])
        parts = each.overlap.tocoo()
        np.maximum.at(largest.T, parts.col, (each.split.T @ peaks[:, parts.row] * parts.data).T)
        if by_campaign:
            names, codes = each.costs.campaigns or ((name,), np.zeros(len(amounts), np.int64))
            paths = each.summed(amounts, codes, len(names), rows)
            for code in np.flatnonzero(paths.any(axis=1)).tolist():
                label = (names[code] if each.costs.campaigns else "") or "(no campaign)"
                campaigns[label] = campaigns.get(label, 0.0) + paths[code]

    def cell(region: int, period: int) -> str:
        best, place = -1.0, ""
        for each, rows in sources:
            header, amounts = column(each.costs)
            weights = np.abs(amounts[rows]) * each.part_in(region, period, rows)
            if weights.max() > best:
                best, place = weights.max(), each.costs.table.place(header, rows[weights.argmax()])
        return f"{place} ('{name}')" if best > 0 else whole

    places = listing(dict.fromkeys(e.costs.table.place(column(e.costs)[0]) for e, _ in sources), 2)
    whole = f"{places} ('{name}')"
    trusted = all(each.costs.trusted for each, _ in sources)
    shared = any(each.costs.layout.geo is None for each, _ in sources)
    return Series(name, values, whole, cell, largest, campaigns, shared, trusted)
