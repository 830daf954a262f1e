"""MLflow: the frame of `mlflow.search_runs`, which holds no direction."""

from dataclasses import replace

import numpy as np

from uncurse.errors import listing
from uncurse.findings import Caveat
from uncurse.jobs.sweep.importers.log import Log

_ORIGIN = "MLflow"
_PARENT = "tags.mlflow.parentRunId"


def recognise(log: Log) -> Log | None:
    if not (log.has("run_id", "status") and log.starting("metrics.")):
        return None
    if log.has(_PARENT):
        log = _without_parents(log)
    metrics = [name for name in log.starting("metrics.") if np.any(log.table.labels(name) != "")]
    return log.scored(metrics, "metrics.").completed(
        _ORIGIN,
        label="run_id",
        status="status",
        order="start_time" if log.has("start_time") else None,
        params=log.starting("params."),
    )


def _without_parents(log: Log) -> Log:
    """A run that holds the search often logs its best child's score, and would tie with it."""
    runs = log.table.labels("run_id")
    parent = np.isin(runs, log.table.labels(_PARENT))
    if not parent.any():
        return log
    message = (
        f"Runs that hold other runs are no trials, and were left out: {listing(runs[parent], 3)}."
    )
    return replace(log, table=log.table.take(~parent)).completed(
        _ORIGIN, Caveat("parent_runs", message)
    )
