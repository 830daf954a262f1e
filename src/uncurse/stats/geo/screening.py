"""Faults in a panel of (regions, periods) that would pass for an effect."""

import numpy as np

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.geo.spans import is_signed

_WILD_TIMES, _WILD_DEVIATIONS = 8.0, 25.0


def is_sum_of_others(outcome: Floats) -> Bools:
    """A national total among the regions: it would carry the lift into the controls."""
    miss = np.abs(2 * outcome - outcome.sum(axis=0)).sum(axis=1)
    return np.asarray((miss < 1e-3 * np.abs(outcome).sum(axis=1)) & (len(outcome) > 2))


def could_be_zero(outcome: Floats) -> Bools:
    """The missing cells at which a region's own scatter reaches down to zero.

    That holds where it is expected within four deviations of zero and has been seen within
    one, and never for an outcome that goes below zero.
    """
    known = np.isfinite(outcome)
    values = np.where(known, outcome, 0.0)
    if known.all() or is_signed(values):
        return np.zeros_like(known)
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    size = values.sum(axis=1, keepdims=True) / counts
    expected = size * values.sum(axis=0) / np.maximum((size * known).sum(axis=0), 1e-300)
    scatter = (np.abs(values - expected) * known).sum(axis=1, keepdims=True) / counts * 1.25
    lowest = np.where(known, outcome, np.inf).min(axis=1, keepdims=True)
    small = (expected < 4 * scatter) & (lowest < scatter)
    # A run of absent rows is a region that opened, closed or was not exported, unless zeros are
    # so common in it that such a run is no surprise.
    absent = 1 - counts / outcome.shape[1]
    chance = np.minimum(absent, np.exp(-((size / np.maximum(scatter, 1e-300)) ** 2) / 2) + 0.1)
    likely = chance ** _run_lengths(~known) * outcome.shape[1] > 1e-3
    return np.asarray(~known & small & likely)


def _run_lengths(marked: Bools) -> Floats:
    """For each marked cell, the length of the unbroken run that it is in."""
    runs = np.cumsum(~np.pad(marked, ((0, 0), (1, 0)))).reshape(len(marked), -1)[:, 1:]
    return np.asarray(np.bincount(runs[marked], minlength=runs.max() + 1)[runs], dtype=np.float64)


def wild_cell(outcome: Floats, periods: slice) -> tuple[int, int, float] | None:
    """A lone value in these periods, many times what its region and period make usual, with the
    usual value. Regions whose sales come in lumps are held to their own other lumps."""
    if is_signed(outcome) or len(outcome) < 2:
        return None
    size = np.median(outcome, axis=1, keepdims=True)
    steady = size[:, 0] > 0
    if not steady.any():
        return None
    expected = size * np.quantile(outcome[steady] / size[steady], 0.5, axis=0, method="lower")
    excess = outcome - expected
    scatter = 1.48 * np.median(np.abs(excess), axis=1, keepdims=True)
    runner_up = np.partition(outcome, -2, axis=1)[:, -2:-1]
    wild = (outcome > _WILD_TIMES * expected) & (excess > _WILD_DEVIATIONS * scatter)
    wild &= (outcome > _WILD_TIMES / 2 * runner_up) & steady[:, None]
    regions, found = np.nonzero(wild[:, periods])
    if not len(regions):
        return None
    region, period = int(regions[0]), int(found[0]) + (periods.start or 0)
    return region, period, float(expected[region, period])
