"""Controls for a season, which makes unrelated series rise and fall together.

A season is a confounder, which no model of the noise removes. It is taken as the waves
sin(2 pi k t / P) and cos(2 pi k t / P), k = 1 .. K, for a period P of the calendar. Waves become
controls if they show in the treatment or in the outcome (double selection: Belloni, Chernozhukov
and Hansen, 2014), so one that is missed is too weak in both to matter.

A sharp peak needs two things more. It is spread so thinly over many waves that it is also looked
for directly. And a year is no whole number of weeks, so no wave says on which side of the peak's
edge a week falls: the periods at those edges each get a control of their own.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.multiverse.regressions import Sample

PERIODS = (4, 7, 12, 24, 52, 365.25 / 7, 168, 365.25)
"""In steps: a year of quarters, months, weeks or days, a week of days or hours, a day of hours."""
_SLIPPING = (52, 365.25 / 7, 365.25)
"""The periods whose steps are finer than a month, and fall elsewhere in the calendar each year."""
_MOST_HARMONICS = 26
_SMOOTH = 4
FEWEST_TIMES = 12
_LEARNING_TIMES = 2000
MOST_VALUES = 2**25
_FALSE_ALARMS = 0.01
_DETERMINED = 1e-6
_PEAK_WIDTHS = (1, 2, 3, 4, 6, 9)
"""In parts of a cycle, of which there are two to a harmonic."""
_PEAK_ALARMS = 0.2
"""By Bonferroni's bound, and far fewer in fact. A false alarm costs only precision."""
_STEEP = 4
"""An edge is so many times as steep as the season's median slope: 2.7 deviations, if normal."""

Season = dict[float, int]
"""The number of harmonics of each period."""


def with_seasons(
    sample: Sample, controls: Bools, focal: Ints, time: Ints
) -> tuple[Sample, Bools, Ints]:
    """The regressions with their seasons' waves as further controls. `time` is by row, in steps."""
    times, at, count = np.unique(time, return_inverse=True, return_counts=True)
    if len(times) < FEWEST_TIMES:
        return sample, controls, focal
    most = min(_MOST_HARMONICS, max(MOST_VALUES // (4 * len(time)), 2))
    # In a panel, the season that matters is the one that its units share.
    outcome = np.bincount(at, sample.outcome) / count
    of_outcome = _season(outcome, times, most, {})
    # By period and harmonic, or by 0 and the place of an edge among the times.
    wanted: dict[tuple[float, int], Bools] = {}
    for column in np.unique(focal):
        treatment = np.bincount(at, sample.columns[column]) / count
        season = _season(treatment, times, most, of_outcome)
        season, keys = _with_peak(season, np.array([treatment, outcome]), times, most), []
        for period, harmonics in season.items():
            waves = _waves(times, period, harmonics)
            # A treatment such as "weekend" is the season, and is what the user asks about.
            if determines(waves, at, sample.columns[column]):
                continue
            keys += [(period, k) for k in range(1, harmonics + 1)]
            if period in _SLIPPING and harmonics > _SMOOTH:
                edges = _edges(treatment, times, period, harmonics)
                keys += [(0, edge) for edge in edges[: MOST_VALUES // len(time)]]
        for key in keys:
            wanted.setdefault(key, np.zeros(len(focal), dtype=bool))[focal == column] = True
    if not wanted:
        return sample, controls, focal
    added = [_wave(times, each, k)[:, at] if each else 1.0 * (at == k)[None] for each, k in wanted]
    used = np.column_stack(list(wanted.values())).repeat([len(each) for each in added], axis=1)
    columns = np.vstack([sample.columns, *added])
    return replace(sample, columns=columns), np.hstack([controls, used]), focal


def lag_correlation(left: Floats) -> float:
    """The correlation between neighbouring residuals, or 0 if it is negative."""
    return max(float(left[1:] @ left[:-1]) / max(float(left @ left), 1e-300), 0.0)


def _edges(values: Floats, times: Ints, period: float, harmonics: int) -> list[int]:
    """The places at which a treatment's season leaps, steepest first. There are none if it varies
    almost nowhere else from year to year, since that would leave nothing to estimate from."""
    reach = max(round(period / (4 * harmonics)), 1)
    now, before, after = (_waves(times + lag, period, harmonics) for lag in (0, -reach, reach))
    fitted = np.linalg.lstsq(np.vstack([now, np.ones(len(times))]).T, values)[0]
    slopes = np.abs(fitted[:-1] @ (after - before))
    steep = slopes > _STEEP * np.median(slopes)
    left = (values - fitted[:-1] @ now - fitted[-1]) ** 2
    order = np.argsort(-slopes, kind="stable")[: steep.sum()]
    return order.tolist() if left[~steep].sum() > 0.25 * left.sum() else []


def _wave(times: Ints, period: float, k: int) -> Floats:
    """(2, times), or only the cosine where the sine is zero at every step."""
    angle = 2 * np.pi * k * (times % period) / period
    return np.array([np.cos(angle), np.sin(angle)][: 1 if 2 * k == period else 2])


def _waves(times: Ints, period: float, harmonics: int) -> Floats:
    return np.vstack([_wave(times, period, k) for k in range(1, harmonics + 1)])


def determines(waves: Floats, at: Ints, column: Floats) -> bool:
    means = np.bincount(at, column) / np.bincount(at)
    fitted = means - left_by(means, np.vstack([np.ones(len(means)), waves]))
    return bool(np.var(column - fitted[at]) <= _DETERMINED * np.var(column))


def left_by(values: Floats, columns: Floats) -> Floats:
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


def _with_peak(season: Season, both: Floats, times: Ints, most: int) -> Season:
    """With all the harmonics of a year, if a stretch of it stands out in the two series together.

    The sum of their squared t statistics is chi-square on 2 degrees, so its p is exp(-sum / 2).
    """
    both, times = both[:, :_LEARNING_TIMES], times[:_LEARNING_TIMES]
    most = min(most, len(times) // 5)
    periods = [each for each in _SLIPPING if times[-1] - times[0] + 1 >= 1.5 * each]
    if any(season.get(each, 0) > _SMOOTH for each in _SLIPPING) or not periods or most <= _SMOOTH:
        return season
    known = np.vstack([np.ones(len(times)), *(_waves(times, *each) for each in season.items())])
    series = [
        left for each in both if (left := left_by(each, known)) @ left > 1e-20 * (each @ each)
    ]
    p = {}
    for period in periods:
        if not any(0 < abs(period - each) < 0.5 for each in season):
            squares = np.sum(
                [_peaks(each, times, period, 2 * most) ** 2 for each in series], axis=0
            )
            p[period] = np.exp(-squares.max() / 2) * squares.size
    period = min(p, key=lambda each: p[each])
    return season | {period: most} if p[period] < _PEAK_ALARMS / len(p) else season


def _peaks(left: Floats, times: Ints, period: float, parts: int) -> Floats:
    """(widths, starts): the t statistic of each stretch of the cycle.

    Each stretch's indicator is a regressor, in noise with the correlation r between neighbours.
    After differencing by r, its squared length is (1 - r)^2 a period and 2 r a cycle.
    """
    memory = lag_correlation(left)
    kept = memory ** np.diff(times)
    fresh = np.append(0, left[1:] - kept * left[:-1])
    pull = fresh - np.append(kept * fresh[1:], 0)
    part = ((times - times[0]) * parts / period + 1e-9).astype(np.int64)
    size = (part[-1] // parts + 1) * parts
    sums = np.array([np.bincount(part, each, size + parts).cumsum() for each in (pull, None)])
    sums = np.pad(sums, ((0, 0), (1, 0)))
    # (2, widths, cycles, starts)
    windows = np.stack([sums[:, w : w + size] - sums[:, :size] for w in _PEAK_WIDTHS], axis=1)
    totals, lengths = windows.reshape(2, len(_PEAK_WIDTHS), -1, parts)
    cycles, total = np.maximum((lengths > 0).sum(axis=1), 1), totals.sum(axis=1)
    information = (1 - memory) ** 2 * lengths.sum(axis=1) + 2 * memory * cycles
    t = np.abs(total) / np.sqrt(information * np.mean(fresh**2) + 1e-300)
    # A single leap or burst is no season.
    repeats = np.abs(totals).max(axis=1) < np.abs(total) * (1 + 1 / cycles) / 2
    return np.asarray(t * repeats)


def _evidence(
    values: Floats, known: Floats, waves: Floats, times: Ints
) -> tuple[float, float, int]:
    """A p-value for the first so many waves, the least AIC, and the harmonics that give that.

    Drift looks like a slow wave, so each value first loses what the one before it predicts.
    """
    left = left_by(values, known)
    if left @ left <= 1e-20 * (values @ values):
        return 1.0, np.inf, 0
    memory = lag_correlation(left_by(values, np.vstack([known, waves])))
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
