"""Tell a column of row numbers from data."""

import numpy as np

from uncurse.tables import Table

_FEWEST_ROWS = 4


def counts_rows(table: Table, column: str) -> bool:
    """Whether a column rises by one in every row, in a table too long for that to be chance."""
    if table.kind(column) != "number" or len(table) < _FEWEST_ROWS:
        return False
    return bool((np.diff(table.numbers(column, missing="keep", infinite=True)) == 1).all())
