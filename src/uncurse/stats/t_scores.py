"""t statistics of many outcomes under many arrangements, by matrix products.

A test needs only their order. So each kind gives a *key*: the signed square of a number that rises
with t in the same way for every outcome, and that is cheaper and safer to compute than t.

Outcomes are centred and scaled to a mean square of 1, which no arrangement changes. So for n rows,
of which n1 are marked and n2 are not, Student's t depends only on the sum s over the marked rows:

    key = s^2 (1 / n1 + 1 / n2) (n - 2) / n,    t^2 = key / (1 - key / (n - 2)).

All sums come from one product, (outcomes, rows) @ (rows, arrangements). Where an outcome has gaps
the counts vary too, and the key is t^2 / (1 + t^2).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.codes import partition

_ZERO_VARIANCE = 1e-13
"""A variance within groups below this share of the whole is rounding, and t is infinite."""
_LEAST_VARIANCE = 1e-9
"""Keeps a key finite where an outcome is constant within every stratum."""


@dataclass(frozen=True)
class _GappedVariance:
    """A term that is no plain sum: where a stratum has gaps, each arrangement marks another share
    of its values. It is indexed and multiplied like the matrix that it stands for.
    """

    plain: Floats
    """The term of the strata in which an outcome has no gap."""
    own: Floats
    known: Bools
    strata: list[Ints]
    """The rows of each stratum with a gap."""

    def __getitem__(self, outcomes: Ints | slice) -> "_GappedVariance":
        return replace(
            self, plain=self.plain[outcomes], own=self.own[outcomes], known=self.known[outcomes]
        )

    def __matmul__(self, marks: Floats) -> Floats:
        total = self.plain @ marks
        for rows in self.strata:
            gapped = np.flatnonzero(~self.known[:, rows].all(axis=1))
            known, own = self.known[np.ix_(gapped, rows)], self.own[np.ix_(gapped, rows)]
            share = known / np.maximum(known.sum(axis=1, keepdims=True), 1) @ marks[rows]
            marked = own @ marks[rows]
            total[gapped] += marked + share * (share * own.sum(axis=1, keepdims=True) - 2 * marked)
        return total


@dataclass(frozen=True)
class Scores:
    """What a permutation test needs of a statistic."""

    terms: tuple[Floats | _GappedVariance, ...]
    """Matrices of outcomes by rows, to be summed under each arrangement."""
    totals: Floats
    """Outcomes by constants, for `key`."""
    key: Callable[[list[Floats], Floats, bool], Floats]
    """From the sums, the totals and whether to keep the sign. It may overwrite the sums."""
    curvature: float
    """t squared is key / (1 - curvature * key)."""

    def t(self, keys: Floats) -> Floats:
        """The t statistics that these keys stand for."""
        size = np.abs(keys)
        rest = 1 - self.curvature * size
        with np.errstate(divide="ignore"):
            return np.asarray(
                np.sign(keys) * np.sqrt(size / np.where(rest > _ZERO_VARIANCE, rest, 0))
            )


def two_group_scores(centred: Floats, marked: Bools, welch: bool) -> Scores:
    """For the marked rows, which are the fewer, less the others. Outcomes are in rows.

    Welch's variance is v1 / n1 + v2 / n2. With q the marked rows' sum of squares, that is

        q / (n1 (n1 - 1)) + (n - q) / (n2 (n2 - 1)) - a multiple of s^2.

    The key divides by the first two terms, and `curvature` restores the last. In equal groups
    Welch's t is Student's.
    """
    known = ~np.isnan(centred)
    values = _unit_variance(centred)
    rows, first = len(marked), int(marked.sum())
    second = rows - first
    if not known.all():
        totals = np.column_stack([known.sum(axis=1), (values**2).sum(axis=1)])
        terms = (values, values**2, known.astype(np.float64))
        return Scores(terms, totals, _gapped_welch if welch else _gapped_student, 1.0)
    nothing, inverse = np.empty((len(values), 0)), 1 / first + 1 / second
    if not welch or first == second:
        scale = np.sqrt(inverse * (rows - 2) / rows)
        return Scores((values * scale,), nothing, _plain, 1 / (rows - 2))
    own, other = 1 / (first * (first - 1)), 1 / (second * (second - 1))
    # Welch's variance before the group means are taken out is one sum over the marked rows.
    variance = ((own - other) * values**2 + other * rows / first) / inverse**2
    return Scores((values, variance), nothing, _ratio, (own / first + other / second) / inverse**2)


def stratified_scores(centred: Floats, marked: Bools, strata: Ints) -> Scores:
    """For the marked rows less the others within strata, with no variance assumed equal.

    The statistic is the sum of (marked - share) * value, where the share of marked rows is the
    stratum's, among those with a value. In strata of two it is a paired t.
    """
    values, known = _unit_variance(centred), ~np.isnan(centred)
    sizes = np.bincount(strata)
    count, total = (
        np.array([np.bincount(strata, row) for row in each])[:, strata]
        for each in (known, values**2)
    )
    # Centring spreads a noisy row's variance over its stratum. This is unbiased for each row's own.
    own = (count * values**2 - total / np.maximum(count - 1, 1)) / np.maximum(count - 2, 1)
    free = max(len(strata) - len(sizes), 2)
    own = np.where(count > 2, own, 2 * values**2) * known * free / (free - 1)
    whole, share = count == sizes[strata], (np.bincount(strata, marked) / sizes)[strata]
    unmarked = ((own * whole) @ share**2 + _LEAST_VARIANCE)[:, None] / marked.sum()
    plain = (1 - 2 * share) * own * whole + unmarked
    gapped = [rows for rows in partition([strata], len(strata)) if not whole[:, rows[0]].all()]
    variance = _GappedVariance(plain, own, known, gapped) if gapped else plain
    return Scores((values, variance), np.empty((len(values), 0)), _ratio, 1 / (free - 1))


def one_sample_scores(differences: Floats) -> Scores:
    """For the mean against zero. Outcomes are in rows, and sums are taken with signs.

    Flipping signs leaves the sum of squares at n. For the signed mean m, t^2 = (n - 1) m^2 / (1 -
    m^2).
    """
    count = (~np.isnan(differences)).sum(axis=1, keepdims=True)
    values = _unit_variance(differences)
    rows = differences.shape[1]
    if (count < rows).any():
        return Scores((values / count,), count.astype(np.float64), _gapped_mean, 1.0)
    nothing = np.empty((len(values), 0))
    return Scores((values * np.sqrt(rows - 1) / rows,), nothing, _plain, 1 / (rows - 1))


def centred_within(values: Floats, strata: Ints) -> Floats:
    """Each outcome (a row) less its mean in the stratum, which no relabelling changes."""
    order, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    starts = np.cumsum(sizes) - sizes
    # Taking a member off first leaves exact zeros where an outcome is constant.
    values = values - np.fmin.reduceat(values[:, order], starts, axis=1)[:, strata]
    sums = np.add.reduceat(np.nan_to_num(values)[:, order], starts, axis=1)
    counts = np.add.reduceat(~np.isnan(values)[:, order], starts, axis=1, dtype=np.int64)
    return np.asarray(values - (sums / np.maximum(counts, 1))[:, strata])


def ranks(values: Floats) -> Floats:
    """Ranks along each row, from 1. Ties share their mean rank, and gaps stay gaps."""
    order = values.argsort(axis=1)
    rising = np.take_along_axis(values, order, axis=1)
    opens = np.ones(values.shape, dtype=np.bool_)
    opens[:, 1:] = rising[:, 1:] != rising[:, :-1]
    starts = np.flatnonzero(opens)
    lengths = np.diff(starts, append=values.size)
    shared = np.repeat(starts % values.shape[1] + (lengths + 1) / 2, lengths)
    result = np.empty(values.shape)
    np.put_along_axis(result, order, shared.reshape(values.shape), axis=1)
    return np.where(np.isnan(values), np.nan, result)


def _unit_variance(values: Floats) -> Floats:
    values = values / np.nanmax(np.abs(values), axis=1, keepdims=True)
    values /= np.sqrt(np.nanmean(values**2, axis=1, keepdims=True))
    return np.where(np.isnan(values), 0, values)


def _squared(sums: Floats, signed: bool) -> Floats:
    return np.multiply(sums, np.abs(sums) if signed else sums, out=sums)


def _plain(sums: list[Floats], totals: Floats, signed: bool) -> Floats:
    return _squared(sums[0], signed)


def _ratio(sums: list[Floats], totals: Floats, signed: bool) -> Floats:
    return np.divide(_squared(sums[0], signed), sums[1], out=sums[0])


def _gapped_mean(sums: list[Floats], totals: Floats, signed: bool) -> Floats:
    return _bounded(sums[0], (1 - sums[0] ** 2) / (totals - 1), signed)


def _gapped_welch(sums: list[Floats], totals: Floats, signed: bool) -> Floats:
    """From the marked rows' sum, sum of squares and count. The others' sum is minus theirs."""
    total, squares, first = sums
    second = totals[:, :1] - first
    enough = (first > 1) & (second > 1)
    first, second = np.maximum(first, 2), np.maximum(second, 2)
    variance = (squares - total**2 / first) / (first * (first - 1))
    variance += (totals[:, 1:] - squares - total**2 / second) / (second * (second - 1))
    return _bounded(total * (1 / first + 1 / second) * enough, variance, signed)


def _gapped_student(sums: list[Floats], totals: Floats, signed: bool) -> Floats:
    """The same with a pooled variance."""
    total, _, first = sums
    count = totals[:, :1]
    product = first * (count - first)
    inverse = count / np.maximum(product, 1) * (product > 0)
    variance = (totals[:, 1:] - total**2 * inverse) * inverse / (count - 2)
    return _bounded(total * inverse, variance, signed)


def _bounded(difference: Floats, variance: Floats, signed: bool) -> Floats:
    """A key within 1 of zero, which stays exact where the variance vanishes."""
    whole = difference**2 + np.maximum(variance, 1e-300)
    return np.asarray(_squared(difference, signed) / whole)
