"""Conditional logistic regression, for a fixed effect with many small levels (Chamberlain, 1980).

An intercept for each level of a few rows overfits, and inflates every other coefficient: in pairs,
to twice its size. Given a level's number of events its intercept cancels, which leaves

    log likelihood = sum of log P(y_i) - log P(the level has as many events as it had).

The last chance is a Fourier inversion (Fernandez and Williams, 2010). If row i keeps its outcome
with chance a_i, the change in the total has the characteristic function

    phi(t) = product of z_i,    z_i = a_i + (1 - a_i) exp(-i t (2 y_i - 1)),

and is zero with the chance mean(phi), over t = 2 pi m / M. That is exact if M exceeds the level's
size. With the change centred on zero, eight of its standard deviations do as well.
"""

import math

import numpy as np
from scipy.special import expit

from uncurse.stats.arrays import Floats
from uncurse.stats.multiverse.families import Likelihood, Slopes
from uncurse.stats.multiverse.groups import Groups

_MOST_BISECTIONS = 60
_LEAST_CHANCE = 1e-15
"""The rounding error of the inversion."""


def conditional_logistic(outcome: Floats, levels: Groups) -> Likelihood:
    """The scores are exact, and so is the maximum. The curvature is that of Hajek (1964) for a
    sample of fixed size, scaled to the exact trace: exact for pairs, and for equal chances."""
    sign, events = 2 * outcome - 1, levels.sums(outcome)
    mixed = (events > 0) & (events < levels.sizes)
    informative, largest = mixed[levels.codes], int(levels.sizes[mixed].max(initial=1))
    # An odd number, so that no z is zero and the angles pair up as conjugates.
    points = min(largest + 1, 4 * math.isqrt(largest) + 8) | 1

    def slopes(predictor: Floats, _: Floats) -> Slopes:
        centred = _centred(predictor, levels, np.where(mixed, events, levels.sizes / 2))
        odds = np.exp(np.minimum(centred * -sign, 700)) * informative
        kept = 1 / (1 + odds)
        # At t = 0 every z is 1.
        chance, flipped = np.ones((len(odds), levels.count)), np.ones(odds.shape)
        for angle in 2 * np.pi * np.arange(1, points // 2 + 1) / points:
            turn = np.exp(-1j * angle * sign)
            z = kept * (1 + odds * turn)
            phi = levels.products(z)
            chance += 2 * phi.real
            flipped += 2 * (levels.to_rows(phi) * turn / z).real
        # Each row's chance of the other outcome, given its level's total.
        flipped *= odds * kept / levels.to_rows(chance)
        flipped = np.clip(flipped, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
        variance = flipped * (1 - flipped)
        crowding = levels.sums(variance**2) / levels.sums(variance) ** 2
        weight = informative * variance / levels.to_rows(np.maximum(1 - crowding, 0.5))
        log = np.log(kept).sum(axis=1) - np.log(chance / points).sum(axis=1)
        return Slopes(log, informative * sign * flipped, weight, weight)

    return slopes


def _centred(predictor: Floats, levels: Groups, events: Floats) -> Floats:
    """With intercepts, found by bisection, at which each level expects about so many `events`."""
    middle = np.log(events / (levels.sizes - events))
    predictor = levels.demeaned(predictor)
    shift = np.tile(middle, (len(predictor), 1))
    step = np.abs(predictor).max(axis=1, keepdims=True)
    for _ in range(_MOST_BISECTIONS):
        excess = levels.sums(expit(predictor + levels.to_rows(shift))) - events
        if not (off := np.abs(excess) > 0.5).any():
            break
        step = step / 2
        shift -= off * np.sign(excess) * step
    return np.asarray(predictor + levels.to_rows(shift))
