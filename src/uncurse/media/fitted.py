"""A fitted model: a frozen design and draws of every parameter. It predicts without a refit."""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.media.data import Market
from uncurse.media.design import Design
from uncurse.media.effects import MediaEffects, evenly
from uncurse.media.model import ERROR_VARIANCES
from uncurse.media.terms.shapes import Inputs
from uncurse.stats.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Errors:
    """Draws of the errors' parameters, relative to each region's level."""

    sigma: Floats
    """(draws, regions + 1). The last is the shock's, which only a panel has."""
    rho: Floats
    """(draws, 2): of the regions' errors, and of the shock."""
    chances: Floats
    """(draws, components)"""
    power: Floats
    """(draws,): innovations are proportional to the business's size to this power."""

    def take(self, draws: Ints) -> "Errors":
        return Errors(self.sigma[draws], self.rho[draws], self.chances[draws], self.power[draws])

    def simulate(self, log_size: Floats, rng: np.random.Generator) -> Floats:
        """(draws, regions, periods): each region's errors plus the shock, from a start at zero."""
        draws, regions = len(self.sigma), self.sigma.shape[1] - 1
        shape = (len(log_size), draws, regions + (regions > 1))
        edges = np.cumsum(self.chances, axis=1)[:, None, :-1]
        variance = np.array(ERROR_VARIANCES)[(rng.random(shape)[..., None] > edges).sum(axis=-1)]
        heights = np.exp(log_size[:, None] * self.power)[..., None] * self.sigma[:, : shape[2]]
        errors = heights * np.sqrt(variance) * rng.normal(size=shape)
        rho = self.rho[:, (np.arange(shape[2]) == regions).astype(int)]
        for t in range(1, len(errors)):
            errors[t] += rho * errors[t - 1]
        shock = errors[..., regions:].sum(axis=2, keepdims=True)
        return np.asarray(np.moveaxis(errors[..., :regions] + shock, 0, -1))


@dataclass(frozen=True)
class FittedModel:
    """Its methods take any market that the design takes, and answer in the outcome's own units.

    Series are (draws, regions or one row for all of them, periods). They are zero where a region
    lacks a fitted period.
    """

    media: MediaEffects
    coefficients: Floats
    """(draws, columns of the design)"""
    departures: Floats
    """(draws, regions, columns): what each region adds to those. No regions if there is one."""
    errors: Errors
    reported: Floats
    """(draws, channels): what each caused in the reported window, as a share of the total."""
    chains: int
    """The draws run chain after chain."""

    def __len__(self) -> int:
        return len(self.coefficients)

    @property
    def design(self) -> Design:
        return self.media.design

    def take(self, draws: Ints) -> "FittedModel":
        return replace(
            self,
            media=self.media.take(draws),
            coefficients=self.coefficients[draws],
            departures=self.departures[draws],
            errors=self.errors.take(draws),
            reported=self.reported[draws],
            chains=1,
        )

    def thinned(self, most: int) -> "FittedModel":
        return self.take(evenly(len(self), min(most, len(self))))

    def predict(self, market: Market, by_region: bool = False) -> Floats:
        """The expected outcome, without errors."""
        media = self.media.paths(market, by_region).sum(axis=1)
        return np.asarray(self.baseline(market, by_region) + media)

    def baseline(
        self, market: Market, by_region: bool = False, chosen: Bools | None = None
    ) -> Floats:
        """What is expected without media, or the part of it that the `chosen` columns give."""
        design = self.design
        picks = slice(None) if chosen is None else chosen
        unit = design.levels[:, None] * market.spans * design.present(market)
        columns = (design.columns(market)[..., picks] * unit[..., None]).mT
        shared = self.coefficients[:, picks]
        if not self.departures.size:
            return np.asarray(shared @ columns).transpose(1, 0, 2)
        slopes = shared[:, None] + self.departures[..., picks]
        if by_region:
            return np.asarray(slopes.transpose(1, 0, 2) @ columns).transpose(1, 0, 2)
        return np.asarray(slopes.reshape(len(self), -1) @ np.vstack([*columns]))[:, None]

    def parts(self, market: Market, by_region: bool = False) -> dict[str, Floats]:
        """The baseline by the name of its parts: level, trend, season, controls and so on."""
        names = self.design.parts
        return {
            name: self.baseline(market, by_region, np.array(names) == name)
            for name in dict.fromkeys(names)
        }

    def input_columns(self, source: str) -> Ints:
        """For each of the design's columns, its column of `controls` or `candidates`, or -1."""
        picks = (
            term.shape.picks
            if isinstance(term.shape, Inputs) and term.shape.source == source
            else np.full(term.width, -1)
            for term in self.design.terms
        )
        return np.concatenate([*picks])

    def slopes(self, market: Market, source: str) -> Floats:
        """(draws, columns of `source`): per deviation of each, as a share of the level."""
        owners = self.input_columns(source)[:, None] == np.arange(getattr(market, source).shape[2])
        return np.asarray(self.coefficients @ owners)
