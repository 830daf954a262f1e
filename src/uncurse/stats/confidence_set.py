"""Which models cannot be told from the best, and which beat a baseline.

The model confidence set is that of Hansen, Lunde and Nason (2011), and the step-down tests are
those of Romano and Wolf (2005). Both start from `resampling.resample_scores`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from uncurse.errors import InputError
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.resampling import Resampled, exceedance

MOST_MODELS = 20_000
"""Distinct models in a confidence set, whose time grows with their square."""

FEWEST_UNITS = 20
"""With fewer independent units, resamples overstate how alike the comparisons are (five folds of
ten equal models gave 42% false claims at the 10% level), so Bonferroni's bound is used.
"""

_CACHED_VALUES = 2**16
_MODELS_PER_BLOCK = 256
# Single precision halves the time. Models whose errors differ by less than this share of their
# size are beyond what it resolves, so that is the least standard error of a difference.
_RESOLUTION = 1e-5


@dataclass(frozen=True)
class ConfidenceSet:
    """Per model, a p-value for its being among the best. The best raw score has 1."""

    p: Floats

    def members(self, level: float = 0.9) -> Bools:
        """The set that holds all the truly best models with probability `level`."""
        return self.p > round(1 - level, 12)


@dataclass(frozen=True)
class StepDown:
    """Each model against the baseline. The baseline and its copies have p-values of 1."""

    advantage: Floats
    se: Floats
    p: Floats
    """Of each comparison alone."""
    adjusted: Floats
    """Rejecting where this is at most alpha keeps the chance of any false claim to alpha."""


def confidence_set(scores: Resampled) -> ConfidenceSet:
    """Drop the worst model, again and again, testing each time whether any two left differ.

    For the set M of models still in, with mean scores m_i and the resampled standard error se_ij of
    each difference, the range statistic is

        T(M) = max over i, j in M of |m_i - m_j| / se_ij.

    Its null distribution is the same maximum over the resampled errors. The model that a rival
    beats by the largest t goes next, and its p-value is the largest of all the tests up to then.
    """
    distinct, position = scores.distinct()
    if len(distinct.estimates) > MOST_MODELS:
        raise InputError(
            f"A confidence set takes at most {MOST_MODELS:,} distinct models, "
            f"not {len(distinct.estimates):,}."
        )
    return ConfidenceSet(_by_range(distinct)[position])


def step_down(scores: Resampled, baseline: int) -> StepDown:
    """Test whether each model beats column `baseline`.

    With t_j = (m_j - m_baseline) / se_j, the model of rank r is judged against the resampled
    maximum of t over itself and all lower ranks. A running maximum from the top makes the p-values
    monotone. Arrays are (models,), and `null` is (models, resamples).

    A claim must hold against the resampled errors and against their mirror image. Scores with skew
    g give a mean with skew g / sqrt(n), but a t statistic with -2 g / sqrt(n): a model that is
    lucky to make few mistakes also shows a small error. So resampled means have their long tail on
    the wrong side, and alone they double the false claims at accuracies of 95%.
    """
    rounding = scores.rounding()
    rounding += rounding[baseline]
    advantage = scores.estimates - scores.estimates[baseline]
    advantage[np.abs(advantage) <= rounding] = 0
    null = np.subtract(scores.errors.T, scores.errors[:, baseline], order="C")
    se = _root_mean_square(null)
    same = (se <= rounding) & (advantage == 0)
    null /= np.maximum(se, rounding)[:, None]
    observed = scores.calibrated(advantage / np.maximum(se, rounding))
    observed[same] = -1e300

    rising = np.argsort(observed, kind="stable")
    firsts = np.unique(scores.distinct()[1][rising], return_index=True)[1]
    standing = np.maximum(np.cumsum(np.isin(np.arange(len(rising)), firsts) & ~same[rising]), 1)
    if scores.units < FEWEST_UNITS:
        alone = _bonferroni(scores, observed, 1)
        stepwise = _bonferroni(scores, observed[rising], standing)
    else:
        alone, stepwise = np.zeros((2, len(observed)))
        for _ in range(2):
            np.negative(null, out=null)
            null[same] = -1e300
            maxima = np.maximum.accumulate(null[rising], axis=0)
            alone = np.maximum(alone, exceedance(null, observed))
            stepwise = np.maximum(stepwise, exceedance(maxima, observed[rising]))
        stepwise = _less_alike(scores, observed[rising], stepwise, standing, sides=1)
    adjusted = np.empty(len(observed))
    adjusted[rising[::-1]] = np.maximum.accumulate(stepwise[::-1])
    return StepDown(advantage, se, alone, adjusted)


def _bonferroni(scores: Resampled, observed: Floats, comparisons: int | Ints) -> Floats:
    """min(1, comparisons x Phi(-t)), but no smaller than the resamples could have shown."""
    return np.asarray(np.clip(comparisons * ndtr(-observed), 1 / (1 + len(scores.errors)), 1))


def _less_alike(
    scores: Resampled, observed: Floats, p: Floats, comparisons: Ints, sides: int
) -> Floats:
    """Resampled p-values of a maximum, allowing for each comparison's own estimated error.

    Those errors make real statistics less alike than resampled ones, by a share of the order of
    t^2 / units. The resamples count m = p / (one comparison's p) effective comparisons. That
    becomes m^(1 + t^2 / (4 units)), but no more than there are, so one alone is unchanged. The 4
    was set on 20 normal models of 30 observations.
    """
    single = sides * np.maximum(ndtr(-observed), 1e-300)
    effective = np.clip(p / single, 1, comparisons)
    power = np.minimum(np.clip(observed, 0, 40) ** 2 / (4 * scores.units), 1)
    return np.asarray(np.clip(np.minimum(p * effective**power, comparisons * single), p, 1))


def _root_mean_square(rows: NDArray[np.floating]) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(rows, rows) / rows.shape[1], dtype=np.float64))


def _against_best(scores: Resampled) -> tuple[Floats, Floats, Floats]:
    """Shortfalls from the best, their errors (models, resamples), and each one's least error.

    Taking the best model off removes the noise that all share before precision is given up,
    and the common scale keeps any units within single precision's range.
    """
    best = int(scores.estimates.argmax())
    rounding = scores.rounding()
    rounding += rounding[best]
    shortfall = scores.estimates[best] - scores.estimates
    shortfall[shortfall <= rounding] = 0
    errors = np.subtract(scores.errors[:, best], scores.errors.T, order="C")
    se = _root_mean_square(errors)
    least = np.maximum(_RESOLUTION * se, rounding)
    scale = float(np.median(np.maximum(se, least)))
    return shortfall / scale, errors / scale, np.maximum(least / scale, 1e-30)


def _by_range(scores: Resampled) -> Floats:
    """Standard errors of differences obey the triangle inequality, so the rival that beats a
    model most clearly always outlasts it. One pass therefore gives the order of elimination.
    """
    shortfall, errors, least = _against_best(scores)
    worst = np.empty(len(errors))
    for block, se in _pair_errors(errors, least):
        worst[block] = ((shortfall[block, None] - shortfall) / se).max(axis=1)
    order = np.lexsort([shortfall, worst])
    observed = scores.calibrated(worst[order])
    pairs = np.maximum(np.arange(len(order)).cumsum(), 1)
    if scores.units < FEWEST_UNITS:
        stepwise = _bonferroni(scores, observed, 2 * pairs)
    else:
        stepwise = _range_tails(errors[order], least[order], observed)
        stepwise = _less_alike(scores, observed, stepwise, pairs, sides=2)
    p = np.empty(len(order))
    p[order[::-1]] = np.maximum.accumulate(stepwise[::-1])
    return p


def _pair_errors(errors: Floats, least: Floats) -> Iterator[tuple[slice, Floats]]:
    """Standard errors of the differences between a block of models and all models.

    var(e_i - e_j) = var(e_i) + var(e_j) - 2 cov(e_i, e_j), from `errors` (models, resamples). Each
    block is (models in the block, models).
    """
    models, resamples = errors.shape
    variance = _root_mean_square(errors) ** 2
    for start in range(0, models, _MODELS_PER_BLOCK):
        block = slice(start, min(start + _MODELS_PER_BLOCK, models))
        squared = variance[block, None] + variance - 2 * (errors[block] @ errors.T) / resamples
        floor = np.maximum(least[block, None], least)
        yield block, np.maximum(np.sqrt(np.maximum(squared, 0)), floor)


def _range_tails(errors: Floats, least: Floats, observed: Floats) -> Floats:
    """The p-value of each set of leading models. A set's null maxima extend the last set's.

    `errors` (models, resamples) is ordered from the last survivor to the first model dropped.
    Adding model k changes a resample's range statistic only through the pairs (k, j) with j < k.
    """
    models, resamples = errors.shape
    single = np.ascontiguousarray(errors.T, dtype=np.float32)
    highest, lowest = single[:, 0].copy(), single[:, 0].copy()
    null = np.zeros(resamples, dtype=np.float32)
    tails = np.empty(models)
    for block, se in _pair_errors(errors, least):
        precision = (1 / se).astype(np.float32)
        maxima = np.zeros((len(se), resamples), dtype=np.float32)
        for model in range(max(block.start, 1), block.stop):
            own, weights = single[:, model].copy(), precision[model - block.start, :model]
            # In most resamples, even its widest gap over its least error would set no record.
            reach = np.maximum(highest - own, own - lowest) * weights.max()
            unsettled, step = np.flatnonzero(reach > null), max(1, _CACHED_VALUES // model)
            for start in range(0, len(unsettled), step):
                rows = unsettled[start : start + step]
                gaps = single[rows, :model]
                gaps -= own[rows, None]
                gaps *= weights
                null[rows] = np.maximum(null[rows], np.abs(gaps, out=gaps).max(axis=1))
            highest, lowest = np.maximum(highest, own), np.minimum(lowest, own)
            maxima[model - block.start] = null
        tails[block] = exceedance(maxima, observed[block])
    return tails
