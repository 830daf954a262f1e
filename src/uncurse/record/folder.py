"""A result's folder: written whole or not at all, and never over someone else's files."""

import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from uncurse.errors import InputError, listing
from uncurse.findings import Findings
from uncurse.record.archive import exports_of, read_archive, write_archive
from uncurse.record.exports import write_csv, write_json

ARCHIVE = "result.uncurse"
REPORT = "report.html"
JSON = "result.json"


def check_destination(folder: Path, sources: Sequence[Path] = ()) -> None:
    """Refuse a folder that cannot take a result, or where saving would replace a source."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot save in {folder}: {error.strerror} ({nearest}).") from None
    ours = _ours(folder)
    if foreign := sorted({REPORT, JSON, "table.csv"} & _foreign(folder, ours)):
        raise InputError(
            f"{folder} holds {listing(foreign)}, which uncurse did not write and will not "
            "replace. Choose another folder."
        )
    replaced = {folder.resolve(), *(folder.resolve() / name for name in ours)} if ours else set()
    for source in sources:
        if source.resolve() in replaced:
            raise InputError(f"Saving in {folder} would replace the input {source}.")


def write_folder(folder: Path, findings: Findings, report: str) -> None:
    """Save findings and their exports, in place of any earlier result."""
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _ours(folder)
    foreign = _foreign(folder, earlier)
    tables = {_free_name(name, foreign): frame for name, frame in findings.frames.items()}
    exports = [REPORT, JSON, *tables]
    with tempfile.TemporaryDirectory(prefix=".uncurse-saving-", dir=folder) as name:
        staging = Path(name)
        write_archive(staging / ARCHIVE, findings, exports)
        (staging / REPORT).write_text(report, encoding="utf-8")
        # Arrow writes without the GIL, so on large tables the CSV files come almost free.
        with ThreadPoolExecutor(1) as beside, (staging / JSON).open("wb") as stream:
            writing = beside.map(write_csv, tables.values(), [staging / file for file in tables])
            write_json(findings, stream)
            list(writing)
        for path in staging.iterdir():
            with path.open("r+b") as written:
                os.fsync(written.fileno())
        try:
            _publish(staging, folder, exports, earlier)
        except KeyboardInterrupt:
            # Only renames are left, and stopping among them would mix two results.
            _publish(staging, folder, exports, earlier)
            raise


def read_folder(path: Path) -> Findings:
    """The findings in a result's folder, or in its archive."""
    archive = path / ARCHIVE if path.is_dir() else path
    if not archive.is_file():
        raise InputError(f"There is no saved result in {path}. Save one with --out or .save().")
    return read_archive(archive)


def _publish(staging: Path, folder: Path, exports: list[str], earlier: set[str]) -> None:
    for name in (ARCHIVE, *exports):
        if (staging / name).exists():
            (staging / name).replace(folder / name)
    for name in earlier - {ARCHIVE, *exports}:
        (folder / name).unlink(missing_ok=True)


def _ours(folder: Path) -> set[str]:
    if not (folder / ARCHIVE).exists():
        return set()
    files = {path.name for path in folder.iterdir() if path.is_file()}
    return files & {ARCHIVE, *exports_of(folder / ARCHIVE)}


def _foreign(folder: Path, ours: set[str]) -> set[str]:
    """Other people's files, in lower case because many file systems ignore case."""
    return {path.name.lower() for path in folder.glob("*") if path.name not in ours}


def _free_name(frame: str, foreign: set[str]) -> str:
    """Frames are only known once the work is done, when a refusal would waste it."""
    while f"{frame}.csv".lower() in foreign:
        frame += "_"
    return f"{frame}.csv"
