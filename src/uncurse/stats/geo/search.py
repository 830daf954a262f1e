"""Sets of regions that the others imitate well, and groups of alike regions to randomise within."""

import numpy as np

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.geo.spans import is_signed, size_of

_SHRINKAGE = 0.5
_STARTS = 40
_JITTER = 0.15
_FULL = 0.75
"""A set is complete once it holds this much of the share that it may hold."""


class Resemblance:
    """How the errors of a simple forecast go together across regions, for tests of one length."""

    def __init__(self, history: Floats, length: int) -> None:
        signed = is_signed(history)
        self.size = size_of(history, signed)
        index = history / self.size[:, None]
        common = self.size @ index / self.size.sum()
        departures = (index - common) / (1 if signed else np.maximum(common, 0.1))
        # Steps as long as the test are what matters, but short ones are far more numerous.
        spans = sorted({min(length, history.shape[1] // 3), max(length // 4, 1)})
        covariance = sum(_step_covariance(departures, span) for span in spans)
        variance = np.diag(covariance) + 1e-3 * np.median(np.diag(covariance)) + 1e-12
        self.covariance = (1 - _SHRINKAGE) * covariance + _SHRINKAGE * np.diag(variance)
        # What all regions share is large, so the weights of any imitation sum to 1.
        self.precision = np.linalg.inv(self.covariance + 100 * variance.max())


def _step_covariance(departures: Floats, span: int) -> Floats:
    """Of each span's mean less that of the two spans before it, with a median variance of 1."""
    totals = np.pad(departures.cumsum(axis=1), ((0, 0), (1, 0)))
    at = np.arange(2 * span, totals.shape[1] - span)
    steps = totals[:, at + span] - 1.5 * totals[:, at] + 0.5 * totals[:, at - 2 * span]
    covariance = steps @ steps.T
    return np.asarray(covariance / (np.median(np.diag(covariance)) or 1.0))


def best_sets(
    alike: Resemblance,
    share: Floats,
    most: float,
    forced: Bools,
    allowed: Bools,
    count: int | None,
    rng: np.random.Generator,
) -> tuple[list[Ints], int]:
    """Distinct sets from randomised greedy searches, the best first, and how many were scored.

    With P the precision and s the sizes, the total of a set A has the error variance
    s_A' (P_AA)^-1 s_A given all other regions. Adding region j raises it by
    (s_j - p_j' (P_AA)^-1 s_A)^2 / (P_jj - p_j' (P_AA)^-1 p_j), and a Cholesky step keeps both
    brackets up to date for every j. A set is scored by that variance over its `share` squared.
    """
    found, tried = {}, 0
    for start in range(_STARTS):
        chosen, variance = np.zeros(len(share), bool), 0.0
        left, pivots = alike.size.copy(), np.diag(alike.precision).copy()
        factor = np.empty((len(share), len(share)))
        for step in range(len(share) - 1):
            waiting, held = forced & ~chosen, share[chosen].sum()
            if waiting.any():
                region = int(waiting.argmax())
            else:
                open_ = _open(share, most - held, allowed & ~chosen, step, count)
                if not open_.any() or (count is None and held >= _FULL * most):
                    break
                options = np.flatnonzero(open_)
                scores = variance + left[options] ** 2 / pivots[options]
                scores /= np.maximum(held + share[options], 1e-12) ** 2
                jitter = _JITTER / (1 + step) if step else 2.0
                scores *= np.exp((start > 0) * jitter * rng.normal(size=len(options)))
                region, tried = int(options[scores.argmin()]), tried + len(options)
            root = np.sqrt(pivots[region])
            factor[step] = (alike.precision[region] - factor[:step, region] @ factor[:step]) / root
            variance += (left[region] / root) ** 2
            left, pivots = left - factor[step] * left[region] / root, pivots - factor[step] ** 2
            chosen[region] = True
        found[tuple(np.flatnonzero(chosen))] = variance / max(share[chosen].sum(), 1e-12) ** 2
    return [np.array(each) for each in sorted(found, key=found.__getitem__)], max(tried, 1)


def _open(share: Floats, room: float, free: Bools, taken: int, count: int | None) -> Bools:
    """The regions that may come next: those that fit, or the smallest if one must be taken."""
    if not free.any() or (count is not None and taken >= count):
        return np.zeros_like(free)
    reserved = 0.0 if count is None else np.sort(share[free])[: count - taken - 1].sum()
    fitting = free & (share <= room - reserved)
    if fitting.any() or (count is None and taken):
        return np.asarray(fitting)
    return np.asarray(free & (share == share[free].min()))


def matched_groups(alike: Resemblance, members: Ints, groups: int) -> list[Ints]:
    """Groups of nearly equal number. The largest region left takes those of about its size that
    move most like it, so that any draw of one from each group is a small copy of the market."""
    variance = np.diag(alike.covariance)
    distance = variance[:, None] + variance - 2 * alike.covariance
    waiting, found = members[np.argsort(-alike.size[members], kind="stable")], []
    for number in map(len, np.array_split(members, groups)):
        near = waiting[: 2 * number]
        found.append(near[np.argsort(distance[near[0], near], kind="stable")[:number]])
        waiting = waiting[~np.isin(waiting, found[-1])]
    return found
