"""Fits one population to all the rows.

Row i's true value is x_i'beta + tau e_i, seen through its likelihood, where e has one of several
shapes. `centre` integrates beta out, and `learning` weighs each shape and tau by its marginal
likelihood. A row's posterior is the mixture of its posteriors under each, with those weights.
"""

from typing import Literal

import numpy as np

from uncurse.stats.arrays import Floats
from uncurse.stats.pooling import adaptive, precision
from uncurse.stats.pooling.centre import Regression, Sample, settle
from uncurse.stats.pooling.learning import Scales, Weighed, thin, weigh, weighted_points
from uncurse.stats.pooling.likelihoods import WIDEST_LOG_ODDS, Counts, Likelihood
from uncurse.stats.pooling.populations import HEAVY, NORMAL, ROBUST, SPARSE, Populations
from uncurse.stats.pooling.posterior import Hierarchy, Learnt

Population = Literal["auto", "normal", "heavy", "mixture"]

FEWEST_ROWS = 3
LEARNING_ROWS = 2000
"""The population of a larger input is learnt from a weighted sample of about this size."""

_STEP_COST = 2.0
_SHAPES = {"normal": [NORMAL], "heavy": [HEAVY]}


def fit_population(
    likelihood: Likelihood,
    population: Population = "auto",
    *,
    covariates: Floats | None = None,
    free: Floats | None = None,
    size: Floats | None = None,
    follow_precision: bool | None = None,
) -> Hierarchy:
    """Pool the rows towards a centre that is linear in the covariates.

    Columns of `free` have unshrunk coefficients, like the intercept. `size` is each row's sample
    size, if known. By default the population may depend on precision unless it is "normal".
    """
    ones = np.ones((len(likelihood), 1))
    free = ones if free is None else np.hstack([ones, free])
    if likelihood.informative.sum() < max(FEWEST_ROWS, free.shape[1] + 1):
        return unpooled(likelihood)
    scales = Scales.of(likelihood)
    sample = Sample(likelihood, scales.middle * ones[:, 0], ones[:, 0])
    centre = regression(likelihood, scales, free, covariates, flat=population == "normal")
    if follow_precision is None:
        follow_precision = population != "normal"
    error = precision.log_error(likelihood, size) if follow_precision else None
    return fit_sample(sample, centre, scales, population, error)


def regression(
    likelihood: Likelihood, scales: Scales, free: Floats, covariates: Floats | None, flat: bool
) -> Regression:
    """The design. Covariates together may explain a few times the spread, unless `flat`."""
    vague = WIDEST_LOG_ODDS if isinstance(likelihood, Counts) else 1e4 * scales.reach
    prior_sd = np.full(free.shape[1], vague)
    if covariates is None or not np.ptp(covariates, axis=0).any():
        return Regression(free, prior_sd)
    varying = covariates[:, np.ptp(covariates, axis=0) > 0]
    scaled = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    spread = max(scales.usual, float(likelihood.approximate()[0][likelihood.informative].std()))
    each = vague if flat else 2 * spread / np.sqrt(scaled.shape[1])
    return Regression(np.hstack([free, scaled]), np.append(prior_sd, [each] * scaled.shape[1]))


def fit_sample(
    sample: Sample,
    centre: Regression,
    scales: Scales,
    population: Population,
    error: Floats | None = None,
) -> Hierarchy:
    """Settle the dependence on precision, weigh the populations, and apply them to every row."""
    likelihood = sample.likelihood
    known = int(likelihood.informative.sum())
    residual = likelihood.approximate()[0] - sample.offset
    columns = np.empty((len(residual), 0))
    if error is not None:
        columns = precision.basis(error, curved=known >= precision.FEWEST_FOR_CURVES)
    if known > LEARNING_ROWS and centre.design.shape[1] + columns.shape[1] > 1:
        residual = _least_squares_residual(np.hstack([centre.design, columns]), residual)
    part, rows = thin(sample, residual, LEARNING_ROWS)
    start = (np.zeros(len(rows)), np.zeros(len(rows)))
    options = [precision.Dependence(np.zeros(columns.shape[1]), 0.0, start)]
    if error is not None:
        shape = NORMAL if population == "normal" else ROBUST
        options = precision.choose(
            part, centre.take(rows), columns[rows], error[rows], shape, scales, start
        )
    free_shape = population == "mixture" or (population == "auto" and known >= adaptive.FEWEST_ROWS)

    def learn(found: precision.Dependence) -> tuple[float, Weighed]:
        stretched = found.stretching(part, None if error is None else error[rows])
        widened = found.widening(centre.take(rows), columns[rows])
        shapes = _SHAPES.get(population, [NORMAL, HEAVY, *SPARSE])
        flat = population == "normal" and known - widened.design.shape[1] >= 3
        weighed = weigh(stretched, widened, shapes, scales, found.start, flat=flat)
        if not free_shape:
            return 0.0, weighed
        alone = population == "mixture"
        return adaptive.with_adaptive(weighed, stretched, widened, scales, alone=alone)

    # A lumpy or skewed population can pass for a dependence on precision under a simple shape,
    # so with a free shape each step of dependence has to predict held-out rows better.
    options = options if free_shape else options[-1:]
    fits = [learn(option) for option in options]
    best = int(np.argmax([score - _STEP_COST * step for step, (score, _) in enumerate(fits)]))
    found, weighed = options[best], fits[best][1]
    sample, centre = found.stretching(sample, error), found.widening(centre, columns)
    spread = weighted_points(weighed.populations.spread(), weighed.chance)
    learnt = Learnt(
        _families(weighed), spread, found.trend, found.power, found.errors_follow_estimates
    )

    populations, _, chance, fit = _pruned(weighed, len(likelihood), exact=population == "normal")
    mean, variance, fitted, root = fit.mean, fit.variance, fit.fitted, fit.root
    if len(rows) < len(likelihood):
        coefficients = np.linalg.lstsq(centre.design[rows], chance @ fitted)[0]
        # The sample has all but settled a lone intercept.
        sweeps = 1 if known > len(rows) and centre.design.shape[1] == 1 else 4
        sites = settle(sample, centre, populations, centre.design @ coefficients, sweeps)
        mean, variance, (fitted, _, _, root) = sites.mean, sites.variance, sites.solution
    return Hierarchy(
        sample,
        populations,
        chance[:, None],
        mean,
        variance,
        chance @ fitted,
        learnt,
        design=centre.design,
        root=root,
        prior_sd=centre.prior_sd,
    )


def unpooled(likelihood: Likelihood) -> Hierarchy:
    """The limit of an unbounded spread, for rows too few to show theirs."""
    scales, count = Scales.of(likelihood), len(likelihood)
    vague = WIDEST_LOG_ODDS if isinstance(likelihood, Counts) else 1e8 * scales.reach
    population = Populations.scaled(NORMAL, np.array([vague]))
    sample = Sample(likelihood, np.full(count, scales.middle), np.ones(count))
    nothing = np.zeros((1, count))
    return Hierarchy(sample, population, np.ones((1, 1)), nothing, nothing, nothing[0], Learnt())


def _least_squares_residual(design: Floats, value: Floats) -> Floats:
    return np.asarray(value - design @ np.linalg.lstsq(design.T @ design, design.T @ value)[0])


def _families(weighed: Weighed) -> dict[str, float]:
    families = dict.fromkeys(weighed.family, 0.0)
    for family, chance in zip(weighed.family, weighed.chance.tolist(), strict=True):
        families[family] += chance
    return families


def _pruned(weighed: Weighed, rows: int, exact: bool) -> Weighed:
    """Drop the populations that hardly matter. With many rows, neighbours are all but equal."""
    chance = weighed.chance
    if rows <= LEARNING_ROWS:
        kept = np.flatnonzero(chance > (1e-9 if exact else 3e-4))
        chance = chance[kept]
    else:
        count, shared = max(20_000 // rows, 1), np.zeros(len(chance))
        for name, total in _families(weighed).items():
            if total > 0.02:
                own = np.cumsum(chance * (np.array(weighed.family) == name)) / total
                np.add.at(shared, np.searchsorted(own, (np.arange(count) + 0.5) / count), total)
        kept = np.flatnonzero(shared)
        chance = shared[kept]
    family = [weighed.family[index] for index in kept]
    populations = weighed.populations.take(kept)
    return Weighed(populations, family, chance / chance.sum(), weighed.fit.take(kept))
