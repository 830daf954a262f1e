from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media.markets import market_of

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.fit import Effort, Sampler
from uncurse.media.size import log_size, swing_powers
from uncurse.media.synthetic.business import simulate_business

FLAT = market_of(simulate_business(0))
TIME = np.arange(156)
SEASON = np.sin(2 * np.pi * TIME / 52.18)
SIZE = np.geomspace(1, 8, 156)
QUICK = Effort(chains=2, ess=100, rhat=1.1, warm_up=30, first_sweeps=150, most_sweeps=400)


def fit(market, assumed=Assumptions()):  # noqa: B008
    return Sampler.of(market, Specification(), assumed, QUICK, np.random.SeedSequence(0)).fit()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0.1, 0.6) | st.floats(1.6, 20), st.floats(0, 0.5), st.floats(1e-3, 1e9))
def test_size_is_the_growth_without_the_season(growth, swing, unit):
    logs = np.log(growth) * TIME / 155
    market = replace(FLAT, outcome=unit * np.exp(logs + swing * SEASON)[None])
    assert log_size(market, Assumptions()) == pytest.approx(logs - logs.mean(), abs=0.01)


def test_a_slight_drift_is_no_growth():
    assert not log_size(replace(FLAT, outcome=np.linspace(1, 1.4, 156)[None]), Assumptions()).any()


def test_size_follows_a_collapse_but_not_a_short_sale():
    collapse, sale = np.where(abs(TIME - 80) < 15, 0.2, 1), np.where(abs(TIME - 80) < 2, 3.0, 1)
    fallen, steady = (
        log_size(replace(FLAT, outcome=y[None]), Assumptions()) for y in (collapse, sale)
    )
    assert np.exp(fallen - fallen[0]) == pytest.approx(collapse)
    assert np.ptp(steady) < 0.2


def test_each_swing_gets_its_own_power():
    rng = np.random.default_rng(0)
    swings = np.column_stack([SEASON, rng.normal(size=(156, 2))])
    powers = np.array([1.0, 0.0, 0.5])
    outcome = 10 * SIZE + (swings * SIZE[:, None] ** powers).sum(axis=1) + rng.normal(0, 0.05, 156)
    market, size = replace(FLAT, outcome=outcome[None]), np.log(SIZE) - np.log(SIZE).mean()
    found = swing_powers(market, size, np.ones((156, 1)), swings, np.arange(3))
    assert found == pytest.approx(powers, abs=0.05)


@pytest.mark.parametrize("power", [0, 1])
def test_the_noise_is_found_to_grow_or_not(power):
    noise = np.random.default_rng(1).normal(0, 0.03, 156) * SIZE**power
    market = replace(FLAT, outcome=(np.linspace(1, 8, 156) + noise * 3 ** (1 - power))[None])
    found = fit(market)
    heights = np.exp(found["power"] * found.design.log_size(market)).mean(axis=0)
    assert np.log(heights[-10] / heights[10]) / np.log(6) == pytest.approx(power, abs=0.3)


def test_growth_is_not_credited_to_media():
    squares = np.zeros(2)
    for seed in range(30):
        business = simulate_business(seed, "growth")
        market = market_of(business)
        for k, growth in enumerate((True, False)):
            shares = fit(market, Assumptions(growth=growth))["reported"].mean(axis=0)
            roi = shares * market.total_outcome / business.spend.sum(axis=0)
            squares[k] += ((roi - business.roi) ** 2).sum()
    assert squares[0] < 0.85 * squares[1]
