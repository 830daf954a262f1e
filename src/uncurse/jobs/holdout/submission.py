"""Predictions against the sealed labels, as a value per test row whose mean is the score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from uncurse.common.scoring import Scorer
from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.jobs.holdout.options import Score
from uncurse.record.sealed import ROW
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import first_repeat
from uncurse.tables import Table, read_table
from uncurse.tables.rewriting import with_column

_TRUTH = "(sealed labels)"
_LARGEST = 1e100


@dataclass(frozen=True)
class Scored:
    values: Floats
    """In the order of the test rows."""
    rarer: int | None
    """The size of the rarest class, for a metric that rests on it."""
    fingerprint: str
    caveats: list[Caveat]
    telling: list[Caveat]
    """Caveats that depend on the labels, and so may only stand beside a score that is shown."""


def scored(
    secret: Mapping[str, Any], seal: Mapping[str, Any], options: Score, metric: str
) -> Scored:
    """Whatever is refused here is refused for the predictions' form, so it costs no look."""
    table = _read(options)
    order, caveats = _order(table, len(secret["labels"]))
    columns = table.select(options.prediction) or _new_columns(
        table, seal, numeric="classes" not in secret
    )
    if len(columns) > 1 and metric not in ("accuracy", "f1", "log_loss"):
        raise InputError(f"{metric} takes one column of predictions, not: {listing(columns)}.")
    labels = secret["labels"][order]
    if "classes" in secret:
        labels = pa.array(secret["classes"].tolist()).take(labels)
    for column in columns:
        _check_complete(table, column, secret, metric)
    both = with_column(table, _TRUTH, pa.array(labels))
    positive = seal["positive"] or options.positive
    scorer = Scorer(both, _TRUTH, metric, positive, columns, options.threshold)
    values = np.empty(len(order))
    values[order] = scorer.finisher(scorer.codes)(scorer.read(columns[0]))
    rarer = int(np.bincount(scorer.codes).min()) if metric in ("auc", "f1") else None
    return Scored(values, rarer, table.fingerprint(), [*table.caveats, *caveats], scorer.caveats)


def _read(options: Score) -> Table:
    source = options.predictions
    if isinstance(source, list | tuple | np.ndarray) or hasattr(source, "is_between"):
        array = np.asarray(source, dtype=None if hasattr(source, "shape") else object)
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1:
            raise InputError(
                f"An array of predictions has one dimension, not the shape {array.shape}. Give "
                "probabilities per class as a frame whose columns end in the classes' names."
            )
        source = {"prediction": array} if array.dtype.kind in "biuf" else pd.Series(array)
    if isinstance(source, pd.Series):
        kept = source if source.index.name == ROW else source.reset_index(drop=True)
        source = kept.infer_objects().rename("prediction")
    return read_table(source, **options.reading)


def _id_column(table: Table) -> str | None:
    return next((name for name in table.columns if name.casefold().replace(" ", "_") == ROW), None)


def _order(table: Table, rows: int) -> tuple[Ints, list[Caveat]]:
    """Which test row each prediction is for."""
    if len(table) != rows:
        raise InputError(f"{table.name} has {len(table):,} predictions for {rows:,} test rows.")
    if (column := _id_column(table)) is None:
        message = f"Without a column {ROW}, predictions were matched to the test rows by order."
        return np.arange(rows), [Caveat("matched_by_order", message)]
    order = table.numbers(column, whole=True, low=1, high=rows).astype(np.int64) - 1
    if repeat := first_repeat(order):
        row = repeat[1]
        raise InputError(f"{table.place(column, row)}: {order[row] + 1} has a prediction already.")
    return order, []


def _new_columns(table: Table, seal: Mapping[str, Any], *, numeric: bool) -> list[str]:
    others = [name for name in table.columns if name != _id_column(table)]
    new = [name for name in others if name not in seal["columns"]]
    if len(new) > 1 and numeric:
        new = [name for name in new if table.kind(name) == "number"]
    if len(new) != 1:
        raise InputError(f"Name the column of predictions with `prediction`. {table.overview()}")
    return new


def _check_complete(table: Table, column: str, secret: Mapping[str, Any], metric: str) -> None:
    if "classes" not in secret or metric not in ("accuracy", "f1") or table.kind(column) != "text":
        table.numbers(column, low=-_LARGEST, high=_LARGEST)
        return
    classes = {name.casefold() for name in secret["classes"].tolist()}
    predicted = table.categories(column, missing="refuse")[0]
    if not classes & {name.casefold() for name in predicted}:
        raise InputError(f"{table.place(column)} holds none of the classes: {listing(predicted)}.")
