"""Simulated businesses as markets."""

import numpy as np

from uncurse.media.market import Market, with_history


def market_of(business, max_lag=24):
    arrays = [business.outcome, business.spend, business.controls, business.candidates]
    outcome, spend, controls, candidates = (
        a[None] if business.outcome.ndim == 1 else a for a in arrays
    )
    periods = outcome.shape[1]
    return Market(
        step="week",
        outcome=outcome,
        exposure=with_history(spend, spend[:, :0], max_lag),
        spend=spend,
        controls=controls,
        candidates=candidates,
        candidate_source=np.arange(candidates.shape[2]),
        holidays=np.zeros((periods, 0)),
        window=np.ones(periods, bool),
    )
