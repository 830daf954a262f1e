"""scikit-learn: a fitted search, its `cv_results_`, or a table made from them."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.options import Options
from uncurse.stats.arrays import Floats
from uncurse.tables import read_table
from uncurse.tables.text import folded

_ORIGIN = "scikit-learn"
_MEAN = "mean_test_"
_SAVED_INDEX = ("column_1", "Unnamed: 0")
"""The nameless column in which pandas saves each candidate's position, and reads it back."""


def recognise(log: Log) -> Log | None:
    if not (log.starting(_MEAN) and log.starting("param_", "split0_test_", "rank_test_")):
        return None
    if folded(str(log.options.se)).startswith("std_test_"):
        raise InputError(
            f"'{log.options.se}' is the spread of the folds and no standard error. Leave `se` out "
            "and keep the split columns, from which the error is worked out."
        )
    log = log.scored(log.starting(_MEAN), _MEAN).completed(_ORIGIN, params=log.starting("param_"))
    if index := next(filter(log.has, _SAVED_INDEX), None):
        log = log.completed(_ORIGIN, label=index, order=index)
    elif log.is_file:
        log = replace(log, names=list(map(str, range(len(log.table)))))
    score = folded(log.options.score or "")
    if not score.startswith(_MEAN):
        return log
    if log.has("iter", "n_resources"):
        log = _last_rounds(log)
    # Every scorer is signed so that higher is better.
    log = log.directed(minimize=False)
    return log.completed(_ORIGIN, folds=log.splits("", score.removeprefix(_MEAN)))


def open_search(source: Any, options: Options) -> Log | None:
    if isinstance(source, Mapping) and "params" in source:
        return recognise(_in_order(source, options))
    if not all(hasattr(source, name) for name in ("estimator", "cv", "refit")):
        return None
    if not hasattr(source, "cv_results_"):
        raise InputError(f"This {type(source).__name__} has no `cv_results_`. Fit it first.")
    log = _in_order(source.cv_results_, options)
    recorded = _example_scores(source)
    if recorded is not None and not any(map(options.given, ("score", "folds", "seeds", "n", "se"))):
        # Resampling examples misses that each fold's model was trained on the other folds. With a
        # share t held out, Nadeau and Bengio's variance is (t + t / (1 - t)) / t times as large.
        share = options.test_share or _test_share(source.cv, source.n_splits_) or 0.2
        widening = (1 + 1 / (1 - share)) ** 0.5 if source.n_splits_ > 1 else 1.0
        log = replace(log, examples=recorded, clusters=source.example_groups_, widening=widening)
        log = log.completed(_ORIGIN, score="mean_test_score", params=log.starting("param_"))
        return log.directed(minimize=False)
    if isinstance(source.refit, str) and log.has(_MEAN + source.refit):
        log = log.completed(_ORIGIN, score=_MEAN + source.refit)
    known = recognise(log)
    if known is None or not known.options.folds:
        return known
    if callable(source.refit):
        message = (
            f"The search's own `refit` rule chose trial {source.best_index_}. The winner here is "
            "the trial with the best score; that one's estimate is in the table."
        )
        known = known.completed(_ORIGIN, Caveat("refit_rule", message))
    return known.completed(_ORIGIN, test_share=_test_share(source.cv, source.n_splits_))


def _example_scores(search: Any) -> Floats | None:
    """What `fit_search` kept, unless an ordinary fit has replaced the results since."""
    scores = getattr(search, "example_scores_", None)
    if scores is None:
        return None
    means = search.cv_results_.get("mean_test_score", ())
    is_current = len(means) == len(scores) and np.allclose(
        means, scores.mean(axis=1), equal_nan=True
    )
    return scores if is_current else None


def _in_order(results: Mapping[str, Any], options: Options) -> Log:
    """Without `params`, which repeats the `param_` columns."""
    frame = pd.DataFrame({name: values for name, values in results.items() if name != "params"})
    return Log(read_table(frame), options, sequence=np.arange(len(frame)))


def _test_share(cv: Any, splits: int) -> float | None:
    """The share of the examples that a split holds out, where the splitter tells."""
    if isinstance(cv, list | tuple):
        return float(np.mean([len(test) / (len(train) + len(test)) for train, test in cv]))
    if left_out := getattr(cv, "p", None) or getattr(cv, "n_groups", None):
        units = next(n for n in itertools.count(left_out + 1) if math.comb(n, left_out) >= splits)
        return float(left_out / units)
    if not hasattr(cv, "train_size"):
        return float(getattr(cv, "n_repeats", 1) / splits)
    test, train = cv.test_size, cv.train_size
    if test is None and train is None:
        return float(cv._default_test_size)
    if type(test) is type(train):
        return float(test / (test + train))
    if isinstance(test, float) and train is None:
        return test
    return 1 - train if isinstance(train, float) and test is None else None


def _last_rounds(log: Log) -> Log:
    """Successive halving lists a candidate once a round. Those that it dropped were pruned."""
    table = log.table
    rounds = table.numbers("iter")
    searched = [name for name in log.starting("param_") if not _is_resource(log, name)]
    settings = pd.DataFrame({name: table.labels(name) for name in searched}, range(len(table)))
    # A sampled search can draw one setting twice, so copies within a round are told apart.
    settings["copy"] = settings.assign(round=rounds).groupby([*searched, "round"]).cumcount()
    by_round = np.argsort(rounds, kind="stable")
    kept = np.sort(by_round[~settings.iloc[by_round].duplicated(keep="last")])
    states = np.where(rounds == rounds.max(), "finished", "pruned")[kept]
    return replace(log.take(kept), states=states.tolist())


def _is_resource(log: Log, column: str) -> bool:
    """Whether a parameter is the budget that grows from round to round."""
    return log.table.kind(column) == "number" and np.array_equal(
        log.table.numbers(column, missing="keep"), log.table.numbers("n_resources")
    )
