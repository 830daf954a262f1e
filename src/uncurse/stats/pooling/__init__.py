"""Partial pooling: noisy rows borrow strength from the population that they come from."""

import numpy as np
from numpy.typing import ArrayLike

from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.likelihoods import Counts, Estimates
from uncurse.stats.pooling.model import Population, fit_population
from uncurse.stats.pooling.posterior import Posterior, RowSummary

__all__ = ["Population", "Posterior", "RowSummary", "pool", "pool_counts"]


def pool(
    estimate: ArrayLike,
    se: ArrayLike,
    *,
    population: Population = "auto",
    covariates: Floats | None = None,
    follow_precision: bool | None = None,
) -> Posterior:
    """Pool finite estimates whose errors are independent. An error may be zero or infinite.

    `pool(estimate, se).summary(0.9)` has each row's `estimate`, `sd`, `low` and `high`, and
    `.learnt` says what was done. Fewer than three rows come back unpooled.
    """
    value, error = np.broadcast_arrays(np.asarray(estimate, float), np.asarray(se, float))
    return fit_population(
        Estimates.of(value, error),
        population,
        covariates=covariates,
        follow_precision=follow_precision,
    )


def pool_counts(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    population: Population = "auto",
    covariates: Floats | None = None,
    follow_precision: bool | None = None,
) -> Posterior:
    """Pool rates on the scale of log odds, under the binomial likelihood."""
    counts = Counts(*np.broadcast_arrays(np.asarray(successes, float), np.asarray(trials, float)))
    return fit_population(
        counts, population, covariates=covariates, follow_precision=follow_precision
    )
