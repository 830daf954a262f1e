"""The default errors, which allow for an estimate that rests on a few noisy rows or clusters.

One pattern makes a linear regression's classical errors too small: larger noise in the rows that
weigh most on the estimate. No test decides that, since one would miss just when few rows weigh
much. The classical variance stands unless the unbiased robust one, HC2, is materially larger: the
rule of the larger error (Angrist and Pischke, 2009), with a margin. HC3 then takes its place, on
degrees of freedom after Bell and McCaffrey (2002).

With f the part of the focal column that the other terms leave, of length 1, e the residuals, and k
what the fixed effect leaves of a row's noise, the focal term's leverage is h = f^2 / k, and

    HC2 = sum h e^2 / (1 - h),    HC3 = sum h e^2 / (1 - h)^2,    df = 1 / sum(f^2 h) - 1.

The other terms' leverage is taken as even over the rows, so it cancels against the classical's.
"""

from typing import NamedTuple

import numpy as np

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.multiverse.bases import dots
from uncurse.stats.multiverse.groups import Groups
from uncurse.stats.student import critical_value

_MATTERS = 1.2
"""A variance that is understated by less takes a 5% test to 7% at worst."""
_MOST_LEVERAGE = 0.5
"""Beyond this a row mostly fits itself, and its residual cannot tell its noise from the effect."""
_NO_LEVERAGE = 1e-6
_VALUES_AT_ONCE = 2**16


class Unevenness(NamedTuple):
    found: Bools
    ratio: Floats
    """The HC3 variance over the classical one."""
    df: Floats


class CheckedClusters(Groups):
    """Clusters whose errors allow for the few of them that may carry the estimate."""

    def jackknife(self, influence: Floats, shares: Floats, nested: bool) -> tuple[Floats, Floats]:
        """The variance from leaving out each cluster, and its degrees of freedom.

        A cluster has the leverage h, the sum of its rows' `shares` (fits, rows) of the information,
        and the leverage s of its size on the intercept, unless a fixed effect is `nested` in it.
        Leaving it out moves the estimate by about its influence over (1 - h) (1 - s). The degrees
        are the effective number of clusters, 1 / sum h^2 (Carter, Schnepel and Steigerwald, 2017).

        A cluster with most of the leverage, such as the only treated one, fits its own noise. So
        the others' variance for each unit of leverage stands for it (Conley and Taber, 2011),
        wherever that gives the wider interval.
        """
        leverage, size = self.sums(shares), (not nested) * self.sizes / len(self.codes)
        moves = self.sums(influence) / (_left(leverage) * _left(size))
        df = np.minimum(1 / dots(leverage, leverage), max(self.count - 1, 1))
        variance = dots(moves, moves) * (self.count - 1) / self.count
        lone = np.flatnonzero(leverage.max(axis=1) > _MOST_LEVERAGE)
        if len(lone):
            others = leverage[lone] <= _MOST_LEVERAGE
            rest, moves = leverage[lone] * others, moves[lone] * others
            total = np.maximum(rest.sum(axis=1), 1e-300)
            borrowed = np.where(total > _NO_LEVERAGE, dots(moves, moves) / total, 0)
            its_df = np.maximum(total**2 / np.maximum(dots(rest, rest), 1e-300) - 1, 1)
            own_reach, reach = critical_value(0.05, np.array([df[lone], its_df])) ** 2
            wider = borrowed * reach > variance[lone] * own_reach
            variance[lone[wider]], df[lone[wider]] = borrowed[wider], its_df[wider]
        return variance, df


def _left(leverage: Floats) -> Floats:
    return 1 - np.minimum(leverage, _MOST_LEVERAGE)


def unevenness(focal: Floats, residuals: Floats, axes: Floats, absorbed: Groups) -> Unevenness:
    """`focal`, of length 1, and `residuals` are (fits, coordinates) on the orthonormal `axes`."""
    rows = axes.shape[1]
    # A fixed effect shrinks the residuals of its small levels, and leaves a lone row none.
    kept = 1 - 1 / absorbed.sizes[absorbed.codes]
    restoring = (kept > 0) / np.maximum(kept, 0.5)
    sums = np.zeros((3, len(focal)))
    step = max(_VALUES_AT_ONCE // len(focal), 64)
    for start in range(0, rows, step):
        part = slice(start, start + step)
        weights, squares = np.square(focal @ axes[:, part]), np.square(residuals @ axes[:, part])
        leverage = weights * restoring[part]
        left = _left(leverage)
        squares /= left
        sums += dots(leverage, squares), dots(leverage, squares / left), dots(leverage, weights)
    classical = np.maximum(dots(residuals, residuals), 1e-300) / max(rows - absorbed.count - 1, 1)
    df = np.maximum(1 / np.maximum(sums[2], 1e-300) - 1, 1)
    return Unevenness(sums[0] > _MATTERS * classical, sums[1] / classical, df)
