"""What some regions would have done, from the regions that were left alone.

Every series is divided by its usual size. With c the controls' weighted mean, a target y is

    (y - c) / c = level + sum_j b_j d_j + own noise,

where d_j is control j's own departure from c. The b_j have a normal prior around 0, so without
evidence the target moves in proportion to c, as in difference in differences; with evidence this is
a ridge synthetic control. The own noise is a sum of the components in `spans`, which is how a
region's recent level carries into the test and how a region that nothing imitates gets a wide
interval. Given the components' variances relative to white noise (a *setting*), all of this is one
Gaussian process, with its level and scale integrated out (Rasmussen and Williams, 2006, chapter 2).
Predictions are averaged over a fixed set of settings by marginal likelihood.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.geo.spans import (
    MEMORIES,
    history_bounds,
    is_signed,
    noise_covariances,
    size_of,
    span_means,
)

FEWEST_SPANS = 6
SEARCHED = 0.6
"""The part of the history on which regions are chosen."""
_SETTINGS = 64
_LEAST_SCALE = 0.1
_COMMON_VARIANCE = 0.1
_PRIOR_REGIONS = 3.0


@dataclass(frozen=True)
class Window:
    """A real or pretended test, in periods from the start of the panel."""

    start: int
    length: int
    year: float
    searched: int = 0
    """The periods on which the targets were chosen for their good fit. They inform the weights,
    but would flatter the noise, which is therefore judged on the later ones."""

    @property
    def periods(self) -> slice:
        return slice(self.start, self.start + self.length)


@dataclass(frozen=True, eq=False)
class Prediction:
    """Each target's running total from the start of the test, under each setting."""

    log_evidence: Floats
    """(settings, targets)"""
    mean: Floats
    """(settings, ends, targets)"""
    variance: Floats
    """(settings, ends, targets)"""

    def posterior(self, prior: Floats) -> Floats:
        return _posterior(self.log_evidence, prior)

    def averaged(self, prior: Floats) -> tuple[Floats, Floats]:
        """The mean and deviation over settings, each (ends, targets)."""
        weight = self.posterior(prior)[:, None]
        mean = (weight * self.mean).sum(axis=0)
        return mean, np.sqrt((weight * (self.variance + (self.mean - mean) ** 2)).sum(axis=0))


class Imitation:
    """Controls of (regions, periods), ready to predict any target's totals up to each of `ends`."""

    def __init__(self, controls: Floats, window: Window, ends: Ints | None = None) -> None:
        self._window = window
        history = history_bounds(window.start, window.year)
        self._spans = spans = len(history) - 1
        self._bounds = np.append(history, window.start + (window.length if ends is None else ends))
        self._controls = controls
        self._signed = is_signed(controls[:, : window.start])
        self._size = self._size_of(controls)
        index = span_means(controls, self._bounds) / self._size[:, None]
        noise, self._share = _noise_and_shares(index[:, :spans], self._size)
        self._common = self._share @ index
        self._scale = self._scale_of(self._common)

        self._unit = 1 / np.append(noise, 1.0)
        self._centre = self._common[:spans].mean()
        departures = np.vstack([index - self._common, self._common - self._centre]) / self._scale
        departures -= departures[:, :spans].mean(axis=1, keepdims=True)
        power = (departures[:, :spans] ** 2).mean(axis=1) * self._unit**2
        self._unit[:-1] *= _reciprocal_root(power[:-1].sum())
        self._unit[-1] *= np.sqrt(_COMMON_VARIANCE) * _reciprocal_root(power[-1])
        self._features = departures * self._unit[:, None]

    def predict(self, targets: Floats) -> Prediction:
        """`targets` is (targets, periods); nothing from the start of the test on is read."""
        size, past = self._size_of(targets), self._spans - 1
        totals = np.tril(np.diff(self._bounds)[self._spans :] * self._scale[self._spans :])
        components = self._components()
        across = components[:, :past, past:] @ totals.T
        ahead = np.einsum(
            "ei,cij,ej->ce", totals, components[:, past:, past:], totals, optimize=True
        )
        departure = self._departure(targets, size)
        given = (departure[:, 1:] - departure[:, :1]).T

        # With K = LL', z = L^-1 y are the one-step errors and v = L^-1 k the gains on them.
        settings = _settings()
        factors = np.tensordot(settings, components[:, :past, :past], 1)
        solved = np.empty((_SETTINGS, past, len(totals) + len(targets)))
        solved[..., : len(totals)] = np.tensordot(settings, across, 1)
        solved[..., len(totals) :] = given
        for factor, sides in zip(factors, solved, strict=True):
            sides[:] = dtrtrs(dpotrf(factor.T, lower=1, overwrite_a=1, clean=0)[0], sides, lower=1)[
                0
            ]
        gains, errors = solved[..., : len(totals)], solved[..., len(totals) :]

        judged = int(np.searchsorted(self._bounds, self._window.searched))
        fresh = slice(max(min(judged - 1, past - FEWEST_SPANS), 0), past)
        count = past - fresh.start
        squares = np.maximum((errors[:, fresh] ** 2).sum(axis=1), 1e-24)
        log_root = np.log(factors.diagonal(axis1=1, axis2=2)[:, fresh]).sum(axis=1)
        spread = np.maximum(settings @ ahead - (gains**2).sum(axis=1), 0)
        common = np.cumsum((np.diff(self._bounds) * self._common)[self._spans :])
        level = common[:, None] + np.outer(totals.sum(axis=1), departure[:, 0])
        return Prediction(
            -log_root[:, None] - count / 2 * np.log(squares),
            size * (level + gains.transpose(0, 2, 1) @ errors),
            size**2 * spread[..., None] * squares[:, None] / (count - 2),
        )

    def explain(self, target: Floats, posterior: Floats) -> tuple[Floats, Floats]:
        """Each control's weight in one target's imitation, and that imitation over the history."""
        size, past, settings = self._size_of(target[None]), self._spans - 1, _settings()
        departure = self._departure(target[None], size)[0]
        covariances = np.tensordot(settings, self._components()[:, :past, :past], 1)
        duals = np.linalg.solve(covariances, departure[1:] - departure[0])
        features = self._features[:, 1 : self._spans] - self._features[:, :1]
        slopes = self._unit * (features @ ((posterior * settings[:, -1]) @ duals))
        weights = slopes[:-1] + self._share * (1 - slopes[:-1].sum() + slopes[-1])
        index = self._controls[:, : self._window.start] / self._size[:, None]
        path = size * (weights @ index - slopes[-1] * self._centre)
        scale = self._scale_of(self._share @ index)
        level = (target[: self._window.start] - path).sum() / scale.sum()
        return weights, path + level * scale

    def _size_of(self, series: Floats) -> Floats:
        return size_of(series[:, : self._window.start], self._signed)

    def _scale_of(self, common: Floats) -> Floats:
        return np.ones_like(common) if self._signed else np.maximum(common, _LEAST_SCALE)

    def _departure(self, targets: Floats, size: Floats) -> Floats:
        past = slice(self._spans)
        index = span_means(targets, self._bounds[: self._spans + 1]) / size[:, None]
        return np.asarray((index - self._common[past]) / self._scale[past])

    def _components(self) -> Floats:
        """(7, spans - 1, spans - 1), of differences from the first span, which have no level.

        Each component has variance 1 over the history.
        """
        own = noise_covariances(self._bounds, self._window.start, self._window.year)
        # As with counts, white noise is relatively louder when sales are low.
        own[0] /= self._scale
        past = own[:, : self._spans, : self._spans]
        variance = past.diagonal(axis1=1, axis2=2).mean(axis=1) - past.mean(axis=(1, 2))
        own /= np.where(variance > 0, variance, 1)[:, None, None]
        parts = np.concatenate([own, [self._features.T @ self._features]])
        return np.asarray(parts[:, 1:, 1:] - parts[:, :1, 1:] - parts[:, 1:, :1] + parts[:, :1, :1])


def learnt_prior(log_evidence: Floats) -> Floats:
    """(settings,): how common each setting is among regions, by EM, pulled toward all alike."""
    prior = np.full(_SETTINGS, 1 / _SETTINGS)
    likelihood = _posterior(log_evidence, prior)
    for _ in range(20):
        prior = prior * (likelihood @ (1 / (prior @ likelihood))) + _PRIOR_REGIONS / _SETTINGS
        prior /= prior.sum()
    return prior


def even_prior() -> Floats:
    return learnt_prior(np.empty((_SETTINGS, 0)))


def _posterior(log_evidence: Floats, prior: Floats) -> Floats:
    weight = prior[:, None] * np.exp(log_evidence - log_evidence.max(axis=0))
    return np.asarray(weight / weight.sum(axis=0))


def _reciprocal_root(power: float) -> float:
    """0 for what is only rounding, such as a lone control's departure from itself."""
    return power**-0.5 if power > 1e-16 else 0.0


def _noise_and_shares(index: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Each control's own noise, and its share in the common series: more if large and quiet."""
    part = size / size.sum()
    # A region's departure from a mean that includes it understates its noise.
    noise = np.diff(index - part @ index).std(axis=1) / (1 - np.minimum(part, 0.9))
    noise = np.maximum(noise, max(0.05 * float(np.median(noise)), 1e-6))
    share = np.sqrt(part) / noise
    return noise, share / share.sum()


@cache
def _settings() -> Floats:
    """(settings, 7): variances of the six noises and of the controls' part, white noise being 1.

    They lie on a Kronecker sequence, evenly in the logarithm, and each is sometimes absent.
    """
    points = np.outer(np.arange(1, _SETTINGS + 1), np.sqrt([2, 3, 5, 7, 11])).T % 1

    def variance(point: Floats, least: float, most: float, absent: float) -> Floats:
        log = least + (most - least) * (point - absent) / (1 - absent)
        return np.where(point < absent, 0, np.exp(log))

    memory = (points[0] * len(MEMORIES)).astype(int)
    serial = np.eye(len(MEMORIES))[memory].T * variance(points[1], -2, 3, 0.2)
    own = np.vstack([np.ones(_SETTINGS), serial, variance(points[2], -3, 3.5, 0.45)])
    season = variance(points[3], -2, 3, 0.7)
    return np.vstack([own, season, own.sum(axis=0) * variance(points[4], -2.5, 5, 0.1)]).T
