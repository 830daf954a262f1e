import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import uncurse
from uncurse import InputError
from uncurse.cli import main


def answers(seed=0, questions=600, **rates):
    rng = np.random.default_rng(seed)
    hardness = np.where(rng.random((questions, 1)) < 0.1, rng.random((questions, len(rates))), 0)
    hardness = np.where(hardness == 0, rng.random((questions, 1)), hardness)
    return pd.DataFrame(hardness < list(rates.values()), columns=list(rates)).astype(int)


def test_a_large_loss_is_said_first_and_blocks():
    result = uncurse.sweep(answers(old=0.8, new=0.59), baseline="old", margin=0.02)
    assert (result.candidate, result.gate["outcome"]) == ("new", "block")
    assert result.difference_low < -0.21 < result.difference_high
    assert result.difference == pytest.approx(result.table.loc["new", "advantage"])
    assert f"new scored {-result.difference:.4f} worse than old" in repr(result).split("\n\n")[1]


def test_continuous_scores_get_scipys_paired_interval():
    scores = np.random.default_rng(0).normal(size=(30, 2))
    table = pd.DataFrame(np.vstack([scores, -scores]) + np.array([0, 0.2]), columns=["old", "new"])
    test = stats.ttest_rel(table["new"], table["old"])
    for sign, minimize in ((1, False), (-1, True)):
        result = uncurse.sweep(sign * table, baseline="old", minimize=minimize)
        assert (result.difference_low, result.difference_high) == pytest.approx(
            test.confidence_interval(0.9)
        )
        assert result.p_worse == pytest.approx(test.pvalue / 2)


@pytest.mark.parametrize(("questions", "outcome"), [(30, "unsettled"), (600, "pass")])
def test_equal_answers_pass_only_on_enough_questions(questions, outcome):
    table = answers(questions=questions, old=0.8).assign(new=lambda each: each["old"])
    assert uncurse.sweep(table, baseline="old", margin=0.02).gate["outcome"] == outcome


def test_the_best_of_many_candidates_needs_more_than_one_that_was_named():
    table = answers(**dict.fromkeys(["old", *"abcdefgh"], 0.8))
    picked = uncurse.sweep(table, baseline="old")
    named = uncurse.sweep(table, baseline="old", candidate=picked.candidate)
    assert picked.difference_low < named.difference_low
    assert picked.p_worse == pytest.approx(min(8 * named.p_worse, 1))


def test_one_score_each_is_compared_as_if_unpaired():
    table = pd.DataFrame({"model": ["old", "new"], "acc": [0.8, 0.59]})
    result = uncurse.sweep(table, score="acc", n=400, baseline="old")
    assert result.gate["outcome"] == "block"
    assert result.difference_high == pytest.approx(-0.21 + 1.645 * np.hypot(0.02, 0.0246), abs=2e-3)


def test_any_group_blocks_and_all_must_pass():
    parts = [answers(old=0.8, new=0.9).assign(task="a"), answers(old=0.8, new=0.7).assign(task="b")]
    result = uncurse.sweep(pd.concat(parts, ignore_index=True), group="task", baseline="old")
    assert result.groups["verdict"].tolist() == ["pass", "block"]
    assert result.gate["outcome"] == "block"
    assert "Against old" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margin": 0.1}, "need a `baseline`"),
        ({"baseline": "old", "candidate": "neww"}, "Did you mean 'new'"),
        ({"baseline": "old", "candidate": "old"}, "both the candidate and the baseline"),
    ],
)
def test_a_gate_that_names_no_comparison_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        uncurse.sweep(answers(old=0.8, new=0.8), **options)


PLAN = """job = "sweep"
table = ["old.jsonl", "new.jsonl"]
baseline = "old"
margin = 0.03
gate = true

[decision]
varies = ["table"]
"""


def test_a_locked_gate_runs_on_each_candidate_from_the_shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = answers(old=0.8, new=0.83, bad=0.6, close=0.77)
    for name, scores in table.items():
        rows = pd.DataFrame({"id": table.index, "correct": scores})
        rows.to_json(f"{name}.jsonl", orient="records", lines=True)
    (tmp_path / "plan.toml").write_text(PLAN + 'rule = "p_wrose < 0.05"\n')
    with pytest.raises(InputError, match="p_worse"):
        uncurse.plan.lock("plan.toml")
    (tmp_path / "plan.toml").write_text(PLAN)
    uncurse.plan.lock("plan.toml")

    def status(name, *more):
        return main(["sweep", "old.jsonl", f"{name}.jsonl", "--plan", "plan.toml", "--json", *more])

    assert [status("bad"), status("close")] == [3, 4]
    capsys.readouterr()
    assert status("new") == 0
    assert json.loads(capsys.readouterr().out)["plan"]["candidates"] == 3
    assert status("bad", "--margin", "0.5") == 5


def test_two_candidates_do_not_pass_by_taking_a_group_each():
    parts = [
        answers(old=0.7, a=0.9, b=0.5).assign(task="x"),
        answers(old=0.7, a=0.5, b=0.9).assign(task="y"),
    ]
    result = uncurse.sweep(pd.concat(parts, ignore_index=True), group="task", baseline="old")
    assert result.gate["outcome"] == "unsettled"


def test_a_loss_allows_for_a_huge_value_that_the_sample_missed():
    gains = np.append(np.tile([0.3, -0.1], 14), [1.0, -1.0]) + 0.02
    table = pd.DataFrame({"old": np.linspace(2, 3, 30)}).assign(new=lambda t: t["old"] - gains)
    as_loss = uncurse.sweep(table, baseline="old", minimize=True)
    as_gain = uncurse.sweep(10 - table, baseline="old", minimize=False)
    assert (as_loss.gate["outcome"], as_gain.gate["outcome"]) == ("unsettled", "pass")
    assert [each.table.loc["new", "reject"] for each in (as_loss, as_gain)] == [False, True]
