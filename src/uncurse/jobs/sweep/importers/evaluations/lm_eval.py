"""lm-evaluation-harness: the samples_*.jsonl of `--log_samples`, and the results beside them."""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from uncurse.errors import InputError, listing
from uncurse.jobs.sweep.importers.evaluations.samples import (
    ANY_OBJECT,
    Samples,
    chosen_metric,
    decoded,
    field_of,
    lines,
    wanted_fields,
)
from uncurse.jobs.sweep.options import Options

ORIGIN = "lm-evaluation-harness"
_FILE = re.compile(r"samples_(.+?)(?:_(\d{4}-\d\d-\d\dT[\d.:-]+))?")
_KEYS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps"}
_NO_MEANS = re.compile(r".*perplexity|bits_per_byte")
"""What is logged under these is a log likelihood, of which the metric is no mean."""


def is_sample(first: dict[str, Any]) -> bool:
    return "doc_id" in first and bool(first.keys() & {"doc", "resps", "filtered_resps", "doc_hash"})


def read(path: Path, first: dict[str, Any], options: Options) -> list[Samples]:
    named = _FILE.fullmatch(path.stem)
    task, stamp = named.groups() if named else ("", None)
    results = _results(path.parent, stamp)
    offered = [
        name
        for name in first.get("metrics") or [key for key in first if key not in _KEYS]
        if isinstance(first.get(name), int | float) and not _NO_MEANS.fullmatch(name)
    ]
    wanted, _, chosen_filter = (options.score or "").partition(",")
    if wanted in first and wanted not in offered:
        raise InputError(
            f"In {path}, '{wanted}' is no mean of a number for each question, so it cannot be "
            f"resampled. Choose `score` from: {listing(offered) or 'nothing here'}."
        )
    metric, fields = chosen_metric(path, wanted or None, offered), wanted_fields(options)
    rows = list(lines(path, _decoder(metric, bool(fields))))
    # Each filter scores the same answers again, so its rows are no further samples.
    filters = list(dict.fromkeys(row.filter for row in rows))
    kept = chosen_filter if chosen_filter and filters != ["none"] else filters[0]
    chosen_metric(path, f"{metric},{kept}", [f"{metric},{each}" for each in filters])
    rows = [row for row in rows if row.filter == kept]
    scores = [math.nan if row.score is None else float(row.score) for row in rows]
    _check_mean(path, results.get("results", {}).get(task, {}).get(f"{metric},{kept}"), scores)

    higher = results.get("higher_is_better", {}).get(task, {}).get(metric)
    config = results.get("config", {})
    prompt = [results.get(name) for name in ("system_instruction_sha", "chat_template_sha")]
    settings = [config.get("model_args"), config.get("gen_kwargs"), *prompt]
    settings += [results.get("n-shot", {}).get(task), first.get("prompt_hash")]
    # Without its summary, nothing shows that a run is of the same model as another in its folder.
    settings += [stamp] * (not results)
    suffixes = [f",{each}" for each in filters] if len(filters) > 1 else [""]
    folder = path.resolve().parent
    return [
        Samples(
            path,
            ORIGIN,
            results.get("model_name") or (folder.name.replace("__", "/") if named else path.stem),
            folder,
            task,
            metric + f",{kept}" * (len(filters) > 1),
            [row.doc_id for row in rows],
            scores,
            {name: [field_of(path, name, row.doc) for row in rows] for name in fields},
            repr(settings),
            contents=[hash(row.doc_hash) for row in rows] if "doc_hash" in first else (),
            minimize=None if higher is None else not higher,
            offered=[name + suffix for name in offered for suffix in suffixes],
        )
    ]


@lru_cache
def _decoder(metric: str, with_doc: bool) -> "msgspec.json.Decoder[Any]":
    fields: list[Any] = [
        ("doc_id", int | str),
        ("filter", str, "none"),
        ("doc_hash", str, ""),
        ("score", float | bool | None, None),
        *[("doc", dict[str, Any] | None, None)] * with_doc,
    ]
    return msgspec.json.Decoder(
        msgspec.defstruct("Sample", fields, rename={"score": metric}, gc=False)
    )


def _results(folder: Path, stamp: str | None) -> dict[str, Any]:
    """The summary that the same run wrote, if it was kept."""
    path = next(folder.glob(f"*_{stamp}.json"), None) if stamp else None
    return {} if path is None else _summary(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _summary(path: Path, _written: int) -> dict[str, Any]:
    """Every task of a run shares it, and it can be megabytes long."""
    return decoded(path.read_bytes(), ANY_OBJECT, path)


def _check_mean(path: Path, reported: Any, scores: list[float]) -> None:
    mean = sum(scores) / len(scores)
    if not isinstance(reported, int | float) or math.isnan(mean):
        return
    if not any(
        math.isclose(reported, unit * mean, rel_tol=1e-3, abs_tol=5e-4) for unit in (1, 100)
    ):
        raise InputError(
            f"The scores in {path} average {mean:.4g}, but the run reported {reported:.4g}. Either "
            "the file is cut short, or this metric is no mean over questions: choose another with "
            "`score`."
        )
