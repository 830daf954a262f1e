import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, national
from readings import assert_same_market, by_day, export, read, refusal

from uncurse.jobs.mmm.calendar import holiday_columns, holidays_within
from uncurse.media.data import periods_per_year


def dated(dates):
    return national(len(dates)).assign(week=dates)


@pytest.mark.parametrize(
    ("frequency", "per_year"),
    [("B", 261), ("10D", 36.5), ("14D", 26), ("28D", 13), ("SMS", 24), ("QE", 4), ("2MS", 6)],
)
def test_any_regular_step(frequency, per_year):
    dates = pd.date_range("2010-01-01", periods=60, freq=frequency)
    reading = read(dated(dates), country="US")
    assert periods_per_year(reading.market.step) == pytest.approx(per_year, rel=0.005)
    assert reading.study.dates.tolist() == list(dates.date)


@pytest.mark.parametrize("ending", [False, True])
def test_fiscal_months_have_their_own_lengths(ending):
    weeks = np.array([4, 4, 5] * 16)
    weeks[23] = 6  # A year of 53 weeks.
    bounds = np.datetime64("2019-02-03") + 7 * np.r_[0, weeks.cumsum()]
    table = dated(bounds[1:] - 1 if ending else bounds[:-1])
    table["sales"] *= weeks
    market = read(table).market
    assert market.step == "month"
    np.testing.assert_allclose(market.lengths, weeks / weeks.mean())
    np.testing.assert_array_equal(market.starts, bounds[:-1].astype(int))
    assert "a fiscal period is missing" in refusal(table.drop(index=20))


def test_what_is_spent_on_closed_days_counts_on_the_next_open_one():
    days = by_day(national(30)).assign(sales=lambda table: table["sales"] + table.index % 7)
    open_days = days[(days["day"].dt.day_of_week < 5) & (days["day"] != "2022-04-15")]
    rows = export(national(30))
    reading = read(open_days, media=[rows], spend=["Cost"])
    search = rows.query("Channel == 'search'").groupby("Day")["Cost"].sum()
    monday = reading.study.dates.tolist().index(pd.Timestamp("2022-04-18").date())
    assert reading.market.step == "business day"
    assert reading.spend("search")[monday] == pytest.approx(search["2022-04-15":"2022-04-18"].sum())


def test_weeks_that_the_new_year_cuts_are_joined():
    days = pd.date_range("2022-01-01", "2024-12-31")
    table = dated(days)[["sales", *CHANNELS]]
    first = pd.to_datetime(days.year.astype(str)).day_of_week
    number = (days.day_of_year - 1 + (first + 1) % 7) // 7 + 1
    analytics = table.groupby(pd.Index(100 * days.year + number, name="Year week")).sum()
    whole = (
        table.assign(day=days).set_index("day")[1:-3].resample("W-SUN", closed="left", label="left")
    )
    assert_same_market(read(analytics), read(whole.sum()))


def test_blanks_before_a_launch_or_after_a_stop_are_zero():
    table = national()
    table.loc[:29, "search"], table.loc[90:, "social"] = np.nan, np.nan
    table["tv"] = table["tv"].replace(0, np.nan)
    assert_same_market(read(table), read(table.fillna(0)))
    table.loc[50, "search"] = np.nan
    assert "'search', row 50: the empty cell has no value" in refusal(table)
    assert read(table, missing="zero").spend("search")[50] == 0
    assert not read(table, missing="drop").market.observed[0, 50]


def test_lost_outcomes_are_left_out_and_their_spend_carries_over():
    table = national()
    table.loc[40:45, "sales"] = np.nan
    reading = read(table)
    assert np.flatnonzero(~reading.market.observed).tolist() == [*range(40, 46)]
    np.testing.assert_array_equal(reading.market.exposure[0, -104:], table[CHANNELS])
    assert "2022-10-10 to 2022-11-14" in reading.notes["lost_outcomes"]
    assert "set `missing` to drop" in refusal(table.dropna())
    assert read(table.dropna(), missing="drop").market.observed.sum() == 98


@pytest.mark.parametrize("shift", [1, -1])
def test_a_monthly_control_is_carried_across_its_month(shift):
    table = national()
    month = table["week"].dt.to_period("M")
    table["cpi"] = table.groupby(month)["price"].transform("mean")
    sparse = table.assign(cpi=table["cpi"].where(month != month.shift(shift)))
    assert_same_market(read(sparse, controls=["cpi"]), read(table, controls=["cpi"]))
    table.loc[7, "cpi"] = np.nan
    assert "'cpi', row 7: the empty cell" in refusal(table, controls=["cpi"])


def test_codes_can_be_declared_categories():
    reading = read(national().assign(offer=np.resize([0, 0, 7, 3], 104)), categories=["offer"])
    assert reading.study.control_terms == ["offer=3", "offer=7"]
    assert reading.study.levels == {"offer": ["0", "3", "7"]}
    assert reading.data["offer"][:4].tolist() == ["0", "0", "7", "3"]


def holidays_of(country, first="2021-01-01", last="2023-12-31"):
    days = pd.date_range(first, last).to_numpy().astype("datetime64[D]")
    names = holidays_within(country, days, "day")
    columns = holiday_columns(country, names, days, "day").T
    return {
        name: days[column > 0].astype(str).tolist()
        for name, column in zip(names, columns, strict=True)
    }


@pytest.mark.parametrize(
    ("country", "days"),
    [
        ("GB", ["2023-04-10", "2023-08-28"]),
        ("ca", ["2023-10-09"]),
        ("BR", ["2023-02-21"]),
        ("US", ["2023-04-09", "2023-11-24", "2022-12-26"]),
        ("de-augsburg", ["2023-08-08"]),
    ],
)
def test_holidays_that_move_sales(country, days):
    assert set(days) <= {day for each in holidays_of(country).values() for day in each}


def test_estimated_days_and_sundays_are_no_holidays_of_their_own():
    assert not [name for name in holidays_of("AE", last="2032-12-31") if "estimated" in name]
    assert max(map(len, holidays_of("SE").values())) <= 6


@pytest.mark.parametrize(
    "days", [["2022-11-25", "2023-11-24", "2024-11-29"], ["2022-07-12", "2023-07-12", "2024-07-12"]]
)
def test_peaks_on_the_same_dates_get_a_term_without_a_country(days):
    table = national(156)
    assert not read(table).study.holiday_names
    weeks = table["week"].searchsorted(pd.to_datetime(days), side="right") - 1
    table.loc[weeks, "sales"] *= 1.4
    table.loc[weeks, "social"] *= 4
    reading = read(table)
    assert np.flatnonzero(reading.market.holidays.any(axis=1)).tolist() == weeks.tolist()
    future = np.datetime64("2025-01-06") + 7 * np.arange(52)
    assert holiday_columns(None, reading.study.holiday_names, future, "week").sum() == 1
