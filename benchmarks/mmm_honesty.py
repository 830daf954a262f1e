"""How near `uncurse mmm` comes to the truth, on simulated businesses.

Usage: python benchmarks/mmm_honesty.py headline [BUSINESSES]   every regime, beside least squares
       python benchmarks/mmm_honesty.py grid [BUSINESSES]       also the LOO winner and stacking
       python benchmarks/mmm_honesty.py peer PEER_PYTHON [BUSINESSES]   beside PyMC-Marketing
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from mmm_least_squares import best_of_least_squares

import uncurse
from uncurse.jobs.demo.run import business_table
from uncurse.media.synthetic.business import CANDIDATE_NAMES, CONTROL_NAMES, simulate_business
from uncurse.media.synthetic.regimes import REGIMES

COLUMNS = {
    "outcome": "revenue",
    "spend": "spend_*",
    "controls": CONTROL_NAMES,
    "candidates": CANDIDATE_NAMES,
}
SMALL_GRID = {"max_specs": 60, "ess": 100}


def analyse(business, **options):
    return uncurse.mmm(business_table(business), **COLUMNS, **{"workers": 1} | options)


def businesses(count):
    for regime in REGIMES:
        for seed in range(count):
            yield regime, simulate_business(seed, regime)


def score(regime, method, truth, estimate, low, high):
    top = np.argmax(estimate)
    return {
        "regime": regime,
        "method": method,
        "squared": np.mean((np.asarray(estimate) - truth) ** 2),
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "claimed": np.asarray(estimate)[top],
        "true": truth[top],
    }


def scores(regime, business, grid=False):
    table, naive = analyse(business, grid=grid).table, best_of_least_squares(business)
    yield score(regime, "least squares", business.roi, naive.roi, naive.low, naive.high)
    yield score(regime, "headline", business.roi, *table[["estimate", "low", "high"]].to_numpy().T)
    for method, name in (("LOO winner", "raw"), ("stacking", "stacked")) if grid else ():
        columns = table[[name, f"{name}_low", f"{name}_high"]].to_numpy().T
        yield score(regime, method, business.roi, *columns)


def publish(rows):
    frame = pd.DataFrame(rows)
    frame = pd.concat([frame, frame.assign(regime="all")])
    means = frame.groupby(["regime", "method"], sort=False).mean()
    rmse = np.sqrt(means["squared"])
    summary = {
        "rmse": rmse,
        "of least squares": rmse.div(rmse.xs("least squares", level="method"), level="regime"),
        "coverage": means["coverage"],
        "top claimed / true": means["claimed"] / means["true"],
    }
    print(pd.DataFrame(summary).to_string(float_format="{:.3f}".format))


def headline(count=200):
    publish(row for case in businesses(int(count)) for row in scores(*case))


def grid(count=50):
    publish(row for case in businesses(int(count)) for row in scores(*case, SMALL_GRID))


def peer(python, count=3):
    cases = list(businesses(int(count)))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.csv" for number in range(len(cases))]
        for path, (_, business) in zip(paths, cases, strict=True):
            business_table(business).to_csv(path, index=False)
        command = [python, Path(__file__).with_name("mmm_pymc_marketing.py"), "simulated", *paths]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    rows = [row for _, business in cases for row in scores("mixed", business)]
    answers = [line[line.index('{"') :] for line in lines.splitlines() if '{"estimate"' in line]
    for (_, business), line in zip(cases, answers, strict=True):
        rows.append(score("mixed", "PyMC-Marketing", business.roi, **json.loads(line)))
    publish(rows)


if __name__ == "__main__":
    {"headline": headline, "grid": grid, "peer": peer}[sys.argv[1]](*sys.argv[2:])
