"""The naive baseline: fit 2,000 least-squares media mix models and crown the best fit.

python benchmarks/mmm_least_squares.py [BUSINESSES]
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.regimes import REGIMES

CURVES_PER_CHANNEL = 100


@dataclass(frozen=True)
class CrownedFit:
    """The winner's ROIs, their classical intervals, and its adjusted R squared."""

    roi: np.ndarray
    low: np.ndarray
    high: np.ndarray
    adjusted_r2: float


def random_responses(rng, spend):
    """Geometric carryover and Hill curves, (periods, curves), each summing to the spend."""
    retention = rng.uniform(0, 0.8, CURVES_PER_CHANNEL)
    stock = np.outer(spend / spend[spend > 0].mean(), 1 - retention)
    stock[0] += retention * np.mean(spend > 0)
    for period in range(1, len(spend)):
        stock[period] += retention * stock[period - 1]
    # Bends below the observed spend would give flat responses and absurd ROIs: a straw man.
    half = stock.min(axis=0) + rng.uniform(0.3, 1, CURVES_PER_CHANNEL) * np.ptp(stock, axis=0)
    raised = (stock / half) ** rng.uniform(0.5, 3, CURVES_PER_CHANNEL)
    response = raised / (1 + raised)
    return response * spend.sum() / response.sum(axis=0)


def best_of_least_squares(business, tries=2000, seed=0, level=0.9, positive=True):
    """The try with the highest adjusted R squared.

    Every try has the controls and a yearly season. It draws a curve per channel, a subset of
    the candidates, and a polynomial trend of degree 1 to 3. With `positive`, the analyst first
    discards tries with more negative ROIs than the fewest seen.
    """
    rng = np.random.default_rng(seed)
    periods, channels = business.spend.shape
    clock = np.linspace(-1, 1, periods)
    angles = np.outer(np.arange(periods), [1, 2, 3]) * 2 * np.pi * 7 / 365.25
    always = np.column_stack(
        [np.ones(periods), clock, np.sin(angles), np.cos(angles), business.controls]
    )
    responses = [random_responses(rng, spend) for spend in business.spend.T]
    pool = np.column_stack([*responses, business.candidates, clock**2, clock**3, business.outcome])
    basis = np.linalg.qr(always)[0]
    pool -= basis @ (basis.T @ pool)
    norms = np.linalg.norm(pool, axis=0)
    gram = (pool / norms).T @ (pool / norms)

    optional = business.candidates.shape[1] + 2
    curves = rng.integers(CURVES_PER_CHANNEL, size=(tries, channels))
    columns = np.column_stack(
        [
            curves + CURVES_PER_CHANNEL * np.arange(channels),
            np.tile(CURVES_PER_CHANNEL * channels + np.arange(optional), (tries, 1)),
        ]
    )
    used = np.column_stack(
        [
            np.ones((tries, channels), dtype=bool),
            rng.random((tries, optional - 2)) < 0.5,
            rng.integers(1, 4, (tries, 1)) >= [2, 3],
        ]
    )
    # An unused column becomes a row of the identity, so that all tries solve in one call.
    normal = np.where(
        used[:, :, None] & used[:, None, :],
        gram[columns[:, :, None], columns[:, None, :]],
        np.eye(channels + optional),
    )
    moments = gram[columns, -1] * used
    slopes = np.linalg.solve(normal, moments[:, :, None])[:, :, 0]
    freedom = periods - always.shape[1] - used.sum(axis=1)
    variance = (1 - (slopes * moments).sum(axis=1)) / freedom
    negatives = (slopes[:, :channels] < 0).sum(axis=1) * positive
    best = np.lexsort([variance, negatives])[0]

    to_roi = norms[-1] / norms[columns[best, :channels]]
    roi = slopes[best, :channels] * to_roi
    error = np.sqrt(variance[best] * np.diag(np.linalg.inv(normal[best]))[:channels]) * to_roi
    reach = stdtrit(freedom[best], (1 + level) / 2) * error
    unexplained = variance[best] * norms[-1] ** 2 / business.outcome.var(ddof=1)
    return CrownedFit(roi, roi - reach, roi + reach, 1 - unexplained)


def main(businesses=50):
    print("| Regime | RMSE | Coverage | Top channel, claimed / true | Mean true ROI | ms each |")
    print("|---|---|---|---|---|---|")
    for regime in REGIMES:
        cases = [simulate_business(seed, regime) for seed in range(businesses)]
        start = time.process_time()
        fits = [best_of_least_squares(case, seed=seed) for seed, case in enumerate(cases)]
        each = (time.process_time() - start) / businesses
        truth = np.array([case.roi for case in cases])
        roi, low, high = np.array([(fit.roi, fit.low, fit.high) for fit in fits]).swapaxes(0, 1)
        top = np.arange(businesses), roi.argmax(axis=1)
        print(
            f"| {regime} | {np.sqrt(np.mean((roi - truth) ** 2)):.2f} "
            f"| {np.mean((low <= truth) & (truth <= high)):.0%} "
            f"| {roi[top].mean() / truth[top].mean():.2f} | {truth.mean():.2f} | {each * 1e3:.0f} |"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
