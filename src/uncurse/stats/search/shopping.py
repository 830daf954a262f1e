"""A model's advantage on the benchmarks that were reported, against its advantage on all."""

from dataclasses import dataclass
from itertools import combinations, product
from math import comb

import numpy as np

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.search.selection import Honest
from uncurse.stats.student import critical_value

_DRAWS = 20_000
_BATCH_VALUES = 2**21


@dataclass(frozen=True)
class SubsetTest:
    """How remarkable a reported subset is."""

    subsets: Floats
    """The mean advantage on each subset of that size, or on a sample of them."""
    by_random_choice: float
    """The share of those that are at least as flattering."""
    by_shopping: float
    """The chance that a model with no true advantage has such a subset to report."""
    exact: bool


def pooled_advantages(advantages: Floats, level: float) -> Honest:
    """Means of (models, benchmarks), with Student intervals for a new sample of benchmarks."""
    known = ~np.isnan(advantages)
    counts = np.where(known.any(axis=1), known.sum(axis=1), np.nan)
    mean = np.nansum(advantages, axis=1) / counts
    df = np.where(counts > 1, counts - 1, np.nan)
    se = np.sqrt(np.nansum((advantages - mean[:, None]) ** 2, axis=1) / df / counts)
    reach = se * critical_value(1 - level, df)
    return Honest(mean, mean - reach, mean + reach)


def subset_test(advantages: Floats, reported: Bools, rng: np.random.Generator) -> SubsetTest:
    """Enumerate small cases and sample large ones. With no advantage, each sign is a coin toss."""
    count, size = len(advantages), int(reported.sum())
    claim = advantages[reported].mean() - 1e-12 * np.abs(advantages).max()
    rows = max(1, _BATCH_VALUES // count)
    batches = [min(rows, _DRAWS - done) for done in range(0, _DRAWS, rows)]

    def best_subset(signs: Floats) -> Floats:
        return np.asarray(np.sort(signs * advantages, axis=1)[:, -size:].mean(axis=1))

    all_subsets = comb(count, size) <= _DRAWS and size <= 100
    if all_subsets:
        subsets = advantages[np.array(list(combinations(range(count), size)))].mean(axis=1)
    else:
        shuffled = (rng.permuted(np.tile(advantages, (each, 1)), axis=1) for each in batches)
        subsets = np.concatenate([each[:, :size].mean(axis=1) for each in shuffled])
    all_signs = count <= 16
    if all_signs:
        best = best_subset(np.array(list(product((1.0, -1.0), repeat=count))))
    else:
        tosses = (rng.choice((1.0, -1.0), (each, count)) for each in batches)
        best = np.concatenate([best_subset(each) for each in tosses])
    return SubsetTest(
        subsets,
        _share(subsets >= claim, all_subsets),
        _share(best >= claim, all_signs),
        all_subsets and all_signs,
    )


def _share(hits: Bools, exact: bool) -> float:
    """A sample counts the observed case too, so that its share is never zero."""
    return float((hits.sum() + (not exact)) / (len(hits) + (not exact)))
