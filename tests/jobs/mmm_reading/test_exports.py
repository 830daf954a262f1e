from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, national, regional
from hypothesis import given, settings
from hypothesis import strategies as st
from readings import Reading, assert_same_market, by_day, export, read, refusal, sales

import uncurse
from uncurse.cli import main
from uncurse.jobs.mmm.data_options import MediaColumns

LONG = {"spend": ["Cost"], "channel": "Channel"}


def joined(*media, table=None, **options):
    return read(sales() if table is None else table, media=media, **LONG | options)


def reconciles(reading):
    parts = reading.sources[["fitted", "other_dates", "counted_twice", "mended"]]
    np.testing.assert_allclose(parts.sum(axis=1), reading.sources["total"])
    np.testing.assert_allclose(reading.sources["fitted"][1:].sum(), reading.market.spend.sum())


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 3))
def test_daily_exports_in_any_order_and_split_give_the_weekly_table(seed, campaigns, files):
    weekly = national(60, seed)
    rows = export(weekly, campaigns, seed).sample(frac=1, random_state=seed)
    reading = joined(*(rows[at::files] for at in range(files)), table=sales(weekly))
    assert_same_market(reading, read(weekly))
    reconciles(reading)
    assert not reading.sources[["other_dates", "counted_twice", "mended"]][1:].any(axis=None)


def test_each_platform_keeps_its_own_names(tmp_path):
    rows = {name: part.drop(columns="Channel") for name, part in export().groupby("Channel")}
    google = rows["search"].assign(Day=lambda t: t["Day"].dt.strftime("%b %d, %Y"))
    (tmp_path / "search.csv").write_text(
        "Campaign report\nAll time\n"
        + google.assign(**{"Currency code": "USD"}).to_csv(index=False)
        + f"Total: Account,--,{google['Cost'].sum()},USD\n"
    )
    names = {"Day": "Reporting starts", "Campaign": "Campaign name", "Cost": "Amount spent (USD)"}
    meta = rows["social"].assign(**{"Reporting ends": rows["social"]["Day"]}).rename(columns=names)
    meta.to_csv(tmp_path / "social.csv", index=False)
    api = rows["tv"].assign(Cost=rows["tv"]["Cost"] * 1e6)
    api.columns = ["segments.date", "campaign.name", "metrics.cost_micros"]
    api.to_csv(tmp_path / "tv.csv", index=False)
    files = sorted(tmp_path.iterdir())
    reading = read(sales(), media=files, spend=[], campaign="Campaign")
    assert_same_market(reading, read(national()))
    assert reading.study.campaigns.names[:3] == ["search 0", "search 1", "social 0"]


def test_a_plan_maps_columns_currencies_and_campaigns():
    rows = export().drop(columns="Channel")
    tv = rows["Campaign"].str.startswith("tv")
    odd = rows[tv].assign(Cost=rows["Cost"] / 2).set_axis(["Aired", "Spot", "Net (EUR)"], axis=1)
    media = {"ads": rows[~tv].assign(Currency="USD"), "agency": odd}
    channels = {"search": ["SEARCH *"], "social": ["*ial*"]}
    own = {"spend": ["Net (EUR)"], "name": "tv"}
    options = {"media": media, "spend": [], "channels": channels}
    assert "Which column of agency is its spend" in refusal(sales(), **options)
    assert "USD in ads, EUR in agency" in refusal(
        sales(), **options, columns={"agency": MediaColumns(**own)}
    )
    reading = read(sales(), **options, columns={"agency": MediaColumns(**own, rate=2)})
    assert_same_market(reading, read(national()))


@pytest.mark.parametrize("outcome", ["repeated", "once", "split"])
def test_one_long_table(outcome):
    long = national().melt(["week", "sales", "price"], CHANNELS, "channel", "cost")
    if outcome == "once":
        long["sales"] = long["sales"].where(long["channel"] == "tv")
    if outcome == "split":
        long["sales"] *= long["channel"].map({"tv": 0.5, "search": 0.3, "social": 0.2})
    reading = read(long, spend=["cost"], channel="channel", controls=["price"])
    assert_same_market(reading, read(national(), controls=["price"]))
    assert ("outcome_summed" in reading.notes) == (outcome == "split")
    reconciles(reading)


def test_a_long_table_that_disagrees_with_itself():
    long = national().melt(["week", "sales"], CHANNELS, "channel", "cost")
    assert "with `channel` in place of `geo`" in refusal(long, spend=["cost"], geo="channel")
    long.loc[110, "sales"] += 1
    assert "row 110: 2022-02-14 appears again" in refusal(long, spend=["cost"], channel="channel")


def test_a_weeks_sales_on_each_of_its_days():
    rows = export()
    rows["week"] = rows["Day"] - pd.to_timedelta(rows["Day"].dt.day_of_week, "D")
    assert "stands for several days" in refusal(rows.merge(sales()), date="Day", **LONG)
    wide = rows.pivot_table("Cost", ["Day", "week"], "Channel", "sum", 0).reset_index()
    assert "stands for several days" in refusal(wide.merge(sales()), date="Day")


def test_a_national_total_in_each_region_of_a_long_table():
    table = regional()
    table["social"] = table.groupby("week")["social"].transform("sum")
    long = table.melt(["week", "region", "sales"], CHANNELS, "Channel", "Cost")
    assert "('social') is the same for every 'region'" in refusal(long, geo="region", **LONG)


def test_an_empty_cost_in_a_long_table_is_a_wide_tables_empty_cell():
    wide = national()
    wide.loc[30, "search"] = np.nan
    long = wide.melt(["week", "sales"], CHANNELS, "Channel", "Cost")
    assert f"row {long['Cost'].isna().idxmax()} has no value" in refusal(long, **LONG)
    for missing in ("zero", "drop"):
        assert_same_market(read(long, missing=missing, **LONG), read(wide, missing=missing))
    wide = national()
    wide["search"] = wide["search"].mask(wide.index % 8 >= 5)
    long = wide.melt(["week", "sales"], CHANNELS, "Channel", "Cost")
    assert_same_market(read(long, **LONG), read(wide))


def test_days_are_summed_to_the_period_and_part_weeks_left_out():
    weekly = national()
    assert_same_market(joined(export(), table=by_day(weekly), period="week"), read(weekly))
    cut = joined(export(), table=by_day(weekly)[3:-2], period="week")
    np.testing.assert_allclose(cut.market.outcome[0], weekly["sales"][1:-1])
    assert "2022-01-03, 2023-12-25" in cut.notes["partial_period"]
    months = joined(export(), table=by_day(weekly), period="month")
    assert str(months.study.dates[0]) == "2022-02-01"
    assert months.market.lengths[0] / months.market.lengths[1] == pytest.approx(28 / 31)
    reconciles(months)
    assert "do not add up to months" in refusal(weekly, period="month")


@pytest.mark.parametrize(("name", "days"), [("week", 6), ("Week ending", 6)])
def test_weeks_dated_by_their_last_day(name, days):
    table = sales().assign(week=lambda t: t["week"] + pd.Timedelta(days=days))
    assert_same_market(
        joined(export(), table=table.rename(columns={"week": name})), read(national())
    )


def test_a_saturday_may_start_or_end_its_week():
    table = sales()[5:-5].assign(week=lambda t: t["week"] + pd.Timedelta(days=5))
    assert "Set `dated`" in refusal(table, media=[export()], **LONG)
    assert joined(export(), table=table, dated="end").market.starts[0] % 7 == 3  # A Sunday.


def test_earlier_costs_carry_over_and_later_ones_are_counted_apart():
    reading = joined(export(), table=sales()[30:90])
    expected = national().assign(sales=lambda t: t["sales"].where(t.index >= 30))[:90]
    assert_same_market(reading, read(expected))
    assert reading.sources["other_dates"][1] == pytest.approx(
        national().drop(index=range(30, 90))[CHANNELS].sum(axis=None)
    )
    assert_same_market(read(reading.data), reading)


def test_exports_that_start_late_do_not_pass_for_a_time_without_ads():
    rows = export(national()[20:])
    assert joined(rows).market.outcome.shape == (1, 84)
    assert joined(rows, missing="zero").market.outcome.shape == (1, 104)
    search = export().query("Channel == 'search'")
    both = joined(rows.query("Channel != 'search'"), search)
    assert not both.spend("social")[:20].any()
    assert "media 1 runs only from 2022-05-23" in both.notes["costs_end"]


def test_costs_by_month_or_by_flight_are_spread_over_their_days():
    rest = export().query("Channel != 'tv'")
    months = pd.date_range("2022-01-01", "2023-12-01", freq="MS")
    monthly = pd.DataFrame({"Month": months, "Cost": 10.0 * months.days_in_month})
    reading = read(sales(), media={"rest": rest, "tv": monthly}, **LONG)
    np.testing.assert_allclose(reading.spend("tv"), 70)
    flights = pd.DataFrame({"Start": ["2022-03-10"], "End": ["2022-03-23"], "Cost": [1400]})
    flights = pd.concat([flights, flights.replace("2022", "2023", regex=True)])
    reading = read(sales(), media={"rest": rest, "tv": flights}, **LONG)
    assert reading.spend("tv")[8:13].tolist() == pytest.approx([0, 400, 700, 300, 0])


def test_totals_overlaps_and_credits_among_the_rows():
    rows = export()
    totals = rows.groupby(["Day", "Channel"], as_index=False)["Cost"].sum().assign(Campaign="Total")
    again = rows[rows["Day"].between("2022-03-01", "2022-03-10")]
    credit = pd.concat([rows[:1].assign(Cost=-5.0), rows[:1].assign(Cost=5.0)])
    reading = joined(pd.concat([rows, totals, again, credit]))
    assert_same_market(reading, read(national()))
    twice = reading.sources["counted_twice"][1]
    assert twice == pytest.approx(totals["Cost"].sum() + again["Cost"].sum())
    assert "rows are in both" in refusal(sales(), media=[rows, again], **LONG)
    assert "as most rows do" in refusal(sales(), media=[pd.concat([rows, rows])], **LONG)


def test_a_slip_in_one_row_of_an_export_is_named():
    rows = export(campaigns=4)
    row = rows.query("Channel == 'search'").index[500]
    rows.loc[row, "Cost"] *= 100
    assert f"media 1, column 'Cost', row {row} ('search')" in refusal(sales(), media=[rows], **LONG)


def test_regions_and_national_files():
    table = regional()
    local = table.melt(["week", "region"], ["tv", "search"], "Channel", "Cost")
    social = table.groupby("week", as_index=False)["social"].sum().set_axis(["Day", "Cost"], axis=1)
    geo = {"geo": "region", "population": "people"}
    media = {"local": local.assign(region=local["region"].str.lower()), "social": social}
    reading = read(sales(table), media=media, **LONG, **geo)
    assert_same_market(reading, read(table, **geo))
    reconciles(reading)
    assert "no column of regions" in refusal(sales(table), media=media, **LONG, geo="region")


def test_exposure_and_orders():
    rows = export().assign(**{"Impr.": lambda t: t["Cost"] * 100})
    reading = joined(rows, exposure=["Impressions"])
    np.testing.assert_allclose(reading.market.observed_exposure, 100 * reading.market.spend)
    days = by_day(national())
    orders = pd.concat([days.assign(sales=days["sales"] * part) for part in (0.25, 0.75)])
    assert_same_market(joined(export(), table=orders, period="week"), read(national()))


def test_lists_are_split_in_python_as_in_the_shell():
    table = national().rename(columns={"rival": "a, b"})
    reading = Reading(
        table, outcome="sales", spend=["tv,s[eo]*"], controls=["demand, price", "a, b"]
    )
    assert reading.study.channels == CHANNELS
    assert reading.study.control_terms == ["demand", "price", "a, b"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, {"channel": "Chanel"}, "Did you mean 'Channel'"),
        (lambda t: t, {"channels": {"tv": ["radio*"]}}, "no campaign matches"),
        (lambda t: t, {"columns": {"meta.csv": MediaColumns()}}, "not among the `media`"),
        (lambda t: t, {"as_is": ["radio"]}, "`as_is` names 'radio'"),
        (lambda t: t.assign(Day=t["Day"] + pd.Timedelta(days=3000)), {}, "share no day"),
        (
            lambda t: t.assign(Channel=t["Channel"].mask(t.index == 7)),
            {},
            "row 7: this cost has no",
        ),
        (lambda t: t.assign(Day=t["Day"].mask(t.index == 7)), {}, "row 7: the empty cell has no"),
        (lambda t: t.assign(Channel=t["Channel"].replace("tv", "sales")), {}, "Rename one"),
    ],
)
def test_bad_exports(change, options, message):
    assert message in refusal(sales(), media=[change(export())], **LONG | options)


def test_exports_through_the_shell_python_and_a_locked_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weekly = national(40)
    rows = export(weekly)
    sales(weekly).to_csv("sales.csv", index=False)
    rows[::2].to_csv("a.csv", index=False)
    rows[1::2].to_csv("b.csv", index=False)
    line = "mmm sales.csv --media a.csv,b.csv --channel Channel --spend Cost --outcome sales"
    assert main([*line.split(), "--no-grid", "--ess", "50", "--out", "out"]) == 0
    assert_same_market(read("out/data.csv"), read(weekly))
    quick = {"outcome": "sales", "grid": False, "ess": 50}
    for media in (rows, "a.csv,b.csv"):
        found = uncurse.mmm("sales.csv", media=media, **quick).table["spend"]
        np.testing.assert_allclose(found[CHANNELS], weekly[CHANNELS].sum())

    Path("plan.toml").write_text(
        'job = "mmm"\ntable = "sales.csv"\nmedia = ["a.csv", "b.csv"]\noutcome = "sales"\n'
        'grid = false\ness = 50\n[columns."a.csv"]\nspend = "Cost"\n'
    )
    uncurse.plan.lock("plan.toml")
    assert not uncurse.mmm(plan="plan.toml").plan["deviations"]
    rows[3::2].to_csv("b.csv", index=False)
    assert "media" in str(uncurse.mmm(plan="plan.toml").plan["deviations"])
