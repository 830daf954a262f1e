"""An orthonormal basis for each of many subsets of one pool of columns.

One QR factorisation puts the pool into a space with as many dimensions as it has columns. Each
subset is then orthogonalised there, at a cost that does not depend on the number of rows, and
without squaring the condition number as a Gram matrix would.
"""

from dataclasses import dataclass

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.multiverse.groups import Groups

REDUNDANT = 1e-8
"""A column of length 1 adds nothing if less than this is left of it."""
_CONSTANT = 1e-13


@dataclass(frozen=True)
class Bases:
    """Per regression, orthonormal vectors in the pool's coordinates. The focal one is last."""

    vectors: Floats
    """(regressions, terms, coordinates). A redundant or unused term has a vector of zeros."""
    focal_length: Floats
    """What the other terms leave of the focal column, in its own units; 0 if nothing."""
    rank: Ints
    """The number of coefficients, the absorbed and the common ones included."""


class Pool:
    """Columns and an outcome, with the fixed effect and the `common` columns taken out."""

    def __init__(self, columns: Floats, outcome: Floats, common: Bools, absorbed: Groups) -> None:
        scaled, scales = _unit_length(np.vstack([columns, outcome]))
        scaled = absorbed.demeaned(scaled)
        self._absorbed, self._scales = absorbed.count, scales[:-1]
        self.outcome_scale = float(scales[-1])
        self.common = _span(scaled[:-1][common])
        free = np.append(~common, True)
        rest = scaled[free]
        for _ in range(2):
            rest -= (rest @ self.common.T) @ self.common
        axes, triangle = np.linalg.qr(rest.T)
        self.axes: Floats = np.ascontiguousarray(axes.T)
        """(coordinates, rows)."""
        self.outcome: Floats = triangle[:, -1]
        self._free = ~common
        self._coordinates = np.zeros((len(columns) + 1, len(triangle)))
        self._coordinates[:-1][~common] = triangle.T[:-1]

    def bases(self, controls: Bools, focal: Ints) -> Bases:
        """`controls` (regressions, columns) marks each one's other terms."""
        own = controls & self._free
        unused = own.shape[1]
        width = int(own.sum(axis=1).max())
        members = np.sort(np.where(own, np.arange(unused), unused), axis=1)[:, :width]
        vectors = self._coordinates[np.column_stack([members, focal])]
        rank = np.full(len(focal), self._absorbed + len(self.common))
        for term in range(width + 1):
            vector, earlier = vectors[:, term], vectors[:, :term]
            for _ in range(2):  # A second pass removes what rounding left of the first.
                vector -= np.einsum("st,stc->sc", np.einsum("stc,sc->st", earlier, vector), earlier)
            length = np.sqrt(dots(vector, vector))
            adds = length > REDUNDANT
            vector /= np.where(adds, length, np.inf)[:, None]
            rank += adds
        return Bases(vectors, length * adds * self._scales[focal], rank)

    def to_rows(self, vectors: Floats) -> Floats:
        """From coordinates on the last axis to a value per row."""
        flat = vectors.reshape(-1, vectors.shape[-1]) @ self.axes
        return flat.reshape(*vectors.shape[:-1], self.axes.shape[1])


def dots(left: Floats, right: Floats) -> Floats:
    """Inner products over the last axis."""
    return np.asarray(np.vecdot(left, right))


def _unit_length(columns: Floats) -> tuple[Floats, Floats]:
    """Centred columns of length 1, or of zeros if constant, and the lengths that they had."""
    largest = np.maximum(np.abs(columns).max(axis=1), 1e-300)
    centred = columns / largest[:, None]
    centred -= centred.mean(axis=1, keepdims=True)
    lengths = np.sqrt(dots(centred, centred))
    varies = lengths > _CONSTANT * np.sqrt(columns.shape[1])
    return centred / np.where(varies, lengths, np.inf)[:, None], lengths * largest * varies


def _span(columns: Floats) -> Floats:
    if not len(columns):
        return columns
    left, values, _ = np.linalg.svd(columns.T, full_matrices=False)
    return np.ascontiguousarray(left.T[values > REDUNDANT])
