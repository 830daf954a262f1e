"""Lay out a ledger's tries, and where their choices fork."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.ledger.options import Options
from uncurse.mechanism.planned.standing import late_changes, standing
from uncurse.record.disk import as_path
from uncurse.record.sealed import LOOKS
from uncurse.record.tries import Try, open_ledger, tries_in

_MOST_LEAVES = 16
_MOST_WAYS = 10
_DEEPEST = 6
_LONGEST_VALUE = 40
_UNSET = "none"
_KINDS = {"run": "runs under the plan", "try": "logged tries", "look": "looks at the holdout"}
_COLUMNS = ("kind", "label", "time", "status", "changed", "plan", "decision", "note")

Choices = dict[str, str]


def run(source: Any, options: Options) -> Findings:
    path = as_path(source, "a ledger, a plan or a holdout")
    chain = open_ledger(path / LOOKS if path.is_dir() else path)
    published = None if options.head is None else chain.find(options.head)
    tries = tries_in(chain.entries)
    paths = [_choices(each) for each in tries]
    known = [each for each in paths if each is not None]
    forks = _forks(tries, paths)
    fact = standing(chain.path, chain, [], None)
    facts = {name: fact[name] for name in ("tries", "states", "locked", "amendments", "head")}
    facts |= {
        "file": chain.path.name,
        "published": published,
        "paths": len({tuple(sorted(each.items())) for each in known}),
        "tree": _forest(tries, paths, list(forks.index)),
    }
    caveats = late_changes(fact["amendments"], fact["results_before_lock"])
    if torn := bool(chain.torn) + sum("torn" in entry for entry in chain.entries):
        message = f"Writes that were cut short before they were acknowledged: {torn:,}."
        caveats.append(Caveat("torn_write", message))
    frames = {"table": _table(tries, paths), "forks": forks}
    return Findings("ledger", frames, facts, tuple(caveats))


def _choices(each: Try) -> Choices | None:
    """None for a run that was refused before its options were known."""
    if each.kind == "run" and "deviations" not in each.first:
        return None
    return {
        name: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in each.params.items()
        if value not in (None, [], {})
    }


def _short(value: str, among: Iterable[str] = ()) -> str:
    """A long value loses the start that it shares with the others, and then its end."""
    if len(value) > _LONGEST_VALUE and (others := set(among) - {value, _UNSET}):
        shared = max(len(commonprefix([value, other])) for other in others)  # noqa: RUF071
        if start := value.rfind(" ", 0, shared) + 1:
            value = "..." + value[start:]
    return value if len(value) <= _LONGEST_VALUE else value[: _LONGEST_VALUE - 3] + "..."


def _table(tries: Sequence[Try], paths: Sequence[Choices | None]) -> pd.DataFrame:
    rows = []
    latest: dict[str, Choices] = {}
    for each, path in zip(tries, paths, strict=True):
        changed = []
        if path is not None:
            # A first run would list every default; a first logged try lists what it was given.
            before = latest.get(each.kind, path if each.kind == "run" else {})
            changed = [
                f"{name}={_short(path.get(name, _UNSET), [before.get(name, _UNSET)])}"
                for name in before | path
                if before.get(name) != path.get(name)
            ]
            latest[each.kind] = path
        met = (each.last.get("decision") or {}).get("met")
        rows.append(
            (
                each.kind,
                each.name,
                each.first["time"][:19].replace("T", " "),
                each.status,
                listing(changed, 6),
                _against_plan(each),
                "" if met is None else "met" if met else "not met",
                each.last.get("error") or each.last.get("note", ""),
            )
        )
    table = pd.DataFrame(rows, pd.Index([each.number for each in tries]), _COLUMNS, dtype="str")
    table["score"] = np.array([each.values.get("score") for each in tries], float)
    table["p"] = np.array([min((p for _, p in each.tests), default=None) for each in tries], float)
    return table


def _against_plan(each: Try) -> str:
    if "deviations" not in each.first:
        return ""
    deviations = listing(change["what"] for change in each.first["deviations"])
    return f"deviated: {deviations}" if deviations else "followed"


def _forks(tries: Sequence[Try], paths: Sequence[Choices | None]) -> pd.DataFrame:
    """The choices that were made in more than one way, those with the fewest ways first."""
    made: dict[str, Counter[str]] = defaultdict(Counter)
    # A run's options are no choice that a logged try left unset, so each kind counts alone.
    for kind in dict.fromkeys(each.kind for each in tries):
        own = [
            path
            for each, path in zip(tries, paths, strict=True)
            if each.kind == kind and path is not None
        ]
        for path in own:
            for name, value in path.items():
                made[name][value] += 1
        for name, count in Counter(name for path in own for name in path).items():
            if count < len(own):
                made[name][_UNSET] += len(own) - count
    rows = {
        name: (len(counts), _ways(counts))
        for name, counts in sorted(made.items(), key=lambda item: len(item[1]))
        if len(counts) > 1
    }
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), dtype="str"), ["ways", "values"])


def _ways(counts: Counter[str]) -> str:
    common = [value for value, _ in counts.most_common(_MOST_WAYS)]
    more = [f"and {len(counts) - len(common):,} more"] * (len(counts) > len(common))
    return " | ".join([*(_short(value, common) for value in common), *more])


def _forest(
    tries: Sequence[Try], paths: Sequence[Choices | None], forks: Sequence[str]
) -> list[dict[str, Any]]:
    """A run's options are no choice that a logged try left unset, so each kind has its own tree."""
    kinds = defaultdict(list)
    for each, path in zip(tries, paths, strict=True):
        if path is not None:
            kinds[each.kind].append(path)
    trees = [
        {"choice": _KINDS[kind], "tries": len(own), "branches": _tree(own, forks)}
        for kind, own in kinds.items()
    ]
    return _tree(next(iter(kinds.values())), forks) if len(kinds) == 1 else trees


def _tree(paths: Sequence[Choices], forks: Sequence[str]) -> list[dict[str, Any]]:
    """The tries split by each fork in turn, for as many forks as stay readable."""
    drawn: list[str] = []
    for name in forks[:_DEEPEST]:
        leaves = {tuple(path.get(each) for each in (*drawn, name)) for path in paths}
        if len(leaves) > _MOST_LEAVES:
            break
        drawn.append(name)
    return _branches(paths, drawn)


def _branches(paths: Sequence[Choices], forks: Sequence[str]) -> list[dict[str, Any]]:
    if not forks:
        return []
    groups = defaultdict(list)
    for path in paths:
        groups[path.get(forks[0], _UNSET)].append(path)
    if list(groups) == [_UNSET]:
        return _branches(paths, forks[1:])
    return [
        {
            "choice": f"{forks[0]} = {_short(value, groups)}",
            "tries": len(group),
            "branches": _branches(group, forks[1:]),
        }
        for value, group in groups.items()
    ]
