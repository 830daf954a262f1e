"""Error rates of `adjust` and `permute` on simulated truth, and counts on published data.

python benchmarks/adjust_levels.py rates | survivors | cut | permute | spreads | arms
python benchmarks/adjust_levels.py skews | skew_power | uneven | among_many
python benchmarks/adjust_levels.py published DATA_FOLDER
"""

import sys
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import ndtr

import uncurse
from uncurse.stats.corrections import METHODS, adjusted
from uncurse.stats.max_t import Settings, one_sample, two_groups
from uncurse.stats.student import two_sided


def correlated(rng, shape, correlation):
    shared = correlation**0.5 * rng.normal(size=(*shape[:-1], 1))
    return shared + (1 - correlation) ** 0.5 * rng.normal(size=shape)


def rates(runs=20_000, tests=100):
    rng = np.random.default_rng(0)
    cases = [(real, correlation) for real in (0, 20) for correlation in (0, 0.5, 0.9)]
    print("Real effects and correlation:", cases)
    p = [
        2
        * ndtr(-np.abs(correlated(rng, (runs, tests), correlation) + 3 * (np.arange(tests) < real)))
        for real, correlation in cases
    ]
    for method, cut in [*((name, 0.05) for name in METHODS), ("storey", 0.5)]:
        cells = []
        for (real, _), values in zip(cases, p, strict=True):
            reject = adjusted(values, method, storey_lambda=cut) <= 0.05
            false = reject[:, real:].sum(axis=1)
            fdr = METHODS[method].controls == "FDR"
            cells.append((false / np.maximum(reject.sum(axis=1), 1) if fdr else false > 0).mean())
        name = f"{method}, lambda {cut}" if method == "storey" else method
        print(f"| {name} |", " | ".join(f"{cell:.1%}" for cell in cells), "|")


def survivors(runs=60, tests=300):
    rng = np.random.default_rng(0)
    worlds = {
        "normal": lambda: rng.normal(0, 1, tests),
        "90% null": lambda: rng.normal(0, 2.5, tests) * (rng.random(tests) < 0.1),
        "heavy tails": lambda: 0.7 * rng.standard_t(3, tests),
    }
    for world, draw in worlds.items():
        kept = []
        for _ in range(runs):
            truth, se = draw(), rng.uniform(0.6, 1.4, tests)
            frame = pd.DataFrame({"x": rng.normal(truth, se), "se": se})
            table = uncurse.adjust(frame, estimate="x", se="se", method="bh").table
            kept.append(table.assign(truth=truth).query("reject"))
        rows = pd.concat(kept)
        raw, pooled, true = (
            rows[n].mul(np.sign(rows["raw"])).sum() for n in ("raw", "estimate", "truth")
        )
        held = rows["truth"].between(rows["low"], rows["high"]).mean()
        matched = rows["truth"].between(rows["matched_low"], rows["matched_high"]).mean()
        print(
            f"| {world} | {len(rows)} | {raw / true:.2f} | {pooled / true:.2f} |",
            f"{held:.0%} | {matched:.0%} |",
        )


def cut(runs=60, seed=0, tests=300, kept=170):
    """The survivors of BH, where `family_size` counts tests that were left off the list."""
    print("| True effects | Listed | Pooled / true | Cover |")
    effects = {
        "normal": lambda rng: rng.normal(0, 1.2, tests),
        "90% null": lambda rng: rng.normal(0, 3, tests) * (rng.random(tests) < 0.1),
    }
    orders = {"the largest": lambda raw: -abs(raw), "the highest": lambda raw: -raw}
    for (world, draw), listed in product(effects.items(), [*orders, "any"]):
        rng, found = np.random.default_rng(int(seed)), []
        for _ in range(int(runs)):
            frame = pd.DataFrame({"truth": (truth := draw(rng)), "raw": rng.normal(truth), "se": 1})
            frame = frame.iloc[np.argsort(orders.get(listed, lambda raw: raw.index)(frame["raw"]))]
            result = uncurse.adjust(
                frame[:kept][["raw", "se"]], estimate="raw", se="se", method="bh", family_size=tests
            )
            found.append(result.table.assign(truth=frame["truth"]).query("reject"))
        rows = pd.concat(found)
        pooled, true = (rows[n].mul(np.sign(rows["raw"])).sum() for n in ("estimate", "truth"))
        held = rows["truth"].between(rows["low"], rows["high"]).mean()
        print(f"| {world} | {listed} | {pooled / true:.2f} | {held:.0%} |", flush=True)


def permute(runs=4000, rows=30, outcomes=40):
    rng, strata = np.random.default_rng(0), np.arange(rows) // 10
    treated = np.arange(rows) % 10 < 2 + 2 * strata
    for correlation in (0, 0.5, 0.9):
        false = []
        for seed in range(int(runs)):
            noise, settings = (
                correlated(rng, (rows, outcomes), correlation),
                Settings(199, seed=seed),
            )
            gaps = np.where(rng.random(noise.shape) < 0.1, np.nan, noise)
            found = [
                two_groups(np.exp(noise), treated, settings),
                two_groups(gaps, treated, settings),
                two_groups(noise + 3 * strata[:, None], treated, settings, strata),
                one_sample(noise**3, settings),
            ]
            false.append([each.adjusted.min() <= 0.05 for each in found])
        print(f"| {correlation} |", " | ".join(f"{x:.1%}" for x in np.mean(false, axis=0)), "|")


def spreads(runs=2000, seed=1, outcomes=20):
    """Treated rows are three times as noisy. Holm on Welch's p-values is the alternative."""
    print("| Treated | Missing | Any false claim | Holm | Power | Holm |")
    worlds = [(120, 120, 20, 0), (68, 68, 8, 0), (20, 20, 10, 0), (120, 30, 5, 0), (120, 4, 1, 0)]
    for rows, size, treated_rows, missing in [*worlds, (120, 30, 15, 0.6)]:
        rng, (stratum, place) = np.random.default_rng(int(seed)), np.divmod(np.arange(rows), size)
        treated, cells = place < treated_rows, []
        for effect, count in ((0, int(runs)), (3.5, int(runs) // 4)):
            claims = []
            for run in range(count):
                noise = rng.normal(size=(rows, outcomes)) * (1 + 2 * treated[:, None])
                noise[treated, 0] += effect * 3 / np.sqrt(treated.sum() * (1 - missing))
                noise[treated[:, None] & (rng.random(noise.shape) < missing)] = np.nan
                found = two_groups(noise, treated, Settings(199, seed=run), stratum)
                both = np.array([found.adjusted, adjusted(welch(noise, treated), "holm")]) <= 0.05
                claims.append(both[:, 0] if effect else both.any(axis=1))
            cells += [f"{x:.1%}" for x in np.mean(claims, axis=0)]
        print(f"| {treated_rows} of each {size} | {missing:.0%} |", " | ".join(cells), "|")


def sales(rng, size, share):
    return rng.lognormal(size=size) * (rng.random(size) < share)


SHAPES = {
    "Normal": (lambda rng, size: rng.normal(size=size), 0),
    "t(3)": (lambda rng, size: rng.standard_t(3, size) / np.sqrt(3), 0),
    "Exponential": (lambda rng, size: rng.exponential(size=size), 1),
    "Log-normal": (lambda rng, size: rng.lognormal(size=size) / 2.16, np.exp(0.5) / 2.16),
    "Gamma, shape 0.5": (lambda rng, size: rng.gamma(0.5, size=size), 0.5),
    "Gamma, shape 3": (lambda rng, size: rng.gamma(3, size=size), 3),
    "Revenue, 20% buy": (lambda rng, size: 40 * sales(rng, size, 0.2), 8 * np.exp(0.5)),
    "Revenue, 3% buy": (lambda rng, size: 40 * sales(rng, size, 0.03), 1.2 * np.exp(0.5)),
    "A quarter of the outcomes log-normal": (
        lambda rng, size: np.where(
            np.arange(size[1]) % 4, rng.normal(np.exp(0.5), size=size), rng.lognormal(size=size)
        ),
        np.exp(0.5),
    ),
    "A rate of 10%": (lambda rng, size: 1.0 * (rng.random(size) < 0.1), 0.1),
    "Log-normal, sigma 1.5": (lambda rng, size: rng.lognormal(0, 1.5, size), np.exp(1.125)),
    "Log-normal, sigma 2": (lambda rng, size: rng.lognormal(0, 2, size), np.exp(2)),
    "Log-normal less 0.3 of another": (
        lambda rng, size: rng.lognormal(size=size) - 0.3 * rng.lognormal(size=size),
        0.7 * np.exp(0.5),
    ),
}
"""How to draw values, and their mean. The first four have a deviation of 1."""
SIZES = [(10, 1), (15, 1), (30, 1), (15, 10), (30, 40), (200, 40)]


def skews(runs=2000, seed=0, alternative="two-sided"):
    """Any false claim about one sample whose means are right."""
    rng = np.random.default_rng(int(seed))
    print("Rows and outcomes:", SIZES)
    for name, (draw, mean) in SHAPES.items():
        least = [
            one_sample(draw(rng, size) - mean, Settings(199, alternative, seed=run), mean).adjusted
            for size, run in product(SIZES, range(int(runs)))
        ]
        false = np.reshape([each.min() <= 0.05 for each in least], (len(SIZES), -1)).mean(axis=1)
        print(f"| {name} |", " | ".join(f"{x:.1%}" for x in false), "|", flush=True)


def skew_power(runs=400, seed=0):
    """One mean is off by 3.5 standard errors. Cells are the default's power, then plain flips'."""
    rng = np.random.default_rng(int(seed))
    print("Rows and outcomes:", SIZES)
    for name, effect in [("Normal", 3.5), ("t(3)", 3.5), *product(list(SHAPES)[2:4], (3.5, -3.5))]:
        (draw, mean), cells = SHAPES[name], []
        for size in SIZES:
            claims = []
            for run in range(int(runs)):
                values = draw(rng, size) - mean
                values[:, 0] += effect / np.sqrt(size[0])
                found = [one_sample(values, Settings(199, seed=run))]
                with patch("uncurse.stats.max_t.symmetric_t", lambda *_: np.nan):
                    found.append(one_sample(values, Settings(199, seed=run)))
                claims.append([each.adjusted[0] <= 0.05 for each in found])
            cells.append("{:.0%}, {:.0%}".format(*np.mean(claims, axis=0)))
        print(f"| {name}, {effect:+} |", " | ".join(cells), "|", flush=True)


def uneven(runs=1000, seed=0):
    """Two skewed groups. Cells are claims by default, then with no allowance for skew."""
    rng = np.random.default_rng(int(seed))
    sizes = [(10, 50, 1), (10, 50, 10), (30, 150, 1), (30, 150, 10), (20, 20, 10)]
    print("Treated rows, other rows and outcomes:", sizes)
    worlds = [("Log-normal", 3, ""), ("Log-normal", 1.5, ""), ("Exponential", 3, "")]
    for name, spread, effect in worlds + [("Log-normal", 1, x) for x in ("added", "multiplied")]:
        (draw, mean), cells = SHAPES[name], []
        for first, second, outcomes in sizes:
            treated, claims = np.arange(first + second) < first, []
            error = np.sqrt(1 / first + 1 / second)
            for run in range(int(runs) // (5 if effect else 1)):
                values = draw(rng, (first + second, outcomes))
                values[treated] = mean + spread * (values[treated] - mean)
                values[treated, 0] += 2.5 * error * (effect == "added")
                values[treated, 0] *= np.exp(-4 * error * (effect == "multiplied"))
                found = [two_groups(values, treated, Settings(199, seed=run))]
                if found[0].adjusted.min() < 0.5 or found[0].skewed:
                    with patch("uncurse.stats.max_t.even_t", lambda t, *_: t * np.nan):
                        found.append(two_groups(values, treated, Settings(199, seed=run)))
                least = [found[at].adjusted[: 1 if effect else None].min() for at in (0, -1)]
                claims.append(np.array(least) <= 0.05)
            cells.append("{:.1%}, {:.1%}".format(*np.mean(claims, axis=0)))
        print(f"| {name}, {effect or spread} |", " | ".join(cells), "|", flush=True)


def among_many(runs=1000, seed=0):
    """10 of 60 rows are treated. Some of 200 outcomes are log-normal, and more spread out there."""
    rng, treated = np.random.default_rng(int(seed)), np.arange(60) < 10
    for skewed, spread in ((200, 3), (200, 1.5), (20, 3), (3, 3)):
        claims = []
        for run in range(int(runs)):
            values = rng.normal(size=(60, 200))
            values[:, :skewed] = np.exp(values[:, :skewed]) - np.exp(0.5)
            values[treated, :skewed] *= spread
            claims.append(two_groups(values, treated, Settings(199, seed=run)).adjusted.min())
        print(f"{skewed} at {spread} times the spread: {np.mean(np.array(claims) <= 0.05):.1%}")


def welch(values, treated):
    sides = values[treated], values[~treated]
    count = np.array([(~np.isnan(side)).sum(axis=0) for side in sides])
    noise = np.array([np.nanvar(side, axis=0, ddof=1) for side in sides]) / count
    gap = np.nanmean(sides[0], axis=0) - np.nanmean(sides[1], axis=0)
    df = noise.sum(axis=0) ** 2 / (noise**2 / (count - 1)).sum(axis=0)
    return two_sided(gap / np.sqrt(noise.sum(axis=0)), df)


def arms(runs=1000):
    """Four variants and a control, of 25 rows each. One variant truly differs in all 5 outcomes."""
    rng, arm, false = np.random.default_rng(0), np.repeat(["control", *"BCDE"], 25), []
    for seed in range(int(runs)):
        frame = pd.DataFrame(correlated(rng, (125, 5), 0.5) + 3 * (arm == "E")[:, None])
        table = uncurse.permute(
            frame.assign(arm=arm), group="arm", permutations=599, seed=seed
        ).table
        false.append(table.query("treatment != 'E'")["reject"].any())
    print(f"Any false claim: {np.mean(false):.1%}")


def published(folder):
    for name, method, alpha in [
        ("mt_bh1995", "bh", 0.05),
        ("mt_hedenfalk", "bh", 0.05),
        ("mt_hedenfalk", "bh", 0.1),
        ("mt_hedenfalk", "storey", 0.05),
    ]:
        result = uncurse.adjust(Path(folder) / f"{name}.csv", method=method, alpha=alpha)
        print(name, method, alpha, result.rejected)
    classic = uncurse.adjust(Path(folder) / "mt_hedenfalk.csv", method="storey", storey_lambda=0.5)
    print("mt_hedenfalk storey, lambda 0.5", classic.rejected)


if __name__ == "__main__":
    studies = [rates, survivors, cut, permute, spreads, arms, published]
    studies += [skews, skew_power, uneven, among_many]
    parts = {part.__name__: part for part in studies}
    parts[sys.argv[1]](*sys.argv[2:])
