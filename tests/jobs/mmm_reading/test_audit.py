import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, national, regional
from hypothesis import given, settings
from hypothesis import strategies as st
from readings import assert_same_market, read, refusal


def changed(column, rows, factor, table=None):
    table = national() if table is None else table
    table.loc[rows, column] *= factor
    return table


def with_clicks():
    prices = np.random.default_rng(0).uniform(0.9, 1.1, 104)
    return national().assign(search_clicks=lambda table: table["search"] / prices)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_a_clean_business_is_read_as_it_is(seed):
    table = national(seed=seed)
    reading = read(table, controls=["demand", "price"])
    fitted = table[table["week"].isin(reading.study.dates)]
    assert len(fitted) >= 103
    np.testing.assert_array_equal(reading.market.spend[0], fitted[CHANNELS])


def test_totals_and_subtotals_are_left_out():
    table = national()
    table["digital"] = table["search"] + table["social"]
    table["media"] = table[CHANNELS].sum(axis=1).round()
    table["total_with_fees"] = table["media"] + 300
    reading = read(table, spend=["total_with_fees", "media", *CHANNELS, "digital"])
    assert_same_market(reading, read(national()))
    assert "holds tv + search + social" in reading.notes["total_column"]


def test_a_fixed_split_of_one_budget_holds_no_total():
    table = national().assign(tv=lambda t: 2 * t["search"], social=lambda t: t["search"])
    assert read(table).study.channels == CHANNELS


@pytest.mark.parametrize(
    ("column", "rows", "factor", "message"),
    [
        ("social", [40], 100, "'social', row 40: .* times the figures around it"),
        ("search", [10, 70], 1000, "'search', row (10|70)"),
        ("sales", [40], 100, "'sales', row 40"),
        ("price", [40], 100, "'price', row 40: .* is 100 times|is 9\\d times|is 10\\d times"),
        ("price", [40], 0.1, "'price', row 40: .* is 1/10 of"),
        ("search", range(60, 104), 1e-3, "'search', row 60: .* as if the unit had changed"),
        ("sales", range(60, 104), 100, "'sales', row 60: .* as if the unit had changed"),
        ("sales", range(30), 10, "'sales', row 30: .* as if the unit had changed"),
        ("price", range(60, 104), 100, "'price', row 60: .* as if the unit had changed"),
    ],
)
def test_slips_of_scale_stop_until_the_user_vouches_for_them(column, rows, factor, message):
    table = changed(column, list(rows), factor)
    with pytest.raises(ValueError, match=f"({message}).*list '{column}' under `as_is`"):
        read(table, controls=["price"])
    assert read(table, controls=["price"], as_is=[column]).market.observed.sum() >= 44


@pytest.mark.parametrize("rows", [range(13), range(84, 104)])
def test_a_trickle_before_a_launch_or_after_a_stop_is_no_change_of_unit(rows):
    rng = np.random.default_rng(0)
    table = national().assign(search=200_000 * rng.lognormal(0, 0.1, 104))
    with pytest.raises(ValueError, match="as if the unit had changed"):
        read(changed("search", list(rows), 1e-3, table.copy()))
    table.loc[rows, "search"] = rng.uniform(50, 1000, len(rows))
    np.testing.assert_allclose(
        read(table).market.spend[0, :, CHANNELS.index("search")], table["search"]
    )


def test_real_bursts_and_peaks_pass():
    answered = changed("sales", [40], 1.5, changed("social", [40], 100))
    yearly = changed("sales", [46, 98], 40)
    shown = changed(["search", "search_clicks"], [40], 100, with_clicks())
    assert list(read(answered).notes) == ["burst"]
    assert not read(yearly).notes
    assert not read(shown, exposure=["search_clicks"]).notes
    assert "row 40" in read(changed("sales", [40], 10)).notes["outlying_cell"]


def test_a_tenfold_cell_is_left_out_unless_the_outcome_bears_it_out():
    def answered(table):
        return table.assign(sales=table["sales"] + 5 * table["social"])

    slip, burst = changed("social", [40], 10, answered(national())), changed("social", [40], 10)
    reading = read(slip, controls=["demand", "price"])
    assert "'social', row 40" in reading.notes["possible_slip"]
    assert np.flatnonzero(~reading.market.observed[0]).tolist() == [40, 41, 42, 43]
    assert read(slip, as_is=["social"]).market.observed.all()
    assert not read(answered(burst), controls=["demand", "price"]).notes


@pytest.mark.parametrize("column", ["search", "search_clicks"])
def test_a_tenfold_cell_stops_if_its_price_shows_the_slip(column):
    message = refusal(changed(column, [40], 10, with_clicks()), exposure=["search_clicks"])
    assert f"'{column}', row 40" in message


@pytest.mark.parametrize(
    ("columns", "row"), [("sales", 103), ("sales", 0), (["sales", *CHANNELS], 103), (CHANNELS, 103)]
)
def test_a_partial_period_at_either_end_is_left_out(columns, row):
    reading = read(changed(columns, [row], 2 / 7))
    assert_same_market(reading, read(national().drop(index=row)))
    assert "incomplete" in reading.notes["partial_period"]


def test_a_last_week_that_is_low_every_year_is_whole():
    assert read(changed("sales", [51, 103], 0.5)).market.observed.sum() == 104


def booked_monthly(table, channel):
    month = table["week"].dt.to_period("M")
    totals = table.groupby(month)[channel].transform("sum")
    return table.assign(**{channel: totals.where(month != month.shift(-1), 0.0)}), month


def test_monthly_invoices_are_spread_over_their_month():
    table, month = booked_monthly(national(), "search")
    reading = read(table)
    expected = national().groupby(month)["search"].transform("mean")
    np.testing.assert_allclose(reading.spend("search"), expected)
    assert "once every month" in reading.notes["lumps"]
    np.testing.assert_allclose(read(table, as_is=["search"]).spend("search"), table["search"])


def test_invoices_follow_their_exposure():
    table = booked_monthly(national().assign(search_clicks=national()["search"]), "search")[0]
    reading = read(table, exposure=["search_clicks"])
    np.testing.assert_allclose(reading.spend("search"), national()["search"])


def test_a_true_burst_at_each_months_end_stays():
    table = national()
    table["mail"] = booked_monthly(table, "search")[0]["search"]
    table["sales"] += 0.15 * table["sales"].mean() * table["mail"] / table["mail"].max()
    reading = read(table, spend=[*CHANNELS, "mail"], controls=["demand", "price"])
    np.testing.assert_array_equal(reading.spend("mail"), table["mail"])


@pytest.mark.parametrize("lost", [0, np.nan])
def test_exposure_that_was_not_logged_is_filled_in_from_spend(lost):
    table = with_clicks()
    table.loc[:51, "search_clicks"] = lost
    reading = read(table, exposure=["search_clicks"])
    filled = reading.market.observed_exposure[0, :, 1]
    np.testing.assert_allclose(filled, with_clicks()["search_clicks"], rtol=0.16)
    assert "2022-01-03 to 2022-12-26" in reading.notes["exposure_filled"]


def test_exposure_without_spend_stops():
    table = changed("search", list(range(30, 60)), 0, with_clicks())
    message = refusal(table, exposure=["search_clicks"])
    assert "'search', row 30: no spend on 2022-08-01 to 2023-02-20" in message
    assert not read(table, exposure=["search_clicks"], as_is=["search"]).notes


@pytest.mark.parametrize(("name", "noise"), [("x", 0), ("x", 0.003), ("orders", 0.015)])
def test_a_copy_of_the_outcome_is_no_control(name, noise):
    table = national()
    table[name] = table["sales"] / 50 * np.random.default_rng(0).lognormal(0, noise, 104)
    assert f"column '{name}' rises and falls with 'sales'" in refusal(table, candidates=[name])


def test_a_strong_true_driver_passes():
    table = national().assign(index=np.random.default_rng(0).normal(100, 10, 104))
    table["sales"] = 1000 * table["index"] + 2000 * table["search"] / table["search"].mean()
    assert not read(table, controls=["index"]).notes


def test_a_measure_of_the_markets_demand_passes_even_if_media_does_nothing():
    rng = np.random.default_rng(0)
    table = national().assign(query_volume=rng.normal(100, 10, 104))
    table["sales"] = 1000 * table["query_volume"] + rng.normal(0, 1500, 104)
    assert not read(table, controls=["query_volume"]).notes
    assert "rises and falls" in refusal(table.assign(x=table["query_volume"]), controls=["x"])


def test_regions_that_all_hold_the_national_outcome():
    table = regional()
    table["sales"] = table.groupby("week")["sales"].transform("sum")
    assert "is the same for every 'region'" in refusal(table, geo="region")


def test_refunds():
    table = national()
    refund = table["search"][39] + 10
    table.loc[40, "search"] = -refund
    assert "'search', row 40: spend is negative" in refusal(table)
    expected = [table["search"][38] - 10, 0, 0]
    assert read(table, refunds="earlier").spend("search")[38:41] == pytest.approx(expected)
    ignored = read(table, refunds="ignore")
    np.testing.assert_array_equal(ignored.spend("search"), table["search"].clip(0))
    assert ignored.sources["mended"].sum() == pytest.approx(-refund)
    assert_same_market(read(national().assign(tv=lambda t: -t["tv"])), read(national()))


def test_profit_may_be_negative_or_zero():
    table = national().rename(columns={"sales": "profit"})
    table["profit"] -= 1.02 * table["profit"].mean()
    table.loc[[0, 30, 31, 103], "profit"] = 0
    reading = read(table, outcome="profit")
    np.testing.assert_array_equal(reading.market.outcome[0], table["profit"])
    assert reading.study.money
    table["profit"] = (table["profit"] - table["profit"].mean()) / table["profit"].std()
    assert "standardised" in refusal(table, outcome="profit")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.floats(0.7, 4))
def test_low_counts_are_no_closure_but_two_months_of_none_are(seed, rate):
    table = national(365, seed).assign(week=pd.date_range("2022-01-01", periods=365))
    table["sales"] = np.random.default_rng(seed).poisson(
        rate * table["sales"] / table["sales"].mean()
    )
    assert read(table).market.observed.all()
    table.loc[100:159, "sales"] = 0
    if rate < 3:
        assert not read(table).market.observed[0, 100:160].any()
