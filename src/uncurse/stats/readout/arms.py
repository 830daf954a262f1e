"""Each arm's value and its variance, from the moments of independent units.

A metric is a ratio of sums, R = sum(y) / sum(d); for a plain mean d = 1. By the delta method it
errs as the mean of y - R d does, divided by the mean of d. Two adjustments may apply.

Covariates x (CUPED; Deng, Xu, Kohavi and Walker, 2013): y becomes y - theta'(x - mean x), where
theta is the regression of y - R d on x within arms. Randomisation gives x one mean in all arms.

Strata, such as days with different splits: the ratios of the (arm, stratum) bins are fitted as
arm + stratum by least squares, weighted by sum(d), so that arms are compared within strata only.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.codes import combined, partition
from uncurse.stats.readout.moments import Moments, sums_by

_MOST_SHARED = 0.9
"""The largest share of a contrast's variance that is booked to the reference arm."""


@dataclass(frozen=True)
class Bins:
    """Moments by arm and stratum. Arms are numbered across all groups; strata within each."""

    moments: Moments
    arm: Ints
    stratum: Ints

    def take(self, chosen: Ints | Bools) -> "Bins":
        return Bins(self.moments.take(chosen), self.arm[chosen], self.stratum[chosen])

    def joined(self, stratum: Ints) -> "Bins":
        """With these strata in place of their own, and one bin for each arm and stratum."""
        span = int(stratum.max(initial=0)) + 1
        keys, target = np.unique(self.arm * span + stratum, return_inverse=True)
        return Bins(self.moments.merged(target, len(keys)), keys // span, keys % span)


class ArmValues(NamedTuple):
    """By arm. One without data has the value NaN."""

    raw: Floats
    """The plain ratio of its totals."""
    value: Floats
    variance: Floats
    """A contrast with the group's reference arm has the sum of the two arms' variances."""
    units: Floats
    numerator: Floats
    denominator: Floats


def arm_values(
    bins: Bins,
    group: Ints,
    reference: Ints,
    numerator: int = 1,
    denominator: int = 0,
    covariates: Floats | None = None,
) -> ArmValues:
    """`group` is by arm and `reference` by group. `covariates` (terms, columns) combines columns.

    Each arm and stratum has at most one bin, and every arm with data is linked to its reference.
    """
    arms, arm, moments = len(group), bins.arm, bins.moments
    y, d, count = moments.total[:, numerator], moments.total[:, denominator], moments.count
    units, top, bottom = (sums_by(arm, each, arms) for each in (count, y, d))
    raw = top / np.where(bottom != 0, bottom, np.nan)
    divisor = np.where(bottom != 0, bottom, np.inf)
    # Each bin's residual as a combination of the columns, (bins, columns).
    combination = np.zeros(moments.total.shape)
    combination[:, numerator] = 1
    if covariates is not None:
        linear = combination.copy()
        linear[:, denominator] -= np.nan_to_num(raw)[arm]
        slopes = _slopes(moments, linear, covariates, group[arm], len(reference))[group[arm]]
        place = np.unique(group[arm] * (bins.stratum.max() + 1) + bins.stratum, return_inverse=True)
        expected = moments.merged(place[1], len(place[0])).means()[place[1]] * count[:, None]
        y = y - np.vecdot(slopes, moments.total - expected)
        combination -= slopes

    value = sums_by(arm, y, arms) / divisor
    fitted, fits = value[arm], []
    for at in partition([group[arm]], len(arm)) if bins.stratum.any() else ():
        if np.ptp(bins.stratum[at]):
            fit = TwoWay(arm[at], bins.stratum[at], d[at])
            value[fit.arms], fitted[at] = fit.solve(y[at])
            fits.append((at, fit))
    combination[:, denominator] -= fitted
    squares = np.einsum("bc,bce,be->b", combination, moments.scatter, combination)
    misfit = y - fitted * d
    misfit[np.abs(misfit) < 1e-13 * np.abs(y)] = 0
    squares = np.maximum(squares, 0) + misfit**2 / np.where(count > 0, count, np.inf)
    squares *= (units / np.maximum(units - 1, 1))[arm]
    if covariates is not None:
        spare = sums_by(group, np.maximum(units - 1, 0), len(reference))[group[arm]]
        squares *= spare / np.maximum(spare - len(covariates), 1)
    variance = sums_by(arm, squares, arms) / divisor**2
    for at, fit in fits:
        spare = count[at].sum() - len(fit.arms)
        restored = squares[at] * spare / max(spare - fit.shares.shape[1] + 1, 1)
        variance[fit.arms] = fit.variances(restored, int(reference[group[fit.arms[0]]]))
    return ArmValues(raw, np.where(np.isnan(raw), np.nan, value), variance, units, top, bottom)


def _slopes(moments: Moments, linear: Floats, terms: Floats, group: Ints, groups: int) -> Floats:
    """Each group's theta as a combination of the columns, (groups, columns)."""
    gram = terms @ sums_by(group, moments.scatter, groups) @ terms.T
    cross = sums_by(group, np.einsum("bce,be->bc", moments.scatter, linear), groups) @ terms.T
    scale = np.sqrt(np.maximum(np.einsum("gtt->gt", gram), 0))
    scale[scale == 0] = np.inf
    # As correlations, so that a covariate's unit does not decide whether it counts as redundant.
    inverse = np.linalg.pinv(gram / scale[:, :, None] / scale[:, None], 1e-10, hermitian=True)
    return np.asarray((np.einsum("gtu,gu->gt", inverse, cross / scale) / scale) @ terms)


class TwoWay:
    """The weighted fit of arm + stratum to one group's bins.

    With weights W (arms, strata) and a_k arm k's shares over the strata, eliminating the arms
    leaves M g = sum_b (e_s - a_k) y_b for the strata's effects g, where M = diag(W'1) - W'a and
    e_s marks bin b's stratum. Arm k's value at the average stratum is its raw one less
    (a_k - mean a)'g. That is linear in the bins' totals y, which gives its variance.
    """

    def __init__(self, arm: Ints, stratum: Ints, weight: Floats) -> None:
        self.arms, self._row = np.unique(arm, return_inverse=True)
        self._column = np.unique(stratum, return_inverse=True)[1]
        weights = self._table(weight)
        total = weights.sum(axis=1)
        self._inverse_total = 1 / np.where(total != 0, total, np.inf)
        self.shares = weights * self._inverse_total[:, None]
        self._average = weights.sum(axis=0) / (total.sum() or 1)
        normal = np.diag(weights.sum(axis=0)) - weights.T @ self.shares
        # The effects are fixed only up to a constant, which the added terms pin down.
        normal += total.sum() / len(normal) ** 2 * (1 + 1e-10 * np.eye(len(normal))) + 1e-300
        self._leverage = np.linalg.solve(normal, (self.shares - self._average).T).T
        self._normal = normal

    def _table(self, values: Floats) -> Floats:
        table = np.zeros((len(self.arms), self._column.max() + 1))
        table[self._row, self._column] = values
        return table

    def solve(self, total: Floats) -> tuple[Floats, Floats]:
        """Each arm's value, and each bin's fitted ratio."""
        totals = self._table(total)
        by_arm = totals.sum(axis=1)
        effects = np.linalg.solve(self._normal, totals.sum(axis=0) - by_arm @ self.shares)
        effects -= self._average @ effects
        value = by_arm * self._inverse_total - self.shares @ effects
        return value, value[self._row] + effects[self._column]

    def variances(self, of_totals: Floats, reference: int) -> Floats:
        """Quasi-variances (Firth and de Menezes, 2004), exact for contrasts with the reference."""
        bins, shares, leverage = self._table(of_totals), self.shares, self._leverage
        by_arm = bins.sum(axis=1)
        own = by_arm * self._inverse_total**2
        centred = bins - by_arm[:, None] * shares
        with_effects = centred * self._inverse_total[:, None]
        of_effects = np.diag(bins.sum(axis=0)) - bins.T @ shares - shares.T @ centred
        base = int(np.searchsorted(self.arms, reference))
        others = (self.arms != reference) & (self._inverse_total != 0)
        if base == len(self.arms) or self.arms[base] != reference or not others.any():
            return np.asarray(own)
        gap, link = leverage - leverage[base], with_effects - with_effects[base]
        contrast = own + own[base] - 2 * np.vecdot(gap, link) + np.vecdot(gap @ of_effects, gap)
        contrast = np.maximum(contrast, 0)
        shared = min(own[base], _MOST_SHARED * contrast[others].min())
        return np.asarray(
            np.where(self.arms == reference, shared, np.maximum(contrast - shared, 0))
        )


def imbalance(bins: Bins, terms: Floats, group: Ints, within: Bools) -> float:
    """The smallest p-value of the covariates' differences between arms, times their number."""
    bins = bins.joined(bins.stratum * within[group[bins.arm]])
    place = combined(group[bins.arm], bins.stratum)
    joined = bins.moments.merged(place, int(place.max()) + 1)
    inside, overall = (
        np.einsum("tc,ce,te->t", terms, each.scatter.sum(axis=0), terms)
        for each in (bins.moments, joined)
    )
    statistic = joined.count.sum() * (1 - inside[overall > 0] / overall[overall > 0])
    df = max(len(place) - len(joined.count), 1)
    return float(chdtrc(df, max(statistic.max(initial=0), 0)) * len(terms))
