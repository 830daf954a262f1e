"""The one way in which this package compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from uncurse.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **options: Any) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    decorate = numba.njit(**{"cache": True, "nogil": True, "error_model": "numpy", **options})
    try:
        return cast(Function, decorate(function))
    except RuntimeError as error:
        raise InputError(
            "Compiled code cannot be kept: neither the installation nor your home folder can be "
            "written. Set NUMBA_CACHE_DIR to a folder that can."
        ) from error
