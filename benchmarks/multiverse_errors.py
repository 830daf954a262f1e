"""One specification's estimate and p-value under the default errors, on simulated data.

python benchmarks/multiverse_errors.py [WORLD ...] [--runs 2000] [--seed 0]

Beside each is the textbook fit: classical, HC0 or clustered errors, and an intercept for each
level of a fixed effect. Cells are the default's figure, then the textbook's.
"""

import argparse
from unittest.mock import patch

import numpy as np

from uncurse.stats.multiverse.groups import Groups
from uncurse.stats.multiverse.noise import CheckedClusters
from uncurse.stats.multiverse.regressions import Sample, fit_regressions
from uncurse.stats.student import two_sided

# Rows, rows in a group, the family, and an effect that is found about four times in five.
WORLDS = {
    "even": (200, 1, "linear", 0.2),
    "even_small": (30, 1, "linear", 0.55),
    "even_skewed_x": (200, 1, "linear", 0.1),
    "growing": (200, 1, "linear", 0.4),
    "growing_small": (40, 1, "linear", 0.9),
    "growing_skewed_x": (200, 1, "linear", 1.5),
    "noisier_fifth": (200, 1, "linear", 0.6),
    "six_noisy_rows": (60, 1, "linear", 4.0),
    "eight_treated_counts": (100, 1, "poisson", 1.0),
    "clusters_40": (400, 10, "linear", 0.4),
    "clusters_10": (200, 20, "linear", 0.9),
    "clusters_uneven": (600, 30, "linear", 0.8),
    "clusters_3_treated": (300, 10, "linear", 2.5),
    "clusters_1_treated": (1000, 10, "linear", 3.2),
    "clusters_1_treated_of_5": (50, 10, "linear", 6.0),
    "clusters_logistic": (400, 40, "logistic", 1.0),
    "levels_logistic_2": (600, 2, "logistic", 0.4),
    "levels_logistic_4": (400, 4, "logistic", 0.4),
    "levels_logistic_20": (400, 20, "logistic", 0.35),
    "levels_poisson_2": (300, 2, "poisson", 0.2),
    "levels_binomial_2": (300, 2, "negative_binomial", 0.2),
    "levels_binomial_5": (300, 5, "negative_binomial", 0.16),
}
TREATED = {
    "noisier_fifth": 40,
    "six_noisy_rows": 6,
    "eight_treated_counts": 8,
    "clusters_3_treated": 30,
    "clusters_1_treated": 10,
    "clusters_1_treated_of_5": 10,
}


def world(name, rng, effect):
    rows, size, family, _ = WORLDS[name]
    known, x, noise = rng.normal(size=(3, rows))
    group, signal = np.arange(rows) // size, 0.5 * known
    if name == "clusters_uneven":
        group = (20 * (np.arange(rows) / rows) ** 3).astype(int)
    shared = rng.normal(size=(2, rows))[:, group]
    if name.startswith("clusters"):
        x, signal = shared[0] + 0.5 * x, signal + shared[1]
    if name.startswith("levels"):
        x, signal = x + shared[0], signal + 0.5 * shared[0]
    x = np.exp(x) if name.endswith("skewed_x") else x
    x = 1.0 * (np.arange(rows) < TREATED[name]) if name in TREATED else x
    noise *= 1 + x * {"noisier_fifth": 0.25, "six_noisy_rows": 2}.get(name, 0)
    noise *= 0.3 + abs(x) if name.startswith("growing") else 1
    signal = signal + effect * x
    if family == "linear":
        y = signal + noise
    elif family == "logistic":
        y = rng.logistic(size=rows) < signal
    else:
        y = rng.poisson(np.exp(1.5 + signal) * rng.gamma(2, 0.5, rows))
    levels = Groups(group * name.startswith("levels"))
    return Sample(np.array([x, known]), 1.0 * y, family, levels), group


def both_fits(name, sample, group):
    """The estimate and p-value by default, and by the textbook."""
    errors = ["checked", "classical"]
    if sample.family == "poisson":
        errors = [CheckedClusters(np.arange(len(group))), "robust"]
    if name.startswith("clusters"):
        errors = [CheckedClusters(group), Groups(group)]
    problem = sample, np.array([[False, True]]), np.zeros(1, dtype=int), errors
    fits = [fit_regressions(*problem)] * 2
    if name.startswith("levels"):
        with patch.object(Groups, "are_small", False):
            fits[1] = fit_regressions(*problem)
    return [
        (each.estimate[0], two_sided(each.estimate[0] / each.se[0, at], each.df[0, at]))
        for at, each in enumerate(fits)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS))
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| World | False positives | Power | Estimate over truth |")
    for name in arguments.worlds:
        rng, effect = np.random.default_rng([arguments.seed, *name.encode()]), WORLDS[name][3]
        null, real = (
            np.array([both_fits(name, *world(name, rng, size)) for _ in range(runs)])
            for size, runs in ((0, arguments.runs), (effect, arguments.runs // 4))
        )
        level, power = (np.mean(each[..., 1] <= 0.05, axis=0) for each in (null, real))
        ratio = real[..., 0].mean(axis=0) / effect
        cells = "{:.1%}, {:.1%} | {:.0%}, {:.0%} | {:.2f}, {:.2f}".format(*level, *power, *ratio)
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
