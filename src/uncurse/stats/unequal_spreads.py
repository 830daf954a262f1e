"""Where two groups differ in spread, so that shuffles misjudge Welch's t.

A shuffle mixes the groups' rows, and so gives both one spread. But if a small group is the noisy
one, its few rows alone set the standard error, and the real t has longer tails than any shuffle's.
The largest of many such statistics lies far out in those tails.

Outcomes are in rows throughout, and gaps are NaN.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri, softmax

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.codes import partition
from uncurse.stats.student import one_sided, two_sided

_EVIDENT = 0.01
_MATTERS = 1.3
"""The ratio of spreads below which shuffles are as good as right."""
_SOME_OUTCOMES = 0.1
_NODES = np.linspace(-3, 3, 31)
_TS = np.append(0, np.geomspace(0.05, 1e4, 100))
"""Where tails are tabulated."""


@dataclass(frozen=True)
class Rescaled:
    values: Floats
    """Residuals in units of their own group's deviation, which are fit to be shuffled."""
    share: Floats
    """By outcome, the first group's part in the variance of the real difference."""
    count: Floats
    """(2, outcomes): the values in each group."""

    def as_shuffled(self, t: Floats) -> Floats:
        """The t that is as rare among shuffles as each real one is."""
        rarity, matched = _rarity(np.abs(t), self.share, self.count), np.empty(len(t))
        # Counts within a tenth of each other share a table, which gaps would otherwise multiply.
        rough = np.round(np.log(self.count) / np.log(1.1)).astype(np.int64)
        for at in partition(list(rough), len(t)):
            count = np.median(self.count[:, at], axis=1)
            matched[at] = np.interp(rarity[at], _rarity(_TS, count[1] / count.sum(), count), _TS)
        return np.asarray(np.sign(t) * matched)

    def as_real(self, t: Floats) -> Floats:
        """The reverse, for a typical outcome."""
        count = np.median(self.count, axis=1)
        shuffled, real = (
            _rarity(_TS, share, count) for share in (count[1] / count.sum(), np.median(self.share))
        )
        return np.asarray(np.sign(t) * np.interp(np.interp(np.abs(t), _TS, shuffled), real, _TS))


def rescaled_if_unequal(residuals: Floats, treated: Bools) -> Rescaled | None:
    """`residuals` are about the fitted means. Every outcome has two values in each group.

    Spreads differ if Brown and Forsythe's test finds it for the rows' average distances from their
    group's median, or for many single outcomes.
    """
    sides = residuals[:, treated], residuals[:, ~treated]
    count = np.array([(~np.isnan(side)).sum(axis=1) for side in sides])
    middles = np.array([medians(side) for side in sides])
    sizes = np.abs(residuals - middles[1 - treated].T) * np.sqrt(count / (count - 1))[1 - treated].T
    sizes /= np.maximum(np.nanmean(sizes, axis=1, keepdims=True), 1e-300)
    known = ~np.isnan(sizes)
    by_row = np.nansum(sizes, axis=0) / np.where(known.any(axis=0), known.sum(axis=0), np.nan)
    overall = _differ(by_row[None], treated, _EVIDENT)[0]
    if not overall and _differ(sizes, treated, _EVIDENT / 10).mean() < _SOME_OUTCOMES:
        return None
    variance = np.array([np.nansum(side**2, axis=1) for side in sides]) / (count - 1)
    variance = np.maximum(variance, 1e-12 * variance.max(axis=0) + 1e-150)
    # An outcome that is constant within groups has no spread to rescale, and any values will do.
    values = residuals / np.sqrt(variance)[1 - treated].T + 1e-9 * treated
    variance /= variance.max(axis=0)
    # A t is largest when its noisy group looked quiet by luck, which also overstates its degrees
    # of freedom. So it gets no more than the outcomes' typical spreads imply.
    own, typical = (each / count for each in (variance, np.median(variance, axis=1, keepdims=True)))
    parts = np.where(_satterthwaite(own, count) < _satterthwaite(typical, count), own, typical)
    return Rescaled(values, parts[0] / parts.sum(axis=0), count)


def medians(values: Floats) -> Floats:
    """NumPy's own is slow where there may be gaps."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([count - 1, count]) // 2, axis=1)
    return np.asarray(middle.mean(axis=1))


def _differ(sizes: Floats, treated: Bools, alpha: float) -> Bools:
    sides = sizes[:, treated], sizes[:, ~treated]
    count = np.array([(~np.isnan(side)).sum(axis=1) for side in sides])
    mean = np.array([np.nanmean(side, axis=1) for side in sides])
    free = count.sum(axis=0) - 2
    within = np.nansum((sizes - mean[1 - treated].T) ** 2, axis=1) / free
    t = (mean[0] - mean[1]) / np.sqrt(within * (1 / count).sum(axis=0) + 1e-20)
    # Two rows lie equally far from their mean, so the tiniest groups' sizes would seem certain.
    large = (mean.max(axis=0) > _MATTERS * mean.min(axis=0)) & (free > 4)
    return np.asarray(large & (two_sided(t, free) < alpha))


def _satterthwaite(variance_of_mean: Floats, count: Floats) -> Floats:
    spread = (variance_of_mean**2 / (count - 1)).sum(axis=0)
    return np.asarray(variance_of_mean.sum(axis=0) ** 2 / spread)


def _rarity(t: Floats, share: Floats | float, count: Floats) -> Floats:
    """The normal deviate that is as rare as Welch's `t` is in normal groups of these counts.

    With a and b degrees of freedom, the first group's `share` w, and B ~ Beta(a / 2, b / 2),

        Welch's t = Student's t on a + b degrees / sqrt((a + b) (w B / a + (1 - w) (1 - B) / b)).

    The mean over B is a trapezoid rule in its log odds. Satterthwaite's approximation would not do:
    far out it gives shuffles tails that are too long, and so makes real statistics look rare.
    """
    a, b = (np.asarray(each)[..., None] - 1 for each in count)
    odds = np.log(a / b) + np.sqrt(2 / a + 2 / b) * np.sinh(_NODES)
    first, second, w = expit(odds), expit(-odds), np.asarray(share)[..., None]
    weights = softmax(a / 2 * np.log(first) + b / 2 * np.log(second) + np.log(np.cosh(_NODES)), -1)
    scale = np.sqrt((a + b) * (w * first / a + (1 - w) * second / b))
    tail = np.vecdot(weights, one_sided(t[:, None] * scale, a + b))
    return np.asarray(-ndtri(np.clip(tail, 1e-300, 0.5)))
