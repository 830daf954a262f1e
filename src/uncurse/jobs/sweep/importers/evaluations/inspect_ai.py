"""Inspect: its .eval archives and its JSON logs."""

import math
import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from uncurse.errors import InputError, check_limit
from uncurse.jobs.sweep.importers.evaluations.samples import (
    Samples,
    chosen_metric,
    decoded,
    field_of,
    wanted_fields,
)
from uncurse.jobs.sweep.options import Options
from uncurse.tables.limits import MAX_TEXT_BYTES

ORIGIN = "Inspect"
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SETTINGS = ("model_args", "model_generate_config", "task_args", "task_version", "revision")
_ZSTANDARD = 93


class _Score(msgspec.Struct, gc=False):
    value: Any = None


class _Sample(msgspec.Struct, gc=False):
    id: int | str
    epoch: int = 1
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None


class _Log(msgspec.Struct):
    eval: dict[str, Any]
    status: str = "started"
    plan: dict[str, Any] | None = None
    samples: list[_Sample] | None = None


_LOG, _SAMPLE = msgspec.json.Decoder(_Log), msgspec.json.Decoder(_Sample)
_SAMPLES = msgspec.json.Decoder(list[_Sample])


def read(path: Path, options: Options) -> list[Samples]:
    log = (
        _from_archive(path)
        if path.suffix.lower() == ".eval"
        else decoded(path.read_bytes(), _LOG, path)
    )
    about = log.eval
    run = (path, ORIGIN, str(about.get("model")), path.resolve().parent, str(about.get("task")))
    if log.status != "success":
        return [Samples(*run, "", (), ())]
    if not log.samples:
        raise InputError(f"{path} holds no samples. Run Inspect without --no-log-samples.")
    # A sample that was retried is listed again, and the last attempt stands.
    samples = list({(each.id, each.epoch): each for each in log.samples}.values())
    values = [_values(each) for each in samples]
    offered = list(dict.fromkeys(name for each in values for name in each))
    wanted = next((name for name in offered if name.endswith(f".{options.score}")), options.score)
    metric = chosen_metric(path, options.score if options.score in offered else wanted, offered)
    scores = [_number(each.get(metric), path) for each in values]
    fields = {
        name: [field_of(path, name, each.metadata) for each in samples]
        for name in wanted_fields(options)
    }
    reducer = (about.get("config", {}).get("epochs_reducer") or ["mean"])[0]
    at_least_one = re.fullmatch(r"pass_at_(\d+)", reducer)
    return [
        Samples(
            *run,
            metric,
            [each.id for each in samples],
            scores,
            fields,
            repr([log.plan, *map(about.get, _SETTINGS)]),
            str(about.get("eval_id") or ""),
            minimize=False if any(each.get(metric) in ("C", "I") for each in values) else None,
            pass_at=int(at_least_one[1]) if at_least_one else None,
            offered=offered,
        )
    ]


def _values(sample: _Sample) -> dict[str, Any]:
    """A scorer that returns a dictionary gives a score for each key."""
    found: dict[str, Any] = {}
    for name, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            found |= {f"{name}.{key}": value for key, value in score.value.items()}
        else:
            found[name] = score.value
    return found


def _number(value: Any, path: Path) -> float:
    if isinstance(value, str):
        value = _GRADES.get(value, _GRADES.get(value.lower(), value))
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError):
        raise InputError(
            f"{path}: the score {value!r:.60} is no number or grade. Choose another with `score`."
        ) from None


def _from_archive(path: Path) -> _Log:
    """Its summaries hold the scores without the transcripts."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            header = "header.json" if "header.json" in names else "_journal/start.json"
            log = decoded(_member(path, archive, header), _LOG, path)
            if "summaries.json" in names:
                log.samples = decoded(_member(path, archive, "summaries.json"), _SAMPLES, path)
            else:
                members = (name for name in names if name.startswith("samples/"))
                log.samples = [decoded(_member(path, archive, n), _SAMPLE, path) for n in members]
            return log
    except (
        KeyError,
        OSError,
        NotImplementedError,
        struct.error,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path} cannot be read as an Inspect log: {error}.") from error


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    check_limit(path.name, member.file_size, MAX_TEXT_BYTES, "bytes, unpacked", "Split the task.")
    if member.compress_type != _ZSTANDARD:
        return archive.read(member)
    # zipfile reads Zstandard only from Python 3.14. A member's data follows a header of 30 bytes,
    # which ends with the lengths of its name and extra field, and then those two.
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        packed = file.read(member.compress_size)
    content: bytes = pa.decompress(packed, member.file_size, "zstd", asbytes=True)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"{name} is damaged")
    return content
