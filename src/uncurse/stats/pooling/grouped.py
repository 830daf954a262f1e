"""Many small tests at once. Each has its own level and spread; the spreads share a distribution.

For row i of group g, the true value is level_g + x_i'beta + tau_g e_i, where e has one of the
shapes of `populations` and log tau_g is normal, but for a share of groups whose tau is zero.
Each group's evidence is found for every tau on a grid, with its level integrated out. A
distribution of tau is then a vector of chances on that grid, and its likelihood the product over
groups of chances times evidence. Distributions and shapes are averaged by that likelihood.
"""

from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.pooling import precision
from uncurse.stats.pooling.centre import Levels, Regression, Sample, propagate
from uncurse.stats.pooling.learning import Scales, normalised, weighted_points
from uncurse.stats.pooling.likelihoods import WIDEST_LOG_ODDS, Counts, Likelihood
from uncurse.stats.pooling.model import Population, regression
from uncurse.stats.pooling.populations import HEAVY, NORMAL, SPARSE, Populations, Shape
from uncurse.stats.pooling.posterior import Hierarchy, Learnt

_ROWS_AT_ONCE = 4000
_LEARNING_GROUPS = 4000
_FEW_GROUPS = 100
_MOST_SPREADS = 30
_FEWEST_FOR_TAILS = 8
"""In smaller groups a standout widens its group's spread enough to keep its value."""
_VARIATIONS = (0.0, 0.25, 0.45, 0.7, 1.0, 1.5)
"""Deviations of the log spread between groups."""
_NULL_SHARES = (0.0, 0.4, 0.8)
"""Shares of groups whose rows do not differ at all."""
_STANDOUTS = 3
"""How many groups are expected to have a far wider spread than the rest."""
_LONE_OUTLIERS, _MOST_OUTLIERS = 6, 0.08
"""How many rows may lie far from their group whatever its spread, and their largest share."""


class _Groups(NamedTuple):
    of_row: Ints
    sizes: Ints
    level_variance: float

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.of_row, values, len(self.sizes)).astype(np.float64)

    def mean(self, values: Floats, weight: Floats) -> Floats:
        """Each row's group's weighted mean."""
        return (self.total(values * weight) / np.maximum(self.total(weight), 1e-300))[self.of_row]


class _ShapeFit(NamedTuple):
    """Arrays are by scale, and then by group or by row."""

    populations: Populations
    chance: Floats
    mean: Floats
    variance: Floats
    level: Floats
    spread: tuple[float, float, float]
    log_weight: float


def fit_groups(
    likelihood: Likelihood,
    group: Ints,
    population: Population = "auto",
    *,
    covariates: Floats | None = None,
    free: Floats | None = None,
    size: Floats | None = None,
    follow_precision: bool | None = None,
) -> Hierarchy:
    """Pool within groups numbered from 0. A "normal" population gives all groups one spread."""
    count = len(likelihood)
    groups, scales, start = _survey(likelihood, group)
    sample = Sample(likelihood, np.full(count, scales.middle), np.ones(count))
    shared = population == "normal"
    posterior = _fit(sample, groups, scales, start, shared)

    free = np.empty((count, 0)) if free is None else free
    slopes = regression(likelihood, scales, free, covariates, flat=False)
    if follow_precision is None:
        follow_precision = not shared
    error = precision.log_error(likelihood, size) if follow_precision else None
    trend = "none"
    if error is not None:
        error = error - groups.mean(error, likelihood.informative.astype(np.float64))
        if error.std() > 0.1:
            wider = Regression(
                np.column_stack([slopes.design, error / error.std()]),
                np.append(slopes.prior_sd, scales.usual),
            )
            coefficients, covariance, level = _slopes(sample, posterior, groups, wider)
            evident = coefficients[-1] ** 2 > 9 * covariance[-1, -1]
            if evident and not precision.too_good(sample, wider.design @ coefficients + level):
                slopes, trend = wider, "linear"
    if not slopes.design.shape[1]:
        return posterior

    # The coefficients' errors depend on the spreads, which matters only where groups are few.
    for _ in range(2 if len(groups.sizes) <= _FEW_GROUPS else 1):
        shifted, level = _with_slopes(sample, posterior, groups, slopes)
        if free.shape[1] and shifted.doubt is not None:
            apart = _control_variance(shifted, groups, free[:, 0] > 0)
            shifted = replace(shifted, doubt=shifted.doubt + apart * free[:, 0])
        posterior = _fit(shifted, groups, scales, level, shared)
    return replace(posterior, learnt=replace(posterior.learnt, trend=trend))


def _survey(likelihood: Likelihood, group: Ints) -> tuple[_Groups, Scales, Floats]:
    """Rough levels, a prior for them as wide as they are scattered, and the sizes within groups."""
    scales = Scales.of(likelihood)
    value, variance = likelihood.approximate()
    groups = _Groups(group, np.bincount(group), 0.0)
    weight = likelihood.informative / (variance + scales.noise**2)
    level = groups.mean(value - scales.middle, weight)
    gaps = np.abs(value - scales.middle - level)[likelihood.informative]
    scatter = float(np.mean(level**2)) + scales.noise**2
    level_variance = scatter * (1 + 300 / len(groups.sizes))
    if isinstance(likelihood, Counts):
        level_variance = min(level_variance, scatter + WIDEST_LOG_ODDS**2 / 2)
    usual = max(1.5 * float(np.median(gaps)), scales.noise)
    reach = max(float(gaps.max()), usual)
    if isinstance(likelihood, Counts):
        usual, reach = min(usual, 1.0), WIDEST_LOG_ODDS / 3
    scales = replace(scales, usual=usual, reach=reach, fine=max(scales.fine, 1e-3 * usual))
    return groups._replace(level_variance=level_variance), scales, level


def _fit(sample: Sample, groups: _Groups, scales: Scales, start: Floats, shared: bool) -> Hierarchy:
    """Each group's posterior, averaged over its spread and over the shapes that may hold."""
    shapes = [NORMAL]
    if not shared and groups.sizes.max() >= _FEWEST_FOR_TAILS:
        shapes = _shapes(sample, groups, scales, start)
    if not shared and len(groups.of_row) <= _ROWS_AT_ONCE:
        share = min(_LONE_OUTLIERS / len(groups.of_row), _MOST_OUTLIERS)
        shapes = [each if each.outliers else _with_outlier(each, share) for each in shapes]
    fits = [_fit_shape(sample, groups, scales, start, shape, shared) for shape in shapes]
    weight = normalised(np.array([fit.log_weight for fit in fits]))
    chance = np.vstack([share * fit.chance for share, fit in zip(weight, fits, strict=True)])
    populations = Populations.joined([fit.populations for fit in fits])
    level = np.einsum("sg,sg->g", chance, np.vstack([fit.level for fit in fits]))
    families = {"one_spread" if shared else "varying_spreads": 1.0}
    if len(populations.owner) > len(populations):
        families = {"varying_spreads_with_outliers": 1.0}
    learnt = Learnt(
        families,
        fits[int(weight.argmax())].spread,
        group_spreads=np.sqrt(populations.spread() ** 2 @ chance),
    )
    mean, variance = fits[0].mean, fits[0].variance
    if len(fits) > 1:
        kept = np.flatnonzero(chance.max(axis=1) > 1e-4)
        populations, chance = populations.take(kept), chance[kept] / chance[kept].sum(axis=0)
        mean = np.vstack([fit.mean for fit in fits])[kept]
        variance = np.vstack([fit.variance for fit in fits])[kept]
    fit = (populations, chance, mean, variance, level[groups.of_row])
    return Hierarchy(sample, *fit, learnt, groups.of_row, prior_sd=np.sqrt([groups.level_variance]))


def _shapes(sample: Sample, groups: _Groups, scales: Scales, start: Floats) -> list[Shape]:
    """All shapes for a small input; for a large one, the shape that suits a part of it best."""
    count = len(groups.of_row)
    if count <= _ROWS_AT_ONCE:
        return [NORMAL, HEAVY, *SPARSE]
    # The part may miss a lone outlier, so every shape leaves room for one.
    shapes = [HEAVY, *(_with_outlier(shape, 1 / count) for shape in (NORMAL, *SPARSE))]
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(rng.random(count) * groups.sizes[groups.of_row] < _ROWS_AT_ONCE / 4)
    turn = rng.permutation(len(groups.sizes))[groups.of_row[rows]]
    rows = rows[np.argsort(turn, kind="stable")[:_ROWS_AT_ONCE]]
    of_row = np.unique(groups.of_row[rows], return_inverse=True)[1]
    part = sample.take(rows), _Groups(of_row, np.bincount(of_row), groups.level_variance)
    return [max(shapes, key=lambda shape: _fit_shape(*part, scales, start[rows], shape).log_weight)]


def _with_outlier(shape: Shape, share: float) -> Shape:
    weights = np.append((1 - share) * shape.weights, share)
    return shape._replace(weights=weights, widths=np.append(shape.widths, 1.0), outliers=True)


def _fit_shape(
    sample: Sample,
    groups: _Groups,
    scales: Scales,
    start: Floats,
    shape: Shape,
    shared: bool = False,
) -> _ShapeFit:
    """Each group's evidence for each scale on a grid, and then each group's posterior."""
    top = scales.position(3 * scales.reach)
    step = float(np.clip(1.5 / np.sqrt(groups.sizes.max()), 0.08, 0.25))
    spreads = scales.spreads(0, top, min(int(top / step) + 1, _MOST_SPREADS))
    populations = Populations.scaled(shape, spreads, scales.noise, scales.reach)
    order = np.argsort(groups.of_row, kind="stable")
    ends = np.concatenate([[0], np.cumsum(groups.sizes)])
    cuts = np.unique(np.searchsorted(ends, [*range(0, len(order), _ROWS_AT_ONCE), len(order)]))
    mean, variance = np.empty((2, len(spreads), len(order)))
    log_evidence, level = np.empty((2, len(spreads), len(groups.sizes)))
    for first, last in pairwise(cuts):
        rows = order[ends[first] : ends[last]]
        centre = Levels(groups.sizes[first:last], groups.level_variance)
        fit = propagate(sample.take(rows), centre, populations, (start[rows], np.zeros(1)))
        mean[:, rows], variance[:, rows] = fit.mean, fit.variance
        log_evidence[:, first:last] = fit.log_evidence
        level[:, first:last] = fit.fitted[:, ends[first:last] - ends[first]]
    peak = log_evidence.max(axis=0)
    evidence = np.exp(log_evidence - peak) + 1e-200
    chance, spread, log = _share_spreads(evidence, spreads, scales, top, shape, shared)
    log += peak.sum() + np.log(shape.prior)
    return _ShapeFit(populations, chance, mean, variance, level, spread, log)


def _share_spreads(
    evidence: Floats, spreads: Floats, scales: Scales, top: float, shape: Shape, shared: bool
) -> tuple[Floats, tuple[float, float, float], float]:
    """Average over log-normal distributions of the groups' spreads, some with null groups.

    Gives each group's chances, points of the overall spread, and the log evidence.
    """
    count = len(spreads)
    medians = scales.spreads(0, top, count * (6 if shared else 2))
    borders = np.log(scales.fine * np.sinh(top * np.arange(1, count) / count))
    # Null groups look alike under every shape, so only the normal one counts them.
    nulls = _NULL_SHARES if shape.family == "normal" else (0.0,)
    kinds = [(0.0, 0.0)] if shared else list(product(_VARIATIONS, nulls))
    parts = []
    for variation, null in kinds:
        blur = np.hypot(variation, 0.3 * top / count)
        below = ndtr((borders - np.log(medians)[:, None]) / blur)
        parts.append((1 - null) * np.diff(below, prepend=0, append=1) + null * np.eye(1, count))
    priors = np.vstack(parts) + 1e-60
    if not shared and shape.family == "normal":
        # However alike the groups look, a few may hold a standout, which must keep its value.
        wide = np.diff(ndtr((borders - np.log(4 * scales.usual)) / 0.7), prepend=0, append=1)
        priors += min(0.1, _STANDOUTS / evidence.shape[1]) * (wide - priors)
    stride = -(-evidence.shape[1] // _LEARNING_GROUPS)
    log = np.log(priors @ evidence[:, ::stride]).sum(axis=1)
    expected = scales.usual * (1 if shape.family == "normal" else shape.reach)
    # The null groups already stand for a spread of zero.
    rise = shape.rise or float(not shared)
    log += np.tile(scales.log_prior(medians, expected, rise), len(kinds)) - np.log(len(kinds))
    weight = normalised(log)
    likely = np.flatnonzero(weight > 1e-4 * weight.max())
    priors, weight = priors[likely], weight[likely] / weight[likely].sum()
    chance = np.empty_like(evidence)
    for start in range(0, evidence.shape[1], _LEARNING_GROUPS):
        part = evidence[:, start : start + _LEARNING_GROUPS]
        chance[:, start : start + _LEARNING_GROUPS] = part * (
            (priors.T * weight) @ (1 / (priors @ part))
        )
    spread = weighted_points(np.sqrt(priors @ spreads**2), weight)
    return chance, spread, float(np.logaddexp.reduce(log))


def _with_slopes(
    sample: Sample, posterior: Hierarchy, groups: _Groups, slopes: Regression
) -> tuple[Sample, Floats]:
    """The sample, offset by the shared coefficients as the other rows see them, and the levels.

    Taken as known, a control's coefficient from a few groups would give every lift a narrow
    interval about their average.
    """
    coefficients, covariance, level = _slopes(sample, posterior, groups, slopes)
    offset = sample.offset + slopes.design @ coefficients
    _, pull, weight = sample.likelihood.evidence(offset + level, _variances(posterior, groups))
    within = slopes.design - np.column_stack([groups.mean(x, weight) for x in slopes.design.T])
    # Each row's distance from the rest of its group, whose level is free, rather than from all.
    own = weight / np.maximum(groups.total(weight), 1e-300)[groups.of_row]
    doubt = np.einsum("ri,ri->r", within @ covariance, within) / np.maximum(1 - own, 0.01)
    doubt /= np.maximum(1 - weight * doubt, 0.05)
    if isinstance(sample.likelihood, Counts):
        doubt = np.minimum(doubt, WIDEST_LOG_ODDS**2 / 4)
    return replace(sample, offset=offset - doubt * pull, doubt=doubt), level


def _control_variance(sample: Sample, groups: _Groups, is_control: Bools) -> float:
    """How much more controls stray from their variants than variants do from each other.

    Variants of one idea gain or lose together. Both variances are moment estimates.
    """
    value, noise = sample.likelihood.approximate()
    value, known = value - sample.offset, sample.likelihood.informative
    variant = known & ~is_control
    several = groups.total(variant.astype(float))[groups.of_row] > 1
    variant, control = variant & several, known & is_control & several
    if control.sum() < 2:
        return 0.0
    value, noise = np.where(known, value, 0), np.where(known, noise, 1)
    noise = noise + 1e-9 * (noise.mean() + value.var()) + 1e-100
    weight = variant / noise
    own = weight / np.maximum(groups.total(weight), 1e-300)[groups.of_row]
    squares = weight @ (value - groups.mean(value, weight)) ** 2
    spread = max(squares - variant.sum() + control.sum(), 0) / (weight @ (1 - own))
    weight = variant / (noise + spread)
    gap = (value - groups.mean(value, weight))[control]
    expected = noise[control] + spread + 1 / groups.total(weight)[groups.of_row[control]]
    weight = 1 / expected
    squares = weight @ (gap - weight @ gap / weight.sum()) ** 2
    return float(max(squares - len(gap) + 1, 0) / (weight.sum() - weight @ weight / weight.sum()))


def _variances(posterior: Hierarchy, groups: _Groups) -> Floats:
    assert posterior.learnt.group_spreads is not None
    return posterior.learnt.group_spreads[groups.of_row] ** 2


def _slopes(
    sample: Sample, posterior: Hierarchy, groups: _Groups, slopes: Regression
) -> tuple[Floats, Floats, Floats]:
    """Coefficients shared by all groups, their covariance, and each row's level, by scoring."""
    design, spread = slopes.design, _variances(posterior, groups)
    coefficients, level = np.zeros(design.shape[1]), posterior.fitted
    for _ in range(6 if isinstance(sample.likelihood, Counts) else 1):
        fitted = design @ coefficients + level
        _, slope, weight = sample.likelihood.evidence(sample.offset + fitted, spread)
        pull = slope + weight * fitted
        level_variance = 1 / (groups.total(weight) + 1 / groups.level_variance)
        sums = np.column_stack([groups.total(weight * column) for column in design.T])
        information = (design.T * weight) @ design - (sums.T * level_variance) @ sums
        covariance = np.linalg.pinv(information + np.diag(slopes.prior_sd**-2.0), hermitian=True)
        coefficients = covariance @ (pull @ design - (groups.total(pull) * level_variance) @ sums)
        level = ((groups.total(pull) - sums @ coefficients) * level_variance)[groups.of_row]
    return coefficients, np.asarray(covariance, np.float64), level
