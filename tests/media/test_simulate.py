import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uncurse.errors import InputError
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.curves import FOREIGN_CARRYOVERS, FOREIGN_SATURATIONS
from uncurse.media.synthetic.panel import simulate_panel
from uncurse.media.synthetic.regimes import REGIMES


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(list(REGIMES)))
def test_roi_is_caused_outcome_over_spend(seed, regime):
    business = simulate_business(seed, regime)
    caused = business.contribution().sum(axis=0)
    np.testing.assert_allclose(caused / business.spend.sum(axis=0), business.roi)
    assert business.spend.shape == (REGIMES[regime].periods, REGIMES[regime].channels)
    assert business.spend.min() >= 0
    assert business.baseline.min() > 0 or regime in ("all_paid", "profit")
    assert (business.contribution(1.2 * business.spend) >= business.contribution()).all()


def test_a_seed_fixes_the_business():
    first, again, other = (simulate_business(seed).outcome for seed in (7, 7, 8))
    assert (first == again).all()
    assert (first != other).all()


def test_carryover_enters_the_window_and_never_runs_backward():
    business = simulate_business(0)
    assert business.contribution(0 * business.spend)[0].sum() > 0
    changed = business.spend.copy()
    changed[100:] *= 2
    np.testing.assert_allclose(business.contribution(changed)[:100], business.contribution()[:100])


def test_regimes_hold_what_they_name():
    baseline = simulate_business(0, "growth").baseline
    assert baseline[-52:].mean() > 1.4 * baseline[:52].mean()
    assert (simulate_business(0, "dead_channel").roi == 0).sum() == 1
    for curve in simulate_business(0, "foreign_curves").media.curves:
        assert curve.carryover in FOREIGN_CARRYOVERS
        assert curve.saturation in FOREIGN_SATURATIONS

    def link(regime):
        cases = [simulate_business(seed, regime) for seed in range(20)]
        return np.mean([np.corrcoef(b.spend.sum(axis=1), b.baseline)[0, 1] for b in cases])

    assert link("follows_demand") > link("typical") + 0.3


def test_regimes_break_the_assumption_that_they_name():
    def first(regime, measure):
        return np.mean([measure(simulate_business(seed, regime)) for seed in range(10)])

    def surprise(business):
        return np.diff(business.baseline), np.diff(business.spend[:, 0])

    def leads(business):
        sales, spend = surprise(business)
        return np.corrcoef(sales[:-1], spend[1:])[0, 1]

    def weights(business):
        return business.media.curves[0].lag_weights

    assert first("hidden_promotions", lambda b: np.corrcoef(*surprise(b))[0, 1]) > 0.15
    assert first("chases_sales", leads) > first("typical", leads) + 0.15
    assert first("launch_with_step", lambda b: b.spend[:40, 0].max()) == 0
    assert first("decay", lambda b: b.roi_from(104)[0] / b.roi[0]) < 0.7
    assert 6 <= first("late_peak", lambda b: weights(b).argmax()) <= 8
    assert first("brand", lambda b: weights(b)[13:].sum()) > 0.15
    assert first("few_bursts", lambda b: (b.spend[:, 0] > 0).sum()) == 5
    assert first("all_paid", lambda b: b.contribution().sum() / b.outcome.sum()) > 0.97
    assert first("profit", lambda b: (b.outcome < 0).mean()) > 0.25


def test_hidden_demand_ties_the_first_channel_to_the_baseline():
    def link(strength):
        cases = [simulate_business(seed, hidden_demand=strength) for seed in range(20)]
        steps = [(np.diff(b.spend[:, 0]), np.diff(b.baseline)) for b in cases]
        return np.mean([np.corrcoef(*pair)[0, 1] for pair in steps])

    assert link(0.3) > link(0.0) + 0.2


def test_panel_truths_agree():
    panel = simulate_panel(1, 12, 104, 4, national_channels=1)
    caused, spent = panel.contribution().sum(axis=1), panel.spend.sum(axis=1)
    np.testing.assert_allclose(caused / spent, panel.regional_roi)
    np.testing.assert_allclose(np.average(panel.regional_roi, axis=0, weights=spent), panel.roi)
    per_head = panel.spend[:, :, -1] / panel.population[:, None]
    np.testing.assert_allclose(per_head, np.tile(per_head[0], (12, 1)))
    noise = panel.outcome - panel.baseline - panel.contribution().sum(axis=2)
    assert np.corrcoef(noise)[np.triu_indices(12, 1)].mean() > 0.02


def test_bad_requests_are_named():
    with pytest.raises(InputError, match="Did you mean 'spikes'"):
        simulate_business(0, "spike")
    with pytest.raises(InputError, match="26 periods"):
        simulate_business(0, periods=5)
    with pytest.raises(InputError, match="national channels"):
        simulate_panel(0, national_channels=9)
