"""The joint test and the adjusted p-values."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from interrupting import Interrupting

import uncurse
from uncurse.jobs.multiverse import estimates

QUESTION = {"outcome": "blank", "treatment": "x", "candidates": ["a", "b", "c"]}


def test_with_no_effect_the_tests_hold_their_level_and_the_best_raw_p_does_not():
    rejected = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        x, a, b, *noise = rng.normal(size=(6, 80))
        data = {"x": x + a, "a": a, "b": b} | {
            f"y{n}": a + noise[n] * (1 + abs(x)) for n in range(3)
        }
        result = uncurse.multiverse(
            data, outcome="y*", treatment="x", controls="a", candidates="b", resamples=99, seed=seed
        )
        rejected.append(np.array([result.joint_p, result.best_adjusted, result.best_p]) <= 0.05)
    joint, adjusted, raw = np.mean(rejected, axis=0)
    assert 0.02 <= joint <= 0.08
    assert 0.02 <= adjusted <= 0.08
    assert raw > 0.09


@pytest.mark.parametrize("resampling", ["signs", "shuffle"])
def test_a_real_effect_is_found_and_the_test_sees_the_reported_curve(study, resampling):
    result = uncurse.multiverse(
        study, **QUESTION | {"outcome": "y"}, resamples=199, resampling=resampling
    )
    assert result.joint_p == result.best_adjusted == 1 / 200
    assert result.joint["observed"]["median"] == pytest.approx(result.median)
    assert result.joint["observed"]["share_significant"] == result.significant_share
    assert result.null_curve["observed"].iloc[-1] == pytest.approx(result.table["estimate"].max())


@pytest.mark.parametrize("resampling", ["signs", "shuffle"])
def test_resampled_p_values_are_near_the_exact_ones_for_normal_data(study, resampling):
    table = uncurse.multiverse(
        study, **QUESTION, interactions=["none", "size"], resamples=1500, resampling=resampling
    ).table
    assert (table["p_resampled"] - table["p"]).abs().max() < 0.1
    assert (table["adjusted"] >= table[["p", "p_resampled"]].max(axis=1)).all()


def test_twenty_copies_of_an_outcome_cost_nothing(study):
    copies = study.assign(**{f"copy{n}": study["blank"] for n in range(20)})
    one = uncurse.multiverse(study, outcome="blank", treatment="x")
    many = uncurse.multiverse(copies, outcome="copy*", treatment="x")
    assert many.best_adjusted == one.best_adjusted
    assert many.joint_p == one.joint_p


def test_copied_rows_add_no_evidence_when_they_are_one_cluster(study):
    study["person"] = range(len(study))
    once, often = (
        uncurse.multiverse(pd.concat([study] * times), **QUESTION, cluster="person")
        for times in (1, 5)
    )
    assert often.joint_p == pytest.approx(once.joint_p, abs=0.02)


def test_without_resamples_the_adjustment_is_holms(study):
    result = uncurse.multiverse(study, **QUESTION | {"outcome": "y"}, resamples=0)
    assert result.joint_p is None
    assert result.best_adjusted == pytest.approx(8 * result.best_p, abs=0, rel=1e-9)


def test_results_depend_on_the_seed_but_not_on_workers_or_the_order_of_rows(study):
    options = QUESTION | {"candidates": ["a", "b", "c", *(f"a ** {n}" for n in range(2, 8))]}
    first = uncurse.multiverse(study, **options, seed=7, workers=1)
    assert first.to_dict() == uncurse.multiverse(study, **options, seed=7, workers=2).to_dict()
    assert first.joint_p != uncurse.multiverse(study, **options, seed=8).joint_p
    shuffled = uncurse.multiverse(study.sample(frac=1, random_state=0), **options, seed=7)
    pd.testing.assert_frame_equal(shuffled.table, first.table)


def test_other_processes_give_the_same_answer(study):
    options = QUESTION | {"resampling": "shuffle", "resamples": 30}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        remote = uncurse.multiverse(study, **options, executor=pool)
    pd.testing.assert_frame_equal(remote.joint, uncurse.multiverse(study, **options).joint)


def test_a_dask_scheduler_gives_the_same_answer(study):
    from distributed import LocalCluster

    options = QUESTION | {"resamples": 30}
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        remote = uncurse.multiverse(study, **options, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert remote.to_dict() == uncurse.multiverse(study, **options).to_dict()


def test_past_the_memory_limit_only_the_median_uses_a_sample(study, monkeypatch):
    whole = uncurse.multiverse(study, **QUESTION, resamples=99)
    monkeypatch.setattr(estimates, "MOST_CURVE_VALUES", 100)
    part = uncurse.multiverse(study, **QUESTION, resamples=99)
    assert part.joint_p == whole.joint_p
    assert np.isclose(part.table["estimate"], part.joint["observed"]["median"]).sum() == 1


def test_an_interrupted_grid_resumes(study, tmp_path, monkeypatch):
    monkeypatch.setattr("uncurse.mechanism.grid.as_completed", list)
    options = QUESTION | {
        "candidates": [f"abs(a - {n})" for n in np.arange(12) / 10],
        "resamples": 19,
    }
    with pytest.raises(KeyboardInterrupt):
        uncurse.multiverse(study, **options, out=tmp_path, executor=Interrupting(10))
    rest = Interrupting(99)
    resumed = uncurse.multiverse(study, **options, out=tmp_path, executor=rest)
    assert rest.ran == 6
    assert resumed.to_dict() == uncurse.multiverse(study, **options).to_dict()
    assert not (tmp_path / ".uncurse-work").exists()
