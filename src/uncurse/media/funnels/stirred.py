"""Demand that a feeder stirs up, and that the channel which it feeds only follows.

The model of the outcome takes part of what comes with a fed channel's exposure for hidden demand,
and does not credit it to that channel. But as far as the feeder caused that exposure, it caused
that demand too. So a feeder's total does not depend on how the two are divided, just as the
reduced form of an instrumental-variable model does not depend on its confounder.
"""

import numpy as np

from uncurse.media.data import Market
from uncurse.media.fitted import FittedModel
from uncurse.stats.arrays import Floats

_FLOOR = 0.15
"""Of mean exposure: added before logs are taken."""


def demand_slopes(fitted: FittedModel, market: Market, fed: list[int]) -> Floats:
    """(draws, channels): the hidden demand that comes with a unit of a `fed` channel's exposure.

    It is the slope of each draw's hidden demand on that exposure. Beside it stand the baseline's
    columns, and the shapes of the hidden demand that other channels follow, the feeder among them.
    """
    design, slopes = fitted.design, np.zeros(fitted.reported.shape)
    hidden = np.array(design.parts) == "hidden demand"
    if not hidden.any():
        return slopes
    exposure, sizes = market.observed_exposure.sum(axis=0), design.levels @ market.observed
    others = np.delete(np.arange(exposure.shape[1]), fed)
    logs = np.log(exposure / exposure.mean(axis=0) + _FLOOR)[:, others]
    responses = fitted.media.thinned(100).paths(market).mean(axis=0)[others, 0].T
    baseline = np.einsum("g,gt,gtk->tk", design.levels, market.observed, design.columns(market))
    columns = np.hstack([exposure[:, fed], logs * sizes[:, None], responses, baseline[:, ~hidden]])
    units = np.linalg.norm(columns, axis=0) + 1e-300
    solver = np.linalg.pinv(columns / units, 1e-6) / units[:, None]
    slopes[:, fed] = fitted.baseline(market, chosen=hidden)[:, 0] @ solver[: len(fed)].T
    return slopes
