"""Counts, sums and cross products of several columns, by bin.

Every mean, ratio, regression and standard error of a readout is a function of these, so millions
of rows are read once.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.stats.arrays import Bools, Floats, Ints

_CHUNK = 2**16
_MOST_SORTED_BINS = 256
"""Up to here a chunk's runs of one bin are long enough for matrix products to pay."""
_MOST_SCANNED_BINS = 3
"""Up to here a pass for each bin is quicker than a sort."""
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Moments:
    """Column 0 is the constant 1, so that a plain mean is a ratio like any other."""

    total: Floats
    """(bins, columns)."""
    scatter: Floats
    """(bins, columns, columns): sums of products of deviations from the bin's own means."""

    @property
    def count(self) -> Floats:
        return self.total[:, 0]

    @classmethod
    def of(
        cls, columns: Sequence[NDArray[Any]], bin_of: NDArray[Any], bins: int, threads: int = 1
    ) -> "Moments":
        """From finite columns of any numeric type, which are not copied whole."""
        few = bins <= _MOST_SORTED_BINS and len(bin_of) > _CHUNK
        if few:
            return cls(*_by_sorted_chunks(columns, bin_of, bins, threads))
        return cls(*_by_counting(columns, bin_of, bins))

    @classmethod
    def of_summaries(cls, count: Floats, total: Floats, squares: Floats) -> "Moments":
        """Of one column, from each bin's size, sum, and sum of squared deviations."""
        scatter = np.zeros((len(count), 2, 2))
        scatter[:, 1, 1] = squares
        return cls(np.column_stack([count, total]), scatter)

    def take(self, bins: Ints | Bools) -> "Moments":
        return Moments(self.total[bins], self.scatter[bins])

    def means(self) -> Floats:
        return np.asarray(self.total / np.where(self.count > 0, self.count, 1)[:, None])

    def merged(self, target: Ints, bins: int) -> "Moments":
        """Bins joined as `target` numbers them: scatter within, plus scatter between."""
        total = sums_by(target, self.total, bins)
        means = self.means()
        gap = means - Moments(total, self.scatter).means()[target]
        gap[np.abs(gap) < _ROUNDING * np.abs(means)] = 0
        between = self.count[:, None, None] * gap[:, :, None] * gap[:, None, :]
        return Moments(total, sums_by(target, self.scatter + between, bins))


def sums_by(codes: Ints, values: Floats, count: int) -> Floats:
    """Sums over the first axis, for each of `count` codes."""
    flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
    places = codes.astype(np.int64)[:, None] * flat.shape[1] + np.arange(flat.shape[1])
    sums = np.bincount(places.ravel(), flat.ravel(), count * flat.shape[1])
    return sums.reshape(count, *values.shape[1:]).astype(np.float64)


def _by_counting(columns: Sequence[NDArray[Any]], bin_of: Ints, bins: int) -> tuple[Floats, Floats]:
    bin_of, width = bin_of.astype(np.int64, copy=False), len(columns) + 1
    sums = [np.bincount(bin_of, column, bins) for column in (None, *columns)]
    total = np.column_stack(sums).astype(np.float64)
    means = total / np.maximum(total[:, :1], 1)
    gaps = {at: column - means[:, at][bin_of] for at, column in enumerate(columns, 1)}
    scatter = np.zeros((bins, width, width))
    for left, right in combinations_with_replacement(gaps, 2):
        products = np.bincount(bin_of, gaps[left] * gaps[right], bins)
        scatter[:, left, right] = scatter[:, right, left] = products
    return total, _cleaned(scatter, _ROUNDING**2 * total * means)


def _by_sorted_chunks(
    columns: Sequence[NDArray[Any]], bin_of: NDArray[Any], bins: int, threads: int
) -> tuple[Floats, Floats]:
    """Sort each chunk by bin while it is in the cache, and take each run's Gram matrix."""
    width = len(columns) + 1
    heads = np.array([column[:1000] for column in columns], dtype=np.float64)
    # Raw products lose digits where the mean dwarfs the spread, so such a column is shifted.
    far = np.abs(heads.mean(axis=1)) > 30 * heads.std(axis=1)
    shift = np.append(0, np.where(far, heads[:, 0], 0))

    def grams(starts: range) -> Floats:
        found, space = np.zeros((bins, width, width)), np.empty(width * _CHUNK)
        for start in starts:
            pieces = [column[start : start + _CHUNK] for column in columns]
            codes = bin_of[start : start + _CHUNK].astype(np.uint8, copy=False)
            for code, run in enumerate(_runs(pieces, codes, bins, shift, space)):
                # Unlike `@`, whose result is too small for that, `dot` lets other threads run.
                found[code] += np.dot(run, run.T)
        return found

    # The shares are fixed, so that the sums' rounding does not depend on the number of threads.
    shares = [range(at * _CHUNK, len(bin_of), 8 * _CHUNK) for at in range(8)]
    with ThreadPoolExecutor(threads) as pool:
        gram = np.sum(list(pool.map(grams, shares)), axis=0)
    total, count = gram[:, 0], gram[:, 0, :1]
    scatter = gram - total[:, :, None] * (total / np.maximum(count, 1))[:, None, :]
    return total + count * shift, _cleaned(scatter, _ROUNDING * np.einsum("bcc->bc", gram))


def _runs(
    pieces: list[NDArray[Any]], codes: NDArray[np.uint8], bins: int, shift: Floats, space: Floats
) -> Iterator[Floats]:
    """Each bin's rows as a contiguous (columns, rows), which holds until the next is asked for."""
    if bins <= _MOST_SCANNED_BINS:
        for code in range(bins):
            yield _gathered(pieces, np.flatnonzero(codes == code), shift, space)
        return
    order = codes.argsort(kind="stable")
    block = _gathered(pieces, order, shift, space)
    borders = np.searchsorted(codes, np.arange(bins, dtype=np.uint8), sorter=order)
    for first, last in pairwise([*borders, len(order)]):
        yield np.ascontiguousarray(block[:, first:last])


def _gathered(pieces: list[NDArray[Any]], rows: Ints, shift: Floats, space: Floats) -> Floats:
    """These rows of the constant and of each piece, less its shift, written into `space`."""
    block = space[: len(shift) * len(rows)].reshape(len(shift), len(rows))
    block[0] = 1
    for out, piece, offset in zip(block[1:], pieces, shift[1:], strict=True):
        if piece.dtype == out.dtype:
            piece.take(rows, out=out, mode="wrap")
        else:
            out[:] = piece.take(rows, mode="wrap")
        if offset:
            out -= offset
    return block


def _cleaned(scatter: Floats, rounding: Floats) -> Floats:
    """Equal observations leave only rounding error about their mean, which becomes zero."""
    varies = np.einsum("bcc->bc", scatter) > rounding
    return np.asarray(scatter * varies[:, :, None] * varies[:, None, :])
