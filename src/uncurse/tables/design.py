"""A table's columns as the terms of a regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uncurse.errors import InputError, check_limit
from uncurse.stats.arrays import Floats, Ints
from uncurse.tables import limits
from uncurse.tables.table import Missing, Table


@dataclass(frozen=True, eq=False)
class Design:
    """Columns for a regression."""

    values: Floats
    """Rows by terms."""
    names: tuple[str, ...]
    """A number column's own name, or `column=level` for an indicator."""
    sources: tuple[str, ...]
    """The table's column behind each term."""
    levels: dict[str, list[str]]
    """The labels of each column of categories. The first is the reference, and has no term."""


def _commonest_first(names: Sequence[str], codes: Ints) -> list[int]:
    counts = np.bincount(codes, minlength=len(names))
    order = sorted(range(len(names)), key=lambda level: names[level].casefold())
    commonest = max(order, key=counts.__getitem__, default=None)
    return sorted(order, key=lambda level: level != commonest)


def design_of(
    table: Table,
    columns: Sequence[str],
    *,
    coded: Sequence[str] = (),
    missing: Missing = "refuse",
    most_cells: int = limits.MAX_INDICATOR_CELLS,
) -> Design:
    """Numbers as they are; text as an indicator for each label but the commonest.

    The numbers in `coded` columns are labels too.
    `most_cells` limits the indicators of all columns together, before any is made.
    """
    columns = list(map(table.column, columns))
    texts = {
        name: table.categories(name)
        for name in columns
        if name in coded or _is_categorical(table, name)
    }
    cure = "Merge the rare ones, or leave the column out."
    cells = 0
    for column, (labels, _) in texts.items():
        place, cells = table.place(column), cells + len(table) * (len(labels) - 1)
        check_limit(place, len(labels), limits.MAX_CATEGORIES, "categories", cure)
        check_limit(place, cells, most_cells, "cells for categories", cure)
    blocks = [np.empty((len(table), 0))]
    names: list[str] = []
    sources: list[str] = []
    levels: dict[str, list[str]] = {}
    for column in columns:
        if column in texts:
            labels, codes = texts[column]
            order = _commonest_first(labels, codes)
            levels[column] = [labels[level] for level in order]
            block = (codes[:, None] == np.array(order[1:])).astype(np.float64)
            terms = [f"{column}={label or '(empty)'}" for label in levels[column][1:]]
        else:
            block, terms = table.numbers(column, missing=missing)[:, None], [column]
        blocks.append(block)
        names += terms
        sources += [column] * len(terms)
    return Design(np.hstack(blocks), tuple(names), tuple(sources), levels)


def _is_categorical(table: Table, column: str) -> bool:
    kind = table.kind(column)
    if kind == "date":
        raise InputError(f"{table.place(column)} holds dates, not numbers or categories.")
    if kind != "number":
        return kind == "text"
    # Where events are marked `yes`, the other cells are a category and not missing values.
    numerals = table.whole.written(table.columns.index(column))
    return bool(
        numerals and numerals.is_boolean and np.isnan(table.numbers(column, missing="keep")).any()
    )
