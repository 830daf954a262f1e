import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uncurse.stats.readout.arms import Bins, arm_values
from uncurse.stats.readout.moments import Moments
from uncurse.stats.readout.sequential import critical_values, share_kept_after_stopping, spent
from uncurse.stats.readout.traffic import likeliest_plan, linked, split_moves


@pytest.mark.parametrize(("rows", "bins"), [(300, 4), (150_000, 3), (150_000, 4)])
def test_moments_are_those_of_each_bins_rows(rows, bins):
    rng = np.random.default_rng(0)
    bin_of = rng.choice(filled := [0, *range(2, bins)], rows)
    columns = [rng.normal(1e9, 1, rows), rng.poisson(2, rows), bin_of > 0, np.full(rows, 0.1)]
    found = Moments.of(columns, bin_of, bins, threads=2)
    for code in filled:
        own = np.column_stack(columns)[bin_of == code]
        assert found.total[code] == pytest.approx([len(own), *own.sum(axis=0)])
        expected = np.cov(own.T, ddof=0) * len(own)
        assert found.scatter[code, 1:, 1:] == pytest.approx(expected, rel=1e-5, abs=1e-3)
    assert not found.total[1].any()
    assert not found.scatter[:, 3].any()
    assert np.array_equal(found.scatter, Moments.of(columns, bin_of, bins).scatter)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 5))
def test_strata_give_the_regression_and_its_sandwich(seed, arms, strata):
    rng, rows = np.random.default_rng(seed), 4000
    stratum = rng.integers(strata, size=rows)
    shares = rng.dirichlet(np.full(arms, 8), strata).cumsum(axis=1)
    arm = (rng.random((rows, 1)) > shares[stratum]).sum(axis=1)
    y = stratum + arm * stratum / 5 + rng.normal(size=rows) * (1 + arm + stratum)
    bins = Bins(
        Moments.of([y], arm * strata + stratum, arms * strata),
        *np.divmod(np.arange(arms * strata), strata),
    )
    found = arm_values(bins, np.zeros(arms, int), np.zeros(1, int))

    design = np.hstack([np.eye(arms)[arm][:, 1:], np.eye(strata)[stratum]])
    influence = np.linalg.pinv(design)
    residuals = y - design @ influence @ y
    assert found.value[1:] - found.value[0] == pytest.approx((influence @ y)[: arms - 1], abs=1e-7)
    sandwich = (influence**2 @ residuals**2)[: arms - 1]
    assert found.variance[1:] + found.variance[0] == pytest.approx(sandwich, rel=0.01)


def test_boundaries_spend_their_allowance_whatever_the_traffic():
    rng, time = np.random.default_rng(0), np.arange(1, 41) / 14
    added = rng.exponential(size=40) * np.arange(1, 41)
    critical = critical_values(time, added.cumsum(), 0.1)
    z = (rng.normal(size=(60_000, 40)) * added**0.5).cumsum(axis=1) / added.cumsum() ** 0.5
    missed = np.maximum.accumulate(np.abs(z) > critical, axis=1).mean(axis=0)
    assert missed == pytest.approx(0.1 * spent(time), abs=0.005)
    assert np.array_equal(critical[:9], critical_values(time[:9], added.cumsum()[:9], 0.1))


def test_the_correction_for_stopping_is_a_posterior_mean():
    true = np.linspace(-40, 40, 80_001)
    for z in (0.5, 2.5, -6.0):
        weight = np.exp(-0.5 * (z - true) ** 2) / (1 + true**2 / (3 * 0.5)) ** 2
        found = z * share_kept_after_stopping(np.array([z]), 0.5)
        assert found == pytest.approx(np.average(true, weights=weight), rel=1e-3)


def test_a_moving_split_is_pearsons_test():
    from scipy.stats import chi2_contingency

    sizes = np.array([[50.0, 80, 0], [60, 40, 9]])
    arm, stratum = np.divmod(np.arange(6), 3)
    found = split_moves(sizes.ravel(), arm, stratum, np.zeros(2, int))
    assert found == pytest.approx([chi2_contingency(sizes).pvalue])


def test_arms_are_linked_through_other_arms():
    arm, stratum = np.array([[0, 1, 1, 2, 3], [0, 0, 1, 1, 2]])
    assert linked(arm, stratum, np.zeros(4, int), np.zeros(1, int)).tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.5, 0.25, 0.25), (2 / 3, 1 / 3), (0.6, 0.3, 0.1)])
def test_round_splits_are_found(shares):
    sizes = np.random.default_rng(0).multinomial(100_000, shares)
    assert likeliest_plan(sizes * 1.0) == pytest.approx(shares)
