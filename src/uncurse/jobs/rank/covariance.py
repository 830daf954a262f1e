"""Reads and checks the covariance matrix of the estimates."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, check_limit
from uncurse.jobs.rank.metrics import LARGEST
from uncurse.jobs.rank.options import Options
from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.model import LEARNING_ROWS
from uncurse.tables import read_table

_ROUNDING = 1e-3
"""How far from symmetric and positive the correlations may be, as a saved file leaves them."""


def read_covariance(options: Options, labels: "pd.Categorical[str] | None", count: int) -> Floats:
    """In the order of the rows. Headers that are the rows' labels say which column is which."""
    cure = "Give `se`, with `control` or `control_se` if the rows share a control."
    check_limit("A table with a `covariance`", count, LEARNING_ROWS, "rows", cure)
    source: Any = options.covariance
    positional = isinstance(source, np.ndarray | list | tuple)
    if positional:
        source = pd.DataFrame(source)
    elif isinstance(source, pd.DataFrame) and _same_labels(source.index, source.columns):
        source = source.loc[source.columns]
    table = read_table(source, decimal=options.decimal, encoding=options.encoding)
    columns = list(table.columns)
    texts = [name for name in columns if table.kind(name) == "text"]
    if len(columns) - len(texts) == count:
        numbers = [name for name in columns if name not in texts]
        columns = [name for name in texts if _same_labels(table.labels(name), numbers)][
            :1
        ] + numbers
    if len(table) != count or len(columns) not in (count, count + 1):
        raise InputError(
            f"The covariance in {table.name} has {len(table):,} rows and {len(columns):,} columns, "
            f"but there are {count:,} estimates. It needs a header, and a row and column for each."
        )
    headers = columns[-count:]
    matrix = table.matrix(headers, low=-(LARGEST**2), high=LARGEST**2)
    if len(columns) > count and _same_labels(names := table.labels(columns[0]), headers):
        matrix = matrix[pd.Index(names).get_indexer(pd.Index(headers))]

    se = np.sqrt(np.abs(matrix.diagonal()))
    se[se == 0] = se.max() or 1
    correlation = matrix / np.outer(se, se)
    asymmetry = np.abs(correlation - correlation.T)
    if asymmetry.max() > _ROUNDING:
        row, column = divmod(int(asymmetry.argmax()), count)
        raise InputError(
            f"{table.place(headers[column], row)}: the covariance is not symmetric. Its rows must "
            "be in the order of its columns, or be named in a column of their own."
        )
    if np.linalg.eigvalsh(correlation)[0] < -_ROUNDING:
        raise InputError(
            f"{table.name} is not a covariance matrix: some combination of the estimates would "
            "have a negative variance."
        )
    if labels is not None and not positional and _same_labels(labels, headers):
        order = pd.Index(headers).get_indexer(pd.Index(list(labels)))
        matrix = matrix[np.ix_(order, order)]
    return np.asarray((matrix + matrix.T) / 2)


def _same_labels(first: Collection[object], second: Collection[object]) -> bool:
    return len(first) == len(set(first)) and set(first) == set(second)
