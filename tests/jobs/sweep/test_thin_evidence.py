"""Logs that show less noise than they have: rare classes, and seeds that agree."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import uncurse


def test_an_auc_on_ten_positives_passes_no_more_often_than_stated():
    rng, truth, passes = np.random.default_rng(0), np.arange(200) < 10, 0
    margin = ndtr(3.5 / 2**0.5) - ndtr(2.8 / 2**0.5)
    for _ in range(60):
        noise = (rng.normal(size=200) + rng.normal(size=(2, 200))) / 2**0.5
        table = {"y": 1 * truth, "old": 3.5 * truth + noise[0], "new": 2.8 * truth + noise[1]}
        result = uncurse.sweep(
            table, truth="y", metric="auc", baseline="old", margin=margin, resamples=100
        )
        passes += result.gate["outcome"] == "pass"
    assert passes <= 3


@pytest.mark.parametrize("role", ["seeds", "folds"])
def test_two_runs_that_happen_to_move_in_step_prove_nothing(role):
    table = {"model": ["old", "new"], "run1": [0.80, 0.81], "run2": [0.82, 0.83]}
    result = uncurse.sweep(table, label="model", baseline="old", **{role: "run*"})
    assert result.gate["outcome"] == "unsettled"
    assert not result.clear_winner


def test_seeds_that_change_nothing_give_the_answer_of_one_score():
    scores = np.random.default_rng(0).binomial(200, 0.8, 40) / 200 + np.arange(40) * 1e-6
    seeds = uncurse.sweep({"a": scores, "b": scores, "c": scores}, seeds="*", n=200)
    single = uncurse.sweep({"a": scores}, score="a", n=200)
    ends = [each.table.loc[each.winner, ["estimate", "low"]].tolist() for each in (seeds, single)]
    assert ends[0] == pytest.approx(ends[1], abs=0.015)
    assert not seeds.clear_winner


def test_an_f1_with_n_has_the_error_of_a_rare_class():
    hit, missed, false = (
        np.random.default_rng(0).multinomial(2000, [0.06, 0.04, 0.04, 0.86], 4000).T[:3]
    )
    true_error = np.std(2 * hit / (2 * hit + missed + false))
    scores = [0.55, 0.61, 0.48, 0.52]
    f1, rate = (
        uncurse.sweep({name: scores}, score=name, n=2000, baseline="0")
        for name in ("val_f1", "acc")
    )
    best = f1.table.loc["1"]
    assert 1 < (best["high"] - best["low"]) / (2 * 1.645 * true_error) < 1.3
    assert best["estimate"] == rate.table.loc["1", "estimate"]
    assert (rate.clear_winner, rate.gate["outcome"]) == (True, "pass")
    assert (f1.clear_winner, f1.gate["outcome"]) == (False, "unsettled")


@pytest.mark.parametrize(
    ("name", "share"),
    [("roc_auc", 0.4), ("valAUROC", 0.4), ("pr_auc", 0.1), ("recall@10", 1), ("recall_at_5", 1)],
)
def test_the_name_tells_how_many_examples_a_score_is_worth(name, share):
    found = (
        uncurse.sweep(pd.DataFrame({each: [0.8]}), score=each, n=500) for each in (name, "acc")
    )
    named, rate = (each.table["se"].iloc[0] for each in found)
    assert named == pytest.approx(rate / share**0.5)


@pytest.mark.parametrize(("wrong", "right"), [(0, 100), (1, 5), (-1, 1), (100, 0)])
def test_a_perfect_score_is_corrected_alike_on_any_scale(wrong, right):
    hits = pd.DataFrame(np.random.default_rng(1).random((60, 12)) < 0.97).astype(float)
    shares = uncurse.sweep(hits).table
    assert shares["raw"].max() == 1
    scaled = uncurse.sweep(wrong + (right - wrong) * hits, minimize=right < wrong).table
    worst_end = "low" if wrong < right else "high"
    found = (scaled[["estimate", worst_end]].to_numpy() - wrong) / (right - wrong)
    assert found == pytest.approx(shares[["estimate", "low"]].to_numpy(), abs=0.004)


def test_ratings_near_their_ceiling_are_covered():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(40):
        chances = rng.uniform(0.96, 0.99, 12)
        result = uncurse.sweep(pd.DataFrame(1 + rng.binomial(4, chances, (30, 12))), resamples=100)
        low, high = result.table.loc[result.winner, ["low", "high"]]
        covered += low <= 1 + 4 * chances[int(result.winner)] <= high <= 5
    assert covered >= 32


def test_the_size_is_only_a_floor_for_the_noise():
    """Reruns differ by twice the standard error, as when a seed also draws the training data."""
    rng, se, covered = np.random.default_rng(0), np.sqrt(0.8 * 0.2 / 600), 0
    for _ in range(40):
        truth = 0.8 - rng.exponential(2 * se, 60)
        result = uncurse.sweep(
            {"acc": rng.normal(truth, 2 * se)}, n=600, score="acc", resamples=100
        )
        low, high = result.table.loc[result.winner, ["low", "high"]]
        covered += low <= truth[int(result.winner)] <= high
    assert covered >= 31


def test_a_perfect_rate_reaches_as_low_as_the_exact_bound():
    result = uncurse.sweep({"acc": [1.0] * 8 + [0.95, 0.9]}, score="acc", n=500)
    assert 0.98 < result.table.loc[result.winner, "low"] < 0.05 ** (1 / 500)
