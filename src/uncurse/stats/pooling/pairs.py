"""Differences between every two rows of a group, once they are pooled."""

from typing import NamedTuple

import numpy as np

from uncurse.stats.arrays import Floats, Ints


class Pairs(NamedTuple):
    first: Ints
    second: Ints
    sd: Floats
    """The posterior deviation of the difference."""
    chance_greater: Floats
    chance_less: Floats


def pair_count(group: Ints) -> int:
    sizes = np.bincount(group)
    return int((sizes * (sizes - 1) // 2).sum())


def pairs_within(rows: Ints, draws: Floats) -> Pairs:
    """For `rows` of shape (groups, size) and their draws, of shape (count, groups, size)."""
    count, _, size = draws.shape
    values = np.moveaxis(draws, 0, 2).copy()
    first, second = np.triu_indices(size, 1)
    bits = (np.packbits(values[:, [at]] > values, axis=2) for at in range(size))
    greater = np.stack([np.bitwise_count(row).sum(axis=2) for row in bits], axis=1) / count
    values -= values.mean(axis=2, keepdims=True)
    covariance = values @ values.mT / count
    variance = covariance[:, first, first] + covariance[:, second, second]
    sd = np.sqrt(np.maximum(variance - 2 * covariance[:, first, second], 0))
    chances = greater[:, first, second], greater[:, second, first]
    figures = (part.ravel() for part in (sd, *chances))
    return Pairs(rows[:, first].ravel(), rows[:, second].ravel(), *figures)


def in_order(parts: list[Pairs]) -> Pairs:
    """All the parts' pairs, by their first row and then their second."""
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return Pairs(*(column[order] for column in columns))
