import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import ndtr

import uncurse
from uncurse import InputError
from uncurse.cli import main
from uncurse.stats.corrections import METHODS

# Benjamini and Hochberg (1995), section 4.
BH_1995 = [1, 4, 19, 95, 201, 278, 298, 344, 459, 3240, 4262, 5719, 6528, 7590, 10000]


def codes(result):
    return {caveat.code for caveat in result.caveats}


def effects(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    truth, se = rng.normal(0, 1.2, rows), rng.uniform(0.6, 1.4, rows)
    return pd.DataFrame({"truth": truth, "lift": rng.normal(truth, se), "se": se})


def test_the_published_example_from_the_shell(tmp_path, capsys):
    path = tmp_path / "tests.csv"
    path.write_text("id,P-value\n" + "".join(f"{n},{p / 1e4}\n" for n, p in enumerate(BH_1995, 1)))
    assert main(["adjust", str(path), "--method", "bh", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [row["name"] for row in found["table"] if row["reject"]] == ["1", "2", "3", "4"]
    assert "false discovery rate" in found["guarantee"]
    assert "positively dependent" in found["guarantee"]


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pl.Series])
def test_holm_is_the_default_and_rejects_at_alpha_itself(kind):
    table = uncurse.adjust(kind([0.02, 0.05, 0.01])).table
    assert list(table) == ["p", "adjusted", "reject"]
    assert_allclose(table["adjusted"], [0.04, 0.05, 0.03])
    assert table["reject"].all()


def test_rounding_does_not_decide():
    table = uncurse.adjust([0.1, 0.9, 0.8], alpha=0.3).table
    assert table["reject"][0] and table["adjusted"][0] <= 0.3


def test_the_result_does_not_follow_a_later_change_of_the_input():
    p = np.array([0.01, 0.5])
    result = uncurse.adjust(p)
    p[0] = 1
    assert result.table["p"][0] == 0.01


@pytest.mark.parametrize(
    "p", [[0.01, None, 0.04, 0.03], np.ma.masked_equal([0.01, 0, 0.04, 0.03], 0)]
)
def test_a_missing_value_is_counted_apart(p):
    result = uncurse.adjust(p, method="bh")
    assert_allclose(result.table["adjusted"], [0.03, np.nan, 0.04, 0.04])
    assert (result.family_size, result.caveats[0].rows) == (3, ("1",))
    assert "counts 3 tests" in repr(result)


def test_families_and_their_stated_sizes():
    frame = pd.DataFrame({"p": [0.01, 0.01, 0.02], "a": ["x", "y", "x"], "b": 1, "m": [4, 9, 4]})
    frame.index = [7, 7, 3]
    apart = uncurse.adjust(frame, family="a")
    assert_allclose(apart.table["adjusted"], [0.02, 0.01, 0.02])
    assert list(apart.table.index) == [7, 7, 3] and "separate_families" in codes(apart)
    stated = uncurse.adjust(frame, family=["a", "b"], family_size="m")
    assert_allclose(stated.table["adjusted"], [0.04, 0.09, 0.06])
    assert stated.families["size"].to_dict() == {"x / 1": 4, "y / 1": 9}
    for size in (10**9, "1000000000"):
        assert uncurse.adjust([1e-12], family_size=size).table["adjusted"][0] == 1e-3


def test_a_list_of_only_successes_is_questioned():
    assert "only_significant" in codes(uncurse.adjust([0.01, 0.02, 0.03, 0.04, 0.001]))


@pytest.mark.parametrize("family", [(), "half"])
def test_survivors_are_exaggerated_and_pooling_mends_it(family):
    frame = effects(3000).assign(half=np.arange(3000) % 2)
    result = uncurse.adjust(frame, estimate="lift", se="se", method="bh", family=family)
    table = result.table.join(frame["truth"]).query("reject")
    true_size = (np.sign(table["raw"]) * table["truth"]).mean()
    assert result.survivors_raw > 1.3 * true_size
    assert result.survivors_estimate == pytest.approx(true_size, rel=0.08)
    assert table["truth"].between(table["low"], table["high"]).mean() > 0.85


@pytest.mark.parametrize("df", [None, 12])
@pytest.mark.parametrize("method", ["bonferroni", "sidak", "bh", "by"])
def test_matching_intervals_exclude_zero_for_just_the_survivors(method, df):
    frame = effects(100).eval("lift = 2 * lift")
    table = uncurse.adjust(frame, estimate="lift", se="se", method=method, df=df).table
    assert_allclose(table["p"], 2 * stats.t.sf(abs(frame["lift"] / frame["se"]), df or np.inf))
    assert_array_equal(table["matched_low"] * table["matched_high"] > 0, table["reject"])
    count, reach = table["reject"].sum(), (table["matched_high"] - table["raw"]) / table["se"]
    share = {"bonferroni": 1, "sidak": 1.0256, "bh": count, "by": count / 5.18738}[method]
    assert_allclose(reach.dropna(), stats.t.isf(0.025 * share / 100, df or np.inf), rtol=1e-4)


def test_exact_and_uninformative_estimates():
    frame = pd.DataFrame({"x": [5, 1, 2, 3, None], "se": [0, 1, 1, np.inf, 1]})
    table = uncurse.adjust(frame, estimate="x", se="se", method="bonferroni").table
    assert_allclose(table["p"].iloc[[0, 3, 4]], [0, 1, np.nan])
    assert table["estimate"][0] == pytest.approx(5) and np.isfinite(table["high"][3])


@pytest.mark.parametrize("family", [(), "half"])
def test_a_list_of_the_largest_is_pooled_as_the_whole_family_would_be(family):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"lift": rng.normal(0, 1.3, 400), "se": 1, "half": np.arange(400) % 2})
    options = {"estimate": "lift", "se": "se", "family": family}
    whole = uncurse.adjust(frame, **options).table["estimate"]
    largest = frame[frame["lift"].abs() > 0.7]
    cut = uncurse.adjust(largest, **options, family_size=200 if family else 400).table["estimate"]
    assert (cut - whole).abs().mean() < 0.08


def test_a_selected_few_are_not_pooled():
    result = uncurse.adjust(effects(10), estimate="lift", se="se", family_size=500)
    assert result.table["estimate"].isna().all() and "not_pooled" in codes(result)


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("p\n0.1\n-0.1\n", [], "column 'p', row 3"),
        ("p\n0.1\n0.2\n", ["--family-size", "1"], "but 2 p-values are listed"),
        ("p\n0.1\n0.2\n", ["--family-size", "2.5"], "cannot be 2.5"),
        ("p,m\n0.1,5\n0.2,6\n", ["--family-size", "m"], "column 'm', row 3"),
        ("a,b\n0.1,0.2\n0.3,0.4\n", [], "Name the column"),
        ("p,pval\n0.1,0.2\n0.3,0.4\n", [], "several p-value columns"),
        ("p,x\n0.1,1\n", ["--estimate", "x"], "both `estimate` and `se`"),
        ("p\n0.1\n", ["--method", "BH"], "Did you mean 'bh'"),
    ],
)
def test_bad_files_and_options(text, words, message, tmp_path, capsys):
    (tmp_path / "t.csv").write_text(text)
    assert main(["adjust", str(tmp_path / "t.csv"), *words]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("p", [[], [[0.1, 0.2]], ["x"], [0.1, 1.5], [np.inf], [None]])
def test_bad_arrays(p):
    with pytest.raises(InputError):
        uncurse.adjust(p)


@pytest.mark.parametrize("method", METHODS)
def test_saving_and_loading_keeps_everything(method, tmp_path):
    frame = effects(60).assign(name=[f"<i>{n}" for n in range(60)], arm=np.arange(60) % 2)
    options = {"estimate": "lift", "se": "se", "label": "name", "family": "arm", "alpha": 0.2}
    result = uncurse.adjust(frame, method=method, out=tmp_path, **options)
    assert uncurse.load(tmp_path).to_dict() == result.to_dict()
    assert "<i>1" not in (tmp_path / "report.html").read_text()


def test_storey_keeps_its_level_by_default_under_strong_correlation():
    rng, real = np.random.default_rng(0), np.arange(100) < 20
    z = 0.9**0.5 * rng.normal(size=(1500, 1)) + 0.1**0.5 * rng.normal(size=(1500, 100)) + 3 * real
    runs = pd.DataFrame({"p": 2 * ndtr(-np.abs(z)).ravel(), "run": np.arange(z.size) // 100})

    def false_share(**options):
        table = uncurse.adjust(runs, method="storey", family="run", **options).table
        reject = table["reject"].to_numpy().reshape(z.shape)
        return np.mean(reject[:, ~real].sum(axis=1) / np.maximum(reject.sum(axis=1), 1))

    assert false_share() < 0.05 < false_share(storey_lambda=0.5)


def test_several_columns_name_the_tests():
    tests = pd.DataFrame({"test": ["b", "b", "a"], "arm": [2, 1, 1], "p": [0.01, 0.2, 0.3]})
    names = uncurse.adjust(tests, label=["test", "arm"]).table.index
    assert list(names) == ["b / 2", "b / 1", "a / 1"]


def test_tries_without_the_family_parameter_are_a_family(tmp_path):
    for params in ({"team": "a"}, {"team": "a", "again": 1}, {}):
        uncurse.log(tmp_path / "tries.ledger", params, p=0.01)
    families = uncurse.adjust(tmp_path / "tries.ledger", family="team").families
    assert families["size"].to_dict() == {"a": 2, "none": 1}


def test_ids_that_passed_through_floats_still_name_the_rows():
    table = uncurse.adjust({"test": ["11.0", "12.0"], "p": [0.01, 0.2]}).table
    assert list(table.index) == ["11.0", "12.0"]
