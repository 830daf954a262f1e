"""MLflow: the frame of `mlflow.search_runs`, or the CSV that its web page downloads."""

from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import listing
from uncurse.findings import Caveat
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.rows import is_sorted
from uncurse.tables.naming import mentions

_ORIGIN = "MLflow"
_PARENT = "tags.mlflow.parentRunId"
_AUTOLOGGED = "tags.mlflow.autologging"
_AUTOLOGGED_RUNS = 5
_PAGE = 100
_REPLICATE = r"\d*(fold|split|seed|random state)\d*"


def recognise(log: Log) -> Log | None:
    if not (log.has("run_id", "status") and log.starting("metrics.")):
        return None
    metrics = [name for name in log.starting("metrics.") if any(log.table.labels(name))]
    if log.has(_PARENT):
        parents = log.table.labels(_PARENT)
        if len(set(parents) - {""}) == 1:
            metrics = [name for name in metrics if any(log.table.labels(name)[parents != ""])]
        log = _one_level(log.scored(metrics, "metrics."))
    log = log.scored(metrics, "metrics.").completed(
        _ORIGIN,
        label="run_id",
        status="status",
        order="start_time" if log.has("start_time") else None,
        params=log.starting("params."),
    )
    if log.has(_AUTOLOGGED, "metrics.mean_fit_time"):
        cut = (
            "MLflow's autologging keeps only the best five candidates of a search, unless "
            "`max_tuning_runs` is set. The parent run's artifact cv_results.csv has them all, with "
            "their folds, and is the better thing to pass."
        )
        log = replace(log, cut=cut) if len(log.table) <= _AUTOLOGGED_RUNS else log
    if log.has("tags.state", "tags.direction"):
        # Optuna's callback ends the run of a pruned trial as FINISHED, with an early score.
        pruned = log.table.labels("tags.state") == "PRUNED"
        log = replace(log, states=np.where(pruned, "pruned", "finished").tolist())
        directions = set(log.table.labels("tags.direction")) - {""}
        if log.options.score in log.matching("metrics.value") and directions in (
            {"MINIMIZE"},
            {"MAXIMIZE"},
        ):
            log = log.directed("MINIMIZE" in directions)
    return log


def recognise_download(log: Log) -> Log | None:
    """Parameters, metrics and tags look alike there, so the score has to be named."""
    if not log.has("Run ID", "Name", "Source Type", "Status"):
        return None
    columns = log.table.columns
    own = columns[columns.index(log.table.column("Status")) + 1 :]
    log = log.scored(name for name in own if log.table.kind(name) == "number")
    names = set(log.table.labels("Name")) - {""}
    if len(log.table) % _PAGE == 0 and log.options.score:
        scores = log.table.numbers(log.options.score, missing="keep", infinite=True)
        if is_sorted(scores):
            cut = f"MLflow downloads only the runs that its page has loaded, {_PAGE} at a time."
            log = replace(log, cut=f"The rows are sorted by score, and {cut}")
    return log.completed(
        _ORIGIN,
        label="Name" if len(names) == len(log.table) else "Run ID",
        status="Status",
        order="Start Time" if log.has("Start Time") else None,
    )


def _one_level(log: Log) -> Log:
    """Of nested runs, those that are trials: not the search around them, nor their folds.

    A run that holds the search often logs its best child's score, and would tie with it.
    """
    table = log.table
    runs, parents = table.labels("run_id"), table.labels(_PARENT)
    columns = table.select(log.options.folds or log.options.seeds or log.options.score or ())
    scores = table.matrix(columns, missing="keep", infinite=True).mean(axis=1)
    varied = [
        table.labels(name) for name in log.starting("params.") if not mentions(_REPLICATE, name)
    ]
    children = pd.Series(parents).groupby(parents).indices
    holds = np.isin(runs, parents)
    wholes = []
    for row in np.flatnonzero(holds & ~np.isnan(scores)):
        inner = children[runs[row]]
        alike = all(len(set(values[inner])) == 1 for values in varied)
        known = scores[inner][~np.isnan(scores[inner])]
        is_mean = alike and np.isclose(known.sum(), scores[row] * len(known), rtol=1e-3)
        if (is_mean or not len(known)) and not holds[inner].any():
            wholes.append(runs[row])
    left_out = (holds & ~np.isin(runs, wholes)) | np.isin(parents, wholes)
    if not left_out.any():
        return log
    message = (
        "Runs that hold a search, or that are a fold or seed of a trial, were left out: "
        f"{listing(runs[left_out], 3)}."
    )
    return replace(log, table=table.take(~left_out)).completed(
        _ORIGIN, Caveat("parent_runs", message)
    )
