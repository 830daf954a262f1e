import json
from dataclasses import replace

import numpy as np
import pytest
from media import oracle
from media.markets import market_of

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.fit import Effort, Sampler
from uncurse.media.storage import restored, stored
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.panel import simulate_panel
from uncurse.media.terms import trend

FITTED_PERIODS = 110
QUICK = Effort(chains=2, ess=50, rhat=1.2, warm_up=30, first_sweeps=100)


@pytest.fixture(scope="module", params=["growing", "regional"])
def case(request):
    """A market, and a model of its first periods."""
    growing = request.param == "growing"
    truth = simulate_business(0, "growth", periods=130) if growing else simulate_panel(0, 3, 130, 2)
    market = replace(market_of(truth), holidays=(np.arange(130)[:, None] % 52 == 20) * 1.0)
    known, seed = market.until(FITTED_PERIODS), np.random.SeedSequence(0)
    return market, Sampler.of(known, Specification(), Assumptions(), QUICK, seed).fit().fitted()


def slow_media(fitted, market, d):
    design, media = fitted.design, fitted.media
    heights = np.exp(media.drift[d] @ design.drift_columns(market).T)
    out = np.zeros(market.outcome.shape)
    for g, c in np.ndindex(design.exposure_units.shape):
        exposure = market.exposure[g, :, c] / design.exposure_units[g, c]
        response = oracle.response(media.curves[d, c], exposure, market.max_lag + 1)
        out[g] += design.total * media.amplitude[d, c, g] * heights[c] * response
    return out


@pytest.mark.parametrize("multiple", [1, 2])
def test_other_spend_and_later_periods_match_the_slow_formulas(case, multiple):
    market, fitted = case
    market = replace(market, exposure=multiple * market.exposure, spend=multiple * market.spend)
    ours = fitted.predict(market, by_region=True)
    for d in (0, 77, len(fitted) - 1):
        slopes = fitted.coefficients[d] + (
            fitted.departures[d] if len(market.outcome) > 1 else [[0]]
        )
        baseline = np.einsum("gtj,gj->gt", fitted.design.columns(market), slopes)
        slow = baseline * fitted.design.levels[:, None] + slow_media(fitted, market, d)
        assert ours[d] == pytest.approx(slow, rel=1e-6)


def test_doubled_spend_causes_more(case):
    market, fitted = case
    doubled = replace(market, exposure=2 * market.exposure)
    recorded, more = (fitted.media.contributions(m).mean(axis=0) for m in (market, doubled))
    assert (more > 1.1 * recorded).all()
    assert more == pytest.approx(fitted.media.contributions(market, np.array([2.0])).mean(axis=0))


def test_later_periods_go_on_from_the_fitted_ones(case):
    market, fitted = case
    design, parts = fitted.design, np.array(fitted.design.parts)
    columns = design.columns(market)[0] / np.exp(
        np.hstack(
            [
                np.zeros((130, t.width)) if t.growth is None else
                design.log_size(market)[:, None] * t.growth[0] + t.growth[1]
                for t in design.terms
            ]
        )
    )  # fmt: skip
    years = (np.arange(130) + 0.5) * 7 / 365.25
    assert columns[:, parts == "season"][:, 0] == pytest.approx(np.sin(2 * np.pi * years))
    assert np.diff(columns[:, parts == "trend"][:, 0], 2) == pytest.approx(0, abs=1e-12)
    assert np.flatnonzero(columns[:, parts == "holidays"][:, 0]).tolist() == [20, 72, 124]
    price = market.controls[0, :, 1]
    expected = (price - price[:FITTED_PERIODS].mean()) / price[:FITTED_PERIODS].std()
    assert columns[:, fitted.input_columns("controls") == 1][:, 0] == pytest.approx(expected)
    misses = fitted.predict(market, by_region=True).mean(axis=0) / market.outcome - 1
    assert np.abs(misses[:, FITTED_PERIODS:]).mean() < 0.12


def test_parts_add_up_and_regions_keep_their_own_coefficients(case):
    market, fitted = case
    known = market.until(FITTED_PERIODS)
    parts = sum(fitted.parts(known).values()) + fitted.media.paths(known).sum(axis=1)
    by_region = fitted.predict(known, by_region=True)
    assert parts[:, 0] == pytest.approx(by_region.sum(axis=1))
    assert by_region.mean(axis=(0, 2)) == pytest.approx(known.outcome.mean(axis=1), rel=0.02)


def test_a_stored_model_does_not_follow_todays_constants(case, monkeypatch):
    market, fitted = case
    arrays = {}
    tree = json.loads(json.dumps(stored(fitted, "model", arrays), allow_nan=False))
    expected = fitted.predict(market)
    monkeypatch.setattr(trend, "_LAUNCH_YEARS", 0.3)
    assert np.array_equal(restored(tree, arrays).predict(market), expected)
