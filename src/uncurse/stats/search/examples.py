"""Resample per-example scores in memory that does not grow with the number of examples."""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.paired import Difference
from uncurse.stats.resampling import Resampled, independent_units, resample_scores

MOST_UNITS = 4096
"""More examples are summed into this many bundles, which are then resampled. That adds about 1%
of error to a standard error, half of what 1,000 resamples add."""
_MISSED_GAP = 2.0
"""In units of the largest gap seen. Set on log-normal losses: see `benchmarks/sweep_gate.py`."""


@dataclass(frozen=True)
class Bundles:
    """How examples are gathered into the units that are resampled."""

    member: Ints | None
    """Each example's bundle; None if each stands alone."""
    count: int
    block: int
    units: float
    """How many independent examples, clusters or blocks there are."""

    @classmethod
    def of(
        cls,
        examples: int,
        rng: np.random.Generator,
        *,
        groups: Ints | None = None,
        block: int = 1,
    ) -> "Bundles":
        """`groups` are clusters or periods, from 0. A `block` is of groups, or of examples."""
        member = groups
        count = examples if member is None else int(member.max()) + 1
        units = independent_units(count, block)
        if count <= MOST_UNITS:
            return cls(member, count, block, units)
        member = np.arange(examples) if member is None else member
        if block == 1:
            return cls(rng.permutation(count)[member] % MOST_UNITS, MOST_UNITS, 1, units)
        run = -(-count // MOST_UNITS)
        bundles = -(-count // run)
        return cls(member // run, bundles, min(-(-block // run), bundles // 2), units)

    def gather(self, values: Floats, mean: float) -> Floats:
        """A value per bundle, with the mean and the sampling variance of the examples' mean.

        It is mean + (bundles / examples) * the bundle's sum of deviations: the linearisation of a
        ratio of sums, so that large clusters weigh more and resampling needs only plain means.
        """
        if self.member is None:
            return values
        sums = np.bincount(self.member, values - mean, self.count)
        return np.asarray(mean + sums * (self.count / len(values)))

    def resample(self, gathered: Floats, means: Floats, resamples: int, seed: int) -> Resampled:
        """Joint errors of the trials, from their gathered values (bundles, trials)."""
        found = resample_scores(gathered, resamples=resamples, seed=seed, block=self.block)
        return replace(found, estimates=means, units=self.units)


def rate_size(scores: Resampled, examples: int) -> float:
    """The number of coin tosses whose rates would vary as these scores from 0 to 1 do."""
    variance, spread = scores.errors.var(axis=0), scores.estimates * (1 - scores.estimates)
    usable = (variance > 1e-24) & (spread > 0)
    return float(np.median(spread[usable] / variance[usable])) if usable.any() else examples


def scale_ends(
    least: Floats, most: Floats, at_ends: int, examples: int
) -> tuple[float, float] | None:
    """The ends of a scale that scores pile up on, such as 0 and 100, or ratings of 1 and 5.

    There, as with a rate, a lucky score hides its own noise. `least` and `most` are each trial's
    extremes, and `at_ends` counts the winner's scores that equal one of its own. A diverged trial's
    extreme is no end of a scale.
    """
    low, high, ranges = float(np.nanmin(least)), float(np.nanmax(most)), most - least
    if at_ends <= max(2, examples / 2) or not (ranges > 0).any():
        return None
    return (low, high) if high - low <= 100 * np.median(ranges[ranges > 0]) else None


def allowing_for_a_missed_loss(
    found: Difference, candidate: Floats, baseline: Floats
) -> Difference:
    """A loss has no ceiling, and a sample that missed its rare, huge values hides their variance
    and their skew. So one more example is allowed for, on which the models differ by `_MISSED_GAP`
    times as much as on any that was seen. That adds (its gap / examples)^2 to the variance.

    Scores are signed, so losses are those that are never positive, and not just right or wrong.
    """
    if max(candidate.max(), baseline.max()) > 0:
        return found
    least = min(candidate.min(), baseline.min())
    if all(((each == 0) | (each == least)).all() for each in (candidate, baseline)):
        return found
    gains = candidate - baseline
    missed = _MISSED_GAP * np.abs(gains - found.mean).max() / len(gains)
    return replace(found, known=replace(found.known, se=float(np.hypot(found.known.se, missed))))
