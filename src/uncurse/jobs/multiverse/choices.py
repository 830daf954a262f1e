"""The choices of a multiverse, and the combinations of them that are fitted."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError, suggestion
from uncurse.mechanism.grid import combinations
from uncurse.stats.arrays import Bools, Ints
from uncurse.stats.codes import partition

MOST_CHOICES = 120
_MOST_CELLS = 30_000_000
"""Specifications times choices."""
RESULT_COLUMNS = frozenset(
    {"name", "estimate", "se", "low", "high", "statistic", "p", "p_resampled", "adjusted"}
    | {
        "significant",
        "rows",
        "missing",
        "autocorrelation",
        "reason",
        "specifications",
        "significant_share",
    }
)


@dataclass(frozen=True, eq=False)
class Choice:
    """One decision, and its alternatives."""

    name: str
    labels: tuple[str, ...]
    values: tuple[Any, ...]
    switch: bool = False
    """Whether it is a candidate, which is out (False) or in (True)."""
    standard: bool = False
    """Whether it is named for an option, and so keeps its name if the user's own has the same."""


Picks = Mapping[Choice, int]


def choice(name: str, alternatives: Iterable[tuple[str, Any]], standard: bool = False) -> Choice:
    """From labels and values."""
    pairs = list(alternatives)
    if not pairs:
        raise InputError(f"The choice {name!r} has no alternatives.")
    labels, values = zip(*pairs, strict=True)
    if len(set(labels)) < len(labels):
        twice = next(label for label in labels if labels.count(label) > 1)
        raise InputError(f"The choice {name!r} lists {twice!r} twice, which would count it double.")
    return Choice(name, labels, values, standard=standard)


@dataclass(frozen=True, eq=False)
class Specifications:
    choices: tuple[Choice, ...]
    codes: Ints
    """(specifications, choices), in order: the alternative that each one takes."""
    size: int
    """How many combinations there are before any is ruled out."""
    ruled_out: float
    """An estimate, if the grid is too large to list."""
    sampled: bool

    def __len__(self) -> int:
        return len(self.codes)

    def taken(self, which: Choice) -> Ints:
        return self.codes[:, self.choices.index(which)]

    def variants(self, among: Iterable[Choice], within: Bools) -> Iterator[tuple[Picks, Ints]]:
        """Each combination of these choices that occurs `within`, and its specifications."""
        wanted = set(among)
        among = [each for each in self.choices if each in wanted]
        specs = np.flatnonzero(within)
        for part in partition([self.taken(each)[specs] for each in among], len(specs)):
            yield {each: int(self.taken(each)[specs[part[0]]]) for each in among}, specs[part]

    def headings(self) -> dict[Choice, str]:
        """Each choice's column in the tables. A name that is taken gains underscores."""
        found: dict[Choice, str] = {}
        for each in sorted(self.choices, key=lambda each: not each.standard):
            heading = each.name
            while heading in RESULT_COLUMNS or heading in found.values():
                heading += "_"
            found[each] = heading
        return found

    def columns(self, shown: Iterable[Choice]) -> dict[str, Any]:
        headings = self.headings()
        return {
            headings[each]: self.taken(each) == 1
            if each.switch
            else pd.array(list(each.labels), dtype="string").take(self.taken(each))
            for each in shown
        }


def lay_out(
    choices: Sequence[Choice], rules: Sequence[Mapping[str, Any]], most: int, seed: int
) -> Specifications:
    """Every combination that no rule forbids, or a random sample of `most` of them."""
    sizes = [len(each.labels) for each in choices]
    varied = [at for at, size in enumerate(sizes) if size > 1]
    size = math.prod(sizes)
    if len(varied) > MOST_CHOICES or min(size, most) * len(varied) > _MOST_CELLS:
        raise InputError(
            f"{len(varied):,} choices are too many: the limits are {MOST_CHOICES} choices, and "
            f"{_MOST_CELLS:,} specifications times choices. Join candidates with +, make some of "
            "them controls, or lower `max_specs`."
        )
    listed = max(2 * most, 200_000) if rules or size <= 2 * most else most
    drawn = combinations([sizes[at] for at in varied], listed, seed)
    codes = np.zeros((len(drawn), len(choices)), dtype=np.int32, order="F")
    codes[:, varied] = drawn
    allowed = np.ones(len(codes), dtype=bool)
    for rule in rules:
        allowed &= ~_forbidden(rule, choices, codes)
    kept = np.flatnonzero(allowed)
    if not len(kept):
        raise InputError("`rule_out` leaves no specification to fit.")
    ruled_out = size * (len(codes) - len(kept)) / len(codes)
    if len(kept) > most:
        kept = np.sort(np.random.default_rng([seed, 2]).choice(kept, most, replace=False))
    sampled = len(codes) < size or len(kept) < allowed.sum()
    return Specifications(
        tuple(choices), np.asfortranarray(codes[kept]), size, ruled_out, bool(sampled)
    )


def _forbidden(rule: Mapping[str, Any], choices: Sequence[Choice], codes: Any) -> Bools:
    matches = np.ones(len(codes), dtype=bool)
    names = [each.name for each in choices]
    for name, wanted in rule.items():
        if names.count(name) != 1:
            problem = "two choices are" if name in names else "no choice is"
            hint = "Rename one." if name in names else suggestion(name, names)
            raise InputError(f"In `rule_out`, {problem} called {name!r}. {hint}")
        at = names.index(name)
        entries = wanted if isinstance(wanted, list | tuple) else [wanted]
        matches &= np.isin(codes[:, at], [_position(choices[at], entry) for entry in entries])
    return matches


def _position(within: Choice, wanted: Any) -> int:
    if within.switch and isinstance(wanted, bool):
        return int(wanted)
    squeezed = ["".join(each.split()) for each in within.labels]
    label = label_of(wanted)
    if label in within.labels:
        return within.labels.index(label)
    if "".join(label.split()) in squeezed:
        return squeezed.index("".join(label.split()))
    hint = suggestion(label, within.labels)
    raise InputError(f"In `rule_out`, {within.name!r} has no alternative {label!r}. {hint}")


def label_of(value: Any) -> str:
    return str(getattr(value, "__name__", value))
