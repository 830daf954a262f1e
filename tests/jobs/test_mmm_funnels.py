"""`drives`, against simulated truth and a slow, obvious counterfactual."""

from dataclasses import replace
from functools import cache

import businesses
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uncurse
from uncurse.errors import InputError
from uncurse.jobs.demo.run import business_table
from uncurse.jobs.mmm.funnels import saved_funnel
from uncurse.jobs.mmm.stored import saved_model, saved_study
from uncurse.media.funnels.funnel import Funnel
from uncurse.media.funnels.stirred import demand_slopes
from uncurse.media.synthetic.business import CONTROL_NAMES
from uncurse.media.synthetic.funnel import simulate_funnel
from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Term
from uncurse.report.html import report

TRUTH = simulate_funnel(3, share=0.5)
TABLE = business_table(TRUTH.business)
FEEDER, FED = TABLE.columns[[2 + TRUTH.feeder, 2 + TRUTH.fed]]


def fit(table=TABLE, **options):
    roles = {"outcome": "revenue", "spend": "spend_*", "controls": CONTROL_NAMES}
    return businesses.fit(table, **roles | options)


@cache
def linked():
    return fit(drives=f"{FEEDER}={FED}")


@cache
def unlinked():
    return fit()


def test_the_total_is_the_roi_and_nothing_else_moves():
    table, plain, parts = linked().table, unlinked().table, linked().funnels.loc[FEEDER]
    low, high = parts["extra_cost_low"], parts["extra_cost_high"]
    assert 0.5 < low / TRUTH.extra_cost < 1 < high / TRUTH.extra_cost < 2
    assert parts["total_low"] < TRUTH.total_roi < parts["total_high"]
    np.testing.assert_allclose(table["direct"].drop(FEEDER), plain["estimate"].drop(FEEDER))
    assert plain["estimate"][FEEDER] < parts["direct"] < parts["total"]
    np.testing.assert_allclose(table["contribution"], plain["contribution"])
    np.testing.assert_allclose(table["estimate"], table["direct"] + table["indirect"])
    assert table["p_best"].sum() == pytest.approx(1)
    curve = linked().curves.query("channel == @FEEDER and multiple == 1").iloc[0]
    assert curve["estimate"] / curve["spend"] == pytest.approx(parts["total"])
    assert "Channels that feed others" in repr(linked())
    assert "What one channel does for another" in report(linked().findings)


def test_the_indirect_effect_is_what_taking_the_induced_exposure_away_loses(tmp_path):
    found = uncurse.load(linked().save(tmp_path)).findings
    market, fitted = saved_study(found).market, saved_model(found).thinned(5)
    funnel, media = saved_funnel(found), fitted.media
    (link,), lag = funnel.links, market.max_lag
    through = funnel.indirect(market, fitted, link.feeder)
    stirred = demand_slopes(fitted, market, [link.fed])[:, link.fed]
    for draw in range(5):
        own = market.exposure[0, :, link.feeder] / link.units[0]
        padded = np.r_[np.full(lag, own[: lag + 1].mean()), own]
        stock = np.convolve(padded, link.lags[draw], "valid") + 1e-12
        without = market.exposure.copy()
        bend, power = link.curves[draw]
        without[0, :, link.fed] -= link.gains[draw, 0, 0] / (stock**-power + 1 / bend)
        lost = media.contributions(market) - media.contributions(
            replace(market, exposure=without.clip(0))
        )
        demand = stirred[draw] * (market.exposure - without.clip(0))[0, lag:].sum()
        indirect = through.outcome[draw, 0] @ through.basis(1.0)
        assert indirect == pytest.approx(lost[draw].sum() + demand)
        assert through.stirred[draw, 0] @ through.basis(1.0) == pytest.approx(demand, abs=1e-3)


def test_a_feeder_gets_the_demand_that_its_fed_channel_follows_but_not_its_own():
    found = linked().findings
    market, fitted = saved_study(found).market, saved_model(found).thinned(2)
    feeder, fed = market.observed_exposure[0].T[[TRUTH.feeder, TRUTH.fed]]
    shapes = np.c_[fed, 1e5 * np.log(feeder / feeder.mean() + 0.15)] / fitted.design.levels
    terms = Term("hidden demand", Tabulated.past(shapes[None])), *fitted.design.terms[:2]
    planted = replace(
        fitted,
        media=replace(fitted.media, design=replace(fitted.design, terms=terms)),
        coefficients=np.array([[3.0, 1, 1, 0], [0, 1, 1, 0]]),
    )
    slopes = demand_slopes(planted, market, [TRUTH.fed])
    np.testing.assert_allclose(slopes, np.outer([3, 0], np.arange(5) == TRUTH.fed), atol=1e-6)


def test_links_hold_their_true_cost_and_find_none_where_there_is_none():
    found = linked().findings
    market, media = saved_study(found).market, saved_model(found).media.thinned(100)
    held = []
    for seed in range(16):
        truth = simulate_funnel(seed, share=0.35 * (seed % 2))
        spend = np.vstack([truth.business.media.earlier_spend, truth.business.spend])[None]
        own = replace(
            market,
            exposure=spend[:, -market.exposure.shape[1] :],
            spend=truth.business.spend[None],
            controls=truth.business.controls[None],
        )
        effects = replace(media, design=replace(media.design, exposure_units=spend.mean(axis=1)))
        pair, rng = (truth.feeder, truth.fed), np.random.default_rng(seed)
        (link,) = Funnel.fit(own, effects, [pair], rng).links
        exposure = own.exposure[..., truth.feeder]
        costs = [link.induced(w, exposure)[1, 0, market.max_lag :].sum() for w in range(100)]
        low, high = np.quantile(costs, [0.025, 0.975])
        held.append(low <= truth.extra_cost <= high)
    assert np.mean(held) >= 0.75


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(0, 5), st.integers(0, 99))
def test_no_fed_channel_falls_below_zero_and_no_other_moves(multiple, world):
    found = linked().findings
    market = saved_study(found).market
    changed = market.exposure * np.where(np.arange(5) == TRUTH.feeder, multiple, 1.0)
    added, cost = saved_funnel(found).followed(market, changed, world)
    assert (changed + added).min() > -1e-6
    assert not np.delete(added, TRUTH.fed, axis=2).any()
    np.testing.assert_allclose(cost, added, atol=1e-6)


def test_a_chain_through_an_unpaid_channel_costs_only_at_its_end():
    table = businesses.national()
    rng = np.random.default_rng(0)
    table["tv"] *= np.arange(len(table)) // 4 % 2
    table["visits"] = 500 + table["tv"] / 10 + rng.normal(0, 150, len(table))
    table["search"] = 10 * table["visits"] + rng.uniform(0, 3000, len(table))
    result = businesses.fit(table, organic="visits", drives={"visits": "search", "tv": ["visits"]})
    assert result.funnels["extra_cost"]["tv"] == pytest.approx(table["tv"].sum(), rel=0.25)
    assert np.isnan(result.funnels["total"]["visits"])
    assert "Caused through others" in repr(result)


def test_a_fed_channel_follows_in_a_forecast_unless_its_figure_was_changed():
    weeks = TABLE["date"].iloc[-1] + pd.to_timedelta(7 * np.arange(1, 14), "D")
    usual = TABLE.filter(like="spend_").mean()
    base = pd.DataFrame({"date": weeks, **usual})
    more = base.assign(**{FEEDER: 2 * usual[FEEDER]})
    scenarios = {"base": base, "more": more, "capped": more.assign(**{FED: 1.01 * usual[FED]})}
    ours, plain = (uncurse.forecast(each(), scenarios=scenarios) for each in (linked, unlinked))
    added = ours.table[["estimate", "spend"]] - plain.table[["estimate", "spend"]]
    np.testing.assert_allclose(added.loc[["base", "capped"]], 0, atol=1e-3)
    per_unit = added["spend"]["more"] / (13 * usual[FEEDER])
    assert 0.3 < per_unit / (TRUTH.extra_cost / TABLE[FEEDER].sum()) < 1.3
    assert added["estimate"]["more"] > 0
    assert businesses.caveats(ours, "follows_feeder")[0].rows == ("more",)
    again = uncurse.forecast(linked(), scenarios=ours.inputs).table
    np.testing.assert_allclose(again["spend"], ours.table["spend"])


def test_advice_values_a_feeder_at_its_total_less_the_extra_cost():
    whole = {"start": TABLE["date"].iloc[0].date(), "effectiveness": "then"}
    ours, plain = (uncurse.allocate(each(), **whole).table for each in (linked, unlinked))
    np.testing.assert_allclose(ours["roi"], linked().table["estimate"], rtol=0.02)
    np.testing.assert_allclose(ours["estimate"].drop(FEEDER), plain["estimate"].drop(FEEDER))
    gross = (linked().table["marginal"] - unlinked().table["marginal"])[FEEDER]
    cost = linked().table["extra_cost"][FEEDER] / TABLE[FEEDER].sum()
    assert 0.3 * cost < gross - (ours["estimate"] - plain["estimate"])[FEEDER] < 1.1 * cost


def test_a_coming_budget_counts_the_extra_cost_of_its_move():
    bounds = {FEEDER: [2 * TABLE[FEEDER][-52:-39].sum()] * 2}
    options = {"horizon": 13, "timing": True, "max_change": 1, "bounds": bounds}
    advice = uncurse.allocate(linked(), **options)
    assert advice.table["extra_cost"][FEEDER] > 0
    assert businesses.caveats(advice, "extra_cost")[0].rows == (FEEDER,)


@pytest.mark.parametrize(
    ("drives", "message"),
    [
        (["tv=search", "search=tv"], "in a circle"),
        ("tv=tv", "in a circle"),
        ("tv=price", "is no channel"),
        ("tv", "FEEDER=FED"),
        ("social=tv", "never changes"),
    ],
)
def test_bad_links(drives, message):
    with pytest.raises(InputError, match=message):
        businesses.fit(businesses.national().assign(social=100), drives=drives)


def test_regions_share_a_link_and_a_frequency_curve():
    table, rng = businesses.regional(), np.random.default_rng(0)
    table["search"] += 0.5 * table["tv"]
    table["times"] = rng.uniform(2, 6, len(table))
    table["reached"] = 50 * table["tv"] / table["times"]
    options = {"geo": "region", "population": "people", "ess": 50, "drives": "search=social"}
    both = businesses.fit(table, reach="tv=reached", frequency="tv=times", **options)
    assert both.frequencies["frequency"]["tv"] == pytest.approx(3.6, abs=0.3)
    result = businesses.fit(table, **options | {"drives": "tv=search"})
    assert result.funnels["extra_cost"]["tv"] == pytest.approx(0.5 * table["tv"].sum(), rel=0.35)
    advice = uncurse.allocate(result, by="both").table
    assert not advice["extra_cost"][~advice.index.str.startswith("tv")].any()
