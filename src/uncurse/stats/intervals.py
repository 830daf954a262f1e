"""Central intervals of draws."""

import numpy as np

from uncurse.stats.arrays import Floats


def tails(level: float) -> tuple[float, float]:
    """The quantiles at which a central interval starts and ends."""
    return (1 - level) / 2, (1 + level) / 2


def interval(draws: Floats, level: float, name: str = "") -> dict[str, Floats]:
    """The mean and central interval over the first axis, as `estimate`, `low` and `high`."""
    low, high = np.quantile(draws, tails(level), axis=0)
    names = (name, f"{name}_low", f"{name}_high") if name else ("estimate", "low", "high")
    return dict(zip(names, (draws.mean(axis=0), low, high), strict=True))


def scalar_interval(draws: Floats, level: float) -> dict[str, float]:
    return {name: float(value) for name, value in interval(draws, level).items()}
