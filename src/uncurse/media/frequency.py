"""Exposure that is a reach and a frequency, and what the data says of the frequency's curve.

A channel's exposure is reach x h(frequency), with h(f) = f^slope / (f^slope + half^slope). An
impression costs the same at any frequency, so the best one maximises h(f) / f: it is
half x (slope - 1)^(1 / slope) or, for a slope of 1 or less, as low as can be.

The sampler takes one exposure. So a grid of curves is weighed afterwards, in the whitened
regression of a fit, where the rest of the model is integrated out.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri, softmax

from uncurse.media.data import Market
from uncurse.media.effects import MediaEffects
from uncurse.media.fitted import FittedModel
from uncurse.media.funnels.funnel import only_channels
from uncurse.media.whitening import whitened
from uncurse.stats.arrays import Floats

_HALF_WIDTH, _SLOPE_MEDIAN, _SLOPE_WIDTH = 0.7, 1.8, 0.5
"""Log-normal priors. That of `half` has the channel's usual frequency as its median."""
_CELLS = (21, 11)
"""Along `half` and `slope`. Each cell of the grid has the same prior probability."""
_AMPLITUDE_WIDTH = 0.7
"""How far a channel's effect may be from the fit's, as a share of it."""
_SHAPE_DRAWS, _SHAPE_ROOM = 40, 2.0
"""The draws that show how the responses may bend, and the multiple of their spread that is allowed,
since it was measured on the same data."""
_PATH_DRAWS = 8


@dataclass(frozen=True)
class Reached:
    """One channel. Arrays are (regions, history and periods)."""

    channel: int
    reach: Floats
    frequency: Floats
    tried: tuple[float, float]
    """The lowest and the highest frequency, without the rarest."""

    @property
    def usual(self) -> float:
        """The mean frequency over the people reached."""
        return float(np.average(self.frequency, weights=self.reach))

    def curves(self, cells: Floats, within: Floats | float = 0.5) -> Floats:
        """(cells, 2): half and slope, at a place from 0 to 1 `within` each numbered cell."""
        places = np.array(np.divmod(cells, _CELLS[1])).T + within
        scores = ndtri(places / _CELLS) * [_HALF_WIDTH, _SLOPE_WIDTH]
        return np.asarray(np.exp(scores) * [self.usual, _SLOPE_MEDIAN])

    def exposure(self, curve: Floats, frequency: float | None = None) -> Floats:
        """In the units of reach, with the same total as recorded; or, at another `frequency`, what
        the same impressions would give."""
        recorded = self.reach * hill(self.frequency, curve)
        other = recorded
        if frequency is not None:
            other = self.reach * self.frequency / frequency * hill(np.array(frequency), curve)
        return np.asarray(other * self.reach.sum() / recorded.sum())

    def best(self, curves: Floats) -> Floats:
        """(curves,): among the frequencies that were tried."""
        half, slope = curves.T
        return np.asarray(np.clip(half * np.maximum(slope - 1, 0) ** (1 / slope), *self.tried))

    def placed(self, market: Market, exposure: Floats) -> Market:
        whole = market.exposure.copy()
        whole[..., self.channel] = exposure
        return replace(market, exposure=whole)

    def mean_exposure(self, chances: Floats | None = None) -> Floats:
        """Over the grid's cells; by default, under the prior."""
        each = map(self.exposure, self.curves(_numbered()))
        weights = np.full(len(_numbered()), 1 / len(_numbered())) if chances is None else chances
        return np.asarray(sum(own * weight for own, weight in zip(each, weights, strict=True)))


@dataclass(frozen=True)
class Weighed:
    """(cells,) each."""

    chances: Floats
    effects: Floats
    """What the channel caused in the window if that curve is true, over the posterior mean."""

    def draw(self, reached: Reached, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Curves (count, 2), and their `effects`."""
        strata = rng.permutation(np.arange(count) + 0.5) / count
        cells = np.searchsorted(self.chances.cumsum(), strata)
        effects = self.effects[cells]
        return reached.curves(cells, rng.uniform(0.02, 0.98, (count, 2))), effects / effects.mean()


def _numbered() -> Floats:
    return np.arange(np.prod(_CELLS), dtype=np.float64)


def hill(frequency: Floats, curve: Floats) -> Floats:
    return np.asarray(expit(curve[1] * np.log(np.maximum(frequency, 1e-9) / curve[0])))


def weigh(fitted: FittedModel, market: Market, reached: Reached) -> Weighed:
    """With p the channel's whitened path under a curve, r the whitened errors that it leaves, and w
    the width of its amplitude, the log evidence is
    -(r.r - (p.r)^2 / (p.p + 1 / w^2) + log(1 + w^2 p.p)) / 2."""
    c, unit = reached.channel, fitted.design.levels[:, None] * market.spans
    alive = np.flatnonzero(fitted.media.amplitude[:, c].any(axis=1))
    if not len(alive):
        return Weighed(softmax(0 * _numbered()), 1 + 0 * _numbered())
    drawn = fitted.media.thinned(_SHAPE_DRAWS).paths(market, by_region=True) / unit
    own = only_channels(fitted.media.take(alive).thinned(_PATH_DRAWS), [c])

    def path(of: Market) -> Floats:
        return np.asarray(own.paths(of, by_region=True)[:, c].mean(axis=0) / unit)

    mean, base = drawn.mean(axis=0), path(market)
    # Those few draws only say how the fit's own path changes with the curve.
    size = mean[c].sum() / (base.sum() or 1.0)
    markets = (
        reached.placed(market, reached.exposure(each)) for each in reached.curves(_numbered())
    )
    paths = np.stack([mean[c] + size * (path(each) - base) for each in markets], axis=2)
    left = market.relative_outcome - mean.sum(axis=0) + mean[c]
    series = np.concatenate([left[..., None], mean[c, ..., None], paths], axis=2)
    blend = np.r_[1.0, -1.0, 0 * _numbered()]
    free = np.ones(len(fitted.design.parts), np.bool_)
    rows = whitened(fitted, market, series, blend, _nuisance(drawn, c), free)
    outcome, p = rows[:, :1], rows[:, 2:]
    strength, pull = (p**2).sum(axis=0), (p * (outcome - p)).sum(axis=0)
    precision = strength + _AMPLITUDE_WIDTH**-2
    misfit = ((outcome - p) ** 2).sum(axis=0) - pull**2 / precision
    counted = unit * (market.observed & market.window)
    caused = np.tensordot(counted, paths, 2) * np.maximum(1 + pull / precision, 0)
    chances = softmax(-(misfit + np.log(precision)) / 2)
    expected = chances @ caused
    return Weighed(chances, caused / expected if expected > 0 else 1 + 0 * caused)


def _nuisance(drawn: Floats, channel: int) -> Floats:
    """(regions, periods, columns), from paths (draws, channels, regions, periods): the other
    channels' means, and how all of them may bend."""
    mean = drawn.mean(axis=0)
    sizes = drawn.sum(axis=(2, 3), keepdims=True)
    usual = sizes.mean(axis=0)
    bends = (drawn - mean * sizes / np.where(usual > 0, usual, 1.0)).sum(axis=1)
    columns = [np.delete(mean, channel, axis=0), bends * _SHAPE_ROOM / np.sqrt(len(drawn))]
    return np.moveaxis(np.concatenate(columns), 0, 2)


def gains_at(
    media: MediaEffects, market: Market, reached: Reached, curves: Floats, frequency: float
) -> Floats:
    """(draws,): what the channel would cause at that frequency, over what it caused. Draw d meets
    curve d modulo their number."""
    gains, own = np.ones(len(media)), only_channels(media, [reached.channel])
    for k, curve in enumerate(curves[: len(media)]):
        draws = np.arange(k, len(media), len(curves))
        was, would = (
            own.take(draws)
            .contributions(reached.placed(market, reached.exposure(curve, at)))
            .sum(axis=(1, 2, 3))
            for at in (None, frequency)
        )
        gains[draws] = np.divide(would, was, out=np.ones_like(was), where=was > 0)
    return gains
