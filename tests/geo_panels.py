"""Simulated sales by region, in worlds that each make a regional test hard in another way."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from uncurse.media.synthetic.business import simulate_business


@dataclass(frozen=True)
class World:
    """Every spread is a share of a region's sales."""

    regions: int = 40
    periods: int = 110
    year: float = 52.18
    sizes: float = 0.8
    """The deviation of the regions' log sizes."""
    noise: float = 0.04
    """In a region of middling size; less in a larger one."""
    serial: float = 0.3
    tails: float = np.inf
    season: float = 0.0
    """How far regions differ in season."""
    trends: float = 0.0
    """How far they differ in yearly growth."""
    shocks: float = 0.0
    """Shared shocks that last, and that each region feels to its own degree."""
    drift: float = 0.0
    """Each region's own random walk, per period."""
    counts: float = 0.0
    """If positive, sales are Poisson counts with this mean in a middling region."""


WORLDS = {
    "plain": World(serial=0.0, sizes=0.0),
    "seasons": World(season=0.1),
    "trends": World(trends=0.1),
    "shared shocks": World(shocks=0.04),
    "unequal sizes": World(sizes=1.6),
    "serial correlation": World(serial=0.85),
    "random walks": World(drift=0.012),
    "heavy tails": World(tails=3.0),
    "small counts": World(counts=12.0),
    "all at once": World(season=0.08, trends=0.06, shocks=0.03, sizes=1.2, serial=0.6, drift=0.004),
    "five regions": World(regions=5, season=0.04, shocks=0.02, serial=0.6),
    "half a year": World(periods=32, season=0.06, trends=0.06, shocks=0.02, serial=0.5),
}
LOOP = World(regions=50, season=0.04, trends=0.03, shocks=0.02, serial=0.4)


def sales(world: World, rng: np.random.Generator) -> np.ndarray:
    """(regions, periods)"""
    regions, periods = world.regions, world.periods
    years = np.arange(periods) / world.year
    size = np.exp(world.sizes * rng.normal(size=(regions, 1)))

    def lasting(rows: int, serial: float, tails: float = np.inf) -> np.ndarray:
        shape = rows, periods + 50
        new = rng.normal(size=shape) if np.isinf(tails) else rng.standard_t(tails, shape)
        return lfilter([np.sqrt(1 - serial**2)], [1, -serial], new)[:, 50:]

    angle = 2 * np.pi * (years + rng.uniform())
    waves = np.array([np.sin(angle), np.cos(angle), np.sin(2 * angle) / 2, np.cos(2 * angle) / 2])
    log = 0.15 * waves[0] + 0.05 * years + 0.04 * lasting(1, 0.5)
    log = log + world.season * rng.normal(size=(regions, 4)) @ waves
    log += world.trends * rng.normal(size=(regions, 1)) * years
    log += world.shocks * rng.normal(0.5, 0.6, (regions, 3)) @ lasting(3, 0.85)
    log += world.drift * rng.normal(size=(regions, periods)).cumsum(axis=1)
    loudness = world.noise * size**-0.25 * np.exp(0.25 * rng.normal(size=(regions, 1)))
    log += loudness * lasting(regions, world.serial, world.tails)
    if world.year > 300:
        log += rng.normal(1, 0.2, (regions, 1)) * np.resize(
            [0.1, 0.1, 0, 0, 0.1, -0.2, -0.3], periods
        )
    expected = size * np.exp(log)
    return rng.poisson(world.counts * expected).astype(float) if world.counts else 1e4 * expected


def as_table(step: str = "7D", first: str = "2023-01-02", **columns: np.ndarray) -> pd.DataFrame:
    """A row for each date and region, from arrays of (regions, periods)."""
    regions, periods = next(iter(columns.values())).shape
    return pd.DataFrame(
        {
            "date": np.tile(pd.date_range(first, periods=periods, freq=step), regions),
            "region": np.repeat([f"R{number:02}" for number in range(regions)], periods),
            **{name: values.ravel() for name, values in columns.items()},
        }
    )


class Market:
    """A simulated business of the media mix model, whose sales and spend are spread over regions.

    Its first channel, `search`, follows a demand that is in no column.
    """

    def __init__(self, seed: int, history: int = 156, channels: int = 5, world: World = LOOP):
        self.history, periods = history, history + 14
        self.truth = simulate_business(seed, "hidden_demand", periods=periods, channels=channels)
        self.channels = ["search", "tv", "social", "radio", "video"][:channels]
        sizes = sales(replace(world, periods=periods), np.random.default_rng(seed))
        self.share = sizes.sum(axis=1, keepdims=True) / sizes.sum()
        self.outcome = sizes / sizes.sum(axis=0) * self.truth.outcome
        self.search = self.share * self.truth.spend[:, 0]
        self.caused = self.share * self.truth.contribution()[:, 0]

    def go_dark(self, treated: list[str], start: str, end: str) -> None:
        dates, spend = self.truth.dates, self.truth.spend.copy()
        spend[(dates >= np.datetime64(start)) & (dates <= np.datetime64(end)), 0] = 0
        rows = [int(name[1:]) for name in treated]
        left = self.share[rows] * self.truth.contribution(spend)[:, 0]
        self.outcome[rows] += left - self.caused[rows]
        self.search[rows], self.caused[rows] = self.share[rows] * spend[:, 0], left

    def true_roi(self, periods: int | None = None) -> float:
        return self.caused[:, :periods].sum() / self.search[:, :periods].sum()

    def national(self, periods: int | None = None) -> pd.DataFrame:
        table = pd.DataFrame(self.truth.spend, columns=self.channels)
        table[["demand", "price"]] = self.truth.controls
        table[["rival", "promotion"]] = self.truth.candidates[:, :2]
        totals = {"revenue": self.outcome.sum(axis=0), "search": self.search.sum(axis=0)}
        return table.assign(date=self.truth.dates, **totals)[:periods]

    def regional(self, periods: int | None = None) -> pd.DataFrame:
        columns = {"revenue": self.outcome[:, :periods], "search": self.search[:, :periods]}
        return as_table(first=str(self.truth.dates[0]), **columns)
