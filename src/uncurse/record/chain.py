"""A ledger's file: lines of JSON, each with the hash of the one before. See docs/formats.md."""

import errno
import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import portalocker

from uncurse.errors import InputError, check_limit
from uncurse.record.disk import begins_with, check_version, explained, sync_folder

FORMAT = "uncurse ledger"
VERSION = 1
SUFFIX = ".ledger"
LONGEST_ENTRY = 10_000_000
SHORTEST_HEAD = 16

Entry: TypeAlias = dict[str, Any]

_OPENING = f'{{"format":"{FORMAT}","version":'.encode()
_SEAL_LENGTH = len(',"hash":""}') + 64
_RESTORE = "Restore the ledger from version control or a backup."
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
_decode = json.JSONDecoder().decode


@dataclass(frozen=True)
class Chain:
    """A ledger whose every link has been checked."""

    path: Path
    entries: list[Entry]
    """Entry `n` is at position `n`. Entry 0 only names the format."""
    torn: int = 0
    """Bytes at the end from a write that was cut short, and so never acknowledged."""
    length: int = 0
    """Bytes up to the end of the last entry."""

    @property
    def head(self) -> str:
        """The last entry's hash, which vouches for all entries."""
        return str(self.entries[-1]["hash"])

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self.entries if entry["kind"] in kinds]

    def find(self, head: str) -> int:
        """The number of the entry that a published head names."""
        start = head.strip().lower()
        if not re.fullmatch(f"[0-9a-f]{{{SHORTEST_HEAD},64}}", start):
            raise InputError(f"A head is {SHORTEST_HEAD} to 64 hexadecimal digits: {head!r:.80}.")
        for entry in reversed(self.entries):
            if entry["hash"].startswith(start):
                return int(entry["n"])
        raise InputError(
            f"{self.path} has no entry with the head {start}: its end was cut off, it was "
            f"rewritten, or the head is another ledger's. {_RESTORE}"
        )


class Writer:
    """A ledger that no other process or thread can touch until `writing` ends."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file

    def read(self) -> Chain:
        self._file.seek(0)
        return _checked(self._path, self._file.read())

    def append(self, kind: str, body: Mapping[str, Any]) -> Entry:
        """Add an entry. Only the ends of the file are read, so its length does not matter."""
        self._file.seek(0)
        _check_opening(self._path, self._file.read(len(_OPENING) + 12))
        size = self._file.seek(0, os.SEEK_END)
        line, rest = self._ending(size)
        lead = b""
        if _is_whole(self._path, rest):  # An editor took the last line break.
            line, rest, lead = rest, b"", b"\n"
        if line is None:
            last: Entry = {"format": FORMAT, "version": VERSION, "n": 0, "prev": None}
            last |= {"time": _now(), "kind": "ledger", "id": secrets.token_hex(8)}
            lead = _sealed(last)
        else:
            last = _entry(line.rstrip(), f"The last line of {self._path}")
        entry = {"n": last["n"] + 1, "prev": last["hash"], "time": _now(), "kind": kind, **body}
        if rest:
            entry["torn"] = len(rest)
        pending = lead + _sealed(entry)
        if rest:
            self._file.truncate(size - len(rest))
        try:
            while pending:
                pending = pending[self._file.write(pending) :]
        except OSError:
            self._file.truncate(size - len(rest))
            with explained(f"Cannot add to {self._path}", "Its earlier entries are whole."):
                raise
        if line is None:
            sync_folder(self._path.parent)
        return entry

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def _ending(self, size: int) -> tuple[bytes | None, bytes]:
        """The last line that has its line break, and whatever follows it."""
        window = 2048
        while True:
            self._file.seek(max(size - window, 0))
            whole, _, rest = self._file.read().rpartition(b"\n")
            _, parted, line = whole.rstrip().rpartition(b"\n")
            if parted or window >= size:
                return line or None, rest
            window *= 8


@contextmanager
def writing(path: Path, *, sync: bool = True) -> Iterator[Writer]:
    """Hold a ledger, creating it if need be. Entries are on the disk when the block has ended."""
    with _opened(path, "a+b") as file:
        writer = Writer(path, file)
        with _held(file, alone=True):
            yield writer
        # Outside the lock, so that processes which append at once share their waits for the disk.
        if sync:
            writer.sync()


def append(path: Path, kind: str, body: Mapping[str, Any], *, sync: bool = True) -> Entry:
    """Add one entry, and return once it is on the disk."""
    with writing(path, sync=sync) as writer:
        return writer.append(kind, body)


def read_chain(path: Path) -> Chain:
    """Read a ledger, or raise InputError at the first line that has been tampered with."""
    with _opened(path, "rb") as file, _held(file, alone=False):
        content = file.read(len(_OPENING) + 12)
        _check_opening(path, content)
        content += file.read()
    chain = _checked(path, content)
    if not chain.entries:
        raise InputError(f"The ledger {path} is empty.")
    return chain


def caught_up(chain: Chain) -> Chain:
    """The chain with whatever has been appended since it was read."""
    with _opened(chain.path, "rb") as file, _held(file, alone=False):
        file.seek(chain.length)
        return _extended(chain, file.read())


def is_ledger(source: object) -> bool:
    """Whether this is the path of a ledger, by its name or else its first bytes."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(source).expanduser()
    return path.suffix == SUFFIX or begins_with(path, _OPENING)


def _opened(path: Path, mode: str) -> Any:
    try:
        return path.open(mode, buffering=0)
    except OSError as error:
        raise InputError(f"Cannot open the ledger {path}: {error.strerror}.") from None


@contextmanager
def _held(file: BinaryIO, *, alone: bool) -> Iterator[None]:
    """The system's own lock, which ends with its process, so that a kill leaves none behind."""
    try:
        portalocker.lock(file, portalocker.LOCK_EX if alone else portalocker.LOCK_SH)
    except portalocker.LockException as error:
        cause = getattr(error.__cause__, "strerror", None) or error
        raise OSError(
            errno.ENOLCK,
            f"Cannot lock the ledger {file.name}: {cause}. It is unchanged. Keep it on a drive "
            "with working file locks, such as a local disk.",
        ) from error
    try:
        yield
    finally:
        portalocker.unlock(file)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _sealed(entry: Entry) -> bytes:
    """The entry's line. The entry gains its hash, which is that of the bytes before it."""
    text = _encode(entry)[:-1].encode()
    check_limit("A ledger entry", len(text), LONGEST_ENTRY, "bytes", "Record less in it.")
    entry["hash"] = hashlib.sha256(text).hexdigest()
    return text + f',"hash":"{entry["hash"]}"}}\n'.encode()


def _is_whole(path: Path, line: bytes) -> bool:
    """Whether what follows the last line feed is an entry, and not a write that was cut short."""
    if b"}\r{" in line:
        raise InputError(f"The lines of {path} end in CR alone. Change them back to LF or CRLF.")
    try:
        return bool(line and json.loads(line))
    except ValueError:
        return False


def _check_opening(path: Path, start: bytes) -> None:
    if _OPENING.startswith(start) or start == _OPENING + b"%d" % VERSION:
        return  # Empty, or cut short as it was being created.
    found = re.match(re.escape(_OPENING) + rb"(\d+),", start)
    if not found:
        raise InputError(f"{path} is not a ledger, or its first line was changed or removed.")
    check_version(path, int(found[1]), VERSION)


def _intact(line: bytes) -> Entry | None:
    digest = hashlib.sha256(line[:-_SEAL_LENGTH]).hexdigest()
    if line[-_SEAL_LENGTH:] != f',"hash":"{digest}"}}'.encode():
        return None
    try:
        entry: Entry = _decode(line.decode())
    except ValueError:
        return None
    return entry if "n" in entry and "prev" in entry and "kind" in entry else None


def _entry(line: bytes, place: str) -> Entry:
    if (entry := _intact(line)) is None:
        raise InputError(f"{place} was edited: it does not match its hash. {_RESTORE}")
    return entry


def _checked(path: Path, content: bytes) -> Chain:
    _check_opening(path, content[: len(_OPENING) + 12])
    return _extended(Chain(path, []), content)


def _extended(chain: Chain, content: bytes) -> Chain:
    *lines, rest = content.split(b"\n")
    if _is_whole(chain.path, rest):
        lines, rest = [*lines, rest], b""
    path, entries = chain.path, list(chain.entries)
    previous = chain.head if entries else None
    # Version control may rewrite line breaks, and an editor add empty lines.
    for at, line in enumerate(map(bytes.rstrip, lines), len(entries) + 1):
        if not line:
            continue
        number = len(entries)
        entry = _intact(line) or _entry(line, f"{path}, line {at}")
        if entry["n"] != number:
            raise InputError(
                f"{path}, line {at}: entry {entry['n']} stands where entry {number} "
                f"should. Entries were removed, repeated or reordered. {_RESTORE}"
            )
        if entry["prev"] != previous:
            raise InputError(
                f"{path}, line {at} does not follow from line {at - 1}: one of the two "
                f"was replaced. {_RESTORE}"
            )
        entries.append(entry)
        previous = entry["hash"]
    return Chain(path, entries, len(rest), chain.length + len(content) - len(rest))
