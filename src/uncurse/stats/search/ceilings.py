"""Evidence that a trial's own noise is no larger than so much."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, ndtri

from uncurse.stats.arrays import Floats

_STRETCHES = ((0, 1), (0, 0.5), (0.25, 0.75), (0.1, 0.5), (0.03, 0.25), (0.01, 0.1), (0, 0.01))
"""The parts of the ranking whose width is measured, as shares of it from the top."""
_MOST_GAPS = 100
"""Few real crowds are exactly normal, so no ceiling counts as sharper than 1 / sqrt(100)."""


@dataclass(frozen=True)
class Ceiling:
    """A trial's own noise has a standard deviation of at most about `sd`, measured on `count`
    gaps or residuals."""

    source: str
    sd: float
    count: float
    is_tight: bool = False
    """Whether the true differences have been taken out of it, so that noise may well fill it."""


def normal_scores(count: int) -> Floats:
    """The expected order statistics of `count` standard normals, falling (Blom's formula)."""
    return np.asarray(-ndtri((np.arange(count) + 0.625) / (count + 0.25)))


def crowding(scores: Floats) -> list[Ceiling]:
    """Adding normal noise never brings quantiles closer than the noise's own, since a log-concave
    density is dispersive. So for ranks a < b, sd <= (score_a - score_b) / (normal_a - normal_b).
    """
    falling, last = np.sort(scores)[::-1], len(scores) - 1
    steps = -np.diff(np.unique(falling)[::-1])
    # Rounded scores tie, which is no sign that noise is absent.
    grain = steps.min() if 0 < len(steps) < last else 0.0
    normal = normal_scores(last + 1)
    stretches = {(round(top * last), round(bottom * last)) for top, bottom in _STRETCHES}
    return [
        Ceiling("crowding", (falling[a] - falling[b] + grain) / (normal[a] - normal[b]), b - a)
        for a, b in sorted(stretches)
        if b - a >= min(4, last) > 0
    ]


def spread_behind(scores: Floats) -> Ceiling:
    """The deviation of a normal field, from all its scores but the best, which may stand apart.

    A deviation on df degrees is as precise as a sum of 2 df gaps. It takes three scores.
    """
    behind, normal = np.sort(scores)[:-1], normal_scores(len(scores))
    sd = behind.std() / normal[1:].std() * normal.std(ddof=1)
    return Ceiling("crowding", float(sd), 2 * (len(behind) - 1))


def plausibility(sd: Floats, ceilings: Sequence[Ceiling]) -> tuple[Floats, str]:
    """How credible each size of noise remains, from 0 to 1, and the ceiling that cuts most.

    The sum of n gaps is about Gamma(n) times their scale. This is twice the chance of a ceiling
    as low as the one measured if noise of size `sd` filled it, which is 1 below the ceiling.
    """
    if not ceilings:
        return np.ones(len(sd)), ""
    noise = np.maximum(sd, 1e-150)
    counts = [min(each.count, _MOST_GAPS) for each in ceilings]
    each = np.minimum(
        [2 * gammainc(n, n * c.sd / noise) for n, c in zip(counts, ceilings, strict=True)], 1
    )
    return each.min(axis=0), ceilings[int(each.sum(axis=1).argmin())].source
