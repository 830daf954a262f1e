"""The `uncurse` process: its exit statuses, and an interrupt at any moment."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence


def main(words: Sequence[str] | None = None) -> int:
    """Run a command line, by default this process's own, and return its exit status."""
    if words is None:
        # Searching the imported modules for garbage took a quarter of a short command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        return _status(list(sys.argv[1:] if words is None else words))
    except (KeyboardInterrupt, ImportError, RuntimeError) as error:
        if not _is_interrupt(error):
            raise
        from uncurse.console import notice

        notice("uncurse: interrupted.")
        return 130


def _is_interrupt(error: BaseException | None) -> bool:
    """An interrupted import or class definition can raise an error of its own."""
    if error is None or isinstance(error, KeyboardInterrupt):
        return error is not None
    return _is_interrupt(error.__cause__ or error.__context__)


def _status(words: list[str]) -> int:
    from uncurse.commands import dispatch
    from uncurse.console import notice
    from uncurse.errors import InputError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            return dispatch(words)
        finally:
            sys.stdout.flush()
    except InputError as error:
        notice(f"uncurse: {error}")
        return 2
    except MemoryError:
        notice("uncurse: out of memory.")
        return 1
    except BrokenPipeError:
        _abandon_output()
        return 141
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        notice(f"uncurse: {error.strerror or error}{place}")
        _abandon_output()
        return 1


def _abandon_output() -> None:
    """Python flushes standard output as it exits, which must not fail a second time."""
    if sys.__stdout__ is sys.stdout:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
