"""Rank-normalised split R-hat and effective sample size.

Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), "Rank-normalization, folding, and
localization".

Chains are split in halves, and draws are replaced by the normal scores of their pooled ranks. For M
half-chains of N draws, with mean variance W within them and variance B of their means,

    V = W (N - 1) / N + B,    R-hat = sqrt(V / W),    ESS = M N / tau,

where tau is the integrated autocorrelation time. R-hat is the larger of that for the draws and that
for their distances from the median, which sees chains that differ only in spread.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from uncurse.stats.arrays import Floats

FEWEST_DRAWS = 12
"""Per chain. Shorter half-chains do not hold the two pairs of lags that an ESS needs."""

_BLOCK_VALUES = 2**16


@dataclass(frozen=True)
class Convergence:
    """One entry per quantity. NaN where draws are too few, all the same or not finite."""

    rhat: Floats
    ess_bulk: Floats


def convergence(draws: Floats) -> Convergence:
    """Diagnose draws shaped (chains, draws, quantities). One chain is judged by its halves."""
    chains, length, quantities = draws.shape
    figures = np.full((2, quantities), np.nan)
    if length < FEWEST_DRAWS:
        return Convergence(*figures)
    half = length // 2
    width = max(1, _BLOCK_VALUES // (chains * length))
    for start in range(0, quantities, width):
        block = draws[:, :, start : start + width].transpose(2, 0, 1)
        halves = np.empty((len(block), 2 * chains, half))
        halves[:, :chains], halves[:, chains:] = block[:, :, :half], block[:, :, -half:]
        lowest, highest = halves.min(axis=(1, 2)), halves.max(axis=(1, 2))
        usable = np.isfinite(lowest) & np.isfinite(highest) & (lowest < highest)
        if usable.any():
            figures[:, start + np.flatnonzero(usable)] = _diagnose(halves[usable])
    return Convergence(*figures)


def _diagnose(halves: Floats) -> tuple[Floats, Floats]:
    """R-hat and bulk ESS of (quantities, half-chains, draws)."""
    quantities = len(halves)
    pooled = halves.reshape(quantities, -1)
    size = pooled.shape[1]
    series = np.empty((2, quantities, size))
    ordered = _rank_normalise(pooled, out=series[1])
    median = (ordered[:, size // 2 - 1] + ordered[:, size // 2]) / 2
    _rank_normalise(np.abs(pooled - median[:, None]), out=series[0])

    split = series.reshape(2, *halves.shape)
    chains, length = halves.shape[1:]
    means = split.mean(axis=-1)
    split -= means[..., None]
    within = np.einsum("sqd,sqd->sq", series, series) / (chains * (length - 1))
    total = within * (length - 1) / length + means.var(axis=-1, ddof=1)
    # Discrete draws can make the folded series constant. That gives NaN, and the other decides.
    with np.errstate(divide="ignore", invalid="ignore"):
        folded_rhat, bulk_rhat = np.sqrt(total / within)
    return np.fmax(bulk_rhat, folded_rhat), _effective_size(split[1], within[1], total[1])


@lru_cache(maxsize=32)
def _normal_scores(size: int) -> Floats:
    """Blom's scores for the ranks 1, 1.5, 2, ..., `size`.

    The score of rank r is the normal quantile of (r - 3/8) / (size + 1/4).
    """
    return np.asarray(ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4)))


def _rank_normalise(values: Floats, out: Floats) -> Floats:
    """Write each row's normal scores to `out`, ties at their mean rank; return the sorted rows."""
    rows, size = values.shape
    order = values.argsort(axis=1)
    order += np.arange(0, rows * size, size)[:, None]
    ordered: Floats = values.take(order)
    scores = _normal_scores(size)
    flat = out.reshape(-1)
    flat[order] = scores[::2]

    repeats = np.zeros((rows, size), dtype=np.bool_)
    np.equal(ordered[:, 1:], ordered[:, :-1], out=repeats[:, 1:])
    tied = np.flatnonzero(repeats)
    if len(tied):
        opens = np.ones(len(tied) + 1, dtype=np.bool_)
        opens[1:-1] = tied[1:] != tied[:-1] + 1
        first, last = tied[opens[:-1]] - 1, tied[opens[1:]]
        shared = scores[first % size + last % size]
        flat[order.take(first)] = shared
        flat[order.take(tied)] = shared.repeat(last - first)
    return ordered


def _effective_size(centred: Floats, within: Floats, total: Floats) -> Floats:
    """Geyer's initial monotone sequence estimator over the last two axes (chains, draws).

    The autocorrelation at lag t is rho_t = 1 - (W - the chains' mean autocovariance at t) / V, by a
    Fourier transform padded to twice the length. The sums P_k = rho_2k + rho_(2k+1) of a reversible
    chain are positive and falling (Geyer, 1992), so they are made to fall and cut at the first that
    is not positive: tau = 2 sum P_k - 1. The floor on tau caps the ESS at M N log10(M N).
    """
    chains, length = centred.shape[-2:]
    padded = min(
        factor << max(0, int(np.ceil(np.log2(2 * length / factor)))) for factor in (1, 3, 5)
    )
    parts = np.fft.rfft(centred, padded).view(np.float64)
    squares = np.einsum("...cf,...cf->...f", parts, parts)
    lags = 2 * ((length - 1) // 2)
    covariance = np.fft.irfft(squares[..., ::2] + squares[..., 1::2], padded)[..., :lags]
    correlation = 1 - (within[..., None] - covariance / (chains * length)) / total[..., None]
    correlation[..., 0] = 1

    even = correlation[..., ::2]
    pairs = np.minimum.accumulate(even + correlation[..., 1::2], axis=-1)
    pairs[..., -1] = 0
    kept = (pairs > 0).sum(axis=-1, keepdims=True)
    # The next even lag steadies the estimate for antithetic chains.
    next_even = np.take_along_axis(even, kept, axis=-1)[..., 0]
    time = 2 * np.maximum(pairs, 0).sum(axis=-1) - 1 + np.maximum(next_even, 0)
    return np.asarray(chains * length / np.maximum(time, 1 / np.log10(chains * length)))
