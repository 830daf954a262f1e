"""The one grid runner: which combinations to try, and running them wherever the user likes."""

import io
import math
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    ThreadPoolExecutor,
    as_completed,
)
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from uncurse import console
from uncurse.errors import InputError, require
from uncurse.record.disk import explained, write_whole
from uncurse.stats.arrays import Ints

Task = TypeVar("Task")
Value = TypeVar("Value")
Arrays = Mapping[str, NDArray[Any]]

_own_folders: ContextVar[list[Path]] = ContextVar("own_folders")


@dataclass(frozen=True)
class Failure:
    """A task that raised. It still counts as a try."""

    reason: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        return cls(f"{type(error).__name__}: {error}")


def combinations(sizes: Sequence[int], most: int, seed: int) -> Ints:
    """(combinations, axes) of option numbers, in order: all of them, or a sample of `most`.

    A sample takes each option of each axis about equally often.
    """
    total = math.prod(sizes)
    if total <= most:
        return np.indices(sizes).reshape(len(sizes), total).T
    rng = np.random.default_rng(seed)
    chosen = np.empty((0, len(sizes)), dtype=np.int64)
    while len(chosen) < most:
        fresh = np.column_stack(
            [rng.permutation(np.resize(rng.permutation(n), most)) for n in sizes]
        )
        chosen = np.vstack([chosen, fresh])
        chosen = chosen[np.sort(np.unique(chosen, axis=0, return_index=True)[1])]
    return np.unique(chosen[:most], axis=0)


class Checkpoints:
    """Finished tasks on disk, under a key that stands for everything that shaped them."""

    def __init__(self, workspace: Path, key: str) -> None:
        self.folder = workspace / key
        _own_folders.get([]).append(self.folder)

    def load(self, number: int) -> Arrays | None:
        try:
            with (self.folder / f"{number}.npz").open("rb") as file:
                return dict(np.lib.npyio.NpzFile(file))
        # A power cut can leave a file short or with holes; its task is then done again.
        except (FileNotFoundError, zipfile.BadZipFile):
            return None

    def save(self, number: int, arrays: Arrays) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        outcome = "What is there stays: make room, and run it again to resume."
        # The same run, started twice, may finish first and take the folder away.
        with (
            explained(f"Cannot keep finished work in {self.folder}", outcome),
            suppress(FileNotFoundError),
        ):
            self.folder.mkdir(parents=True, exist_ok=True)
            write_whole(self.folder / f"{number}.npz", content.getvalue(), sync=False)


@contextmanager
def own_work() -> Iterator[None]:
    """The span of one run. Runs may share a workspace, and each clears only its own part."""
    token = _own_folders.set([])
    try:
        yield
    finally:
        _own_folders.reset(token)


def clear_workspace(workspace: Path | None) -> None:
    """Remove this run's checkpoints, and the workspace too unless it holds another's."""
    for folder in _own_folders.get([]):
        shutil.rmtree(folder, ignore_errors=True)
    if workspace is not None:
        with suppress(OSError):
            workspace.rmdir()


@contextmanager
def workforce(
    threads: int, executor: Executor | None = None, scheduler: str | None = None
) -> Iterator[Executor]:
    """The user's executor, else a Dask cluster at `scheduler`, else threads."""
    if executor is not None and scheduler is not None:
        raise InputError("Give `executor` or `scheduler`, not both.")
    if executor is not None:
        yield executor
    elif scheduler is not None:
        require("distributed", "A Dask `scheduler`")
        from uncurse.mechanism.cluster import connected

        with connected(scheduler) as cluster:
            console.notice(f"Sending the data to the Dask cluster at {scheduler}.")
            yield cluster
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield pool


def run_tasks(
    function: Callable[[Task], Value],
    tasks: Sequence[Task],
    executor: Executor,
    *,
    label: str,
    failures: tuple[type[Exception], ...] = (),
    checkpoints: Checkpoints | None = None,
) -> list[Value | Failure]:
    """Each task's value, in order. An exception among `failures` becomes a `Failure`.

    With `checkpoints`, values must be mappings of arrays; those already on disk are not redone.
    """
    done: dict[int, Any] = {}
    if checkpoints is not None:
        stored = {number: checkpoints.load(number) for number in range(len(tasks))}
        done = {number: value for number, value in stored.items() if value is not None}
    if done:
        console.notice(f"{label}: {len(done):,} of {len(tasks):,} were kept from an earlier run.")
    attempt, pending = partial(_attempt, function, failures), {}
    try:
        with console.progress(label, len(tasks) - len(done)) as advance:
            for number, task in enumerate(tasks):
                if number not in done:
                    pending[executor.submit(attempt, _Parcel(task))] = number
            for future in as_completed(pending):
                number = pending.pop(future)
                done[number] = future.result()
                if checkpoints is not None and not isinstance(done[number], Failure):
                    checkpoints.save(number, done[number])
                advance()
    except (BrokenExecutor, CancelledError) as error:
        kept = " Run it again to resume." if checkpoints is not None else ""
        message = f"{label}: the workers were lost ({type(error).__name__}).{kept}"
        raise ConnectionError(message) from error
    finally:
        for future in pending:
            future.cancel()
    return [done[number] for number in range(len(tasks))]


class _Parcel:
    """Dask's executor searches lists, tuples and dicts for calls and keys, but not this."""

    def __init__(self, task: Any) -> None:
        self.task = task


def _attempt(
    function: Callable[[Any], Value], failures: tuple[type[Exception], ...], parcel: _Parcel
) -> Value | Failure:
    """Failures are caught where they arise, so that trouble on the way is never taken for one."""
    try:
        return function(parcel.task)
    except failures as error:
        return Failure.of(error)
