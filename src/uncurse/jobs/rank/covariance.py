"""Reads and checks the covariance matrix of the estimates."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, check_limit, listing
from uncurse.jobs.rank.metrics import LARGEST
from uncurse.jobs.rank.options import Options
from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.model import LEARNING_ROWS
from uncurse.tables import read_table
from uncurse.tables.naming import squashed

_ROUNDING = 1e-3
"""How far from symmetric and positive the correlations may be, as a saved file leaves them."""


def read_covariance(options: Options, labels: "pd.Categorical[str] | None", count: int) -> Floats:
    """In the order of the rows. Names that are the rows' labels say which is which."""
    cure = "Give `se`, with `control` or `control_se` if the rows share a control."
    check_limit("A table with a `covariance`", count, LEARNING_ROWS, "rows", cure)
    source: Any = options.covariance
    positional = isinstance(source, np.ndarray | list | tuple)
    if positional:
        source = pd.DataFrame(source)
    elif isinstance(source, pd.DataFrame) and (order := _places(source.columns, source.index)):
        source = source.iloc[order]
    table = read_table(source, decimal=options.decimal, encoding=options.encoding)
    columns = list(table.columns)
    texts = [name for name in columns if table.kind(name) == "text"]
    if len(columns) - len(texts) == count:
        numbers = [name for name in columns if name not in texts]
        known = [numbers] if labels is None else [numbers, list(labels)]
        named = [n for n in texts if any(_places(each, table.labels(n)) for each in known)]
        columns = (named or texts)[:1] + numbers
    if len(table) != count or len(columns) not in (count, count + 1):
        raise InputError(
            f"The covariance in {table.name} has {len(table):,} rows and {len(columns):,} columns, "
            f"but there are {count:,} estimates. It needs a header, and a row and column for each."
        )
    headers = columns[-count:]
    matrix = table.matrix(headers, low=-(LARGEST**2), high=LARGEST**2)
    names = list(table.labels(columns[0])) if len(columns) > count else []
    if order := _places(headers, names):
        matrix, names = matrix[order], [names[at] for at in order]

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
    if labels is not None and not positional:
        if order := _places(labels, headers) or _places(labels, names):
            matrix = matrix[np.ix_(order, order)]
        else:
            for each in (headers, names):
                _check_order(table.name, list(labels), each)
    return np.asarray((matrix + matrix.T) / 2)


def _places(wanted: Collection[object], names: Collection[object]) -> list[int]:
    """Where each wanted name stands, if both hold the same ones; else nothing.

    Programs change the case and the punctuation of headers, so those count only to break ties.
    """
    for key in (str, squashed):
        place = {key(str(name)): at for at, name in enumerate(names)}
        found = [place.get(key(str(name)), -1) for name in wanted]
        if len(wanted) == len(names) and sorted(found) == list(range(len(names))):
            return found
    return []


def _check_order(file: str, labels: list[str], names: list[str]) -> None:
    """Names that are not all labels are taken in order, unless some of them show another order."""
    own, theirs = ([squashed(str(name)) for name in each] for each in (labels, names))
    known = set(own)
    if any(b in known and b != a and not b.isdigit() for a, b in zip(own, theirs, strict=False)):
        lacking = [label for label, key in zip(labels, own, strict=True) if key not in theirs]
        raise InputError(
            f"The covariance in {file} is in another order than the estimates, and their names do "
            f"not pair up ({listing(lacking or labels, 4)}). Give both the same distinct names."
        )
