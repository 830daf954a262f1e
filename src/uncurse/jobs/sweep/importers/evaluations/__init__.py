"""Evaluation logs as their tools write them, and plain tables with one file for each model."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uncurse import console
from uncurse.errors import InputError, check_limit, listing
from uncurse.jobs.sweep.importers import wandb
from uncurse.jobs.sweep.importers.evaluations import inspect_ai, lm_eval, promptfoo
from uncurse.jobs.sweep.importers.evaluations.joined import joined
from uncurse.jobs.sweep.importers.evaluations.samples import (
    ANY_OBJECT,
    Samples,
    decoded,
)
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.options import Options
from uncurse.jobs.sweep.rows import DATA_SET
from uncurse.tables import read_table
from uncurse.tables.limits import MAX_LINE_BYTES
from uncurse.tables.naming import called, is_id

_LOGS = (".eval", ".json", ".jsonl")
_TABLES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".table.json")
_MOST_FILES = 100_000
_START = 1 << 14
_INSPECT = re.compile(rb'"eval"\s*:\s*{.*"(run_id|task|model)"', re.DOTALL)
_PROMPTFOO = re.compile(rb'"evalId"\s*:|"results"\s*:\s*{\s*"(version|timestamp|prompts|results)"')


def open_logs(source: Any, options: Options) -> Log | None:
    given = source if isinstance(source, tuple) else (source,)
    if not all(isinstance(each, str | os.PathLike) for each in given):
        if len(given) > 1:
            raise InputError("Several sources must be files or folders. Join frames into one.")
        return None
    paths = [Path(each).expanduser() for each in given]
    is_lone_file = len(paths) == 1 and not paths[0].is_dir()
    if is_lone_file and (options.label or not paths[0].is_file()):
        return None
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    check_limit(str(paths[0]), len(files), _MOST_FILES, "files", "Name the folder of the logs.")
    runs, others = [], []
    with console.progress("Reading logs", len(files)) as advance:
        for file in files:
            try:
                found = _read_log(file, options)
            except OSError as error:
                raise InputError(f"{file} cannot be read: {error.strerror}.") from error
            runs += found
            others += [file] * (not found)
            advance(1)
    if runs:
        if stray := [file for file in others if file in paths and not _is_summary(file)]:
            raise InputError(f"{stray[0]} is no {runs[0].origin} log, as the other files are.")
        return joined(runs, options)
    if any(map(_is_summary, files)) and not (is_lone_file and options.score):
        raise InputError(
            f"{paths[0]} holds only the summary of an {lm_eval.ORIGIN} run. Run it with "
            "--log_samples, and pass the folder of its samples_*.jsonl."
        )
    if is_lone_file:
        return None
    tables = [file for file in files if file in paths or file.name.lower().endswith(_TABLES)]
    if not tables:
        cure = " Export the runs as CSV." * any(file.suffix == ".wandb" for file in files)
        raise InputError(f"{paths[0]} holds no evaluation log or table.{cure}")
    return joined([each for file in tables for each in _read_table(file, options)], options)


def recognise(log: Log) -> Log | None:
    runs = promptfoo.read_csv(Path(log.table.name), log.table, log.options)
    return joined(runs, log.options) if runs else None


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts):
            yield file


def _is_summary(path: Path) -> bool:
    return bool(re.fullmatch(r"results_\d{4}-\d\d-\d\dT.*\.json", path.name))


def _read_log(path: Path, options: Options) -> list[Samples]:
    """Nothing, unless the file starts as one of the tools' logs does."""
    if path.suffix.lower() == ".eval":
        return inspect_ai.read(path, options)
    if path.suffix.lower() not in _LOGS:
        return []
    with path.open("rb") as file:
        start = (
            file.readline(MAX_LINE_BYTES) if path.suffix.lower() == ".jsonl" else file.read(_START)
        )
    if path.suffix.lower() == ".json":
        if _INSPECT.search(start):
            return inspect_ai.read(path, options)
        return promptfoo.read(path, options) if _PROMPTFOO.search(start) else []
    try:
        first = decoded(start, ANY_OBJECT, path)
    except InputError:
        if path.name.startswith("samples_"):
            raise
        return []
    if lm_eval.is_sample(first):
        return lm_eval.read(path, first, options)
    return promptfoo.read(path, options) if promptfoo.is_result(first) else []


def _read_table(path: Path, options: Options) -> list[Samples]:
    """A row for each sample of one model, which the file is named for, or of those in `label`."""
    table = wandb.logged_table(path) or read_table(path, **options.reading)
    if runs := promptfoo.read_csv(path, table, options):
        return runs
    if options.truth:
        raise InputError("To score predictions, put those of all models in one table.")
    ids = _only(path, "id", options.id, [name for name in table.columns if is_id(name)])
    fields = [name for name in (options.cluster, options.group, options.time) if name]
    roles = [table.column(name) for name in (ids, options.repeat, *fields) if name]
    numbers = [name for name in table.columns if name not in roles and table.kind(name) == "number"]
    metric = _only(path, "score", options.score, numbers)
    models = table.labels(options.label, missing="refuse") if options.label else None
    questions = table.labels(ids, missing="refuse")
    for column in called(DATA_SET, table.columns):
        # Each data set may number its questions from the start.
        if column != table.column(ids):
            questions = questions + " of " + table.labels(column)
    found = []
    for model in [path.name.partition(".table.")[0]] if models is None else dict.fromkeys(models):
        rows = np.arange(len(table)) if models is None else np.flatnonzero(models == model)
        part = table.take(rows)
        name = model.removesuffix(path.suffix) if models is None else model
        found.append(
            Samples(
                *(path, "", name, path.resolve().parent if models is None else Path(), "", metric),
                questions[rows].tolist(),
                part.numbers(metric, missing="keep").tolist(),
                {name: part.labels(name, missing="refuse").tolist() for name in fields},
            )
        )
    return found


def _only(path: Path, option: str, given: str | None, columns: Sequence[str]) -> str:
    if given is None and len(columns) != 1:
        raise InputError(
            f"Each file is read as one model, with a row for each example. Name the column of "
            f"{path} that is its `{option}`{f', one of: {listing(columns)}' * bool(columns)}."
        )
    return given or columns[0]
