import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from uncurse.stats.power import bisect_least, retrodesign

R = json.loads((Path(__file__).parent / "reference" / "retrodesign.json").read_text())["cases"]


@pytest.mark.parametrize("case", R)
def test_matches_r(case):
    for noncentral, expected in ((False, case), (True, case.get("noncentral_t"))):
        if expected:
            signal, df = case["effect"] / case["se"], case["df"] or np.inf
            found = retrodesign(signal, case["alpha"], df, noncentral)
            assert_allclose(found, [expected[name] for name in found._fields], rtol=1e-7)


@pytest.mark.parametrize("df", [1, 2, 7, 300, 1e6])
@pytest.mark.parametrize("alpha", [0.3, 0.05, 1e-6])
def test_noncentral_power_is_that_of_the_t_test(df, alpha):
    signal = np.array([0, 0.3, 2, 6, 25])
    expected = stats.nct.sf(stats.t.isf(alpha / 2, df), df, signal)
    power, type_s, _ = retrodesign(signal, alpha, df, noncentral=True)
    assert_allclose(power * (1 - type_s), expected, rtol=1e-6)


@pytest.mark.parametrize("df", [2, 3.5, 40])
def test_shifted_exaggeration_is_the_integral(df):
    bar, density = stats.t.isf(0.025, df), stats.t(df, loc=1.3).pdf
    size = integrate.quad(lambda x: x * (density(x) + density(-x)), bar, np.inf)[0]
    found = retrodesign(1.3, 0.05, df)
    assert found.exaggeration == pytest.approx(size / found.power / 1.3, rel=1e-6)


@given(st.floats(0.01, 50), st.sampled_from([3, 30, 1e9, np.inf]), st.booleans())
def test_more_signal_never_hurts(signal, df, noncentral):
    power, type_s, exaggeration = retrodesign([signal, 1.5 * signal], 0.05, df, noncentral)
    assert 0.05 < power[0] <= power[1] + 1e-12
    assert 0.5 > type_s[0] >= type_s[1]
    assert exaggeration[0] + 1e-9 >= exaggeration[1] >= 1 - 1e-9


def test_the_limits():
    assert_allclose(retrodesign(0.0), [0.05, 0.5, np.inf])
    assert_allclose(retrodesign(1e90), [1, 0, 1])
    assert retrodesign(1.0, df=1).exaggeration == np.inf


def test_the_least_value_that_meets_a_condition():
    wanted = np.array([0.5, 2, 17, 16.2, 123456789.5, 1e13])
    found = bisect_least(lambda x: x >= wanted, np.full(6, 2.0), 1e12, whole=True)
    assert_array_equal(found, [2, 2, 17, 17, 123456790, np.inf])
    assert_allclose(bisect_least(lambda x: x >= wanted, np.full(6, 0.1), 1e15), wanted)
