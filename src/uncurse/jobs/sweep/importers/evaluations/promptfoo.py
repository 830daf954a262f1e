"""promptfoo: the JSON, JSON Lines and CSV of `promptfoo eval -o`."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from uncurse.errors import InputError
from uncurse.jobs.sweep.importers.evaluations.samples import (
    Samples,
    chosen_metric,
    decoded,
    field_of,
    lines,
    wanted_fields,
)
from uncurse.jobs.sweep.options import Options
from uncurse.tables import Table

ORIGIN = "promptfoo"
_PROVIDER_ERROR = 2
_LONGEST_LABEL = 40
_HEADING = re.compile(r"\[(.+?)\] (.*)", re.DOTALL)


class _Named(msgspec.Struct):
    id: str | None = None
    label: str | None = None


class _Test(msgspec.Struct):
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    description: str | None = None
    checks: Any = msgspec.field(default=None, name="assert")


class _Result(msgspec.Struct, rename="camel"):
    success: bool
    provider: _Named
    prompt: _Named
    prompt_idx: int | None = None
    test_idx: int | None = None
    test_case: _Test = msgspec.field(default_factory=_Test)
    vars: dict[str, Any] | None = None
    id: str = ""
    score: float | None = None
    named_scores: dict[str, float | None] | None = None
    failure_reason: int = 0


class _Results(msgspec.Struct):
    results: list[_Result]


class _Output(msgspec.Struct):
    results: _Results


def is_result(first: dict[str, Any]) -> bool:
    return {"promptIdx", "testIdx", "success"} <= first.keys()


def read(path: Path, options: Options) -> list[Samples]:
    """A trial is a provider with a prompt. `--repeat` numbers each repeat as a test of its own,
    so questions are told apart by what they hold."""
    if path.suffix.lower() == ".jsonl":
        results = list(lines(path, msgspec.json.Decoder(_Result)))
    else:
        results = decoded(path.read_bytes(), msgspec.json.Decoder(_Output), path).results.results
    named = dict.fromkeys(name for each in results for name in each.named_scores or ())
    offered = ["success", "score", *named] if results else []
    metric = chosen_metric(path, options.score, offered)
    if metric in named:
        # A named metric belongs to the tests that assert it.
        tested = {_question(each) for each in results if metric in (each.named_scores or ())}
        results = [each for each in results if _question(each) in tested]
    columns = defaultdict(list)
    for each in sorted(results, key=lambda each: each.prompt_idx or 0):
        provider, prompt = each.provider, each.prompt
        columns[each.prompt_idx, provider.id, provider.label, prompt.label].append(each)
    firsts = [column[0] for column in columns.values()]
    names = _names(
        [each.provider.label or each.provider.id or "" for each in firsts],
        [each.prompt.label or "" for each in firsts],
    )
    return [
        Samples(
            *(path, ORIGIN, name, path.resolve().with_suffix(""), "", metric),
            [_question(each) for each in column],
            [_score(each, metric) for each in column],
            {
                field: [
                    field_of(path, field, each.test_case.metadata, each.test_case.vars, each.vars)
                    for each in column
                ]
                for field in wanted_fields(options)
            },
            identity=min(each.id for each in column),
            minimize=None if metric in named else False,
            offered=offered,
        )
        for name, column in zip(names, columns.values(), strict=True)
    ]


def read_csv(path: Path, table: Table, options: Options) -> list[Samples]:
    """Each trial's heading, "[provider] prompt", is followed by its status and score. The result
    is empty for any other table."""
    columns = table.columns
    starts = [at for at, name in enumerate(columns) if _HEADING.match(name)]
    kinds = [name.partition("#")[0].casefold() for name in columns]
    if not starts or "status" not in kinds:
        return []
    for at in starts:
        if kinds[at + 1 : at + 3] != ["status", "score"]:
            raise InputError(
                f"{table.place(columns[at])} is not followed by its Status and Score, as "
                f"{ORIGIN} writes them. Restore the columns, or pass the run's JSON."
            )
    metric = chosen_metric(path, options.score, ["success", "score"])
    tests = [
        dict(zip(columns[: starts[0]], row, strict=True))
        for row in zip(*map(table.labels, columns[: starts[0]]), strict=True)
    ]
    questions = [_labelled(each, each) for each in tests] or list(map(str, range(len(table))))
    fields = {
        name: [field_of(path, name, each) for each in tests] for name in wanted_fields(options)
    }
    headings = [_HEADING.findall(columns[at])[0] for at in starts]
    found = []
    for name, at in zip(_names(*zip(*headings, strict=True)), starts, strict=True):
        status = table.labels(columns[at + 1])
        scores = table.numbers(columns[at + 2], missing="keep")
        scores = scores if metric == "score" else status == "PASS"
        scores = np.where(np.isin(status, ("PASS", "FAIL")), scores, np.nan)
        run = (path, ORIGIN, name, path.resolve().with_suffix(""), "", metric)
        found.append(Samples(*run, questions, scores.tolist(), fields, minimize=False))
    return found


def _score(result: _Result, metric: str) -> float:
    own = {"success": result.success, "score": result.score}
    value = own.get(metric, (result.named_scores or {}).get(metric))
    return math.nan if value is None or result.failure_reason == _PROVIDER_ERROR else float(value)


def _question(result: _Result) -> str:
    test = result.test_case
    variables = test.vars or result.vars or {}
    content = [variables, test.description, test.checks]
    return _labelled(variables, content) if any(content) else str(result.test_idx)


def _labelled(variables: dict[str, Any], content: Any) -> str:
    """The start of a test's variables, for messages, and a digest that tells tests apart."""
    digest = hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()
    return f"{', '.join(str(variables[name]) for name in sorted(variables)):.40} ({digest[:12]})"


def _names(providers: Sequence[str], prompts: Sequence[str]) -> list[str]:
    """Whichever of the two varies. A prompt without a short label goes by its number."""
    distinct = list(dict.fromkeys(prompts))
    short = {
        prompt: prompt if 0 < len(prompt) <= _LONGEST_LABEL else f"prompt {number}"
        for number, prompt in enumerate(distinct, 1)
    }
    if len(distinct) == 1:
        names = list(providers)
    else:
        several = len(set(providers)) > 1
        pairs = zip(providers, prompts, strict=True)
        names = [f"{provider}: " * several + short[prompt] for provider, prompt in pairs]
    # Providers of one id may differ in their configuration.
    return [
        f"{name}#{names[: at + 1].count(name)}" if name in names[:at] else name
        for at, name in enumerate(names)
    ]
