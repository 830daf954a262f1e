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
from uncurse.media.model import MIMIC, LiftArms, SignedTerms
from uncurse.media.sampler.chance import accept, normal_excess, pick, uniform
from uncurse.media.sampler.collapse import inner, project
from uncurse.media.sampler.state import Collapse, Effects, Regression, Shared
from uncurse.media.vectors import add, assign, clear, exp, log, mills_ratio
from uncurse.stats.arrays import Floats

_SMALLEST_NORM, _ROOT_TWO_PI = 1e-12, math.sqrt(2.0 * math.pi)
_CERTAIN = 12.0
"""A z above which e^(z^2 / 2) exceeds 1e31, and so drowns whatever is added to it."""


@step
def log_add(first: float, second: float) -> float:
    """log(e^first + e^second)"""
    return max(first, second) + log(1.0 + exp(-abs(first - second)))


@step
def _bayes_factor(rate: float, score: float, norm: float) -> tuple[float, float]:
    """B as a factor and an exponent: B = factor e^exponent. The exponent is 0 unless B is huge."""
    inverse_root = 1.0 / math.sqrt(max(norm, _SMALLEST_NORM))
    z, unit = (score - rate) * inverse_root, rate * inverse_root
    if z > _CERTAIN:
        return unit * _ROOT_TWO_PI, 0.5 * z * z
    beyond = mills_ratio(abs(z))
    return unit * (beyond if z < 0.0 else _ROOT_TWO_PI * exp(0.5 * z * z) - beyond), 0.0


@step
def log_marginal(chance: float, rate: float, score: float, norm: float) -> float:
    """log(1 - p + p B)"""
    if chance == 0.0:
        return 0.0
    factor, exponent = _bayes_factor(rate, score, norm)
    return exponent + log(chance * factor + (0.0 if exponent else 1.0 - chance))


@step
def draw_slope(chance: float, rate: float, score: float, norm: float, rng: Generator) -> float:
    if chance == 0.0:
        return 0.0
    factor, exponent = _bayes_factor(rate, score, norm)
    if uniform(rng) * (chance * factor + 1.0 - chance) < 1.0 - chance and not exponent:
        return 0.0
    root = math.sqrt(max(norm, _SMALLEST_NORM))
    return normal_excess((rate - score) / root, rng) / root


@step
def rate_of(s: int, signed: SignedTerms, effects: Effects) -> float:
    return float(signed.option_rate[s, int(effects.signed_option[s])])


@step
def column_of(s: int, signed: SignedTerms, effects: Effects) -> int:
    return int(signed.option_column[s, int(effects.signed_option[s])])


@step
def mimicry(c: int, signed: SignedTerms, effects: Effects) -> float:
    """The slope that hidden demand adds on the channel's own column."""
    return float(effects.signed[c] * (column_of(c, signed, effects) == MIMIC))


@step
def project_option(
    s: int,
    column: int,
    signed: SignedTerms,
    arms: LiftArms,
    tests: int,
    collapse: Collapse,
    shared: Shared | None,
    regression: Regression,
    out: Floats,
) -> None:
    """Overwrite `out` with the features of one of term s's options."""
    if column == MIMIC:
        assign(out, 1.0, regression.features[s])
        clear(out[collapse.split - tests : collapse.split])
    else:
        project(signed.columns[column], regression.ones, arms, collapse, shared, out)


@step
def move_options(
    outdated: bool,
    signed: SignedTerms,
    effects: Effects,
    arms: LiftArms,
    tests: int,
    collapse: Collapse,
    shared: Shared | None,
    regression: Regression,
    rng: Generator,
) -> None:
    """Offer each signed term an option from the prior. `outdated` features are computed afresh.

    A slope of 0 takes the offer, since the likelihood cannot tell. Any other is integrated out for
    the move. Changes the slopes, the options, the terms' features and the residual.
    """
    residual, proposed, split = regression.residual, regression.proposed, collapse.split
    for s in range(effects.signed.size):
        if signed.chance[s] == 0.0:
            continue
        current, offer = (
            regression.features[effects.share.size + s],
            pick(signed.option_chances[s], rng),
        )
        known = not outdated
        if effects.signed[s] == 0.0 and offer != effects.signed_option[s]:
            effects.signed_option[s], known = offer, False
        for k in range(known, 1 + (offer != effects.signed_option[s])):
            column = signed.option_column[s, offer] if k else column_of(s, signed, effects)
            out = proposed if k else current
            project_option(s, column, signed, arms, tests, collapse, shared, regression, out)
        if offer == effects.signed_option[s]:
            continue
        add(residual, effects.signed[s], current)
        score, norm = inner(current, residual, split), inner(current, current, split)
        ratio = -log_marginal(1.0, rate_of(s, signed, effects), score, norm)
        score, norm = inner(proposed, residual, split), inner(proposed, proposed, split)
        if accept(ratio + log_marginal(1.0, signed.option_rate[s, offer], score, norm), rng):
            effects.signed_option[s] = offer
            effects.signed[s] = draw_slope(1.0, signed.option_rate[s, offer], score, norm, rng)
            assign(current, 1.0, proposed)
        add(residual, -effects.signed[s], current)
