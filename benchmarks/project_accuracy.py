"""What `uncurse project` selects where the truth is known, beside forward selection by AIC.

Usage: python benchmarks/project_accuracy.py DATA CASE RUNS [FIRST_SEED [CLUSTER]]

DATA holds select_bodyfat.csv. docs/accuracy/project.md lists the cases.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import uncurse
from uncurse.media.synthetic.business import simulate_business

EFFECTS = np.array([1.0, -0.6, 0.5, 0.4])
KEYS = ["week", "customer_id", "store_id"]


def body_fat(rng: np.random.Generator, padding: int) -> pd.DataFrame:
    table = pd.read_csv(Path(sys.argv[1]) / "select_bodyfat.csv").rename(columns={"siri": "y"})
    return table.join(pd.DataFrame(rng.normal(size=(len(table), padding))).add_prefix("noise"))


def simulated(
    rng: np.random.Generator, rows: int, columns: int, effects: np.ndarray, logistic: bool = False
) -> pd.DataFrame:
    """Predictors correlate at 0.3."""
    x = np.sqrt(0.7) * rng.normal(size=(rows, columns)) + np.sqrt(0.3) * rng.normal(size=(rows, 1))
    signal = x[:, : len(effects)] @ effects
    y = signal + rng.logistic(size=rows) > 0 if logistic else signal + rng.normal(size=rows)
    names = [f"{'real' if j < len(effects) else 'noise'}{j}" for j in range(columns)]
    return pd.DataFrame(x, columns=names).assign(y=y)


def dependent(rng: np.random.Generator, effects: np.ndarray, dated: bool) -> pd.DataFrame:
    """240 rows of 20 columns. They and the noise are AR(0.9) series, or else four fifths of their
    variance lies between 30 customers."""
    values = rng.normal(size=(340, 21))
    if dated:
        values = lfilter([np.sqrt(0.19)], [1, -0.9], values, axis=0)[100:]
        key = {"week": pd.date_range("2020-01-06", periods=240, freq="7D")}
    else:
        key = {"customer_id": np.arange(240) // 8}
        values = np.sqrt(0.2) * values[100:] + np.sqrt(0.8) * values[key["customer_id"]]
    names = [f"{'real' if j < len(effects) else 'noise'}{j}" for j in range(20)]
    y = values[:, : len(effects)] @ effects + values[:, -1]
    return pd.DataFrame(values[:, :-1], columns=names).assign(y=y, **key)


def indirect(rng: np.random.Generator, lag: int, error: float) -> pd.DataFrame:
    """A series whose one real column acts `lag` weeks later, or is measured with an `error`."""
    table = dependent(rng, EFFECTS[:0], dated=True).rename(columns={"noise0": "proxy"})
    table["y"] += 1.5 * table["proxy"].shift(lag)
    table["proxy"] += error * rng.normal(size=len(table))
    return table.dropna()


def panel(rng: np.random.Generator, effects: np.ndarray) -> pd.DataFrame:
    """12 stores in 40 weeks. The 10 columns, and half of the noise, change only with the week."""
    week, values = np.arange(480) // 12, rng.normal(size=(40, 11))
    names = [f"{'real' if j < len(effects) else 'noise'}{j}" for j in range(10)]
    y = (values[:, : len(effects)] @ effects + values[:, -1])[week] + rng.normal(size=480)
    dates = pd.date_range("2020-01-06", periods=40, freq="7D")[week]
    keys = {"week": dates, "store_id": np.arange(480) % 12}
    return pd.DataFrame(values[week, :-1], columns=names).assign(y=y, **keys)


def uneven(rng: np.random.Generator) -> pd.DataFrame:
    """The noise grows with the size of the first predictor."""
    table = simulated(rng, 200, 20, EFFECTS[:2])
    return table.assign(y=table["y"] + table["real0"] * rng.normal(size=200))


CASES = {
    "noise-clusters": lambda rng: dependent(rng, EFFECTS[:0], dated=False),
    "noise-series": lambda rng: dependent(rng, EFFECTS[:0], dated=True),
    "sparse-clusters": lambda rng: dependent(rng, EFFECTS[:2], dated=False),
    "sparse-series": lambda rng: dependent(rng, EFFECTS[:2], dated=True),
    "lagged-series": lambda rng: indirect(rng, 2, 0.0),
    "proxy-series": lambda rng: indirect(rng, 0, 0.5),
    "late-proxy-series": lambda rng: indirect(rng, 4, 0.3),
    "sparse-panel": lambda rng: panel(rng, EFFECTS[:1]),
    "uneven": uneven,
    "bodyfat": lambda rng: body_fat(rng, 0),
    "padded": lambda rng: body_fat(rng, 87),
    "noise": lambda rng: simulated(rng, 100, 50, EFFECTS[:0]),
    "noise-few": lambda rng: simulated(rng, 50, 5, EFFECTS[:0]),
    "noise-logistic": lambda rng: simulated(rng, 100, 20, EFFECTS[:0], logistic=True),
    "sparse": lambda rng: simulated(rng, 200, 50, EFFECTS),
    "sparse-logistic": lambda rng: simulated(rng, 400, 20, 2 * EFFECTS, logistic=True),
}


def forward_aic(table: pd.DataFrame) -> list[str]:
    """By least squares, also for a binary outcome."""
    centred = table.astype(float) - table.mean()
    y, x, kept = centred.pop("y").to_numpy(), centred.to_numpy(), []
    while len(kept) < x.shape[1]:
        gains = (y @ x) ** 2 / ((x * x).sum(axis=0) + 1e-9)
        best = x[:, gains.argmax()] / np.linalg.norm(x[:, gains.argmax()])
        if -len(y) * np.log1p(-gains.max() / (y @ y)) < 2:
            break
        kept.append(centred.columns[gains.argmax()])
        y, x = y - best * (best @ y), x - np.outer(best, best @ x)
    return kept


def counts(kept: list[str]) -> dict[str, float]:
    noise = sum(name.startswith("noise") for name in kept)
    return {
        "size": len(kept),
        "at most four": len(kept) <= 4,
        "nothing": not kept,
        "no noise": not noise,
        "real": len(kept) - noise,
        "abdomen": "abdomen" in kept,
    }


def media_mix(runs: int) -> None:
    """Two of each business's four candidates move its outcome, and six more are noise."""
    found = []
    for seed in range(1000, 1000 + runs):
        truth, rng = simulate_business(seed), np.random.default_rng(seed)
        table = pd.DataFrame(truth.spend).add_prefix("tv").assign(week=truth.dates, y=truth.outcome)
        table[["price", "demand"]] = truth.controls
        table[["real0", "real1", "noise0", "noise1"]] = truth.candidates
        table[[f"noise{j}" for j in range(2, 8)]] = rng.normal(size=(len(table), 6))
        roles = {"spend": "tv*", "controls": ["price", "demand"], "candidates": ["real*", "noise*"]}
        fit = uncurse.mmm(table, date="week", outcome="y", grid=False, workers=1, **roles)
        result = uncurse.project(fit, workers=1)
        errors = (result.roi[["reference", "estimate"]].T - truth.roi).pow(2).mean(axis=1)
        found.append(counts(result.selected[2:]) | {"hold": not result.moved} | errors.to_dict())
    means = pd.DataFrame(found).mean()
    print(means[["real", "no noise", "hold"]].round(2).to_dict())
    print("RMSE of ROI:", (means[["reference", "estimate"]] ** 0.5).round(3).to_dict())


def regression(case: str, runs: int, first: int = 1000, cluster: str | None = None) -> None:
    ours, stepwise, covered, proxies = [], [], [], []
    for seed in range(first, first + runs):
        table = CASES[case](np.random.default_rng(seed))
        result = uncurse.project(table, outcome="y", seed=seed, workers=1, cluster=cluster)
        ours.append(counts(result.selected))
        stepwise.append(counts(forward_aic(table.drop(columns=KEYS, errors="ignore"))))
        proxies += list(result.coefficients["estimate"].filter(like="proxy"))
        for name, row in result.coefficients.filter(like="real", axis=0).iterrows():
            truth = EFFECTS[int(name[4:])] * (1 + (result.regression == "logistic"))
            ends = row[["low", "high", "projected_low", "projected_high"]].to_numpy().reshape(2, 2)
            covered.append([(low < truth < high, high - low) for low, high in ends])
    means = {"project": pd.DataFrame(ours).mean(), "AIC": pd.DataFrame(stepwise).mean()}
    print(f"{case}, {runs} runs", pd.DataFrame(means).T.round(2), sep="\n")
    if proxies:
        print("The proxy's coefficient, 10%, 50%, 90%:", np.quantile(proxies, [0.1, 0.5, 0.9]))
    if covered:
        for name, (share, width) in zip(("90%", "Projected"), np.mean(covered, 0), strict=True):
            print(
                f"{name} intervals of {len(covered)} kept effects: {share:.1%}, width {width:.3f}"
            )


if __name__ == "__main__":
    if sys.argv[2] == "mmm":
        media_mix(int(sys.argv[3]))
    else:
        regression(sys.argv[2], *map(int, sys.argv[3:5]), *sys.argv[5:])
