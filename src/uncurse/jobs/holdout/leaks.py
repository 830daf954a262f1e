"""What crosses a split that should not: copies of a row, and columns that give the label away."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from uncurse.errors import listing
from uncurse.findings import Caveat
from uncurse.jobs.holdout.identifiers import gives_label_away
from uncurse.jobs.holdout.options import Seal
from uncurse.jobs.holdout.splits import Split
from uncurse.record.sealed import ROW
from uncurse.stats.arrays import Ints
from uncurse.stats.codes import combined
from uncurse.tables import Table
from uncurse.tables.naming import is_id

_BY_CHANCE = 0.1
"""Equal rows are copies if chance would give under this share of them."""
_MISLABELLED = 0.05
_FEWEST_CASES = 20


class Likeness:
    """Which rows equal one another, and which columns equal the label."""

    def __init__(self, table: Table, rows: Any, label: str, options: Seal) -> None:
        codes: dict[str, Ints] = {name: _coded(rows[name]) for name in table.columns}
        self._truth = truth = codes.pop(label)
        repeats = 0 < truth.max() < len(table) // 2
        self.label_copies = [
            name
            for name, each in codes.items()
            if rows[name].equals(rows[label]) or (repeats and np.array_equal(each, truth))
        ]
        ignored = {*table.select(options.id), *_identifiers(table, codes, rows)}
        # These differ across the split by design, and would hide a row that was entered twice.
        ignored |= {table.column(name) for name in (options.cluster, options.time) if name}
        self._ignored = [label, *sorted(ignored)]
        self._columns = [codes[name] for name in codes if name not in ignored]
        self._same = _equal_rows(self._columns, len(table))

    def cases(self) -> Ints | None:
        """Each row's case, if some cases have several rows.

        Equal rows are different cases if their labels differ, or if the columns are so coarse that
        rows meet by chance. Two distinct rows agree in a column with the chance
        sum n (n - 1) / (N (N - 1)) over its values' counts n, and in all with about the product.
        """
        first, sizes = np.unique(self._same, return_index=True, return_counts=True)[1:]
        if not _FEWEST_CASES <= len(first) < len(self._same):
            return None
        repeated = (sizes > 1).sum()
        if combined(self._same, self._truth).max() + 1 - len(first) > _MISLABELLED * repeated:
            return None
        pairs = len(first) * (len(first) - 1.0)
        counts = (np.bincount(each[first]) for each in self._columns)
        by_chance = pairs / 2 * np.prod([n @ (n - 1.0) / pairs for n in counts])
        return self._same if by_chance < _BY_CHANCE * repeated else None

    def across(self, split: Split) -> tuple[pd.DataFrame, list[Caveat]]:
        """The test rows that equal a training row, each with the first such row."""
        rows = len(self._same)
        twin = np.full(rows, rows)
        np.minimum.at(twin, self._same[split.train], np.arange(len(split.train)))
        twins = twin[self._same[split.test]]
        copied = pd.Index(np.flatnonzero(twins < rows) + 1, name=ROW)
        copies = pd.DataFrame({"train_row": twins[twins < rows] + 1}, index=copied)
        message = (
            f"{len(copies):,} of {len(split.test):,} test rows equal a training row in all columns "
            f"but {listing(self._ignored)}. If they are the same cases, a model that memorises "
            "will score too well: remove them, or split by `cluster`, and seal again."
        )
        return copies, [Caveat("duplicates_across_split", message)] * bool(len(copies))


def leaking_identifiers(
    table: Table, rows: Any, label: str, split: Split, options: Seal
) -> list[str]:
    """The columns that number or name rows, or the groups of `cluster`, in the label's order."""
    named = {*table.select(options.id), *filter(is_id, table.columns)}
    groups = options.cluster and table.column(options.cluster)
    amounts = table.kind(label) == "number"
    labels = table.numbers(label) if amounts else _coded(rows[label]).astype(float)
    found = []
    for name in table.columns:
        kind = rows[name].type
        if name == label or name == (options.time and table.column(options.time)):
            continue
        if not (pa.types.is_integer(kind) or "string" in str(kind) or name in named):
            continue
        if pa.types.is_nested(kind) or not (
            name == groups or _never_repeats(rows[name], name in named)
        ):
            continue
        if gives_label_away(rows[name], labels, split, named=name in named, amounts=amounts):
            found.append(name)
    return found


def _never_repeats(cells: Any, named: bool) -> bool:
    """A few rows that were entered twice do not make an identifier a predictor."""
    return bool(pc.count_distinct(cells).as_py() >= len(cells) * (0.9 if named else 0.99))


def _coded(cells: Any) -> Ints:
    """Equal cells get equal numbers, in order of appearance."""
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    codes: Ints = pc.dictionary_encode(whole, "encode").indices.to_numpy().astype(np.int64)
    return codes


def _identifiers(table: Table, codes: dict[str, Ints], rows: Any) -> list[str]:
    """Columns that never repeat, and are named like an id or merely count the rows."""

    def counts_rows(name: str) -> bool:
        whole = pa.types.is_integer(rows[name].type) and not rows[name].null_count
        return bool(whole and np.ptp(rows[name].to_numpy()) == len(table) - 1)

    distinct = [name for name, each in codes.items() if each.max() == len(table) - 1]
    return [name for name in distinct if is_id(name) or counts_rows(name)]


def _equal_rows(columns: list[Ints], rows: int) -> Ints:
    """Rows that agree in all these columns get one number. Without any column, none agree."""
    same = np.zeros(rows, np.int64) if columns else np.arange(rows)
    for codes in sorted(columns, key=lambda each: -each.max()):
        same = pd.factorize(same * (codes.max() + 1) + codes)[0]
        if same.max() == rows - 1:
            break
    return same
