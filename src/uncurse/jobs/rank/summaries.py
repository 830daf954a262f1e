"""Rows that sum up parts of an arm, such as its days: counts, or means with their deviations."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from uncurse.common.randomisation import Timeline
from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.rank.headers import counts_people
from uncurse.jobs.rank.measurements import read_counts, read_means, refuse
from uncurse.jobs.rank.metrics import Metric
from uncurse.jobs.rank.options import Options
from uncurse.jobs.rank.strata import Strata, stratify
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import combined
from uncurse.stats.readout.arms import Bins
from uncurse.stats.readout.moments import Moments, sums_by
from uncurse.stats.readout.traffic import (
    Interaction,
    evidence_for_steps,
    interaction,
    size_interaction,
)
from uncurse.stats.student import critical_value
from uncurse.tables import Table
from uncurse.tables.naming import mentions

_RUNNING = r"cum\w*|running|to date|[mwy]td|so far|snapshot|as of"
_RESTATED = 0.02
"""The share by which a running total may fall, as when bots are removed afterwards."""
_SURE = 2.0
"""The log odds from which a reading of rising rows is taken."""
_PROOF = 3.0
"""The log likelihood ratio that running totals need. Traffic can grow at any pace, so a rise is
no proof; days reach this ratio with a chance under exp(-3), however they grow."""
_NO_COHORT = 5.0
"""The ratio that days need where sizes stand still and successes only rise. Adding up a cohort
would count it once for each day; it reaches this ratio with a chance under exp(-5)."""


@dataclass(frozen=True)
class _Rows:
    size: Floats
    total: Floats
    squares: Floats
    """Of deviations from the row's own mean."""

    def steps(self, before: Ints) -> "_Rows":
        """What each row adds to the running totals of the row `before` it, or -1 if none is."""

        def earlier(values: Floats) -> Floats:
            return np.append(values, 0)[before]

        size, total = self.size - earlier(self.size), self.total - earlier(self.total)
        # The scatter of a union is that of its parts plus n1 n2 / n (mean1 - mean2)^2.
        gap = _mean(total, size) - earlier(_mean(self.total, self.size))
        between = _mean(size * earlier(self.size), self.size) * gap**2
        return _Rows(size, total, np.maximum(self.squares - earlier(self.squares) - between, 0))


def _mean(total: Floats, size: Floats) -> Floats:
    return np.asarray(total / np.where(size != 0, size, np.inf))


class Summaries:
    """`cell` is each row's arm, `part` its place in a breakdown other than by time."""

    def __init__(
        self,
        table: Table,
        metrics: list[Metric],
        options: Options,
        cell: Ints,
        group: Ints,
        part: Ints,
        timeline: Timeline | None,
    ) -> None:
        self._cell, self._group, self._part, self._counted = cell, group, part, not options.mean
        self._level, self._series = options.level, combined(cell, part)
        self._rows = {each: _read(table, each, options) for each in metrics}
        self.notes: list[Caveat] = []
        self._before: Ints | None = None
        """For running totals, each row's predecessor."""
        # Several snapshots of one day are told apart only by their order.
        ordered = timeline and combined(
            self._series, timeline.period * np.int64(1)
        ).max() + 1 == len(cell)
        timelines = [timeline] if timeline and ordered else _file_orders(self._series)
        for each in timelines if options.cumulative is not False else ():
            if self._are_running(table, metrics[0], options, each):
                timeline, self._before = each, _predecessors(self._series, each.period)
                message = (
                    "The rows are running totals, so each arm's last row was used and they were "
                    "not added up. If each row stands alone, set `cumulative` to false."
                )
                self.notes += [Caveat("running_totals", message)] * (not options.cumulative)
                break
        if options.cumulative and self._before is None:
            size = str(options.trials or options.n)
            raise InputError(
                f"{table.place(size)}: `cumulative` is set, but the rows of an arm do not rise "
                "with time, one for each period. Name the column of dates in `time`."
            )
        self.strata: Strata = stratify(table, timeline, table.select(options.strata))
        self.rows = self.bins(metrics[0])

    @property
    def cumulative(self) -> bool:
        return self._before is not None

    def bins(self, metric: Metric, until: int | None = None) -> Bins:
        """What each row adds, up to the period `until`."""
        rows = self._added(metric)
        return self._binned(rows, self._within(until))

    def last_rows(self, metric: Metric, until: int | None = None) -> Bins:
        """Of running totals. Their steps need not be cohorts, since users convert days later."""
        assert self._before is not None
        rows = self._within(until)
        return self._binned(self._rows[metric], np.setdiff1d(rows, self._before[rows]))

    def overdispersion(self, metric: Metric, until: int | None, presumed: bool) -> Floats:
        """By group, a factor on the variance, from how much the arms' differences vary by part.

        It is taken where a test at 5% finds it, or always if it is `presumed`, as for the clicks
        of one user's many pageviews. Student's t allows for its own error.
        """
        part = combined(self._part, self.strata.of_row.astype(np.int64))
        found = self._interaction(self._added(metric), part, self._within(until))
        df = np.maximum(found.df, 1)
        student = (critical_value(1 - self._level, df) / critical_value(1 - self._level)) ** 2
        evident = (found.df > 0) & (presumed | (chdtrc(df, found.chi_square) < 0.05))
        # Visitors who convert days after they came make the steps of running totals erratic.
        evident &= presumed or not self.cumulative
        return np.where(evident, np.maximum(found.chi_square / df * student, 1), 1.0)

    def _added(self, metric: Metric) -> _Rows:
        rows = self._rows[metric]
        return rows if self._before is None else rows.steps(self._before)

    def _within(self, until: int | None) -> Ints:
        period = self.strata.period[self.strata.of_row]
        return np.arange(len(period)) if until is None else np.flatnonzero(period <= until)

    def _binned(self, rows: _Rows, chosen: Ints) -> Bins:
        moments = Moments.of_summaries(rows.size, rows.total, rows.squares)
        return Bins(moments, self._cell, self.strata.of_row.astype(np.int64)).take(chosen)

    def _interaction(self, rows: _Rows, part: Ints, chosen: Ints) -> Interaction:
        noise = None
        if not self._counted:
            # A row's own deviation rises with its luck, so its part's is taken.
            column = combined(self._group[self._cell], part)
            free = sums_by(column, np.maximum(rows.size - 1, 0), column.max() + 1)
            noise = _mean(sums_by(column, rows.squares, len(free)), free)[column]
            chosen = chosen[noise[chosen] > 0]
            noise = noise[chosen]
        own = rows.size[chosen], rows.total[chosen], noise, self._cell[chosen], part[chosen]
        return interaction(*own, self._group)

    def _are_running(self, table: Table, metric: Metric, options: Options, time: Timeline) -> bool:
        period = time.period.astype(np.int64)
        before, rows = _predecessors(self._series, period), self._rows[metric]
        later = np.flatnonzero(before >= 0)
        if not len(later):
            return False
        steps = rows.steps(before)
        if (steps.size < -_RESTATED * rows.size).any():
            return False
        if options.cumulative:
            return True
        falls = self._counted and (steps.total < -_RESTATED * rows.total - 1).any()
        if falls:
            return False
        size = table.column(str(options.trials or options.n))
        rising = (steps.size[later] > 0).mean() >= 0.5
        grown = rising and steps.size[later].sum() > _RESTATED * rows.size[before < 0].sum()
        cohort = self._counted and not grown and _only_gains(steps.total[later], rows.size)
        if cohort:
            prior, steps = 0.0, replace(steps, size=rows.size)
        elif rising:
            prior = _odds_from_growth(rows.size, self._series, before)
        else:
            return False
        if any(mentions(_RUNNING, name) for name in (size, metric.numerator, time.column)):
            return True
        evidence = self._evidence_for_totals(rows, steps, period, counts_people(size))
        # A slow rise is no proof of days: an export may hold only the last few totals.
        if max(prior + evidence, evidence) < -(_NO_COHORT if cohort else _SURE):
            return False
        if prior + evidence > _SURE and evidence > _PROOF:
            return True
        raise InputError(
            f"{table.place(size)}: the numbers rise from row to row in every arm, so they may "
            "be running totals. Set `cumulative` to true if they are (--cumulative), or to "
            "false if each row stands alone (--no-cumulative)."
        )

    def _evidence_for_totals(self, rows: _Rows, steps: _Rows, period: Ints, people: bool) -> float:
        """The log likelihood ratio, from how smoothly the arms' differences move."""
        part, used = combined(self._part, period), np.flatnonzero(steps.size > 0)
        written, stepped = (self._interaction(each, part, used) for each in (rows, steps))
        evidence = evidence_for_steps(written, stepped, 0.05 if people else 0.7)
        written, stepped = (
            size_interaction(each.size[used], self._cell[used], part[used], self._group)
            for each in (rows, steps)
        )
        # The sizes are witnesses too, if they come from one random split.
        free = stepped.df.sum()
        if stepped.chi_square.sum() > 0.02 * free and written.chi_square.sum() < 3 * free:
            evidence += max(evidence_for_steps(written, stepped, 0.3), -4)
        return evidence


def _odds_from_growth(size: Floats, series: Ints, before: Ints) -> float:
    """Sizes rise as a power of time: near 1 in running totals, seldom above 0.3 from day to day."""
    later = np.flatnonzero(before >= 0)
    last = np.setdiff1d(later, before[later])
    first = np.isin(series, series[last]) & (before < 0)
    rise = np.log(size[last].sum() / max(size[first].sum(), 1))
    return float(np.clip(14 * (rise / np.log(1 + len(later) / len(last)) - 0.45), -6, 3))


def _only_gains(gains: Floats, size: Floats) -> bool:
    """Whether a closed cohort, such as a mailing's, may be counted again as its successes come."""
    return bool(size.min() > 1 and gains.min() >= 0 and gains.max() > 0)


def _read(table: Table, metric: Metric, options: Options) -> _Rows:
    if not options.mean:
        hits, size = read_counts(table, metric, missing="refuse")
        return _Rows(size, hits, hits * (1 - _mean(hits, size)))
    mean, sd, size = read_means(table, options, "refuse")
    why = "has no value, so its cell cannot be added up."
    refuse(table, options.mean, np.isnan(mean) & (size > 0), why)
    refuse(table, str(options.sd), np.isnan(sd) & (size > 1), why)
    return _Rows(size, size * np.nan_to_num(mean), np.maximum(size - 1, 0) * np.nan_to_num(sd) ** 2)


def _predecessors(series: Ints, period: Ints) -> Ints:
    order = np.lexsort((period, series))
    before = np.full(len(series), -1)
    before[order[1:]] = np.where(np.diff(series[order]) == 0, order[:-1], -1)
    return before


def _file_orders(series: Ints) -> list[Timeline]:
    """Without a column of time, each arm's rows may run from the oldest or from the newest."""
    place = pd.Series(series).groupby(series).cumcount().to_numpy()
    steps = np.arange(place.max() + 1)
    forward = Timeline("row", place, pd.Index(steps + 1), steps * 1.0)
    return [forward, replace(forward, period=place.max() - place)]
