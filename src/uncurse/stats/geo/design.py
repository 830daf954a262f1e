"""Choose a test's regions and length on early history, and judge the choice on the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.geo.imitation import Imitation, Window
from uncurse.stats.geo.lift import measure
from uncurse.stats.geo.placebos import Placebos, in_space, independent_share
from uncurse.stats.geo.search import Resemblance, best_sets, matched_groups

_SHORTLIST = 6
_PARTS = (1 / 3, 2 / 3, 1)
_MODEL_WORTH = 8.0


@dataclass(frozen=True, eq=False)
class Scope:
    """What may be chosen."""

    share: Floats
    """(regions,): each one's part of what the test changes."""
    most: dict[int, float]
    """For each length, the greatest share that may be treated."""
    cooldown: int
    forced: Bools
    allowed: Bools
    count: int | None


@dataclass(frozen=True, eq=False)
class Candidate:
    treated: Ints
    length: int
    error: float
    """The deviation of the lift's error on the searched periods, over the usual outcome."""
    expected: float
    """The same, with an allowance for the luck of the search."""
    groups: Sequence[Ints] = ()
    """The matched groups, if one region was drawn from each."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """How a design does on periods that played no part in choosing it."""

    error: float
    """The scale of the lift's Student error, over the usual outcome."""
    df: float
    evidence: float
    """The degrees of freedom with which `error` itself is known."""
    placebos: Placebos


class Search:
    """Candidates for each length and size, from the periods given and no others."""

    def __init__(self, history: Floats, year: float, scope: Scope, seed: int) -> None:
        self._history, self._year, self._scope = history, year, scope
        self._searching, self._drawing = np.random.default_rng(seed).spawn(2)
        self._prior = cache(lambda length: in_space(history, self._window(length))[1])
        self._alike = cache(lambda length: Resemblance(history, length + scope.cooldown))
        self.tried = 0

    def candidates(self) -> tuple[list[Candidate], list[Candidate]]:
        """For each length and size, the best set; and a typical random one, if any can be drawn.

        Luck flatters the best of small sets most. So that sizes compare fairly, each is expected
        to do halfway, in the logarithm, between its own error and that of the random sets.
        """
        searched, randomised = [], []
        for length, most in self._sizes():
            best = self._best(length, most)
            if typical := self._typical(length, most):
                halfway = float(np.sqrt(best.error * typical.error))
                best = replace(best, expected=max(best.error, halfway))
                randomised.append(typical)
            searched.append(best)
        return searched, randomised

    def draw(self, candidate: Candidate) -> Candidate:
        """A fresh draw, which nothing has been chosen by."""
        treated = self._drawn(candidate.groups, self._drawing)
        return replace(candidate, treated=treated, error=self._error(treated, candidate.length))

    def _best(self, length: int, most: float) -> Candidate:
        scope = self._scope
        rules = scope.share, most, scope.forced, scope.allowed, scope.count
        sets, tried = best_sets(self._alike(length), *rules, self._searching)
        self.tried += tried
        errors = [self._error(each, length) for each in sets[:_SHORTLIST]]
        return Candidate(sets[np.argmin(errors)], length, min(errors), min(errors))

    def _typical(self, length: int, most: float) -> Candidate | None:
        scope = self._scope
        free = np.flatnonzero(scope.allowed & ~scope.forced)
        if len(free) < 2 or scope.count == scope.forced.sum():
            return None
        room = (most - scope.share[scope.forced].sum()) / (scope.share[free].sum() or 1.0)
        wanted = len(free) * room if scope.count is None else scope.count - scope.forced.sum()
        groups = matched_groups(self._alike(length), free, int(np.clip(wanted, 1, len(free) - 1)))
        draws = [self._drawn(groups, self._searching) for _ in range(_SHORTLIST)]
        error = float(np.sqrt(np.mean([self._error(each, length) ** 2 for each in draws])))
        typical = sorted(draws, key=lambda each: scope.share[each].sum())[_SHORTLIST // 2]
        return Candidate(typical, length, error, error, groups)

    def _drawn(self, groups: Sequence[Ints], rng: np.random.Generator) -> Ints:
        return np.union1d(np.flatnonzero(self._scope.forced), [rng.choice(g) for g in groups])

    def _sizes(self) -> Iterator[tuple[int, float]]:
        for length, most in self._scope.most.items():
            yield from (
                (length, most * part) for part in (_PARTS if not self._scope.count else [1])
            )

    def _window(self, length: int) -> Window:
        whole = length + self._scope.cooldown
        return Window(self._history.shape[1] - whole, whole, self._year)

    def _error(self, treated: Ints, length: int) -> float:
        controls, target = split(self._history, treated)
        window = self._window(length)
        _, deviation = (
            Imitation(controls, window).predict(target[None]).averaged(self._prior(length))
        )
        return float(deviation.item() / usual_total(target, window))


def split(outcome: Floats, treated: Ints) -> tuple[Floats, Floats]:
    """The controls, and the treated regions' total."""
    return np.delete(outcome, treated, axis=0), outcome[treated].sum(axis=0)


def usual_total(target: Floats, window: Window) -> float:
    """What errors are measured against: the outcome in the window, unless it crosses zero."""
    if target.min() >= 0 and target[window.periods].any():
        return float(target[window.periods].sum())
    return float(np.abs(target).mean() * window.length) or 1.0


def judge(outcome: Floats, treated: Ints, length: int, year: float, searched: int) -> Verdict:
    """Read pretended tests in the periods after `searched`, as the real one will be read.

    Few such tests fit, so their errors are pooled with the error that the last one states, which
    draws on every single period after `searched` and on the placebos in space.
    """
    controls, target = split(outcome, treated)
    last = Window(len(target) - length, length, year, searched)
    lift = measure(controls, target, last)
    df, time = lift.calibration.df, lift.time
    placebos = Placebos(
        np.append(time.where, last.start),
        np.append(time.expected, lift.expected),
        np.append(time.lift, lift.estimate),
        np.append(time.deviation * lift.calibration.scale, lift.scale),
    )
    usual = np.array([usual_total(target, replace(last, start=int(s))) for s in placebos.where])
    count = len(usual) * independent_share(placebos.where, length)
    seen = np.mean((placebos.lift / usual) ** 2) * (df - 2) / df
    stated = np.average((placebos.deviation / usual) ** 2, weights=placebos.where - searched + 1)
    pooled = (count * seen + _MODEL_WORTH * stated) / (count + _MODEL_WORTH)
    return Verdict(float(np.sqrt(pooled)), df, count + min(_MODEL_WORTH, count), placebos)
