"""Identifiers that give the label away, as those of a source sorted by label do."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from uncurse.jobs.holdout.splits import Split
from uncurse.stats.arrays import Floats, Ints

_LEAST_LIKENESS = 0.1
_LIKENESS_IF_UNNAMED = 0.8
_STANDARD_ERRORS = 3.5


def gives_label_away(
    cells: Any, labels: Floats, split: Split, *, named: bool, amounts: bool
) -> bool:
    """Whether a test row's label shows in that of the training row next to it in this column.

    A column that is not `named` as an identifier may be a true predictor, so it must all but
    spell the label out.
    """
    tested = len(split.test if split.clusters is None else np.unique(split.clusters))
    least = max(_LEAST_LIKENESS if named else _LIKENESS_IF_UNNAMED, _STANDARD_ERRORS / tested**0.5)
    for order in _orders(cells):
        ordered = labels[order] if amounts else pd.factorize(labels[order])[0]
        if np.all(np.diff(ordered) >= 0) or np.all(np.diff(ordered) <= 0):
            return bool(np.ptp(labels))
        place = np.argsort(order)
        train = split.train[np.argsort(place[split.train])]
        nearest = train[np.searchsorted(place[train], place[split.test]).clip(1) - 1]
        own, beside = labels[split.test], labels[nearest]
        if _kappa(own, beside) > least or (named and amounts and _spearman(own, beside) > least):
            return True
    return False


def renumbered(rows: Any, names: Collection[str], secret: int) -> Any:
    """These columns with random numbers in place of their values; equal values stay equal.

    No new value is an old one, so a join on them finds nothing rather than the wrong row.
    """
    rng = np.random.default_rng(secret)
    for name in names:
        codes, values = pd.factorize(rows[name].to_pandas(), use_na_sentinel=False)
        numbers = rng.permutation(len(values))[codes] + 1
        if pa.types.is_integer(rows[name].type) and values.max() < 2**53:
            cells = pa.array(numbers + int(values.max()), pa.int64())
        else:
            cells = pa.array([f"renumbered-{number}" for number in numbers])
        rows = rows.set_column(rows.column_names.index(name), name, cells)
    return rows


def _orders(cells: Any) -> list[Ints]:
    """The rows in the column's order. Text has two: "a10" may come before "a9", or after it."""
    order = pc.sort_indices(cells).to_numpy().astype(np.int64)
    if "string" not in str(cells.type):
        return [order]
    lengths = pc.utf8_length(cells).fill_null(0).to_numpy()
    return [order, order[np.argsort(lengths[order], kind="stable")]]


def _kappa(first: Floats, second: Floats) -> float:
    """Cohen's kappa: (agreement - chance) / (1 - chance). By chance it is 0 +- 1 / sqrt(n)."""
    shares = [pd.Series(each).value_counts(normalize=True) for each in (first, second)]
    chance = float((shares[0] * shares[1]).sum())
    return (float(np.mean(first == second)) - chance) / (1 - chance) if chance < 1 else 0.0


def _spearman(first: Floats, second: Floats) -> float:
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(pd.Series(first).rank().corr(pd.Series(second).rank()))
