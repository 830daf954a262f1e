"""How often the winner's 90% interval holds its true value, in simulated populations.

python benchmarks/rank_coverage.py --rows 8,40,1000 --runs 1000
python benchmarks/rank_coverage.py --groups 40 --rows 4 [--control [--together 1.5] [--every]]
"""

import argparse

import numpy as np
import pandas as pd

import uncurse
from uncurse.stats.pooling import pool
from uncurse.stats.pooling.standouts import for_any_shape, standout_room, with_room

POPULATIONS = {
    "normal": lambda rng, n: rng.normal(0, 1, n),
    "heavy-tailed": lambda rng, n: 0.7 * rng.standard_t(3, n),
    "mostly null": lambda rng, n: rng.normal(0, 3, n) * (rng.random(n) < 0.1),
    "normal, narrow": lambda rng, n: rng.normal(0, 0.5, n),
    "normal, wide": lambda rng, n: rng.normal(0, 3, n),
    "a fifth not null": lambda rng, n: rng.normal(0, 2, n) * (rng.random(n) < 0.2),
    "null or three": lambda rng, n: 3.0 * (rng.random(n) < 0.1),
    "skewed": lambda rng, n: rng.exponential(1, n),
    "all equal": lambda rng, n: np.zeros(n),
    "lone outlier": lambda rng, n: rng.uniform(4, 9) * (np.arange(n) == n - 1),
}


def study(population, rows, runs, seed):
    """Coverage and mean error of the raw winner: pooled, then raw."""
    rng = np.random.default_rng([seed, rows])
    outcomes = []
    for _ in range(runs):
        truth, se = POPULATIONS[population](rng, rows), rng.uniform(0.5, 1.5, rows)
        raw = truth + se * rng.standard_normal(rows)
        best = raw.argmax()
        found = (pooled := pool(raw, se)).summary(0.9)
        room = standout_room(pooled, found, 0.9)
        ends = with_room(found.estimate, found.low, found.high, room)
        low, high = for_any_shape(pooled, found, ends)[:, best]
        covered = low <= truth[best] <= high
        luck = raw[best] - truth[best]
        outcomes.append(
            (covered, found.estimate[best] - truth[best], abs(luck) < 1.645 * se[best], luck)
        )
    return np.mean(outcomes, axis=0)


def grouped_study(population, rows, runs, seed, groups, control, together, every):
    """The same for each group's winner, or its lift. Of a lone outlier, only its own group's."""
    rng = np.random.default_rng([seed, rows, groups])
    group, arm = np.divmod(np.arange(groups * rows), rows)
    outcomes = []
    for _ in range(runs):
        lift = POPULATIONS[population](rng, len(arm)) * ((arm > 0) | (not control))
        if together:
            lift += rng.normal(0, together, groups)[group] * (arm > 0)
        truth, se = lift + rng.normal(0, 3, groups)[group], rng.uniform(0.5, 1.5, len(arm))
        cells = pd.DataFrame({"estimate": rng.normal(truth, se), "se": se, "g": group, "a": arm})
        options = {"control": "0", "draws": 500} if control else {"draws": 100}
        result = uncurse.rank(cells, group="g", label="a", pairs=False, **options)
        best = result.table.index.get_indexer(result.winners.index)
        best = best[-1:] if population == "lone outlier" else best
        best = np.flatnonzero(arm > 0) if every else best
        names = ["lift", "lift_low", "lift_high"] if control else ["estimate", "low", "high"]
        estimate, low, high = result.table[names].to_numpy()[best].T
        true = (lift if control else truth)[best]
        luck = result.table["raw_lift" if control else "raw"].to_numpy()[best] - true
        error = np.hypot(se[best], se[best - arm[best]] * control)
        figures = (low <= true) & (true <= high), estimate - true, abs(luck) < 1.645 * error, luck
        outcomes.append(np.mean(figures, axis=1))
    return np.mean(outcomes, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="8,40,1000")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--groups", type=int, help="So many groups, each of --rows.")
    parser.add_argument("--control", action="store_true", help="A group's first row is one.")
    parser.add_argument("--together", type=float, help="Deviation of a group's shared lift.")
    parser.add_argument("--every", action="store_true", help="Score all variants, not winners.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=POPULATIONS, default=list(POPULATIONS))
    arguments = parser.parse_args()
    print("population         rows  covered    bias  raw covered  raw bias")
    for rows in map(int, arguments.rows.split(",")):
        for name in arguments.only:
            line = "{:17} {:5} {:8.1%} {:+7.2f} {:12.1%} {:+9.2f}"
            given = name, rows, arguments.runs, arguments.seed
            if arguments.groups:
                design = arguments.groups, arguments.control, arguments.together, arguments.every
                figures = grouped_study(*given, *design)
            else:
                figures = study(*given)
            print(line.format(name, rows, *figures), flush=True)


if __name__ == "__main__":
    main()
