"""What a lock commits to, and how anything else departs from it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from uncurse.record.chain import Entry

Mark: TypeAlias = dict[str, str]
"""A source's `name`, and what is known of these: its `path` from the plan, the SHA-256 of its
`bytes`, and the SHA-256 of its `content`, which is the same for a table however it is saved."""
Change = dict[str, str]
"""`what` differs, what it `was`, and what it is `now`."""

_UNSET = "not set"


@dataclass(frozen=True)
class Terms:
    job: str
    options: dict[str, Any]
    """Every option that can change the numbers, defaults included: model space and priors."""
    decision: dict[str, Any]
    data: dict[str, Mark]
    """By the name of the input or option that gives it."""

    def varies(self, what: str) -> bool:
        """Whether the plan expects this input or option, or a part of it, to be new in each run."""
        return what.partition(".")[0] in self.decision.get("varies", ())


def terms_of(entry: Entry) -> Terms:
    return Terms(entry["job"], entry["options"], entry["decision"], entry["data"])


def terms_in_force(entries: Sequence[Entry]) -> Terms | None:
    """The latest terms. Data that did not exist then is fixed by the first run to finish on it."""
    terms, runs = None, {}
    for entry in entries:
        if entry["kind"] in ("lock", "amend"):
            terms = terms_of(entry)
        elif entry["kind"] == "run":
            runs[entry["n"]] = entry
        elif entry["kind"] == "end" and entry["status"] == "finished" and terms:
            used = runs[entry["run"]]["data"]
            first = {
                role: {**terms.data[role], **used[role]}
                for role, planned in terms.data.items()
                if role in used and not is_known(planned) and _accepts(planned, used[role])
            }
            terms = replace(terms, data=terms.data | first)
    return terms


def departures(planned: Terms, actual: Terms) -> list[Change]:
    """Each difference between two sets of terms."""
    found = changes({"job": planned.job}, {"job": actual.job})
    # Data that only one side has is listed below. Tables given by name are options as well.
    roles = planned.data.keys() ^ actual.data.keys()
    found += changes(
        {name: value for name, value in planned.options.items() if name not in roles},
        {name: value for name, value in actual.options.items() if name not in roles},
    )
    found += changes({"decision": planned.decision}, {"decision": actual.decision})
    for role in dict.fromkeys([*planned.data, *actual.data]):
        was, now = planned.data.get(role), actual.data.get(role)
        if was is None or now is None or not _accepts(was, now):
            found.append({"what": role, "was": described(was), "now": described(now)})
    return [each for each in found if not planned.varies(each["what"])]


def changes(was: Mapping[str, Any], now: Mapping[str, Any], within: str = "") -> list[Change]:
    """The entries that differ between two sets of options, at any depth."""
    found = []
    for name in {**was, **now}:
        old, new = was.get(name), now.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            found += changes(old, new, f"{within}{name}.")
        elif _comparable(old) != _comparable(new):
            found.append({"what": within + name, "was": shown(old), "now": shown(new)})
    return found


def digest_of(mark: Mark) -> str:
    return mark.get("content") or mark.get("bytes", "")


def is_known(mark: Mark) -> bool:
    return bool(digest_of(mark))


def agree(first: Mark, second: Mark) -> bool:
    return any(key in first and first[key] == second.get(key) for key in ("bytes", "content"))


def described(mark: Mark | None) -> str:
    if mark is None:
        return _UNSET
    return f"{mark['name']} ({digest_of(mark)[:12] or 'no fingerprint'})"


def _accepts(planned: Mark, actual: Mark) -> bool:
    if is_known(planned):
        return agree(planned, actual)
    return "path" not in planned or actual.get("path", planned["path"]) == planned["path"]


def _comparable(value: Any) -> Any:
    """A lone value means what a list of it means, and the shell may hand over 2 as text."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, str) and re.fullmatch(r"-?[1-9]\d{0,14}|-?\d+\.\d+", value):
        return float(value)
    return None if value in ({}, []) else value


def shown(value: Any) -> str:
    return _UNSET if value in (None, {}, []) else json.dumps(value, ensure_ascii=False)
