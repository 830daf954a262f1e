"""Campaigns' effectiveness relative to their channel's, partly pooled.

Given one posterior draw of each channel's contribution m[c, t], of which campaign k has the share
s[k, t] if all are equally effective,

    target = design @ sum_c m[c] * sum_{k in c} e[k] s[k] + noise,   noise ~ N(0, scale^2 I)
    e[k] = exp(u[k]) / sum_{j in c} w[j] exp(u[j]),                  u[k] ~ N(0, spread^2)
    spread ~ HalfNormal(0.7),                                        p(scale) ~ 1 / scale

where w[k] is the campaign's share of its channel's total, so e leaves that total as it is. Each
draw gets a chain of its own and gives its last state. That is a cut posterior (Plummer 2015): the
campaigns do not feed back into the channels. All chains advance together, as matrix products.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from uncurse.stats.arrays import Floats, Ints

SPREAD_PRIOR = 0.7
"""At its median of 0.47, effectiveness at the 90th percentile is 3.3 times that at the 10th."""

_SWEEPS, _LEAPS = 20, 8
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
        return np.asarray(sizes / self.channel_sums(sizes))

    @cached_property
    def _membership(self) -> Floats:
        return np.asarray(self.channel[:, None] == np.arange(self.media.shape[1]), np.float64)

    def channel_sums(self, values: Floats) -> Floats:
        """(draws, campaigns): the sum over each one's channel."""
        return np.asarray(values @ self._membership @ self._membership.T)

    def effectiveness(self, logs: Floats) -> Floats:
        raised = np.exp(logs.clip(-30, 30))
        return np.asarray(raised / self.channel_sums(self.weights * raised))

    def misses(self, effectiveness: Floats) -> Floats:
        """(draws, rows)"""
        caused = np.zeros_like(self.media[:, 0])
        effectiveness = effectiveness.astype(caused.dtype)
        for c, own in enumerate(self.members):
            caused += self.media[:, c] * (effectiveness[:, own] @ self.shares[own])
        return np.asarray(self.target - caused @ self.design.T)

    def squares(self, logs: Floats) -> Floats:
        return np.asarray((self.misses(self.effectiveness(logs)) ** 2).sum(axis=1))

    def slope(self, logs: Floats) -> tuple[Floats, Floats]:
        """The sum of squares (draws,), and the gradient in u of minus half of it."""
        effectiveness = self.effectiveness(logs)
        misses = self.misses(effectiveness)
        back = misses @ self.design
        parts = [
            (self.media[:, c] * back) @ self.shares[own].T for c, own in enumerate(self.members)
        ]
        # d e[j] / d u[k] = e[j] (1[j = k] - w[k] e[k]) within a channel.
        scaled = np.hstack(parts) * effectiveness
        gradient = scaled - self.weights * effectiveness * self.channel_sums(scaled)
        return (misses**2).sum(axis=1), gradient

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
    step = np.full(len(logs), 0.7 * logs.shape[1] ** -0.25)
    squares = regression.squares(logs)
    for sweep in range(_SWEEPS):
        degrees = rng.chisquare(regression.observations, len(logs))
        precision = degrees / (squares + regression.other_squares)
        mass = spread[:, None] ** -2 + precision[:, None] * information
        logs, squares, chance = _leap(regression, logs, spread, precision, mass, step, rng)
        if sweep < 2 * _SWEEPS // 3:
            step *= np.exp(0.5 * (chance - _ACCEPTANCE))
        # The spread given u, then given u / spread: one of the two mixes (Yu and Meng 2011).
        proposal = np.sqrt((logs**2).sum(axis=1) / rng.chisquare(logs.shape[1] - 1, len(logs)))
        spread = np.where(
            _accepts(_log_prior(proposal) - _log_prior(spread), rng), proposal, spread
        )
        stretch = np.exp(rng.normal(0, (0.6, 0.15)[sweep % 2], len(logs)))
        stretched = regression.squares(logs * stretch[:, None])
        gain = _log_prior(spread * stretch) - _log_prior(spread) + np.log(stretch)
        taken = _accepts(gain + precision * (squares - stretched) / 2, rng)
        stretch, squares = np.where(taken, stretch, 1.0), np.where(taken, stretched, squares)
        logs, spread = logs * stretch[:, None], spread * stretch
    return regression.effectiveness(logs), spread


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
    logs: Floats,
    spread: Floats,
    precision: Floats,
    mass: Floats,
    step: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """One Hamiltonian move of u: its new value, sum of squares and chance of acceptance."""

    def state(position: Floats) -> tuple[Floats, Floats, Floats]:
        squares, gradient = regression.slope(position)
        energy = (precision * squares + (position**2).sum(axis=1) / spread**2) / 2
        return squares, energy, precision[:, None] * gradient - position / spread[:, None] ** 2

    size = (step * rng.uniform(0.6, 1.2, len(step)))[:, None]
    position, momentum = logs, np.sqrt(mass) * rng.normal(size=logs.shape)
    before, energy, force = state(position)
    start = energy + (momentum**2 / mass).sum(axis=1) / 2
    for _ in range(_LEAPS):
        momentum = momentum + size * force / 2
        position = position + size * momentum / mass
        squares, energy, force = state(position)
        momentum += size * force / 2
    gain = start - energy - (momentum**2 / mass).sum(axis=1) / 2
    taken = _accepts(gain, rng)
    chance = np.exp(gain.clip(max=0))
    return np.where(taken[:, None], position, logs), np.where(taken, squares, before), chance


def _log_prior(spread: Floats) -> Floats:
    return -((spread / SPREAD_PRIOR) ** 2) / 2


def _accepts(gain: Floats, rng: np.random.Generator) -> Floats:
    return np.asarray(-rng.exponential(size=len(gain)) < gain)
