"""Weights & Biases: the runs table's download, the runs of its API, and a logged table."""

import ast
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from uncurse.errors import InputError
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.options import Options
from uncurse.tables import Table, read_table

_ORIGIN = "Weights & Biases"
_BOOKKEEPING = (
    r"_.*|summary\._.*|config\..*|runtime|id|created|updated|end_time|gpu_count|column_1"
    r"|unnamed:_0|name|index|sweep|notes|tags|group|job_type"
)
_CONSTANTS = {"nan": float("nan"), "inf": float("inf")}


def recognise(log: Log) -> Log | None:
    if log.has("summary", "config", "name") and log.table.kind("summary") == "text":
        return _described(replace(log, table=read_table(_spread_out(log.table))))
    if log.has("Name", "State", "Created") and any(map(log.has, ("Runtime", "Sweep", "User"))):
        return _described(log)
    return None


def open_runs(source: Any, options: Options) -> Log | None:
    """What `wandb.Api()` returns from `runs` or `sweep`, or a list of its runs."""
    is_sweep = all(hasattr(source, name) for name in ("runs", "config", "best_run"))
    runs = source.runs if is_sweep else source
    if not (is_sweep or isinstance(runs, tuple) or type(runs).__name__ == "Runs"):
        return None
    runs = list(runs)
    if not runs or not all(hasattr(runs[0], name) for name in ("summary_metrics", "config")):
        return None
    rows = [
        {"name": run.name, "id": run.id, "state": run.state, "created": run.created_at}
        | _flat(run.summary_metrics, run.config)
        for run in runs
    ]
    log = Log(read_table(pd.DataFrame(rows)), options)
    goal = (source.config.get("metric") or {}) if is_sweep else {}
    if "name" not in goal or options.score not in (None, goal["name"]):
        return _described(log)
    log = _described(log.completed(_ORIGIN, score=goal["name"]))
    return log.directed(goal.get("goal", "minimize") == "minimize")


def logged_table(source: Any) -> Table | None:
    """The file in which a run keeps a `wandb.Table`."""
    if not (isinstance(source, str | os.PathLike) and str(source).endswith(".table.json")):
        return None
    try:
        content = json.loads(Path(source).expanduser().read_bytes())
        frame = pd.DataFrame(content["data"], columns=content["columns"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{source} cannot be read as a {_ORIGIN} table: {error}.") from error
    return read_table(frame.set_axis(range(1, len(frame) + 1)))


def _described(log: Log) -> Log:
    table, own = log.table, log.matching(_BOOKKEEPING)
    metrics = [name for name in table.columns if name not in own and table.kind(name) == "number"]
    is_named = len(set(table.labels("name")) - {""}) == len(table)
    return log.scored(metrics, "summary.").completed(
        _ORIGIN,
        label="name" if is_named or not log.has("id") else "id",
        status="state" if log.has("state") else None,
        params=log.starting("config."),
    )


def _spread_out(table: Table) -> pd.DataFrame:
    """The frame that the export guide builds has a dictionary in each cell, saved as its text."""
    kept = [name for name in table.columns if name.casefold() not in ("summary", "config")]
    cells = zip(table.labels("summary"), table.labels("config"), strict=True)
    rows = []
    for row, (summary, config) in enumerate(cells):
        try:
            rows.append(_flat(_literal(summary), _literal(config)))
        except (ValueError, SyntaxError, TypeError, RecursionError):
            place = table.place("summary", row)
            raise InputError(f"{place}: this or its `config` is not a dictionary.") from None
    frame = pd.DataFrame(rows).assign(**{name: table.labels(name) for name in kept})
    return frame.set_axis([table.row_name(row) for row in range(len(table))])


def _flat(summary: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    nested = {"summary": dict(summary), "config": dict(config)}
    return {str(name): cells.iloc[0] for name, cells in pd.json_normalize(nested).items()}


class _Constants(ast.NodeTransformer):
    """Python prints these two numbers as names, which `literal_eval` refuses."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node


def _literal(text: str) -> Any:
    try:
        return json.loads(text or "{}")
    except ValueError:
        return ast.literal_eval(_Constants().visit(ast.parse(text, mode="eval")))
