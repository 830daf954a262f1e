"""Integrates the populations' centre out, by expectation propagation.

Each row's likelihood for its centre is replaced by a normal "site". That is exact for normal
errors in a normal population. A row's centre is always judged from the other rows, so that
multiplying by its own likelihood counts its data once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.pooling.likelihoods import WIDEST_LOG_ODDS, Counts, Evidence, Likelihood
from uncurse.stats.pooling.populations import Populations
from uncurse.stats.pooling.roots import Rows

BLOCK = 48_000
"""Components times rows handled at once: small enough to stay in the processor's cache."""
_STILL = 0.05


def blocks(rows: int, components: int) -> Iterator[slice]:
    size = max(BLOCK // components, 64)
    return (slice(start, start + size) for start in range(0, rows, size))


@dataclass(frozen=True)
class Sample:
    """The rows from which a population is learnt."""

    likelihood: Likelihood
    offset: Floats
    """A known part of each row's centre."""
    copies: Floats
    """How many rows of the input each row stands for."""
    stretch: Floats | None = None
    """A factor on each row's deviation from its centre, for all populations or for each."""
    doubt: Floats | None = None
    """The variance of each row's offset, where that is only estimated."""

    def take(self, rows: Rows) -> "Sample":
        stretch = None if self.stretch is None else self.stretch[..., rows]
        doubt = None if self.doubt is None else self.doubt[rows]
        likelihood = self.likelihood.take(rows)
        return Sample(likelihood, self.offset[rows], self.copies[rows], stretch, doubt)

    def deviations(self, populations: Populations) -> tuple[Floats, Floats]:
        """Mean and variance of each component about each row's centre."""
        shift, sd = populations.shift[:, None], populations.sd[:, None]
        if self.stretch is not None:
            stretch = self.stretch if self.stretch.ndim == 1 else self.stretch[populations.owner]
            shift, sd = shift * stretch, sd * stretch
        if isinstance(self.likelihood, Counts):
            sd = np.minimum(sd, WIDEST_LOG_ODDS)
        return shift, sd**2 if self.doubt is None else sd**2 + self.doubt

    def priors(self, populations: Populations, mean: Floats, var: Floats) -> tuple[Floats, Floats]:
        """Mean and variance of each component, given those of each population's centre."""
        shift, spread = self.deviations(populations)
        return (mean + self.offset)[populations.owner] + shift, var[populations.owner] + spread


class Solution(NamedTuple):
    """The centres that a set of sites implies, for each population and row."""

    mean: Floats
    variance: Floats
    log_integral: Floats
    """The log of the prior's integral against all sites, for each population and group."""
    root: Floats
    """For each population, a square root of the coefficients' covariance."""


class Centre(Protocol):
    def solve(self, precision: Floats, shift: Floats) -> Solution: ...

    def total(self, values: Floats) -> Floats:
        """Sum over the rows of each group."""


@dataclass(frozen=True)
class Regression:
    """Centres that are linear in a design, with independent normal priors on the coefficients."""

    design: Floats
    prior_sd: Floats
    """For all populations or for each. Zero leaves a column out."""

    def take(self, rows: Rows) -> "Regression":
        return replace(self, design=self.design[rows])

    def solve(self, precision: Floats, shift: Floats) -> Solution:
        design, width = self.design, self.design.shape[1]
        prior_sd = np.atleast_2d(self.prior_sd)[:, :, None]
        terms, parts = design.T.copy(), list(blocks(len(design), len(precision) * width // 2 + 1))
        gram = sum((terms[:, at] * precision[:, None, at]) @ design[at] for at in parts)
        gram = gram * prior_sd * prior_sd.mT
        # The relative ridge keeps columns that repeat each other from breaking the factorisation.
        factor = np.linalg.cholesky(gram + np.eye(width) * (1 + 1e-13 * gram))
        root = prior_sd * np.linalg.inv(factor).mT
        scores = root.mT @ (shift @ design)[:, :, None]
        variance, axes = np.empty(precision.shape), root.mT.reshape(-1, width)
        for at in parts:
            along = (axes @ terms[:, at]).reshape(len(root), width, -1)
            np.einsum("ptr,ptr->pr", along, along, out=variance[:, at])
        log_determinant = np.log(np.diagonal(factor, axis1=1, axis2=2)).sum(axis=1)
        log_integral = 0.5 * np.square(scores).sum(axis=1) - log_determinant[:, None]
        return Solution((root @ scores)[:, :, 0] @ design.T, variance, log_integral, root)

    def total(self, values: Floats) -> Floats:
        return np.asarray(values.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Levels:
    """One centre for each run of consecutive rows, with a normal prior about zero."""

    sizes: Ints
    prior_variance: float

    def solve(self, precision: Floats, shift: Floats) -> Solution:
        variance = 1 / (self.total(precision) + 1 / self.prior_variance)
        total = self.total(shift)
        mean = total * variance
        log_integral = 0.5 * (total * mean + np.log(variance / self.prior_variance))
        by_row = (np.repeat(values, self.sizes, axis=1) for values in (mean, variance))
        return Solution(next(by_row), next(by_row), log_integral, np.empty(0))

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=1)


class CentreFit(NamedTuple):
    """For each population: its evidence, and each row's centre as the other rows see it."""

    log_evidence: Floats
    """By population and group."""
    mean: Floats
    variance: Floats
    log_predictive: Floats
    fitted: Floats
    """Each row's centre given all the rows."""
    root: Floats

    def joined(self, other: "CentreFit") -> "CentreFit":
        return CentreFit(*map(np.concatenate, zip(self, other, strict=True)))

    def take(self, populations: Ints) -> "CentreFit":
        return CentreFit(*(part[populations] for part in self))


class Sites(NamedTuple):
    """By population and row."""

    precision: Floats
    shift: Floats
    others: Floats
    """The other rows' share of the centre's precision."""
    mean: Floats
    """Of each row's centre, as the other rows see it."""
    variance: Floats
    solution: Solution


def propagate(
    sample: Sample,
    centre: Centre,
    populations: Populations,
    start: tuple[Floats, Floats],
    sweeps: int = 8,
    tolerance: float = _STILL,
) -> CentreFit:
    """Refine the sites until the centres of the plausible populations stop moving.

    `start` is a guess at the mean and variance of each row's centre, less its offset.
    """
    shape = (len(populations), len(sample.offset))
    mean, variance = (np.broadcast_to(guess, shape) for guess in start)
    evidence = _evidence(sample, populations, mean, variance, cautious=True)
    for _ in range(sweeps):
        previous, sites = mean, _refine(sample, centre, evidence, mean, variance)
        mean, variance, solution = sites.mean, sites.variance, sites.solution
        evidence = _evidence(sample, populations, mean, variance)
        log_evidence = solution.log_integral + centre.total(_own(sites, evidence) * sample.copies)
        plausible = log_evidence > log_evidence.max(axis=0) - 6
        moved = centre.total((mean - previous) ** 2 / (variance + 1e-300))
        if moved[plausible].sum() <= tolerance**2 * shape[1] * plausible.sum(axis=0).mean():
            break
    return CentreFit(log_evidence, mean, variance, evidence.log, solution.mean, solution.root)


def settle(
    sample: Sample, centre: Centre, populations: Populations, mean: Floats, sweeps: int
) -> Sites:
    """The centres alone, for populations already weighed. It saves a pass over the rows."""
    mean = np.broadcast_to(mean, (len(populations), len(mean)))
    variance = np.zeros(mean.shape)
    for sweep in range(sweeps):
        evidence = _evidence(sample, populations, mean, variance, cautious=not sweep)
        previous, sites = mean, _refine(sample, centre, evidence, mean, variance)
        mean, variance = sites.mean, sites.variance
        if np.mean((mean - previous) ** 2 / (variance + 1e-300)) <= _STILL**2:
            break
    return sites


def _refine(
    sample: Sample, centre: Centre, evidence: Evidence, mean: Floats, variance: Floats
) -> Sites:
    precision = evidence.curvature / np.maximum(1 - evidence.curvature * variance, 1e-12)
    shift = evidence.slope * (1 + precision * variance) + precision * mean
    solution = centre.solve(precision * sample.copies, shift * sample.copies)
    others = np.maximum(1 - precision * solution.variance, 1e-12)
    mean = (solution.mean - solution.variance * shift) / others
    return Sites(precision, shift, others, mean, solution.variance / others, solution)


def _own(sites: Sites, evidence: Evidence) -> Floats:
    """What each row adds to the log evidence, beyond its site."""
    precision, shift, others, mean, variance, _ = sites
    pull = shift - precision * mean
    # The site's own integral against the other rows' centre, in a form free of cancellation.
    site = 0.5 * (np.log(others) + others * (mean * (shift + pull) + shift**2 * variance))
    # Sites that contradict each other inflate the evidence, so it is docked by their misfit.
    misfit = (pull * others - evidence.slope) ** 2 * variance / others
    return np.asarray(evidence.log - site - misfit)


def _evidence(
    sample: Sample, populations: Populations, mean: Floats, variance: Floats, cautious: bool = False
) -> Evidence:
    """Each row's evidence under each population. A cautious curvature cannot overshoot."""
    result = Evidence(*np.empty((3, *mean.shape)))
    for rows in blocks(mean.shape[1], len(populations.owner)):
        part = sample.take(rows)
        log, slope, curvature = part.likelihood.evidence(
            *part.priors(populations, mean[:, rows], variance[:, rows])
        )
        if len(populations.owner) > len(populations):
            share, log = populations.responsibility(log)
            curvature = populations.total(share * curvature)
            share *= slope
            own, slope = slope, populations.total(share)
            if not cautious:
                own *= share
                disagreement = populations.total(own) - slope**2
                curvature = np.maximum(curvature - disagreement, 0.05 * curvature)
        result.log[:, rows], result.slope[:, rows] = log, slope
        result.curvature[:, rows] = curvature
    return result
