"""Years of 200 A/B tests, of which `rank` sees only the winners, or all.

python benchmarks/winner_lists.py winners | complete | large | published [YEARS]
python benchmarks/winner_lists.py winners YEARS SEED
"""

import sys

import numpy as np
import pandas as pd

import uncurse

TESTS, VISITORS = 200, 20_000
LIFTS = {
    "Normal, deviation 2%": lambda rng: rng.normal(0, 0.02, TESTS),
    "Normal, deviation 4%": lambda rng: rng.normal(0, 0.04, TESTS),
    "Normal, deviation 8%": lambda rng: rng.normal(0, 0.08, TESTS),
    "Normal, mean -2%, deviation 4%": lambda rng: rng.normal(-0.02, 0.04, TESTS),
    "Normal, mean 2%, deviation 3%": lambda rng: rng.normal(0.02, 0.03, TESTS),
    "Heavy-tailed": lambda rng: np.clip(0.025 * rng.standard_t(3, TESTS), -0.5, 0.5),
    "80% null, the rest exponential": lambda rng: (
        rng.exponential(0.06, TESTS) * (rng.random(TESTS) < 0.2)
    ),
    "Uniform, -6% to 8%": lambda rng: rng.uniform(-0.06, 0.08, TESTS),
    "All null": lambda rng: np.zeros(TESTS),
}
OPTIONS = {
    "successes": "conversions",
    "trials": "visitors",
    "group": "test",
    "label": "arm",
    "control": "A",
    "draws": 200,
    "pairs": False,
}


def year(rng, lifts):
    """The tests' rows, and each one's true lift and z."""
    base = rng.uniform(0.03, 0.08, len(lifts))
    hits = rng.binomial(VISITORS, np.column_stack([base, base * (1 + lifts)]))
    rate = hits / VISITORS
    z = (rate[:, 1] - rate[:, 0]) / np.sqrt((rate * (1 - rate)).sum(axis=1) / VISITORS)
    rows = {"test": np.arange(len(lifts)).repeat(2), "arm": ["A", "B"] * len(lifts)}
    return pd.DataFrame(rows | {"visitors": VISITORS, "conversions": hits.ravel()}), base * lifts, z


def scored(totals):
    """The share of the exaggeration that goes, and the coverage of the total."""
    true, raw, estimate, low, high = np.array(totals).T
    gone = (raw - estimate).sum() / (raw - true).sum()
    return f"{gone:.0%} | {np.mean((low <= true) & (true <= high)):.0%}"


def total_of(result, true):
    """A list that is not recognised as filtered counts with its own figures."""
    names = ("raw", "estimate", "low", "high")
    if result.total:
        return [true, *(result.total[name] for name in names)]
    return [true, *result.table[["raw_lift", "lift", "lift_low", "lift_high"]].sum()]


def winners(years=200, seed=1):
    print("| True lifts | Winners | Recognised | Removed | Covered | With family_size | Covered |")
    for name, draw in LIFTS.items():
        rng, alone, told, facts = np.random.default_rng(seed), [], [], []
        while len(alone) < years:
            rows, true, z = year(rng, draw(rng))
            if (won := z > 1.96).sum() < 2:
                continue
            result = uncurse.rank(rows[won.repeat(2)], **OPTIONS)
            alone.append(total_of(result, true[won].sum()))
            facts.append([won.sum(), result.filter is not None])
            result = uncurse.rank(rows[won.repeat(2)], family_size=TESTS, **OPTIONS)
            told.append(total_of(result, true[won].sum()))
        count, found = np.mean(facts, axis=0)
        print(
            f"| {name} | {count:.0f} | {found:.0%} | {scored(alone)} | {scored(told)} |", flush=True
        )


def complete(years=60):
    print("| True lifts | Taken as filtered | Removed | Covered |")
    for name, draw in LIFTS.items():
        rng, totals, found = np.random.default_rng(2), [], []
        for _ in range(years):
            rows, true, z = year(rng, draw(rng))
            result = uncurse.rank(rows, **OPTIONS)
            found.append(result.filter is not None)
            if result.total and result.total["count"] == (z > 1.96).sum():
                totals.append(total_of(result, true[z > 1.96].sum()))
        print(f"| {name} | {np.mean(found):.0%} | {scored(totals)} |", flush=True)


def large(years=200):
    """Complete lists of real effects. The error is a multiple of that of `filtered=False`."""
    print("| True effects | Rows | Taken as filtered | Sum over true sum | Error |")
    for low, high in ((1, 3), (2, 4), (3, 5), (3, 8), (5, 10)):
        for count in (6, 20):
            rng, found = np.random.default_rng(3), []
            for _ in range(years):
                true = rng.uniform(low, high, count)
                frame = pd.DataFrame({"estimate": rng.normal(true), "se": 1.0})
                result = plain = uncurse.rank(frame, draws=100, pairs=False)
                if result.filter:
                    plain = uncurse.rank(frame, draws=100, pairs=False, filtered=False)
                errors = [((each.table["estimate"] - true) ** 2).sum() for each in (result, plain)]
                found.append(
                    [bool(result.filter), result.table["estimate"].sum() / true.sum(), *errors]
                )
            taken, share, own, other = np.mean(found, axis=0)
            figures = f"{taken:.0%} | {share:.2f} | {np.sqrt(own / other):.2f}"
            print(f"| {low} to {high} | {count} | {figures} |", flush=True)


def published(years=100):
    """`adjust` on 600 studies of either sign, of which the insignificant are seldom printed."""
    print("| Insignificant printed | Recognised | Removed | Covered |")
    for leak in (0, 0.03, 0.1, 1):
        rng, found = np.random.default_rng(4), []
        for _ in range(years):
            true, se = rng.normal(0, 1, 600), rng.uniform(0.6, 1.4, 600)
            raw = rng.normal(true, se)
            kept = (np.abs(raw) > 1.96 * se) | (rng.random(600) < leak)
            frame = pd.DataFrame({"effect": raw, "se": se, "true": true})[kept]
            result = uncurse.adjust(frame, estimate="effect", se="se")
            rows = result.table.assign(true=frame["true"]).query("p < 0.05")
            sums = rows[["true", "raw", "estimate"]].mul(np.sign(rows["raw"]), axis=0).sum()
            covered = rows["true"].between(rows["low"], rows["high"]).mean()
            found.append([result.filter is not None, *sums, covered])
        taken, true, raw, estimate, covered = np.mean(found, axis=0)
        print(
            f"| {leak:.0%} | {taken:.0%} | {(raw - estimate) / (raw - true):.0%} | {covered:.0%} |"
        )


if __name__ == "__main__":
    studies = {each.__name__: each for each in (winners, complete, large, published)}
    studies[sys.argv[1]](*map(int, sys.argv[2:]))
