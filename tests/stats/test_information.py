"""The worth of a measurement, against a closed form and against the exact allocator."""

import numpy as np
import pytest
from scipy.stats import norm

from uncurse.stats.allocation import best_split
from uncurse.stats.information import best_values, worth_of_measuring


@pytest.mark.parametrize(("lead", "error"), [(0.0, 0.1), (0.5, 1.0), (0.3, 3.0)])
def test_a_choice_between_two_lines_has_the_normal_loss_integral(lead, error):
    slopes = lead + norm.ppf((np.arange(1000) + 0.5) / 1000)
    changes = np.tile([-1.0, 0, 1], (2, 1))
    curves = np.stack([slopes, 0 * slopes], axis=1)[..., None] * changes
    moves = 1 / np.hypot(1, error)
    expected = 2 * moves * (norm.pdf(lead / moves) - lead / moves * norm.sf(lead / moves))
    assert worth_of_measuring(changes, curves, slopes, error) == pytest.approx(expected, rel=0.08)


def test_the_dual_value_is_the_allocators_on_concave_curves():
    rng = np.random.default_rng(0)
    today = rng.uniform(1, 9, (5, 1))
    spends = today * np.linspace(0.7, 1.3, 5)
    curves = rng.uniform(1, 3, (10, 5, 1)) * np.sqrt(spends)
    for values, found in zip(curves, best_values(spends - today, curves), strict=True):
        split = best_split(spends, values, today.sum()).spend
        assert found == pytest.approx(sum(map(np.interp, split, spends, values)), rel=1e-6)
