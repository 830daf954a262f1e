import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse.stats.winner import correlated_winner_intervals, winner_intervals

Y, SE = np.array([2.1, 1.4, 0.3, -0.5, 1.0]), np.array([1, 0.8, 1.2, 0.5, 0.9])


def test_it_matches_the_multiple_inference_package():
    """Version 1.2.0: RankCondition(y, cov).fit(beta=0 or 0.01). Its hybrid is simulated."""
    found = winner_intervals(Y[None], SE[None])
    assert np.ravel(found.conditional) == pytest.approx([1.4669039, -2.3062533, 3.6384856])
    assert np.ravel(found.hybrid) == pytest.approx([1.47083, -0.87104, 3.68998], abs=1e-3)
    found = correlated_winner_intervals(Y, np.outer(SE, SE) * (0.4 + 0.6 * np.eye(5)))
    assert np.ravel(found.conditional) == pytest.approx([1.80643, -1.0084629, 3.7074826])
    assert np.ravel(found.hybrid) == pytest.approx([1.80874, -0.65513, 3.75597], abs=0.03)


@pytest.mark.parametrize(("lead", "shared"), [(0, 0), (2, 0), (1, 1.5)])
def test_the_intervals_cover_and_the_estimate_is_median_unbiased(lead, shared):
    rng = np.random.default_rng(0)
    truth, se = lead * np.eye(1, 10)[0], np.tile(np.linspace(0.5, 1.5, 10), (8000, 1))
    y = truth + se * rng.standard_normal(se.shape) + shared * rng.standard_normal((8000, 1))
    found, won = winner_intervals(y, se, 0.9, shared), truth[y.argmax(axis=1)]
    for interval in (found.conditional, found.hybrid):
        assert np.mean((interval.low < won) & (won < interval.high)) == pytest.approx(
            0.9, abs=0.015
        )
        assert np.mean(interval.estimate > won) == pytest.approx(0.5, abs=0.02)


def test_a_shared_error_is_a_covariance():
    short = winner_intervals(Y[None], SE[None], 0.9, 0.7).conditional
    full = correlated_winner_intervals(Y, np.diag(SE**2) + 0.49).conditional
    assert np.ravel(short) == pytest.approx(np.ravel(full))


@pytest.mark.parametrize("gap", [1e-3, 1e-7, 1e-11])
def test_a_near_tie_reaches_the_exponential_limit(gap):
    found = winner_intervals(np.array([[gap, 0.0]]), np.ones((1, 2)))
    limit = np.log([0.5, 0.05, 0.95]) / gap
    assert np.ravel(found.conditional) == pytest.approx(limit, rel=1e-3)
    assert np.abs(np.ravel(found.hybrid)).max() < 2.81


def test_a_tie_gets_the_simultaneous_interval():
    found = winner_intervals(np.array([[0.1 + 0.2, 0.3]]), np.ones((1, 2)))
    assert np.ravel(found.hybrid) == pytest.approx(0.3 + np.array([0, -1.94882, 1.94882]), abs=1e-4)
    assert np.array_equal(found.conditional, found.simultaneous)


@given(st.floats(-10, 4), st.sampled_from([0.5, 0.9, 0.999]), st.sampled_from([0, 1e-6, 1, 1e6]))
def test_ends_are_finite_and_in_order(log_gap, level, se):
    found = winner_intervals(np.array([[10**log_gap, 0, -1]]), np.array([[se, 1, 1.0]]), level)
    for estimate, low, high in (found.conditional, found.hybrid):
        assert -np.inf < low[0] <= estimate[0] <= high[0] < np.inf
