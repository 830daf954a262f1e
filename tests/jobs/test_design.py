import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

import uncurse
from uncurse import InputError
from uncurse.cli import main


def row(**options):
    return uncurse.design(**options).table.iloc[0]


def test_lists_from_the_shell(capsys):
    assert main(["design", "--effect", "0.5,-1", "--se", "1", "--df", "5,10", "--json"]) == 0
    table = json.loads(capsys.readouterr().out)["table"]
    assert_allclose([each["exaggeration"] for each in table], [6.97446473488, 2.85611530475])
    assert [each["expected_max"] for each in table] == [0, 0]


def test_the_expected_maximum():
    table = uncurse.design(effect=1, se=1, candidates=np.array([1, 20, 100, 300])).table
    assert_allclose(table["expected_max"], [0, 1.867, 2.508, 2.878], atol=5e-4)
    assert_allclose(table["winner_exaggeration"], 1 + table["expected_max"])
    assert_allclose(table["any_false_positive"], 1 - 0.95 ** table["candidates"])
    assert_allclose(table["false_rejections"], [0.05, 1, 5, 15])
    assert row(candidates=100, correlation=0.75)["expected_max"] == pytest.approx(1.254, abs=5e-4)


def test_a_stricter_threshold_exaggerates_more_and_errs_less_in_sign():
    frame = uncurse.design(effect=1, se=1, candidates=100).thresholds.set_index("alpha")
    assert_allclose(frame["exaggeration"][[0.05, 0.0005]], [2.49, 3.81], atol=0.005)
    assert frame["threshold"][0.0005] == "Bonferroni"
    assert frame["significant_winner_exaggeration"].is_monotonic_increasing
    for falling in ("type_s", "power", "any_false_positive", "false_rejections"):
        assert (frame[falling].diff().dropna() < 0).all()


def test_sample_sizes_agree_with_cohens_tables():
    assert uncurse.design(effect=[0.2, 0.5, 0.8], sd=1).table["n"].tolist() == [394, 64, 26]
    assert row(effect=0.5, sd=1, groups=1)["n"] == 34
    assert row(effect=1, sd=1, n=20)["power"] == pytest.approx(0.8689528, abs=1e-5)


def test_rates():
    found = row(effect=0.1, relative=True, base_rate=0.2, n=1000)
    assert found["effect"] == pytest.approx(0.02)
    assert found["se"] == pytest.approx(((0.2 * 0.8 + 0.22 * 0.78) / 1000) ** 0.5)
    few = {"effect": 0.01, "base_rate": 0.01, "n": 100}
    assert uncurse.design(**few, candidates=5, correlation=0.5).caveats[0].code == "few_events"
    # Even no event at all is not significant, so the sign cannot be wrong.
    assert row(**few, groups=1)[["power", "type_s"]].tolist() == pytest.approx(
        [binom.sf(2, 100, 0.02), 0]
    )


@pytest.mark.parametrize("noise", [{"sd": 0.4}, {"base_rate": 0.3}])
@pytest.mark.parametrize(
    ("limit", "column"),
    [
        ({"max_exaggeration": 1.2}, "exaggeration"),
        ({"max_type_s": 0.001}, "type_s"),
        ({"max_exaggeration": 1.5, "candidates": 20}, "significant_winner_exaggeration"),
    ],
)
def test_the_needed_size_is_the_least_that_meets_the_limit(noise, limit, column):
    needed = int(row(effect=0.05, n=10, **noise, **limit)["needed_n"])
    fewer, enough = uncurse.design(effect=0.05, n=[needed - 1, needed], **noise, **limit).table[
        column
    ]
    assert fewer > next(iter(limit.values())) >= enough


def test_without_a_sample_size_the_need_is_a_standard_error():
    found = row(effect=2, se=8, max_exaggeration=1.1)
    assert row(effect=2, se=found["needed_se"])["exaggeration"] == pytest.approx(1.1)
    assert found["needed_multiple"] == pytest.approx((8 / found["needed_se"]) ** 2)


@pytest.mark.parametrize(
    "options",
    [
        {"effect": 0, "se": 1, "min_power": 0.8},
        {"effect": 0, "sd": 1, "n": 5, "max_type_s": 0.1, "candidates": 3},
        {
            "effect": [1e-9, 1e9],
            "se": 1,
            "df": 1,
            "alpha": 1e-12,
            "correlation": 1,
            "candidates": 9,
        },
        {"effect": 1e100, "se": 1e-300},
        {"candidates": [10, 10**12]},
        {"effect": [0.1, 0.2], "base_rate": 0.5, "max_exaggeration": 1.3},
    ],
)
def test_extremes_are_reported_saved_and_loaded(options, tmp_path):
    result = uncurse.design(**options, out=tmp_path)
    assert not result.table.isna().any(axis=None)
    assert "nan" not in repr(result)
    assert uncurse.load(tmp_path).to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give `effect`"),
        ({"effect": 1}, "Describe the noise"),
        ({"effect": 1, "se": 0}, "greater than 0"),
        ({"effect": 1, "se": 1, "sd": 1}, "not se and sd"),
        ({"effect": [1, 2], "se": [1, 2, 3]}, "`effect` has 2, `se` has 3"),
        ({"effect": [], "se": 1}, "`effect` has 0"),
        ({"effect": 2, "base_rate": 0.1}, "one point is 0.01"),
        ({"effect": 0, "sd": 1}, "No sample size"),
        ({"effect": 1, "sd": 1, "n": 1}, "at least 2"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        uncurse.design(**options)


@pytest.mark.parametrize(("base", "effect", "n"), [(0.05, 0.02, 1000), (0.2, -0.04, 800)])
def test_one_rate_has_the_power_of_its_usual_test(base, effect, n):
    seen = np.random.default_rng(0).binomial(n, base + effect, 50_000) / n
    power = np.mean(np.abs(seen - base) > 1.96 * np.sqrt(base * (1 - base) / n))
    found = row(effect=effect, base_rate=base, n=n, groups=1)
    assert found["power"] == pytest.approx(power, abs=0.015)


def test_the_winner_of_small_studies_faces_a_t_test():
    found = uncurse.design(effect=1, sd=1, n=3, candidates=[1, 10]).table
    assert found["winner_power"][0] == pytest.approx(found["power"][0], abs=0.002)


@pytest.mark.parametrize(
    ("rate", "effect", "n"), [(0.01, 0.01, 500), (0.03, 0.015, 200), (0.002, 0.002, 500)]
)
def test_few_events_get_the_exact_binomial_figures(rate, effect, n):
    a, b = np.meshgrid(np.arange(80), np.arange(80))
    chance = binom.pmf(a, n, rate) * binom.pmf(b, n, rate + effect)
    gap = np.abs(b - a) / n
    chance *= gap > 1.959964 * np.sqrt((a + b) * (2 * n - a - b) / 2 / n**3)
    found = row(effect=effect, base_rate=rate, n=n)
    assert found["power"] == pytest.approx(chance.sum())
    assert found["exaggeration"] == pytest.approx(np.average(gap, weights=chance) / effect)


def test_tiny_groups_are_not_significant_for_want_of_variance():
    table = uncurse.design(effect=0.001, base_rate=0.5, n=[3, 5, 10, 15]).table
    assert (table["power"] < 0.065).all()


@pytest.mark.parametrize(("groups", "effect"), [(1, 0.004), (2, 0.004), (2, -0.002)])
def test_a_search_with_few_events_matches_simulated_counts(groups, effect):
    rate, n, rng = 0.004, 300, np.random.default_rng(0)

    def searched(effect):
        seen, other = (rng.binomial(n, each, (40_000, 10)) / n for each in (rate + effect, rate))
        other = other if groups == 2 else rate
        pooled = (seen + other) / 2 if groups == 2 else rate
        gap = np.round((seen - other) * np.sign(effect or 1), 9)
        return gap, abs(gap) > 1.959964 * np.sqrt(groups * pooled * (1 - pooled) / n)

    found = row(effect=effect, base_rate=rate, n=n, groups=groups, candidates=10)
    assert found["any_false_positive"] == pytest.approx(searched(0)[1].any(axis=1).mean(), abs=0.01)
    gap, significant = searched(effect)
    best, passes = gap.max(axis=1), significant[np.arange(len(gap)), gap.argmax(axis=1)]
    assert found["winner_power"] == pytest.approx(passes.mean(), abs=0.01)
    found = found[["winner_exaggeration", "significant_winner_exaggeration"]] * abs(effect)
    assert found.tolist() == pytest.approx([best.mean(), best[passes].mean()], rel=0.02)
