"""Record your own tries in a ledger: by one call, or by a callback for Optuna."""

import json
import math
import os
from collections.abc import Mapping
from typing import Any, Literal, get_args

from uncurse.errors import InputError, suggestion
from uncurse.record.chain import append, writing
from uncurse.record.plan import ledger_at

Status = Literal["finished", "failed", "pruned", "abandoned"]
_OPTUNA_STATES = {"COMPLETE": "finished", "PRUNED": "pruned", "FAIL": "failed"}
_BOUNDS = {"p": (0, 1), "se": (0, math.inf)}


def log(
    ledger: str | os.PathLike[str],
    params: Mapping[str, Any] | None = None,
    *,
    name: str | None = None,
    score: float | None = None,
    minimize: bool | None = None,
    p: float | None = None,
    estimate: float | None = None,
    se: float | None = None,
    metrics: Mapping[str, float] | None = None,
    status: Status = "finished",
    note: str | None = None,
    sync: bool = True,
) -> str:
    """Record one try, and return the ledger's new head once the entry is on the disk.

    A try without any number still counts. Many processes and threads may log to one ledger at once.

    Args:
        ledger: A ledger's path, or a plan's for the ledger beside it.
        params: The choices that were made.
        name: What to call the try.
        score: Its score, for `sweep`.
        minimize: Whether a lower score is better.
        p: Its p-value, for `adjust`.
        estimate: Its estimated effect, which `adjust` reads with `se` if there is no `p`.
        se: The standard error of `estimate`, or else of `score`.
        metrics: Other numbers by name, any of which `sweep` can read.
        status: How it ended.
        note: Anything worth remembering.
        sync: Whether to wait for the disk. Without it, the entry survives a killed process, but
            perhaps not a power cut.

    Returns:
        The hash of the new entry, which vouches for all entries so far.

    Examples:
        >>> import uncurse
        >>> head = uncurse.log("tries.ledger", {"model": "forest", "depth": 6}, score=0.83)
        >>> uncurse.ledger("tries.ledger").head == head
        True
    """
    if status not in get_args(Status):
        raise InputError(f"Unknown status {status!r}. {suggestion(str(status), get_args(Status))}")
    if minimize not in (None, True, False):
        raise InputError(f"`minimize` is true or false, not {minimize!r:.60}.")
    for label, given in (("params", params), ("metrics", metrics)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"`{label}` should map names to values, not be {given!r:.60}.")
    named = {"score": score, "p": p, "estimate": estimate, "se": se}
    values = {**(metrics or {}), **{key: each for key, each in named.items() if each is not None}}
    body = _body(name, status, params or {}, values, minimize)
    body |= {"note": str(note)} if note else {}
    return str(append(ledger_at(ledger), "try", body, sync=sync)["hash"])


class TrialRecorder:
    """Records each trial of an Optuna study in a ledger, when it is called as a callback.

    Optuna calls no callback for a trial whose error ends the search, nor for `ask` and `tell`.
    The first trial of a later search catches up on those, and so does `callback(study)`.
    """

    def __init__(self, ledger: str | os.PathLike[str]) -> None:
        self._path = ledger_at(ledger)
        self._recorded: set[tuple[str, str]] = set()
        self._next: dict[str, int] = {}

    def __call__(self, study: Any, trial: Any = None) -> None:
        expected = self._next.get(study.study_name)
        catching_up = trial is None or expected is None
        if trial is None or expected is None:
            trials = study.get_trials(deepcopy=False)
        elif trial.number > expected:
            # The trials between are other workers' to record, unless an error ended them.
            others = study.get_trials(deepcopy=False)[expected : trial.number]
            trials = [*(each for each in others if each.state.name == "FAIL"), trial]
        else:
            trials = [trial]
        with writing(self._path) as writer:
            for entry in writer.read().of_kind("try") if catching_up else []:
                self._recorded.add((entry.get("key", ""), entry["status"]))
            for each in trials:
                status = _OPTUNA_STATES.get(each.state.name, "unfinished")
                key = f"{study.study_name}/{each.number}/{each.datetime_start}"
                if each.state.name != "WAITING" and (key, status) not in self._recorded:
                    writer.append("try", _trial(study, each, status) | {"key": key})
                    self._recorded.add((key, status))
        if trial is not None:
            self._next[study.study_name] = max(expected or 0, trial.number + 1)


def _trial(study: Any, trial: Any, status: str) -> dict[str, Any]:
    directions = [direction.name == "MINIMIZE" for direction in study.directions]
    names = ["score"]
    if len(directions) > 1:
        names = study.metric_names or [f"score_{at}" for at in range(len(directions))]
    values = dict(zip(names, trial.values or (), strict=False))
    body = _body(f"{study.study_name}/{trial.number}", status, trial.params, values, None)
    return body | {"minimize": dict(zip(names, directions, strict=True))}


def _body(
    name: object,
    status: str,
    params: Mapping[str, Any],
    values: Mapping[str, Any],
    minimize: bool | None,
) -> dict[str, Any]:
    body: dict[str, Any] = {} if name is None else {"name": str(name)}
    body |= {"status": status, "params": _storable(params)}
    body["values"] = {str(key): _number(key, value) for key, value in values.items()}
    return body if minimize is None else body | {"minimize": {"score": bool(minimize)}}


def _number(name: str, value: Any) -> float | str | None:
    try:
        number = math.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"`{name}` should be a number, not {value!r:.60}.") from None
    low, high = _BOUNDS.get(name, (-math.inf, math.inf))
    if number < low or number > high:
        raise InputError(f"`{name}` cannot be {number:g}: it should be from {low} to {high}.")
    return number if math.isfinite(number) else None if math.isnan(number) else json.dumps(number)


def _storable(params: Mapping[str, Any]) -> dict[str, Any]:
    def simple(value: Any) -> bool:
        return type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))

    if all(value is None or simple(value) for value in params.values()):
        return {str(name): value for name, value in params.items()}
    from uncurse.record.plain import plain, strict  # It loads pandas, which most tries can skip.

    return dict(strict(plain(params)))
