"""Controls for a season, which makes unrelated series rise and fall together.

A season is a confounder, which no model of the noise removes. It is taken as the waves
sin(2 pi k t / P) and cos(2 pi k t / P), k = 1 .. K, for a period P of the calendar. Waves become
controls if they show in the treatment or in the outcome (double selection: Belloni, Chernozhukov
and Hansen, 2014), so one that is missed is too weak in both to matter.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.multiverse.regressions import Sample

PERIODS = (4, 7, 12, 24, 52, 365.25 / 7, 168, 365.25)
"""In steps: a year of quarters, months, weeks or days, a week of days or hours, a day of hours."""
_MOST_HARMONICS = 26
_SMOOTH = 4
_FEWEST_TIMES = 12
_LEARNING_TIMES = 2000
_MOST_VALUES = 2**25
_FALSE_ALARMS = 0.01
_DETERMINED = 1e-6

Season = dict[float, int]
"""The number of harmonics of each period."""


def with_seasons(
    sample: Sample, controls: Bools, focal: Ints, time: Ints
) -> tuple[Sample, Bools, Ints]:
    """The regressions with their seasons' waves as further controls. `time` is by row, in steps."""
    times, at, count = np.unique(time, return_inverse=True, return_counts=True)
    if len(times) < _FEWEST_TIMES:
        return sample, controls, focal
    most = min(_MOST_HARMONICS, max(_MOST_VALUES // (4 * len(time)), 2))
    # In a panel, the season that matters is the one that its units share.
    of_outcome = _season(np.bincount(at, sample.outcome) / count, times, most, {})
    wanted: dict[tuple[float, int], Bools] = {}
    for column in np.unique(focal):
        season = _season(np.bincount(at, sample.columns[column]) / count, times, most, of_outcome)
        for period in list(season):
            # A treatment such as "weekend" is the season, and is what the user asks about.
            if _determines(_waves(times, period, season[period]), at, sample.columns[column]):
                del season[period]
        for period, harmonics in season.items():
            for k in range(1, harmonics + 1):
                wanted.setdefault((period, k), np.zeros(len(focal), dtype=bool))[
                    focal == column
                ] = 1
    if not wanted:
        return sample, controls, focal
    waves = [_wave(times, *key)[:, at] for key in wanted]
    used = np.column_stack(list(wanted.values())).repeat([len(each) for each in waves], axis=1)
    columns = np.vstack([sample.columns, *waves])
    return replace(sample, columns=columns), np.hstack([controls, used]), focal


def _wave(times: Ints, period: float, k: int) -> Floats:
    """(2, times), or only the cosine where the sine is zero at every step."""
    angle = 2 * np.pi * k * (times % period) / period
    return np.array([np.cos(angle), np.sin(angle)][: 1 if 2 * k == period else 2])


def _waves(times: Ints, period: float, harmonics: int) -> Floats:
    return np.vstack([_wave(times, period, k) for k in range(1, harmonics + 1)])


def _determines(waves: Floats, at: Ints, column: Floats) -> bool:
    means = np.bincount(at, column) / np.bincount(at)
    fitted = means - _left(means, np.vstack([np.ones(len(means)), waves]))
    return bool(np.var(column - fitted[at]) <= _DETERMINED * np.var(column))


def _left(values: Floats, columns: Floats) -> Floats:
    return np.asarray(values - np.linalg.lstsq(columns.T, values)[0] @ columns)


def _season(values: Floats, times: Ints, most: int, other: Season) -> Season:
    """The periods that a series shows, joined with an `other` series' season."""
    values, times = values[:_LEARNING_TIMES], times[:_LEARNING_TIMES]
    known, span, season = [np.ones(len(times))], times[-1] - times[0] + 1, dict(other)
    # One cycle cannot tell a season from drift, which the model of the noise allows for.
    limits = {
        period: min(int(period // 2), most, len(times) // 5)
        for period in PERIODS
        if span >= 1.5 * period and not any(0 < abs(period - each) < 0.5 for each in other)
    }
    while limits:
        found = {
            period: _evidence(values, np.array(known), _waves(times, period, limit), times)
            for period, limit in limits.items()
        }
        period = min(found, key=lambda each: found[each])
        if found[period][0] > _FALSE_ALARMS / len(found):
            break
        # A sharp season, such as December's, has more in its higher waves than any one shows.
        harmonics = found[period][2] if found[period][2] <= _SMOOTH else limits[period]
        season[period] = max(harmonics, season.get(period, 0))
        known = [*known, *_waves(times, period, season[period])]
        limits = {each: limit for each, limit in limits.items() if abs(each - period) > 0.5}
    return season


def _evidence(
    values: Floats, known: Floats, waves: Floats, times: Ints
) -> tuple[float, float, int]:
    """A p-value for the first so many waves, the least AIC, and the harmonics that give that.

    Drift looks like a slow wave, so each value first loses what the one before it predicts.
    """
    left = _left(values, known)
    if left @ left <= 1e-20 * (values @ values):
        return 1.0, np.inf, 0
    noise = _left(values, np.vstack([known, waves]))
    memory = max(float(noise[1:] @ noise[:-1]) / max(float(noise @ noise), 1e-300), 0.0)
    # Residuals understate persistence (Kendall, 1954).
    memory = min(memory + (1 + 3 * memory) / len(values), 1)
    columns = np.vstack([known, waves, values])
    columns = columns[:, 1:] - memory ** np.diff(times) * columns[:, :-1]
    length = np.linalg.norm(columns, axis=1, keepdims=True)
    columns /= np.where(length > 0, length, 1)
    # The last row of the Cholesky factor has what each column explains beyond those before it.
    root = np.linalg.cholesky(columns @ columns.T + 1e-10 * np.eye(len(columns)))
    squares = np.cumsum(root[-1, ::-1] ** 2)[::-1][len(known) :]
    terms = np.minimum(np.arange(2, len(waves) + 2, 2), len(waves))
    rows = columns.shape[1] - len(known)
    if not len(terms := terms[terms < rows - 2]):
        return 1.0, np.inf, 0
    f = (squares[0] / squares[terms] - 1) * (rows - terms) / terms
    aic = rows * np.log(squares[terms] / squares[0]) + 2 * terms * rows / (rows - terms - 1)
    p = fdtrc(terms, rows - terms, f).min() * (1 + np.log(len(terms)))
    return float(p), float(aic.min()), int(aic.argmin()) + 1
