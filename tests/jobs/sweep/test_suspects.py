import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uncurse
from uncurse import InputError

QUICK = {"resamples": 200}
GOOD = [0.912, 0.903, 0.874, 0.891, 0.886, 0.879, 0.897]
LOSSES = [0.312, 0.353, 0.334, 0.391, 0.326, 0.479]


def best(result):
    return result.table.loc[result.winner]


def codes(result):
    return {caveat.code for caveat in result.caveats}


def top_of(count, tries=1000, seed=0):
    scores = np.random.default_rng(seed).binomial(1000, 0.8, tries) / 1000
    return pd.DataFrame({"acc": np.sort(scores)[::-1][:count]})


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_log_cut_to_its_top_rows_asks_how_many_were_tried(shuffled):
    table = top_of(100).sample(frac=1, random_state=0) if shuffled else top_of(100)
    with pytest.raises(InputError, match="How many were tried"):
        uncurse.sweep(table, score="acc", n=1000)
    for told in ({"tries": 1000}, {"unlisted": 900}):
        result = uncurse.sweep(table, score="acc", n=1000, **told, **QUICK)
        assert best(result)["estimate"] == pytest.approx(0.8, abs=0.012)
        assert result.states == {"finished": 100, "not listed": 900}
    with pytest.raises(InputError, match="but there are 100"):
        uncurse.sweep(table, score="acc", n=1000, tries=50)


def test_a_page_of_mlflows_download_is_a_cut_even_without_a_size():
    names = [f"r{at}" for at in range(100)]
    page = pd.DataFrame({"Run ID": names, "Name": names, "Source Type": "LOCAL"})
    page = page.assign(Status="FINISHED", acc=top_of(100)["acc"])
    with pytest.raises(InputError, match="100 at a time"):
        uncurse.sweep(page)
    assert uncurse.sweep(page, tries=100, **QUICK).tries == 100


def test_a_whole_log_may_be_sorted_and_a_short_one_keeps_the_doubt_in_its_interval():
    assert "may_be_cut" not in codes(uncurse.sweep(top_of(200, 200), score="acc", n=1000, **QUICK))
    doubted, whole = (uncurse.sweep(top_of(8, 80), score="acc", n=1000, tries=t) for t in (None, 8))
    assert "may_be_cut" in codes(doubted) - codes(whole)
    assert best(doubted)["low"] < best(whole)["low"]


@pytest.mark.parametrize("kind", ["examples", "seeds"])
def test_the_best_few_with_measured_noise_are_corrected_for_the_rest(kind):
    rng, rows = np.random.default_rng(0), []
    for _ in range(8):
        if kind == "examples":
            hits = pd.DataFrame(rng.random((300, 400)) < 0.8).astype(int)
            table, options = hits[hits.mean().nlargest(30).index], {}
        else:
            runs = pd.DataFrame(rng.normal(0.8, 0.03, (400, 4)))
            table, options = runs.loc[runs.mean(axis=1).nlargest(30).index], {"seeds": "*"}
        rows.append(best(uncurse.sweep(table, tries=400, **options, **QUICK))[["raw", "estimate"]])
    raw, estimate = np.mean(rows, axis=0) - 0.8
    assert estimate < 0.35 * raw


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("accuracy", [*GOOD, 85.2], {}),
        ("value", [*GOOD, 85.2], {}),
        ("accuracy", [*np.multiply(GOOD, 100), 0.93], {}),
        ("error", [11.2, 12.5, 14.1, 13.3, 0.121], {"minimize": True}),
        ("latency", [310, 290, 355, 402, 0.33], {"minimize": True}),
    ],
)
def test_a_score_on_another_scale_is_named(name, values, options):
    table = pd.DataFrame({name: values})
    with pytest.raises(InputError, match=f"row {len(values) - 1}: {values[-1]} seems to be on"):
        uncurse.sweep(table, score=name, **options)
    assert uncurse.sweep(table, score=name, as_written=True, **options).tries == len(values)


def test_one_fold_or_one_model_in_percent_is_named():
    folds = pd.DataFrame({"f1": GOOD, "f2": [*GOOD[:-1], 88.1]})
    with pytest.raises(InputError, match="column 'f2', row 6"):
        uncurse.sweep(folds, folds="f*")
    hits = pd.DataFrame(np.random.default_rng(0).random((50, 3)) < 0.8) * [1, 1, 100]
    with pytest.raises(InputError, match="the mean of '2'"):
        uncurse.sweep(hits, candidates="*")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("acc", [71.2, 69.4, 70.3, 66.1, 1.0]),
        ("acc", [45.2, 41.4, 38.3, 0.83]),
        ("acc", [0.91, 0.88, 0.011, 0.009, 0.012]),
        ("acc", [1.0, 0.91, 0.92, 0.9, 0.89]),
        ("acc", [0.0, 0.61, 0.62, 0.7, 0.69]),
        ("loss", [0.31, 0.33, 0.32, 0.36, 31.7]),
        ("loss", [1.3e-5, 0.0021, 0.032, 0.46, 3.7]),
        ("error", [0.0, 0.11, 0.12, 0.1, 0.13]),
    ],
)
def test_real_scores_that_stand_apart_are_left_alone(name, values):
    result = uncurse.sweep(pd.DataFrame({name: values}), score=name, minimize=name != "acc")
    assert result.states == {"finished": len(values)}


@pytest.mark.parametrize(
    ("name", "real", "marks"),
    [
        ("acc", GOOD, [0, 0, 0]),
        ("acc", GOOD, [-1]),
        ("acc", GOOD, [-999, -1e9]),
        ("error", LOSSES, [1, 1]),
        ("loss", LOSSES, [1e10, 9999]),
        ("loss", LOSSES, [np.finfo("f4").max]),
    ],
)
def test_a_losing_penalty_is_a_failed_trial(name, real, marks):
    options = {"score": name, "minimize": name != "acc", "n": 500, **QUICK}
    marked, clean = (
        uncurse.sweep(pd.DataFrame({name: [*real, *each]}), **options)
        for each in (marks, [np.nan] * len(marks))
    )
    pd.testing.assert_frame_equal(marked.table, clean.table)
    assert "penalty_values" in codes(marked)


@pytest.mark.parametrize(("mark", "minimize"), [(0, True), (-1, True), (1e9, False)])
def test_a_winning_penalty_is_named(mark, minimize):
    table = pd.DataFrame({"value": [*LOSSES, mark]})
    with pytest.raises(InputError, match=r"row 6: .* looks like the mark of a failed trial"):
        uncurse.sweep(table, score="value", minimize=minimize)
    result = uncurse.sweep(table, score="value", minimize=minimize, penalty=mark)
    assert result.states == {"finished": 6, "failed": 1}


def test_a_loss_of_zero_is_named_however_wide_the_field_is():
    with pytest.raises(InputError, match="set `penalty` to 0"):
        uncurse.sweep(pd.DataFrame({"rmse": [0.31, 0, 2.4, 7.7]}), score="rmse", minimize=True)


def two_data_sets():
    scores = [*GOOD, *np.subtract(GOOD[::-1], 0.3)]
    sets = np.repeat(["easy", "hard"], 7)
    return pd.DataFrame({"dataset": sets, "run": list("abcdefg") * 2, "acc": scores, "size": 400})


def test_several_data_sets_are_each_a_search(tmp_path):
    table, options = two_data_sets(), {"score": "acc", "n": "size", **QUICK}
    with pytest.raises(InputError, match="Set `group` to 'dataset'"):
        uncurse.sweep(table, **options)
    result = uncurse.sweep(table, group="dataset", out=tmp_path / "out", **options)
    assert result.winners == {"easy": "a", "hard": "g"}
    alone = uncurse.sweep(table[7:].drop(columns="dataset"), **options)
    assert result.groups.loc["hard", "estimate"] == best(alone)["estimate"]
    assert result.table.loc["hard / g", "low"] == best(alone)["low"]
    assert uncurse.load(tmp_path / "out").to_dict() == result.to_dict()
    assert uncurse.sweep(table, params="dataset", **options).tries == 14


@pytest.mark.parametrize(
    ("column", "written"),
    [
        ("Created", "%Y-%m-%dT%H:%M:%S.000Z"),
        ("start_time", "%d/%m/%Y %I:%M %p"),
        ("Started at", "%b %d, %Y %H:%M"),
    ],
)
def test_the_order_comes_from_the_time_and_never_from_the_rows(column, written):
    times = pd.date_range("2026-01-12 20:00", periods=40, freq="h")
    table = pd.DataFrame({"acc": np.random.default_rng(0).normal(0.7, 0.01, 40)})
    table.loc[37, "acc"] = 0.9
    dated = uncurse.sweep(table.assign(**{column: times.strftime(written)})[::-1], score="acc")
    assert "The best came at trial 38" in repr(dated)
    for unordered in (table, table.assign(Created="2026-01-12")):
        result = uncurse.sweep(unordered, score="acc", **QUICK)
        assert result.plateau is None
        assert not any(each in repr(result) for each in ("paying", "took", "gaining"))
        assert "history" not in dir(result)


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([1, 100]), st.integers(5, 60))
def test_an_ordinary_log_raises_no_suspicion(seed, scale, trials):
    rng = np.random.default_rng(seed)
    rates = rng.binomial(500, 0.9 - rng.exponential(0.05, trials).clip(max=0.6)) / 500
    result = uncurse.sweep(pd.DataFrame({"acc": scale * rates}), score="acc", n=500, resamples=100)
    assert result.states == {"finished": trials}
