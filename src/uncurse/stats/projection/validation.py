"""Score each submodel size on rows that neither the reference nor the search has seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from uncurse.stats.arrays import Bools, Floats, Ints, Mapper
from uncurse.stats.multiverse.groups import Groups
from uncurse.stats.projection.folds import Fold
from uncurse.stats.projection.problem import Problem, bernoulli_log_density, normal_log_density
from uncurse.stats.projection.search import Path, forward_search

_BLOCK_VALUES = 2**17
_OUTLIER_RANGE = 100
"""In deviations of the outcome."""


@dataclass(frozen=True)
class Scores:
    """Held-out results, with the rows on the last axis."""

    log_density: Floats
    squared_error: Floats


@dataclass(frozen=True)
class ElpdDifference:
    """Per size, the submodel's elpd minus the reference's."""

    estimate: Floats
    se: Floats
    df: float = np.inf

    @classmethod
    def between(
        cls, submodels: Floats, reference: Floats, clusters: Ints | None = None
    ) -> "ElpdDifference":
        """From log densities (sizes, rows) and (rows,).

        The standard error of a sum of n paired differences is sqrt(n) times their deviation. With
        `clusters`, their summed deviations from the mean take the rows' place.
        """
        gaps = submodels - reference
        errors = gaps - gaps.mean(axis=1, keepdims=True)
        errors = errors if clusters is None else Groups(clusters).sums(errors)
        units = errors.shape[1]
        return cls(gaps.sum(axis=1), np.sqrt(units) * errors.std(axis=1, ddof=1), units - 1)

    def acceptable(self, tolerance: float) -> Bools:
        """Within one standard error of the reference, or within `tolerance`."""
        return np.asarray(self.estimate >= -np.maximum(self.se, max(tolerance, 1e-6)))


@dataclass(frozen=True)
class Validation:
    order: Ints
    """The candidates as the search on all rows adds them."""
    orders: Ints
    """(folds, steps): the same in each fold."""
    reference: Scores
    searched: Scores
    """Per size, with the search repeated in each fold."""
    unsearched: Scores
    """Per size, with `order` taken as given. It flatters: that search saw the held-out rows."""
    outliers: Ints
    """Rows that the reference all but rules out, whose scores were cut off at a floor."""
    clusters: Ints | None

    @property
    def shortfall(self) -> ElpdDifference:
        return ElpdDifference.between(
            self.searched.log_density, self.reference.log_density, self.clusters
        )

    def outdone(self, tolerance: float) -> Bools:
        """Per size, whether a larger one is better by two standard errors and by `tolerance`.

        A reference model that takes dependent rows as independent overfits. It is then too low a
        bar, which even the empty model may clear. Past the first size, noise that drifts with the
        outcome's passes two errors too often among few clusters, so their bar is 2 + 6 / df.
        """
        scores = self.searched.log_density
        gains = (
            ElpdDifference.between(scores[size:], own, self.clusters)
            for size, own in enumerate(scores)
        )
        return np.array(
            [
                any(each.estimate > np.maximum((2 + 6 * (size > 0) / each.df) * each.se, tolerance))
                for size, each in enumerate(gains)
            ]
        )

    def entry_shares(self, candidates: int) -> Floats:
        """(candidates, sizes): the share of folds whose submodel of that size holds each."""
        steps = self.orders.shape[1]
        counts = np.zeros((candidates, steps + 1))
        np.add.at(counts, (self.orders, np.arange(1, steps + 1)), 1)
        return np.asarray(counts.cumsum(axis=1) / len(self.orders))


def validate(
    problem: Problem,
    target: Floats,
    folds: Sequence[Fold],
    size: int,
    *,
    repeat_search: bool = True,
    mapper: Mapper = map,
) -> Validation:
    """Search up to `size` candidates towards `target`, and again within each fold.

    The folds may cover the rows several times over, and then each row's scores are averaged.
    """
    order = forward_search(problem, target, np.arange(0), size).order

    def assess(fold: Fold) -> tuple[Ints, Scores, Scores, Scores]:
        given = None if repeat_search else order
        path = forward_search(problem, fold.target, fold.test, size, given)
        searched = unsearched = _submodel_scores(problem, fold, path)
        if not np.array_equal(path.order, order):
            fixed = forward_search(problem, fold.target, fold.test, size, order)
            unsearched = _submodel_scores(problem, fold, fixed)
        return path.order, _reference_scores(problem, fold), searched, unsearched

    orders, *scores = zip(*mapper(assess, folds), strict=True)
    tested = np.concatenate([fold.test for fold in folds])
    back = np.argsort(tested, kind="stable")
    rows = len(np.unique(tested))

    def by_row(parts: list[Floats]) -> Floats:
        ordered = np.concatenate(parts, axis=-1)[..., back]
        return np.asarray(ordered.reshape(*ordered.shape[:-1], rows, -1).mean(axis=-1))

    joined = [
        Scores(by_row([s.log_density for s in parts]), by_row([s.squared_error for s in parts]))
        for parts in scores
    ]
    # One outlier costs a sharp model more than all the others earn it, and the empty model would
    # win. So it is scored as one stray row in the table, which could lie anywhere.
    floor = -np.log(_OUTLIER_RANGE * rows * problem.outcome.std())
    outlying = joined[0].log_density < floor
    floors = np.where(outlying, floor, -np.inf)
    reference, searched, unsearched = (
        replace(each, log_density=np.maximum(each.log_density, floors)) for each in joined
    )
    outliers = np.unique(tested)[outlying]
    return Validation(
        order, np.array(orders), reference, searched, unsearched, outliers, problem.clusters
    )


def _blocks(test: Ints, values_per_row: int) -> list[Ints]:
    width = max(1, _BLOCK_VALUES // values_per_row)
    return [test[start : start + width] for start in range(0, len(test), width)]


def _mixed(log_densities: Floats, log_weights: Floats) -> Floats:
    """The log of the weighted mean density over the last axis, whose input it overwrites."""
    log_densities += log_weights
    peak = log_densities.max(axis=-1, keepdims=True)
    log_densities -= peak
    return np.asarray(np.log(np.exp(log_densities, out=log_densities).sum(axis=-1)) + peak[..., 0])


def _reference_scores(problem: Problem, fold: Fold) -> Scores:
    reference, parts = fold.reference, []
    for rows in _blocks(fold.test, len(reference)):
        densities = reference.log_densities(reference.predictor(rows), problem.outcome[rows])
        parts.append(_mixed(densities.T, fold.log_weights))
    return Scores(np.concatenate(parts), (problem.outcome - fold.target)[fold.test] ** 2)


def _submodel_scores(problem: Problem, fold: Fold, path: Path) -> Scores:
    """A yes or no is predicted by its mean alone, so one projection serves. A linear model's draws
    are projected one by one, and what a submodel misses joins its noise.

    `loadings` (directions, draws) are the draws' coordinates in the path's orthonormal basis, and
    `within` (sizes, directions) marks those that each size spans. By Pythagoras, what is missed is
    a draw's squared length less its squared loadings. Scores are (sizes, held-out rows).
    """
    reference, test, outcome = fold.reference, fold.test, problem.outcome[fold.test]
    if reference.sigma is None:
        return Scores(
            bernoulli_log_density(outcome, path.fitted), (outcome - expit(path.fitted)) ** 2
        )
    trained = path.basis.copy()
    trained[:, test] = 0
    loadings = (trained @ reference.basis.T) @ reference.coefficients.T
    within = (np.arange(len(trained)) < path.ranks[:, None]).astype(np.float64)
    held_out = sum((reference.predictor(rows) ** 2).sum(axis=1) for rows in _blocks(test, 128))
    missed = np.maximum(reference.squared_lengths - held_out - within @ loadings**2, 0)
    variance = reference.sigma**2 + missed / (len(problem.outcome) - len(test))
    parts = []
    for rows in _blocks(test, variance.size):
        means = (path.basis[:, rows].T[:, None] * within) @ loadings
        errors = np.subtract(problem.outcome[rows, None, None], means, out=means)
        parts.append(_mixed(normal_log_density(errors, variance), fold.log_weights))
    return Scores(np.concatenate(parts).T, (outcome - path.fitted) ** 2)
