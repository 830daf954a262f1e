"""Any source of trials in, a `Log` out.

An opener takes a source that is no table, such as a study or a fitted search. A dialect knows a
tool's table by its columns. Each returns None for what is not its own.
"""

import os
from collections.abc import Callable
from typing import Any

from uncurse.jobs.sweep.importers import (
    evaluations,
    ledger,
    mlflow,
    optuna,
    ray_tune,
    scikit_learn,
    wandb,
)
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.options import Options
from uncurse.tables import read_table

__all__ = ["Log", "read_log"]

OPENERS: tuple[Callable[[Any, Options], Log | None], ...] = (
    ledger.open_ledger,
    optuna.open_study,
    scikit_learn.open_search,
    ray_tune.open_results,
    wandb.open_runs,
    evaluations.open_logs,
)
DIALECTS: tuple[Callable[[Log], Log | None], ...] = (
    optuna.recognise,
    scikit_learn.recognise,
    mlflow.recognise,
    mlflow.recognise_download,
    ray_tune.recognise,
    wandb.recognise,
    evaluations.recognise,
)


def read_log(sources: tuple[Any, ...], options: Options) -> Log:
    source = sources[0] if len(sources) == 1 else sources
    for opener in OPENERS:
        if opened := opener(source, options):
            return opened
    log = Log(
        wandb.logged_table(source) or read_table(source, **options.reading),
        options,
        is_file=isinstance(source, str | os.PathLike),
    )
    if options.truth or options.reported:
        return log
    return next((known for dialect in DIALECTS if (known := dialect(log))), log)
