"""Days of the year on which the outcome peaks or dips, found from the outcome itself.

Budgets rise for such days, so without a term for them media would get the credit.
"""

import numpy as np

from uncurse.jobs.mmm.calendar import (
    Holidays,
    feasts,
    lunar_feasts,
    periods_of,
    recurring_dates,
    years_of,
)
from uncurse.jobs.mmm.reading.panel import Panel
from uncurse.jobs.mmm.reading.screen import Screen, residuals
from uncurse.stats.arrays import Floats
from uncurse.tables.dates import Days

_MOST = 24
_FEAST, _ANY_DATE = 3.5, 4.5
"""The z-scores that a known feast and any other date must reach; there are some 700 of those."""
_EVERY_YEAR = 0.4
"""The least part of the mean peak that each year must show."""
_ONCE = 5.0


def yearly_peaks(panel: Panel, bounds: Days, first: int, known: Floats) -> list[str]:
    """Names for `holiday_columns`. `bounds` and the `known` holidays start at period `first`."""
    if np.diff(bounds).astype(np.int64).mean() > 16:
        return []  # The season's waves are as fine as such periods are.
    screen = Screen.of(panel)
    at = screen.periods - first
    explained = np.hstack([screen.baseline(), screen.drivers(), known[at]])
    if explained.shape[1] > len(at) / 2:
        explained = screen.baseline()
    # Media is not taken out: where it runs on the same days every year, it would hide the peak.
    scores = np.full(len(bounds) - 1, np.nan)
    scores[at] = screen.peaks(_robust_residuals(screen.outcome, explained))
    scores[known.any(axis=1)] = np.nan
    if not (np.abs(scores) > 2).any():
        return []
    years = years_of(bounds)
    named = feasts(years)
    names = _chosen(scores, bounds, named | recurring_dates(years), set(named))
    if (np.abs(scores) > _FEAST).sum() >= 2:  # These take a large package to look up.
        names += _chosen(scores, bounds, lunar_feasts(years), set())
    return names[:_MOST]


def _robust_residuals(values: Floats, columns: Floats) -> Floats:
    """Least squares reweighted as Huber's, so that the season does not bend toward the peaks."""
    left = residuals(values, columns)
    for _ in range(3):
        limit = 2 * np.median(np.abs(left)) + 1e-12
        weights = np.sqrt(limit / np.abs(left).clip(limit))
        left = residuals(values * weights, columns * weights[:, None]) / weights
    return left


def _chosen(scores: Floats, bounds: Days, days: Holidays, likely: set[str]) -> list[str]:
    """Strongest first. Each takes its periods out of `scores`, so no peak is named twice."""
    names, marks = list(days), np.zeros((len(days), len(scores)), np.bool_)
    for row, each in zip(marks, days.values(), strict=True):
        row[periods_of(each, bounds)] = True
    is_likely = np.isin(names, [*likely])
    chosen: list[str] = []
    while len(chosen) < _MOST:
        seen, filled = marks & ~np.isnan(scores), np.nan_to_num(scores)
        counts = seen.sum(axis=1)
        means = seen @ filled / counts.clip(1)
        weakest = np.where(seen, filled * np.sign(means)[:, None], np.inf).min(axis=1)
        needed = np.where(is_likely, np.where(counts > 1, _FEAST, _ONCE), _ANY_DATE)
        margins = np.abs(means) * np.sqrt(counts) - needed
        # A feast's peak grows with the business, so it need only be there in every year.
        steady = (weakest > np.minimum(_EVERY_YEAR * np.abs(means), 3)) & (counts > ~is_likely)
        if (margins := np.where(steady, margins, 0.0)).max() <= 0:
            break
        chosen.append(names[margins.argmax()])
        scores[marks[margins.argmax()]] = np.nan
    return chosen
