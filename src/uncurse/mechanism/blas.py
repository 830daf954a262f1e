"""Hold BLAS to one thread while a job runs threads of its own."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_holding = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of calls that overlap only the first sets it.

    A later one would take that limit for the host's own, and restore it for good.
    """
    with ExitStack() as undo:
        if _holding.acquire(blocking=False):
            undo.callback(_holding.release)
            undo.enter_context(_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
        yield


@lru_cache(maxsize=1)
def _pools(modules_loaded: int) -> Any:
    """Finding the libraries takes longer than a small job, and only an import adds one."""
    return ThreadpoolController()
