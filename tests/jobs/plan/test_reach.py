"""A plan is passed around, so it names no address and writes only beneath its own folder."""

import pandas as pd
import pytest

import uncurse
from uncurse import InputError

FRAME = pd.DataFrame({"y": [1, 2, 4, 3, 7, 5], "x": [0, 1, 0, 1, 1, 0]})
MULTIVERSE = 'job = "multiverse"\noutcome = "y"\ntreatment = "x"\n'


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("It tried to connect."))
    (tmp_path / "study").mkdir()
    return tmp_path / "study" / "plan.toml"


def test_a_plan_cannot_name_a_scheduler(plan):
    plan.write_text(MULTIVERSE + 'scheduler = "unused"')
    for use in (lambda: uncurse.multiverse(FRAME, plan=plan), lambda: uncurse.plan.lock(plan)):
        with pytest.raises(InputError, match=r"'scheduler' in .* is an address"):
            use()
    assert len(uncurse.multiverse(FRAME, plan=plan, scheduler=None).table)


def test_a_plan_cannot_name_a_database_server(plan, monkeypatch):
    monkeypatch.setattr("uncurse.mechanism.runner.execute", pytest.fail)
    plan.write_text('job = "sweep"\ntable = "postgresql://"')
    with pytest.raises(InputError, match="is an address"):
        uncurse.sweep(plan=plan)


@pytest.mark.parametrize("out", ["../elsewhere", "inner/../../elsewhere", "link/x", "{}/elsewhere"])
def test_a_plan_writes_only_beneath_its_folder(plan, tmp_path, out):
    plan.with_name("link").symlink_to(tmp_path)
    plan.write_text(MULTIVERSE + f"out = '{out.format(tmp_path)}'")
    with pytest.raises(InputError, match="only beneath its own folder"):
        uncurse.multiverse(FRAME, plan=plan)
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
    uncurse.multiverse(FRAME, plan=plan, out=tmp_path / "chosen")
    assert (tmp_path / "chosen" / "report.html").exists()


@pytest.mark.parametrize("line", ['to = "../h"', 'to = "h"\nkey = "../h.key"'])
def test_a_seal_is_held_to_the_same(plan, line):
    plan.write_text(f'job = "holdout seal"\noutcome = "x"\n{line}')
    with pytest.raises(InputError, match="only beneath its own folder"):
        uncurse.holdout.seal(FRAME, plan=plan)


def test_a_plan_spends_no_look_at_a_holdout_elsewhere(plan):
    plan.write_text('job = "holdout score"\nholdout = "../holdout"\npredictions = "p.csv"')
    with pytest.raises(InputError, match="only beneath its own folder"):
        uncurse.holdout.score(plan=plan)
