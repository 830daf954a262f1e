"""The ways in which a term gives its columns for any periods.

Stored results hold these records, with every number that they need, so their fields and what `at`
makes of them are part of the stored format. `at` takes a market that starts where the fitted one
did, and may end earlier or later. It returns (regions or 1, periods, columns).
"""

from dataclasses import dataclass

import numpy as np

from uncurse.media.data import Market
from uncurse.stats.arrays import Floats, Ints


@dataclass(frozen=True)
class Waves:
    """cos(2 pi x frequency x years + phase) @ mix: whatever repeats."""

    frequency: Floats
    """Cycles a year."""
    phase: Floats
    mix: Floats
    """(waves, columns)"""

    @classmethod
    def harmonics(cls, count: int, frequency: float = 1.0) -> "Waves":
        """`count` sines, and then as many cosines."""
        orders = np.tile(np.arange(1.0, count + 1), 2)
        return cls(frequency * orders, np.repeat([-np.pi / 2, 0.0], count), np.eye(2 * count))

    @property
    def width(self) -> int:
        return int(self.mix.shape[1])

    def at(self, market: Market) -> Floats:
        angle = 2 * np.pi * market.years[:, None] * self.frequency + self.phase
        return np.asarray(np.cos(angle) @ self.mix)[None]


@dataclass(frozen=True)
class Tabulated:
    """Given for the fitted periods, and a straight line after them."""

    values: Floats
    """(regions or 1, fitted periods, columns)"""
    later: Floats
    """(regions or 1, columns): where the line starts, at the last fitted period."""
    slope: float = 0.0
    """Per year."""

    @classmethod
    def held(cls, values: Floats, slope: float = 0.0) -> "Tabulated":
        """From (periods, columns), going on from the last row."""
        return cls(values[None], values[None, -1], slope)

    @classmethod
    def past(cls, values: Floats) -> "Tabulated":
        """From (regions or 1, periods, columns); zero in later periods."""
        return cls(values, np.zeros_like(values[:, 0]))

    @property
    def width(self) -> int:
        return int(self.values.shape[2])

    def at(self, market: Market) -> Floats:
        fitted, periods = self.values.shape[1], market.outcome.shape[1]
        if periods <= fitted:
            return self.values[:, :periods]
        ahead = market.years[fitted:, None] - market.years[fitted - 1]
        return np.concatenate([self.values, self.later[:, None] + self.slope * ahead], axis=1)


@dataclass(frozen=True)
class Yearly:
    """Given for the fitted periods. A later one has their median at that time of year, if any."""

    values: Floats
    """(regions or 1, fitted periods, columns)"""

    @property
    def width(self) -> int:
        return int(self.values.shape[2])

    def at(self, market: Market) -> Floats:
        fitted, years = self.values.shape[1], market.years
        out = np.zeros((len(self.values), len(years), self.width))
        out[:, :fitted] = self.values[:, : len(years)]
        for t in range(fitted, len(years)):
            apart = np.abs((years[t] - years[:fitted] + 0.5) % 1 - 0.5)
            if (alike := apart < 0.55 * (years[t] - years[t - 1])).any():
                out[:, t] = np.median(self.values[:, alike], axis=1)
        return out


@dataclass(frozen=True)
class Inputs:
    """Columns of the market's own, as (value - centre) / scale. An unknown value counts as 0."""

    source: str
    """`controls`, `candidates` or `holidays`."""
    picks: Ints
    centre: Floats
    scale: Floats
    """(regions or 1, columns). An infinite scale switches a column off."""
    delay: int = 0
    """How many periods after its value a column acts."""

    @classmethod
    def standardised(cls, market: Market, source: str, picks: Ints) -> "Inputs":
        return cls(source, picks, *moments(getattr(market, source)[..., picks], market))

    @classmethod
    def holidays(cls, market: Market, delay: int = 0) -> "Inputs":
        count = market.holidays.shape[1]
        return cls("holidays", np.arange(count), np.zeros((1, count)), np.ones((1, count)), delay)

    @property
    def width(self) -> int:
        return len(self.picks)

    def at(self, market: Market) -> Floats:
        given = np.array(getattr(market, self.source), ndmin=3, copy=None)[..., self.picks]
        values = np.nan_to_num((given - self.centre[:, None]) / self.scale[:, None])
        if not self.delay:
            return np.asarray(values)
        reach = abs(self.delay)
        padded = np.pad(values, [(0, 0), (reach, reach), (0, 0)])
        return padded[:, reach - self.delay :][:, : values.shape[1]]


Shape = Waves | Tabulated | Yearly | Inputs


def moments(values: Floats, market: Market) -> tuple[Floats, Floats]:
    """(regions, columns): means and deviations over observed periods; infinite for a constant."""
    seen = market.observed[..., None]
    count, known = seen.sum(axis=1), np.where(seen, values, 0.0)
    mean = known.sum(axis=1) / count
    spread = np.sqrt((np.where(seen, values - mean[:, None], 0.0) ** 2).sum(axis=1) / count)
    return mean, np.where(spread > 1e-12 * np.abs(known).max(axis=1), spread, np.inf)


def standardised(values: Floats, market: Market) -> Floats:
    """Centre and scale (regions, periods, columns) within each region; constants become zero."""
    mean, spread = moments(values, market)
    return np.asarray(np.nan_to_num((values - mean[:, None]) / spread[:, None]))
