"""Demand that is in no column, and that spend may follow."""

from dataclasses import replace

import numpy as np

from uncurse.media.terms.shapes import Tabulated, Waves, standardised
from uncurse.media.terms.term import Normal, Setting, Term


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


def followed_demand(setting: Setting) -> list[Term]:
    """An experiment tells a channel's effect from the demand that its spend follows. Without this
    term for that demand, a biased history would outvote the test or bend the curve to suit it."""
    market = setting.market
    tested = sorted({c for test in market.tests if test.heeded for c in test.channels})
    followed = standardised(market.exposure[:, market.max_lag :, tested], market)
    return [Term("hidden demand", Tabulated.past(followed), Normal(1.0, 0.03, local=True))]
