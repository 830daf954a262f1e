import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import nct, norm, t

from uncurse.stats.best_of_many import any_false_positive, expected_best, significant_winner


@pytest.mark.parametrize("correlation", [0, 0.01, 0.5, 0.999, 1])
def test_against_simulated_searches(correlation):
    rng = np.random.default_rng(0)
    errors = correlation**0.5 * rng.normal(size=(100_000, 1))
    errors = errors + (1 - correlation) ** 0.5 * rng.normal(size=(100_000, 12))
    best = errors.max(axis=1)
    assert expected_best(12, correlation) == pytest.approx(best.mean(), abs=0.01)
    false = (np.abs(errors) > 1.959964).any(axis=1).mean()
    assert any_false_positive(12, correlation, 0.05) == pytest.approx(false, abs=0.005)
    passed = 0.7 + best[0.7 + best > 1.959964]
    chance, mean = significant_winner(0.7, 12, correlation, 0.05)
    assert chance == pytest.approx(len(passed) / len(best), abs=0.005)
    assert mean == pytest.approx(passed.mean(), abs=0.012)


@pytest.mark.parametrize(("correlation", "df"), [(0, 2), (0, 8), (0.5, 4), (1, 20)])
def test_against_simulated_t_tests(correlation, df):
    rng = np.random.default_rng(0)
    best = 1.5 + correlation**0.5 * rng.normal(size=100_000)
    best += (1 - correlation) ** 0.5 * rng.normal(size=(100_000, 12)).max(axis=1)
    passed = best[best > t.isf(0.025, df) * np.sqrt(rng.chisquare(df, len(best)) / df)]
    chance, mean = significant_winner(1.5, 12, correlation, 0.05, df)
    assert chance == pytest.approx(len(passed) / len(best), abs=0.006)
    assert mean == pytest.approx(passed.mean(), abs=0.015)


@pytest.mark.parametrize("df", [1, 3, 30, 999, 1000])
@pytest.mark.parametrize("signal", [0, 2, 9])
def test_a_lone_t_test_has_the_noncentral_power(df, signal):
    power = nct.sf(t.isf(0.025, df), df, signal)
    assert significant_winner(signal, 1, 0.3, 0.05, df)[0] == pytest.approx(power, abs=3e-4)


@given(st.floats(0, 1), st.integers(0, 15), st.sampled_from([0.5, 0.05, 1e-8, 1e-30]))
def test_false_positives_lie_between_one_test_and_independent_tests(correlation, power, alpha):
    found = any_false_positive(10**power, correlation, alpha)
    assert alpha * (1 - 1e-6) <= found <= any_false_positive(10**power, 0, alpha) * (1 + 1e-6)


@given(st.floats(0, 1), st.floats(0, 8), st.sampled_from([0.05, 1e-30]))
def test_a_lone_candidate_is_a_truncated_normal(correlation, signal, alpha):
    need = norm.isf(alpha / 2) - signal
    expected = (norm.sf(need), signal + norm.pdf(need) / norm.sf(need))
    assert significant_winner(signal, 1, correlation, alpha) == pytest.approx(expected, 1e-6, 0)
