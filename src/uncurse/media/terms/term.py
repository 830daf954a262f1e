"""A term: some columns, their prior, and the name of the part that they belong to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Market
from uncurse.media.terms.shapes import Shape
from uncurse.stats.arrays import Floats


@dataclass(frozen=True)
class Normal:
    """A normal prior, perhaps with learnt scales. Sizes are in deviations of the outcome."""

    slab: float = 2.0
    base: Floats | float | None = None
    """The size of a coefficient when the term's learnt scale is one; None learns no scale."""
    local: bool = False
    """Whether each column has a learnt scale of its own too, as in the horseshoe."""
    regional: bool = True
    """Whether a panel's regions may depart from the shared coefficients."""


@dataclass(frozen=True)
class Signed:
    """With probability `chance`, one of the columns has an exponential slope; the rest have 0."""

    mean: float
    """In deviations of the outcome. Its sign is the slope's."""
    chance: float = 1.0
    channel: int | None = None
    """The channel that the term is a rival explanation for, if any."""
    mimic_chance: float = 0.0
    """The chance that the slope is on that channel's own response instead."""
    mimic_means: tuple[float, ...] = ()
    """Its mean there, as a share of the total outcome: any one of these."""
    mimic_weights: tuple[float, ...] = ()
    """Their relative chances, unless those are equal."""


@dataclass(frozen=True)
class Varying:
    """A normal prior on what the columns add to each channel's log effectiveness."""

    centre: float
    width: Floats | float
    """Broadcasts to (channels, columns)."""
    wanders: bool = False
    """Whether the width is multiplied by the channel's learnt pace of drift."""


@dataclass(frozen=True)
class Term:
    part: str
    """What a reader knows it as: trend, season, controls and so on."""
    shape: Shape
    prior: Normal | Signed | Varying = Normal()
    growth: Floats | None = None
    """(2, columns): each column is multiplied by exp(growth[0] x log size + growth[1])."""

    @property
    def width(self) -> int:
        return self.shape.width

    def at(self, market: Market, log_size: Floats) -> Floats:
        """(regions or 1, periods, columns)"""
        values = self.shape.at(market)
        if self.growth is None:
            return values
        return np.asarray(values * np.exp(log_size[:, None] * self.growth[0] + self.growth[1]))


@dataclass(frozen=True)
class Setting:
    """What a term may learn from."""

    market: Market
    choices: Specification
    assumed: Assumptions
    log_size: Floats
    deviation: float
    """The outcome's, relative to its level."""
    earlier: tuple[Term, ...] = ()
    """The terms that were learnt before it."""

    def columns(self, terms: Sequence[Term]) -> Floats:
        return columns_of(terms, self.market, self.log_size)


def columns_of(terms: Sequence[Term], market: Market, log_size: Floats) -> Floats:
    """(regions, periods, columns)"""
    out = np.empty((*market.outcome.shape, sum(term.width for term in terms)))
    start = 0
    for term in terms:
        out[..., start : start + term.width] = term.at(market, log_size)
        start += term.width
    return out
