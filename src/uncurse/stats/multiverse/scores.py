"""The evidence for an effect, unit by unit, and its resampling by random signs.

A regression is fitted without its focal term. Each row then contributes its residual times the
part of the focal column that the other terms do not explain. With no effect these contributions
have mean zero, so giving each row, or each cluster, a random sign makes a resample in which the
null is true (a wild bootstrap of the score). It needs no refit, and no correct variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.multiverse.bases import dots
from uncurse.stats.multiverse.groups import Groups

Singles = NDArray[np.float32]

_TRUST = 0.5
"""The robust variance counts for half when its own relative variance is this large."""
_SIGNS_AT_ONCE = 2**21


@dataclass(frozen=True)
class NullFit:
    """Regressions without the focal term. Rows are scaled by the root of their weight."""

    focal: Floats
    """(fits, rows): what the other terms leave of the focal column."""
    residuals: Floats
    bases: Sequence[Floats]
    """Arrays (fits or 1, terms, rows) that together are orthonormal and span the other terms."""
    weights: Floats
    """(fits or 1, rows)."""
    residual_df: Ints


@dataclass(frozen=True)
class Evidence:
    z: Floats
    """The score statistic: near standard normal if there is no effect."""
    contributions: Floats
    """(fits, units), each row of length 1."""
    model_variance: Floats
    """What a dispersion of 1 implies for the variance of `z`."""
    dispersion: Floats


def evidence(fit: NullFit, absorbed: Groups, clusters: Groups | None) -> Evidence:
    """Units are the rows, or the `clusters`."""
    contributions = fit.focal * fit.residuals
    total = contributions.sum(axis=1)
    if clusters is None:
        kept = 1 - _row_leverage(fit, absorbed)
    else:
        contributions = clusters.sums(contributions)
        kept = 1 - _cluster_leverage(fit, absorbed, clusters)
    # Fitting shrinks residuals. Left so, the resamples would vary too little.
    contributions /= np.sqrt(np.maximum(kept, 1e-8))
    robust = np.maximum(dots(contributions, contributions), 1e-300)
    contributions /= np.sqrt(robust)[:, None]

    focal_squares, squares = fit.focal**2, fit.residuals**2
    information = np.maximum(focal_squares.sum(axis=1), 1e-100)
    residual_sum = np.maximum(squares.sum(axis=1), 1e-100)
    dispersion = residual_sum / np.maximum(fit.residual_df, 1)
    # With rare events in a small treated group, the robust variance collapses just when the
    # score is extreme. So where it is both noisy and low, it is raised towards the pooled one.
    kurtosis = squares.shape[1] * dots(squares, squares) / residual_sum**2
    noise = dots(focal_squares, focal_squares) / information**2 * np.maximum(kurtosis - 1, 0)
    variance = robust + np.maximum(information * dispersion - robust, 0) * noise / (noise + _TRUST)
    return Evidence(total / np.sqrt(variance), contributions, information / variance, dispersion)


@dataclass(frozen=True)
class Signs:
    """A random sign for each unit in each resample, a bit apiece."""

    bits: NDArray[np.uint8]
    resamples: int

    @classmethod
    def draw(cls, units: int, resamples: int, seed: int) -> "Signs":
        shape = (units, -(-resamples // 8))
        return cls(
            np.random.default_rng([seed, 1]).integers(256, size=shape, dtype="u1"), resamples
        )

    def totals(self, contributions: Singles) -> Singles:
        """From (fits, units) to the signed sums (fits, resamples)."""
        totals = np.zeros((len(contributions), self.resamples), dtype=np.float32)
        step = max(_SIGNS_AT_ONCE // self.resamples, 1)
        for start in range(0, len(self.bits), step):
            bits = np.unpackbits(self.bits[start : start + step], axis=1, count=self.resamples)
            signs = (2 * bits.view(np.int8) - 1).astype(np.float32)
            totals += contributions[:, start : start + step] @ signs
        return totals


def _row_leverage(fit: NullFit, absorbed: Groups) -> Floats:
    leverage = fit.weights / absorbed.to_rows(absorbed.sums(fit.weights))
    for basis in fit.bases:
        leverage = leverage + np.einsum("str,str->sr", basis, basis)
    return leverage


def _cluster_leverage(fit: NullFit, absorbed: Groups, clusters: Groups) -> Floats:
    """The share of a cluster's part of the focal column that lies among the other terms."""
    cells = Groups(clusters.codes * absorbed.count + absorbed.codes)
    shares = np.sqrt(fit.weights / absorbed.to_rows(absorbed.sums(fit.weights)))
    by_cell = cells.sums(fit.focal * shares) ** 2
    taken = Groups(clusters.codes[cells.firsts()]).sums(by_cell)
    for basis in fit.bases:
        taken += (clusters.sums(basis * fit.focal[:, None]) ** 2).sum(axis=1)
    return taken / np.maximum(clusters.sums(fit.focal**2), 1e-300)
