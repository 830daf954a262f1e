from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import oracle

from uncurse.media import vectors
from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import with_history
from uncurse.media.design import fit_design
from uncurse.media.effects import MediaEffects

MARKET = oracle.small_market(0, channels=2)
DESIGN = replace(fit_design(MARKET, Specification(), Assumptions()), drift_terms=())
LAGS = oracle.MAX_LAG + 1
curves = st.tuples(
    *(st.integers(0, 3), st.floats(0.3, 8), st.floats(0.2, 4)),
    *(st.integers(0, 2), st.floats(0.1, 20), st.floats(0.3, 3), st.booleans()),
    *(st.just(0) | st.floats(0, 0.9), st.floats(0.5, 0.99)),
)


def one_draw(curve):
    rows = np.tile(np.array(curve, dtype=float), (1, 2, 1))
    return MediaEffects(DESIGN, rows, np.zeros((1, 2, 0)), np.ones((1, 2, 1)))


@given(curves, st.floats(0.1, 3))
def test_responses_match_the_textbook_formulas(curve, multiple):
    exposure = MARKET.exposure[0, :, 1] / DESIGN.exposure_units[0, 1]
    ours = one_draw(curve).paths(MARKET)[0, 1, 0] / DESIGN.total
    assert ours == pytest.approx(oracle.response(curve, exposure, LAGS), abs=1e-7)
    totals = one_draw(curve).contributions(MARKET, np.array([1, multiple]))[0, 1, 0] / DESIGN.total
    slow = oracle.response(curve, multiple * exposure, LAGS)
    assert totals[1] == pytest.approx(slow.sum(), abs=1e-5)


@given(curves)
def test_lag_profiles_are_the_carryover_weights_and_their_tail(curve):
    slow = oracle.with_tail(curve, oracle.lag_weights(*curve[:3], LAGS), 0)
    assert one_draw(curve).lag_profiles(MARKET)[0] == pytest.approx(slow, abs=1e-5)


def test_fast_exp_and_log_are_accurate():
    both = numba.njit(lambda x, y: (vectors.exp(x), vectors.log(y)))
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
