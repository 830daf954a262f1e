"""`uncurse mmm` beside one PyMC-Marketing fit, and as the data grows.

Usage: python benchmarks/mmm_speed.py peer DATA_FOLDER PEER_PYTHON [FILE_NAME...]
       python benchmarks/mmm_speed.py {compile,check,regions} DATA_FOLDER
       python benchmarks/mmm_speed.py scale
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Timing, side_by_side, time_call, time_command

import uncurse
from uncurse.media.synthetic.panel import simulate_panel

UNCURSE = [sys.executable, "-m", "uncurse"]
REPEATS = 3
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
PHARMA = {
    "date": "date",
    "outcome": "sales",
    "spend": "tv,social_media,congress,trade",
    "candidates": "stringency_index,flu_index",
}
STORE = {
    "date": "Week Starting",
    "outcome": "Traffic",
    "spend": "* Spend",
    "candidates": "black friday sale,new years,memorial day,xmas,adverse_event",
}
DAILY = RETAILER | {
    "date": "date",
    "outcome": "revenue",
    "spend": "spend_*",
    "candidates": "price,promotion,weather",
}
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


def _cases(data, folder):
    """Each file, a plain copy for the peer, our options and the peer's controls."""
    cases = {
        name: (Path(data) / file, Path(data) / file, options, controls)
        for name, (file, options, controls) in REAL_FILES.items()
    }
    pharma = Path(data) / "as_saved_semicolons.csv"
    pd.read_csv(pharma, sep=";").to_csv(folder / "pharma.csv", index=False)
    cases["pharma"] = pharma, folder / "pharma.csv", PHARMA, PHARMA["candidates"]
    store = Path(data) / "as_saved_dollar_signs_long_dates.csv"
    plain = pd.read_csv(store).replace(r"^\$(\d*),?(\d*)$", r"\1\2", regex=True)
    plain[plain["Traffic"] > 0].to_csv(folder / "store.csv", index=False)
    cases["store"] = store, folder / "store.csv", STORE, STORE["candidates"]
    national = Path(data) / "mmm_meridian_national_all_channels.csv"
    options = {key: MERIDIAN[key] for key in ("date", "outcome", "value", "spend")}
    controls = "competitor_sales_control,sentiment_score_control,Promo"
    cases["meridian"] = national, national, options | {"candidates": controls}, controls
    for days, channels, seed in ((820, 5, 23), (1000, 6, 41)):
        path = folder / f"{days}.csv"
        with_drivers(daily_table(days, channels, seed)).to_csv(path, index=False)
        cases[f"daily{days}"] = path, path, DAILY, DAILY["candidates"]
    return cases


def peer(data, python, *names):
    """The whole default command, and the headline alone, beside one peer fit of the same file.
    Run it once before, so that neither side compiles."""
    script = Path(__file__).with_name("mmm_pymc_marketing.py")
    with tempfile.TemporaryDirectory() as folder:
        cases = _cases(data, Path(folder))
        for name in names or cases:
            path, plain, options, controls = cases[name]
            ours, result = timed(path, options, repeats=REPEATS)
            columns = [options["date"], options["outcome"], ",".join(result.table.index), controls]
            theirs = time_command([python, script, "file", plain, *columns], REPEATS)
            listed = {
                key: value.split(",") if "," in value else value for key, value in options.items()
            }
            specs = result.specs
            timings = {
                "PyMC-Marketing, 1 fit": theirs,
                "  of which the call of fit": Timing(float(theirs.output.split()[-1])),
                f"{len(specs)} models, least ESS {specs.ess.min():.0f}": ours,
                "the headline's command": timed(path, options, "--no-grid")[0],
                "the headline's call": time_call(
                    partial(uncurse.mmm, path, grid=False, **listed), 1
                ),
            }
            side_by_side(name, timings)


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
    timing, result = timed(path, MERIDIAN)
    title = f"{len(result.specs)} models, least ESS {result.specs.ess.min():.0f}"
    side_by_side("With the grid", {title: timing})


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


def daily_table(days, channels, seed=0):
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2020-01-01", periods=days)
    spend = rng.gamma(4, 250, (days, channels)) * rng.lognormal(0, 0.5, channels)
    spend *= np.repeat(rng.random((days // 14 + 1, channels)) < 0.7, 14, axis=0)[:days]
    stock = pd.DataFrame(spend).ewm(halflife=3).mean().to_numpy()
    media = (stock / (1 + stock / spend.mean(axis=0))) @ rng.gamma(4, 1, channels)
    season = 1 + 0.1 * np.sin(dates.day_of_year / 58.1) + 0.05 * (dates.day_of_week > 4)
    revenue = 8000 * channels * (season + 0.03 * rng.normal(size=days)) + media
    return pd.DataFrame(spend).add_prefix("spend_").assign(date=dates, revenue=revenue)


def with_drivers(table):
    """A price that wanders, promotions of five days, and weather that does nothing."""
    rng, days = np.random.default_rng(len(table)), len(table)
    price = np.cumsum(rng.normal(0, 0.03, days))
    promotion = np.repeat(rng.random(days // 5 + 1) < 0.12, 5)[:days] * 1
    revenue = table["revenue"] + table["revenue"].mean() * (0.08 * promotion - 0.03 * price)
    drivers = {"price": 10 + price, "promotion": promotion, "weather": rng.normal(size=days)}
    return table.assign(revenue=revenue, **drivers)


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
    parts = {part.__name__: part for part in (peer, check, regions, scale)}
    (parts | {"compile": first_run})[sys.argv[1]](*sys.argv[2:])
