"""Lets the population depend on how precise a row is.

Small cells are often not like large ones: weak players get few at-bats, and poor creatives lose
their budget. Pulling them towards the mean of the large cells would then be wrong.

With u_i a row's centred log standard error, its true value is centre + f(u_i) + exp(power u_i) e_i,
where f is a line plus Gaussian bumps whose heights have normal priors. Each
choice of those priors, and of the power, is scored by its marginal likelihood, with the spread of
e integrated out on a grid.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr

from uncurse.stats.arrays import Floats
from uncurse.stats.pooling.centre import Regression, Sample, propagate
from uncurse.stats.pooling.learning import Guess, Scales, normalised
from uncurse.stats.pooling.likelihoods import Counts, Estimates, Likelihood
from uncurse.stats.pooling.populations import Populations, Shape

BENDS = 7
FEWEST_FOR_CURVES = 60
_DOUBT = 0.15
"""A dependence is adopted only once the chance of there being none falls below this."""
POWERS = np.array([0.0, -0.5, 0.5, 1.0])
"""A row's deviation from its centre is in proportion to its standard error to one of these."""
_POWER_PRIOR = np.array([0.94, 0.02, 0.02, 0.02])
_POWER_PRIOR_WITH_TREND = np.array([0.35, 0.05, 0.25, 0.35])
"""Where small rows have another centre they are of another kind, and mostly a more mixed one."""


class Dependence(NamedTuple):
    """The dependence on precision that the data supports."""

    prior_sd: Floats
    """For the columns of `basis`."""
    power: float
    start: Guess
    errors_follow_estimates: bool = False

    @property
    def trend(self) -> str:
        return "curved" if self.prior_sd[1:].any() else "linear" if self.prior_sd.any() else "none"

    def widening(self, centre: Regression, columns: Floats) -> Regression:
        used = self.prior_sd > 0
        design = np.hstack([centre.design, columns[:, used]])
        return Regression(design, np.append(centre.prior_sd, self.prior_sd[used]))

    def stretching(self, sample: Sample, error: Floats | None) -> Sample:
        if error is None or not self.power:
            return sample
        return replace(sample, stretch=np.exp(self.power * error))


def log_error(likelihood: Likelihood, size: Floats | None) -> Floats | None:
    """Each row's log standard error about the typical one, as far as its sample size sets it.

    An error computed from the estimate would let a row's luck predict its own centre, so the
    sample size is used where it is known. None if precision hardly varies.
    """
    if size is None:
        size = likelihood.trials if isinstance(likelihood, Counts) else _implied_size(likelihood)
    with np.errstate(divide="ignore"):
        log = -0.5 * np.log(size)
    usable = log[likelihood.informative & np.isfinite(log)]
    if len(usable) < 6 or usable.std() < 0.02:
        return None
    middle, deviation = usable.mean(), usable.std()
    low, high = max(usable.min(), middle - 4 * deviation), min(usable.max(), middle + 4 * deviation)
    return np.asarray(np.clip(log, low, high) - middle)


def _implied_size(estimates: Estimates) -> Floats:
    """The precision, less the part that a formula for rates or counts would take from the value."""
    value, variance = estimates.value, estimates.variance
    with np.errstate(divide="ignore", invalid="ignore"):
        usable = estimates.informative & (variance > 0) & (value > 0)
        if value.min() < 0 or usable.sum() < 6:
            return 1 / variance
        wholes = [whole for whole in (1, 100) if value.max() <= whole]
        for size in [value * (whole - value) / variance for whole in wholes] + [value / variance]:
            known = size[usable & (size > 0)]
            if len(known) >= 6 and np.log(known).var() < np.log(variance[usable]).var():
                return np.where(usable & (size > 0), size, known.min())
        return 1 / variance


def basis(error: Floats, curved: bool) -> Floats:
    """A straight line in the log error, and smooth bumps that can bend it."""
    line = error / float(error.std())
    if not curved:
        return line[:, None]
    knots, gap = np.linspace(line.min(), line.max(), BENDS, retstep=True)
    bumps = np.exp(-0.5 * ((line[:, None] - knots) / (0.7 * gap)) ** 2)
    return np.column_stack([line, bumps - bumps.mean(axis=0)])


def choose(
    sample: Sample,
    centre: Regression,
    columns: Floats,
    error: Floats,
    shape: Shape,
    scales: Scales,
    start: Guess,
) -> list[Dependence]:
    """No dependence; then a trend and a power of the spread, where evidence favours them."""
    width = columns.shape[1]
    options = [(0.0, 0.0, 0.5), (0.3, 0.0, 0.25), (1.0, 0.0, 0.25)]
    if width > 1:
        options += [(0.7, 0.4, 0.1), (1.0, 1.2, 0.05)]
    trends = scales.usual * np.array([[line] + [bend] * (width - 1) for line, bend, _ in options])
    prior_sd = np.hstack([np.tile(centre.prior_sd, (len(trends), 1)), trends])
    design = np.hstack([centre.design, columns])
    # The more rows there are, the sharper the evidence, and the finer the grid that it needs.
    count = 8 if width == 1 else 14
    grid = scales.spreads(0, scales.position(min(2 * scales.usual, scales.reach)), count)

    def compare(sample: Sample, prior_sd: Floats, prior: Floats) -> tuple[int, Floats, list[Guess]]:
        populations = Populations.scaled(
            shape, np.tile(grid, len(prior)), scales.noise, scales.reach
        )
        regression = Regression(design, np.repeat(prior_sd, count, axis=0))
        fit = propagate(sample, regression, populations, start, sweeps=3, tolerance=0.3)
        log = fit.log_evidence.reshape(-1, count) + scales.log_prior(grid, scales.usual)
        chance = normalised(_log_areas(log) + np.log(prior))
        peaks = log.argmax(axis=1) + count * np.arange(len(prior))
        best = 0 if chance[0] > _DOUBT else 1 + int(chance[1:].argmax())
        return best, chance, [(fit.mean[peak], fit.variance[peak]) for peak in peaks]

    best, _, guesses = compare(sample, prior_sd, np.array([option[2] for option in options]))
    if best and too_good(sample, guesses[best][0]):
        return [Dependence(trends[0], 0.0, guesses[0], errors_follow_estimates=True)]
    steps = [Dependence(trends[at], 0.0, guesses[at]) for at in sorted({0, best})]
    start = guesses[best]
    if width == 1:
        return steps
    stretch = np.repeat(np.exp(np.outer(POWERS, error)), count, axis=0)
    power, chance, guesses = compare(
        replace(sample, stretch=stretch),
        np.tile(prior_sd[best], (len(POWERS), 1)),
        _POWER_PRIOR_WITH_TREND if best else _POWER_PRIOR,
    )
    if best:
        # Noisy rows seldom settle their own spread, so the powers are averaged rather than tested.
        average = round(float(chance @ POWERS), 1)
        return [steps[0], Dependence(trends[best], average, guesses[int(chance.argmax())])]
    return (
        [*steps, Dependence(trends[best], float(POWERS[power]), guesses[power])] if power else steps
    )


def _log_areas(log: Floats) -> Floats:
    """The log integral of each row. A peak too sharp for the grid is taken as a parabola."""
    peak = log.max(axis=1)
    area = peak + np.log(np.exp(log - peak[:, None]).sum(axis=1))
    for row, at in enumerate(log.argmax(axis=1)):
        if 0 < at < log.shape[1] - 1:
            left, right = peak[row] - log[row, [at - 1, at + 1]]
            if (bend := left + right) > 2:
                area[row] = (
                    peak[row] + (left - right) ** 2 / (8 * bend) + np.log(2 * np.pi / bend) / 2
                )
    return np.asarray(area)


def too_good(sample: Sample, centre: Floats) -> bool:
    """Whether the trend predicts even the noise, as when errors are computed from the estimates."""
    if isinstance(sample.likelihood, Counts):
        return False
    value, variance = sample.likelihood.approximate()
    noisy = variance > 0
    misfit = np.sum((value - sample.offset - centre)[noisy] ** 2 / variance[noisy])
    return bool(chdtr(noisy.sum(), misfit) < 0.01)
