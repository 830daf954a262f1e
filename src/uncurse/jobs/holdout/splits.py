"""Which rows are held out, and what leaks across the split."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from uncurse.errors import InputError
from uncurse.jobs.holdout.options import Seal
from uncurse.stats.arrays import Bools, Ints
from uncurse.tables import Table

_ID_NAME = re.compile(r"(.*[ _.])?(id|uuid|key|index|row|rowid)|(?-i:.*[a-z]I[dD])", re.IGNORECASE)


@dataclass(frozen=True)
class Split:
    train: Ints
    test: Ints
    """Shuffled, apart from the order of time: a sorted source would give its labels away."""
    clusters: Ints | None = None
    """For each test row, the rows that it may depend on."""


def split(table: Table, options: Seal) -> Split:
    rng = np.random.default_rng(options.seed)
    shuffled = rng.permutation(len(table))
    wanted = options.test_share * len(table)
    if options.time:
        found = _by_time(table, options.time, options.gap, rng, wanted)
    elif options.cluster:
        names, codes = table.categories(options.cluster, missing="refuse")
        if len(names) < 3:
            raise InputError(f"{table.place(options.cluster)} needs at least 3 groups to be split.")
        turn = rng.permutation(len(names))[codes]
        held = turn < max(_nearest_count(np.bincount(turn), wanted), 2)
        test = _scrambled(table, held, rng)
        found = Split(np.flatnonzero(~held), test, turn[test])
    else:
        held = np.zeros(len(table), dtype=bool)
        held[shuffled[: round(wanted)]] = True
        found = Split(np.flatnonzero(~held), _scrambled(table, held, rng))
    if len(found.test) < 2 or not len(found.train):
        raise InputError(
            f"This split of {table.name} leaves {len(found.train):,} rows to train on and "
            f"{len(found.test):,} to test on, and needs at least 1 and 2. Change `test_share`."
        )
    return found


def _scrambled(table: Table, held: Bools, rng: np.random.Generator) -> Ints:
    """The held rows in an order that takes the source to work out. Were it set by the seed alone,
    anyone could undo it, and read the labels of a sorted source from the rows' places."""
    secret = int(table.take(held).fingerprint(), 16)
    return np.random.default_rng([secret, int(rng.integers(2**32))]).permutation(
        np.flatnonzero(held)
    )


def _nearest_count(sizes: Ints, wanted: float) -> int:
    """How many of the first units come nearest to the wanted rows, leaving one over."""
    return int(np.abs(np.cumsum(sizes)[:-1] - wanted).argmin()) + 1


def _by_time(table: Table, column: str, gap: int, rng: np.random.Generator, wanted: float) -> Split:
    times = table.numbers(column) if table.kind(column) == "number" else table.dates(column)
    distinct, period = np.unique(times, return_inverse=True)
    if len(distinct) < 2 + gap:
        raise InputError(f"{table.place(column)} needs at least {2 + gap} different days or steps.")
    held = _nearest_count(np.bincount(period)[::-1], wanted)
    first = len(distinct) - held
    test = _scrambled(table, period >= first, rng)
    test = test[np.argsort(period[test], kind="stable")]
    # Neighbouring periods err alike, so errors are summed in blocks: the method of batch means.
    blocks = (period[test] - first) * min(held, max(math.isqrt(held), 4)) // held
    return Split(np.flatnonzero(period < first - gap), test, blocks if held > 1 else None)


def coded(cells: Any) -> Ints:
    """Equal cells get equal numbers, in order of appearance."""
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    codes: Ints = pc.dictionary_encode(whole, "encode").indices.to_numpy().astype(np.int64)
    return codes


def identifiers(table: Table, codes: dict[str, Ints], rows: Any) -> list[str]:
    """Columns that never repeat, and are named like an id or merely count the rows."""

    def counts_rows(name: str) -> bool:
        whole = pa.types.is_integer(rows[name].type) and not rows[name].null_count
        return bool(whole and np.ptp(rows[name].to_numpy()) == len(table) - 1)

    distinct = [name for name, each in codes.items() if each.max() == len(table) - 1]
    return [name for name in distinct if _ID_NAME.fullmatch(name) or counts_rows(name)]


def duplicates(columns: list[Ints], found: Split) -> tuple[Ints, Ints]:
    """The test rows that equal a training row in these columns, and the first such row of each."""
    if not columns:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    rows = len(columns[0])
    same = np.zeros(rows, np.int64)
    for codes in sorted(columns, key=lambda each: -each.max()):
        same = pd.factorize(same * (codes.max() + 1) + codes)[0]
        if same.max() == rows - 1:
            break
    twin = np.full(rows, rows)
    np.minimum.at(twin, same[found.train], np.arange(len(found.train)))
    twins = twin[same[found.test]]
    return np.flatnonzero(twins < rows), twins[twins < rows]
