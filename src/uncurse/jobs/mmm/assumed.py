"""How far the headline rests on what it assumes: the prior's level, and hidden demand."""

from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.media.fit import Effort, Sample, Sampler
from uncurse.media.share_prior import level_weights, prior_weight
from uncurse.stats.arrays import Mapper
from uncurse.stats.intervals import interval

_NATIONAL = Effort(
    2, ess=250, rhat=1.05, warm_up=25, first_sweeps=300, most_sweeps=1500, detailed=False
)
_REGIONAL = replace(_NATIONAL, ess=60, rhat=1.1, warm_up=15, first_sweeps=100, most_sweeps=300)


def sensitivities(study: Study, fit: Sample, options: Options, mapper: Mapper) -> Findings:
    market, prior, shares = study.market, fit.model.shares, fit["reported"]
    independent = fit
    if fit.model.signed.chance[: len(study.channels)].any():
        effort = _NATIONAL if len(market.outcome) == 1 else _REGIONAL
        stream = np.random.SeedSequence(options.seed, spawn_key=(6,))
        assumed = replace(study.assumed, confounding=False)
        independent = Sampler.of(market, study.choices, assumed, effort, stream, mapper).fit()
    halved, doubled = (
        level_weights(market, study.assumed, prior, fit["share"], factor) @ shares
        for factor in (0.5, 2.0)
    )
    roi = study.roi(independent["reported"])
    # With a z-score of z on n periods, an effect is a correlation of z / sqrt(z^2 + n) between what
    # is unexplained in spend and in the outcome. Demand must supply the part above break-even.
    surplus = np.maximum(1 - 1 / np.maximum(roi.mean(axis=0) * options.margin, 1e-300), 0)
    z = np.sqrt(independent["signal"]).mean(axis=0) * surplus
    boosts = prior.boosts[fit["boost"].astype(np.int64)]
    table = pd.DataFrame(
        {
            "prior_weight": prior_weight(prior, fit["share"], fit["alive"], fit["spread"], boosts),
            "if_prior_halved": study.roi(halved),
            "if_prior_doubled": study.roi(doubled),
            "p_confounded": (fit["signed"][:, : len(study.channels)] > 0).mean(axis=0),
            **interval(roi, options.level, "if_independent"),
            "erased_by": z / np.sqrt(z**2 + market.observed.sum()) if study.money else np.nan,
        },
        index=study.channels,
    )
    ratios = np.array([halved, doubled, independent["reported"].mean(axis=0)])
    ratios = np.divide(
        ratios, shares.mean(axis=0), out=np.ones_like(ratios), where=shares.any(axis=0)
    )
    return Findings("mmm", {"table": table}, arrays={"assumed_ratios": ratios})
