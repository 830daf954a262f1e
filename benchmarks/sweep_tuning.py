"""`uncurse sweep` on real tuning tables, against seeds that it did not see.

    pip install simple-hpo-bench
    python benchmarks/sweep_tuning.py [developed] [aside] [--runs N] [--given G,G] [--order O]

Each run draws 30, 100 or 300 settings at random. `sweep` sees one seed of each (two for `seeds`),
and the truth is the mean of the winner's other seeds, whose own noise counts against coverage.
In HPOBench a seed also draws the split, so it matters which is seen: one drawn for all trials
(`shared`), one drawn for each (`mixed`), or the table's `first`.
The tables are HPOBench, HPOLib and NAS-Bench-201, as packed by simple-hpo-bench (Apache-2.0).
"""

import argparse

import numpy as np
import pandas as pd

import uncurse

# Validation examples. HPOBench validates on a third of the nine tenths that it does not test on.
# HPOLib's score is a squared error, which has no `n`.
TABLES = {
    "developed": {
        "credit_g": 297,
        "car": 514,
        "phoneme": 1605,
        "vehicle": 252,
        "protein_structure": None,
        "naval_propulsion": None,
        "cifar10": 25_000,
        "cifar100": 5_000,
    },
    "aside": {
        "australian": 205,
        "blood_transfusion": 223,
        "kc1": 627,
        "segment": 687,
        "parkinsons_telemonitoring": None,
        "slice_localization": None,
        "imagenet": 3_000,
    },
}
TRIALS = (30, 100, 300)


def load(name):
    """The score's name, and its values (settings, seeds)."""
    from hpo_benchmarks import HPOBench, HPOLib, NASBench201

    suite = next(s for s in (HPOBench, HPOLib, NASBench201) if name in s.available_dataset_names)
    bench = suite(name)
    score = bench.metric_names[0]
    rows = [each[score] for each in bench._dataset.values()]
    seeds = max(map(len, rows))
    # NAS-Bench-201 fills a missing seed with a copy of another.
    rows = [row for row in rows if len(row) == seeds and (seeds > 3 or len(set(row)) == seeds)]
    return score, np.array(rows)


def one_search(score, values, size, given, trials, order, rng):
    """The winner's errors, signed so that flattery is positive, and its interval."""
    drawn = values[rng.choice(len(values), trials, replace=False)]
    if order == "mixed":
        drawn = rng.permuted(drawn, axis=1)
    elif order == "shared":
        drawn = drawn[:, rng.permutation(drawn.shape[1])]
    seen, sign = 2 if given == "seeds" else 1, -1 if score == "val_loss" else 1
    table = pd.DataFrame(drawn[:, :seen], columns=[score, f"{score}_2"][:seen])
    options = {"seeds": "*"} if given == "seeds" else {"score": score}
    options |= {"n": size} if given == "n" else {}
    result = uncurse.sweep(table, minimize=sign < 0, resamples=200, **options)
    row, true = result.table.loc[result.winner], drawn[int(result.winner), seen:].mean()
    return {
        "raw": sign * (row["raw"] - true),
        "left": sign * (row["estimate"] - true),
        "covered": row["low"] <= true <= row["high"],
        "clear": result.clear_winner,
        "width": row["high"] - row["low"],
    }


def study(tables, givens, runs, order, seed=0, load=load):
    rows = []
    for name, size in tables.items():
        score, values = load(name)
        for given in (each for each in givens if size or each != "n"):
            rng = np.random.default_rng([code + seed for code in name.encode()])
            found = pd.DataFrame(
                one_search(score, values, size, given, trials, order, rng)
                for trials in TRIALS * runs
            )
            raw, left = found["raw"].mean(), found["left"].mean()
            rows.append(
                {
                    "given": given,
                    "table": name,
                    "raw bias": raw,
                    "left": left,
                    "removed": 1 - abs(left / raw),
                    "rmse / raw": np.sqrt((found["left"] ** 2).mean() / (found["raw"] ** 2).mean()),
                    "raw rmse": np.sqrt((found["raw"] ** 2).mean()),
                    "coverage": found["covered"].mean(),
                    "clear winner": found["clear"].mean(),
                    "width": found["width"].median(),
                }
            )
    for given, found in pd.DataFrame(rows).groupby("given", sort=False):
        print(found.to_string(index=False, float_format="{:.3g}".format))
        means = found[["rmse / raw", "coverage"]].mean().round(3).to_dict()
        # Tables have different units, so each one's bias is a share of its raw error.
        raw, left = (found[name].abs() / found["raw rmse"] for name in ("raw bias", "left"))
        means["removed"] = round(float(1 - left.sum() / raw.sum()), 3)
        print(f"Mean over the tables, given {given}: {means}\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(TABLES))
    parser.add_argument("--runs", type=int, default=60, help="for each number of trials")
    parser.add_argument("--given", default="none,n,seeds")
    parser.add_argument("--order", choices=["shared", "mixed", "first"], default="shared")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"== {part}")
        givens = arguments.given.split(",")
        study(TABLES[part], givens, arguments.runs, arguments.order, arguments.seed)
