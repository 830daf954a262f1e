"""The peers' side of experiment_peers.py. Needs causalpy, nutpie, augsynth-py and geoexp."""

import logging
import sys
import time
import warnings
from functools import cache

import numpy as np
import pandas as pd

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)


def long(outcome):
    import polars as pl

    periods = outcome.shape[1]
    unit, period = np.divmod(np.arange(outcome.size), periods)
    return pl.DataFrame({"unit": unit.astype(str), "time": period, "y": outcome.ravel()})


def indexed(outcome, start):
    """Convex weights cannot match a sum of regions, so every series is put on one scale."""
    return outcome / outcome[..., :start].mean(axis=-1, keepdims=True)


def augsynth(outcome, start, penalty=None):
    from augsynth_py import AugSynth, conformal_pvalue

    columns = {"unit": "unit", "time": "time", "outcome": "y"}
    fit = AugSynth(lambda_=penalty).fit(long(outcome), **columns, treated="0", treatment_time=start)
    return fit, conformal_pvalue(fit, permutation_type="iid", rng=np.random.default_rng(0))


def augsynth_scores(cases, start, planted):
    """Per case, without and with the lift: minus its p-value, and the size of its estimate.

    Its penalty is the median of those that it cross-validates on the first three cases.
    """
    penalty = np.median([augsynth(case, start)[0].lambda_ for case in cases[:3]])
    scores = []
    for case in cases:
        lifted = case.copy()
        lifted[0, start:] *= 1 + planted
        fits = [augsynth(each, start, float(penalty)) for each in (case, lifted)]
        scores.append([[-p, abs(fit.att_) / case[0, start:].mean()] for fit, p in fits])
    return np.array(scores)


@cache
def causalpy_model(count, start):
    """Its Bayesian synthetic control, compiled once for each shape of data."""
    import causalpy
    import nutpie
    import xarray as xr

    periods, controls = np.arange(start), [f"c{n}" for n in range(count)]
    coords = {"obs_ind": periods, "coeffs": controls, "treated_units": ["treated"]}
    x = xr.DataArray(np.ones((start, count)), {"obs_ind": periods, "coeffs": controls})
    y = xr.DataArray(np.ones((start, 1)), {"obs_ind": periods, "treated_units": ["treated"]})
    model = causalpy.pymc_models.WeightedSumFitter()
    model.priors = model.priors_from_data(x, y) | model.priors
    model.build_model(x, y, coords)
    return nutpie.compile_pymc_model(model, var_names=["beta"])


def causalpy_scores(cases, start, planted):
    """Per case, without and with the lift: the estimate over its deviation, and its size."""
    import nutpie

    compiled, scores = causalpy_model(cases.shape[1] - 1, start), []
    for case in cases:
        given = compiled.with_data(X=case[1:, :start].T.copy(), y=case[:1, :start].T.copy())
        trace = nutpie.sample(given, draws=300, tune=200, chains=1, seed=0, progress_bar=False)
        weights = trace.posterior["beta"].to_numpy().reshape(300, -1)
        expected, total = weights @ case[1:, start:].sum(axis=1), case[0, start:].sum()
        sizes = np.abs(total * np.array([1, 1 + planted]) - expected.mean())
        scores.append(np.transpose([sizes / expected.std(), sizes / total]))
    return np.array(scores)


def power(*files):
    """Each file of cases is replaced by their scores."""
    for file in files:
        saved = dict(np.load(file))
        given = indexed(saved["cases"], saved["start"]), int(saved["start"]), saved["planted"]
        np.savez(file, CausalPy=causalpy_scores(*given), augsynth=augsynth_scores(*given))


def timed(source, peer):
    """Prints a line when the imports are done, and then the seconds of one call at its defaults."""
    import augsynth_py
    import causalpy
    import geoexp

    outcome, start = np.load(source)["outcome"], int(np.load(source)["start"])
    outcome = indexed(outcome, start)
    print(flush=True)
    began = time.perf_counter()
    if peer == "CausalPy":
        wide = pd.DataFrame(outcome.T).add_prefix("r")
        model = causalpy.pymc_models.WeightedSumFitter(
            sample_kwargs={"nuts_sampler": "nutpie", "progressbar": False}
        )
        causalpy.SyntheticControl(wide, start, list(wide.columns[1:]), ["r0"], model=model)
    elif peer == "augsynth-py":
        augsynth(outcome, start)
    else:
        panel, columns = long(outcome), {"unit": "unit", "time": "time", "outcome": "y"}
        sets = geoexp.enumerate_candidates(panel, **columns, sizes=[10, 20], max_per_size=15)
        estimator = augsynth_py.AugSynth(lambda_=1.0)
        geoexp.rank_designs(
            panel,
            estimator=estimator,
            **columns,
            candidates=sets,
            durations=[28, 56],
            rng=np.random.default_rng(0),
        )
    print(time.perf_counter() - began)


if __name__ == "__main__":
    {"power": power, "timed": timed}[sys.argv[1]](*sys.argv[2:])
