import numpy as np
import pytest

from uncurse.stats.model_search import audit_search, mixture_summary


def scores(seed=0):
    return np.random.default_rng(seed).normal(-1, 0.5, (200, 10))


def test_equal_models_have_no_clear_winner():
    search = audit_search(scores())
    assert search.luck.p > 0.1
    assert (search.p_best > 0.1).sum() >= 8


def test_a_better_model_is_found_and_its_lead_has_the_paired_error():
    pointwise = scores()
    pointwise[:, 3] += 1
    search = audit_search(pointwise)
    differences = pointwise[:, [3]] - pointwise
    assert np.flatnonzero(search.p_best > 0.1).tolist() == [3]
    np.testing.assert_allclose(search.behind, differences.sum(axis=0))
    np.testing.assert_allclose(search.behind_se, 200**0.5 * differences.std(axis=0), rtol=0.1)


def test_copies_share_their_weight_and_tiny_densities_change_nothing():
    pointwise = scores()[:, [0, 0, 1]] + [0.3, 0.3, 0]
    search = audit_search(pointwise)
    assert search.stacking.weights[0] == pytest.approx(search.stacking.weights[1])
    assert (search.p_best[:2] == 1).all()
    lower = audit_search(pointwise - 1500).stacking.weights
    np.testing.assert_allclose(lower, search.stacking.weights, atol=1e-6)


def test_a_mixture_of_two_uniforms():
    draws = np.linspace([0, 10, 99], [1, 11, 99], 1000, axis=1)[..., None]
    found = mixture_summary(draws, np.array([0.75, 0.25, 0]), 0.9)
    np.testing.assert_allclose(np.ravel(found), [3, 0.05 / 0.75, 10.8], atol=2e-3)
