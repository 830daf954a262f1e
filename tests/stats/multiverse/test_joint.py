import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse.stats.multiverse import joint
from uncurse.stats.multiverse.scores import Signs


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_tallies_in_pieces_give_the_obvious_statistics(seed, specs):
    rng = np.random.default_rng(seed)
    z, bars = rng.normal(size=(specs, 41)) * 2, rng.uniform(1, 2, specs)
    z[0, 5] = np.nan
    pieces = [joint.tally(z[part], bars[part], 3 * z[part]) for part in (slice(1), slice(1, None))]
    found = joint.joint_test(pieces, 0.9)
    counts = np.maximum((z > bars[:, None]).sum(axis=0), (z < -bars[:, None]).sum(axis=0))
    for statistic, values in [
        (found.mean_z, np.nanmean(z, axis=0)),
        (found.median, 3 * np.nanmedian(z, axis=0)),
        (found.largest_z, np.nanmax(np.abs(z), axis=0)),
        (found.share_significant, counts / np.isfinite(z).sum(axis=0)),
    ]:
        assert [statistic.observed, *statistic.null] == pytest.approx(values)
        assert statistic.p == pytest.approx(np.mean(np.abs(values) >= abs(values[0])))
    assert found.adjusted(z[:, 0]).min() == found.largest_z.p
    assert found.lost == pytest.approx(1 / (40 * specs))


def test_a_p_value_counts_ties_and_skips_failed_resamples():
    z = np.array([[2, -2, 1, np.nan, 0], [9, 1, 1, 1, 1]])
    assert joint.own_p(z) == pytest.approx([2 / 4, 1 / 5])


def test_bars_agree_with_each_specifications_own_verdict():
    z, significant = np.array([1.5, -2.5, 3, 1]), np.array([True, False, True, False])
    assert joint.significance_bars(z, significant, 2) == pytest.approx([1.5, 2.5, 2, 2], rel=1e-5)
    assert np.array_equal(np.abs(z) > joint.significance_bars(z, significant, 2), significant)


def test_signs_are_fair_and_differ_between_seeds():
    first, second = (Signs.draw(50, 999, seed).totals(np.eye(50, dtype="f4")) for seed in (7, 8))
    assert set(first.ravel()) == {-1, 1}
    assert abs(first.mean()) < 0.015
    assert np.abs(np.corrcoef(first, second) - np.eye(100)).max() < 0.15
