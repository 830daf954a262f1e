"""A posterior stretched about its mean, so that all intervals and chances inherit a doubt."""

from dataclasses import dataclass

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.pooling.likelihoods import Counts, Likelihood, NormalUpdate
from uncurse.stats.pooling.posterior import Learnt, Posterior, RowSummary
from uncurse.stats.pooling.roots import Rows


@dataclass(frozen=True)
class Widened(Posterior):
    """Wider errors would hide how much the rows differ, so the posterior is widened instead."""

    inner: Posterior
    factor: Floats
    """By row."""
    mean: Floats

    @classmethod
    def of(cls, inner: Posterior, factor: Floats) -> "Widened":
        return cls(inner, factor, inner.summary().estimate)

    @property
    def likelihood(self) -> Likelihood:  # type: ignore[override]
        return self.inner.likelihood

    @property
    def learnt(self) -> Learnt:  # type: ignore[override]
        return self.inner.learnt

    @property
    def width(self) -> int:
        return self.inner.width

    def centre(self) -> Floats:
        return self.inner.centre()

    def mixture(self, rows: Rows) -> tuple[Floats, NormalUpdate]:
        """Unstretched. It serves only to pick a vast group's contenders."""
        return self.inner.mixture(rows)

    def draw(self, rows: Ints, count: int, rng: np.random.Generator) -> Floats:
        return self._stretched(self.inner.draw(rows, count, rng), rows)

    def summary(
        self,
        level: float = 0.9,
        reference: Floats | float = 0.0,
        *,
        rows: Ints | None = None,
        noise: Floats | float = 0.0,
    ) -> RowSummary:
        at: Rows = slice(None) if rows is None else rows
        nearer = self.mean[at] + (reference - self.mean[at]) / self.factor[at]
        found = self.inner.summary(level, nearer, rows=rows, noise=noise)
        ends = self._stretched(np.stack([found.low, found.high]), at)
        low, high = np.clip(ends, 0, 1) if isinstance(self.likelihood, Counts) else ends
        return found._replace(sd=found.sd * self.factor[at], low=low, high=high)

    def _stretched(self, values: Floats, rows: Rows) -> Floats:
        return np.asarray(self.mean[rows] + self.factor[rows] * (values - self.mean[rows]))
