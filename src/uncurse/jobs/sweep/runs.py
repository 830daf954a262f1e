"""Read trials that have one score each, or one per fold or seed, with their states and settings."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uncurse.common.labels import naming_column
from uncurse.errors import InputError, check_limit, listing
from uncurse.findings import Caveat
from uncurse.jobs.sweep import layouts, suspects
from uncurse.jobs.sweep.direction import direction
from uncurse.jobs.sweep.evidence import DIVERGED, Trials
from uncurse.jobs.sweep.importers import Log
from uncurse.jobs.sweep.rows import check_trials, row_names, search_order
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables import Table
from uncurse.tables.naming import is_called

_STATES = {
    "finished": "complete completed finished success succeeded done ok terminated true 1",
    "pruned": "pruned stopped early_stopped early-stopped killed cancelled canceled abandoned "
    "preempted",
    "failed": "fail failed failure error errored crashed oom timeout diverged false 0",
    "running": "running waiting scheduled pending queued paused",
}
_STATE_OF = {word: state for state, words in _STATES.items() for word in words.split()}
_SEED = r"(.*[^a-z])?(seed|random state)"
_PREFIX = re.compile(r"^(params?[_. ]|config[/.])", re.IGNORECASE)
_MOST_VALUES = 50_000_000


@dataclass(frozen=True)
class Runs:
    trials: Trials
    values: Floats
    """(folds or seeds, trials); one row for single scores."""
    folds: int
    """How many folds make one cross-validation; 0 for seeds and single scores."""
    table: Table
    rows: Ints | None
    """Each trial's row in the table, unless trials are its columns."""
    caveats: list[Caveat]
    settings: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """(trials, hyperparameters): numbers, or codes of categories."""
    is_ordered: Bools = field(default_factory=lambda: np.empty(0, dtype=bool))
    is_seed: Bools = field(default_factory=lambda: np.empty(0, dtype=bool))

    @property
    def kind(self) -> str:
        return "folds" if self.folds else "seeds"

    def per_trial(self, given: float | str, low: float) -> Floats:
        """A number, or a column's, for each trial with a score."""
        if not isinstance(given, str):
            return np.full(self.trials.scored.sum(), float(given))
        if self.rows is None:
            raise InputError(f"With a column per trial, give a number and not '{given}'.")
        return self.table.take(self.rows[self.trials.scored]).numbers(given, low=low)


def read_rows(log: Log) -> Runs:
    """A row per trial."""
    table, options = log.table, log.options
    check_trials(table, len(table))
    if len(options.folds) == 1 and options.folds[0].isdigit() and not log.has(*options.folds):
        raise InputError(
            "Here `folds` names the columns of each fold's score, such as 'fold_*'. For a mean "
            "over folds, name it with `score` and give the number of all examples as `n`."
        )
    columns = table.select(options.folds or options.seeds) or [table.column(options.score or "")]
    columns.sort(key=str.casefold)
    check_limit(table.name, len(table) * len(columns), _MOST_VALUES, "scores", "Log fewer folds.")
    label = options.label or options.id
    if not log.origin:
        label = label or _naming_column(log, columns)
    names, caveats = row_names(table, label)
    if label is None and log.names:
        names = list(log.names)
    values = table.matrix(columns, missing="keep", infinite=True).T
    rows = np.arange(len(table))
    runs = _runs(log, names, values, columns, len(columns) if options.folds else 0, rows, caveats)
    places = search_order(table, options.order)
    places = log.sequence if places is None else places
    sequence = None if places is None else np.argsort(places, kind="stable")
    return _with_settings(log, replace(runs, trials=replace(runs.trials, sequence=sequence)))


def _naming_column(log: Log, scores: list[str]) -> str | None:
    """Text only: a column of whole numbers is as likely a hyperparameter as an id."""
    taken = [*scores, log.options.group, _status_column(log), *log.table.select(log.options.params)]
    column = naming_column(log.table, taken, repeats=True)
    return column if column and log.table.kind(column) == "text" else None


def read_units(log: Log) -> Runs:
    """A row per fold or seed: wide, or long with a row for each trial too."""
    table, options = log.table, log.options
    units = [name for name in (options.fold, options.repeat) if name is not None]
    if options.score is None:
        layout, rows = layouts.wide(table, options), None
    elif options.label is None:
        raise InputError("A long table needs `label`, the column that names each row's trial.")
    else:
        layout = layouts.long(table, options.label, units, options.score)
        rows = np.array([each[-1] for each in layout.rows])
    cure = "Number the folds or seeds of every trial alike, from 1."
    check_limit(table.name, layout.count * len(layout.names), _MOST_VALUES, "scores", cure)
    read = layout.reader(lambda name: table.numbers(name, missing="keep", infinite=True))
    values = np.column_stack([read(trial) for trial in range(len(layout.names))])
    folds = len(table.categories(options.fold)[0]) if options.fold else 0
    if folds == 1:
        raise InputError(f"{table.place(options.fold or '')} holds only one fold.")
    return _runs(log, layout.names, values, layout.columns, folds, rows, list(layout.caveats))


def _runs(
    log: Log,
    names: list[str],
    values: Floats,
    columns: list[str],
    folds: int,
    rows: Ints | None,
    caveats: list[Caveat],
) -> Runs:
    score = log.options.score
    minimize, assumed = direction(log, [score] if score else columns)
    known = (np.abs(values) < DIVERGED) & ~np.isin(values, log.options.penalty)
    # A mean over some of the folds cannot be compared with one over all; seeds are exchangeable.
    whole = (
        known.all(axis=0) if folds else known.any(axis=0) & (known | np.isnan(values)).all(axis=0)
    )
    states = np.full(len(names), "finished", dtype=object)
    if rows is not None:
        states = _states(log)[rows]
    states[~whole & (states == "finished")] = "failed"
    values = np.where(known, values, np.nan)
    totals = np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1)

    def place(trial: int, replicate: int = 0) -> str:
        if rows is None:
            return log.table.place(columns[trial], replicate)
        if len(columns) == len(values):
            return log.table.place(columns[replicate], int(rows[trial]))
        return f"{log.table.place(columns[0])}, trial '{names[trial]}'"

    if not log.options.as_written:
        if rows is not None:
            suspects.refuse_data_sets(log)
        name, done = score or columns[0], states == "finished"
        penalised = suspects.penalties(np.where(done, totals, np.nan), name, minimize, place)
        penalised &= ~np.isin(names, [log.options.baseline or "", log.options.candidate or ""])
        if penalised.any():
            states[penalised] = "failed"
            caveats.append(suspects.penalty_caveat(totals[penalised], np.array(names)[penalised]))
        suspects.refuse_scales(np.where(done & ~penalised, values, np.nan), name, minimize, place)
    raw = np.where(states == "finished", totals, np.nan)
    trials = Trials(names, raw, states.tolist(), minimize, score or "score")
    if (fewer := trials.scored & ~known.all(axis=0)).any():
        message = "Some trials lack a seed. Their scores are means of the rest, with wider errors."
        caveats.append(Caveat("seeds_missing", message, tuple(np.array(names)[fewer].tolist())))
    return Runs(trials, values, folds, log.table, rows, caveats + assumed)


def _status_column(log: Log) -> str | None:
    """The one named, or one that is called so and marks some trial as finished."""
    if log.options.status is not None:
        return log.table.column(log.options.status)
    for name in log.table.columns:
        called = name.casefold() in ("state", "status") and log.table.kind(name) == "text"
        if called and any(_state(word) == "finished" for word in log.table.categories(name)[0]):
            return name
    return None


def _state(word: str) -> str | None:
    return _STATE_OF.get(word.casefold().removeprefix("trialstate.").replace(" ", "_"))


def _states(log: Log) -> NDArray[np.object_]:
    column = _status_column(log)
    known = np.array(log.states or ["finished"] * len(log.table), dtype=object)
    if column is None:
        return known
    words, codes = log.table.categories(column, missing="refuse")
    states = [_state(word) for word in words]
    if None in states:
        unknown = states.index(None)
        raise InputError(
            f"{log.table.place(column, int(np.argmax(codes == unknown)))}: '{words[unknown]}' is "
            f"not a known state. Write one of: {listing(_STATES)}."
        )
    written = np.array(states, dtype=object)[codes]
    return np.where(written == "finished", known, written)


def _with_settings(log: Log, runs: Runs) -> Runs:
    table, columns = log.table, log.table.select(log.options.params)
    ordered = np.array([table.kind(name) == "number" for name in columns], dtype=bool)
    settings = np.empty((len(table), len(columns)))
    shown: dict[str, Any] = {}
    for at, name in enumerate(columns):
        words, codes = table.categories(name)
        numbers = _as_numbers(words) if ordered[at] else None
        # A setting that a trial does not use, or such as "None", ranks below the numbers.
        ranks = np.arange(len(words)) if numbers is None else np.argsort(np.argsort(numbers))
        settings[:, at] = ranks[codes]
        values = words if numbers is None else list(map(_number_or_word, numbers.tolist(), words))
        shown[_PREFIX.sub("", name)] = np.array(values, dtype=object)[codes]
    seeds = np.array([is_called(_SEED, name) for name in columns], dtype=bool)
    trials = replace(runs.trials, settings=shown)
    return replace(runs, trials=trials, settings=settings, is_ordered=ordered, is_seed=seeds)


def _number_or_word(number: float, word: str) -> float | str:
    if not np.isfinite(number):
        return word
    return int(number) if number.is_integer() else number


def _as_numbers(words: tuple[str, ...]) -> Floats:
    numbers = pd.to_numeric(pd.Series(words).str.replace(",", "."), errors="coerce")
    return np.asarray(numbers.fillna(-np.inf), dtype=np.float64)
