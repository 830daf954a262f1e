"""The reference model's sampler.

Given Polya-Gamma weights a logistic regression is a linear one, so both share every step. A sweep
redraws each candidate's scale with its coefficient integrated out, then the sizeable coefficients
jointly, since they may be correlated, then the global scale. Its cost is linear in the number of
terms.

For column x_j and the residual r without it, let the information be I = x'x / sigma^2, the score s
= x'r / sigma^2, and the prior precision P. Then

    beta_j | the rest ~ Normal(s / (P + I), 1 / (P + I))
    likelihood without beta_j, up to a factor: sqrt(P / (P + I)) exp(s^2 / (2 (P + I)))

The second line is the target of the Metropolis steps on a local scale.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uncurse.stats.arrays import Floats
from uncurse.stats.compiled import compiled

_LARGEST_BLOCK = 96
"""Terms that are redrawn jointly, at a cost that grows with their square."""
_LEAST_VARIANCE = 1e-10
"""Keeps sigma above zero where the outcome is fitted exactly."""
_TRUNCATION = 0.64
"""Where the Polya-Gamma proposal changes from inverse Gaussian to exponential; the paper's
choice.
"""


class Model(NamedTuple):
    """A coefficient's prior precision is 1 / slab^2 + 1 / (base x global x local scale)^2."""

    columns: Floats
    """(terms, rows). A linear model's rows may be rotated and compressed."""
    outcome: Floats
    observations: int
    logistic: bool
    fixed: int
    """The leading terms, which have the slab alone."""
    slab: Floats
    base: float
    horseshoe: bool
    """Whether local scales are half-Cauchy, like the global one, or all 1."""


@compiled
def advance(
    model: Model, state: Floats, local: Floats, draws: Floats, thinning: int, rng: Generator
) -> None:
    """Fill `draws` with copies of `state`: the coefficients, the global scale and sigma.

    `state` (terms + 2,) and the local scales `local` (terms,) are changed in place, and `draws` is
    (kept draws, terms + 2).
    """
    terms, rows = model.columns.shape
    beta = state[:terms]
    columns = model.columns.copy()
    residual, information, precision = np.empty(rows), np.empty(terms), np.empty(terms)
    for sweep in range(len(draws) * thinning):
        predictor = np.dot(beta, model.columns)
        if model.logistic:
            _augment(model, predictor, columns, residual, rng)
        else:
            for i in range(rows):
                residual[i] = model.outcome[i] - predictor[i]
            # The prior on sigma is flat, which stays proper with more terms than rows.
            squares = np.dot(residual, residual) + _LEAST_VARIANCE * model.observations
            state[-1] = math.sqrt(squares / rng.chisquare(model.observations - 1.0))
        variance = state[-1] * state[-1]
        scale = model.base * state[-2]
        for j in range(terms):
            information[j] = np.dot(columns[j], columns[j]) / variance
            score = np.dot(columns[j], residual) / variance + information[j] * beta[j]
            precision[j] = 1.0 / (model.slab[j] * model.slab[j])
            if j >= model.fixed:
                if model.horseshoe:
                    local[j] = _local_scale(
                        local[j], scale, model.slab[j], information[j], score, rng
                    )
                precision[j] = _precision(model.slab[j], scale * local[j])
            total = precision[j] + information[j]
            drawn = score / total + rng.standard_normal() / math.sqrt(total)
            _add(residual, beta[j] - drawn, columns[j])
            beta[j] = drawn
        _draw_block(columns, residual, variance, information, precision, beta, rng)
        for _ in range(4):
            _move_global_scale(model, columns, residual, state, local, rng)
        for j in range(len(state)):
            draws[sweep // thinning, j] = state[j]


@compiled
def _add(target: Floats, weight: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += weight * source[i]


@compiled
def _precision(slab: float, scale: float) -> float:
    return 1.0 / (slab * slab) + 1.0 / (scale * scale)


@compiled
def _half_cauchy_ratio(old: float, new: float) -> float:
    """The half-Cauchy prior's ratio, for a move on the log scale.

    The density of log x is proportional to x / (1 + x^2).
    """
    return new * (1.0 + old * old) / (old * (1.0 + new * new))


@compiled
def _local_scale(
    local: float, scale: float, slab: float, information: float, score: float, rng: Generator
) -> float:
    """One proposal from the prior, which refreshes idle terms, and one step of a random walk."""
    precision = _precision(slab, scale * local)
    for attempt in range(2):
        if attempt == 0:
            new, ratio = math.tan(0.5 * math.pi * rng.random()), 1.0
        else:
            new = local * math.exp(2.0 * rng.standard_normal())
            ratio = _half_cauchy_ratio(local, new)
        proposed = _precision(slab, scale * new)
        before, after = 1.0 / (precision + information), 1.0 / (proposed + information)
        ratio *= math.sqrt(proposed * after / (precision * before))
        if rng.random() < ratio * math.exp(0.5 * score * score * (after - before)):
            local, precision = new, proposed
    return local


@compiled
def _draw_block(
    columns: Floats,
    residual: Floats,
    variance: float,
    information: Floats,
    precision: Floats,
    beta: Floats,
    rng: Generator,
) -> None:
    """Redraw together the terms that the data says more about than the prior, or a sample.

    With L L' = X'X + sigma^2 P over the block, the step from the present beta is

        L'^-1 (L^-1 (X'r - sigma^2 P beta) + sigma z),    z standard normal.

    `beta` and `residual` are changed in place. Reservoir sampling picks among too many terms.
    """
    members = np.empty(_LARGEST_BLOCK, np.int64)
    seen = 0
    for j in range(len(beta)):
        if information[j] > 0.5 * precision[j]:
            place = seen if seen < _LARGEST_BLOCK else int(rng.random() * (seen + 1))
            if place < _LARGEST_BLOCK:
                members[place] = j
            seen += 1
    size = min(seen, _LARGEST_BLOCK)
    if size < 2:
        return
    block = np.empty((size, len(residual)))
    for a in range(size):
        source = columns[members[a]]
        for i in range(len(residual)):
            block[a, i] = source[i]
    factor, step = np.dot(block, block.T), np.dot(block, residual)
    for a in range(size):
        prior = variance * precision[members[a]]
        # Rounding must not take the pivot of a repeated column to zero.
        least = prior + 1e-13 * factor[a, a]
        factor[a, a] += prior
        for b in range(a + 1):
            rest = factor[a, b] - np.dot(factor[a, :b], factor[b, :b])
            factor[a, b] = rest / factor[b, b] if b < a else math.sqrt(max(rest, least))
        known = prior * beta[members[a]] + np.dot(factor[a, :a], step[:a])
        step[a] = (step[a] - known) / factor[a, a]
    for a in range(size):
        step[a] += math.sqrt(variance) * rng.standard_normal()
    for a in range(size - 1, -1, -1):
        step[a] /= factor[a, a]
        _add(step[:a], -step[a], factor[a, :a])
        _add(residual, -step[a], block[a])
        beta[members[a]] += step[a]


@compiled
def _move_global_scale(
    model: Model, columns: Floats, residual: Floats, state: Floats, local: Floats, rng: Generator
) -> None:
    """Coefficients with small local scales stretch with the global one; the others stay.

    Either kind alone would pin it. The border between them is random, so nothing needs tuning.

    This is a Metropolis step on log tau, non-centred for the first kind of term and centred for the
    second. `state` and `residual` are changed in place.
    """
    old = state[-2]
    new = old * math.exp(rng.standard_normal() * math.exp(0.3 - 2.0 * rng.random()))
    # About 0.64 / border of half-Cauchy scales are larger, so between none and 100 terms stay.
    border = len(local) * math.exp(-5.0 * rng.random()) if model.horseshoe else 2.0 * rng.random()
    log_ratio = math.log(_half_cauchy_ratio(old, new))
    change = np.zeros(len(local))
    for j in range(model.fixed, len(local)):
        before = _precision(model.slab[j], model.base * old * local[j])
        after = _precision(model.slab[j], model.base * new * local[j])
        if local[j] < border:
            change[j] = state[j] * (math.sqrt(before / after) - 1.0)
        else:
            log_ratio += 0.5 * (math.log(after / before) - (after - before) * state[j] * state[j])
    shift = np.dot(change, columns)
    log_ratio += (np.dot(shift, residual) - 0.5 * np.dot(shift, shift)) / (state[-1] * state[-1])
    if -rng.standard_exponential() < log_ratio:
        state[-2] = new
        _add(state[: len(local)], 1.0, change)
        _add(residual, -1.0, shift)


@compiled
def _augment(
    model: Model, predictor: Floats, columns: Floats, residual: Floats, rng: Generator
) -> None:
    """Draw the weights, and write the columns and residuals of the linear model they imply.

    Given omega ~ PG(1, eta), a row acts like the observation (y - 1/2) / omega of its predictor
    eta, with variance 1 / omega. Multiplying by sqrt(omega) makes that variance 1.
    """
    roots = np.empty(len(predictor))
    for i in range(len(predictor)):
        roots[i] = math.sqrt(polya_gamma(predictor[i], rng))
        residual[i] = (model.outcome[i] - 0.5) / roots[i] - roots[i] * predictor[i]
    for j in range(len(columns)):
        source, target = model.columns[j], columns[j]
        for i in range(len(roots)):
            target[i] = source[i] * roots[i]


@compiled
def polya_gamma(tilt: float, rng: Generator) -> float:
    """An exact PG(1, tilt) draw, by the alternating series of Polson, Scott and Windle (2013)."""
    z = 0.5 * abs(tilt)
    rate = 0.125 * math.pi * math.pi + 0.5 * z * z
    right_chance = 0.0
    if z < 20.0:
        root, decay = math.sqrt(2.0 * _TRUNCATION), math.exp(-z)
        right = 0.5 * math.pi / rate * math.exp(-rate * _TRUNCATION)
        left = decay * math.erfc((1.0 - _TRUNCATION * z) / root)
        left += math.erfc((1.0 + _TRUNCATION * z) / root) / decay
        right_chance = right / (right + left)
    while True:
        if rng.random() < right_chance:
            x = _TRUNCATION + rng.standard_exponential() / rate
            fall = 0.5 * math.pi * math.pi * x
        else:
            x = _short_inverse_gaussian(z, rng)
            fall = 2.0 / x
        height, bound, n = rng.random(), 1.0, 1
        while height <= bound:
            bound -= (2 * n + 1) * math.exp(-n * (n + 1) * fall)
            if height <= bound:
                return 0.25 * x
            bound += (2 * n + 3) * math.exp(-(n + 1) * (n + 2) * fall)
            n += 2


@compiled
def _short_inverse_gaussian(z: float, rng: Generator) -> float:
    """An inverse Gaussian draw with mean 1 / z and shape 1, below the truncation point."""
    while z * _TRUNCATION < 1.0:
        step = rng.standard_exponential()
        if step * step * _TRUNCATION <= 2.0 * rng.standard_exponential():
            x = _TRUNCATION / ((1.0 + _TRUNCATION * step) * (1.0 + _TRUNCATION * step))
            if rng.standard_exponential() >= 0.5 * z * z * x:
                return x
    while True:
        x = rng.wald(1.0 / z, 1.0)
        if x <= _TRUNCATION:
            return x
