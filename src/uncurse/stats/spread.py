"""What moves an estimate across a grid of specifications, and how stable a ranking is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError
from uncurse.stats.arrays import Floats, Ints

MOST_EXACT_CHOICES = 10
"""On an unbalanced grid with more choices, their orders are sampled instead of enumerated."""

_SAMPLED_ORDERS = 32
"""Each is also taken backward, so twice as many are averaged."""

_Explained = Callable[[frozenset[int]], Floats]


@dataclass(frozen=True)
class Spread:
    """Shares of each item's variance across specifications.

    An item's shares and interactions sum to 1, unless its estimate never moves: then all are 0.
    """

    shares: Floats
    """(choices, items)."""
    interactions: Floats
    """What no sum of separate effects explains, any Monte Carlo error included."""
    deviation: Floats
    """The standard deviation that is being shared out."""


@dataclass(frozen=True)
class RankStability:
    """How items rank across specifications, the highest estimate first."""

    rank_shares: Floats
    """(items, ranks): the share of specifications. Tied items divide their ranks equally."""
    same_order: float
    """The share of specifications that give the whole reference ranking."""
    same_top: float
    """The share in which the reference's first item is first."""


def spread_by_choice(estimates: Floats, choices: NDArray[Any]) -> Spread:
    """Share out the variance of `estimates` (specifications, items) among the choices.

    `choices` (specifications, choices) labels the option that each specification took. On a
    full grid a share is the choice's main effect. On an incomplete one the choices overlap, and
    a share is what the choice adds to an additive fit, averaged over the orders of entry (its
    Shapley value). One-dimensional estimates are one item.
    """
    values = _checked(estimates)
    deviation = values.std(axis=0)
    moves = deviation > 1e-12 * np.abs(values).max(axis=0)
    scaled = (values - values.mean(axis=0)) / np.where(moves, deviation, np.inf)
    codes = [np.unique(column, return_inverse=True)[1] for column in choices.T]
    varied = [choice for choice, code in enumerate(codes) if code.any()]
    shares = np.zeros((len(codes), values.shape[1]))
    if varied:
        shares[varied] = np.maximum(_shares(scaled, [codes[choice] for choice in varied]), 0)
    return Spread(shares, np.maximum(moves - shares.sum(axis=0), 0), deviation * moves)


def rank_stability(estimates: Floats, reference: Floats | None = None) -> RankStability:
    """Rank the items of (specifications, items) against `reference` scores, or their medians."""
    values = _checked(estimates)
    specifications, items = values.shape
    scores = np.median(values, axis=0) if reference is None else reference
    rank_shares = np.empty((items, items))
    same_order = np.ones(specifications, dtype=bool)
    for item in range(items):
        signs = np.sign(values - values[:, [item]])
        above, tied = (signs > 0).sum(axis=1), (signs == 0).sum(axis=1)
        edges = np.bincount(above, 1 / tied, items + 1)
        edges -= np.bincount(above + tied, 1 / tied, items + 1)
        rank_shares[item] = np.maximum(edges.cumsum()[:items], 0) / specifications
        same_order &= (signs == np.sign(scores - scores[item])).all(axis=1)
    return RankStability(
        rank_shares=rank_shares,
        same_order=float(same_order.mean()),
        same_top=float(rank_shares[scores == scores.max(), 0].sum()),
    )


def _checked(estimates: Floats) -> Floats:
    values = np.asarray(estimates, dtype=np.float64).reshape(len(estimates), -1)
    if not np.isfinite(values).all():
        row, item = np.argwhere(~np.isfinite(values))[0]
        raise InputError(f"Specification {row + 1} gives {values[row, item]} for item {item + 1}.")
    return values


def _shares(scaled: Floats, codes: list[Ints]) -> Floats:
    """Each choice's share of standardised estimates, from counts and sums per option alone.

    `scaled` is (specifications, items), and the result (choices, items). Where every pair of
    choices is balanced their indicators are orthogonal, and a share is the variance between its
    options' means. Otherwise a set S of choices explains R^2(S) = b' G^-1 b, with G the covariance
    of its indicators and b their covariance with the estimates.
    """
    size = len(scaled)
    counts = [np.bincount(code) for code in codes]
    # Covariances of the estimates with each option's indicator, scaled to a mean square of 1.
    moments = [
        np.column_stack([np.bincount(code, item) for item in scaled.T])
        / np.sqrt(size * count)[:, None]
        for code, count in zip(codes, counts, strict=True)
    ]

    def overlap(a: int, b: int) -> Floats:
        expected = np.outer(counts[a], counts[b])
        together = np.bincount(codes[a] * len(counts[b]) + codes[b], minlength=expected.size)
        return np.asarray((together.reshape(expected.shape) - expected / size) / np.sqrt(expected))

    every = range(len(codes))
    if all(np.abs(overlap(a, b)).max() < 1e-12 for a, b in combinations(every, 2)):
        return np.array([(moment**2).sum(axis=0) for moment in moments])

    gram = np.block([[overlap(a, b) for b in every] for a in every])
    stacked = np.vstack(moments)
    owner = np.repeat(every, [len(count) for count in counts])

    @cache
    def explained(chosen: frozenset[int]) -> Floats:
        used = np.flatnonzero(np.isin(owner, list(chosen)))
        # The indicators are collinear; a trace of ridge picks the least-norm solution.
        normal = gram[np.ix_(used, used)] + 1e-11 * np.eye(len(used))
        return np.asarray((np.linalg.solve(normal, stacked[used]) * stacked[used]).sum(axis=0))

    average = _over_all_orders if len(codes) <= MOST_EXACT_CHOICES else _over_sampled_orders
    return average(explained, len(codes))


def _over_all_orders(explained: _Explained, choices: int) -> Floats:
    """Shapley values, which for R^2 are known as the LMG decomposition. With K choices,

    share_j = sum over S without j of (R^2(S + j) - R^2(S)) / (K C(K - 1, |S|)).
    """
    shares = np.zeros((choices, len(explained(frozenset()))))
    for size in range(choices):
        weight = 1 / (choices * comb(choices - 1, size))
        for before in map(frozenset, combinations(range(choices), size)):
            for choice in set(range(choices)) - before:
                shares[choice] += weight * (explained(before | {choice}) - explained(before))
    return shares


def _over_sampled_orders(explained: _Explained, choices: int) -> Floats:
    """Each order is also taken backward, which makes overlaps between pairs come out exactly."""
    rng = np.random.default_rng(0)
    shares = np.zeros((choices, len(explained(frozenset()))))
    for _ in range(_SAMPLED_ORDERS):
        forward = rng.permutation(choices).tolist()
        for order in (forward, forward[::-1]):
            totals = [explained(frozenset(order[:size])) for size in range(choices + 1)]
            shares[order] += np.diff(totals, axis=0)
    return shares / (2 * _SAMPLED_ORDERS)
