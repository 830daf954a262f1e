"""What a line causes through the channels that it feeds, less what that costs.

It is added to the line's own response, with the fed channels at today's spend. So lines stay
separate, and their best split is found as before.
"""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.findings import Caveat, Findings
from uncurse.jobs.allocate.coming import ComingPeriods, PlannedSpend
from uncurse.jobs.allocate.lines import Choices, Responses
from uncurse.jobs.allocate.past import PastPeriods
from uncurse.jobs.mmm.funnels import saved_funnel
from uncurse.media.effects import evenly
from uncurse.media.fitted import FittedModel
from uncurse.media.funnels.funnel import Indirect, affordable_draws
from uncurse.media.planning.effectiveness import as_now
from uncurse.stats.arrays import Floats

_NUDGE = 1e-4


@dataclass(frozen=True)
class Feeding:
    """Arrays are (lines, knots, draws)."""

    spend: Floats
    """(lines,): today's."""
    through: Indirect
    """Its knots are those of every feeder."""
    outcome: Floats
    cost: Floats
    price: float
    """The outcome that a unit of extra cost is charged at."""

    @classmethod
    def of(
        cls,
        found: Findings,
        periods: PastPeriods | ComingPeriods,
        fitted: FittedModel,
        high: Floats,
        margin: float | None,
    ) -> "Feeding | None":
        if (funnel := saved_funnel(found)) is None:
            return None
        if isinstance(periods, PastPeriods):
            study = periods.study
            market, planned = study.market, study.market.reported_spend.T
        else:  # A unit of planned spend feeds others as a unit of past spend did.
            study, planned = periods.columns.study, periods.today.sum(axis=2)
            market = replace(study.market, window=np.ones_like(study.market.window))
        few = fitted.take(evenly(len(fitted), affordable_draws(market)))
        if periods.options.effectiveness == "now":
            few = replace(few, media=as_now(few.media))
        spent, highest = market.reported_spend.T, float((high / periods.spend).max())
        scale = np.divide(planned, spent, out=np.zeros_like(spent), where=spent > 0)
        each = {c: funnel.indirect(market, few, c, highest) for c in funnel.feeders}
        through = next(iter(each.values()))
        cells = np.zeros((*spent.shape, 2, len(through.knots), len(few)))
        for c, own in each.items():
            cells[c] = np.array([own.outcome, own.cost]).transpose(2, 0, 3, 1)
        outcome, cost = periods.lines.add_up(cells * scale[..., None, None, None]).swapaxes(0, 1)
        table = found.frames["table"]
        usual = (table["marginal"] * table["spend"]).sum() / table["spend"].sum()
        price = 1 / (margin or 1.0) if study.money else float(usual)
        return cls(periods.spend, through, outcome, cost, price)

    def _at(self, values: Floats, amounts: Floats) -> Floats:
        """From `amounts` (lines, points) to (lines, points, draws)."""
        return np.asarray(self.through.basis(amounts / self.spend[:, None]) @ values)

    def net(self, amounts: Floats, draws: int) -> Floats:
        """(lines, points, draws). Today's extra cost is in today's budget, so only more is paid."""
        values = (self.outcome - self.price * self.cost)[..., evenly(self.cost.shape[2], draws)]
        paid = self.price * self._at(self.cost, self.spend[:, None]).mean(axis=2, keepdims=True)
        return np.asarray(self._at(values, amounts) + paid)

    def slopes(self, amounts: Floats, draws: int) -> Floats:
        """(draws, lines)"""
        step = _NUDGE * self.spend
        ends = self.net(np.c_[amounts, amounts + step], draws)
        return np.asarray((ends[:, 1] - ends[:, 0]).T / step)

    def roi(self) -> Floats:
        """(lines,): the indirect one, at today's spend."""
        return np.asarray(
            self._at(self.outcome, self.spend[:, None]).mean(axis=(1, 2)) / self.spend
        )

    def extra_cost(self, amounts: Floats) -> Floats:
        """(lines,): what each line's change adds to the spend of the channels that it feeds."""
        ends = self._at(self.cost, np.c_[self.spend, amounts]).mean(axis=2)
        return np.asarray(ends[:, 1] - ends[:, 0])

    def doubts(self, amounts: Floats, names: list[str]) -> list[Caveat]:
        extra = self.extra_cost(amounts)
        moved = tuple(np.array(names)[np.abs(extra) > 1e-6 * self.spend].tolist())
        message = (
            f"Channels that are fed will spend about {abs(extra.sum()):,.0f} "
            f"{'more' if extra.sum() > 0 else 'less'} than the plan lists, as they follow their "
            "feeders. Gains and marginal ROIs are after that cost."
        )
        return [Caveat("extra_cost", message, moved)] * bool(moved)


def with_feeding(responses: Responses, feeding: Feeding | None) -> Responses:
    if feeding is None:
        return responses
    if isinstance(responses, PlannedSpend):
        return _FedPlan(responses.periods, responses.effects, feeding)
    return _FedHistory(responses, feeding, len(responses.at(feeding.spend)))


@dataclass(frozen=True)
class _FedPlan(PlannedSpend):
    """Its searches run on few draws without the funnel, and correct their slopes by this."""

    feeding: Feeding

    def of(self, schedule: Floats) -> Floats:
        direct, amounts = super().of(schedule), self.periods.lines.add_up(schedule.sum(axis=2))
        return np.asarray(direct + self.feeding.net(amounts[:, None], len(direct))[:, 0].T)


@dataclass(frozen=True)
class _FedHistory:
    direct: Responses
    feeding: Feeding
    draws: int

    def at(self, amounts: Floats) -> Floats:
        fed = self.feeding.net(amounts[:, None], self.draws)[:, 0].T
        return np.asarray(self.direct.at(amounts) + fed)

    def slope(self, amounts: Floats) -> Floats:
        fed = self.feeding.slopes(amounts, self.draws).mean(axis=0)
        return np.asarray(self.direct.slope(amounts) + fed)

    def marginals(self) -> Floats:
        direct = self.direct.marginals()
        return np.asarray(direct + self.feeding.slopes(self.feeding.spend, len(direct)))

    def choices(self, low: Floats, high: Floats, today: Floats) -> Choices:
        spend, mean, doubt = self.direct.choices(low, high, today)
        fed = self.feeding.net(np.c_[today, spend], min(self.draws, 200))
        spread = (fed[:, 1:] - fed[:, :1]).std(axis=2)
        return Choices(spend, mean + fed[:, 1:].mean(axis=2), np.hypot(doubt, spread))
