"""A result's folder: written whole or not at all, and never over someone else's files."""

import os
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from uncurse.errors import InputError, listing
from uncurse.findings import Findings
from uncurse.record.archive import exports_of, maker_of, read_archive, write_archive
from uncurse.record.disk import (
    copy_access,
    explained,
    file_digest,
    sync_file,
    sync_folder,
    taking_turns,
)
from uncurse.record.exports import write_csv, write_json

ARCHIVE = "result.uncurse"
REPORT = "report.html"
JSON = "result.json"

_FIXED = {ARCHIVE, REPORT, JSON, "table.csv"}


def check_destination(folder: Path, job: str, sources: Sequence[Path] = ()) -> None:
    """Refuse a folder where saving would lose anything but an earlier result of the same job."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot save in {folder}: {error.strerror} ({nearest}).") from None
    with taking_turns(folder):
        _replaceable(folder, job, sources)


def write_folder(folder: Path, findings: Findings, report: str) -> None:
    """Save findings and their exports, in place of an earlier result of their job."""
    failure = f"Cannot save in {folder}", "What was there before is unchanged."
    job = findings.facts.get("made_by", findings.job)
    if not folder.is_dir():
        check_destination(folder, job)
    with explained(*failure):
        folder.mkdir(parents=True, exist_ok=True)
    with taking_turns(folder), explained(*failure):
        earlier = _replaceable(folder, job)
        # In lower case, because many file systems ignore case.
        taken = {name.lower() for name in _others(folder, earlier)}
        tables = {_free_name(name, ".csv", taken): each for name, each in findings.frames.items()}
        with tempfile.TemporaryDirectory(prefix=".uncurse-saving-", dir=folder) as staging:
            new, old = Path(staging, "new"), Path(staging, "old")
            new.mkdir()
            old.mkdir()
            _write(new, findings, report, tables)
            for path in new.iterdir():
                copy_access(folder / (path.name if path.name in earlier else ARCHIVE), path)
            if REPORT in earlier and exports_of(folder / ARCHIVE)[REPORT] is None:
                # Without a digest nothing tells whether it was edited.
                shutil.copy2(folder / REPORT, new / _free_name("earlier_report", ".html", taken))
            _publish(new, old, folder, earlier)
    sync_folder(folder)


def _replaceable(folder: Path, job: str, sources: Sequence[Path] = ()) -> set[str]:
    """The files that saving would replace."""
    ours = _ours(folder)
    replaced = [folder, *(folder / name for name in ours)] if ours else []
    for source in map(Path.expanduser, sources):
        if os.path.exists(source) and any(map(source.samefile, replaced)):  # noqa: PTH110 - never raises
            raise InputError(f"Saving in {folder} would replace the input {source}.")
    if ours and (other := maker_of(folder / ARCHIVE)) != job:
        raise InputError(
            f"{folder} holds a result of `{other}`, which one of `{job}` would destroy. Choose "
            f"another folder, such as {folder / job.replace(' ', '_')}."
        )
    if foreign := sorted(name for name in _others(folder, ours) if name.lower() in _FIXED):
        raise InputError(
            f"{folder} holds {listing(foreign)}, which uncurse did not write, or which changed "
            "since. It will not replace your work: move that away, or choose another folder."
        )
    return ours


def read_folder(path: Path) -> Findings:
    """The findings in a result's folder, or in its archive."""
    archive = path / ARCHIVE if path.is_dir() else path
    if not archive.is_file():
        raise InputError(f"There is no saved result in {path}. Save one with --out or .save().")
    return read_archive(archive)


def _write(new: Path, findings: Findings, report: str, tables: Mapping[str, Any]) -> None:
    def finished(name: str) -> str:
        sync_file(new / name)
        return file_digest(new / name)

    (new / REPORT).write_text(report, encoding="utf-8")
    # Arrow, hashing and the disk need no GIL, so on large tables they come almost free.
    with ThreadPoolExecutor(1) as beside:
        writing = beside.map(write_csv, tables.values(), [new / name for name in tables])
        digests = beside.map(finished, [REPORT, *tables])
        with (new / JSON).open("wb") as stream:
            write_json(findings, stream)
        exports = {JSON: finished(JSON)}
        list(writing)
        exports |= zip([REPORT, *tables], digests, strict=True)
    write_archive(new / ARCHIVE, findings, exports)
    sync_file(new / ARCHIVE)


def _publish(new: Path, old: Path, folder: Path, earlier: set[str]) -> None:
    """Whenever this stops, even by a kill, each export in the folder is of the archive there."""

    def move_in(source: Path) -> None:
        for path in list(source.iterdir()):
            path.replace(folder / path.name)

    try:
        for name in earlier - {ARCHIVE}:
            (folder / name).replace(old / name)
        (new / ARCHIVE).replace(folder / ARCHIVE)
        move_in(new)
    except BaseException:
        move_in(old if (new / ARCHIVE).exists() else new)
        raise


def _ours(folder: Path) -> set[str]:
    """The archive, and those of its exports that are still as they were written."""
    files = {path.name for path in folder.glob("*") if path.is_file() and not path.is_symlink()}
    if ARCHIVE not in files:
        return set()
    exports = exports_of(folder / ARCHIVE)
    if None in exports.values():
        exports = _digests_afresh(folder, exports)
    kept = (name for name in files & {*exports} if file_digest(folder / name) == exports[name])
    return {ARCHIVE, *kept}


def _digests_afresh(folder: Path, names: Collection[str]) -> dict[str, str | None]:
    """The first release kept no digests, so its tables are exported again to be compared."""
    findings = read_archive(folder / ARCHIVE)
    tables = dict(
        zip([n for n in names if n.endswith(".csv")], findings.frames.values(), strict=False)
    )
    with tempfile.TemporaryDirectory() as scratch:
        _write(Path(scratch), findings, "", {Path(n).name: each for n, each in tables.items()})
        digests = exports_of(Path(scratch, ARCHIVE))
    report = folder / REPORT
    return digests | {REPORT: file_digest(report) if report.is_file() else None}


def _others(folder: Path, ours: set[str]) -> set[str]:
    return {path.name for path in folder.glob("*")} - ours


def _free_name(stem: str, suffix: str, taken: set[str]) -> str:
    """Frames are only known once the work is done, when a refusal would waste it."""
    while (stem + suffix).lower() in taken:
        stem += "_"
    return stem + suffix
