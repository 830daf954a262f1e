"""A digest of what a table says, however it was saved. Locks store it, so it may never change."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from uncurse.stats.arrays import Ints
from uncurse.tables.categories import as_labels
from uncurse.tables.columns import Columns
from uncurse.tables.numerals import Numerals
from uncurse.tables.weeks import YEAR_WEEK_HEADER

_TIME_OF_DAY = r"[1-9]\d?:\d\d|:0?[1-9]"


def fingerprint(columns: Columns, names: Sequence[str], rows: Ints | None) -> str:
    length = columns.grid.length if rows is None else len(rows)
    digest = hashlib.sha256(json.dumps([1, length, names]).encode())
    for position in range(len(names)):
        digest.update(hashlib.sha256(_content(columns, position, rows)).digest())
    return digest.hexdigest()


def _content(columns: Columns, position: int, rows: Ints | None) -> bytes:
    kind, own = columns.kind(position), slice(None) if rows is None else rows
    if kind == "date" and YEAR_WEEK_HEADER.fullmatch(columns.grid.headers[position]):
        # Digits under such a name are hashed as the numbers that they look like.
        kind = "number" if Numerals(columns.grid.cells(position)).is_numeric else "date"
    if kind == "number" and not (read := columns.numbers(position)).faults:
        values = read.values[own]
        # Every NaN, and both zeros, get one bit pattern.
        return b"n" + np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").tobytes()
    labels = as_labels(columns.grid.cells(position))
    if kind == "date" and not pc.any(pc.match_substring_regex(labels, _TIME_OF_DAY)).as_py():
        readings, empty = columns.days(position, series=True)
        days, *others = readings.values()
        if not others and np.array_equal(np.isnat(days), empty):
            return b"d" + days[own].astype("<i8").tobytes()
    labels = labels if rows is None else labels.take(rows)
    lengths = pc.binary_length(labels).to_numpy().astype("<i8").tobytes()
    return b"t" + bytes(lengths) + "".join(labels.to_pylist()).encode()
