import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import oracle

from uncurse.media import machine
from uncurse.media.build import exposure_unit
from uncurse.media.market import with_history
from uncurse.media.posterior import Curves, contribution_paths, lag_profiles

MARKET = oracle.small_market(0, channels=2)
coordinates = st.lists(st.floats(-3.5, 3.5), min_size=4, max_size=4)


def one_draw(carryover, saturation, place):
    forms = np.tile([float(carryover), saturation], (1, 2, 1))
    return Curves(np.tile(np.reshape(place, (2, 2)), (1, 2, 1, 1)), forms, np.ones((1, 2, 1)))


@given(st.integers(0, 3), st.integers(0, 2), coordinates)
def test_responses_match_the_textbook_formulas(carryover, saturation, place):
    ours = contribution_paths(MARKET, one_draw(carryover, saturation, place))[0, 1, 0]
    weights = oracle.lag_weights(carryover, *place[:2], oracle.MAX_LAG + 1)
    stock = np.convolve(MARKET.exposure[0, :, 1] / exposure_unit(MARKET)[0, 1], weights, "valid")
    slow = oracle.saturation(saturation, *place[2:], stock)
    assert ours / MARKET.total_outcome == pytest.approx(slow, abs=1e-7)


@given(st.integers(0, 3), coordinates)
def test_lag_profiles_are_the_carryover_weights(carryover, place):
    slow = oracle.lag_weights(carryover, *place[:2], oracle.MAX_LAG + 1)
    assert lag_profiles(MARKET, one_draw(carryover, 0, place))[0] == pytest.approx(slow, abs=1e-5)


def test_fast_exp_and_log_are_accurate():
    both = numba.njit(lambda x, y: (machine.exp(x), machine.log(y)))
    powers, numbers = np.linspace(-99, 99, 1001), np.geomspace(1e-200, 1e200, 1001)
    exps, logs = np.transpose([both(x, y) for x, y in zip(powers, numbers, strict=True)])
    assert exps == pytest.approx(np.exp(powers), rel=1e-9)
    assert logs == pytest.approx(np.log(numbers), abs=1e-10)


@given(st.floats(0.1, 1e6), st.integers(0, 30))
def test_steady_spend_has_no_ramp_at_the_start(level, max_lag):
    steady = np.full((1, 20, 1), level)
    assert with_history(steady, steady[:, :0], max_lag) == pytest.approx(
        np.full((1, 20 + max_lag, 1), level)
    )


def test_recorded_earlier_spend_is_used_before_any_guess():
    spend, earlier = np.zeros((1, 6, 1)), np.array([[[8.0], [4.0]]])
    assert with_history(spend, earlier, 3)[0, :, 0].tolist() == [3, 8, 4, 0, 0, 0, 0, 0, 0]
    assert with_history(spend, earlier, 1)[0, :2, 0].tolist() == [4, 0]
