from dataclasses import replace

import numpy as np
import pytest
from businesses import plain_fit, regional_fit, with_drift

from uncurse.jobs.mmm.future.scenario import Scenario, scenario_market
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.media.assumptions import Assumptions
from uncurse.media.planning.drivers import _excess
from uncurse.media.planning.effectiveness import wandering
from uncurse.media.planning.events import Events, spikes_of
from uncurse.media.planning.level import _evidence, _grid, _posterior, continued, yearly_waves
from uncurse.media.planning.outlook import Outlook, _sized_without_peaks
from uncurse.media.planning.spending import SpendEffects
from uncurse.media.planning.surprise import surprise
from uncurse.media.size import log_size
from uncurse.media.terms.shapes import Tabulated


def planned(result, saturates_first):
    """A few draws with a slow tail and drift, and a plan that starts two periods on."""
    found = with_drift(result, [0.3, 0.0, -0.2]).findings
    study, fitted = saved_study(found), saved_model(found).thinned(8)
    media = fitted.media.with_parameters(
        tail_share=0.4, tail_retention=0.9, saturates_first=saturates_first
    )
    scenario = replace(Scenario.blank(study, 5), skipped=2)
    spend = np.random.default_rng(0).uniform(0.2, 2, scenario.spend.shape)
    spend *= study.market.spend.mean(axis=1, keepdims=True)
    return study, replace(fitted, media=media), replace(scenario, spend=spend)


@pytest.mark.parametrize("result", [plain_fit, regional_fit])
@pytest.mark.parametrize("saturates_first", [0.0, 1.0])
def test_planned_spend_is_valued_as_the_whole_history_values_it(result, saturates_first):
    study, fitted, scenario = planned(result(), saturates_first)
    future = scenario_market(study, scenario)
    steady = np.ones((8, 3, len(future.years)))
    effects = SpendEffects.of(future, fitted.media, steady)
    caused = effects.caused(future.spend, slopes=True)

    def paths(spend):
        later = np.pad(spend, [(0, 0), (0, 150), (0, 0)], constant_values=np.nan)
        long = replace(Scenario.blank(study, 155), skipped=2, spend=later)
        return fitted.media.paths(scenario_market(study, long).market, by_region=True)

    added = paths(future.spend) - paths(0 * future.spend)
    np.testing.assert_allclose(caused.by_channel, added[..., future.planned].sum(2), 1e-6, 1e-3)
    np.testing.assert_allclose(caused.by_region, added[..., future.planned].sum(1), 1e-6, 1e-3)
    np.testing.assert_allclose(caused.total, added.sum(axis=3), 1e-4, 1e-3)
    for cell in (0, 0, 0), (-1, 2, 1), (0, 4, 2):
        nudged = future.spend.copy()
        nudged[cell] *= 1.001
        rise = (effects.caused(nudged).total - caused.total).sum() / 8
        assert caused.slopes[cell] == pytest.approx(rise / (0.001 * future.spend[cell]), rel=0.01)


def test_the_kalman_filter_and_the_season_against_the_joint_normal():
    rng, periods = np.random.default_rng(1), 30
    series, sizes = rng.normal(size=(1, periods)).cumsum(1), np.exp(np.linspace(0, 1, periods))
    series[0, 11] = np.nan
    setting, waves, prior = _grid(52)[73], rng.normal(size=(periods, 2)), np.array([2.0, 0.5])
    rho, phi, *shocks = setting
    move = np.array([[1, 1, 0], [0, phi, 0], [0, 0, rho]])
    # Each state and each wave's slope, as a linear function of standard normals.
    loadings = np.zeros((5, 3 * periods + 5))
    loadings[:, :5] = np.diag(np.sqrt([1e6, shocks[1] / (1 - phi**2), 1 / (1 - rho**2), *prior]))
    observed = []
    for t in range(periods):
        loadings[:3] = move @ loadings[:3]
        loadings[:3, 3 * t + 5 : 3 * t + 8] = np.diag(np.sqrt(shocks)) * sizes[t]
        observed.append(loadings[0] + loadings[2] + waves[t] @ loadings[3:])
    seen = np.isfinite(series[0])
    rows, values = np.array(observed)[seen], series[0, seen]
    gain = loadings @ rows.T @ np.linalg.inv(rows @ rows.T)
    mean, errors = np.hstack(_posterior(series.repeat(20000, 0), waves, sizes, setting, prior, rng))
    np.testing.assert_allclose(mean[:, 0], gain @ values, atol=1e-4)
    left = loadings - gain @ rows
    spread = np.linalg.norm(left, axis=1, keepdims=True)
    np.testing.assert_allclose(
        np.cov(errors / spread), left @ left.T / spread / spread.T, atol=0.03
    )
    squares, volumes = _evidence(series, waves, sizes, setting[None], prior[None])
    assert squares == pytest.approx(values @ np.linalg.solve(rows @ rows.T, values), rel=1e-4)
    assert volumes == pytest.approx(np.linalg.slogdet(rows @ rows.T)[1] - np.log(1e6), abs=1e-3)


@pytest.mark.parametrize("world", ["noise", "walk", "bends"])
def test_a_quarters_level_is_covered(world):
    rng, held = np.random.default_rng(2), []
    for _ in range(60):
        steps = rng.normal(size=117)
        slow = {"noise": 0, "walk": 0.5 * steps.cumsum(), "bends": 0.02 * steps.cumsum().cumsum()}
        series = slow[world] + rng.normal(size=117)
        past, shocks = np.tile(series[:104], (1, 300, 1)), rng.normal(size=(1, 300, 13))
        totals = continued(past, np.ones(104), 52, shocks, rng).sum(axis=2)
        held.append(np.quantile(totals, 0.05) < series[104:].sum() < np.quantile(totals, 0.95))
    assert np.mean(held) > 0.78
    assert totals.std() < {"noise": 10, "walk": 30, "bends": 25}[world]


def test_a_collapse_is_not_forecast_to_come_again():
    rng, weeks = np.random.default_rng(3), np.arange(117)
    size = np.where((weeks >= 66) & (weeks < 90), 0.1, 1.0)
    past = np.tile(size * (1 + 0.02 * rng.normal(size=117)), (1, 200, 1))
    waves = yearly_waves(np.arange(130) / 52, size, 52)
    onward = continued(past, size, 52, rng.normal(size=(1, 200, 13)), rng, waves)
    assert onward.mean() == pytest.approx(1, abs=0.25)


def test_a_forecast_is_the_same_however_the_fit_divides_trend_and_season():
    found = plain_fit().findings
    study, fitted = saved_study(found), saved_model(found).thinned(50)
    future = scenario_market(study, Scenario.blank(study, 13))
    moved = fitted.coefficients + 0.02 * (np.array(fitted.design.parts) == "season")
    totals = [
        Outlook.of(each, future, np.random.default_rng(0)).forecast(future).outcome.mean()
        for each in (fitted, replace(fitted, coefficients=moved))
    ]
    assert totals[1] == pytest.approx(totals[0], rel=0.003)


def rises_after(series, ahead, rng):
    events = Events.of(series, 0 * series, series, np.ones(len(series)), 52)
    return events.rises(np.tile(series, (400, 1)), ahead, rng)


def test_a_lone_spike_is_no_new_level_and_a_yearly_one_comes_again():
    rng = np.random.default_rng(3)
    series = rng.normal(1, 0.01, 156)
    series[[4, 57, 108]] += 0.4  # A yearly sale, once a week late.
    series[[122, 155]] += -0.4, 0.4
    assert np.abs(series - spikes_of(series, np.ones(156)) - 1).max() < 0.08
    again = rises_after(series, 52, rng).mean(axis=0)
    assert again[3:7].sum() > 0.95 * again.sum()
    assert not again[17:44].any()
    assert again.sum() == pytest.approx(0.4, abs=0.04)
    seen_once = rises_after(series[-60:], 13, rng).sum(axis=1)
    assert (seen_once > 0.2).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("years", [2, 3])
def test_a_sale_seen_to_move_by_weeks_comes_once_and_its_week_is_covered(years):
    rng, weeks, totals = np.random.default_rng(5), [], []
    for sales in 4 + rng.integers(0, 4, (200, years + 1)):
        if np.ptp(sales[:-1]) < 2:
            continue  # No history tells this from a fixed date.
        past = rng.normal(1, 0.02, 52 * years)
        past[52 * np.arange(years) + sales[:-1]] += 0.6
        rises = rises_after(past, 13, rng)
        weeks.append(np.quantile(rises[:, sales[-1]], 0.95) > 0.4)
        totals.append(np.quantile(rises.sum(axis=1), [0.05, 0.5, 0.95]))
    assert np.mean(weeks) > 0.8
    low, middle, high = np.median(totals, axis=0)
    assert low < 0.1 < high < 1.0  # It may not come, and never comes twice.
    assert middle == pytest.approx(0.6, abs=0.08)


def test_a_broad_peak_that_has_moved_by_less_than_its_width_may_move_further():
    def spread_of_summits(summits):
        weeks, rng = np.arange(104), np.random.default_rng(7)
        past = rng.normal(1, 0.01, 104)
        past += sum(2 * np.exp(-0.5 * ((weeks - summit) / 2) ** 2) for summit in summits)
        rises = rises_after(past, 40, rng).clip(0)
        return (rises @ np.arange(40) / rises.sum(axis=1)).std()

    # For two years that lie 2 weeks apart, s^2 (n + 1) / n is 3; drawing one of them gives 1.
    assert spread_of_summits([19, 73]) > 1.5
    assert spread_of_summits([20, 72]) < 0.8


def coming_after(periods, spikes):
    rng = np.random.default_rng(6)
    past = rng.normal(1, 0.01, periods)
    past[list(spikes)] += list(spikes.values())
    return rises_after(past, 13, rng)


@pytest.mark.parametrize(
    ("periods", "spikes"),
    [(156, {5: 0.6, 57: 0.6, 60: 1.0, 109: 0.6}), (104, {5: 0.9, 8: 0.3, 57: 0.3, 60: 0.9})],
)
def test_a_fixed_sale_stays_put_whatever_happens_near_it(periods, spikes):
    assert (coming_after(periods, spikes)[:, 5] > 0.1).mean() > 0.65


@pytest.mark.parametrize(
    ("periods", "sales", "due"),
    [(104, [48, 103], 0), (104, [1, 53, 102], 0), (104, [0, 55], 0.8), (156, [50, 105], 0.8)],
)
def test_a_moving_sale_near_the_last_period_comes_only_if_it_has_not_yet(periods, sales, due):
    totals = coming_after(periods, dict.fromkeys(sales, 0.6)).sum(axis=1)
    assert (totals > 0.2).mean() == pytest.approx(due, abs=0.05)


def test_a_sale_that_is_due_at_once_does_not_slip_into_the_past():
    assert (coming_after(104, {0: 0.6, 52: 0.6}).sum(axis=1) > 0.15).mean() > 0.98


def test_a_sale_in_one_of_two_months_may_come_in_either():
    rng = np.random.default_rng(8)
    past = rng.normal(1, 0.01, 36)
    past[[3, 14, 27]] += 0.6
    events = Events.of(past, 0 * past, past, np.ones(36), 12)
    rises = events.rises(np.tile(past, (300, 1)), 6, rng)
    assert (rises > 0.2).mean(axis=0) == pytest.approx([0, 0, 1 / 3, 2 / 3, 0, 0], abs=0.03)
    assert rises.min() > -0.1


def test_a_peak_and_a_dip_near_it_have_doubts_that_do_not_cancel():
    peak, both = ({5: 0.6, 57: 0.6} | dips for dips in ({}, {8: -0.6, 60: -0.6}))
    assert coming_after(104, both).sum(axis=1).std() > coming_after(104, peak).sum(axis=1).std()


@pytest.mark.parametrize("years", [1, 2, 4])
def test_a_peak_whose_height_differs_among_years_is_covered(years):
    rng, held = np.random.default_rng(4), []
    peak = 3 * np.exp(-0.5 * ((np.arange(52) - 6) / 2) ** 2)
    for _ in range(150):
        rises = np.outer(rng.lognormal(0, rng.uniform(0.05, 0.3), years + 1), peak)
        past = 1 + np.r_[np.zeros(20), rises[:-1].ravel()] + rng.normal(0, 0.03, 52 * years + 20)
        low, high = np.quantile(rises_after(past, 13, rng).sum(axis=1), [0.05, 0.95])
        held.append(low < rises[-1, :13].sum() < high)
    assert 0.82 < np.mean(held) < 0.98


def test_a_peak_that_has_begun_is_not_taken_for_growth():
    found = plain_fit().findings
    market, fitted = saved_study(found).market, saved_model(found)
    weeks = np.arange(len(market.years))[::-1]
    peak = 3 * np.exp(-0.5 * (((weeks + 26) % 52 - 26) / 2.5) ** 2)
    market = replace(market, outcome=market.outcome * (1 + peak))
    misled = log_size(market, Assumptions())
    assert misled[-1] > 0.5
    design = replace(fitted.design, size=Tabulated.held(misled[:, None]))
    fitted = _sized_without_peaks(
        replace(fitted, media=replace(fitted.media, design=design)), market
    )
    assert abs(fitted.design.log_size(market)[-1]) < 0.2


def test_only_the_slopes_that_chance_could_give_are_shrunk():
    """Alone, a slope of z deviations keeps 1 - 1 / z^2 of itself, or nothing."""
    noise = np.linalg.qr(np.c_[np.ones(400), np.random.default_rng(0).normal(size=(400, 3))])[0]
    slopes = np.array([0.5, -2.0, 10.0]) + noise[:, 1:] * np.sqrt(399)
    np.testing.assert_allclose(_excess(slopes), [0.5, -0.5, 0.1], atol=0.02)


def test_only_a_channel_that_has_drifted_goes_on_wandering():
    found = with_drift(plain_fit(), [0.0, 0.0, 0.5]).findings
    media, market = saved_model(found).media, saved_study(found).market
    walk = wandering(media, market, np.array([0.25, 1.0]), np.random.default_rng(0))
    np.testing.assert_allclose(walk.mean(axis=0), 1)
    np.testing.assert_allclose(walk[:, :2], 1)
    quarter, year = np.log(walk[:, 2]).std(axis=0)
    assert year == pytest.approx(2 * quarter, rel=0.2)
    assert 0.3 < year < 0.6


def test_regions_forecasts_stay_near_their_own_levels():
    found = regional_fit().findings
    study, fitted = saved_study(found), saved_model(found)
    future = scenario_market(study, Scenario.blank(study, 4))
    drawn = Outlook.of(fitted, future, np.random.default_rng(0)).forecast(future).outcome
    modelled = fitted.predict(future.market, by_region=True)[..., future.planned]
    np.testing.assert_allclose(drawn.mean(axis=(0, 2)), modelled.mean(axis=(0, 2)), rtol=0.1)


def test_the_alarms_p_value_is_uniform_when_nothing_has_changed():
    rng = np.random.default_rng(5)
    caused = rng.lognormal(0, 0.3, (380, 2, 1)) * rng.lognormal(1, 0.4, (2, 6))
    drawn = caused.sum(axis=1) + rng.normal(size=(380, 1)) + rng.standard_t(5, (380, 6))
    found = np.array([surprise(each, drawn[80:], caused[80:]).p for each in drawn[:80]])
    assert (found < 0.1).mean() < 0.2
    assert 0.4 < found.mean() < 0.6


@pytest.mark.parametrize("periods", [13, 26])
def test_a_channel_is_blamed_for_the_pattern_of_a_miss_more_than_for_its_size(periods):
    rng, flat = np.random.default_rng(6), np.full(periods, 5.0)

    def blame(effect, miss):
        caused = rng.lognormal(0, 0.05, (400, 1, 1)) * effect
        drawn = caused[:, 0] + rng.normal(size=(400, periods))
        return surprise(effect - miss, drawn, caused).chances[0]

    swinging = flat * np.resize([0.4, 0.4, 0.4, 1.6, 1.6, 1.6], periods)
    assert blame(swinging, swinging) > 0.95
    assert blame(swinging, flat) < 0.05
    assert 0.5 < blame(flat, flat) < 0.72
