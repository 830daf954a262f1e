"""How near `uncurse mmm` comes to the truth.

Usage: python benchmarks/mmm_honesty.py known DATA              other people's simulators
       python benchmarks/mmm_honesty.py regimes [BUSINESSES] [REGIME,...]   ours
       python benchmarks/mmm_honesty.py others [BUSINESSES] [WORLD,...]     built in other ways
       python benchmarks/mmm_honesty.py planned [BUSINESSES]    with every channel declared planned
       python benchmarks/mmm_honesty.py grid [BUSINESSES]       also the LOO winner and stacking
       python benchmarks/mmm_honesty.py peers FOLDER PYMC_PYTHON MERIDIAN_PYTHON
       python benchmarks/mmm_honesty.py real DATA               an idle channel, and the self-check
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import SeedSequence

import uncurse
from uncurse.jobs.demo.run import business_table
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_study
from uncurse.media.fit import Effort, Sampler
from uncurse.media.studies.least_squares import best_of_least_squares
from uncurse.media.synthetic.business import CANDIDATE_NAMES, CONTROL_NAMES, simulate_business
from uncurse.media.synthetic.regimes import REGIMES
from uncurse.tables import read_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import other_worlds

COLUMNS = {
    "outcome": "revenue",
    "spend": "spend_*",
    "controls": CONTROL_NAMES,
    "candidates": CANDIDATE_NAMES,
}
QUICK = {"grid": False, "ess": 150, "workers": 1}
ORDINARY = list(REGIMES)[:9]
"""The regimes in which spend follows no hidden demand, and effects are constant and quick."""
LAST_YEAR = 104
SHORT = Effort(2, ess=80, rhat=1.1, warm_up=30, first_sweeps=200, most_sweeps=800, detailed=False)


def analyse(business, **options):
    return uncurse.mmm(business_table(business), **COLUMNS, **QUICK | options)


def score(regime, method, truth, estimate, low, high):
    estimate, top = np.asarray(estimate), np.argmax(estimate)
    held = (low <= truth) & (truth <= high)
    return {
        "regime": regime,
        "method": method,
        "squared": np.mean((estimate - truth) ** 2),
        "coverage": held.mean(),
        "claimed": estimate[top],
        "true": truth[top],
        "first coverage": float(held[0]),
        "first claimed": estimate[0],
        "first true": truth[0],
    }


def posterior(regime, seed, **options):
    """The headline model alone, on two short chains. Where effectiveness decays, the question is
    the last year's ROI."""
    business, first = simulate_business(seed, regime), LAST_YEAR * REGIMES[regime].decay
    columns = COLUMNS | {"spend": ["spend_*"], "start": business.dates[first].item()}
    study, _ = read_study(read_table(business_table(business)), Options(**columns, **options))
    sampler = Sampler.of(study.market, study.choices, study.assumed, SHORT, SeedSequence(seed))
    roi, truth = study.roi(sampler.fit()["reported"]), business.roi_from(first)
    yield score(
        regime, "headline", truth, roi.mean(axis=0), *np.quantile(roi, [0.05, 0.95], axis=0)
    )
    naive = best_of_least_squares(study.market, 0.9, np.random.default_rng(seed))
    claims = np.array([naive.contribution, naive.low, naive.high]) / study.spend
    yield score(regime, "least squares", truth, *claims)


def publish(rows):
    frame = pd.DataFrame(rows)
    ordinary = frame[frame["regime"].isin(ORDINARY)].assign(regime="the first nine")
    frame = pd.concat([frame, ordinary, frame.assign(regime="all")])
    means = (
        frame.groupby(["method", "regime"], sort=False)
        .mean()
        .sort_index(level=0, sort_remaining=False)
    )
    summary = {
        "rmse": np.sqrt(means["squared"]),
        "coverage": means["coverage"],
        "top claimed / true": means["claimed"] / means["true"],
        "first's coverage": means["first coverage"],
        "first claimed / true": means["first claimed"] / means["first true"],
    }
    print(pd.DataFrame(summary).to_string(float_format="{:.3f}".format))


def regimes(count=50, names=None):
    chosen = names.split(",") if names else REGIMES
    publish(row for name in chosen for seed in range(int(count)) for row in posterior(name, seed))


def others(count=40, names=None):
    print("| World | Coverage | Claimed / true | Marginal ROI: coverage, claimed / true |")
    for world in names.split(",") if names else other_worlds.WORLDS:
        rows = []
        for seed in range(int(count)):
            table, truth = other_worlds.business(world, seed)
            found = uncurse.mmm(table, outcome="revenue", spend="spend_*", **QUICK).table
            rows.append(found.join(truth.add_prefix("true_")))
        frame = pd.concat(rows)
        held = frame["true_roi"].between(frame["low"], frame["high"]).mean()
        margin = frame["true_marginal"].between(frame["marginal_low"], frame["marginal_high"])
        sums = frame[["estimate", "true_roi", "marginal", "true_marginal"]].sum().to_numpy()
        claims = sums[::2] / sums[1::2]
        cells = f"{held:.0%} | {claims[0]:.2f} | {margin.mean():.0%}, {claims[1]:.2f}"
        print(f"| {world} | {cells} |", flush=True)


def planned(count=50):
    cases = [(regime, seed) for regime in ORDINARY for seed in range(int(count))]
    publish(row for case in cases for row in posterior(*case, planned=["spend_*"]))


def grid(count=2):
    rows, methods = [], {"headline": "", "LOO winner": "raw", "stacking": "stacked"}
    for regime in REGIMES:
        for seed in range(int(count)):
            business = simulate_business(seed, regime)
            table = analyse(business, grid={"max_specs": 16, "ess": 100}).table
            for method, name in methods.items():
                names = (
                    [name, f"{name}_low", f"{name}_high"] if name else ["estimate", "low", "high"]
                )
                rows.append(score("mixed", method, business.roi, *table[names].to_numpy().T))
    publish(rows)


def known(data):
    """Error is the outcome credited wrongly, over what media truly caused."""
    folder, rows = Path(data) / "known_roi", []
    for world, about in json.loads((folder / "index.json").read_text()).items():
        stacked = pd.read_csv(folder / f"{world}.csv").groupby("business")
        for (_, table), truth in zip(stacked, about["true_roi"], strict=True):
            options = about["options"] | {"grid": False, "workers": 1}
            found = uncurse.mmm(table.drop(columns="business"), **options).table
            truth = pd.Series(truth)[found.index]
            error = (found["estimate"] - truth).abs() @ found["spend"] / (truth @ found["spend"])
            held = truth.between(found["low"], found["high"])
            rows.append(
                found[["estimate"]].assign(world=world, truth=truth, held=held, error=error)
            )
    frame = pd.concat(rows).rename_axis("channel").reset_index()
    worlds = frame.groupby("world", sort=False)[["held", "error"]].mean()
    channels = frame.groupby(["world", "channel"], sort=False)[["truth", "estimate", "held"]].mean()
    print(worlds.round(3), channels.round(2), sep="\n")
    print(
        f"coverage {worlds['held'].mean():.1%}; error {np.exp(np.log(worlds['error']).mean()):.3f}"
    )


def peers(folder, pymc_python, meridian_python):
    """The first business of each regime that breaks an assumption. Their fits take minutes, so
    their answers are kept in `folder` and read from there if they are present."""
    folder, names = Path(folder), sorted(set(REGIMES) - {*ORDINARY, "collapse"})
    paths = [folder / f"{name}-0.csv" for name in names]
    folder.mkdir(exist_ok=True)
    businesses = [simulate_business(0, name) for name in names]
    rows = []
    for path, business in zip(paths, businesses, strict=True):
        business_table(business).to_csv(path, index=False)
        ours = analyse(business, ess=1000).table[["estimate", "low", "high"]].to_numpy().T
        rows.append(score(path.stem, "uncurse", business.roi, *ours))
    scripts = {
        "pymc": ("mmm_pymc_marketing.py", pymc_python),
        "meridian": ("mmm_meridian.py", meridian_python),
    }
    for peer, (script, python) in scripts.items():
        if not (kept := folder / f"{peer}.out").exists():
            command = [python, Path(__file__).with_name(script), "simulated", *paths]
            kept.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        lines = [line for line in kept.read_text().splitlines() if '{"estimate"' in line]
        for path, business, line in zip(paths, businesses, lines, strict=True):
            if (answer := json.loads(line[line.index('{"') :]))["estimate"] is not None:
                rows.append(score(path.stem, peer, business.roi, **answer))
    frame = pd.DataFrame(rows)
    squared = frame.pivot(index="regime", columns="method", values="squared")
    print(squared.round(2), "Where all three answered:", squared.dropna().mean().round(2), sep="\n")
    print(frame.groupby("method")["coverage"].mean().round(3))


def real(data):
    table = pd.read_csv(Path(data) / "mmm_retailer_weekly.csv")
    options = {"date": "wk_strt_dt", "outcome": "sales", "spend": "mdsp_*", "country": "US"}
    options |= {"controls": ["me_*", "st_ct"], "candidates": ["mrkdn_*", "va_*"]}
    idle = []
    for k, name in enumerate(table.filter(like="mdsp_")):
        shifted = table.assign(mdsp_idle=np.roll(table[name], 17 + 13 * (k % 3) + 52 * (k % 2)))
        idle.append(uncurse.mmm(shifted, **options, **QUICK | {"ess": 400}).table.loc["mdsp_idle"])
    print(
        "An idle channel",
        pd.DataFrame(idle)[["estimate", "p_payback", "prior_weight"]].astype(float).mean(),
    )
    options = {"outcome": "sales", "spend": "spend_*", "candidates": ["holiday", "discount_rate"]}
    options |= {"country": "US", "check": True, "refits": 60, "grid": {"max_specs": 1, "ess": 50}}
    result = uncurse.mmm(Path(data) / "mmm_conjura_apparel_weekly.csv", **options, workers=1)
    coverage = result.check_summary["headline"]["coverage"]
    negative = (result.timeline["baseline"] < 0).sum()
    print(f"Conjura: the self-check covers {coverage:.1%}; {negative} weeks' baseline is negative")


if __name__ == "__main__":
    studies = (known, regimes, others, planned, grid, peers, real)
    {study.__name__: study for study in studies}[sys.argv[1]](*sys.argv[2:])
