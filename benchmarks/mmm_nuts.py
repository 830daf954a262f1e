"""The media mix sampler beside PyMC's NUTS, on the same model of one simulated business.

Usage: python benchmarks/mmm_nuts.py PEER_PYTHON [DRAWS_PER_NUTS_CHAIN]

The specification is pinned: geometric carryover, Hill curves, a flexible trend and every candidate
in. NUTS cannot move a channel between dead and alive, so neither side lets one be dead. Gaps are in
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
from uncurse.media.build import build_model
from uncurse.media.fit import Effort, Sampler
from uncurse.media.market import Specification
from uncurse.media.model import ERROR_VARIANCES
from uncurse.media.synthetic.business import CANDIDATE_NAMES, CONTROL_NAMES, simulate_business
from uncurse.stats.convergence import convergence
from uncurse.tables import read_table

CHOICES = Specification("geometric", "hill", tuple(range(len(CANDIDATE_NAMES))))
EFFORT = Effort(ess=0, first_sweeps=40_000, most_sweeps=40_000, warm_up=300, detailed=False)


def simulated_study():
    options = Options(
        outcome="revenue", spend=["spend_*"], controls=CONTROL_NAMES, candidates=CANDIDATE_NAMES
    )
    return read_study(read_table(business_table(simulate_business(0, "spikes"))), options)[0]


def our_shares(model):
    fit = Sampler(model, CHOICES, EFFORT, np.random.SeedSequence(1)).fit()
    return fit.layout.view(fit.draws, "reported")


def nuts_shares(model, python, draws):
    periods = int(model.series.observed[0].sum())
    windows = sliding_window_view(model.media.exposure, model.lags, axis=1)
    arrays = {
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


def main(python, draws=16_000):
    study = simulated_study()
    model = build_model(study.market, CHOICES, study.assumed)
    model.shares.dead_chance[:] = 0.0
    ours, theirs = (
        summarise(study.roi(shares), study.channels)
        for shares in (our_shares(model), nuts_shares(model, python, draws))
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
