"""Adjusted p-values: reject where they are at most alpha, and the method's error rate is held.

A method is a function of p-values sorted along the last axis and of the family's size, with a line
in `METHODS`. Tests of the family that are not listed count as p-values of 1.

Below, p_(1) <= p_(2) <= ... are the sorted p-values and m is the family's size. The family-wise
error rate (FWER) is the chance of any false rejection, and the false discovery rate (FDR) the
expected share of false ones among the rejections. Every result is capped at 1.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from uncurse.errors import InputError, suggestion
from uncurse.stats.arrays import Floats, Ints

STOREY_LAMBDA = 0.5
"""P-values above this are taken to come from true nulls. Lower is steadier and more
conservative.
"""
_LONG = 2000
"""P-values from which the faster sort repays its set-up."""
_PIECE = 2**15
"""Values handled at once, so that temporary arrays stay in the cache."""


def adjusted(
    p: ArrayLike,
    method: str = "holm",
    *,
    size: int | None = None,
    storey_lambda: float = STOREY_LAMBDA,
) -> Floats:
    """Adjust one family, or each row of a matrix. A missing value stays so, and is not counted.

    `size` is the number of tests in the family, if that is more than are listed.
    """
    if method not in METHODS:
        raise InputError(f"There is no method '{method}'. {suggestion(method, METHODS)}")
    values = np.atleast_1d(np.asarray(p, dtype=np.float64))
    if values.size == 0:
        return values.copy()
    if not (values.min() >= 0 and values.max() <= 1):
        _refuse_out_of_range(values)
        again = partial(adjusted, method=method, size=size, storey_lambda=storey_lambda)
        if values.ndim > 1:
            return np.apply_along_axis(again, -1, values)
        with_gaps, known = values.copy(), ~np.isnan(values)
        with_gaps[known] = again(values[known])
        return with_gaps
    listed = values.shape[-1]
    if size is not None and size < listed:
        raise InputError(f"A family of {size:,} tests cannot hold {listed:,} p-values.")
    size = size or listed
    rule = METHODS[method].rule
    if method == "storey":
        rule = partial(_storey, cut=storey_lambda)
    if not METHODS[method].stepwise:
        return rule(values, size)
    if values.ndim == 1 and listed > _LONG:
        return _long_holm(values, size) if method == "holm" else _long(rule, values, size)
    order = values.argsort(axis=-1)
    result = np.empty(values.shape)
    np.put_along_axis(result, order, rule(np.take_along_axis(values, order, -1), size), -1)
    return result


def adjusted_within(
    p: Floats,
    family: Ints,
    method: str = "holm",
    *,
    sizes: Ints | None = None,
    storey_lambda: float = STOREY_LAMBDA,
) -> Floats:
    """Adjust each family on its own. `family` numbers them from 0, and indexes `sizes`."""
    result = np.full(len(p), np.nan)
    for rows, size in _alike(np.flatnonzero(~np.isnan(p)), family, sizes):
        result[rows] = adjusted(p[rows], method, size=size, storey_lambda=storey_lambda)
    return result


def null_share(above: ArrayLike, size: ArrayLike, cut: float = STOREY_LAMBDA) -> Floats:
    """Storey's share of true nulls, from how many of a family's p-values are above `cut`.

    The added 1 (Storey, Taylor and Siegmund, 2004) keeps it from zero in a small family.

        pi_0 = (1 + above) / ((1 - cut) m)
    """
    return np.asarray(np.minimum((1 + np.asarray(above)) / ((1 - cut) * np.asarray(size)), 1))


def _alike(rows: Ints, family: Ints, sizes: Ints | None) -> Iterator[tuple[Ints, int]]:
    """Families with as many rows and the same size, as one matrix of rows each."""
    rows = rows[np.argsort(family[rows], kind="stable")]
    listed = np.bincount(family[rows], minlength=0 if sizes is None else len(sizes))
    sizes = listed if sizes is None else sizes
    starts = np.cumsum(listed) - listed
    order = np.lexsort([sizes, listed])
    changes = np.flatnonzero(np.diff(listed[order]) | np.diff(sizes[order])) + 1
    for members in np.split(order, changes) if len(rows) else []:
        matrix = rows[starts[members, None] + np.arange(listed[members[0]])]
        yield matrix[0] if len(members) == 1 else matrix, int(sizes[members[0]])


def _refuse_out_of_range(values: Floats) -> None:
    wrong = np.flatnonzero((values < 0) | (values > 1))
    if len(wrong):
        raise InputError(
            f"The p-value at position {wrong[0]} is {values.flat[wrong[0]]:g}: "
            "it must be from 0 to 1."
        )


def _long(rule: Callable[[Floats, int], Floats], p: Floats, size: int) -> Floats:
    order, rising = _sorted_with_order(p)
    # Rules return a new array, so the sorted values' memory can take the result.
    rising[order] = rule(rising, size)
    return rising


def _long_holm(p: Floats, size: int) -> Floats:
    """Once a step reaches 1 all later ones do, so only the smallest values need sorting."""
    for reach in (2, 64, 4096):
        small = np.flatnonzero(p < reach / size)
        if (size - len(small)) * reach >= size:
            result = np.ones(len(p))
            result[small] = _long(_holm, p[small], size)
            return result
    return _long(_holm, p, size)


def _sorted_with_order(p: Floats) -> tuple[Ints, Floats]:
    """`argsort`, several times faster: sort integers that hold a value's start and its position.

    Values from 0 to 1 are ordered like their bits, of which the first two are spare.
    """
    position = np.uint64((1 << len(p).bit_length()) - 1)
    keys = np.empty(len(p), dtype=np.uint64)
    pieces = [slice(start, start + _PIECE) for start in range(0, len(p), _PIECE)]
    for piece in pieces:
        part = np.left_shift(p[piece].view(np.uint64), np.uint64(2), out=keys[piece])
        part &= ~position
        part |= np.arange(piece.start, piece.start + len(part), dtype=np.uint64)
    keys.sort()
    like_next = np.zeros(len(p), dtype=np.bool_)
    for piece in pieces:
        like_next[:-1][piece] = (keys[:-1][piece] ^ keys[1:][piece]) <= position
        keys[piece] &= position
    order, rising = keys.view(np.int64), p.copy()
    rising.sort()
    # Values that start alike are still in the order of their positions, which suits only ties.
    if (like_next[:-1] & (rising[1:] != rising[:-1])).any():
        close = np.flatnonzero(like_next | np.roll(like_next, 1))
        order[close] = order[close][p[order[close]].argsort()]
    return order, rising


def _bonferroni(p: Floats, size: int) -> Floats:
    """m p."""
    return _capped(p * float(size))


def _sidak(p: Floats, size: int) -> Floats:
    """1 - (1 - p)^m, through logarithms so that 1e-40 does not round to 0."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.maximum(-np.expm1(size * np.log1p(-p)), p))


def _holm(p: Floats, size: int) -> Floats:
    """Holm (1979), stepping down: the maximum over j <= i of (m - j + 1) p_(j)."""
    steps = p * _remaining(p, size)
    return _capped(np.maximum.accumulate(steps, axis=-1, out=steps))


def _hochberg(p: Floats, size: int) -> Floats:
    """Hochberg (1988), stepping up: the minimum over j >= i of (m - j + 1) p_(j)."""
    return _stepped_up(p * _remaining(p, size))


def _benjamini_hochberg(p: Floats, size: float) -> Floats:
    """Benjamini and Hochberg (1995): the minimum over j >= i of m p_(j) / j."""
    factor = np.arange(1, p.shape[-1] + 1, dtype=np.float64)
    np.divide(size, factor, out=factor)
    return _stepped_up(np.multiply(p, factor, out=factor if p.ndim == 1 else None))


def _benjamini_yekutieli(p: Floats, size: int) -> Floats:
    """Benjamini and Yekutieli (2001): Benjamini-Hochberg times 1 + 1/2 + ... + 1/m."""
    return _benjamini_hochberg(p, size * float(_harmonic(size)))


def _storey(p: Floats, size: int, cut: float = STOREY_LAMBDA) -> Floats:
    """Benjamini-Hochberg times the estimated share of true nulls.

    Correlated nulls can all drift low together, which looks like a small share of nulls. So nothing
    is rejected until Simes' test, the least BH value, finds that something is real.
    """
    plain = _benjamini_hochberg(p, size)
    above = size - np.count_nonzero(p <= cut, axis=-1, keepdims=True)
    return np.maximum(plain * null_share(above, size, cut), plain[..., :1])


def _hommel(p: Floats, size: int) -> Floats:
    """In linear time, by the convex hull of Meijer, Krebs and Goeman (2019).

    If the largest set that Simes' test leaves standing has h members, p is rejected at h p.
    """
    if p.ndim > 1:
        return np.apply_along_axis(_hommel, -1, p, size)
    members = _remaining(p, size)
    # Rejecting all sets of `members[i]` or more takes this level, and leaves one member fewer.
    level = _capped(np.maximum.accumulate(members * _least_slopes(p)))
    crossing = np.divide(level, members - 1, out=np.full(len(p), np.inf), where=members > 1)
    # A stable sort merges two sorted runs in one pass.
    merged = np.concatenate([crossing, p]).argsort(kind="stable")
    passed = np.flatnonzero(merged >= len(p)) - np.arange(len(p))
    return np.asarray(np.minimum((size - passed) * p, np.append(level, 1.0)[passed]))


def _least_slopes(p: Floats) -> Floats:
    """For each i, the least of p[j] / (j - i + 1) over j >= i: a tangent to the lower hull."""
    from scipy.optimize import isotonic_regression

    count = len(p)
    corners = isotonic_regression(np.diff(p)).blocks if count > 1 else np.zeros(1, np.int64)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        run = np.nan_to_num(p[corners[:-1]] / np.diff(p[corners]), nan=np.inf) * np.diff(corners)
    # Where an edge's line meets the axis, the tangent moves on to the next corner.
    handover = np.minimum(np.ceil(corners[:-1] + 1 - run), corners[:-1] + 1)
    starts = np.maximum.accumulate(np.maximum(handover, 0)).astype(np.int64)
    touched = np.repeat(corners, np.diff(starts, prepend=0, append=count))
    return np.asarray(p[touched] / (touched + 1 - np.arange(count)))


def _remaining(p: Floats, size: int) -> Floats:
    """m - j + 1 for each rank j: the hypotheses not yet rejected."""
    return np.arange(size, size - p.shape[-1], -1, dtype=np.float64)


def _stepped_up(steps: Floats) -> Floats:
    """The running minimum from the largest p-value down, in place."""
    falling = steps[..., ::-1]
    falling[..., 0] = np.minimum(falling[..., 0], 1)
    np.fmin.accumulate(falling, axis=-1, out=falling)
    return steps


def _capped(values: Floats) -> Floats:
    return np.minimum(values, 1, out=values)


def _harmonic(count: ArrayLike) -> Floats:
    """1 + 1/2 + ... + 1/n = digamma(n + 1) + Euler's constant."""
    from scipy.special import digamma

    return np.asarray(digamma(np.asarray(count) + 1.0) + np.euler_gamma)


@dataclass(frozen=True)
class Method:
    """A correction, and what it promises."""

    title: str
    rule: Callable[[Floats, int], Floats]
    controls: Literal["FWER", "FDR"]
    dependence: Literal["any", "positive", "independent"]
    """The dependence between tests under which the promise is kept."""
    stepwise: bool = True
    miss: Callable[[float, Ints, Ints], Floats] | None = None
    """From alpha, the size and the rejections: the chance that a matching interval misses.
    Under FDR these are the intervals of Benjamini and Yekutieli (2005), for rejected tests only."""


METHODS = {
    "bonferroni": Method(
        "Bonferroni", _bonferroni, "FWER", "any", False, lambda alpha, size, _: alpha / size
    ),
    "sidak": Method(
        "Sidak",
        _sidak,
        "FWER",
        "positive",
        False,
        lambda alpha, size, _: -np.expm1(np.log1p(-alpha) / size),
    ),
    "holm": Method("Holm", _holm, "FWER", "any"),
    "hochberg": Method("Hochberg", _hochberg, "FWER", "positive"),
    "hommel": Method("Hommel", _hommel, "FWER", "positive"),
    "bh": Method(
        "Benjamini-Hochberg",
        _benjamini_hochberg,
        "FDR",
        "positive",
        miss=lambda alpha, size, rejected: alpha * rejected / size,
    ),
    "by": Method(
        "Benjamini-Yekutieli",
        _benjamini_yekutieli,
        "FDR",
        "any",
        miss=lambda alpha, size, rejected: alpha * rejected / size / _harmonic(size),
    ),
    "storey": Method("Storey", _storey, "FDR", "independent"),
}
