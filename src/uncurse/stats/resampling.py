"""Joint resampling of many models' scores: by observation or in time blocks.

Every model sees the same resamples, which keeps the correlation between them. One `Resampled`
serves the confidence set, the step-down tests and the test for luck.

A bootstrap mean is a weighted mean, so a batch of resamples is one matrix product: (resamples,
observations) of shares times (observations, models) of centred scores. Blocks are those of the
circular block bootstrap (Politis and Romano, 1992).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from uncurse.errors import InputError
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.duplicates import column_blocks, distinct_columns
from uncurse.stats.student import one_sided

_BATCH_VALUES = 2**23
_ROUNDING = 1e-12
"""Of a score's size: a few thousand times the precision of a double."""


@dataclass(frozen=True)
class Resampled:
    """Scores of several models, higher being better, and their joint sampling error."""

    estimates: Floats
    errors: Floats
    """(resamples, models): each resample's score minus the estimate."""
    units: float
    """How many independent observations, clusters or blocks there are."""

    def distinct(self) -> tuple["Resampled", Ints]:
        """Without copies of a model, and each model's position among those kept."""
        first, position = distinct_columns(np.vstack([self.estimates, self.errors]))
        return Resampled(self.estimates[first], self.errors[:, first], self.units), position

    def rounding(self) -> Floats:
        """Per model, a positive size below which a difference is floating-point noise."""
        size = np.abs(self.estimates) + np.abs(self.errors[:32]).max(axis=0)
        return np.asarray(_ROUNDING * size + 1e-150)

    def calibrated(self, statistics: Floats) -> Floats:
        """Put observed t statistics on the scale of resampled ones.

        Resamples treat the standard error as known. With few units it is not, and tests would
        reject too often. So a statistic becomes the normal deviate with its Student tail area.

        The factor sqrt(1 - 1 / n) turns the bootstrap's variance, which divides by n, into the
        unbiased one.
        """
        size = np.abs(statistics) * np.sqrt(1 - 1 / self.units)
        tail = np.maximum(one_sided(size, self.units - 1), 1e-300)
        return np.asarray(-np.sign(statistics) * ndtri(tail))


def resample_scores(
    scores: NDArray[Any], *, resamples: int = 1000, seed: int = 0, block: int = 1
) -> Resampled:
    """Resample the column means of (observations, models), of any numeric or boolean type.

    Higher is better, so negate losses. `block` above 1 draws runs of that many neighbours, wrapping
    round at the end, and widens the errors for the dependence that this cuts. For clusters, pass a
    row for each, as `search.examples.Bundles` does.
    """
    observations, models = scores.shape
    units = independent_units(observations, block)
    estimates = _finite_means(scores)
    errors = np.empty((resamples, models))
    done = 0
    for counts in resample_counts(observations, resamples, seed, block):
        counts /= counts.sum(axis=1, keepdims=True)
        for columns in column_blocks(observations, models):
            centred = scores[:, columns] - estimates[columns]
            errors[done : done + len(counts), columns] = counts @ centred
        done += len(counts)
    # A matrix product can round equal columns differently; copies must stay exact copies.
    first, position = distinct_columns(scores)
    if block > 1:
        errors *= _block_inflation(scores, estimates, first, block)
    return Resampled(estimates[first[position]], errors[:, first[position]], units)


def resample_counts(observations: int, resamples: int, seed: int, block: int) -> Iterator[Floats]:
    """Batches (resamples, observations) of how often each observation is drawn."""
    rng = np.random.default_rng(seed)
    most = max(1, _BATCH_VALUES // observations)
    for done in range(0, resamples, most):
        rows = min(most, resamples - done)
        drawn = rng.integers(observations, size=(rows, -(-observations // block)))
        if block > 1:
            runs = drawn[:, :, None] + np.arange(block)
            drawn = runs.reshape(rows, -1)[:, :observations] % observations
        drawn += observations * np.arange(rows)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=rows * observations)
        yield counts.reshape(rows, observations).astype(np.float64)


def independent_units(observations: int, block: int) -> float:
    """How many observations or blocks are drawn. Fewer than two are refused."""
    if (units := observations / block) < 2:
        kind = "observations" if block == 1 else f"blocks of {block}"
        raise InputError(f"Resampling needs at least 2 {kind}, and the data holds {int(units)}.")
    return units


def time_block(observations: int) -> int:
    """A block length for mildly dependent series: the cube root of their length."""
    return max(1, min(round(float(np.cbrt(observations))), observations // 2))


def exceedance(null: NDArray[Any], observed: float | Floats) -> Floats:
    """P-values from resamples on the last axis. Ties count, and so does the observed value.

        p = (1 + #{null >= observed}) / (1 + resamples)

    This is never 0, and holds its level for any number of resamples (Phipson and Smyth, 2010). The
    relative 1e-6 lets ties survive single precision.
    """
    threshold = np.asarray(observed - 1e-6 * np.abs(observed))[..., None]
    return np.asarray((1 + np.count_nonzero(null >= threshold, axis=-1)) / (1 + null.shape[-1]))


def _block_inflation(scores: NDArray[Any], means: Floats, distinct: Ints, block: int) -> float:
    """Blocks cut the dependence at their edges, and so understate standard errors.

    This is the factor that restores them for an AR(1) series with the median autocorrelation of the
    models' differences from the best (or of a lone model's scores).

    The variance of such a series' mean is (1 + rho) / (1 - rho) times that of independent values.
    Blocks of length b see only 1 + 2 sum over l < b of (1 - l / b) rho^l. The factor is the root of
    the ratio, with rho held to 0.95 so that it stays finite.
    """
    best = int(means.argmax())
    reference = (scores[:, [best]] - means[best, None]) * (len(distinct) > 1)
    correlations: list[float] = []
    for columns in column_blocks(len(scores), len(distinct)):
        gaps = scores[:, distinct[columns]] - means[distinct[columns]] - reference
        squares = np.einsum("om,om->m", gaps, gaps)
        lagged = np.einsum("om,om->m", gaps[1:], gaps[:-1])
        correlations.extend(lagged[squares > 0] / squares[squares > 0])
    rho = np.clip(np.median(correlations or [0.0]), 0, 0.95)
    lags = np.arange(1, block)
    seen = 1 + 2 * ((1 - lags / block) * rho**lags).sum()
    return float(np.sqrt((1 + rho) / (1 - rho) / seen))


def _finite_means(scores: NDArray[Any]) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        means: Floats = scores.mean(axis=0, dtype=np.float64)
    if not np.isfinite(means).all():
        model = int(np.argmin(np.isfinite(means)))
        row = int(np.argmax(np.abs(scores[:, model])))
        raise InputError(
            f"Model {model + 1} scores {scores[row, model]} on observation {row + 1}; "
            "scores must be finite."
        )
    return means
