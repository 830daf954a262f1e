"""What a measurement would add to the split of a budget, before it is made.

This is the expected value of sample information: the best split for each result that the
measurement might give, averaged over those results, less the best split today. The curves' means
given a result come from regressing them on it (Strong, Oakley, Brennan and Breeze, 2015).
"""

import numpy as np
from scipy.special import ndtri

from uncurse.stats.arrays import Floats

_RESULTS = 32
_ERRORS = 8


def worth_of_measuring(changes: Floats, curves: Floats, measured: Floats, error: float) -> float:
    """`changes` (items, points) are changes in spend, which must add up to 0 over the items.

    `curves` (draws, items, points) is the outcome at each, and `measured` (draws,) what would be
    measured without its normal `error`.
    """
    centred, mean = measured - measured.mean(), curves.mean(axis=0)
    slopes = np.tensordot(centred, curves, 1) / len(centred) / (centred.var() + error**2)
    noise = ndtri((np.arange(_ERRORS) + 0.5) / _ERRORS)
    results = np.sort(np.add.outer(centred, error * noise / noise.std()), axis=None)
    typical = np.array([part.mean() for part in np.array_split(results, _RESULTS)])
    best = best_values(changes, mean + np.multiply.outer(np.append(typical, 0), slopes))
    return max(float(best[:-1].mean() - best[-1]), 0.0)


def best_values(changes: Floats, curves: Floats) -> Floats:
    """(cases,): the most that each case's curves give on their concave hulls, by duality.

    It is the least, over prices, of the sum of each item's best outcome net of that price.
    """
    slopes = np.diff(curves) / np.diff(changes)
    cheap, dear = slopes.min(axis=(1, 2)), slopes.max(axis=(1, 2))
    for _ in range(30):
        price = (cheap + dear) / 2
        net = curves - price[:, None, None] * changes
        overspent = changes[np.arange(len(changes)), net.argmax(axis=2)].sum(axis=1) > 0
        cheap, dear = np.where(overspent, price, cheap), np.where(overspent, dear, price)
    return np.asarray(net.max(axis=2).sum(axis=1))
