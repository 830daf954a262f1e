"""One test, several metrics, one answer."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import uncurse
from uncurse import InputError
from uncurse.cli import main


def users(count=4000, lift=0.0, slower=0.0):
    rng = np.random.default_rng(0)
    treated, before = np.arange(count) % 2, rng.gamma(2, 5, count)
    return pd.DataFrame(
        {
            "arm": np.where(treated, "B", "A"),
            "before": before,
            "revenue": before + rng.normal(lift * treated, 2),
            "orders": 1 + rng.poisson(2, count),
            "latency": rng.normal(200 * (1 + slower * treated), 20),
            "kept": rng.random(count) < 0.8,
        }
    )


def readout(frame, **options):
    return uncurse.rank(frame, **{"outcome": "revenue", "control": "A"} | options)


def arms(visitors, conversions):
    names = list("ABCDE"[: len(conversions)])
    return pd.DataFrame({"arm": names, "visitors": visitors, "conversions": conversions})


def test_covariates_give_the_regressions_lift_even_with_gaps():
    frame = users()
    frame.loc[::7, "before"] = np.nan
    gap = frame["before"].isna()
    design = np.column_stack([frame["arm"] == "B", gap, ~gap, frame["before"].fillna(0)]) * 1.0
    influence = np.linalg.pinv(design)
    residuals = frame["revenue"] - design @ influence @ frame["revenue"]
    result = readout(frame, covariates="before")
    assert result.table.loc["B", "lift"] == pytest.approx(influence[0] @ frame["revenue"])
    assert result.metrics["se"][0] == pytest.approx((influence[0] ** 2 @ residuals**2) ** 0.5, 0.01)
    assert "unbalanced_covariates" in repr(readout(users(slower=0.1), covariates="latency").caveats)


def test_large_frames_of_either_library_give_what_their_summaries_give():
    frame = users(140_000, lift=0.1)
    summary = frame.groupby("arm")["revenue"].agg(mean="mean", sd="std", n="size").reset_index()
    expected = uncurse.rank(summary, control="A").table
    coded = frame.assign(arm=pd.Categorical(frame["arm"], ["unused", "B", "A"]))
    spelt = frame.assign(arm=frame["arm"].mask(frame.index == 5, "b "))
    for rows in (frame, pl.from_pandas(frame), coded, spelt):
        pd.testing.assert_frame_equal(readout(rows).table, expected, check_index_type=False)
    numbered = readout(frame.assign(arm=frame.index % 2), label="arm", control="0").table
    assert numbered["lift"].tolist() == pytest.approx(expected["lift"].tolist())
    assert "70,000 units" in repr(readout(frame.assign(user_id=frame.index % 70_000)))


@pytest.mark.parametrize(
    ("world", "options", "verdict", "cause"),
    [
        ({"lift": 1}, {}, "ship", "better"),
        ({"lift": 1}, {"minimize": True}, "keep the control", "worse"),
        ({"lift": 1}, {"guardrails": ["latency=+2%", "kept=-5 points"]}, "ship", "better"),
        (
            {"lift": 1, "slower": 0.05},
            {"guardrails": "latency=+2%"},
            "keep the control",
            "guardrail",
        ),
        ({"lift": 1, "slower": -0.05}, {"guardrails": {"latency": "+4"}}, "ship", "better"),
        ({"lift": 1}, {"guardrails": "kept=-0.1%", "level": 0.9999}, "keep testing", "guardrail"),
        ({"lift": 0.03}, {"level": 0.999}, "keep testing", "unclear"),
        ({"lift": 0.03}, {"level": 0.999, "fixed_end": True}, "keep the control", "unclear"),
        ({"lift": 0.03}, {"level": 0.999, "worthwhile": "5%"}, "keep the control", "too_small"),
    ],
)
def test_the_verdict_follows_the_metric_and_its_guardrails(world, options, verdict, cause):
    result = readout(users(**world), covariates="before", outcomes="revenue/orders", **options)
    assert (result.verdict, result.answer["cause"]) == (verdict, cause)
    assert "revenue/orders" in repr(result)


def test_the_best_variant_that_breaks_no_guardrail_ships():
    frame = arms(20_000, [1000, 1400, 1250]).assign(refunds=[200, 400, 190])
    result = uncurse.rank(frame, control="A", guardrails="refunds=+0.3 points")
    assert (result.verdict, result.winner, result.answer["arm"]) == ("ship", "B", "C")


def test_losses_are_those_of_a_normal_lift():
    from scipy.stats import norm

    result = uncurse.rank(arms(10_000, [500, 520]), control="A")
    mean, sd = result.metrics.loc[0, ["lift", "se"]]
    shipping, later = (
        s * norm.pdf(mean / s) - mean * norm.cdf(-mean / s) for s in (sd, sd / 2**0.5)
    )
    expected = [shipping, shipping + mean / 2, shipping + mean]
    assert result.actions["expected_loss"].tolist() == pytest.approx(expected, rel=0.06)
    assert result.actions["loss_afterwards"].iloc[1] == pytest.approx(shipping - later, rel=0.06)


def test_the_page_of_five_arms_has_one_interval(tmp_path):
    result = uncurse.rank(arms(10_000, [500, 541, 572, 520, 498]), control="A", out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "without a prior" not in page
    assert (result.verdict == "ship") == (result.table.loc["C", "lift_low"] > 0)


@pytest.mark.parametrize(
    ("visitors", "options", "passed"),
    [
        ([50_000, 47_000], {}, False),
        ([50_000, 49_700], {}, True),
        ([90_100, 9_950], {}, True),
        ([90_100, 9_000], {}, False),
        ([90_100, 9_950], {"split": ["A=50", "b=50"]}, False),
        ([50_000, 47_000], {"split": {"A": 50, "B": 47}}, True),
    ],
)
def test_an_uneven_split_is_said_first_and_nothing_ships(visitors, options, passed):
    frame = arms(visitors, np.round(np.array(visitors) * [0.05, 0.07]))
    result = uncurse.rank(frame, control="A", **options)
    assert result.sample_ratio["passed"] is passed
    assert (result.verdict == "ship") is passed
    assert repr(result).split("\n\n")[1].startswith("Ship" if passed else "The split")


def test_the_verdict_is_the_gates_exit_status(tmp_path):
    for conversions, status in ((700, 0), (300, 3), (505, 4)):
        arms(10_000, [500, conversions]).to_csv(tmp_path / "arms.csv", index=False)
        assert main(["rank", str(tmp_path / "arms.csv"), "--control", "A", "--gate"]) == status


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guardrails": "latency=2%"}, "needs a sign"),
        ({"guardrails": "latency"}, "like latency="),
        ({"guardrails": "latency=+lots"}, "cannot be read"),
        ({"outcomes": "revenue/ordrs"}, "Did you mean 'orders'"),
        ({"outcomes": "orders/revenue"}, "'revenue', row .*negative"),
        ({"outcomes": "orders", "control": None}, "needs `control`"),
        ({"split": "A=1"}, "lacks B"),
        ({"outcome": "latency"}, "sounds like a loss"),
    ],
)
def test_bad_metrics_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        readout(users(), **options)


def test_an_unnamed_total_is_left_out_and_an_unnamed_row_is_not():
    frame = arms([100, 200, 300, 600], [5, 9, 20, 34]).assign(arm=["a", "b", "c", None])
    assert list(uncurse.rank(frame[::-1]).table.index) == ["c", "b", "a"]
    assert len(uncurse.rank(frame.assign(visitors=[100, 200, 300, 500])).table) == 4


@pytest.mark.parametrize("separator", [",", ";"])
def test_points_in_counts_group_thousands(tmp_path, separator):
    rows = ["arm,visitors,conversions", "A,10.678,1.020", "B,10.700,980"]
    (tmp_path / "arms.csv").write_text("\n".join(rows).replace(",", separator))
    table = uncurse.rank(tmp_path / "arms.csv").table
    assert table["raw"].tolist() == [1020 / 10_678, 980 / 10_700]
