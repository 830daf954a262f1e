"""The peers' side of experiment_peers.py. It runs in their environment."""

import logging
import sys
import time
import warnings
from datetime import timedelta
from functools import cache, partial

import numpy as np
import pandas as pd

COLUMNS = {"unit": "unit", "time": "time", "outcome": "y"}
TIMED_REGIONS = 20
"""The first regions of the panel that is timed."""


def long(outcome):
    import polars as pl

    periods = outcome.shape[1]
    unit, period = np.divmod(np.arange(outcome.size), periods)
    return pl.DataFrame({"unit": unit.astype(str), "time": period, "y": outcome.ravel()})


def indexed(outcome, start):
    """Convex weights cannot match a sum of regions, so every series is put on one scale."""
    return outcome / outcome[..., :start].mean(axis=-1, keepdims=True)


def conformal(estimator, outcome, start):
    """A fit, and the p-value of GeoLift's default test."""
    from augsynth_py import conformal_pvalue

    fit = estimator.fit(long(outcome), **COLUMNS, treated="0", treatment_time=start)
    return fit, conformal_pvalue(fit, permutation_type="iid", rng=np.random.default_rng(0))


def without_and_with(case, start, planted):
    lifted = case.copy()
    lifted[0, start:] *= 1 + planted
    return case, lifted


def conformal_scores(estimator, cases, start, planted):
    for case, lift in zip(cases, planted, strict=True):
        both, total = without_and_with(case, start, lift), case[0, start:].mean()
        fits = (conformal(estimator, each, start) for each in both)
        yield [[-p, abs(fit.att_) / total] for fit, p in fits]


def synth_scores(cases, start, planted):
    """GeoLift's default model: convex weights and a level."""
    from augsynth_py import Synth

    return conformal_scores(Synth(fixedeff=True), indexed(cases, start), start, planted)


def augsynth_scores(cases, start, planted):
    """Its ridge model, with the median of the penalties cross-validated on three cases."""
    from augsynth_py import AugSynth

    cases = indexed(cases, start)
    penalty = np.median([conformal(AugSynth(), case, start)[0].lambda_ for case in cases[:3]])
    return conformal_scores(AugSynth(lambda_=float(penalty)), cases, start, planted)


def geox_scores(cases, start, planted):
    """Its time-based regression and test, with 500 random sets of four controls as placebos.

    Its public `analyze` takes only days, and only regions that its own design chose.
    """
    from meridian_geox import ExperimentType
    from meridian_geox.methodology import tbr

    regions, length = cases.shape[1], cases.shape[2] - start
    sets = np.random.default_rng(0).permuted(np.tile(np.arange(regions - 1) < 4, (500, 1)), axis=1)
    masks = np.eye(regions)[0], np.pad(sets, ((0, 0), (1, 0))).astype(float)
    for case, lift in zip(cases, planted, strict=True):
        found = (
            tbr.analyze(
                *np.split(each.T, [start - length, start]), *masks, 0.1, ExperimentType.HOLDBACK
            ).lift
            for each in without_and_with(case, start, lift)
        )
        yield [[-f.p_value, abs(f.point_estimate) / case[0, start:].sum()] for f in found]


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
    """Its test is the estimate over its posterior deviation."""
    import nutpie

    compiled = causalpy_model(cases.shape[1] - 1, start)
    for case, lift in zip(indexed(cases, start), planted, strict=True):
        given = compiled.with_data(X=case[1:, :start].T.copy(), y=case[:1, :start].T.copy())
        trace = nutpie.sample(given, draws=300, tune=200, chains=1, seed=0, progress_bar=False)
        weights = trace.posterior["beta"].to_numpy().reshape(300, -1)
        expected, total = weights @ case[1:, start:].sum(axis=1), case[0, start:].sum()
        sizes = np.abs(total * np.array([1, 1 + lift]) - expected.mean())
        yield np.transpose([sizes / expected.std(), sizes / total])


SCORES = {
    "CausalPy": causalpy_scores,
    "augsynth-py, plain": synth_scores,
    "augsynth-py, ridge": augsynth_scores,
    "Meridian GeoX": geox_scores,
}


def power(*files):
    """Adds to each file of cases the scores that it lacks.

    They are (cases, without and with the lift, the tool's own test and its estimate's size).
    """
    for file in files:
        saved = dict(np.load(file))
        given = saved["cases"], int(saved["start"]), saved["planted"]
        for tool in [name for name in SCORES if name not in saved]:
            began = time.process_time()
            saved[tool] = np.array(list(SCORES[tool](*given)))
            np.savez(file, **saved)
            print(f"{file}, {tool}: {time.process_time() - began:.0f} s", file=sys.stderr)


def causalpy_reading(outcome, start):
    import causalpy

    wide = pd.DataFrame(indexed(joined(outcome), start).T).add_prefix("r")
    model = causalpy.pymc_models.WeightedSumFitter(
        sample_kwargs={"nuts_sampler": "nutpie", "progressbar": False}
    )
    controls = list(wide.columns[1:])
    return partial(causalpy.SyntheticControl, wide, start, controls, ["r0"], model=model)


def augsynth_reading(estimator, outcome, start):
    """The estimate and its 90% interval."""
    import augsynth_py

    panel = long(indexed(joined(outcome), start))
    fit = partial(getattr(augsynth_py, estimator)().fit, panel, **COLUMNS)
    return lambda: augsynth_py.conformal_interval(fit(treated="0", treatment_time=start), alpha=0.1)


def geoexp_design(outcome, start):
    """Far less than we search: 30 sets and two lengths, with the ridge's penalty given."""
    import augsynth_py
    import geoexp

    panel = long(indexed(outcome, start))
    return lambda: geoexp.rank_designs(
        panel,
        estimator=augsynth_py.AugSynth(lambda_=1.0),
        **COLUMNS,
        candidates=geoexp.enumerate_candidates(panel, **COLUMNS, sizes=[10, 20], max_per_size=15),
        durations=[28, 56],
        rng=np.random.default_rng(0),
    )


def geox_table(outcome):
    wide = pd.DataFrame(outcome.T, pd.date_range("2023-01-02", periods=outcome.shape[1]))
    wide = wide.add_prefix("r").rename_axis(index="date", columns="location")
    return wide.stack().rename("conversions").reset_index()


def geox_design(outcome, start):
    """One length, where we search four."""
    import meridian_geox as geox

    config = geox.DesignConfig(experiment_duration=timedelta(outcome.shape[1] - start))
    return partial(geox.run_design, geox_table(outcome), config, geox.Constraints())


def geox_reading(outcome, start):
    """Of a design drawn at random, since it reads only its own."""
    import meridian_geox as geox

    table, length = geox_table(outcome), timedelta(outcome.shape[1] - start)
    names, dates = table["location"].unique(), table["date"].unique()
    design = geox.Design(
        {"cell_1": geox.api.PerCellDesign(set(names[:TIMED_REGIONS]), *[np.nan] * 4)},
        control_geos=set(names[TIMED_REGIONS:]),
        excluded_geos=set(),
        design_config=geox.DesignConfig(length, geo_assignment_rule=geox.GeoAssignmentRule.RANDOM),
        data=table[table["date"] < dates[start]],
    )
    return partial(geox.analyze, table, geox.AnalysisConfig(design, dates[start], dates[-1]))


def joined(outcome):
    return np.vstack([outcome[:TIMED_REGIONS].sum(axis=0), outcome[TIMED_REGIONS:]])


TIMED = {
    "read": {
        "CausalPy": causalpy_reading,
        "augsynth-py, plain": partial(augsynth_reading, "Synth"),
        "augsynth-py, ridge": partial(augsynth_reading, "AugSynth"),
        "Meridian GeoX": geox_reading,
    },
    "design": {"geoexp": geoexp_design, "Meridian GeoX": geox_design},
}


def timed(source, job, tool):
    """Prints a line when the imports are done, and then the seconds of one call."""
    saved = np.load(source)
    call = TIMED[job][tool](saved["outcome"], int(saved["start"]))
    print(flush=True)
    began = time.perf_counter()
    call()
    print(time.perf_counter() - began)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    {"power": power, "timed": timed}[sys.argv[1]](*sys.argv[2:])
