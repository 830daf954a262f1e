"""Let one chain serve several baselines: an expanded ensemble (Lyubartsev et al. 1992).

The optional columns X come last in the basis. With Q the factor of the common ones (`collapse.py`),

    V = W X (I - Q'Q),    S = V (W X)'

are what is left of them, and its Gram matrix. For one set's columns, with prior precisions P, let
M (S + P) M' = I with M lower triangular. Then M V are the factor's last rows, and the likelihood of
a residual r, over that with the common columns alone, is

    exp(|M V W r|^2 / 2) det M sqrt(det P).

So a set costs a few small products, and the chain draws its own from all of them. Columns that are
out keep a stand-in for their learnt scale (`scales.py`). Only national models have optional ones.
"""

import math

from uncurse.media.compilation import step
from uncurse.media.model import Series
from uncurse.media.sampler.collapse import whiten
from uncurse.media.sampler.scales import stand_in_ratio
from uncurse.media.sampler.state import Collapse, Scales, SetWork
from uncurse.media.vectors import assign, clear, dot, dots, exp, log, scale, subtract
from uncurse.stats.arrays import Floats, Ints


@step
def factor_sets(
    series: Series,
    groups: Ints,
    scales: Scales,
    log_weights: Floats,
    stand_ins: Floats,
    collapse: Collapse,
    work: SetWork,
) -> None:
    """Work out V, with the identity carried along as in the factor, and each set's M."""
    members, basis = series.column_sets, series.basis[0]
    (sets, optional), (columns, periods) = members.shape, basis.shape
    common, factor, precision = columns - optional, collapse.factor[0], scales.precision
    whitened, overlap = collapse.spare_row[:periods], collapse.weights[:common]
    for j in range(optional):
        row = work.rows[j]
        whiten(collapse.diagonal[0], collapse.lagged[0], basis[common + j], 1.0, whitened)
        clear(row)
        assign(row[:periods], 1.0, whitened)
        row[periods + common + j] = 1.0
        dots(factor, whitened, overlap)
        subtract(row, overlap, factor, 0)
        dots(work.rows, whitened, work.gram[j][: j + 1])
    for s in range(sets):
        inverse, work.log_volume[s] = work.inverse[s], 0.0
        for j in range(optional if log_weights[s] > -math.inf else 0):
            if members[s, j]:
                row, overlap = inverse[j][: j + 1], collapse.weights[:j]
                dots(inverse, work.gram[j][:j], overlap)
                total = max(work.gram[j, j] - dot(overlap, overlap), 0.0) + precision[common + j]
                clear(row)
                row[j] = 1.0
                subtract(row, overlap, inverse, 0)
                scale(row, 1.0 / math.sqrt(total))
                work.log_volume[s] += 0.5 * log(precision[common + j] / total)
                group = groups[common + j]
                if group >= 0 and group != groups[common + j - 1]:
                    work.log_volume[s] += stand_in_ratio(scales.groups[group], stand_ins[group])


@step
def weigh_sets(
    whitened: Floats, log_weights: Floats, work: SetWork, scores: Floats, chances: Floats
) -> None:
    """From the whitened residual, each set's log likelihood and its chance in the ensemble."""
    dots(work.rows, whitened, work.products)
    top = -math.inf
    for s in range(scores.size):
        if log_weights[s] == -math.inf:
            continue
        dots(work.inverse[s], work.products, work.explained)
        scores[s] = 0.5 * dot(work.explained, work.explained) + work.log_volume[s]
        top = max(top, scores[s] + log_weights[s])
    total = 0.0
    for s in range(scores.size):
        # `exp` has a floor, and leave-one-out divides a chance by a density that has none.
        behind = top - scores[s] - log_weights[s]
        chances[s] = exp(-behind) if behind < 60.0 else 0.0
        total += chances[s]
    scale(chances, 1.0 / total)


@step
def adopt_set(s: int, collapse: Collapse, work: SetWork, residual: Floats) -> None:
    """Complete the factor for set s, and the features of the residual that was last weighed. The
    rows are negated, which leaves their products alone."""
    optional, factor = len(work.rows), collapse.factor[0]
    common = len(factor) - optional
    for j in range(optional):
        weights = work.inverse[s, j][: j + 1]
        clear(factor[common + j])
        if weights[j]:
            subtract(factor[common + j], weights, work.rows, 0)
        residual[collapse.split + common + j] = -dot(weights, work.products)
