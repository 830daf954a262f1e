"""Intervals that still hold if a row belongs to no population.

A lone outlier of three or four standard errors looks like the luckiest of many equal rows. The
posterior shrinks it as one, and its interval then ends below the truth. So a row's interval also
takes in that under a second prior, (1 - e) population + e wide: an e-contamination (Berger and
Berliner, 1986). If the wide curve makes the row's data L times as likely as the population does,
it has the posterior chance e L / (1 - e + e L). Only the rise of that chance above e counts, so a
row that says little keeps the population's interval. Estimates and draws are not changed.
"""

import numpy as np
from scipy.special import expit, logit, logsumexp

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.pooling.learning import Scales
from uncurse.stats.pooling.likelihoods import WIDEST_LOG_ODDS, Counts
from uncurse.stats.pooling.posterior import Hierarchy, Posterior, RowSummary
from uncurse.stats.pooling.widened import Widened

_EXPECTED, _LARGEST_SHARE = 8.0, 0.5
"""e is so many of a group's rows, and at most this share: see `benchmarks/rank_coverage.py`."""
_WIDTH = 6.0
"""Of the wide curve, in typical standard errors."""
_SHAPE_ROWS = 8, 32
"""With fewer, the doubt about the spread covers that about the shape. With more, it shows."""
_MOST_ROWS = 500
"""Of a long table, only the rows that were pulled furthest can be standouts."""


def standout_room(posterior: Posterior, found: RowSummary, level: float) -> Floats:
    """(2, rows): how much the squared distance from each estimate to its two ends must grow."""
    room, factor = np.zeros((2, len(found.estimate))), np.ones(len(found.estimate))
    if isinstance(posterior, Widened):
        factor = posterior.factor
        posterior = posterior.inner
    if not (isinstance(posterior, Hierarchy) and posterior.learnt.families):
        return room
    value, variance = posterior.likelihood.approximate()
    rows = np.flatnonzero(posterior.likelihood.informative & (variance > 0))
    if len(rows) > _MOST_ROWS:
        pull = value[rows] - posterior.likelihood.working(found.estimate[rows])
        rows = rows[np.argpartition(-(pull**2) / variance[rows], _MOST_ROWS)[:_MOST_ROWS]]
    if len(rows):
        second, estimate = _contaminated(posterior, rows, level), found.estimate[rows]
        reach = factor[rows] * np.stack([estimate - second.low, second.high - estimate]).clip(0)
        had = np.stack([found.low[rows], found.high[rows]]) - estimate
        room[:, rows] = np.fmax(reach**2 - had**2, 0)
    return room


def for_any_shape(posterior: Posterior, found: RowSummary, ends: Floats) -> Floats:
    """(2, rows): `ends` that allow for a population whose shape few rows cannot show.

    An interval grows in proportion to the share that it owes to the population, and rates do so in
    log odds. That is by up to an eighth for 8 rows, and not at all from 32.
    """
    inner = posterior.inner if isinstance(posterior, Widened) else posterior
    few, enough = _SHAPE_ROWS
    rows = max(int(inner.likelihood.informative.sum()), few)
    if not (isinstance(inner, Hierarchy) and inner.learnt.families) or rows >= enough:
        return ends
    growth = found.shrinkage.clip(0, 1) * (enough / rows - 1) / (enough - few)
    with np.errstate(divide="ignore", invalid="ignore"):
        working, centre = (inner.likelihood.working(each) for each in (ends, found.estimate))
        wider = inner.likelihood.natural(working + growth * (working - centre))
    return np.stack([np.fmin(ends[0], wider[0]), np.fmax(ends[1], wider[1])])


def with_room(centre: Floats, low: Floats, high: Floats, room: Floats) -> Floats:
    """(2, rows): the ends of the rows' values, or of their differences from something else."""
    ends = np.stack([low, high])
    wider = centre + np.array([[-1], [1]]) * np.sqrt((ends - centre) ** 2 + room)
    return np.where(room > 0, wider, ends)


def _contaminated(fit: Hierarchy, rows: Ints, level: float) -> RowSummary:
    part, centres = fit.sample.take(rows), fit.mean[:, rows]
    mean, variance = part.priors(fit.populations, centres, fit.variance[:, rows])
    chance = fit.chance if fit.group is None else fit.chance[:, fit.group[rows]]
    width = _WIDTH * Scales.of(fit.likelihood).noise
    width = min(width, WIDEST_LOG_ODDS) if isinstance(fit.likelihood, Counts) else width
    wide, own = np.full((1, len(rows)), width**2), part.likelihood.approximate()[0]
    # The wide curve weighs the row's data, but is then moved to it, so as not to shrink it.
    log, update = part.likelihood.update(np.vstack([mean, own]), np.vstack([variance, wide]))
    weight, within = fit.populations.responsibility(log[:-1])
    # The chances are given all rows. A harmonic mean takes this row's own data out of them again.
    log_ratio = logsumexp(-within, axis=0, b=chance)
    centre = part.offset + (chance * centres).sum(axis=0, keepdims=True)
    log_ratio += part.likelihood.evidence(centre, wide).log[0]
    known = fit.likelihood.informative
    rivals = known.sum() if fit.group is None else np.bincount(fit.group, known)[fit.group[rows]]
    share = np.minimum(_EXPECTED / rivals, _LARGEST_SHARE)
    apart = np.maximum(expit(logit(share) + log_ratio) - share, 0) / (1 - share)
    weight = np.vstack([(1 - apart) * weight * chance[fit.populations.owner], apart])
    return fit.summarise(weight, update, level, part.likelihood.natural(own))
