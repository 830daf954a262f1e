import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.terminator import report_cross_validation_scores
from sklearn.datasets import make_classification
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    LeavePGroupsOut,
    RepeatedKFold,
    ShuffleSplit,
)
from sklearn.tree import DecisionTreeClassifier

import uncurse
from uncurse import InputError

optuna.logging.set_verbosity(optuna.logging.ERROR)
X, Y = make_classification(200, 5, flip_y=0.2, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)


def objective(trial):
    x = trial.suggest_float("x", -1, 1)
    trial.suggest_categorical("kind", [None, 3, "deep"])
    if trial.number == 2:
        trial.report(-5.0, step=0)
        raise optuna.TrialPruned
    return float("nan") if trial.number == 4 else x**2


def studied(**settings):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), **settings)
    study.optimize(objective, n_trials=8)
    return study


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_an_optuna_study_gives_its_direction_and_states(direction):
    study = studied(direction=direction)
    result = uncurse.sweep(study, se=0.05)
    assert (result.winner, result.origin) == (str(study.best_trial.number), "Optuna")
    assert result.states == {"finished": 6, "pruned": 1, "failed": 1}
    assert result.winner_params["x"] == pytest.approx(study.best_params["x"])
    with pytest.raises(InputError, match="says the opposite"):
        uncurse.sweep(study, minimize=direction == "maximize")


def test_an_optuna_export_needs_a_direction(tmp_path):
    study = studied()
    study.trials_dataframe().to_csv(tmp_path / "trials.csv")
    with pytest.raises(InputError, match="does not say whether higher or lower"):
        uncurse.sweep(tmp_path / "trials.csv")
    exported = uncurse.sweep(tmp_path / "trials.csv", minimize=True)
    pd.testing.assert_frame_equal(exported.table, uncurse.sweep(study).table)


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_one_of_several_objectives_is_chosen_with_its_direction():
    study = optuna.create_study(directions=["maximize", "minimize"])
    study.set_metric_names(["speed", "bulk"])
    study.optimize(lambda trial: (trial.number, trial.number), n_trials=3)
    with pytest.raises(InputError, match=r"(?=.*values_speed)(?=.*values_bulk)"):
        uncurse.sweep(study)
    assert [uncurse.sweep(study, score=name).winner for name in ("speed", "bulk")] == ["2", "0"]


def test_an_optuna_database_is_read_and_never_written(tmp_path):
    path = tmp_path / "my studies.db"
    study = studied(storage=f"sqlite:///{path}", study_name="first")
    optuna.create_study(storage=f"sqlite:///{path}", study_name="second")
    before = path.read_bytes()
    for source in (path, f"sqlite:///{path}"):
        assert uncurse.sweep(source, study="first").winner == str(study.best_trial.number)
    for name, message in ((None, "first, second"), ("frist", "Did you"), ("second", "no trials")):
        with pytest.raises(InputError, match=message):
            uncurse.sweep(path, study=name)
    assert path.read_bytes() == before


def test_a_missing_or_foreign_database_is_left_as_it_was(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        uncurse.sweep(f"sqlite:///{tmp_path}/absent.db")
    assert not list(tmp_path.iterdir())
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("create table other (a)")
    before = (tmp_path / "other.db").read_bytes()
    with pytest.raises(InputError, match="cannot be read as an Optuna storage"):
        uncurse.sweep(tmp_path / "other.db")
    assert (tmp_path / "other.db").read_bytes() == before


def test_an_optuna_journal_and_a_url_in_a_plan(tmp_path):
    study = studied(storage=JournalStorage(JournalFileBackend(str(tmp_path / "journal.log"))))
    assert uncurse.sweep(tmp_path / "journal.log").winner == str(study.best_trial.number)
    studied(storage=f"sqlite:///{tmp_path}/a.db")
    (tmp_path / "plan.toml").write_text(f'table = "sqlite:///{tmp_path}/a.db"')
    assert uncurse.sweep(plan=tmp_path / "plan.toml").winner == str(study.best_trial.number)


@pytest.mark.filterwarnings("ignore")
def test_a_fitted_search_its_results_and_their_export_agree(tmp_path):
    search = GridSearchCV(TREE, {"max_depth": [-1, 1, 3, None]}).fit(X, Y)
    result = uncurse.sweep(search)
    assert (result.winner, result.kind, result.size) == (str(search.best_index_), "folds", 5)
    assert result.states == {"failed": 1, "finished": 3}
    means = search.cv_results_["mean_test_score"]
    assert result.table["raw"].tolist() == pytest.approx(means, nan_ok=True)
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "results.csv")
    for source in (search.cv_results_, pd.DataFrame(search.cv_results_), tmp_path / "results.csv"):
        pd.testing.assert_frame_equal(uncurse.sweep(source).table, result.table)
    with pytest.raises(InputError, match="no standard error"):
        uncurse.sweep(search, se="std_test_score")
    with pytest.raises(InputError, match="Fit it first"):
        uncurse.sweep(GridSearchCV(TREE, {}))


@pytest.mark.parametrize(
    ("cv", "share"),
    [
        (RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), 1 / 3),
        (ShuffleSplit(4, test_size=0.4, random_state=0), 0.4),
        (ShuffleSplit(4, random_state=0), 0.1),
        (list(ShuffleSplit(3, test_size=50, random_state=0).split(X)), 0.25),
    ],
)
def test_the_splitter_gives_the_overlap(cv, share):
    search = GridSearchCV(TREE, {"max_depth": [2]}, cv=cv, refit=False).fit(X, Y)
    splits = search.n_splits_
    variance = search.cv_results_["std_test_score"][0] ** 2 * splits / (splits - 1)
    expected = np.sqrt(variance * (1 / splits + share / (1 - share)))
    assert uncurse.sweep(search).table["se"].item() == pytest.approx(expected)


def test_several_scorers_follow_refit():
    scoring, refit = ["accuracy", "neg_log_loss"], "neg_log_loss"
    search = GridSearchCV(TREE, {"max_depth": [1, 3, 9]}, scoring=scoring, refit=refit).fit(X, Y)
    assert uncurse.sweep(search).winner == str(search.best_index_)
    assert uncurse.sweep(search, score="accuracy").score == "mean_test_accuracy"
    with pytest.raises(InputError, match="mean_test_accuracy, mean_test_neg_log_loss"):
        uncurse.sweep(search.cv_results_)


def test_candidates_that_halving_dropped_are_pruned():
    grid = {"max_depth": [1, 2, 3, 4, 5, 6]}
    search = HalvingGridSearchCV(TREE, grid, cv=3, random_state=0).fit(X, Y)
    result = uncurse.sweep(search)
    assert (result.winner, result.states) == (str(search.best_index_), {"pruned": 4, "finished": 2})
    backwards = uncurse.sweep(pd.DataFrame(search.cv_results_)[::-1])
    pd.testing.assert_series_equal(backwards.table["raw"][::-1], result.table["raw"])


@pytest.mark.filterwarnings("ignore")
def test_mlflow_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    import mlflow

    client = mlflow.MlflowClient()
    experiment = client.create_experiment("search")

    def logged(start, value, status="FINISHED", parent=None):
        tags = {"mlflow.parentRunId": parent} if parent else {}
        run = client.create_run(experiment, 1_700_000_000_000 + start, tags).info.run_id
        client.log_metric(run, "objective", value)
        client.log_param(run, "rate", 10.0**-start)
        client.set_terminated(run, status)
        return run

    parent = logged(0, 0.8)
    runs = [logged(1, 0.7, parent=parent), logged(2, 0.99, "FAILED", parent)]
    runs += [logged(3, 0.8, parent=parent), logged(4, 0.95, "KILLED", parent)]
    frame = mlflow.search_runs([experiment])
    with pytest.raises(InputError, match="This MLflow table does not say"):
        uncurse.sweep(frame)
    frame.to_csv(tmp_path / "runs.csv", index=False)
    for source in (frame, tmp_path / "runs.csv"):
        result = uncurse.sweep(source, score="objective", minimize=False, n=500)
        assert (result.winner, result.tries) == (runs[2], 4)
        assert result.winner_params == {"rate": 0.001}
        assert result.history["trials"].to_dict() == {runs[0]: 1, runs[2]: 3}


def test_a_frame_that_ray_tune_wrote():
    """`benchmarks/sweep_ray.py` wrote it. Two trials report 0.99 and then crash or are stopped."""
    frame = pd.read_csv(Path(__file__).with_name("ray_tune_frame.csv"))
    whole = frame[frame["training_iteration"] == 4].set_index("trial_id")
    with pytest.raises(InputError, match=r"one of: accuracy, loss\."):
        uncurse.sweep(frame)
    result = uncurse.sweep(frame, score="accuracy", n=1000)
    assert result.winner == whole["accuracy"].idxmax()
    assert result.states == {"finished": 9, "pruned": 2}
    assert {"unlisted_trials", "direction_assumed"} <= {caveat.code for caveat in result.caveats}
    trusting = uncurse.sweep(frame, score="accuracy", short_trials="finished")
    planned = frame.assign(**{"config/epochs": frame["training_iteration"]})
    assert trusting.states == uncurse.sweep(planned, score="accuracy").states == {"finished": 11}


def test_ray_tunes_results_give_their_metric_mode_and_failures():
    """With the attributes of Ray's `ResultGrid` and `ExperimentAnalysis` that are read."""
    frame = pd.read_csv(Path(__file__).with_name("ray_tune_frame.csv"))
    crashed = [*frame["trial_id"][frame["training_iteration"] == 2], "silent"]
    trials = [
        SimpleNamespace(trial_id=name, status="ERROR" if name in crashed else "TERMINATED")
        for name in [*frame["trial_id"], "silent"]
    ]
    analysis = SimpleNamespace(
        dataframe=frame.copy,
        trials=trials,
        trial_dataframes={},
        default_metric="loss",
        default_mode="min",
    )
    for source in (analysis, SimpleNamespace(_experiment_analysis=analysis)):
        result = uncurse.sweep(source)
        assert (result.score, result.minimize) == ("loss", True)
        assert result.states == {"finished": 9, "failed": 2, "pruned": 1}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("named", [False, True])
def test_a_trial_that_breaks_a_constraint_cannot_win(named, tmp_path):
    if named and not hasattr(optuna.Trial, "set_constraint"):
        pytest.skip("This Optuna has no named constraints.")

    def bounded(trial):
        x = trial.suggest_float("x", 0, 1)
        if named:
            trial.set_constraint("small", x - 0.6)
        return x

    limits = None if named else lambda trial: (-1e-5, np.float64(trial.params["x"] - 0.6))
    sampler = optuna.samplers.TPESampler(seed=0, constraints_func=limits)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(bounded, n_trials=8)
    study.trials_dataframe().to_csv(tmp_path / "trials.csv")
    for source in (study, tmp_path / "trials.csv"):
        result = uncurse.sweep(source, minimize=False)
        assert result.winner == str(study.best_trial.number)
        assert result.states["infeasible"] == sum(each.value > 0.6 for each in study.trials) > 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [bool, np.bool_, int])
def test_a_constraint_may_be_a_lone_flag(kind, tmp_path):
    sampler = optuna.samplers.TPESampler(
        seed=0, constraints_func=lambda trial: (kind(trial.params["x"] > 0.6),)
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=8)
    study.trials_dataframe().to_csv(tmp_path / "trials.csv")
    for source in (study, tmp_path / "trials.csv"):
        assert uncurse.sweep(source, minimize=False).winner == str(study.best_trial.number)


def test_trials_with_scores_per_example_may_have_names():
    def report(trial, hits):
        trial.set_user_attr("correct", hits)
        trial.set_user_attr("name", f"m{trial.number}")

    study = with_lists(np.random.default_rng(0).random((5, 60)) < 0.7, report, direction="maximize")
    result = uncurse.sweep(study, score="correct", label="user_attrs_name")
    assert (result.kind, result.winner) == ("examples", f"m{study.best_trial.number}")


def with_lists(scores, report, **settings):
    def objective(trial):
        trial.suggest_float("x", 0, 1)
        if trial.number == 1:
            raise optuna.TrialPruned
        report(trial, scores[trial.number].tolist())
        return scores[trial.number].mean()

    study = optuna.create_study(**settings)
    study.optimize(objective, n_trials=len(scores))
    return study


def test_an_attribute_that_is_a_list_holds_examples_folds_or_seeds(tmp_path):
    hits = np.random.default_rng(0).random((5, 60)) < 0.3
    study = with_lists(
        hits,
        lambda trial, each: trial.set_user_attr("wrong", each),
        storage=f"sqlite:///{tmp_path}/a.db",
    )
    assert "scores_unused" in {caveat.code for caveat in uncurse.sweep(study).caveats}
    plain = uncurse.sweep(pd.DataFrame(hits.T).drop(columns=1), minimize=True).table
    for source in (
        study,
        tmp_path / "a.db",
        optuna.storages.RDBStorage(f"sqlite:///{tmp_path}/a.db"),
    ):
        result = uncurse.sweep(source, score="wrong")
        assert (result.kind, result.size, result.states["pruned"]) == ("examples", 60, 1)
        assert result.winner_params["x"] == pytest.approx(study.best_params["x"])
        np.testing.assert_allclose(result.table["estimate"].dropna(), plain["estimate"])
    for role in ("folds", "seeds"):
        result = uncurse.sweep(study, **{role: "wrong"})
        assert (result.kind, result.winner) == (role, str(study.best_trial.number))


@pytest.mark.filterwarnings("ignore")
def test_folds_that_optunas_own_tools_report_are_used():
    scores = np.random.default_rng(0).random((5, 4))
    study = with_lists(scores, report_cross_validation_scores)
    result = uncurse.sweep(study)
    assert (result.kind, result.size, result.minimize) == ("folds", 4, True)

    search = SimpleNamespace(study_=optuna.create_study())
    for row in np.delete(scores, 1, axis=0):
        splits = {f"split{at}_test_score": score for at, score in enumerate(row)}
        search.study_.add_trial(optuna.trial.create_trial(value=row.mean(), user_attrs=splits))
    np.testing.assert_allclose(uncurse.sweep(search).table["se"], result.table["se"].dropna())


@pytest.mark.parametrize("objective", ["Value", "speed"])
def test_the_download_of_optunas_dashboard(objective, tmp_path):
    (tmp_path / "study.csv").write_text(
        f"Number,State,{objective},Param depth,UserAttribute size\n"
        "0,COMPLETE,0.7,2,9\n1,PRUNED,0.9,3,9\n2,FAIL,,4,\n3,COMPLETE,0.8,5,9\n"
    )
    result = uncurse.sweep(tmp_path / "study.csv", minimize=False)
    assert (result.winner, result.winner_params, result.tries) == ("3", {"depth": 5}, 4)


def test_the_download_of_mlflows_page(tmp_path):
    """It lists the latest run first, and puts an apostrophe before a minus."""
    rows = [
        [
            "Start Time",
            "Duration",
            "Run ID",
            "Name",
            "Source Type",
            "Source Name",
            "User",
            "Status",
            "depth",
            "fit",
        ],
        ["2025-03-01 10:02:00", "1s", "c3", "owl", "LOCAL", "a.py", "me", "FINISHED", "4", "'-0.5"],
        ["2025-03-01 10:01:00", "1s", "b2", "elk", "LOCAL", "a.py", "me", "FAILED", "3", "0.9"],
        ["2025-03-01 10:00:00", "1s", "a1", "cod", "LOCAL", "a.py", "me", "FINISHED", "2", "'-0.7"],
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "runs.csv", index=False, header=False, quoting=1)
    with pytest.raises(InputError, match="one of: depth, fit"):
        uncurse.sweep(tmp_path / "runs.csv")
    result = uncurse.sweep(tmp_path / "runs.csv", score="fit", minimize=False)
    assert result.history["raw"].to_dict() == {"cod": -0.7, "owl": -0.5}


def nested_runs(*rows):
    columns = [
        "run_id",
        "tags.mlflow.parentRunId",
        "metrics.accuracy",
        "params.depth",
        "params.fold",
    ]
    return pd.DataFrame(rows, columns=columns).assign(status="FINISHED")


def test_mlflow_runs_that_are_folds_of_a_trial_are_no_trials():
    frame = nested_runs(
        ("search", None, 0.75, None, None),
        *(
            ("a", "search", 0.7, "1", None),
            ("a0", "a", 0.9, None, "0"),
            ("a1", "a", 0.5, None, "1"),
        ),
        *(("b", "search", 0.75, "2", None), ("b0", "b", 0.7, "2", "0"), ("b1", "b", 0.8, "2", "1")),
    )
    assert uncurse.sweep(frame).table["raw"].to_dict() == {"a": 0.7, "b": 0.75}


def test_what_other_tools_log_to_mlflow():
    frame = nested_runs(
        ("a", None, 0.1, "1", None), ("b", None, 0.3, "2", None), ("c", None, 0.2, "3", None)
    )
    tags = {"tags.state": ["PRUNED", "COMPLETE", "COMPLETE"], "tags.direction": "MINIMIZE"}
    from_optuna = frame.rename(columns={"metrics.accuracy": "metrics.value"}).assign(**tags)
    assert uncurse.sweep(from_optuna).winner == "c"
    marks = {"tags.mlflow.autologging": "sklearn", "metrics.mean_fit_time": 1.0}
    with pytest.raises(InputError, match="autologging keeps only the best five"):
        uncurse.sweep(frame.assign(**marks), score="accuracy")
    assert uncurse.sweep(frame.assign(**marks), score="accuracy", tries=40).tries == 40


def test_leaving_out_several_groups_overlaps_as_their_share():
    search = GridSearchCV(TREE, {"max_depth": [2]}, cv=LeavePGroupsOut(2))
    search.fit(X, Y, groups=np.arange(200) % 5)
    assert uncurse.sweep(search).table.equals(
        uncurse.sweep(search.cv_results_, test_share=0.4).table
    )


def test_results_that_were_sorted_saved_and_read_back_keep_their_names(tmp_path):
    grid = [
        {"max_depth": [1, 2, None], "class_weight": [None, "balanced", {0: 1, 1: 3}]},
        {"max_features": [0.5, "sqrt"]},
    ]
    search = GridSearchCV(TREE, grid, cv=10, refit=lambda results: 1).fit(X, Y)
    result = uncurse.sweep(search)
    assert result.winner == str(search.cv_results_["rank_test_score"].argmin())
    assert "chose trial 1" in repr(result)
    pd.DataFrame(search.cv_results_).sort_values("rank_test_score").to_csv(tmp_path / "a.csv")
    for source in (tmp_path / "a.csv", pd.read_csv(tmp_path / "a.csv")):
        raw = uncurse.sweep(source).table["raw"]
        np.testing.assert_allclose(raw[result.table.index], result.table["raw"])


@pytest.mark.parametrize("tool", ["optuna", "scikit-learn", "ray"])
def test_headers_are_known_in_any_case_and_with_spaces(tool):
    options = {"minimize": False}
    if tool == "optuna":
        frame = studied().trials_dataframe()
    elif tool == "ray":
        frame = pd.read_csv(Path(__file__).with_name("ray_tune_frame.csv"))
        options["score"] = "accuracy"
    else:
        frame = pd.DataFrame(GridSearchCV(TREE, {"max_depth": [1, 3]}).fit(X, Y).cv_results_)
    retyped = frame.rename(columns=lambda name: name.replace("_", " ").title())
    assert uncurse.sweep(retyped, **options).table.equals(uncurse.sweep(frame, **options).table)


def test_settings_survive_saving_and_list_the_contenders(tmp_path):
    study = studied()
    result = uncurse.sweep(study, se=0.05, out=tmp_path)
    assert result.settings["x"].tolist() == pytest.approx(
        [each.params["x"] for each in study.trials]
    )
    assert uncurse.load(tmp_path).to_dict() == result.to_dict()
    assert "settings</h2>" in (tmp_path / "report.html").read_text()
