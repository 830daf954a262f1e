import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logsumexp, ndtr

from uncurse.stats.pooling import pool, pool_counts
from uncurse.stats.pooling.correlated import fit_correlated
from uncurse.stats.pooling.grouped import fit_groups
from uncurse.stats.pooling.likelihoods import Counts, Estimates
from uncurse.stats.pooling.normal import normal_hierarchies
from uncurse.stats.pooling.populations import HEAVY
from uncurse.stats.pooling.variances import moderated_variances

SCHOOLS = np.array([28, 8, -3, 7, -1, 1, 18, 12.0])
ERRORS = np.array([15, 10, 16, 11, 9, 11, 10, 18.0])


def dense_normal(y, covariance, design):
    """The normal model with flat priors, by plain matrix algebra on a fine grid of spreads."""
    logs, means, covariances = [], [], []
    for tau in np.geomspace(1e-3, 3000, 400):
        inverse = np.linalg.inv(covariance + tau**2 * np.eye(len(y)))
        information = design.T @ inverse @ design
        residual = inverse - inverse @ design @ np.linalg.solve(information, design.T @ inverse)
        determinants = np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(information)[1]
        logs.append(np.log(tau) + (determinants - y @ residual @ y) / 2)
        means.append(y - covariance @ residual @ y)
        covariances.append(covariance - covariance @ residual @ covariance)
    return np.exp(logs - logsumexp(logs)), np.array(means), np.array(covariances)


def assert_matches(summary, weight, means, covariances, tolerance=0.01):
    sd = np.sqrt(np.einsum("tii->ti", covariances))
    assert summary.estimate == pytest.approx(weight @ means, abs=tolerance)
    assert weight @ ndtr((summary.low - means) / sd) == pytest.approx(0.05, abs=tolerance / 10)
    assert weight @ ndtr((summary.high - means) / sd) == pytest.approx(0.95, abs=tolerance / 10)
    assert summary.wrong_sign == pytest.approx(weight @ ndtr(-means / sd), abs=tolerance / 5)


def test_the_normal_model_matches_dense_algebra():
    summary = pool(SCHOOLS, ERRORS, population="normal").summary()
    assert_matches(summary, *dense_normal(SCHOOLS, np.diag(ERRORS**2), np.ones((8, 1))))


def test_covariates_match_dense_algebra():
    x = np.array([3, 1, 0, 2, 1, 0, 2, 1.0])
    summary = pool(SCHOOLS + 9, ERRORS, population="normal", covariates=x[:, None]).summary()
    design = np.column_stack([np.ones(8), x])
    assert_matches(summary, *dense_normal(SCHOOLS + 9, np.diag(ERRORS**2), design))


def test_correlated_errors_match_dense_algebra():
    lags = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    covariance = np.outer(ERRORS, ERRORS) * 0.7**lags
    weight, means, covariances = dense_normal(SCHOOLS + 9, covariance, np.ones((8, 1)))
    posterior = fit_correlated(SCHOOLS + 9, covariance)
    assert_matches(posterior.summary(), weight, means, covariances)
    draws = posterior.draw(np.arange(8)[None], 40_000, np.random.default_rng(0))[:, 0]
    total = np.tensordot(weight, covariances, 1) + np.cov(means.T, aweights=weight, bias=True)
    assert np.cov(draws.T) == pytest.approx(total, abs=0.03 * total.max())


def test_many_data_sets_at_once_match_dense_algebra():
    weight, means, covariances = dense_normal(SCHOOLS, np.diag(ERRORS**2), np.ones((8, 1)))
    fits = normal_hierarchies(np.stack([SCHOOLS, -SCHOOLS]), ERRORS)
    assert fits.means()[0] == pytest.approx(weight @ means, abs=0.01)
    sd = np.sqrt(covariances[:, 0, 0] + covariances[:, 4, 4] - 2 * covariances[:, 0, 4])
    chance = weight @ ndtr((means[:, 0] - means[:, 4]) / sd)
    found = fits.chance_greater(np.array([0]), np.array([4]))[:, 0]
    assert found == pytest.approx([chance, 1 - chance], abs=1e-3)


def test_heavy_tails_match_a_grid_over_centre_and_scale():
    y = np.array([0.3, -1.2, 0.8, 2.1, -0.4, 0.1, 1.5, -2.0, 0.6, 7.0])
    usual, reach = max(1.5 * np.median(np.abs(y - np.median(y))), 1), np.ptp([np.median(y), 7])
    scale, centre = np.geomspace(0.01, 40, 200), np.linspace(-6, 6, 241)
    sd = np.outer(scale, HEAVY.widths)
    sd[:, -1] = np.maximum(sd[:, -1], reach)
    variance, gap = sd[:, None, None] ** 2 + 1, (y - centre[:, None])[:, :, None]
    density = HEAVY.weights * np.exp(-(gap**2) / variance / 2) / np.sqrt(variance)
    means = y - (density * gap / variance).sum(axis=3) / density.sum(axis=3)
    x = scale / (usual * HEAVY.reach)
    weight = density.sum(axis=3).prod(axis=2) * (x**3 / (1 + x**2) ** 2)[:, None]
    exact = np.tensordot(weight / weight.sum(), means, 2)
    assert pool(y, 1, population="heavy").summary().estimate == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (0, 1000), (1, 10), (10, 10), (300, 1000)])
@pytest.mark.parametrize("sd", [0.05, 0.7, 2.0])
def test_one_binomial_row_matches_numerical_integration(hits, trials, sd):
    x = np.linspace(-20, 15, 70_001)
    log = hits * x - trials * np.logaddexp(0, x) - ((x + 2) / sd) ** 2 / 2
    weight = np.exp(log - logsumexp(log))
    counts = Counts(np.array([hits], float), np.array([trials], float))
    evidence, update = counts.update(np.array([[-2.0]]), np.array([[sd**2]]))
    exact = logsumexp(log) + np.log((x[1] - x[0]) / sd / np.sqrt(2 * np.pi))
    assert evidence[0, 0] == pytest.approx(exact, abs=0.005)
    assert update.moments()[0][0, 0] == pytest.approx(weight @ expit(x), rel=0.02)
    for chance in (0.05, 0.95):
        point = np.interp([chance], np.cumsum(weight) - weight / 2, x)
        assert ndtr(update.score(point, slice(None))[0][0, 0]) == pytest.approx(chance, abs=0.005)


def test_rare_counts_are_covered_and_unbiased():
    rng = np.random.default_rng(0)
    rate = expit(-6 + 0.7 * rng.standard_normal(6000))
    hits = rng.binomial(300, rate)
    summary = pool_counts(hits, 300).summary()
    assert np.mean(hits == 0) > 0.4
    assert summary.estimate.mean() == pytest.approx(hits.mean() / 300, rel=0.01)
    assert 0.86 < np.mean((summary.low < rate) & (rate < summary.high)) < 0.94


@pytest.mark.parametrize("outlier", [12, 1e3, 1e6])
def test_an_outlier_is_not_crushed_and_does_not_stop_the_pooling(outlier):
    rng, errors = np.random.default_rng(1), []
    for _ in range(20):
        truth = rng.standard_normal(50)
        estimate = pool(np.append(truth + rng.standard_normal(50), outlier), 1).summary().estimate
        assert estimate[-1] == pytest.approx(outlier, abs=0.5)
        errors.append((estimate[:-1] - truth) ** 2)
    # Raw values give 1, and knowing the population gives 0.5.
    assert np.mean(errors) < 0.65


def test_well_separated_rows_are_not_called_mostly_equal():
    learnt = pool(np.arange(10) * 100.0, 1).learnt
    assert learnt.families["normal"] > 0.5
    assert learnt.trend == "none"


@pytest.mark.parametrize("rows", [800, 30_000])
def test_a_lumpy_population_is_learnt(rows):
    rng = np.random.default_rng(2)
    truth = np.where(rng.random(rows) < 0.3, 4.0, 0.0)
    y = truth + rng.standard_normal(rows)
    oracle = 4 * expit(np.log(0.3 / 0.7) + 4 * (y - 2))
    posterior = pool(y, 1)
    assert posterior.learnt.families["mixture"] > 0.99
    error = np.mean((posterior.summary().estimate - truth) ** 2)
    assert error < 1.3 * np.mean((oracle - truth) ** 2) < 0.5


def test_a_lumpy_population_does_not_pass_for_a_dependence_on_precision():
    rng = np.random.default_rng(9)
    for _ in range(6):
        se = rng.uniform(0.5, 1.5, 1000)
        y = 3.0 * (rng.random(1000) < 0.1) + se * rng.standard_normal(1000)
        assert pool(y, se).learnt.power == 0


def test_a_large_input_gets_the_answer_of_its_known_population():
    rng = np.random.default_rng(3)
    se, x = rng.uniform(0.5, 2, 40_000), rng.standard_normal(40_000)
    y = 5 + x + rng.standard_normal(40_000) + se * rng.standard_normal(40_000)
    summary = pool(y, se, covariates=x[:, None]).summary()
    assert np.abs(summary.estimate - (5 + x + (y - 5 - x) / (1 + se**2))).mean() < 0.02
    assert np.median(summary.sd * np.sqrt(1 + se**2) / se) == pytest.approx(1, abs=0.02)


def test_noisy_rows_are_pulled_towards_rows_like_themselves():
    rng = np.random.default_rng(4)
    se = np.exp(rng.uniform(-1.5, 1, 300))
    truth = -1.5 * np.log(se) + 0.3 * rng.standard_normal(300)
    y = truth + se * rng.standard_normal(300)
    errors = [
        np.mean((pool(y, se, follow_precision=follow).summary().estimate - truth) ** 2)
        for follow in (None, False)
    ]
    assert errors[0] < 0.1 < 0.5 < errors[1]


def test_errors_computed_from_rates_do_not_stop_the_shrinkage():
    rng = np.random.default_rng(5)
    trials = rng.integers(400, 600, 200)
    rate = rng.binomial(trials, 0.05) / trials
    se = np.sqrt(rate * (1 - rate) / trials).round(4)
    assert pool(rate, se).summary().estimate.std() < 0.4 * rate.std()


@pytest.mark.parametrize("population", ["normal", "heavy", "sparse"])
def test_the_winners_interval_covers(population):
    rng, covered, raw = np.random.default_rng(6), [], []
    for _ in range(250):
        truth = {
            "normal": rng.standard_normal(20),
            "heavy": 0.7 * rng.standard_t(3, 20),
            "sparse": rng.normal(0, 3, 20) * (rng.random(20) < 0.1),
        }[population]
        y = truth + rng.standard_normal(20)
        best = y.argmax()
        summary = pool(y, 1).summary(rows=np.array([best]))
        covered.append(summary.low[0] < truth[best] < summary.high[0])
        raw.append(abs(y[best] - truth[best]) < 1.645)
    assert np.mean(raw) < 0.8 < 0.85 < np.mean(covered) < 0.96


def test_groups_share_what_they_learn_about_the_spread():
    rng = np.random.default_rng(7)
    group, x = rng.permutation(np.repeat(np.arange(1500), 4)), rng.standard_normal(6000)
    spread = np.exp(rng.normal(-0.5, 0.7, 1500))
    truth = rng.normal(0, 10, 1500)[group] + 2 * x + spread[group] * rng.standard_normal(6000)
    y = truth + rng.standard_normal(6000)
    summary = fit_groups(Estimates.of(y, np.ones(6000)), group, covariates=x[:, None]).summary()
    assert np.mean((summary.low < truth) & (truth < summary.high)) == pytest.approx(0.9, abs=0.02)
    assert np.mean((summary.estimate - truth) ** 2) < 0.62


def test_moderated_variances_beat_each_cells_own():
    rng = np.random.default_rng(8)
    true = 8 / rng.chisquare(8, 3000)
    own = true * rng.chisquare(2, 3000) / 2
    moderated = moderated_variances(np.sqrt(own), np.full(3000, 3.0))
    assert moderated == pytest.approx((8 + 2 * own) / 8, rel=0.15)
    assert moderated_variances(np.array([1.0, 5]), np.array([1e4, 1e4])) == pytest.approx(
        [1, 25], rel=0.01
    )


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(3, 30), st.sampled_from([1e-9, -1.0, 1e9]))
def test_units_direction_and_order_do_not_matter(seed, rows, unit):
    rng = np.random.default_rng(seed)
    y, se, order = 2 * rng.standard_normal(rows), rng.uniform(0.3, 3, rows), rng.permutation(rows)
    plain = pool(y, se, follow_precision=False).summary()
    changed = pool((y[order] + 50) * unit, se[order] * abs(unit), follow_precision=False).summary()
    assert changed.estimate / unit - 50 == pytest.approx(plain.estimate[order], abs=1e-5)
    assert np.all(plain.low < plain.high)
    assert np.all((y.min() <= plain.estimate) & (plain.estimate <= y.max()))


def test_a_skewed_winner_is_shrunk_as_under_its_true_population():
    # Far out in an exponential population, the exact posterior mean is y - se^2 / scale.
    rng, misses = np.random.default_rng(0), []
    for _ in range(25):
        y = rng.normal(rng.exponential(1, 1000))
        best = y.argmax(keepdims=True)
        misses.append(pool(y, 1.0).summary(rows=best).estimate - (y[best] - 1))
    assert np.sqrt(np.mean(np.square(misses))) < 0.45
