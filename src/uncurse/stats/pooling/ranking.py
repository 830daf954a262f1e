"""Who is best: chances, rank intervals and losses, from joint draws of the true values.

Of draws shaped (count, groups, size), a row's chance of being best is the share in which it leads
its group, and its expected loss the mean of (best - own).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.intervals import tails
from uncurse.stats.pooling.likelihoods import Counts
from uncurse.stats.pooling.pairs import Pairs, in_order, pairs_within
from uncurse.stats.pooling.posterior import Hierarchy, Posterior, RowSummary
from uncurse.stats.pooling.widened import Widened
from uncurse.stats.student import critical_value

LARGEST_DRAWN = 500
"""In a larger group only the contenders are drawn often, unless all pairs are wanted."""
CONTENDERS, _FEWEST = 300, 30
_BUDGET = 20_000_000
"""Rows times draws in all."""
_AT_ONCE = 200_000
_MIXED_ROUNDS = 4
_FAR = 8
_NORMAL_COUNT = 50


class Ranking(NamedTuple):
    """By row, within its group. Rank 1 is the best."""

    chance_best: Floats
    rank_low: Floats
    rank_high: Floats
    expected_loss: Floats
    lift_low: Floats
    """The interval for the difference from the group's control; empty without one."""
    lift_high: Floats
    chance_beats_control: Floats
    relative_low: Floats
    """The interval for the lift as a share of the control."""
    relative_high: Floats


def batches(group: Ints, most: int) -> Iterator[Ints]:
    """The rows of equally large groups, shaped (groups, size), about `most` rows at a time."""
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        alike, step = starts[sizes == size], max(most // size, 1)
        for at in range(0, len(alike), step):
            yield order[alike[at : at + step, None] + np.arange(size)]


def _affordable(draws: int, rows: int) -> int:
    """As many of the wanted draws as a large input allows."""
    return min(draws, max(_BUDGET // rows, 100))


def rank_rows(
    posterior: Posterior,
    summary: RowSummary,
    group: Ints,
    *,
    sign: int,
    level: float,
    draws: int,
    rng: np.random.Generator,
    control: Ints | None = None,
    compare: bool = False,
) -> tuple[Ranking, Pairs | None]:
    """Rank within each group. `sign` is -1 if lower is better; `control` is each row's control.

    `compare` asks for all pairs too, from the same draws.
    """
    pairs = []
    result = np.empty((4 if control is None else len(Ranking._fields), len(group)))
    sizes, largest = np.bincount(group), len(group) if compare else LARGEST_DRAWN
    count = _affordable(draws, int(np.where(sizes > largest, CONTENDERS, sizes).sum()))
    for rows in batches(group, _AT_ONCE // count):
        if rows.shape[1] > largest:
            result[:4, rows[0]] = _rank_crowd(posterior, summary, rows[0], sign, level, count, rng)
            if control is not None:
                result[4:, rows[0]] = normal_lifts(summary, rows[0], control, sign, level)
            continue
        values = posterior.draw(rows, count, rng)
        result[:4, rows] = _rank_draws(sign * values, level)
        if compare:
            pairs.append(pairs_within(rows, values))
        if control is not None:
            place = (rows == control[rows]).argmax(axis=1)
            base = values[:, np.arange(len(rows)), place][:, :, None]
            lift = values - base
            result[4:6, rows] = central(lift, level)
            result[6, rows] = (sign * lift > 0).mean(axis=0)
            result[7:, rows] = central(lift / np.where(base, base, np.nan), level)
    if control is not None and has_normal_lifts(posterior):
        result[4:] = normal_lifts(summary, np.arange(len(group)), control, sign, level)
        if len(group) == 2:
            variant = 1 - control[0]
            result[0, [variant, control[0]]] = result[6, variant], 1 - result[6, variant]
    lacking = [np.empty(0)] * (len(Ranking._fields) - len(result))
    ranking = Ranking(*_equal_for_twins(result, summary, group, control), *lacking)
    return ranking, in_order(pairs) if compare else None


def places(score: Floats, chance_best: Floats, group: Ints, level: float) -> tuple[Floats, Bools]:
    """Each row's rank by score, and whether it is in the smallest set likely to hold the best."""
    rank, may_be_best = np.empty(len(group)), np.empty(len(group), dtype=bool)
    for rows in batches(group, _AT_ONCE):
        rank[rows] = 1 + _strictly_below(-score[rows])
        ordered = -np.sort(-chance_best[rows], axis=1)
        needed = (np.cumsum(ordered, axis=1)[:, :-1] < level - 1e-12).sum(axis=1, keepdims=True)
        may_be_best[rows] = chance_best[rows] >= np.take_along_axis(ordered, needed, axis=1)
    return rank, may_be_best


def _strictly_below(values: Floats) -> Floats:
    """How many values along the last axis are smaller than each."""
    order = np.argsort(values, axis=-1)
    fresh = np.diff(np.take_along_axis(values, order, axis=-1), prepend=np.nan) != 0
    below = np.empty_like(values)
    first = np.maximum.accumulate(fresh * np.arange(values.shape[-1]), axis=-1)
    np.put_along_axis(below, order, first, axis=-1)
    return below


def central(values: Floats, level: float) -> Floats:
    """The ends of a central interval along the first axis."""
    ordered = np.sort(np.moveaxis(values, 0, -1), axis=-1)
    tail = max(int((len(values) + 1) * (1 - level) / 2 + 1e-9) - 1, 0)
    return np.stack([ordered[..., tail], ordered[..., -1 - tail]])


def _rank_draws(values: Floats, level: float) -> Floats:
    count, groups, size = values.shape
    order = np.argsort(-values, axis=2)
    best = np.take_along_axis(values, order[:, :, :1], axis=2)
    cells = (order + size * np.arange(groups)[:, None]) * size + np.arange(size)
    tally = np.bincount(cells.ravel(), minlength=groups * size**2).reshape(groups, size, size)
    below = np.cumsum(tally, axis=2) / count
    low = 1 + (below <= (1 - level) / 2).sum(axis=2)
    high = 1 + (below < (1 + level) / 2).sum(axis=2)
    leads = values == best
    if leads.sum() == count * groups:
        chance = tally[:, :, 0] / count
    else:
        # Exactly equal values share the lead, and could stand in any order among themselves.
        chance = (leads / leads.sum(axis=2, keepdims=True)).mean(axis=0)
        low = 1 + central(_strictly_below(-values), level)[0]
        high = size - central(_strictly_below(values), level)[0]
    return np.stack([chance, low, high, best.mean(axis=0) - values.mean(axis=0)])


def _rank_crowd(
    posterior: Posterior,
    summary: RowSummary,
    rows: Ints,
    sign: int,
    level: float,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """A few draws of everyone place the crowd; many draws of the contenders settle the top."""
    rounds = _MIXED_ROUNDS * int(np.clip(100_000 // len(rows), 1, 25))
    everyone = sign * posterior.draw(rows[None], rounds, rng)[:, 0]
    winning = sign * np.median(everyone.max(axis=1), keepdims=True)
    near, beyond = _within_reach(posterior, summary, rows, winning, sign), np.zeros(len(rows))
    beyond[near] = posterior.chance_beyond(winning[0], sign, rows[near])
    mean = sign * summary.estimate[rows]
    # Rounding in its draws must not put an exact row ahead of itself.
    np.copyto(everyone, mean, where=summary.sd[rows] == 0)
    tops = _contenders(beyond, mean)
    ends = np.sort(sign * np.stack([summary.low[rows], summary.high[rows]]), axis=0)[::-1]
    ranks = _ranks_in_crowd(everyone, ends, mean, level)

    crowd = np.delete(everyone, tops, axis=1)
    values = sign * posterior.draw(rows[tops][None], count, rng)[:, 0]
    some = values[:: max(count // 500, 1)]
    drawn = central(1 + _strictly_below(-some), level)
    # Above the crowd, where ranks are small whole numbers, the contenders' draws give them.
    clear = ends[:, tops] > np.partition(crowd, -rounds // 4, axis=None)[-rounds // 4]
    ranks[:, tops] = np.where(clear, drawn, ranks[:, tops])
    rival = _best_of_crowd(crowd, count, rng)
    top = values.max(axis=1)
    wins = np.bincount(values.argmax(axis=1)[top >= rival], minlength=len(tops)) / count
    beyond += 1e-300
    beyond[tops] = 0
    chance = beyond / beyond.sum() * np.mean(top < rival)
    chance[tops] = wins
    highest = np.maximum(top, rival).mean()
    loss = np.maximum(highest - mean, 0)
    loss[tops] = highest - values.mean(axis=0)
    return np.vstack([chance, ranks[0], np.maximum(*ranks), loss])


def _within_reach(
    posterior: Posterior, summary: RowSummary, rows: Ints, winning: Floats, sign: int
) -> Bools:
    """False where both a row's own data and its posterior fall far short of the winning value."""
    likelihood = posterior.likelihood.take(rows)
    own, variance = likelihood.approximate()
    by_data = sign * (likelihood.working(winning) - own) <= _FAR * np.sqrt(variance)
    by_posterior = sign * (winning - summary.estimate[rows]) <= _FAR * summary.sd[rows]
    return np.asarray(by_data | by_posterior)


def _contenders(beyond: Floats, mean: Floats) -> Ints:
    """The rows that hold nearly all the chance of a winning value, and those expected on top."""
    likely = np.argpartition(-beyond, CONTENDERS)[:CONTENDERS]
    likely = likely[np.argsort(-beyond[likely])]
    needed = np.searchsorted(np.cumsum(beyond[likely]), 0.999 * beyond.sum()) + 1
    return np.union1d(likely[: max(needed, _FEWEST)], np.argpartition(-mean, _FEWEST)[:_FEWEST])


def _ranks_in_crowd(everyone: Floats, ends: Floats, mean: Floats, level: float) -> Floats:
    """Count the other rows above each end of a row's interval, and allow for that count's noise."""
    rounds, size = everyone.shape
    ordered = np.sort(everyone, axis=1)
    pooled = np.sort(ordered, axis=None)
    ahead = np.stack([_above(pooled, values) for values in (*ends, mean)]) / rounds
    ahead[:2] -= np.array(tails(level))[:, None] * (ends[0] > ends[1])
    ahead[2] -= 0.5 * (ends[0] > ends[1])
    middle = np.clip(ahead[2], ahead[0], ahead[1])
    knots = np.rint(size * rounds * np.sin(np.linspace(0, np.pi / 2, 200)) ** 2).astype(np.int64)
    heights = pooled[np.minimum(knots, len(pooled) - 1)]
    counts = size - np.stack([np.searchsorted(each, heights, side="right") for each in ordered])
    usual = counts.mean(axis=0)
    # Beyond the binomial's variance the rounds differ by their centre, which moves the row too.
    variance = np.minimum(counts.var(axis=0, ddof=1), usual * (1 - usual / size))
    noise = critical_value(1 - level) * np.sqrt(np.interp(ahead[:2], usual[::-1], variance[::-1]))
    reach = np.hypot(ahead[:2] - middle, noise)
    return np.asarray(np.clip(np.rint(1 + middle + [[-1], [1]] * reach), 1, size))


def _best_of_crowd(crowd: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Many draws of the crowd's best from few: the highest of a random share of mixed rounds.

    Draws come in the order of their populations, so only neighbouring rounds are mixed.
    """
    falling = -np.sort(-crowd.reshape(-1, _MIXED_ROUNDS * crowd.shape[1]), axis=1)
    place = np.minimum(rng.geometric(1 / _MIXED_ROUNDS, count), falling.shape[1]) - 1
    return np.asarray(falling[np.arange(count) * len(falling) // count, place])


def _above(ordered: Floats, values: Floats) -> Floats:
    """How many of `ordered` exceed each value. The search is far quicker for sorted values."""
    order, above = np.argsort(values), np.empty(len(values))
    above[order] = len(ordered) - np.searchsorted(ordered, values[order], side="right")
    return above


def has_normal_lifts(posterior: Posterior) -> bool:
    """Whether rows are independent and bell-shaped, so that lifts need no draws."""
    rows = posterior.likelihood
    if posterior.learnt.families or not isinstance(posterior, Hierarchy | Widened):
        return False
    return not isinstance(rows, Counts) or bool(
        np.minimum(rows.successes, rows.trials - rows.successes).min() >= _NORMAL_COUNT
    )


def normal_lifts(summary: RowSummary, rows: Ints, control: Ints, sign: int, level: float) -> Floats:
    """The last five fields of a `Ranking`. The ratio's ends r solve Fieller's equation,
    (value - r base)^2 = z^2 (sd^2 + r^2 base_sd^2), and exist only if the base is clear of zero.
    """
    base, base_sd = summary.estimate[control[rows]], summary.sd[control[rows]]
    value, own_sd, other = summary.estimate[rows], summary.sd[rows], rows != control[rows]
    lift, sd = value - base, np.hypot(own_sd, base_sd) * other + 1e-300
    z = critical_value(1 - level)
    ends = z * np.array([[-1], [1]])
    leading = base**2 - (z * base_sd) ** 2
    leading = np.where(leading > 0, leading, np.nan)
    ratio = (value * base + ends * np.sqrt((value * base_sd) ** 2 + own_sd**2 * leading)) / leading
    return np.vstack([lift + ends * sd * other, ndtr(sign * lift / sd), (ratio - 1) * other])


def _equal_for_twins(
    result: Floats, summary: RowSummary, group: Ints, control: Ints | None
) -> Floats:
    """Rows with the same posterior get the same answers, whatever the draws happened to do."""
    order = np.argsort(summary.estimate)
    same = np.diff(summary.estimate[order]) <= 1e-10 * summary.sd[order[1:]]
    if not same.any():
        return result
    value = np.empty(len(order), dtype=np.int64)
    value[order] = np.cumsum(np.append(0, ~same))
    kind = 2 * group + (0 if control is None else control == np.arange(len(group)))
    order = np.lexsort((summary.sd, kind, value))
    same = (np.diff(value[order]) == 0) & (np.diff(kind[order]) == 0)
    same &= np.diff(summary.sd[order]) <= 1e-10 * summary.sd[order[1:]]
    value[order] = np.cumsum(np.append(0, ~same))
    result = np.stack([(np.bincount(value, part) / np.bincount(value))[value] for part in result])
    result[1:3] = np.round(result[1:3])
    return result
