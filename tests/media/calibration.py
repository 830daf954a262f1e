"""Simulation-based calibration: a truth drawn from the prior ranks uniformly among the draws."""

import numpy as np
from media import oracle
from scipy import stats

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.build import build_model
from uncurse.media.design import fit_design
from uncurse.media.fit import Effort, Sampler


def ranks(seed, regions, tested, sweeps=600):
    """For each scalar parameter, the truth's place among the draws, from 0 to 1."""
    rng = np.random.default_rng([seed, regions])
    market = oracle.small_market(seed, regions, tested=tested)
    market.outcome[:] *= np.geomspace(0.4, 2, market.outcome.shape[1])
    choices = Specification(), Assumptions(harmonics=1, media_share=0.3)
    design = fit_design(market, *choices)
    model = build_model(market, design, *choices)
    # Noise of a realistic size: the default prior on it is too vague to simulate from.
    model = model._replace(noise=model.noise._replace(shape=6.0, scale=6 * 0.03**2))
    # Boosts often enough that a fault in their moves would show.
    model = model._replace(shares=model.shares._replace(boost_chances=np.array([0.7, 0.2, 0.1])))
    truth, model.series.outcome[:], model.media.lift[:] = oracle.draw_from_prior(model, rng)
    effort = Effort(chains=1, ess=0, rhat=np.inf, first_sweeps=sweeps)
    fit = Sampler(market, design, model, effort, np.random.SeedSequence(seed)).fit()
    found = {}
    for name, values in truth.items():
        draws = fit[name].reshape(sweeps, -1)
        for k, value in enumerate(np.ravel(values)):
            ties = rng.random() * ((draws[:, k] == value).sum() + 1)
            found[f"{name}[{k}]"] = ((draws[:, k] < value).sum() + ties) / (sweeps + 1)
    return found


def uniformity(results):
    """Per parameter: the smaller p-value of a shift and of a wrong width, and 90% coverage."""
    verdicts = {}
    for name in results[0]:
        places = np.array([each[name] for each in results if name in each])
        tests = [stats.kstest(u, "uniform").pvalue for u in (places, 2 * np.abs(places - 0.5))]
        verdicts[name] = min(2 * min(tests), 1.0), (np.abs(places - 0.5) < 0.45).mean()
    return verdicts
