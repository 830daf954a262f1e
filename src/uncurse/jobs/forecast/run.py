"""The outcome of each scenario, and what sets them apart."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, check_limit
from uncurse.findings import Caveat, Findings
from uncurse.jobs.forecast.funnels import Following
from uncurse.jobs.forecast.options import Options
from uncurse.jobs.forecast.template import write_template
from uncurse.jobs.mmm.future.columns import SCENARIO, Columns
from uncurse.jobs.mmm.future.doubts import assumed, inherited, known_margin, scenario_doubts
from uncurse.jobs.mmm.future.periods import checked_horizon, coming_dates
from uncurse.jobs.mmm.future.reading import MOST_SCENARIOS, read_scenarios, with_prices
from uncurse.jobs.mmm.future.scenario import Scenario, scenario_market, without_guesses
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.jobs.mmm.study import Study
from uncurse.media.planning.future import Future, periods_in_a_year
from uncurse.media.planning.outlook import Forecast, Outlook
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval, scalar_interval

_MOST_PAIRED = 20
_HISTORY_YEARS = 1.5


def run(found: Findings, options: Options) -> Findings:
    study = saved_study(found)
    columns, margin = Columns.of(found, study), known_margin(found, study, options.margin)
    scenarios = _scenarios(columns, options)
    first = scenario_market(study, scenarios[0])
    outlook = Outlook.of(saved_model(found), first, np.random.default_rng(options.seed))
    following = Following.of(found, study, scenarios[0])
    dates = coming_dates(study, scenarios[0].periods.stop)[scenarios[0].periods]

    details: dict[str, list[pd.DataFrame]] = defaultdict(list)
    concerned: dict[Caveat, list[str]] = defaultdict(list)
    totals, spend, guesses = [], [], {}
    for scenario in scenarios:
        future = first if scenario is scenarios[0] else scenario_market(study, scenario)
        future, drawn, followed = following.forecast(outlook, future)
        parts = drawn.outcome, drawn.bought, drawn.carried_in, drawn.after
        totals.append([part.reshape(len(part), -1).sum(axis=1) for part in parts])
        spend.append(future.spend.sum())
        frames = {"inputs": columns.table(future), **_details(study, future, drawn, options.level)}
        frames["timeline"].insert(0, "date", dates)
        for name, frame in frames.items():
            details[name].append(pd.DataFrame({SCENARIO: scenario.name, **frame}))
        for caveat in (*scenario_doubts(study, scenario, future), *followed):
            concerned[caveat].append(scenario.name)
        guesses[scenario.name] = assumed(study, scenario, future)

    names, cost = [scenario.name for scenario in scenarios], np.array(spend)
    outcome, bought, carried_in, after = np.transpose(totals, (1, 2, 0))
    profit = (margin or 1.0) * outcome - cost
    # What a plan is judged by: all that it ever causes, and what it costs if that is comparable.
    worth = profit + (margin or 1.0) * after if study.money else outcome + after
    on_top = _near(worth, worth.max(axis=1, keepdims=True))
    table = pd.DataFrame(
        {
            **_outcome_interval(study, outcome, options.level),
            "spend": cost,
            **(interval(profit, options.level, "profit") if study.money else {}),
            **interval(bought, options.level, "media"),
            "carried_in": carried_in.mean(axis=0),
            **interval(after, options.level, "after"),
            **interval(outcome - outcome[:, :1], options.level, "difference"),
            **interval(worth - worth[:, :1], options.level, "gain"),
            "p_best": (on_top / on_top.sum(axis=1, keepdims=True)).mean(axis=0),
        },
        index=names,
    )
    frames = {name: pd.concat(each, ignore_index=True) for name, each in details.items()}
    frames["history"] = _history(study)
    facts: dict[str, Any] = {
        "outcome": study.outcome,
        "money": study.money,
        "margin": margin,
        "step": study.market.step,
        "periods": len(dates),
        "dates": [str(dates[0]), str(dates[-1])],
        "last_year": _last_year(study, first),
        "assumed": guesses,
    }
    if len(names) > 1:
        frames["differences"] = _differences(names, outcome, worth, cost, options.level)
        facts["best"] = _best(table, worth, options.level)
    if not len(options.scenarios):
        facts["template"] = str(write_template(columns.table(first), options))
    caveats = [
        *(replace(c, rows=(*own,) * (len(own) < len(names))) for c, own in concerned.items()),
        *inherited(found),
    ]
    recorded = {"scenarios": names if len(options.scenarios) else []}
    return Findings("forecast", {"table": table, **frames}, facts, (*caveats,), options=recorded)


def _scenarios(columns: Columns, options: Options) -> list[Scenario]:
    study = columns.study
    if not len(options.scenarios):
        blank = Scenario.blank(study, checked_horizon(study.market, options.horizon))
        return [with_prices(blank, columns, options)]
    scenarios: dict[str, Scenario] = {}
    for name, source in _named(options):
        for scenario in read_scenarios(source, name, columns, options):
            own = scenario.name
            while own in scenarios:
                own += "'"
            scenarios[own] = replace(scenario, name=own)
        check_limit("`scenarios`", len(scenarios), MOST_SCENARIOS, "scenarios", "Keep fewer.")
    first, *others = scenarios.values()
    for other in others:
        if other.periods != first.periods:
            ends = [coming_dates(study, s.periods.stop)[s.periods][[0, -1]] for s in (first, other)]
            raise InputError(
                f"'{first.name}' runs from {ends[0][0]} to {ends[0][1]}, and '{other.name}' from "
                f"{ends[1][0]} to {ends[1][1]}. Scenarios that are compared need the same periods."
            )
    return without_guesses(study, [first, *others])


def _named(options: Options) -> Iterator[tuple[str, Any]]:
    """A file is named by its stem, a frame by its place, unless a column `scenario` names them."""
    if isinstance(options.scenarios, Mapping):
        yield from options.scenarios.items()
        return
    for place, source in enumerate(options.scenarios, start=1):
        is_file = isinstance(source, str | os.PathLike)
        yield Path(source).stem if is_file else f"scenario {place}", source


def _details(
    study: Study, future: Future, drawn: Forecast, level: float
) -> dict[str, pd.DataFrame]:
    timeline = {
        **_outcome_interval(study, drawn.outcome.sum(axis=1), level),
        "spend": future.spend.sum(axis=(0, 2)),
    }
    channels = {
        "channel": study.channels,
        "spend": future.spend.sum(axis=(0, 1)),
        **interval(drawn.bought.sum(axis=2), level),
        "carried_in": drawn.carried_in.sum(axis=2).mean(axis=0),
        **interval(drawn.after, level, "after"),
    }
    frames = {"timeline": pd.DataFrame(timeline), "channels": pd.DataFrame(channels)}
    if len(study.regions) > 1:
        regions = {"region": study.regions, "spend": future.spend.sum(axis=(1, 2))}
        regions |= _outcome_interval(study, drawn.outcome.sum(axis=2), level)
        frames["regions"] = pd.DataFrame(regions)[future.trading]
    return frames


def _outcome_interval(study: Study, draws: Floats, level: float) -> dict[str, Floats]:
    """The model is linear, and does not know that sales stop at zero."""
    found = interval(draws, level)
    return found if study.market.signed else {end: each.clip(0) for end, each in found.items()}


def _history(study: Study) -> pd.DataFrame:
    market = study.market
    recorded = np.where(market.observed.any(axis=0), np.nansum(market.outcome, axis=0), np.nan)
    frame = pd.DataFrame({"date": study.dates, "outcome": recorded})
    return frame.tail(round(_HISTORY_YEARS * market.per_year)).reset_index(drop=True)


def _last_year(study: Study, future: Future) -> dict[str, float] | None:
    """The same periods a year before, if all of them were recorded."""
    market = study.market
    periods = np.arange(future.planned.start, future.planned.stop) - periods_in_a_year(market)
    if periods[0] < 0 or periods[-1] >= future.origin:
        return None
    outcome, spend = (each[future.trading][:, periods] for each in (market.outcome, market.spend))
    return None if np.isnan(outcome).any() else {"outcome": outcome.sum(), "spend": spend.sum()}


def _near(left: Floats, right: Floats) -> Any:
    return np.isclose(left, right, rtol=1e-12, atol=0)


def _differences(
    names: list[str], outcome: Floats, worth: Floats, cost: Floats, level: float
) -> pd.DataFrame:
    """Every pair or, of many scenarios, each against the first."""
    pairs = np.array([*combinations(range(len(names)), 2)])
    against, own = pairs[: None if len(names) <= _MOST_PAIRED else len(names) - 1].T
    ties = _near(worth[:, own], worth[:, against])
    return pd.DataFrame(
        {
            SCENARIO: np.array(names)[own],
            "against": np.array(names)[against],
            **interval(outcome[:, own] - outcome[:, against], level),
            "spend": cost[own] - cost[against],
            **interval(worth[:, own] - worth[:, against], level, "gain"),
            "p_better": np.where(ties, 0.5, worth[:, own] > worth[:, against]).mean(axis=0),
        }
    )


def _best(table: pd.DataFrame, worth: Floats, level: float) -> dict[str, Any]:
    """A single model picks the scenario that its own errors favour, and counts them in its promise:
    `raw` is that promise, averaged over the draws. The choice that is best on average over all of
    them has no such luck in its mean, however many were tried."""
    gains = worth - worth[:, :1]
    best = int(gains.mean(axis=0).argmax())
    return {
        "scenario": table.index[best],
        "tried": len(table),
        "raw": float(gains.max(axis=1).mean()),
        **scalar_interval(gains[:, best], level),
        "p_best": float(table["p_best"].iloc[best]),
        "p_loss": float(((gains[:, best] < 0) & ~_near(worth[:, best], worth[:, 0])).mean()),
    }
