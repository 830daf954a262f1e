import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from uncurse.errors import InputError
from uncurse.stats.psis import pareto_k_threshold, psis_loo, psis_weights


def log_normal(value, mean, variance):
    return -0.5 * ((value - mean) ** 2 / variance + np.log(2 * np.pi * variance))


def test_matches_r_loo():
    reference = json.loads((Path(__file__).parent / "reference/psis_loo.json").read_text())
    log_lik = np.array(reference["log_lik_by_observation"]).T
    found = psis_loo(log_lik)
    assert_allclose(found.pointwise, reference["pointwise_elpd"], atol=1e-10)
    assert_allclose(found.pointwise_p, reference["pointwise_p"], atol=1e-10)
    assert_allclose(found.pareto_k, reference["pareto_k"], atol=1e-10)
    assert_allclose(pareto_k_threshold(len(log_lik)), reference["k_threshold"])
    assert_allclose(found.se, np.sqrt(3) * np.std(reference["pointwise_elpd"], ddof=1))
    assert found.unreliable.tolist() == [False, False, True]


def test_agrees_with_exact_refits_leaving_out_one_or_two():
    rng = np.random.default_rng(0)
    data = rng.normal(size=20)
    log_lik = log_normal(data, rng.normal(data.mean(), 20**-0.5, (20_000, 1)), 1)
    one = log_normal(data, (data.sum() - data) / 19, 1 + 1 / 19)
    assert_allclose(psis_loo(log_lik).pointwise, one, atol=0.015)
    two = log_normal(data, (data.sum() - data - np.roll(data, 1)) / 18, 1 + 1 / 18)
    found = psis_loo(log_lik, log_ratios=-log_lik - np.roll(log_lik, 1, axis=1))
    assert_allclose(found.pointwise, two, atol=0.025)
    assert np.abs(one - found.pointwise).max() > 0.025


@pytest.mark.parametrize("shape", [0.2, 0.9, 3.0])
def test_recovers_a_known_tail(shape):
    log_ratios = shape * np.random.default_rng(1).exponential(size=(10_000, 30))
    assert_allclose(psis_weights(log_ratios).pareto_k.mean(), shape, rtol=0.06, atol=0.03)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([0.01, 1, 30, 1000]))
def test_all_routes_agree_and_nothing_underflows(seed, draws, scale):
    rng = np.random.default_rng(seed)
    log_lik = scale * rng.normal(size=(draws, 5))
    before = log_lik.copy()
    found, weights = psis_loo(log_lik), psis_weights(-log_lik)
    assert_allclose(logsumexp(weights.log_weights, axis=0), 0, atol=1e-10)
    assert_allclose(found.pointwise, logsumexp(weights.log_weights + log_lik, axis=0), atol=1e-9)
    assert_allclose(found.pointwise + found.pointwise_p, logsumexp(log_lik, 0, 1 / draws))
    assert_allclose(psis_loo(log_lik - 1500).pointwise, found.pointwise - 1500)
    assert (log_lik == before).all()
    assert scale < 30 or found.unreliable.all()


def test_six_draws_are_unavailable_with_a_reason():
    found = psis_loo(np.random.default_rng(0).normal(size=(6, 3)))
    assert np.isnan(found.pareto_k).all()
    assert found.unreliable.all()
    assert "6 draws" in found.reason


def test_a_constant_likelihood_is_exact():
    found = psis_loo(np.full((500, 2), -3.0))
    assert_allclose(found.pointwise, -3)
    assert not found.unreliable.any()


def test_bad_input_is_named():
    log_lik = np.zeros((50, 4))
    log_lik[9, 2] = -np.inf
    with pytest.raises(InputError, match="observation 3 is -inf in draw 10"):
        psis_loo(log_lik)
