"""Rows that must be held out together: a person's, a panel unit's, or those near in time.

Held out alone, such a row is predicted from its neighbours, and any candidate that tells one
cluster from another seems to help.
"""

from typing import NamedTuple

import numpy as np

from uncurse.common.dependence import find_dependence
from uncurse.common.randomisation import declines, find_timeline, names_a_person
from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.project.options import Options
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.multiverse.serial import Series, block_length
from uncurse.tables import Table
from uncurse.tables.naming import is_id

_TIME_BLOCKS = 10
_FEWEST_CLUSTERS = 4
_MOST_COMPARED = 200
_FULL_PANEL = 0.5
"""The share of its units x dates that a panel fills. A predictor may pass for a sparser one."""


class Clusters(NamedTuple):
    column: str
    codes: Ints
    """By row, numbered from 0."""
    caveats: list[Caveat]
    is_candidate: bool = False
    """Whether the column may predict for new clusters, as a year or a dose may."""
    series: Series | None = None


def find_clusters(
    table: Table,
    options: Options,
    outcome: str,
    values: Floats,
    named: list[str],
    candidates: list[str],
) -> Clusters | None:
    """A column that is `named` as a predictor is never guessed: new rows then share its levels."""
    if options.cluster:
        if declines(table, options.cluster):
            return None
        labels, codes = table.categories(options.cluster, missing="refuse")
        if len(labels) < _FEWEST_CLUSTERS:
            place = table.place(options.cluster)
            raise InputError(f"{place} needs at least {_FEWEST_CLUSTERS} clusters to hold out.")
        return Clusters(table.column(options.cluster), codes.astype(np.int64), [])
    found = find_dependence(table, options.time, [outcome])
    timed = options.time is not None and not declines(table, options.time)
    if found and found.clusters is not None and found.column not in named and not timed:
        dates = 1 if found.time is None else len(np.unique(found.time))
        full = len(table) >= _FULL_PANEL * dates * (found.clusters.max() + 1)
        identifies = is_id(found.column) or names_a_person(found.column)
        if (
            full
            and found.time is not None
            and dates >= _TIME_BLOCKS
            and (timeline := find_timeline(table, options.time, [outcome]))
        ):
            keys = (found.column, timeline.column)
            numbers = [n for n in candidates if n not in keys and table.kind(n) == "number"]
            columns = [values, *map(table.numbers, numbers[:_MOST_COMPARED])]
            period = np.unique(found.time, return_inverse=True)[1]
            if _design_effect(columns, period) > max(_design_effect(columns, found.clusters), 2):
                message = (
                    f"The outcome and candidates move together more by {timeline.column!r} than by "
                    f"{found.column!r}, so rows were held out in {_TIME_BLOCKS} blocks of time. "
                    "`cluster` names another column, or none."
                )
                caveats = [Caveat("serial_correlation", message)]
                return Clusters(timeline.column, period * _TIME_BLOCKS // dates, caveats, True)
        if full or identifies:
            is_candidate = not identifies and table.kind(found.column) == "number"
            message = (
                f"{found.column!r} repeats, so its rows were held out together. The choice is "
                f"for predicting new ones{'' if is_candidate else ', so it is no candidate'}. "
                "`cluster` names another column, or none."
            )
            caveats = [Caveat("clustered", message)]
            return Clusters(found.column, found.clusters, caveats, is_candidate)

    timeline = find_timeline(table, options.time, [outcome])
    if timeline is None or not (timed or timeline.elapsed is not None):
        return None
    series = found.series if found else None
    period = np.unique(series.time if series else timeline.period, return_inverse=True)[1]
    periods = int(period.max()) + 1
    if timed and periods < _FEWEST_CLUSTERS:
        place = table.place(timeline.column)
        raise InputError(f"{place} needs at least {_FEWEST_CLUSTERS} periods to hold out.")
    blocks = period * min(_TIME_BLOCKS, periods) // periods
    if timed:
        return Clusters(timeline.column, blocks, [], True, series)
    if series:
        order = series.ordered()[0]
    else:
        # The rows of one date are put in a random order that the file's own does not change.
        ties = np.random.default_rng(0).permutation(len(table))[values.argsort().argsort()]
        order = np.lexsort((ties, period))
    if periods < _TIME_BLOCKS or block_length(values[None, order] / np.abs(values).max()) == 1:
        return None
    message = (
        f"Rows that are near in {timeline.column!r} are alike, so they were held out in "
        f"{_TIME_BLOCKS} blocks of time. `time` names another column, or none."
    )
    return Clusters(timeline.column, blocks, [Caveat("serial_correlation", message)], True, series)


def _design_effect(columns: list[Floats], group: Ints) -> float:
    """How many times ordinary errors understate a typical slope's variance (Moulton, 1986).

    `columns` starts with the outcome. In groups of m rows that is 1 + (m - 1) a b, where a and b
    are the outcome's and the candidate's correlations within groups.
    """
    sizes, shared = np.bincount(group), []
    for column in columns:
        centred = (column - column.mean()) / max(np.ptp(column), 1e-300)
        sums, squares = np.bincount(group, centred), centred @ centred
        shared.append(max((sums @ sums - squares) / max(squares, 1e-300), 0.0))
    others = sizes @ sizes / len(group) - 1
    return float(1 + shared[0] * np.mean(shared[1:] or [0.0]) / max(others, 1))
