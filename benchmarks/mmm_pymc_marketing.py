"""PyMC-Marketing with its default priors and its fastest sampler. Run it in the peer's Python.

Usage: python mmm_pymc_marketing.py file CSV DATE OUTCOME CHANNEL,... CONTROL,...  one fit
       python mmm_pymc_marketing.py simulated CSV...  a line of JSON for each simulated business
"""

import json
import os
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pandas as pd
from pymc_marketing.mmm import MMM, GeometricAdstock, LogisticSaturation


def roi_draws(table, date, channels, controls, **sampling):
    """Eight lags of geometric carryover, logistic saturation and two yearly harmonics."""
    columns = {"channel_columns": channels, "control_columns": controls}
    curves = {"adstock": GeometricAdstock(l_max=8), "saturation": LogisticSaturation()}
    model = MMM(
        date_column=date, target_column="revenue", yearly_seasonality=2, **columns, **curves
    )
    sampling |= {"nuts_sampler": "nutpie", "random_seed": 1, "progressbar": False}
    trace = model.fit(table.drop(columns="revenue"), table["revenue"], **sampling)
    caused = trace.posterior["channel_contribution"].sum("date").sel(channel=channels)
    scale = float(trace.constant_data["target_scale"]) / table[channels].sum().to_numpy()
    return pd.DataFrame(caused.to_numpy().reshape(-1, len(channels)) * scale, columns=channels)


def file(path, date, outcome, channels, controls):
    channels, controls = channels.split(","), controls.split(",")
    table = pd.read_csv(path, parse_dates=[date])[[date, outcome, *channels, *controls]]
    table[controls] = (table[controls] - table[controls].mean()) / table[controls].std()
    table = table.rename(columns={outcome: "revenue"})
    sampling = {"chains": 4, "tune": 1000, "draws": 1000, "cores": 2}
    start = time.perf_counter()
    print(roi_draws(table, date, channels, controls, **sampling).mean())
    print("Seconds:", time.perf_counter() - start)


def simulated(*paths):
    """It is given every control and candidate, standardised, and a linear trend."""
    for path in paths:
        table = pd.read_csv(path, parse_dates=["date"])
        table["trend"] = range(len(table))
        channels = [name for name in table if name.startswith("spend_")]
        controls = [name for name in table if name not in ("date", "revenue", *channels)]
        table[controls] = (table[controls] - table[controls].mean()) / table[controls].std()
        roi = roi_draws(table, "date", channels, controls, chains=2, tune=500, draws=500, cores=1)
        ends = {"estimate": roi.mean(), "low": roi.quantile(0.05), "high": roi.quantile(0.95)}
        print(json.dumps({name: values.tolist() for name, values in ends.items()}), flush=True)


if __name__ == "__main__":
    {"file": file, "simulated": simulated}[sys.argv[1]](*sys.argv[2:])
