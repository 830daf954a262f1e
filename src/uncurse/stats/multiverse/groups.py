"""Sums over groups of rows: the levels of a fixed effect, or clusters."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from uncurse.stats.arrays import Floats, Ints

Number = TypeVar("Number", np.float64, np.complex128)

_MANY = 10
_FEW_ROWS = 100
"""The bias is about one part in the rows of a group."""


class Groups:
    """A partition of the rows. Rows lie on the last axis of every array."""

    def __init__(self, labels: Ints) -> None:
        self.labels, self.codes, self.sizes = np.unique(
            labels, return_inverse=True, return_counts=True
        )
        self.count = len(self.labels)
        self._starts = self.sizes.cumsum() - self.sizes
        in_order = (self.codes[1:] >= self.codes[:-1]).all()
        self._order = None if in_order else np.argsort(self.codes, kind="stable")

    @property
    def are_small(self) -> bool:
        """Whether a parameter for each group would bias the other estimates of a likelihood."""
        return _MANY <= self.count > len(self.codes) / _FEW_ROWS

    def lie_within(self, others: "Groups") -> bool:
        return bool((others.codes[self.firsts()][self.codes] == others.codes).all())

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(self._ordered(values), self._starts, axis=-1)

    def products(self, values: NDArray[Number]) -> NDArray[Number]:
        return np.multiply.reduceat(self._ordered(values), self._starts, axis=-1)

    def _ordered(self, values: NDArray[Number]) -> NDArray[Number]:
        return values if self._order is None else values.take(self._order, axis=-1)

    def to_rows(self, values: NDArray[Number]) -> NDArray[Number]:
        """Each row's value from its group's. A lone group's is left to broadcast."""
        return values if self.count == 1 else values.take(self.codes, axis=-1)

    def demeaned(self, values: Floats) -> Floats:
        return values - self.to_rows(self.sums(values) / self.sizes)

    def firsts(self) -> Ints:
        """The first row of each group."""
        return np.asarray(self._starts if self._order is None else self._order[self._starts])
