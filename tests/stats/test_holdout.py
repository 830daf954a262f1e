import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from uncurse.stats import holdout


@pytest.mark.parametrize("right", [0, 1, 37, 99, 100])
def test_accuracy_gets_wilsons_interval(right):
    values = (np.arange(100) < right) * 1.0
    ours = holdout.rate_interval(
        values.mean(), holdout.precision(values), 100, stats.norm.isf(0.05)
    )
    theirs = stats.binomtest(right, 100).proportion_ci(0.9, "wilsoncc")
    assert ours == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize("looks", [1, 2, 10, 1000])
def test_the_multiplier_is_scheffes(looks):
    expected = np.sqrt(looks * stats.f.ppf(0.9, looks, 50))
    assert holdout.multiplier(0.9, 50, looks) == pytest.approx(expected)


@given(st.integers(1, 2000), st.integers(0, 100_000), st.floats(1, 1e8))
def test_every_look_widens_and_a_hidden_one_costs_less(shown, hidden, df):
    now, more = (holdout.multiplier(0.9, df, shown, hidden + extra) for extra in (0, 1))
    assert 0 < now <= more <= holdout.multiplier(0.9, df, shown + hidden + 1) < np.inf


def test_a_skewed_loss_is_covered():
    rng, errors = np.random.default_rng(0), holdout.multiplier(0.9, 99, 1)
    losses = rng.normal(size=(2000, 100)) ** 2
    ends = np.array([holdout.loss_interval(x.mean(), holdout.precision(x), errors) for x in losses])
    assert np.mean(ends[:, 1] < 1) < 0.07
    assert 0.89 < np.mean((ends[:, 0] < 1) & (ends[:, 1] > 1)) < 0.95


def test_copies_of_a_row_add_no_precision():
    values = np.random.default_rng(0).normal(size=30)
    copied = holdout.precision(np.repeat(values, 20), np.repeat(np.arange(30), 20))
    assert (copied.se, copied.df) == pytest.approx((stats.sem(values), 29))


def test_the_ladder_asks_more_of_later_submissions():
    gains = np.r_[np.ones(6), np.zeros(994)]
    assert holdout.climbs(gains, None, 2)
    assert not holdout.climbs(gains, None, 100)
    assert not holdout.climbs(np.zeros(1000), None, 2)
    assert not holdout.climbs(np.r_[1.0, np.zeros(999)], None, 2)


def test_a_few_batches_of_skewed_losses_are_covered():
    """Their sample skew alone covers 86%."""
    held = []
    for losses in np.random.default_rng(0).exponential(size=(1500, 5)):
        known = holdout.precision(losses)
        low, high = holdout.loss_interval(losses.mean(), known, holdout.multiplier(0.9, 4, 1))
        held.append(low <= 1 <= high)
    assert np.mean(held) > 0.89
