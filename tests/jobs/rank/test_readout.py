"""A/B tests, as analysts hold them."""

import numpy as np
import pandas as pd
import pytest

import uncurse

ARMS = pd.DataFrame(
    {"variant": ["Control", "B", "C"], "visitors": 10_000, "conversions": [500, 580, 490]}
)


def words(result):
    return " ".join(repr(result).split())


def codes(result):
    return [caveat.code for caveat in result.caveats]


def users(count=600):
    rng = np.random.default_rng(0)
    columns = {"day": range(3), "device": ["phone", "laptop"], "arm": ["control", "B", "C"]}
    rows = pd.DataFrame({name: rng.choice(values, count) for name, values in columns.items()})
    return rows.assign(revenue=rng.exponential(20, count), bought=rng.random(count) < 0.3)


def test_usual_headers_and_the_controls_column_are_found():
    found = uncurse.rank(ARMS, control="control")
    named = {"successes": "conversions", "trials": "visitors", "label": "variant"}
    pd.testing.assert_frame_equal(found.table, uncurse.rank(ARMS, control="Control", **named).table)
    assert "guessed_columns" in codes(found)
    assert "possible_control" in codes(uncurse.rank(ARMS, **named))
    assert 0.004 < found.table.loc["B", "lift"] < 0.0075
    with pytest.raises(uncurse.InputError, match="Name the columns"):
        uncurse.rank(ARMS.assign(clicks=900))


def test_two_arms_get_the_textbook_interval():
    result = uncurse.rank(ARMS[:2], control="Control", draws=50_000)
    row = result.table.loc["B"]
    reach = 1.645 * np.array([-1, 1])
    error = np.sqrt((0.05 * 0.95 + 0.058 * 0.942) / 10_000)
    assert [row["lift_low"], row["lift_high"]] == pytest.approx(0.008 + reach * error, abs=1e-4)
    ratios = 1.16 * np.exp(reach * np.sqrt(1 / 500 + 1 / 580 - 2 / 10_000))
    ends = [row["relative_lift_low"], row["relative_lift_high"]]
    assert ends == pytest.approx(ratios - 1, abs=0.003)
    assert "a lift of +0.80 points (+16.0% relative)" in words(result)
    assert "very likely better" in words(result)
    assert "very likely worse" in words(uncurse.rank(ARMS[:2], control="Control", minimize=True))


def test_no_share_is_taken_of_a_control_near_zero():
    arms = pd.DataFrame({"arm": ["control", "B"], "mean": [0.1, 2], "std": 10, "count": 500})
    assert uncurse.rank(arms, control="control").table["relative_lift"].isna().all()
    rare = ARMS.assign(conversions=[0, 3, 1])
    assert uncurse.rank(rare, control="Control").table["relative_lift"].isna().all()


@pytest.mark.parametrize(
    ("outcome", "summary"),
    [
        ("revenue", {"mean": "mean", "sd": "std", "n": "size"}),
        ("bought", {"successes": "sum", "trials": "size"}),
    ],
)
def test_days_add_up_to_what_the_users_give(outcome, summary):
    rows = users()
    days = rows.groupby(["day", "arm"], sort=False)[outcome].agg(**summary).reset_index()
    expected = uncurse.rank(rows, outcome=outcome, control="control").table
    found = uncurse.rank(days, control="control", add_up=True).table
    pd.testing.assert_frame_equal(found, expected)
    with pytest.raises(uncurse.InputError, match=r"not 3.*`add_up`"):
        uncurse.rank(days, control="control")


def test_several_columns_make_the_segments():
    rows = users()
    result = uncurse.rank(rows, outcome="bought", group=["device", "day"], control="control")
    expected = rows.groupby(["device", "day", "arm"])["bought"].mean()
    assert result.table.loc["phone / 2 / B", "raw"] == expected["phone", 2, "B"]
    assert result.groups == 6
    assert {"lifts", "forest"} <= set(result.charts)


def test_lifts_in_a_few_segments_are_covered():
    rng, covered = np.random.default_rng(0), []
    for _ in range(50):
        lift = np.tile([0, 1.0], 3)
        arms = {"segment": np.arange(6) // 2, "arm": ["control", "B"] * 3, "se": 1}
        frame = pd.DataFrame(arms | {"estimate": rng.normal(lift + 4 * arms["segment"])})
        table = uncurse.rank(frame, group="segment", control="control", draws=300).table[1::2]
        covered.append((table["lift_low"] < 1) & (table["lift_high"] > 1))
    assert 0.84 < np.mean(covered) < 0.99


def test_a_files_names_may_be_last_or_be_ids(tmp_path):
    ARMS[["visitors", "conversions", "variant"]].to_csv(tmp_path / "last.csv", index=False)
    ARMS.assign(variant=[7, 3, 12]).to_csv(tmp_path / "ids.csv", index=False)
    assert uncurse.rank(tmp_path / "last.csv").winner == "B"
    assert "variant 3 has the best" in words(uncurse.rank(tmp_path / "ids.csv"))


def days(rates, shares, users=20_000, seed=0):
    """Two arms that are truly equal."""
    rng = np.random.default_rng(seed)
    rows = [
        (day, device, arm, rng.binomial(size, rate), size, rng.random())
        for day, (rate, share) in enumerate(zip(rates, shares, strict=True))
        for device in ("phone", "laptop")
        for treated in [rng.binomial(users, share)]
        for arm, size in (("A", users - treated), ("B", treated))
    ]
    return pd.DataFrame(rows, columns=["day", "device", "arm", "conversions", "visitors", "cost"])


@pytest.mark.parametrize("options", [{"control": "A"}, {"label": "arm"}])
@pytest.mark.parametrize("shares", [[0.1, 0.1, 0.5, 0.5], [0.5, 0.5, 1, 1], [0, 0, 0.5, 0.5]])
def test_days_with_other_splits_and_other_rates_are_compared_within_days(shares, options):
    rows = days([0.05, 0.05, 0.08, 0.08], shares)
    means = rows.assign(mean=rows.eval("conversions / visitors"), sd=0.25)
    for frame in (rows, rows[rows.columns[::-1]], means.drop(columns="conversions")):
        result = uncurse.rank(frame, add_up=True, **options)
        table = result.table
        error = np.hypot(*table["se"])
        assert table["raw"].diff().abs().max() > 5 * error
        assert table["estimate"].diff().abs().max() < 3 * error
        assert "split_changed" in codes(result)


@pytest.mark.parametrize("users", [6, 20_000])
def test_days_of_one_split_are_added_up_however_their_rates_move(users):
    for seed in range(10):
        rows = days(np.linspace(0.05, 0.4, 10), [0.3] * 10, users, seed)
        table = uncurse.rank(rows, control="A", add_up=True).table
        assert table["n"].sum() == 20 * users


@pytest.mark.parametrize(
    ("headers", "named", "message"),
    [
        (["mean", "std_error", "n"], {}, "'std_error'.*`se`"),
        (["revenue", "age_sd", "n"], {"mean": "revenue"}, "'age_sd'.*'revenue'"),
        (["avg_order", "sd_order", "visitors"], {}, "'avg_order'.*'visitors'.*`n`"),
        (["avg_order", "sd_order", "visitors", "num_orders"], {}, "`n`: 'visitors', 'num_orders'"),
        (["sales", "impressions", "clicks"], {"successes": "sales"}, "'impressions', 'clicks'"),
    ],
)
def test_a_guess_that_may_be_wrong_is_refused(headers, named, message):
    with pytest.raises(uncurse.InputError, match=message):
        uncurse.rank(pd.DataFrame(dict.fromkeys(headers, (10, 20, 30))), **named)


def test_headers_that_leave_no_doubt_are_guessed():
    columns = {"avg_spend_per_user": [3, 4], "spend_sd": 5, "users": 100, "views": 9}
    assert uncurse.rank(pd.DataFrame(columns)).table["n"].tolist() == [100, 100]
    funnel = ARMS.assign(orders=100)
    assert uncurse.rank(funnel, successes="conversions").table["n"].tolist() == [10_000] * 3


def test_lifts_are_covered_when_a_tests_variants_move_together():
    rng, (test, arm), covered = np.random.default_rng(0), np.divmod(np.arange(140), 7), []
    for _ in range(8):
        lift = rng.normal(0, 2, 20)[test] * (arm > 0)
        frame = pd.DataFrame({"test": test, "arm": arm, "estimate": rng.normal(lift), "se": 1})
        table = uncurse.rank(frame, group="test", label="arm", control="0", draws=300).table
        covered.append(((table["lift_low"] < lift) & (lift < table["lift_high"]))[arm > 0])
    assert 0.84 < np.mean(covered) < 0.96
