"""Rows that are not independent though the user named no clusters: series, panels and users."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from uncurse.common.feasts import around_feasts
from uncurse.common.randomisation import Timeline, find_timeline, find_units, id_codes
from uncurse.findings import Caveat
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import combined
from uncurse.stats.multiverse.serial import FEWEST_ROWS, Series
from uncurse.tables import Table
from uncurse.tables.naming import is_called, is_id

_FEWEST_CLUSTERS = 10
_FEWEST_ASSIGNED = 4
"""Clusters that were given the treatment whole. Two in each arm show how clusters differ."""
_TIME_BLOCKS = 10
_FEWEST_PERIODS = 3
_CALENDAR = ("year", "quarter", "month", "week", "day", "hour")


@dataclass(frozen=True)
class Dependence:
    """Either clusters or series, from the table's `column`."""

    column: str
    clusters: Ints | None = None
    series: Series | None = None
    why: str = ""
    time: Ints | None = None
    """By row, in steps, where a season may confound."""
    timeline: Timeline | None = None

    @property
    def feasts(self) -> Ints | None:
        """(feasts, rows): which of the periods around each moving feast a row is, from 1; or 0."""
        if self.timeline is None or not isinstance(dates := self.timeline.labels, pd.DatetimeIndex):
            return None
        places = around_feasts(dates) if len(dates) >= FEWEST_ROWS else None
        return None if places is None else places[:, self.timeline.period]

    @property
    def caveats(self) -> list[Caveat]:
        message = f"{self.why} `cluster` names another column, or none."
        return [] if self.clusters is None else [Caveat("clustered", message)]


def find_dependence(
    table: Table, named_time: str | None, taken: list[str], treatments: Iterable[Floats] = ()
) -> Dependence | None:
    """`taken` are the outcomes' and treatments' columns."""
    timeline = find_timeline(table, named_time, taken)
    time = None if timeline is None else _times(table, timeline)
    dated = partial(Dependence, time=time, timeline=timeline)
    nothing = np.zeros(len(table), dtype=np.int64)
    if timeline and time is not None and len(np.unique(time)) == len(table):
        return dated(timeline.column, series=Series(nothing, time))

    treatments = [np.nan_to_num(each) for each in treatments]
    if timeline and time is not None and np.ptp(time) and _constant_within(time, treatments):
        # Rows of one date share its shocks and its treatment, and so do neighbouring dates.
        period = np.unique(time, return_inverse=True)[1]
        if (periods := period.max() + 1) >= _FEWEST_ASSIGNED:
            why = (
                f"The treatment changes only with {timeline.column!r}, so errors are clustered by "
                f"{min(periods, _TIME_BLOCKS)} blocks of time."
            )
            blocks = period * min(periods, _TIME_BLOCKS) // periods
            return dated(timeline.column, clusters=blocks, why=why)
    if timeline and time is not None and (panel := _panel_units(table, timeline, time, taken)):
        name, unit = panel
        if unit.max() + 1 < _FEWEST_CLUSTERS:
            return dated(timeline.column, series=Series(unit, time))
        why = f"Each {name!r} has a row for several dates, so errors are clustered by it."
        return dated(name, clusters=unit, why=why)
    # Where a treatment has a few levels they are arms, and an id that keeps to one was randomised.
    levels, arm = np.unique(treatments[0] if treatments else nothing, return_inverse=True)
    randomised = 1 < len(levels) <= _FEWEST_CLUSTERS
    arm = arm if randomised else nothing
    units = find_units(table, None, taken, arm, nothing[: arm.max() + 1], not randomised)
    fewest = _FEWEST_ASSIGNED if randomised else _FEWEST_CLUSTERS
    if units and len(table.categories(units[0])[0]) >= fewest:
        why = f"{units[0]!r} repeats, so errors are clustered by it."
        return Dependence(units[0], clusters=id_codes(table, units[0]), why=why)
    return None


def _times(table: Table, timeline: Timeline) -> Ints | None:
    """Each row's time in usual steps. Columns such as year and month count together."""
    if timeline.elapsed is None:
        return None
    parts = [name for unit in _CALENDAR for name in table.columns if is_called(unit, name)]
    parts = [name for name in parts if table.kind(name) == "number" or name == timeline.column]
    if len(timeline.labels) < len(table):
        if timeline.column not in parts or table.kind(timeline.column) == "date":
            parts = [timeline.column, *(name for name in parts if is_called("hour", name))]
        found = [find_timeline(table, name, ()) for name in parts if _is_whole(table, name)]
        if len(found) > 1:
            return combined(*(each.period.astype(np.int64) for each in found if each))
        if table.kind(timeline.column) == "date":
            # Times of day tell apart the rows of one date, in the order of the file.
            labels, codes = table.categories(timeline.column)
            if len(labels) == len(table):
                return np.argsort(np.lexsort((codes, timeline.period)))
    gaps = np.diff(timeline.elapsed)
    steps = np.maximum(np.rint(gaps / np.median(gaps)), 1) if len(gaps) else gaps
    return np.asarray(np.append(0, steps).cumsum().astype(np.int64)[timeline.period])


def _is_whole(table: Table, name: str) -> bool:
    return table.kind(name) != "number" or not np.isnan(table.numbers(name, missing="keep")).any()


def _constant_within(codes: Ints, columns: list[Floats]) -> bool:
    order = np.argsort(codes, kind="stable")
    same = np.diff(codes[order]) == 0
    return bool(columns) and not any(np.diff(each[order])[same].any() for each in columns)


def _panel_units(
    table: Table, timeline: Timeline, time: Ints, taken: list[str]
) -> tuple[str, Ints] | None:
    """The coarsest column whose values each have a run of dates, and no date twice."""
    found = []
    for name in table.columns:
        if name in (*taken, timeline.column) or is_called("|".join(_CALENDAR), name):
            continue
        if table.kind(name) == "number" and not is_id(name):
            head = table.numbers(name, missing="keep", infinite=True)[:1000]
            if (head != np.round(head)).any():
                continue
        unit = id_codes(table, name)
        periods = len(table) / (unit.max() + 1)
        enough = periods >= (1.9 if unit.max() + 1 >= _FEWEST_CLUSTERS else _FEWEST_PERIODS)
        if enough and combined(unit, time).max() + 1 == len(table):
            found.append((name, unit))
    return min(found, key=lambda each: int(each[1].max()), default=None)
