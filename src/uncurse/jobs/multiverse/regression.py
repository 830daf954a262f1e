"""Run a multiverse of regressions on the grid runner."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import uncurse
from uncurse.common.dependence import Dependence
from uncurse.errors import InputError
from uncurse.jobs.multiverse.blocks import Block, Blocks
from uncurse.jobs.multiverse.choices import Specifications
from uncurse.jobs.multiverse.declared import Declared
from uncurse.jobs.multiverse.estimates import Estimates, curve_sample
from uncurse.jobs.multiverse.options import Options
from uncurse.jobs.multiverse.tasks import Setting, Shuffles, fit_blocks
from uncurse.jobs.multiverse.terms import Terms
from uncurse.mechanism.grid import Checkpoints, Failure, clear_workspace, run_tasks, workforce
from uncurse.mechanism.runner import recorded_options
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.multiverse.joint import Tally
from uncurse.stats.multiverse.regressions import Status
from uncurse.stats.multiverse.scores import Signs

MOST_SIGNS = 8_000_000_000
"""Rows or clusters times resamples: a gigabyte of bits."""
_SCORES_AT_ONCE = 2**24
_WORK_FORMAT = 5
"""Of the arrays that a task returns, and an interrupted run keeps."""

_REASONS = {
    Status.CONSTANT_OUTCOME: "The outcome is the same in every row that is left.",
    Status.NOT_IDENTIFIED: (
        "The effect is not identifiable: the treatment is constant, or the controls and fixed "
        "effects determine it."
    ),
    Status.TOO_FEW_ROWS: "There are no more rows than coefficients.",
    Status.PERFECT_FIT: "The model fits every row exactly, so it has no standard error.",
    Status.SEPARATED: "The outcome is predicted perfectly (separation): the estimate is unbounded.",
    Status.NOT_CONVERGED: "The fit did not converge, most likely because of separation.",
    Status.NO_ERROR: "Too few rows or clusters inform the effect for this kind of standard error.",
}


@dataclass(frozen=True)
class Regressions:
    estimates: Estimates
    dispersion: Floats
    uneven: Bools
    """Whether a linear specification's noise is such that classical errors are too small."""
    switched: Bools
    """Whether it was given robust errors for that reason."""
    clusters: dict[str, int]
    """How many each cluster column has."""
    autocorrelation: Floats
    """Of the noise in neighbouring periods, where that was allowed for."""
    seasonal: Bools
    """Whether a season was added to the controls."""


def fit_grid(
    declared: Declared,
    grid: Specifications,
    terms: Terms,
    blocks: Blocks,
    options: Options,
    same_scale: bool,
    dependence: Dependence | None,
) -> Regressions:
    table = declared.scope.table
    if dependence and dependence.clusters is not None:
        clusters = {dependence.column: dependence.clusters}
    else:
        clusters = {name: table.categories(name, missing="refuse")[1] for name in declared.clusters}
    counts = {name: int(codes.max()) + 1 for name, codes in clusters.items()}
    for name, count in counts.items():
        if count < 2:
            raise InputError(f"{table.place(name)} has one value, and so makes no clusters.")
    codes = list(clusters.values())
    order = _row_order(terms) if options.resamples else np.arange(len(table))
    # The coarsest clustering allows for the most dependence.
    units = min(codes, key=np.max) if codes else np.argsort(order)
    setting = Setting(
        errors=tuple(codes[e] if isinstance(e, int) else e for e in declared.errors.values),
        checked=options.check_noise and not options.errors,
        alpha=options.alpha,
        null=_null(terms, options, order, int(units.max()) + 1),
        units=units,
        clustered=bool(codes),
        same_scale=same_scale,
        in_curve=curve_sample(len(grid), options.resamples, options.seed),
        series=dependence.series if dependence else None,
        time=dependence.time if dependence else None,
        feasts=dependence.feasts if dependence else None,
    )
    tasks = list(_tasks(blocks.blocks, setting, options.resamples))
    with workforce(options.threads, options.executor, options.scheduler) as executor:
        results = run_tasks(
            partial(fit_blocks, setting),
            tasks,
            executor,
            label="Fitting batches",
            checkpoints=_checkpoints(declared, options) if len(tasks) > 8 else None,
        )
    clear_workspace(options.workspace)

    estimates, dispersion = Estimates.blank(blocks.reasons), np.full(len(grid), np.nan)
    uneven, switched, seasonal = np.zeros((3, len(grid)), dtype=bool)
    memory = np.zeros(len(grid))
    for result in results:
        assert not isinstance(result, Failure)
        specs = result["specs"]
        for name in ("estimate", "se", "df", "p", "z", "p_resampled"):
            getattr(estimates, name)[specs] = result[name]
        dispersion[specs], memory[specs] = result["dispersion"], result["autocorrelation"]
        uneven[specs], switched[specs] = result["uneven"], result["switched"]
        seasonal[specs] = result["seasonal"]
        for status in np.unique(result["status"][result["status"] != Status.FITTED]):
            estimates.reasons[specs[result["status"] == status]] = _REASONS[status]
        if "sums" in result:
            estimates.tallies.append(Tally(result["sums"], result["largest"], result["curves"]))
    return Regressions(estimates, dispersion, uneven, switched, counts, memory, seasonal)


def _row_order(terms: Terms) -> Ints:
    """The rows in order of their values, so that resamples ignore the order of the file."""
    keys = [variable.values for variable in (*terms.needs(), *terms.exclusions)]
    return np.lexsort(keys[::-1])


def _null(terms: Terms, options: Options, order: Ints, units: int) -> Signs | Shuffles | None:
    if not options.resamples:
        return None
    if options.resampling != "shuffle":
        if units * options.resamples > MOST_SIGNS:
            raise InputError(
                f"With so many rows, `resamples` can be {MOST_SIGNS // units:,} at most."
            )
        return Signs.draw(units, options.resamples, options.seed)
    known = np.array([np.isfinite(each.values) for each in terms.treatments])
    if (known != known[0]).any():
        raise InputError(
            "The treatments are missing in different rows, so they cannot be shuffled together. "
            "Leave `resampling` at its default."
        )
    movable = order[known[0][order]]
    return Shuffles(frozenset(terms.treatments), movable, options.resamples, options.seed)


def _tasks(blocks: list[Block], setting: Setting, resamples: int) -> Iterator[list[Block]]:
    """Cut large blocks and bundle small ones. The cuts never depend on the number of workers."""
    task: list[Block] = []
    load = 0.0
    for block in blocks:
        size = 256 if resamples or block.family != "linear" else 4096
        if isinstance(setting.null, Shuffles):
            size = 32
        elif resamples:
            size = int(np.clip(_SCORES_AT_ONCE // max(len(setting.units), resamples), 8, size))
        for start in range(0, len(block.focal), size):
            part = slice(start, start + size)
            focal = block.focal[part]
            task.append(
                replace(block, controls=block.controls[part], focal=focal, specs=block.specs[part])
            )
            load += max(len(focal) / size, 1 / 64)
            if load >= 1:
                yield task
                task, load = [], 0.0
    if task:
        yield task


def _checkpoints(declared: Declared, options: Options) -> Checkpoints | None:
    if options.workspace is None:
        return None
    shaping = [
        _WORK_FORMAT,
        uncurse.__version__,
        declared.scope.table.fingerprint(),
        recorded_options(options),
    ]
    return Checkpoints(options.workspace, hashlib.sha256(json.dumps(shaping).encode()).hexdigest())
