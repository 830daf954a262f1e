"""A fitted model as a plain regression, for questions that come after the fit.

Near the posterior mean the model is linear with normal errors. Whitening by the covariance of the
errors and of every term that is not in question leaves independent rows of about unit variance.
"""

import numpy as np

from uncurse.media.data import Market
from uncurse.media.fitted import Errors, FittedModel
from uncurse.media.model import ERROR_VARIANCES
from uncurse.media.terms.term import Normal
from uncurse.stats.arrays import Bools, Floats

_MEDIA_WIDTH = 0.7
"""How far a channel's effect may stray from its posterior mean, as a share of it."""


def whitened(
    fitted: FittedModel, market: Market, series: Floats, blend: Floats, media: Floats, free: Bools
) -> Floats:
    """(observed rows, k), from `series` (regions, periods, k), which is relative to the levels.

    `series @ blend` must be the errors plus the `free` columns of the design; it shows which
    periods are spikes. Those columns, and the `media` (regions, periods, channels) in the same
    units, are integrated out.
    """
    design, errors, regions = fitted.design, fitted.errors, len(series)
    priors = [term.prior for term in design.terms for _ in range(term.width)]
    wide = [isinstance(prior, Normal) and prior.base is None for prior in priors]
    learnt = np.sqrt((fitted.coefficients**2).mean(axis=0))
    freedom = np.maximum(learnt, 2 * np.nanstd(market.relative_outcome) * np.array(wide))
    others = np.concatenate(
        [(design.columns(market) * freedom)[..., free], media * _MEDIA_WIDTH], 2
    )
    heights = np.exp(errors.power.mean() * design.log_height(market))
    variances = (errors.sigma**2).mean(axis=0)
    out = np.zeros(series.shape)
    for g, seen in enumerate(market.observed):
        noise = heights * np.sqrt(variances[g] + variances[-1] * (regions > 1))
        own, rest = (_innovations(each[g], seen, errors, noise) for each in (series, others))
        steadiness = _steadiness(_given(rest, own @ blend[:, None], 1.0), errors)
        out[g, seen] = _given(rest * steadiness, own * steadiness, 0.5)
    if regions > 1:
        _remove_shared_shock(out, market.observed, blend)
    return out[market.observed]


def _innovations(values: Floats, seen: Bools, errors: Errors, noise: Floats) -> Floats:
    """The observed rows, less what the last period foretells. After a gap, errors start afresh."""
    rho = errors.rho[:, 0].mean()
    follows = np.r_[False, seen[:-1]][:, None]
    known = np.nan_to_num(values)
    fresh = np.sqrt(1 - rho**2) * known
    innovations = np.where(follows, known - rho * np.roll(known, 1, axis=0), fresh)
    return np.asarray((innovations / noise[:, None])[seen])


def _given(others: Floats, values: Floats, power: float) -> Floats:
    """Multiply by (I + others others') to the minus `power`: 1 gives residuals, a half whitens."""
    directions, sizes, _ = np.linalg.svd(others, full_matrices=False)
    taken = 1 - (1 + sizes**2) ** -power
    return np.asarray(values - directions @ (taken[:, None] * (directions.T @ values)))


def _steadiness(innovations: Floats, errors: Errors) -> Floats:
    """The root of each period's expected precision, so that a spike counts as little as it did."""
    variances = np.array(ERROR_VARIANCES)
    odds = np.log(errors.chances.mean(0)) - 0.5 * (np.log(variances) + innovations**2 / variances)
    weights = np.exp(odds - odds.max(axis=1, keepdims=True))
    return np.asarray(np.sqrt(weights @ (1 / variances) / weights.sum(axis=1))[:, None])


def _remove_shared_shock(rows: Floats, seen: Bools, blend: Floats) -> None:
    """Regions err together, so what they all show in one period says less than it seems to."""
    errors, counts = rows @ blend, seen.sum(axis=0)
    squares = (errors**2).sum()
    products = (errors.sum(axis=0) ** 2).sum() - squares
    pairs = max((counts * (counts - 1)).sum(), 1)
    correlation = np.clip(products / pairs / (squares / counts.sum()), 0, 0.99)
    kept = (1 + counts * correlation / (1 - correlation)) ** -0.5
    rows -= ((1 - kept) / np.maximum(counts, 1))[:, None] * rows.sum(axis=0)
