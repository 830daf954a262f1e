"""Pooling for a list that holds only what passed a test of significance.

Such a list is no sample of its population: it holds the lucky. A listed test's density is its
usual one divided by its chance of being listed (Hedges, 1992; Andrews and Kasy, 2019). That
changes what is learnt about the population. Given the population, each row's posterior is the
usual one, since the filter depends on the data alone.

Very different populations leave much the same survivors, so no single one is fitted. Many are
drawn from a prior and weighed by their likelihood under each filter that could have applied.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.intervals import tails
from uncurse.stats.pooling.centre import blocks
from uncurse.stats.pooling.learning import normalised, weighted_points
from uncurse.stats.pooling.likelihoods import Estimates, NormalUpdate
from uncurse.stats.pooling.posterior import Learnt, Posterior
from uncurse.stats.pooling.roots import Rows

_DRAWN, _KEPT = 4096, 100
_LEARNING_TESTS = 300
"""No more are heard, since the populations are too simple to be known more finely."""
_USUAL_FILTERS = {0.2: 0.03, 0.1: 0.27, 0.05: 0.6, 0.02: 0.02, 0.01: 0.07, 0.001: 0.01}
"""Two-sided p-values that lists are cut at, with their prior chances."""
_LEAKS = (0.02, 0.05, 0.1, 0.2, 0.35)
"""Chances that a test which failed is listed all the same, as in a journal."""
_ROUNDING = 0.06
"""How far below its threshold rounded figures, or another formula, may put a test's z."""
_WEAKEST_FILTER = 1.2
_NULL_SD = 0.05
_SUSPICION = {"tests": (3, 0.5), "results": (4, 0.5), "endpoints": (4, 0.1), "segments": (8, 0.01)}
"""By what is listed: the fewest that can show a filter, and the prior odds of one. The endpoints
of a study, and more so the segments of a test, often pass together because they share an effect."""
_RECOGNISED_ODDS = 4.0
_BEYOND_DOUBT = 5.0
"""If the weakest test's z is above this, no usual filter can have mattered."""


class Filter(NamedTuple):
    """A test is listed if one of its rows has a z above `threshold`, or else with chance `leak`."""

    threshold: float
    prior: float = 1.0
    leak: float = 0.0

    @property
    def p(self) -> float:
        return float(2 * ndtr(-self.threshold))


class _Populations(NamedTuple):
    """Mixtures of two normal curves, in units of a typical error. Arrays are (2, populations)."""

    weight: Floats
    mean: Floats
    sd: Floats
    power: Floats
    """(populations,): effects are in proportion to their errors to this power."""

    def take(self, chosen: Ints) -> "_Populations":
        return _Populations(*(each[..., chosen] for each in self))

    def priors(self, se: Floats, unit: float) -> tuple[Floats, Floats]:
        """Mean and variance, (2, populations, rows)."""
        scale = unit * np.clip(se / unit, 1e-3, 1e3) ** self.power[:, None]
        return self.mean[:, :, None] * scale, (self.sd[:, :, None] * scale) ** 2


@cache
def _prior() -> tuple[_Populations, Floats]:
    """Draws of the population, and whether each is one whose effects are all much alike.

    Most are centred near no effect: bell curves, ones with long tails, and ones that are mostly
    null. Their spread is about one standard error, as where tests are sized for likely effects.
    In some nothing works at all: without those, no total's interval could reach zero.
    """
    # Kronecker's sequence fills the cube more evenly than random draws do.
    u = np.outer(np.arange(1, _DRAWN + 1), np.sqrt([2, 3, 5, 7, 11, 13, 17])) % 1
    alike, shape = u[:, 0] < 0.25, u[:, 1]
    sparse, heavy = ~alike & (shape < 0.35), ~alike & (shape > 0.65)
    sd = np.exp(1.05 * ndtri(u[:, 2])) * np.select([sparse, heavy], [2.0, 0.8], 1.2)
    mean = 0.5 * ndtri(u[:, 3]) * sd
    mean[alike] = 3 * np.exp(0.7 * ndtri(u[alike, 2]))
    sd[alike] = mean[alike] * (0.05 + 0.45 * u[alike, 3])
    barren = ~alike & (u[:, 6] < 0.2)
    mean[barren], sd[barren] = 0, _NULL_SD
    share = np.select([sparse, heavy], [0.5 + 0.45 * u[:, 4], 0.03 + 0.17 * u[:, 4]], 1e-3)
    second = np.where(sparse, 0, mean), np.where(sparse | barren, _NULL_SD, 3 * sd)
    drawn = _Populations(
        np.stack([1 - share, share]),
        np.stack([mean, second[0]]),
        np.stack([sd, second[1]]),
        np.clip(2 * u[:, 5] - 0.6, 0, 1),
    )
    return drawn, alike.astype(np.float64)


@dataclass(frozen=True)
class Listed(Posterior):
    """Effects about `null`, under equally likely draws of their population."""

    likelihood: Estimates
    learnt: Learnt
    populations: _Populations
    unit: float
    """A typical standard error, with the sign of the effects that pass."""
    null: float
    filter: Filter | None

    @property
    def width(self) -> int:
        return self.populations.weight.size

    def _priors(self, rows: Rows) -> tuple[Floats, Floats]:
        se = np.sqrt(self.likelihood.variance[rows])
        mean, variance = self.populations.priors(se, abs(self.unit))
        return self.null + np.sign(self.unit) * mean, variance

    def _components(self, rows: Rows) -> tuple[Floats, NormalUpdate]:
        """Shares within each population, and the posteriors: (2, populations, rows)."""
        log, update = self.likelihood.take(rows).update(*self._priors(rows))
        return normalised(log + np.log(self.populations.weight)[:, :, None]), update

    def mixture(self, rows: Rows) -> tuple[Floats, NormalUpdate]:
        share, update = self._components(rows)
        parts = share / share.shape[1], update.mode, update.sd, update.kept
        weight, *flat = (each.reshape(self.width, -1) for each in parts)
        return weight, NormalUpdate(*flat)

    def centre(self) -> Floats:
        weight = self.populations.weight[:, :, None] / (self.width / 2)
        pieces = blocks(len(self.likelihood), self.width)
        return np.concatenate([(weight * self._priors(at)[0]).sum(axis=(0, 1)) for at in pieces])

    def draw(self, rows: Ints, count: int, rng: np.random.Generator) -> Floats:
        flat, draws = rows.ravel(), np.empty((count, rows.size))
        population = np.arange(count) * (self.width // 2) // count
        for at in blocks(len(flat), self.width):
            share, update = self._components(flat[at])
            second = rng.random(draws[:, at].shape) > share[0, population]
            mode, sd = (
                np.where(second, x[1, population], x[0, population])
                for x in (update.mode, update.sd)
            )
            draws[:, at] = mode + sd * rng.standard_normal(second.shape)
        return draws.reshape(count, *rows.shape)

    def total(self, rows: Ints, weights: Floats, level: float) -> tuple[float, float, float]:
        """A weighted sum of the rows, and its interval. The population's error is shared.

        Winners barely past the bar look alike whether few effects are real or many, and then the
        prior alone makes the sum small. So the interval also takes in that under a second prior,
        which weighs each population by the size of its sum.
        """
        mean, variance = np.zeros((2, self.width // 2))
        for at in blocks(len(rows), self.width):
            share, update = self._components(rows[at])
            own = (share * update.mode).sum(axis=0)
            mean += own @ weights[at]
            variance += (share * (update.sd**2 + (update.mode - own) ** 2)).sum(axis=0) @ weights[
                at
            ] ** 2
        evenly = ndtri((np.arange(200) + 0.5) / 200)[:, None]
        sums = mean + np.sqrt(variance) * evenly
        sizes = np.broadcast_to((mean * np.sign(mean.sum())).clip(1e-300), sums.shape)
        ends = np.append(
            np.quantile(sums, tails(level)),
            np.quantile(sums, tails(level), method="inverted_cdf", weights=sizes),
        )
        return float(mean.mean()), float(ends.min()), float(ends.max())


def fit_listed(
    likelihood: Estimates,
    test: Ints | None = None,
    *,
    null: float = 0.0,
    filtered: bool | None = None,
    p: float | None = None,
    tried: float | None = None,
    listing: str = "results",
) -> Listed | None:
    """The posterior of a list that was filtered, or None if nothing shows that it was.

    `test` numbers each row's test, where a test has several and is listed for its best. `filtered`
    settles the matter; if false the posterior is that of a complete list. `p` is the filter's
    two-sided p-value, and `tried` the number of tests before it, where these are known. `listing`
    is a key of `_SUSPICION`.
    """
    usable = np.flatnonzero(likelihood.informative & (likelihood.variance > 0))
    if not len(usable):
        return None
    value, se = likelihood.value[usable] - null, np.sqrt(likelihood.variance[usable])
    test = (
        np.arange(len(usable)) if test is None else np.unique(test[usable], return_inverse=True)[1]
    )
    sign, sides, best = _direction(value / se, test)
    # Tests may be unlisted for other reasons, so their number tells only if all here look strong.
    told = bool(filtered or p or ((tried or 0) > len(best) and best.min() > _WEAKEST_FILTER))
    fewest, odds = _SUSPICION[listing]
    if filtered is None and not told and len(best) < fewest:
        return None
    filters = [Filter(-np.inf)] if filtered is False else _possible_filters(best, p, told)
    if not filters or (tried == len(best) and not told):
        return None

    heard = np.argsort(best)[
        np.linspace(0, len(best) - 1, min(len(best), _LEARNING_TESTS)).astype(int)
    ]
    rows = np.flatnonzero(np.isin(test, heard))
    rows = rows[np.argsort(test[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(test[rows], prepend=-1))
    # The prior's spreads are near one error. A list of far larger effects gets a larger unit.
    unit = float(np.median(se) * max(1, np.median(np.abs(value / se)) / 6))
    populations, alike = _prior()
    mean, variance = populations.priors(se[rows], unit)
    sd, weight = np.sqrt(variance + se[rows] ** 2), populations.weight[:, :, None]
    density = (weight / sd * np.exp(-0.5 * ((sign * value[rows] - mean) / sd) ** 2)).sum(axis=0)
    # The floor keeps one wild row from choosing the population.
    complete = np.log(density + 1e-7 / unit).sum(axis=1)

    @cache
    def passing(threshold: float) -> Floats:
        """(populations, tests): the chance that at least one row passes."""
        bar = threshold * se[rows]
        each = ndtr((mean - bar) / sd) + (ndtr((-mean - bar) / sd) if sides == 2 else 0)
        fails = np.log1p(-np.clip((weight * each).sum(axis=0), 1e-15, 1 - 1e-15))
        return np.asarray(-np.expm1(np.add.reduceat(fails, starts, axis=1)))

    logs = []
    for each in filters:
        log = complete + np.log(each.prior)
        if np.isfinite(each.threshold):
            listed = each.leak + (1 - each.leak) * passing(each.threshold)
            log -= np.log(listed).sum(axis=1)
            if each.leak:
                log += (best[heard] < each.threshold - _ROUNDING).sum() * np.log(each.leak)
            if tried and tried > len(best):
                # Listed tests lean to the errors that pass most, which the harmonic mean undoes.
                share = 1 / (1 / listed).mean(axis=1)
                log += len(heard) * (np.log(share) + (tried / len(best) - 1) * np.log1p(-share))
        logs.append(log)
    joint = np.array(logs)
    if filtered is None and not told and not filters[0].leak:
        # A complete list in which all pass is one of large effects, so those get most of its prior.
        whole = logsumexp(complete, b=0.3 + 2.8 * alike)
        if logsumexp(joint) - whole < np.log(_RECOGNISED_ODDS / odds):
            return None
    chance = normalised(logsumexp(joint, axis=0))
    kept = populations.take(np.searchsorted(np.cumsum(chance), (np.arange(_KEPT) + 0.5) / _KEPT))
    centre = (kept.weight * kept.mean).sum(axis=0)
    spreads = unit * np.sqrt((kept.weight * (kept.sd**2 + (kept.mean - centre) ** 2)).sum(axis=0))
    learnt = Learnt({"filtered": 1.0}, weighted_points(spreads, np.full(_KEPT, 1 / _KEPT)))
    likeliest = None if filtered is False else filters[int(logsumexp(joint, axis=1).argmax())]
    return Listed(
        likelihood, learnt, _with_outlier(kept, value, unit), sign * unit, null, likeliest
    )


def _with_outlier(populations: _Populations, value: Floats, unit: float) -> _Populations:
    """A row far beyond every curve would be dragged to them, so rare tails are made to reach it."""
    reach = np.abs(value).max() / unit / 3
    rare = (populations.weight[1] < 0.5) & (populations.sd[1] < reach)
    sd = np.stack([populations.sd[0], np.where(rare, reach, populations.sd[1])])
    return populations._replace(sd=sd)


def _direction(z: Floats, test: Ints) -> tuple[int, int, Floats]:
    """The sign that passes, whether one side or two do, and each test's most extreme z that way."""
    up, down = np.full((2, test.max() + 1), -np.inf)
    np.maximum.at(up, test, z)
    np.maximum.at(down, test, -z)
    sign = 1 if (up > down).mean() >= 0.5 else -1
    best, other = (up, down) if sign == 1 else (down, up)
    if ((other > 1.9) & (best < 1.2)).any():
        return sign, 2, np.maximum(best, other)
    return sign, 1, best


def _possible_filters(best: Floats, p: float | None, told: bool) -> list[Filter]:
    usual = [Filter(float(-ndtri(cut / 2)), prior) for cut, prior in _USUAL_FILTERS.items()]
    if p is not None:
        usual = [Filter(float(-ndtri(p / 2)))]
    weakest = float(best.min())
    if not told and weakest > _BEYOND_DOUBT:
        return []
    strict = [each for each in usual if each.threshold - _ROUNDING <= weakest]
    if told and p is None and weakest > 0:
        # A list may also be the top few, whatever their p-values.
        strict.append(Filter(weakest, 0.05))
    if strict:
        return strict
    cuts = [each for each in usual if each.prior > 0.2 and (told or _jumps(best, each.threshold))]
    return [each._replace(leak=leak) for each in cuts for leak in _LEAKS]


def _jumps(z: Floats, threshold: float) -> bool:
    """Whether far more tests lie just above the threshold than a complete list could have.

    Noise of deviation 1 keeps the second derivative of a log density above -1. So of three bins of
    width h, the first just below the threshold, the counts obey log(b^2 / (a c)) < h^2.
    """
    width = 0.6
    edges = threshold - _ROUNDING + width * np.arange(-1, 3)
    below, above, next_up = np.histogram(z, edges)[0] + 0.5
    bend = np.log(above**2 / (below * next_up)) - width**2
    error = np.sqrt(1 / below + 4 / above + 1 / next_up)
    return bool(bend > 2.3 * error and above > 2 * below and (z > edges[1]).mean() > 0.5)
