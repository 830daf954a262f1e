import tracemalloc
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from uncurse.stats import arrangements
from uncurse.stats.arrangements import Relabellings, SignFlips
from uncurse.stats.max_t import Settings, cleanly_less, one_sample, two_groups
from uncurse.stats.skewed_means import symmetric_t
from uncurse.stats.t_scores import ranks

TURN = {"two-sided": np.abs, "greater": np.positive, "less": np.negative}


def slow_step_down(observed, null, alternative):
    observed, null = TURN[alternative](observed), TURN[alternative](np.array(null))
    p = (null >= observed - 1e-9).mean(axis=0)
    steps = [(null[:, observed <= t + 1e-9].max(axis=1) >= t - 1e-9).mean() for t in observed]
    return p, [np.array(steps)[observed >= t - 1e-9].max() for t in observed]


def slow_t(values, treated, welch):
    first, second = values[treated], values[~treated]
    n, m = (~np.isnan(first)).sum(axis=0), (~np.isnan(second)).sum(axis=0)
    a, b = np.nanvar(first, axis=0, ddof=1), np.nanvar(second, axis=0, ddof=1)
    pooled = ((n - 1) * a + (m - 1) * b) / (n + m - 2) * (1 / n + 1 / m)
    gap = np.nanmean(first, axis=0) - np.nanmean(second, axis=0)
    return gap / np.sqrt(a / n + b / m if welch else pooled)


def sample(rows, columns, gaps=False):
    rng = np.random.default_rng(rows)
    values = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    values[:3] += np.linspace(-4, 4, columns)
    if gaps:
        values[[0, 4, 7], [1, 2, 5]] = np.nan
    return values


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("size", [3, 4, 5])
@pytest.mark.parametrize("statistic", ["welch", "student", "rank"])
@pytest.mark.parametrize("alternative", TURN)
def test_two_groups_equal_slow_enumeration(alternative, statistic, size, gaps, monkeypatch):
    monkeypatch.setattr("uncurse.stats.max_t._BLOCK_VALUES", 512)
    values, treated = sample(8, 40, gaps), np.arange(8) < size
    found = two_groups(values, treated, Settings(alternative=alternative, statistic=statistic))
    assert_allclose(found.difference, np.nanmean(values[:size], 0) - np.nanmean(values[size:], 0))
    if statistic == "rank":
        values = values.argsort(axis=0).argsort(axis=0) + 0 * values
    masks = [np.isin(np.arange(8), rows) for rows in combinations(range(8), size)]
    null = [slow_t(values, mask, statistic == "welch") for mask in masks]
    assert found.exact and len(found.maxima) == len(masks)
    assert_allclose(found.statistic, null[0], atol=1e-9)
    assert_allclose([found.p, found.adjusted], slow_step_down(null[0], null, alternative))
    assert_allclose(np.sort(found.maxima), np.sort(TURN[alternative](null).max(axis=1)), atol=1e-9)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("alternative", TURN)
def test_one_sample_equals_slow_enumeration(alternative, gaps):
    values = sample(8, 150, gaps)
    found = one_sample(values, Settings(alternative=alternative))
    flipped = np.array(list(product([1, -1], repeat=8)))[:, :, None] * values
    count = (~np.isnan(values)).sum(axis=0)
    null = np.nanmean(flipped, axis=1) / np.nanstd(flipped, axis=1, ddof=1) * count**0.5
    lessened = symmetric_t(values.T, one_sided=alternative != "two-sided")
    observed = np.where(np.isnan(lessened), null[0], lessened)
    assert (np.abs(observed) <= np.abs(null[0])).all()
    assert_allclose([found.statistic, found.tested], [null[0], observed])
    assert_allclose([found.p, found.adjusted], slow_step_down(observed, null, alternative))


def test_ranks_give_the_wilcoxon_tests():
    values, settings = sample(12, 3), Settings(statistic="rank")
    assert_allclose(one_sample(values, settings).p, stats.wilcoxon(values, method="exact").pvalue)
    exact = stats.mannwhitneyu(values[:5], values[5:], method="exact").pvalue
    assert_allclose(two_groups(values, np.arange(12) < 5, settings).p, exact)
    assert_array_equal(ranks(values.round()), stats.rankdata(values.round(), axis=1))


def test_strata_are_kept_and_their_levels_do_not_count():
    strata = np.array([0, 1, 0, 1, 0, 1, 0, 1, 1])
    treated, values = np.array([1, 0, 1, 0, 1, 1, 0, 0, 0], bool), sample(9, 6)
    found = two_groups(
        values + 100 * strata[:, None], treated, Settings(statistic="student"), strata
    )
    centred = values - np.array([values[strata == s].mean(axis=0) for s in strata])
    masks = [np.isin(np.arange(9), rows) for rows in combinations(range(9), 4)]
    null = [slow_t(centred, mask, False) for mask in masks if mask[strata == 0].sum() == 3]
    expected = slow_step_down(slow_t(centred, treated, False), null, "two-sided")
    assert_allclose([found.p, found.adjusted], expected)
    design = np.column_stack([treated, strata, 1 - strata])
    assert_allclose(found.difference, np.linalg.lstsq(design, values)[0][0])


@pytest.mark.parametrize("offset", [0, 1e3, 1e9])
def test_ties_count_despite_rounding(offset):
    values = offset + np.array([[0.1], [0.2], [0.3], [0]])
    for alternative in ("greater", "less"):
        assert two_groups(values, np.arange(4) < 2, Settings(alternative=alternative)).p == 4 / 6
    assert cleanly_less(values[2], values[0]) == cleanly_less(values[1], values[3])


def test_copies_and_constants_cost_nothing():
    values, treated = sample(30, 3)[:, :1], np.arange(30) < 12
    alone = two_groups(values, treated, Settings(999))
    padded = two_groups(np.hstack([*[values] * 20, 0 * values + 0.1]), treated, Settings(999))
    assert_array_equal(padded.adjusted, [*[alone.p[0]] * 20, 1])
    assert np.isnan(padded.statistic[-1])


def test_a_perfect_split_is_infinite_and_its_p_is_not_zero():
    treated = np.arange(40) < 15
    found = two_groups(0.3 * treated[:, None], treated, Settings(999))
    assert (found.statistic, found.p, found.exact) == (np.inf, 1 / 1000, False)


@given(st.integers(-200, 200), st.integers(1, 3))
def test_units_and_threads_change_nothing(power, threads):
    values, treated = sample(20, 5), np.arange(20) < 8
    changed = two_groups(values * 10.0**power, treated, Settings(1100, threads=threads))
    assert_array_equal(changed.adjusted, two_groups(values, treated, Settings(1100)).adjusted)


@pytest.mark.parametrize("large", [2, 2048])
def test_random_arrangements_are_uniform(large, monkeypatch):
    monkeypatch.setattr(arrangements, "_LARGE_STRATUM", large)
    marked, strata = np.array([1, 0, 1, 0, 0, 1, 0], bool), np.array([1, 0, 1, 1, 0, 0, 1])
    for scheme in (Relabellings(marked, strata), SignFlips(4)):
        seen, counts = np.unique(
            scheme.drawn(5000, np.random.default_rng(0)), axis=0, return_counts=True
        )
        assert_array_equal(seen, np.unique(scheme.listed(np.arange(scheme.total)), axis=0))
        assert len(seen) == scheme.total
        assert stats.chisquare(counts).pvalue > 0.001


def test_the_family_wise_rate_holds_for_correlated_skewed_outcomes():
    rng, treated = np.random.default_rng(0), np.arange(24) < 9
    runs = np.exp(rng.normal(size=(600, 24, 10)) + rng.normal(size=(600, 24, 1)))
    least = [
        two_groups(v, treated, Settings(99, seed=s)).adjusted.min() for s, v in enumerate(runs)
    ]
    assert np.mean(np.array(least) <= 0.1) == pytest.approx(0.1, abs=0.035)


def test_memory_does_not_grow_with_outcomes_times_permutations():
    tracemalloc.start()
    two_groups(sample(30, 1000), np.arange(30) < 12, Settings(20_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16e6


def test_strata_of_two_give_the_paired_test(monkeypatch):
    monkeypatch.setattr("uncurse.stats.max_t.symmetric_t", lambda *_: np.nan)
    values, treated = sample(14, 3), np.arange(14) % 2 == 1
    within = two_groups(values, treated, Settings(), np.arange(14) // 2)
    paired = one_sample(values[1::2] - values[::2], Settings())
    assert_allclose([within.statistic, within.adjusted], [paired.statistic, paired.adjusted])


def test_strata_keep_the_level_when_spreads_and_shares_differ():
    rng, strata = np.random.default_rng(0), np.arange(200) // 100
    treated = np.arange(200) % 100 < np.where(strata, 85, 15)
    values = rng.normal(size=(200, 600)) * np.where(treated == (strata == 0), 3, 1)[:, None]
    assert 0.02 < (two_groups(values, treated, Settings(499), strata).p <= 0.05).mean() < 0.09


def test_outcomes_that_lean_both_ways_with_one_spread_keep_their_t():
    rng, treated = np.random.default_rng(0), np.arange(38) < 11
    values = rng.gamma(3, size=(38, 2000)) * rng.choice([-1, 1], 2000)
    values[treated] += 3
    found = two_groups(values, treated, Settings(19))
    assert np.mean(found.tested < 0.9 * found.statistic) < 0.05


def test_a_few_skewed_noisy_outcomes_among_many_keep_the_level():
    rng, treated, claims = np.random.default_rng(0), np.arange(60) < 10, []
    for seed in range(100):
        values = rng.normal(size=(60, 200))
        values[:, :20] = (np.exp(values[:, :20]) - np.exp(0.5)) * np.where(treated, 3, 1)[:, None]
        claims.append(two_groups(values, treated, Settings(99, seed=seed)).adjusted.min() <= 0.05)
    assert np.mean(claims) < 0.15
