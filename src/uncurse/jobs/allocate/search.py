"""The plan that the posterior expects most from, and the boldest one that it can vouch for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uncurse.jobs.allocate.coming import PlannedSpend
from uncurse.jobs.allocate.lines import Choices, Responses
from uncurse.stats.allocation import Split, best_split, split_at_price
from uncurse.stats.arrays import Floats

_CAUTIONS = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5)
"""Deviations that are taken off each line's change, to find moves that rest on firmer ground."""
_NO_MOVE, _TOKEN_MOVE = 1e-3, 0.01
"""Parts of the budget."""


@dataclass(frozen=True)
class Goal:
    """Maximise the outcome less `price` for each unit of spend, with a total from least to most."""

    price: float
    total: tuple[float, float]

    def split(self, spend: Floats, values: Floats) -> Split:
        if self.price:
            free = split_at_price(spend, values, self.price)
            if free.spend.sum() <= self.total[1]:
                return free
        return best_split(spend, values, self.total[1])


class Plan(NamedTuple):
    amounts: Floats
    """(lines,)"""
    caused: Floats
    """(draws, lines)"""
    schedule: Floats | None = None
    """If its timing is not the scenario's."""


@dataclass(frozen=True)
class Search:
    responses: Responses
    goal: Goal
    low: Floats
    high: Floats
    today: Floats
    """(lines,): what holding means."""
    timing: bool

    @cached_property
    def hold(self) -> Plan:
        return Plan(self.today, self.responses.at(self.today))

    @cached_property
    def _choices(self) -> Choices:
        return self.responses.choices(self.low, self.high, self.today)

    @cached_property
    def split(self) -> Split:
        return self.goal.split(self._choices.spend, self._choices.mean)

    @cached_property
    def best(self) -> Plan:
        plain = Plan(self.split.spend, self.responses.at(self.split.spend))
        if not self.timing:
            return plain
        timed = self._timed(plain.amounts, (self.low, self.high), self.goal.total)
        return max(plain, timed, key=lambda plan: self.advantage(plan).mean())

    def advantage(self, plan: Plan) -> Floats:
        """(draws,): over holding, by the goal."""
        cost = self.goal.price * (plan.amounts.sum() - self.today.sum())
        return np.asarray((plan.caused - self.hold.caused).sum(axis=1) - cost)

    def risk(self, plan: Plan) -> float:
        return float((self.advantage(plan) < -1e-9 * np.abs(self.hold.caused.sum(axis=1))).mean())

    def advice(self, max_risk: float) -> Plan:
        """The most that can be expected within the risk. Bounds may rule holding out."""
        slack = 1e-9 * self.today
        if ((self.today < self.low - slack) | (self.today > self.high + slack)).any():
            return self.best
        if self._moved(self.best) < _NO_MOVE:
            return self.hold
        if self.risk(self.best) <= max_risk:
            return self.best
        safe = [
            plan
            for plan in self._smaller_moves()
            if self.risk(plan) <= max_risk and self._moved(plan) >= _TOKEN_MOVE
        ]
        return max([self.hold, *safe], key=lambda plan: self.advantage(plan).mean())

    def _smaller_moves(self) -> Iterator[Plan]:
        if self.timing:
            yield self._timed(self.today, (self.today, self.today), (0.0, np.inf))
        spend, mean, doubt = self._choices
        for caution in _CAUTIONS:
            amounts = self.goal.split(spend, mean - caution * doubt).spend
            yield (plan := Plan(amounts, self.responses.at(amounts)))
            if self._moved(plan) < _TOKEN_MOVE:
                return

    def _timed(
        self, start: Floats, ends: tuple[Floats, Floats], total: tuple[float, float]
    ) -> Plan:
        assert isinstance(self.responses, PlannedSpend)
        schedule = self.responses.timed(start, ends, total, self.goal.price)
        amounts = self.responses.periods.lines.add_up(schedule.sum(axis=2))
        return Plan(amounts, self.responses.of(schedule), schedule)

    def _moved(self, plan: Plan) -> float:
        """The money that changes its place, as a part of the budget."""
        change = plan.amounts - self.today
        if plan.schedule is not None and isinstance(self.responses, PlannedSpend):
            change = plan.schedule - self.responses.periods.scaled(self.today)
        return float(max(change.clip(0).sum(), -change.clip(max=0).sum()) / self.today.sum())
