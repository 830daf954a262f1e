"""Spread a budget over items and periods, to maximise a smooth value that ties periods together.

The method is the spectral projected gradient of Birgin, Martinez and Raydan (2000). It finds a
local optimum, which is the best one if the value is concave.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uncurse.stats.arrays import Floats

_MOST_STEPS, _MEMORY = 60, 5
_TOLERANCE = 1e-5
_BISECTIONS = 48


@dataclass(frozen=True)
class Limits:
    floors: Floats
    """(items, periods)"""
    caps: Floats
    low: Floats
    """(items,): on each item's sum over the periods."""
    high: Floats
    total: tuple[float, float]

    def nearest(self, wanted: Floats, sizes: Floats) -> Floats:
        """The allowed schedule that minimises sum((x - wanted)^2 / sizes), with `sizes` (items,).

        It is clip(wanted - price x sizes, floors, caps), where the items share one price, but for
        those that it would push past their own limits.
        """
        edges = np.sort(np.hstack([wanted - self.caps, wanted - self.floors]) / sizes[:, None])

        def at(prices: Floats) -> Floats:
            return np.asarray(np.clip(wanted - (prices * sizes)[:, None], self.floors, self.caps))

        def price_of(amounts: Floats) -> Floats:
            """Each item's sum falls with the price, and is straight between its edges."""
            rows, left = np.arange(len(edges)), np.zeros(len(edges), np.int64)
            right = np.full(len(edges), edges.shape[1] - 1)
            for _ in range(edges.shape[1].bit_length()):
                middle = (left + right) // 2
                above = at(edges[rows, middle]).sum(axis=1) >= amounts
                left, right = np.where(above, middle, left), np.where(above, right, middle)
            cheap, dear = edges[rows, left], edges[rows, right]
            more, less = at(cheap).sum(axis=1), at(dear).sum(axis=1)
            part = np.divide(more - amounts, more - less, out=0 * more, where=more > less)
            return np.asarray(cheap + part.clip(0, 1) * (dear - cheap))

        least, most = price_of(self.high), price_of(self.low)
        free = at(np.clip(0.0, least, most))
        total = float(np.clip(free.sum(), *self.total))
        if total == free.sum():
            return free
        cheap, dear = float(least.min()), float(most.max())
        for _ in range(_BISECTIONS):
            price = (cheap + dear) / 2
            found = at(np.clip(price, least, most))
            cheap, dear = (price, dear) if found.sum() > total else (cheap, price)
        return found


def best_schedule(
    value: Callable[[Floats], tuple[float, Floats]], start: Floats, limits: Limits
) -> tuple[Floats, float]:
    """The schedule (items, periods) and its value. `value` gives that and its gradient."""
    sizes = limits.caps.mean(axis=1) + 1e-9 * limits.caps.mean()
    current = limits.nearest(start, sizes)
    height, slopes = value(current)
    best, recent = (current, height), [height]
    step = first_step = 1 / (np.abs(slopes).max() or 1.0)
    for _ in range(_MOST_STEPS):
        move = limits.nearest(current + step * sizes[:, None] * slopes, sizes) - current
        promised = float((slopes * move).sum())
        if promised <= _TOLERANCE * abs((slopes * current).sum()) * min(step / first_step, 1):
            break
        for _ in range(8):
            height, next_slopes = value(current + move)
            if height >= min(recent[-_MEMORY:]) + 1e-4 * promised:
                break
            move, promised = move / 3, promised / 3
        else:
            break
        curvature = float((move * (slopes - next_slopes)).sum())
        length = float((move**2 / sizes[:, None]).sum())
        step = length / max(curvature, length / (1000 * first_step))
        current, slopes = current + move, next_slopes
        recent.append(height)
        best = (current, height) if height > best[1] else best
    return best
