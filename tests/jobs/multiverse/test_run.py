"""Choices, and what each specification estimates."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse import InputError

REFERENCE = json.loads(Path(__file__).with_name("statsmodels.json").read_text())


def multiverse(table, **options):
    return uncurse.multiverse(table, **{"outcome": "y", "treatment": "x", "resamples": 0} | options)


def caveat(result, code):
    (found,) = [each for each in result.caveats if each.code == code]
    return found


@pytest.mark.parametrize(
    ("family", "outcome"),
    [("linear", "y"), ("logistic", "won"), ("poisson", "count"), ("negative_binomial", "count")],
)
def test_every_family_error_and_fixed_effect_matches_statsmodels(family, outcome):
    ours = multiverse(
        REFERENCE["data"],
        outcome=outcome,
        controls="a",
        candidates="b",
        fixed_effects=["none", "site", "site+wave"],
        regression=family,
        errors=["classical", "robust", "clustered"],
        cluster="team",
        resamples=20,
    ).table
    theirs = pd.DataFrame(REFERENCE["fits"], columns=REFERENCE["columns"])
    both = ours.merge(theirs, on=REFERENCE["columns"][:4])
    assert len(both) == 18
    for name in ("estimate", "se", "p", "low"):
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], rtol=1e-6)


def test_candidates_alone_mean_every_subset(study, ols):
    result = multiverse(study, candidates=["a", "b+c", "region"])
    assert len(result.table.drop_duplicates(["a", "b + c", "region"])) == 8
    regions = pd.get_dummies(study["region"])
    for _, row in result.table.iterrows():
        columns = [study["a"]] * row["a"] + [study[["b", "c"]]] * row["b + c"]
        expected = ols(study["y"], study["x"], *columns, *[regions] * row["region"])
        assert row["estimate"] == pytest.approx(expected)
    assert result.spread.index[0] == "a"
    assert result.spread["share"]["a"] > 0.95
    assert result.positive_share == result.significant_share == 1
    confounded = result.alternatives.set_index(["choice", "alternative"])["estimate"]["a", "out"]
    assert confounded == result.table.query("not a")["estimate"].median()


def test_a_glob_passes_over_columns_with_a_role_and_a_product_is_no_glob(study):
    result = multiverse(study[["x", "y", "a", "b", "c"]], controls="a", candidates=["*", "b*c"])
    assert result.choices == ["b", "c", "b*c"]


def test_sets_transformations_and_exclusions_combine(study, ols):
    table = multiverse(
        study,
        control_sets={"few": "size", "many": ["size", "a"]},
        transform={"size": ["none", "log"]},
        exclude=["none", "size > 2"],
    ).table.set_index(["control_sets", "size_form", "exclude"])
    kept = study[study["size"] <= 2]
    assert len(table) == 8
    assert table["rows"]["many", "log", "size > 2"] == len(kept)
    expected = ols(kept["y"], kept["x"], kept["b"], kept["a"])
    assert table["estimate"]["many", "log", "size > 2"] == pytest.approx(expected)
    assert table["estimate"]["few", "none", "none"] == pytest.approx(
        ols(study["y"], study["x"], study["size"])
    )


def test_an_interaction_leaves_the_effect_at_the_mean_and_a_moderator_is_tested(study, ols):
    x, y, size, a = (study[name] for name in ("x", "y", "size", "a"))
    estimates = multiverse(study, interactions=["none", "size", "size:x", "a*size"]).table[
        "estimate"
    ]
    at_mean = ols(y, x, size, x * (size - size.mean()))
    assert list(estimates) == pytest.approx(
        [ols(y, x), at_mean, at_mean, ols(y, x, a, size, a * size)]
    )
    moderated = multiverse(study, moderator="size").table["estimate"]
    assert moderated.item() == pytest.approx(ols(y, x * size, x, size))


def test_crossed_fixed_effects_take_a_level_for_each_pair(study, ols):
    cells = pd.get_dummies(study["region"] + study["arm"])
    assert multiverse(study, fixed_effects="region:arm").median == pytest.approx(
        ols(study["y"], study["x"], cells)
    )


def test_definitions_build_on_each_other_and_combinations_can_be_ruled_out(study, ols):
    result = multiverse(
        study,
        treatment="big",
        define={"score": {"own": "x", "mixed": "mean(x, a)"}, "big": ["score > 0", "score > 1"]},
        candidates=["b", "c"],
        rule_out=[{"score": "own", "big": "score>1"}, {"b": True, "c": "in"}],
    )
    assert (result.grid_size, result.ruled_out, result.fitted, result.same_scale) == (
        16,
        7,
        9,
        True,
    )
    row = result.table.query("score == 'mixed' and big == 'score > 1' and b")
    expected = ols(study["y"], study["x"] + study["a"] > 2, study["b"])
    assert row["estimate"].item() == pytest.approx(expected)


def test_two_labels_become_an_indicator_and_the_coding_is_stated(study, ols):
    result = multiverse(study, treatment="arm")
    assert result.median == pytest.approx(ols(study["y"], study["arm"] == "treated"))
    assert "'treated' counts as 1" in caveat(result, "coded_labels").message


def test_one_of_several_treatments_is_a_control_for_the_others(study, ols):
    table = multiverse(study, treatment=["x", "a"], controls=["x", "a"]).table
    y, x, a = study["y"], study["x"], study["a"]
    assert list(table["estimate"]) == pytest.approx([ols(y, x, a), ols(y, a, x)])


def test_missing_values_that_change_the_rows_are_shown(study, ols):
    study.loc[:29, "b"] = np.nan
    result = multiverse(study, candidates=["a", "b"])
    assert list(result.table["rows"]) == [120, 90, 120, 90]
    assert list(result.table["missing"]) == [0, 30, 0, 30]
    assert caveat(result, "rows_differ").rows == ("2", "4")
    assert "b (30)" in caveat(result, "rows_differ").message
    same = multiverse(study, candidates=["a", "b"], same_rows=True)
    assert "30 of 120 rows" in caveat(same, "missing_rows").message
    assert same.table["estimate"][1] == pytest.approx(ols(study["y"][30:], study["x"][30:]))


def test_a_failed_specification_is_recorded_and_counted(study):
    result = multiverse(study.assign(twin=study["x"] * 2), control_sets=["none", "a", "twin"])
    assert (result.tried, result.fitted, result.failed) == (3, 2, 1)
    assert "not identifiable" in result.failures["reason"][3]
    assert "2 of 3" in caveat(result, "failed_specifications").message


def test_the_log_of_zero_fails_by_row_unless_the_row_is_excluded(study):
    result = multiverse(study, outcome="log(visits)", exclude=["none", "visits == 0"])
    assert f"row {study['visits'].argmin()}:" in result.failures["reason"][1]
    assert list(result.table["rows"]) == [(study["visits"] > 0).sum()]


def test_units_change_only_the_scale_of_the_estimates(study):
    options = {"candidates": ["a", "b"], "resamples": 99}
    plain = multiverse(study, **options)
    scaled = multiverse(study.assign(a=study["a"] * 1e9, y=study["y"] * 100), **options)
    np.testing.assert_allclose(scaled.table["estimate"], 100 * plain.table["estimate"])
    np.testing.assert_allclose(scaled.table["adjusted"], plain.table["adjusted"])


def test_estimates_in_different_units_are_compared_by_their_statistics(study):
    result = multiverse(study, outcome=["y", "1000 * y"], candidates="a")
    assert not result.same_scale
    assert caveat(result, "mixed_scales")
    assert result.spread["share"]["outcome"] == pytest.approx(0)
    assert multiverse(study, outcome=["standardize(y)", "standardize(visits)"]).same_scale


def test_a_large_grid_is_sampled_and_says_so(study, ols):
    names = [f"z{at}" for at in range(70)]
    wide = study.join(pd.DataFrame(np.random.default_rng(0).normal(size=(120, 70)), columns=names))
    result = multiverse(wide, candidates="z*", max_specs=40)
    assert result.sampled
    assert result.grid_size == 2.0**70
    assert len(result.table.drop_duplicates(names)) == 40
    assert "sample of 40" in caveat(result, "sampled_grid").message
    row = result.table.iloc[7]
    used = wide[[name for name in names if row[name]]]
    assert row["estimate"] == pytest.approx(ols(wide["y"], wide["x"], used))


def test_models_that_overstate_their_certainty_are_flagged(study):
    counts = multiverse(
        study, outcome="visits", regression="poisson", errors=["classical", "robust"]
    )
    assert caveat(counts, "overdispersed").rows == ("1",)
    logit = multiverse(study, outcome="y > 0", regression="logistic", fixed_effects="team")
    assert caveat(logit, "small_fixed_effects")
    assert "only 3 clusters" in caveat(multiverse(study, cluster="region"), "few_clusters").message


def test_a_choice_cannot_displace_a_column_of_results(study):
    table = multiverse(
        study.rename(columns={"a": "p", "b": "regression"}), candidates=["p", "regression"]
    ).table
    assert table["p"].dtype == float
    assert table["p_"].sum() == 2
    assert set(table["regression"]) == {"linear"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"treatment": ()}, "(?s)Name the `outcome`.*120 rows"),
        ({"treatment": "regoin"}, "Did you mean 'region'"),
        ({"treatment": "region"}, "two labels are needed"),
        ({"treatment": "y"}, "both an outcome and a treatment"),
        ({"candidates": "y"}, "is the outcome"),
        ({"controls": "a", "candidates": "a"}, "both a control and a candidate"),
        ({"outcome": ["y", "Y"]}, "twice"),
        ({"regression": "logistic"}, "column 'y', row 0: logistic regression needs 0 or 1"),
        ({"regression": "poisson"}, "column 'y', row 0: poisson regression needs a count"),
        ({"errors": "clustered"}, "need `cluster`"),
        ({"exclude": "a"}, "a condition is needed"),
        ({"exclude": "log(visits) > 1"}, "cannot be worked out"),
        ({"exclude": "size > 0"}, "Fewer than three rows"),
        ({"define": {"a": "b"}}, "already has"),
        ({"define": {"d": "a"}}, "no specification uses"),
        ({"transform": {"size": "log"}}, "no specification uses"),
        ({"define": {"d": "e + 1", "e": "d + 1"}, "controls": "d"}, "depends on itself"),
        ({"rule_out": [{"regresion": "linear"}]}, "Did you mean 'regression'"),
        ({"rule_out": [{"regression": "poisson"}]}, "no alternative 'poisson'"),
        ({"rule_out": [{"regression": "linear"}]}, "leaves no specification"),
        ({"candidates": [f"a + {n} * b" for n in range(121)]}, "too many"),
        ({"resampling": "shuffle", "cluster": "team"}, "break up the clusters"),
        ({"choices": {"cut": [1, 2]}}, "`analysis`"),
    ],
)
def test_bad_input_is_refused(study, options, complaint):
    with pytest.raises(InputError, match=complaint):
        multiverse(study, **options)


def test_poisson_errors_allow_for_overdispersion_by_default(study):
    usual = multiverse(study, outcome="visits", regression="poisson")
    robust = multiverse(study, outcome="visits", regression="poisson", errors="robust")
    assert 1 < usual.table["se"].item() / robust.table["se"].item() < 1.1
    plain = multiverse(study, outcome="visits", regression="poisson", check_noise=False)
    assert plain.table.equals(robust.table)
    assert not usual.caveats


def test_uneven_noise_is_flagged_and_a_strong_effect_is_not():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    table = pd.DataFrame({"x": x, "y": noise * x, "even": 5 * x + noise})
    result = multiverse(table, errors=["classical", "robust"], resamples=99)
    classical, robust = result.table["se"]
    found = caveat(result, "unequal_variances")
    assert found.rows == ("1",)
    assert f"about {robust / classical:.1f} times" in found.message
    assert not multiverse(table, outcome="even", resamples=99).caveats


def jackknife(x, y, units):
    """The error of a slope, from refits without each unit."""
    slopes = [np.polyfit(x[units != each], y[units != each], 1)[0] for each in np.unique(units)]
    return np.std(slopes) * np.sqrt(len(slopes) - 1)


def test_default_clustered_errors_are_near_the_jackknifes():
    rng, firm = np.random.default_rng(0), np.arange(300) // 10
    x, y = rng.normal(size=(2, 30))[:, firm] + rng.normal(size=(2, 300))
    found = multiverse({"x": x, "y": y, "firm": firm}, cluster="firm", resamples=0).table
    assert found["se"].item() == pytest.approx(jackknife(x, y, firm), rel=0.03)


def test_default_errors_hold_their_level_with_three_treated_clusters():
    rng, firm = np.random.default_rng(0), np.arange(150) // 5
    outcomes = {f"y{at}": rng.normal(size=30)[firm] + rng.normal(size=150) for at in range(300)}
    table = pd.DataFrame(outcomes | {"x": firm < 3, "firm": firm})
    shared = {"outcome": "y*", "cluster": "firm", "resamples": 0}
    assert multiverse(table, **shared, errors="clustered").significant_share > 0.1
    assert multiverse(table, **shared).significant_share < 0.085


@pytest.mark.parametrize("resamples", [0, 99])
def test_default_errors_are_robust_just_where_the_noise_is_uneven(resamples):
    x, noise, other = np.random.default_rng(0).normal(size=(3, 400))
    table = pd.DataFrame({"x": x, "y": noise * x, "even": x + noise, "other": other})
    shared = {"outcome": ["y", "even"], "candidates": "other", "resamples": resamples}
    usual, unchecked, classical, robust = (
        multiverse(table, **shared, **more)
        for more in ({}, {"check_noise": False}, {"errors": "classical"}, {"errors": "robust"})
    )
    columns = ["se", "p", "low", "errors"]
    pd.testing.assert_frame_equal(usual.table[columns][2:], classical.table[columns][2:])
    assert list(usual.table["errors"][:2]) == list(robust.table["errors"][:2])
    assert usual.table["se"].iloc[0] == pytest.approx(
        jackknife(x, table["y"], np.arange(400)), rel=0.005
    )
    assert caveat(usual, "unequal_variances").rows == ("1", "2")
    assert unchecked.table.equals(classical.table)


def test_default_errors_hold_their_level_under_uneven_noise():
    rng = np.random.default_rng(1)
    treated = np.arange(200) < 40
    outcomes = {f"y{at}": rng.normal(size=200) * (1 + 2 * treated) for at in range(300)}
    table = pd.DataFrame(outcomes | {"x": treated})
    shared = {"outcome": "y*", "resamples": 0}
    assert multiverse(table, **shared, errors="classical").significant_share > 0.18
    assert multiverse(table, **shared).significant_share < 0.085


def test_lone_rows_of_a_fixed_effect_are_no_sign_of_uneven_noise():
    x, y = np.random.default_rng(2).normal(size=(2, 1200))
    table = pd.DataFrame({"x": x, "y": y, "firm": np.minimum(np.arange(1200), 600)})
    assert multiverse(table, fixed_effects="firm").table["errors"].item() == "classical"


def test_significance_that_rests_on_one_row_is_flagged():
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"x": np.arange(100) % 2, "y": rng.poisson(3, 100)})
    strong = multiverse(table.assign(y=table.y * (1 + table.x)), regression="negative_binomial")
    assert not strong.caveats
    table.loc[1, "y"] = 400
    result = multiverse(table, regression="negative_binomial", resamples=199)
    assert result.best_p < 0.01
    assert caveat(result, "model_dependent")
