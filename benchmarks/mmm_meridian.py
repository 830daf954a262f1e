"""Meridian with its default model and priors. Run it in a Python that has google-meridian.

Usage: python mmm_meridian.py simulated CSV...  a line of JSON for each simulated business
"""

import json
import sys

import numpy as np
import pandas as pd
from meridian.analysis.analyzer import Analyzer
from meridian.data.data_frame_input_data_builder import DataFrameInputDataBuilder
from meridian.model import model, spec


def simulated(*paths):
    """It is given every control and candidate, and a linear trend as one more."""
    for path in paths:
        table = pd.read_csv(path).rename(columns={"date": "time", "revenue": "kpi"})
        table["trend"] = np.arange(len(table), dtype=float)
        channels = [name for name in table if name.startswith("spend_")]
        controls = [name for name in table if name not in ("time", "kpi", *channels)]
        try:
            builder = DataFrameInputDataBuilder(kpi_type="revenue").with_kpi(table)
            builder = builder.with_controls(table, controls)
            data = builder.with_media(table, channels, channels, channels).build()
            fitted = model.Meridian(data, spec.ModelSpec())
        except ValueError as refusal:
            print(json.dumps({"estimate": None, "refused": str(refusal)}), flush=True)
            continue
        fitted.sample_posterior(n_chains=2, n_adapt=400, n_burnin=100, n_keep=500, seed=1)
        analyzer = Analyzer(
            model_context=fitted.model_context, inference_data=fitted.inference_data
        )
        roi = pd.DataFrame(np.asarray(analyzer.roi()).reshape(-1, len(channels)))
        ends = {"estimate": roi.mean(), "low": roi.quantile(0.05), "high": roi.quantile(0.95)}
        print(json.dumps({name: values.tolist() for name, values in ends.items()}), flush=True)


if __name__ == "__main__":
    {"simulated": simulated}[sys.argv[1]](*sys.argv[2:])
