"""Controls for feasts that move from year to year, and so escape the waves of a season.

A feast is controlled for if it stands out in the treatment and the outcome together. How much of it
falls in a week differs by year, and its day by country, so each period around it then gets a
control of its own. If those are too many, each shares one with the same period of other years.
"""

from dataclasses import replace

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.multiverse.regressions import Sample
from uncurse.stats.multiverse.seasons import (
    FEWEST_TIMES,
    MOST_VALUES,
    determines,
    lag_correlation,
    left_by,
)

_FALSE_ALARMS = 0.025
"""For each feast. A false alarm costs a little power, and a miss gives a false finding."""
_MOST_OWN = 130
"""Controls for one feast: the days around three Ramadans."""


def with_feasts(
    sample: Sample, controls: Bools, focal: Ints, time: Ints, feasts: Ints, given: int
) -> tuple[Sample, Bools, Ints]:
    """`feasts` is (feasts, rows), and numbers the periods around each from 1. The columns after the
    first `given` are the seasons'."""
    times, first, at, count = np.unique(
        time, return_index=True, return_inverse=True, return_counts=True
    )
    if len(times) < FEWEST_TIMES:
        return sample, controls, focal
    marks = [each for feast in feasts[:, first] if len(each := _marks(feast))]
    added, used = [], []
    for column in np.unique(focal):
        treatment, its = sample.columns[column], focal == column
        # A treatment such as "Easter week" is the feast, and is what the user asks about.
        if any(not np.ptp(treatment[feast == 0]) for feast in feasts if not feast.all()):
            continue
        both = np.array([np.bincount(at, each) / count for each in (treatment, sample.outcome)])
        seasons = sample.columns[given:][controls[its.argmax(), given:]][:, first]
        known, untried = np.vstack([np.ones(len(times)), seasons]), list(marks)
        # The plainest goes first, since two feasts may share some weeks.
        while untried and (p := _p_values(both, known, untried, times)).min() < _FALSE_ALARMS:
            shared = untried.pop(p.argmin())
            own = 1.0 * (np.arange(len(times)) == np.flatnonzero(shared.any(axis=0))[:, None])
            for each in (own, shared) if len(own) <= _MOST_OWN else (shared,):
                wider = np.vstack([known, each])
                room = len(wider) < 0.7 * len(times) and len(each) * len(time) <= MOST_VALUES
                if (room or each is shared) and not determines(wider, at, treatment):
                    known = wider
                    added.append(each)
                    used += [its] * len(each)
                    break
    if not added:
        return sample, controls, focal
    columns = np.vstack([sample.columns, np.vstack(added)[:, at]])
    return replace(sample, columns=columns), np.column_stack([controls, *used]), focal


def _marks(feast: Ints) -> Floats:
    """(periods of the feast, times). One that is seen only once cannot be told from an effect."""
    places = np.flatnonzero(np.bincount(feast)[1:] > 1) + 1
    return np.asarray(1.0 * (feast == places[: len(feast) // 3, None]))


def _p_values(both: Floats, known: Floats, feasts: list[Floats], times: Ints) -> Floats:
    """For each feast, that of its whole stretch or of its plainest period, whichever is less.

    Each series first loses what the period before predicts. The two squared t statistics add up to
    a chi-square on 2 degrees, whose p is exp(-sum / 2).
    """
    tests = [each for marks in feasts for each in (marks, marks.sum(axis=0)[None])]
    squares = [np.zeros(len(each)) for each in tests]
    for values in both:
        columns = np.vstack([known, values, *tests])
        kept = lag_correlation(left_by(values, known)) ** np.diff(times)
        columns = columns[:, 1:] - kept * columns[:, :-1]
        terms, rest = np.split(columns, [len(known)])
        rest = rest - rest @ terms.T @ np.linalg.pinv(terms @ terms.T, hermitian=True) @ terms
        left, *parts = np.split(rest, np.cumsum([1, *map(len, tests[:-1])]))
        if (total := float(left[0] @ left[0])) <= 1e-16 * (values @ values):
            continue
        for marks, square in zip(parts, squares, strict=True):
            inverse = np.linalg.inv(marks @ marks.T + 1e-8 * np.eye(len(marks)))
            slopes = inverse @ (scores := marks @ left[0])
            df = max(len(times) - 1 - len(known) - len(marks), 1)
            noise = max(total - slopes @ scores, 1e-12 * total) / df
            square += slopes**2 / (inverse.diagonal() * noise)
    p = [np.exp(-each.max() / 2) * len(each) for each in squares]
    return np.asarray(np.reshape(p, (-1, 2)).min(axis=1))
