"""Businesses that break the plain model's assumptions, and what a user can say about them."""

import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, EIGHT, caveats, fit, grid_fit, national, plain_fit

import uncurse
from uncurse.jobs.mmm.stored import saved_model, saved_study

WEEKS = np.arange(156)


def business(seed, effect=None, baseline=0.0, **spends):
    """Noise is 1% of sales. Unless `effect` says otherwise, every ROI is 2 and acts at once."""
    rng = np.random.default_rng(seed)
    spend = {
        "tv": 12e3 * np.repeat(rng.random(39) < 0.4, 4) * rng.lognormal(0, 0.2, 156),
        "search": 6e3 * rng.lognormal(0, 0.35, 156),
        "social": 5e3 * rng.lognormal(0, 0.35, 156),
    } | spends
    caused = {name: 2 * values for name, values in spend.items()}
    caused |= effect(spend) if effect else {}
    sales = 2e5 + baseline + sum(caused.values()) + rng.normal(0, 2e3, 156)
    table = pd.DataFrame(
        {"week": pd.date_range("2022-01-03", periods=156, freq="7D"), "sales": sales}
    )
    return table.assign(**spend), {name: caused[name].sum() / spend[name].sum() for name in spend}


def holds(row, truth):
    return row["low"] <= truth <= row["high"]


def width(row):
    return row["high"] - row["low"]


def following_demand(seed):
    rng = np.random.default_rng([seed, 1])
    demand = np.convolve(rng.normal(size=156), 0.7 ** np.arange(20))[:156] * 0.7
    search = 6e3 * np.exp(0.3 * demand + rng.normal(0, 0.2, 156))
    return business(seed, baseline=1.5e4 * demand, search=search)[0]


def test_demand_that_spend_follows_is_not_credited_to_it():
    results = [fit(following_demand(seed)) for seed in range(6)]
    rows = pd.DataFrame([result.table.loc["search"] for result in results])
    assert rows["if_independent"].mean() > 5
    assert rows["estimate"].mean() < 0.6 * rows["if_independent"].mean()
    assert sum(holds(row, 2) for _, row in rows.iterrows()) >= 5
    flagged = [c.rows for result in results for c in caveats(result, "follows_demand")]
    assert flagged.count(("search",)) >= 4


def test_a_tested_channel_is_not_sent_to_a_lift_test_again():
    table = following_demand(0)
    weeks, spent = table["week"].iloc[[100, 107]], table["search"][100:108].sum()
    test = {"channel": "search", "start": weeks.iloc[0], "end": weeks.iloc[1], "se": 0.1 * spent}
    result = fit(
        table, lift_tests=pd.DataFrame([test | {"spend_change": -spent, "lift": -2 * spent}])
    )
    assert result.table.at["search", "p_confounded"] > 0.9
    assert not caveats(result, "follows_demand")


def test_errors_far_larger_than_spends_swings_are_not_taken_for_demand_that_it_follows():
    steady = 6e3 * np.random.default_rng(3).lognormal(0, 0.03, 156)
    noise = np.random.default_rng(4).normal(0, 6e4, 156)
    row = fit(business(0, baseline=noise + 1e5, search=steady)[0], ess=400).table.loc["search"]
    assert row["p_confounded"] < 0.25, "it is over a half before the errors are seen"


def test_an_effect_without_carryover_is_no_proof_of_demand():
    """These curves are nearly lines in log spend, which is the shape of same-period demand."""
    rng, table = np.random.default_rng(4), national(156)[["week"]]
    table[CHANNELS] = rng.lognormal(np.log(3e4), 0.45, (156, 3))
    caused = 2.4e5 * table[CHANNELS] / (table[CHANNELS] + 3e4)
    table["sales"] = 6.4e5 + caused.sum(axis=1) + rng.normal(0, 1.5e4, 156)
    found, truth = fit(table, ess=400).table, caused.sum() / table[CHANNELS].sum()
    assert (found["high"] / truth).mean() > 1.05


def test_a_small_channel_may_truly_return_many_times_what_the_others_do():
    held = 0
    for seed in range(4):
        social = 900 * np.random.default_rng([seed, 2]).lognormal(0, 0.35, 156)
        table, _ = business(seed, lambda spend: {"social": 40 * spend["social"]}, social=social)
        held += holds(fit(table, ess=300).table.loc["social"], 40)
    assert held >= 3


def test_spend_in_thousands_is_not_held_to_usual_rois():
    table = business(0)[0]
    table[CHANNELS] /= 1000
    result = fit(table)
    assert result.table.loc["tv", "estimate"] == pytest.approx(2000, rel=0.25)
    assert "in thousands" in caveats(result, "implausible")[0].message


def test_nothing_is_caused_before_a_launch():
    social = 5e3 * np.random.default_rng(5).lognormal(0, 0.3, 156) * (WEEKS >= 10)
    timeline = fit(business(0, social=social)[0]).timeline
    assert timeline["media_social"][:10].max() < 1e-6 * timeline["media_social"].mean()


def test_a_planned_channel_is_narrower_and_as_if_independent():
    table = business(0)[0]
    doubted, planned = (fit(table, ess=600, planned=p).table.loc["search"] for p in ([], CHANNELS))
    assert width(planned) < 0.85 * width(doubted)
    assert planned["p_confounded"] == 0 < doubted["p_confounded"]
    assert planned["estimate"] == pytest.approx(doubted["if_independent"], abs=0.1 * width(planned))
    assert 0.2 < planned["erased_by"] < 0.9


def test_a_launch_does_not_get_the_step_that_came_with_it():
    started = WEEKS >= 80
    social = 5e3 * np.random.default_rng(5).lognormal(0, 0.2, 156) * started
    row = fit(business(0, baseline=6e4 * started, social=social)[0]).table.loc["social"]
    assert row["estimate"] < 4, "the step alone would make it 14"


def test_a_fall_in_effectiveness_is_found_and_dated():
    table, _ = business(0, lambda spend: {"tv": spend["tv"] * np.where(WEEKS < 104, 4, 1)})
    result = fit(table, start="2024-01-01", changes="tv=2024-01-01")
    assert result.table.loc["tv", "estimate"] == pytest.approx(1, abs=0.35)
    drifting = fit(table)
    assert drifting.table["p_fell"]["tv"] > 0.95 > 0.6 > drifting.table["p_fell"]["search"]
    years = drifting.over_time.query("channel == 'tv' and by == 'year'").set_index("period")
    assert years["estimate"].to_numpy() == pytest.approx([4, 4, 1], abs=0.9)
    assert years["p_fell"]["2024"] > 0.95 and np.isnan(years["p_fell"]["2022"])
    quarters = drifting.over_time.query("by == 'quarter'").groupby("channel")["spend"].sum()
    assert quarters[CHANNELS].to_numpy() == pytest.approx(drifting.table["spend"])


def test_a_late_peak_is_found():
    hump = np.exp(-(((np.arange(16) - 7) / 2.5) ** 2))
    table, truth = business(0, lambda s: {"tv": 3 * np.convolve(s["tv"], hump / hump.sum())[:156]})
    result = fit(table)
    assert result.table.loc["tv", "estimate"] == pytest.approx(truth["tv"], rel=0.25)
    assert result.carryover.query("channel == 'tv'")["weight"].argmax() in (6, 7, 8)


def test_a_few_bursts_promise_little_more_than_double_at_double_the_spend():
    tv = np.zeros(156)
    tv[[20, 47, 75, 99, 151]] = [8e4, 9e4, 1e5, 1.1e5, 1.2e5]
    table, _ = business(0, lambda spend: {"tv": 2e5 * (spend["tv"] / 1e5) ** 3}, tv=tv)
    curve = fit(table).curves.query("channel == 'tv'").set_index("multiple")["estimate"]
    assert curve[2.0] < 2.2 * curve[1.0]


def test_profit_near_zero_has_the_rois_of_sales():
    table = business(0)[0]
    profit = table.assign(profit=table["sales"] - table["sales"].mean()).drop(columns="sales")
    result, plain = fit(profit, outcome="profit", ess=400), fit(table, ess=400).table
    assert ((result.table["estimate"] - plain["estimate"]).abs() < 0.15 * width(plain)).all()
    assert np.isnan(result.media_share["estimate"]) and "Media caused about" in repr(result)


def test_media_may_cause_all_of_the_outcome():
    table = business(0, baseline=-2e5)[0]
    assert fit(table, planned=CHANNELS).media_share["high"] > 0.97


def test_an_idle_channel_gets_a_usual_roi_and_says_that_it_is_assumed():
    table = national().assign(idle=np.random.default_rng(0).lognormal(0, 0.3, 104))
    table[CHANNELS] /= 10
    table["sales"] = np.random.default_rng(1).normal(1e6, 1e5, 104)
    row = fit(table, spend=[*CHANNELS, "idle"], ess=600).table.loc["idle"]
    assert 1 < row["estimate"] < 4, "30% of sales would make it over 20"
    assert row["prior_weight"] > 0.6
    assert row["if_prior_halved"] < row["estimate"] < row["if_prior_doubled"]


def test_assumed_is_how_far_the_answer_follows_the_prior():
    table = national().assign(sales=np.random.default_rng(1).normal(1e7, 3e6, 104))
    for data, least, most in ((table, 0.6, 1), (business(0)[0], 0, 0.25)):
        low, high = (fit(data, media_share=m, ess=500).table.loc["tv"] for m in (0.04, 0.16))
        followed = np.log(high["estimate"] / low["estimate"]) / np.log(4)
        assert followed < max(low["prior_weight"], high["prior_weight"]) + 0.15
        assert least <= low["prior_weight"] <= most


def test_the_spread_counts_the_priors_level_and_hidden_demand():
    spread = grid_fit().spread.drop(columns="deviation")
    assert spread.sum(axis=1).to_numpy() == pytest.approx(1)
    assert (spread[["prior_level", "confounding"]].max() > 0.01).all()


def test_ranges_and_signs_hold_where_the_data_is_silent():
    table = national().assign(sales=np.random.default_rng(1).normal(1e8, 1e7, 104))
    known = {"half_life": "tv=3:5", "half_saturation": {"search": [2e3, 8e3]}, "signs": "price=-"}
    result = fit(table, ess=600, **known)
    fitted, market = saved_model(result.findings), saved_study(result.findings).market
    half_life = fitted.media.parameter("lag_scale")[:, 0] * np.log(2)
    half = fitted.media.parameter("half")[:, 1] * fitted.design.exposure_units[0, 1]
    assert np.quantile(half_life, [0.05, 0.95]) == pytest.approx([3, 5], rel=0.1)
    assert np.quantile(half, [0.05, 0.95]) == pytest.approx([2e3, 8e3], rel=0.2)
    slopes = fitted.slopes(market, "controls")
    assert slopes[:, 1].max() < 0 and slopes[:, 0].min() < 0 < slopes[:, 0].max()


def lift_test(table, channel, lift, se, change, **more):
    dates = {"start": table["week"][40], "end": table["week"][59]}
    return pd.DataFrame(
        [{"channel": channel, "lift": lift, "se": se, "spend_change": change} | dates | more]
    )


def test_one_lift_test_may_span_several_channels():
    table = following_demand(0)
    spent = table.loc[40:59, ["search", "social"]].sum(axis=None)
    result = fit(table, lift_tests=lift_test(table, "search;social", 2 * spent, spent / 20, spent))
    both = result.table.loc[["search", "social"]]
    assert both["contribution"].sum() / both["spend"].sum() == pytest.approx(2, abs=0.5)
    assert result.lift_tests["channel"].item() == "search; social"


def test_going_dark_in_part_of_a_nation_measures_the_average_return():
    table = national()
    change = -0.25 * table["search"][40:60].sum()
    test = lift_test(table, "search", 2 * change, -change / 50, change, regions="N;W", share=0.2)
    result = fit(table, lift_tests=test)
    media, market = saved_model(result.findings).media, saved_study(result.findings).market
    exposure = market.exposure.copy()
    usual = exposure[0, market.max_lag :, 1][40:60]
    usual -= change / 20
    dark = exposure.copy()
    dark[0, market.max_lag :, 1][40:60] = np.maximum(usual + change / 20 / 0.2, 0)
    counted = (np.arange(104) // 20 == 2)[None]
    with_ads, without = (
        media.contributions(type(market)(**vars(market) | {"exposure": each}), counted=counted)
        for each in (exposure, dark)
    )
    expected = 0.2 * (without - with_ads).sum(axis=(1, 2, 3)).mean()
    assert result.lift_tests["estimate"].item() == pytest.approx(expected, rel=1e-6)


def test_the_common_practice_recovers_a_plain_business():
    table = fit(business(0)[0]).table
    assert table.loc["tv", "least_squares"] == pytest.approx(2, rel=0.25)
    assert (table["least_squares_low"] < table["least_squares"]).all()
    assert plain_fit().least_squares_tries == 2000


def test_least_squares_claims_nothing_for_constant_spend():
    table = fit(business(0, social=np.full(156, 5e3))[0]).table
    assert table["least_squares"].isna().tolist() == [False, False, True]


def test_the_headline_is_shown_before_the_grid_to_someone_watching(monkeypatch, capsys):
    monkeypatch.setattr("uncurse.console.watched", lambda: True)
    result = fit(national(), grid=EIGHT | {"max_specs": 1})
    assert f"{result.table['estimate']['tv']:.1f}"[:2] in capsys.readouterr().err.split("tv")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"planned": "price"}, "`planned` names 'price', which is no channel"),
        ({"half_life": "tv=5:2"}, "the range of 'tv' must be"),
        ({"half_life": "tv=5:40"}, "needs a `max_lag` of at least 80"),
        ({"half_saturation": "tv"}, "as CHANNEL=LOW:HIGH"),
        ({"signs": "tv=+"}, "not a numeric column among `controls`"),
        ({"signs": "price=down"}, r"Write \+ or -"),
        ({"changes": "tv=3/4/2023"}, "Write YYYY-MM-DD"),
        ({"changes": "tv=2030-01-01"}, "with data on both sides"),
    ],
)
def test_bad_knowledge_is_named(options, message):
    with pytest.raises(uncurse.InputError, match=message):
        fit(national(), **options)
