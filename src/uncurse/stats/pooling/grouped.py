"""Many small tests at once. Each has its own level and spread; the spreads share a distribution."""

from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.pooling import precision
from uncurse.stats.pooling.centre import Levels, Regression, Sample, propagate
from uncurse.stats.pooling.learning import Scales, normalised, weighted_points
from uncurse.stats.pooling.likelihoods import WIDEST_LOG_ODDS, Counts, Likelihood
from uncurse.stats.pooling.model import Population, regression
from uncurse.stats.pooling.populations import NORMAL, Populations
from uncurse.stats.pooling.posterior import Hierarchy, Learnt

_ROWS_AT_ONCE = 4000
_LEARNING_GROUPS = 4000
_MOST_SPREADS = 30
_VARIATIONS = (0.0, 0.25, 0.45, 0.7, 1.0, 1.5)
"""Deviations of the log spread between groups."""
_NULL_SHARES = (0.0, 0.4, 0.8)
"""Shares of groups whose rows do not differ at all."""


class _Groups(NamedTuple):
    of_row: Ints
    sizes: Ints
    level_variance: float

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.of_row, values, len(self.sizes)).astype(np.float64)

    def mean(self, values: Floats, weight: Floats) -> Floats:
        """Each row's group's weighted mean."""
        return (self.total(values * weight) / np.maximum(self.total(weight), 1e-300))[self.of_row]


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
            coefficients, covariance, level = _slopes(posterior, groups, wider)
            evident = coefficients[-1] ** 2 > 9 * covariance[-1, -1]
            if evident and not precision.too_good(sample, wider.design @ coefficients + level):
                slopes, trend = wider, "linear"
    if not slopes.design.shape[1]:
        return posterior

    coefficients, covariance, level = _slopes(posterior, groups, slopes)
    sample = replace(sample, offset=sample.offset + slopes.design @ coefficients)
    weight = likelihood.informative.astype(np.float64)
    within = slopes.design - np.column_stack([groups.mean(x, weight) for x in slopes.design.T])
    posterior = _fit(sample, groups, scales, level, shared)
    return replace(
        posterior,
        variance=posterior.variance + np.einsum("ri,ri->r", within @ covariance, within),
        learnt=replace(posterior.learnt, trend=trend),
    )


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
    """Each group's evidence for each spread on a grid, and then each group's posterior."""
    top = scales.position(3 * scales.reach)
    step = float(np.clip(1.5 / np.sqrt(groups.sizes.max()), 0.08, 0.25))
    spreads = scales.spreads(0, top, min(int(top / step) + 1, _MOST_SPREADS))
    populations = Populations.scaled(NORMAL, spreads)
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
    chance, learnt = _share_spreads(normalised(log_evidence) + 1e-200, spreads, scales, top, shared)
    fitted = np.einsum("sg,sg->g", chance, level)[groups.of_row]
    return Hierarchy(sample, populations, chance, mean, variance, fitted, learnt, groups.of_row)


def _share_spreads(
    evidence: Floats, spreads: Floats, scales: Scales, top: float, shared: bool
) -> tuple[Floats, Learnt]:
    """Average over log-normal distributions of the groups' spreads, some with null groups."""
    count = len(spreads)
    medians = scales.spreads(0, top, count * (6 if shared else 2))
    borders = np.log(scales.fine * np.sinh(top * np.arange(1, count) / count))
    kinds = [(0.0, 0.0)] if shared else list(product(_VARIATIONS, _NULL_SHARES))
    parts = []
    for variation, null in kinds:
        blur = np.hypot(variation, 0.3 * top / count)
        below = ndtr((borders - np.log(medians)[:, None]) / blur)
        parts.append((1 - null) * np.diff(below, prepend=0, append=1) + null * np.eye(1, count))
    priors = np.vstack(parts) + 1e-60
    stride = -(-evidence.shape[1] // _LEARNING_GROUPS)
    log = np.log(priors @ evidence[:, ::stride]).sum(axis=1)
    weight = normalised(log + np.tile(scales.log_prior(medians, scales.usual), len(kinds)))
    likely = np.flatnonzero(weight > 1e-4 * weight.max())
    priors, weight = priors[likely], weight[likely] / weight[likely].sum()
    chance = np.empty_like(evidence)
    for start in range(0, evidence.shape[1], _LEARNING_GROUPS):
        part = evidence[:, start : start + _LEARNING_GROUPS]
        chance[:, start : start + _LEARNING_GROUPS] = part * (
            (priors.T * weight) @ (1 / (priors @ part))
        )
    learnt = Learnt(
        {"one_spread" if shared else "varying_spreads": 1.0},
        weighted_points(np.sqrt(priors @ spreads**2), weight),
        group_spreads=np.sqrt(spreads**2 @ chance),
    )
    return chance, learnt


def _slopes(
    posterior: Hierarchy, groups: _Groups, slopes: Regression
) -> tuple[Floats, Floats, Floats]:
    """Coefficients shared by all groups, their covariance, and each row's level, by scoring."""
    design, sample = slopes.design, posterior.sample
    assert posterior.learnt.group_spreads is not None
    spread = posterior.learnt.group_spreads[groups.of_row] ** 2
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
