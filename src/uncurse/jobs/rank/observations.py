"""Rows that are users or their events, as the moments of the units that were randomised."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.common.randomisation import kind_of
from uncurse.errors import InputError, check_limit
from uncurse.findings import Caveat
from uncurse.jobs.rank.measurements import read_counts
from uncurse.jobs.rank.metrics import Metric, observed, ratio_parts
from uncurse.jobs.rank.strata import Strata
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.readout.arms import Bins
from uncurse.stats.readout.moments import Moments
from uncurse.tables import Table, design_of

MOST_COLUMNS = 100
_COVARIATE = object()


@dataclass(frozen=True)
class Source:
    """Where in the moments a metric is."""

    numerator: int
    denominator: int
    is_rate: bool


class Observations:
    """`cell` is each row's arm; `unit` its unit, where a unit has several rows."""

    def __init__(
        self,
        table: Table,
        metrics: list[Metric],
        covariates: list[str],
        cell: NDArray[Any],
        strata: Strata,
        unit: Ints | None,
        *,
        counted: bool,
        threads: int,
    ) -> None:
        self._table, self._cell, self._strata, self.unit = table, cell, strata, unit
        self._threads, self._cells = threads, int(cell.max()) + 1
        self._columns: dict[object, NDArray[Any]] = {}
        self._read: dict[str, tuple[NDArray[Any], bool]] = {}
        self.notes: list[Caveat] = []
        self.sources = {each: self._source(each, counted) for each in metrics}
        terms = [term for name in covariates for term in self._terms(name)]
        cure = "Name fewer, or merge a covariate's rare categories."
        subject = "The list of metrics and covariates"
        check_limit(subject, len(self._columns), MOST_COLUMNS, "columns", cure)
        self.covariates: Floats | None = None
        """(terms, columns of the moments)."""
        if terms:
            self.covariates = np.zeros((len(terms), len(self._columns) + 1))
            for row, term in zip(self.covariates, terms, strict=True):
                row[list(term)] = list(term.values())

    def bins(self, metric: Metric, until: int | None = None) -> Bins:
        """As they stood at the end of the period `until`. All metrics share them."""
        if until is None:
            return self._whole
        if self.unit is None:
            return self._whole.take(self._strata.period[self._whole.stratum] <= until)
        return self._of_units(np.flatnonzero(self._strata.period[self._strata.of_row] <= until))

    @cached_property
    def rows(self) -> Bins:
        """The rows themselves, counted by arm and stratum."""
        return (
            self._whole if self.unit is None else self._binned([], self._cell, self._strata.of_row)
        )

    @cached_property
    def _whole(self) -> Bins:
        if self.unit is None:
            return self._binned(list(self._columns.values()), self._cell, self._strata.of_row)
        return self._of_units(np.arange(len(self._cell)))

    def _of_units(self, rows: Ints) -> Bins:
        """A unit's rows are summed, and it belongs to the stratum of its first row in time."""
        assert self.unit is not None
        unit, count = self.unit[rows], int(self.unit.max()) + 1
        sizes = np.bincount(unit, minlength=count)
        present = sizes > 0
        cell, stratum = np.zeros(count, dtype=np.int64), np.full(count, len(self._strata.period))
        cell[unit] = self._cell[rows]
        np.minimum.at(stratum, unit, self._strata.of_row[rows].astype(np.int64))
        sums = [
            np.bincount(unit, column[rows], count)[present]
            / (sizes[present] if _is_covariate(key) else 1)
            for key, column in self._columns.items()
        ]
        return self._binned(sums, cell[present], stratum[present])

    def _binned(
        self, columns: list[NDArray[Any]], cell: NDArray[Any], stratum: NDArray[Any]
    ) -> Bins:
        span = len(self._strata.period)
        keys, key = np.arange(min(self._cells * span, len(cell) + 1)), cell
        if span > 1:
            key = cell.astype(np.int16 if self._cells * span < 2**15 else np.int64) * span + stratum
        if self._cells * span > len(cell):
            keys, key = np.unique(key, return_inverse=True)
        moments = Moments.of(columns, key, len(keys), self._threads)
        keys = keys.astype(np.int64)
        return Bins(moments, keys // span, keys % span).take(moments.count > 0)

    def _place(self, key: object, values: NDArray[Any]) -> int:
        self._columns.setdefault(key, values)
        return 1 + list(self._columns).index(key)

    def _numbers(self, column: str) -> tuple[NDArray[Any], bool]:
        if column not in self._read:
            self._read[column] = observed(self._table, column)
        return self._read[column]

    def _source(self, metric: Metric, counted: bool) -> Source:
        if counted:
            top, bottom = read_counts(self._table, metric, missing="refuse")
            pair = self._place(metric.numerator, top), self._place(metric.denominator, bottom)
            return Source(*pair, is_rate=True)
        read = [self._numbers(name) for name in metric.columns]
        columns, keys = [values for values, _ in read], list[object](metric.columns)
        if any(gaps for _, gaps in read):
            # A row that lacks a value adds to neither sum.
            seen = ~np.any([np.isnan(values) for values in columns], axis=0)
            columns = [np.where(seen, values, 0) for values in (*columns, seen)][:2]
            keys = [(metric.name, "numerator"), (metric.name, "denominator")]
            message = (
                f"{self._table.place(metric.numerator)}: {int((~seen).sum()):,} of {len(seen):,} "
                "observations are missing. Each cell uses the ones it has."
            )
            self.notes.append(Caveat("missing_observations", message))
        elif len(columns) == 1 and self.unit is not None:
            columns, keys = [*columns, np.ones(len(self._cell), dtype=bool)], [*keys, ("rows",)]
        if metric.denominator is not None and (
            columns[1].min() < 0 or not (columns[1][0] or columns[1].any())
        ):
            place = self._table.place(metric.denominator, int(columns[1].argmin()))
            raise InputError(f"{place}: a denominator cannot be negative, or zero in every row.")
        places = [*map(self._place, keys, columns), 0]
        binary = metric.denominator is None and all(map(_is_binary, (columns[0][:99], columns[0])))
        return Source(places[0], places[1], binary)

    def _terms(self, written: str) -> list[dict[int, float]]:
        """A covariate as combinations of columns. A ratio a/b is linearised as a - R b.

        A missing number, such as a new user's past, becomes zero beside a term that marks it.
        """
        names = [name for name in ratio_parts(self._table, written) if name is not None]
        if kind_of(self._table, names[0]) != "number":
            design = design_of(self._table, names)
            pairs = zip(design.names, design.values.T, strict=True)
            return [{self._place((_COVARIATE, name), values): 1.0} for name, values in pairs]
        terms, places, sums = [], [], []
        for name in names:
            values, gaps = self._numbers(name)
            if gaps:
                terms.append({self._place((_COVARIATE, name, "missing"), np.isnan(values)): 1.0})
                values = np.nan_to_num(values)
            places.append(self._place((_COVARIATE, name), values))
            sums.append(float(values.sum()) if len(names) > 1 else 0.0)
        weights = [1.0, -sums[0] / (sums[-1] or 1)]
        return [*terms, dict(zip(places, weights, strict=False))]


def _is_covariate(key: object) -> bool:
    """A unit's covariate is the mean of its rows', since exports repeat it on each."""
    return isinstance(key, tuple) and key[0] is _COVARIATE


def _is_binary(values: NDArray[Any]) -> bool:
    if values.dtype.kind == "f":
        return bool(((values == 0) | (values == 1)).all())
    return values.dtype.kind == "b" or int(np.bitwise_or.reduce(values)) in (0, 1)
