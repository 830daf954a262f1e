"""The one grid runner: which combinations to try, and running them wherever the user likes."""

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
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from uncurse import console
from uncurse.errors import InputError, require
from uncurse.stats.arrays import Ints

Task = TypeVar("Task")
Value = TypeVar("Value")
Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Failure:
    """A task that raised. It still counts as a try."""

    reason: str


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
        self.folder.mkdir(parents=True, exist_ok=True)

    def load(self, number: int) -> Arrays | None:
        path = self.folder / f"{number}.npz"
        # A power cut can leave a file short; its task is then done again.
        if not zipfile.is_zipfile(path):
            return None
        with np.load(path) as stored:
            return dict(stored)

    def save(self, number: int, arrays: Arrays) -> None:
        unfinished = self.folder / f"{number}.part.npz"
        np.savez(unfinished, allow_pickle=False, **arrays)
        unfinished.replace(self.folder / f"{number}.npz")


def clear_workspace(workspace: Path | None) -> None:
    if workspace is not None and workspace.exists():
        shutil.rmtree(workspace)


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
        with _dask_client(scheduler) as client:
            yield client.get_executor(pure=False)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield pool


def _dask_client(address: str) -> Any:
    require("distributed", "A Dask `scheduler`")
    from distributed import Client

    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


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
    with console.progress(label, len(tasks) - len(done)) as advance:
        pending = {
            executor.submit(function, task): number
            for number, task in enumerate(tasks)
            if number not in done
        }
        try:
            for future in as_completed(pending):
                number = pending[future]
                try:
                    done[number] = future.result()
                except (BrokenExecutor, CancelledError) as error:
                    kept = " Run it again to resume." if checkpoints is not None else ""
                    message = f"{label}: the workers were lost ({type(error).__name__}).{kept}"
                    raise ConnectionError(message) from error
                except failures as error:
                    done[number] = Failure(f"{type(error).__name__}: {error}")
                else:
                    if checkpoints is not None:
                        checkpoints.save(number, done[number])
                advance()
        finally:
            for future in pending:
                future.cancel()
    return [done[number] for number in range(len(tasks))]
