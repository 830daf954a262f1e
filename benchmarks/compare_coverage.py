"""How often `compare`'s 90% interval holds a slope, where models that predict alike disagree on it.

python benchmarks/compare_coverage.py [RUNS [SEED]]

Four regressions of 100 rows hold x and each subset of two controls. The first control correlates
with x at 0.9, and its effect is given in its own standard errors. The second is noise.
"""

import sys

import numpy as np

import uncurse
from uncurse.stats.model_search import mixture_summary

ROWS, DRAWS = 100, 400


def posterior(rng, columns, y):
    """Exact draws under flat priors, for noise of a known size."""
    design = np.column_stack([np.ones(ROWS), *columns])
    covariance = np.linalg.inv(design.T @ design)
    draws = rng.multivariate_normal(covariance @ design.T @ y, covariance, DRAWS)
    return {"slope": draws[:, 1], "log_lik": -0.5 * (y - draws @ design.T) ** 2}


def main(runs=200, seed=0):
    print(
        "| Control's effect | Chosen model | Stacking alone | `compare` | Width over stacking's |"
    )
    for effect in (0, 1.5, 3, 6):
        rng, found = np.random.default_rng([seed, int(10 * effect)]), []
        for _ in range(runs):
            x, own, idle, noise = rng.normal(size=(4, ROWS))
            control = 0.9 * x + np.sqrt(0.19) * own
            y = x + effect / np.sqrt(0.19 * ROWS) * control + noise
            sets = {"x": [], "control": [control], "idle": [idle], "both": [control, idle]}
            fits = {name: posterior(rng, [x, *more], y) for name, more in sets.items()}
            result = uncurse.compare(fits, parameters=["slope"])
            row, slopes = result.table.loc["slope"], np.array([f["slope"] for f in fits.values()])
            weights = result.models.loc[list(fits), "weight"].to_numpy()
            stacked = np.ravel(mixture_summary(slopes[..., None], weights, 0.9)[1:])
            ends = row[["raw_low", "raw_high"]], stacked, row[["low", "high"]]
            widths = (row["high"] - row["low"]) / np.ptp(stacked)
            found.append([*(low <= 1 <= high for low, high in ends), widths])
        print("| {} | {:.0%} | {:.0%} | {:.0%} | {:.2f} |".format(effect, *np.mean(found, axis=0)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
