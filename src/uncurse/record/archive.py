"""The stored form of findings: one zip of JSON, Arrow and NumPy files. See docs/formats.md."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.record.disk import check_version
from uncurse.record.plain import plain

FORMAT = "uncurse result"
VERSION = 1
_MANIFEST = "manifest.json"


def write_archive(path: Path, findings: Findings, exports: Mapping[str, str]) -> None:
    """Store the findings, with the name and SHA-256 of each file that is written beside them."""
    with zipfile.ZipFile(path, "w") as archive:
        layouts = {}
        for name, frame in findings.frames.items():
            layouts[name], table = _packed(frame)
            with (
                archive.open(f"frames/{name}.arrow", "w", force_zip64=True) as member,
                pa.ipc.new_stream(member, table.schema) as writer,
            ):
                writer.write_table(table)
        for name, array in findings.arrays.items():
            with archive.open(f"arrays/{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "job": findings.job,
            "exports": list(exports),
            "digests": exports,
            "frames": layouts,
            "arrays": list(findings.arrays),
            "facts": findings.facts,
            "caveats": findings.caveats,
            "options": findings.options,
        }
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(plain(manifest)))


def read_archive(path: Path) -> Findings:
    """The findings exactly as they were stored."""
    with _opened(path) as (archive, manifest):
        frames = {
            name: _unpacked(layout, pa.ipc.open_stream(archive.read(f"frames/{name}.arrow")))
            for name, layout in manifest["frames"].items()
        }
        arrays = {}
        for name in manifest["arrays"]:
            with archive.open(f"arrays/{name}.npy") as member:
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
        caveats = tuple(
            Caveat(each["code"], each["message"], tuple(each["rows"]))
            for each in manifest["caveats"]
        )
        return Findings(
            manifest["job"], frames, manifest["facts"], caveats, arrays, manifest["options"]
        )


def exports_of(path: Path) -> dict[str, str | None]:
    """The files that were written beside an archive, with their digests if it has them."""
    with _opened(path) as (_, manifest):
        return {name: manifest.get("digests", {}).get(name) for name in manifest["exports"]}


def maker_of(path: Path) -> str:
    """The job that was run to give this result."""
    with _opened(path) as (_, manifest):
        return str(manifest["facts"].get("made_by", manifest["job"]))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != FORMAT:
                raise InputError(f"{path} is not a saved result.")
            check_version(path, manifest["version"], VERSION)
            yield archive, manifest
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError, pa.ArrowInvalid) as error:
        raise InputError(f"{path} is damaged, or is not a saved result ({error}).") from None


def _packed(frame: pd.DataFrame) -> tuple[dict[str, Any], Any]:
    """The frame as an Arrow table, and what Arrow would forget about it."""
    columns = {"index": pd.Series(frame.index, dtype=frame.index.dtype)}
    for position, (_, column) in enumerate(frame.items()):
        columns[str(position)] = column.reset_index(drop=True)
    objects = [key for key, column in columns.items() if column.dtype == object]
    # Arrow holds one type per column, so columns of mixed Python values travel as JSON.
    mixed = [
        key
        for key in objects
        if pd.api.types.infer_dtype(columns[key], skipna=False) not in ("string", "date")
    ]
    layout = {
        "columns": frame.columns,
        "columns_name": frame.columns.name,
        "index_name": frame.index.name,
        "objects": objects,
        "mixed": {key: columns.pop(key) for key in mixed},
    }
    return layout, pa.Table.from_pandas(pd.DataFrame(columns, copy=False), preserve_index=False)


def _unpacked(layout: dict[str, Any], stream: Any) -> pd.DataFrame:
    columns = dict(stream.read_pandas().items())
    columns |= {key: pd.Series(values, dtype=object) for key, values in layout["mixed"].items()}
    columns |= {key: columns[key].astype(object) for key in layout["objects"]}
    index = columns.pop("index")
    frame = pd.DataFrame({key: columns[key] for key in sorted(columns, key=int)}, index.index)
    frame.index = pd.Index(index.rename(layout["index_name"]), dtype=index.dtype)
    frame.columns = pd.Index(layout["columns"], name=layout["columns_name"])
    return frame
