import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, EIGHT, caveats, fit, national, plain_fit

import uncurse
from uncurse.media.synthetic.business import simulate_business

TRUTH = simulate_business(1, periods=104, channels=3)


def experiment(channel="search", otherwise=0.0):
    """The true lift of twelve weeks' spend, against `otherwise` times as much."""
    weeks, spend = national()["week"], TRUTH.spend.copy()
    spend[40:52, CHANNELS.index(channel)] *= otherwise
    lift = (TRUTH.contribution() - TRUTH.contribution(spend))[40:52].sum()
    change = (TRUTH.spend - spend).sum()
    test = {"channel": channel, "start": weeks[40], "end": weeks[51], "spend_change": change}
    return test | {"lift": lift, "se": abs(lift) / 10}


def with_tests(*tests, **options):
    return fit(national(), lift_tests=pd.DataFrame(tests), **options)


# Doubling spend measures the curve above today's spend, which says less about the average ROI.
@pytest.mark.parametrize(("otherwise", "left"), [(0, 0.6), (2, 1)])
def test_a_test_of_more_or_less_spend_pulls_the_roi_to_the_truth(otherwise, left):
    result = with_tests(experiment(otherwise=otherwise))
    before, after = (each.table.loc["search"] for each in (plain_fit(), result))
    assert abs(after["estimate"] - TRUTH.roi[1]) < left * abs(before["estimate"] - TRUTH.roi[1])
    assert after["high"] - after["low"] < left * (before["high"] - before["low"])
    assert not result.lift_tests["contradicted"].any()


def test_going_dark():
    spend = TRUTH.spend.copy()
    spend[40:52, 1] = 0
    caused = (TRUTH.contribution(spend) - TRUTH.contribution()).sum(axis=1)
    table = national().assign(search=spend[:, 1], sales=TRUTH.outcome + caused)
    test = experiment()
    test |= {"spend_change": -test["spend_change"], "lift": -test["lift"]}
    result = fit(table, lift_tests=pd.DataFrame([test]))
    search = result.table.loc["search"]
    assert result.lift_tests["estimate"].item() == pytest.approx(test["lift"], rel=0.1)
    assert search["estimate"] == pytest.approx(TRUTH.roi[1], abs=0.7)


def test_a_lift_is_in_the_units_of_the_outcomes_column():
    plain, valued = (
        with_tests(experiment(), value=value, media_share=0.15).table for value in (None, 4)
    )
    np.testing.assert_allclose(valued["estimate"], 4 * plain["estimate"])


def test_a_contradicted_test_is_flagged():
    result = with_tests(experiment(), experiment("social") | {"lift": 1000, "se": 500})
    assert result.lift_tests["contradicted"].tolist() == [False, True]
    assert caveats(result, "lift_test_contradicted")[0].rows == ("social",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"channel": "serch"}, "`lift_tests`, column 'channel', row 0.*Did you mean 'search'"),
        ({"regions": "North"}, "'North', but the model has no regions"),
        ({"se": 0}, "'se', row 0: it cannot be zero"),
        ({"spend_change": 0}, "'spend_change', row 0: it cannot be zero"),
        ({"spend_change": 1e9}, "must include the test's change"),
        ({"spend_change": -100}, "as a negative number"),
        ({"start": pd.Timestamp("2010-01-01")}, "not a stretch of the data"),
        ({"end": pd.Timestamp("2022-02-01")}, "2022-02-01 is before"),
        ({"lift": None}, "'lift', row 0.*no value"),
    ],
)
def test_bad_lift_tests(change, message):
    with pytest.raises(uncurse.InputError, match=message):
        with_tests(experiment() | change)


def test_the_check_tells_a_measurable_channel_from_a_faint_one():
    result = fit(
        national(),
        planned=["tv", "search", "social"],
        check=True,
        refits=24,
        grid=EIGHT | {"max_specs": 3},
    )
    check, summary = result.check, result.check_summary
    assert check.loc["social", "power"] > 0.7 > check.loc["search", "power"]
    assert check.loc["search", "exaggeration"] > check.loc["social", "exaggeration"]
    assert summary["headline"]["coverage"] > 0.75
    assert (summary["refits"], summary["rivals"]) == (24, 3)
    assert abs(check.loc["social", "placebo_roi"]) < 0.5
    assert not check["placebo_failed"].any()
    assert summary["test_next"] == result.next_test["channel"]


def test_later_outcomes_move_no_forecast():
    table = national()
    first = fit(table, validate=True, origins=2)
    table.loc[91:, "sales"] *= 3
    second = fit(table, validate=True, origins=2)
    pd.testing.assert_frame_equal(*(r.forecasts.drop(columns="outcome") for r in (first, second)))
    assert first.validation["error"] < first.validation["error_without_media"]
    assert first.validation["coverage"] > 0.7
    assert caveats(second, "forecasts_missed")
    assert "without media" in repr(first)
    assert "forecasts" in first.charts


def test_a_peak_that_only_held_out_periods_show_gets_no_term_in_their_forecast():
    """Two years make a date a holiday, and the second of them is held out."""
    table = national()
    weeks = table["week"].searchsorted(pd.to_datetime(["2022-10-12", "2023-10-12"]), "right") - 1
    found = []
    for week in weeks:
        table.loc[week, "sales"] *= 1.6
        found.append(fit(table, validate=True, origins=1))
    assert [len(each.holidays) for each in found] == [0, 1]
    pd.testing.assert_frame_equal(*(each.forecasts.drop(columns="outcome") for each in found))


def test_periods_that_were_left_out_are_not_scored_as_forecasts():
    table = national()
    table.loc[94:99, ["sales", *CHANNELS]] = 0
    forecasts = fit(table, validate=True, origins=1).forecasts
    assert len(forecasts) == 13 - 6
    assert (forecasts["outcome"] > 0).all()


def test_a_lift_test_over_weeks_that_the_audit_left_out_names_them():
    table = national()
    table.loc[45, "social"] = 8 * table["social"].max()
    tests = pd.DataFrame([experiment()])
    with pytest.raises(uncurse.InputError, match=r"takes in 2022-11-14, .* the audit left"):
        fit(table, lift_tests=tests)
    assert len(fit(table, lift_tests=tests, as_is=["social"]).lift_tests) == 1
