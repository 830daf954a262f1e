"""Budgets for dated periods to come."""

import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, grid_fit, national, plain_fit, regional_fit

import uncurse


def quarter():
    table = national(117)[104:][["week", *CHANNELS]].reset_index(drop=True)
    return table.assign(**{name: national()[name][-13:].to_numpy() + 500 for name in CHANNELS})


def gains(result, scenarios):
    """By the forecast: all that each scenario adds to the first."""
    table = uncurse.forecast(result, scenarios=scenarios).table
    return (table["difference"] + table["after"] - table["after"].iloc[0]).to_numpy()


@pytest.mark.parametrize("timing", [False, True])
def test_the_forecast_confirms_the_promise(timing):
    result = uncurse.allocate(plain_fit(), scenario=quarter(), timing=timing, max_risk=1)
    assert result.schedule[CHANNELS].sum().tolist() == pytest.approx(result.table["plan"].tolist())
    assert result.budget == pytest.approx(quarter()[CHANNELS].sum(axis=None))
    assert result.table["change"].abs().max() <= 0.3 + 1e-6
    confirmed = gains(plain_fit(), [quarter(), result.schedule])[1]
    assert result.gain["estimate"] == pytest.approx(confirmed, abs=0.01 * result.budget)
    assert "flights" in result.charts


def test_no_small_shift_improves_the_timing():
    result = uncurse.allocate(plain_fit(), scenario=quarter(), timing=True, max_risk=1)
    rng, tries = np.random.default_rng(0), []
    for name in CHANNELS * 5:
        plan = result.schedule
        source = rng.choice(np.flatnonzero(plan[name] > 0))
        target = rng.choice(plan[name].nsmallest(6).index)
        amount = 0.1 * plan[name][source]
        plan.loc[source, name] -= amount
        plan.loc[target, name] += amount
        tries.append(plan)
    assert gains(plain_fit(), [result.schedule, *tries]).max() < 1e-3 * result.budget
    assert result.gain_from_timing["estimate"] > 0


def test_spend_leaves_the_weeks_in_which_media_is_dear():
    dear = quarter().assign(social_price_index=np.where(np.arange(13) % 2, 3.0, 1.0))
    social = uncurse.allocate(plain_fit(), scenario=dear, timing=True).schedule["social"]
    assert social[1::2].mean() < 0.5 * social[::2].mean()


@pytest.mark.parametrize("timing", [False, True])
def test_committed_spend_is_neither_cut_nor_moved(timing):
    booked = quarter()[2:5][["week"]].assign(tv=[9000.0, np.nan, 20000.0])
    options = {"scenario": quarter(), "committed": booked, "prices": "tv=10", "max_change": 1}
    result = uncurse.allocate(plain_fit(), timing=timing, **options)
    assert (result.schedule["tv"][[2, 4]] >= [8999.99, 19999.99]).all()
    assert result.table["minimum"]["tv"] == 29_000
    assert result.table["plan"]["tv"] < result.table["spend"]["tv"]
    assert result.table["plan"].sum() == pytest.approx(result.table["spend"].sum())
    with pytest.raises(uncurse.InputError, match="29,000 is `committed`"):
        uncurse.allocate(plain_fit(), bounds=["tv=0:100"], **options)
    with pytest.raises(uncurse.InputError, match="outside the plan"):
        uncurse.allocate(plain_fit(), committed=booked, horizon=3)


def test_regions_and_the_best_scoring_model():
    plain, timed = (
        uncurse.allocate(regional_fit(), horizon=6, by="both", timing=timing, budget=1.5e6)
        for timing in (False, True)
    )
    assert timed.gain["estimate"] >= plain.gain["estimate"] > 0
    assert timed.schedule[CHANNELS].sum(axis=None) == pytest.approx(1.5e6)
    result = uncurse.allocate(grid_fit(), horizon=13)
    assert result.winner["estimate"] <= result.gain["estimate"] + 0.002 * result.budget


def test_several_scenarios_are_refused():
    both = pd.concat(quarter().assign(scenario=name) for name in "ab")
    with pytest.raises(uncurse.InputError, match="holds 2 scenarios"):
        uncurse.allocate(plain_fit(), scenario=both)
