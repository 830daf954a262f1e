"""Stacking of predictive distributions (Yao, Vehtari, Simpson and Gelman, 2018).

The weights maximise the sum over observations of the log of the mixed density. The problem is
concave, so the gradient at the answer bounds how much better any other weights could do.

With p_ik the leave-one-out density of observation i under model k,

    maximise f(w) = mean_i log(sum_k w_k p_ik)  over w >= 0 with sum w = 1.

`relative` (observations, models) is p_ik / sum_k w_k p_ik. Its column means are the gradient, and
at the optimum none is above 1.
"""

from dataclasses import dataclass

import numpy as np

from uncurse.errors import InputError
from uncurse.stats.arrays import Floats
from uncurse.stats.duplicates import distinct_columns

CERTIFIED_GAP = 1e-8
"""Per observation, in units of elpd."""

_AIMED_GAP = 1e-12
_MOST_STEPS = 200
_LARGEST_FALL = 0.9
"""The share of its mixed density that an observation may lose in one step."""


@dataclass(frozen=True)
class Stacking:
    """Weights per model, summing to 1. Copies of a model share its weight equally."""

    weights: Floats
    pointwise: Floats
    """The mixture's log density per observation. It flatters: the weights were fitted to it."""
    gap: float
    """No weights reach an elpd more than this above `elpd`."""

    @property
    def elpd(self) -> float:
        return float(self.pointwise.sum())

    @property
    def certified(self) -> bool:
        return self.gap <= CERTIFIED_GAP * len(self.pointwise)


def stacking_weights(pointwise: Floats) -> Stacking:
    """Stack models from their pointwise elpd (observations, models), which may hold -inf."""
    peak = _best_per_observation(pointwise)
    first, position = distinct_columns(pointwise)
    density = np.exp(pointwise[:, first] - peak[:, None])
    weights = np.full(len(first), 1 / len(first))
    for _ in range(_MOST_STEPS):
        relative = density / (density @ weights)[:, None]
        if relative.mean(axis=0).max() - 1 <= _AIMED_GAP:
            break
        direction = _newton_target(relative) - weights
        step = _step_length(relative @ direction - direction.sum())
        if step == 0:
            break
        weights = weights + step * direction

    weights /= weights.sum()
    mixed = density @ weights
    # By Jensen's inequality, the mean gain of any weights is at most the log of the top gradient.
    gap = len(mixed) * np.log(((1 / mixed) @ density).max() / len(mixed))
    shared = (weights / np.bincount(position))[position]
    return Stacking(shared, np.log(mixed) + peak, max(float(gap), 0.0))


def _best_per_observation(pointwise: Floats) -> Floats:
    peak = pointwise.max(axis=1).astype(np.float64)
    if not np.isfinite(peak).all():
        row = int(np.argmin(np.isfinite(peak)))
        if peak[row] == -np.inf:
            raise InputError(f"Every model gives observation {row + 1} a density of zero.")
        model = int(np.argmax(pointwise[row]))
        raise InputError(
            f"The log density of observation {row + 1} under model {model + 1} is {peak[row]}."
        )
    return np.asarray(peak)


def _newton_target(relative: Floats) -> Floats:
    """The weights that maximise the objective's quadratic approximation.

    They minimise |(relative - 2) w| on the simplex. That norm is homogeneous in w, so a soft row
    for the sum gives the exact answer up to scale (Wang, 2007).

    To second order log(u) = 1/2 - (u - 2)^2 / 2 near u = 1, and here u = relative @ w.
    """
    from scipy.optimize import nnls  # A fifth of a second that runs without stacking save.

    observations, models = relative.shape
    system = np.ones((observations + 1, models))
    system[:-1] = (relative - 2) / np.sqrt(observations)
    wanted = np.zeros(observations + 1)
    wanted[-1] = 1
    solution = nnls(system, wanted, maxiter=30 * models)[0]
    return np.asarray(solution / solution.sum())


def _step_length(change: Floats) -> float:
    """Backtrack along a direction that multiplies each mixed density by 1 + step x `change`.

    The step is halved until it gains a tenth of what the slope promises (Armijo's rule).
    """
    slope = change.sum()
    if slope <= 0:
        return 0.0
    # Newton's method only doubles a density per step, so none is allowed to collapse.
    step = _LARGEST_FALL / max(-float(change.min()), _LARGEST_FALL)
    while np.log1p(step * change).sum() < 0.1 * step * slope and step > 1e-12:
        step /= 2
    return step
