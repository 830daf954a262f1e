import json
import re
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import uncurse
from uncurse import InputError
from uncurse.cli import main
from uncurse.jobs.plan.proposal import plannable
from uncurse.mechanism.fields import options_of
from uncurse.mechanism.planned.snapshot import defaults_of

PLAN = """job = "toy"
table = "toys.csv"
level = 0.8
priors = { tv = { median = 2.0 } }
[decision]
rule = "low[winner] > 2"
then = "Buy more"
otherwise = "Wait"
"""


@pytest.fixture
def plan(toys, toy_table):
    path = toy_table.with_name("plan.toml")
    path.write_text(PLAN)
    return path


@pytest.fixture
def locked(plan):
    uncurse.plan.lock(plan)
    return plan


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def said(result):
    return " ".join(repr(result).split())


def codes(result):
    return [caveat.code for caveat in result.caveats]


def strayed(result):
    return [each["what"] for each in result.plan["deviations"]]


@pytest.mark.parametrize("name", plannable())
def test_init_writes_every_jobs_options(name, tmp_path):
    path = tmp_path / "plan.toml"
    uncurse.plan.init(name, file=path)
    assert tomllib.loads(path.read_text()) == {"version": 1, "job": name, "decision": {}}
    filled = tomllib.loads(re.sub(r"(?m)^# ", "", path.read_text()))
    job = plannable()[name]
    assert not {"version", "job", "decision"} & set(options_of(job.options))
    for option, default in defaults_of(job.options).items():
        if default not in (None, [], {}) and not isinstance(default, dict):
            assert filled[option] == default
    assert uncurse.record.rules.parse_rule(filled["decision"]["rule"])
    with pytest.raises(InputError, match="exists"):
        uncurse.plan.init(name, file=path)


def test_a_run_as_planned_decides(locked, tmp_path):
    result = uncurse.toy(plan=locked, out=tmp_path / "out", workers=1)
    assert result.plan["status"] == "as planned"
    assert result.plan["decision"]["values"]["low[winner]"] == 2.5
    assert (result.plan["decision"]["met"], result.plan["decision"]["action"]) == (True, "Buy more")
    for words in ("as planned", "Buy more", "1 try"):
        assert words in said(result)
        assert words in (tmp_path / "out" / "report.html").read_text()
    assert uncurse.load(tmp_path / "out").plan == result.plan
    assert uncurse.plan.verify(locked, head=result.plan["head"]).head_checked


def test_each_deviation_is_listed(locked, toy_table):
    edit(locked, "median = 2.0", "median = 3.0")
    edit(locked, "> 2", "> 100")
    edit(toy_table, "tv,6", "tv,7")
    result = uncurse.toy(plan=locked, seed=1, extra=toy_table)
    assert set(strayed(result)) == {"priors.tv.median", "seed", "decision.rule", "table", "extra"}
    assert codes(result).count("plan_deviation") == 5
    assert "as planned" not in said(result)
    assert result.plan["decision"]["rule"] == "low[winner] > 2"
    with pytest.raises(InputError, match=r"(?s)median was 2.0, and is now 3.0.*rule.*table was"):
        uncurse.plan.verify(locked)


def test_harmless_changes_are_no_deviation(locked, toy_table, tmp_path, monkeypatch):
    edit(locked, "level = 0.8", "# A comment.\nseed = 0\nlevel = 0.80")
    frame = pd.read_csv(toy_table)
    toy_table.write_bytes(toy_table.read_bytes().replace(b"\n", b"\r\n"))
    moved = shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + "-moved"))
    monkeypatch.chdir(moved)
    assert uncurse.toy(plan="plan.toml").plan["status"] == "as planned"
    again = uncurse.toy(frame, plan="plan.toml", level=0.8)
    assert (again.plan["status"], again.plan["tries"]) == ("as planned", 2)
    assert "other_tries" not in codes(again)
    assert uncurse.plan.verify("plan.toml").tries == 2


def test_a_time_of_day_is_part_of_the_data(plan):
    frame = pd.DataFrame({"label": ["a", "b"], "value": 1, "at": ["2024-01-01 10:00"] * 2})
    uncurse.plan.lock(plan, data=frame)
    assert strayed(uncurse.toy(frame.assign(at="2024-01-01 11:00"), plan=plan)) == ["table"]


def test_failed_refused_and_interrupted_runs_count(locked):
    def interrupt(_):
        assert uncurse.ledger(locked).states["unfinished"] == 1
        raise KeyboardInterrupt

    for options, error in [
        ({"value": "nothing"}, KeyError),
        ({"level": 90}, InputError),
        ({"during": interrupt}, KeyboardInterrupt),
    ]:
        with pytest.raises(error):
            uncurse.toy(plan=locked, **options)
    uncurse.log(locked, {"by": "hand"})
    result = uncurse.toy(plan=locked)
    assert result.plan["states"] == {"failed": 2, "abandoned": 1, "finished": 2}
    assert "5 tries" in said(result)
    assert "other_tries" in codes(result)


def test_data_that_comes_later_is_fixed_by_its_first_run(plan, toy_table):
    elsewhere = toy_table.rename(toy_table.with_name("pilot.csv"))
    assert "data_pending" in codes(uncurse.plan.lock(plan))
    assert strayed(uncurse.toy(elsewhere, plan=plan)) == ["table"]
    toy_table.write_text("label,value\ntv,1\nradio,2\n")
    first = uncurse.toy(plan=plan)
    assert (first.plan["status"], first.plan["decision"]["action"]) == ("as planned", "Wait")
    edit(toy_table, "radio,2\n", "radio,2\nsearch,20\n")
    assert strayed(uncurse.toy(plan=plan)) == ["table"]
    assert uncurse.plan.amend(plan, why="More rows").table.index.tolist() == ["table"]
    assert uncurse.toy(plan=plan).plan["status"] == "as amended"


def test_amendments_say_whether_results_were_seen(locked):
    with pytest.raises(InputError, match="Nothing differs"):
        uncurse.plan.amend(locked, why="No change")
    edit(locked, "0.8", "0.7")
    early = uncurse.plan.amend(locked, why="A typo")
    assert (early.seen, early.table.loc["level"].tolist()) == (False, ["0.8", "0.7"])
    result = uncurse.toy(plan=locked)
    assert result.plan["status"] == "as planned"
    assert "A typo" in said(result)
    edit(locked, "0.7", "0.6")
    with pytest.raises(InputError, match="count as seen"):
        uncurse.plan.amend(locked, why="Wider", seen=False)
    assert uncurse.plan.amend(locked, why="<b>Wider</b>").seen
    result = uncurse.toy(plan=locked)
    assert (result.plan["status"], codes(result)[0]) == ("as amended", "amended_after_results")
    assert "<b>Wider" not in result._repr_html_()
    assert len(uncurse.plan.verify(locked).amendments) == 2


def test_results_seen_elsewhere_can_be_declared(locked):
    edit(locked, "0.8", "0.7")
    uncurse.plan.amend(locked, why="Saw the dashboard", seen=True)
    assert uncurse.toy(plan=locked).plan["status"] == "as amended"


def test_a_lost_or_edited_ledger_does_not_unlock(locked):
    ledger = locked.with_suffix(".ledger")
    with pytest.raises(InputError, match="was locked on"):
        uncurse.plan.lock(locked)
    edit(ledger, '"level":0.8', '"level":0.7')
    for message in ("line 2 was edited", "was deleted"):
        for use in (uncurse.plan.verify, uncurse.plan.lock, lambda path: uncurse.toy(plan=path)):
            with pytest.raises(InputError, match=message):
                use(locked)
        ledger.unlink(missing_ok=True)


def test_an_unlocked_plan_rehearses_and_writes_nothing(plan, tmp_path):
    result = uncurse.toy(plan=plan)
    assert (result.plan["status"], result.plan["decision"]["met"]) == ("not locked", True)
    assert {path.name for path in tmp_path.iterdir()} == {"plan.toml", "toys.csv"}
    uncurse.log(plan, score=1)
    assert "locked_after_results" in codes(uncurse.plan.lock(plan))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('job = "toy"', "", "must name its job"),
        ('job = "toy"', 'job = "tooy"', "Did you mean 'toy'"),
        ('job = "toy"', 'version = 2\njob = "toy"', "format version 2"),
        ("level = 0.8", "level = 80", "less than 1"),
        ("low[winner] > 2", "open('x')", "no function open"),
        ("then =", "seed =", "above the line"),
    ],
)
def test_a_bad_plan_is_not_locked(plan, old, new, message):
    edit(plan, old, new)
    with pytest.raises(InputError, match=message):
        uncurse.plan.lock(plan)
    assert not plan.with_suffix(".ledger").exists()


def test_a_function_can_be_locked(plan):
    def planned(_):
        return 1

    def other(_):
        return 2

    uncurse.plan.lock(plan, options={"during": planned})
    assert strayed(uncurse.toy(plan=plan, during=planned)) == []
    assert strayed(uncurse.toy(plan=plan, during=other)) == ["during"]


def test_every_kind_of_input(toys, toy_table, tmp_path):
    saved = uncurse.toy(toy_table, out=tmp_path / "saved")
    for member, line, inputs in [
        ("nothing", "", []),
        ("several", 'files = ["toys.csv", "saved"]', [toy_table, tmp_path / "saved"]),
        ("again", 'result = "saved"', [saved]),
    ]:
        path = tmp_path / f"{member}.toml"
        path.write_text(f'job = "kit {member}"\nsize = 1\n{line}')
        assert "data_pending" not in codes(uncurse.plan.lock(path))
        assert getattr(uncurse.kit, member)(*inputs, plan=path).plan["status"] == "as planned"
        assert codes(uncurse.plan.verify(path)) == []
    assert strayed(uncurse.kit.several(toy_table, plan=tmp_path / "several.toml")) == ["files"]


def test_the_default_grid_is_locked_by_its_axes(plan):
    assert "logistic" in uncurse.plan.lock(plan).table.at["grid.curves", "value"]
    assert strayed(uncurse.toy(plan=plan, grid={"curves": ["hill"]})) == ["grid.curves"]
    assert strayed(uncurse.toy(plan=plan, grid=False)) == ["grid"]


def test_the_shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("p.csv").write_text("name,p\na,0.001\nb,0.5\n")
    for words in ("plan init adjust --data p.csv", "plan lock plan.toml", "log plan.toml k=1"):
        assert main(words.split()) == 0
    assert "git commit" in capsys.readouterr().out
    assert main(["adjust", "--plan", "plan.toml", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["plan"]["tries"] == 2
    edit(Path("plan.toml"), "# alpha = 0.05", "alpha = 0.1")
    assert main(["plan", "verify", "plan.toml"]) == 2
    assert main(["plan", "amend", "plan.toml", "--why", "Too strict"]) == 0
    assert main(["plan", "verify", "--plan", "plan.toml"]) == 0
    assert main(["plan", "verify", "plan.toml", "--head", "0" * 64]) == 2
    assert main(["plan", "init", "simulate", "winner", "--file", "winner.toml"]) == 0


def test_version_1_still_opens(tmp_path):
    plan = shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "old") / "plan.toml"
    # With other line breaks, the stored fingerprint of the content must match.
    data = plan.with_name("tests.csv")
    data.write_bytes(data.read_bytes().replace(b"\n", b"\r\n"))
    assert uncurse.plan.verify(plan).states == {"finished": 2, "failed": 1, "abandoned": 1}
    result = uncurse.adjust(plan=plan)
    assert (result.plan["status"], result.plan["decision"]["met"]) == ("as planned", True)
    assert uncurse.adjust(plan).family_size == 6


def test_a_lock_says_when_the_plan_cannot_run(tmp_path):
    (tmp_path / "d.csv").write_text("y,x,age\n1,0,3\n2,1,5\n4,0,4\n3,1,9\n7,1,2\n")
    plan = tmp_path / "plan.toml"
    plan.write_text(
        'job = "multiverse"\ntable = "d.csv"\noutcome = "y"\ntreatment = "x"\ncontrols = "agee"\n'
    )
    assert "Did you mean 'age'" in uncurse.plan.lock(plan).caveats[0].message
    with pytest.raises(InputError, match="agee"):
        uncurse.multiverse(plan=plan)
    edit(plan, "agee", "age")
    assert codes(uncurse.plan.amend(plan, why="A typo")) == []
    result = uncurse.multiverse(plan=plan)
    assert (result.plan["status"], result.plan["other_tries"]) == ("as planned", 1)
    assert "other_tries" not in codes(result)


def test_a_rerun_with_another_result_is_another_try(tmp_path):
    estimates = iter([1.0, 2.0, 2.0])

    def noisy(data):
        return next(estimates)

    plan, frame = tmp_path / "plan.toml", pd.DataFrame({"y": [1, 2, 3]})
    plan.write_text('job = "multiverse"\nresamples = 0\n')
    uncurse.plan.lock(plan, data=frame, options={"analysis": noisy})
    runs = [uncurse.multiverse(frame, plan=plan, analysis=noisy) for _ in range(3)]
    assert [run.plan["other_tries"] for run in runs] == [0, 1, 1]


def test_tables_given_by_name_are_locked_with_their_names(plan, toy_table):
    other = toy_table.with_name("other.csv")
    other.write_text("label,value\nprint,1\n")
    edit(plan, "level = 0.8", 'more = { a = "toys.csv", b = "other.csv" }')
    uncurse.plan.lock(plan)
    result = uncurse.toy(plan=plan)
    assert (strayed(result), result.plan["release"]) == ([], None)
    assert codes(uncurse.plan.verify(plan)) == []
    assert strayed(uncurse.toy(plan=plan, more={"b": toy_table, "a": other})) == ["more"]
    edit(other, "print,1", "print,2")
    with pytest.raises(InputError, match="more was"):
        uncurse.plan.verify(plan)
