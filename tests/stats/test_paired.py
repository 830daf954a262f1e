import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from uncurse.stats.paired import no_worse, paired_difference
from uncurse.stats.search.metrics import f1_values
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


@pytest.mark.parametrize("scores", [([1, 1, 1], [1, 1, 1]), ([0.2, 0.3, 0.7], [0.1, 0.2, 0.6])])
def test_an_even_difference_is_not_certain_on_any_scale(scores):
    new, old = np.array(scores, dtype=float)
    low, high = ends(paired_difference(new, old))
    assert low < 0 < high
    assert ends(paired_difference(100 * new, 100 * old)) == pytest.approx((100 * low, 100 * high))


def test_equal_predictions_bound_an_f1_by_a_few_positives():
    truth = (np.arange(10_000) < 100).astype(int)
    predicted = np.roll(truth, 20)
    values = f1_values(predicted, truth, 1)
    three_lost = f1_values(predicted * (np.arange(10_000) >= 23), truth, 1).mean() - values.mean()
    low, _ = ends(paired_difference(values, values, rarer=100))
    assert low == pytest.approx(three_lost, rel=0.3)
