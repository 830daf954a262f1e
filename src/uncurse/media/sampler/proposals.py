"""Proposals for a channel's curve and drift.

Each moves one block in place and returns the log of its prior ratio over its proposal ratio. Most
are autoregressive steps, z' = k z + sqrt(1 - k^2) e, in the standard units of a normal
approximation (Neal 1998; Cotter, Roberts, Stuart and White 2013). Those leave that normal
invariant, so their proposal ratio is its density ratio.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from uncurse.media.compilation import step
from uncurse.media.model import DriftPrior
from uncurse.media.sampler.chance import normal, pick, uniform
from uncurse.media.vectors import dot, exp, log
from uncurse.stats.arrays import Floats, Ints

_SWITCH_VARIANT = 0.6
# Steps by their cumulative chance: around the prior, a widened approximation, the approximation,
# across it, and near an earlier draw.
_PRIOR, _WIDENED, _AROUND, _ACROSS = 0.06, 0.14, 0.3, 0.65
_WIDTH, _MIRROR, _BANDWIDTH = 1.8, -0.7, 0.35


class CurveProposals(NamedTuple):
    """Normal approximations to each channel's coordinates, by block and variant."""

    mean: Floats
    """(channels, 3, variants + 1, 2). The last variant is the prior."""
    root: Floats
    """(channels, 3, variants + 1, 3): a lower Cholesky factor, row by row."""
    archive: Floats
    """(channels, 3, variants + 1, 2, points): earlier draws, standardised by `mean` and `root`."""
    chances: Floats
    """(channels, 3, variants): how often each variant is proposed."""
    switching: bool
    """Whether variants change at all."""
    caution: float
    """How much shorter than usual the shortest steps are, in logs."""


class Rhythm(NamedTuple):
    share_rounds: int
    """Of moves on all shares, in every sweep."""
    curves_every: int
    errors_every: int
    """Sweeps from one move of the curves to the next, and from one draw of the errors' parameters
    and the scales to the next, which costs a factorisation. The first divides the second."""
    error_rounds: int
    option_rounds: int
    """How often each sweep offers hidden demand another shape, and then makes the share rounds."""


class Proposals(NamedTuple):
    curves: CurveProposals
    drift_mean: Floats
    drift_root: Floats
    """(channels, terms), and the lower Cholesky factor (channels, terms, terms)."""
    coupling: Floats
    """(channels,): how closely the share follows a move of the curve, from 0 to 1."""
    schedule: Ints
    """The blocks that each successive move changes, as bits."""
    moves: Ints
    """(channels,): moves in each sweep that moves the curves."""
    rhythm: Rhythm
    set_weights: Floats
    """(column sets,): the log of each one's weight in the ensemble; -inf keeps the chain out."""
    stand_ins: Floats
    """(scale groups, 2): the mean and deviation of each log scale while its columns are out."""


@step
def _step_length(caution: float, rng: Generator) -> float:
    return min(1.0, exp(1.5 - (2.5 + caution) * uniform(rng)))


@step
def _archive_density(archive: Floats, first: float, second: float) -> float:
    total = 0.0
    firsts, seconds = archive[0], archive[1]
    for k in range(firsts.size):
        along, across = (first - firsts[k]) / _BANDWIDTH, (second - seconds[k]) / _BANDWIDTH
        total += exp(-0.5 * (along * along + across * across))
    return log(total)


@step
def propose_block(
    c: int,
    block: int,
    place: Floats,
    variants: Floats,
    prior_chances: Floats,
    proposals: CurveProposals,
    rng: Generator,
) -> float:
    """Move the block's two coordinates `place`, and perhaps `variants[block]`.

    A change of variant keeps the position relative to each one's approximation. Landing across the
    approximation makes successive draws cancel; earlier draws reach second modes; the wider steps
    get out of tails.
    """
    old = new = int(variants[block])
    ratio = 0.5 * (place[0] * place[0] + place[1] * place[1])
    if proposals.switching and uniform(rng) < _SWITCH_VARIANT:
        offered = proposals.chances[c, block]
        variants[block] = new = pick(offered, rng)
        ratio += log(prior_chances[new] * offered[old] / (prior_chances[old] * offered[new]))
    sort = uniform(rng) * (1.0 if proposals.caution == 0.0 else _AROUND)
    if sort < _PRIOR:
        old = new = proposals.mean.shape[2] - 1
    width = _WIDTH if _PRIOR <= sort < _WIDENED else 1.0
    mean, root = proposals.mean[c, block, old], proposals.root[c, block, old]
    first = (place[0] - mean[0]) / (width * root[0])
    second = ((place[1] - mean[1]) / width - root[1] * first) / root[2]
    volume = root[0] * root[2]

    along, across = normal(rng), normal(rng)
    if sort < _ACROSS:
        ratio -= 0.5 * (first * first + second * second)
        length = _step_length(proposals.caution, rng)
        kept = math.sqrt(1.0 - length * length) if sort < _AROUND else _MIRROR
        length = math.sqrt(1.0 - kept * kept)
        first, second = kept * first + length * along, kept * second + length * across
        ratio += 0.5 * (first * first + second * second)
    else:
        ratio += _archive_density(proposals.archive[c, block, old], first, second)
        archive = proposals.archive[c, block, new]
        k = int(uniform(rng) * archive.shape[1])
        first, second = archive[0, k] + _BANDWIDTH * along, archive[1, k] + _BANDWIDTH * across
        ratio -= _archive_density(archive, first, second)
    mean, root = proposals.mean[c, block, new], proposals.root[c, block, new]
    place[0] = mean[0] + width * root[0] * first
    place[1] = mean[1] + width * (root[1] * first + root[2] * second)
    ratio -= 0.5 * (place[0] * place[0] + place[1] * place[1])
    return float(ratio + log(root[0] * root[2] / volume))


@step
def drift_density(prior: DriftPrior, drift: Floats, pace: int) -> float:
    total, deviation = 0.0, prior.paces[pace]
    log_deviation = log(deviation)
    for j in range(drift.size):
        standard = drift[j] / deviation if prior.wanders[j] else drift[j]
        total -= 0.5 * standard * standard + log_deviation * prior.wanders[j]
    return total


@step
def propose_drift(
    drift: Floats,
    pace: Floats,
    prior: DriftPrior,
    mean: Floats,
    root: Floats,
    caution: float,
    rng: Generator,
) -> float:
    """Move `drift`, and perhaps `pace[0]`.

    Steps around the prior carry the drift along with a new pace, which suits data that says
    little. Steps around the learnt approximation suit data that says much.
    """
    old = new = int(pace[0])
    length = _step_length(caution + 0.5, rng)
    kept = math.sqrt(1.0 - length * length)
    if uniform(rng) < 0.5:
        if uniform(rng) < 0.5:
            pace[0] = new = pick(prior.pace_chances, rng)
        for j in range(drift.size):
            before = prior.paces[old] if prior.wanders[j] else 1.0
            after = prior.paces[new] if prior.wanders[j] else 1.0
            drift[j] = after * (kept * drift[j] / before + length * normal(rng))
        return 0.0
    ratio = -drift_density(prior, drift, old)
    for j in range(drift.size):
        drift[j] = (drift[j] - mean[j] - dot(drift[:j], root[j])) / root[j, j]
    ratio -= 0.5 * dot(drift, drift)
    for j in range(drift.size):
        drift[j] = kept * drift[j] + length * normal(rng)
    ratio += 0.5 * dot(drift, drift)
    for j in range(drift.size - 1, -1, -1):
        drift[j] = mean[j] + dot(drift[: j + 1], root[j])
    return ratio + drift_density(prior, drift, old)
