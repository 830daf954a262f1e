"""Stand-ins for pruned trials, whose final scores were never seen.

A pruner keeps the trials that look best, by luck as well as merit. The survivors therefore crowd
together as if they had little noise, and the field that the winner beat seems small.
"""

import numpy as np
from scipy.special import ndtri

from uncurse.stats.arrays import Floats

_FEWEST_SURVIVORS = 5
_MOST_STAND_INS = 20_000


def pruned_scores(survivors: Floats, pruned: int) -> Floats:
    """The lower part of a normal field whose top is the survivors. Higher is better.

    Where the survivors differ by far more than noise, it lies too low to change anything.
    """
    count = len(survivors)
    if not pruned or count < _FEWEST_SURVIVORS:
        return np.empty(0)
    total = count + min(pruned, _MOST_STAND_INS)
    normal = -ndtri((np.arange(total) + 0.625) / (total + 0.25))
    # The worst survivors may only have run before the pruner began, and the best may stand apart.
    falling, top, bottom = np.sort(survivors)[::-1], max(1, count // 10), 3 * count // 4
    spread = (falling[top] - falling[bottom]) / (normal[top] - normal[bottom])
    return np.asarray(falling[bottom] + spread * (normal[count:] - normal[bottom]))
