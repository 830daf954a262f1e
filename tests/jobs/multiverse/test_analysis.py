"""The user's own function as the analysis."""

import numpy as np
import pytest
from scipy import stats

import uncurse
from uncurse import InputError


def slope(data, outcome, trim):
    kept = np.abs(data["b"].to_numpy()) < trim
    x, y = data["x"].to_numpy()[kept], data[outcome].to_numpy()[kept]
    x, y = x - x.mean(), y - y.mean()
    estimate, df = x @ y / (x @ x), len(x) - 2
    se = np.sqrt(np.sum((y - estimate * x) ** 2) / df / (x @ x))
    return {"estimate": estimate, "se": se, "df": df, "rows": len(x)}


@pytest.mark.parametrize(
    "resampling", [{}, {"resampling": "shuffle", "treatment": "x"}, {"cluster": "team"}]
)
@pytest.mark.parametrize("outcome", ["y", "blank"])
def test_a_function_agrees_with_the_same_regression(study, outcome, resampling):
    choices = {"outcome": [outcome], "trim": [1.5, 9]}
    own = uncurse.multiverse(study, analysis=slope, choices=choices, resamples=199, **resampling)
    plain = {"exclude": ["abs(b) >= 1.5", "none"], "errors": "classical"}
    built_in = uncurse.multiverse(study, outcome=outcome, treatment="x", resamples=199, **plain)
    assert (own.table["se"] > 0.999 * built_in.table["se"]).all()
    # Clusters may widen the function's errors.
    for name in ("estimate", "rows", *(() if "cluster" in resampling else ("se", "p", "low"))):
        np.testing.assert_allclose(own.table[name], built_in.table[name])
    assert own.joint_p == pytest.approx(built_in.joint_p, abs=0.01 if outcome == "y" else 0.15)


def test_one_of_eight_raises(study):
    def fragile(data, n):
        data["x"] = 0  # Must not reach the next call, or the caller.
        return 1 / (n - 3), 0.5

    result = uncurse.multiverse(study, analysis=fragile, choices={"n": range(8)}, resamples=0)
    assert len(result.table) == 7
    assert result.failures["reason"].to_dict() == {4: "ZeroDivisionError: division by zero"}
    assert "7 of 8" in result.caveats[0].message
    assert study["x"].any()


def test_a_bare_estimate_gets_its_error_from_resamples_that_all_specifications_share(
    study, tmp_path
):
    study.to_csv(tmp_path / "study.csv", index=False)
    result = uncurse.multiverse(
        tmp_path / "study.csv",
        analysis=lambda data, average: average(data["blank"].to_numpy()),
        choices={"average": {"mean": np.mean, "the same": np.average}},
        resamples=300,
    )
    assert result.table["se"][1] == pytest.approx(stats.sem(study["blank"]), rel=0.15)
    assert result.table["se"][1] == result.table["se"][2]
    assert result.best_adjusted == pytest.approx(max(result.joint_p, result.best_p))
    assert list(result.table["average"]) == ["mean", "the same"]


def test_without_errors_or_resamples_significance_is_unknown(study, tmp_path):
    result = uncurse.multiverse(
        study, analysis=lambda data, n: n, choices={"n": [1, 2]}, resamples=0, out=tmp_path
    )
    assert result.median == 1.5
    assert [each.code for each in result.caveats] == ["no_p_values"]


def test_failed_resamples_are_counted(study):
    def needs_first_row(data):
        return data["y"][data["x"] == study["x"][0]].iloc[0] + data["y"].mean(), 1.0

    result = uncurse.multiverse(study, analysis=needs_first_row, resamples=100)
    assert 50 < len(result.arrays["null_mean_z"]) < 80
    assert [each.code for each in result.caveats] == ["failed_resamples"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"analysis": lambda data: "big"}, "must return an estimate"),
        ({"analysis": lambda data: (1.0, -1.0)}, "standard error is -1"),
        ({"analysis": lambda data: np.nan}, "estimate is nan"),
        ({"analysis": slope}, "missing 2 required"),
        ({"analysis": slope, "candidates": "a"}, "`candidates` would have no effect"),
        ({"analysis": slope, "resampling": "shuffle"}, "names the columns to shuffle"),
    ],
)
def test_bad_input_is_refused(study, options, complaint):
    with pytest.raises(InputError, match=complaint):
        uncurse.multiverse(study, **options)
