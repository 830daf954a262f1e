"""Honest scores when the noise that decides the ranking is only partly known.

Trials share their validation examples, so much of each one's error is common to all and picks no
winner. Only a trial's own error does. Write its variance as

    own + share * doubtful,

where `own` was measured and `share` is unknown. The share has a log-normal prior, which ceilings
cut from above. The correction of `selection.py` is made at five quantiles of what remains, and
its draws are pooled. A winner that stands apart is corrected only for the noise that was measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri

from uncurse.stats.arrays import Floats
from uncurse.stats.resampling import Resampled
from uncurse.stats.search.ceilings import Ceiling, crowding, plausibility, spread_behind
from uncurse.stats.search.selection import Explained, Honest, explain

_SHARES = np.append(0, 2 ** np.linspace(-20, 2, 177))
"""Even in the logarithm, through exactly 1."""
_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_CREDIBLE = 0.25
"""The plausibility down to which a share stays inside the interval, whatever its prior."""
_LEVEL_VALUES = 1_000_000
_DOUBT = 0.4
"""The error of each correction, as a share of its size. The range of the noise adds to it."""
_APART = 4
"""The power of `Explained.unrivalled` that gives the share of the doubtful correction to waive.
A lower one serves lone leaders better, and leaves more bias among equals."""


@dataclass(frozen=True)
class SharePrior:
    """What is expected of sqrt(share): a trial's own deviation over the doubtful one."""

    median: float
    log_sd: float
    most: float
    least_common: float = 0.0
    """The part of the doubtful variance that stays common to all trials, whatever the share."""

    @property
    def is_assumed(self) -> bool:
        """Whether the doubtful variance is itself only assumed, and so is all kept as common."""
        return self.least_common == 1


OVERLAP = SharePrior(0.7, 0.5, 1.0)
"""For the variance that overlapping training sets add to folds."""
VALIDATION = SharePrior(0.9, 0.45, 2.0, 0.5)
"""For a known standard error. Own noise was 0.5 to 1.4 times that on real tuning tables: training
adds noise of its own, which takes nothing from what the trials share."""
ASSUMED_RATE = SharePrior(0.25, 0.7, 0.6, 1.0)
"""For the error of a rate on 100 examples. The median is that of 1,600."""
ASSUMED_LOSS = SharePrior(0.1, 0.9, 0.6, 1.0)
"""The same for a loss, more of whose error comes from examples that are hard for every trial."""


@dataclass(frozen=True)
class Noise:
    """Each trial's error variance in three parts, each of shape (trials,)."""

    own: Floats
    doubtful: Floats
    """Some unknown share of this is the trial's own, and the rest is common to all."""
    shared: Floats
    pattern: Floats
    """(draws, trials): own errors of unit variance."""
    prior: SharePrior = OVERLAP
    df: float = np.inf
    """Degrees of freedom of the total variance."""
    own_df: float = np.inf
    stand_ins: int = 0
    """How many of the last trials were never seen, and only fill out the field."""
    is_pruned: bool = False
    """Whether some were dropped on an early score. The survivors are then not the very top of the
    field, and the spread that is extended from them is too wide by an unknown amount."""

    @property
    def se(self) -> Floats:
        return np.sqrt(self.own + self.doubtful + self.shared)

    @property
    def top_share(self) -> float:
        """The most that intervals allow for. Until reruns have measured the noise of training,
        the error of the validation set is only a floor for a trial's own."""
        return (min(self.prior.most, 1) if self.own.any() else self.prior.most) ** 2

    def errors(self, share: float, rng: np.random.Generator) -> Floats:
        """Draws (draws, trials) of all but the `shared` errors."""
        common = max(1 - share, self.prior.least_common) * self.doubtful
        own = self.pattern * np.sqrt(self.own + share * self.doubtful)
        return np.asarray(own + _shock(len(own), rng) * np.sqrt(common))

    def padded(self, count: int, draws: int, rng: np.random.Generator) -> "Noise":
        """With `count` more trials of median noise."""
        own, doubtful, shared = (
            np.append(each, np.full(count, np.median(each)))
            for each in (self.own, self.doubtful, self.shared)
        )
        pattern = self.pattern[:draws]
        pattern = np.hstack([pattern, rng.standard_normal((len(pattern), count))])
        return replace(
            self, own=own, doubtful=doubtful, shared=shared, pattern=pattern, stand_ins=count
        )


@dataclass(frozen=True)
class Bounded:
    """Scores corrected over the whole range of the noise."""

    honest: Honest
    gentlest: Floats
    """The estimates under the least own noise that the evidence allows."""
    harshest: Floats
    own_sd: tuple[float, float]
    """That least and most noise, for a leading trial."""
    limit: str
    """The source of the ceiling that binds, or the empty text."""
    likely: Resampled
    """Errors at the middle of the range."""
    cautious: Resampled
    """Errors at its top, for tests."""

    def first(self, count: int) -> "Bounded":
        """The same for only the first trials."""
        likely, cautious = (
            Resampled(each.estimates[:count], each.errors[:, :count], each.units)
            for each in (self.likely, self.cautious)
        )
        return replace(
            self,
            honest=self.honest.first(count),
            gentlest=self.gentlest[:count],
            harshest=self.harshest[:count],
            likely=likely,
            cautious=cautious,
        )


def sampling_noise(
    se: Floats, draws: int, rng: np.random.Generator, prior: SharePrior = VALIDATION
) -> Noise:
    """Noise of which only each trial's standard error is known, or assumed."""
    nothing = np.zeros(len(se))
    return Noise(nothing, se**2, nothing, rng.standard_normal((draws, len(se))), prior)


def bounded_scores(
    scores: Floats,
    noise: Noise,
    rng: np.random.Generator,
    *,
    level: float = 0.9,
    ceilings: Sequence[Ceiling] = (),
    share: float | None = None,
) -> Bounded:
    """Average the correction over the own noise that the evidence allows, or take its `share`."""
    leading = np.argsort(-scores, kind="stable")[: max(3, len(scores) // 10)]
    own, doubtful = np.median(noise.own[leading]), np.median(noise.doubtful[leading])
    if share is None and doubtful > 0:
        ceilings = [*ceilings, *crowding(scores)]
        (least, most), levels, limit = _shares(scores, noise, own, doubtful, ceilings)
    else:
        least = most = share or 0.0
        levels, limit = [least], ""
        if share is not None:
            noise = replace(noise, prior=replace(noise.prior, least_common=0.0))

    # The levels are mixed, so with many trials each needs fewer draws.
    rows = max(100, _LEVEL_VALUES // len(scores)) if least < most else len(noise.pattern)
    fewer = replace(noise, pattern=noise.pattern[:rows])
    found = {
        each: explain(scores, fewer.errors(each, rng), rng, doubt=_DOUBT)
        for each in dict.fromkeys([least, most, *levels])
    }
    draws = {each: explained.draws for each, explained in found.items()}
    mixed = Explained.pooled([found[each] for each in levels])
    mixed.draws[:] += _shock(len(mixed.draws), rng) * np.sqrt(noise.shared)
    shared = _shock(len(noise.pattern), rng) * np.sqrt(np.median(noise.shared[leading]))
    units = min(noise.own_df + 1, 1e9)
    likely, cautious = (
        Resampled(scores, noise.errors(each, rng) + shared, units)
        # Tests on folds keep the whole correction for overlap. Others compare the models that were
        # scored, whose errors are at most the whole standard error.
        for each in (levels[len(levels) // 2], 1.0 if noise.prior == OVERLAP else min(most, 1))
    )
    honest = mixed.summary(noise.se, level, df=noise.df)
    # What the data cannot rule out stays inside the interval, whatever the prior thinks of it.
    tail = (1 - level) / 2 if noise.prior.is_assumed else min(1 - level, 0.5)
    ends = np.vstack([np.quantile(draws[each], [tail, 1 - tail], axis=0) for each in {least, most}])
    # An assumed size leaves the interval to the ends alone, so that no guess can narrow it.
    inner = [honest.estimate] if noise.prior.is_assumed else [honest.low, honest.high]
    low, high = np.min([*ends, *inner], axis=0), np.max([*ends, *inner], axis=0)
    gentlest = draws[least].mean(axis=0)
    waived = (scores == scores.max()) * mixed.unrivalled**_APART
    estimate = np.clip(honest.estimate + waived * (gentlest - honest.estimate), low, high)
    return Bounded(
        Honest(estimate, low, high),
        gentlest,
        draws[most].mean(axis=0),
        (float(np.sqrt(own + least * doubtful)), float(np.sqrt(own + most * doubtful))),
        limit if most < 0.9 * noise.top_share else "",
        likely,
        cautious,
    )


def _shares(
    scores: Floats, noise: Noise, own: float, doubtful: float, ceilings: Sequence[Ceiling]
) -> tuple[tuple[float, float], list[float], str]:
    """The share's range, its `_QUANTILES`, and the source of the ceiling that cuts it most."""
    sd = np.sqrt(own + _SHARES * doubtful)
    allowed, limit = plausibility(sd, ceilings)
    # This ceiling is the sharpest, but supposes a normal field. So it never cuts the range.
    fits = plausibility(sd, [spread_behind(scores)] if len(scores) > 4 else [])[0]
    prior = noise.prior
    median = prior.median
    tight = [each.sd for each in ceilings if each.is_tight]
    if tight and prior.is_assumed:
        # The surface measures the noise, where the prior only assumed a size for it.
        median = min(0.7 * tight[0] / np.sqrt(doubtful), prior.most)
    distance = np.log(np.sqrt(_SHARES + 1e-300) / max(median, 1e-6)) / prior.log_sd
    log_chance = np.log(np.minimum(allowed, fits) + 1e-300) - distance**2 / 2
    chance = np.exp(log_chance - log_chance.max()) * (prior.most**2 >= _SHARES)
    if not allowed[1:].any() or not chance.any():
        chance = (_SHARES == 0).astype(np.float64)
    chance /= chance.sum()
    if prior == VALIDATION and not noise.is_pruned:
        whole = _SHARES == 1
        independent = _independent_equals(scores, noise) * allowed[whole][0] ** 0.25
        chance = (1 - independent) * chance + independent * whole
    levels = _SHARES[np.searchsorted(np.cumsum(chance), _QUANTILES)].tolist()
    # The top of the range is for the evidence to set, and not the prior.
    credible = (allowed >= _CREDIBLE) & (noise.top_share >= _SHARES)
    most = _SHARES[credible].max(initial=0 if prior.is_assumed else min(levels[-1], 1))
    return (0.0, float(most)), levels, limit


def _shock(draws: int, rng: np.random.Generator) -> Floats:
    """A column of normal quantiles in random order, which keeps intervals steady."""
    return np.asarray(ndtri((rng.permutation(draws) + 0.5) / draws)[:, None])


def _independent_equals(scores: Floats, noise: Noise) -> float:
    """The chance of equal trials with independent errors, whose spread is exactly those errors.

    The logarithm of the scores' variance over the errors' is then normal about 0, with variance
    2 / df, and 0.1^2 more for errors that are not exact. Under any other account it is even over
    a range about 7 wide. The prior odds are 0.6. A true leader can make up the variance that the
    others lack, so it is left out.
    """
    variance = noise.own + noise.doubtful
    if len(scores) < 3 or not variance.all():
        return 0.0
    df = len(scores) - 2
    z = (scores - np.average(scores, weights=1 / variance)) / np.sqrt(variance)
    ratio = spread_behind(z).sd ** 2
    # A spread that is extended from the top of a field is worth about half of the scores seen.
    df = max((len(scores) - noise.stand_ins) // 2, 1) if noise.stand_ins else df
    width = np.sqrt(2 / df + 0.1**2)
    density = -0.5 * (np.log(max(ratio, 1e-300)) / width) ** 2 - np.log(width * np.sqrt(2 * np.pi))
    return float(expit(density + np.log(7 * 0.6)))
