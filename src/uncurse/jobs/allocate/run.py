"""The split of a budget that the posterior expects most from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing, suggestion
from uncurse.findings import Caveat, Findings
from uncurse.jobs.allocate.lines import Responses, budget_lines
from uncurse.jobs.allocate.options import Options
from uncurse.jobs.mmm.doubts import window_edges
from uncurse.jobs.mmm.stored import saved_model, saved_study, winner_effects
from uncurse.jobs.mmm.study import Study, reported_window
from uncurse.jobs.mmm.summaries import marginal_draws
from uncurse.stats.allocation import best_split, split_at_price
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval, scalar_interval

_FAR = 0.5
_ABOUT_A_YEAR = 1.25
_INHERITED = (
    *("implausible", "negative_baseline", "not_converged", "not_identifiable", "mostly_prior"),
    *("follows_demand", "lift_test_contradicted", "placebo_failed", "repeated_spend"),
)


def run(found: Findings, options: Options) -> Findings:
    study, fitted = _in_window(saved_study(found), options), saved_model(found)
    lines = budget_lines(study, options.by)
    spend = lines.add_up(study.market.reported_spend.T)
    budget = options.budget or float(spend.sum())
    mix = spend * budget / spend.sum()
    low, high = _bounds(lines.names, mix, options)
    span = np.array([low, mix, high]) / spend, float(budget / spend.sum())

    responses = Responses(study, lines, fitted.media, *span)
    choices = responses.expected(spend, low, high)
    if options.target_marginal is None:
        split = best_split(*choices, budget)
    else:
        split = split_at_price(*choices, options.target_marginal)
        budget = float(split.spend.sum())
        mix = spend * budget / spend.sum()
    today, planned = responses.at(mix / spend), responses.at(split.spend / spend)
    gain = (planned - today).sum(axis=1)
    slopes = marginal_draws(study.market, fitted.media, responses.observed).transpose(1, 2, 0)
    table = pd.DataFrame(
        {
            "spend": spend,
            "plan": split.spend,
            "change": split.spend / spend - 1,
            "minimum": low,
            "maximum": high,
            "roi": lines.add_up(responses.observed) / spend,
            **interval(lines.add_up(slopes).T / spend, options.level),
            "marginal_at_plan": responses.slope(split.spend / spend) / spend,
            **interval(planned - today, options.level, "gain"),
        },
        index=lines.names,
    )
    facts = {
        "outcome": study.outcome,
        "money": study.money,
        "margin": found.options["margin"],
        "reported_dates": [str(day) for day in study.dates[study.market.window][[0, -1]]],
        "budget": budget,
        "gain": scalar_interval(gain, options.level),
        "gain_over_spent": scalar_interval(
            (planned - responses.at(np.ones(len(spend)))).sum(axis=1), options.level
        ),
        "p_loss": float((gain < -1e-9 * np.abs(today.sum(axis=1))).mean()),
        "media_outcome": float(today.sum(axis=1).mean()),
        "optimality_gap": split.gap,
    }
    if (crowned := winner_effects(found, fitted)) is not None:
        theirs = Responses(study, lines, crowned, *span)
        table["winner_plan"] = plan = best_split(*theirs.expected(spend, low, high), budget).spend
        facts["winner"] = {
            "promised": float((theirs.at(plan / spend) - theirs.at(mix / spend)).sum(1).mean()),
            **scalar_interval((responses.at(plan / spend) - today).sum(axis=1), options.level),
        }
    caveats = [
        *_doubts(study, table, split.gap, float(gain.std())),
        *window_edges(study, fitted.media),
        *(caveat for caveat in found.caveats if caveat.code in _INHERITED),
    ]
    marked = (replace(c, rows=tuple(n for n in c.rows if n in table.index)) for c in caveats)
    return Findings("allocate", {"table": table}, facts, tuple(marked))


def _in_window(study: Study, options: Options) -> Study:
    if options.start is None and options.end is None:
        return study
    window = reported_window(study.dates, options.start, options.end)
    return replace(study, market=replace(study.market, window=window))


def _bounds(names: list[str], mix: Floats, options: Options) -> tuple[Floats, Floats]:
    low, high = mix * max(1 - options.max_change, 0), mix * (1 + options.max_change)
    places = {name.casefold(): place for place, name in enumerate(names)}
    stated = list(_stated_bounds(options))
    for name, ends in stated:
        if (place := places.get(name.strip().casefold())) is None:
            raise InputError(
                f"`bounds` names '{name}', which is no line of this budget. "
                + suggestion(name, names)
            )
        if len(ends) != 2 or not 0 <= ends[0] <= ends[1]:
            raise InputError(f"The bounds of '{name}' must be a low and then a high, not {ends}.")
        low[place], high[place] = ends
    if options.target_marginal is not None:
        if endless := [names[place] for place in np.flatnonzero(np.isinf(high))]:
            raise InputError(f"Without a budget, `bounds` needs a high for {listing(endless)}.")
        return low, high
    budget = mix.sum()
    if not low.sum() <= budget * (1 + 1e-9) or not budget <= high.sum() * (1 + 1e-9):
        rest = f", with the rest within {options.max_change:.0%} of today's mix,"
        raise InputError(
            f"The bounds on {listing(name for name, _ in stated)} cannot hold: they"
            f"{rest * (len(stated) < len(names))} allow a total from {low.sum():,.0f} to "
            f"{high.sum():,.0f}, and the budget is {budget:,.0f}. Change `bounds`, `budget` or "
            "`max_change`."
        )
    return low, np.maximum(np.minimum(high, budget - (low.sum() - low)), low)


def _stated_bounds(options: Options) -> Iterator[tuple[str, list[float]]]:
    if isinstance(options.bounds, Mapping):
        yield from ((name, list(ends)) for name, ends in options.bounds.items())
        return
    for item in options.bounds:
        name, _, ends = item.rpartition("=")
        try:
            low, high = ends.split(":")
            yield name, [float(low or 0), float(high or "inf")]
        except ValueError:
            raise InputError(f"Write each of `bounds` as NAME=LOW:HIGH, not '{item}'.") from None


def _doubts(study: Study, table: pd.DataFrame, gap: float, noise: float) -> Iterator[Caveat]:
    years = study.market.window.sum() / study.market.per_year
    spent, budget = table["spend"].sum(), table["plan"].sum()
    if far := tuple(table.index[table["change"].abs() > _FAR + 1e-9]):
        message = (
            f"The plan moves {listing(far)} by more than half. The data says little about spend "
            "so far from what was tried."
        )
        if years > _ABOUT_A_YEAR and budget < (1 - _FAR / 2) * spent:
            message += (
                f" The budget is spread over {years:.1f} years, in which {spent:,.0f} was spent: "
                "for one year's budget, set `start` to a year before the data ends."
            )
        yield Caveat("extrapolated", message, far)
    if gap > 0.05 * noise:
        yield Caveat("optimality_gap", f"Another split may gain up to {gap:,.0f} more.")
