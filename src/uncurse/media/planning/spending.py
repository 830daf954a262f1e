"""What any spend in the planned periods would cause, then and afterwards.

An effect is amplitude x effectiveness x (tail applied to the response). The tail is linear, so a
change of spend alters responses only until `max_lag` periods after the plan, and all of history but
its last `max_lag` periods drops out of every difference. What the slow stock b still holds then
pays out s b k / (1 - k), with s the tail's share and k its retention.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from uncurse.media.compilation import entry
from uncurse.media.curves import add_tail, curve_of, respond, saturate
from uncurse.media.effects import MediaEffects
from uncurse.media.planning.future import Future
from uncurse.media.vectors import add, clear, dot
from uncurse.stats.arrays import Floats, Ints

_NUDGE = 1e-4
"""In typical exposures: the step over which the slope of saturation is taken."""


class Caused(NamedTuple):
    """The outcome that the planned spend adds to a plan with no spend at all."""

    by_channel: Floats
    """(draws, channels, planned periods)"""
    by_region: Floats
    """(draws, regions, planned periods)"""
    total: Floats
    """(draws, channels, regions), with all that falls after the planned periods."""
    slopes: Floats
    """(regions, planned periods, channels): of the mean total, in spend. Zero unless asked for."""


@dataclass(frozen=True)
class SpendEffects:
    future: Future
    media: MediaEffects
    wander: Floats
    """(draws, channels, periods from the origin): the factor by which effectiveness moves on."""
    heights: Floats
    """(draws, channels, periods from the first planned one): the outcome per unit of response."""
    dark: Caused | None = None

    @classmethod
    def of(cls, future: Future, media: MediaEffects, wander: Floats) -> "SpendEffects":
        market, design, first = future.market, media.design, future.planned.start
        steady = np.exp(media.drift @ design.drift_columns(market)[first:].T)
        heights = steady * wander[..., first - future.origin :] * market.spans[first:]
        unmeasured = cls(future, media, wander, heights * design.total)
        return replace(unmeasured, dark=unmeasured.caused(np.zeros_like(future.spend)))

    def take(self, draws: Ints) -> "SpendEffects":
        return self.of(self.future, self.media.take(draws), self.wander[draws])

    def caused(self, spend: Floats, slopes: bool = False) -> Caused:
        """`spend` is (regions, planned periods, channels). Every plan is valued here."""
        future, lag = self.future, self.future.market.max_lag
        planned, units = future.planned, self.media.design.exposure_units[:, None]
        per_spend = future.yields / future.market.spans[planned, None] / units
        exposure = future.market.exposure_rates[:, planned.start :] / units
        bought = exposure[:, lag : lag + spend.shape[1]]
        bought[...] = np.where(future.paid, spend * per_spend, bought)

        (draws, channels, periods), (regions, count, _) = self.heights.shape, spend.shape
        amplitude = self.media.amplitude * future.trading
        inputs = exposure.transpose(2, 0, 1), self.media.curves, amplitude, self.heights
        found = Caused(
            np.zeros((draws, channels, count)),
            np.zeros((draws, regions, count)),
            np.zeros((draws, channels, regions)),
            np.zeros((channels, regions, count * slopes)),
        )
        workspaces = map(np.zeros, (lag + 1, *[lag + periods] * 4, *[periods] * 3))
        arrays = [*(np.array(each, np.float64, order="C") for each in inputs), *workspaces, *found]
        _cause(*arrays)
        gradient = found.slopes.transpose(1, 2, 0) * per_spend / draws if slopes else 0 * spend
        if self.dark is None:
            return found._replace(slopes=gradient)
        added = (lit - dark for lit, dark in zip(found[:3], self.dark, strict=False))
        return Caused._make([*added, gradient])


@entry
def _cause(
    exposure: Floats,
    curves: Floats,
    amplitude: Floats,
    heights: Floats,
    lag_weights: Floats,
    stock: Floats,
    shifted: Floats,
    nudged: Floats,
    pull: Floats,
    response: Floats,
    effect: Floats,
    worth: Floats,
    by_channel: Floats,
    by_region: Floats,
    total: Floats,
    slopes: Floats,
) -> None:
    draws, channels, regions = amplitude.shape
    periods, longest = response.size, lag_weights.size - 1
    for d in range(draws):
        for c in range(channels):
            curve, height = curve_of(curves[d, c]), heights[d, c]
            share, kept = curve.tail_share, curve.tail_retention
            # worth[t]: all that a unit of response in period t ever yields.
            later = height[periods - 1]
            for t in range(periods - 1, -1, -1):
                later = kept * later + (1.0 - kept) * height[t]
                worth[t] = (1.0 - share) * height[t] + share * later
            for g in range(regions):
                size, own = amplitude[d, c, g], exposure[c, g]
                if size == 0.0:
                    continue
                respond(curve, 1.0, own, False, lag_weights, stock, response)
                total[d, c, g] = size * dot(worth, response)
                add_tail(curve, response, 0, effect)
                for t in range(by_channel.shape[2]):
                    by_channel[d, c, t] += size * height[t] * effect[t]
                    by_region[d, g, t] += size * height[t] * effect[t]
                if slopes.shape[2] == 0:
                    continue
                # The chain rule, backwards through the two stages in the curve's order.
                first = curve.saturates_first > 0.0
                for t in range(periods):
                    shifted[t] = (own[longest + t] if first else stock[t]) + _NUDGE
                saturate(curve, 1.0, shifted, nudged[:periods])
                for t in range(periods):
                    nudged[t] = (
                        nudged[t] - (stock[longest + t] if first else response[t])
                    ) / _NUDGE
                    effect[t] = worth[t] if first else worth[t] * nudged[t]
                gathered = pull[: slopes.shape[2]]
                clear(gathered)
                for lag in range(longest + 1):
                    add(gathered, size * lag_weights[lag], effect[lag:])
                for t in range(gathered.size):
                    slopes[c, g, t] += gathered[t] * (nudged[t] if first else 1.0)
