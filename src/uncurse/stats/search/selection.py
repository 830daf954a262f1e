"""Take the luck out of ranked scores, by running the search again in a world that is known.

A plain bootstrap takes the observed scores for that world. They are spread too widely, noise being
part of them, so it finds too little luck. Here the world is narrowed until, with noise added, it
looks like the observed scores. The error of whichever trial lands on each rank is then known.

With scores x ranked falling, draws of their errors e (draws, trials) and a world w:

    w <- sort(w + x - mean(sort(w + e)))       from w = x, so that the order statistics match
    luck[r] = mean of e / sd for whichever trial has rank r in w + e
    estimate[r] = x[r] - luck[r] * sd[r]

The first line deconvolves the scores by fixed-point iteration, with no assumed shape and
keeping the correlation between trials. The constants below were set on simulated and resampled
fields; docs/accuracy/sweep.md has the results on others.

A lead of two or three errors may be all luck or wholly real, and no estimate suits both. Intervals
therefore take in both accounts: see `Explained`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, ndtri

from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import tails
from uncurse.stats.student import critical_value

_NARROWINGS = 3
"""Steps of the iteration. Stopping early smooths it: further steps fit the scores' own noise."""
_TOP_GAPS = 6
"""How many gaps between leaders are pooled to estimate their common scale."""
_REDRAWN = 0.5
"""The share of reruns whose leading gaps may be redrawn. More is steadier, and leaves more bias."""
_MISSED_LUCK = 0.35
"""Over the root of the number of trials: the share of the winner's luck that reruns miss, as
measured on simulated fields. A world that is fitted to a few scores is still too wide."""
_LOWER_RANKS = 0.8
"""The share of their luck that is taken off lower ranks, where reruns mostly echo local gaps."""
_DOUBT = 0.7
"""The error of a correction, as a share of its size: a lead may be all luck, or not luck at all."""
_UNSEEN_SPREAD = 0.3
"""True differences of this share of the noise add under a tenth to the scores' variance."""
_VALUES = 4_000_000
_FEWEST_DRAWS = 250


@dataclass(frozen=True)
class Honest:
    """What each trial would score on fresh data."""

    estimate: Floats
    low: Floats
    high: Floats

    def first(self, count: int) -> "Honest":
        return Honest(self.estimate[:count], self.low[:count], self.high[:count])

    def or_lower(self, other: "Honest") -> "Honest":
        """With the estimate and the low end of a harsher account, wherever they are lower."""
        estimate, low = np.minimum([self.estimate, self.low], [other.estimate, other.low])
        return Honest(estimate, low, self.high)

    def widened(self, se: Floats, level: float) -> "Honest":
        """With a further, independent normal error."""
        reach = critical_value(1 - level) * se
        below, above = (np.hypot(end - self.estimate, reach) for end in (self.low, self.high))
        return Honest(self.estimate, self.estimate - below, self.estimate + above)


@dataclass(frozen=True)
class Explained:
    """Plausible true scores, and what it takes to stretch their interval over two accounts.

    If the lead is luck, the winner keeps none of what it was `spared`, which gives the low end. If
    a trial belongs to no field, its raw score needs no correction. That is a contamination of the
    prior (Berger and Berliner, 1986), as in `pooling/standouts.py`, but reruns give its weight w.
    It alone puts a tail's share a of the whole beyond raw + z se, where w (1 - Phi(z)) = a.
    """

    scores: Floats
    draws: Floats
    """(draws, trials)."""
    spared: Floats
    """The part of its correction that a trial was let off, for standing apart."""
    unrivalled: Floats
    """w: the share of reruns in which the field behind the winner stays below a trial's score."""

    @classmethod
    def pooled(cls, parts: Sequence["Explained"]) -> "Explained":
        """An even mixture."""
        return cls(
            parts[0].scores,
            np.concatenate([each.draws for each in parts]),
            np.mean([each.spared for each in parts], axis=0),
            np.mean([each.unrivalled for each in parts], axis=0),
        )

    def summary(
        self, se: Floats, level: float, *, df: float, skew: Floats | float = 0.0, moved: float = 0.0
    ) -> Honest:
        """Means and intervals, widened for errors `se` that were estimated with `df` degrees.

        `moved` is the share of the `skew` that the draws already allow for.
        """
        z = critical_value(1 - level)

        def stretched(ends: Floats, skew: Floats | float) -> Floats:
            ends = ends * critical_value(1 - level, df) / z
            # A skewed score's variance moves with its mean: the first term of the bootstrap-t.
            return np.asarray(ends + np.abs(ends) * np.clip(skew * z / 2, -0.5, 1))

        estimate = self.draws.mean(axis=0)
        # These plotting positions leave the stated share of further draws outside, however few.
        ends = np.quantile(self.draws, tails(level), axis=0, method="weibull") - estimate
        low, high = estimate + stretched(ends, (1 - moved) * skew)
        tail = (1 - level) / 2
        apart = self.unrivalled > tail
        reach = -ndtri(tail / np.where(apart, self.unrivalled, 1)) * se
        below, above = np.where(
            apart, self.scores + stretched(np.stack([-reach, reach]), skew), estimate
        )
        low, high = np.minimum(low - self.spared, below), np.maximum(high, above)
        return Honest(estimate, np.minimum(low, estimate), np.maximum(high, estimate))


def affordable_draws(trials: int, wanted: int) -> int:
    """Fewer draws for very many trials, which keeps time and memory in bounds."""
    return min(wanted, max(_FEWEST_DRAWS, _VALUES // trials))


def honest_scores(
    scores: Floats,
    errors: Floats,
    rng: np.random.Generator,
    *,
    level: float = 0.9,
    units: float = np.inf,
    rate_size: float | None = None,
) -> Honest:
    """Correct distinct trials, given resampled `errors` (resamples, trials) of `units` examples."""
    errors = errors[: affordable_draws(len(scores), len(errors))]
    centred = errors - errors.mean(axis=0)
    centred /= np.maximum(_deviations(centred), 1e-150)
    skew = np.clip(np.einsum("bk,bk,bk->k", centred, centred, centred) / len(errors), -0.7, 0.7)
    if np.isfinite(units):
        errors = errors / np.sqrt(1 - 1 / units)
    found = explain(scores, errors, rng, rate_size=rate_size)
    # The variance of a rate has already been moved to its corrected value.
    moved = 0.0 if rate_size is None else 0.5
    return found.summary(errors.std(axis=0), level, df=units - 1, skew=skew, moved=moved)


def explain(
    scores: Floats,
    errors: Floats,
    rng: np.random.Generator,
    *,
    rate_size: float | None = None,
    doubt: float = _DOUBT,
) -> Explained:
    """Plausible true scores (draws, trials), one row for each row of `errors`.

    `rate_size` marks rates from 0 to 1 whose variance is about p (1 - p) / `rate_size`.
    """
    # Ties are broken by their errors, so that the order of the columns does not matter.
    noise = errors - errors.mean(axis=0)
    order = np.lexsort([_deviations(noise), -scores])
    seen, noise = scores[order], noise.take(order, axis=1)
    world, noise = _narrowed_world(seen, noise, rng, rate_size)
    sd = _deviations(noise)
    standard = noise / np.maximum(sd, 1e-150)
    noise = _tamed(seen, noise)

    rerun = _redrawn_top(seen, world, noise, rng) + noise
    luck = np.take_along_axis(standard, np.argsort(-rerun, axis=1), axis=1).mean(axis=0)
    first = 1 + _MISSED_LUCK / np.sqrt(len(seen))
    luck *= _LOWER_RANKS + (first - _LOWER_RANKS) / np.arange(1, len(seen) + 1)
    estimate = _corrected(seen, _shared_by_ties(seen, luck), sd)
    draws = standard * -np.hypot(sd, doubt * (seen - estimate))
    spared = (seen == seen[0]) * (1 - _still_contested(seen, noise)) * (seen[0] - estimate)
    estimate += spared

    chance, common = _all_equal(seen, noise)
    rows = round(chance * len(draws))
    if rows < len(draws):
        draws[rows:] += estimate - draws[rows:].mean(axis=0)
    if rows:
        equal = common[:rows, None] - common[:rows].mean() + common.mean()
        # Trials that look equal may still differ by this much, which must stay in the interval.
        unseen = noise[:rows] - noise[:rows].mean(axis=1, keepdims=True)
        equal = equal - _UNSEEN_SPREAD * (unseen - unseen.mean(axis=0))
        draws[:rows] = np.where(sd > 0, equal, seen)
    back, unrivalled = np.argsort(order), _unrivalled(seen, world, noise, common.mean() - common)
    return Explained(
        scores, draws.take(back, axis=1), (1 - chance) * spared[back], unrivalled[back]
    )


def _deviations(centred: Floats) -> Floats:
    """As `std` gives for centred columns, without its temporary arrays."""
    return np.asarray(np.sqrt(np.einsum("bk,bk->k", centred, centred) / len(centred)))


def _narrowed_world(
    seen: Floats, noise: Floats, rng: np.random.Generator, rate_size: float | None
) -> tuple[Floats, Floats]:
    """True scores whose noisy order statistics match those seen, and their noise."""
    noise_at = (lambda _: noise) if rate_size is None else _rate_noise(seen, noise, rng, rate_size)
    world = seen
    for _ in range(_NARROWINGS):
        rerun = world + _tamed(seen, noise_at(world))
        rerun.sort(axis=1)
        world = np.sort(world + seen - rerun.mean(axis=0)[::-1])[::-1]
    return world, noise_at(world)


def _rate_noise(
    seen: Floats, noise: Floats, rng: np.random.Generator, size: float
) -> Callable[[Floats], Floats]:
    """The noise of rates at other true values. A lucky rate shows less than it has: none, at 1."""
    variance = noise.var(axis=0)
    varies = variance > 0
    # What is added is shared among the trials as much as what was measured.
    count, alike = int(varies.sum()), 0.0
    if count > 1:
        field = noise @ (varies / np.sqrt(np.where(varies, variance, 1))) / count
        alike = float(np.clip((count * field.var() - 1) / (count - 1), 0, 1))
    spare = np.sqrt(1 - alike) * rng.standard_normal(noise.shape)
    spare += np.sqrt(alike) * rng.standard_normal((len(noise), 1))
    spare -= spare.mean(axis=0)

    def noise_at(world: Floats) -> Floats:
        rate = (np.clip(world, 0, 1) * size + 1) / (size + 2)
        change = (rate * (1 - rate) - seen * (1 - seen)) / size
        kept = np.clip(1 + change / np.where(varies, variance, 1), 0.25, 1)
        return np.asarray(noise * np.sqrt(kept) + spare * np.sqrt(np.maximum(change, 0)))

    return noise_at


def _tamed(seen: Floats, noise: Floats) -> Floats:
    """Keep a diverged trial, whose noise is as wild as its score, from winning the reruns."""
    sd = _deviations(noise)
    most = np.maximum(3 * sd[:5].max(initial=0, where=sd[:5] <= np.median(sd[:5])), sd[0])
    most = np.maximum(most, (seen[0] - seen) / 4)
    return noise if (sd <= most).all() else noise * np.minimum(most / np.maximum(sd, 1e-300), 1)


def _redrawn_top(seen: Floats, world: Floats, noise: Floats, rng: np.random.Generator) -> Floats:
    """A world for each rerun, with the gaps between the leading trials drawn afresh.

    The first gap decides most of the correction and is itself mostly luck. In the tail of a
    population, rank times gap is about exponential with one mean, which several gaps estimate
    better than one. A winner that stands apart from that pattern or the noise keeps its lead.
    """
    count = min(_TOP_GAPS, len(seen) - 1)
    if count < 3:
        return world
    ranks = np.arange(1, count + 1)
    gaps = -np.diff(seen[: count + 1]) * ranks
    lead_se = (noise[:, 0] - noise[:, 1]).std()
    beyond_noise = ndtr(2 * (gaps[0] / max(lead_se, 1e-150) - 2.25))
    # Odds that the first gap comes from an exponential eight times as wide as the others'.
    rest = gaps[1:].sum() + lead_se / 4 + 1e-150
    apart = expit(count * np.log((rest + gaps[0]) / (rest + gaps[0] / 8)) - np.log(8))
    rows = round(_REDRAWN * len(noise) * (1 - max(beyond_noise, apart)))

    scale = (-np.diff(world[: count + 1]) * ranks).mean()
    drawn = scale * rng.exponential(size=(rows, count)) / ranks
    worlds = np.tile(world, (len(noise), 1))
    worlds[len(noise) - rows :, :count] = world[count] + drawn[:, ::-1].cumsum(axis=1)[:, ::-1]
    return worlds


def _still_contested(seen: Floats, noise: Floats) -> float:
    """The share of its correction that the winner keeps: less, as it pulls away from the field.

    When a true leader's score is low, its lead is small and reruns would take most from it, which
    only adds to its error. The runner-up may be lucky itself, so the lead is measured over the
    third trial, in standard errors z3 of their difference. The correction fades as z3 passes 2,
    and as z3 passes 0.6 of the lead over the tenth, which marks a pack with one trial ahead of it.
    """
    if len(seen) < 3:
        return 1.0
    ranks = [2, 9][: 1 + (len(seen) >= 10)]
    se = _deviations(noise[:, ranks] - noise[:, [0]])
    third, *tenth = (seen[0] - seen[ranks]) / np.maximum(se, 1e-150)
    in_the_pack = expit((0.6 - third / (tenth[0] + 0.3)) / 0.08) if tenth else 1.0
    return float(in_the_pack * expit((2 - third) / 0.3))


def _unrivalled(seen: Floats, world: Floats, noise: Floats, shared: Floats) -> Floats:
    """How often no trial behind the winner reaches each score, but for the `shared` luck."""
    if len(seen) == 1:
        return np.ones(1)
    rival = (world[1:] + noise[:, 1:]).max(axis=1) - shared
    return np.asarray(np.searchsorted(np.sort(rival), seen) / len(rival))


def _shared_by_ties(seen: Floats, luck: Floats) -> Floats:
    """Tied trials get the mean luck of their ranks, but a tie for first is still the maximum."""
    tie = np.unique(seen, return_inverse=True)[1]
    return np.where(seen == seen[0], luck[0], (np.bincount(tie, luck) / np.bincount(tie))[tie])


def _corrected(seen: Floats, luck: Floats, sd: Floats) -> Floats:
    """Scores less their luck. Equally noisy trials keep their order, and none passes the middle."""
    if sd[0] > 0:
        shift = np.minimum.accumulate(seen - luck * sd[0]) - (seen - luck * sd[0])
        luck = luck - shift / sd[0]
    middle = np.median(seen)
    least, most = (
        np.where(seen >= middle, middle, seen[-1]),
        np.where(seen <= middle, middle, seen[0]),
    )
    return np.clip(seen - luck * sd, least, most)


def _all_equal(seen: Floats, noise: Floats) -> tuple[float, Floats]:
    """The chance that the trials do not differ at all, and draws of their common score.

    No narrowing reaches that world, though searches over settings that do nothing are common. In
    it, the scores' weighted spread over its mean in the draws is about chi-square(df) / df, with
    df matched to the draws' variance. The odds are the prior's, df / (df + 100), over the Bayes
    factor for a spread that is wider, times a penalty where under a tenth of the draws show as
    large a lead.
    """
    sd = _deviations(noise)
    weight = (max(np.median(sd), 1e-150) / np.maximum(sd, max(np.median(sd), 1e-150))) ** 2
    weight /= weight.sum()
    centre, shared = seen @ weight, noise @ weight
    own = noise - shared[:, None]
    spreads = np.einsum("bk,bk,k->b", own, own, weight)
    if spreads.std() <= 1e-9 * spreads.mean() or spreads.mean() <= 1e-18 * sd.max() ** 2:
        return 0.0, centre - shared
    ratio = (seen - centre) ** 2 @ weight / spreads.mean()
    df = 2 * spreads.mean() ** 2 / spreads.var()
    # Against a true spread of anything from half the noise to twenty times it.
    wider = 1 + np.geomspace(0.5, 20, 200) ** 2
    against = np.logaddexp.reduce(df / 2 * (ratio * (1 - 1 / wider) - np.log(wider))) - np.log(200)
    # One outstanding trial among many hardly moves their spread, so its lead is weighed as well.
    as_lucky = np.mean(own.max(axis=1) >= seen[0] - centre)
    # Few effective trials cannot tell equal from merely close, so the prior odds grow with them.
    prior = np.log(df / (df + 100))
    odds = prior - against + 2 * np.log(min(10 * as_lucky, 1) + 1e-9)
    return float(expit(odds)), centre - shared
