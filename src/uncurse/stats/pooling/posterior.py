"""What is believed about every row once its population is learnt.

Under one normal component N(m, v) of a population, an estimate y with variance s^2 has the
posterior N(k m + (1 - k) y, k v), where k = s^2 / (s^2 + v) is `kept`. The component's weight is
its prior one times the density of y under N(m, v + s^2). Summaries are those of this mixture, with
quantiles found by Newton's method. Joint draws also share each draw's population and centre.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from scipy.special import ndtr, ndtri

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.intervals import tails
from uncurse.stats.normal_tail import mills_polynomial
from uncurse.stats.pooling.centre import Sample, blocks
from uncurse.stats.pooling.likelihoods import Likelihood, NormalUpdate
from uncurse.stats.pooling.populations import Populations
from uncurse.stats.pooling.roots import Rows, columns, solve_increasing

_FEW_ROWS, _FEW_TERMS = 40, 10
_TAIL_OVER_KERNEL = mills_polynomial(9, 20).convert(kind=Polynomial).coef / np.sqrt(2 * np.pi)
"""Powers of 1 / (4 + |z|), from the first, that turn exp(-z^2 / 2) into the normal tail."""


class RowSummary(NamedTuple):
    """Each row's posterior, on the input's scale."""

    estimate: Floats
    sd: Floats
    low: Floats
    high: Floats
    shrinkage: Floats
    """The weight on the population rather than on the row's own data, from 0 to 1."""
    wrong_sign: Floats
    """The chance that the truth is not on the estimate's side of the reference."""


@dataclass(frozen=True)
class Learnt:
    """What the pooling did, for telling the user."""

    families: dict[str, float] = field(default_factory=dict)
    """The weight of each kind of population; empty if nothing was pooled."""
    spread: tuple[float, float, float] = (np.inf, np.inf, np.inf)
    """The population's deviation on the working scale: 5%, 50% and 95% points."""
    trend: str = "none"
    """How the centre follows precision: none, linear or curved."""
    power: float = 0.0
    """The spread is proportional to the standard error to this power."""
    errors_follow_estimates: bool = False
    group_spreads: Floats | None = None
    """Each group's own deviation, where there are groups."""


class Posterior(ABC):
    """Each row's posterior is a mixture; `draw` gives their joint distribution."""

    likelihood: Likelihood
    learnt: Learnt

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of components in each row's mixture."""

    @abstractmethod
    def mixture(self, rows: Rows) -> tuple[Floats, NormalUpdate]:
        """The weights and the components, each by component and row."""

    @abstractmethod
    def centre(self) -> Floats:
        """The value that each row is pulled towards."""

    @abstractmethod
    def draw(self, rows: Ints, count: int, rng: np.random.Generator) -> Floats:
        """Joint draws of shape (count, groups, size), for `rows` of shape (groups, size)."""

    def summary(
        self,
        level: float = 0.9,
        reference: Floats | float = 0.0,
        *,
        rows: Ints | None = None,
        noise: Floats | float = 0.0,
    ) -> RowSummary:
        """Summarise the rows. For estimates, `noise` adds that much independent variance."""
        count = len(self.likelihood if rows is None else rows)
        reference, noise = np.broadcast_to(reference, count), np.broadcast_to(noise, count)
        result = np.empty((len(RowSummary._fields), count))
        for at in blocks(count, self.width // 2 + 1):
            weight, update = self.mixture(at if rows is None else rows[at])
            if noise[at].any():
                update = replace(update, sd=np.sqrt(update.sd**2 + noise[at]))
            result[:, at] = self.summarise(weight, update, level, reference[at])
        return RowSummary(*result)

    def chance_beyond(self, threshold: float, sign: int, rows: Ints) -> Floats:
        """Each row's chance of lying above the threshold, or below it if `sign` is -1."""
        chance = np.empty(len(rows))
        for at in blocks(len(chance), self.width):
            weight, update = self.mixture(rows[at])
            x = self.likelihood.working(np.full(weight.shape[1], threshold))
            chance[at] = _average(weight, _normal(-sign * update.score(x, slice(None))[0])[0])
        return chance

    def summarise(
        self, weight: Floats, update: NormalUpdate, level: float, reference: Floats
    ) -> RowSummary:
        estimate, sd = _moments(weight, *update.moments())
        middle, reach = (
            (estimate, sd) if update.skew() is None else _moments(weight, update.mode, update.sd**2)
        )
        low, high = (
            self.likelihood.natural(_quantile(weight, update, chance, middle, reach))
            for chance in tails(level)
        )
        side = np.where(estimate < reference, -1.0, 1.0)
        # The nudge makes a point mass at the reference count as the wrong sign.
        border = self.likelihood.working(reference) + side * 1e-100
        wrong_sign = _average(weight, ndtr(side * update.score(border, slice(None))[0]))
        return RowSummary(estimate, sd, low, high, _average(weight, update.kept), wrong_sign)


@dataclass(frozen=True)
class Hierarchy(Posterior):
    """Rows that come from one of several weighted populations, about an uncertain centre."""

    sample: Sample
    populations: Populations
    chance: Floats
    """Each population's posterior chance, by population and group."""
    mean: Floats
    """Each row's centre less its offset, as the other rows see it, by population and row."""
    variance: Floats
    fitted: Floats
    """Each row's centre less its offset, given all the rows."""
    learnt: Learnt
    group: Ints | None = None
    design: Floats | None = None
    root: Floats | None = None
    """Makes the centre's uncertainty from `design`. Without it a group's centre moves as one."""
    prior_sd: Floats | None = None
    """Of the coefficients of `design`, or of each group's level."""

    @property
    def likelihood(self) -> Likelihood:  # type: ignore[override]
        return self.sample.likelihood

    @property
    def width(self) -> int:
        return len(self.populations.owner)

    def centre(self) -> Floats:
        return self.likelihood.natural(self.sample.offset + self.fitted)

    def mixture(self, rows: Rows) -> tuple[Floats, NormalUpdate]:
        share, update, own = self.components(rows)
        chance = self.chance if self.group is None else self.chance[:, self.group[rows]]
        return share * chance[self.populations.owner], replace(update, kept=own)

    def components(self, rows: Rows) -> tuple[Floats, NormalUpdate, Floats]:
        """Shares within each population, posteriors, and the weight on a known centre."""
        part = self.sample.take(rows)
        mean, variance = part.priors(
            self.populations, columns(self.mean, rows), columns(self.variance, rows)
        )
        log, update = part.likelihood.update(mean, variance)
        share, _ = self.populations.responsibility(log)
        spread = part.deviations(self.populations)[1] / np.maximum(variance, 1e-300)
        own = update.kept / np.maximum(update.kept + (1 - update.kept) * spread, 1e-300)
        return share, update, own

    def draw(self, rows: Ints, count: int, rng: np.random.Generator) -> Floats:
        groups, size = rows.shape
        chance = self.chance if self.group is None else self.chance[:, self.group[rows[:, 0]]]
        # Evenly spaced quantiles share the draws among populations with the least noise.
        spaced = (np.arange(count)[:, None] + rng.random(groups)) / count
        population = np.zeros((count, groups), dtype=np.int64)
        for border in np.cumsum(chance, axis=0)[:-1]:
            population += spaced > border
        shocks = rng.standard_normal((count, groups, 1 if self.root is None else len(self.root[0])))
        if self.root is not None and shocks.shape[2] > 1:
            for index in np.unique(population):
                shocks[population == index] @= self.root[index].T
        draws = np.empty((count, groups, size))
        for at in blocks(size, groups * max(self.width, count // 8)):
            draws[:, :, at] = self._draw_block(rows[:, at], population, shocks, rng)
        return self.likelihood.natural(draws)

    def _draw_block(
        self, rows: Ints, population: Ints, shocks: Floats, rng: np.random.Generator
    ) -> Floats:
        flat = rows.ravel()
        share, update, own = self.components(flat)
        chosen = self._pick(share, population, rows.shape, rng) * len(flat)
        chosen += np.arange(len(flat)).reshape(rows.shape)
        spread = self.sample.take(flat).deviations(self.populations)[1]
        private = np.minimum(spread * own / update.sd**2, 1)
        score = rng.standard_normal(chosen.shape)
        score *= np.sqrt(private).take(chosen)
        if self._is_small_mixture(rows):
            score += (own / update.sd).take(chosen) * self._joint_centres(rows, update, chosen, rng)
        else:
            score += np.sqrt(1 - private).take(chosen) * self._common(flat, population, shocks)
        if (skew := update.skew()) is not None:
            score -= np.clip(skew, -0.8, 0.8).take(chosen) * (score**2 + 2) / 6
        score *= update.sd.take(chosen)
        score += update.mode.take(chosen)
        return score

    def _is_small_mixture(self, rows: Ints) -> bool:
        if self.prior_sd is None or len(self.prior_sd) > _FEW_TERMS or rows.shape[1] > _FEW_ROWS:
            return False
        whole = len(self.likelihood) if self.group is None else self._sizes[self.group[rows[:, 0]]]
        return self.width > len(self.populations) and bool(np.all(whole == rows.shape[1]))

    @cached_property
    def _sizes(self) -> Ints:
        assert self.group is not None
        return np.bincount(self.group)

    def _joint_centres(
        self, rows: Ints, update: NormalUpdate, chosen: Ints, rng: np.random.Generator
    ) -> Floats:
        """Draws of the centre given all the chosen components, less each row's own view of it.

        Among few rows those views differ so much that rows drawn as equal would keep their raw
        order, and the raw winner would be too sure to be best.
        """
        assert self.prior_sd is not None
        flat, owner = rows.ravel(), self.populations.owner
        part, mean, doubt = self.sample.take(flat), self.mean[:, flat], self.variance[:, flat]
        expected, variance = part.priors(self.populations, mean, doubt)
        mean, doubt, moved = mean[owner], doubt[owner], update.mode - expected
        kept = update.sd**2 / variance
        total = part.deviations(self.populations)[1] + kept * doubt
        precision = np.maximum(1 - kept, 0) / total
        shift = (precision * mean + moved / total).take(chosen)
        precision = precision.take(chosen)
        if self.design is None or len(self.prior_sd) == 1:
            total = precision.sum(axis=2, keepdims=True) + self.prior_sd**-2.0
            shocks = rng.standard_normal(total.shape) * np.sqrt(total)
            centres = (shift.sum(axis=2, keepdims=True) + shocks) / total
        else:
            design = self.design[flat] * self.prior_sd
            gram = np.tensordot(precision, design[:, :, None] * design[:, None], 1)
            # Noise with the covariance of the equations gives their solution the posterior's.
            shift += rng.standard_normal(shift.shape) * np.sqrt(precision)
            sums = shift @ design + rng.standard_normal(gram.shape[:3])
            gram += np.eye(len(self.prior_sd)) * (1 + 1e-13 * gram)
            centres = np.linalg.solve(gram, sums[..., None])[..., 0] @ design.T
        return np.asarray(centres - (mean + doubt * moved / variance).take(chosen))

    def _pick(
        self, share: Floats, population: Ints, shape: tuple[int, ...], rng: np.random.Generator
    ) -> Ints:
        """A component of the drawn population for each draw and row."""
        last = self.populations.last
        first = np.concatenate([[0], last[:-1] + 1])
        chosen = np.repeat(first[population][:, :, None], shape[1], axis=2)
        if self.width == len(self.populations):
            return chosen
        if shape[0] > 1:
            # Each population's shares sum to 1, so its borders lie between its index and the next.
            borders, places = np.cumsum(share, axis=0), np.arange(share.shape[1]).reshape(shape)
            borders[last] = np.inf
            target = population[:, :, None] + rng.random(chosen.shape)
            for _ in range((last - first).max()):
                chosen += borders[chosen, places] < target
            return chosen
        ends = np.searchsorted(population[:, 0], np.arange(len(last) + 1))
        uniform = rng.random((len(chosen), share.shape[1]))
        for index in np.flatnonzero((np.diff(ends) > 0) & (last > first)):
            draws = slice(ends[index], ends[index + 1])
            borders = np.cumsum(share[first[index] : last[index]], axis=0)
            chosen[draws, 0] += (uniform[draws] > borders[:, None]).sum(axis=0, dtype=np.uint8)
        return chosen

    def _common(self, rows: Ints, population: Ints, shocks: Floats) -> Floats:
        """Standard normal draws of each row's centre, from draws of its coefficients."""
        if self.root is None or self.design is None or self.design.shape[1] == 1:
            return shocks if self.design is None else shocks * np.sign(self.design[rows, 0])
        design, index = self.design[rows], population[:, 0]
        common = shocks[:, 0] @ design.T
        common /= np.linalg.norm(design @ self.root, axis=2)[index] + 1e-300
        return np.asarray(common[:, None])


def _average(weight: Floats, values: Floats) -> Floats:
    return np.asarray(np.einsum("cr,cr->r", weight, values))


def _moments(weight: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    overall = _average(weight, mean)
    return overall, np.sqrt(_average(weight, variance + (mean - overall) ** 2))


def _normal(score: Floats) -> tuple[Floats, Floats]:
    """The normal distribution function to eight digits, and exp(-score^2 / 2), out to 20.

    SciPy's takes three times as long, and was most of the time of a large input.
    """
    size = np.minimum(np.abs(score), 20)
    kernel = size * size
    kernel *= -0.5
    np.exp(kernel, out=kernel)
    size += 4
    t = np.divide(1, size, out=size)
    tail = t * _TAIL_OVER_KERNEL[-1]
    for coefficient in _TAIL_OVER_KERNEL[-2::-1]:
        tail += coefficient
        tail *= t
    tail *= kernel
    tail -= score > 0
    return np.abs(tail, out=tail), kernel


def _quantile(
    weight: Floats, update: NormalUpdate, chance: float, middle: Floats, reach: Floats
) -> Floats:
    """Solved on the scale of normal scores, where a mixture's distribution is nearly straight."""
    target = ndtri(chance)

    def miss(x: Floats, rows: Rows) -> tuple[Floats, Floats]:
        score, rate = update.score(x, rows)
        part, (below, kernel) = columns(weight, rows), _normal(score)
        overall = ndtri(np.minimum(_average(part, below), 1))
        rate *= kernel
        return overall - target, _average(part, rate) * np.exp(0.5 * overall**2)

    # Chebyshev's inequality bounds the quantile; the margin allows for skewed components.
    bound = 2 * reach / np.sqrt(min(chance, 1 - chance))
    return solve_increasing(miss, middle + target * reach, middle - bound, middle + bound, 2e-3)
