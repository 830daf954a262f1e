import numpy as np
import pytest
from scipy import stats

from uncurse.stats.search.ceilings import crowding
from uncurse.stats.search.noise import bounded_scores, sampling_noise
from uncurse.stats.search.replicates import paired_tests, replicate_noise
from uncurse.stats.search.surface import repeat_variance, surface_ceiling


def test_crowding_bounds_the_noise_however_wide_the_field_is():
    rng = np.random.default_rng(0)
    truth = np.append(np.zeros(600), -rng.exponential(50, 600))
    assert 0.85 < min(each.sd for each in crowding(truth + rng.normal(size=1200))) < 1.4


def test_rounded_scores_do_not_pass_for_noiseless():
    scores = np.random.default_rng(0).normal(0, 0.5, 500).round()
    assert min(each.sd for each in crowding(scores)) > 0.5


def test_shared_errors_do_not_erase_a_true_lead():
    rng, leads = np.random.default_rng(0), []
    for _ in range(25):
        truth = np.append(rng.normal(0, 0.6, 140), -rng.exponential(12, 60))
        scores = truth + rng.normal(0, 0.6, 200)
        found = bounded_scores(scores, sampling_noise(np.full(200, 1.8), 150, rng), rng)
        best, better = scores.argmax(), scores > np.median(scores)
        kinds = (scores, found.honest.estimate, truth, found.harshest)
        leads.append([each[best] - each[better].mean() for each in kinds])
        assert found.harshest[best] < found.honest.estimate[best] < found.gentlest[best]
        assert found.limit == "crowding"
    raw, estimated, true, harshest = np.mean(leads, axis=0)
    assert abs(estimated - true) < (raw - true) / 2
    assert harshest < true


def test_the_surface_finds_the_noise_and_does_not_invent_structure():
    rng = np.random.default_rng(0)
    settings = np.column_stack([rng.random((200, 3)), rng.integers(3, size=200)])
    ordered, noise = [True, True, True, False], rng.normal(0, 0.1, 200)
    smooth = -8 * (settings[:, 0] - 0.5) ** 2 + settings[:, 3] % 2
    assert 0.08 < surface_ceiling(smooth + noise, settings, ordered, rng)[0].sd < 0.16
    assert 0.085 < surface_ceiling(noise, settings, ordered, rng)[0].sd < 0.12


def test_repeats_give_their_pooled_variance():
    assert repeat_variance(np.array([1.0, 3, 5, 9, 0]), np.array([0, 0, 1, 1, 2])) == 5
    assert repeat_variance(np.arange(3.0), np.arange(3)) == 0


def test_overlapping_folds_widen_the_error_of_a_difference():
    values = np.column_stack([[0.01, 0.03, 0.02, 0, 0.04], np.zeros(5)]) + 0.8
    tests = paired_tests(values, 0.2, baseline=1)
    assert tests.se[0] == pytest.approx(0.0106, abs=1e-4)
    assert tests.adjusted == pytest.approx([stats.t.sf(0.02 / tests.se[0], 4), 1])
    rng = np.random.default_rng(0)
    errors = bounded_scores(
        values.mean(axis=0), replicate_noise(values, 0.2, 500, rng), rng
    ).cautious.errors
    assert (errors[:, 0] - errors[:, 1]).std() == pytest.approx(0.0106, abs=2e-4)


def test_seeds_are_tested_as_scipy_does():
    values = np.random.default_rng(0).normal(size=(6, 2))
    expected = stats.ttest_rel(*values.T, alternative="greater").pvalue
    assert paired_tests(values, 0.0, baseline=1).p[0] == pytest.approx(expected)


@pytest.mark.parametrize("seeds", [2, 5])
def test_a_few_seeds_give_an_honest_winner(seeds):
    rng, rows = np.random.default_rng(0), []
    for _ in range(100):
        truth = rng.normal(0, 0.6, 60)
        values = truth + rng.normal(size=(seeds, 60)) + rng.normal(0, 0.3, (seeds, 1))
        scores = values.mean(axis=0)
        found = bounded_scores(scores, replicate_noise(values, 0, 200, rng), rng).honest
        best = scores.argmax()
        covered = found.low[best] <= truth[best] <= found.high[best]
        rows.append([scores[best] - truth[best], found.estimate[best] - truth[best], covered])
    raw, corrected, covered = np.mean(rows, axis=0)
    assert abs(corrected) < 0.25 * raw
    assert covered > 0.84


def test_a_leader_that_fills_out_the_variance_is_not_taken_for_the_luckiest_of_equals():
    rng, errors = np.random.default_rng(0), []
    for _ in range(40):
        scores = np.append(3.4, np.zeros(29)) + rng.normal(0, 0.75, 30)
        found = bounded_scores(scores, sampling_noise(np.ones(30), 100, rng), rng)
        errors.append(found.honest.estimate[0] - scores[0])
    assert np.mean(errors) > -0.3
