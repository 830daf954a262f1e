"""Simulated inputs for speed.py. Each function fills the current folder, for `count` units.

It returns any options that depend on the count. What a job changes or creates lies in `start`, of
which each timed run gets a fresh copy, `new`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import uncurse
from uncurse.jobs.demo.run import business_table
from uncurse.media.synthetic.business import CANDIDATE_NAMES, CONTROL_NAMES, simulate_business
from uncurse.record.chain import writing


def save(frame, name="table.csv"):
    frame.to_csv(name, index=False, float_format="%.7g")


def numbers(rng, count, columns=10):
    return pd.DataFrame(rng.normal(size=(count, columns))).add_prefix("x")


def runs(rng, count):
    return {"replications": count, "seed": int(rng.integers(2**31))}


def candidates(rng, count):
    return {"candidates": count, "seed": int(rng.integers(2**31))}


def amounts(rng, count):
    save((1000 * np.exp(numbers(rng, count))).round(2))


def business(rng, count):
    save(business_table(simulate_business(int(rng.integers(2**31)), periods=count, channels=5)))


def fitted_business(rng, count):
    business(rng, count)
    table = pd.read_csv("table.csv")
    roles = {"spend": "spend_*", "controls": CONTROL_NAMES, "candidates": CANDIDATE_NAMES}
    for folder, rows in (("earlier", table[:-4]), ("fit", table)):
        uncurse.mmm(rows, date="date", outcome="revenue", grid=False, out=folder, **roles)


def estimates(rng, count):
    """Half of the rows are null, and the rest have heavy tails."""
    truth = rng.standard_t(3, count) * (rng.random(count) < 0.5)
    se = rng.uniform(0.5, 1.5, count)
    save(pd.DataFrame({"y": rng.normal(truth, se), "se": se}))


def losses(rng, count):
    """Close models, each with its loss on 2,000 examples."""
    shifts = rng.normal(size=(2000, 8)) @ rng.normal(0, 0.06, (8, count))
    errors = rng.normal(size=(2000, 1)) + shifts + rng.normal(0, 0.02, shifts.shape)
    save(pd.DataFrame(errors**2).add_prefix("m"))


def trials(rng, count):
    rate = rng.random(count)
    accuracy = rng.binomial(2000, 0.85 - 0.2 * (rate - 0.4) ** 2) / 2000
    save(pd.DataFrame({"accuracy": accuracy, "rate": rate}))


def p_values(rng, count):
    save(pd.DataFrame({"p": rng.random(count) ** rng.choice([1, 8], count, p=[0.95, 0.05])}))


def outcomes(rng, count):
    arm = rng.permutation(40) % 2
    shared = rng.normal(size=(40, 1)) + np.outer(arm, 2 * (rng.random(count) < 0.05))
    save((numbers(rng, 40, count) + shared).assign(arm=arm))


def study(rng, count, candidates=10):
    others = numbers(rng, count, candidates)
    dose = rng.normal(0.2 * others.sum(axis=1))
    signal = 0.1 * dose + 0.1 * others.sum(axis=1)
    won = (rng.logistic(size=count) < signal).astype(int)
    save(others.assign(dose=dose, y=rng.normal(signal), won=won))


def wide_study(rng, count):
    study(rng, 1000, count.bit_length())
    return {"max_specs": count}


def sparse_regression(rng, count):
    others = numbers(rng, count, 13).add(rng.normal(0, 0.7, count), axis=0)
    save(others.assign(y=rng.normal(others.iloc[:, :3] @ rng.normal(0, 0.7, 3))))


def fits(rng, count, models=6):
    """Regressions that each leave out another predictor, with 4 chains of 1,000 exact draws."""
    predictors = rng.normal(size=(count, models))
    y = rng.normal(predictors @ rng.normal(0, 2 / np.sqrt(count), models))
    for k in range(models):
        x = np.delete(predictors, k, axis=1)
        covariance = np.linalg.inv(x.T @ x)
        beta = rng.multivariate_normal(covariance @ x.T @ y, covariance, (4, 1000))
        log_lik = -0.5 * (y - beta @ x.T) ** 2 - 0.5 * np.log(2 * np.pi)
        groups = {
            "posterior": xr.Dataset({"beta": (("chain", "draw", "term"), beta[..., :3])}),
            "log_likelihood": xr.Dataset({"y": (("chain", "draw", "row"), log_lik)}),
            "observed_data": xr.Dataset({"y": ("row", y)}),
        }
        xr.DataTree.from_dict(groups).to_netcdf(f"model{k}.nc")


def effects(rng, count):
    values = rng.uniform(0.1, 1, count).round(4)
    save(pd.DataFrame({"effect": values}))
    return {"effect": values.tolist()}


def plan(rng, count):
    estimates(rng, count)
    options = 'job = "rank"\ntable = "../table.csv"\nestimate = "y"\nse = "se"\n'
    Path("start/plan.toml").write_text(options)


def tries(rng, count):
    """The same tries as a ledger and as a table."""
    table = pd.DataFrame({name: rng.random(count) for name in ("rate", "decay", "score")})
    save(table)
    with writing(Path("start/tries.ledger")) as writer:
        for params in table.to_dict("records"):
            values = {"score": params.pop("score")}
            writer.append("try", {"status": "finished", "params": params, "values": values})


def labelled(rng, count):
    save(numbers(rng, count).assign(y=rng.integers(2, size=count)))


def sealed(rng, count):
    labelled(rng, count)
    uncurse.holdout.seal("table.csv", outcome="y", to="start/holdout")
    save(pd.DataFrame({"p": rng.random(count // 5)}))


def regional_sales(rng, count):
    """Two years of days, in regions that differ in size and season."""
    days, (size, phase) = np.arange(730), rng.normal(size=(2, count, 1))
    log = size + 0.1 * np.sin(days / 58 + phase) + 0.1 * rng.normal(size=(count, 730))
    dates, regions = pd.date_range("2023-01-01", periods=730), [f"R{n}" for n in range(count)]
    rows = pd.MultiIndex.from_product([regions, dates], names=["region", "date"])
    save(pd.DataFrame({"sales": 1e4 * np.exp(log).ravel()}, rows).reset_index())


if __name__ == "__main__":
    name, count, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    Path("start").mkdir(exist_ok=True)
    options = globals()[name](np.random.default_rng([seed, count]), count)
    Path("options.json").write_text(json.dumps(options or {}))
