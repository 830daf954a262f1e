"""The posterior of a submodel, projected from the reference draw by draw."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.multiverse.noise import CheckedClusters
from uncurse.stats.projection.problem import Problem, Reference
from uncurse.stats.projection.search import fit_logistic
from uncurse.stats.student import critical_value

_MOST_LOGISTIC_DRAWS = 500
_SEPARATED = 1e-3
"""A log-likelihood this near zero means that the classes are separated."""


@dataclass(frozen=True)
class Projected:
    coefficients: Floats
    """(draws, terms)"""
    sigma: Floats | None


def project_draws(problem: Problem, reference: Reference, terms: Ints) -> Projected:
    """Each draw's closest submodel on these terms, by Kullback-Leibler divergence.

    For a linear model that is least squares on the draw's predictor f, and what is missed joins the
    noise:

        beta = (X'X)^-1 X'f,    sigma^2 = the draw's sigma^2 + |f - X beta|^2 / n.

    For a logistic one it is maximum likelihood, with the draw's probabilities as the outcomes.
    """
    columns = problem.columns[terms]
    if reference.sigma is not None:
        solved = np.linalg.pinv(columns, rtol=1e-7)
        coefficients = reference.coefficients @ (reference.basis @ solved)
        kept = np.einsum("sa,sa->s", coefficients @ (columns @ columns.T), coefficients)
        missed = np.maximum(reference.squared_lengths - kept, 0) / len(problem.outcome)
        return Projected(coefficients, np.sqrt(reference.sigma**2 + missed))
    weights = np.ones(len(problem.outcome))
    centre = fit_logistic(columns, reference.means(), weights, np.zeros(len(terms)))[0]
    draws = reference.coefficients[:: -(-len(reference) // _MOST_LOGISTIC_DRAWS)]
    fits = [fit_logistic(columns, expit(draw @ reference.basis), weights, centre) for draw in draws]
    return Projected(np.array([coefficients for coefficients, _ in fits]), None)


def sandwich_widening(problem: Problem, terms: Ints, coefficients: Floats, level: float) -> Floats:
    """By term, how much wider than the model's own an interval must be, and at least 1.

    The model takes its noise as independent and even. This is the jackknife's interval over
    clusters or rows, over the model's, both for the submodel with these `coefficients`.
    """
    columns, rows = problem.columns[terms], len(problem.outcome)
    fitted = coefficients @ columns
    residuals = problem.outcome - (expit(fitted) if problem.logistic else fitted)
    noise = np.full(rows, max(residuals @ residuals / rows, 1e-30))
    weights = expit(fitted) * expit(-fitted) if problem.logistic else noise
    response = np.linalg.pinv((columns * weights) @ columns.T, hermitian=True) @ columns
    shares = response**2 * weights
    variance = np.maximum(shares.sum(axis=1), 1e-300)
    units = CheckedClusters(np.arange(rows) if problem.clusters is None else problem.clusters)
    robust, df = units.jackknife(response * residuals, shares / variance[:, None], nested=False)
    student = critical_value(1 - level, df) / critical_value(1 - level)
    return np.asarray(np.fmax(np.sqrt(robust / variance) * student, 1))


def plain_fit(problem: Problem, terms: Ints) -> Floats:
    """Maximum likelihood on the same terms, as if nobody had searched. NaN if there is none."""
    columns, outcome = problem.columns[terms], problem.outcome
    if not problem.logistic:
        return np.asarray(np.linalg.lstsq(columns.T, outcome, rcond=1e-7)[0])
    coefficients, fit = fit_logistic(columns, outcome, np.ones(len(outcome)), np.zeros(len(terms)))
    return np.full(len(terms), np.nan) if fit > -_SEPARATED else coefficients
