"""A budget for dated periods to come, with all that their spend causes afterwards."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.allocate.lines import Choices, Lines, budget_lines, spend_grid
from uncurse.jobs.allocate.options import Options
from uncurse.jobs.mmm.future.columns import Columns
from uncurse.jobs.mmm.future.doubts import scenario_doubts
from uncurse.jobs.mmm.future.periods import checked_horizon, coming_dates
from uncurse.jobs.mmm.future.reading import read_scenarios, with_prices
from uncurse.jobs.mmm.future.scenario import Scenario, scenario_market
from uncurse.jobs.mmm.study import Study
from uncurse.media.effects import MediaEffects, evenly
from uncurse.media.planning.effectiveness import wandering
from uncurse.media.planning.future import Future, periods_in_a_year
from uncurse.media.planning.spending import SpendEffects
from uncurse.stats.arrays import Floats
from uncurse.stats.schedule import Limits, best_schedule
from uncurse.tables.dates import Days

_POINTS, _NUDGE = 41, 1e-3
_FOR_ANSWERS, _FOR_SEARCH = (10_000_000, 200, 2000), (300_000, 60, 400)
"""The cells that one valuation may cost, and the fewest and most draws."""


@dataclass(frozen=True)
class ComingPeriods:
    """Schedules are (channels, regions, planned periods) of spend."""

    columns: Columns
    scenario: Scenario
    future: Future
    committed: Floats
    lines: Lines
    options: Options

    @classmethod
    def of(cls, found: Findings, study: Study, options: Options) -> "ComingPeriods":
        columns = Columns.of(found, study)
        if options.scenario is None:
            blank = Scenario.blank(study, checked_horizon(study.market, options.horizon))
            scenario = with_prices(blank, columns, options)
        else:
            scenario = _only(options.scenario, "scenario", columns, options)
        future = scenario_market(study, scenario)
        committed = np.zeros(future.spend.shape)
        if options.committed is not None:
            committed = _committed(scenario, columns, options)
            if (committed > future.spend).any():
                spend = np.where(committed > future.spend, committed, scenario.spend)
                exposure = np.where(committed > future.spend, np.nan, scenario.exposure)
                scenario = replace(scenario, spend=spend, exposure=exposure)
                future = scenario_market(study, scenario)
        lines = budget_lines(study, future.spend.sum(axis=1).T, options.by)
        return cls(columns, scenario, future, committed.transpose(2, 0, 1), lines, options)

    @property
    def today(self) -> Floats:
        return self.future.spend.transpose(2, 0, 1)

    @cached_property
    def spend(self) -> Floats:
        return self.lines.add_up(self.today.sum(axis=2))

    @cached_property
    def booked(self) -> Floats:
        return self.lines.add_up(self.committed.sum(axis=2))

    @property
    def days(self) -> Days:
        return coming_dates(self.columns.study, self.scenario.periods.stop)[self.scenario.periods]

    @property
    def dates(self) -> list[str]:
        return [str(day) for day in self.days[[0, -1]]]

    def scaled(self, amounts: Floats) -> Floats:
        """Each line keeps its timing. A cut comes out of what is not committed."""
        free = self.spend - self.booked
        kept = np.divide(amounts - self.booked, free, out=np.ones_like(free), where=free > 0)
        owner = self.lines.owner[..., None]
        schedule = self.committed + (self.today - self.committed) * kept.clip(0, 1)[owner]
        # Beyond those two ends, as for today's mix at another budget, all of it is scaled.
        return np.asarray(
            schedule * (amounts / _positive(amounts.clip(self.booked, self.spend)))[owner]
        )

    def responses(self, media: MediaEffects, span: Floats, typical: float) -> "PlannedSpend":
        media = media.take(evenly(len(media), self.affordable(*_FOR_ANSWERS, len(media))))
        rng = np.random.default_rng(self.options.seed)
        wander = wandering(media, self.future.market, self.future.years, rng)
        return PlannedSpend(self, SpendEffects.of(self.future, media, wander))

    def affordable(self, cells: int, fewest: int, most: int, available: int) -> int:
        regions, periods, channels = self.future.spend.shape
        each = regions * channels * (periods + self.future.market.max_lag)
        return min(int(np.clip(cells // each, fewest, most)), available)

    def roi(self, media: MediaEffects) -> Floats:
        caused = self.responses(media, self.spend, 1.0).at(self.spend)
        return np.asarray(caused.mean(axis=0) / self.spend)

    def doubts(self, media: MediaEffects) -> list[Caveat]:
        """Controls add to the outcome whatever is spent, so a guess at them does no harm here."""
        given = replace(self.future, guessed=np.zeros_like(self.future.guessed))
        return list(scenario_doubts(self.columns.study, self.scenario, given))

    def frames(self, schedule: Floats) -> dict[str, pd.DataFrame]:
        flights = {
            "line": np.repeat(self.lines.names, len(self.days)),
            "date": np.tile(self.days, len(self.lines.names)),
            "spend": self.lines.add_up(self.today).ravel(),
            "advised": self.lines.add_up(schedule).ravel(),
        }
        table = self.columns.table(self.future, schedule.transpose(1, 2, 0))
        return {"schedule": table, "flights": pd.DataFrame(flights)}


@dataclass(frozen=True)
class PlannedSpend:
    periods: ComingPeriods
    effects: SpendEffects

    @cached_property
    def _few(self) -> "PlannedSpend":
        """A search needs fewer draws than its answer does."""
        available = len(self.effects.media)
        draws = evenly(available, self.periods.affordable(*_FOR_SEARCH, available))
        return PlannedSpend(self.periods, self.effects.take(draws))

    def of(self, schedule: Floats) -> Floats:
        """(draws, lines)"""
        total = self.effects.caused(schedule.transpose(1, 2, 0)).total
        return self.periods.lines.add_up(total.transpose(1, 2, 0)).T

    def at(self, amounts: Floats) -> Floats:
        return self.of(self.periods.scaled(amounts))

    def slope(self, amounts: Floats) -> Floats:
        return np.asarray(self._slopes(amounts).mean(axis=0))

    def marginals(self) -> Floats:
        return self._slopes(self.periods.spend)

    def _slopes(self, amounts: Floats) -> Floats:
        step = _NUDGE * self.periods.spend
        return np.asarray((self.at(amounts + step) - self.at(amounts)) / step)

    def choices(self, low: Floats, high: Floats, today: Floats) -> Choices:
        grid = spend_grid(low, high, self.periods.spend, _POINTS - 1)
        grid = np.sort(np.c_[grid, today.clip(low, high)])
        base = self._few.at(today)
        added = np.array([self._few.at(amounts) - base for amounts in grid.T]).T
        # What the few draws miss of the mean grows with the distance from today.
        missed = self.slope(today) - self._few.slope(today)
        mean = added.mean(axis=1) + missed[:, None] * (grid - today[:, None])
        return Choices(grid, mean, added.std(axis=1))

    def timed(
        self, amounts: Floats, ends: tuple[Floats, Floats], total: tuple[float, float], price: float
    ) -> Floats:
        """The schedule that leaves most after paying `price` a unit, sought from two starts: the
        scenario's timing at `amounts`, and an even pace."""
        periods, lines = self.periods, self.periods.lines
        owner, floors = lines.owner, lines.add_up(periods.committed)
        # Within a line, further spend is split as the line's own is over all the periods.
        split = (periods.today.sum(axis=2) / periods.spend[owner])[..., None]

        def spread(flights: Floats) -> Floats:
            return np.asarray(periods.committed + split * (flights - floors).clip(0)[owner])

        def value(flights: Floats) -> tuple[float, Floats]:
            caused = self._few.effects.caused(spread(flights).transpose(1, 2, 0), slopes=True)
            slopes = lines.add_up(caused.slopes.transpose(2, 0, 1) * split) + missed[:, None]
            height = caused.total.sum() / len(caused.total) + missed @ flights.sum(axis=1)
            return float(height - price * flights.sum()), slopes - price

        missed = self.slope(amounts) - self._few.slope(amounts)
        start = lines.add_up(periods.scaled(amounts))
        limits = Limits(floors, self._caps(ends[1]), *ends, total)
        starts = start, np.broadcast_to(start.mean(axis=1, keepdims=True), start.shape)
        found = [best_schedule(value, each, limits) for each in starts]
        return spread(max(found, key=lambda pair: pair[1])[0])

    def _caps(self, high: Floats) -> Floats:
        """(lines, periods). No curve is known beyond the most that a period of the last year saw,
        unless the scenario itself goes there."""
        periods, past = self.periods, self.periods.columns.study.market
        recent = past.spend[:, -periods_in_a_year(past) :].transpose(2, 0, 1)
        peak = periods.lines.add_up(recent).max(axis=1, keepdims=True)
        own = periods.lines.add_up(periods.scaled(np.maximum(high, periods.spend)))
        return np.asarray(np.maximum(peak, own))


def _positive(amounts: Floats) -> Floats:
    return np.where(amounts > 0, amounts, 1.0)


def _only(source: object, option: str, columns: Columns, options: Options) -> Scenario:
    first, *others = read_scenarios(source, option, columns, options)
    if others:
        raise InputError(f"`{option}` holds {len(others) + 1} scenarios, and must hold one.")
    return first


def _committed(scenario: Scenario, columns: Columns, options: Options) -> Floats:
    """(regions, planned periods, channels). Whatever the table leaves out is not committed."""
    booked = _only(options.committed, "committed", columns, replace(options, missing="zero"))
    before, after = booked.skipped - scenario.skipped, scenario.periods.stop - booked.periods.stop
    if min(before, after) < 0:
        first, last = coming_dates(columns.study, scenario.periods.stop)[scenario.periods][[0, -1]]
        raise InputError(
            f"`committed` has rows outside the plan, which runs from {first} to {last}. Remove "
            "them, or give a `scenario` or `horizon` that holds them."
        )
    return np.pad(np.nan_to_num(booked.spend), [(0, 0), (before, after), (0, 0)])
