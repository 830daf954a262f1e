"""How often the 90% interval of a first look holds the truth, and what sealing and scoring cost.

python benchmarks/holdout_intervals.py [speed]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal, special
from timing import side_by_side, time_command

from uncurse.jobs.holdout.options import Seal
from uncurse.jobs.holdout.splits import split
from uncurse.stats import holdout
from uncurse.stats.search import metrics
from uncurse.tables import read_table

REPEATS = 2000


def ranked(rng, rows, share, shift):
    positive = np.arange(rows) < max(rng.binomial(rows, share), 1)
    return positive, rng.normal(size=rows) + shift * positive


def auc(rng, rows, share, shift):
    positive, scores = ranked(rng, rows, share, shift)
    truth = special.ndtr(shift / np.sqrt(2))
    return metrics.auc_values(scores, positive), None, truth, positive.sum()


def f1(rng, rows, share):
    positive, scores = ranked(rng, rows, share, 2)
    hit = special.ndtr(1)
    truth = 2 * share * hit / (share + share * hit + (1 - share) * (1 - hit))
    return metrics.f1_values((scores > 1) * 1, positive * 1, 1), None, truth, positive.sum()


def groups(rng):
    group = np.repeat(np.arange(20), np.ceil(rng.lognormal(2.5, 1, 20)).astype(int))
    return (rng.random(len(group)) < rng.beta(4, 1, 20)[group]) * 1.0, group, 0.8, None


def series(rng, blocks, ar):
    errors = signal.lfilter([np.sqrt(1 - ar**2)], [1, -ar], rng.normal(size=len(blocks) + 99))[99:]
    return errors**2, blocks, 1.0, None


def coverage():
    steps = read_table(pd.DataFrame({"t": range(1000)}))
    blocks = split(steps, Seal(outcome="y", time="t")).clusters
    rates = {
        "accuracy 0.8, 200 rows": lambda rng: ((rng.random(200) < 0.8) * 1.0, None, 0.8, None),
        "accuracy 0.99, 100 rows": lambda rng: ((rng.random(100) < 0.99) * 1.0, None, 0.99, None),
        "accuracy, 20 unequal groups": groups,
        "AUC 0.76, 200 rows": lambda rng: auc(rng, 200, 0.5, 1),
        "AUC 0.96, 300 rows, 5% positive": lambda rng: auc(rng, 300, 0.05, 2.5),
        "F1, 300 rows, 10% positive": lambda rng: f1(rng, 300, 0.1),
    }
    losses = {
        "squared error, 200 rows": lambda rng: (rng.normal(size=200) ** 2, None, 1, None),
        "squared error, t(5), 200 rows": lambda rng: (
            rng.standard_t(5, 200) ** 2,
            None,
            5 / 3,
            None,
        ),
        "squared error, AR(1) 0.8, 200 steps": lambda rng: series(rng, blocks, 0.8),
        "squared error, AR(1) 0.95, 200 steps": lambda rng: series(rng, blocks, 0.95),
    }
    for name, world in (rates | losses).items():
        rng, held = np.random.default_rng(0), 0
        for _ in range(REPEATS):
            values, clusters, truth, rarer = world(rng)
            score, known = values.mean(), holdout.precision(values, clusters, rarer)
            errors = holdout.multiplier(0.9, known.df, 1)
            if name in rates:
                rows = holdout.auc_rows(len(values), rarer) if "AUC" in name else len(values)
                low, high = holdout.rate_interval(min(score, 1), known, rows, errors)
            else:
                low, high = holdout.loss_interval(score, known, errors)
            held += low <= truth <= high
        print(f"{name:<38}{held / REPEATS:.1%}")


def speed():
    for rows in (1000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            rng, folder = np.random.default_rng(0), Path(scratch)
            frame = pd.DataFrame(rng.normal(size=(rows, 10)).round(4)).add_prefix("x")
            frame.assign(y=rng.integers(0, 2, rows)).to_csv(folder / "data.csv", index=False)
            pd.DataFrame({"p": rng.random(rows // 5)}).to_csv(folder / "guess.csv", index=False)
            command = [sys.executable, "-m", "uncurse", "holdout"]
            seal = ["seal", folder / "data.csv", "--outcome", "y", "--to", folder / "h"]
            score = ["score", folder / "h", "--predictions", folder / "guess.csv"]
            timings = {words[0]: time_command([*command, *words]) for words in (seal, score)}
            side_by_side(f"{rows:,} rows of 11 columns", timings)


if __name__ == "__main__":
    speed() if sys.argv[1:] == ["speed"] else coverage()
