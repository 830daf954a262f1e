"""Intervals that hold however often a running test is looked at, and estimates after a stop.

The intervals are repeated confidence intervals (Jennison and Turnbull, 1989): estimate +- c se,
where c is set for each look so that the chance of a first miss there is that look's allowance
of the error rate (Lan and DeMets, 1983). Allowances follow the calendar and sum to the whole rate
over unlimited time. A look's c depends on earlier looks only, so a rerun tomorrow repeats it.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from uncurse.stats.arrays import Floats

SPENT_BY_HORIZON = 0.9
"""The share of the error rate that is spread evenly up to the horizon. The rest lasts for ever."""
_CELLS = 60
_EFFECT_DF = 3
"""Effects are taken to follow Student's t, in final standard errors: tests are planned to find
about 2.8, but most changes do next to nothing. Heavier tails keep the luck of a first day."""


def spent(time: Floats) -> Floats:
    """The share of the error rate that may be used by each time, in units of the horizon."""
    return np.where(time <= 1, SPENT_BY_HORIZON * time, 1 - (1 - SPENT_BY_HORIZON) / time)


def critical_values(time: Floats, information: Floats, alpha: float) -> Floats:
    """Two-sided c for each look. `time` rises, and `information` is in proportion to 1 / se^2.

    Between looks z' = r z + sqrt(1 - r^2) e, where r^2 is the ratio of their informations and e is
    standard normal. The chance of each |z| that has not yet missed is carried from look to look on
    a grid (Armitage, McPherson and Rowe, 1969). A look without information gets infinity.
    """
    critical, budget = np.full(len(time), np.inf), alpha * spent(time)
    size, chance, before, used = np.zeros(1), np.ones(1), 0.0, 0.0
    for look in np.flatnonzero(information > 0):
        kept = np.sqrt(min(before / information[look], 0.999))
        centres, sd = kept * np.append(size, -size), np.sqrt(1 - kept**2)
        both = np.tile(chance, 2)
        bound = critical[look] = _bound(centres, sd, both, budget[look] - used)
        edges = np.linspace(0, bound, _CELLS + 1)
        chance = np.diff(ndtr((edges[:, None] - centres) / sd) @ both)
        size, before, used = (edges[1:] + edges[:-1]) / 2, information[look], budget[look]
    return critical


def _bound(centres: Floats, sd: float, chance: Floats, allowance: float) -> float:
    """Where a mixture of normal curves has `allowance` left above it.

    Newton's steps on the log of the tail, which is concave, fall to the root from above.
    """
    bound = min(-ndtri(allowance / 2), centres.max() - sd * ndtri(allowance / 2))
    for _ in range(30):
        gap = (centres - bound) / sd
        tail, density = chance @ ndtr(gap), chance @ np.exp(-0.5 * gap**2) / sd / np.sqrt(2 * np.pi)
        step = np.log(tail / allowance) * tail / density
        bound += step
        if abs(step) < 1e-6:
            break
    return float(bound)


def share_kept_after_stopping(z: Floats, time: float) -> Floats:
    """The share of each estimate to believe, if the test was stopped because it looked good.

    A posterior mean is not biased by the rule for stopping. This one has Student's t as its prior,
    whose scale is one standard error at the horizon: so it shrinks a lucky first day hard, and a
    large effect little. `time` is in units of the horizon.
    """
    # Student's t is normal with the variance df / u^2, where u has the chi distribution.
    u = np.geomspace(1e-5, 7, 120)[:, None]
    variance = 1 + min(time, 1) * _EFFECT_DF / u**2
    log = _EFFECT_DF * np.log(u) - 0.5 * (u**2 + np.log(variance) + z**2 / variance)
    weight = np.exp(log - log.max(axis=0))
    return np.asarray((weight * (1 - 1 / variance)).sum(axis=0) / weight.sum(axis=0))
