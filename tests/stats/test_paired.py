import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from uncurse.stats.paired import no_worse, paired_difference
from uncurse.stats.student import critical_value


def ends(difference, alpha=0.05):
    return difference.interval(float(critical_value(2 * alpha, difference.known.df)))


@pytest.mark.parametrize(("questions", "loss"), [(50, 0.02), (50, 0.06), (200, 0.02), (500, 0.01)])
def test_rare_losses_pass_no_more_often_than_stated(questions, loss):
    """Exactly, over every number of lost questions."""
    lost = np.arange(questions // 4)
    found = (paired_difference(1.0 * (np.arange(questions) >= k), np.ones(questions)) for k in lost)
    verdicts = np.array([no_worse(*ends(each), loss) for each in found])
    chances = stats.binom.pmf(lost, questions, loss)
    for wrong in (True, False):
        assert chances[verdicts == wrong].sum() <= 0.05


def test_clusters_that_move_together_keep_the_stated_rates():
    rng, clusters, verdicts = np.random.default_rng(0), np.repeat(np.arange(25), 8), []
    for _ in range(1500):
        shift = rng.normal(0, 0.15, 25)[clusters]
        old, new = rng.binomial(4, 0.5, 200), rng.binomial(4, np.clip(0.47 + shift, 0, 0.94))
        verdicts.append(no_worse(*ends(paired_difference(new / 4, old / 4, clusters)), 0.03))
    assert 0.025 < verdicts.count(True) / 1500 < 0.065
    assert 0.025 < verdicts.count(False) / 1500 < 0.065


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=3, max_size=30))
def test_the_p_value_agrees_with_the_interval_and_swapping_mirrors_it(pairs):
    new, old = np.array(pairs, dtype=float).T
    difference = paired_difference(new, old)
    low, high = ends(difference)
    assert ends(paired_difference(old, new)) == pytest.approx((-high, -low))
    if difference.known.se > 1e-9:
        assert difference.p_below(low) == pytest.approx(0.05)
