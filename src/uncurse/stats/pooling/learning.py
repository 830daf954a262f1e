"""Learns which populations the rows may come from, and weighs them by their evidence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.pooling.centre import CentreFit, Regression, Sample, propagate
from uncurse.stats.pooling.likelihoods import WIDEST_LOG_ODDS, Counts, Likelihood
from uncurse.stats.pooling.populations import Populations, Shape

Guess = tuple[Floats, Floats]


@dataclass(frozen=True)
class Scales:
    """The sizes in the data, which make every prior and grid free of units."""

    middle: float
    noise: float
    """A typical standard error."""
    fine: float
    """Spreads well below this one cannot be told from none."""
    usual: float
    """A robust deviation of the estimates, and at least the noise."""
    reach: float
    """The largest deviation from the middle, and at least the noise."""

    @classmethod
    def of(cls, likelihood: Likelihood) -> "Scales":
        value, variance = (part[likelihood.informative] for part in likelihood.approximate())
        middle = _at(value, 0.5)
        gaps = np.abs(value - middle)
        se = np.sqrt(variance[variance > 0])
        if not len(se):
            se = np.array([1e-3 * gaps.max() or 1.0])
        noise = _at(se, 0.5)
        reach = max(float(gaps.max()), noise)
        usual = max(1.5 * _at(gaps, 0.5), noise)
        if isinstance(likelihood, Counts):
            # Half counts mislead when most rows have no successes; the overall rate does not.
            hits = likelihood.successes.sum()
            middle = float(np.log((hits + 0.5) / (likelihood.trials.sum() - hits + 0.5)))
            reach, usual = max(reach, 1.0), min(usual, 1.0)
        return cls(middle, noise, max(0.5 * _at(se, 0.1), 1e-5 * usual), usual, reach)

    def spreads(self, low: float, high: float, count: int) -> Floats:
        """Midpoints of equal cells on an axis that is linear near zero and logarithmic beyond."""
        return self.fine * np.sinh(low + (high - low) * (np.arange(count) + 0.5) / count)

    def position(self, spread: float) -> float:
        return float(np.arcsinh(spread / self.fine))

    def log_prior(self, spreads: Floats, scale: float, rise: float = 0.0) -> Floats:
        """A prior on the spread, as a density along the axis; flat if `scale` is infinite.

        It has a half-Cauchy's tail, and is one if `rise` is zero.
        """
        stretch = 0.5 * np.log(spreads**2 + self.fine**2)
        if np.isinf(scale):
            return stretch
        x = spreads / scale
        shape = rise * np.log(x) - (1 + rise / 2) * np.log1p(x**2) - betaln((rise + 1) / 2, 0.5)
        return np.asarray(stretch + shape - np.log(scale))


class Weighed(NamedTuple):
    """Populations with their posterior chances."""

    populations: Populations
    family: list[str]
    chance: Floats
    fit: CentreFit

    def guess(self) -> Guess:
        return self.chance @ self.fit.mean, self.chance @ self.fit.variance


def normalised(log: Floats) -> Floats:
    """Chances from log weights, along the first axis."""
    weight = np.exp(log - log.max(axis=0))
    return np.asarray(weight / weight.sum(axis=0))


def weigh(
    sample: Sample,
    centre: Regression,
    shapes: list[Shape],
    scales: Scales,
    start: Guess,
    *,
    flat: bool = False,
) -> Weighed:
    """Integrate over each shape's scale, narrowing its grid until the posterior is resolved."""
    count = 10 if len(shapes) > 1 else 64
    depth = 7 if len(shapes) > 1 else 14
    widest = scales.reach * (3000 if flat else 6)
    if isinstance(sample.likelihood, Counts):
        widest = WIDEST_LOG_ODDS
    ranges = [(shape, 0.0, scales.position(widest)) for shape in shapes]
    for attempt in range(12):
        grids = [scales.spreads(low, high, count) for _, low, high in ranges]
        parts, priors = [], []
        for (shape, low, high), grid in zip(ranges, grids, strict=True):
            parts.append(Populations.scaled(shape, grid, scales.noise, scales.reach))
            scale = np.inf if flat else scales.usual * shape.reach
            share = np.log(shape.prior * (high - low))
            priors.append(scales.log_prior(grid, scale, shape.rise) + share)
        populations = Populations.joined(parts)
        fit = propagate(sample, centre, populations, start, sweeps=6 if attempt else 2)
        log = fit.log_evidence[:, 0] + np.concatenate(priors)
        family = [shape.family for shape, _, _ in ranges for _ in range(count)]
        weighed = Weighed(populations, family, normalised(log), fit)
        narrowed, resolved = _narrow(ranges, log.reshape(-1, count) - log.max(), depth)
        if resolved and attempt:
            break
        ranges, start = narrowed, weighed.guess()
    return weighed


def _narrow(
    ranges: list[tuple[Shape, float, float]], log: Floats, depth: float
) -> tuple[list[tuple[Shape, float, float]], bool]:
    """Close in on each peak, and drop the shapes that cannot matter."""
    narrowed, resolved = [], True
    count = log.shape[1]
    for (shape, low, high), curve in zip(ranges, log, strict=True):
        peak = int(curve.argmax())
        fall = curve[peak] - curve[max(peak - 1, 0) : peak + 2].min()
        # Between nodes a parabola can rise above the best node by a quarter of the steeper fall.
        if curve[peak] + fall / 4 < -depth - 3:
            continue
        kept = np.flatnonzero(curve > curve[peak] - depth)
        cell = (high - low) / count
        start, end = max(low + (kept[0] - 0.5) * cell, 0.0), low + (kept[-1] + 1.5) * cell
        narrowed.append((shape, start, min(end, high) if low == 0 else end))
        resolved &= len(kept) >= 0.4 * count or curve[peak] + fall / 4 < -depth
    return narrowed, resolved


def thin(sample: Sample, residual: Floats, size: int) -> tuple[Sample, Ints]:
    """A weighted sample that mirrors the rows' errors and residuals, and keeps the extremes."""
    variance = sample.likelihood.approximate()[1]
    known = np.flatnonzero(sample.likelihood.informative)
    if len(known) <= size:
        return sample.take(known), known
    residual, variance = residual[known], variance[known]
    score = residual / np.sqrt(variance + np.mean(residual**2) / 4 + 1e-300)
    borders = np.quantile(variance[:: len(known) // 2000 + 1], [0.03, 0.15, 0.4, 0.7, 0.9])
    stratum = np.searchsorted(borders, variance)
    order = np.argsort(stratum + np.arctan(score) / 4)
    # Within a stratum, the chance of being kept falls with the distance from either end.
    sizes = np.bincount(stratum)
    place = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    rate = np.minimum(place + 1, np.repeat(sizes, sizes) - place) ** -0.7
    position = np.cumsum(np.minimum(rate * size / rate.sum(), 1)).astype(np.int64)
    starts = np.flatnonzero(np.diff(position, prepend=-1))
    copies = np.diff(starts, append=len(order))
    rows = known[order[starts + (copies - np.arange(len(starts)) % 2) // 2]]
    return replace(sample.take(rows), copies=copies.astype(np.float64)), rows


def weighted_points(values: Floats, chance: Floats) -> tuple[float, float, float]:
    """The 5%, 50% and 95% points of a distribution given on a grid."""
    order = np.argsort(values)
    below = np.cumsum(chance[order]) - chance[order] / 2
    low, middle, high = np.interp([0.05, 0.5, 0.95], below, values[order]).tolist()
    return low, middle, high


def _at(values: Floats, share: float) -> float:
    """A quantile without interpolation, which is far quicker than NumPy's on few values."""
    lower, upper = int(share * (len(values) - 1)), int(np.ceil(share * (len(values) - 1)))
    return float(np.partition(values, [lower, upper])[[lower, upper]].mean())
