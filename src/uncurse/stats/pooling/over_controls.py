"""Arms' own values, from a posterior of their lifts and a flat prior on each control."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.pooling.filtered import Listed
from uncurse.stats.pooling.likelihoods import Estimates, NormalUpdate
from uncurse.stats.pooling.posterior import Learnt, Posterior
from uncurse.stats.pooling.roots import Rows


@dataclass(frozen=True)
class OverControls(Posterior):
    """A control's value is the weighted mean of (estimate - lift) over its group's arms."""

    likelihood: Estimates
    lifts: Listed
    """Has a row for each arm. Those of the controls are not used."""
    control: Ints
    """Each row's control."""

    @property
    def learnt(self) -> Learnt:  # type: ignore[override]
        return self.lifts.learnt

    @property
    def width(self) -> int:
        return 1

    def _shares(self) -> tuple[Floats, Floats]:
        """Given the lifts, each arm measures its control: their weights, and the variance left."""
        precision = 1 / np.maximum(self.likelihood.variance, 1e-300)
        total = np.bincount(self.control, precision)[self.control]
        return precision / total, 1 / total

    def _summed(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.control, values)[self.control])

    @cached_property
    def _normal(self) -> NormalUpdate:
        found, (share, left) = self.lifts.summary(), self._shares()
        variant = self.control != np.arange(len(self.control))
        lift, doubt = found.estimate * variant, found.sd**2 * variant
        mean = self._summed(share * (self.likelihood.value - lift)) + lift
        variance = left + self._summed(share**2 * doubt) + (1 - 2 * share) * doubt
        return NormalUpdate(mean, np.sqrt(variance), found.shrinkage * variant)

    def mixture(self, rows: Rows) -> tuple[Floats, NormalUpdate]:
        parts = [x[None, rows] for x in (self._normal.mode, self._normal.sd, self._normal.kept)]
        return np.ones(parts[0].shape), NormalUpdate(*parts)

    def centre(self) -> Floats:
        return np.asarray(self._normal.mode[self.control])

    def draw(self, rows: Ints, count: int, rng: np.random.Generator) -> Floats:
        share, left = (each[rows] for each in self._shares())
        lifts = self.lifts.draw(rows, count, rng) * (self.control[rows] != rows)
        base = (share * (self.likelihood.value[rows] - lifts)).sum(axis=2, keepdims=True)
        return np.asarray(base + np.sqrt(left[:, :1]) * rng.standard_normal(base.shape) + lifts)
