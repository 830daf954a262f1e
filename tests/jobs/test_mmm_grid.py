import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from businesses import CHANNELS, EIGHT, caveats, fit, grid_fit, national, plain_fit
from interrupting import Interrupting

from uncurse.jobs.mmm.multiverse import plan_multiverse
from uncurse.jobs.mmm.options import Grid, Options
from uncurse.jobs.mmm.reading import read_study
from uncurse.mechanism.grid import Checkpoints
from uncurse.media.studies.grid import GridFitter
from uncurse.tables import read_table


@pytest.mark.parametrize(("count", "size"), [(0, 48), (1, 96), (2, 192), (3, 240), (7, 240)])
def test_the_size_of_the_default_grid(count, size):
    names = [f"c{n}" for n in range(count)]
    table = read_table(national().assign(**dict.fromkeys(names, 1.0)))
    options = Options(outcome="sales", spend=CHANNELS, candidates=names)
    plan = plan_multiverse(table, read_study(table, options)[0], options)
    assert len(set(plan.specifications(0))) == size


def test_the_winner_and_the_stack_follow_from_the_specifications():
    result = grid_fit()
    specs, table = result.specs, result.table
    rois = specs[[f"roi_{name}" for name in CHANNELS]]
    assert len(specs) == 8
    assert (specs["ess"] >= 50).all()
    assert result.search["winner"] == specs["elpd"].idxmax()
    assert specs["weight"].sum() == pytest.approx(1)
    np.testing.assert_allclose(table["raw"], rois.loc[result.search["winner"]])
    np.testing.assert_allclose(table["stacked"], specs["weight"] @ rois)
    np.testing.assert_allclose(result.spread.drop(columns="deviation").sum(axis=1), 1)
    np.testing.assert_array_equal(table["estimate"], plain_fit().table["estimate"])


@pytest.mark.parametrize("failing", [[2, 3], range(8)])
def test_failures_are_counted(monkeypatch, failing):
    works = GridFitter.__call__

    def fail_some(fitter, task):
        if task[0][1] in failing:
            raise FloatingPointError("lost precision")
        return works(fitter, task)

    monkeypatch.setattr(GridFitter, "__call__", fail_some)
    result = fit(national(), grid=EIGHT)
    errors = result.specs["error"]
    assert errors[errors != ""].index.tolist() == list(failing)
    assert ("6 of 8" if len(failing) == 2 else "None of the 8") in repr(result)
    assert caveats(result, "failed_fits")
    assert ("specifications_tv" in result.charts) == (len(failing) == 2)


def test_the_headline_outlives_a_failure_of_what_the_grid_builds_on(monkeypatch):
    def fail(*_):
        raise FloatingPointError("lost precision")

    monkeypatch.setattr(GridFitter, "of", fail)
    result = fit(national(), grid=EIGHT)
    assert "None of the 8" in caveats(result, "failed_fits")[0].message
    np.testing.assert_array_equal(result.table["estimate"], plain_fit().table["estimate"])


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """The folder of a grid that was stopped after three of its four families."""
    monkeypatch.setattr("uncurse.mechanism.grid.as_completed", list)
    with pytest.raises(KeyboardInterrupt):
        fit(national(), grid=EIGHT, out=tmp_path, executor=Interrupting(3))
    assert not (tmp_path / "report.html").exists()
    return tmp_path


def test_an_interrupted_grid_resumes_to_the_same_result(interrupted):
    rest = Interrupting()
    resumed = fit(national(), grid=EIGHT, out=interrupted, executor=rest, workers=2)
    assert rest.ran == 1
    assert resumed.to_dict() == grid_fit().to_dict()
    assert not (interrupted / ".uncurse-work").exists()


@pytest.mark.parametrize("change", ["sales", "tv", "price", {"seed": 1}, {"max_lag": 4}])
def test_changed_data_or_options_never_reuse_fits(interrupted, change):
    table, rest = national(), Interrupting()
    if isinstance(change, str):
        table.loc[50, change] += 0.01
        change = {}
    fit(table, grid=EIGHT, out=interrupted, executor=rest, **change)
    assert rest.ran == 4


def test_a_pool_of_processes_gives_the_same_result():
    expected = grid_fit().to_dict()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert fit(national(), grid=EIGHT, executor=pool).to_dict() == expected


def test_dask_survives_the_loss_of_a_worker(tmp_path, monkeypatch):
    from distributed import LocalCluster

    grid = EIGHT | {"roi_prior": ["pooled", "equal_shares"], "saturation": Grid.saturation}
    expected, save, killed = fit(national(), grid=grid).to_dict(), Checkpoints.save, []

    def save_then_kill(checkpoints, number, arrays):
        save(checkpoints, number, arrays)
        if not killed and len(list(checkpoints.folder.iterdir())) == 4:
            busiest = max(cluster.scheduler.workers.values(), key=lambda w: len(w.processing))
            killed.append(len(busiest.processing))
            (nanny,) = (n for n in cluster.workers.values() if n.worker_address == busiest.address)
            os.kill(nanny.pid, signal.SIGTERM)

    monkeypatch.setattr(Checkpoints, "save", save_then_kill)
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path / "dask"),
    ) as cluster:
        found = fit(national(), grid=grid, scheduler=cluster.scheduler_address, out=tmp_path / "a")
    assert killed[0] > 0
    assert found.to_dict() == expected


def test_a_hopeless_draw_does_not_decide_a_score():
    """On so few periods, a draw can suit one set of candidates e^1000 times better than another."""
    months = national(180, 1).set_index("week").resample("MS").mean().reset_index()[1:25]
    names = [f"x{n}" for n in range(20)]
    months[names] = np.random.default_rng(0).normal(size=(24, 20))
    grid = {"carryover": ["geometric"], "saturation": ["hill", "logistic"], "ess": 100}
    assert np.ptp(fit(months, candidates=names, grid=grid).specs["elpd"]) < 100
