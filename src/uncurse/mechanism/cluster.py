"""A Dask cluster as an executor for the grid runner."""

import asyncio
import operator
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError
from distributed.protocol import pickle as dask_pickle

import uncurse
from uncurse import console
from uncurse.errors import InputError

SECONDS_TO_CONNECT = 10

_dumps: Callable[[Any], bytes] = dask_pickle.dumps
"""Unlike the standard one, it also takes lambdas and a notebook's functions."""


class _Client(Client):
    def start(self, **options: Any) -> None:
        """Dask waits for ever on a port that listens but never answers, such as its dashboard's."""
        try:
            super().start(callback_timeout=SECONDS_TO_CONNECT, **options)  # type: ignore[no-untyped-call]
        except BaseException:
            # Closed by the garbage collector, it can wait for ever on a lock of the next client's.
            self.close()  # type: ignore[no-untyped-call]
            raise


@contextmanager
def connected(address: str) -> Iterator[Executor]:
    try:
        client = _Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}' ({error}). Give the scheduler's own "
            "address, such as tcp://HOST:8786, and not its dashboard's."
        ) from None
    # Closing the client stops whatever it still has queued.
    with client:
        if not client.nthreads():  # type: ignore[no-untyped-call]
            console.notice(f"The cluster at {address} has no workers yet. Waiting for one.")
        yield _Cluster(client)


class _Cluster(Executor):
    """Sends each function once, with the data in it, and all as bytes.

    The scheduler then needs no uncurse. The function is a task and not scattered data, which would
    be lost with the workers that hold it.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[Callable[..., Any], Any] = {}

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._client.status != "running":
            raise BrokenExecutor
        if fn not in self._sent:
            call = partial(_on_worker, uncurse.__version__, _dumps(fn))
            self._sent[fn] = self._client.submit(pickle.loads, pickle.dumps(call), pure=False)
        arguments = _dumps((args, kwargs))
        remote = self._client.submit(operator.call, self._sent[fn], arguments, pure=False)
        # Dask's own executor waits for ever if fetching a result fails.
        return asyncio.run_coroutine_threadsafe(_outcome(remote), self._client.loop.asyncio_loop)


async def _outcome(remote: Any) -> Any:
    try:
        return await remote
    except (KilledWorker, CommClosedError) as error:
        raise BrokenExecutor from error
    except ModuleNotFoundError as error:
        raise InputError(f"A Dask worker lacks a package that the work needs: {error}.") from None


def _on_worker(version: str, function: bytes, arguments: bytes) -> Any:
    """Checked with each task, since workers may join at any time."""
    if uncurse.__version__ != version:
        raise InputError(
            f"A Dask worker has uncurse {uncurse.__version__}, and this machine {version}. "
            "Install the same on all."
        )
    args, kwargs = pickle.loads(arguments)
    return pickle.loads(function)(*args, **kwargs)
