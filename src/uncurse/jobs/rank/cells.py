"""The rows that compete: their names, results, groups, covariates and control."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.rank import measurements
from uncurse.jobs.rank.covariance import read_covariance
from uncurse.jobs.rank.measurements import Measurements
from uncurse.jobs.rank.options import Options
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.pooling.likelihoods import Likelihood
from uncurse.tables import Table, read_table
from uncurse.tables.limits import check_limit

MOST_ROWS = 10_000_000
MOST_TERMS = 200


@dataclass(frozen=True)
class Cells:
    """The usable rows. `everyone` also has those with a missing result, at `rows` the usable."""

    everyone: "pd.Index[Any]"
    rows: Ints
    measured: Measurements
    """For everyone."""
    group_labels: "pd.Categorical[str] | None"
    """For everyone."""
    likelihood: Likelihood
    group: Ints
    covariates: Floats | None
    covariance: Floats | None
    is_control: Bools | None
    outcome: str
    labelled: bool

    @property
    def raw(self) -> Floats:
        return self.measured.raw[self.rows]

    @property
    def se(self) -> Floats:
        return self.measured.se[self.rows]

    @property
    def size(self) -> Floats | None:
        return None if self.measured.size is None else self.measured.size[self.rows]

    @property
    def grouped(self) -> bool:
        return bool(self.group.any())

    @property
    def control(self) -> Ints | None:
        """The row of each row's control."""
        if self.is_control is None:
            return None
        rows = np.flatnonzero(self.is_control)
        return rows[np.argsort(self.group[rows])][self.group]

    @property
    def competing(self) -> Bools:
        """The rows that can win on their raw value: those with data, other than a control."""
        informative = self.likelihood.informative
        return informative if self.is_control is None else informative & ~self.is_control

    def names(self, rows: Ints) -> "pd.Index[Any]":
        return self.everyone[self.rows[rows]]

    def group_mean(self, values: Floats, among: Bools) -> Floats:
        """By row, the mean of the rows `among` its group."""
        with np.errstate(invalid="ignore"):
            mean = np.bincount(self.group, values * among) / np.bincount(self.group, among)
        return np.asarray(mean[self.group])


def read_cells(source: Any, options: Options) -> tuple[Cells, Options, list[Caveat]]:
    """The cells, the options with their columns settled, and what was interpreted on the way."""
    table = read_table(source, **options.reading)
    options = measurements.settled(table, options)
    label, group = options.label, options.group
    if options.outcome and label is None:
        if group is None:
            raise InputError("With `outcome`, name the column of each row's cell in `label`.")
        label, group = group, None
    labels = _categories(table, label or _natural_label(source, table, options), options.outcome)
    groups = _categories(table, group, True)
    covariates = _covariates(table, options)
    covariance = None
    if options.outcome and labels is not None:
        cell, first = _cells_of(labels, groups)
        values = measurements.numbers(table, options.outcome)
        measured = measurements.from_observations(values, cell, table.place(options.outcome))
        labels, groups = labels[first], None if groups is None else groups[first]
        if covariates is not None:
            totals = np.column_stack([np.bincount(cell, column) for column in covariates.T])
            covariates = totals / np.bincount(cell)[:, None]
    else:
        check_limit(table.name, len(table), MOST_ROWS, "rows to rank", "Split it by group.")
        if options.covariance is not None:
            covariance = read_covariance(options, labels, len(table))
        measured = measurements.read_measurements(table, options, covariance)

    outcome = table.column(
        str(options.outcome or options.successes or options.mean or options.estimate)
    )
    rows = np.flatnonzero(~np.isnan(measured.se))
    _check_results(table, outcome, measured, options)
    index = np.zeros(len(rows), np.int64) if groups is None else pd.factorize(groups.codes[rows])[0]
    if group and len(rows) > 1 and index.max() + 1 == len(rows):
        raise InputError(
            f"{table.place(group)}: every group has one row, so nothing competes. If this column "
            "names the rows, give it as `label`."
        )
    everyone, repeats = _names(source, table, labels, groups)
    cells = Cells(
        everyone=everyone,
        rows=rows,
        measured=measured,
        group_labels=groups,
        likelihood=measured.likelihood(rows, options.control_se or 0.0),
        group=index,
        covariates=None if covariates is None else covariates[rows],
        covariance=covariance,
        is_control=_controls(table, options.control, labels, groups, measured, index),
        outcome=outcome,
        labelled=labels is not None or not pd.api.types.is_numeric_dtype(everyone),
    )
    if not cells.competing.any():
        raise InputError(f"{table.place(outcome)}: only the control has a result.")
    return cells, options, [*table.caveats, *(Caveat(*note) for note in measured.notes), *repeats]


def _check_results(table: Table, outcome: str, measured: Measurements, options: Options) -> None:
    usable = np.isfinite(measured.se)
    if not usable.any():
        raise InputError(f"{table.place(outcome)}: no row has a result with a finite error.")
    largest = max(np.abs(measured.raw[usable]).max(), measured.se[usable].max())
    if 0 < largest < 1 / measurements.LARGEST:
        raise InputError(f"{table.place(outcome)}: all values are below 1e-50. Change their unit.")
    if options.control_se:
        if options.estimate is None:
            raise InputError("`control_se` is for lifts given as `estimate`. Use `control` here.")
        why = "has a smaller error than `control_se`, though a lift's error includes its control's."
        small = measured.se < options.control_se * (1 - 1e-9)
        measurements.refuse(table, options.se or outcome, small, why)
    if options.prior == "ash":
        if measured.successes is not None:
            raise InputError("The prior `ash` is for estimates about zero, not for rates.")
        why = "has an error of zero, which the population `ash` cannot take."
        exact = measured.se <= (options.control_se or 0)
        measurements.refuse(table, options.se or outcome, exact, why)
    outside = options.null is not None and not 0 < options.null < 1
    if measured.successes is not None and outside:
        raise InputError("For rates, `null` must lie between 0 and 1.")
    if measured.logged and options.null is not None and options.null <= 0:
        raise InputError("For ratios, `null` must be above 0. No effect is 1.")


def _natural_label(source: Any, table: Table, options: Options) -> str | None:
    """In a file, a first column of distinct texts is taken to name the rows."""
    first = table.columns[0]
    if not isinstance(source, str | os.PathLike) or options.group or table.kind(first) != "text":
        return None
    return first if len(table.categories(first)[0]) == len(table) else None


def _categories(table: Table, column: str | None, required: object) -> "pd.Categorical[str] | None":
    if column is None:
        return None
    names, codes = table.categories(column, missing="refuse" if required else "keep")
    return pd.Categorical.from_codes(codes, pd.Index(names), validate=False)


def _covariates(table: Table, options: Options) -> Floats | None:
    if not options.covariates:
        return None
    columns = table.select(options.covariates)
    for name in ("estimate", "successes", "mean", "outcome", "low", "high"):
        if (own := getattr(options, name)) and table.column(own) in columns:
            raise InputError(f"{table.place(own)} is the result itself, and cannot be a covariate.")
    design = table.design(columns)
    cure = "Merge rare categories, or give a column with many of them as `group`."
    check_limit("The list of covariates", len(design.names), MOST_TERMS, "terms", cure)
    return design.values


def _cells_of(
    labels: "pd.Categorical[str]", groups: "pd.Categorical[str] | None"
) -> tuple[Ints, Ints]:
    """Each observation's cell, numbered in order of appearance, and each cell's first row."""
    key = labels.codes.astype(np.int64)
    if groups is not None:
        key += groups.codes.astype(np.int64) * len(labels.categories)
    cell = pd.factorize(key)[0]
    return cell, np.flatnonzero(np.diff(np.maximum.accumulate(cell), prepend=-1))


def _names(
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
        "with its row added to its name."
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


def _controls(
    table: Table,
    control: str | None,
    labels: "pd.Categorical[str] | None",
    groups: "pd.Categorical[str] | None",
    measured: Measurements,
    index: Ints,
) -> Bools | None:
    if control is None or labels is None:
        return None
    known = list(labels.categories)
    matches = (
        [control]
        if control in known
        else [name for name in known if name.casefold() == control.strip().casefold()]
    )
    if not matches:
        raise InputError(
            f"{table.name} has no row labelled {control!r}. {suggestion(control, known)}"
        )
    usable = ~np.isnan(measured.se)
    chosen = ((labels.codes == known.index(matches[0])) & np.isfinite(measured.se))[usable]
    counts = np.bincount(index, chosen).astype(np.int64)
    if (counts != 1).any():
        faulty = int((counts != 1).argmax())
        where = "" if groups is None else f", group {groups[usable][(index == faulty).argmax()]!r}"
        raise InputError(
            f"{table.name}{where}: there must be one control {control!r} with a result, "
            f"not {counts[faulty]}."
        )
    return np.asarray(chosen)
