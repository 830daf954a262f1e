"""Campaigns' effectiveness relative to their channel's, partly pooled.

Given one posterior draw of each channel's contribution m[c, t], of which campaign k has the share
s[k, t] if all are equally effective,

    target = design @ sum_c m[c] * sum_{k in c} e[k] s[k] + noise,   noise ~ N(0, scale^2 I)
    e[k] = exp(u[k]) / sum_{j in c} w[j] exp(u[j]),                  u[k] ~ N(0, spread^2)
    spread ~ Rayleigh(0.5),                                          p(scale) ~ 1 / scale

where w[k] is the campaign's share of its channel's total, so e leaves that total as it is. Each
draw gets a chain of its own and gives its last state. That is a cut posterior (Plummer 2015): the
campaigns do not feed back into the channels. Chains advance in batches, as matrix products.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints

SPREAD_PRIOR = 0.5
"""At its median of 0.59, effectiveness at the 90th percentile is 4.5 times that at the 10th.
Campaigns are never quite alike, and a prior with its mode at zero marks the best one down."""

_SWEEPS, _LEAPS = 24, 3
_BATCH = 100_000
"""Chains times campaigns that advance at once: few enough to stay in the processor's cache."""
_ACCEPTANCE = 0.8
_UNPOOLED = 30.0
"""A spread so wide that it only settles what least squares leaves open."""


@dataclass(frozen=True, eq=False)
class Regression:
    design: Floats
    """(rows, periods): whitens a series, with the baseline integrated out."""
    target: Floats
    """(rows,)"""
    other_squares: float
    """The sum of squares in further rows, which no series can explain."""
    observations: int
    """The number of all rows."""
    media: Floats
    """(draws, channels, periods)"""
    shares: Floats
    """(campaigns, periods), sorted by channel."""
    channel: Ints
    """(campaigns,)"""
    sizes: Floats
    """(draws, campaigns): what each would cause in all, if all were equally effective."""

    @cached_property
    def members(self) -> list[slice]:
        edges = np.searchsorted(self.channel, np.arange(self.media.shape[1] + 1))
        return [slice(*pair) for pair in pairwise(edges)]

    @cached_property
    def weights(self) -> Floats:
        """(draws, campaigns): w. A draw in which a channel is dead takes the mean's."""
        sizes = self.sizes + 1e-9 * self.sizes.mean(axis=0) + 1e-300
        return np.asarray(sizes / self.channel_sums(sizes), self.media.dtype)

    def take(self, draws: slice) -> "Regression":
        return replace(self, media=self.media[draws], sizes=self.weights[draws].astype(np.float64))

    def channel_sums(self, values: Floats) -> Floats:
        """(draws, campaigns): the sum over each one's channel."""
        sums = np.add.reduceat(values, [own.start for own in self.members], axis=1)
        return np.repeat(sums, [own.stop - own.start for own in self.members], axis=1)

    def effectiveness(self, logs: Floats) -> Floats:
        raised = np.exp(logs.clip(-30, 30))
        return np.asarray(raised / self.channel_sums(self.weights * raised))

    def slope(self, logs: Floats) -> tuple[Floats, Floats]:
        """The sum of squares (draws,), and the gradient in u of minus half of it."""
        effectiveness, caused = self.effectiveness(logs), np.zeros_like(self.media[:, 0])
        for c, own in enumerate(self.members):
            caused += self.media[:, c] * (effectiveness[:, own] @ self.shares[own])
        misses = self.target - caused @ self.design.T
        back, gradient = misses @ self.design, np.empty_like(effectiveness)
        for c, own in enumerate(self.members):
            np.matmul(self.media[:, c] * back, self.shares[own].T, out=gradient[:, own])
        # d e[j] / d u[k] = e[j] (1[j = k] - w[k] e[k]) within a channel.
        gradient -= self.weights * self.channel_sums(gradient * effectiveness)
        return np.vecdot(misses, misses), gradient * effectiveness

    def linearised(self, constrained: bool) -> tuple[Floats, Floats]:
        """At the mean draw and u = 0: the columns (rows, campaigns) of u, and the residuals."""
        mean = self.media.mean(axis=0, dtype=np.float64)
        shares = self.shares - constrained * self.weights.mean(axis=0)[:, None]
        left = self.target - self.design @ mean.sum(axis=0)
        return self.design @ (mean[self.channel] * shares).T, left


def unpooled_effectiveness(regression: Regression) -> Floats:
    """(campaigns,): least squares with a free coefficient for each, on its channel's mean curve."""
    columns, left = regression.linearised(constrained=False)
    directions, sizes, mixes = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(1 + (left @ directions * sizes / (sizes**2 + _UNPOOLED**-2)) @ mixes)


def rough_departure(regression: Regression, rng: np.random.Generator) -> Floats:
    """(periods,): what the campaigns add to their channels' mean paths, in the linearised model."""
    logs = _start(regression, *regression.linearised(constrained=True), rng)[0]
    effectiveness = regression.effectiveness(logs).mean(axis=0)
    parts = regression.media.mean(axis=0)[regression.channel] * regression.shares
    return np.asarray((effectiveness - 1) @ parts)


def draw_effectiveness(regression: Regression, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """One e (draws, campaigns) and one spread (draws,) for each draw of the channels."""
    columns, left = regression.linearised(constrained=True)
    logs, spread = _start(regression, columns, left, rng)
    totals = regression.channel_sums(regression.sizes)
    information = (columns**2).sum(axis=0) * (totals / totals.mean(axis=0).clip(1e-300)) ** 2
    kind, size = regression.media.dtype, max(_BATCH // logs.shape[1], 1)
    for batch in (slice(start, start + size) for start in range(0, len(logs), size)):
        given = (each[batch].astype(kind) for each in (logs, spread[:, None], information))
        logs[batch], spread[batch] = _chains(regression.take(batch), rng, *given)
    return regression.effectiveness(logs), spread


class _State(NamedTuple):
    logs: Floats
    """(draws, campaigns): u."""
    squares: Floats
    """(draws, 1)"""
    gradient: Floats

    @classmethod
    def at(cls, regression: Regression, logs: Floats) -> "_State":
        squares, gradient = regression.slope(logs)
        return cls(logs, squares[:, None], gradient)

    def moved(self, taken: Bools, other: "_State") -> "_State":
        return _State(*(np.where(taken, *pair) for pair in zip(other, self, strict=True)))


def _chains(
    regression: Regression,
    rng: np.random.Generator,
    logs: Floats,
    spread: Floats,
    information: Floats,
) -> tuple[Floats, Floats]:
    """The last u and spread. What is one number for each chain has the shape (draws, 1)."""
    state, kind, each = _State.at(regression, logs), logs.dtype, spread.shape
    step = np.full(each, 0.3)
    for sweep in range(_SWEEPS):
        degrees = rng.chisquare(regression.observations, each).astype(kind)
        precision = degrees / (state.squares + regression.other_squares)
        size = (step * rng.uniform(0.6, 1.2, each)).astype(kind)
        proposed, gain = _leap(regression, state, spread, precision, information, size, rng)
        state = state.moved(_accepts(gain, rng), proposed)
        if sweep < 2 * _SWEEPS // 3:
            step = np.minimum(step * np.exp(0.7 * (np.exp(gain.clip(max=0)) - _ACCEPTANCE)), 0.6)
        # The spread given u, then given u / spread: one of the two mixes (Yu and Meng 2011).
        degrees = rng.chisquare(logs.shape[1] - 1, each).astype(kind)
        proposal = np.sqrt(_squared(state.logs) / degrees)
        taken = _accepts(_log_prior(proposal) - _log_prior(spread), rng)
        spread = np.where(taken, proposal, spread)
        stretch = rng.lognormal(0, (0.6, 0.15)[sweep % 2], each).astype(kind)
        proposed = _State.at(regression, state.logs * stretch)
        gain = _log_prior(spread * stretch) - _log_prior(spread) + np.log(stretch)
        taken = _accepts(gain + precision * (state.squares - proposed.squares) / 2, rng)
        state, spread = state.moved(taken, proposed), np.where(taken, spread * stretch, spread)
    return state.logs, spread[:, 0]


def _start(
    regression: Regression, columns: Floats, left: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Exact draws from the linearised model, so that the chains have only its curvature to learn.

    With columns = U diag(d) V', U' left has the variances scale^2 + spread^2 d^2.
    """
    draws, count = regression.sizes.shape
    directions, sizes, mixes = np.linalg.svd(columns, full_matrices=False)
    seen = left @ directions
    others = regression.other_squares + left @ left - seen @ seen
    spreads, scales = (
        a.ravel() for a in np.meshgrid(np.arange(0.01, 2.5, 0.02), np.geomspace(0.2, 2, 40))
    )
    variances = scales[:, None] ** 2 + (spreads[:, None] * sizes) ** 2
    density = _log_prior(spreads) - (np.log(variances) + seen**2 / variances).sum(axis=1) / 2
    density -= (regression.observations - len(sizes)) * np.log(scales) + others / scales**2 / 2
    odds = np.exp(density - density.max())
    chosen = rng.choice(len(odds), draws, p=odds / odds.sum())
    spread, scale = spreads[chosen, None], scales[chosen, None]
    # Matheron's rule: a draw from the prior, moved by the data less a simulation of it.
    prior = spread * rng.normal(size=(draws, count))
    gap = seen - sizes * (prior @ mixes.T) - scale * rng.normal(size=(draws, len(sizes)))
    return (prior + (spread**2 * sizes * gap / variances[chosen]) @ mixes).clip(-3, 2), spread[:, 0]


def _leap(
    regression: Regression,
    state: _State,
    spread: Floats,
    precision: Floats,
    information: Floats,
    size: Floats,
    rng: np.random.Generator,
) -> tuple[_State, Floats]:
    """A Hamiltonian proposal for u, and the log of its chance of acceptance.

    Under the prior alone, u / spread and its velocity turn in a circle, which is followed exactly
    (Shahbaba et al. 2014). Only the data's kicks err, so steps need not shrink as campaigns are
    added. With the mass 1 / spread^2 + precision * information, they turn at the rate `turning`.
    """

    def energy(now: _State, velocity: Floats) -> Floats:
        return (precision * now.squares + _squared(now.logs) / spread**2 + _squared(velocity)) / 2

    turning = size / np.sqrt(1 + spread**2 * precision * information)
    cos, sin, kick = np.cos(turning), np.sin(turning), turning * (spread * precision)
    forth, back = sin * spread, sin / spread
    velocity: Floats = np.asarray(rng.standard_normal(cos.shape, cos.dtype))
    before = energy(state, velocity)
    velocity += kick * state.gradient / 2
    for leap in range(1, _LEAPS + 1):
        logs = state.logs
        state = _State.at(regression, cos * logs + forth * velocity)
        velocity *= cos
        velocity -= back * logs
        velocity += (kick if leap < _LEAPS else kick / 2) * state.gradient
    return state, np.subtract(before, energy(state, velocity))


def _squared(values: Floats) -> Floats:
    return np.asarray(np.vecdot(values, values)[:, None])


def _log_prior(spread: Floats) -> Floats:
    return np.asarray(np.log(spread) - (spread / SPREAD_PRIOR) ** 2 / 2)


def _accepts(gain: Floats, rng: np.random.Generator) -> Bools:
    return np.asarray(-rng.exponential(size=gain.shape) < gain)
