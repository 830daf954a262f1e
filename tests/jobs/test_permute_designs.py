"""More arms than two, unequal spreads, repeated users and ramps."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import uncurse
from uncurse.stats.corrections import adjusted
from uncurse.stats.max_t import Settings, across_comparisons, one_sample, two_groups
from uncurse.stats.unequal_spreads import _rarity


def trial(arms, rows=30):
    values = np.random.default_rng(0).normal(size=(rows * len(arms), 2))
    frame = pd.DataFrame(values, columns=["a", "b"]).assign(arm=np.repeat(arms, rows))
    frame.loc[frame["arm"] == "C", "a"] += 2
    return frame


def test_each_arm_is_compared_with_the_control_at_a_shared_error_rate():
    frame = trial(["control", "B", "C"])
    result = uncurse.permute(frame, group="arm", permutations=999)
    alone = uncurse.permute(frame, group="arm", treatment="C", permutations=999).table
    row = result.table.loc["C - control: a"]
    assert (row["p"], row["adjusted"]) == (alone.loc["a", "p"], 2 * alone.loc["a", "adjusted"])
    assert row["reject"]
    assert "each minus control" in repr(result)
    assert uncurse.permute(trial(list("ABC")), group="arm", permutations=99).comparisons == 3


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_with_one_outcome_the_arms_are_corrected_as_by_holm(p):
    p = np.array(p)
    assert across_comparisons(p[:, None])[:, 0] == pytest.approx(adjusted(p, "holm"))


def test_a_small_noisy_group_keeps_the_level():
    rng, treated, false = np.random.default_rng(0), np.arange(120) < 15, []
    for seed in range(400):
        values = rng.normal(size=(120, 20)) * (1 + 2 * treated[:, None])
        false.append(two_groups(values, treated, Settings(99, seed=seed)).adjusted.min() <= 0.05)
    # Three Monte Carlo errors above 5%. Plain shuffles give 14%.
    assert np.mean(false) < 0.083


def test_a_users_rows_are_averaged_first():
    users = trial(["control", "C"])
    rows = users.assign(user_id=range(60)).loc[np.arange(60).repeat(4)]
    found, expected = (uncurse.permute(each, group="arm").table for each in (rows, users))
    pd.testing.assert_frame_equal(found, expected)
    assert (uncurse.permute(rows, group="arm", cluster="none").table["n"] == 240).all()


def test_a_ramp_is_shuffled_within_its_days():
    rng, day = np.random.default_rng(0), np.arange(600) // 200
    arm = np.where(rng.random(600) < 0.1 + 0.2 * day, "B", "control")
    frame = pd.DataFrame({"day": day, "arm": arm, "y": rng.normal(3 * day)})
    found = uncurse.permute(frame, group="arm").table
    pd.testing.assert_frame_equal(found, uncurse.permute(frame, group="arm", strata="day").table)
    assert uncurse.permute(frame, group="arm", time="none").table.loc["y", "reject"]


@pytest.mark.parametrize(("counts", "spread"), [((8, 60), 3), ((8, 60), 1), ((4, 4), 2)])
def test_the_tail_of_welchs_t_matches_simulation(counts, spread):
    rng, count = np.random.default_rng(0), np.array(counts)
    parts = np.array([spread**2, 1]) / count
    estimated = rng.chisquare(count - 1, (1_000_000, 2)) / (count - 1) @ parts
    t = rng.normal(0, np.sqrt(parts.sum()), len(estimated)) / np.sqrt(estimated)
    bar = np.quantile(np.abs(t), [0.95, 0.9975])
    assert _rarity(bar, parts[0] / parts.sum(), count) == pytest.approx([1.96, 3.023], abs=0.025)


def test_a_skewed_sample_keeps_the_level():
    """Plain sign flips make a false claim in over a third of these."""
    samples = np.random.default_rng(0).exponential(size=(200, 30, 40)) - 1
    claims = [one_sample(each, Settings(99)).adjusted.min() <= 0.05 for each in samples]
    assert np.mean(claims) < 0.1


@pytest.mark.parametrize("buyers", [1, 0.1])
def test_revenue_that_has_not_shown_its_tail_keeps_the_level(buyers):
    rng, mean = np.random.default_rng(0), 40 * buyers * np.exp(0.5)
    samples = 40 * rng.lognormal(size=(200, 10, 10)) * (rng.random((200, 10, 10)) < buyers)
    least = [one_sample(each - mean, Settings(99), mean).adjusted.min() for each in samples]
    assert np.mean(np.array(least) <= 0.05) < 0.04


def test_large_samples_with_a_very_long_tail_keep_the_level():
    """The allowance that suits a sigma of 1 makes a false claim in a fifth of these."""
    mean = np.exp(1.75**2 / 2)
    samples = np.random.default_rng(0).lognormal(0, 1.75, (120, 200, 20)) - mean
    least = [one_sample(each, Settings(99), mean).adjusted.min() for each in samples]
    assert np.mean(np.array(least) <= 0.05) < 0.08


def test_a_small_noisy_skewed_group_keeps_the_level():
    """Shuffles that allow only for the spreads make a false claim in a third of these."""
    treated = np.arange(60) < 10
    samples = np.random.default_rng(0).lognormal(size=(100, 60, 10)) - np.exp(0.5)
    samples[:, treated] *= 3
    least = [two_groups(each, treated, Settings(99)).adjusted.min() for each in samples]
    assert np.mean(np.array(least) <= 0.05) < 0.1


def test_skew_costs_nothing_on_the_side_of_the_long_tail():
    gains = np.random.default_rng(0).exponential(size=200)
    frame = pd.DataFrame({"up": gains - 0.7, "down": gains - 1.5})
    result = uncurse.permute(frame, permutations=199)
    plain = frame.mean() / frame.sem()
    assert result.table["statistic"].tolist() == pytest.approx(plain.tolist())
    assert result.table.loc["up", "tested"] == pytest.approx(plain["up"])
    assert plain["down"] < result.table.loc["down", "tested"] < -3
    assert "skewed" in {caveat.code for caveat in result.caveats}


def test_a_rate_without_events_is_only_as_rare_as_the_binomial_says():
    found = uncurse.permute(pd.DataFrame({"won": np.zeros(20)}), null=0.1).table
    assert found.loc["won", "p"] == pytest.approx(2 * binom.pmf(0, 20, 0.1), abs=0.05)


@pytest.mark.parametrize(("values", "null"), [((1, 0), 0.5), ((1, -1), 0), ((100, 0), 50)])
def test_a_win_rate_gets_the_sign_test(values, null):
    table = pd.DataFrame({"won": np.repeat(values, (12, 2))})
    found = uncurse.permute(table, null=null, permutations=2**14).table
    assert found["p"].item() == pytest.approx(2 * binom.cdf(2, 14, 0.5))
