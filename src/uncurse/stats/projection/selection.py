"""From a reference model to the smallest submodel that keeps its predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from uncurse.stats.arrays import Bools, Ints, Mapper
from uncurse.stats.projection.folds import Fold, refitted, reweighted, split
from uncurse.stats.projection.problem import Problem, Reference
from uncurse.stats.projection.validation import Validation, validate
from uncurse.stats.student import critical_value

FIRST_SIZES = 20
MOST_SIZES = 320
"""Unless told otherwise the search goes to the first, and doubles until a size will do."""

_MOST_REWEIGHTED_FOLDS = 640
_MOST_UNRELIABLE_SHARE = 0.1

Refit = Callable[[Bools, np.random.Generator], Reference]
"""Fits the reference model to the rows under a mask."""


@dataclass(frozen=True)
class Selection:
    validation: Validation
    tolerance: float
    acceptable: Bools
    """Per size."""

    @property
    def size(self) -> int | None:
        """The smallest acceptable size, if there is one."""
        return int(self.acceptable.argmax()) if self.acceptable.any() else None

    @property
    def kept(self) -> Ints | None:
        return None if self.size is None else self.validation.order[: self.size]


def luck_tolerance(candidates: int) -> float:
    """The gain in log-likelihood that the luckiest of so many useless candidates passes one time in
    twenty. A smaller loss is no reason to take in another variable.

    A useless candidate gains z^2 / 2 for a standard normal z, and Bonferroni's bound gives the z.
    """
    return float(critical_value(0.05 / candidates) ** 2 / 2)


def select(
    problem: Problem,
    reference: Reference,
    folds: Sequence[Fold],
    *,
    max_size: int | None = None,
    tolerance: float | None = None,
    repeat_search: bool = True,
    mapper: Mapper = map,
) -> Selection:
    """Validate each size, and judge it by `ElpdDifference.acceptable`."""
    tolerance = luck_tolerance(problem.candidates) if tolerance is None else tolerance
    trained = len(problem.outcome) - max(len(fold.test) for fold in folds)
    room = max(trained - problem.fixed, 1)
    most = min(problem.candidates, room, MOST_SIZES if max_size is None else max_size)
    size, target = min(most, FIRST_SIZES) if max_size is None else most, reference.means()
    while True:
        found = validate(problem, target, folds, size, repeat_search=repeat_search, mapper=mapper)
        acceptable = found.shortfall.acceptable(tolerance)
        if problem.clusters is not None:
            acceptable &= ~found.outdone(tolerance)
        if acceptable.any() or size == most:
            return Selection(found, tolerance, acceptable)
        size = min(2 * size, most)


def refitted_folds(
    problem: Problem, refit: Refit, tests: Sequence[Ints], seed: int, mapper: Mapper = map
) -> list[Fold]:
    """Fit the reference again without each set of rows."""

    def without(number: int) -> Fold:
        train = np.ones(len(problem.outcome), dtype=np.bool_)
        train[tests[number]] = False
        return refitted(tests[number], refit(train, np.random.default_rng([seed, 1, number])))

    return list(mapper(without, range(len(tests))))


def reweighted_folds(
    problem: Problem, reference: Reference, count: int, repeats: int, rng: np.random.Generator
) -> tuple[list[Fold], int]:
    """Folds for a model that cannot be refitted, and how many cover the rows once.

    They are halved until importance sampling can bear them. Single rows would be the safest
    to reweigh, but where two candidates nearly tie, each row tips the search against itself.
    """
    units = problem.units
    while True:
        folds = reweighted(problem, reference, split(problem, count, repeats, rng))
        unreliable = np.mean([not fold.reliable for fold in folds])
        if unreliable <= _MOST_UNRELIABLE_SHARE or count >= min(units, _MOST_REWEIGHTED_FOLDS):
            return folds, min(count, units)
        count *= 2
        repeats = 1 if count > 40 else repeats
