"""Many rows for each cell, merged into one result whose error follows what was randomised."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.common.randomisation import Timeline, find_timeline, find_units, names_a_person
from uncurse.errors import InputError, check_limit, listing
from uncurse.findings import Caveat
from uncurse.jobs.rank.breakdown import check_breakdown, find_breakdown
from uncurse.jobs.rank.headers import counts_events, counts_people
from uncurse.jobs.rank.measurements import Measurements, from_counts, from_means
from uncurse.jobs.rank.metrics import Metric, ratio_parts
from uncurse.jobs.rank.observations import Observations, Source
from uncurse.jobs.rank.options import Options
from uncurse.jobs.rank.strata import MOST_BINS, stratify
from uncurse.jobs.rank.summaries import Summaries
from uncurse.stats.arrays import Bools, Ints
from uncurse.stats.codes import combined
from uncurse.stats.pooling.variances import moderated_variances
from uncurse.stats.readout.arms import ArmValues, Bins, arm_values, imbalance
from uncurse.stats.readout.moments import sums_by
from uncurse.stats.readout.traffic import linked, split_moves
from uncurse.stats.student import critical_value
from uncurse.tables import Table

_MOVES = 0.01
"""The p-value below which a split is taken to have changed. Adjusting in vain costs nothing."""
_UNBALANCED = 1e-6
_FEW_UNITS = 100
_FEW_ROWS = 10


class Arms:
    """`cell` is by row, and `group` and `is_control` by cell. `taken` are columns with a role."""

    def __init__(
        self,
        table: Table,
        options: Options,
        metrics: list[Metric],
        cell: NDArray[Any],
        group: Ints,
        is_control: Bools | None,
        taken: list[str],
        covariates: list[str],
    ) -> None:
        self._table, self._options, self._cell, self.group = table, options, cell, group
        self._is_control, self.covariates = is_control, covariates
        sizes = table.select([name for name in (options.sd, options.n) if name])
        taken = [*taken, *sizes, *(name for each in metrics for name in each.columns)]
        taken += [str(name) for each in covariates for name in ratio_parts(table, each)]
        timeline = find_timeline(table, options.time, taken)
        taken += [timeline.column] if timeline else []
        units = None
        if not options.mean and not options.cumulative:
            units = find_units(table, options.cluster, taken, cell, group, is_control is None)
        self.unit = units[0] if units else None
        """The column of units, if they have several rows."""
        self._events = counts_events(str(options.trials or options.n))
        self._breakdown: dict[str, Ints] = {}
        summaries = None if options.outcome or units else self._summaries(metrics, taken, timeline)
        self.source: Observations | Summaries
        if summaries is not None:
            self.source, self.strata, self.covariates = summaries, summaries.strata, []
            return
        self.strata = stratify(table, timeline, table.select(options.strata))
        given = table, metrics, covariates, cell, self.strata, units[1] if units else None
        self.source = Observations(*given, counted=not options.outcome, threads=options.threads)

    def _summaries(
        self, metrics: list[Metric], taken: list[str], timeline: Timeline | None
    ) -> Summaries | None:
        """The rows as parts of their arms, unless each is a user with counts of their own."""
        table, options = self._table, self._options
        sure = bool(options.mean or options.cumulative) or counts_people(str(options.trials))
        if not sure and any(map(names_a_person, set(table.columns) - set(taken))):
            return None
        cell = self._cell.astype(np.int64)
        period = np.zeros_like(cell) if timeline is None else timeline.period.astype(np.int64)
        self._breakdown = find_breakdown(table, taken, cell, period)
        named = [table.categories(name)[1] for name in table.select(options.strata)]
        part = combined(np.zeros_like(cell), *named, *self._breakdown.values())
        found = Summaries(table, metrics, options, cell, self.group, part, timeline)
        # An arm has each part once, such as Monday on phones, but any number of users.
        distinct = len(cell) < 2 * (combined(cell, period, part).max() + 1)
        few = len(cell) < _FEW_ROWS * len(self.group)
        return found if sure or distinct or few or found.cumulative else None

    def measure(self, metric: Metric, until: int | None = None) -> Measurements:
        """Each cell's result, as it stood at the end of the period `until`."""
        source, place = self.source, self._table.place(self._options.sd or metric.numerator)
        bins = source.bins(metric, until)
        bins = bins.joined(bins.stratum)
        reference = self._references(bins)
        where, terms = Source(1, 0, not self._options.mean), None
        if isinstance(source, Observations):
            where, terms = source.sources[metric], source.covariates

        def values(within: Bools) -> ArmValues:
            joined = bins.joined(bins.stratum * within[self.group[bins.arm]])
            if isinstance(source, Summaries) and source.cumulative and not within.any():
                joined = source.last_rows(metric, until)
                joined = joined.joined(0 * joined.stratum)
            given = where.numerator, where.denominator, terms
            return arm_values(joined, self.group, reference, *given)

        within = self._compared_within(bins, reference, final=until is None)
        found = values(within)
        if self._is_control is None and within.any() and not self._options.strata:
            # Among many cells shares always move. That matters only if it moves a cell's value.
            plain = values(np.zeros_like(within))
            bar = np.maximum(16 * (found.variance - plain.variance), 0.25 * plain.variance)
            within &= np.bincount(self.group, (found.value - plain.value) ** 2 > bar) > 0
            found = values(within)
        adjusted = bool(within.any()) or terms is not None
        if until is None and isinstance(source, Summaries):
            rows, controlled = source.bins(metric), self._is_control is not None
            check_breakdown(self._table, self._breakdown, rows, self.group, reference, controlled)
        measured = self._with_errors(found, metric, where.is_rate, adjusted, place)
        if isinstance(source, Summaries):
            presumed = self._events and where.is_rate
            inflation = source.overdispersion(metric, until, presumed)[self.group]
            if inflation.max() > 1:
                measured = measured.inflated(inflation)
                message = (
                    f"{place}: the arms' differences vary between rows more than independent "
                    f"observations would, so errors are up to {np.sqrt(inflation.max()):.1f} times "
                    "as wide. A row per user would measure them better."
                )
                if inflation.max() > 1.5:
                    measured = measured.noting("overdispersed", message)
        notes = (*measured.notes, *self._notes(bins, within))
        return replace(measured, notes=notes, by_stratum=bool(within.any()))

    def adjustments(self, measured: Measurements) -> list[str]:
        """The columns that a result was adjusted for."""
        timeline = self.strata.timeline
        strata = [*([timeline.column] if timeline else []), *self._options.strata]
        return [*(strata if measured.by_stratum else []), *self.covariates]

    def counts_units(self) -> bool:
        """Whether the sizes of `bins` count what was randomised, rather than its events."""
        return isinstance(self.source, Observations) or not self._events

    def _references(self, bins: Bins) -> Ints:
        """By group, its control or else its largest cell."""
        size = sums_by(bins.arm, bins.moments.count, len(self.group))
        order = np.lexsort((-size if self._is_control is None else ~self._is_control, self.group))
        return order[np.searchsorted(self.group[order], np.arange(self.group.max() + 1))]

    def _compared_within(self, bins: Bins, reference: Ints, final: bool) -> Bools:
        """By group, whether its arms are compared within strata."""
        if len(self.strata.period) == 1:
            return np.zeros(len(reference), dtype=bool)
        size, named = bins.moments.count, bool(self._options.strata)
        within = named | (split_moves(size, bins.arm, bins.stratum, self.group) < _MOVES)
        if not within.any():
            return within
        arm, stratum = bins.arm[size > 0], bins.stratum[size > 0]
        apart = ~linked(arm, stratum, self.group, reference) & within[self.group]
        apart &= np.bincount(arm, minlength=len(apart)) > 0
        if apart.any() and final and (named or self._is_control is not None):
            timeline = self.strata.timeline
            column = timeline.column if timeline else self._options.strata[0]
            place = self._table.place(column, int(apart[self._cell].argmax()))
            raise InputError(
                f"{place}: this row's arm never shares a period or stratum with the control, so "
                "its lift cannot be told from what else changed. If this column does not say when "
                "a row entered the test, name the one that does in `time`, or set `time` to none."
            )
        cure = "Set `time` to a coarser column, or to none."
        bins_at_once = int(np.bincount(self.group).max()) * len(self.strata.period)
        check_limit(self._table.name, bins_at_once, MOST_BINS, "cells times periods", cure)
        return np.asarray(within & (np.bincount(self.group, apart) == 0))

    def _with_errors(
        self, found: ArmValues, metric: Metric, is_rate: bool, adjusted: bool, place: str
    ) -> Measurements:
        """Variances from few units are moderated, and never narrower than the binomial's."""
        is_ratio = metric.denominator is not None and isinstance(self.source, Observations)
        clustered = self.unit is not None or is_ratio
        units = np.where(np.isnan(found.value), 0, found.units if clustered else found.denominator)
        if not is_rate:
            measured = from_means(found.value, np.sqrt(found.variance * units), units, place)
            if not is_ratio:
                measured = replace(measured, size=found.denominator)
        else:
            measured = from_counts(found.numerator, found.denominator)
            known = (units > 0) & np.isfinite(measured.se)
            effect = found.variance[known] / measured.se[known] ** 2
            if (clustered or adjusted) and (effect[units[known] > 1] > 0).any():
                # Without successes a cell shows no variance, and takes that of the others.
                shown = np.where(effect > 0, units[known], 1)
                inflation = np.ones(len(units))
                inflation[known] = moderated_variances(np.sqrt(effect), shown)
                few = np.minimum(units, found.numerator) < _FEW_UNITS
                floor = np.where(few & (not self.covariates), 1, 0)
                measured = measured.inflated(np.maximum(inflation, floor))
        if self.unit is not None and self._is_control is not None:
            df = np.maximum(np.bincount(self.group, np.maximum(units - 1, 0)), 1)[self.group]
            tail = 1 - self._options.level
            # Moderation has already widened each variance by about df / (df - 2).
            student = (critical_value(tail, df) / critical_value(tail)) ** 2 * (1 - 2 / (df + 2))
            measured = measured.inflated(np.maximum(student, 1))
        if adjusted:
            return replace(measured, raw=found.value, unadjusted=found.raw, successes=None)
        return measured

    def _notes(self, bins: Bins, within: Bools) -> Iterator[Caveat]:
        table, timeline = self._table, self.strata.timeline
        yield from self.source.notes
        if self.unit is not None and self._options.cluster is None:
            yield Caveat(
                "clustered",
                f"{table.place(self.unit)} repeats, so errors follow its "
                f"{bins.moments.count.sum():,.0f} units and not the {len(table):,} rows. `cluster` "
                "names another column, or none.",
            )
        if within.any() and timeline is not None and not self._options.strata:
            groups = f" in {int(within.sum()):,} of {len(within):,} groups" * (len(within) > 1)
            yield Caveat(
                "split_changed",
                f"The shares of traffic change along {timeline.column!r}{groups}, so rows were "
                "compared within each period. The raw figures are the plain totals, which mix up "
                "the change with the effect.",
            )
        terms = self.source.covariates if isinstance(self.source, Observations) else None
        if terms is not None and imbalance(bins, terms, self.group, within) < _UNBALANCED:
            yield Caveat(
                "unbalanced_covariates",
                f"The arms differ in {listing(self.covariates)} by more than chance. Only "
                "what was measured before the test may be adjusted for: a later measure "
                "removes the effect itself.",
            )
