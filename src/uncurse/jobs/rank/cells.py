"""The rows that compete: their results, groups and covariates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uncurse.common.randomisation import kind_of
from uncurse.errors import InputError, check_limit
from uncurse.findings import Caveat
from uncurse.jobs.rank import measurements
from uncurse.jobs.rank.covariance import read_covariance
from uncurse.jobs.rank.headers import settled
from uncurse.jobs.rank.measurements import Measurements
from uncurse.jobs.rank.merging import Arms
from uncurse.jobs.rank.metrics import LARGEST, Metric, declared_metrics, observed, ratio_parts
from uncurse.jobs.rank.names import (
    categories,
    choose_label,
    distinct_names,
    find_controls,
    possible_control,
    without_totals,
)
from uncurse.jobs.rank.options import Options
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.pooling.likelihoods import Likelihood
from uncurse.stats.readout.moments import sums_by
from uncurse.tables import Table, design_of, read_table

MOST_ROWS = 10_000_000
MOST_TERMS = 200
_HEAD = 20_000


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
    label_of_row: "pd.Categorical[str] | None"
    """For everyone, without its group."""
    table: Table
    metrics: list[Metric]
    """The primary one is first."""
    arms: Arms | None
    """The rows behind the cells, where many were merged."""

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

    def measuring(self, measured: Measurements) -> "Cells":
        """The same cells with other results, as of an earlier day."""
        return replace(self, measured=measured, likelihood=measured.likelihood(self.rows))

    def measure(self, metric: Metric) -> Measurements:
        if self.arms is not None:
            return self.arms.measure(metric)
        return measurements.from_counts(*measurements.read_counts(self.table, metric))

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
    options, guesses = settled(table, options)
    label, group = choose_label(source, table, options), table.select(options.group_columns)
    table, totals = without_totals(table, label, options)
    merging = bool(options.outcome or options.add_up)
    labels, groups = categories(table, [label] if label else [], merging), categories(table, group)
    taken = table.select([*group, *options.strata, *([label] if label else [])])
    if options.outcome and labels is None:
        labels, groups, group = groups, None, []
    metrics = declared_metrics(table, options)
    covariance = arms = None
    if merging:
        if labels is None:
            raise InputError(
                f"Name the column of each row's variant or cell in `label`.\n{table.overview()}"
            )
        cell, first = _cells_of(labels, groups)
        labels, groups = labels[first], None if groups is None else groups[first]
        index = np.zeros(len(first), np.int64) if groups is None else pd.factorize(groups.codes)[0]
        is_control = find_controls(
            table, options.control, labels, groups, np.zeros(len(index)), index
        )
        named = _covariate_names(table, options, metrics)
        before = [name for name in named if options.control and _varies(table, name, cell, first)]
        arms = Arms(table, options, metrics, cell, index, is_control, [*taken, *named], before)
        covariates = _design(table, [name for name in named if name not in arms.covariates])
        if covariates is not None:
            covariates = sums_by(cell, covariates, len(first)) / np.bincount(cell)[:, None]
        measured = arms.measure(metrics[0])
    else:
        check_limit(table.name, len(table), MOST_ROWS, "rows to rank", "Split it by group.")
        covariates = _design(table, _covariate_names(table, options, metrics))
        if options.covariance is not None:
            covariance = read_covariance(options, labels, len(table))
        measured = measurements.read_measurements(table, options, covariance)

    outcome = metrics[0].numerator
    rows = np.flatnonzero(~np.isnan(measured.se))
    _check_results(table, outcome, measured, options)
    index = np.zeros(len(rows), np.int64) if groups is None else pd.factorize(groups.codes[rows])[0]
    if group and len(rows) > 1 and index.max() + 1 == len(rows):
        raise InputError(
            f"{table.place(group[-1])}: every group has one row, so nothing competes. If this "
            "column names the rows, give it as `label`."
        )
    everyone, repeats = distinct_names(source, table, labels, groups)
    is_control = find_controls(table, options.control, labels, groups, measured.se, index)
    cells = Cells(
        everyone=everyone,
        rows=rows,
        measured=measured,
        group_labels=groups,
        likelihood=measured.likelihood(rows, options.control_se or 0.0),
        group=index,
        covariates=None if covariates is None else covariates[rows],
        covariance=covariance,
        is_control=is_control,
        outcome=metrics[0].name,
        label_of_row=labels,
        table=table,
        metrics=metrics,
        arms=arms,
        labelled=labels is not None or not pd.api.types.is_numeric_dtype(everyone),
    )
    if not cells.competing.any():
        raise InputError(f"{table.place(outcome)}: only the control has a result.")
    caveats = [*table.caveats, *totals, *guesses, *measured.notes, *repeats]
    if is_control is None and labels is not None and not options.control_se:
        caveats += possible_control(labels)
    return cells, replace(options, label=label), caveats


def _check_results(table: Table, outcome: str, measured: Measurements, options: Options) -> None:
    usable = np.isfinite(measured.se)
    if not usable.any():
        raise InputError(f"{table.place(outcome)}: no row has a result with a finite error.")
    largest = max(np.abs(measured.raw[usable]).max(), measured.se[usable].max())
    if 0 < largest < 1 / LARGEST:
        raise InputError(f"{table.place(outcome)}: all values are below 1e-50. Change their unit.")
    if options.control_se:
        if options.estimate is None:
            raise InputError("`control_se` is for lifts given as `estimate`. Use `control` here.")
        why = "has a smaller error than `control_se`, though a lift's error includes its control's."
        small = measured.se < options.control_se * (1 - 1e-9)
        measurements.refuse(table, options.se or outcome, small, why)
    if options.prior == "ash":
        if measured.is_rate:
            raise InputError("The prior `ash` is for estimates about zero, not for rates.")
        why = "has an error of zero, which the population `ash` cannot take."
        exact = measured.se <= (options.control_se or 0)
        measurements.refuse(table, options.se or outcome, exact, why)
    outside = options.null is not None and not 0 < options.null < 1
    if measured.is_rate and outside:
        raise InputError("For rates, `null` must lie between 0 and 1.")
    if measured.logged and options.null is not None and options.null <= 0:
        raise InputError("For ratios, `null` must be above 0. No effect is 1.")


def _covariate_names(table: Table, options: Options, metrics: list[Metric]) -> list[str]:
    names = [
        name
        for written in options.covariates
        for name in ([written] if "/" in written else table.select(written))
    ]
    results = {name for metric in metrics for name in metric.columns[:1]}
    results |= set(table.select([name for name in (options.low, options.high) if name]))
    for name in names:
        if (own := ratio_parts(table, name)[0]) in results:
            raise InputError(f"{table.place(own)} is the result itself, and cannot be a covariate.")
    return names


def _varies(table: Table, written: str, cell: NDArray[Any], first: Ints) -> bool:
    """Whether a covariate describes the rows of a cell, and not just the cell."""
    name = ratio_parts(table, written)[0]
    numeric = kind_of(table, name) == "number"
    values = observed(table, name)[0] if numeric else table.categories(name)[1]
    return any((values[at] != values[first][cell[at]]).any() for at in (slice(_HEAD), slice(None)))


def _design(table: Table, columns: list[str]) -> Floats | None:
    if not columns:
        return None
    design = design_of(table, columns)
    cure = "Merge rare categories, or give a column with many of them as `group`."
    check_limit("The list of covariates", len(design.names), MOST_TERMS, "terms", cure)
    return design.values


def _cells_of(
    labels: "pd.Categorical[str]", groups: "pd.Categorical[str] | None"
) -> tuple[NDArray[Any], Ints]:
    """Each observation's cell, numbered in order of appearance, and each cell's first row."""
    if groups is None:
        # A test's few arms all show early, which spares hashing millions of rows.
        present, first = np.unique(labels.codes[:_HEAD], return_index=True)
        if len(present) == len(labels.categories):
            place = np.argsort(np.argsort(first)).astype(labels.codes.dtype)
            in_order = (place == present).all()
            return labels.codes if in_order else place[labels.codes], np.sort(first)
    key = labels.codes.astype(np.int64)
    if groups is not None:
        key += groups.codes.astype(np.int64) * len(labels.categories)
    cell = pd.factorize(key)[0]
    return cell, np.flatnonzero(np.diff(np.maximum.accumulate(cell), prepend=-1))
