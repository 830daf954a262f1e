import json

import pytest

import uncurse
from uncurse import InputError
from uncurse.cli import main
from uncurse.findings import gate_verdict

pytestmark = pytest.mark.usefixtures("toys")


def planned(table, decision, options=""):
    path = table.with_name("plan.toml")
    path.write_text(f'job = "toy"\ntable = "toys.csv"\n{options}\n[decision]\n{decision}\n')
    return path


@pytest.mark.parametrize(
    ("rule", "more", "outcome", "status"),
    [
        ("low[winner] > 2", [], "pass", 0),
        ("low[winner] > 3", [], "block", 3),
        ("low > 2", [], "unsettled", 4),
        ("low[winner] > 2", ["--seed", "1"], "deviated", 5),
    ],
)
def test_each_outcome_has_its_exit_status(toy_table, capsys, rule, more, outcome, status):
    plan = planned(toy_table, f'rule = "{rule}"')
    uncurse.plan.lock(plan)
    words = ["toy", "--plan", str(plan), *more]
    assert main(words) == 0
    assert "gate" not in capsys.readouterr().out
    assert main([*words, "--gate", "--json", "--out", str(plan.with_name("out"))]) == status
    assert json.loads(capsys.readouterr().out)["gate"]["outcome"] == outcome
    assert f"exit status {status}" in repr(uncurse.load(plan.with_name("out")))


@pytest.mark.parametrize(("passed", "status"), [(True, 0), (False, 3), (None, 4)])
def test_without_a_rule_the_jobs_own_verdict_decides(toys, toy_table, monkeypatch, passed, status):
    from toy import run

    findings = run.run(toy_table, toys.Options())
    findings.facts["gate"] = gate_verdict(passed, "Because.")
    monkeypatch.setattr(run, "run", lambda *_: findings)
    assert uncurse.toy(toy_table, gate=True).gate["exit_status"] == status
    plan = planned(toy_table, "rule = \"gate.outcome != 'block'\"")
    assert uncurse.toy(plan=plan, gate=True).gate["exit_status"] == 3 * (passed is False)


def test_a_gate_with_nothing_to_decide_by_does_not_pass(toy_table):
    assert uncurse.toy(toy_table, gate=True).gate["outcome"] == "unsettled"


def test_a_locked_gate_meets_new_candidates_and_counts_them(toy_table):
    rule = 'rule = "low[winner] > 2 * plan.candidates"\nvaries = "table"'
    plan = planned(toy_table, rule, "gate = true")
    uncurse.plan.lock(plan)
    seen = []
    for best in (10, 10, 12, 40):
        toy_table.write_text(f"label,value\ntv,{best}\nradio,2\n")
        result = uncurse.toy(plan=plan)
        seen.append((result.plan["candidates"], result.gate["outcome"]))
    assert seen == [(1, "pass"), (1, "pass"), (2, "block"), (3, "pass")]
    assert "other_tries" in {caveat.code for caveat in result.caveats}
    assert uncurse.plan.verify(plan).tries == 4
    assert uncurse.toy(plan=plan, level=0.5).gate["outcome"] == "deviated"
    plan.write_text(plan.read_text().replace('"table"', '["table", "level"]'))
    assert uncurse.toy(plan=plan, level=0.5).gate["outcome"] == "deviated"


def test_what_varies_must_exist(toy_table):
    with pytest.raises(InputError, match="Did you mean 'table'"):
        uncurse.plan.lock(planned(toy_table, 'varies = ["tabel"]'))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("lwo[winner] > 2", "'lwo', which toy never gives. Did you mean 'low'"),
        ("all(specs.estimat > 2)", "Did you mean 'estimate'"),
        ("low['serach'] > 2", "neither the plan nor its data. Did you mean 'search'"),
        ("winner != 'TV'", "Did you mean 'tv'"),
        ("not caveat('unbonded')", "never raises. Did you mean 'unbounded'"),
    ],
)
def test_a_misspelt_name_fails_at_the_lock(toy_table, monkeypatch, rule, message):
    monkeypatch.setattr("toy.run.run", pytest.fail)
    plan = planned(toy_table, f'rule = "{rule}"')
    with pytest.raises(InputError, match=message):
        uncurse.plan.lock(plan)
    assert not plan.with_suffix(".ledger").exists()


def test_names_are_checked_without_the_data_and_labels_only_with_it(toy_table):
    toy_table.unlink()
    with pytest.raises(InputError, match="Did you mean 'low'"):
        uncurse.plan.lock(planned(toy_table, "rule = \"lwo['new'] > 2\""))
    rule = "low['new'] > 2 and not caveat('other_tries')"
    assert uncurse.plan.lock(planned(toy_table, f'rule = "{rule}"')).head
