"""Is the winner's lead more than luck would give among so many correlated tries?

Resampled errors are the scores that the models would show if all were truly equal, with their real
correlation. The winner's lead over the median is set against the lead that the luckiest model has
in each resample, much as in White's (2000) reality check.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import log_ndtr

from uncurse.errors import InputError
from uncurse.stats.arrays import Floats
from uncurse.stats.resampling import Resampled, exceedance
from uncurse.stats.student import two_sided

_STEP = 0.02
"""Of the grid from -9 to 13, which holds the maximum of up to 1e18 normals. The integrand is
smooth and dies away at both ends, so a plain sum converges very fast.
"""


@dataclass(frozen=True)
class Luck:
    """The winner's lead, in units of the mean score. Copies of a model count as one try."""

    winner: int
    tries: int
    lead: float
    """The best score minus the median score."""
    lucky_leads: Floats
    """Per resample, the lead of whichever model wins when all are truly equal."""
    p: float
    """The chance of such a lead among equals. A small value says only that the models differ."""
    p_runner_up: float
    """For the claim that the winner is truly the best of all, allowing for its being chosen."""
    effective_tries: float
    """Independent tries whose best would be flattered by as many standard errors."""
    effective_rivals: float
    """The same, once the noise that all models share is taken out."""

    @property
    def lucky_lead(self) -> float:
        """The lead that luck alone gives on average."""
        return float(self.lucky_leads.mean())


def winners_luck(scores: Resampled) -> Luck:
    """Compare the winner's lead with the leads that resampling gives among equal models."""
    winner = int(scores.estimates.argmax())
    distinct, position = scores.distinct()
    estimates, errors, best = distinct.estimates, distinct.errors, int(position[winner])
    if len(estimates) == 1:
        return Luck(winner, 1, 0.0, np.zeros(len(errors)), 1.0, 1.0, 1.0, 1.0)

    rounding = distinct.rounding()
    rounding += rounding[best]
    # Against the median, a few hopeless models cannot lend the winner a lead.
    median = np.median(errors, axis=1)
    lucky_leads = errors.max(axis=1) - median
    lead = float(estimates[best] - np.median(estimates))
    lead = lead if lead > rounding[best] else 0.0
    lead_se = np.maximum((errors[:, best] - median).std(), rounding[best])
    p = exceedance(lucky_leads, lead_se * distinct.calibrated(lead / lead_se))

    # Two-sided tests of the winner against each rival need no further correction for the
    # choosing (Hung and Fithian, 2019).
    margins = estimates[best] - estimates
    margins[margins <= rounding] = 0
    statistics = margins / np.maximum((errors - errors[:, [best]]).std(axis=0), rounding)
    closest = distinct.calibrated(np.delete(statistics, best).min())

    own = errors - errors.mean(axis=1, keepdims=True)
    return Luck(
        winner=winner,
        tries=len(estimates),
        lead=lead,
        lucky_leads=lucky_leads,
        p=float(p),
        p_runner_up=max(float(two_sided(closest)), 1 / (1 + len(errors))),
        effective_tries=_matching_count(errors, rounding, expected_maximum),
        effective_rivals=_matching_count(own, rounding, _expected_centred_maximum),
    )


def expected_maximum(count: float) -> float:
    """The expected maximum of `count` independent standard normals. It need not be whole.

    E[max] = integral of x K phi(x) Phi(x)^(K - 1) dx
    """
    if not 1 <= count <= 1e18:
        raise InputError(f"The number of tries must be from 1 to 1e18, not {count}.")
    if count == 1:
        return 0.0
    points, density, log_cdf = _normal_grid()
    return float(_STEP * count * (points * density) @ np.exp((count - 1) * log_cdf))


@cache
def _normal_grid() -> tuple[Floats, Floats, Floats]:
    points = np.arange(-450, 651, dtype=np.float64) * _STEP
    return points, np.exp(-(points**2) / 2) / np.sqrt(2 * np.pi), log_ndtr(points)


def _expected_centred_maximum(count: float) -> float:
    """The same for normals that have had their mean taken off and their variance restored.

    Taking off the mean leaves the expected maximum as it was, and a variance of 1 - 1 / K.
    """
    return expected_maximum(count) / float(np.sqrt(1 - 1 / count))


def _matching_count(errors: Floats, rounding: Floats, expected: Callable[[float], float]) -> float:
    """The count at which `expected` equals the mean maximum of the standardised errors.

    `errors` is (resamples, models). The count is found by bisection on its logarithm.
    """
    se = errors.std(axis=0)
    varies = se > rounding
    if varies.sum() < 2:
        return 1.0
    standardised = errors[:, varies] / se[varies]
    # The row mean has expectation zero, and taking it off removes most of the resampling noise.
    target = (standardised.max(axis=1) - standardised.mean(axis=1)).mean()
    low, high = 1.0, float(varies.sum())
    for _ in range(24):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if expected(middle) < target else (low, middle)
    return round(high, 4)
