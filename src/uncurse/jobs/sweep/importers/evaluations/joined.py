"""The runs of an evaluation as one long table: a row per trial, question and sample."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing, plural
from uncurse.findings import Caveat
from uncurse.jobs.sweep.evidence import GAP_CURE
from uncurse.jobs.sweep.importers.evaluations.samples import TASK, Samples
from uncurse.jobs.sweep.importers.log import Log
from uncurse.jobs.sweep.options import Options
from uncurse.stats.arrays import Ints
from uncurse.tables import read_table

_TRIAL, _QUESTION, _SAMPLE = "(trial)", "(question)", "(sample)"


def joined(runs: Sequence[Samples], options: Options) -> Log:
    runs = list({each.identity or at: each for at, each in enumerate(runs)}.values())
    failed = [each for each in runs if not len(each.scores)]
    if not (runs := [each for each in runs if len(each.scores)]):
        raise InputError(f"No run finished with a score: {listing(e.path for e in failed)}.")
    names = _trial_names(runs)
    wanted = {
        role: _meant(getattr(options, role), runs, names) for role in ("baseline", "candidate")
    }
    if options.candidates:
        chosen = {_meant(name, runs, names) for name in options.candidates} | {*wanted.values()}
        if unknown := chosen - {*names, None}:
            raise InputError(f"No trial is called {listing(unknown)}. There are: {listing(names)}.")
        runs = [each for each, name in zip(runs, names, strict=True) if name in chosen]
        names = [name for name in names if name in chosen]

    trials, sizes = list(dict.fromkeys(names)), [len(each.scores) for each in runs]
    trial = np.repeat([trials.index(name) for name in names], sizes)
    question, labels = _numbered_questions(runs)
    scores = np.concatenate([each.scores for each in runs])
    if not options.as_written:
        _refuse_other_questions(runs, np.split(question, np.cumsum(sizes)), len(labels))
    if options.missing == "refuse":
        if not np.isfinite(scores).all():
            row = int(np.isfinite(scores).argmin())
            path = runs[int(np.searchsorted(np.cumsum(sizes), row, "right"))].path
            raise InputError(f"{path}: question {labels[question[row]]} has no score. {GAP_CURE}")
        if not options.group:
            _refuse_gaps(trials, trial, question, labels)

    metrics = list(dict.fromkeys(each.metric for each in runs))
    score, tasks = " or ".join(metrics[:3]), list(dict.fromkeys(each.task for each in runs))
    frame = pd.DataFrame({_QUESTION: question, score: scores})
    frame[_TRIAL] = pd.Categorical.from_codes(trial, pd.Index(trials))
    frame[_SAMPLE] = frame.groupby(trial * len(labels) + question).cumcount()
    task = np.repeat([tasks.index(each.task) for each in runs], sizes)
    frame[TASK] = pd.Categorical.from_codes(task, pd.Index([name or "all" for name in tasks]))
    for name in runs[0].fields:
        frame[name] = pd.Categorical([value for each in runs for value in each.fields[name]])

    lost = {each.model for each in failed} - {each.model for each in runs}
    known = {"label": _TRIAL, "id": _QUESTION, "repeat": _SAMPLE, "score": score, **wanted}
    options = replace(options, **known, candidates=(), unlisted=options.unlisted + len(lost))  # type: ignore[arg-type]
    caveats = _caveats(runs, failed, options, int(frame[_SAMPLE].max()) + 1, len(tasks))
    log = Log(read_table(frame), options, runs[0].origin, tuple(caveats))
    if len(reduced := {each.pass_at for each in runs}) == 1:
        log = log.completed(log.origin, pass_at=reduced.pop())
    directions = {each.minimize for each in runs} - {None}
    if len(directions) > 1:
        raise InputError(
            f"Higher is better for some of {listing(metrics)} and lower for others. Choose one "
            "with `score`, or pass the logs of fewer tasks."
        )
    return log.directed(bool(directions.pop())) if directions else log


def _trial_names(runs: Sequence[Samples]) -> list[str]:
    """Each run's trial: its model's name, told from another's by its place and then its settings.

    Runs of different tasks join up, and a task that was run again as it was gives more samples.
    """
    seen: dict[tuple[str, Path, str], list[str]] = defaultdict(list)
    homes: dict[str, dict[Path, None]] = defaultdict(dict)
    for each in runs:
        homes[each.model][each.home] = None
        if each.settings not in (settings := seen[each.model, each.home, each.task]):
            settings.append(each.settings)
    names = []
    for each in runs:
        name = each.model
        if len(homes[name]) > 1:
            place = _distinctive(each.home, list(homes[name]))
            name = place if len(homes) == 1 else f"{place}/{name}"
        variant = seen[each.model, each.home, each.task].index(each.settings)
        names.append(f"{name}#{variant + 1}" if variant else name)
    return names


def _distinctive(path: Path, among: Sequence[Path]) -> str:
    """The part of a path that is left without the start and the end that all share."""

    def shared(parts: list[tuple[str, ...]]) -> int:
        return len(list(takewhile(lambda each: len(set(each)) == 1, zip(*parts, strict=False))))

    start = shared([each.parts for each in among])
    end = shared([each.parts[start:][::-1] for each in among])
    return "/".join(path.parts[start : len(path.parts) - end]) or path.name


def _meant(name: str | None, runs: Sequence[Samples], names: Sequence[str]) -> str | None:
    """A trial may also go by a file or folder that holds it alone."""
    if name is None or name in names:
        return name
    whole = Path(name).resolve()
    found = {
        trial
        for each, trial in zip(runs, names, strict=True)
        if name in (*each.path.parts, each.path.stem) or each.path.resolve().is_relative_to(whole)
    }
    return found.pop() if len(found) == 1 else name


def _numbered_questions(runs: Sequence[Samples]) -> tuple[Ints, list[str]]:
    """Each sample's question, numbered whatever the order of the files, and their names."""
    ids: dict[str, set[int | str]] = defaultdict(set)
    for each in runs:
        ids[each.task].update(each.questions)
    labels: list[str] = []
    numbers = {}
    for task in sorted(ids):
        ordered = sorted(ids[task], key=str)
        numbers[task] = {name: number for number, name in enumerate(ordered, len(labels))}
        labels += [f"{name} of {task}" if task else str(name) for name in ordered]
    codes = [np.fromiter(map(numbers[e.task].__getitem__, e.questions), np.int64) for e in runs]
    return np.concatenate(codes), labels


def _refuse_other_questions(runs: Sequence[Samples], questions: Sequence[Ints], count: int) -> None:
    """Where a question's id is its position, another version of the data set pairs wrongly."""
    contents, first = np.zeros(count, dtype=np.int64), np.full(count, -1)
    for at, (each, codes) in enumerate(zip(runs, questions, strict=False)):
        if not len(each.contents):
            continue
        own = np.array(each.contents)
        if (differs := (first[codes] >= 0) & (contents[codes] != own)).any():
            row = int(differs.argmax())
            raise InputError(
                f"Question {each.questions[row]} in {each.path} is not the one of that number in "
                f"{runs[first[codes[row]]].path}. If only its form differs, such as the order of "
                "its choices, set `as_written` (--as-written)."
            )
        contents[codes], first[codes] = own, at


def _refuse_gaps(trials: Sequence[str], trial: Ints, question: Ints, labels: Sequence[str]) -> None:
    answered = np.zeros((len(trials), len(labels)), dtype=bool)
    answered[trial, question] = True
    if not answered.all():
        at, first = divmod(int(answered.argmin()), len(labels))
        raise InputError(
            f"'{trials[at]}' lacks {np.sum(~answered[at]):,} of {plural(len(labels), 'question')}, "
            f"such as {labels[first]}. {GAP_CURE}"
        )


def _caveats(
    runs: Sequence[Samples], failed: Sequence[Samples], options: Options, samples: int, tasks: int
) -> list[Caveat]:
    doubts = {}
    used = list(dict.fromkeys(each.metric for each in runs))
    if others := dict.fromkeys(n for each in runs for n in each.offered if n not in used):
        doubts["metric_chosen"] = (
            f"The score is {listing(used)}. `score` can also be: {listing(others)}."
        )
    if tasks > 1 and options.group != TASK:
        doubts["tasks_pooled"] = (
            f"The questions of {tasks:,} tasks count equally. Set `group` to '{TASK}' for an "
            "answer on each, or `cluster` to treat the tasks as a sample of those that matter."
        )
    if samples > 1 and not (options.pass_at or runs[0].pass_at):
        doubts["samples_averaged"] = (
            f"Up to {samples:,} samples of a question were averaged, and count as one example. "
            "`pass_at` scores the chance that any of several is right."
        )
    if failed:
        doubts["unfinished_runs"] = (
            f"These runs did not finish, and were left out: {listing(e.path for e in failed)}."
        )
    return [Caveat(code, message) for code, message in doubts.items()]
