"""The whole loop, on simulated businesses whose search spend follows hidden demand.

Fit a national model, design a dark test of search, run it, read it, and refit with its row.

python benchmarks/experiment_loop.py [BUSINESSES]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from geo_panels import Market

import uncurse

COLUMNS = {"outcome": "revenue", "controls": ["demand", "price", "rival", "promotion"]}
QUICK = {"grid": False, "workers": 1, "ess": 200}


def loop(seed, folder):
    market = Market(seed)
    history, options = market.history, COLUMNS | QUICK | {"spend": market.channels}
    before, truth = uncurse.mmm(market.national(history), **options), market.true_roi(history)
    plan = Path(folder, f"{seed}.toml")
    design = uncurse.experiment.design(
        market.regional(history),
        outcome="revenue",
        mmm=before,
        channel="search",
        cooldown=2,
        file=plan,
    )
    market.go_dark(design.treated, design.start, design.end)
    test = uncurse.experiment.read(market.regional(), plan=plan)
    after = uncurse.mmm(market.national(), **options, lift_tests=test.lift_tests)
    stages = {
        "before": (before.table.loc["search"], truth),
        "refitted": (after.table.loc["search"], market.true_roi()),
    }
    for stage, (row, true) in stages.items():
        yield {
            "stage": stage,
            "error": row["estimate"] - true,
            "covered": row["low"] <= true <= row["high"],
            "width": row["high"] - row["low"],
            "named": before.next_test["channel"] == "search",
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        seeds = range(int(sys.argv[1]) if sys.argv[1:] else 40)
        found = pd.DataFrame([row for seed in seeds for row in loop(seed, folder)])
    summary = found.groupby("stage", sort=False).agg(
        rmse=("error", lambda errors: np.sqrt(np.mean(errors**2))),
        mean_absolute=("error", lambda errors: errors.abs().mean()),
        bias=("error", "mean"),
        covered=("covered", "mean"),
        width=("width", "median"),
    )
    print(summary.round(2).to_string())
    squares = found["error"].to_numpy().reshape(-1, 2) ** 2
    again = np.random.default_rng(0).choice(squares, (2000, len(squares))).mean(axis=1)
    low, high = np.quantile(np.sqrt(again[:, 1] / again[:, 0]), [0.05, 0.95])
    ratio = summary.at["refitted", "rmse"] / summary.at["before", "rmse"]
    print(f"RMSE after over before: {ratio:.2f} (90% interval {low:.2f} to {high:.2f}).")
    print(f"The first report named search as the test to run in {found['named'].mean():.0%}.")
