"""Autocorrelated, heavy-tailed errors.

    e[t] = rho e[t - 1] + sigma x size[t]^power x sqrt(variance[t]) x z[t],

where z is standard normal and each `variance` is one of `ERROR_VARIANCES`, by `chances`.
"""

import math

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.model import ERROR_VARIANCES, NoisePrior, Series
from uncurse.media.sampler.chance import accept, gamma, normal, uniform
from uncurse.media.sampler.collapse import whiten
from uncurse.media.sampler.state import Collapse, ErrorWork, Noise
from uncurse.media.vectors import add, assign, clear, exp
from uncurse.stats.arrays import Floats

_KINDS = len(ERROR_VARIANCES)


@step
def _series_count(observed: Floats) -> int:
    """Each region's errors and, in a panel, the shared shock."""
    return len(observed) if len(observed) > 2 else 1


@step
def set_whitening(noise: Noise, observed: Floats, collapse: Collapse) -> None:
    """After a gap in a region's record, its errors start afresh at their stationary spread."""
    for g in range(_series_count(observed)):
        rho = noise.rho[1 if g == len(observed) - 1 else 0]
        fresh = math.sqrt(1.0 - rho * rho)
        seen, diagonal = observed[g], collapse.diagonal[g]
        variance, sigma = noise.variance[g], noise.sigma[g]
        for t in range(diagonal.size):
            diagonal[t] = seen[t] * noise.inverse_height[t] / (sigma * math.sqrt(variance[t]))
        diagonal[0] *= fresh
        later_diagonal, later_lagged = diagonal[1:], collapse.lagged[g][1:]
        for t in range(later_diagonal.size):
            later_lagged[t] = later_diagonal[t] * rho * seen[t]
            later_diagonal[t] *= fresh + seen[t] * (1.0 - fresh)


@step
def _update_rho(
    which: int,
    first: int,
    last: int,
    noise: Noise,
    observed: Floats,
    prior: NoisePrior,
    rng: Generator,
) -> None:
    """Draw from the regression of each error on the last; accept by the series' first errors."""
    precision = 1.0 / (prior.rho_width * prior.rho_width)
    score = prior.rho_centre * precision
    starts = start_squares = 0.0
    for g in range(first, last):
        error, seen, variance = noise.error[g], observed[g], noise.variance[g]
        scale = 1.0 / (noise.sigma[g] * noise.sigma[g])
        starts += seen[0]
        start = error[0] * noise.inverse_height[0]
        start_squares += seen[0] * scale / variance[0] * start * start
        later, later_seen, later_variance = error[1:], seen[1:], variance[1:]
        steadying = noise.inverse_height[1:]
        for t in range(later.size):
            weight = later_seen[t] * scale * steadying[t] * steadying[t] / later_variance[t]
            precision += weight * seen[t] * error[t] * error[t]
            score += weight * seen[t] * error[t] * later[t]
            starts += later_seen[t] * (1.0 - seen[t])
            start_squares += weight * (1.0 - seen[t]) * later[t] * later[t]
    old = noise.rho[which]
    new = (score + math.sqrt(precision) * normal(rng)) / precision
    log_ratio = starts * math.log((1.0 - new * new) / (1.0 - old * old))
    if accept(0.5 * (log_ratio + start_squares * (new * new - old * old)), rng):
        noise.rho[which] = new


@step
def _update_power(
    squares: Floats,
    counts: Floats,
    log_size: Floats,
    noise: Noise,
    prior: NoisePrior,
    rng: Generator,
) -> None:
    """`squares` sums each period's standardised innovations, and `counts` counts them."""
    information = precision = 1.0 / (prior.power_width * prior.power_width)
    for t in range(log_size.size):
        information += 2.0 * counts[t] * log_size[t] * log_size[t]
    jump = 2.4 * normal(rng) / math.sqrt(information)
    log_ratio = -precision * jump * (noise.power[0] - prior.power_centre + 0.5 * jump)
    for t in range(log_size.size):
        widening = jump * log_size[t]
        log_ratio -= counts[t] * widening + 0.5 * squares[t] * (exp(-2.0 * widening) - 1.0)
    if accept(log_ratio, rng):
        power = noise.power[0] = noise.power[0] + jump
        inverse_height = noise.inverse_height
        for t in range(log_size.size):
            inverse_height[t] = exp(-power * log_size[t])


@step
def update_errors(
    noise: Noise,
    series: Series,
    collapse: Collapse,
    prior: NoisePrior,
    work: ErrorWork,
    rng: Generator,
) -> None:
    """Given `noise.error`: each innovation's component, sigma, the chances, the power and rho."""
    observed = series.observed
    periods, rows = observed.shape[1], _series_count(observed)
    square, members, all_squares, counts = work.square, work.members, work.squares, work.counts
    assign(members, 1.0, prior.mixture)
    set_whitening(noise, observed, collapse)
    clear(all_squares)
    clear(counts)
    for g in range(rows):
        variance, seen = noise.variance[g], observed[g]
        whiten(collapse.diagonal[g], collapse.lagged[g], noise.error[g], 1.0, square)
        for t in range(periods):
            square[t] *= square[t] * variance[t]
        # Densities are relative to the widest component's, so that none underflows.
        for k in range(_KINDS):
            height = noise.chances[k] / math.sqrt(ERROR_VARIANCES[k])
            rate = 0.5 / ERROR_VARIANCES[k] - 0.5 / ERROR_VARIANCES[_KINDS - 1]
            running = work.running[k]
            for t in range(periods):
                running[t] = height * exp(-rate * square[t])
            if k:
                add(running, 1.0, work.running[k - 1])
        count = squares = 0.0
        for t in range(periods):
            chance, k = uniform(rng) * work.running[_KINDS - 1, t], 0
            while k < _KINDS - 1 and chance >= work.running[k, t]:
                k += 1
            variance[t] = ERROR_VARIANCES[k] if k else 1.0
            members[k] += seen[t]
        for t in range(periods):
            square[t] /= variance[t]
            squares += square[t]
            count += seen[t]
        old = noise.sigma[g] * noise.sigma[g]
        new = (prior.scale + 0.5 * squares * old) / gamma(prior.shape + 0.5 * count, rng)
        noise.sigma[g] = math.sqrt(new)
        add(all_squares, old / new, square)
        add(counts, 1.0, seen)

    total = 0.0
    for k in range(_KINDS):
        noise.chances[k] = gamma(members[k], rng) + 1e-100
        total += noise.chances[k]
    for k in range(_KINDS):
        noise.chances[k] /= total
    _update_power(all_squares, counts, series.log_size, noise, prior, rng)
    regions = len(observed) - 1
    for which in range(1 + rows - regions):
        _update_rho(which, which * regions, regions + which, noise, observed, prior, rng)
