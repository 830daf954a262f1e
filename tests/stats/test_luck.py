import numpy as np
import pytest
from numpy.testing import assert_allclose

from uncurse.errors import InputError
from uncurse.stats.luck import expected_maximum, winners_luck
from uncurse.stats.resampling import resample_scores


def luck_of(scores, **options):
    return winners_luck(resample_scores(scores, **options))


def test_expected_maximum():
    assert_allclose([expected_maximum(m) for m in (1, 2, 3)], np.array([0, 1, 1.5]) / np.pi**0.5)
    assert_allclose([expected_maximum(m) for m in (20, 100, 300)], [1.867, 2.508, 2.878], atol=5e-4)
    with pytest.raises(InputError, match="tries"):
        expected_maximum(0)


def test_a_hundred_equal_configurations_have_no_clear_winner():
    rng = np.random.default_rng(0)
    found = [luck_of(rng.random((200, 100)) < 0.8, resamples=200) for _ in range(150)]
    assert_allclose(np.mean([luck.lead for luck in found]), 0.068, atol=0.004)
    assert_allclose(np.mean([luck.lucky_lead for luck in found]), 0.068, atol=0.004)
    assert 0.02 < np.mean([luck.p <= 0.1 for luck in found]) < 0.15
    assert np.mean([luck.p_runner_up <= 0.1 for luck in found]) < 0.1


def test_a_real_lead_is_seen_and_a_shared_one_is_not_a_clear_win():
    scores = np.random.default_rng(1).normal(size=(300, 30))
    scores[:, 4] += 0.6
    alone = luck_of(scores)
    assert (alone.winner, alone.p) == (4, 1 / 1001)
    assert alone.p_runner_up < 0.01
    scores[:, 5] = scores[::-1, 4]
    assert luck_of(scores).p < 0.01
    assert luck_of(scores).p_runner_up == 1


def test_effective_tries_count_families_and_see_shared_noise():
    rng = np.random.default_rng(2)
    families = rng.normal(size=(2000, 5)).repeat(8, axis=1) + rng.normal(0, 0.01, (2000, 40))
    assert_allclose(luck_of(rng.normal(size=(2000, 40))).effective_tries, 40, rtol=0.12)
    assert_allclose(luck_of(families).effective_tries, 5, rtol=0.12)
    shared = luck_of(families + rng.normal(0, 10, (2000, 1)))
    assert shared.effective_tries < 1.3
    assert_allclose(shared.effective_rivals, 5, rtol=0.12)


def test_copies_are_one_try():
    scores = np.random.default_rng(3).normal(size=(50, 3))
    assert luck_of(scores[:, [0, 0, 0, 1, 2]]).p == luck_of(scores).p
    lone = luck_of(scores[:, [0] * 20])
    assert (lone.tries, lone.p, lone.effective_tries) == (1, 1, 1)
