"""What `mmm` makes of real tables: its audit's false alarms and catches, and its speed.

Usage: python benchmarks/mmm_tables.py clean [BUSINESSES]   how often clean businesses are stopped
       python benchmarks/mmm_tables.py slips [BUSINESSES]   how often each planted fault is caught
       python benchmarks/mmm_tables.py tenfold [BUSINESSES] ROIs where a cell is ten times as large
       python benchmarks/mmm_tables.py queries [BUSINESSES] ROIs beside a control that TV raises
       python benchmarks/mmm_tables.py public DATA          the public files
       python benchmarks/mmm_tables.py mends [BUSINESSES]   ROIs after a mend, and without the fault
       python benchmarks/mmm_tables.py cases CASES          a folder with a file for each situation
       python benchmarks/mmm_tables.py exports              daily exports beside their weekly table
       python benchmarks/mmm_tables.py million              seconds and memory for a million rows
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import uncurse
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_data
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.curves import draw_curve
from uncurse.media.synthetic.regimes import REGIMES

ROLES = {"outcome": "revenue", "spend": ["spend_*"], "controls": ["demand", "price"]}
RETAILER = ["dm", "inst", "nsp", "auddig", "audtr", "vidtr", "viddig", "so", "on", "sem"]
MERIDIAN = {
    "outcome": "conversions",
    "value": "revenue_per_conversion",
    "spend": ["Channel*_spend"],
    "exposure": ["Channel*_impression"],
    "controls": ["*_control"],
}
GEO = {"geo": "geo", "population": "population"}
PUBLIC = [
    (
        "mmm_conjura_apparel_weekly",
        {"outcome": "sales", "spend": ["spend_*"], "controls": ["holiday,discount_rate"]},
    ),
    ("mmm_meridian_geo_all_channels", MERIDIAN | GEO),
    ("mmm_meridian_geo_media", MERIDIAN | GEO),
    ("mmm_meridian_national_all_channels", MERIDIAN),
    (
        "mmm_retailer_weekly",
        {"outcome": "sales", "spend": ["mdsp_*"], "controls": ["me_*,mrkdn_*,st_ct,hldy_*,seas_*"]},
    ),
    (
        "mmm_retailer_weekly",
        {
            "outcome": "sales",
            "spend": ["mdsp_*"],
            "exposure": [f"mdip_{name}" for name in RETAILER],
        },
    ),
    (
        "mmm_robyn_weekly",
        {
            "outcome": "revenue",
            "spend": ["*_S"],
            "exposure": ["facebook_I,search_clicks_P"],
            "organic": ["newsletter"],
            "controls": ["competitor_sales_B,events"],
        },
    ),
    ("as_saved_dollar_signs_long_dates", {"outcome": "Traffic", "spend": ["* Spend"]}),
    (
        "as_saved_geo_us_dates",
        {"outcome": "Sales", "geo": "Division", "organic": ["*_Impressions,*_Views"]},
    ),
    (
        "as_saved_semicolons",
        {"outcome": "sales", "spend": ["tv,social_media,congress,trade"], "controls": ["*_index"]},
    ),
]
CASES = {
    "long_as_geo": {"spend": "cost", "channel": "channel"},
    "exposure_gap": {"exposure": "*_impressions"},
    "low_counts": {"outcome": "conversions"},
    "signed_near_zero": {"outcome": "profit"},
    **{name: {} for name in ("clean", "total_column", "spend_typo", "outcome_copy_control")},
    **{name: {} for name in ("monthly_lump", "launch_blank", "monthly_control")},
    **{name: {} for name in ("four_weekly", "business_days", "ga4_yearweek")},
}


def table_of(business, spend=None, outcome=None):
    spend = business.spend if spend is None else spend
    table = pd.DataFrame(spend).add_prefix("spend_")
    table[["demand", "price"]] = business.controls
    return table.assign(
        week=business.dates, revenue=business.outcome if outcome is None else outcome
    )


def verdict(table, **options):
    """The codes of the caveats, or `stopped` with its message."""
    try:
        found = read_data(table, Options(**options))[2]
    except uncurse.InputError as error:
        return {"stopped": str(error)}
    return {caveat.code: caveat.message for caveat in found.caveats}


def with_bursts(business, rng):
    """One to three weeks at 3 to 20 times the usual spend, whose effect follows the true curve."""
    spend = business.spend.copy()
    channel, week = rng.integers(spend.shape[1]), rng.integers(len(spend) - 3)
    usual = np.median(spend[spend[:, channel] > 0, channel])
    spend[week : week + rng.integers(1, 4), channel] = usual * 3 * (20 / 3) ** rng.random()
    added = (business.contribution(spend) - business.contribution()).sum(axis=1)
    return table_of(business, spend, business.outcome + added)


def with_queries(seed, world):
    """A table, TV's and search's columns, and their true ROIs with the other's spend held.

    Queries follow a demand that is in no column. Sales and search spend follow them. TV `raises`
    them, with carryover or `at_once`, or not at all. It may instead be `timed` to weeks in which
    demand is high, or to `swells` that build and fade around them, or do `both`. With `peaks` it
    always runs in the weeks before Christmas, when demand is high.
    """
    business, rng = simulate_business(seed), np.random.default_rng([seed, 2])
    tv, search = np.flatnonzero(business.flighted)[-1], np.flatnonzero(~business.flighted)[0]
    spend, level = business.spend.copy(), business.baseline.mean()
    pressure = (
        np.r_[business.media.earlier_spend[:, tv], spend[:, tv]] / business.media.typical_spend[tv]
    )
    pull = draw_curve(rng, foreign=False, slow=True).response(pressure)
    swell = np.convolve(spend[:, tv], np.hanning(2 * (2 + seed % 4) + 3), "same")
    both = pull / pull.sum() + swell / swell.sum()
    shapes = {"timed": spend[:, tv], "at_once": spend[:, tv], "swells": swell, "both": both}
    pull = shapes.get(world, pull)
    through = rng.uniform(0.5, 2) * (world not in ("peaks", "unrelated"))
    raised = through * spend[:, tv].sum() * pull / pull.sum() / (0.5 * level)
    demand = np.convolve(rng.normal(0, 0.06, len(spend) + 29), 0.6 ** np.arange(30), "valid")
    if world == "peaks":
        weeks = pd.DatetimeIndex(business.dates).isocalendar()["week"].between(49, 51).to_numpy()
        demand[weeks] += rng.uniform(0.3, 1)
        spend[weeks, tv] = np.median(spend[spend[:, tv] > 0, tv]) * rng.uniform(1.5, 3)
    queries = (1 + demand + raised).clip(0.1)
    spend[:, search] *= queries**1.5
    caused = business.contribution(spend)
    outcome = business.outcome + (caused - business.contribution()).sum(axis=1)
    table = table_of(business, spend, outcome + 0.5 * level * (queries - 1))
    roi = caused.sum(axis=0) / spend.sum(axis=0)
    own = through * {"raises": 1, "at_once": 1, "both": 0.5}.get(world, 0)
    truth = {f"spend_{tv}": roi[tv] + own, f"spend_{search}": roi[search]}
    return table.assign(query_volume=1e4 * queries), pd.Series(truth)


def queries(businesses=30, first=1000):
    """Coverage, and claimed over true ROI."""
    controls = {"controls": [*ROLES["controls"], "query_volume"]}
    ways = {"default": controls, "as it is": controls | {"as_is": ["query_volume"]}}
    print("| World | Mended | Query volume | TV | Search |")
    for world in ("raises", "at_once", "timed", "swells", "both", "peaks", "unrelated"):
        found, mended = {way: [] for way in ways}, 0
        for seed in range(int(first), int(first) + int(businesses)):
            table, truth = with_queries(seed, world)
            mended += (moved := "moved_by_media" in verdict(table, **ROLES | controls))
            for way, options in ways.items() if world != "unrelated" else ():
                if moved or way == "default":
                    fit = uncurse.mmm(table, **ROLES | options, grid=False, ess=150, workers=1)
                rows = fit.table.loc[truth.index]
                found[way].append(
                    [truth.between(rows["low"], rows["high"]), rows["estimate"], truth]
                )
        for way, rows in found.items():
            cells = (f"{c:.0%}, {e / t:.2f}" for c, e, t in np.mean(rows, axis=0).T) if rows else ()
            print(f"| {world} | {mended} | {way} | {' | '.join(cells)} |", flush=True)


def with_peaks(business, rng):
    """Black Friday lifts demand 1.5 to 6 times, and budgets 1 to 5 times."""
    days = np.array(["2022-11-25", "2023-11-24", "2024-11-29"], "datetime64[D]")
    weeks = np.searchsorted(business.dates, days[days <= business.dates[-1]], side="right") - 1
    spend, outcome = business.spend.copy(), business.outcome.copy()
    spend[weeks] *= rng.uniform(1, 5)
    outcome[weeks] += np.abs(business.baseline[weeks]) * rng.uniform(0.5, 5)
    outcome += (business.contribution(spend) - business.contribution()).sum(axis=1)
    return table_of(business, spend, outcome)


def clean(count=20):
    kinds = {
        "plain": lambda business, _: table_of(business),
        "burst": with_bursts,
        "peaks": with_peaks,
    }
    for kind, make in kinds.items():
        codes, total = Counter(), 0
        for at, regime in enumerate(REGIMES):
            for seed in range(int(count)):
                table = make(simulate_business(seed, regime), np.random.default_rng([seed, at]))
                found = verdict(table, **ROLES)
                codes.update(list(found))
                total += 1
                if "stopped" in found:
                    print(f"  {regime} {seed}: {found['stopped'][:150]}")
        print(f"{kind}: {total} businesses, {codes['stopped']} stopped; {dict(codes)}")


def scaled(column, rows, factor):
    def plant(table, steady):
        table.loc[rows, steady if column == "steady" else column] *= factor
        return table

    return plant


def monthly(table, steady):
    month = table["week"].dt.to_period("M")
    totals = table.groupby(month)[steady].transform("sum")
    return table.assign(**{steady: totals.where(month != month.shift(-1), 0.0)})


def unlogged(table, steady):
    return table.assign(clicks=table[steady].where(table.index >= 52, 0.0))


def unbilled(table, steady):
    return scaled("steady", slice(52, 103), 0)(table.assign(clicks=table[steady]), steady)


def overbilled(table, steady):
    prices = np.random.default_rng(0).lognormal(0, 0.15, len(table))
    return scaled("steady", [70], 10)(table.assign(clicks=table[steady] / prices), steady)


def copied(table, _):
    noise = np.random.default_rng(0).lognormal(0, 0.01, len(table))
    return table.assign(demand=table["revenue"] / 50 * noise)


FAULTS = {
    "total column": lambda table, _: table.assign(spend_x=table.filter(like="spend_").sum(axis=1)),
    "spend cell x100": scaled("steady", [70], 100),
    "spend cell x10": scaled("steady", [70], 10),
    "spend cell x10, with exposure": overbilled,
    "outcome cell x100": scaled("revenue", [70], 100),
    "outcome cell x10": scaled("revenue", [70], 10),
    "spend in thousands from midway": scaled("steady", slice(80, None), 1e-3),
    "spend in cents from midway": scaled("steady", slice(80, None), 100),
    "outcome in cents from midway": scaled("revenue", slice(80, None), 100),
    "last week 2/7": scaled("revenue", [155], 2 / 7),
    "last week 5/7": scaled("revenue", [155], 5 / 7),
    "monthly invoices": monthly,
    "a year of exposure lost": unlogged,
    "a year of cost lost": unbilled,
    "outcome as a control, 1% noise": copied,
}
MENDED = ("total column", "last week 2/7", "monthly invoices", "a year of exposure lost")


def planted(seed, fault):
    business = simulate_business(seed)
    steady = f"spend_{np.argmax(business.spend.sum(axis=0) * ~business.flighted)}"
    table = FAULTS[fault](table_of(business), steady)
    return table, ROLES | ({"exposure": {steady: "clicks"}} if "clicks" in table else {}), steady


def slips(count=100):
    for fault in FAULTS:
        found = [verdict(t, **o) for t, o, _ in (planted(s, fault) for s in range(int(count)))]
        print(f"{fault}: {dict(Counter(' + '.join(each) or 'missed' for each in found))}")


def tenfold(count=60):
    """In the largest channel, which runs in bursts in every other business.

    The truth is that of the periods which were fitted.
    """
    rows, quick = [], {"grid": False, "ess": 100, "workers": 1}
    for seed in range(1000, 1000 + int(count)):
        business, rng = simulate_business(seed), np.random.default_rng(seed)
        own = np.argmax(business.spend.sum(axis=0) * (business.flighted == seed % 2))
        week, name = rng.choice(np.flatnonzero(business.spend[:, own])), f"spend_{own}"
        raised, outcome = business.spend.copy(), business.outcome.copy()
        raised[week, own] *= 10
        outcome[week] *= 10
        answered = (business.contribution(raised) - business.contribution()).sum(axis=1)
        burst = table_of(business, raised, business.outcome + answered)
        tables = {
            "no fault": (table_of(business), business.spend, []),
            "slip in spend": (table_of(business, raised), business.spend, []),
            "slip in spend, as_is": (table_of(business, raised), business.spend, [name]),
            "real burst": (burst, raised, []),
            "slip in the outcome": (table_of(business, outcome=outcome), business.spend, []),
        }
        for kind, (table, spend, trusted) in tables.items():
            result = uncurse.mmm(table, as_is=trusted, **ROLES, **quick)
            fitted = np.isin(business.dates, result.data.dropna()["week"].to_numpy("M8[D]"))
            caused, more = (business.contribution(spend * x)[fitted, own].sum() for x in (1, 1.01))
            roi, marginal = np.array([caused, 100 * (more - caused)]) / spend[fitted, own].sum()
            row = result.table.loc[name]
            rows.append(
                {
                    "kind": kind,
                    "left out": any(each.code == "possible_slip" for each in result.caveats),
                    "covered": row["low"] <= roi <= row["high"],
                    "squared error": (row["estimate"] - roi) ** 2,
                    "marginal covered": row["marginal_low"] <= marginal <= row["marginal_high"],
                    "marginal": row["marginal"],
                    "true marginal": marginal,
                }
            )
    print(pd.DataFrame(rows).groupby("kind", sort=False).mean().round(2).to_string())


def public(folder):
    for name, options in PUBLIC:
        print(
            name,
            *(
                f"\n  {code}: {text}"
                for code, text in verdict(Path(folder, f"{name}.csv"), **options).items()
            ),
        )


def mends(count=8):
    """How far the affected channel's ROI is from the clean table's, in widths of its interval."""
    moves = []
    quick = {"grid": False, "ess": 200, "workers": 1}
    for seed in range(int(count)):
        right = uncurse.mmm(table_of(simulate_business(seed)), **ROLES, **quick).table
        for fault in MENDED:
            table, options, steady = planted(seed, fault)
            found = uncurse.mmm(table, **options, **quick).table.loc[steady, "estimate"]
            low, estimate, high = right.loc[steady, ["low", "estimate", "high"]]
            moves.append((fault, abs(found - estimate) / (high - low)))
    print(pd.DataFrame(moves).groupby(0)[1].agg(["mean", "max"]).round(2))


def cases(folder):
    for name, own in CASES.items():
        path = Path(folder, f"{name}.csv")
        roles = {"outcome": "revenue", "spend": "spend_*", "grid": False, "workers": 1}
        roles["controls"] = [c for c in ("price", "cpi", "orders") if c in pd.read_csv(path)]
        try:
            result = uncurse.mmm(path, **roles | own)
        except uncurse.InputError as error:
            print(f"{name}: {error}")
            continue
        rows = result.table.itertuples()
        found = "; ".join(f"{r.Index} {r.estimate:.3g} ({r.low:.3g} to {r.high:.3g})" for r in rows)
        codes = [caveat.code for caveat in result.caveats]
        print(f"{name}: blended {result.blended_roi['estimate']:.3g}; {found} {codes}")


def exports(count=3):
    """Each week's spend is split at random over its days and eight campaigns."""
    quick = {"grid": False, "ess": 200, "workers": 1}
    for seed in range(int(count)):
        weekly = table_of(simulate_business(seed))
        rows = weekly.melt("week", list(weekly.filter(like="spend_")), "Channel", "Cost")
        shares = np.random.default_rng(seed).dirichlet(np.full(56, 5.0), len(rows)).ravel()
        rows = rows.loc[rows.index.repeat(56)].reset_index(drop=True)
        days = rows["week"] + pd.to_timedelta(rows.index % 7, "D")
        rows = rows.assign(week=days, Campaign=rows.index // 7 % 8, Cost=rows["Cost"] * shares)
        sales = weekly.filter(regex="^(?!spend_)")
        joined = uncurse.mmm(
            sales, media=rows.query("Cost > 0"), **ROLES | {"spend": "Cost"}, **quick
        )
        wide = uncurse.mmm(weekly, **ROLES, **quick)
        cells = (joined.data.filter(like="spend_") - wide.data.filter(like="spend_")).abs()
        width = wide.table["high"] - wide.table["low"]
        moved = ((joined.table["estimate"] - wide.table["estimate"]) / width).abs().max()
        print(f"cells differ by {cells.max(axis=None):.1g}, and ROIs by {moved:.2g} of an interval")


def write_exports(folder):
    """Three years of days for 920 campaigns, as Google Ads and Meta Ads name their columns."""
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-03", periods=1092)
    sales = pd.DataFrame({"Week": days[::7], "Net sales": rng.lognormal(15, 0.1, 156).round(2)})
    sales.to_csv(folder / "sales.csv", index=False)
    headers = {
        "google": "Day,Channel,Campaign,Cost,Impr.,Clicks",
        "meta": "Reporting starts,Channel,Campaign name,Amount spent (USD),Impressions,Link clicks",
    }
    for name, header in headers.items():
        day, campaign = np.indices((len(days), 460)).reshape(2, -1)
        cost = rng.lognormal(3, 0.5, len(day)).round(2)
        labels = pd.Series([f"UK | Prospecting | {name} {k}" for k in range(460)])[campaign]
        channels = pd.Series([f"{name} {k}" for k in range(4)])[campaign % 4]
        columns = [days[day], channels.array, labels.array, cost, (cost * 90).round(), cost.round()]
        pd.DataFrame(dict(zip(header.split(","), columns, strict=True))).to_csv(
            folder / f"{name}.csv", index=False
        )


def million(folder=None):
    """Read in a process of its own, so that writing the files is not in its memory."""
    if folder is None:
        with tempfile.TemporaryDirectory() as made:
            for step in ("write", "million"):
                subprocess.run([sys.executable, __file__, step, made], check=True)
        return
    media = [Path(folder, name) for name in ("google.csv", "meta.csv")]
    options = Options(outcome="Net sales", media=media, campaign="Campaign", exposure=["Impr."])
    wall, cpu = time.perf_counter(), time.process_time()
    found = read_data(Path(folder, "sales.csv"), options)[2]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    rows = found.frames["sources"]["rows"][1:].sum()
    print(f"{rows:,} rows: {wall:.2f} s ({cpu:.2f} s of CPU), {peak:.0f} MB at the peak")


if __name__ == "__main__":
    studies = {
        each.__name__: each
        for each in (clean, slips, tenfold, queries, public, mends, cases, exports, million)
    }
    (studies | {"write": lambda folder: write_exports(Path(folder))})[sys.argv[1]](*sys.argv[2:])
