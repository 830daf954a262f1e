import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse.stats.search.selection import honest_scores


def search(truth, rng, shared=0.0, sd=1.0, draws=300):
    """Observed scores and their resampled errors."""
    errors = sd * rng.standard_normal((draws + 1, len(truth)))
    errors += shared * rng.standard_normal((draws + 1, 1))
    return truth + errors[0], errors[1:]


def winners_errors(population, runs=120, **noise):
    rng, rows = np.random.default_rng(1), []
    for _ in range(runs):
        truth = population(rng)
        scores, errors = search(truth, rng, **noise)
        best, found = scores.argmax(), honest_scores(scores, errors, rng)
        covered = found.low[best] <= truth[best] <= found.high[best]
        rows.append([scores[best] - truth[best], found.estimate[best] - truth[best], covered])
    return np.transpose(rows)


@pytest.mark.parametrize("spread", [0, 1, 3])
@pytest.mark.parametrize("shared", [0, 1.5])
def test_the_winners_bias_goes_and_its_interval_covers(spread, shared):
    raw, corrected, covered = winners_errors(lambda rng: rng.normal(0, spread, 40), shared=shared)
    noise = 2 * corrected.std() / np.sqrt(len(raw))
    assert abs(corrected.mean()) < 0.2 * raw.mean() + noise
    assert np.mean(corrected**2) < np.mean(raw**2)
    assert covered.mean() > 0.84


def test_hopeless_trials_do_not_hide_a_crowd_at_the_top():
    raw, corrected, _ = winners_errors(lambda rng: np.append(np.zeros(15), rng.normal(-60, 15, 25)))
    assert raw.mean() > 1.5
    assert abs(corrected.mean()) < 0.35 * raw.mean()


def test_a_clear_winner_among_many_equals_is_left_alone():
    rng = np.random.default_rng(0)
    scores, errors = search(np.append(10.0, np.zeros(500)), rng)
    assert honest_scores(scores, errors, rng).estimate[0] == pytest.approx(scores[0], abs=0.05)


def test_noise_that_all_share_picks_no_winner():
    rng = np.random.default_rng(0)
    scores, errors = search(np.linspace(0, 1, 20), rng, shared=1, sd=0, draws=2000)
    found = honest_scores(scores, errors, rng)
    assert found.estimate == pytest.approx(scores, abs=1e-6)
    assert found.high - found.low == pytest.approx(2 * 1.645, rel=0.07)


def test_a_diverged_trial_does_not_move_the_winner():
    scores, errors = search(np.zeros(30), np.random.default_rng(0), draws=1000)
    clean = honest_scores(scores, errors, np.random.default_rng(1))
    wild = np.column_stack([errors, 1e12 * errors[::-1, 0]])
    found = honest_scores(np.append(scores, -1e12), wild, np.random.default_rng(1))
    assert found.estimate[scores.argmax()] == pytest.approx(
        clean.estimate[scores.argmax()], abs=0.5
    )


def test_an_exact_score_stays():
    rng = np.random.default_rng(0)
    errors = rng.standard_normal((500, 4)) * [0, 1, 1, 1]
    found = honest_scores(np.array([2.0, 1, 2.5, 0]), errors, rng)
    assert found.low[0] == found.estimate[0] == found.high[0] == 2


@given(st.integers(1, 30), st.integers(0, 99), st.sampled_from([1e-9, 1e9]), st.floats(-50, 50))
def test_units_do_not_matter_and_intervals_hold_their_estimates(trials, seed, scale, shift):
    scores, errors = search(np.zeros(trials), np.random.default_rng(seed), shared=1, draws=100)
    plain = honest_scores(scores, errors, np.random.default_rng(0))
    moved = honest_scores((scores + shift) * scale, errors * scale, np.random.default_rng(0))
    assert moved.estimate / scale - shift == pytest.approx(plain.estimate, abs=1e-6)
    assert np.all((plain.low < plain.estimate) & (plain.estimate < plain.high))
    assert plain.estimate.max() <= scores.max() + 1e-9


def test_intervals_hold_among_trials_that_are_nearly_equal():
    rng, covered = np.random.default_rng(4), []
    for _ in range(100):
        truth = rng.normal(0, 0.25, 100)
        seen = truth + rng.normal(size=100)
        found, at = honest_scores(seen, rng.normal(size=(200, 100)), rng), seen.argmax()
        covered.append(found.low[at] <= truth[at] <= found.high[at])
    assert np.mean(covered) >= 0.83


def test_a_lone_leader_within_reach_of_luck_is_covered():
    *_, covered = winners_errors(lambda _: np.append(3.2, np.zeros(59)), runs=300, draws=150)
    assert covered.mean() > 0.85
