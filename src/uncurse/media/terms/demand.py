"""Slow movements of the baseline that spend's own pattern would otherwise be credited with."""

from dataclasses import replace

import numpy as np

from uncurse.media.data import Knowledge
from uncurse.media.terms.shapes import Tabulated, Waves
from uncurse.media.terms.term import Normal, Setting, Term

_SHORTEST_ABSENCE = 0.15
_LAUNCH = Normal(slab=1.5, base=0.7, local=True)
_FADING_TIMES = np.array([0.12, 0.35])


def budget_shapes(setting: Setting) -> list[Term]:
    """The trend and the season of spend itself, unshrunk.

    Budgets follow demand, so whatever shrinkage takes from the baseline along these two shapes
    would be credited to media. Steady channels count most: they have little else to go on.
    """
    market, seen = setting.market, setting.market.observed.any(axis=0)
    exposure = market.observed_exposure.sum(axis=0)[seen] / market.spans[seen, None]
    relative = exposure / exposure.mean(axis=0) - 1
    pressure = relative @ (1 / (relative.var(axis=0) + 0.04))
    columns = setting.columns(setting.earlier)[0, seen]
    ridge = 0.1 * np.eye(columns.shape[1])
    weights = np.linalg.solve(columns.T @ columns + ridge, columns.T @ pressure)
    parts = np.split(weights, np.cumsum([term.width for term in setting.earlier]))
    terms = []
    for term, part in zip(setting.earlier, parts, strict=False):
        values = term.shape.at(market)[0] @ part[:, None]
        if not isinstance(term.prior, Normal) or term.prior.base is None or values.std() < 1e-6:
            continue
        if isinstance(term.shape, Waves):
            terms.append(Term(term.part, replace(term.shape, mix=part[:, None] / values.std())))
        else:
            terms.append(Term(term.part, Tabulated.held(values / values.std())))
    return terms


def launches(setting: Setting) -> list[Term]:
    """A step in the level where a channel starts or stops for good. A business often changes other
    things at the same time, and the step alone cannot say which of them moved the outcome."""
    market = setting.market
    running, periods = market.observed_exposure > 0, np.arange(len(market.years))[:, None]
    begun = np.logical_or.accumulate(running, axis=1)
    live = begun & np.logical_or.accumulate(running[:, ::-1], axis=1)[:, ::-1]
    # A channel that runs in bursts is often dark for as long without having stopped.
    since = periods - np.maximum.accumulate(np.where(running, periods, 0), axis=1)
    longest_gap = (since * live).max(axis=(0, 1))
    known = [market.known.get(c, Knowledge()) for c in range(running.shape[2])]
    doubted = np.array([not each.planned for each in known], dtype=np.bool_)
    steps = []
    for after, dark in ((begun, ~begun), (begun & ~live, begun & ~live)):
        length = (dark & market.observed[..., None]).sum(axis=1).max(axis=0)
        lasting = length > np.maximum(2 * longest_gap, _SHORTEST_ABSENCE * market.per_year)
        steps.append(after[..., lasting & doubted & setting.assumed.confounding])
    values = np.unique(np.concatenate(steps, axis=2), axis=2).astype(np.float64)
    return [Term("trend", Tabulated(values, values[:, -1]), _LAUNCH)]


def unknown_past(setting: Setting) -> list[Term]:
    """Spend before the first period is a guess. Whatever that guess gets wrong fades as carryover
    does, and must not bend the curves."""
    market = setting.market
    if market.max_lag < 2:
        return []
    time = np.arange(len(market.years))[:, None] / market.max_lag
    fading = np.exp(-((time / _FADING_TIMES) ** 1.5))
    return [Term("trend", Tabulated.past(fading[None]), Normal(base=0.1, local=True))]
