"""Where one sample is skewed, so that flipping signs misjudges its t.

A sample that happens to lack its long tail has both a mean that is too far the other way and too
small a spread. So t is far too large against the skew, and the largest of many lies just there.

With skewness g, the deviation that goes with a mean at distance d is about s + g d / 2. Summing the
distance in those units stabilises the variance (compare Hall, 1992):

    t becomes t log(1 + r) / r,    r = g |t| / sqrt(n).

That takes twice the sample's g, since the samples that matter show too little of it.

Outcomes are in rows throughout, and gaps are NaN.
"""

import numpy as np
from scipy.special import bdtr, stdtrit

from uncurse.stats.arrays import Floats
from uncurse.stats.unequal_spreads import medians

_ASYMMETRY_VARIANCE = np.pi / 2 - 1
_EVIDENT = 1.645


def symmetric_t(differences: Floats, null: float = 0.0) -> Floats:
    """The t that would be as rare in a symmetric sample, or NaN where it needs no change.

    `differences` are values less `null`, two or more for each outcome. Asymmetry is the gap between
    mean and median (Miao, Gel and Gastwirth, 2006), which long tails on both sides do not fake. If
    the outcomes show it together, each is taken to be as skewed as their median, at least.
    """
    values = differences / np.nanmax(np.abs(differences), axis=1, keepdims=True)
    count, mean = (~np.isnan(values)).sum(axis=1), np.nanmean(values, axis=1)
    centred = values - mean[:, None]
    squares = centred * centred
    deviation = np.maximum(np.sqrt(np.nansum(squares, axis=1) / (count - 1)), 1e-12)
    t = mean / deviation * np.sqrt(count)
    skew = np.nansum(squares * centred, axis=1) / deviation**3
    skew *= count / ((count - 1) * np.maximum(count - 2, 1))

    median = medians(centred)
    spread = np.sqrt(np.pi / 2) * np.nanmean(np.abs(centred - median[:, None]), axis=1)
    evidence = count * (median / np.maximum(spread, 1e-12)) ** 2 / _ASYMMETRY_VARIANCE
    together = evidence.mean() > 1 + _EVIDENT * np.sqrt(2 / len(t))
    size = np.abs(skew) * (np.abs(skew) > _EVIDENT * np.sqrt(6 / count))
    if together:
        size = np.maximum(np.abs(skew), np.median(np.abs(skew)))
    # Wins, losses and ties are symmetric if their mean is zero: any skew is the effect itself.
    signs = ~(np.abs(values - np.sign(values)) > 1e-9).any(axis=1)
    r = np.where((t * skew < 0) & (size > 1e-6) & ~signs, size * np.abs(t) / np.sqrt(count), np.nan)
    found = t * np.log1p(r) / r
    if 0 < null < 1 and null != 0.5:
        outcomes = np.round(differences + null, 9)
        rates = (np.isin(outcomes, (0, 1)) | np.isnan(outcomes)).all(axis=1)
        exact = _binomial_t(np.nansum(outcomes[rates], axis=1), count[rates], null)
        found[rates] = np.sign(t[rates]) * np.minimum(exact, np.abs(t[rates]))
    return np.asarray(found)


def _binomial_t(events: Floats, count: Floats, rate: float) -> Floats:
    """Yes or no has a known skew, even where a sample without events shows none."""
    tail = np.minimum(bdtr(events, count, rate), bdtr(count - events, count, 1 - rate))
    return np.asarray(-stdtrit(count - 1, np.clip(tail, 1e-100, 0.5)))
