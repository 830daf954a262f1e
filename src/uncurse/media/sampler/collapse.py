"""Integrate the baseline out.

Given the curves, the scales and the errors' parameters, one region's outcome is

    y = Z s + X b + e,    b ~ N(0, P^-1),    W e ~ N(0, I),

with the channels' columns Z, the baseline's columns X, its diagonal prior precision P, and the
bidiagonal whitening W of the AR(1) errors. Without b, y ~ N(Z s, K), and by Woodbury's identity

    K^-1 = W' (I - Q'Q) W,    Q = L^-1 (W X)',    L L' = X'W'W X + P.

So a series v becomes *features*: its whitened values W v, the lifts that it predicts in standard
errors, and then, from `split` on, the part Q W v that the baseline could explain. With that last
part counted negatively, the inner product of two series' features is v' K^-1 u. Each costs
periods x columns, and every move on the media needs nothing else.

In a panel the shock and the shared coefficients are integrated out of what remains, in the same
way. They add one more explained part, at the end of the features.
"""

import math

from uncurse.media.compilation import step
from uncurse.media.model import LiftArms
from uncurse.media.sampler.state import Collapse, Shared
from uncurse.media.sampler.triangular import factorise, solve_forward
from uncurse.media.vectors import (
    add,
    assign,
    clear,
    dot,
    dots,
    paired_dots,
    paired_subtract,
    scale,
    subtract,
)
from uncurse.stats.arrays import Floats


@step
def inner(left: Floats, right: Floats, split: int) -> float:
    return dot(left[:split], right) - dot(left[split:], right[split:])


@step
def whiten(diagonal: Floats, lagged: Floats, series: Floats, weight: float, out: Floats) -> None:
    """out = weight x W series."""
    out[0] = weight * diagonal[0] * series[0]
    later, later_diagonal, later_lagged, rest = series[1:], diagonal[1:], lagged[1:], out[1:]
    for t in range(later_diagonal.size):
        rest[t] = weight * (later_diagonal[t] * later[t] - later_lagged[t] * series[t])


@step
def _add_loading(
    target: Floats, row: Floats, diagonal: Floats, lagged: Floats, precision: Floats
) -> None:
    """target += [a W, -b P], for a `row` [a, b]. The last period is padding, so it is left out."""
    later_lagged, later = lagged[1:], row[1:]
    for t in range(later_lagged.size):
        target[t] += diagonal[t] * row[t] - later_lagged[t] * later[t]
    coefficients, own = target[diagonal.size :], row[diagonal.size :]
    for j in range(precision.size):
        coefficients[j] -= own[j] * precision[j]


@step
def factor_region(g: int, basis: Floats, precision: Floats, collapse: Collapse) -> None:
    """Overwrite `collapse.factor[g]` with [Q, L^-1], from `basis` (columns, periods).

    Row j of L is Q's earlier rows times whitened column j, so this is Gram-Schmidt on the whitened
    columns with the identity carried along, and L itself is never stored. It takes two columns at a
    time.
    """
    columns, periods = basis.shape
    factor = collapse.factor[g]
    for j in range(0, columns, 2):
        k, filled = min(j + 1, columns - 1), periods + j // 32 * 32 + 32
        row, partner = factor[j][:filled], (factor[k] if k > j else collapse.spare_row)[:filled]
        left, right = row[:periods], partner[:periods]
        overlap, other = collapse.weights[:j], collapse.other_weights[:j]
        whiten(collapse.diagonal[g], collapse.lagged[g], basis[j], 1.0, left)
        whiten(collapse.diagonal[g], collapse.lagged[g], basis[k], 1.0, right)
        clear(row[periods:])
        clear(partner[periods:])
        row[periods + j] = partner[periods + k] = 1.0
        paired_dots(factor, left, right, overlap, other)
        root = math.sqrt(max(dot(left, left) - dot(overlap, overlap), 0.0) + precision[j])
        cross = (dot(left, right) - dot(overlap, other)) / root
        remainder = max(dot(right, right) - dot(other, other) - cross * cross, 0.0) + precision[k]
        paired_subtract(row, partner, overlap, other, factor, 0)
        scale(row, 1.0 / root)
        add(partner, -cross, row)
        scale(partner, 1.0 / math.sqrt(remainder))


@step
def factor_shared(shared: Shared, collapse: Collapse, precision: Floats) -> None:
    """Overwrite `shared.factor`.

    The shared quantities are the shock in each period, then the shared coefficients. Their
    precision is that of the prior and of every region's errors, less A'A for each region's
    loading A = [Q W, -L^-1 P]: the Schur complement of the regional coefficients.
    """
    factor, weights, other = collapse.factor, collapse.weights, collapse.other_weights
    regions, columns, size = factor.shape
    periods = collapse.diagonal.shape[1]
    upper, loading, regional_precision = shared.factor, shared.loading, shared.regional_precision
    for i in range(size):
        clear(upper[i])
    for g in range(regions + 1):
        diagonal, lagged = collapse.diagonal[g], collapse.lagged[g]
        for t in range(periods - 1):
            upper[t, t] += diagonal[t] * diagonal[t] + lagged[t + 1] * lagged[t + 1]
            upper[t, t + 1] -= diagonal[t + 1] * lagged[t + 1]
    for j in range(columns):
        upper[periods + j, periods + j] = precision[j] + regions * regional_precision[j]
    for g in range(regions):
        diagonal, lagged = collapse.diagonal[g], collapse.lagged[g]
        for k in range(columns):
            clear(loading[k])
            _add_loading(loading[k], factor[g, k], diagonal, lagged, regional_precision)
        for i in range(0, periods + columns, 2):
            for k in range(columns):
                weights[k], other[k] = loading[k, i], loading[k, i + 1]
            start = i - i % 32
            left, right = upper[i][start:], upper[i + 1][start:]
            paired_subtract(left, right, weights[:columns], other, loading, start)
    factorise(upper, weights)


@step
def _explain(factor: Floats, whitened: Floats, out: Floats) -> None:
    """out = Q whitened. Columns that are not in the chain's present set have rows of zeros."""
    first = 0
    for j in range(out.size + 1):
        if j == out.size or not factor[j, whitened.size + j]:
            if j > first:
                dots(factor[first:], whitened, out[first:j])
            clear(out[j : j + 1])
            first = j + 1


@step
def project(
    column: Floats,
    regional: Floats,
    arms: LiftArms,
    collapse: Collapse,
    shared: Shared | None,
    out: Floats,
) -> None:
    """Overwrite `out` with a column's features.

    `column` holds the regions' series end to end, then a value for each lift arm. Each is
    multiplied by its region's entry in `regional`. A large panel's factors outgrow the processor's
    cache, so each region's is used for both explained parts at one visit.
    """
    regions, columns, size = collapse.factor.shape
    periods, split = collapse.diagonal.shape[1], collapse.split
    points, score, left = regions * periods, out[out.size - size :], collapse.spare_row
    if shared is not None:
        clear(score)
    for g in range(regions):
        diagonal, lagged, factor = collapse.diagonal[g], collapse.lagged[g], collapse.factor[g]
        whitened = out[g * periods : (g + 1) * periods]
        explained = out[split + g * columns : split + (g + 1) * columns]
        whiten(diagonal, lagged, column[g * periods :], regional[g], whitened)
        _explain(factor, whitened, explained)
        if shared is not None:
            assign(left[:periods], 1.0, whitened)
            clear(left[periods:])
            subtract(left, explained, factor, 0)
            _add_loading(score, left, diagonal, lagged, shared.regional_precision)
    if shared is not None:
        solve_forward(shared.factor, score)
    clear(out[points:split])
    for a in range(arms.test.size):
        out[points + arms.test[a]] += column[points + a] * regional[arms.region[a]]
