"""What fitting gives, whether by regression or by the user's own function."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.multiverse.joint import Tally

MOST_CURVE_VALUES = 10_000_000
"""Specifications times resamples that are kept for the median. Past it, a sample is."""


@dataclass
class Estimates:
    """Arrays have an entry per specification."""

    reasons: NDArray[np.object_]
    """Why it failed, or None."""
    estimate: Floats
    se: Floats
    df: Floats
    p: Floats
    z: Floats
    """The statistic that the joint test resamples."""
    p_resampled: Floats
    tallies: list[Tally] = field(default_factory=list)

    @classmethod
    def blank(cls, reasons: NDArray[np.object_]) -> "Estimates":
        estimate, se, df, p, z, p_resampled = np.full((6, len(reasons)), np.nan)
        return cls(reasons.copy(), estimate, se, df, p, z, p_resampled)

    @property
    def fitted(self) -> Bools:
        return np.array([reason is None for reason in self.reasons])


def curve_sample(count: int, resamples: int, seed: int) -> Bools:
    """The specifications whose resampled values are kept."""
    most = MOST_CURVE_VALUES // (1 + resamples)
    return np.asarray(np.random.default_rng([seed, 3]).permutation(count) < most)
