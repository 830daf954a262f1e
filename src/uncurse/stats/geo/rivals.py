"""Other reasonable estimators, to show how far the answer hangs on the default.

Each takes the controls as (regions, spans) and the target's history as (spans - 1,), all as means
per period, and predicts the target in the last span, which is the test.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from uncurse.stats.arrays import Floats
from uncurse.stats.geo.imitation import Window
from uncurse.stats.geo.placebos import earlier_starts, independent_share
from uncurse.stats.geo.spans import history_bounds, is_signed, size_of, span_means

Estimator = Callable[[Floats, Floats], float]


def difference_in_differences(controls: Floats, target: Floats) -> float:
    """The target moves with the controls' total: in proportion, unless the outcome crosses zero."""
    total = controls.sum(axis=0)
    if is_signed(controls[:, :-1]):
        slope = np.polyfit(total[:-1], target, 1)[0] if np.ptp(total[:-1]) else 0.0
        return float(target.mean() + slope * (total[-1] - total[:-1].mean()))
    return float(target.sum() / (total[:-1].sum() or 1.0) * total[-1])


def regression_on_total(controls: Floats, target: Floats) -> float:
    """Time-based regression, as in matched markets: a line through the controls' total."""
    total = controls.sum(axis=0) - controls[:, :-1].sum(axis=0).mean()
    return float(target.mean() + total[-1] * (total[:-1] @ target) / (total[:-1] @ total[:-1] or 1))


def synthetic_control(controls: Floats, target: Floats) -> float:
    """Non-negative weights that sum to 1, on series divided by their size."""
    index, size = _indexed(controls, target)
    # With the target taken off each column, a heavy last row is all that the sum needs.
    rows = np.vstack([(index[:, :-1] - target / size).T, np.full(len(index), 100.0)])
    weights = nnls(rows, np.append(np.zeros(len(target)), 100.0), maxiter=30 * len(index))[0]
    return float(size * weights @ index[:, -1] / weights.sum())


def non_negative_ridge(controls: Floats, target: Floats) -> float:
    """Non-negative weights and a level, with the last quarter of history counting about half."""
    index, size = _indexed(controls, target)
    recency = 0.5 ** np.linspace(4, 0, len(target))
    recency /= recency.sum()
    index = index - (index[:, :-1] @ recency)[:, None]
    level = target @ recency
    penalty = np.median(np.diff(index[:, :-1] - index[:, :-1].mean(axis=0)).var(axis=1)) / 2
    rows = np.vstack([(index[:, :-1] * recency**0.5).T, np.sqrt(penalty) * np.eye(len(index))])
    wanted = np.append((target - level) / size * recency**0.5, np.zeros(len(index)))
    return float(level + size * nnls(rows, wanted, maxiter=30 * len(index))[0] @ index[:, -1])


RIVALS: dict[str, Estimator] = {
    "difference in differences": difference_in_differences,
    "regression on the controls' total": regression_on_total,
    "synthetic control": synthetic_control,
    "non-negative ridge": non_negative_ridge,
}


def lift_by(estimator: Estimator, controls: Floats, target: Floats, window: Window) -> float:
    bounds = np.append(history_bounds(window.start, window.year), window.periods.stop)
    means = span_means(target, bounds)
    return float(window.length * (means[-1] - estimator(span_means(controls, bounds), means[:-1])))


def error_in_time(
    estimator: Estimator, controls: Floats, target: Floats, window: Window
) -> tuple[float, float]:
    """The root mean square of its placebos in time, and how many independent ones they make."""
    starts = earlier_starts(window)
    if len(starts) < 2:
        return np.nan, np.nan
    lifts = [lift_by(estimator, controls, target, replace(window, start=int(s))) for s in starts]
    count = len(starts) * independent_share(starts, window.length)
    return float(np.sqrt(np.mean(np.square(lifts)))), count


def _indexed(controls: Floats, target: Floats) -> tuple[Floats, float]:
    signed = is_signed(controls[:, :-1])
    size = size_of(np.vstack([controls[:, :-1], target]), signed)
    return controls / size[:-1, None], float(size[-1])
