"""The true response curves of simulated businesses.

They share no code with the fitted model, so that a fault in one cannot hide in the other.
"""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.stats.arrays import Floats

LEAD_IN = 52
"""Weeks of spend before the window, and the longest lag at which spend still acts."""

USUAL_CARRYOVERS = ("geometric", "delayed", "weibull_cdf", "weibull_pdf")
USUAL_SATURATIONS = ("hill", "logistic", "michaelis_menten")
FOREIGN_CARRYOVERS = ("power_law", "two_speed")
FOREIGN_SATURATIONS = ("log", "power", "threshold")


@dataclass(frozen=True)
class TrueCurve:
    """Carryover, then saturation. `bend` is in units of a typical active week's spend."""

    carryover: str
    lag_weights: Floats
    saturation: str
    bend: float
    shape: float
    saturation_first: bool = False

    def response(self, relative_spend: Floats) -> Floats:
        """Unscaled response in the window, from spend that starts `LEAD_IN` weeks before it."""
        if self.saturation_first:
            return np.convolve(self._saturated(relative_spend), self.lag_weights, mode="valid")
        return self._saturated(np.convolve(relative_spend, self.lag_weights, mode="valid"))

    def _saturated(self, pressure: Floats) -> Floats:
        stock = pressure / self.bend
        match self.saturation:
            case "hill":
                return np.asarray(stock**self.shape / (1 + stock**self.shape))
            case "logistic":
                return np.asarray(np.tanh(stock * np.arctanh(0.5)))
            case "michaelis_menten":
                return stock / (1 + stock)
            case "log":
                return np.log1p(2 * stock)
            case "power":
                return stock**self.shape
        above_threshold = np.maximum(stock - self.shape / self.bend, 0)
        return -np.expm1(-above_threshold)


def draw_curve(rng: np.random.Generator, *, foreign: bool, slow: bool) -> TrueCurve:
    """A random curve: `foreign` to the model's forms or not; `slow` like TV, or like search."""
    carryover = str(rng.choice(FOREIGN_CARRYOVERS if foreign else USUAL_CARRYOVERS))
    saturation = str(rng.choice(FOREIGN_SATURATIONS if foreign else USUAL_SATURATIONS))
    weights = _lag_weights(rng, carryover, slow)
    low, high = {"power": (0.4, 0.9), "threshold": (0.05, 0.25)}.get(saturation, (0.8, 2.5))
    bend = float(np.exp(rng.uniform(np.log(0.5), np.log(2.5))))
    return TrueCurve(carryover, weights / weights.sum(), saturation, bend, rng.uniform(low, high))


def with_carryover(curve: TrueCurve, rng: np.random.Generator, kind: str) -> TrueCurve:
    """`late` is a gamma hump; `brand` adds a tail with a half-life of 8 to 18 weeks."""
    lag = np.arange(LEAD_IN + 1, dtype=np.float64)
    if kind == "late":
        sharpness = rng.uniform(2.5, 6)
        weights = (lag * np.exp(-lag / rng.uniform(6, 8))) ** sharpness
    else:
        slow, part = 0.5 ** (lag / rng.uniform(8, 18)), rng.uniform(0.4, 0.7)
        weights = (1 - part) * curve.lag_weights + part * slow / slow.sum()
    return replace(curve, carryover=kind, lag_weights=weights / weights.sum())


def _lag_weights(rng: np.random.Generator, form: str, slow: bool) -> Floats:
    lag = np.arange(LEAD_IN + 1, dtype=np.float64)
    retention = rng.uniform(0.3, 0.8) if slow else rng.uniform(0.05, 0.55)
    duration = -1 / np.log(retention)
    weights: Floats
    match form:
        case "geometric":
            weights = retention**lag
        case "delayed":
            weights = retention ** ((lag - rng.uniform(0, 2.5 if slow else 1)) ** 2)
        case "weibull_cdf":
            weights = np.exp(-((lag / duration) ** rng.uniform(0.7, 2)))
        case "weibull_pdf":
            steepness = rng.uniform(1, 2.5)
            weights = -np.diff(np.exp(-((np.arange(LEAD_IN + 2) / (duration + 0.5)) ** steepness)))
        case "power_law":
            weights = (1 + lag) ** -(rng.uniform(1.2, 2) if slow else rng.uniform(1.8, 3))
        case _:
            quick, lasting = rng.uniform(0.05, 0.4), rng.uniform(0.75, 0.92)
            lasting_share = rng.uniform(0.15, 0.45)
            weights = (1 - lasting_share) * (1 - quick) * quick**lag
            weights += lasting_share * (1 - lasting) * lasting**lag
    return weights


@dataclass(frozen=True)
class TrueMedia:
    """What any spend would cause in one market. Arrays have a channel on their last axis."""

    curves: tuple[TrueCurve, ...]
    earlier_spend: Floats
    typical_spend: Floats
    scale: Floats
    """(channels,), or (periods, channels) if effectiveness changes."""

    def contribution(self, spend: Floats) -> Floats:
        """Outcome caused per period and channel. Spend before the window stays as it was."""
        relative = np.vstack([self.earlier_spend, spend]) / self.typical_spend
        responses = [curve.response(relative[:, c]) for c, curve in enumerate(self.curves)]
        return np.column_stack(responses) * self.scale


def plant_roi(
    curves: tuple[TrueCurve, ...],
    history: Floats,
    roi: Floats,
    effectiveness: Floats | float = 1.0,
    market_size: Floats | None = None,
) -> TrueMedia:
    """Scale the curves so that the window's caused outcome is `roi` times the window's spend.

    With `market_size`, by week of the history, each curve stretches along both of its axes.
    """
    earlier, spend = history[:LEAD_IN], history[LEAD_IN:]
    typical = history.sum(axis=0) / (history > 0).sum(axis=0)
    heights = np.ones(len(curves)) * effectiveness
    if market_size is not None:
        typical, heights = typical * market_size[:, None], heights * market_size[LEAD_IN:, None]
    unscaled = TrueMedia(curves, earlier, typical, heights).contribution(spend)
    return TrueMedia(curves, earlier, typical, heights * roi * spend.sum(0) / unscaled.sum(0))
