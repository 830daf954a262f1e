"""Forecasts, budget advice, the due-to and the alarm, against simulated truth and real data.

Usage: python benchmarks/planning.py simulated [BUSINESSES]
       python benchmarks/planning.py further [BUSINESSES]
       python benchmarks/planning.py guessed [BUSINESSES] [FIRST SEED]
       python benchmarks/planning.py alarm [BUSINESSES WITH SWINGS] [OTHERS] [FIRST]
       python benchmarks/planning.py regional [PANELS]
       python benchmarks/planning.py winner [BUSINESSES]
       python benchmarks/planning.py regret [BUSINESSES] [PEER FOLDER]
       python benchmarks/planning.py rolling DATA [PEER FOLDER]
       python benchmarks/planning.py wider DATA
       python benchmarks/planning.py shapes [BUSINESSES] [PANELS]
       python benchmarks/planning.py peaks [BUSINESSES] [FIRST SEED]
       python benchmarks/planning.py speed
FOLDER keeps the peer's answers, which take about half a minute each.
"""

import sys
import time

import numpy as np
import pandas as pd
from mmm_honesty import COLUMNS
from mmm_speed import panel_table
from planning_worlds import (
    PANEL,
    PEAKS,
    QUARTER,
    QUICK,
    REAL,
    World,
    headline,
    held_out,
    new_periods,
    other_tables,
    peaked,
    peer_answers,
    real_table,
)

import uncurse
from uncurse.jobs.mmm.due_to import due_to, latest_periods
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.panel import simulate_panel
from uncurse.media.synthetic.regimes import REGIMES
from uncurse.media.synthetic.series import persistent
from uncurse.stats.allocation import best_split

MAX_CHANGES = (0.3, 1.0)
DRIFTING = ("decay", "growth", "scales_with_demand", "scales_with_market")


def show(title, frame):
    print(f"\n{title}\n{frame.to_string(float_format='{:.3f}'.format)}", flush=True)


def kind(regime):
    return (
        "confounded"
        if REGIMES[regime].confounded
        else "drifting"
        if regime in DRIFTING
        else "other"
    )


def holds(row, truth, name=""):
    return row[f"{name}_low".lstrip("_")] <= truth <= row[f"{name}_high".lstrip("_")]


def forecasts(world, result, rng):
    """The other scenario multiplies each channel's spend by a random factor."""
    spend, actual = world.business.spend[world.quarter], world.business.outcome[world.quarter]
    other = spend * rng.lognormal(0, 0.4, spend.shape[1])
    found = uncurse.forecast(result, scenarios=[world.scenario(), world.scenario(other)])
    (_, first), (_, second) = found.table.iterrows()
    weeks, difference = found.timeline[:QUARTER], world.caused(other) - world.caused(spend)
    scale = np.abs(actual).sum() if world.regime != "profit" else np.nan
    return {
        "total": holds(first, actual.sum()),
        "week": ((weeks["low"] <= actual) & (actual <= weeks["high"])).mean(),
        "difference": holds(second, difference[:QUARTER].sum(), "difference"),
        "error": abs(first["estimate"] - actual.sum()) / scale,
        "half width": (first["high"] - first["low"]) / 2 / scale,
    }


def best_of_ten(world, result, rng):
    """Random mixes of one budget."""
    spend = world.business.spend[world.quarter]
    mixes = [spend * rng.uniform(0.5, 1.5, spend.shape[1]) for _ in range(9)]
    mixes = [spend, *(mix * spend.sum() / mix.sum() for mix in mixes)]
    found = uncurse.forecast(
        result, scenarios={str(n): world.scenario(m) for n, m in enumerate(mixes)}
    )
    true = (world.caused(mixes[int(found.best["scenario"])]) - world.caused(spend)).sum()
    return judged(found.best, found.best["p_loss"], true, spend.sum())


def judged(gain, p_loss, true, budget):
    return {
        "promised": gain["estimate"] / budget,
        "true": true / budget,
        "covered": gain["low"] - 1e-9 * budget <= true <= gain["high"] + 1e-9 * budget,
        "stated risk": p_loss,
        "lost": true < -1e-9 * budget,
    }


def multiples(world, table, column):
    return (table[column] / table["spend"]).reindex(world.channels).fillna(1.0).to_numpy()


def next_year(world, result, max_change):
    """The coming year's spend is the latest year's, with each channel scaled as advised."""
    business, origin = world.business, world.origin

    def caused(factors):
        whole = business.spend.copy()
        whole[origin : origin + 52] = business.spend[origin - 52 : origin] * factors
        return business.contribution(whole).sum()

    found = uncurse.allocate(result, max_change=max_change)
    for column, facts in ("plan", found.findings.facts), ("advised", found.advice):
        true = caused(multiples(world, found.table, column)) - caused(1.0)
        row = judged(facts["gain"], facts["p_loss"], true, found.budget)
        yield f"year, {max_change}, {column}", row | {"held": found.verdict == "hold"}


def retimed(world, result):
    found = uncurse.allocate(result, scenario=world.scenario(), timing=True, max_risk=1)
    plans = found.schedule[world.channels].to_numpy(), world.business.spend[world.quarter]
    true = (world.caused(plans[0]) - world.caused(plans[1])).sum()
    return judged(found.gain, found.p_loss, true, found.budget)


def due_to_of(world, result):
    """Where effectiveness is steady, all of a channel's true change is its spend's."""
    found, caused, origin = result.findings, world.business.contribution(), world.origin
    study, fitted = saved_study(found), saved_model(found).thinned(400)
    table = due_to(study, fitted, 0.9, *latest_periods(study)).frames["due_to"]
    true = caused[origin - 52 : origin].sum(axis=0) - caused[origin - 104 : origin - 52].sum(axis=0)
    whole = table.groupby("driver")["estimate"].sum()[world.channels]
    rows = table.loc[[f"{name}: spend" for name in world.channels]]
    covered = ((rows["low"] <= true) & (true <= rows["high"])).mean()
    return {
        "spend's part": np.nan if world.regime in DRIFTING else covered,
        "channels' error": np.abs(whole - true).sum() / np.abs(true).sum(),
    }


def main_rows(number):
    world = World.numbered(number)
    result = world.fit()
    plans = list(next_year(world, result, 0.3)) if result.converged else []
    return kind(world.regime), forecasts(world, result, np.random.default_rng(number)), plans


def further_rows(number):
    world, plans = World.numbered(number), []
    result = world.fit()
    checks = {
        "false alarm": new_periods(result, world.table)["alarm"],
        **due_to_of(world, result),
    }
    if result.converged:
        best = best_of_ten(world, result, np.random.default_rng(number))
        plans = [*next_year(world, result, 1.0), ("timing", retimed(world, result))]
        plans.append(("best of 10", best))
    return kind(world.regime), checks, plans


def report(rows):
    checks = pd.DataFrame({"kind": own, **row} for own, row, _ in rows)
    groups = pd.concat([checks.assign(kind="all"), checks]).groupby("kind")
    show("Coverage and errors", groups.mean().assign(businesses=groups.size()))
    plans = pd.DataFrame(
        {"plan": name, "kind": own, **row} for own, _, plans in rows for name, row in plans
    )
    show("Gains, as parts of the budget", summary(plans, ["plan"]))
    show("The first, by kind", summary(plans[plans["plan"] == plans["plan"][0]], ["kind"]))


def simulated(count=230):
    """Forecasts, and the default advice."""
    report([main_rows(number) for number in range(int(count))])


def further(count=46):
    """False alarms, the due-to, wide bounds, timing and the best of ten."""
    report([further_rows(number) for number in range(int(count))])


def guessed(count=230, first_seed=3000):
    """Only spend is given, and the controls continue as last year."""
    rows = []
    for world in (World.numbered(number, int(first_seed)) for number in range(int(count))):
        bare = world.scenario()[["date", *world.channels]]
        total = uncurse.forecast(world.fit(), scenarios=[bare]).table.iloc[0]
        rows.append((kind(world.regime), holds(total, world.business.outcome[world.quarter].sum())))
    frame = pd.DataFrame(rows, columns=["kind", "covered"])
    show("Totals", frame.groupby("kind").agg(["sum", "size"]))


def summary(frame, by):
    """With the ratio of the means, and its standard error by the delta method."""
    groups = frame.groupby(by, sort=False)
    means = groups[[*frame.columns[2:]]].agg(lambda values: values.astype(float).mean())
    ratio = groups["promised"].transform("mean") / groups["true"].transform("mean")
    misses = (frame["promised"] - ratio * frame["true"]).groupby([frame[n] for n in by]).sem()
    return means.assign(
        ratio=means["promised"] / means["true"], se=misses / means["true"], n=groups.size()
    )


def winner(count=44):
    """Beside the plan of the best-scoring specification of a grid."""
    rows = []
    for number in range(int(count)):
        world = World.numbered(number)
        options = QUICK | {"grid": {"max_specs": 24, "ess": 50}}
        result = uncurse.mmm(world.table[: world.origin], **COLUMNS, **options)
        spend = world.business.spend[world.quarter]
        for change in MAX_CHANGES if result.fit["converged"] else ():
            found = uncurse.allocate(result, scenario=world.scenario(), max_change=change)
            promises = {"plan": found.gain["estimate"], "winner_plan": found.winner["promised"]}
            for column, promised in promises.items():
                plan = spend * multiples(world, found.table, column)
                true = (world.caused(plan) - world.caused(spend)).sum()
                rows.append((change, column, promised / found.budget, true / found.budget))
    frame = pd.DataFrame(rows, columns=["max_change", "plan", "promised", "true"])
    show("Gains, as parts of the budget", summary(frame, ["max_change", "plan"]))


def regret(count=46, peer=None, folder=None):
    """Both keep the quarter's timing, and count what falls after it."""
    worlds, rows = [World.numbered(number) for number in range(int(count))], []
    tables = {f"budget-{n}": world.table for n, world in enumerate(worlds)}
    answers = peer_answers(peer, folder, tables) if peer else [None] * len(worlds)
    for world, answer in zip(worlds, answers, strict=True):
        result, spend = world.fit(), world.business.spend[world.quarter]
        totals = spend.sum(axis=0)
        for change in MAX_CHANGES:
            factors = np.linspace(1 - change, 1 + change, 121)
            curves = np.array([world.caused(spend * each).sum(axis=0) for each in factors]).T
            ideal = best_split(np.outer(totals, factors), curves, totals.sum()).spend
            table = uncurse.allocate(result, scenario=world.scenario(), max_change=change).table
            plans = {
                "ideal": ideal / np.maximum(totals, 1e-9),
                "plan": multiples(world, table, "plan"),
                "advised": multiples(world, table, "advised"),
                "no change": 1.0,
            }
            if answer:
                plans["PyMC-Marketing"] = answer[str(change)]["plan"] / np.maximum(totals, 1e-9)
            caused = pd.Series({n: world.caused(spend * each).sum() for n, each in plans.items()})
            regrets = (caused["ideal"] - caused.drop("ideal")) / totals.sum()
            rows.append({"max_change": change, **regrets})
    frame = pd.DataFrame(rows)
    if peer:
        frame["plan's lead"] = frame["PyMC-Marketing"] - frame["plan"]
    show("Regret, as a part of the budget", frame.groupby("max_change").agg(["mean", "sem"]).T)


def events(number, swings):
    """Three channels, of which an always-on one causes 12% of revenue.

    With `swings`, the business is typical and that channel's log spend varies by 0.5 on its own.
    Otherwise the regimes but profit take turns, and spend moves less, and with other channels'.
    """
    regimes = ["typical"] if swings else [name for name in REGIMES if name != "profit"]
    regime = regimes[number % len(regimes)]
    business = simulate_business(5000 + number, regime, periods=156, channels=3)
    world = World(regime, business, 156 - QUARTER)
    c = int(np.flatnonzero(~business.flighted & (business.roi > 0))[-1])
    table, spend = world.table, business.spend.copy()
    if swings:
        own = np.exp(0.5 * persistent(np.random.default_rng(number), 156, 0.4))
        table[world.channels[c]] = spend[:, c] = own * spend[:, c].mean() / own.mean()
    rest, new = business.outcome - business.contribution()[:, c], table.index >= world.origin
    caused = business.contribution(spend)[:, c]
    scale = 0.12 / 0.88 * rest[new].sum() / caused[new].sum()
    caused, table[world.channels[c]] = scale * caused, scale * spend[:, c]  # Its ROI stays.
    earlier, rows = headline(table.assign(revenue=rest + caused)[~new], **COLUMNS), []
    for event, loss in {"nothing": 0, "dies": caused, "baseline": caused[new].mean()}.items():
        found = new_periods(earlier, table.assign(revenue=rest + caused - loss * new))
        cause = found["new_periods"]["cause"]
        named = {"names it": cause == world.channels[c], "names a channel": cause is not None}
        named["names the baseline"] = cause is None and found["new_periods"]["since"] is not None
        rows.append({"event": event, "alarm": found["alarm"], **named})
    return rows


def alarm(swinging=120, others=132, first=44):
    for title, count, swings in ("Spend swings", swinging, True), ("Every regime", others, False):
        numbers = range(int(first), int(first) + int(count))
        if rows := [row for number in numbers for row in events(number, swings)]:
            show(title, pd.DataFrame(rows).groupby("event", sort=False).mean())


def last_quarter(table, answer=None):
    """Each method's errors, from all that came before, with the spend and controls known."""
    past, coming = table[:-QUARTER], table[-QUARTER:]
    channels = [c for c in past.filter(like="spend_") if past[c].any()]
    controls = [c for c in past.columns[2:] if "spend_" not in c and past[c].nunique() > 1]
    result = headline(past, outcome="revenue", spend=channels, controls=controls)
    found = uncurse.forecast(result, scenarios=[coming[["date", *channels, *controls]]])
    actual, revenue = coming["revenue"].to_numpy(), table["revenue"].to_numpy()
    naive, before = revenue[-52 - QUARTER : -52], revenue[:-QUARTER]
    growth = before[-QUARTER:].sum() / before[-52 - QUARTER : -52].sum()
    guesses = {
        "uncurse": (found.timeline["estimate"], found.table.iloc[0][["low", "high"]]),
        "seasonal naive": (naive, None),
        "the same, grown": (naive * growth, None),
        **({"PyMC-Marketing": (answer["periods"], answer["total"])} if answer else {}),
    }
    for method, (weeks, ends) in guesses.items():
        misses, (low, high) = np.asarray(weeks) - actual, [np.nan] * 2 if ends is None else ends
        yield {
            "method": method,
            "weeks": np.abs(misses).sum() / actual.sum(),
            "quarter": abs(misses.sum()) / actual.sum(),
            "covered": np.nan if ends is None else float(low <= actual.sum() <= high),
            "half width": (high - low) / 2 / actual.sum(),
        }


def show_errors(name, tables, answers):
    rows = [row for pair in zip(tables, answers, strict=True) for row in last_quarter(*pair)]
    show(f"{name}, {len(tables)}", pd.DataFrame(rows).groupby("method", sort=False).mean())


def rolling(data, peer=None, folder=None, origins=4):
    """Each of the last quarters of the two real businesses."""
    for name in REAL:
        whole = real_table(data, name)
        tables = {f"{name}-{k}": whole[: len(whole) - QUARTER * k] for k in range(int(origins))}
        theirs = peer_answers(peer, folder, tables) if peer else [None] * len(tables)
        show_errors(name, tables.values(), theirs)


def wider(data):
    """Every quarter with over 80 weeks before it, and other people's simulated businesses."""
    for name, tables in other_tables(data):
        show_errors(name, tables, [None] * len(tables))


def coming_total(table, columns, ahead=QUARTER):
    """How the forecast of the last periods fares."""
    result, coming = held_out(table, columns, ahead)
    found = uncurse.forecast(result, scenarios=[coming.drop(columns="revenue")])
    row, actual = found.table.iloc[0], coming["revenue"].sum()
    periods = coming.groupby("date")["revenue"].sum().to_numpy()
    held = ((found.timeline["low"] <= periods) & (periods <= found.timeline["high"])).to_numpy()
    scores = {
        "total": holds(row, actual),
        "a period": held.mean(),
        "the busiest": held[periods.argmax()],
        "bias": (row["estimate"] - actual) / abs(actual),
        "error": abs(row["estimate"] / actual - 1),
        "half width": (row["high"] - row["low"]) / 2 / abs(actual),
    }
    if "geo" in columns:
        totals, regions = coming.groupby("geo")["revenue"].sum(), found.regions.iterrows()
        scores["a region"] = np.mean([holds(own, totals[own["region"]]) for _, own in regions])
    return scores


def shapes(count=115, panels=23):
    """A year of history; periods of four weeks; and six regions, for which the total is scored
    and then each region's."""
    rows = []
    for number in range(int(count)):
        weekly = World.numbered(number).table
        blocks = weekly[len(weekly) % 4 :].reset_index(drop=True)
        blocks = blocks.groupby(blocks.index // 4).agg(
            {"date": "first"} | dict.fromkeys(weekly.columns[1:], "sum")
        )
        rows += [
            {"data": "a year", **coming_total(weekly[-52 - QUARTER :], COLUMNS)},
            {"data": "four-weekly", **coming_total(blocks, COLUMNS, 3)},
        ]
    for number in range(int(panels)):
        panel = panel_table(simulate_panel(number, 6, 104 + QUARTER, 3)).drop(columns="population")
        rows.append({"data": "regions", **coming_total(panel, PANEL)})
    show("Totals", pd.DataFrame(rows).groupby("data").mean())


def regional(count=23):
    """The due-to's rows for spend in six regions, the second year against the first."""
    rows = []
    for number in range(int(count)):
        panel = simulate_panel(number, 6, 104 + QUARTER, 3)
        table = panel_table(panel).drop(columns="population")
        found, caused = held_out(table, PANEL)[0].findings, panel.contribution().sum(axis=0)
        study, fitted = saved_study(found), saved_model(found).thinned(400)
        parts = due_to(study, fitted, 0.9, *latest_periods(study)).frames["due_to"]
        changes = caused[52:104].sum(axis=0) - caused[:52].sum(axis=0)
        for name, true in zip(table.filter(like="spend_"), changes, strict=True):
            row = parts.loc[f"{name}: spend"]
            clear, wrong = not holds(row, 0), row["estimate"] * true < 0
            rows.append((holds(row, true), clear, wrong, clear and wrong))
    frame = pd.DataFrame(rows, columns=["covered", "clear", "wrong sign", "clear and wrong"])
    show("Rows", frame.agg(["sum", "size"]))


def peaks(count=40, first_seed=9000):
    """Businesses whose late autumn is several times as busy as the rest of the year."""
    rows = [
        {"business": name, **coming_total(*peaked(name, int(first_seed) + 100 * place + number))}
        for place, name in enumerate(PEAKS)
        for number in range(int(count))
    ]
    show("Peaks", pd.DataFrame(rows).groupby("business", sort=False).mean())


def speed():
    """Ten channels and three years, with the default sampling, in a warm process."""
    world = World("typical", simulate_business(0, periods=156 + QUARTER, channels=10), 156)
    result = uncurse.mmm(world.table[:156], **COLUMNS, grid=False)
    plans = [world.scenario(), world.scenario(1.2 * world.business.spend[world.quarter])]
    calls = {
        "forecast, one scenario": lambda: uncurse.forecast(result, scenarios=plans[:1]),
        "forecast, two": lambda: uncurse.forecast(result, scenarios=plans),
        "allocate, a year": lambda: uncurse.allocate(result),
        "allocate, 13 weeks x 10": lambda: uncurse.allocate(result, scenario=plans[0], timing=True),
    }
    for name, call in calls.items():
        times = []
        for _ in range(4):
            started = time.perf_counter(), time.process_time()
            call()
            times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
        print("{}: {:.3f} s ({:.3f} s of CPU)".format(name, *np.median(times[1:], axis=0)))


if __name__ == "__main__":
    studies = (
        simulated,
        further,
        guessed,
        alarm,
        winner,
        regret,
        rolling,
        wider,
        shapes,
        regional,
        peaks,
        speed,
    )
    {study.__name__: study for study in studies}[sys.argv[1]](*sys.argv[2:])
