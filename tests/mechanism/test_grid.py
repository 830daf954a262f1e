import errno
import shutil
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse import InputError
from uncurse.mechanism.grid import (
    Checkpoints,
    Failure,
    clear_workspace,
    combinations,
    own_work,
    run_tasks,
    workforce,
)


def run(function, tasks, **options):
    with workforce(2) as pool:
        return run_tasks(function, tasks, pool, label="Tasks", **options)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(1, 60), st.integers(0, 9))
def test_combinations_are_distinct_and_in_range(sizes, most, seed):
    picks = combinations(sizes, most, seed)
    assert len(np.unique(picks, axis=0)) == len(picks) == min(most, np.prod(sizes))
    assert ((picks >= 0) & (picks < sizes)).all()


def test_a_sample_is_balanced():
    for options in combinations([4, 3, 5, 2, 2], 48, 0).T:
        assert np.ptp(np.bincount(options)) <= 4


def test_only_named_errors_become_failures():
    found = run(lambda n: 6 // n, [3, 0, 1], failures=(ArithmeticError,))
    assert found[::2] == [2, 6]
    assert isinstance(found[1], Failure)
    with pytest.raises(ZeroDivisionError):
        run(lambda n: 6 // n, [3, 0, 1])


@pytest.mark.parametrize("hole", [slice(50, None), slice(100, 150)], ids=["cut", "hole"])
def test_a_damaged_checkpoint_is_done_again(tmp_path, hole):
    kept = Checkpoints(tmp_path, "key")
    run(lambda n: {"n": np.array(n)}, [1, 2, 3], checkpoints=kept)
    damaged = kept.folder / "1.npz"
    content = bytearray(damaged.read_bytes())
    content[hole] = bytes(50)
    damaged.write_bytes(content)
    again = run(lambda n: {"n": np.array(-n)}, [1, 2, 3], checkpoints=kept)
    assert [each["n"] for each in again] == [1, -2, 3]


def test_a_run_clears_only_its_own_checkpoints(tmp_path):
    workspace = tmp_path / "work"
    with own_work():
        Checkpoints(workspace, "interrupted").save(0, {"n": np.array(1)})
    with own_work():
        Checkpoints(workspace, "finished").save(0, {"n": np.array(2)})
        clear_workspace(workspace)
    assert [path.name for path in workspace.iterdir()] == ["interrupted"]
    with own_work():
        assert Checkpoints(workspace, "interrupted").load(0)["n"] == 1
        clear_workspace(workspace)
    assert not workspace.exists()


def test_a_run_outlives_a_twin_that_clears_their_checkpoints(tmp_path):
    def task(n):
        shutil.rmtree(tmp_path / "work", ignore_errors=True)
        return {"n": np.array(n)}

    found = run(task, range(50), checkpoints=Checkpoints(tmp_path / "work", "key"))
    assert [each["n"] for each in found] == list(range(50))


def test_a_failed_checkpoint_says_where_and_what_is_left(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EFBIG, "File too large")

    monkeypatch.setattr("pathlib.Path.replace", refuse)
    with pytest.raises(
        OSError, match=r"Cannot keep finished work in .*key: File too large.*resume"
    ):
        run(lambda n: {"n": np.array(n)}, [1], checkpoints=Checkpoints(tmp_path, "key"))


def test_lost_workers_are_reported_plainly(tmp_path):
    def broken(task):
        raise BrokenExecutor

    with pytest.raises(ConnectionError, match=r"workers were lost.*resume"):
        run(broken, [1], checkpoints=Checkpoints(tmp_path, "key"))


def test_bad_workforces():
    both = workforce(1, ThreadPoolExecutor(1), "nonsense://")
    with pytest.raises(InputError, match="not both"), both:
        pass
    with pytest.raises(InputError, match="No Dask scheduler"), workforce(1, None, "nonsense://"):
        pass
