"""The tries in a ledger: runs under a plan, tries that code logged, and looks at a holdout."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from uncurse.errors import InputError
from uncurse.record.chain import Chain, Entry, read_chain
from uncurse.record.plan import ledger_at, lock_of
from uncurse.record.terms import digest_of, is_known
from uncurse.record.witness import check_witness

RESTORE_OR_RESTART = (
    "Restore the ledger from version control, or copy the plan to a new name to start afresh."
)


@dataclass(frozen=True, slots=True)
class Try:
    """One try, from the entry that began it and the one that says how it ended."""

    first: Entry
    last: Entry

    @property
    def number(self) -> int:
        return int(self.first["n"])

    @property
    def kind(self) -> str:
        """`run`, `try` or `look`."""
        return str(self.first["kind"])

    @property
    def name(self) -> str:
        return str(self.first.get("name") or f"{self.first.get('job', self.kind)} #{self.number}")

    @property
    def status(self) -> str:
        """A run that was killed, or is still at work, is `unfinished`."""
        return str(self.last.get("status", "unfinished"))

    @property
    def params(self) -> Mapping[str, Any]:
        """The choices that were made. A run's data is among them."""
        if self.kind != "run":
            params: Mapping[str, Any] = self.last.get("params", {})
            return params
        data = {
            role: digest_of(mark)[:12] or mark["name"] for role, mark in self.first["data"].items()
        }
        options, added = flattened(self.first["options"]), self.first.get("added", ())
        return {name: value for name, value in options.items() if name not in added} | data

    @property
    def tests(self) -> list[tuple[str, float]]:
        """The recorded p-values, by name. A run keeps only the smallest of very many."""
        if self.kind == "run":
            return [(f"{self.name}: {row}", p) for row, p in self.last.get("p", [])]
        p = self.last.get("values", {}).get("p")
        return [] if p is None else [(self.name, p)]

    @property
    def candidate(self) -> str:
        """Equal for runs with the same options and data, and for no other tries."""
        if self.kind != "run" or not all(map(is_known, self.first["data"].values())):
            return str(self.number)
        return json.dumps([self.first["job"], self.params], sort_keys=True)

    @property
    def recipe(self) -> str:
        """Equal for finished runs that repeat each other exactly, and for no other tries."""
        if self.status != "finished":
            return str(self.number)
        # A function that draws its own random numbers gives another result from the same options.
        outcome = self.last.get("p"), self.last.get("values")
        return json.dumps([self.candidate, outcome], sort_keys=True)

    @property
    def values(self) -> dict[str, float]:
        written = self.last.get("values", {})
        return {name: float(value) for name, value in written.items() if value is not None}


def open_ledger(source: object) -> Chain:
    """The checked ledger that a path means, held against its plan's lock if there is one."""
    path = ledger_at(source)
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a ledger.")
    witness = lock_of(path)
    if not path.exists():
        check_witness(witness, Chain(path, []), RESTORE_OR_RESTART)
    chain = read_chain(path)
    if path.suffix == ".ledger":
        check_witness(witness, chain, RESTORE_OR_RESTART)
    return chain


def tries_in(entries: Sequence[Entry]) -> list[Try]:
    """Each try once, in the order begun. An ending is never replaced by a later one."""
    found: dict[object, Try] = {}
    for entry in entries:
        if entry["kind"] not in ("run", "end", "try", "look"):
            continue
        key = entry["run"] if entry["kind"] == "end" else entry.get("key", entry["n"])
        if key not in found:
            found[key] = Try(entry, entry)
        elif found[key].status == "unfinished":
            found[key] = Try(found[key].first, entry)
    return list(found.values())


def tally(tries: Sequence[Try]) -> dict[str, int]:
    """How many tries ended in each way."""
    return dict(Counter(each.status for each in tries))


def with_results(tries: Sequence[Try]) -> int:
    """How many tries showed someone a result."""
    return sum(each.status == "finished" or bool(each.values) for each in tries)


def candidates(tries: Sequence[Try]) -> int:
    """How many different things were tried. Failures showed nothing, and a rerun nothing new."""
    return len({each.candidate for each in tries if each.status != "failed"})


def flattened(options: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    """Nested tables as dotted names."""
    flat: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, dict) and value:
            flat |= flattened(value, f"{within}{name}.")
        else:
            flat[within + name] = value
    return flat
