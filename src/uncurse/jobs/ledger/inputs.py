"""A ledger as a table for the jobs that correct for many tries."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat
from uncurse.record.chain import is_ledger
from uncurse.record.tries import Try, open_ledger, tally, tries_in

_MOST_COLUMNS = 200


@dataclass(frozen=True)
class Recorded:
    name: str
    tries: list[Try]
    """Without runs that only repeat an earlier one."""
    caveat: Caveat
    """What was counted."""


def recorded_tries(source: Any) -> Recorded | None:
    """The tries, if the source is a ledger or a plan beside one."""
    is_plan = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"
    if not (is_plan or is_ledger(source)):
        return None
    chain = open_ledger(source)
    every = tries_in(chain.entries)
    if not every:
        raise InputError(f"{chain.path} holds no tries yet.")
    first: dict[str, Try] = {}
    for each in every:
        first.setdefault(each.recipe, each)
    tries = list(first.values())
    states = ", ".join(f"{count:,} {state}" for state, count in tally(tries).items())
    message = (
        f"Every try in {chain.path.name} is counted ({states}), up to the head {chain.head[:16]}."
    )
    if repeats := len(every) - len(tries):
        message += f" Exact repeats of a run ({repeats:,}) count once."
    return Recorded(chain.path.name, tries, Caveat("from_ledger", message))


def distinct(names: Sequence[str], tries: Sequence[Try]) -> list[str]:
    """The names, with its entry's number after each one that repeats."""
    counts = Counter(names)
    pairs = zip(names, tries, strict=True)
    return [name if counts[name] == 1 else f"{name} #{each.number}" for name, each in pairs]


def beside(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    """Both frames' columns. A name that is taken gains an underscore."""
    return left.join(right.rename(columns=lambda name: f"{name}_" if name in left else name))


def spread_out(rows: Sequence[Any], prefix: str) -> pd.DataFrame:
    """Mappings as columns. Of very many names, the commonest."""
    counts = Counter(name for row in rows for name in row)
    kept = [name for name, _ in counts.most_common(_MOST_COLUMNS)]
    columns = {prefix + name: [row.get(name) for row in rows] for name in kept}
    return pd.DataFrame(columns, index=pd.RangeIndex(len(rows)))
