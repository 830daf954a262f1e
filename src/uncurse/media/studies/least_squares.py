"""The common practice: fit many least-squares media mix models, and report the one that fits best.

Every try has the controls, the holidays and a yearly season. It draws a geometric carryover and a
Hill curve for each channel, a subset of the candidates, and a polynomial trend of degree 1 to 3.
The analyst discards tries with more negative ROIs than the fewest seen, and crowns the highest
adjusted R squared. Regions are added up first.
"""

from dataclasses import dataclass

import numpy as np

from uncurse.media.data import DAILY_STEPS, Market
from uncurse.media.terms.shapes import Waves, standardised
from uncurse.stats.arrays import Floats
from uncurse.stats.student import critical_value

_CURVES = 100
_TRIES, _MOST_CELLS = 2000, 4_000_000
_FEWEST_SPARE_PERIODS = 10


@dataclass(frozen=True)
class Crowned:
    """The winner's contributions in the reported window, and their classical intervals."""

    contribution: Floats
    low: Floats
    high: Floats
    tries: int


def best_of_least_squares(market: Market, level: float, rng: np.random.Generator) -> Crowned | None:
    """None if too few periods have every region for so many terms."""
    seen = market.observed.all(axis=0)
    if seen.sum() < _FEWEST_SPARE_PERIODS:
        return None
    channels, optional = market.spend.shape[2], market.candidates.shape[2] + 2
    clock = np.linspace(-1, 1, len(market.years))
    waves = [Waves.harmonics(min(3, int(market.per_year / 2)))]
    waves += [Waves.harmonics(3, 365.25 / 7)] * (market.step in DAILY_STEPS)
    controls, candidates = (
        standardised(values, market).mean(axis=0) for values in (market.controls, market.candidates)
    )
    always = np.column_stack(
        [clock**0, clock, *(each.at(market)[0] for each in waves), market.holidays, controls]
    )
    directions, sizes, _ = np.linalg.svd(always[seen], full_matrices=False)
    basis = directions[:, sizes > 1e-8 * sizes[0]]
    if len(basis) - basis.shape[1] - channels - optional < _FEWEST_SPARE_PERIODS:
        return None
    responses = _random_responses(market, rng)
    outcome = np.nansum(market.outcome, axis=0) / market.spans
    pool = np.column_stack([responses, candidates, clock**2, clock**3, outcome])[seen]
    whole = np.linalg.norm(pool, axis=0)
    pool -= basis @ (basis.T @ pool)
    norms = np.linalg.norm(pool, axis=0)
    norms[norms <= 1e-8 * whole] = np.inf
    pool /= norms

    width, curves = channels + optional, responses.shape[1] // channels
    tries = min(_TRIES, max(_MOST_CELLS // width**2, 20))
    chosen = rng.integers(curves, size=(tries, channels)) * channels + np.arange(channels)
    columns = np.c_[chosen, np.tile(responses.shape[1] + np.arange(optional), (tries, 1))]
    switches = rng.random((tries, market.candidate_source.max(initial=-1) + 1)) < 0.5
    bends = rng.integers(1, 4, (tries, 1)) >= [2, 3]
    used = np.c_[np.ones_like(chosen, np.bool_), switches[:, market.candidate_source], bends]
    gram = pool.T @ pool
    # An unused column becomes a row of the identity, so that all tries solve in one call.
    normal = np.where(
        used[:, :, None] & used[:, None, :],
        gram[columns[:, :, None], columns[:, None, :]],
        np.eye(width),
    ) + 1e-10 * np.eye(width)
    moments = gram[columns, -1] * used
    slopes = np.linalg.solve(normal, moments[..., None])[..., 0]
    freedom = len(basis) - basis.shape[1] - used.sum(axis=1)
    variance = np.maximum(1 - (slopes * moments).sum(axis=1), 0) / freedom
    best = np.lexsort([variance, (slopes[:, :channels] < 0).sum(axis=1)])[0]

    present = market.levels @ market.observed / market.levels.sum()
    unit = (present * market.window * market.spans) @ responses[:, chosen[best]]
    # Of a channel that never changes, least squares can claim nothing.
    unit *= np.where(np.isinf(norms[chosen[best]]), np.nan, norms[-1] / norms[chosen[best]])
    error = np.sqrt(variance[best] * np.diag(np.linalg.inv(normal[best]))[:channels]) * unit
    claim, reach = slopes[best, :channels] * unit, critical_value(1 - level, freedom[best]) * error
    return Crowned(claim, claim - reach, claim + reach, tries)


def _random_responses(market: Market, rng: np.random.Generator) -> Floats:
    """(periods, curves x channels)"""
    exposure = market.exposure_rates.sum(axis=0)
    shape = (min(_CURVES, max(1500 // exposure.shape[1], 10)), exposure.shape[1])
    retention = rng.uniform(0, 0.8, shape) ** (52 / market.per_year)
    stock = np.tile(exposure[:, None], (1, shape[0], 1))
    for period in range(1, len(stock)):
        stock[period] += retention * (stock[period - 1] - stock[period])
    stock = stock[market.max_lag :]
    # Bends below the observed spend would give flat responses and absurd ROIs: a straw man.
    half = stock.min(axis=0) + rng.uniform(0.3, 1, shape) * np.ptp(stock, axis=0)
    raised = (stock / half) ** rng.uniform(0.5, 3, shape)
    return np.asarray(raised / (1 + raised)).reshape(len(stock), -1)
