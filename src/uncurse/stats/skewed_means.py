"""Where values are skewed, so that flipping signs or shuffling misjudges t.

A sample that happens to lack its long tail has both a mean that is too far the other way and too
small a spread. So t is far too large against the skew, and the largest of many lies just there.

With skewness g, the deviation that goes with a mean at distance d is about s + g d / 2. Summing the
distance in those units stabilises the variance (compare Hall, 1992):

    t becomes t log(1 + r) / r,    r = g |t| / sqrt(n).

The sample's own g will not do: it comes from the tail, which is just what the samples that matter
lack. The L-skewness u (Hosking, 1990) shows in the bulk too, so g = (11 + 80 / n) u^1.5 stands in.
That curve is fitted, to lose the least power while log-normal, gamma and zero-inflated values keep
their level: see `benchmarks/adjust_levels.py skews` and `uneven`.

Outcomes are in rows throughout, and gaps are NaN.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit, stdtrit

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.unequal_spreads import medians

_ONE_SIDED = 2.5
"""Against the skew, a two-sided test can also spend the error rate that its other side leaves."""
_FEW_OUTCOMES = 10
_LONG_TAILS, _LONG_SAMPLES = (0.45, 0.7), (30, 200)
"""Over these ranges of u and n, one sample's g doubles. From a log-normal's sigma of 1 to 1.5, u
rises by a third and the skewness fivefold, which tells once a sample reaches into that tail."""


def symmetric_t(differences: Floats, null: float = 0.0, one_sided: bool = False) -> Floats:
    """The t that would be as rare in a symmetric sample, or NaN where it needs no change.

    `differences` are values less `null`, two or more for each outcome.
    """
    values = differences / np.nanmax(np.abs(differences), axis=1, keepdims=True)
    count, mean = (~np.isnan(values)).sum(axis=1), np.nanmean(values, axis=1)
    t = mean / np.maximum(np.nanstd(values, axis=1, ddof=1), 1e-12) * np.sqrt(count)
    shape, side = _Shape.of(values), -np.sign(t)
    u = shape.pooled(side)
    longer = np.interp(u, _LONG_TAILS, [0, 1]) * np.interp(count, _LONG_SAMPLES, [0, 1])
    reach = (1 + longer) * shape.skewness(u, side, one_sided) / np.sqrt(count)
    # Wins, losses and ties are symmetric if their mean is zero: any skew is the effect itself.
    signs = ~(np.abs(values - np.sign(values)) > 1e-9).any(axis=1)
    found = _lessened(t, reach * ~signs)
    outcomes = np.round(differences + null, 9)
    if 0 < null < 1 and null != 0.5:
        rates = (np.isin(outcomes, (0, 1)) | np.isnan(outcomes)).all(axis=1)
        exact = _binomial_t(np.nansum(outcomes[rates], axis=1), count[rates], null)
        found[rates] = np.sign(t[rates]) * np.minimum(exact, np.abs(t[rates]))
    elif null and null != 0.5:
        # Rows without a single sale say nothing of how large one is.
        found[~np.nan_to_num(outcomes).any(axis=1)] = 0
    return np.asarray(found)


def even_t(t: Floats, residuals: Floats, treated: Bools, one_sided: bool) -> Floats:
    """The Welch's `t` that would be as rare if the groups had one spread, or NaN for no change.

    If the n1 treated rows make up the share w of a difference's variance, its skewness is

        g (w^1.5 / sqrt(n1) - (1 - w)^1.5 / sqrt(n2)).

    Shuffles have that of w = n2 / (n1 + n2), and t is lessened for the rest. A noisy group looks
    quiet when it lacks its tail, so w comes from the spreads on the short side of the medians.
    """
    sides = [
        each - medians(each)[:, None] for each in (residuals[:, treated], residuals[:, ~treated])
    ]
    count = np.array([(~np.isnan(each)).sum(axis=1) for each in sides])
    size = np.array([np.nanmean(np.abs(each), axis=1) for each in sides]).clip(1e-300)
    shape = _Shape.of(np.hstack([sides[0] / size[0, :, None], sides[1] / size[1, :, None]]))
    reach = np.zeros(len(t))
    skewed = (shape.excess.mean() > 0) | (shape.excess > 2 * np.log(len(t)) * shape.noise)
    if not skewed.any():
        return reach * np.nan
    offset = np.array([np.nanmean(each, axis=1) for each in sides])

    def skewness(log_ratio: Floats | float) -> Floats:
        odds = 2 * log_ratio + np.log(count[1] / count[0])
        return np.asarray(
            np.sqrt(expit(odds) ** 3 / count[0]) - np.sqrt(expit(-odds) ** 3 / count[1])
        )

    for side in (1, -1):
        # Mostly the short side's distances: where most values are zero, it has none.
        own = np.subtract(*np.log(size - 0.9 * side * offset))
        g = shape.skewness(side * shape.u, side, one_sided)
        weights = (shape.excess * (side * shape.u > 0)).clip(0) + 1e-9
        of_skewed = np.quantile(own, 0.5, weights=weights, method="inverted_cdf")
        # An outcome's ratio may be its own, that of all, or that of those with a tail on this side.
        # Among many outcomes each is partly chance or bias, which comes off it. The factors allow
        # for the ratios' errors: a lone outcome has no others to go by.
        ratios = (
            (own, 0.7, 1 + 3 / np.sqrt(len(t))),
            (np.median(own), 0.2, 2),
            (of_skewed, 0.5, 2),
        )
        many = np.log(max(len(t) / _FEW_OUTCOMES, 1)) * (1 / count).sum(axis=0)
        for log_ratio, doubt, factor in ratios:
            evident = np.sign(log_ratio) * (np.abs(log_ratio) - doubt * np.sqrt(many)).clip(0)
            rest = -side * np.sign(t) * (skewness(evident) - skewness(0.0))
            reach = np.maximum(reach, factor * rest * g)
    return _lessened(t, reach * skewed)


def _lessened(t: Floats, reach: Floats) -> Floats:
    """`reach` is the skewness of the mean to allow for, g / sqrt(n)."""
    r = np.where((reach > 1e-9) & np.isfinite(t) & (t != 0), reach * np.abs(t), np.nan)
    return np.asarray(t * np.log1p(r) / r)


class _Shape(NamedTuple):
    """By outcome."""

    n: Floats
    u: Floats
    noise: Floats
    """The variance of u in normal samples."""
    moment: Floats
    """The ordinary skewness."""

    @classmethod
    def of(cls, values: Floats) -> "_Shape":
        """u = 3 (b2 / b1 - 1) for centred values in rising order, where b1 and b2 weigh the value
        of rank i by i / (n - 1) and by i (i - 1) / ((n - 1) (n - 2))."""
        count = (~np.isnan(values)).sum(axis=1)
        centred = np.nan_to_num(np.sort(values - np.nanmean(values, axis=1, keepdims=True)))
        centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
        rank, n = np.arange(float(values.shape[1])), np.maximum(count, 3.0)
        first, second = centred @ rank, centred @ (rank * (rank - 1)) / (n - 2)
        u = np.where((count > 2) & (first > 0.1), 3 * (second / np.maximum(first, 0.1) - 1), 0)
        squares = centred * centred
        moment = np.vecdot(squares, centred) / n / (squares.sum(axis=1) / n + 1e-100) ** 1.5
        return cls(n, u.clip(-1, 1).round(9), 0.1866 / n + 0.8 / n**2, moment)

    @property
    def excess(self) -> Floats:
        """How far u squared is beyond chance."""
        return self.u**2 - 2.25 * self.noise

    def pooled(self, side: Floats) -> Floats:
        """The u towards `side`: about that of all that lean so, unless its own rules that out."""
        up, down = (self.excess[at].sum() / max(at.sum(), 1) for at in (self.u > 0, self.u < 0))
        shared, own = 0.92 * np.sqrt(np.where(side > 0, up, down).clip(0)), side * self.u
        return np.asarray(np.maximum(own, np.minimum(shared, own + 4 * np.sqrt(self.noise))))

    def skewness(self, u: Floats, side: Floats | int, one_sided: bool) -> Floats:
        """The g to allow for a long tail on `side`, which is 1 or -1, given the `u` towards it."""
        u = u.clip(0)
        # u ends at 1, however rare the events are that make up a mean. The third moment goes on,
        # but a few events understate it.
        moment = side * self.moment * (10 * np.abs(self.moment) / np.sqrt(self.n)).clip(1, 3)
        g = np.maximum((11 + 80 / self.n) * u**1.5, u**2 * moment)
        return np.asarray(g * (_ONE_SIDED if one_sided else 1))


def _binomial_t(events: Floats, count: Floats, rate: float) -> Floats:
    """Yes or no has a known skew, even where a sample without events shows none."""
    tail = np.minimum(bdtr(events, count, rate), bdtr(count - events, count, 1 - rate))
    return np.asarray(-stdtrit(count - 1, np.clip(tail, 1e-100, 0.5)))
