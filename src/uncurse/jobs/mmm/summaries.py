"""Draws of what each channel would return at other spends, and of the other drivers' effects."""

import numpy as np

from uncurse.jobs.mmm.study import Study
from uncurse.media.data import Market
from uncurse.media.effects import MediaEffects
from uncurse.media.fitted import FittedModel
from uncurse.stats.arrays import Floats

_CURVE_CELLS = 60_000_000
_NUDGE = 1e-4


def response_draws(
    market: Market, media: MediaEffects, multiples: Floats, at_observed: Floats, most: int = 1000
) -> Floats:
    """Contributions (draws, channels, regions, multiples) from as many draws as are affordable.

    They are scaled to average `at_observed` (channels, regions) at the recorded spend, so that
    curves and budgets agree with the ROI table exactly.
    """
    affordable = max(_CURVE_CELLS // (market.spend.size * (len(multiples) + 3)), 100)
    found = media.thinned(min(most, affordable)).contributions(market, np.append(multiples, 1.0))
    mean = found[..., -1].mean(axis=0)
    scale = np.divide(at_observed, mean, out=np.zeros_like(mean), where=mean > 0)
    return np.asarray(found[..., :-1] * scale[..., None])


def marginal_draws(market: Market, media: MediaEffects, at_observed: Floats) -> Floats:
    """(draws, channels, regions): the slope of each contribution in the multiple of its spend."""
    around = response_draws(market, media, np.array([1, 1 + _NUDGE]), at_observed)
    return np.asarray((around[..., 1] - around[..., 0]) / _NUDGE)


def driver_slopes(study: Study, fitted: FittedModel) -> Floats:
    """(draws, control and then candidate terms): per deviation of each, as a share of the level."""
    return np.hstack([fitted.slopes(study.market, name) for name in ("controls", "candidates")])
