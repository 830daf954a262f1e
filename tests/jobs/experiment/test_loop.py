"""From a media mix model to a test and back."""

from dataclasses import replace

import numpy as np
import pytest
from geo_panels import Market, World

import uncurse
from uncurse.jobs.mmm.next_test import next_test
from uncurse.jobs.mmm.stored import saved_model, saved_study

OPTIONS = {
    "outcome": "revenue",
    "spend": ["search", "tv", "social"],
    "controls": ["demand", "price"],
}
OPTIONS |= {"grid": False, "ess": 100, "workers": 1}


def business():
    """Its regions are almost without noise of their own, so that no check here rests on luck."""
    return Market(3, history=90, channels=3, world=World(regions=16, noise=0.001))


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    market, plan = business(), tmp_path_factory.mktemp("test") / "plan.toml"
    model = uncurse.mmm(market.national(90), **OPTIONS)
    design = uncurse.experiment.design(
        market.regional(90), outcome="revenue", mmm=model, channel="Search", length=12, file=plan
    )
    uncurse.plan.lock(plan)
    market.go_dark(design.treated, design.start, design.end)
    return market, model, plan, uncurse.experiment.read(market.regional(), plan=plan, mmm=model)


def test_the_report_names_the_test_that_a_design_takes_up(loop):
    market, model, *_ = loop
    named = model.next_test["channel"]
    assert named == model.test_values["net"].idxmax() and "test_values" in model.charts
    assert f"Test {named} next" in repr(model) or f"The nearest is of {named}" in " ".join(
        repr(model).split()
    )
    panel = market.regional(90).drop(columns="search")
    design = uncurse.experiment.design(panel, outcome="revenue", mmm=model, length=4)
    assert design.channel == named and design.assumed["unit"] == "roi"
    assert design.change == model.test_values.at[named, "change"]
    assert (design.spend_change < 0) == (design.change == "dark")


def test_a_channel_that_is_known_exactly_is_not_worth_testing(loop):
    findings = loop[1].findings
    study, media = saved_study(findings), saved_model(findings).media
    sure = media.take(np.zeros(len(media), int))
    amplitude = sure.amplitude.copy()
    # tv is either worthless or far the best, so its test must move the budget.
    amplitude[:, 1] = np.random.default_rng(0).choice([0, 100 * amplitude.max()], (len(media), 1))
    worth = next_test(study, replace(sure, amplitude=amplitude), 1.0).frames["test_values"]["worth"]
    assert worth["tv"] > 0 and worth[["search", "social"]].max() < 1e-6 * worth["tv"]


def test_a_small_count_cannot_be_measured_finely(loop):
    findings = loop[1].findings
    study, media = saved_study(findings), saved_model(findings).media
    ten_a_week = replace(study.market, outcome=np.full_like(study.market.outcome, 10))
    errors = [
        next_test(each, media, 1.0).facts["next_test"]["error"]
        for each in (study, replace(study, market=ten_a_week))
    ]
    # Eight weeks bring 20 in the treated quarter of the market, and 60 in the rest.
    assert errors == pytest.approx([0.015, np.sqrt(1 / 20 + 1 / 60)])


def test_a_short_test_is_said_to_miss_late_effects(loop):
    market, model, *_ = loop
    options = {"outcome": "revenue", "mmm": model, "channel": "tv", "regions": 3, "length": 1}
    designs = (
        uncurse.experiment.design(market.regional(90), **options, cooldown=n) for n in (0, 30)
    )
    assert ["late_effect" in {c.code for c in each.caveats} for each in designs] == [True, False]


def test_pooling_is_shown_and_the_row_stays_unpooled(loop):
    market, _, plan, test = loop
    alone = uncurse.experiment.read(market.regional(), plan=plan)
    assert test.lift_tests.equals(alone.lift_tests)
    assert test.plan["status"] == alone.plan["status"] == "as planned"
    # A test far surer than the model prevails, whatever the model expected.
    pooled, tested = test.pooling.at["pooled", "estimate"], test.table.loc["roi"]
    assert pooled == pytest.approx(tested["estimate"], abs=tested["se"])
    assert test.table.loc["pooled_lift", "estimate"] == pytest.approx(pooled * test.spend_change)


def test_a_regional_test_calibrates_a_national_model_once(loop, tmp_path):
    market, before, plan, test = loop
    lost = (market.outcome - business().outcome)[:, 90:102].sum()
    assert test.lift_tests["lift"].item() == pytest.approx(lost, rel=0.1)
    row = test.save(tmp_path) / "lift_tests.csv"
    after = uncurse.mmm(market.national(), **OPTIONS, lift_tests=row)
    fitted = after.lift_tests.iloc[0]
    assert fitted["estimate"] == pytest.approx(fitted["lift"], abs=fitted["se"])
    assert fitted["high"] - fitted["low"] < 5 * fitted["se"]
    # What comes after the test, and the ROI of other dates, are still the model's guess. Taking
    # the lift for the whole nation's would be wrong by 1 / share, which is over 3.
    was, now = (each.table.loc["search"] for each in (before, after))
    assert 1 / 2 < now["estimate"] / market.true_roi() < 2
    assert now["high"] - now["low"] < was["high"] - was["low"]
    again = uncurse.experiment.read(market.regional(), plan=plan, mmm=after)
    assert "pooled_roi" not in again.table.index
    assert "already_counted" in {each.code for each in again.caveats}


def test_an_unknown_channel_is_named(loop):
    market, model, plan, _ = loop
    with pytest.raises(uncurse.InputError, match=r"no channel 'serch'.*Did you mean 'search'"):
        uncurse.experiment.read(market.regional(), plan=plan, mmm=model, channel="serch")
