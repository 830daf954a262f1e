"""The sampler's own numerical routines, beside SciPy's and NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erfcx, log_ndtr

from uncurse.media.compilation import entry
from uncurse.media.sampler.signed import log_marginal
from uncurse.media.sampler.triangular import factorise, invert
from uncurse.media.vectors import mills_ratio, padded


@entry
def marginal(chance, rate, score, norm):
    return log_marginal(chance, rate, score, norm)


@given(st.floats(0, 1e9))
def test_mills_ratio(x):
    assert mills_ratio(x) == pytest.approx(np.sqrt(np.pi / 2) * erfcx(x / np.sqrt(2)), rel=1e-9)


@given(st.floats(1e-4, 1), st.floats(0.1, 1e4), st.floats(-60, 60), st.floats(1e-3, 1e8))
def test_summing_out_a_signed_slope_holds_far_into_both_tails(chance, rate, z, norm):
    factor = np.log(rate * np.sqrt(2 * np.pi / norm)) + z * z / 2 + log_ndtr(z)
    exact = np.logaddexp(np.log(1 - chance + 1e-300), np.log(chance) + factor)
    assert marginal(chance, rate, rate + z * np.sqrt(norm), norm) == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("size", [1, 7, 8, 33])
def test_a_precision_is_inverted_whatever_its_padding_held(size):
    rng = np.random.default_rng(size)
    upper, out = rng.normal(size=(2, size + 2, padded(size + 2)))
    precision = upper[:size, :size] = np.atleast_2d(np.cov(rng.normal(size=(size, 50))))
    factorise(upper, np.zeros(size))
    invert(upper, out, np.zeros(size))
    assert out[:size, :size] == pytest.approx(np.linalg.inv(precision))
