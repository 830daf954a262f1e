"""What an importer hands over: a table of trials, and how to read it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.jobs.sweep.options import Options
from uncurse.stats.arrays import Floats, Ints
from uncurse.tables import Table
from uncurse.tables.text import folded


@dataclass(frozen=True)
class Log:
    """A search, as a table. `options` names its columns and, in `minimize`, its direction."""

    table: Table
    options: Options
    origin: str = ""
    """The tool that wrote it, if one was recognised."""
    caveats: tuple[Caveat, ...] = ()
    is_file: bool = False
    names: Sequence[str] | None = None
    """What the tool calls each row, where no column says so."""
    states: Sequence[str] | None = None
    """For each row, "finished" or why it cannot win, beyond what a column of states says."""
    examples: Floats | None = None
    """By row, the score on each example, of which `score` is the mean."""
    clusters: Ints | None = None
    """The group of each of those examples, if they depend on each other."""
    widening: float = 1.0
    """What their errors are multiplied by, where each comes from another model of one trial."""
    sequence: Ints | None = None
    """Each row's place in the search, where no column says so."""
    cut: str = ""
    """Why the log may hold only the best trials, if its tool gives a reason."""

    def take(self, rows: Ints) -> "Log":
        by_row: dict[str, Any] = {
            name: values[rows] if isinstance(values, np.ndarray) else [values[at] for at in rows]
            for name in ("names", "states", "examples", "sequence")
            if (values := getattr(self, name)) is not None
        }
        return replace(self, table=self.table.take(rows), **by_row)

    def completed(self, origin: str, *caveats: Caveat, **known: Any) -> "Log":
        """With what the source knows filled into the options that the user left open."""
        open_ = {name: value for name, value in known.items() if not self.options.given(name)}
        options = replace(self.options, **open_)
        return replace(self, options=options, origin=origin, caveats=self.caveats + caveats)

    def directed(self, minimize: bool) -> "Log":
        """With the direction that the source records, which the user may not contradict."""
        if self.options.minimize not in (None, minimize):
            better = "lower" if minimize else "higher"
            raise InputError(
                f"{self.origin} recorded that {better} is better for '{self.options.score}', but "
                "the option `minimize` says the opposite. Leave it out."
            )
        return replace(self, options=replace(self.options, minimize=minimize))

    def starting(self, *prefixes: str) -> tuple[str, ...]:
        """The columns with one of these prefixes."""
        return tuple(name for key, name in self._folded if key.startswith(prefixes))

    def matching(self, pattern: str) -> tuple[str, ...]:
        return tuple(name for key, name in self._folded if re.fullmatch(pattern, key))

    def has(self, *columns: str) -> bool:
        return set(map(folded, columns)) <= {key for key, _ in self._folded}

    @cached_property
    def _folded(self) -> list[tuple[str, str]]:
        """Headers are compared in lower case, with underscores for spaces."""
        return [(folded(name), name) for name in self.table.columns]

    def splits(self, prefix: str, scorer: str = "score") -> tuple[str, ...]:
        """The columns of each fold's score, as scikit-learn names them, if there are several."""
        found = self.matching(rf"{prefix}split\d+_test_{re.escape(scorer)}")
        return found if len(found) > 1 and not self.options.seeds else ()

    def scored(self, offered: Iterable[str], *prefixes: str) -> "Log":
        """With `score` settled: the user's choice, with or without its prefix, or the only one."""
        wanted, offered = self.options.score, list(offered)
        if wanted is not None:
            full = (name for prefix in ("", *prefixes) if self.has(name := prefix + wanted))
            score = self.table.column(next(full, wanted))
        elif self.options.folds or self.options.seeds:
            return self
        elif len(offered) == 1:
            score = offered[0]
        else:
            choices = f"one of: {listing(offered, 30)}" if offered else "a column of scores"
            raise InputError(f"Set the option `score` to what the search optimised, {choices}.")
        return replace(self, options=replace(self.options, score=score))
