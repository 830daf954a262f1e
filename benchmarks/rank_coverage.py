"""How often the winner's 90% interval holds its true value, in simulated populations.

python benchmarks/rank_coverage.py --rows 8,40,1000 --runs 1000
"""

import argparse

import numpy as np

from uncurse.stats.pooling import pool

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
}


def study(population, rows, runs, seed):
    """Coverage and mean error of the raw winner: pooled, then raw."""
    rng = np.random.default_rng([seed, rows])
    outcomes = []
    for _ in range(runs):
        truth, se = POPULATIONS[population](rng, rows), rng.uniform(0.5, 1.5, rows)
        raw = truth + se * rng.standard_normal(rows)
        best = raw.argmax()
        pooled = pool(raw, se).summary(0.9, rows=np.array([best]))
        covered = pooled.low[0] <= truth[best] <= pooled.high[0]
        luck = raw[best] - truth[best]
        outcomes.append(
            (covered, pooled.estimate[0] - truth[best], abs(luck) < 1.645 * se[best], luck)
        )
    return np.mean(outcomes, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="8,40,1000")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=POPULATIONS, default=list(POPULATIONS))
    arguments = parser.parse_args()
    print("population         rows  covered    bias  raw covered  raw bias")
    for rows in map(int, arguments.rows.split(",")):
        for name in arguments.only:
            line = "{:17} {:5} {:8.1%} {:+7.2f} {:12.1%} {:+9.2f}"
            print(
                line.format(name, rows, *study(name, rows, arguments.runs, arguments.seed)),
                flush=True,
            )


if __name__ == "__main__":
    main()
