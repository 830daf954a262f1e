from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

from uncurse.stats.confidence_set import confidence_set
from uncurse.stats.resampling import resample_scores
from uncurse.stats.search import contenders, progress
from uncurse.stats.search.examples import MOST_UNITS, Bundles
from uncurse.stats.search.metrics import auc_values, f1_values, pass_at_k
from uncurse.stats.search.shopping import pooled_advantages, subset_test
from uncurse.stats.search.unseen import cut_evidence, stand_ins


def predictions(seed, size, classes):
    rng = np.random.default_rng(seed)
    truth = np.append(np.arange(classes), rng.integers(classes, size=size))
    return truth, np.where(rng.random(len(truth)) < 0.6, truth, rng.integers(4, size=len(truth)))


@given(st.integers(0, 999), st.integers(2, 40))
def test_metrics_equal_scikit_learns(seed, size):
    truth, guess = predictions(seed, size, 2)
    assert auc_values(guess * 1.0, truth == 1).mean() == pytest.approx(roc_auc_score(truth, guess))
    binary = f1_score(truth, guess % 2)
    assert f1_values(guess % 2, truth, 1).mean() == pytest.approx(binary)
    macro = f1_score(truth, guess, average="macro")
    assert f1_values(guess, truth, None).mean() == pytest.approx(macro)


@pytest.mark.parametrize(
    "values",
    [
        lambda truth, guess: auc_values(guess * 1.0, truth == 1),
        lambda truth, guess: f1_values(guess, truth, 1),
        lambda truth, guess: f1_values(guess, truth, None),
    ],
)
def test_a_metrics_values_have_its_sampling_error(values):
    samples = [values(*predictions(seed, 300, 3)) for seed in range(600)]
    claimed = np.mean([stats.sem(each) for each in samples])
    assert claimed == pytest.approx(np.std([each.mean() for each in samples]), rel=0.08)


@pytest.mark.parametrize(("run", "grouped", "block"), [(1, False, 1), (3, True, 1), (5, False, 60)])
def test_bundles_keep_the_standard_error(run, grouped, block):
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=3 * MOST_UNITS + 7), run)
    groups = np.arange(len(values)) // run if grouped else None
    bundles = Bundles.of(len(values), rng, groups=groups, block=block)
    gathered = bundles.gather(values, values.mean())[:, None]
    found = bundles.resample(gathered, np.array([values.mean()]), 600, 0)
    assert len(gathered) <= MOST_UNITS
    assert found.errors.std() == pytest.approx(np.sqrt(run / len(values)), rel=0.1)


def test_screening_leaves_the_confidence_set_as_it_is(monkeypatch):
    truth = np.append(np.linspace(0, -0.3, 12), np.full(10, -3.0))
    scores = resample_scores(np.random.default_rng(0).normal(truth, 1, (200, 22)))
    p, compared = contenders.chance_among_best(scores)
    assert compared
    assert p == pytest.approx(confidence_set(scores).p, abs=0.003)
    monkeypatch.setattr(contenders, "MOST_COMPARED", 5)
    bound, compared = contenders.chance_among_best(scores)
    assert not compared
    assert bound[0] > 0.1 > bound[12:].max()
    assert (bound >= p - 0.003).all()


@given(st.lists(st.sampled_from([np.nan, 0.1, 0.2, 0.3, 0.7]), min_size=1, max_size=7))
def test_the_expected_leader_is_the_mean_over_all_subsets(listed):
    scores = np.array([*listed, 0.25])
    sizes = np.arange(1, len(scores) + 1)
    expected = [
        np.nanmean([np.fmax.reduce(each) for each in combinations(scores, size)]) for size in sizes
    ]
    assert progress.expected_leader(scores, scores[:, None], sizes)[:, 0] == pytest.approx(expected)


def test_leaders_and_the_plateau():
    assert progress.leaders(np.array([np.nan, 1, 1, 0, 2])).tolist() == [-1, 1, 1, 1, 4]
    assert progress.plateau(np.array([0.1, 0.5, 0.8, 0.79, 0.81]), 0.02) == 2


def test_the_subset_test_equals_a_count_by_hand():
    advantages, reported = np.array([3.0, 2, -1, 0.5, 2]), np.array([1, 1, 0, 0, 0], dtype=bool)
    found = subset_test(advantages, reported, np.random.default_rng(0))
    best = [sum(sorted(advantages * signs)[-2:]) for signs in product((1, -1), repeat=5)]
    assert (found.by_random_choice, found.exact) == (0.2, True)
    assert found.by_shopping == np.mean(np.array(best) >= 5)


def test_shopping_among_equals_is_not_taken_for_an_advantage():
    rng, shopped = np.random.default_rng(0), []
    for advantages in rng.normal(size=(300, 9)):
        reported = advantages >= np.sort(advantages)[-3]
        shopped.append(subset_test(advantages, reported, rng).by_shopping)
    assert np.mean(np.array(shopped) <= 0.1) < 0.13


def test_many_benchmarks_are_sampled_and_no_chance_is_zero():
    found = subset_test(np.arange(1.0, 41), np.arange(40) >= 20, np.random.default_rng(0))
    assert not found.exact
    assert 0 < found.by_random_choice < 1e-3


def test_the_pooled_advantage_has_students_interval():
    found = pooled_advantages(np.array([[1, 2, 6, np.nan]]), 0.9)
    expected = stats.ttest_1samp([1, 2, 6], 0).confidence_interval(0.9)
    assert [found.low[0], found.high[0]] == pytest.approx(list(expected))


@given(st.lists(st.booleans(), min_size=1, max_size=7), st.integers(1, 7))
def test_pass_at_k_is_the_share_of_subsets_with_a_right_answer(samples, k):
    k = min(k, len(samples))
    expected = np.mean([any(subset) for subset in combinations(samples, k)])
    found = pass_at_k(np.array([len(samples)]), np.array([float(sum(samples))]), k)
    assert found[0] == pytest.approx(expected)


def test_the_top_of_a_field_is_told_from_a_whole_one_and_gives_back_the_rest():
    fields = np.sort(np.random.default_rng(0).normal(size=(40, 1000)), axis=1)
    assert min(cut_evidence(field[-100:]) for field in fields) > 5
    assert max(cut_evidence(field[5::10]) for field in fields) < 0
    assert np.mean([np.median(stand_ins(f[-100:], 900)) for f in fields]) == pytest.approx(
        np.median(fields[:, :-100]), abs=0.1
    )
