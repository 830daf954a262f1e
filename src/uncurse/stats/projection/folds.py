"""The reference model as it would be without some rows: by reweighting its draws, or refitting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.codes import partition
from uncurse.stats.projection.problem import Problem, Reference
from uncurse.stats.psis import pareto_k_threshold, psis_weights


@dataclass(frozen=True)
class Fold:
    test: Ints
    reference: Reference
    log_weights: Floats
    """Of the reference's draws; their exponentials sum to 1."""
    target: Floats
    """Every row's expected outcome, learnt without the rows in `test`."""
    reliable: bool = True


def split(problem: Problem, count: int, repeats: int, rng: np.random.Generator) -> list[Ints]:
    """Random folds of whole clusters. Each spans the outcome's range, to share out a rare class."""
    units, rows = problem.units, len(problem.outcome)
    unit = np.arange(rows) if problem.clusters is None else problem.clusters
    if count >= units:
        return partition([unit], rows)
    means = np.bincount(unit, problem.outcome) / np.bincount(unit)
    hands = np.tile(np.arange(count), (-(-units // count), 1))
    tests, dealt = [], np.empty(units, dtype=np.int64)
    for _ in range(repeats):
        order = np.lexsort([rng.random(units), means])
        dealt[order] = rng.permuted(hands, axis=1).ravel()[:units]
        tests += partition([dealt[unit]], rows)
    return tests


def reweighted(problem: Problem, reference: Reference, tests: Sequence[Ints]) -> list[Fold]:
    """Leave each set of rows out by Pareto-smoothed importance sampling.

    A draw's log ratio is minus the log-likelihood of the rows left out. Weights are (folds, draws).
    """
    log_ratios = np.empty((len(tests), len(reference)))
    for ratios, test in zip(log_ratios, tests, strict=True):
        densities = reference.log_densities(reference.predictor(test), problem.outcome[test])
        ratios[:] = -densities.sum(axis=1)
    smoothed = psis_weights(log_ratios.T)
    log_weights = smoothed.log_weights.T
    targets = reference.means(np.exp(log_weights))
    unreliable = smoothed.pareto_k > pareto_k_threshold(len(reference))
    return [
        Fold(test, reference, log_weights[k], targets[k], not unreliable[k])
        for k, test in enumerate(tests)
    ]


def refitted(test: Ints, reference: Reference) -> Fold:
    """The fold of a reference that was fitted without these rows."""
    even = np.full(len(reference), -np.log(len(reference)))
    return Fold(test, reference, even, reference.means())
