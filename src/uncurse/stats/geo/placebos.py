"""Tests that never happened: in other regions at the same time, and in the same regions earlier.

Their errors, in units of the model's own deviation, show how far that deviation can be believed.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.geo.imitation import FEWEST_SPANS, Imitation, Window, even_prior, learnt_prior

_FOLDS = 5
_MOST_IN_TIME = 12
_LOG_SCALES = np.linspace(-1.5, 3, 61)
_PRIOR_LOG_SCALE = 0.25
_DEGREES = np.geomspace(3, 400, 8)


@dataclass(frozen=True, eq=False)
class Placebos:
    """One entry for each pretended test."""

    where: Ints
    """The control region, or the period in which it starts."""
    expected: Floats
    lift: Floats
    deviation: Floats

    @property
    def scores(self) -> Floats:
        return self.lift / self.deviation


@dataclass(frozen=True)
class Calibration:
    """An error over the model's deviation is `scale` times a Student variable."""

    scale: float
    df: float


def in_space(controls: Floats, window: Window) -> tuple[Placebos, Floats]:
    """Each control predicted from others, and the prior over settings that they teach."""
    usable = np.flatnonzero(np.ptp(controls[:, : window.start], axis=1) > 0)
    if len(controls) < 2 or not len(usable):
        return Placebos(usable[:0], *np.empty((3, 0))), even_prior()
    by_size = usable[np.argsort(np.abs(controls[usable, : window.start]).sum(axis=1))]
    folds = [by_size[first::_FOLDS] for first in range(min(_FOLDS, len(usable)))]
    predictions = [
        Imitation(np.delete(controls, fold, axis=0), window).predict(controls[fold])
        for fold in folds
    ]
    prior = learnt_prior(np.hstack([each.log_evidence for each in predictions]))
    expected, deviation = np.concatenate([each.averaged(prior) for each in predictions], 2)[:, 0]
    regions = np.concatenate(folds)
    lift = controls[regions, window.periods].sum(axis=1) - expected
    return Placebos(regions, expected, lift, deviation), prior


def earlier_starts(window: Window) -> Ints:
    """Starts of tests of the same length that end before this one, each with some history."""
    first = max(window.start // 3, window.searched, FEWEST_SPANS + 2)
    last = window.start - window.length
    step = max(window.length // 2, -(-(last - first + 1) // _MOST_IN_TIME), 1)
    return np.arange(last, first - 1, -step)[::-1]


def in_time(controls: Floats, target: Floats, window: Window, prior: Floats) -> Placebos:
    """The target predicted at earlier dates, each time from what came before."""
    starts = earlier_starts(window)
    found = np.empty((3, len(starts)))
    for place, start in enumerate(starts):
        earlier = replace(window, start=int(start))
        mean, deviation = Imitation(controls, earlier).predict(target[None]).averaged(prior)
        found[:, place] = mean.item(), target[earlier.periods].sum() - mean.item(), deviation.item()
    return Placebos(starts, *found)


def independent_share(starts: Ints, length: int) -> float:
    """How much of an independent test each of some evenly spaced, overlapping ones is worth."""
    return min(((np.ptp(starts) + length) / length) / len(starts), 1.0) if len(starts) else 0.0


def calibrate(space: Placebos, time: Placebos, length: int) -> Calibration:
    """Fit a Student distribution to the placebos' scores, on a grid of scales and degrees.

    The scale's prior is log-normal around 1. What is left unknown about it thickens the tails:
    a Student variable's log scale has variance about 1 / (2 df).
    """
    scores = np.concatenate([space.scores, time.scores])
    worth = np.repeat([1, independent_share(time.where, length)], [len(space.lift), len(time.lift)])
    df, log_scale = _DEGREES[:, None], _LOG_SCALES
    constant = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(df) / 2 - log_scale
    squares = (scores / np.exp(log_scale)[:, None]) ** 2
    log = worth.sum() * constant - (df + 1) / 2 * (np.log1p(squares / df[..., None]) @ worth)
    log -= 2.5 * np.log1p((log_scale / _PRIOR_LOG_SCALE) ** 2 / 4)
    weight = np.exp(log - log.max())
    weight /= weight.sum()
    centre = (weight * log_scale).sum()
    thickness = (weight * (1 / df + 2 * (log_scale - centre) ** 2)).sum()
    return Calibration(float(np.exp(centre)), max(float(1 / thickness), 2.5))
