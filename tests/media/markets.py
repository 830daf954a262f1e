"""Simulated businesses as markets."""

from dataclasses import replace

import numpy as np

from uncurse.media.data import Market, with_history
from uncurse.media.synthetic.business import simulate_business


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


def correlated_market():
    """80 weeks with strongly autocorrelated errors, and a dummy of its own for week 30."""
    market = market_of(simulate_business(1, periods=80, channels=3))
    drift = np.convolve(np.random.default_rng(0).normal(size=80), 0.8 ** np.arange(80))[:80]
    once = (np.arange(80) == 30)[None, :, None]
    return replace(
        market,
        outcome=market.outcome * (1 + 0.07 * drift),
        controls=np.concatenate([market.controls, once], axis=2),
    )
