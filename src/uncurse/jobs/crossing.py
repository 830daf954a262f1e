"""Groups of rows that several label columns define together."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from uncurse.stats.arrays import Ints

if TYPE_CHECKING:
    from uncurse.tables import Table


def crossed(table: "Table", columns: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
    """The combinations of labels that occur, and each row's index into them."""
    names, codes = table.categories(columns[0], missing="refuse")
    for column in columns[1:]:
        labels, own = table.categories(column, missing="refuse")
        present, codes = np.unique(codes.astype(np.int64) * len(labels) + own, return_inverse=True)
        pairs = (divmod(code, len(labels)) for code in present.tolist())
        names = tuple(f"{names[left]} / {labels[right]}" for left, right in pairs)
    return names, codes.astype(np.int64)
