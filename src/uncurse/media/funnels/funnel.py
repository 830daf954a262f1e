"""What a change in one channel does to the channels that it feeds, and through them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

import numpy as np

from uncurse.media.data import Market
from uncurse.media.effects import MediaEffects
from uncurse.media.fitted import FittedModel
from uncurse.media.funnels.link import WORLDS, Link, fit_link
from uncurse.media.funnels.stirred import demand_slopes
from uncurse.stats.arrays import Floats

_KNOTS = (0.0, 0.2, 0.5, 1.0, 1.4, 2.0)
_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 5_000_000, 200, 2000


@dataclass(frozen=True)
class Indirect:
    """What a feeder brings about in other channels, over the market's window."""

    knots: Floats
    """Multiples of its exposure."""
    outcome: Floats
    """(draws, regions, knots): what its exposure there adds to having none."""
    cost: Floats
    """(draws, regions, knots): the same for the others' spend."""
    stirred: Floats
    """(draws, regions, knots): the part of `outcome` that the others only follow."""

    def basis(self, multiples: Floats | float) -> Floats:
        """(..., knots): the weights that interpolate between the knots."""
        from scipy.interpolate import CubicSpline  # Slow to import, and few models have funnels.

        # In the root of the multiple, curves that rise steeply from zero are smooth.
        spline = CubicSpline(np.sqrt(self.knots), np.eye(len(self.knots)))
        return np.asarray(spline(np.sqrt(multiples)))


@dataclass(frozen=True)
class Funnel:
    links: tuple[Link, ...]
    """No link feeds the feeder of an earlier one."""

    @classmethod
    def fit(
        cls,
        market: Market,
        media: MediaEffects,
        pairs: Sequence[tuple[int, int]],
        rng: np.random.Generator,
    ) -> "Funnel":
        """Raises `graphlib.CycleError` if a channel would feed itself."""
        order, links = upstream_first(pairs), []
        for feeder, fed in sorted(pairs, key=lambda pair: order.index(pair[0])):
            # What the fed channel causes would explain it away, and so would what shares its cause.
            between = [own for own in _downstream(pairs, feeder) if (own, fed) in pairs]
            caused = {feeder, *_downstream(pairs, feeder)} - set(between)
            rivals = np.setdiff1d(np.arange(market.spend.shape[2]), list(caused))
            links.append(fit_link(market, media, feeder, fed, rivals, rng))
        return cls(tuple(links))

    @property
    def feeders(self) -> list[int]:
        return list(dict.fromkeys(link.feeder for link in self.links))

    @property
    def fed(self) -> list[int]:
        return list(dict.fromkeys(link.fed for link in self.links))

    def downstream(self, feeder: int) -> list[int]:
        return _downstream([(link.feeder, link.fed) for link in self.links], feeder)

    def followed(self, market: Market, exposure: Floats, world: int) -> tuple[Floats, Floats]:
        """What the fed channels add to their exposure and spend when the market's exposure is
        changed to `exposure`. Each is (regions, history and periods, channels)."""
        lag, added = market.max_lag, np.zeros((2, *exposure.shape))
        lengths = np.r_[np.ones(lag), market.spans]
        for link in self.links:
            was = market.exposure[..., link.feeder]
            now = exposure[..., link.feeder] + added[0, ..., link.feeder]
            change = link.induced(world, now / lengths) - link.induced(world, was / lengths)
            held = exposure[..., link.fed] + added[0, ..., link.fed]
            # No channel can lose more than it has, and what was not lost saves nothing.
            wanted = change[0] * lengths
            possible = np.divide(held, -wanted, out=np.ones_like(held), where=wanted < -held)
            added[..., link.fed] += change * lengths * possible
        return added[0], added[1]

    def indirect(
        self, market: Market, fitted: FittedModel, feeder: int, highest: float = 2.0
    ) -> Indirect:
        """Up to the `highest` multiple. Draw d meets world d modulo their number."""
        further = np.geomspace(_KNOTS[-1], highest, 2 + int(np.log(max(highest, 1))))[1:]
        knots = np.r_[_KNOTS, further[further > 1.01 * _KNOTS[-1]]]
        media, slopes = fitted.media, demand_slopes(fitted, market, self.fed)
        fed = only_channels(media, self.downstream(feeder))
        found = np.zeros((3, len(media), len(market.outcome), len(knots)))
        outcome, cost, stirred = found
        counted, scale = market.observed & market.window, np.ones(market.spend.shape[2])
        for world in range(min(WORLDS, len(media))):
            own = np.arange(world, len(media), WORLDS)
            effects = fed.take(own)
            for k, multiple in enumerate(knots):
                scale[feeder] = multiple
                exposure, spend = self.followed(market, market.exposure * scale, world)
                changed = replace(market, exposure=(market.exposure + exposure).clip(0))
                outcome[own, :, k] = effects.contributions(changed).sum(axis=(1, 3))
                more, paid = (
                    (each[:, market.max_lag :] * counted[..., None]).sum(axis=1)
                    for each in (exposure, spend)
                )
                cost[own, :, k], stirred[own, :, k] = paid.sum(axis=1), slopes[own] @ more.T
        outcome += stirred
        return Indirect(knots, *(found - found[..., :1]))


def affordable_draws(market: Market) -> int:
    return int(np.clip(_CELLS // market.outcome.size // 4, _FEWEST_DRAWS, _MOST_DRAWS))


def only_channels(media: MediaEffects, channels: Sequence[int]) -> MediaEffects:
    """With no effect for the others, which then cost nothing to evaluate."""
    kept = np.isin(np.arange(media.amplitude.shape[1]), channels)
    return replace(media, amplitude=media.amplitude * kept[:, None])


def upstream_first(pairs: Sequence[tuple[int, int]]) -> list[int]:
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for feeder, fed in pairs:
        sorter.add(fed, feeder)
    return list(sorter.static_order())


def _downstream(pairs: Sequence[tuple[int, int]], channel: int) -> list[int]:
    near = [fed for feeder, fed in pairs if feeder == channel]
    return sorted({*near, *(far for fed in near for far in _downstream(pairs, fed))})
