from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm, ttest_rel

from uncurse.stats.confidence_set import confidence_set, step_down
from uncurse.stats.resampling import resample_scores


def uneven_scores(seed, models, observations=60):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(observations, models)) * rng.uniform(0.3, 2, models)
    return noise + 3 * rng.normal(size=(observations, 1)) + rng.normal(0, 0.3, models)


def set_by_definition(scores):
    left = list(range(len(scores.estimates)))
    p, reached = np.ones(len(left)), 0
    while len(left) > 1:
        means, errors = scores.estimates[left], scores.errors[:, left]
        gaps, null = means - means[:, None], errors[:, None, :] - errors[:, :, None]
        se = np.sqrt((null**2).mean(axis=0)) + 1e-300
        t = (gaps / se).max(axis=1)
        seen, pairs = scores.calibrated(t.max()), len(left) * (len(left) - 1) / 2
        tail = (1 + ((null / se).max(axis=(1, 2)) >= seen).sum()) / (1 + len(errors))
        single = 2 * norm.sf(seen)
        raised = tail * min(tail / single, pairs) ** (seen**2 / 4 / scores.units)
        reached = p[left.pop(t.argmax())] = max(reached, tail, min(raised, pairs * single, 1))
    return p


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 25))
def test_matches_the_definition(seed, models):
    scores = resample_scores(uneven_scores(seed, models), resamples=200)
    assert_allclose(confidence_set(scores).p, set_by_definition(scores))


def test_the_order_of_many_models_does_not_matter():
    scores = uneven_scores(0, 300)
    forward, backward = (confidence_set(resample_scores(s)).p for s in (scores, scores[:, ::-1]))
    assert_allclose(forward, backward[::-1], atol=0.002)


def test_copies_units_and_hopeless_models_change_nothing():
    scores = uneven_scores(3, 6)

    def p(values):
        return confidence_set(resample_scores(values)).p

    assert_allclose(p(np.hstack([scores, scores])), np.tile(p(scores), 2))
    for factor in (1e-60, 1e60):
        assert_allclose(p(scores * factor), p(scores), atol=0.002)
    assert_allclose(p(np.hstack([scores, 1e7 * scores[:, :1] - 1e9]))[:6], p(scores), atol=0.002)


def test_tied_winners_stay_and_a_sure_loser_goes():
    column = np.random.default_rng(0).random(80)
    scores = np.column_stack([column, column[::-1], column + 0.1 - 0.1, column - 0.5])
    found = confidence_set(resample_scores(scores))
    assert found.p.tolist() == [1, 1, 1, 1 / 1001]
    constants = confidence_set(resample_scores(np.tile([0, 1, 1], (30, 1))))
    assert constants.members().tolist() == [False, True, True]


@pytest.mark.parametrize(("observations", "models"), [(5, 10), (20, 40), (100, 20)])
def test_error_rates_hold_among_equal_models(observations, models):
    rng = np.random.default_rng(0)
    wrong = []
    for seed in range(500):
        values = rng.normal(size=(observations, models)) + rng.normal(size=(observations, 1))
        scores = resample_scores(values, seed=seed, resamples=299)
        lost = not confidence_set(scores).members().all()
        wrong.append([lost, step_down(scores, 0).adjusted.min() <= 0.1])
    assert_allclose(np.mean(wrong, axis=0), 0.1, atol=0.05)


def test_step_down_holds_its_level_among_models_that_are_nearly_always_right():
    rng = np.random.default_rng(0)
    fields = (rng.random((100, 30)) < 0.95 for _ in range(600))
    found = [resample_scores(hits, seed=seed, resamples=99) for seed, hits in enumerate(fields)]
    assert np.mean([step_down(scores, 0).adjusted.min() <= 0.1 for scores in found]) < 0.125


def test_step_down_matches_repeated_single_steps():
    scores = replace(resample_scores(uneven_scores(5, 15)), units=1e9)
    baseline = int(scores.estimates.argsort()[3])
    null = np.delete(scores.errors - scores.errors[:, [baseline]], baseline, axis=1)
    se = np.sqrt((null**2).mean(axis=0))
    t = scores.calibrated(np.delete(scores.estimates - scores.estimates[baseline], baseline) / se)
    null /= se
    found = step_down(scores, baseline)
    for alpha in (0.01, 0.1, 0.3):
        standing = np.ones(14, dtype=bool)
        for _ in range(14):
            maxima = np.stack([null, -null])[..., standing].max(axis=2, initial=-np.inf)
            standing &= (1 + (maxima[..., None] >= t).sum(axis=1).max(axis=0)) / 1001 > alpha
        assert 0 < standing.sum() < 14
        assert (np.delete(found.adjusted, baseline) > alpha).tolist() == standing.tolist()


def test_twenty_copies_cost_nothing_and_the_baseline_never_beats_itself():
    found = step_down(resample_scores(uneven_scores(1, 2)[:, [0, 0] + [1] * 20]), 0)
    assert found.adjusted[:2].tolist() == [1, 1]
    assert (found.adjusted[2:] == found.p[2]).all()


def test_few_folds_get_holm_on_paired_t_tests():
    values = uneven_scores(2, 4, observations=6) + np.array([0, 3, 2, 1])
    found = step_down(resample_scores(values[:, [0, 1, 1, 2, 3]], resamples=50_000), 0)
    exact = ttest_rel(values[:, 1:], values[:, :1], alternative="greater").pvalue
    assert_allclose(found.p[2:], exact, rtol=0.05)
    holm = np.maximum.accumulate(np.sort(exact) * [3, 2, 1]).clip(max=1)
    assert_allclose(np.sort(found.adjusted[2:]), holm, rtol=0.05)
    assert found.adjusted[1] == found.adjusted[2]
