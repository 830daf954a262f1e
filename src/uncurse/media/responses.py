"""Many draws' responses to one exposure, compiled."""

import numpy as np

from uncurse.media.compilation import entry
from uncurse.media.curves import add_tail, curve_of, effectiveness, respond
from uncurse.media.vectors import dot
from uncurse.stats.arrays import Floats


def responses(
    exposure: Floats,
    curves: Floats,
    drift: Floats,
    basis: Floats,
    amplitude: Floats,
    multiples: Floats,
    weights: Floats,
    rows: int,
    tail_start: int,
) -> tuple[Floats, Floats]:
    """Weighted totals at each multiple, and at the last, paths in time: none, 1 or per region."""
    draws, channels, regions = amplitude.shape
    length, periods = exposure.shape[2], weights.shape[1]
    totals = np.zeros((draws, channels, regions, len(multiples)))
    paths = np.zeros((draws, channels, max(rows, 1), periods if rows else 0))
    inputs = (exposure, curves, drift, basis, amplitude, multiples, weights)
    arrays = [np.array(each, np.float64, order="C") for each in inputs]
    arrays += map(np.zeros, (length - periods + 1, length, periods, periods, periods))
    arrays += [totals, paths]
    _respond(tail_start, *arrays)
    return totals, paths


@entry
def _respond(
    tail_start: int,
    exposure: Floats,
    curves: Floats,
    drift: Floats,
    basis: Floats,
    amplitude: Floats,
    multiples: Floats,
    weights: Floats,
    lag_weights: Floats,
    stock: Floats,
    response: Floats,
    effect: Floats,
    heights: Floats,
    totals: Floats,
    paths: Floats,
) -> None:
    draws, channels, regions = amplitude.shape
    for d in range(draws):
        for c in range(channels):
            if dot(amplitude[d, c], amplitude[d, c]) == 0.0:
                continue
            curve = curve_of(curves[d, c])
            effectiveness(drift[d, c], basis, heights)
            for g in range(regions):
                for m in range(multiples.size):
                    respond(
                        curve, multiples[m], exposure[c, g], m > 0, lag_weights, stock, response
                    )
                    add_tail(curve, response, tail_start, effect)
                    for t in range(effect.size):
                        effect[t] *= heights[t] * amplitude[d, c, g]
                    totals[d, c, g, m] = dot(effect, weights[g])
                path, weight = paths[d, c, g % paths.shape[2]], weights[g]
                for t in range(path.size):
                    path[t] += weight[t] * effect[t]
