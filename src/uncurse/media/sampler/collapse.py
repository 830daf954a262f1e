"""Integrate the baseline out.

A series v becomes features: its whitened values and predicted lifts, then the part of those that
the baseline and the shared shock could explain. With the second part counted negatively, the inner
product of two series' features is v' K^-1 u, where K is the covariance of errors and baseline.
"""

import math

from uncurse.media.machine import add, clear, dot, dots, scale, step, subtract
from uncurse.media.sampler.state import Noise, Shared
from uncurse.stats.arrays import Floats


@step
def inner(left: Floats, right: Floats, split: int) -> float:
    return dot(left[:split], right) - dot(left[split:], right[split:])


@step
def whiten(root: Floats, lagged: Floats, series: Floats, weight: float, out: Floats) -> None:
    previous = 0.0
    for t in range(root.size):
        value = series[t]
        out[t] = weight * (root[t] * value - lagged[t] * previous)
        previous = value


@step
def add_unwhitened(target: Floats, root: Floats, lagged: Floats, series: Floats) -> None:
    """Apply the transpose of `whiten`. The last period is padding, so it is left out."""
    later_lagged, later = lagged[1:], series[1:]
    for t in range(later_lagged.size):
        target[t] += root[t] * series[t] - later_lagged[t] * later[t]


@step
def factor_region(
    basis: Floats, root: Floats, lagged: Floats, precision: Floats, factor: Floats, scratch: Floats
) -> None:
    """Gram-Schmidt on the whitened columns, which is Cholesky's method on their precision."""
    columns, periods = basis.shape
    for j in range(columns):
        row, overlap = factor[j], scratch[:j]
        whitened = row[:periods]
        whiten(root, lagged, basis[j], 1.0, whitened)
        clear(row[periods:])
        row[periods + j] = 1.0
        dots(factor, whitened, overlap)
        remainder = max(dot(whitened, whitened) - dot(overlap, overlap), 0.0) + precision[j]
        subtract(row, overlap, factor, 0)
        scale(row, 1.0 / math.sqrt(remainder))


@step
def factor_shared(
    shared: Shared,
    noise: Noise,
    factor: Floats,
    precision: Floats,
    regional_precision: Floats,
    scratch: Floats,
) -> None:
    """Factor the precision of the shock and the shared coefficients, regional baselines out."""
    regions, columns, size = factor.shape
    periods = noise.root.shape[1]
    upper = shared.factor
    for i in range(size):
        clear(upper[i])
    for g in range(regions + 1):
        root, lagged = noise.root[g], noise.lagged[g]
        for t in range(periods - 1):
            upper[t, t] += root[t] * root[t] + lagged[t + 1] * lagged[t + 1]
            upper[t, t + 1] -= root[t + 1] * lagged[t + 1]
    for j in range(columns):
        upper[periods + j, periods + j] = precision[j] + regions * regional_precision[j]
    for g in range(regions):
        loading = shared.loading[g]
        for k in range(columns):
            clear(loading[k])
            add_unwhitened(loading[k], noise.root[g], noise.lagged[g], factor[g, k])
            for j in range(columns):
                loading[k, periods + j] = -factor[g, k, periods + j] * regional_precision[j]
        for i in range(size):
            for k in range(columns):
                scratch[k] = loading[k, i]
            start = i - i % 8
            subtract(upper[i][start:], scratch[:columns], loading, start)
    for i in range(size):
        for k in range(i):
            scratch[k] = upper[k, i]
        row = upper[i][i:]
        subtract(row, scratch[:i], upper, i)
        # Padding has no precision at all; any value serves there.
        row[0] = row[0] if row[0] > 0.0 else 1.0
        scale(row, 1.0 / math.sqrt(row[0]))


@step
def regional_features(
    series: Floats, weights: Floats, noise: Noise, factor: Floats, split: int, out: Floats
) -> None:
    """Features of regions' series, laid end to end in `series`, each times its weight."""
    regions, columns, _ = factor.shape
    periods = noise.root.shape[1]
    for g in range(regions):
        whitened = out[g * periods : (g + 1) * periods]
        whiten(noise.root[g], noise.lagged[g], series[g * periods :], weights[g], whitened)
        dots(factor[g], whitened, out[split + g * columns : split + (g + 1) * columns])


@step
def shared_features(shared: Shared, noise: Noise, split: int, features: Floats) -> None:
    """Complete regional features with the part that the shared quantities could explain."""
    regions, columns, size = shared.loading.shape
    periods = noise.root.shape[1]
    pull = features[features.size - size :]
    clear(pull)
    for g in range(regions):
        add_unwhitened(pull, noise.root[g], noise.lagged[g], features[g * periods :])
        explained = features[split + g * columns : split + (g + 1) * columns]
        subtract(pull, explained, shared.loading[g], 0)
    for i in range(size):
        pull[i] /= shared.factor[i, i]
        add(pull[i + 1 :], -pull[i], shared.factor[i][i + 1 :])
