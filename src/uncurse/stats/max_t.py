"""The step-down max-T permutation test of Westfall and Young (1993).

Data is rows by outcomes. A gap (NaN) moves with its row, and an outcome uses the values it has.

With the statistics in rising order, t_1 <= ... <= t_m, outcome j's p-value is the share of
arrangements in which max(t*_1, ..., t*_j) >= t_j. No adjusted value is below a stronger outcome's.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from uncurse.stats.arrangements import Arrangements, Relabellings, SignFlips
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.skewed_means import even_t, symmetric_t
from uncurse.stats.t_scores import (
    Scores,
    centred_within,
    one_sample_scores,
    ranks,
    stratified_scores,
    two_group_scores,
)
from uncurse.stats.unequal_spreads import rescaled_if_unequal

Alternative = Literal["two-sided", "greater", "less"]
Statistic = Literal["welch", "student", "rank"]

_BATCH = 512
_BATCH_VALUES = 2**20
_BLOCK_VALUES = 2**15
_TIE = 1e-10
_NOTICEABLE = 0.95


@dataclass(frozen=True)
class Settings:
    """How to test. `threads` and `advance`, which is told of progress, change no number."""

    permutations: int = 10_000
    alternative: Alternative = "two-sided"
    statistic: Statistic = "welch"
    seed: int = 0
    threads: int = 1
    advance: Callable[[int], None] | None = None


@dataclass(frozen=True)
class MaxT:
    """Per outcome. One that cannot be tested has no statistic, and p-values of 1."""

    difference: Floats
    statistic: Floats
    tested: Floats
    """The statistic that was tested: nearer zero, where skew could have caused it."""
    p: Floats
    adjusted: Floats
    maxima: Floats
    """Per arrangement, the most extreme statistic of all, turned so that large is extreme."""
    exact: bool
    """Whether every arrangement was used, as it is when `permutations` allows."""
    unequal_spreads: bool = False
    """Whether the p-values also allow for groups that differ in spread."""
    skewed: bool = False
    """Whether a statistic was noticeably lessened for skew."""


def two_groups(
    values: Floats, treated: Bools, settings: Settings, strata: Ints | None = None
) -> MaxT:
    """Test the treated rows less the others. `strata` numbers the strata from 0, without gaps."""
    strata = np.zeros(len(treated), dtype=np.int64) if strata is None else strata
    outcomes = np.ascontiguousarray(values.T)
    known = ~np.isnan(outcomes)
    centred = centred_within(outcomes, strata)
    share = centred_within(np.where(known, treated, np.nan), strata)
    information = np.nansum(share**2, axis=1)
    difference = np.nansum(centred[:, treated], axis=1) / np.where(information, information, np.nan)
    if settings.statistic == "rank":
        outcomes = ranks(outcomes if strata.max() == 0 else _levelled(centred))
        centred = centred_within(outcomes, strata)

    welch = settings.statistic == "welch"
    first, second = known[:, treated].sum(axis=1), known[:, ~treated].sum(axis=1)
    testable = (np.minimum(first, second) > welch) & (first + second > 2) & (information > 0)
    testable &= np.nan_to_num(centred).any(axis=1)
    sign = 1 if 2 * treated.sum() <= len(treated) else -1
    marked = treated if sign == 1 else ~treated
    arrangements = Relabellings(marked, strata)
    if not testable.any():
        return _untested(difference)
    centred = centred[testable]

    def scores(centred: Floats) -> Scores:
        turned = sign * _direction(settings) * centred
        if welch and strata.max() > 0:
            return stratified_scores(turned, marked, strata)
        return two_group_scores(turned, marked, welch)

    tolerance = _tolerance(outcomes[testable], centred)
    residuals = centred - (difference[:, None] * share)[testable]
    residuals[np.abs(residuals) < 1e-12 * np.nanmax(np.abs(centred), axis=1, keepdims=True)] = 0
    plain, t = scores(centred), None
    if welch:
        seen = _direction(settings) * plain.t(_observed(plain, arrangements))
        t = _direction(settings) * even_t(seen, residuals, treated, _signed(settings))
    found = _test(plain, arrangements, tolerance, settings, t)
    if welch and (rescaled := rescaled_if_unequal(residuals, treated)):
        # Each test is right under its own assumption, so the larger p-value is under either.
        real = rescaled.as_shuffled(_direction(settings) * found.tested)
        even = scores(centred_within(rescaled.values, strata))
        other = _test(even, arrangements, tolerance, replace(settings, advance=None), real)
        found = replace(
            found,
            p=np.maximum(found.p, other.p),
            adjusted=np.maximum(found.adjusted, other.adjusted),
            maxima=np.maximum(np.sort(found.maxima), np.sort(rescaled.as_real(other.maxima))),
            unequal_spreads=True,
        )
    return _spread_out(found, testable, difference)


def one_sample(differences: Floats, settings: Settings, null: float = 0.0) -> MaxT:
    """Test that each column, of values less `null`, has a mean of zero. Ranks test symmetry."""
    outcomes = np.ascontiguousarray(differences.T)
    count = (~np.isnan(outcomes)).sum(axis=1)
    difference = np.nansum(outcomes, axis=1) / np.where(count, count, np.nan)
    if settings.statistic == "rank":
        outcomes = np.sign(outcomes) * ranks(np.abs(outcomes))
    testable = (count > 1) & np.nan_to_num(outcomes).any(axis=1)
    arrangements = SignFlips(len(differences))
    if not testable.any():
        return _untested(difference)
    outcomes = outcomes[testable]
    scores = one_sample_scores(_direction(settings) * outcomes)
    t = None
    if settings.statistic != "rank":
        t = _direction(settings) * symmetric_t(outcomes, null, _signed(settings))
    found = _test(scores, arrangements, _tolerance(outcomes, outcomes), settings, t)
    return _spread_out(found, testable, difference)


def across_comparisons(adjusted: Floats) -> Floats:
    """From p-values (comparisons, outcomes) that are adjusted within each comparison, to all.

    The comparisons share the error rate equally, and one whose outcomes are all rejected passes its
    share on, as in Holm's method. One arm's real effect thus never enters another's shuffles.
    """
    flat, last = adjusted.ravel(), np.sort(adjusted.max(axis=1))
    order = np.argsort(flat, kind="stable")
    open_ones = len(last) - np.searchsorted(last, flat[order])
    result = np.empty(len(flat))
    result[order] = np.minimum(np.maximum.accumulate(open_ones * flat[order]), 1)
    return result.reshape(adjusted.shape)


def cleanly_less(first: Floats, second: Floats | float) -> Floats:
    """Differences without their rounding error, so that 0.3 - 0.1 ties with 0.2 - 0."""
    size = np.fmax(np.fmax(np.abs(first), np.abs(second)), 1e-280)
    scale = 10.0 ** (14 - np.floor(np.log10(size)))
    return np.asarray(np.round((first - second) * scale) / scale)


def _levelled(centred: Floats) -> Floats:
    """Rounded so that values which tie but for their strata's rounding errors share a rank."""
    size = np.fmax(np.fmax.reduce(np.abs(centred), axis=1, keepdims=True), 1e-280)
    return np.asarray(np.round(centred / size, 11))


def _direction(settings: Settings) -> int:
    return -1 if settings.alternative == "less" else 1


def _signed(settings: Settings) -> bool:
    return settings.alternative != "two-sided"


def _weights(arrangements: Arrangements, masks: Bools) -> Floats:
    if isinstance(arrangements, SignFlips):
        return (2 * masks.view(np.int8) - 1).astype(np.float64).T
    return masks.astype(np.float64).T


def _observed(scores: Scores, arrangements: Arrangements) -> Floats:
    """The keys of the real arrangement."""
    seen = _weights(arrangements, arrangements.observed[None])
    return scores.key([term @ seen for term in scores.terms], scores.totals, True)[:, 0]


def _tolerance(values: Floats, centred: Floats) -> Floats:
    """Statistics this close are ties. Data far from zero carries more rounding error."""
    offset = np.nanmax(np.abs(values), axis=1) / np.nanmean(np.abs(centred), axis=1)
    return np.asarray(_TIE + 4 * np.finfo(float).eps * offset)


def _untested(difference: Floats) -> MaxT:
    ones = np.ones(len(difference))
    return MaxT(difference, ones * np.nan, ones * np.nan, ones, ones.copy(), np.empty(0), True)


def _spread_out(found: MaxT, testable: Bools, difference: Floats) -> MaxT:
    def among(values: Floats, otherwise: float) -> Floats:
        result = np.full(len(testable), otherwise)
        result[testable] = values
        return result

    return replace(
        found,
        difference=difference,
        statistic=among(found.statistic, np.nan),
        tested=among(found.tested, np.nan),
        p=among(found.p, 1.0),
        adjusted=among(found.adjusted, 1.0),
    )


def _test(
    scores: Scores,
    arrangements: Arrangements,
    tolerance: Floats,
    settings: Settings,
    t: Floats | None = None,
) -> MaxT:
    """`t`, where not NaN, stands in for the observed statistics, turned so large is extreme."""
    signed, observed, skewed = _signed(settings), _observed(scores, arrangements), False
    statistic = _direction(settings) * scores.t(observed)
    if t is not None:
        plain = np.abs(statistic)
        skewed = bool(((plain > 1) & (np.abs(t) < _NOTICEABLE * plain)).any())
        observed = np.where(np.isnan(t), observed, t * np.abs(t) / (1 + scores.curvature * t**2))
    root = np.sqrt(np.abs(observed)) * (np.sign(observed) if signed else 1)
    order = np.argsort(root, kind="stable")
    bar = (root - tolerance * (1 + np.abs(root)))[order]
    bar *= np.abs(bar)
    rising = replace(
        scores, terms=tuple(term[order] for term in scores.terms), totals=scores.totals[order]
    )

    exact = arrangements.total <= settings.permutations
    count = int(arrangements.total) if exact else settings.permutations
    size = min(max(_BATCH_VALUES // len(arrangements.observed), 8), _BATCH)

    def batch(start: int) -> tuple[Ints, Floats]:
        stop = min(start + size, count)
        if exact:
            masks = arrangements.listed(np.arange(start, stop))
        else:
            stream = np.random.SeedSequence(settings.seed, spawn_key=(start,))
            masks = arrangements.drawn(stop - start, np.random.default_rng(stream))
        return _exceedances(rising, _weights(arrangements, masks), bar, signed)

    reached, maxima = np.zeros((2, len(bar)), dtype=np.int64), []
    with ThreadPoolExecutor(settings.threads) as threads:
        for counts, largest in threads.map(batch, range(0, count, size)):
            reached += counts
            maxima.append(largest)
            if settings.advance:
                settings.advance(len(largest))
    # Among random arrangements the observed one counts too, so that no p-value is zero.
    alone, stepwise = reached / count if exact else (reached + 1) / (count + 1)
    p, adjusted = np.empty((2, len(bar)))
    p[order], adjusted[order[::-1]] = alone, np.maximum.accumulate(stepwise[::-1])
    tested = _direction(settings) * scores.t(observed)
    null = scores.t(np.concatenate(maxima))
    return MaxT(statistic, statistic, tested, p, adjusted, null, exact, skewed=skewed)


def _exceedances(scores: Scores, weights: Floats, bar: Floats, signed: bool) -> tuple[Ints, Floats]:
    """How often each outcome reaches its bar, and how often it or any weaker outcome does."""
    counts = np.empty((2, len(bar)), dtype=np.int64)
    running = np.full(weights.shape[1], -np.inf)
    height = _BLOCK_VALUES // weights.shape[1]
    for start in range(0, len(bar), height):
        block = slice(start, start + height)
        sums = [term[block] @ weights for term in scores.terms]
        keys, bars = scores.key(sums, scores.totals[block], signed), bar[block, None]
        counts[0, block] = _row_counts(keys >= bars)
        # Most arrangements are above all of a block's bars from the start, or below to the end.
        above = running >= bars.max()
        after = np.maximum(running, keys.max(axis=0))
        between = np.flatnonzero(~above & (after >= bars.min()))
        counts[1, block] = np.count_nonzero(above)
        if len(between):
            steps = np.maximum(np.maximum.accumulate(keys[:, between], axis=0), running[between])
            counts[1, block] += _row_counts(steps >= bars)
        running = after
    return counts, running


def _row_counts(flags: Bools) -> Ints:
    if flags.shape[1] % 8 == 0 and flags.flags.c_contiguous:
        return np.asarray(np.bitwise_count(flags.view(np.uint64)).sum(axis=1, dtype=np.int64))
    return np.asarray(np.count_nonzero(flags, axis=1))
