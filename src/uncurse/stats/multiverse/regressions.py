"""One coefficient and its standard errors, in many regressions on the same rows and outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.multiverse import newton
from uncurse.stats.multiverse.bases import REDUNDANT, Bases, Pool, dots
from uncurse.stats.multiverse.groups import Groups
from uncurse.stats.multiverse.noise import CheckedClusters, Unevenness, unevenness
from uncurse.stats.multiverse.scores import NullFit, Singles, evidence

Errors = Literal["classical", "robust", "checked"] | Groups
"""Groups mean errors clustered by them. `checked` is classical unless a linear regression's noise
is found uneven, and then HC3."""

_VALUES_AT_ONCE = 2**19


class Status(IntEnum):
    FITTED = 0
    CONSTANT_OUTCOME = 1
    NOT_IDENTIFIED = 2
    TOO_FEW_ROWS = 3
    PERFECT_FIT = 4
    SEPARATED = 5
    NOT_CONVERGED = 6
    NO_ERROR = 7
    """Not set here, since it concerns one kind of error: see `Fits.se`."""


@dataclass(frozen=True)
class Sample:
    """The rows that some regressions share."""

    columns: Floats
    """(columns, rows), without an intercept."""
    outcome: Floats
    family: str
    absorbed: Groups
    """A fixed effect. With one group it is the intercept."""


@dataclass(frozen=True)
class Scoring:
    """Asks for what the joint test needs."""

    clusters: Groups | None = None


class Fits:
    """Arrays with an entry per regression, which mean something where `status` is FITTED."""

    def __init__(self, count: int, kinds: int, units: int) -> None:
        self.status = np.zeros(count, dtype=np.int64)
        self.estimate = np.full(count, np.nan)
        self.se = np.full((count, kinds), np.nan)
        """For each kind of error. NaN where the clusters cannot give one."""
        self.df = np.full((count, kinds), np.inf)
        self.dispersion = np.full(count, np.nan)
        """Pearson's estimate. For the linear family, with a `Scoring` or `checked` errors, the
        estimate's robust variance over its classical one."""
        self.uneven = np.zeros(count, dtype=bool)
        """Whether that ratio shows classical errors to be too small."""
        self.z = np.zeros(count)
        """The score statistic. This and what follows are set only with a `Scoring`."""
        self.classical_scale = np.ones(count)
        """The factor from `z` to the score statistic that trusts the model's variance."""
        self.contributions: Singles = np.zeros((count, units), dtype=np.float32)


@dataclass(frozen=True)
class _Solved:
    status: Ints
    coefficient: Floats
    """Of the focal basis vector."""
    variance: Floats
    dispersion: Floats | float
    influence: Floats | None
    shares: Floats | None
    """(fits, rows): each row's share of the information on the coefficient."""
    null: NullFit | None
    noise: Unevenness | None = None
    restoring: Floats | float = 1.0
    """By row, what makes up for the part of its squared residual that a small level absorbed."""


def fit_regressions(
    sample: Sample,
    controls: Bools,
    focal: Ints,
    errors: Sequence[Errors] = ("classical",),
    scoring: Scoring | None = None,
) -> Fits:
    """The coefficient of column `focal`, given the `controls` (regressions, columns).

    Redundant controls are harmless. Robust errors are HC1 for the linear family and HC0 for the
    others; clustered ones carry the factor G/(G-1) x (n-1)/(n-k), where k counts every parameter.
    With many small levels of the fixed effect, a logistic regression is conditional on them.
    """
    rows = len(sample.outcome)
    units = 0 if scoring is None else scoring.clusters.count if scoring.clusters else rows
    fits = Fits(len(focal), len(errors), units)
    common = np.asarray(controls.all(axis=0))
    pool = Pool(sample.columns, sample.outcome, common, sample.absorbed)
    if not pool.outcome_scale:
        fits.status[:] = Status.CONSTANT_OUTCOME
        return fits
    linear, checked = sample.family == "linear", "checked" in errors
    sandwich = any(kind not in ("classical", "checked") for kind in errors)
    sizes = controls.sum(axis=1)
    by_row = scoring or sandwich or not linear
    terms = int(sizes.max()) + 1 - (common.sum() if linear and not scoring else 0)
    stride = max(_VALUES_AT_ONCE // (terms * len(pool.axes)), 1)
    step = max(_VALUES_AT_ONCE // (terms * rows), 1) if by_row else stride
    # Regressions of like size go together, so that little of a batch is padding.
    order = np.argsort(sizes, kind="stable")
    for start in range(0, len(order), stride):
        batch = order[start : start + stride]
        bases = pool.bases(controls[batch], focal[batch])
        fits.status[batch[bases.focal_length == 0]] = Status.NOT_IDENTIFIED
        fits.status[batch[bases.rank >= rows]] = Status.TOO_FEW_ROWS
        usable = np.flatnonzero(fits.status[batch] == Status.FITTED)
        for first in range(0, len(usable), step):
            at = usable[first : first + step]
            part = _part(bases, at)
            if linear:
                solved = _least_squares(sample, pool, part, sandwich, checked, scoring)
            else:
                solved = _maximum_likelihood(sample, pool, part, scoring)
            _record(fits, batch[at], sample, part, solved, errors, scoring)
    return fits


def _part(bases: Bases, at: Ints) -> Bases:
    vectors = bases.vectors[at]
    return Bases(vectors[:, vectors.any(axis=(0, 2))], bases.focal_length[at], bases.rank[at])


def _least_squares(
    sample: Sample, pool: Pool, bases: Bases, sandwich: bool, checked: bool, scoring: Scoring | None
) -> _Solved:
    rows, scale = pool.axes.shape[1], pool.outcome_scale
    others, focal = bases.vectors[:, :-1], bases.vectors[:, -1]
    without = pool.outcome - np.einsum("st,stc->sc", others @ pool.outcome, others)
    coefficient = dots(focal, without)
    residuals = without - coefficient[:, None] * focal
    squares = dots(residuals, residuals)
    influence = shares = null = noise = None
    if checked or scoring:
        noise = unevenness(focal, residuals, pool.axes, sample.absorbed)
    if sandwich:
        by_row = pool.to_rows(focal)
        influence, shares = by_row * pool.to_rows(residuals * scale), by_row**2
    if scoring:
        spans = [pool.common[None], pool.to_rows(others)]
        weights, df = np.ones((1, rows)), rows - bases.rank + 1
        null = NullFit(pool.to_rows(focal), pool.to_rows(without), spans, weights, df)
    status = np.where(squares < REDUNDANT**2 / 1e4, Status.PERFECT_FIT, Status.FITTED)
    variance = squares * scale**2 / (rows - bases.rank)
    dispersion = noise.ratio if noise else np.nan
    return _Solved(
        status, coefficient * scale, variance, dispersion, influence, shares, null, noise
    )


def _maximum_likelihood(
    sample: Sample, pool: Pool, bases: Bases, scoring: Scoring | None
) -> _Solved:
    rows = len(sample.outcome)
    common = np.broadcast_to(pool.common, (len(bases.rank), *pool.common.shape))
    design = np.concatenate([common, pool.to_rows(bases.vectors)], axis=1)
    found = newton.maximise(design, sample.outcome, sample.family, sample.absorbed)
    doubt = newton.uncertainty(design, found, sample.absorbed)
    converged, null = found.converged, None
    if scoring:
        others = np.ascontiguousarray(design[:, :-1])
        without = newton.maximise(others, sample.outcome, sample.family, sample.absorbed)
        converged = converged & without.converged
        weights = np.maximum(without.slopes.expected_weight, 1e-100)
        curvature = newton.Curvature(others, weights, sample.absorbed)
        focal = design[:, -1] - curvature.step(weights * design[:, -1])[0]
        roots, spans = np.sqrt(weights), [curvature.orthonormal()]
        df = rows - bases.rank + 1
        null = NullFit(focal * roots, without.slopes.score / roots, spans, weights, df)
    status = np.where(converged, Status.FITTED, Status.NOT_CONVERGED)
    status[doubt.separated] = Status.SEPARATED
    score, weight = found.slopes.score, np.maximum(found.slopes.expected_weight, 1e-100)
    dispersion = dots(score, score / weight) / (rows - bases.rank)
    solved = _Solved(
        status,
        found.coefficients[:, -1],
        doubt.variance,
        dispersion,
        doubt.influence,
        doubt.shares,
        null,
    )
    return _for_small_levels(solved, sample, weight) if sample.absorbed.are_small else solved


def _for_small_levels(solved: _Solved, sample: Sample, weight: Floats) -> _Solved:
    """A level's intercept takes up the share w / sum(w) of each row's squared residual.

    The sandwich gets that back, as in HC2. The negative binomial's dispersion loses it too, so its
    variance is at least the jackknife's over the levels, which needs no dispersion.
    """
    assert solved.influence is not None and solved.shares is not None
    kept = 1 - weight / sample.absorbed.to_rows(sample.absorbed.sums(weight))
    restoring, variance = 1 / np.maximum(kept, 1e-8), solved.variance
    if sample.family == "negative_binomial":
        levels = CheckedClusters(sample.absorbed.codes)
        spread, df = levels.jackknife(solved.influence, solved.shares, nested=True)
        # Its p-value is read from the normal curve, so Student's variance stands in for the t.
        variance = np.maximum(variance, spread * df / np.maximum(df - 2, 1))
    return replace(solved, variance=variance, restoring=restoring)


def _record(
    fits: Fits,
    at: Ints,
    sample: Sample,
    bases: Bases,
    solved: _Solved,
    errors: Sequence[Errors],
    scoring: Scoring | None,
) -> None:
    rows, linear = len(sample.outcome), sample.family == "linear"
    df = rows - bases.rank
    fits.status[at], fits.dispersion[at] = solved.status, solved.dispersion
    fits.uneven[at] = uneven = solved.noise.found if solved.noise else False
    fits.estimate[at] = solved.coefficient / bases.focal_length
    if linear:
        fits.df[at] = df[:, None]
    for column, kind in enumerate(errors):
        if kind == "checked" and solved.noise:
            variance = solved.variance * np.where(uneven, solved.noise.ratio, 1)
            fits.df[at, column] = np.where(uneven, np.minimum(solved.noise.df, df), df)
        elif kind in ("classical", "checked") or solved.influence is None:
            variance = solved.variance
        elif isinstance(kind, CheckedClusters) and solved.shares is not None:
            # Levels within clusters take nothing from a cluster's total, so they are not counted.
            nested = (sample.absorbed.count - 1) * sample.absorbed.lie_within(kind)
            variance, fits.df[at, column] = kind.jackknife(
                solved.influence, solved.shares, nested > 0
            )
            variance *= (rows - 1) / (df + nested)
        elif isinstance(kind, Groups):
            sums = kind.sums(solved.influence)
            spare = np.maximum(df - (sample.family == "negative_binomial"), 1)
            variance = dots(sums, sums) * kind.count / max(kind.count - 1, 1) * (rows - 1) / spare
            if linear:
                fits.df[at, column] = kind.count - 1
        else:
            variance = dots(solved.influence * solved.restoring, solved.influence)
            variance *= rows / df if linear else 1
        # If the focal term varies in one cluster only, the sandwich is rounding error.
        usable = variance > 1e-12 * solved.variance
        fits.se[at, column] = np.sqrt(np.where(usable, variance, np.nan)) / bases.focal_length
    if scoring and solved.null:
        found = evidence(solved.null, sample.absorbed, scoring.clusters)
        fits.z[at], fits.contributions[at] = found.z, found.contributions
        trusted = found.model_variance * (found.dispersion if linear else 1)
        fits.classical_scale[at] = 1 / np.sqrt(np.maximum(trusted, 1e-300))
