"""Trials whose scores were never seen: pruned ones, and those cut from a log of the best rows.

Either filter keeps the trials that look best, by luck as well as merit. The survivors therefore
crowd together as if they had little noise, and the field that the winner beat seems small.
"""

import numpy as np

from uncurse.stats.arrays import Floats
from uncurse.stats.search.ceilings import normal_scores

FEWEST_SURVIVORS = 3
_MOST_STAND_INS = 20_000


def stand_ins(survivors: Floats, unseen: int, noise: float = 0.0) -> Floats:
    """The lower part of a normal field whose top is the survivors. Higher is better.

    Its spread is the survivors' mean excess over a low one of them, against that of normal scores
    of the same ranks. Where they differ by far more than noise, the stand-ins lie too low to
    change anything. So few scores give the spread only to 1 / sqrt(count) of itself, and within
    about twice that it is drawn to `noise`, the spread that equal trials would have.
    """
    count = len(survivors)
    if not unseen or count < FEWEST_SURVIVORS:
        return np.empty(0)
    normal = normal_scores(count + unseen)[: count + _MOST_STAND_INS]
    # The worst survivors may only have run before a pruner began, and the best may stand apart.
    falling, top, bottom = np.sort(survivors)[::-1], max(1, count // 10), 3 * count // 4
    ranks = np.arange(bottom + 1).clip(min=top)
    spread = np.sum(falling[ranks] - falling[bottom]) / np.sum(normal[ranks] - normal[bottom])
    if noise and spread:
        spread += (noise - spread) * np.exp(-((bottom * np.log(spread / noise) ** 2 / 4) ** 2))
    return np.asarray(falling[bottom] + spread * (normal[count:] - normal[bottom]))


def own_error(errors: Floats) -> float:
    """The typical deviation of a trial's errors (draws, trials), less what all trials share."""
    own = errors - errors.mean(axis=1, keepdims=True)
    return float(np.sqrt(np.median(own.var(axis=0)) / (1 - 1 / max(errors.shape[1], 2))))


def stand_in_errors(errors: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Errors (draws, count) that share as much with the seen trials' (draws, trials) as those
    share with each other."""
    own = own_error(errors) * rng.standard_normal((len(errors), count))
    return np.asarray(errors.mean(axis=1, keepdims=True) + own)


def cut_evidence(scores: Floats) -> float:
    """The log likelihood ratio of the top of a larger field against a whole one.

    A whole field thins out towards its worst scores, as a normal does. The top of one is densest
    at its lower edge, as a half-normal or an exponential from that edge is. Each is fitted by
    maximum likelihood. The best twentieth is left out, since true leaders would look like a tail.
    """
    kept = np.sort(scores)[: len(scores) - -(-len(scores) // 20)]
    if len(kept) < 4 or not np.ptp(kept):
        return 0.0
    # The edge lies about one gap below the lowest score.
    above = kept - kept[0] + (kept.mean() - kept[0]) / len(kept)
    # Each fit's entropy is minus its log likelihood per score.
    normal = np.log(2 * np.pi * np.e * kept.var()) / 2
    half_normal = np.log(np.pi * np.e * np.mean(above**2) / 2) / 2
    exponential = np.log(np.e * above.mean())
    return float(len(kept) * (normal - min(half_normal, exponential)))
