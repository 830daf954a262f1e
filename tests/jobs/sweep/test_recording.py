import numpy as np
import optuna
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, RepeatedKFold

import uncurse
from uncurse import InputError

optuna.logging.set_verbosity(optuna.logging.ERROR)
X, Y = make_classification(103, 6, flip_y=0.2, random_state=0)


def searched(objective, trials, callback, **where):
    sampler = optuna.samplers.RandomSampler(0)
    study = optuna.create_study(direction="maximize", sampler=sampler, **where)
    study.optimize(objective, trials, callbacks=[callback])
    return study


def hits(rate):
    def objective(trial):
        rng = np.random.default_rng(trial.number)
        return uncurse.per_example(trial, rng.random(400) < rate(trial.number))

    return objective


def test_a_search_among_equals_is_told_to_stop(capsys):
    callback = uncurse.OptunaCallback(stop=True)
    study = searched(hits(lambda _: 0.8), 300, callback)
    assert len(study.trials) < 200
    assert callback.only_luck
    assert capsys.readouterr().err.count("added only luck") == 1
    assert (uncurse.sweep(study).kind, callback.result.size) == ("examples", 400)


def test_a_search_that_still_gains_goes_on(capsys):
    callback = uncurse.OptunaCallback(stop=True)
    assert len(searched(hits(lambda number: 0.3 + number / 150), 70, callback).trials) == 70
    assert not capsys.readouterr().err


def test_a_creep_in_the_last_digits_is_no_gain():
    callback = uncurse.OptunaCallback(stop=True, n=500)
    assert len(searched(lambda trial: 0.8 + trial.number / 1e6, 70, callback).trials) == 50


def test_a_guess_stops_no_search_and_neither_does_a_refusal(capsys):
    for value, said in ((0.8, "cannot tell luck"), (float("inf"), "cannot judge")):
        study = searched(lambda _, value=value: value, 55, uncurse.OptunaCallback(stop=True))
        assert (len(study.trials), capsys.readouterr().err.count(said)) == (55, 1)
    with pytest.raises((InputError, TypeError), match="nn"):
        uncurse.OptunaCallback(nn=500)


def test_scores_per_example_survive_a_storage(tmp_path):
    url = f"sqlite:///{tmp_path}/study.db"
    study = searched(hits(lambda _: 0.8), 3, uncurse.OptunaCallback(), storage=url)
    assert uncurse.sweep(url).table.equals(uncurse.sweep(study).table)
    with pytest.raises(InputError, match=r"shape \(2, 2\)"):
        uncurse.per_example(study.ask(), np.eye(2))


@pytest.mark.parametrize(
    "scoring",
    [
        *(None, "balanced_accuracy", "f1", "f1_macro", "roc_auc", "neg_log_loss"),
        *("neg_brier_score", "r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"),
    ],
)
def test_a_fitted_search_is_as_an_ordinary_fit_leaves_it(scoring):
    regresses = scoring == "r2" or str(scoring).endswith("error")
    model, name = (Ridge(), "alpha") if regresses else (LogisticRegression(), "C")
    search = GridSearchCV(model, {name: [0.01, 30]}, scoring=scoring, cv=3)
    plain, fitted = clone(search).fit(X, Y), uncurse.fit_search(search, X, Y)
    assert fitted.cv_results_.keys() == plain.cv_results_.keys()
    assert (fitted.score(X, Y), fitted.scoring, fitted.cv) == (plain.score(X, Y), scoring, 3)
    result = uncurse.sweep(fitted, resamples=200)
    assert (result.kind, result.size) == ("examples", 103)
    assert result.table["raw"].tolist() == pytest.approx(plain.cv_results_["mean_test_score"])
    assert result.winner_params == plain.best_params_
    independent = fitted.example_scores_.std(axis=1) / np.sqrt(103)
    assert result.table["se"].tolist() == pytest.approx(np.sqrt(2.5) * independent, rel=0.2)


@pytest.mark.filterwarnings("ignore")
def test_repeats_groups_and_failures_of_a_search():
    search = GridSearchCV(LogisticRegression(), {"C": [-1, 0.01, 1]}, refit=False)
    repeated = uncurse.fit_search(
        search.set_params(cv=RepeatedKFold(n_splits=2, n_repeats=2)), X, Y
    )
    result = uncurse.sweep(repeated, resamples=200)
    assert (result.size, result.states["failed"]) == (103, 1)
    assert result.winner == str(repeated.best_index_)
    grouped = uncurse.fit_search(
        search.set_params(cv=GroupKFold(3)), X, Y, groups=np.arange(103) % 9
    )
    assert "only 9 independent" in repr(uncurse.sweep(grouped, resamples=200))
    search.set_params(cv=3).fit(X[:60], Y[:60])
    assert uncurse.sweep(search).kind == "folds"
