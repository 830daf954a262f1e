"""The reference model, ours or the user's, and what it would be without each fold."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat
from uncurse.jobs.project import summary
from uncurse.jobs.project.options import Options
from uncurse.jobs.project.regression import Regression
from uncurse.mechanism.grid import run_tasks
from uncurse.stats.arrays import Bools, Mapper
from uncurse.stats.projection.folds import Fold, reweighted, split
from uncurse.stats.projection.problem import Problem, Reference
from uncurse.stats.projection.selection import refitted_folds, reweighted_folds

_MOST_LOO_REFITS = 100
_CHEAP_SWEEP = 100_000


@dataclass(frozen=True)
class Validated:
    reference: Reference
    folds: list[Fold]
    facts: dict[str, Any]
    caveats: list[Caveat]


def mapping_on(pool: Executor, label: str) -> Mapper:
    def each(function: Callable[[Any], Any], tasks: Iterable[Any]) -> list[Any]:
        return run_tasks(function, list(tasks), pool, label=label)

    return each


def own_model(regression: Regression, options: Options, pool: Executor) -> Validated:
    from uncurse.stats.projection.fit import Prior, fit_reference, refit

    problem, rng = regression.problem, np.random.default_rng(options.seed)
    if options.reference_mean or options.reference_sigma:
        raise InputError("`reference_mean` and `reference_sigma` name variables of a `reference`.")
    if options.expected is not None and options.expected >= problem.candidates:
        raise InputError(f"`expected` must be below the {problem.candidates} candidates.")
    prior = Prior(options.shrinkage == "horseshoe", options.expected)
    fit = fit_reference(problem, prior, options.seed, mapping_on(pool, "Fitting"))

    def without(train: Bools, stream: np.random.Generator) -> Reference:
        return refit(problem, prior, train, max(fit.thinning // 2, 1), stream)

    mapper = mapping_on(pool, "Refitting")
    if options.validation == "loo":
        count = problem.units
        folds = reweighted(problem, fit.reference, split(problem, count, 1, rng))
        hard = [at for at, fold in enumerate(folds) if not fold.reliable][:_MOST_LOO_REFITS]
        again = refitted_folds(
            problem, without, [folds[at].test for at in hard], options.seed, mapper
        )
        for at, fold in zip(hard, again, strict=True):
            folds[at] = fold
    else:
        count = min(options.folds, problem.units)
        tests = split(problem, count, _repeats(problem, options, fit.thinning), rng)
        folds = refitted_folds(problem, without, tests, options.seed, mapper)
    caveats = _unreliable(regression, folds)
    if fit.ess < 200 or fit.rhat > 1.05:
        message = (
            f"The reference model's chains disagree (R-hat {fit.rhat:.2f}, {fit.ess:,.0f} "
            "effective draws), so another seed may select other variables."
        )
        caveats.append(Caveat("not_converged", message))
    facts = {"reference": options.shrinkage, "folds": count, "repeats": len(folds) // count}
    return Validated(fit.reference, folds, facts | {"ess": fit.ess, "rhat": fit.rhat}, caveats)


def outside_model(regression: Regression, options: Options) -> Validated:
    from uncurse.jobs.project.outside import outside_reference

    problem, rng = regression.problem, np.random.default_rng(options.seed)
    reference, caveats = outside_reference(regression, options)
    count = problem.units if options.validation == "loo" else options.folds
    folds, count = reweighted_folds(problem, reference, count, _repeats(problem, options), rng)
    facts = {"reference": "outside", "folds": count, "repeats": len(folds) // count}
    return Validated(reference, folds, facts, caveats + _unreliable(regression, folds))


def _repeats(problem: Problem, options: Options, thinning: int = 1) -> int:
    """Repeats steady the verdict on a small table. On a large one they would only cost time."""
    return options.repeats or (3 if problem.columns.size * thinning <= _CHEAP_SWEEP else 1)


def _unreliable(regression: Regression, folds: list[Fold]) -> list[Caveat]:
    lone = [fold.test[0] for fold in folds if not fold.reliable and len(fold.test) == 1]
    rows = listing(map(regression.table.row_name, np.sort(regression.order[lone])))
    return summary.unreliable_folds(folds, f" (rows {rows})" if lone else "")
