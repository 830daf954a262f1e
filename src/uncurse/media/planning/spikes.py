"""Lone periods far from their neighbours: no new level, but perhaps a yearly event."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.stats.arrays import Floats

_DEVIATIONS = 4.0


def spikes_of(series: Floats, sizes: Floats) -> Floats:
    """(periods,): how far each lies beyond a bound around the median of itself and its two
    neighbours. So what lasts for two periods is no spike. NaN is a gap."""
    seen, found = np.flatnonzero(np.isfinite(series)), np.zeros(len(series))
    usual = series[seen]
    around = np.median(sliding_window_view(np.pad(usual, 1, mode="reflect"), 3), axis=1)
    # The median step of normal noise is 0.95 of its deviation.
    bound = _DEVIATIONS * np.median(np.abs(np.diff(usual)) / sizes[seen[1:]]) / 0.95 * sizes[seen]
    found[seen] = usual - np.clip(usual, around - bound, around + bound)
    return found


def repeats(spikes: Floats, year: int, reach: int, draws: int, ahead: int) -> Floats:
    """(draws, ahead): the `spikes` (periods,) that come again, such as a yearly sale's.

    Draws take the past years in turn. A spike counts in full if another year has one of its sign
    within `reach` periods of the same time, and not at all if none has. If no other year was seen
    at that time, it counts in every second draw.
    """
    years = -(-len(spikes) // year)
    # Row 0 is the last year, and column 0 is a year before the first period to come.
    past = np.pad(spikes, (years * year - len(spikes), 0), constant_values=np.nan)
    signs = np.sign(np.pad(past, reach, constant_values=np.nan))
    near = sliding_window_view(signs, 2 * reach + 1).reshape(years, year, -1)[::-1]
    past = past.reshape(years, year)[::-1]
    alike = (near == np.sign(past)[:, None, :, None]).any(axis=3).sum(axis=1)
    seen, draw = np.isfinite(past).sum(axis=0), np.arange(draws)[:, None]
    row, column = draw % seen.clip(1), np.arange(year)
    counts = np.where(seen > 1, alike[row, column] > 1, draw % 2)
    return np.asarray(np.nan_to_num(past[row, column] * counts)[:, np.arange(ahead) % year])
