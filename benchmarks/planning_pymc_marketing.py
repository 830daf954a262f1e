"""PyMC-Marketing's forecasts and budgets, with its default priors. Run it in the peer's Python.

Usage: python planning_pymc_marketing.py CSV...
Each table has `date`, `revenue`, `spend_*` and controls; `revenue` is empty in the coming periods.
The answer is written beside it as JSON, and a table that has one is skipped.
"""

import json
import os
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pandas as pd
import xarray as xr
from pymc_marketing.mmm import MMM, GeometricAdstock, LogisticSaturation

MAX_CHANGES = (0.3, 1.0)


def fitted(past, channels, controls):
    """Eight lags of geometric carryover, logistic saturation and two yearly harmonics."""
    model = MMM(
        date_column="date", target_column="revenue", yearly_seasonality=2,
        channel_columns=channels, control_columns=controls,
        adstock=GeometricAdstock(l_max=8), saturation=LogisticSaturation(),
    )  # fmt: skip
    sampling = {"chains": 2, "tune": 300, "draws": 250, "cores": 1, "nuts_sampler": "nutpie"}
    model.fit(past.drop(columns="revenue"), past["revenue"], random_seed=1, progressbar=False,
              **sampling)  # fmt: skip
    return model


def forecast(model, coming):
    drawn = model.sample_posterior_predictive(
        coming.drop(columns="revenue"), extend_idata=False, include_last_observations=True,
        random_seed=1, progressbar=False,
    )  # fmt: skip
    scale = float(model.idata.constant_data["target_scale"])
    draws = drawn["y"].transpose("sample", "date").to_numpy() * scale
    return {
        "periods": draws.mean(0).tolist(),
        "total": np.quantile(draws.sum(1), [0.05, 0.95]).tolist(),
    }


def budgets(model, coming, channels):
    """Each channel keeps its timing. The optimiser's budgets are per period."""
    spend = coming[channels]
    timing = (spend / spend.sum()).fillna(1 / len(spend)).to_numpy()
    timing = xr.DataArray(timing, {"date": np.arange(len(spend)), "channel": channels})
    optimiser = model.budget_optimizer(
        *coming["date"].iloc[[0, -1]], budget_distribution_over_period=timing
    )
    plans = {}
    for change in MAX_CHANGES:
        bounds = {name: ((1 - change) * x, (1 + change) * x) for name, x in spend.mean().items()}
        found = optimiser.allocate_budget(
            spend.mean().sum(), bounds, x0=spend.mean().to_numpy(), return_if_fail=True
        )
        plan = found.budgets.sel(channel=channels).to_numpy() * len(spend)
        plans[str(change)] = {"plan": plan.tolist(), "success": bool(found.scipy_result.success)}
    return plans


def answer(path):
    table = pd.read_csv(path, parse_dates=["date"])
    table["trend"] = range(len(table))
    known = table["revenue"].notna()
    channels = [name for name in table if name.startswith("spend_")]
    controls = [name for name in table if name not in ("date", "revenue", *channels)]
    controls = [name for name in controls if table.loc[known, name].std() > 0]
    past = table.loc[known, controls]
    table[controls] = (table[controls] - past.mean()) / past.std()
    table = table[["date", "revenue", *channels, *controls]]
    model = fitted(table[known], channels, controls)
    if path.name.startswith("budget"):
        return budgets(model, table[~known], channels)
    return forecast(model, table[~known])


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        if not path.with_suffix(".json").exists():
            path.with_suffix(".json").write_text(json.dumps(answer(path)))
