"""A column of cells as labels, whatever their order, padding or letter case."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from uncurse.stats.arrays import Ints
from uncurse.tables.dates import plain_days
from uncurse.tables.grid import Cells, distinct, trimmed
from uncurse.tables.text import STORED


@dataclass(frozen=True, eq=False)
class Categories:
    names: list[str]
    """Sorted. An empty cell has the empty name."""
    codes: Ints
    merged: list[list[str]]
    """Spellings that were taken as one label, the one that was kept first."""


def as_labels(cells: Cells) -> Cells:
    """The cells as text, without padding."""
    if pa.types.is_timestamp(cells.type):
        midnight = pc.all(pc.equal(pc.floor_temporal(cells, unit="day"), cells)).as_py()
        cells = pa.array(plain_days(cells), from_pandas=True) if midnight else cells
    return pc.utf8_rtrim(trimmed(cells), STORED)


def categories_of(cells: Cells) -> Categories:
    """Spellings that differ only in case, spacing or a final full stop become the commonest."""
    written, rows = distinct(cells)
    spellings, codes = distinct(as_labels(written))
    codes = codes.take(rows)
    kept = np.arange(len(spellings))
    merged = []
    # Where no label repeats they are identifiers, and case may be all that tells two apart.
    if len(spellings) < len(codes):
        folded = pc.utf8_lower(pc.utf8_normalize(spellings, "NFKD"))
        folded = pc.replace_substring_regex(folded, r"([^\d.])\.$", r"\1")
        keys = pc.replace_substring_regex(folded, r"\s+", " ").dictionary_encode().indices
        keys = keys.to_numpy()
        counts = np.bincount(codes)
        rivals = defaultdict(list)
        for code in np.flatnonzero(np.bincount(keys)[keys] > 1):
            rivals[keys[code]].append((-counts[code], spellings[code].as_py(), code))
        for alike in map(sorted, rivals.values()):
            kept[[code for _, _, code in alike]] = alike[0][2]
            merged.append([spelling for _, spelling, _ in alike])
    order = pc.sort_indices(spellings).to_numpy().astype(np.int64)
    order = order[kept[order] == order]
    rank = np.zeros(len(spellings), np.int64)
    rank[order] = np.arange(len(order))
    return Categories(spellings.take(order).to_pylist(), rank[kept][codes], sorted(merged))
