"""A row for each group's raw winner: its claim, its worth, a rerun, and intervals with no prior."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.jobs.rank.cells import Cells
from uncurse.jobs.rank.options import Options
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.pooling import Posterior
from uncurse.stats.pooling.chance import rerun_rates
from uncurse.stats.pooling.likelihoods import Counts
from uncurse.stats.pooling.ranking import batches
from uncurse.stats.winner import WinnerIntervals, correlated_winner_intervals, winner_intervals

Columns = dict[str, NDArray[Any]]

_PRIOR_FREE = [
    *(f"{kind}{end}" for kind in ("conditional", "hybrid") for end in ("", "_low", "_high")),
    *("simultaneous_low", "simultaneous_high"),
]


def best_rows(score: Floats, group: Ints, among: Bools) -> Ints:
    """The first row with the highest score `among` each group's rows, or -1 if it has none."""
    score = np.where(among, score, -np.inf)
    highest = np.full(group.max() + 1, -np.inf)
    np.maximum.at(highest, group, score)
    rows = np.flatnonzero(among & (score == highest[group]))
    best = np.full(len(highest), len(group))
    np.minimum.at(best, group[rows], rows)
    return np.where(best < len(group), best, -1)


def winner_columns(
    cells: Cells,
    posterior: Posterior,
    table: Mapping[str, NDArray[Any]],
    caution: Floats | float,
    options: Options,
) -> tuple[Ints, Columns]:
    """The winners' rows and their figures. Leads are over the control or the average row."""
    sign, raw, estimate, control = options.sign, table["raw"], table["estimate"], cells.control
    rows = best_rows(sign * cells.raw, cells.group, cells.competing)
    choice = best_rows(sign * estimate, cells.group, cells.likelihood.informative)[rows >= 0]
    rows = rows[rows >= 0]
    if control is None:
        base = cells.group_mean(estimate, cells.competing)[rows]
        raw_lead, lead = raw[rows] - base, estimate[rows] - base
    else:
        raw_lead, lead = table["raw_lift"][rows], table["lift"][rows]
    with np.errstate(divide="ignore", invalid="ignore"):
        vanished = np.where(np.abs(raw_lead) > 1e-12 * np.abs(raw[rows]), np.inf, np.nan)
        exaggeration = np.where(raw_lead * lead > 0, raw_lead / lead, vanished)
    rerun = _rerun(cells, posterior, rows, table, options)
    return rows, {
        **{name: table[name][rows] for name in ("raw", "estimate", "low", "high")},
        "rerun_low": rerun[0],
        "rerun_high": rerun[1],
        "raw_lead": raw_lead,
        "lead": lead,
        "exaggeration": np.where(np.isnan(vanished), np.nan, exaggeration),
        "chance_best": table["chance_best"][rows],
        "contenders": np.bincount(cells.group, table["may_be_best"])[cells.group[rows]].astype(int),
        "choice": cells.names(choice).to_numpy(),
        **dict(zip(_PRIOR_FREE, _prior_free(cells, caution, options), strict=True)),
    }


def _rerun(
    cells: Cells, posterior: Posterior, rows: Ints, table: Mapping[str, Floats], options: Options
) -> Floats:
    """An interval for the raw value in a new test of the same size."""
    if isinstance(cells.likelihood, Counts):
        trials = cells.likelihood.trials[rows]
        return rerun_rates(table["estimate"][rows], table["sd"][rows], trials, options.level)
    noise = cells.se[rows] ** 2 + (options.control_se or 0) ** 2
    summary = posterior.summary(options.level, rows=rows, noise=noise)
    return np.stack([summary.low, summary.high])


def _prior_free(cells: Cells, caution: Floats | float, options: Options) -> Floats:
    """For the winner's value, or its lift if there is a control. `caution` widens the errors."""
    rows, control, sign = np.flatnonzero(cells.competing), cells.control, options.sign
    value, se = sign * cells.raw, caution * cells.se
    shared = np.full(len(value), options.control_se or 0.0)
    if control is not None:
        value, shared = value - value[control], se[control]
    elif options.control_se:
        se = np.sqrt(np.maximum(se**2 - shared**2, 0))
    if cells.covariance is not None:
        covariance = cells.covariance
        if control is not None:
            covariance = covariance - covariance[control[0]]
            covariance = covariance - covariance[:, control[:1]]
        among = covariance[np.ix_(rows, rows)]
        ends = _stacked(
            correlated_winner_intervals(value[rows], among, options.level, options.seed)
        )
    else:
        group = np.cumsum(np.bincount(cells.group[rows]) > 0)[cells.group[rows]] - 1
        ends = np.empty((len(_PRIOR_FREE), group.max() + 1))
        for batch in batches(group, 100_000):
            at = rows[batch]
            found = winner_intervals(value[at], se[at], options.level, shared[at[:, 0]])
            ends[:, group[batch[:, 0]]] = _stacked(found)
    if sign < 0:
        ends = -ends[[0, 2, 1, 3, 5, 4, 7, 6]]
    if isinstance(cells.likelihood, Counts):
        return np.clip(ends, 0 if control is None else -1, 1)
    return ends


def _stacked(found: WinnerIntervals) -> Floats:
    return np.stack([*found.conditional, *found.hybrid, *found.simultaneous[1:]])
