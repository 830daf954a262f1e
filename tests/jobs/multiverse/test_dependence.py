"""Series, panels and repeated users, which the user did not declare."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import uncurse


def series(seed=0, rows=120, ar=0.9):
    values = lfilter([1], [1, -ar], np.random.default_rng(seed).normal(size=(3, rows + 50)))[:, 50:]
    frame = pd.DataFrame(values.T, columns=["y", "x", "a"])
    return frame.assign(week=pd.date_range("2022-01-03", periods=rows, freq="7D"))


def run(frame, **options):
    given = {"outcome": "y", "treatment": "x", "candidates": "a", "resamples": 99}
    return uncurse.multiverse(frame, **given | options)


def codes(result):
    return [caveat.code for caveat in result.caveats]


def test_unrelated_drifting_series_are_seldom_significant():
    results = [[run(series(seed), time=t).joint_p for t in (None, "none")] for seed in range(40)]
    allowed, ignored = (np.array(results) <= 0.05).sum(axis=0)
    # At 5%, more than 7 of 40 happens once in 1,400 tries.
    assert allowed <= 7 < ignored


def test_the_estimate_is_that_of_generalised_least_squares():
    frame = series(rows=1500)
    frame["y"] += 0.5 * frame["x"]
    y, x = (frame[name].to_numpy() for name in "yx")
    y, x = y[1:] - 0.9 * y[:-1], x[1:] - 0.9 * x[:-1]
    (slope, _), covariance = np.polyfit(x, y, 1, cov=True)
    row = run(frame).table.iloc[0]
    assert row["se"] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.05)
    assert row["estimate"] == pytest.approx(slope, abs=0.3 * row["se"])
    assert row["autocorrelation"] == pytest.approx(0.9, abs=0.05)


def test_any_order_and_any_calendar_give_one_answer():
    frame = series()
    expected, steps = run(frame).table, np.arange(len(frame))
    bare = frame.drop(columns="week")
    for rows in (
        frame,
        bare.assign(week=steps + 1),
        bare.assign(year=2000 + steps // 12, month=1 + steps % 12),
        bare.assign(at=pd.date_range("2024-01-01", periods=len(frame), freq="h")),
    ):
        pd.testing.assert_frame_equal(run(rows.sample(frac=1, random_state=0)).table, expected)


def test_a_control_that_explains_the_drift_leaves_plain_least_squares():
    frame = series(rows=400).assign(week=np.arange(400))  # Undated, so no feast is suspected.
    frame["y"] = frame["a"] + np.diff(np.random.default_rng(1).normal(size=401)) / 2
    table, plain = (run(frame, time=time).table for time in (None, "none"))
    assert table["autocorrelation"].iloc[0] > 0.6
    assert table["estimate"].iloc[1] == plain["estimate"].iloc[1]


def test_counts_keep_their_estimates_and_get_wider_errors():
    frame = series().assign(y=lambda rows: np.exp(3 + 0.1 * rows["y"]).round())
    table, plain = (run(frame, regression="poisson", time=time).table for time in (None, "none"))
    assert table["estimate"].tolist() == plain["estimate"].tolist()
    assert (table["se"] > 1.5 * plain["se"]).all()


def test_panels_and_repeated_users_are_clustered():
    panel = pd.concat([series(seed, 8).assign(state=f"s{seed}") for seed in range(25)])
    expected = run(panel, cluster="state").table
    users = panel.drop(columns="week").rename(columns={"state": "user_id"})
    for frame in (panel, users):
        pd.testing.assert_frame_equal(run(frame).table, expected)
        assert "clustered" not in codes(run(frame, cluster="none"))
    few = pd.concat([series(seed, 60).assign(state=f"s{seed}") for seed in range(3)])
    assert "serial_correlation" in codes(run(few, fixed_effects="state"))


def test_a_treatment_that_only_dates_decide_is_clustered_in_time():
    frame = pd.concat([series(rows=50)] * 20).assign(a=np.random.default_rng(0).normal(size=1000))
    table, plain = (run(frame, cluster=cluster).table for cluster in ((), "none"))
    assert (table["se"] > 3 * plain["se"]).all()


def test_an_own_analysis_of_a_series_is_resampled_in_blocks():
    def level(data):
        return data["y"].mean()

    blocks, rows = (uncurse.multiverse(series(), analysis=level, time=t) for t in (None, "none"))
    assert blocks.table["se"].iloc[0] > 2.5 * rows.table["se"].iloc[0]


@pytest.mark.parametrize(
    ("untreated", "treated"),
    [("control", "B"), ("Placebo", "Drug"), ("not exposed", "exposed"), ("before", "after")],
)
def test_the_label_of_no_treatment_counts_as_zero(untreated, treated):
    arm = np.arange(40) % 2
    frame = pd.DataFrame({"x": np.where(arm, treated, untreated), "y": 5 * arm + np.arange(40) % 3})
    assert run(frame, candidates=()).median == pytest.approx(5, abs=0.1)


def seasonal(seed, rows=156):
    frame, rng = series(seed, rows, ar=0.3), np.random.default_rng(seed)
    for name in "yx":
        frame[name] += 3 * np.sin(2 * np.pi * np.arange(rows) / 52 + rng.random())
    return frame


def test_a_season_in_both_series_is_no_effect():
    results = [run(seasonal(seed)) for seed in range(15)]
    assert all("season_controlled" in codes(each) for each in results)
    # At 5%, more than 4 of 15 happens once in 1,600 tries.
    assert sum(each.joint_p <= 0.05 for each in results) <= 4
    assert abs(np.mean([each.table["estimate"].mean() for each in results])) < 0.1


def test_an_effect_is_found_through_a_season():
    row = run(seasonal(0, 520).eval("y = y + 0.5 * x")).table.iloc[0]
    assert row["se"] < 0.06
    assert row["estimate"] == pytest.approx(0.5, abs=3.5 * row["se"])


def test_a_season_that_a_panel_shares_is_no_effect():
    frame = pd.concat([seasonal(seed, 104).assign(store=f"s{seed}") for seed in range(12)])
    assert run(frame).table["estimate"].abs().max() < 0.3
    assert run(frame, time="none").table["estimate"].min() > 0.6


def test_a_treatment_that_is_the_season_keeps_its_effect():
    frame = series(rows=140, ar=0).assign(x=np.arange(140) % 7 // 5).eval("y = y + 2 * x")
    result = run(frame.assign(week=pd.date_range("2024-01-01", periods=140)))
    assert "season_controlled" not in codes(result)
    assert result.table["estimate"].to_numpy() == pytest.approx(2, abs=0.7)


def test_a_december_peak_in_both_series_is_no_effect():
    """December has four weeks in some years and five in others, which no wave can follow."""
    estimates = []
    for seed in range(8):
        frame = series(seed, 208, ar=0.3)
        frame["week"] += pd.Timedelta(days=200 * seed)
        for name in "yx":
            frame[name] += 10 * (frame["week"].dt.month == 12)
        estimates.append(run(frame, candidates=(), resamples=0).median)
    # The mean's error is 0.03.
    assert abs(np.mean(estimates)) < 0.1


def test_your_own_errors_are_widened_where_rows_depend_on_each_other():
    def mean(data):
        return {"estimate": data["y"].mean(), "se": data["y"].sem(), "p": 1e-9}

    values = np.random.default_rng(0).normal(size=40)
    frame = pd.DataFrame({"y": values.repeat(9), "user_id": np.arange(40).repeat(9)})
    row = uncurse.multiverse(frame, analysis=mean, resamples=200).table.iloc[0]
    assert row["se"] == pytest.approx(values.std() / np.sqrt(40), rel=0.2)
    assert row["p"] > 0.05


@pytest.mark.parametrize("dated_by", [0, 6])
def test_an_easter_peak_in_both_series_is_no_effect(dated_by):
    """Easter moves by up to five weeks, so no time of the year stands out."""
    estimates = []
    for seed in range(8):
        frame = series(seed, 156, ar=0.3)
        easter = frame["week"].isin(pd.to_datetime(["2022-04-11", "2023-04-03", "2024-03-25"]))
        frame.loc[easter, ["y", "x"]] += 10
        frame["week"] += pd.Timedelta(days=dated_by)
        estimates.append(run(frame, candidates=(), resamples=0).median)
    assert abs(np.mean(estimates)) < 0.1
    asked = run(frame.assign(x=1.0 * easter), candidates=(), resamples=0)
    assert asked.median == pytest.approx(10, abs=2)


@pytest.mark.parametrize(
    ("step", "rows", "peaks"),
    [
        ("7D", 156, ["2022-01-31", "2023-01-16", "2024-02-05"]),  # Lunar New Year.
        ("7D", 156, ["2022-04-25", "2023-03-27", "2023-04-17", "2024-03-11"]),  # In Ramadan.
        ("MS", 60, ["2022-02-01", "2023-01-01", "2024-02-01", "2025-01-01", "2026-02-01"]),
    ],
)
def test_other_moving_feasts_are_no_effect_either(step, rows, peaks):
    estimates = []
    for seed in range(4):
        frame = series(seed, rows, ar=0.3)
        frame["week"] = pd.date_range("2022-01-03", periods=rows, freq=step)
        frame.loc[frame["week"].isin(pd.to_datetime(peaks)), ["y", "x"]] += 12
        estimates.append(run(frame, candidates=(), resamples=0).median)
    assert abs(np.mean(estimates)) < 0.2


@pytest.mark.parametrize(
    ("name", "labels"), [("store", np.arange(6)), ("date", pd.date_range("2024-01-01", periods=6))]
)
def test_a_few_units_that_were_treated_whole_are_the_evidence(name, labels):
    group = np.arange(180) // 30
    y = np.array([0, 3, 2, 1, 1, 2.5])[group] + np.random.default_rng(0).normal(size=180)
    frame = pd.DataFrame({name: labels[group], "x": group % 2, "y": y})
    assert run(frame, candidates=(), cluster="none").best_p < 0.001
    assert run(frame, candidates=()).best_p > 0.1


def test_a_few_short_series_are_not_independent_rows():
    frame = series(rows=64).assign(week=np.arange(64) % 8, state=np.arange(64) // 8)
    assert "serial_correlation" in codes(run(frame))


def test_a_lone_treated_cluster_is_as_noisy_as_the_others():
    rng, state = np.random.default_rng(0), np.arange(1000) // 10
    y = rng.normal(size=100)[state] + 0.3 * rng.normal(size=1000)
    frame = pd.DataFrame({"state": state, "x": 1 * (state == 0), "y": y})
    row = run(frame, candidates=(), cluster="state", resamples=0).table.iloc[0]
    assert row["se"] == pytest.approx(1, abs=0.15)


def test_a_treatment_within_a_feast_is_left_alone():
    frame = series(rows=200, ar=0)
    frame["x"] = 1 * frame["week"].dt.strftime("%m-%d").between("11-22", "11-28")
    frame["y"] += 5 * frame["x"]
    assert run(frame, candidates=(), resamples=0).table["se"].item() < 2


def test_a_short_series_pays_for_estimating_its_noise():
    frame = series(rows=40)  # Its noise is found to be AR(1).
    row = run(frame, candidates=(), resamples=0, errors="classical").table.iloc[0]
    lags = np.abs(np.subtract.outer(np.arange(40), np.arange(40)))
    root = np.linalg.cholesky(row["autocorrelation"] ** lags)
    white = np.linalg.solve(root, np.c_[frame["x"], np.ones(40), frame["y"]])
    terms = np.c_[white[:, :2], np.ones(40)]
    squares = np.linalg.lstsq(terms, white[:, 2])[1].item()
    known = np.sqrt(squares / 37 * np.linalg.inv(terms.T @ terms)[0, 0])
    assert row["se"] / known == pytest.approx(1.1, abs=0.02)
