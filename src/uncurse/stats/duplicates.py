"""Find the models that are listed more than once, so that copies share one answer."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.stats.arrays import Ints

_BLOCK_VALUES = 2**22


def column_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of columns narrow enough that a copy of one takes about 32 MB."""
    width = max(1, _BLOCK_VALUES // rows)
    return (slice(start, start + width) for start in range(0, columns, width))


def distinct_columns(matrix: NDArray[Any]) -> tuple[Ints, Ints]:
    """The first of each set of equal columns, and each column's position among those."""
    seen: dict[bytes, int] = {}
    positions = []
    for block in column_blocks(*matrix.shape):
        # Adding zero turns -0.0 into 0.0.
        for column in np.add(matrix[:, block].T, matrix.dtype.type(0), order="C"):
            positions.append(seen.setdefault(sha256(column).digest(), len(seen)))
    return np.unique(positions, return_index=True)[1], np.array(positions, dtype=np.int64)
