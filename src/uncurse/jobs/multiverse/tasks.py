"""One task of the grid runner: fit some blocks, and resample them without an effect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from uncurse.jobs.multiverse.blocks import Block
from uncurse.jobs.multiverse.expressions import Variable
from uncurse.jobs.multiverse.terms import Term
from uncurse.mechanism.grid import Arrays
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.multiverse import joint
from uncurse.stats.multiverse.feasts import with_feasts
from uncurse.stats.multiverse.groups import Groups
from uncurse.stats.multiverse.noise import CheckedClusters
from uncurse.stats.multiverse.regressions import (
    Errors,
    Fits,
    Sample,
    Scoring,
    Status,
    fit_regressions,
)
from uncurse.stats.multiverse.scores import Signs
from uncurse.stats.multiverse.seasons import with_seasons
from uncurse.stats.multiverse.serial import Series, fit_serial
from uncurse.stats.student import critical_value, two_sided

_SHUFFLES_AT_ONCE = 24


@dataclass(frozen=True)
class Shuffles:
    """Resample `number` is the same permutation in every task."""

    treatments: frozenset[Variable]
    movable: Ints
    resamples: int
    seed: int

    def rows(self, number: int, count: int) -> Ints:
        rows = np.arange(count)
        rows[self.movable] = np.random.default_rng([self.seed, 4, number]).permutation(self.movable)
        return rows


@dataclass(frozen=True)
class Setting:
    """What all tasks share."""

    errors: tuple[str | Ints, ...]
    """A name, or each row's cluster."""
    checked: bool
    """Whether robust and clustered errors are the jackknife's."""
    alpha: float
    null: Signs | Shuffles | None
    units: Ints
    """For each row, which sign it takes."""
    clustered: bool
    same_scale: bool
    in_curve: Bools
    series: Series | None
    time: Ints | None
    feasts: Ints | None


def fit_blocks(setting: Setting, blocks: list[Block]) -> Arrays:
    parts: list[Mapping[str, NDArray[Any]]] = []
    tallies: list[joint.Tally] = []
    for block in blocks:
        found, counted = _fit_block(setting, block)
        parts.append(found)
        if counted:
            tallies = [joint.merged([*tallies, counted])]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return arrays | (vars(tallies[0]) if tallies else {})


def _fit_block(setting: Setting, block: Block) -> tuple[Arrays, joint.Tally | None]:
    rows = np.flatnonzero(np.unpackbits(block.rows, count=len(setting.units)))
    kinds = np.flatnonzero((block.specs >= 0).any(axis=0))
    block = replace(block, specs=block.specs[:, kinds])
    errors = [_errors(setting.errors[kind], rows, setting.checked) for kind in kinds]
    scoring = None
    if isinstance(setting.null, Signs):
        scoring = Scoring(Groups(setting.units[rows]) if setting.clustered else None)
    columns = [_columns(term, rows) for term in block.terms]
    problem = _problem(block, rows, columns, block.controls, block.focal)
    given = problem[1].shape[1]
    if setting.time is not None:
        problem = with_seasons(*problem, setting.time[rows])
    if setting.time is not None and setting.feasts is not None:
        problem = with_feasts(*problem, setting.time[rows], setting.feasts[:, rows], given)
    if setting.series is None:
        fits, memory = fit_regressions(*problem, errors, scoring), np.zeros(len(block.focal))
    else:
        fits, memory = fit_serial(*problem, errors, scoring, setting.series.take(rows))

    fit, kind = np.nonzero(block.specs >= 0)
    estimate, se, df = fits.estimate[fit], fits.se[fit, kind], fits.df[fit, kind]
    status = np.where(np.isnan(se) & (fits.status[fit] == 0), Status.NO_ERROR, fits.status[fit])
    good = status == Status.FITTED
    p = two_sided(estimate / np.where(good, se, np.nan), df)
    z, p_resampled = np.full((2, len(fit)), np.nan)
    found = {"specs": block.specs[fit, kind], "status": status, "dispersion": fits.dispersion[fit]}
    switched = np.array([each == "checked" for each in errors])[kind] & fits.uneven[fit]
    found |= {"uneven": fits.uneven[fit], "switched": switched, "autocorrelation": memory[fit]}
    found |= {"seasonal": np.asarray(problem[1][fit, given:].any(axis=1))}
    found |= {"estimate": estimate, "se": se, "df": df, "p": p, "z": z, "p_resampled": p_resampled}
    if setting.null is None or not good.any():
        return found, None

    fit, kind = fit[good], kind[good]
    if isinstance(setting.null, Signs):
        resampled = _with_signs(setting, setting.null, fits, rows, scoring)[fit]
        z[good] = fits.z[fit]
        trusting = np.array([each in ("classical", "checked") for each in errors])[kind]
        trusting &= ~switched[good]
        nominal = joint.critical_score(setting.alpha, df[good])
        nominal /= np.where(trusting, fits.classical_scale[fit], 1)
        # Near the null an estimate is in proportion to its score.
        slope = np.divide(estimate, z, out=se.copy(), where=np.abs(z) > 1e-6)[good]
        kept = setting.in_curve[block.specs[fit, kind]]
        curves = resampled[kept] * (slope[kept, None] if setting.same_scale else 1)
    else:
        z[good] = joint.deviate(p, estimate)[good]
        nominal = critical_value(setting.alpha, np.full(len(fit), np.inf))
        shuffled = list(_shuffled(setting.null, block, rows, columns, errors, fit, kind))
        resampled = np.column_stack([z[good], *(statistics for statistics, _ in shuffled)])
        estimates = np.column_stack([estimate[good], *(each for _, each in shuffled)])
        kept = setting.in_curve[block.specs[fit, kind]]
        curves = (estimates if setting.same_scale else resampled)[kept]
    p_resampled[good] = joint.own_p(resampled)
    bars = joint.significance_bars(z[good], p[good] <= setting.alpha, nominal)
    return found, joint.tally(resampled, bars, curves)


def _errors(kind: Any, rows: Ints, checked: bool) -> Errors:
    if not isinstance(kind, str):
        return (CheckedClusters if checked else Groups)(kind[rows])
    return CheckedClusters(rows) if checked and kind == "robust" else cast(Errors, kind)


def _columns(term: Term, rows: Ints, moved: Mapping[Variable, Ints] | None = None) -> Floats:
    """(columns, rows). Variables that are `moved` are read from other rows."""
    product = np.ones((1, len(rows)))
    for at, variable in enumerate(term.variables):
        values = variable.values[(moved or {}).get(variable, rows)][None]
        if variable.labels is not None:
            values = (values == np.unique(values)[1:, None]).astype(np.float64)
        if at >= len(term.plain):
            values = values - values.mean(axis=1, keepdims=True)
        product = (product[:, None] * values).reshape(-1, len(rows))
    return product


def _problem(
    block: Block, rows: Ints, columns: list[Floats], controls: Bools, focal: Ints
) -> tuple[Sample, Bools, Ints]:
    """By column. The largest fixed effect is absorbed, and the others become indicators."""
    levels = block.effects[0].values[rows] if block.effects else np.zeros(len(rows))
    columns = [*columns, *(_columns(Term((effect,)), rows) for effect in block.effects[1:])]
    widths = np.array([len(each) for each in columns])
    always = np.ones((len(focal), len(columns) - controls.shape[1]), dtype=bool)
    sample = Sample(
        np.vstack(columns), block.outcome.values[rows], block.family, Groups(levels.astype(int))
    )
    by_column = np.hstack([controls, always]).repeat(widths, axis=1)
    return sample, by_column, (widths.cumsum() - widths)[focal]


def _with_signs(
    setting: Setting, signs: Signs, fits: Fits, rows: Ints, scoring: Scoring | None
) -> NDArray[np.float32]:
    """(fits, 1 + resamples) of the score statistic, the observed one first."""
    units = scoring.clusters.labels if scoring and scoring.clusters else setting.units[rows]
    totals = replace(signs, bits=signs.bits[units]).totals(fits.contributions)
    return np.column_stack([fits.z.astype(np.float32), totals])


def _shuffled(
    shuffles: Shuffles,
    block: Block,
    rows: Ints,
    columns: list[Floats],
    errors: list[Errors],
    fit: Ints,
    kind: Ints,
) -> Iterator[tuple[Floats, Floats]]:
    """Statistics and estimates (specifications, resamples), refitted a few shuffles at a time.

    Each shuffle adds its own copy of the terms that hold a treatment to one pool of columns.
    """
    moves = np.array([bool(shuffles.treatments & set(term.variables)) for term in block.terms])
    moving = [term for term, does in zip(block.terms, moves, strict=True) if does]
    still = [each for each, does in zip(columns, moves, strict=True) if not does]
    place = (moves.cumsum() - 1)[block.focal] + len(still)
    step = max(_SHUFFLES_AT_ONCE // len(moving), 1)
    for start in range(0, shuffles.resamples, step):
        copies, pool = min(step, shuffles.resamples - start), list(still)
        for number in range(start, start + copies):
            source = shuffles.rows(number, len(block.outcome.values))[rows]
            moved = dict.fromkeys(shuffles.treatments, source)
            pool += [_columns(term, rows, moved) for term in moving]
        shared = np.tile(block.controls[:, ~moves], (copies, 1))
        own = np.kron(np.eye(copies), block.controls[:, moves]).astype(bool)
        focal = (place + len(moving) * np.arange(copies)[:, None]).ravel()
        fits = fit_regressions(
            *_problem(block, rows, pool, np.hstack([shared, own]), focal), errors
        )
        at = fit[:, None] + len(block.focal) * np.arange(copies)
        estimate = np.where(fits.status[at] == Status.FITTED, fits.estimate[at], np.nan)
        p = two_sided(estimate / fits.se[at, kind[:, None]], fits.df[at, kind[:, None]])
        yield joint.deviate(p, estimate), estimate
