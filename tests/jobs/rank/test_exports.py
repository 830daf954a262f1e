"""Rows that are not independent trials: users' events, running totals, ramps and peeks."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uncurse
from uncurse import InputError

COUNTS = {"successes": "conversions", "trials": "visitors", "control": "A", "add_up": True}
LIFTS = ["lift", "lift_low", "lift_high"]


def codes(result):
    return [caveat.code for caveat in result.caveats]


def users(count=3000):
    rng = np.random.default_rng(0)
    views = 1 + rng.negative_binomial(1, 0.1, count)
    clicks = rng.binomial(views, rng.beta(0.7, 6.3, count))
    arm = rng.choice(["A", "B"], count)
    return pd.DataFrame({"user_id": range(count), "arm": arm, "views": views, "clicks": clicks})


def days(count=14, lift=0.0, seed=0, shares=0.5, rates=0.05, visitors=4000):
    rng = np.random.default_rng(seed)
    treated = rng.binomial(visitors, np.broadcast_to(shares, count))
    sizes = np.column_stack([visitors - treated, treated])
    hits = rng.binomial(sizes, np.broadcast_to(rates, count)[:, None] * [1, 1 + lift])
    dates = pd.date_range("2024-03-01", periods=count).repeat(2)
    columns = {"visitors": sizes.ravel(), "conversions": hits.ravel()}
    return pd.DataFrame({"date": dates, "arm": ["A", "B"] * count} | columns)


def running(frame):
    return frame.assign(**frame.groupby("arm")[["visitors", "conversions"]].cumsum())


def by_user(frame):
    rows = frame.loc[frame.index.repeat(frame["visitors"])]
    won = rows.groupby(level=0).cumcount().to_numpy() < rows["conversions"].to_numpy()
    return rows[["date", "arm"]].reset_index(drop=True).assign(converted=won)


def lifts(frame, **options):
    return uncurse.rank(frame, **options).table.loc["B", LIFTS].tolist()


def test_errors_follow_users_however_their_clicks_are_written():
    rows = users()
    variance = 0
    for _, own in rows.groupby("arm"):
        rate = own["clicks"].sum() / own["views"].sum()
        variance += (
            (own["clicks"] - rate * own["views"]).var() / own["views"].mean() ** 2 / len(own)
        )
    events = rows.loc[rows.index.repeat(rows["views"])]
    events = events.assign(clicked=events.groupby(level=0).cumcount() < events["clicks"])
    events = events[["user_id", "arm", "clicked"]].assign(event_id=range(len(events)))
    counted = {"successes": "clicks", "trials": "views", "add_up": True}
    for frame, options in [
        (rows, counted),
        (rows.drop(columns="user_id"), counted),
        (rows, {"outcome": "clicks / views"}),
        (events, {"outcome": "clicked"}),
        (events.rename(columns={"user_id": "who"}), {"outcome": "clicked", "cluster": "who"}),
    ]:
        table = uncurse.rank(frame, control="A", **options).table
        assert (table["se"] ** 2).sum() == pytest.approx(variance, rel=0.01)
        width = table.loc["B", "lift_high"] - table.loc["B", "lift_low"]
        assert width == pytest.approx(2 * 1.645 * variance**0.5, rel=0.01)
    naive = uncurse.rank(events, outcome="clicked", control="A", cluster="none").table
    assert (naive["se"] ** 2).sum() < variance / 2


def test_an_id_that_crosses_the_arms_is_no_unit_and_one_within_them_is():
    rows = users().assign(country_id=lambda d: d.index % 40)
    options = {"outcome": "clicks", "control": "A"}
    assert "clustered" not in codes(uncurse.rank(rows, **options))
    stores = rows.assign(store_id=rows["arm"] + (rows.index % 10).astype(str))
    assert "20 units" in repr(uncurse.rank(stores, **options))


def test_daily_totals_of_events_get_the_error_that_the_days_show():
    rng, frame = np.random.default_rng(0), days(60).rename(columns={"visitors": "pageviews"})
    rates = rng.normal(0.2, 0.03, len(frame))
    frame["conversions"] = (rates * frame["pageviews"]).round()
    table = uncurse.rank(frame, **COUNTS | {"trials": "pageviews"}, fixed_end=True).table
    paired = np.diff(rates.reshape(-1, 2)).std(ddof=1) / 60**0.5
    assert np.hypot(*table["se"]) == pytest.approx(paired, rel=0.06)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(8, 20))
def test_running_totals_in_any_order_give_what_their_days_give(seed, count):
    frame = days(count, seed=seed)
    totals = running(frame)
    last = uncurse.rank(totals[-2:].drop(columns="date"), control="A").table
    for rows in (totals.sample(frac=1, random_state=seed), totals[::-1].drop(columns="date")):
        result = uncurse.rank(rows, **COUNTS, fixed_end=True)
        assert "running_totals" in codes(result)
        assert result.table.loc["B", "raw_lift"] == pytest.approx(last.loc["B", "raw_lift"])
        assert result.table["n"].sum() == frame["visitors"].sum()


def test_running_means_are_recognised_and_growing_days_are_not():
    rng = np.random.default_rng(0)
    spent = rng.exponential(20, (2, 10, 500))
    rows = [
        (day + 1, arm, seen.mean(), seen.std(ddof=1), seen.size)
        for day in range(10)
        for arm, seen in zip("AB", spent[:, : day + 1], strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["day", "arm", "mean", "sd", "n"])
    found = lifts(frame, control="A", add_up=True, fixed_end=True)
    assert found == pytest.approx(lifts(frame[-2:], control="A"))
    growing = days(visitors=(50_000 * 1.2 ** np.arange(14)).astype(int))
    assert uncurse.rank(growing, **COUNTS).table["n"].sum() == growing["visitors"].sum()


@pytest.mark.parametrize("visitors", [[1000, 2000], [1000, 2000, 3000], [500, 1000, 2000, 4000]])
def test_days_that_grow_like_running_totals_are_not_taken_for_them(visitors):
    for seed in range(8):
        frame = days(len(visitors), visitors=np.array(visitors), seed=seed)
        with suppress(InputError):
            assert uncurse.rank(frame, **COUNTS).table["n"].sum() == frame["visitors"].sum()


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_last_few_running_totals_are_not_added_up_as_days(count):
    for seed in range(8):
        frame = running(days(seed=seed))[-2 * count :]
        with suppress(InputError):
            assert uncurse.rank(frame, **COUNTS).table["n"].sum() == frame["visitors"][-2:].sum()


def test_a_mailing_whose_conversions_add_up_is_not_counted_once_for_each_day():
    frame = days(4).assign(visitors=5000, conversions=[50, 60, 80, 95, 90, 110, 93, 115])
    with pytest.raises(InputError, match="may be running totals"):
        uncurse.rank(frame, **COUNTS)
    named = frame.rename(columns={"date": "as_of"})
    for result in uncurse.rank(frame, **COUNTS, cumulative=True), uncurse.rank(named, **COUNTS):
        assert result.table["raw"].tolist() == pytest.approx([93 / 5000, 115 / 5000])


def test_rising_rows_that_could_be_either_are_refused_until_told():
    rows = {"visitors": [1000, 1000, 1400, 1400], "conversions": [50, 52, 70, 74]}
    frame = days(2).assign(**rows)
    with pytest.raises(InputError, match=r"'visitors'.*`cumulative`"):
        uncurse.rank(frame, **COUNTS)
    sizes = [uncurse.rank(frame, **COUNTS, cumulative=it).table["n"].sum() for it in (True, False)]
    assert sizes == [2800, 4800]
    with pytest.raises(InputError, match="do not rise"):
        uncurse.rank(frame.assign(visitors=[1400, 1400, 1000, 1000]), **COUNTS, cumulative=True)


def test_a_ramp_is_adjusted_for_in_days_users_and_running_totals_alike():
    frame = days(6, shares=[0.05, 0.05, 0.2, 0.2, 0.5, 0.5], rates=np.linspace(0.05, 0.3, 6))
    size, hits = (frame[name].to_numpy().reshape(-1, 2) for name in ("visitors", "conversions"))
    expected = np.average(np.diff(hits / size)[:, 0], weights=size.prod(axis=1) / size.sum(axis=1))
    for rows, options in [
        (frame, COUNTS),
        (running(frame), COUNTS),
        (by_user(frame), {"outcome": "converted", "control": "A"}),
    ]:
        result = uncurse.rank(rows, **options, fixed_end=True)
        assert result.table.loc["B", "lift"] == pytest.approx(expected)
        assert result.table.loc["B", "raw_lift"] > expected + 0.05
        assert result.adjusted_for == ["date"]
        assert result.sample_ratio["passed"]


def test_outcomes_are_not_taken_for_periods_or_splits():
    rows = by_user(days(4, lift=0.5)).drop(columns="date")
    bought = rows["converted"]
    more = rows.assign(
        purchase_date=np.where(bought, "2024-03-05", None),
        plan=np.where(bought, "paid", "free"),
        revenue=bought * 10,
        visitors=1,
    )
    expected = lifts(rows, outcome="converted", control="A")
    assert lifts(more, outcome="converted", control="A") == expected
    counted = more.drop(columns=["plan", "purchase_date"])
    assert lifts(counted, **COUNTS | {"successes": "converted"}) == pytest.approx(expected)


def test_a_split_by_platform_is_refused_until_it_is_named():
    frame = days(2, shares=[0.1, 0.5], rates=[0.05, 0.2]).drop(columns="date")
    frame["platform"] = ["ios", "ios", "web", "web"]
    with pytest.raises(InputError, match=r"'platform'.*`strata`"):
        uncurse.rank(frame, **COUNTS)
    table = uncurse.rank(frame, **COUNTS, strata="platform").table
    assert abs(table.loc["B", "lift"]) < 0.025 < table.loc["B", "raw_lift"]


def test_arms_that_never_ran_together_are_refused():
    frame = days(4, shares=[0, 0, 1, 1]).query("visitors > 0").assign(visitors=[4000, 3000] * 2)
    with pytest.raises(InputError, match="never shares a period"):
        uncurse.rank(frame, **COUNTS)
    assert uncurse.rank(frame, **COUNTS, time="none").peeking is None


@pytest.mark.parametrize("shares", [0.5, [0.1] * 4 + [0.5] * 4])
def test_each_look_is_what_a_run_on_that_day_gave(shares):
    frame = days(8, shares=shares)
    result = uncurse.rank(frame, **COUNTS)
    for day in (1, 5, 8):
        look = result.looks.iloc[day - 1][LIFTS[1:]].tolist()
        assert look == pytest.approx(lifts(frame[: 2 * day], **COUNTS)[1:], rel=1e-6)
    fixed = lifts(frame, **COUNTS, fixed_end=True)
    widening = np.ptp(lifts(frame, **COUNTS)[1:]) / np.ptp(fixed[1:])
    assert widening == pytest.approx(result.peeking["widening"], rel=1e-3)
    assert 1.2 < widening < 1.6
    assert "looks" in result.charts


def test_a_test_that_ends_on_its_first_good_day_is_corrected():
    frame = days(3).assign(visitors=2000, conversions=[100, 125, 100, 110, 100, 150])
    result = uncurse.rank(frame, **COUNTS)
    row = result.table.loc["B"]
    assert result.verdict == "ship"
    assert row["lift_low"] < row["lift"] < 0.8 * row["raw_lift"]
    ran_on = uncurse.rank(days(lift=0.6), **COUNTS)
    assert not ran_on.peeking["corrected_for_stopping"]
    assert ran_on.table.loc["B", "lift"] == pytest.approx(
        ran_on.table.loc["B", "raw_lift"], rel=0.01
    )


def test_each_experiment_has_its_own_calendar():
    late = days(3, seed=1).assign(test="late")
    late["date"] += pd.Timedelta(days=200)
    result = uncurse.rank(pd.concat([days(3).assign(test="early"), late]), group="test", **COUNTS)
    alone = uncurse.rank(days(3), **COUNTS)
    assert result.peeking["widening"] == pytest.approx(alone.peeking["widening"], rel=1e-3)


def test_snapshots_within_a_day_are_running_totals_too():
    frame = running(days(12)).assign(
        date=pd.date_range("2024-03-01", periods=12, freq="6h").repeat(2)
    )
    assert uncurse.rank(frame, **COUNTS).table["n"].sum() == 12 * 4000


def test_a_stray_missing_date_is_refused():
    frame = days()
    frame.loc[5, "date"] = pd.NaT
    with pytest.raises(InputError, match=r"'date', row 5.*`time`"):
        uncurse.rank(frame, **COUNTS)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_cohort_s_running_successes_are_never_added_up_unasked(count):
    rng, sizes = np.random.default_rng(count), np.tile([2013, 1987], (count, 1))
    for _ in range(60):
        gains = rng.binomial(sizes, 0.03 * 0.6 ** np.arange(count)[:, None])
        frame = days(count).assign(visitors=sizes.ravel(), conversions=gains.cumsum(0).ravel())
        with suppress(InputError):
            assert uncurse.rank(frame, **COUNTS).table["n"].sum() == 4000
