"""Time `rank`, beside R's ashr and the multiple-inference package where they are given.

python benchmarks/rank_speed.py small large million ashr winner --rscript R --peer-python PYTHON
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Timing, side_by_side, time_call, time_command, time_snippet

import uncurse
from uncurse.stats.winner import correlated_winner_intervals, winner_intervals

ESTIMATES = {"estimate": "y", "se": "se"}
COUNTS = {"successes": "hits", "trials": "trials"}
ASHR = """
d <- read.csv(commandArgs(TRUE)[1]); library(ashr)
cat(system.time(ash(d$y, d$se, mixcompdist = "normal"))[["elapsed"]])
"""
PEER_SETUP = """
import numpy as np
from multiple_inference.rank_condition import RankCondition
y, se = np.array({y}), np.array({se})
"""
PEER = """
model = RankCondition(y, np.diag(se**2))
for beta in (0, 0.01):
    tail = (0.1 - beta) / (1 - beta) / 2
    model.get_marginal_distribution(int(y.argmax()), beta=beta).ppf([0.5, tail, 1 - tail])
"""


def cells(rows):
    """Half of the rows are null, and the rest have heavy tails."""
    rng = np.random.default_rng(0)
    truth = rng.standard_t(3, rows) * (rng.random(rows) < 0.5)
    se, trials = rng.uniform(0.5, 1.5, rows), rng.integers(100, 3000, rows)
    hits = rng.binomial(trials, 1 / (1 + np.exp(3 - 0.3 * truth)))
    y = truth + se * rng.standard_normal(rows)
    return pd.DataFrame({"y": y, "se": se, "hits": hits, "trials": trials})


def command(path, options):
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    return [sys.executable, "-m", "uncurse", "rank", path, *flags]


def saved(frame, folder):
    frame.round(6).to_csv(folder / "cells.csv", index=False)
    return folder / "cells.csv"


def sized(rows, folder, repeats):
    frame = cells(rows)
    path = saved(frame, folder)
    timings = {
        "estimates, Python": time_call(lambda: uncurse.rank(frame, **ESTIMATES), repeats),
        "counts, Python": time_call(lambda: uncurse.rank(frame, **COUNTS), repeats),
        "estimates, shell": time_command(command(path, ESTIMATES), min(repeats, 3)),
    }
    side_by_side(f"{rows:,} rows", timings)


def million(folder, _):
    frame = cells(1_000_000).assign(test=np.arange(1_000_000) // 5)
    path = saved(frame, folder)
    timings = {
        "estimates": time_command(command(path, ESTIMATES)),
        "estimates in tests of five": time_command(command(path, ESTIMATES | {"group": "test"})),
        "counts": time_command(command(path, COUNTS)),
    }
    side_by_side("1,000,000 rows, shell", timings)


def ashr(folder, arguments):
    frame = cells(100_000)
    script = folder / "ash.R"
    script.write_text(ASHR)
    peer = time_command([arguments.rscript, script, saved(frame, folder)])
    timings = {
        "rank": time_call(lambda: uncurse.rank(frame, **ESTIMATES)),
        "rank, prior ash": time_call(lambda: uncurse.rank(frame, prior="ash", **ESTIMATES), 1),
        "ashr": Timing(float(peer.output)),
    }
    side_by_side("100,000 rows, fit only", timings)


def winner(_, arguments):
    y, se = cells(40)[["y", "se"]].to_numpy().T
    setup = PEER_SETUP.format(y=y.tolist(), se=se.tolist())
    timings = {
        "from errors": time_call(lambda: winner_intervals(y[None], se[None]), 50),
        "from a covariance": time_call(lambda: correlated_winner_intervals(y, np.diag(se**2)), 20),
        "multiple-inference": time_snippet(PEER, setup, arguments.peer_python, repeats=3),
    }
    side_by_side("Conditional and hybrid intervals for the best of 40", timings)


STUDIES = {
    "small": lambda folder, _: sized(40, folder, 50),
    "large": lambda folder, _: sized(100_000, folder, 1),
    "million": million,
    "ashr": ashr,
    "winner": winner,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", choices=STUDIES)
    parser.add_argument("--rscript", default="Rscript", help="An Rscript that has ashr.")
    parser.add_argument("--peer-python", help="A Python that has multiple-inference.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for study in arguments.studies:
            STUDIES[study](Path(scratch), arguments)
