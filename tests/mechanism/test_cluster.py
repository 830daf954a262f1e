"""Grids on a Dask cluster that each test starts on the loopback."""

import pickle
import socket
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

import uncurse
from uncurse import InputError
from uncurse.mechanism import cluster as ours
from uncurse.mechanism.grid import Failure, run_tasks, workforce

SEEN = []


@contextmanager
def started(folder, workers=2, **options):
    SEEN.clear()
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(folder),
        scheduler_kwargs={"dashboard": False, **options},
    ) as cluster:
        yield cluster


@pytest.fixture
def cluster(tmp_path):
    with started(tmp_path) as cluster:
        yield cluster


def run(cluster, function, tasks, **options):
    with workforce(1, None, cluster.scheduler_address) as executor:
        return run_tasks(function, tasks, executor, label="Tasks", **options)


def slow(task):
    """Workers are threads of this process, and find this module's `SEEN` by its name."""
    sys.modules[__name__].SEEN.append(task)
    time.sleep(0.02)
    return 6 // task


def test_data_travels_once_and_not_with_every_task(cluster, monkeypatch):
    sizes, submit = [], Client.submit

    def measured(client, function, *arguments, **options):
        sizes.append(sum(len(each) for each in arguments if isinstance(each, bytes)))
        return submit(client, function, *arguments, **options)

    monkeypatch.setattr(Client, "submit", measured)
    data = np.arange(100_000.0)
    assert run(cluster, lambda place: data[place], range(30)) == list(range(30))
    assert data.nbytes < sum(sizes) < 1.1 * data.nbytes


def test_tasks_arrive_as_they_are_and_equal_ones_all_run(cluster):
    tasks = [{"average": (np.sum, [1, 2])}, (len, "abc"), (len, "abc")]
    assert run(cluster, repr, tasks) == list(map(repr, tasks))
    assert run(cluster, slow, [3, 3, 0], failures=(ArithmeticError,))[:2] == [2, 2]
    assert sorted(SEEN) == [0, 3, 3]
    with Client(cluster, set_as_default=False) as client:
        own = partial(run_tasks, executor=client.get_executor(), label="Tasks")
        assert own(repr, tasks) == list(map(repr, tasks))
        assert isinstance(own(slow, [0], failures=(ArithmeticError,))[0], Failure)


def test_an_error_stops_the_rest(cluster):
    with pytest.raises(ZeroDivisionError):
        run(cluster, slow, [1, 0] * 150)
    deadline = time.monotonic() + 20
    while cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not cluster.scheduler.tasks
    assert len(SEEN) < 300


def test_a_worker_with_another_release_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(ours, "partial", lambda call, _, function: partial(call, "0.0.1", function))
    with pytest.raises(InputError, match=f"has uncurse {uncurse.__version__}, .* machine 0.0.1"):
        run(cluster, abs, [1], failures=(Exception,))


class Absent:
    def __reduce__(self):
        return pickle.loads, (b"cabsent_from_workers\nanalysis\n.",)


def test_a_package_that_workers_lack_is_not_a_failed_fit(cluster):
    with pytest.raises(InputError, match=r"worker lacks .*absent_from_workers"):
        run(cluster, Absent(), [1], failures=(Exception,))


def test_an_empty_cluster_is_waited_for_aloud(tmp_path, capsys):
    with (
        started(tmp_path, workers=0) as cluster,
        workforce(1, None, cluster.scheduler_address) as on,
    ):
        assert "no workers yet" in capsys.readouterr().err
        cluster.scale(1)
        assert run_tasks(abs, [-1, -2], on, label="Tasks") == [1, 2]


@pytest.mark.parametrize("lost", ["scheduler", "workers"])
def test_a_loss_midway_is_reported_plainly(tmp_path, lost):
    def break_down(cluster):
        while len(SEEN) < 5:
            time.sleep(0.01)
        scheduler = cluster.scheduler
        if lost == "scheduler":
            cluster.sync(scheduler.close)
        else:
            cluster.sync(scheduler.remove_worker, next(iter(scheduler.workers)), stimulus_id="test")

    hasty = dask.config.set({"distributed.comm.timeouts.connect": 2})
    with hasty, started(tmp_path, allowed_failures=0) as cluster:
        breaker = threading.Thread(target=break_down, args=[cluster], daemon=True)
        breaker.start()
        with pytest.raises(ConnectionError, match="workers were lost"):
            run(cluster, slow, [1] * 200, failures=(Exception,))
        breaker.join()


@pytest.mark.parametrize(
    ("scheme", "listening"), [("", False), ("", True), ("http://", False), ("tls://", False)]
)
def test_an_address_without_a_scheduler_is_named(monkeypatch, scheme, listening):
    monkeypatch.setattr(ours, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"{scheme}127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match=address), workforce(1, None, address):
            pass


def test_a_client_that_cannot_connect_is_closed_at_once(monkeypatch):
    monkeypatch.setattr(ours, "SECONDS_TO_CONNECT", 0.2)
    client = ours._Client.__new__(ours._Client)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(OSError):
            client.__init__(f"127.0.0.1:{silent.getsockname()[1]}", set_as_default=False)
    assert client.status == "closed"
