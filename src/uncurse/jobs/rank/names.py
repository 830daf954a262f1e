"""What the rows and groups are called, and which rows are controls."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from uncurse.common.labels import crossed, naming_column, usual_controls
from uncurse.common.randomisation import coded, kind_of
from uncurse.errors import InputError, listing, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.rank.measurements import FORMS, whole_numbers
from uncurse.jobs.rank.options import Options
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.codes import combined
from uncurse.tables import Table
from uncurse.tables.categories import categories_of
from uncurse.tables.naming import is_called
from uncurse.tables.text import spelt

_MOST_ARMS = 1000
_LONG = 100_000
_MOST_SUMMED = 20
_TOTAL = r"((grand|sub) ?)?totals?( .*)?|all( \w+)?|overall|sum|summary|results from .*|nan|none|"
_REPEATS = (
    "If they are separate tests or segments, name their column in `group`. If they are parts of "
    "one test, such as days, set `add_up`."
)


def choose_label(source: Any, table: Table, options: Options) -> str | None:
    """The column given, the one that holds the control, or in a file one that looks like names."""
    if options.label:
        return options.label
    group = table.select(options.group_columns)
    if options.control is not None:
        # Among observations, a lone `group` names the cells.
        if options.outcome and group and spelt(options.control, crossed(table, group)[0]):
            return None
        texts = (name for name in table.columns if kind_of(table, name) == "text")
        holders = [name for name in texts if _holds(table, name, options.control)]
        if len(holders) != 1:
            raise InputError(
                f"Name the column that holds the control {options.control!r} in `label`.\n"
                f"{table.overview()}"
            )
        return holders[0]
    if options.outcome or options.add_up:
        return None
    roles = [getattr(options, name) for form in FORMS for name in form if name != "covariance"]
    found = naming_column(table, [*roles, *group, *table.select(options.covariates)])
    if found is None or isinstance(source, str | os.PathLike):
        return found
    # A frame's own index names its rows, unless it only numbers them.
    index = source.index if isinstance(source, pd.DataFrame) else pd.RangeIndex(0)
    numbered = pd.api.types.is_integer_dtype(index) and index.name is None
    return found if numbered and table.kind(found) == "text" else None


def _holds(table: Table, column: str, control: str) -> bool:
    """In a long table an arm's label is among any thousands of rows spread over it."""
    grid = table.whole.grid
    if len(table) < _LONG:
        return spelt(control, table.categories(column)[0]) is not None
    position = table.columns.index(column)
    cells = grid.cells(position).take(np.linspace(0, grid.length - 1, _LONG // 5).astype(int))
    return spelt(control, categories_of(cells).names) is not None


def without_totals(table: Table, label: str | None, options: Options) -> tuple[Table, list[Caveat]]:
    """Leave out rows that have no name, or one such as All, and that sum up the others."""
    size = options.trials or options.n
    if label is None or options.outcome or len(table) > _LONG:
        return table, []
    names, codes = table.categories(label)
    suspect = np.array([not name or is_called(_TOTAL, name) for name in names])[codes]
    if not suspect.any() or suspect.all():
        return table, []
    grouping = [table.categories(name)[1] for name in table.select(options.group_columns)]
    own = combined(np.zeros(len(table), dtype=np.int64), *grouping)
    found = np.zeros(len(table), dtype=bool)
    numeric = [name for name in table.columns if table.kind(name) == "number"]
    for column in [size] if size else numeric[:_MOST_SUMMED]:
        try:
            values = whole_numbers(table, column, "keep")[0] if size else None
            values = np.nan_to_num(
                table.numbers(column, missing="keep") if values is None else values
            )
        except InputError:
            continue
        # A total may be a group's or the whole table's.
        for scope in (own, 0 * own):
            left = suspect & ~found
            total, parts = (np.bincount(scope, values * rows) for rows in (left, ~suspect))
            several = np.bincount(scope, ~suspect) > 1
            found |= left & (several & (parts > 0) & np.isclose(total, parts, 5e-3, 0))[scope]
    if not found.any():
        return table, []
    rows = listing(map(table.row_name, np.flatnonzero(found)[:20].tolist()), 5)
    message = f"{table.name}: left out as totals of the other rows: row {rows}."
    return table.take(~found), [Caveat("rows_left_out", message)]


def categories(
    table: Table, columns: Sequence[str], required: bool = True
) -> "pd.Categorical[str] | None":
    """Each row's label, or combination of labels."""
    if not columns:
        return None
    if not required:
        names, codes = table.categories(columns[0])
    else:
        names, codes = crossed(table, columns) if len(columns) > 1 else coded(table, columns[0])
    return pd.Categorical.from_codes(codes, pd.Index(names), validate=False)


def distinct_names(
    source: Any,
    table: Table,
    labels: "pd.Categorical[str] | None",
    groups: "pd.Categorical[str] | None",
) -> tuple["pd.Index[Any]", list[Caveat]]:
    """Distinct names: the labels, after their groups' if they repeat, or else the rows' own."""
    if labels is None:
        return _row_names(source, table), []
    names = labels.categories.take(labels.codes)
    if len(labels.categories) == len(labels):
        return names, []
    if groups is not None:
        names = groups.categories.take(groups.codes) + " / " + names
    repeated = names.duplicated(keep=False)
    if not repeated.any():
        return names, []
    own = _row_names(source, table)[: len(names)].astype(str)
    message = (
        f"{int(repeated.sum()):,} rows share their label with another. Each is ranked on its own, "
        f"with its row added to its name. {_REPEATS}"
    )
    return names.where(~repeated, names + " (row " + own + ")"), [
        Caveat("repeated_labels", message)
    ]


def _row_names(source: Any, table: Table) -> "pd.Index[Any]":
    """A file's row numbers, or a frame's index if it tells the rows apart."""
    if isinstance(source, str | os.PathLike):
        first, last = table.row_name(0), table.row_name(len(table) - 1)
        if int(last) - int(first) == len(table) - 1:
            return pd.RangeIndex(int(first), int(last) + 1)
        return pd.Index([int(table.row_name(row)) for row in range(len(table))])
    if isinstance(source, pd.DataFrame) and len(source) == len(table):
        index = source.index
        if index.nlevels == 1 and index.is_unique:
            return index if pd.api.types.is_integer_dtype(index) else index.astype(str)
    return pd.RangeIndex(len(table))


def find_controls(
    table: Table,
    control: str | None,
    labels: "pd.Categorical[str] | None",
    groups: "pd.Categorical[str] | None",
    se: Floats,
    index: Ints,
) -> Bools | None:
    """Among the rows with a result, whose groups `index` numbers."""
    if control is None or labels is None:
        return None
    known = list(labels.categories)
    if (name := spelt(control, known)) is None:
        raise InputError(
            f"{table.name} has no row labelled {control!r}. {suggestion(control, known)}"
        )
    usable = ~np.isnan(se)
    chosen = ((labels.codes == known.index(name)) & np.isfinite(se))[usable]
    counts = np.bincount(index, chosen).astype(np.int64)
    for faulty in np.flatnonzero(counts != 1)[:1]:
        where = "" if groups is None else f", group {groups[usable][(index == faulty).argmax()]!r}"
        cure = f" {_REPEATS}" if counts[faulty] else " Fill in the cells of its row."
        raise InputError(
            f"{table.name}{where}: there must be one control {control!r} with a result, "
            f"not {counts[faulty]}.{cure}"
        )
    return np.asarray(chosen)


def possible_control(labels: "pd.Categorical[str]") -> list[Caveat]:
    """A hint, where a row that is named like a control competes with the rest."""
    names = usual_controls(labels.categories) if len(labels.categories) <= _MOST_ARMS else []
    message = "{0!r} was ranked like any other row. For lifts over it, set `control` to {0!r}."
    return [Caveat("possible_control", message.format(*names))] if len(names) == 1 else []
