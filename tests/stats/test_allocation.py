import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse.stats.allocation import best_split


@pytest.mark.parametrize("budget", [1, 1e6, 1e9])
def test_square_roots_split_the_same_at_any_budget(budget):
    spends = np.tile(np.linspace(0, budget, 2001), (2, 1))
    split = best_split(spends, np.array([[3], [4]]) * np.sqrt(spends), budget)
    np.testing.assert_allclose(split.spend / budget, [0.36, 0.64], atol=1e-3)
    assert split.gap <= 1e-5 * np.sqrt(budget)


@given(st.integers(0, 10_000), st.integers(0, 120))
def test_s_curves_against_brute_force(seed, steps):
    rng = np.random.default_rng(seed)
    spends = np.tile(np.linspace(0, 1, 41), (3, 1))
    height, middle, slope = rng.uniform([0.5, 0.1, 0.5], [2, 0.9, 8], (3, 3)).T[..., None]
    values = height * spends**slope / (spends**slope + middle**slope)
    i, j, k = np.indices((41, 41, 41))
    best = (values[0, i] + values[1, j] + values[2, k])[i + j + k == steps].max()
    split = best_split(spends, values, steps / 40)
    assert split.spend.sum() == pytest.approx(steps / 40)
    assert sum(map(np.interp, split.spend, spends, values)) == pytest.approx(best, abs=1e-5)
    assert split.gap < 1e-5


def test_a_fixed_item_and_a_useless_one_still_take_their_part():
    spends = np.linspace([2, 0, 0], [2, 1, 5], 11, axis=1)
    split = best_split(spends, spends * np.array([[1], [1], [0]]), 6)
    np.testing.assert_allclose(split.spend, [2, 1, 3])
