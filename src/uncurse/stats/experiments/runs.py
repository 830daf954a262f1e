"""Replications in batches of bounded memory, and their Monte Carlo errors."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from uncurse.stats.arrays import Bools, Floats

Outcomes: TypeAlias = Mapping[str, Floats]
"""Named arrays whose first axis is the replication."""

_BATCH_VALUES = 2**19


@dataclass(frozen=True)
class Runs:
    """How often to repeat. `threads` and `advance`, which is told of progress, change no number."""

    replications: int
    seed: int = 0
    threads: int = 1
    advance: Callable[[int], None] | None = None

    def of(self, once: Callable[[int, np.random.Generator], Outcomes], width: int) -> Outcomes:
        """Gather `once(count, rng)`, which handles about `width` values for each replication.

        Each batch has a random stream of its own, keyed by its first replication.
        """
        size = max(_BATCH_VALUES // width, 1)

        def batch(start: int) -> Outcomes:
            count = min(size, self.replications - start)
            stream = np.random.SeedSequence(self.seed, spawn_key=(start,))
            outcomes = once(count, np.random.default_rng(stream))
            if self.advance:
                self.advance(count)
            return outcomes

        with ThreadPoolExecutor(self.threads) as threads:
            parts = list(threads.map(batch, range(0, self.replications, size)))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Measured(NamedTuple):
    """A simulated figure and its Monte Carlo standard error."""

    value: Floats
    error: Floats


def mean(values: Floats | Bools) -> Measured:
    """Over the first axis."""
    return Measured(values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values)))


def ratio(part: Floats, whole: Floats) -> Measured:
    """Of two totals, allowing for the dependence within a replication. Missing if `whole` is 0.

    By the delta method, the error of R = mean(a) / mean(b) is that of mean(a - R b), over mean(b).
    """
    usual = whole.mean(axis=0)
    usual = np.where(usual > 0, usual, np.nan)
    value = part.mean(axis=0) / usual
    return Measured(value, mean(part - value * whole).error / usual)
