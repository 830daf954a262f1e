import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uncurse
from uncurse import InputError


def codes(result):
    return {caveat.code for caveat in result.caveats}


def best(result):
    return result.table.loc[result.winner]


def scores(values, **others):
    return pd.DataFrame({"trial": [f"t{at}" for at in range(len(values))], "acc": values, **others})


def test_a_hundred_equals_with_one_score_each():
    tables = map(scores, np.random.default_rng(0).binomial(200, 0.8, (6, 100)) / 200)
    found = [best(uncurse.sweep(table, score="acc", n=200))["estimate"] for table in tables]
    assert np.mean(found) == pytest.approx(0.8, abs=0.02)


def width(result):
    return best(result)["high"] - best(result)["low"]


@pytest.mark.parametrize("size", [569, 5000, 37_024])
def test_digits_never_narrow_an_interval(size):
    rates = np.random.default_rng(0).binomial(size, np.linspace(0.78, 0.82, 40)[::-1]) / size
    table = pd.DataFrame(dict.fromkeys(("acc", "auc"), np.random.default_rng(0).permutation(rates)))
    named, renamed = (uncurse.sweep(table, score=name, resamples=200) for name in table)
    assert named.size is None
    assert width(named) == pytest.approx(width(renamed))
    assert width(named) > 2 * 1.6 * np.sqrt(0.8 * 0.2 / 100)
    assert width(uncurse.sweep(table, score="acc", n=size, resamples=200)) < 0.7 * width(named)


def test_a_coarse_grid_of_scores_widens_it():
    coarse = np.array([14, 17, 12, 15, 18, 13, 15]) / 30
    fine = uncurse.sweep(scores(coarse + 0.0031), score="acc")
    assert width(uncurse.sweep(scores(coarse.round(3)), score="acc")) > 1.4 * width(fine)


def test_without_a_size_nothing_is_a_clear_winner_or_beats_a_baseline():
    field = np.random.default_rng(0).normal(0.77, 0.005, 50).round(5)
    result = uncurse.sweep(scores([*field, 0.95813]), score="acc", baseline="t0", gate=True)
    assert not result.clear_winner
    assert best(result)["low"] < 0.77
    assert not result.table["reject"].any()
    assert result.gate["outcome"] == "unsettled"
    assert "would narrow it" in repr(result)


def test_an_auc_without_a_size_is_covered():
    rng, covered = np.random.default_rng(0), []
    for _ in range(20):
        truth, hardness = rng.normal(0.8, 0.01, 30), rng.normal(0, 0.03)
        seen = ((truth + hardness + rng.normal(0, 0.012, 30)) * 5600).round() / 5600
        row = best(uncurse.sweep(pd.DataFrame({"value": seen}), score="value", resamples=100))
        covered.append(row["low"] <= truth[seen.argmax()] <= row["high"])
    assert np.mean(covered) >= 0.85


def test_two_seeds_that_agree_do_not_hide_what_seeds_share():
    table = pd.DataFrame(np.random.default_rng(0).normal(0.9, 0.004, (40, 6))).add_prefix("s")
    two, six = (uncurse.sweep(table, seeds=each) for each in (["s0", "s1"], "s*"))
    assert best(two)["low"] < 0.86
    assert width(six) < 0.01


def test_losses_that_differ_severalfold_keep_their_own_noise():
    rng = np.random.default_rng(0)
    losses = np.geomspace(1e-4, 1, 40)[rng.permutation(40), None] * rng.normal(1, 0.05, (40, 3))
    row = best(uncurse.sweep(pd.DataFrame(losses), seeds="*", minimize=True))
    assert row["estimate"] == pytest.approx(1e-4, rel=0.15)


def test_a_loss_varies_more_than_a_rate():
    table = pd.DataFrame({"log_loss": [2.31, 2.4, 2.36]})
    result = uncurse.sweep(table, score="log_loss", minimize=True, n=200)
    assert best(result)["se"] == pytest.approx(2.31 * np.sqrt(2 / 200))


def test_mean_ratings_are_no_percentages():
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame({"value": rng.integers(3, 6, (8, 30)).mean(axis=1)})
    with pytest.raises(uncurse.InputError, match="mean of ratings"):
        uncurse.sweep(ratings.round(2), score="value", n=30)
    rare = pd.DataFrame({"value": 100 * rng.binomial(569, 0.05, 20) / 569})
    assert uncurse.sweep(rare.round(1), score="value", n=569).size == 569


def test_a_stated_correlation_settles_the_range():
    table = scores(np.random.default_rng(0).normal(0.8, 0.03, 80))
    unknown, alone, same = (
        uncurse.sweep(table, score="acc", se=0.02, correlation=each) for each in (None, 0, 1)
    )
    assert "noise_not_identified" in codes(unknown) - codes(alone)
    assert best(alone)["estimate"] < best(unknown)["estimate"] < best(same)["estimate"]
    assert best(same)["estimate"] == pytest.approx(best(same)["raw"])
    # Training may add so much noise of its own that the trials do not differ at all.
    assert unknown.estimate_range[0] == pytest.approx(table["acc"].mean(), abs=0.006)


def test_percentages_and_error_rates_give_the_same_answer():
    shares = np.random.default_rng(0).normal(0.9, 0.02, 30)
    plain = uncurse.sweep(scores(shares), score="acc", n=400).table["estimate"].to_numpy()
    percent = uncurse.sweep(scores(100 * shares, size=400), score="acc", n="size")
    errors = uncurse.sweep(scores(1 - shares), score="acc", n="400", minimize=True)
    assert percent.table["estimate"].to_numpy() / 100 == pytest.approx(plain)
    assert 1 - errors.table["estimate"].to_numpy() == pytest.approx(plain)


@pytest.mark.parametrize("failure", [np.nan, np.inf, 1e300])
def test_a_missing_score_is_a_counted_failure(failure):
    result = uncurse.sweep(scores([failure, 0.7, 0.8]), score="acc", unlisted=2)
    assert (result.winner, result.tries, result.states) == ("t2", 5, {"failed": 3, "finished": 2})
    assert "validation_error_unknown" in codes(result)
    assert next(c for c in result.caveats if c.code == "unfinished_trials").rows == ("t0",)


def test_a_pruned_trial_cannot_win():
    table = scores([0.99, 0.7, 0.8], State=["Pruned", "COMPLETE", "finished"])
    assert uncurse.sweep(table, score="acc", n=100).winner == "t2"
    with pytest.raises(InputError, match="row 0: 'odd' is not a known state"):
        uncurse.sweep(table.replace("Pruned", "odd"), score="acc")


def test_the_direction_is_stated_or_asked_for():
    assert "direction_assumed" in codes(uncurse.sweep(scores([0.1, 0.2]), score="acc"))
    for name in ("val_loss", "valRMSE", "test/error"):
        table = pd.DataFrame({name: [0.1, 0.2]})
        with pytest.raises(InputError, match="sounds like a loss"):
            uncurse.sweep(table, score=name)
        assert uncurse.sweep(table, score=name, minimize=True).winner == "0"


def test_a_smooth_surface_narrows_the_noise_and_repeats_raise_it():
    rng = np.random.default_rng(0)
    x = rng.random(80)
    table = scores(0.8 + 0.1 * x + rng.normal(0, 0.002, 80), x=x)
    blind, told = (uncurse.sweep(table, score="acc", n=300, params=each) for each in ((), "x"))
    assert told.own_noise[1] < 0.004 < 0.01 < blind.own_noise[1]
    assert told.noise_limit == "surface"
    reruns = scores(rng.normal(0.8, 0.01, 80), x=np.arange(80) // 2, seed=np.arange(80))
    repeated = uncurse.sweep(reruns, score="acc", n=300, params=["x", "seed"])
    assert repeated.own_noise[0] == pytest.approx(0.01, rel=0.3)


def test_repeated_names_stay_apart():
    table = scores([0.5, 0.9, 0.7], trial=["a", "a", "a#2"])
    assert uncurse.sweep(table, score="acc").table.index.tolist() == ["a", "a#3", "a#2"]


def test_the_history_follows_the_order_of_the_search():
    table = scores([0.9, 0.5, np.nan, 0.7, 0.6], step=[5, 2, 1, 3, 4])
    history = uncurse.sweep(table, score="acc", n=1000, order="step").history
    assert history["trials"].to_dict() == {"t1": 2, "t3": 3, "t0": 5}
    leaderboard = uncurse.sweep(scores([0.9, 0.8, 0.7]), score="acc", n=1000)
    assert "history" not in dir(leaderboard)
    assert leaderboard.budget["raw"].tolist() == pytest.approx([0.8, 2.6 / 3, 0.9])


def test_every_layout_of_folds_gives_the_corrected_error():
    wide = pd.DataFrame({"fold": range(5), "new": [0.81, 0.83, 0.82, 0.8, 0.84], "old": 0.8})
    rows = wide.set_index("fold").T.add_prefix("f").rename_axis("name")
    long = wide.melt("fold", var_name="name")
    for result in (
        uncurse.sweep(wide, baseline="old"),
        uncurse.sweep(rows, folds="f*", baseline="old"),
        uncurse.sweep(long, fold="fold", label="name", score="value", baseline="old"),
    ):
        assert (result.kind, result.winner, result.clear_winner) == ("folds", "new", False)
        assert best(result)[["se", "advantage_se"]].tolist() == pytest.approx(
            [0.0106] * 2, abs=1e-4
        )
    seeds = uncurse.sweep(rows, seeds="f*", baseline="old")
    assert best(seeds)["advantage_se"] == pytest.approx(0.0071, abs=1e-4)


def test_many_splits_are_not_taken_for_one_cross_validation():
    table = pd.DataFrame(np.random.default_rng(0).normal(0.8, 0.02, (4, 25))).add_prefix("f")
    assumed, told = (uncurse.sweep(table, folds="f*", test_share=each) for each in (None, 0.04))
    assert best(assumed)["se"] > 1.5 * best(told)["se"]


def test_a_missing_fold_fails_a_trial_and_a_missing_seed_does_not():
    table = pd.DataFrame({"a": [0.9, 0.7, 0.6], "b": [np.nan, 0.72, 0.63], "c": [0.9, 0.73, 0.6]})
    assert uncurse.sweep(table, folds="*").winner == "1"
    seeds = uncurse.sweep(table, seeds="*")
    assert (seeds.winner, best(seeds)["raw"]) == ("0", 0.9)
    assert "seeds_missing" in codes(seeds)


def test_a_validation_size_widens_what_seeds_show():
    table = pd.DataFrame(np.random.default_rng(0).normal(0.8, 0.002, (20, 3))).add_prefix("s")
    assert best(uncurse.sweep(table, seeds="s*"))["se"] < 0.003
    assert best(uncurse.sweep(table, seeds="s*", n=400))["se"] == pytest.approx(0.02, abs=0.001)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([np.nan, np.nan], {}, "None of the 2 trials"),
        ([0.5, 250], {"n": 100}, "is 250 in trial t1"),
        ([0.5, 0.6], {"n": 0}, "greater than or equal to 1"),
        ([0.5, 0.6], {"n": 5, "se": 0.1}, "not both"),
        ([0.5, -0.6], {"se": "acc"}, "column 'acc', row 1"),
        ([np.nan, 0.6], {"baseline": "t0"}, "has no score: it is failed"),
        (np.zeros(100_001), {}, "limit of 100,000 trials"),
    ],
)
def test_bad_input_is_named(values, options, message):
    with pytest.raises(InputError, match=message):
        uncurse.sweep(scores(values), score="acc", **options)


def test_an_option_without_effect_is_pointed_out():
    assert "option_unused" in codes(uncurse.sweep(scores([0.1, 0.2]), score="acc", block=3))


@pytest.mark.filterwarnings("error")
@given(
    st.lists(st.lists(st.sampled_from([0, 0.5, 0.51, 1]), min_size=2, max_size=2), min_size=1),
    st.sampled_from(
        [
            {"score": "a"},
            {"score": "a", "n": 50, "params": "b"},
            {"score": "a", "se": "b"},
            {"folds": "*"},
            {"seeds": "*", "n": 50},
        ]
    ),
    st.booleans(),
)
def test_any_small_log_gives_a_coherent_table(rows, options, minimize):
    table = pd.DataFrame(rows, columns=["a", "b"])
    result = uncurse.sweep(table, minimize=minimize, resamples=100, **options)
    found = result.table
    assert best(result)["raw"] == (found["raw"].min() if minimize else found["raw"].max())
    assert best(result)["contender"]
    assert found["estimate"].between(found["raw"].min() - 1e-9, found["raw"].max() + 1e-9).all()
    assert not ((found["low"] > found["estimate"]) | (found["estimate"] > found["high"])).any()
    assert result.winner in repr(result)


def test_pruned_trials_add_to_the_winners_luck():
    found = []
    for rates in np.random.default_rng(1).binomial(200, 0.8, (6, 100)) / 200:
        survives = pd.Series(rates).rank(method="first") > 80
        table = scores(rates, state=np.where(survives, "COMPLETE", "PRUNED"))
        result = uncurse.sweep(table, score="acc", n=200, resamples=200)
        assert result.table["estimate"].notna().tolist() == survives.tolist()
        found.append(best(result)[["raw", "estimate", "low"]].astype(float))
    raw, estimate, low = np.mean(found, axis=0)
    assert estimate - 0.8 < 0.7 * (raw - 0.8)
    assert low < 0.8


def test_the_survivors_of_pruning_are_no_sign_of_equal_trials():
    rng, cuts = np.random.default_rng(0), []
    for _ in range(12):
        raw = rng.normal(0.8, 0.03, 100)
        early = raw + rng.normal(0, 0.006, 100)
        table = scores(raw, state=np.where(early > np.quantile(early, 0.7), "ok", "pruned"))
        winner = best(uncurse.sweep(table, score="acc", se=0.03, resamples=100))
        cuts.append((winner["raw"] - winner["estimate"]) / (winner["raw"] - 0.8))
    assert np.mean(cuts) < 0.58


@pytest.mark.parametrize("kind", ["examples", "seeds"])
def test_pruned_trials_add_luck_where_the_noise_is_measured_too(kind):
    optuna = pytest.importorskip("optuna")
    hits = np.random.default_rng(0).random((80, 300)) < 0.7
    studies = optuna.create_study(direction="maximize"), optuna.create_study(direction="maximize")
    for rank, each in enumerate(hits[np.argsort(-hits.mean(axis=1))]):
        logged = each if kind == "examples" else each.reshape(10, -1).mean(axis=1)
        done = {"value": each.mean(), "user_attrs": {"each": logged.tolist()}}
        for study, state in zip(studies, ("PRUNED", "FAIL"), strict=True):
            outcome = done if rank < 15 else {"state": optuna.trial.TrialState[state]}
            study.add_trial(optuna.trial.create_trial(**outcome))
    role = {"score" if kind == "examples" else "seeds": "each"}
    pruned, failed = (best(uncurse.sweep(each, resamples=200, **role)) for each in studies)
    assert pruned["low"] < failed["low"] - 0.01
    assert pruned["estimate"] < failed["estimate"]


def test_pruned_trials_leave_a_clear_winner_alone():
    table = scores(
        [0.95, 0.8, 0.75, 0.7, 0.6, 0.5, *[0.3] * 50], state=["ok"] * 6 + ["pruned"] * 50
    )
    result = uncurse.sweep(table, score="acc", n=5000, resamples=200)
    assert best(result)["estimate"] == pytest.approx(0.95, abs=0.001)


def test_a_name_tells_percentages_that_are_all_below_one():
    wrong = np.random.default_rng(0).binomial(10_000, 0.006, 30)
    options = {"n": 10_000, "minimize": True, "resamples": 200}
    percent = uncurse.sweep(pd.DataFrame({"error_pct": wrong / 100}), score="error_pct", **options)
    share = uncurse.sweep(pd.DataFrame({"error": wrong / 10_000}), score="error", **options)
    np.testing.assert_allclose(percent.table["se"], 100 * share.table["se"])
    assert not percent.clear_winner
