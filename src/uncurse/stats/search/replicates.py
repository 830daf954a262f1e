"""The noise of scores that were measured on a few folds or with a few seeds."""

import numpy as np
from scipy.special import polygamma

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.confidence_set import StepDown
from uncurse.stats.corrections import adjusted
from uncurse.stats.search.noise import Noise
from uncurse.stats.student import one_sided

_BORROWED_DF = np.geomspace(3, 40, 30)
_NEIGHBOURS = 30
_LEADERS = 10
_UNEVEN_LOSSES = 3.0


def overlap(test_share: float) -> float:
    """What overlapping training sets add to 1 / folds in a mean's variance (Nadeau and Bengio)."""
    return test_share / (1 - test_share)


def replicate_noise(
    values: Floats, test_share: float, draws: int, rng: np.random.Generator
) -> Noise:
    """Split the variance in (replicates, trials). Seeds have `test_share` 0, and may have gaps.

    The correction for overlap is part of every standard error. How much of it is a trial's own
    is not known, so for choosing a winner it is doubtful.

    The model is value[r, t] = mean[t] + ease[r] + error[r, t]. A replicate's ease is common to all
    trials, and picks no winner. Each trial's error variance is moderated as in Smyth (2004):
    (its sum of squares + borrowed * its neighbours' variance) / (its degrees + borrowed).
    """
    known = ~np.isnan(values)
    counts, means = known.sum(axis=0), np.nanmean(values, axis=0)
    scale = _noise_scale(means)
    residuals = np.where(known, values - means, 0) / scale
    order = np.argsort(-means, kind="stable")
    own = np.where(known, residuals - _common_part(residuals, known, order)[:, None], 0)
    own = np.where(known, own - own.sum(axis=0) / counts, 0)
    df = counts - 1
    squares = np.square(own).sum(axis=0)

    # A few replicates say little about one trial's variance, so it borrows from its neighbours.
    usual = _neighbours_variance(squares, df, order)
    borrowed = np.maximum(_borrowed_df(squares, df, usual, order), df == 0)
    variance = (squares + borrowed * usual) / (df + borrowed)
    measured = np.divide(squares, df, out=usual.copy(), where=df > 0)
    total = np.divide(np.square(residuals).sum(axis=0), df, out=usual.copy(), where=df > 0)
    shared = np.maximum(total - measured, 0)

    pattern = _whitened(draws, len(values), rng) @ own
    pattern += np.sqrt(borrowed * usual) * rng.standard_normal(pattern.shape)
    # Replicates that show no own noise say nothing of how a validation set's would be patterned.
    is_flat = np.sqrt(variance) * scale <= 1e-12 * np.nanmax(np.abs(values), axis=0)
    pattern[:, is_flat] = rng.standard_normal((draws, int(is_flat.sum())))
    if len(means) > 1 and is_flat.all():
        # Coarse scores move exactly in step by chance, so none of their noise counts as shared.
        variance, shared = shared, np.zeros(len(means))
    pattern /= np.maximum(pattern.std(axis=0), 1e-150)

    best = order[0]
    own_df = float(df[best] + borrowed[best])
    # Satterthwaite's degrees of freedom for the sum of the two variances.
    doubt = shared[best] ** 2 / max(df[best], 1) + variance[best] ** 2 / own_df
    factor = 1 / counts + overlap(test_share)
    # Repeating a cross-validation brings no new examples.
    certain = np.maximum(1 / counts, test_share)
    return Noise(
        own=variance * certain * scale**2,
        doubtful=variance * (factor - certain) * scale**2,
        shared=shared * factor * scale**2,
        pattern=pattern,
        df=min((shared[best] + variance[best]) ** 2 / doubt, own_df) if doubt else own_df,
        own_df=own_df,
    )


def hidden_share(seeds: int) -> float:
    """The part of a small validation set's variance that so few seeds may have hidden.

    Seeds often move all trials together, as when they draw the split, and two that happen to agree
    show none of it. The chance of such agreement falls geometrically with each further seed.
    """
    return 0.1 ** (seeds - 2)


def paired_tests(values: Floats, test_share: float, baseline: int) -> StepDown:
    """Whether each trial beats the baseline: corrected paired t-tests, stepped down by Holm.

    Coarse scores can differ by the same step in every replicate by chance. They count as unpaired.
    """
    differences = values - values[:, [baseline]]
    advantage, count = differences.mean(axis=0), len(values)
    factor = np.sqrt(1 / count + overlap(test_share))
    se, spread = differences.std(axis=0, ddof=1) * factor, values.std(axis=0, ddof=1) * factor
    rounding = 1e-12 * (np.abs(values).max(axis=0) + np.abs(values[:, baseline]).max()) + 1e-150
    same = (se <= rounding) & (np.abs(advantage) <= rounding)
    se = np.where((se <= rounding) & ~same, np.hypot(spread, spread[baseline]), se)
    p = np.where(same, np.nan, one_sided(advantage / np.maximum(se, rounding), count - 1))
    return StepDown(advantage, se, np.where(same, 1, p), np.where(same, 1, adjusted(p, "holm")))


def _noise_scale(means: Floats) -> Floats:
    """Losses that differ severalfold have noise in proportion, so it is pooled as a share."""
    uneven = (means < 0).all() and np.median(means) / means.max() > _UNEVEN_LOSSES
    return -means if uneven else np.ones(len(means))


def _common_part(residuals: Floats, known: Bools, order: Ints) -> Floats:
    """How easy each replicate was for the better trials, leaving out any that swing wildly."""
    better = order[: max(10, len(order) // 2)]
    size = np.abs(residuals[:, better]).max(axis=0)
    steady = better[size <= 4 * np.median(size)]
    return np.asarray(
        residuals[:, steady].sum(axis=1) / np.maximum(known[:, steady].sum(axis=1), 1)
    )


def _neighbours_variance(squares: Floats, df: Ints, order: Ints) -> Floats:
    """The pooled variance among trials of like rank: poor trials are often far noisier."""
    measured = order[df[order] > 0]
    # The leaders are often the steadiest of all, so they have a small group to themselves.
    leaders = _LEADERS * (len(measured) >= 2 * _LEADERS)
    rest = np.array_split(measured[leaders:], max(1, (len(measured) - leaders) // _NEIGHBOURS))
    groups = [measured[:leaders], *rest] if leaders else rest
    pooled = []
    for group in groups:
        each = squares[group] / df[group]
        # One diverged trial must not set the variance of its neighbours.
        most = 15 * np.median(each[each > 0]) if each.any() else 0
        pooled.append(np.average(np.minimum(each, most), weights=df[group]))
    rank = np.argsort(order)
    return np.asarray(np.interp(rank, [rank[group].mean() for group in groups], pooled))


def _borrowed_df(squares: Floats, df: Ints, usual: Floats, order: Ints) -> float:
    """The worth of the neighbours' variance: more, the less the better trials' variances differ
    beyond what their few replicates explain (Smyth, 2004). Two trials have no neighbours.
    """
    better = order[: max(10, len(order) // 4)]
    better = better[(squares[better] > 0) & (usual[better] > 0)]
    if len(better) < 10:
        return float(np.clip(len(order) - 2, 0, _BORROWED_DF[0]))
    logs = np.log(squares[better] / df[better] / usual[better])
    excess = logs.var(ddof=1) - polygamma(1, df[better] / 2).mean()
    matching = _BORROWED_DF[np.abs(polygamma(1, _BORROWED_DF / 2) - excess).argmin()]
    return float(min(matching, len(better) / 2))


def _whitened(draws: int, size: int, rng: np.random.Generator) -> Floats:
    """Normal draws whose sample covariance is exactly the identity, where they are enough."""
    normal = rng.standard_normal((draws, size))
    if draws <= 2 * size:
        return normal
    return np.asarray(np.linalg.qr(normal - normal.mean(axis=0)).Q * np.sqrt(draws))
