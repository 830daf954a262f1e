"""Forecast held-out periods from the ones before them, with and without the media."""

import numpy as np

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Market
from uncurse.media.fit import Effort, Sampler
from uncurse.media.planning.outlook import as_recorded
from uncurse.stats.arrays import Floats, Mapper

_DRAWS = 400
_FEWEST_ACTIVE = 4
_EFFORT = Effort(ess=200, rhat=1.05, warm_up=40, first_sweeps=200, most_sweeps=1000)


def known_at(market: Market, origin: int, media: bool = True) -> Market:
    """Without the regions that had not started by `origin`, or the channels that had hardly run."""
    active = market.observed_exposure[:, :origin].any(axis=0).sum(axis=0) >= _FEWEST_ACTIVE
    started = market.observed[:, :origin].any(axis=1)
    return market.only(np.flatnonzero(started), np.flatnonzero(active & media))


def held_out_forecast(
    market: Market,
    origin: int,
    choices: Specification,
    assumed: Assumptions,
    seed: np.random.SeedSequence,
    mapper: Mapper = map,
) -> Floats:
    """(draws, periods from `origin` on): the total outcome over the regions that recorded one.

    The fit and its design see only the periods before `origin`.
    """
    sample = Sampler.of(market.until(origin), choices, assumed, _EFFORT, seed, mapper).fit()
    fitted = sample.fitted().thinned(_DRAWS)
    outcome = as_recorded(fitted, market, np.random.default_rng(seed))
    return np.asarray((outcome * market.observed[:, origin:]).sum(axis=1))
