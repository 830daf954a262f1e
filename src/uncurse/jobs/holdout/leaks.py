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
from uncurse.tables import Table
from uncurse.tables.naming import is_id


def find_leaks(
    table: Table, rows: Any, label: str, split: Split, options: Seal
) -> tuple[pd.DataFrame, list[Caveat]]:
    codes: dict[str, Ints] = {name: _coded(rows[name]) for name in table.columns}
    truth = codes.pop(label)
    ignored = {*table.select(options.id), *_identifiers(table, codes, rows)}
    # These differ across the split by design, and would hide a row that was entered twice.
    ignored |= {table.column(name) for name in (options.cluster, options.time) if name}
    copied, twins = _duplicates([codes[name] for name in codes if name not in ignored], split)
    copies = pd.DataFrame({"train_row": twins + 1}, index=pd.Index(copied + 1, name=ROW))
    caveats = []
    if len(copies):
        apart = listing([label, *sorted(ignored)])
        message = (
            f"{len(copies):,} of {len(split.test):,} test rows equal a training row in all "
            f"columns but {apart}. If they are the same cases, a model that memorises will score "
            "too well: remove them, or split by `cluster`, and seal again."
        )
        caveats.append(Caveat("duplicates_across_split", message))
    repeats = 0 < truth.max() < len(table) // 2
    for name, each in codes.items():
        if rows[name].equals(rows[label]) or (repeats and np.array_equal(each, truth)):
            message = f"The column {name!r} gives the label away, and is in the test file."
            caveats.append(Caveat("label_leak", message))
    return copies, caveats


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


def _duplicates(columns: list[Ints], found: Split) -> tuple[Ints, Ints]:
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
