"""The ways in which labels or signs could have fallen: all of them in order, or some at random.

An arrangement is a mask over the rows: those in the marked group, or those that keep their sign.

Under the null hypothesis every arrangement is as likely as the observed one, which is all that a
permutation test assumes. Masks come as (arrangements, rows).
"""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from uncurse.stats.arrays import Bools, Ints

_COUNTLESS = 10**18
_LARGE_STRATUM = 2048
"""Rows from which tossing coins and mending the count is faster than sorting random keys."""


class Arrangements(Protocol):
    """Equally likely masks, of which one was observed."""

    observed: Bools
    total: float
    """How many there are; infinite beyond 1e18."""

    def listed(self, numbers: Ints) -> Bools:
        """The masks with these numbers, from 0 to `total`, a row each."""

    def drawn(self, count: int, rng: np.random.Generator) -> Bools:
        """Independent random masks, a row each."""


class SignFlips:
    """Each row keeps or changes its sign.

    There are 2^n masks, and mask number m keeps the sign of row i if bit i of m is 0.
    """

    def __init__(self, rows: int) -> None:
        self.observed = np.ones(rows, dtype=np.bool_)
        self.total = 2**rows if rows < 60 else math.inf

    def listed(self, numbers: Ints) -> Bools:
        return np.asarray((numbers[:, None] >> np.arange(len(self.observed))) & 1 == 0)

    def drawn(self, count: int, rng: np.random.Generator) -> Bools:
        rows = len(self.observed)
        return np.unpackbits(_bytes(count, -(-rows // 8), rng), axis=1, count=rows).view(np.bool_)


class Relabellings:
    """The marks move among the rows of each stratum. `strata` numbers these from 0.

    With k_s marks among the n_s rows of stratum s there are prod_s C(n_s, k_s) masks. A mask's
    number is read in that mixed radix, a digit for each stratum.
    """

    def __init__(self, marked: Bools, strata: Ints) -> None:
        self.observed = marked
        order, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
        starts = np.cumsum(sizes) - sizes
        # Strata of one size are shuffled together, so that thousands cost no more than one.
        self._blocks = [
            order[starts[sizes == size, None] + np.arange(size)]
            for size in np.unique(sizes[sizes > 0])
        ]
        self._places = np.argsort(np.concatenate([block.ravel() for block in self._blocks]))
        self._in_order = bool((np.diff(self._places) == 1).all())
        self.total = self._count()

    def _count(self) -> float:
        total = 1
        for block in self._blocks:
            for marks in self.observed[block].sum(axis=1).tolist():
                if min(marks, block.shape[1] - marks) > 60:
                    return math.inf
                total *= math.comb(block.shape[1], marks)
                if total > _COUNTLESS:
                    return math.inf
        return total

    def listed(self, numbers: Ints) -> Bools:
        masks = np.empty((len(numbers), len(self.observed)), dtype=np.bool_)
        for rows in (rows for block in self._blocks for rows in block):
            marks = int(self.observed[rows].sum())
            numbers, own = np.divmod(numbers, math.comb(len(rows), marks))
            masks[:, rows] = _combinations(own, len(rows), marks)
        return masks

    def drawn(self, count: int, rng: np.random.Generator) -> Bools:
        parts = [_shuffled(self.observed[block], count, rng) for block in self._blocks]
        masks = np.hstack([part.reshape(count, -1) for part in parts])
        return masks if self._in_order else masks.take(self._places, axis=1)


def _combinations(numbers: Ints, size: int, marks: int) -> Bools:
    """Number n marks the places c1 < c2 < ... for which n = C(c1, 1) + C(c2, 2) + ...

    This is the combinatorial number system. The highest place is the largest c with C(c, marks) <=
    n; the rest follow from the remainder. Returns (numbers, size).
    """
    if marks > size - marks:
        return ~_combinations(numbers, size, size - marks)
    binomials = [np.ones(size, dtype=np.int64)]
    for _ in range(marks):
        binomials.append(np.cumsum(binomials[-1]) - binomials[-1])
    masks = np.zeros((len(numbers), size), dtype=np.bool_)
    for ways in binomials[:0:-1]:
        place = np.searchsorted(ways, numbers, side="right") - 1
        masks[np.arange(len(numbers)), place] = True
        numbers = numbers - ways[place]
    return masks


def _shuffled(strata: Bools, count: int, rng: np.random.Generator) -> Bools:
    """`count` shuffles of each row of (strata, rows), in the order (count, strata, rows)."""
    size = strata.shape[1]
    if size < _LARGE_STRATUM:
        # Marking the smallest of random keys is a shuffle, and twice as fast as NumPy's own.
        keys = rng.bit_generator.random_raw((count, *strata.shape))
        marks = strata.sum(axis=1)
        borders = np.sort(keys, axis=2)[:, np.arange(len(marks)), marks - 1]
        return np.asarray((keys <= borders[:, :, None]) & (marks > 0)[:, None])
    # Tossing a coin per row, then turning a few at random until the count is right, favours no
    # row over another. So it is a shuffle too, and a much faster one.
    wanted = np.tile(strata.sum(axis=1), count)
    masks = _bytes(len(wanted), size, rng) < (255.99 * wanted / size).astype(np.uint8)[:, None]
    for mask, marks in zip(masks, wanted.tolist(), strict=True):
        excess = np.count_nonzero(mask) - marks
        turnable = np.flatnonzero(mask if excess > 0 else ~mask)
        mask[rng.choice(turnable, abs(excess), replace=False, shuffle=False)] = excess < 0
    return np.asarray(masks)


def _bytes(rows: int, width: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    words = rng.bit_generator.random_raw(-(-rows * width // 8)).astype("<u8", copy=False)
    return words.view(np.uint8)[: rows * width].reshape(rows, width)
