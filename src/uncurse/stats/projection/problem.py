"""A regression in standard units, and a reference model's draws for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.duplicates import column_blocks


@dataclass(frozen=True, eq=False)
class Problem:
    """The intercept and the controls come first, then each candidate's terms side by side."""

    columns: Floats
    """(terms, rows), each of about unit size."""
    outcome: Floats
    """Of about unit size, or 0 and 1 if `logistic`."""
    starts: Ints
    """Each candidate's first term, then the number of terms."""
    logistic: bool
    clusters: Ints | None = None
    """By row, numbered from 0: the rows that may depend on each other."""

    @property
    def units(self) -> int:
        """How many independent rows or clusters there are."""
        return len(self.outcome) if self.clusters is None else int(self.clusters.max()) + 1

    @property
    def fixed(self) -> int:
        """How many terms are in every submodel."""
        return int(self.starts[0])

    @property
    def candidates(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def squares(self) -> Floats:
        return self.columns**2

    @cached_property
    def wide(self) -> list[int]:
        """The candidates that have several terms."""
        return [int(candidate) for candidate in np.flatnonzero(np.diff(self.starts) > 1)]

    def terms(self, candidate: int) -> slice:
        return slice(self.starts[candidate], self.starts[candidate + 1])

    def kept_terms(self, candidates: Ints) -> Ints:
        """The terms of the submodel with these candidates."""
        return np.asarray(np.r_[(slice(0, self.fixed), *map(self.terms, candidates))], np.int64)


@dataclass(frozen=True, eq=False)
class Reference:
    """Draws of the linear predictor, kept as a product so that long tables stay small."""

    coefficients: Floats
    """(draws, factors)"""
    basis: Floats
    """(factors, rows)"""
    sigma: Floats | None
    """Draws of the noise's deviation; None for a logistic model."""

    def __len__(self) -> int:
        return len(self.coefficients)

    @classmethod
    def of_predictors(cls, predictors: Floats, sigma: Floats | None) -> "Reference":
        """From draws (draws, rows) of any model's linear predictor."""
        left, sizes, right = np.linalg.svd(predictors, full_matrices=False)
        kept = sizes >= 1e-10 * sizes[0]
        return cls(left[:, kept] * sizes[kept], right[kept], sigma)

    def with_inferred_noise(self, outcome: Floats, rng: np.random.Generator) -> "Reference":
        """With sigma drawn from each draw's residuals, as for normal noise."""
        crossed = self.coefficients @ (self.basis @ outcome)
        squares = np.maximum(self.squared_lengths - 2 * crossed + outcome @ outcome, 1e-10)
        return replace(self, sigma=np.sqrt(squares / rng.chisquare(len(outcome), len(self))))

    def predictor(self, rows: Ints | slice) -> Floats:
        """(draws, rows)"""
        return self.coefficients @ self.basis[:, rows]

    def blocks(self) -> Iterator[slice]:
        """Runs of rows whose draws fit in memory."""
        return column_blocks(len(self), self.basis.shape[1])

    def means(self, weights: Floats | None = None) -> Floats:
        """The expected outcome of every row, under each row of weights on the draws."""
        weights = np.full(len(self), 1 / len(self)) if weights is None else weights
        if self.sigma is not None:
            return weights @ self.coefficients @ self.basis
        parts = [weights @ expit(self.predictor(rows)) for rows in self.blocks()]
        return np.concatenate(parts, axis=-1)

    @cached_property
    def squared_lengths(self) -> Floats:
        """Each draw's sum of squares over all rows."""
        parts = [(self.predictor(rows) ** 2).sum(axis=1) for rows in self.blocks()]
        return np.asarray(np.sum(parts, axis=0))

    def log_densities(self, predictor: Floats, outcome: Floats) -> Floats:
        """Of each outcome under each draw of its predictor."""
        if self.sigma is None:
            return bernoulli_log_density(outcome, predictor)
        return normal_log_density(outcome - predictor, self.sigma[:, None] ** 2)


def normal_log_density(error: Floats, variance: Floats) -> Floats:
    return np.asarray(error * error * (-0.5 / variance) - 0.5 * np.log(2 * np.pi * variance))


def bernoulli_log_density(outcome: Floats, log_odds: Floats) -> Floats:
    """The outcome may be a probability, which gives the expected log density."""
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
    return np.asarray(outcome * log_odds - softplus)
