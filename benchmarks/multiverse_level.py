"""How often the joint test and the adjusted best p-value reject at 5%, on simulated data.

python benchmarks/multiverse_level.py [WORLD ...] [--runs 2000] [--effect 0] [--seed 7]
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import uncurse

WORLDS: dict[str, dict[str, Any]] = {
    "normal": {},
    "small": {"rows": 30},
    "unequal_variance": {"errors": ["classical", "robust"]},
    "uneven": {},
    "uneven_unchecked": {"check_noise": False},
    "uneven_groups": {},
    "uneven_small": {"rows": 40},
    "skewed": {},
    "forking": {
        "outcome": ["y", "second"],
        "exclude": ["none", "abs(c0) > 2"],
        "interactions": ["none", "c1"],
        "candidates": ["c2", "gappy"],
    },
    "clustered": {"rows": 400, "cluster": "group"},
    "ten_clusters": {"cluster": "group"},
    "fixed_effects": {"fixed_effects": "group"},
    "logistic": {"regression": "logistic"},
    "rare_events": {"regression": "logistic", "rows": 500},
    "counts": {"regression": ["poisson", "negative_binomial"], "candidates": ["c0", "c1", "c2"]},
    "shuffled": {"resampling": "shuffle", "rows": 60, "candidates": ["c1", "c2"]},
    "own_function": {"rows": 60},
}


def difference(data: pd.DataFrame, cut: float) -> tuple[float, float]:
    y, high = data["y"].to_numpy(), data["c4"].to_numpy() > cut
    sides = y[high], y[~high]
    se = np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides))
    return sides[0].mean() - sides[1].mean(), se


def world(name: str, rows: int, effect: float, rng: np.random.Generator) -> pd.DataFrame:
    """`known` confounds. The candidates predict the outcome or the treatment, but not both."""
    known, noise, other, *candidates = rng.normal(size=(8, rows))
    group = np.arange(rows) % {"clustered": 40, "ten_clusters": 10}.get(name, rows // 4)
    x = 0.5 * known + 0.7 * candidates[0] + rng.normal(size=rows)
    if name in ("clustered", "ten_clusters", "fixed_effects"):
        shared = rng.normal(size=(2, rows))[:, group]
        x, noise = x + shared[0], noise + shared[0 if name == "fixed_effects" else 1]
    if name == "shuffled":
        x = rng.permutation(rows) % 2.0
    if name == "uneven_groups":
        x = (rng.random(rows) < 0.2).astype(float)
        noise *= 1 + 0.25 * x
    elif name.startswith(("unequal", "uneven")):
        noise *= 0.3 + abs(x)
    if name in ("skewed", "rare_events"):
        x, noise = (rng.random(rows) < 0.2).astype(float), np.exp(noise)
    signal = effect * x + 0.5 * known + 0.4 * candidates[1] + 0.3 * candidates[2]
    y = signal + noise
    if name in ("logistic", "rare_events"):
        y = rng.logistic(size=rows) < signal - 3 * (name == "rare_events")
    if name == "counts":
        y = rng.poisson(np.exp(0.5 + signal) * rng.gamma(2, 0.5, rows))
    return pd.DataFrame({f"c{at}": each for at, each in enumerate(candidates)}).assign(
        x=x,
        y=y.astype(float),
        known=known,
        group=group,
        second=signal + 0.5 * noise + other,
        gappy=np.where(rng.random(rows) < 0.2, np.nan, candidates[4]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS))
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--effect", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=7)
    arguments = parser.parse_args()
    print(f"{'':<17} specs   mean  share median  adjusted best  raw best  single p  robust")
    for name in arguments.worlds:
        options = {"outcome": "y", "treatment": "x", "controls": "known", "candidates": "c?"}
        options |= WORLDS[name]
        rows, rejected = options.pop("rows", 200), []
        if name == "own_function":
            options = {"analysis": difference, "choices": {"cut": [-0.3, 0.3]}}
        resamples = 99 if name in ("shuffled", "own_function") else 399
        for run in range(arguments.runs):
            data = world(name, rows, arguments.effect, np.random.default_rng([arguments.seed, run]))
            if name == "rare_events" and not data["y"] @ data["x"]:
                rejected.append(np.zeros(7))  # Refused: no estimate exists.
                continue
            result = uncurse.multiverse(data, **options, resamples=resamples, seed=run, workers=1)
            p_values = [*result.joint["p"].iloc[:3], result.best_adjusted, result.best_p]
            robust = np.mean(result.table.get("errors") == "robust")
            rejected.append([*(np.array(p_values) <= 0.05), result.significant_share, robust])
        shares = zip(np.mean(rejected, axis=0), (6, 6, 6, 14, 9, 9, 7), strict=True)
        print(f"{name:<17} {result.tried:5}", *(f"{s:{w}.1%}" for s, w in shares), flush=True)


if __name__ == "__main__":
    main()
