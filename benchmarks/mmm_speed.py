"""`uncurse mmm` beside one PyMC-Marketing fit, and as the data grows.

Usage: python benchmarks/mmm_speed.py peer DATA_FOLDER PEER_PYTHON [robyn conjura retailer]
       python benchmarks/mmm_speed.py {headline,compile,check,regions} DATA_FOLDER
       python benchmarks/mmm_speed.py scale
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import side_by_side, time_call, time_command

import uncurse
from uncurse.media.synthetic.panel import simulate_panel

UNCURSE = [sys.executable, "-m", "uncurse"]
ROBYN = {
    "date": "DATE",
    "outcome": "revenue",
    "spend": "*_S",
    "candidates": "competitor_sales_B,newsletter,events",
}
RETAILER = {"date": "wk_strt_dt", "outcome": "sales", "spend": "mdsp_*", "country": "US"}
CONJURA = {"date": "date", "outcome": "sales", "spend": "spend_*", "country": "US"}
REAL_FILES = {
    "robyn": ("mmm_robyn_weekly.csv", ROBYN, "competitor_sales_B,newsletter"),
    "conjura": (
        "mmm_conjura_apparel_weekly.csv",
        CONJURA | {"candidates": "holiday,discount_rate"},
        "holiday,discount_rate",
    ),
    "retailer": (
        "mmm_retailer_weekly.csv",
        RETAILER | {"controls": "me_*,st_ct", "candidates": "mrkdn_*,va_*"},
        "me_ics_all,me_gas_dpg,st_ct,mrkdn_valadd_edw,mrkdn_pdm",
    ),
}
"""The file, our options, and the peer's controls."""
MERIDIAN = {
    "date": "time",
    "geo": "geo",
    "population": "population",
    "outcome": "conversions",
    "value": "revenue_per_conversion",
    "spend": "Channel*_spend",
    "exposure": "Channel*_impression",
    "organic": "Organic_channel0_impression",
    "controls": "*_control,Promo",
}


def timed(path, options, *flags, repeats=1):
    """The whole command, report included, and the result that it saved."""
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    with tempfile.TemporaryDirectory() as out:
        timing = time_command([*UNCURSE, "mmm", path, *words, *flags, "--out", out], repeats)
        return timing, uncurse.load(out)


def peer(data, python, *names):
    """The whole default command beside one peer fit of the same file, each run once. Run both
    once before, so that neither compiles."""
    script = Path(__file__).with_name("mmm_pymc_marketing.py")
    for name in names or REAL_FILES:
        file, options, controls = REAL_FILES[name]
        path = Path(data) / file
        ours, result = timed(path, options)
        columns = [options["date"], options["outcome"], ",".join(result.table.index), controls]
        theirs = time_command([python, script, "file", path, *columns], repeats=1)
        title = f"uncurse, {len(result.specs)} models, least ESS {result.specs.ess.min():.0f}"
        side_by_side(name, {title: ours, "PyMC-Marketing, 1 fit": theirs})


def headline(data):
    path = Path(data) / "mmm_robyn_weekly.csv"
    options = ROBYN | {"candidates": ROBYN["candidates"].split(",")}
    timings = {
        "warm process": time_call(lambda: uncurse.mmm(path, grid=False, **options), repeats=5),
        "whole command": timed(path, ROBYN, "--no-grid", repeats=3)[0],
        "--help": time_command([*UNCURSE, "--help"], repeats=5),
    }
    side_by_side("The headline alone", timings)


def first_run(data):
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        runs = [timed(Path(data) / "mmm_robyn_weekly.csv", ROBYN, "--no-grid")[0] for _ in "12"]
    side_by_side("Compilation", {"second run": runs[1], "first run": runs[0]})


def check(data):
    timing, result = timed(Path(data) / "mmm_robyn_weekly.csv", ROBYN, "--check")
    side_by_side("The grid and 200 refits", {"--check": timing})
    print(result.check_summary)


def report(title, timing, result):
    ess, rhat = result.table["ess"].min(), result.table["rhat"].max()
    side_by_side(title, {f"ESS {ess:.0f}, R-hat {rhat:.3f}": timing})


def regions(data):
    path = Path(data) / "mmm_meridian_geo_all_channels.csv"
    report("40 regions x 156 weeks", *timed(path, MERIDIAN, "--no-grid"))


def panel_table(panel):
    regions, periods, _ = panel.spend.shape
    columns = {
        "date": np.tile(pd.date_range("2020-01-05", periods=periods, freq="W"), regions),
        "geo": np.repeat([f"region {g:03}" for g in range(regions)], periods),
        "population": np.repeat(panel.population, periods),
        "revenue": panel.outcome.ravel(),
    }
    for name, values in (("spend", panel.spend), ("control", panel.controls)):
        columns |= {f"{name}_{k}": values[..., k].ravel() for k in range(values.shape[2])}
    return pd.DataFrame(columns)


def daily_table(days, channels):
    rng = np.random.default_rng(0)
    dates = pd.date_range("2020-01-01", periods=days)
    spend = rng.gamma(4, 250, (days, channels)) * rng.lognormal(0, 0.5, channels)
    spend *= np.repeat(rng.random((days // 14 + 1, channels)) < 0.7, 14, axis=0)[:days]
    stock = pd.DataFrame(spend).ewm(halflife=3).mean().to_numpy()
    media = (stock / (1 + stock / spend.mean(axis=0))) @ rng.gamma(4, 1, channels)
    season = 1 + 0.1 * np.sin(dates.day_of_year / 58.1) + 0.05 * (dates.day_of_week > 4)
    revenue = 8000 * channels * (season + 0.03 * rng.normal(size=days)) + media
    return pd.DataFrame(spend).add_prefix("spend_").assign(date=dates, revenue=revenue)


def scale():
    national = {"outcome": "revenue", "spend": "spend_*"}
    regional = national | {"geo": "geo", "population": "population", "controls": "control_*"}
    cases = []
    for count in (25, 50, 200):
        table = panel_table(simulate_panel(0, count, 156, 12))
        cases.append((f"{count} regions x 156 weeks x 12 channels", table, regional))
    for days in (456, 1826):
        cases.append((f"{days} days x 30 channels", daily_table(days, 30), national))
    for title, table, options in cases:
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(Path(folder) / "table.csv", index=False)
            report(title, *timed(Path(folder) / "table.csv", options, "--no-grid"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, headline, check, regions, scale)}
    (parts | {"compile": first_run})[sys.argv[1]](*sys.argv[2:])
