import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

from uncurse import InputError
from uncurse.stats import corrections
from uncurse.stats.corrections import METHODS, adjusted, adjusted_within

R = json.loads((Path(__file__).parent / "reference" / "p_adjust.json").read_text())["cases"]
P_VALUE = st.one_of(st.floats(0, 1, allow_subnormal=False), st.sampled_from([0, 0.01, 0.02, 1]))


@pytest.mark.parametrize("case", R)
@pytest.mark.parametrize("method", ["holm", "hochberg", "hommel", "bonferroni", "BH", "BY"])
def test_matches_r(case, method):
    expected = np.array(R[case]["adjusted"][method], dtype=float)
    assert_allclose(adjusted(np.array(R[case]["p"], float), method.lower()), expected, rtol=1e-12)


def simes(p):
    return (np.sort(p) * len(p) / np.arange(1, len(p) + 1)).min()


@settings(max_examples=150)
@given(st.lists(P_VALUE, min_size=1, max_size=7))
def test_hommel_and_holm_are_closed_tests(values):
    p = np.array(values, dtype=float)
    sets = [list(s) for k in range(len(p)) for s in combinations(range(len(p)), k + 1)]
    for method, test in [("hommel", simes), ("holm", lambda q: min(q.min() * len(q), 1))]:
        closed = [max(test(p[s]) for s in sets if i in s) for i in range(len(p))]
        assert_allclose(adjusted(p, method), closed, rtol=1e-12)


@pytest.mark.parametrize("power", [1, 4, 60])
@pytest.mark.parametrize("decimals", [2, 300])
def test_hommel_equals_the_quadratic_algorithm(power, decimals):
    p = np.sort(np.round(np.random.default_rng(power).random(300) ** power, decimals))
    slow = p.copy()
    for size in range(2, len(p) + 1):
        top = simes(p[-size:])
        slow = np.maximum(slow, np.minimum(size * p, top))
    assert_allclose(adjusted(p, "hommel"), slow, rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@given(st.lists(P_VALUE, min_size=1, max_size=12), st.integers(0, 9))
def test_unlisted_tests_count_as_ones(method, p, more):
    stated = adjusted(p, method, size=len(p) + more)
    padded = adjusted(p + [1] * more, method)[: len(p)]
    assert_allclose(stated, padded, rtol=1e-12)
    assert (np.diff(stated[np.argsort(p)]) >= -1e-15).all() and stated.max() <= 1


@pytest.mark.parametrize("method", METHODS)
def test_families_are_adjusted_apart(method):
    rng = np.random.default_rng(0)
    p, family = rng.random(200) ** 3, rng.integers(40, size=200)
    p[::17] = p[family == 39] = np.nan
    for sizes in (None, np.bincount(family) + np.arange(40) % 2):
        together = adjusted_within(p, family, method, sizes=sizes)
        for each in range(40):
            alone = adjusted(p[family == each], method, size=None if sizes is None else sizes[each])
            assert_allclose(together[family == each], alone, rtol=1e-14)


@pytest.mark.parametrize("method", ["holm", "bh", "hommel"])
def test_the_path_for_long_input_changes_nothing(method, monkeypatch):
    rng = np.random.default_rng(0)
    plain = rng.random(3000)
    close = np.append(1e-4 + plain * 1e-17, [-0.0, 0, 1, 5e-324])
    for p in (plain, plain**30, plain * 1e-9, plain.round(2), close, plain[::-2]):
        expected = adjusted(p, method)
        with monkeypatch.context() as patch:
            patch.setattr(corrections, "_LONG", 10)
            patch.setattr(corrections, "_PIECE", 7)
            assert_array_equal(adjusted(p, method), expected)


def test_a_missing_value_does_not_spread():
    assert_allclose(adjusted([0.01, np.nan, 0.04, 0.03], "bh"), [0.03, np.nan, 0.04, 0.04])


def test_sidak_does_not_underflow():
    assert_allclose(adjusted([1e-20, 1e-40, 0.5], "sidak"), [3e-20, 3e-40, 0.875], rtol=1e-14)


def test_storey_scales_bh_by_the_share_of_nulls():
    p = np.append(np.linspace(1e-6, 1e-3, 60), np.linspace(0.0125, 0.9875, 40))
    assert_allclose(adjusted(p, "storey")[10:], 21 / 50 * adjusted(p, "bh")[10:])
    assert adjusted(p, "storey").min() == adjusted(p, "bh").min()


@pytest.mark.parametrize("correlation", [0, 0.6])
@pytest.mark.parametrize("method", METHODS)
def test_levels_hold_under_the_null(method, correlation):
    rng, runs = np.random.default_rng(1), 2000 if method == "hommel" else 20_000
    z = correlation**0.5 * rng.normal(size=(runs, 1))
    z = z + (1 - correlation) ** 0.5 * rng.normal(size=(runs, 20))
    rate = (adjusted(2 * ndtr(-np.abs(z)), method) <= 0.05).any(axis=1).mean()
    assert 0.005 < rate < 0.05 + 3 * (0.05 * 0.95 / runs) ** 0.5


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r"position 2 is -0\.1"):
        adjusted([0.2, np.nan, -0.1])
    with pytest.raises(InputError, match="cannot hold 3"):
        adjusted([0.1, 0.2, 0.3], size=2)
    with pytest.raises(InputError, match="holm"):
        adjusted([0.1], "holms")
