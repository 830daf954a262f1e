"""What every stored format needs: paths, durable writes, digests, and errors that explain."""

import hashlib
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import portalocker

from uncurse.errors import InputError


def as_path(source: object, what: str) -> Path:
    if not isinstance(source, str | os.PathLike) or source == "":
        raise InputError(f"Give the path of {what}, not {source!r:.60}.")
    return Path(source).expanduser()


def relative(path: Path, folder: Path) -> str:
    """The path from a folder, unless it is on another drive."""
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()


def check_version(place: object, found: object, known: int) -> None:
    if found != known:
        raise InputError(
            f"{place} has format version {found!r}, and this release reads version {known}. "
            "Upgrade uncurse to open it."
        )


def begins_with(path: Path, *openings: bytes) -> bool:
    """False for whatever cannot be read: its reader will say why."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113 - never raises
        return False
    with path.open("rb") as file:
        return file.read(max(map(len, openings))).startswith(openings)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_whole(path: Path, *parts: bytes, sync: bool = True) -> None:
    """Replace a file in one step, so that no reader, kill or power cut meets half of it."""
    staged = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    with removed_on_failure(staged):
        with staged.open("wb") as file:
            file.writelines(parts)
        if sync:
            sync_file(staged)
        copy_access(path, staged)
        staged.replace(path)


def copy_access(earlier: Path, new: Path) -> None:
    """Give a new file the permissions and group of the one that it replaces, if there is one."""
    with suppress(FileNotFoundError):
        found = earlier.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):  # Only a member may give a file to a group.
                os.chown(new, -1, found.st_gid)
        new.chmod(stat.S_IMODE(found.st_mode))


@contextmanager
def taking_turns(folder: Path) -> Iterator[None]:
    """Wait for others who hold this folder. Where folders cannot be locked, nobody waits."""
    with ExitStack() as held:
        with suppress(OSError, portalocker.LockException):
            handle = os.open(folder, os.O_RDONLY)
            held.callback(os.close, handle)
            portalocker.lock(handle, portalocker.LOCK_EX)
        yield


def sync_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make a new file's name as durable as its content. Windows has no such call."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def removed_on_failure(path: Path) -> Iterator[None]:
    """For a file that was just created: half of it would only stand in the way of the next try."""
    try:
        yield
    except BaseException:
        path.unlink(missing_ok=True)
        raise


@contextmanager
def explained(failure: str, outcome: str) -> Iterator[None]:
    """Have the system's error, such as a full disk, say what failed and what that leaves."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise OSError(error.errno, f"{failure}: {cause}. {outcome}") from error
