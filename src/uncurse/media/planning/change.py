"""Why the outcome differs between two sets of periods."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uncurse.media.data import Market
from uncurse.media.effects import MediaEffects
from uncurse.media.fitted import FittedModel
from uncurse.media.planning.drivers import driver_effects
from uncurse.media.planning.future import drivers_of
from uncurse.media.terms.shapes import moments
from uncurse.stats.arrays import Bools, Floats


class Change(NamedTuple):
    """Draws of each cause's part in the later outcome less the earlier."""

    spend: Floats
    """(draws, channels). For a channel without spend, its exposure."""
    price: Floats
    effectiveness: Floats
    drivers: Floats
    """(draws, terms of the controls and then the candidates)"""
    parts: dict[str, Floats]
    """(draws,), for each other part of the baseline."""


def change_between(fitted: FittedModel, market: Market, before: Bools, after: Bools) -> Change:
    """`before` and `after` mark periods. The parts add up to the change that the model expects."""
    signs = after * 1.0 - before
    drivers = drivers_of(market)
    centred = np.nan_to_num(drivers - moments(drivers, market)[0][:, None])
    parts = {name: part[:, 0] @ signs for name, part in fitted.parts(market).items()}
    return Change(
        *_media_change(fitted.media, market, before, after),
        driver_effects(fitted, market, centred * signs[:, None]),
        {name: part for name, part in parts.items() if name not in ("controls", "candidates")},
    )


def _media_change(
    media: MediaEffects, market: Market, before: Bools, after: Bools
) -> tuple[Floats, Floats, Floats]:
    """A contribution is e R: the response at steady effectiveness, times the mean effectiveness
    that it met. Each factor's change is valued at the mean of the other, which leaves no remainder:

        e1 R1 - e0 R0 = (R1 - R0)(e0 + e1) / 2 + (e1 - e0)(R0 + R1) / 2

    R1 - R0 is split at the response that the later spend would have bought at the earlier price.
    """

    def caused(effects: MediaEffects, periods: Bools, world: Market = market) -> Floats:
        return np.asarray(
            effects.contributions(world, counted=market.observed & periods).sum((2, 3))
        )

    def bought(periods: Bools) -> Floats:
        exposure, spend = (
            v[:, periods].sum((0, 1)) for v in (market.observed_exposure, market.spend)
        )
        return np.asarray(exposure / np.where((spend > 0) & (exposure > 0), spend, np.nan))

    steady = replace(media, drift=np.zeros_like(media.drift))
    responses = np.array([caused(steady, before), caused(steady, after)])
    whole = (
        np.array([caused(media, before), caused(media, after)]) if media.drift.any() else responses
    )
    met = np.divide(whole, responses, out=np.full_like(whole, np.nan), where=responses > 1e-30)
    met = np.nan_to_num(np.where(np.isnan(met), met[::-1], met), nan=1.0).mean(axis=0)
    dearer, repriced = np.nan_to_num(bought(before) / bought(after), nan=1.0), responses[1]
    if not np.allclose(dearer, 1.0):
        repriced = caused(steady, after, replace(market, exposure=market.exposure * dearer))
    spend, price = (repriced - responses[0]) * met, (responses[1] - repriced) * met
    return spend, price, whole[1] - whole[0] - spend - price
