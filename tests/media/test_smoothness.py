import math

import numpy as np
import pytest
from scipy.stats import halfcauchy, multivariate_normal

from uncurse.media.model import Shrinkage
from uncurse.media.sampler import chance, scales, smoothness
from uncurse.media.sampler.state import Scales, SmoothWork

ROWS = 14
# The level, a trend, a horseshoe, a season and a ridge.
GROUP = np.array([-1, 0, 0, 0, 1, 1, 2, 2, 3, 3])
PRIOR = Shrinkage(np.full(10, 4.0), np.linspace(0.3, 1.2, 10), GROUP, GROUP == 1)


def precision(groups):
    return PRIOR.slab**-2 + (GROUP >= 0) / (PRIOR.base * groups[GROUP]) ** 2


def slow_move(x, y, groups, coefficients, present, rng):
    """The same random numbers, with each density taken from the outcome's whole covariance."""
    smooth = present & (GROUP >= 0) & ~PRIOR.local
    others = present & ~smooth

    def density(groups):
        covariance = np.eye(ROWS) + (x * present / precision(groups)) @ x.T
        own = groups[np.unique(GROUP[smooth])]
        prior = np.where(own < scales.SMALLEST_SCALE, -np.inf, halfcauchy.logpdf(own) + np.log(own))
        return multivariate_normal.logpdf(y, cov=covariance) + prior.sum()

    for _ in range(smoothness._MOVES):
        offer = groups.copy()
        for _ in range(2):
            group = GROUP[smooth][int(rng.random() * smooth.sum())]
            step = smoothness._LONGEST * rng.random() * rng.standard_normal()
            offer[group] = groups[group] * np.exp(step)
        if np.log(rng.random()) < density(offer) - density(groups):
            groups = offer

    whole = (x * present).T @ (x * present) + np.diag(precision(groups))
    covariance = np.linalg.inv(whole)
    upper = np.linalg.cholesky(np.linalg.inv(covariance[smooth][:, smooth])).T
    new = coefficients.copy()
    new[smooth] = (covariance @ (x * present).T @ y)[smooth]
    new[smooth] += np.linalg.solve(upper, rng.standard_normal(smooth.sum()))
    # The others keep their distance from their mean given the smooth ones.
    pull = whole[others][:, smooth] @ (new - coefficients)[smooth]
    new[others] -= np.linalg.solve(whole[others][:, others], pull)
    return groups, new


@pytest.mark.parametrize("absent", [None, 2, 3])
def test_a_move_is_that_of_the_dense_marginal_likelihood(absent, monkeypatch):
    # The vectorised exp and log exist only in compiled code.
    for module in (chance, scales, smoothness):
        monkeypatch.setattr(module, "log", math.log)
    monkeypatch.setattr(smoothness, "exp", math.exp)
    present, moved = absent != GROUP, 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(ROWS, 10)) + rng.normal(size=(ROWS, 1)), 2 * rng.normal(size=ROWS)
        start = np.exp(2 * rng.normal(size=4) - 1)
        whole = (x * present).T @ (x * present) + np.diag(precision(start))
        # A column set negates its rows, and leaves none for a column that is out.
        root = np.linalg.inv(np.linalg.cholesky(whole)) * (present * (-1) ** (GROUP > 1))[:, None]
        mean = root @ x.T @ y
        drawn = mean + rng.normal(size=10)
        wanted = slow_move(x, y, start, drawn @ root, present, np.random.default_rng([seed, 1]))

        found = Scales(start.copy(), np.ones(10), precision(start), np.zeros(10))
        stale = *rng.normal(size=(3, 10, 32)), *rng.normal(size=(4, 32))
        work = SmoothWork(np.zeros(10, dtype=np.int64), *stale, np.zeros(4))
        factor, stream = np.hstack([root @ x.T, root]), np.random.default_rng([seed, 1])
        smoothness.move_smoothness(factor, ROWS, mean, drawn, PRIOR, found, work, stream)
        np.testing.assert_allclose(found.groups, wanted[0])
        np.testing.assert_allclose(drawn @ root, wanted[1], atol=1e-7)
        moved += (found.groups != start).any()
    assert moved >= 6
