"""A specification's leave-one-out score, from weighted draws of each period's density."""

from typing import Any

import numpy as np

from uncurse.media.data import Market
from uncurse.media.design import Design
from uncurse.stats.arrays import Floats
from uncurse.stats.psis import psis_loo

_SMOOTHED = 12
"""Periods whose weights are least even get Pareto smoothing. It would hardly change the others."""
_FEWEST_EFFECTIVE = 10
"""Among hundreds of periods some k is high by chance. That matters only if so few draws count."""


def leave_one_out(
    market: Market, design: Design, densities: Floats, weights: Floats
) -> list[dict[str, Any]]:
    """For each row of `weights` (priors, draws), from log `densities` (draws, regions, periods).

    With weights w, a period's score is log(sum w / sum (w / density)).
    """
    regions, periods = np.nonzero(market.observed)
    used = weights.any(axis=0)
    densities, weights = densities[used][:, regions, periods], weights[:, used]
    lowest = densities.min(axis=0)
    ratios = np.exp(lowest - densities)
    totals = weights @ ratios
    pointwise = lowest + np.log(weights.sum(axis=1, keepdims=True) / totals)
    effective = totals**2 / (weights**2 @ ratios**2 + 1e-300)

    worst = np.argsort(effective, axis=1)[:, : _SMOOTHED * len(market.outcome)]
    own, places = densities[:, worst], (np.arange(len(weights))[:, None], worst)
    log_ratios = np.log(weights.T + 1e-300)[..., None] - own
    smoothed = psis_loo(own.reshape(len(own), -1), log_ratios=log_ratios.reshape(len(own), -1))
    pointwise[places] = smoothed.pointwise.reshape(worst.shape)
    pareto_k = np.nan_to_num(smoothed.pareto_k, nan=-np.inf, posinf=np.inf).reshape(worst.shape)
    unreliable = smoothed.unreliable.reshape(worst.shape) & (effective[places] < _FEWEST_EFFECTIVE)
    # Densities of the outcome in its own units, added up over regions.
    pointwise -= np.log(design.levels[regions] * market.spans[periods])
    return [
        {
            "pointwise": np.bincount(periods, pointwise[row])[np.unique(periods)],
            "pareto_k": pareto_k[row].max(),
            "unreliable": unreliable[row].sum(),
        }
        for row in range(len(weights))
    ]
