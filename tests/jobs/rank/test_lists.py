"""Tables that hold only what passed a test of significance."""

import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse.stats.pooling.filtered import fit_listed
from uncurse.stats.pooling.likelihoods import Estimates


def studies(seed, count=200):
    rng = np.random.default_rng(seed)
    true = rng.normal(0, 1, count)
    return pd.DataFrame({"estimate": rng.normal(true), "se": 1.0, "true": true})


def test_totals_of_winners_lose_their_luck_and_hold_the_truth():
    found = []
    for seed in range(25):
        rows = studies(seed).query("estimate > 1.96")
        total = uncurse.adjust(rows, estimate="estimate", se="se").total
        found.append([rows["true"].sum(), *(total[n] for n in ("raw", "estimate", "low", "high"))])
    true, raw, estimate, low, high = np.array(found).T
    assert 0.7 < (raw - estimate).sum() / (raw - true).sum() < 1.4
    # A 90% interval misses more than 7 of 25 once in 400 tries.
    assert ((low < true) & (true < high)).sum() >= 18


def test_every_form_of_a_list_gets_one_correction():
    rows = studies(0).query("estimate > 1.96").reset_index(drop=True)
    expected = uncurse.adjust(rows, estimate="estimate", se="se").table["estimate"].to_numpy()
    assert uncurse.rank(rows).table["estimate"].to_numpy() == pytest.approx(expected)
    falls = uncurse.rank(rows.assign(estimate=-1e6 * rows["estimate"], se=1e6), minimize=True)
    assert falls.table["estimate"].to_numpy() == pytest.approx(-1e6 * expected)
    arms = pd.concat([rows.assign(arm="A", estimate=0), rows.assign(arm="B")])
    arms = arms.assign(test=arms.index, estimate=arms["estimate"] + arms.index, se=0.5**0.5)
    result = uncurse.rank(arms, group="test", control="A")
    assert result.table["lift"][len(rows) :].to_numpy() == pytest.approx(expected)
    assert result.total["estimate"] == pytest.approx(expected.sum())
    assert result.filter == {"p": 0.05, "strict": True, "recognised": True}
    assert "population" in result.charts
    assert "Quote" in repr(result)


def test_complete_lists_and_large_effects_are_left_alone():
    large = studies(1, 20).eval("estimate = estimate + 7")
    for rows in (studies(1), large):
        result = uncurse.rank(rows)
        assert result.filter is None
        pd.testing.assert_frame_equal(result.table, uncurse.rank(rows, filtered=False).table)
    told = uncurse.rank(large, filter_p=0.05).total
    assert told["estimate"] == pytest.approx(told["raw"], rel=0.05)


def test_the_more_tests_lie_behind_a_list_the_less_it_is_worth():
    rows = studies(2).query("estimate > 1.96")
    few, many = (uncurse.rank(rows, family_size=n).total["estimate"] for n in (len(rows) + 5, 600))
    assert many < 0.6 * few
    with pytest.raises(uncurse.InputError, match="`family_size` is 3"):
        uncurse.rank(rows, family_size=3)


def test_a_journal_that_prints_a_few_failures_is_recognised():
    rows = studies(3, 3000)
    printed = rows[(rows["estimate"].abs() > 1.96) | (rows.index % 25 == 0)]
    result = uncurse.adjust(printed, estimate="estimate", se="se")
    assert result.filter == {"p": 0.05, "strict": False, "recognised": True}
    assert result.table["estimate"].abs().mean() < 0.7 * printed["estimate"].abs().mean()


def test_p_values_are_judged_among_those_that_pass():
    p = [0.0001, 0.004, 0.03]
    found = uncurse.adjust(p, method="bonferroni", filter_p=0.05).table["adjusted"]
    assert found.tolist() == pytest.approx([0.006, 0.24, 1])
    assert uncurse.adjust(p, method="bonferroni").rejected == 2


def read_out(column, conversions):
    rows = {column: np.repeat([*"abcdef"][: len(conversions)], 2), "visitors": 20_000}
    hits = [hit for each in conversions for hit in (1000, each)]
    frame = pd.DataFrame(rows | {"arm": ["A", "B"] * len(conversions), "conversions": hits})
    return uncurse.rank(frame, group=column, label="arm", control="A")


@pytest.mark.parametrize("conversions", [(1090, 1096, 1110), (1090, 1094, 1098, 1105, 1125)])
def test_winners_that_only_just_passed_may_add_up_to_nothing(conversions):
    total = read_out("experiment", conversions).total
    assert total["low"] < 0 < total["high"] < total["raw"]


def test_segments_or_endpoints_that_share_an_effect_are_no_list_of_winners():
    result = read_out("country", (1105, 1120, 1098, 1130))
    assert result.filter is None
    assert (result.table["lift_low"][1::2] > 0).all()
    endpoints = pd.DataFrame({"estimate": [2.6, 2.9, 2.3, 2.7], "se": 1.0})
    assert uncurse.adjust(endpoints, estimate="estimate", se="se").rejected == 4


def test_a_total_is_covered_where_most_changes_do_harm():
    """So few winners, so near the bar, look like a year in which nothing worked."""
    z = np.array([2.0, 2.1, 2.2, 2.4, 2.6])
    listed = fit_listed(Estimates.of(z, np.ones(5)), tried=200)
    # Each winner's expected truth, if true effects are normal about -0.45 with deviation 0.9.
    expected = (-0.45 + 0.81 / 1.81 * (z + 0.45)).sum()
    _, low, high = listed.total(np.arange(5), np.ones(5), 0.9)
    assert low < expected < high
