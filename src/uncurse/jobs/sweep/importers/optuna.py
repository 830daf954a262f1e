"""Optuna: a study, a storage that is opened read-only, or the frame of a study's trials."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from uncurse.errors import InputError, listing, require, suggestion
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.options import Options
from uncurse.tables import read_table

_ORIGIN = "Optuna"
_URL = re.compile(r"(sqlite|postgresql|mysql|mariadb)(\+\w+)?://")
_SQLITE, _JOURNAL = b"SQLite format 3\0", b'{"op_code"'
_READ_ONLY = {
    "postgresql": {"options": "-c default_transaction_read_only=on"},
    "mysql": {"init_command": "SET SESSION TRANSACTION READ ONLY"},
    "mariadb": {"init_command": "SET SESSION TRANSACTION READ ONLY"},
}


def recognise(log: Log) -> Log | None:
    """The frame holds no direction."""
    if not (log.has("number", "state") and _objectives(log)):
        return None
    return _described(log)


def open_study(source: Any, options: Options) -> Log | None:
    if hasattr(source, "trials_dataframe") and hasattr(source, "directions"):
        return _from_study(source, options)
    if not isinstance(source, str | os.PathLike):
        return None
    if not _URL.match(str(source)) and not _start(Path(source)).startswith((_SQLITE, _JOURNAL)):
        return None
    require("optuna", "Reading an Optuna storage")
    import optuna

    with _storage(os.fspath(source)) as storage:
        name = _chosen(optuna.get_all_study_names(storage), options.study)
        return _from_study(optuna.load_study(study_name=name, storage=storage), options)


def _objectives(log: Log) -> list[str]:
    return [name for name in log.table.columns if re.match(r"values?(_|$)", name)]


def _described(log: Log) -> Log:
    return log.scored(_objectives(log), "value_", "values_", "user_attrs_").completed(
        _ORIGIN, label="number", order="number", status="state", params=log.starting("params_")
    )


def _from_study(study: Any, options: Options) -> Log:
    frame = study.trials_dataframe(attrs=("number", "value", "params", "user_attrs", "state"))
    if frame.empty:
        raise InputError(f"The Optuna study '{study.study_name}' has no trials.")
    log = _described(Log(read_table(frame), options))
    if len(study.directions) == 1:
        columns = _objectives(log)
    else:
        columns = [f"values_{name}" for name in study.metric_names or range(len(study.directions))]
    directions = dict(zip(columns, study.directions, strict=True))
    direction = directions.get(log.options.score or "")
    return log if direction is None else log.directed(direction.name == "MINIMIZE")


def _chosen(names: list[str], wanted: str | None) -> str:
    if not names:
        raise InputError("The Optuna storage holds no study.")
    if wanted is None and len(names) > 1:
        raise InputError(f"Set the option `study` to one of: {listing(names, 30)}.")
    if wanted is not None and wanted not in names:
        raise InputError(f"The storage has no study '{wanted}'. {suggestion(wanted, names)}")
    return names[0] if wanted is None else wanted


def _start(path: Path) -> bytes:
    """A file's first bytes. The table reader reports whatever cannot be read."""
    path = path.expanduser()
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return b""
    with path.open("rb") as file:
        return file.read(len(_SQLITE))


@contextmanager
def _storage(source: str) -> Iterator[Any]:
    """Optuna would create a missing database and its tables, so writing is ruled out below it."""
    from optuna.exceptions import StorageInternalError
    from optuna.storages import JournalStorage, RDBStorage
    from optuna.storages.journal import JournalFileBackend
    from sqlalchemy import make_url
    from sqlalchemy.exc import SQLAlchemyError

    shown = "The database"
    try:
        with ExitStack() as stack:
            url = make_url(source) if _URL.match(source) else None
            if url is not None and url.get_backend_name() != "sqlite":
                address = source
                engine: dict[str, Any] = {"connect_args": _READ_ONLY[url.get_backend_name()]}
            else:
                name = source if url is None else (url.database or "").removeprefix("file:")
                shown, path = name, Path(name).expanduser()
                if not path.is_file():
                    raise InputError(f"There is no file '{name}'.")
                if _start(path).startswith(_JOURNAL):
                    yield JournalStorage(JournalFileBackend(str(path)))
                    return
                uri = f"{path.resolve().as_uri()}?mode=ro"
                address, engine = "sqlite://", {"creator": lambda: sqlite3.connect(uri, uri=True)}
            storage = RDBStorage(address, engine, skip_table_creation=True)
            stack.callback(storage.engine.dispose)
            stack.callback(storage.remove_session)
            yield storage
    except InputError:
        raise
    except (SQLAlchemyError, StorageInternalError, ImportError, RuntimeError, ValueError) as error:
        # The driver's own words name the cause, and leave out the URL with its password.
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        reason = str(cause).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{shown} cannot be read as an Optuna storage: {reason}.") from None
