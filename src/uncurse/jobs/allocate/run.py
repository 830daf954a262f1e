"""What to do with a budget, and what that is worth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.allocate.coming import ComingPeriods
from uncurse.jobs.allocate.funnels import Feeding, with_feeding
from uncurse.jobs.allocate.lines import bounds
from uncurse.jobs.allocate.options import Options
from uncurse.jobs.allocate.past import PastPeriods
from uncurse.jobs.allocate.search import Goal, Plan, Search
from uncurse.jobs.mmm.future.doubts import inherited, known_margin
from uncurse.jobs.mmm.stored import saved_model, saved_study, winner_effects
from uncurse.jobs.mmm.study import Study
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval, scalar_interval

_FAR = 0.5
_LEAST_SLOPED = 0.05
"""Of today's spend. At none, a curve like a root has no finite slope."""


def run(found: Findings, options: Options) -> Findings:
    study, fitted = saved_study(found), saved_model(found)
    margin = known_margin(found, study, options.margin)
    periods = (
        ComingPeriods.of(found, study, options)
        if options.looks_ahead
        else PastPeriods.of(study, options)
    )
    names, spend = periods.lines.names, periods.spend
    goal = _goal(float(spend.sum()), margin, options)
    today = spend * (options.budget or spend.sum()) / spend.sum()
    low, high = bounds(names, today, periods.booked, goal.total, options)
    span = np.array([low, today, high]), float(today.sum() / spend.sum())
    feeding = Feeding.of(found, periods, fitted, high, margin)
    responses = with_feeding(periods.responses(fitted.media, *span), feeding)
    search = Search(responses, goal, low, high, today, options.timing)

    converged = all(caveat.code != "not_converged" for caveat in found.caveats)
    best = search.best if converged else search.hold
    advised = search.advice(options.max_risk) if converged else search.hold
    mix = spend * best.amounts.sum() / spend.sum() if goal.price else today
    as_spent, as_mixed = responses.at(spend), responses.at(mix)

    def against_spent(plan: Plan) -> dict[str, Any]:
        added, cost = (plan.caused - as_spent).sum(axis=1), plan.amounts.sum() - spend.sum()
        profit = margin and scalar_interval(margin * added - cost, options.level)
        return {
            "budget": float(plan.amounts.sum()),
            "gain_over_spent": scalar_interval(added, options.level),
            "profit": profit,
            "p_loss": search.risk(plan),
        }

    table = pd.DataFrame(
        {
            "spend": spend,
            "plan": best.amounts,
            "change": best.amounts / spend - 1,
            "advised": advised.amounts,
            "minimum": low,
            "maximum": high,
            "roi": periods.roi(fitted.media),
            **interval(responses.marginals(), options.level),
            "marginal_at_plan": responses.slope(
                np.maximum(best.amounts, _LEAST_SLOPED * periods.spend)
            ),
            **interval(best.caused - as_mixed, options.level, "gain"),
        },
        index=names,
    )
    if feeding:
        table["roi"] += feeding.roi()
        table["extra_cost"] = feeding.extra_cost(advised.amounts)
    verdict = "move" if advised is best else "smaller move"
    verdict = "none" if not converged else "hold" if advised is search.hold else verdict
    gain = (best.caused - as_mixed).sum(axis=1)
    facts = {
        "outcome": study.outcome,
        "money": study.money,
        "margin": margin or found.options["margin"],
        "goal": "target" if options.target_marginal else "profit" if goal.price else "outcome",
        "looks_ahead": options.looks_ahead,
        "reported_dates": periods.dates,
        "verdict": verdict,
        **against_spent(best),
        "gain": scalar_interval(gain, options.level),
        "advice": {
            **against_spent(advised),
            "gain": scalar_interval((advised.caused - search.hold.caused).sum(1), options.level),
        },
        "media_outcome": float(as_mixed.sum(axis=1).mean()),
        "optimality_gap": search.split.gap if best.schedule is None else None,
    }
    if options.timing and converged:
        retimed = (best.caused - responses.at(best.amounts)).sum(axis=1)
        facts["gain_from_timing"] = scalar_interval(retimed, options.level)
    if converged and (crowned := winner_effects(found, fitted)) is not None:
        theirs = with_feeding(periods.responses(crowned, *span), feeding)
        alike = Goal(0.0, (facts["budget"], facts["budget"]))
        table["winner_plan"] = plan = Search(theirs, alike, low, high, mix, False).split.spend
        facts["winner"] = {
            "promised": float((theirs.at(plan) - theirs.at(mix)).sum(axis=1).mean()),
            "promised_over_spent": float((theirs.at(plan) - theirs.at(spend)).sum(axis=1).mean()),
            **scalar_interval((responses.at(plan) - as_mixed).sum(axis=1), options.level),
        }
    frames = {"table": table}
    if isinstance(periods, ComingPeriods):
        timed = advised.schedule
        frames |= periods.frames(periods.scaled(advised.amounts) if timed is None else timed)
    caveats = [
        *_doubts(table, search.split.gap, float(gain.std())),
        *_losses(study, table, responses.slope(advised.amounts), today, margin),
        *periods.doubts(fitted.media),
        *(feeding.doubts(advised.amounts, names) if feeding else ()),
        *inherited(found),
    ]
    marked = (replace(c, rows=tuple(n for n in c.rows if n in table.index)) for c in caveats)
    return Findings("allocate", frames, facts, tuple(marked))


def _goal(spent: float, margin: float | None, options: Options) -> Goal:
    """With a known margin, today's budget is a ceiling: money that does not come back is kept."""
    if options.target_marginal is not None:
        return Goal(options.target_marginal, (0.0, np.inf))
    if options.budget is None and margin is not None:
        return Goal(1 / margin, (0.0, spent))
    return Goal(0.0, (options.budget or spent,) * 2)


def _doubts(table: pd.DataFrame, gap: float, noise: float) -> Iterator[Caveat]:
    if far := tuple(table.index[table["change"].abs() > _FAR + 1e-9]):
        yield Caveat(
            "extrapolated",
            f"The plan moves {listing(far)} by more than half. The data says little about spend "
            "so far from what was tried.",
            far,
        )
    if gap > 0.05 * noise > 0:
        yield Caveat("optimality_gap", f"Another split may gain up to {gap:,.0f} more.")


def _losses(
    study: Study, table: pd.DataFrame, marginal: Floats, today: Floats, margin: float | None
) -> Iterator[Caveat]:
    """A budget that has to be spent can force money into lines that do not pay it back."""
    losing = (table["advised"] > 1.001 * today) & (marginal * (margin or 1.0) < 0.95)
    if study.money and (names := tuple(table.index[losing])):
        cure = "Leave `budget` out" if margin else "Give `margin`, without `budget`,"
        yield Caveat(
            "loses_money",
            f"To spend the whole budget, the plan adds to {listing(names)}, whose last unit does "
            f"not pay for itself. {cure} to have such money kept.",
            names,
        )
