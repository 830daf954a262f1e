"""The one way in which this package compiles a function, and keeps its machine code on disk.

numba's cache notices an edit only in the function's own file. So it is given a folder that is
named for the source of everything that the function can reach.
"""

import ast
import hashlib
import logging
import pickle
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Parsing only the import statements is many times as fast as parsing whole files.
_IMPORT = re.compile(r"^ *((?:from [\w.]+ )?import (?:\([^)]*\)|[\w., *]+))", re.MULTILINE)
_started = time.time()


def compiled(function: Function, **options: Any) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    folder, usual = _cache_folder(function), numba.config.CACHE_DIR
    options = {"nogil": True, "error_model": "numpy", "cache": folder is not None, **options}
    # numba reads this setting only now, so the user's own functions are not affected.
    numba.config.CACHE_DIR = str(folder or usual)
    try:
        dispatcher = numba.njit(**options)(function)
    finally:
        numba.config.CACHE_DIR = usual
    if folder is not None and not numba.config.DISABLE_JIT:
        dispatcher.compile = _forgiving(dispatcher.compile, folder)
    return cast(Function, dispatcher)


def _forgiving(compile_for: Callable[[Any], Any], folder: Path) -> Callable[[Any], Any]:
    """A full disk or a damaged file costs a compilation, not the run."""

    def compile_anyway(signature: Any) -> Any:
        try:
            return compile_for(signature)
        except OSError:
            _warn_once()  # The code is compiled by now, and only saving it failed.
        except (EOFError, pickle.UnpicklingError):
            shutil.rmtree(folder, ignore_errors=True)
        return compile_for(signature)

    return compile_anyway


def _cache_folder(function: Callable[..., Any]) -> Path | None:
    """A folder named for all that shapes the machine code, or None if none may be kept."""
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    package = function.__module__.partition(".")[0]
    homes = {str(getattr(each, "__module__", "")) for each in [function, *enclosed]}
    modules = sorted(home for home in homes if home.partition(".")[0] == package)
    files = [path for module in modules for path in _sources(module)]
    if not files or any(_started < path.stat().st_mtime <= time.time() for path in files):
        return None  # Edited under this process, which may hold the older text.
    # With the CPU in the name, machines that share a folder never race for the same index.
    system = sys.version, numba.__version__, np.__version__, get_host_cpu_name()
    key = hashlib.sha256(repr([*map(source_stamp, modules), system]).encode()).hexdigest()[:20]
    return _writable(Path(function.__code__.co_filename).parent / "__pycache__" / key)


def _writable(beside: Path) -> Path | None:
    """The folder beside the source or, failing that, its namesake in the user's cache."""
    folders = [beside, user_cache_path("uncurse") / beside.name]
    if numba.config.CACHE_DIR:
        folders = [Path(numba.config.CACHE_DIR, "uncurse", beside.name)]
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            # numba reads only where it can write, so a read-only image's code is copied out.
            for built in beside.glob("*/*.nb[ci]") if folder in folders[1:] else ():
                if not (copy := folder / built.relative_to(beside)).exists():
                    copy.parent.mkdir(exist_ok=True)
                    shutil.copyfile(built, copy)
            return folder
    _warn_once()
    return None


@cache
def source_stamp(name: str) -> str:
    """A hash of this module's source and of all that it imports from its own package."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in _sources(name))).hexdigest()


@cache
def _sources(name: str) -> list[Path]:
    """The files of a module and of those that it imports from its package, directly or not."""
    package = name.partition(".")[0]
    if not hasattr(top := sys.modules[package], "__path__"):
        return [Path(file)] if (file := getattr(top, "__file__", None)) else []
    root = Path(next(iter(top.__path__))).parent

    @cache
    def file_of(module: str) -> Path | None:
        path = root.joinpath(*module.split("."))
        return next(filter(Path.is_file, [path / "__init__.py", path.with_suffix(".py")]), None)

    found, seen, waiting = set(), set(), {name}
    while waiting:
        seen.add(module := waiting.pop())
        # `from a import b` needs the module a.b if there is one, and otherwise a.
        path = file_of(module) or file_of(module.rpartition(".")[0] or module)
        if path is not None and path not in found:
            found.add(path)
            home = ".".join(path.parent.relative_to(root).parts)
            imported = _imports(path.read_text(encoding="utf-8"), home) - seen
            waiting |= {each for each in imported if each.partition(".")[0] == package}
    return sorted(found)


@cache
def _imports(source: str, package: str) -> set[str]:
    names = []
    for statement in _IMPORT.findall(source):
        with suppress(SyntaxError):  # A line of a docstring.
            match ast.parse(statement).body[0]:
                case ast.Import(aliases):
                    names += [alias.name for alias in aliases]
                case ast.ImportFrom(module, aliases, level):
                    origin = resolve_name("." * level + (module or ""), package)
                    names += [f"{origin}.{alias.name}" for alias in aliases]
    return set(names)


@cache
def _warn_once() -> None:
    logging.getLogger("uncurse").warning(
        "Compiled code could not be kept, so the next run will compile again. "
        "Set NUMBA_CACHE_DIR to a folder that can be written and has room."
    )
