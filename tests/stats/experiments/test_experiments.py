import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr

from uncurse.stats.best_of_many import expected_winner
from uncurse.stats.experiments.hacking import Study, false_positives, regressions
from uncurse.stats.experiments.runs import Runs, mean, ratio
from uncurse.stats.experiments.schools import EIGHT_SCHOOLS
from uncurse.stats.experiments.winner import Candidates, winners
from uncurse.stats.pooling.normal import normal_hierarchies


@pytest.mark.parametrize(("spread", "correlation"), [(0, 0), (1, 0), (0.5, 0.7), (1, 1)])
def test_simulated_winners_agree_with_the_formula(spread, correlation):
    found = winners(Candidates(30, spread=spread, se=2, correlation=correlation), Runs(20_000))
    raw, truth = expected_winner(30, spread, 2, correlation)
    for name, expected in (("raw", raw), ("truth", truth), ("rerun", truth)):
        value, error = mean(found[name])
        assert abs(value - expected) <= 4 * error
    assert abs(found["estimate"].mean() - truth) < 0.2 * (raw - truth) + 0.05


def test_pooling_a_large_field_recovers_the_winners_truth():
    found = winners(Candidates(5000, mean=3, spread=1), Runs(200))
    expected = 3 + expected_winner(5000, 1, 1, 0).truth
    assert found["estimate"].mean() == pytest.approx(expected, abs=0.06)


def test_the_error_of_a_ratio_is_its_spread_between_seeds():
    rng = np.random.default_rng(0)
    claims = rng.poisson(rng.gamma(0.5, 6, (400, 2000)))
    value, error = ratio(rng.binomial(claims, rng.beta(2, 1, claims.shape)), claims)
    assert error.mean() == pytest.approx(value.std(), rel=0.06)


def test_pooled_claims_equal_a_plain_grid_over_mean_and_spread():
    se, seen = np.array(EIGHT_SCHOOLS), np.array([35.0, 8, -3, 7, -21, 1, 18, 12])
    centre, spread = np.mgrid[-150:150:1.0, 0.125:200:0.25][..., None]
    total = se**2 + spread**2
    weight = np.exp(-0.5 * ((seen - centre) ** 2 / total + np.log(total)).sum(axis=2))
    means, variances = centre + spread**2 / total * (seen - centre), se**2 * spread**2 / total
    greater = ndtr((means[..., 0] - means[..., 4]) / np.sqrt(variances[..., [0, 4]].sum(axis=2)))
    found = normal_hierarchies(seen[None], se).chance_greater(np.array([0]), np.array([4]))
    assert found[0, 0] == pytest.approx((weight * greater).sum() / weight.sum(), abs=5e-4)


@pytest.mark.parametrize("dummy", [False, True])
def test_the_regressions_are_least_squares(dummy):
    rng = np.random.default_rng(0)
    y, condition, gender = rng.normal(size=60), np.arange(60) % 3, rng.integers(2, size=60)
    cells = np.zeros((3, 2, 3, 1))
    for power in range(3):
        np.add.at(cells[power], (gender, condition, 0), y**power)
    _, t, df = regressions(cells, dummy, 4)
    for comparison, dropped in enumerate([2, 1, 0, None]):
        kept = condition != dropped
        x, g = condition[kept], gender[kept] - (0 if dummy else 0.5)
        design = np.column_stack([x**0, x, g, x * g])
        for model, (width, term) in enumerate([(2, 1), (3, 1), (4, 1), (4, 3)]):
            part = design[:, :width]
            slopes, squares, *_ = np.linalg.lstsq(part, y[kept])
            variance = np.linalg.inv(part.T @ part)[term, term] * squares[0] / (len(x) - width)
            assert_allclose(t[comparison, model], abs(slopes[term]) / variance**0.5)
            assert df[comparison, model] == len(x) - width


@pytest.mark.parametrize(("looks", "published"), [(2, 0.083), (5, 0.142)])
def test_optional_stopping_gives_the_rates_of_armitage(looks, published):
    found = false_positives(Study(n=40, extra=40, looks=looks), [{"stopping"}], Runs(10_000))
    assert found[:, 0, 2].mean() == pytest.approx(published, abs=0.011)
