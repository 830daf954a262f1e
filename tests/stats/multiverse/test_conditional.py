"""Fixed effects with many small levels."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import nchypergeom_fisher

from uncurse.stats.multiverse.conditional import conditional_logistic
from uncurse.stats.multiverse.groups import Groups
from uncurse.stats.multiverse.regressions import Sample, Scoring, Status, fit_regressions


def fit(columns, outcome, level, family="logistic", scoring=None):
    """Of the first column, given the rest."""
    sample = Sample(np.atleast_2d(columns), outcome * 1.0, family, Groups(level))
    controls = np.arange(len(sample.columns))[None] > 0
    return fit_regressions(sample, controls, np.zeros(1, int), ("classical", "robust"), scoring)


@pytest.mark.parametrize("seed", range(4))
def test_it_matches_a_list_of_every_arrangement(seed):
    rng = np.random.default_rng(seed)
    level = rng.permutation(np.arange(50).repeat(rng.integers(1, 8, 50)))
    x = rng.normal(size=(2, len(level))) + rng.normal(size=50)[level]
    y = rng.logistic(size=len(level)) < x[0] - x[1] / 2 + rng.normal(size=50)[level]
    rows = [np.flatnonzero(level == each) for each in range(50)]
    sums = [np.array([x[:, c].sum(axis=1) for c in combinations(r, y[r].sum())]) for r in rows]

    def cost(b):
        return sum(logsumexp(each @ b) for each in sums) - b @ x @ y

    best = minimize(cost, np.zeros(2)).x
    information = sum(np.cov(each.T, aweights=softmax(each @ best), ddof=0) for each in sums)
    found = fit(x, y, level)
    assert found.estimate[0] == pytest.approx(best[0], abs=1e-4)
    assert found.se[0, 0] == pytest.approx(np.linalg.inv(information)[0, 0] ** 0.5, rel=0.04)


def test_pairs_give_mcnemars_odds_ratio_and_test():
    y = np.array([[0, 1]] * 30 + [[1, 0]] * 10 + [[1, 1]] * 25 + [[0, 0]] * 5).ravel()
    found = fit(np.arange(140.0) % 2, y, np.arange(140) // 2, scoring=Scoring())
    assert found.estimate[0] == pytest.approx(np.log(3))
    assert found.se[0] == pytest.approx(np.sqrt(1 / 30 + 1 / 10))
    assert found.z[0] == pytest.approx(20 / np.sqrt(40))


@pytest.mark.parametrize("events", [3, 200, 390])
def test_a_large_level_matches_fishers_noncentral_distribution(events):
    y, x = 1.0 * (np.arange(400) < events), np.arange(400) % 4 == 0
    slopes = conditional_logistic(y, Groups(np.zeros(400, int)))(3.0 * x[None] + 20, np.zeros(1))
    expected = nchypergeom_fisher.mean(400, 100, events, np.exp(3))
    assert slopes.score[0] @ x == pytest.approx(y @ x - expected, abs=1e-7)


def test_separation_within_levels_has_no_estimate():
    level, x = np.arange(90) // 3, np.random.default_rng(0).normal(size=90)
    for y in (x > 0, level % 2):
        assert fit(x, y, level).status[0] == Status.SEPARATED


@pytest.mark.parametrize(("family", "kind"), [("poisson", 1), ("negative_binomial", 0)])
def test_errors_for_counts_in_pairs_match_the_spread_of_estimates(family, kind):
    rng, level, ratios = np.random.default_rng(0), np.arange(300) // 2, []
    for _ in range(120):
        x = rng.normal(size=300)
        y = rng.poisson(np.exp(1.5 + rng.normal(0, 0.5, 150)[level]) * rng.gamma(2, 0.5, 300))
        found = fit(x, y, level, family)
        ratios.append(found.estimate[0] / found.se[0, kind])
    # Three Monte Carlo errors. Without the levels' share of the residuals it is 1.4 or more.
    assert np.std(ratios) == pytest.approx(1, abs=0.2)
