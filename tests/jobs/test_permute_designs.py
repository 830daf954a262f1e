"""More arms than two, unequal spreads, repeated users and ramps."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uncurse
from uncurse.stats.corrections import adjusted
from uncurse.stats.max_t import Settings, across_comparisons, two_groups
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
