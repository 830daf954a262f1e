"""Which rows are held out."""

from dataclasses import dataclass

import numpy as np

from uncurse.common.randomisation import id_codes
from uncurse.errors import InputError
from uncurse.jobs.holdout.options import Seal
from uncurse.stats.arrays import Bools, Ints
from uncurse.tables import Table

_BLOCKS_POWER = 0.4
"""The usual square root leaves blocks too short for errors that drift."""


@dataclass(frozen=True)
class Split:
    train: Ints
    test: Ints
    """Shuffled, apart from the order of time: a sorted source would give its labels away."""
    clusters: Ints | None = None
    """For each test row, the rows that it may depend on."""


def split(table: Table, options: Seal, cases: Ints | None) -> Split:
    """Rows of one of the `cases` stay together, as those of a cluster do."""
    rng = np.random.default_rng(options.seed)
    shuffled = rng.permutation(len(table))
    wanted = options.test_share * len(table)
    if options.time:
        found = _by_time(table, options.time, options.gap, rng, wanted)
    elif (codes := id_codes(table, options.cluster) if options.cluster else cases) is not None:
        if options.cluster and codes.max() < 2:
            raise InputError(f"{table.place(options.cluster)} needs at least 3 groups to be split.")
        turn = rng.permutation(codes.max() + 1)[codes]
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
    blocks = (period[test] - first) * min(held, max(int(held**_BLOCKS_POWER), 4)) // held
    return Split(np.flatnonzero(period < first - gap), test, blocks if held > 1 else None)
