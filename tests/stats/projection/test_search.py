import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from scipy.stats import norm

from uncurse.stats.projection.folds import refitted, reweighted, split
from uncurse.stats.projection.posterior import project_draws
from uncurse.stats.projection.problem import Problem, Reference
from uncurse.stats.projection.search import forward_search
from uncurse.stats.projection.selection import luck_tolerance
from uncurse.stats.projection.validation import validate

STARTS = np.array([2, 3, 6, 7, 9, 10])


def example(seed, logistic=False, rows=40):
    rng = np.random.default_rng(seed)
    columns = np.vstack([np.ones(rows), rng.normal(size=(9, rows)) + 0.7 * rng.normal(size=rows)])
    draws = rng.normal(0, 0.5, 10) + rng.normal(0, 0.1, (60, 10))
    reference = Reference(draws, columns, None if logistic else rng.uniform(0.8, 1.2, 60))
    mean = reference.means()
    outcome = (rng.random(rows) < mean) * 1.0 if logistic else mean + rng.normal(size=rows)
    return Problem(columns, outcome, STARTS, logistic), reference


def slow_projection(columns, target, logistic):
    if not logistic:
        solved = np.linalg.lstsq(columns.T, target)[0]
        return solved, ((target - solved @ columns) ** 2).sum()

    def loss(beta):
        mean = beta @ columns
        return (np.logaddexp(0, mean) - target * mean).sum(), columns @ (expit(mean) - target)

    best = minimize(loss, np.zeros(len(columns)), jac=True, tol=1e-10)
    return best.x, best.fun


def slow_order(problem, target, train):
    order = []
    for _ in range(problem.candidates):
        losses = {
            each: slow_projection(
                problem.columns[problem.kept_terms([*order, each])][:, train],
                target[train],
                problem.logistic,
            )[1]
            for each in range(problem.candidates)
            if each not in order
        }
        order.append(min(losses, key=losses.get))
    return order


@pytest.mark.parametrize("logistic", [False, True])
@given(st.integers(0, 10_000))
def test_the_search_is_the_obvious_one(logistic, seed):
    problem, reference = example(seed, logistic)
    target, test = reference.means(), np.arange(5)
    path = forward_search(problem, target, test, 5)
    assert list(path.order) == slow_order(problem, target, slice(5, None))
    columns = problem.columns[problem.kept_terms(path.order[:2])]
    solved = slow_projection(columns[:, 5:], target[5:], logistic)[0]
    np.testing.assert_allclose(path.fitted[2], solved @ columns[:, :5], atol=2e-3)


def test_held_out_scores_are_those_of_projecting_each_draw():
    problem, reference = example(1)
    tests = split(problem, 4, 1, np.random.default_rng(0))
    folds = reweighted(problem, reference, tests)
    found = validate(problem, reference.means(), folds, 3)
    for fold, order in zip(folds, found.orders, strict=True):
        train = np.setdiff1d(np.arange(40), fold.test)
        columns = problem.columns[problem.kept_terms(order[:2])]
        densities = []
        for mean, sigma in zip(reference.predictor(train), reference.sigma, strict=True):
            solved, missed = slow_projection(columns[:, train], mean, False)
            spread = np.sqrt(sigma**2 + missed / len(train))
            errors = (problem.outcome - solved @ columns)[fold.test]
            densities.append(norm.logpdf(errors, scale=spread))
        expected = logsumexp(densities + fold.log_weights[:, None], axis=0)
        np.testing.assert_allclose(found.searched.log_density[2, fold.test], expected)


def test_the_full_size_is_the_reference_and_every_fold_holds_every_candidate():
    problem, reference = example(2)
    tests = split(problem, 5, 2, np.random.default_rng(0))
    found = validate(problem, reference.means(), [refitted(t, reference) for t in tests], 5)
    np.testing.assert_allclose(found.searched.log_density[-1], found.reference.log_density)
    assert found.shortfall.acceptable(0)[-1]
    np.testing.assert_allclose(found.entry_shares(5).sum(axis=0), np.arange(6))


@pytest.mark.parametrize("logistic", [False, True])
def test_projected_draws_are_each_draws_closest_submodel(logistic):
    problem, reference = example(3, logistic)
    terms = np.array([0, 1, 6, 9])
    mean = reference.predictor(slice(None))[7]
    solved, _ = slow_projection(problem.columns[terms], expit(mean) if logistic else mean, logistic)
    found = project_draws(problem, reference, terms).coefficients[7]
    np.testing.assert_allclose(found, solved, atol=1e-4)


@given(st.integers(10, 90), st.integers(2, 12), st.integers(1, 3))
def test_folds_cover_every_row_and_share_out_a_rare_class(rows, count, repeats):
    outcome = (np.arange(rows) % 5 == 0) * 1.0
    tests = split(
        Problem(outcome[None], outcome, np.array([1]), False),
        count,
        repeats,
        np.random.default_rng(0),
    )
    assert set(np.bincount(np.concatenate(tests))) == {repeats if count < rows else 1}
    assert np.ptp([outcome[test].sum() for test in tests]) <= 2


def test_the_tolerance_is_what_the_luckiest_candidate_seldom_gains():
    gains = np.random.default_rng(0).normal(size=(20_000, 50)) ** 2 / 2
    assert np.mean(gains.max(axis=1) > luck_tolerance(50)) == pytest.approx(0.05, abs=0.007)
