"""The learnt population, on the input's scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from uncurse.jobs.rank.cells import Cells
from uncurse.stats.arrays import Floats
from uncurse.stats.pooling import Posterior
from uncurse.stats.pooling.likelihoods import Counts
from uncurse.stats.pooling.ranking import batches

_MOST_ROWS = 5000
_BINS = 30


@dataclass(frozen=True)
class Description:
    histogram: pd.DataFrame
    """Shares of the raw and of the true values; with groups, about each group's average."""
    spread: Floats
    """By row, the deviation of the true values about their centres."""
    facts: dict[str, Any]


def describe(cells: Cells, posterior: Posterior, rng: np.random.Generator) -> Description:
    learnt, centre = posterior.learnt, posterior.centre()
    # In groups, a control is pooled with its variants.
    competing = cells.likelihood.informative if cells.grouped else cells.competing
    rows = np.flatnonzero(competing)
    if len(rows) > _MOST_ROWS:
        # Whole groups at random, and rows at random within the last.
        turn = rng.permutation(cells.group.max() + 1)[cells.group[rows]] + rng.random(len(rows))
        rows = rows[np.argpartition(turn, _MOST_ROWS)[:_MOST_ROWS]]
    count, raw = min(10_000 // len(rows), 1000), cells.raw
    if cells.grouped:
        group = np.unique(cells.group[rows], return_inverse=True)[1]
        parts = [posterior.draw(rows[batch], count, rng) for batch in batches(group, _MOST_ROWS)]
        true = np.concatenate([(part - part.mean(axis=2, keepdims=True)).ravel() for part in parts])
        raw = raw - cells.group_mean(np.where(competing, raw, 0), competing)
    else:
        true = posterior.draw(rows[None], count, rng)
    if (
        learnt.group_spreads is None
        and not cells.grouped
        and list(learnt.families) != ["normal"]
        and len(rows) > 1
    ):
        # A population with rare outliers has a far larger deviation than most samples from it.
        spread = np.full(len(centre), (true - centre[rows]).std(axis=2, ddof=1).mean())
    else:
        spreads = np.full(cells.group.max() + 1, learnt.spread[1])
        spread = (spreads if learnt.group_spreads is None else learnt.group_spreads)[cells.group]
        if isinstance(posterior.likelihood, Counts):
            spread *= centre * (1 - centre)
    if not learnt.families:
        spread[:] = np.inf
    facts = {
        "weights": learnt.families,
        "centre": float(centre[competing].mean()),
        "spread": float(spread[competing].mean()),
        "precision_trend": learnt.trend,
        "precision_power": learnt.power,
    }
    histogram = _histogram(raw[competing], true.ravel())
    return Description(histogram, spread, facts)


def _histogram(raw: Floats, true: Floats) -> pd.DataFrame:
    """The bins leave out the wildest values, which would squeeze the rest into one."""
    raw, true = np.sort(raw), np.sort(true)
    low = min(raw[len(raw) // 1000], true[len(true) // 200])
    high = max(raw[-1 - len(raw) // 1000], true[-1 - len(true) // 200])
    margin = max(0.02 * (high - low), 1e-9 * abs(high)) or 1.0
    edges = np.linspace(low - margin, high + margin, _BINS + 1)
    shares = {
        name: np.diff(np.searchsorted(values, edges)) / len(values)
        for name, values in (("raw", raw), ("estimate", true))
    }
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:], **shares})
