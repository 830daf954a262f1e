"""Have PyMC-Marketing write the small fits that the tests of `compare` read.

Usage: python write_fits.py FOLDER NAME... with pymc-marketing 1.3.0 and nutpie installed, or
with pymc-marketing 0.13.1 for the name release_0_13. The businesses are simulated.
Beside the fits goes expected.json, with what the library and ArviZ compute from them.
"""

import json
import sys
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
from pymc_marketing.mmm import MMM, GeometricAdstock, LogisticSaturation

WEEKS = 30
CHANNELS = ["tv", "search"]


def business(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    spend = rng.gamma(2.0, [400.0, 150.0], (WEEKS, 2))
    price = rng.normal(size=WEEKS)
    sales = 5000 + np.tanh(spend / [1500, 500]) @ [3000, 700] - 400 * price
    table = pd.DataFrame(spend, columns=CHANNELS).assign(price=price)
    table["sales"] = sales + rng.normal(0, 150, WEEKS)
    return table.assign(week=pd.date_range("2024-01-01", periods=WEEKS, freq="7D")).round(2)


def write(path: Path, table: pd.DataFrame, **settings: object) -> dict[str, object]:
    model = MMM(
        date_column="week",
        target_column="sales",
        channel_columns=CHANNELS,
        adstock=GeometricAdstock(l_max=3),
        saturation=LogisticSaturation(),
        **settings,
    )
    inputs = table.drop(columns="sales")
    sampling = {"chains": 2, "cores": 1, "tune": 300, "draws": 40, "random_seed": 1}
    fit = model.fit(inputs, table["sales"], nuts_sampler="nutpie", progressbar=False, **sampling)
    model.save(str(path))
    with model.model:
        pm.compute_log_likelihood(fit, progressbar=False)
    scaled = fit["log_likelihood"]["y"]
    log_lik = scaled - np.log(fit["constant_data"]["target_scale"])
    expected = {
        "log_lik": float(log_lik.mean(("chain", "draw")).sum()),
        "elpd": float(
            az.loo(fit, reff=1.0).elpd + (log_lik - scaled).mean(("chain", "draw")).sum()
        ),
    }
    if "dims" not in settings:
        roi = model.incrementality.contribution_over_spend("all_time", include_carryover=False)
        expected["roi"] = roi.mean(("chain", "draw")).to_series().to_dict()
    return expected


def write_old(path: Path, table: pd.DataFrame) -> dict[str, object]:
    model = MMM(
        date_column="week",
        channel_columns=CHANNELS,
        control_columns=["price"],
        adstock=GeometricAdstock(l_max=3),
        saturation=LogisticSaturation(),
    )
    sampling = {"chains": 2, "cores": 1, "tune": 100, "draws": 40, "random_seed": 1}
    fit = model.fit(table.drop(columns="sales"), table["sales"], progressbar=False, **sampling)
    model.save(str(path))
    effect = model.compute_channel_contribution_original_scale().sum("date")
    with model.model:
        pm.compute_log_likelihood(fit, progressbar=False)
    log_lik = fit.log_likelihood["y"] - np.log(table["sales"].max())
    return {
        "log_lik": float(log_lik.mean(("chain", "draw")).sum()),
        "roi": (effect.mean(("chain", "draw")).to_series() / table[CHANNELS].sum()).to_dict(),
    }


def write_named(name: str, path: Path) -> dict[str, object]:
    table, price = business(1), {"control_columns": ["price"]}
    if name == "release_0_13":
        return write_old(path, table)
    from pymc_extras.prior import Prior

    if name == "geo":
        south = business(2).assign(geo="south", sales=lambda table: 3 * table["sales"])
        table = pd.concat([table.assign(geo="north"), south], ignore_index=True)
    student = {"likelihood": Prior("StudentT", nu=5, sigma=Prior("HalfNormal", sigma=2))}
    settings = {
        "bare": {},
        "price": price,
        "student": price | {"model_config": student},
        "log": price | {"link": "log"},
        "geo": price | {"dims": ("geo",)},
    }
    return write(path, table, **settings[name])


if __name__ == "__main__":
    record = Path(sys.argv[1]) / "expected.json"
    expected = json.loads(record.read_text()) if record.exists() else {}
    for name in sys.argv[2:]:
        expected[name] = write_named(name, record.with_name(f"{name}.nc"))
    record.write_text(json.dumps(expected, indent=1) + "\n")
