"""Slopes that are zero or positive: hidden demand that spend follows, and controls of known sign.

A slope g is 0 with probability 1 - p, and otherwise exponential with rate r. Given everything
else, its log likelihood is g a - g^2 n / 2, with the `score` a and the `norm` n of its column. With
z = (a - r) / sqrt(n), the Bayes factor of the exponential against 0 is

    B = r sqrt(2 pi / n) exp(z^2 / 2) Phi(z),

and under the exponential g is N(z / sqrt(n), 1 / n), cut at 0. So a move on a channel can sum its
hidden demand out, by 1 - p + p B, and never has to creep along the ridge between the two.
"""

import math

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.model import LiftArms, SignedTerms
from uncurse.media.sampler.chance import accept, normal_excess, uniform
from uncurse.media.sampler.collapse import inner, project
from uncurse.media.sampler.state import Collapse, Effects, Regression, Shared
from uncurse.media.vectors import add, assign, exp, log

_SMALLEST_NORM = 1e-12
_CHANGE_COLUMN = 0.4


@step
def log_add(first: float, second: float) -> float:
    """log(e^first + e^second)"""
    return max(first, second) + log(1.0 + exp(-abs(first - second)))


@step
def _log_bayes_factor(rate: float, score: float, norm: float) -> float:
    root = math.sqrt(max(norm, _SMALLEST_NORM))
    z = (score - rate) / root
    if z < -20.0:  # Mills' ratio, where Phi would underflow.
        return log(rate / root * (1.0 - 1.0 / (z * z)) / -z)
    tail = 0.5 * math.erfc(-z / math.sqrt(2.0))
    return 0.5 * z * z + log(rate / root * math.sqrt(2.0 * math.pi) * tail)


@step
def log_marginal(chance: float, rate: float, score: float, norm: float) -> float:
    """log(1 - p + p B)"""
    if chance == 0.0:
        return 0.0
    factor = _log_bayes_factor(rate, score, norm)
    if factor > 60.0:
        return factor + log(chance)
    return log(1.0 - chance + chance * exp(factor))


@step
def draw_slope(chance: float, rate: float, score: float, norm: float, rng: Generator) -> float:
    if chance == 0.0:
        return 0.0
    odds = chance * exp(_log_bayes_factor(rate, score, norm))
    if uniform(rng) * (odds + 1.0 - chance) < 1.0 - chance:
        return 0.0
    root = math.sqrt(max(norm, _SMALLEST_NORM))
    return normal_excess((rate - score) / root, rng) / root


@step
def refresh_idle_columns(signed: SignedTerms, effects: Effects, rng: Generator) -> None:
    """A term whose slope is 0 takes any of its columns, since the likelihood cannot tell."""
    for s in range(effects.signed.size):
        if effects.signed[s] == 0.0 and signed.width[s] > 1:
            effects.signed_column[s] = signed.first[s] + int(uniform(rng) * signed.width[s])


@step
def change_columns(
    signed: SignedTerms,
    effects: Effects,
    arms: LiftArms,
    collapse: Collapse,
    shared: Shared | None,
    regression: Regression,
    rng: Generator,
) -> None:
    """Offer each term with a positive slope another of its columns, the slope integrated out.

    Changes `effects.signed`, `effects.signed_column`, and the features and residual.
    """
    residual, proposed, split = regression.residual, regression.proposed, collapse.split
    for s in range(effects.signed.size):
        count, rate = signed.width[s], signed.rate[s]
        if effects.signed[s] == 0.0 or count < 2 or uniform(rng) > _CHANGE_COLUMN:
            continue
        current = regression.features[effects.share.size + s]
        place = int(effects.signed_column[s]) - signed.first[s]
        other = signed.first[s] + (place + 1 + int(uniform(rng) * (count - 1))) % count
        project(signed.columns[other], regression.ones, arms, collapse, shared, proposed)
        add(residual, effects.signed[s], current)
        score, norm = inner(current, residual, split), inner(current, current, split)
        new_score, new_norm = inner(proposed, residual, split), inner(proposed, proposed, split)
        ratio = _log_bayes_factor(rate, new_score, new_norm) - _log_bayes_factor(rate, score, norm)
        if accept(ratio, rng):
            effects.signed_column[s] = other
            effects.signed[s] = draw_slope(1.0, rate, new_score, new_norm, rng)
            assign(current, 1.0, proposed)
        add(residual, -effects.signed[s], current)
