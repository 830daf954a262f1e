"""Learn the curve moves' proposals from the draws so far."""

import numpy as np

from uncurse.media.curves import CARRYOVERS, SATURATIONS
from uncurse.media.sampler.state import Layout, Proposals
from uncurse.stats.arrays import Floats

_FORMS = max(len(CARRYOVERS), len(SATURATIONS))
_FEWEST_VISITS = 30
_INFLATION = 1.25
_ARCHIVED = 64


def prior_proposals(channels: int, moves: int) -> Proposals:
    slots = (channels, 2, _FORMS + 1)
    root = np.tile([1.0, 0.0, 1.0], (*slots, 1))
    pinned = np.ones(2, dtype=np.int64)
    coupling, each = np.full(channels, 0.7), np.full(channels, moves)
    archive = np.tile(np.random.default_rng(0).normal(size=(2, _ARCHIVED)), (*slots, 1, 1))
    return Proposals(np.zeros((*slots, 2)), root, archive, coupling, each, pinned, caution=1.0)


def tuned(proposals: Proposals, layout: Layout, draws: Floats) -> Proposals:
    """A form that the draws hardly visited keeps the proposal that it had."""
    x, y = np.moveaxis(layout.view(draws, "coordinates"), (0, -1), (-1, 0))
    visited = layout.view(draws, "forms").transpose(1, 2, 0)[:, :, None] == np.arange(
        _FORMS + 1
    ).reshape(-1, 1)
    visits = visited.sum(axis=-1)
    moments = visited @ np.stack([x, y, x * x, x * y, y * y], axis=-1)
    mean_x, mean_y, xx, xy, yy = np.moveaxis(moments, -1, 0) / np.maximum(visits, 1)
    # Few visits understate the spread and overstate the correlation.
    doubt = 10.0 / np.maximum(visits, 1)
    variance_x, variance_y = (
        _INFLATION * (1 + doubt) * (square - mean * mean) + 0.01 * doubt + 1e-8
        for square, mean in ((xx, mean_x), (yy, mean_y))
    )
    first = np.sqrt(variance_x)
    cross = _INFLATION * (xy - mean_x * mean_y) / first
    root = np.stack([first, cross, np.sqrt(variance_y - cross * cross)], axis=-1)
    spaced = np.arange(_ARCHIVED) * visits[..., None] // _ARCHIVED
    picks = np.take_along_axis(np.argsort(~visited, axis=-1, kind="stable"), spaced, axis=-1)
    along, across = (
        np.take_along_axis(values[:, :, None], picks, axis=-1) - mean[..., None]
        for values, mean in ((x, mean_x), (y, mean_y))
    )
    along /= root[..., :1]
    archive = np.stack([along, (across - root[..., 1:2] * along) / root[..., 2:]], axis=-2)
    enough = (visits >= _FEWEST_VISITS)[..., None]
    signal = layout.view(draws, "signal")
    return proposals._replace(
        mean=np.ascontiguousarray(np.where(enough, np.stack([mean_x, mean_y], -1), proposals.mean)),
        root=np.ascontiguousarray(np.where(enough, root, proposals.root)),
        archive=np.ascontiguousarray(np.where(enough[..., None], archive, proposals.archive)),
        coupling=(signal / (signal + 2.0)).mean(axis=0),
    )
