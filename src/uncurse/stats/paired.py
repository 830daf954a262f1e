"""The difference between two models on the same examples, and whether one is no worse.

The interval is Student's on the mean difference, by cluster, with two guards for the small and
lopsided samples that a regression test usually has. Each only widens it.

- Where the models agree on nearly every example, the differences show almost no variance, and none
  if they always agree. Disagreements that the sample missed are allowed for, much as the rule of
  three allows for 3 / n events when none was seen.
- Skew stretches the interval towards the long tail, by Hall's (1992) transformation.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.holdout import Precision, precision, skewed_interval
from uncurse.stats.student import one_sided

_MISPLACED = 0.25
"""As a share of the ranking. It held false passes near 5% or below for AUCs of 0.7 to 0.99."""


@dataclass(frozen=True)
class Difference:
    """A candidate's mean advantage over a baseline."""

    mean: float
    known: Precision

    def interval(self, errors: float) -> tuple[float, float]:
        """`errors` standard errors to each side, and further into a long tail."""
        return skewed_interval(self.mean, self.known, errors)

    def p_below(self, value: float) -> float:
        """The p-value of the hypothesis that the true advantage is at most `value`.

        It is below alpha exactly when the interval for alpha on each side lies above `value`.
        """
        if not self.known.se:
            return float(self.mean < value)
        t, bend = (self.mean - value) / self.known.se, self.known.skew / 3
        hall = t + bend * t**2 + bend**2 * t**3 / 3 + bend / 2
        return float(one_sided(min(t, hall), self.known.df))


def paired_difference(
    candidate: Floats,
    baseline: Floats,
    clusters: Ints | None = None,
    rarer: int | None = None,
    *,
    is_auc: bool = False,
) -> Difference:
    """From each example's scores, higher being better. Clusters are numbered from 0.

    With m independent units, of which a share s show no difference, (2 s^3 range / m)^2 is added
    to the variance. If all agree, a one-sided 95% bound then lies 3.3 range / m from zero; the
    cube makes the addition negligible once a fair share of the units differ. Units that show just
    the mean difference hide as much: all do after an even step, and in an F1 the true negatives.

    An AUC's error comes from the few badly ranked examples of its `rarer` class, and a lucky
    sample has none. One that is `_MISPLACED` is allowed for, which adds (that / rarer)^2.
    """
    gains, ends = candidate - baseline, [(s.min(), s.max()) for s in (candidate, baseline)]
    mean = float(gains.mean())
    known = precision(gains, clusters, rarer)
    reach = float(np.ptp(ends) or abs(baseline[0]) or 1)
    rounding = 1e-12 * reach
    if np.ptp(gains) <= rounding:
        known = replace(known, skew=0.0)

    def share_showing(gain: float) -> float:
        differs = (gains < gain - rounding) | (gains > gain + rounding)
        differs = differs if clusters is None else np.bincount(clusters, differs) > 0
        return 1 - np.count_nonzero(differs) / len(differs)

    units = (precision(gains, clusters) if rarer else known).df + 1
    missed = 2 * max(share_showing(0), share_showing(mean)) ** 3 * reach / units
    se = math.hypot(known.se, missed, _MISPLACED / rarer if is_auc and rarer else 0)
    return Difference(mean, replace(known, se=se))


def no_worse(low: float, high: float, margin: float) -> bool | None:
    """True if the whole interval is above -`margin`, False if below it, and otherwise None."""
    return True if low >= -margin else False if high < -margin else None
