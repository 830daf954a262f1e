"""A lock runs with today's methods, and tells the release's changes from the user's."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
import toy
from toy.options import Grid, Options, Prior

import uncurse
from uncurse.jobs import registry
from uncurse.jobs.plan.proposal import job_called
from uncurse.mechanism.planned.release import in_this_release
from uncurse.mechanism.planned.snapshot import snapshot
from uncurse.mechanism.planned.standing import history_of
from uncurse.mechanism.runner import execute, prepare
from uncurse.record.terms import departures, terms_in_force
from uncurse.report.html import report

PLAN = 'job = "toy"\ntable = "toys.csv"\nlevel = 0.8\npriors = { tv = { median = 2.0 } }\n'
LOCKS = sorted(Path(__file__).with_name("version1_locks").iterdir())


@dataclass(frozen=True, kw_only=True)
class LaterGrid(Grid):
    curves: Sequence[str] = ("hill", "logistic", "root")
    depth: int = 3


@dataclass(frozen=True, kw_only=True)
class LaterPrior(Prior):
    width: float = 2.0


@dataclass(frozen=True, kw_only=True)
class Later(Options):
    level: float = 0.95
    seed: int = 7
    method: Sequence[str] = ("bonferroni",)
    grid: bool | LaterGrid = True
    priors: Mapping[str, LaterPrior] = field(default_factory=dict)
    shift_by: float = field(default=0.0, init=False)
    draws: int = 100
    careful: bool = True


Later.__module__ = Options.__module__  # Where the job's `run` is looked for.


@pytest.fixture
def upgraded(toys, toy_table, monkeypatch):
    """A plan that is locked and run once, and then finds itself in a later release."""

    def lock(more=""):
        plan = toy_table.with_name("plan.toml")
        plan.write_text(PLAN + more)
        uncurse.plan.lock(plan)
        uncurse.toy(plan=plan)
        later = replace(toy.toy, options=Later)
        monkeypatch.setattr(registry, "toy", later)
        return plan, lambda **given: execute(prepare(later, [], given))

    return lock


def strayed(result):
    return [each["what"] for each in result.plan["deviations"]]


@pytest.mark.parametrize("more", ["", "grid = true", "grid = {}"])
def test_a_run_takes_todays_defaults_and_lists_them(upgraded, more):
    plan, job = upgraded(more)
    result = job(plan=plan)
    assert result.plan["status"] == "as planned"
    used = result.options
    assert (used["seed"], used["method"], used["level"]) == (7, ["bonferroni"], 0.8)
    assert used["priors"] == {"tv": {"median": 2.0, "width": 2.0}}
    assert {each["what"] for each in result.plan["release"]["changes"]} == {
        *("seed", "method", "shift_by", "draws", "careful"),
        *("grid.curves", "grid.depth", "priors.tv.width"),
    }
    assert "seed is 7 (was 0)" in {c.code: c.message for c in result.caveats}["later_release"]
    assert "Changed by the release" in report(result.findings)
    assert uncurse.plan.verify(plan).status == "as planned"
    with pytest.raises(uncurse.InputError, match="Nothing differs"):
        uncurse.plan.amend(plan, why="No change")


def test_what_the_plan_spelt_out_stands_though_it_was_the_default(upgraded):
    plan, job = upgraded('seed = 0\nshift_by = 1\ngrid = { curves = ["hill", "logistic"] }')
    result = job(plan=plan)
    assert (strayed(result), result.options["seed"]) == ([], 0)
    changed = {each["what"] for each in result.plan["release"]["changes"]}
    assert changed & {"seed", "grid.curves", "shift_by"} == {"shift_by"}


def test_the_users_own_changes_still_count(upgraded):
    plan, job = upgraded()
    own = job(plan=plan, seed=0, draws=5, careful=False, grid={"depth": 4})
    assert set(strayed(own)) == {"seed", "draws", "careful", "grid.depth"}
    plan.write_text(PLAN.replace("level = 0.8", "seed = 3"))
    assert set(strayed(job(plan=plan))) == {"level", "seed"}
    with pytest.raises(uncurse.InputError, match="seed was 7, and is now 3"):
        uncurse.plan.verify(plan)
    assert set(uncurse.plan.amend(plan, why="Another seed").table.index) == {"level", "seed"}
    after = job(plan=plan)
    assert (strayed(after), after.plan["release"]) == ([], None)


def test_an_option_given_beside_the_plan_is_not_blamed_on_the_release(toys, toy_table):
    plan = toy_table.with_name("plan.toml")
    plan.write_text(PLAN)
    uncurse.plan.lock(plan, options={"seed": 5})
    assert strayed(uncurse.toy(plan=plan, seed=5)) == []
    forgotten = uncurse.toy(plan=plan)
    assert (strayed(forgotten), forgotten.plan["release"]) == (["seed"], None)


@pytest.mark.parametrize("ledger", LOCKS, ids=lambda path: path.stem)
def test_a_version_1_lock_of_each_job_runs_as_planned(ledger, tmp_path):
    plan = Path(shutil.copy(ledger, tmp_path)).with_suffix(".toml")
    entry = json.loads(ledger.read_text().splitlines()[1])
    plan.write_text(entry["text"])
    job, locked = job_called(entry["job"]), terms_in_force(history_of(plan).entries)
    request = prepare(job, [], {"plan": plan})
    actual = snapshot(request.plan, job, request.inputs, request.options, locked)
    assert departures(in_this_release(locked, job, history_of(plan)), actual) == []
    assert uncurse.plan.verify(plan).status == "as planned"


def test_a_new_option_makes_no_new_try(tmp_path, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Adjust(registry.adjust.options):
        rounds: int = 3

    Adjust.__module__ = registry.adjust.options.__module__
    later = replace(registry.adjust, options=Adjust)
    monkeypatch.setattr(registry, "adjust", later)
    plan = shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "old") / "plan.toml"
    result = execute(prepare(later, [], {"plan": plan}))
    assert (result.plan["status"], result.plan["release"]["was"]) == ("as planned", "0.1.0")
    assert "rounds" not in uncurse.ledger(plan).forks.index
