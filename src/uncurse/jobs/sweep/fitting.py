"""Fit a scikit-learn search so that it keeps every candidate's score on every example."""

import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uncurse.errors import InputError, listing
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.search import metrics

_SCORINGS = (
    *("accuracy", "balanced_accuracy", "f1", "f1_macro", "roc_auc", "neg_log_loss"),
    *("neg_brier_score", "r2", "neg_mean_squared_error", "neg_root_mean_squared_error"),
    "neg_mean_absolute_error",
)


def fit_search(search: Any, x: Any, y: Any, **params: Any) -> Any:
    """Fit a search as `search.fit` does, and keep its scores per example for `sweep`.

    Nothing is trained twice, and `n_jobs` works as before.

    Args:
        search: A `GridSearchCV` or `RandomizedSearchCV`, with one `scoring` that is given by name.
        x: The features.
        y: The outcome.
        **params: Passed to `search.fit`. Examples that share one of `groups` are resampled
            together.

    Returns:
        The search, fitted. Its `example_scores_` has a row per candidate and a column per example
        that was held out, and `example_groups_` has each one's group, or is None.

    Examples:
        >>> import uncurse
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.model_selection import GridSearchCV
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 2, 3]})
        >>> uncurse.sweep(uncurse.fit_search(search, *load_iris(return_X_y=True))).kind
        'examples'
    """
    from sklearn.base import is_classifier
    from sklearn.metrics import check_scoring
    from sklearn.model_selection import check_cv

    classifies = is_classifier(search.estimator)
    scoring = search.scoring or ("accuracy" if classifies else "r2")
    if hasattr(search, "factor") or scoring not in _SCORINGS or "sample_weight" in params:
        raise InputError(
            "Scores per example need a grid or randomized search without weights, whose `scoring` "
            f"is one of: {listing(_SCORINGS, 20)}. Fit this one as usual, and `sweep` will use its "
            "folds."
        )
    groups = params.pop("groups", None)
    splits = list(check_cv(search.cv, y, classifier=classifies).split(x, y, groups))
    own = {name: getattr(search, name) for name in ("scoring", "refit", "cv")}
    scorer = check_scoring(search.estimator, search.scoring)
    with tempfile.TemporaryDirectory() as folder:
        search.scoring, search.cv = _Recorder(scorer, scoring, Path(folder)), splits
        search.refit = "score" if own["refit"] is True else own["refit"]
        try:
            search.fit(x, y, **params)
        finally:
            search.set_params(**own)
        search.example_scores_, held_out = _gathered(search.cv_results_, splits, Path(folder))
    search.example_groups_ = None
    if groups is not None:
        search.example_groups_ = np.unique(np.asarray(groups)[held_out], return_inverse=True)[1]
    # The search is left as an ordinary fit would have left it.
    results = search.cv_results_
    search.cv_results_ = {key: each for key, each in results.items() if not key.endswith("_file")}
    search.scorer_, search.multimetric_ = scorer, False
    if not search.refit:
        search.best_index_ = best = int(results["rank_test_score"].argmin())
        search.best_score_ = results["mean_test_score"][best]
        search.best_params_ = results["params"][best]
    return search


@dataclass(frozen=True)
class _Recorder:
    """A scorer may run in another process and can return only numbers. So it saves its values in
    a file, and returns the file's number as a second score."""

    scorer: Any
    scoring: str
    folder: Path

    def __call__(self, estimator: Any, x: Any, y: Any) -> dict[str, float]:
        score, number = self.scorer(estimator, x, y), uuid.uuid4().int % 2**52
        if np.isfinite(score):
            values = _values(self.scoring, estimator, x, np.ravel(y))
            if not np.isclose(values.mean(), score, rtol=1e-3, atol=1e-6):
                raise InputError(
                    f"This estimator's own score is not {self.scoring}. Set `scoring`."
                )
            np.save(self.folder / f"{number}.npy", values)
        return {"score": score, "file": float(number)}


def _values(scoring: str, estimator: Any, x: Any, y: Any) -> Floats:
    """A value for each example, whose mean is the score. Higher is better."""
    if scoring == "r2" or scoring.endswith("_error"):
        errors = np.ravel(estimator.predict(x)).astype(np.float64) - y
        if scoring == "r2":
            return metrics.r2_values(errors**2, y.astype(np.float64))
        if "root" in scoring:
            return -metrics.root_values(errors**2)
        return np.asarray(-(errors**2 if "squared" in scoring else np.abs(errors)))
    classes = estimator.classes_
    if scoring == "roc_auc":
        if hasattr(estimator, "decision_function"):
            return metrics.auc_values(estimator.decision_function(x), y == classes[1])
        return metrics.auc_values(estimator.predict_proba(x)[:, 1], y == classes[1])
    if scoring in ("neg_log_loss", "neg_brier_score"):
        chances, is_true = estimator.predict_proba(x), y[:, None] == classes
        if scoring == "neg_brier_score":
            return np.asarray(-((chances - is_true) ** 2).sum(axis=1) / (1 + (len(classes) == 2)))
        least = np.finfo(chances.dtype).eps
        return np.asarray(np.log(np.maximum((chances * is_true).sum(axis=1), least)), np.float64)
    labels, codes = np.unique(np.append(y, estimator.predict(x)), return_inverse=True)
    truth, predicted = np.split(codes, 2)
    if scoring.startswith("f1"):
        if scoring == "f1" and 1 not in labels:
            return np.zeros(len(y))
        positive = int(np.argmax(labels == 1)) if scoring == "f1" else None
        return metrics.f1_values(predicted, truth, positive)
    right = predicted == truth
    return (
        right.astype(np.float64) if scoring == "accuracy" else metrics.balanced_values(right, truth)
    )


def _gathered(results: dict[str, Any], splits: list[Any], folder: Path) -> tuple[Floats, Ints]:
    """Scores (candidates, examples), and those examples' rows. A failed candidate's are NaN."""
    rows, example = np.unique(np.concatenate([test for _, test in splits]), return_inverse=True)
    means = results["mean_test_score"]
    scores = np.full((len(means), len(rows)), np.nan)
    for candidate in np.flatnonzero(np.isfinite(means)):
        numbers = (int(results[f"split{at}_test_file"][candidate]) for at in range(len(splits)))
        values = np.concatenate([np.load(folder / f"{number}.npy") for number in numbers])
        # An example that several splits held out is still one example.
        own = np.bincount(example, values) / np.bincount(example)
        # The search weighs uneven folds equally, and its winner must stay the winner.
        shift = means[candidate] - own.mean()
        scores[candidate] = own + shift * (abs(shift) > 1e-12)
    return scores, rows
