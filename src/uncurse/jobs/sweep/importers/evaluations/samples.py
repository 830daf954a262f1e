"""What each evaluation tool's reader hands over, and the JSON that they all read."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from uncurse.errors import InputError, suggestion
from uncurse.jobs.sweep.options import Options

T = TypeVar("T")
TASK = "task"
_BUFFER = 1 << 20


@dataclass(frozen=True)
class Samples:
    """One model's answers in one run of one task. A question that repeats was sampled again."""

    path: Path
    origin: str
    model: str
    home: Path
    """What tells this trial from another of the same name: its file or folder."""
    task: str
    metric: str
    questions: Sequence[int | str]
    scores: Sequence[float]
    """NaN where a sample ended in an error. There are none if the whole run did."""
    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each of `wanted_fields`, its value in each sample."""
    settings: str = ""
    """Runs of one model and task are repeats if they agree in this, and else different trials."""
    identity: str = ""
    """The same for a run that was saved twice."""
    contents: Sequence[int] = ()
    """A hash of each question, where its id is only a position."""
    minimize: bool | None = None
    pass_at: int | None = None
    offered: Sequence[str] = ()
    """All the metrics that the run holds."""


def wanted_fields(options: Options) -> list[str]:
    """The properties of a question that the options name, besides its task."""
    return [
        name for name in (options.cluster, options.group, options.time) if name and name != TASK
    ]


def field_of(path: Path, name: str, *holders: Mapping[str, Any] | None) -> str:
    """A question's property, from the first holder that has it. Its name may carry a prefix."""
    key = name.removeprefix("doc.").removeprefix("metadata.").removeprefix("vars.")
    for holder in filter(None, holders):
        if key in holder:
            return str(holder[key])
    hint = suggestion(key, [TASK, *(key for holder in filter(None, holders) for key in holder)])
    raise InputError(f"A question in {path} has no field '{name}'. {hint}")


def chosen_metric(path: Path, wanted: str | None, offered: Sequence[str]) -> str:
    if not offered:
        raise InputError(f"{path} holds no score for each question.")
    if wanted is not None and wanted not in offered:
        raise InputError(f"{path} has no score '{wanted}'. {suggestion(wanted, offered)}")
    return offered[0] if wanted is None else wanted


def decoded(content: bytes, decoder: "msgspec.json.Decoder[T]", place: object) -> T:
    """Only the fields of the decoder's type are built, which skips prompts and answers quickly."""
    try:
        try:
            return decoder.decode(content)
        except msgspec.DecodeError:
            # Python writes NaN and lone surrogates, which are no JSON and which only it reads.
            return msgspec.convert(json.loads(content), decoder.type)  # type: ignore[no-any-return]
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"{place} is cut short, or not as its tool writes it: {error}.") from None


def lines(path: Path, decoder: "msgspec.json.Decoder[T]") -> Iterator[T]:
    with path.open("rb", _BUFFER) as file:
        for number, line in enumerate(file, 1):
            try:
                yield decoder.decode(line)
            except (msgspec.DecodeError, RecursionError, UnicodeError):
                if line.strip():
                    yield decoded(line, decoder, f"{path}, line {number}")


ANY_OBJECT = msgspec.json.Decoder(dict[str, Any])
