import numpy as np
import pytest
from scipy.special import expit, logsumexp

from uncurse.stats.projection.fit import Prior, _Chain, _model, fit_reference
from uncurse.stats.projection.gibbs import polya_gamma
from uncurse.stats.projection.problem import Problem


def small_problem(logistic, rows=30):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(3, rows))
    x[1] = 0.8 * x[0] + 0.6 * x[1]
    noise = rng.logistic(size=rows) if logistic else rng.normal(size=rows)
    y = (2 * x[0] + noise > 0) * 1.0 if logistic else 0.6 * x[0] + 0.8 * noise
    return Problem(np.vstack([np.ones(rows), x]), y, np.arange(1, 5), logistic)


@pytest.mark.parametrize("tilt", [0.01, 1.0, 3.0, -4.0, 15.0, 90.0])
def test_polya_gamma_has_the_known_moments(tilt):
    rng = np.random.default_rng(0)
    draws = np.array([polya_gamma(tilt, rng) for _ in range(8000)])
    variance = (np.sinh(tilt) - tilt) / (4 * tilt**3 * np.cosh(tilt / 2) ** 2)
    assert abs(draws.mean() - np.tanh(tilt / 2) / (2 * tilt)) < 4 * np.sqrt(variance / 8000)
    assert draws.var() == pytest.approx(variance, rel=0.1)


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("horseshoe", [True, False])
def test_the_posterior_is_that_of_weighted_draws_from_the_prior(logistic, horseshoe):
    problem, rng, count = small_problem(logistic), np.random.default_rng(1), 400_000
    model = _model(problem, Prior(horseshoe), np.ones(30, dtype=bool))
    overall = np.abs(rng.standard_cauchy((count, 1)))
    local = np.abs(rng.standard_cauchy((count, 3))) if horseshoe else 1.0
    deviation = (model.slab[1] ** -2 + (model.base * overall * local) ** -2.0) ** -0.5
    slopes = deviation * rng.normal(size=(count, 3))
    # The priors of the intercept and of sigma are as good as flat over these ranges.
    beta = np.column_stack([rng.uniform(-1, 1, count) * (1 + 2 * logistic), slopes])
    mean, sigma = beta @ problem.columns, rng.uniform(0.4, 1.6, count)
    if logistic:
        fit = -np.logaddexp(0, (1 - 2 * problem.outcome) * mean).sum(axis=1)
    else:
        fit = -((problem.outcome - mean) ** 2).sum(axis=1) / (2 * sigma**2) - 30 * np.log(sigma)
    weights = np.exp(fit - logsumexp(fit))
    expected = np.column_stack(
        [beta, beta**2, np.log(overall), np.ones(count) if logistic else sigma]
    )

    draws = _Chain(model, rng).run(20_000)[200:]
    found = np.column_stack([draws[:, :4], draws[:, :4] ** 2, np.log(draws[:, 4]), draws[:, 5]])
    assert (np.abs(found.mean(axis=0) - weights @ expected) <= 0.1 * found.std(axis=0) + 1e-9).all()


def test_intervals_cover_sparse_truths_with_more_terms_than_rows():
    rng, inside = np.random.default_rng(0), []
    for seed in range(4):
        x = np.vstack([np.ones(60), rng.normal(size=(80, 60))])
        truth = 0.6 * x[1] - 0.5 * x[2]
        problem = Problem(x, truth + 0.4 * rng.normal(size=60), np.arange(1, 82), False)
        draws = fit_reference(problem, Prior(), seed).reference.predictor(slice(None))
        low, high = np.quantile(draws, [0.05, 0.95], axis=0)
        inside.append((low < truth) & (truth < high))
    assert np.mean(inside) > 0.85


def test_a_separated_outcome_keeps_a_finite_posterior():
    x = np.linspace(-1.7, 1.7, 40)
    problem = Problem(
        np.vstack([np.ones(40), x, np.cos(9 * x)]), (x > 0) * 1.0, np.arange(1, 4), True
    )
    fit = fit_reference(problem, Prior(), 0)
    assert 2 < fit.reference.coefficients[:, 1].mean() < 8
    assert expit(fit.reference.predictor(slice(-1, None))).mean() > 0.98
