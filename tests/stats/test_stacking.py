import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from uncurse.errors import InputError
from uncurse.stats.stacking import stacking_weights

SMALL = np.log([[0.8, 0.2], [0.8, 0.2], [0.2, 0.8]])


def test_matches_the_reference():
    reference = json.loads((Path(__file__).parent / "reference/stacking.json").read_text())
    found = stacking_weights(np.array(reference["lpd"]))
    assert_allclose(found.weights, reference["weights"], atol=1e-9)
    assert_allclose(found.elpd, reference["objective"])


@pytest.mark.parametrize("shift", [0, -1500])
def test_known_optimum_without_underflow(shift):
    found = stacking_weights(SMALL + shift)
    assert_allclose(found.weights, [7 / 9, 2 / 9])
    assert found.gap < 1e-9


def test_copies_share_their_weight():
    assert_allclose(stacking_weights(SMALL[:, [0, 1, 0]]).weights, [7 / 18, 2 / 9, 7 / 18])
    assert_allclose(stacking_weights(SMALL[:, [0, 0]]).weights, 0.5)


def test_a_model_needed_for_one_observation_keeps_its_share():
    pointwise = np.tile([0, -np.inf], (1000, 1))
    pointwise[0] = -np.inf, 0
    assert_allclose(stacking_weights(pointwise).weights, [0.999, 0.001])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(0, 999),
    st.integers(1, 120),
    st.integers(1, 80),
    st.sampled_from([1e-7, 1e-3, 0.1, 3, 500]),
    st.sampled_from([1, 3, 100]),
)
def test_is_certified_and_never_beaten_by_em(seed, observations, models, scale, rank):
    rng = np.random.default_rng(seed)
    pointwise = scale * rng.standard_t(3, (observations, rank)) @ rng.normal(size=(rank, models))
    pointwise -= pointwise.max(axis=1, keepdims=True)
    found = stacking_weights(pointwise)
    density, weights = np.exp(pointwise), np.full(models, 1 / models)
    for _ in range(200):
        weights *= (1 / (density @ weights)) @ density / observations
    assert found.certified
    assert found.weights.min() >= 0
    assert_allclose(found.weights.sum(), 1)
    assert np.log(density @ weights).sum() <= found.elpd + found.gap + 1e-10


@pytest.mark.parametrize(
    ("row", "message"),
    [([0, np.nan], "observation 2 under model 2"), ([-np.inf, -np.inf], "observation 2 a density")],
)
def test_bad_densities_are_named(row, message):
    with pytest.raises(InputError, match=message):
        stacking_weights(np.array([[0, 0], row]))
