"""A first or last period that was exported before it was over, or after it began."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.screen import robust_sd
from uncurse.media.data import DAILY_STEPS
from uncurse.stats.arrays import Floats, Ints

_RECENT = 3
_DEVIATIONS = 3.5
_SHORT_OF_RECENT, _SPEND_SHORT = 0.9, 0.6
_FEWEST_LEFT = 12


def leave_out_partial_periods(panel: Panel) -> None:
    """Leaving out one period that was whole costs little; fitting a part of one tilts the trend."""
    timeline = panel.timeline
    fitted = np.flatnonzero(panel.observed.any(axis=0))
    if panel.outcome.trusted or len(fitted) <= _FEWEST_LEFT + 1:
        return
    for periods, which in ((fitted, "last"), (fitted[::-1], "first")):
        edge = periods[-1]
        if timeline.step in DAILY_STEPS:
            periods = periods[
                (timeline.starts[periods] - timeline.starts[edge]).astype(int) % 7 == 0
            ]
        outcome = _total(panel, panel.outcome, periods)
        always_on = [
            total
            for each in panel.spend.values()
            if (total := _total(panel, each, periods))[:-1].all()
        ]
        # One budget may be cut, but hardly all at once and for the one period at the edge.
        costs_short = len(always_on) > 1 and all(
            total[-1] < _SPEND_SHORT * np.median(total[-1 - _RECENT : -1]) for total in always_on
        )
        costs_short = costs_short and _falls_short(np.sum(always_on, axis=0), panel, periods)
        if not (_falls_short(outcome, panel, periods) or costs_short):
            continue
        cells = panel.observed & (np.arange(timeline.shape[1]) == edge)
        what = "Spend" if costs_short else panel.outcome.cell(int(cells.argmax(axis=0)[edge]), edge)
        panel.leave_out(
            cells,
            "partial_period",
            f"{what} is far below the {timeline.step}s next to it, as if the {which} one were "
            f"incomplete (if not, list '{panel.outcome.name}' under `as_is`). Left out",
        )
        for series in panel.media if which == "first" else ():
            series.values[:, edge] = np.nan  # It would pass for a lull that carries over.


def _total(panel: Panel, series: Series, periods: Ints) -> Floats:
    """By day, over the regions that are there in the last few of `periods`."""
    regions = panel.observed[:, periods[-1 - _RECENT :]].all(axis=1)
    days = 1 if panel.timeline.step in DAILY_STEPS else np.diff(panel.timeline.bounds).astype(int)
    return np.asarray((panel.fitted(series)[regions].sum(axis=0) / days)[periods])


def _falls_short(values: Floats, panel: Panel, periods: Ints) -> bool:
    """Whether the last figure drops further than this series does, and than it did a year ago."""
    if len(values) < 2 * _RECENT + 2 or values[-1] < 0:
        return False
    recent = sliding_window_view(values[:-1], _RECENT)
    usable = (recent > 0).all(axis=1) & (values[_RECENT:] >= 0)
    if usable.mean() < 0.8 or not usable[-1] or values[-1] > _SHORT_OF_RECENT * recent[-1].min():
        return False
    moves = np.log((values[_RECENT:][usable] / np.median(recent[usable], axis=1)).clip(1e-9))
    starts = panel.timeline.starts[periods[_RECENT:][usable]].astype(np.int64)
    year_ago = np.abs(np.abs(starts - starts[-1]) - 365) <= 4
    seasonal = (moves[year_ago] < 0.7 * moves[-1]).any()
    return bool(moves[-1] < np.median(moves) - _DEVIATIONS * robust_sd(moves)) and not seasonal
