"""Sums over groups of rows: the levels of a fixed effect, or clusters."""

import numpy as np

from uncurse.stats.arrays import Floats, Ints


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

    def sums(self, values: Floats) -> Floats:
        ordered = values if self._order is None else values.take(self._order, axis=-1)
        return np.add.reduceat(ordered, self._starts, axis=-1)

    def to_rows(self, values: Floats) -> Floats:
        """Each row's value from its group's. A lone group's is left to broadcast."""
        return values if self.count == 1 else values.take(self.codes, axis=-1)

    def demeaned(self, values: Floats) -> Floats:
        return values - self.to_rows(self.sums(values) / self.sizes)

    def firsts(self) -> Ints:
        """The first row of each group."""
        return np.asarray(self._starts if self._order is None else self._order[self._starts])
