"""Leave-one-out by brute force, sharing nothing with the sampler's pointwise densities."""

import numpy as np

from uncurse.media.fit import Effort, Sampler
from uncurse.media.model import Shrinkage


def left_out_log_density(baselines, choices, period, sweeps):
    """Refit with a free dummy for the period: its draws are the errors of predicting it."""
    market, design = baselines.market, baselines.design
    model = baselines.serving(choices, baselines.columns(choices)[None])
    dummy = np.zeros((1, 1, model.series.basis.shape[2]))
    dummy[0, 0, period] = 1.0
    flat = Shrinkage(
        *(np.append(*pair) for pair in zip(model.shrinkage, (100.0, 1.0, -1, False), strict=True))
    )
    model = model._replace(
        series=model.series._replace(basis=np.concatenate([model.series.basis, dummy], axis=1)),
        shrinkage=flat,
        regional_shrinkage=flat,
    )
    effort = Effort(chains=2, ess=0, rhat=np.inf, first_sweeps=sweeps // 2)
    fit = Sampler(market, design, model, effort, np.random.SeedSequence(period)).fit()
    misses = fit["coefficients"][:, 0, -1] * np.nanmean(market.outcome)
    width = 0.1 * np.subtract(*np.quantile(misses, [0.84, 0.16])) / 2
    return np.log(np.mean(np.exp(-0.5 * (misses / width) ** 2)) / (width * np.sqrt(2 * np.pi)))
