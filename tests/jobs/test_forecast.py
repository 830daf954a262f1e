import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, caveats, fit, national, plain_fit, regional, regional_fit

import uncurse
from uncurse.cli import main
from uncurse.jobs.mmm.future.periods import coming_dates
from uncurse.jobs.mmm.stored import saved_study


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def quarter():
    """Last year's first quarter, a year on."""
    table = national()[52:65][["week", *CHANNELS, "demand", "price"]].reset_index(drop=True)
    return table.assign(week=table["week"] + pd.Timedelta(weeks=52))


def forecast(*scenarios, result=None, **options):
    return uncurse.forecast(result or plain_fit(), scenarios=list(scenarios), **options)


def same(left, right):
    np.testing.assert_allclose(left.table, right.table, rtol=1e-7)


@pytest.mark.parametrize("result", [plain_fit, regional_fit])
def test_without_a_scenario_it_writes_one_that_reads_back(result):
    plain = uncurse.forecast(result())
    assert plain.template == "scenario.csv"
    assert plain.assumed == {"as last year": [*CHANNELS, "demand", "price"]}
    same(forecast("scenario.csv", result=result()), plain)
    same(forecast(plain.inputs, result=result()), plain)
    assert plain.timeline["estimate"].sum() == pytest.approx(plain.table["estimate"].iloc[0])


def test_an_edited_template_is_never_replaced():
    Path("scenario.csv").write_text("mine")
    assert uncurse.forecast(plain_fit()).template == "scenario_2.csv"
    assert uncurse.forecast(plain_fit()).template == "scenario_2.csv"
    with pytest.raises(uncurse.InputError, match="may hold your work"):
        uncurse.forecast(plain_fit(), template="scenario.csv")
    assert Path("scenario.csv").read_text() == "mine"


def test_the_next_quarter_is_near_the_truth():
    table = national(169)
    result = forecast(table[156:], result=fit(table[:156]))
    row, truth = result.table.iloc[0], table["sales"][156:].sum()
    assert abs(row["estimate"] - truth) < row["high"] - row["low"] < 0.25 * truth
    assert not caveats(result, "as_last_year")
    assert "rival" in caveats(result, "unused_columns")[0].message


def test_carryover_enters_from_the_past_and_what_falls_later_is_apart():
    dark, late = quarter().assign(**dict.fromkeys(CHANNELS, 0.0)), quarter()
    late[CHANNELS] = late[CHANNELS].mul(late.index == 12, axis=0)
    table = forecast(dark, late, margin=0.5).table
    assert table["carried_in"].iloc[0] == table["carried_in"].iloc[1] > 0
    assert table[["media", "after", "spend"]].iloc[0].eq(0).all()
    row = table.iloc[1]
    assert row["difference"] == pytest.approx(row["media"])
    assert row["after"] > 0
    assert row["profit"] == pytest.approx(0.5 * row["estimate"] - row["spend"])
    assert row["gain"] == pytest.approx(0.5 * (row["media"] + row["after"]) - row["spend"])
    assert row["difference_high"] - row["difference_low"] < (row["high"] - row["low"]) / 4


def test_a_guessed_control_widens_the_interval():
    known = quarter().assign(demand=quarter()["demand"] + 1e-3, price=quarter()["price"] + 1e-3)
    given, guessed = (forecast(each).table.iloc[0] for each in (known, known[["week", *CHANNELS]]))
    assert guessed["estimate"] == pytest.approx(given["estimate"], rel=1e-3)
    assert guessed["high"] - guessed["low"] > given["high"] - given["low"]


def test_a_control_acts_by_its_slope():
    result = forecast(quarter(), quarter().assign(price=quarter()["price"] + 1))
    row, slope = result.table.iloc[1], plain_fit().controls.loc["price"]
    assert row["difference"] == pytest.approx(13 * slope["estimate"], rel=0.1)
    assert row["difference_low"] == pytest.approx(13 * slope["low"], rel=0.2)


def test_dearer_media_buys_less():
    halved = forecast(quarter().assign(tv=quarter()["tv"] / 2)).table["estimate"].iloc[0]
    for result in forecast(quarter().assign(tv_price_index=2)), forecast(quarter(), prices="TV=2"):
        assert result.table["estimate"].iloc[0] == pytest.approx(halved)


def test_exposure_categories_holidays_and_unpaid_channels():
    table = national().assign(event=np.resize(["none", "none", "sale", "none", "fair"], 104))
    table = table.assign(clicks=table["search"] * 3, posts=table["tv"].to_numpy()[::-1])
    table["sales"] += 3e4 * (table["event"] == "sale")
    options = {"exposure": "search=clicks", "organic": "posts", "country": "US"}
    result = fit(table, controls=["price", "event"], **options)
    plan = uncurse.forecast(result).inputs.drop(columns="scenario")
    assert "clicks" not in plan
    assert set(plan["event"]) == {"none", "sale", "fair"}
    scenarios = {
        "plan": plan.assign(event="none"),
        "clicks": plan.assign(event="none", clicks=plan["search"] * 3).drop(columns="search"),
        "sale": plan.assign(event="Sale"),
        "silent": plan.assign(event="none", posts=0),
        "stale": plan.assign(event="none", clicks=plan["search"] * 3, search=plan["search"] * 2),
    }
    found = uncurse.forecast(result, scenarios=scenarios)
    difference = found.table["difference"]
    assert difference[["clicks", "stale"]].abs().max() < 1e-3
    assert found.table["spend"]["clicks"] == pytest.approx(found.table["spend"]["plan"])
    assert difference["sale"] == pytest.approx(13 * 3e4, rel=0.3)
    assert difference["silent"] < 0
    assert caveats(found, "other_prices")[0].rows == ("stale",)
    with pytest.raises(uncurse.InputError, match=r"row 0: the model has not seen 'sales'"):
        forecast(plan.assign(event="sales"), result=result)


def test_the_best_of_many_is_promised_less_than_one_model_would():
    rng = np.random.default_rng(0)
    many = pd.concat(quarter().assign(scenario=f"s{n}") for n in range(25))
    many[CHANNELS] *= np.repeat(rng.uniform(0.5, 1.5, (25, 3)), 13, axis=0)
    result = forecast(many)
    assert list(result.table.index) == [f"s{n}" for n in range(25)]
    assert result.best["scenario"] == result.table["gain"].idxmax()
    assert result.best["raw"] > result.best["estimate"] == pytest.approx(result.table["gain"].max())
    assert result.table["p_best"].sum() == pytest.approx(1)
    assert set(result.charts) == {"forecast", "gains"}


def test_tables_as_people_make_them_give_the_same():
    clean, plan = forecast(quarter()), quarter()
    days = plan.loc[plan.index.repeat(7)].reset_index(drop=True)
    days["week"] += pd.to_timedelta(days.index % 7, "D")
    days[CHANNELS] /= 7
    appended = pd.concat([national(), plan])
    for table in plan[::-1], plan.rename(columns=str.upper), days, appended:
        same(forecast(table), clean)
    gap = forecast(plan[4:])
    assert gap.dates == ["2024-01-29", "2024-03-25"]
    np.testing.assert_allclose(gap.timeline["estimate"], clean.timeline["estimate"][4:], rtol=2e-3)
    blank = plan.assign(tv=plan["tv"].where(plan.index > 3))
    same(forecast(blank, missing="last_year"), clean)
    same(forecast(blank, missing="zero"), forecast(blank.fillna(0)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.rename(columns={"search": "serch"}), "Did you mean 'search'"),
        (lambda t: t[["week"]].assign(cost=1), "none of the model's columns"),
        (lambda t: t.assign(tv=t["tv"].where(t.index != 3)), "'tv', row 3 is empty"),
        (lambda t: t.assign(tv=-1), "'tv', row 0.*negative"),
        (lambda t: t.drop(index=5), "no row for 2024-02-05"),
        (lambda t: pd.concat([t, t[2:3]]), "2024-01-15 appears again"),
        (lambda t: t.assign(week=t["week"] + pd.Timedelta(days=6)), "within the week dated"),
        (lambda t: t.assign(week=t["week"] - pd.Timedelta(weeks=52)), "The next is 2024-01-01"),
        (lambda t: t.assign(week=t["week"] + pd.Timedelta(weeks=520)), "over the limit"),
        (lambda t: t.assign(tv_price_index=110), "1.1 is 10% dearer"),
        (lambda t: t[:12], "need the same periods"),
    ],
)
def test_bad_scenarios(change, message):
    with pytest.raises(uncurse.InputError, match=message):
        forecast(quarter(), change(quarter()))


def test_regions_and_national_totals():
    result = fit(regional(), geo="region", population="people", national="social")
    plain = uncurse.forecast(result)
    plan = plain.inputs.drop(columns="scenario")
    assert plan.groupby("week")["social"].nunique().eq(1).all()
    same(forecast(plan, result=result), plain)
    totals = plan.groupby("week").agg({"tv": "sum", "search": "sum", "social": "first"})
    shared = forecast(totals.reset_index(), result=result)
    assert shared.table["spend"].iloc[0] == pytest.approx(plain.table["spend"].iloc[0])
    assert caveats(shared, "shared_out")
    one = plan[plan["region"] == "R1"].drop(columns="social")
    moved = forecast(one, one.assign(search=0), result=result).regions
    change = moved.groupby("region")["estimate"].agg(np.ptp)
    assert change.index[change > 1e-6].tolist() == ["R1"]
    with pytest.raises(uncurse.InputError, match="no region 'R9'"):
        forecast(one.assign(region="R9"), result=result)


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2019-01-31", periods=46, freq="ME"),
        pd.date_range("2019-01-01", periods=46, freq="MS"),
        pd.date_range("2024-01-01", periods=46, freq="B"),
        pd.date_range("2022-01-03", periods=46, freq="28D"),
        pd.Timestamp("2020-01-06") + pd.to_timedelta(np.resize([5, 4, 4], 46).cumsum(), "W"),
    ],
)
def test_every_calendar_goes_on(dates):
    table = national(46).assign(week=dates)
    result = fit(table[:40], ess=50)
    assert (coming_dates(saved_study(result.findings), 6) == dates[40:]).all()
    expected = forecast(table[40:], result=result).table["estimate"].iloc[0]
    assert expected == pytest.approx(table["sales"][40:].sum(), rel=0.25)


@pytest.mark.parametrize("name", ["1/national", "1/regional", "2/national", "2/regional"])
def test_results_of_earlier_releases_can_be_planned_with(name):
    saved = uncurse.load(Path(__file__).parent / f"mmm_version{name}.uncurse")
    plain = uncurse.forecast(saved, horizon=4)
    same(forecast(plain.template, result=saved), plain)
    latest = saved.timeline["outcome"][-4:].mean()
    assert plain.timeline["estimate"].mean() == pytest.approx(latest, rel=0.3)
    why = uncurse.why(saved)
    assert why.table["estimate"].sum() == pytest.approx(why.change["after"] - why.change["before"])


def test_in_the_shell(capsys):
    quarter().to_csv("a.csv", index=False)
    quarter().assign(tv=0).to_csv("b.csv", index=False, sep=";", decimal=",")
    folder = str(plain_fit().save("fit"))
    assert main(["forecast", folder, "--scenarios", "a.csv,b.csv", "--json", "--out", "next"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [row["name"] for row in printed["table"]] == ["a", "b"]
    assert printed["differences"][0]["estimate"] < 0
    assert uncurse.load("next").to_dict() == printed
