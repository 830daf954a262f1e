"""Optuna: a study, a storage, the frame of a study's trials, or its dashboard's download."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.jobs.sweep.callback import EXAMPLES
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.importers.optuna_storage import is_storage, stored_study
from uncurse.jobs.sweep.options import Options
from uncurse.tables import read_table

_ORIGIN = "Optuna"
_USER = "user_attrs_"
_PREFIXES = ("value_", "values_", _USER, "objective_", "userattribute_")
_CONSTRAINTS = "system_attrs_constraints"
_REPORTED_FOLDS = "system_attrs_terminator:cv_scores"


def recognise(log: Log) -> Log | None:
    """The frame holds no direction."""
    if not (log.has("number", "state") and _objectives(log)):
        return None
    return _described(log)


def open_study(source: Any, options: Options) -> Log | None:
    if is_storage(source):
        with stored_study(source, options.study) as study:
            return _from_study(study, options)
    # `OptunaSearchCV` keeps its study there.
    study = getattr(source, "study_", source)
    return _from_study(study, options) if hasattr(study, "trials_dataframe") else None


def _objectives(log: Log) -> list[str]:
    """In the dashboard's download they follow the state, under any name."""
    columns, params = log.table.columns, log.starting("param_")
    if params and columns[:2] == ("Number", "State"):
        return list(columns[2 : columns.index(params[0])])
    return list(log.matching(r"values?(_.*)?"))


def _described(log: Log) -> Log:
    if _is_open(log.options) and len(_objectives(log)) == 1:
        log = log.completed(_ORIGIN, folds=log.splits(_USER))
    log = log.scored(_objectives(log), *_PREFIXES).completed(
        _ORIGIN,
        label="number",
        order="number",
        status="state",
        params=log.starting("params_", "param_"),
    )
    broken = np.zeros(len(log.table), dtype=bool)
    for name in log.starting(_CONSTRAINTS):
        # As text, since a table would read "(1,)" as an accountant's negative number.
        broken |= list(map(_is_broken, log.table.labels(name)))
    return replace(log, states=np.where(broken, "infeasible", "finished").tolist())


def _is_open(options: Options) -> bool:
    """Whether the user has left it to us where the noise is measured."""
    return not any(map(options.given, ("score", "folds", "seeds", "n", "se")))


def _is_broken(constraints: str) -> bool:
    """From a list as Python prints it. A constraint holds if it is at most zero."""
    numbers = re.findall(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)", constraints)
    return "true" in constraints.casefold() or not all(float(number) <= 0 for number in numbers)


def _from_study(study: Any, options: Options) -> Log:
    frame = study.trials_dataframe(
        attrs=("number", "value", "params", "user_attrs", "system_attrs", "state")
    )
    if frame.empty:
        raise InputError(f"The Optuna study '{study.study_name}' has no trials.")
    if len(study.directions) == 1:
        objectives = [str(frame.columns[1])]
    else:
        names = study.metric_names or range(len(study.directions))
        objectives = [f"values_{name}" for name in names]
    log = _described(_unpacked(frame, objectives, options))
    used = log.table.select(log.options.folds or log.options.seeds or log.options.score or ())
    scores = log.table.matrix(used, missing="keep", infinite=True).mean(axis=1)
    directions = dict(zip(objectives, study.directions, strict=True))
    agreeing = (name for name in objectives if _agrees(frame, name, scores))
    name = used[0] if used[0] in directions else next(agreeing, None)
    if name is None:
        return log
    return log.completed(_ORIGIN, score=name).directed(directions[name].name == "MINIMIZE")


def _agrees(frame: pd.DataFrame, objective: str, scores: Any) -> bool:
    """Whether these scores are the objective, in every trial that finished."""
    done = (frame["state"] == "COMPLETE").to_numpy()
    values = frame[objective].to_numpy(np.float64, na_value=np.nan)
    return bool(done.any()) and np.allclose(values[done], scores[done], rtol=1e-5, atol=0)


def _unpacked(frame: pd.DataFrame, objectives: list[str], options: Options) -> Log:
    """With an attribute that is a list spread over folds or seeds, or taken as the examples."""
    lists = {
        name: _as_rows(frame[name])
        for name in frame.columns
        if name.startswith((_USER, _REPORTED_FOLDS)) and frame[name].map(_is_scores).any()
    }
    behind = [
        name
        for name, rows in lists.items()
        if any(_agrees(frame, each, rows.mean(axis=1).to_numpy()) for each in objectives)
    ]
    if _USER + EXAMPLES in behind and _is_open(options):
        options = replace(options, score=_USER + EXAMPLES)
    if _is_open(options) and _REPORTED_FOLDS in behind and len(objectives) == 1:
        options = replace(options, folds=(_REPORTED_FOLDS,))
    for role in ("folds", "seeds", "score"):
        given = [options.score] if role == "score" else getattr(options, role)
        name = next((n for n in lists if {n, n.removeprefix(_USER)} & set(given)), None)
        if name is None:
            continue
        rows = lists[name].add_prefix(f"{name}_")
        if role != "score":
            spread: dict[str, Any] = {role: tuple(rows.columns)}
            return Log(read_table(frame.join(rows)), replace(options, **spread))
        means = frame.assign(**{name: rows.mean(axis=1, skipna=False)})
        return Log(read_table(means), options, examples=rows.to_numpy())
    behind = behind or [name for name in lists if name == _USER + EXAMPLES]
    caveats = [
        Caveat(
            "scores_unused",
            f"The attribute '{name.removeprefix(_USER)}' holds each trial's scores. For a surer "
            "answer, name that with `score` if it is by example, or with `folds` or `seeds`.",
        )
        for name in behind[:1]
        if name.startswith(_USER) and not (options.folds or options.seeds)
    ]
    return Log(read_table(frame), options, caveats=tuple(caveats))


def _is_scores(cell: Any) -> bool:
    """An attribute in memory is whatever was set, and one from a storage is JSON."""
    if not isinstance(cell, list | tuple | np.ndarray):
        return False
    numbers = int | float | np.number | np.bool_
    return len(cell) > 1 and all(issubclass(kind, numbers) for kind in set(map(type, cell)))


def _as_rows(cells: "pd.Series[Any]") -> pd.DataFrame:
    """A row of scores per trial. A list that was cut short ends in gaps."""
    rows = [np.asarray(cell if _is_scores(cell) else (), np.float64) for cell in cells]
    values = np.full((len(rows), max(map(len, rows))), np.nan)
    for padded, row in zip(values, rows, strict=True):
        padded[: len(row)] = row
    return pd.DataFrame(values)
