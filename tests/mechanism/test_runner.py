import inspect
import os
import pydoc
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import uncurse
from uncurse import InputError
from uncurse.jobs import registry
from uncurse.mechanism.fields import descriptions, options_of
from uncurse.mechanism.job import Job, members

pytestmark = pytest.mark.usefixtures("toys")


def seen_by_job(table, **options):
    seen = []
    uncurse.toy(table, during=seen.append, **options)
    return seen[0]


@pytest.mark.parametrize(
    ("given", "read"),
    [("1e3", 1000), ("1_000", 1000), (np.int64(2), 2), ("2024 price", "2024 price"), (None, None)],
)
def test_a_number_or_a_column_is_told_apart_once(toy_table, given, read):
    assert seen_by_job(toy_table, weight=given).weight == read


@pytest.mark.parametrize("given", [-2, "-2", True, np.nan, [1]])
def test_a_bad_number_is_not_taken_for_a_column(toy_table, given):
    with pytest.raises(InputError, match="'weight' cannot be"):
        uncurse.toy(toy_table, weight=given)


def test_a_job_is_a_documented_function():
    parameters = inspect.signature(uncurse.toy).parameters
    assert list(parameters)[:2] == ["table", "value"]
    assert parameters["level"].default == 0.9
    assert "The column to halve" in pydoc.render_doc(uncurse.toy)
    assert "Many inputs?" in pydoc.render_doc(uncurse.kit)
    assert {"toy", "load", "Result", "Caveat", "InputError"} <= set(dir(uncurse))


def test_every_registered_job_is_named_for_its_place_and_documents_its_options():
    def jobs(commands, prefix=""):
        for name, command in commands.items():
            if isinstance(command, Job):
                yield prefix + name, command
            else:
                yield from jobs(members(command), f"{name} ")

    for name, job in jobs(registry.commands()):
        assert job.name == name
        assert set(options_of(job.options)) <= set(descriptions(job.options)), name


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("a,b", ("a,b",)),
        (["a", "b"], ("a", "b")),
        (pd.Index(["a", "b"]), ("a", "b")),
        (np.array([1, 2]), ("1", "2")),
        ({"b", "a"}, ("a", "b")),
    ],
)
def test_any_list_arrives_as_a_tuple(toy_table, given, expected):
    assert seen_by_job(toy_table, columns=given).columns == expected


def test_numpy_numbers_and_frames_are_accepted(toy_table):
    frame = pd.DataFrame({"a": [1]})
    options = seen_by_job(toy_table, seed=np.int64(3), level=np.float32(0.5), extra=frame)
    assert (options.seed, options.level) == (3, 0.5)
    assert options.extra is frame


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sed": 1}, "Unknown option 'sed'. Did you mean 'seed'?"),
        ({"seed": -1}, "'seed' cannot be -1: it should be greater than or equal to 0."),
        ({"seed": 1.5}, "'seed' cannot be 1.5"),
        ({"seed": True}, "'seed' cannot be True"),
        ({"shift_by": [1, float("nan")]}, "'shift_by' is not a number"),
        ({"shift_by": [1, "x"]}, "'shift_by' cannot be 'x': it should be a valid number."),
        ({"method": "bonferoni"}, "Did you mean 'bonferroni'?"),
        ({"grid": {"curve": "hill"}}, "Unknown option 'grid.curve'. Did you mean 'curves'?"),
        ({"grid": {"curves": ["hil"]}}, "'grid.curves' cannot be 'hil'. Did you mean 'hill'?"),
        ({"priors": {"tv": {"median": 0}}}, "'priors.tv.median' cannot be 0"),
        ({"priors": {"tv": {}}}, "'priors.tv.median' must be given."),
        ({"during": 3}, "it should be callable"),
        ({"out": ""}, "'out' is empty"),
    ],
)
def test_bad_options_are_named(toy_table, options, message):
    with pytest.raises(InputError) as raised:
        uncurse.toy(toy_table, **options)
    assert message in str(raised.value)


def test_a_plan_gives_the_table_and_options_and_yields_to_direct_ones(toy_table):
    plan = toy_table.with_name("plan.toml")
    plan.write_text(
        '\ufeffjob = "toy"\ntable = "toys.csv"\nseed = 1\nlevel = 0.5\nextra = "more.csv"\n'
        'out = "saved"\n[grid]\ncurves = "hill"\n[priors]\ntv = { median = 2 }\n',
        encoding="utf-8",
    )
    options = uncurse.toy(plan=plan, seed=0).options
    assert (options["seed"], options["level"]) == (0, 0.5)
    assert options["grid"] == {"curves": ["hill"]}
    assert options["priors"] == {"tv": {"median": 2.0}}
    assert Path(options["extra"]) == plan.with_name("more.csv")
    assert uncurse.load(plan.with_name("saved")).options == options


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seed = ", "not valid TOML"),
        (b"value = '\xe9'", "not UTF-8"),
        (b"job = 'rank'", "is for 'rank', not for 'toy'"),
        (b"levle = 0.5", r"'levle' in .*plan.toml. Did you mean 'level'"),
        (b"level = 2", r"'level' in .*plan.toml cannot be 2"),
        (b"\n", "holds no options"),
        (None, "Cannot read the plan"),
    ],
)
def test_bad_plans_are_named(toy_table, content, message):
    plan = toy_table.with_name("plan.toml")
    if content:
        plan.write_bytes(content)
    with pytest.raises(InputError, match=message):
        uncurse.toy(toy_table, plan=plan)


def test_each_kind_of_input(toy_table, tmp_path):
    result = uncurse.toy(table=toy_table, out=tmp_path / "out")
    counts = [
        uncurse.kit.nothing(size=7),
        uncurse.kit.several("a", "b", size=0),
        uncurse.kit.several(["a", "b"], size=0),
        uncurse.kit.again(result, size=0),
        uncurse.kit.again(tmp_path / "out", size=0),
    ]
    assert [each.table["count"].item() for each in counts] == [7, 2, 2, 3, 3]


def test_a_result_never_replaces_its_own_input(toy_table, tmp_path):
    out = tmp_path / "out"
    uncurse.toy(toy_table, out=out)
    with pytest.raises(InputError, match="would replace the input"):
        uncurse.kit.again(out, size=0, out=out)
    with pytest.raises(InputError, match="would replace the input"):
        uncurse.toy(out / "table.csv", out=out)


def test_the_destination_is_checked_before_the_work(toy_table):
    with pytest.raises(InputError, match="Cannot save in"):
        uncurse.toy(toy_table, out=toy_table / "below", during=pytest.fail)


def test_work_kept_under_out_survives_an_interrupt_and_a_save(toy_table, tmp_path):
    def work(options):
        options.workspace.mkdir(parents=True)
        (options.workspace / "fit").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        uncurse.toy(toy_table, out=tmp_path / "out", during=work)
    assert (seen_by_job(toy_table, out=tmp_path / "out").workspace / "fit").exists()


def test_workers_leave_no_trace_and_nothing_is_written_unasked(toy_table, monkeypatch):
    monkeypatch.chdir(toy_table.parent)
    assert (
        uncurse.toy(toy_table, workers=1).to_dict() == uncurse.toy(toy_table, workers=2).to_dict()
    )
    assert [path.name for path in Path().iterdir()] == ["toys.csv"]
    assert 1 <= seen_by_job(toy_table).threads <= os.cpu_count()


def test_blas_has_one_thread_only_while_a_parallel_job_runs(toy_table):
    def threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before, during = threads(), []
    uncurse.toy(toy_table, during=lambda _: during.extend(threads()))
    assert during == [1] * len(before)
    assert threads() == before


def test_overlapping_calls_from_threads_give_blas_its_threads_back(toy_table):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def call(during):
        # A thread of its own, since OpenBLAS obeys only one living thread.
        thread = threading.Thread(target=uncurse.toy, args=[toy_table], kwargs={"during": during})
        calls.append(thread)
        thread.start()

    def start_the_second(_):
        call(lambda _: (second_began.set(), calls[0].join(30)))
        second_began.wait(30)
        during.append(threads())

    calls, during, second_began, limits = [], [], threading.Event(), []
    with ThreadPoolExecutor(1) as host:
        limits.append(host.submit(threadpool_limits, 2, "blas").result())
    before = threads()
    call(start_the_second)
    for thread in calls:
        thread.join(30)
    after = threads()
    with limits[0]:
        assert (during, after) == ([{1}], before)
