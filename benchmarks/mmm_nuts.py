"""The media mix sampler beside PyMC's NUTS, on the same model of one simulated business.

Usage: python benchmarks/mmm_nuts.py PEER_PYTHON [DRAWS_PER_NUTS_CHAIN]

NUTS cannot move between discrete states, so both sides pin them: geometric carryover, Hill curves,
no dead or boosted channels, one pace of drift, and hidden demand in every channel, which mimics the
response in some and follows log spend in the others. The first channel has a slow tail. Gaps are in
Monte Carlo errors of the difference: samplers that agree keep nearly all of them within 3.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.jobs.demo.run import business_table
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_study
from uncurse.media.assumptions import Specification
from uncurse.media.build import build_model
from uncurse.media.design import fit_design
from uncurse.media.fit import Effort, Sampler
from uncurse.media.model import ERROR_VARIANCES, TAIL
from uncurse.media.synthetic.business import CANDIDATE_NAMES, CONTROL_NAMES, simulate_business
from uncurse.stats.convergence import convergence
from uncurse.tables import read_table

CHOICES = Specification("geometric", "hill", tuple(range(len(CANDIDATE_NAMES))))
EFFORT = Effort(ess=0, first_sweeps=20_000, most_sweeps=20_000, warm_up=300, detailed=False)


def simulated_study():
    options = Options(
        outcome="revenue", spend=["spend_*"], controls=CONTROL_NAMES, candidates=CANDIDATE_NAMES
    )
    return read_study(read_table(business_table(simulate_business(0, "spikes"))), options)[0]


def continuous_model(study, design):
    model = build_model(study.market, design, CHOICES, study.assumed)
    model.shares.dead_chance[:], model.signed.chance[:] = 0.0, 1.0
    model.curves.chances[0, TAIL, :2] = 0.0, 1.0
    model = model._replace(
        shares=model.shares._replace(boosts=np.ones(1), boost_chances=np.ones(1))
    )
    options = model.signed.option_chances
    options[:] = np.eye(options.shape[1])[np.arange(len(options)) % 2]
    one_pace = {"paces": np.array([0.15]), "pace_chances": np.ones(1)}
    return model._replace(drift=model.drift._replace(**one_pace))


def our_shares(market, design, model):
    fit = Sampler(market, design, model, EFFORT, np.random.SeedSequence(1)).fit()
    return fit.layout.view(fit.draws, "reported")


def nuts_shares(model, python, draws):
    periods = int(model.series.observed[0].sum())
    windows = sliding_window_view(model.media.exposure, model.lags, axis=1)
    channels, signed, drift = np.arange(len(windows)), model.signed, model.drift
    option, variants = signed.option_chances.argmax(axis=1), model.curves.chances.argmax(axis=2)
    row = signed.option_column[channels, option]
    arrays = {
        "quantiles": model.curves.quantiles[channels[:, None], np.arange(3), variants],
        "mimics": row < 0,
        "demand": signed.columns[row, :periods],
        "demand_rate": signed.option_rate[channels, option],
        "drift_basis": drift.basis[:, :periods],
        "drift_centre": drift.centre,
        "drift_width": drift.width * np.where(drift.wanders, drift.paces[0], 1),
        "outcome": model.series.outcome[0, :periods],
        "basis": model.series.basis[0, :, :periods],
        "log_size": model.series.log_size[:periods],
        "lagged": windows[:, :periods, ::-1],
        "total": model.media.total,
        "variances": ERROR_VARIANCES,
    }
    for prior in (model.shares, model.shrinkage, model.noise):
        arrays |= prior._asdict()
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "model.npz"), Path(folder, "shares.npy")
        np.savez(given, **arrays)
        script = Path(__file__).with_name("mmm_nuts_pymc.py")
        subprocess.run([python, script, given, found, str(draws)], check=True)
        return np.load(found)


def mean_and_error(draws):
    """From (chains, draws, channels), by the means of 10 batches in each chain."""
    batches = np.concatenate([part.mean(axis=1) for part in np.array_split(draws, 10, axis=1)])
    return draws.mean(axis=(0, 1)), batches.std(axis=0, ddof=1) / np.sqrt(len(batches))


def summarise(roi, channels):
    mean, mean_error = mean_and_error(roi)
    variance, variance_error = mean_and_error((roi - mean) ** 2)
    deviation, mixing = np.sqrt(variance), convergence(roi)
    columns = {
        "mean": mean,
        "mean error": mean_error,
        "deviation": deviation,
        "deviation error": variance_error / (2 * deviation),
        "ess": mixing.ess_bulk,
        "rhat": mixing.rhat,
    }
    return pd.DataFrame(columns, index=channels)


def main(python, draws=3000):
    study = simulated_study()
    design = fit_design(study.market, CHOICES, study.assumed)
    model = continuous_model(study, design)
    ours, theirs = (
        summarise(study.roi(shares), study.channels)
        for shares in (our_shares(study.market, design, model), nuts_shares(model, python, draws))
    )
    gaps = pd.DataFrame(
        {
            name: (ours - theirs)[name] / np.hypot(ours, theirs)[f"{name} error"]
            for name in ("mean", "deviation")
        }
    )
    for title, frame in (("uncurse", ours), ("NUTS", theirs), ("Gaps, in errors", gaps)):
        print(f"\n{title}\n{frame.to_string(float_format='{:.3f}'.format)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
