import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import uncurse
from uncurse import InputError
from uncurse.cli import main


def assert_reproduces(table, row, column, published, rounding):
    """The published figures come from 20,000 replications too, and are rounded."""
    allowed = rounding + 3 * 2**0.5 * table.loc[row, f"{column}_mc_error"]
    assert table.loc[row, column] == pytest.approx(published, abs=allowed)


def test_the_best_of_a_hundred_equal_classifiers(capsys):
    assert main(["simulate", "winner", "--base-rate", "0.8", "--n", "200", "--json"]) == 0
    (found,) = json.loads(capsys.readouterr().out)["table"]
    assert_allclose([found["raw"], found["rerun"]], [0.868, 0.8], atol=0.001)
    assert found["estimate"] == pytest.approx(0.8, abs=0.008)


def test_a_lone_candidate_has_no_curse():
    table = uncurse.simulate.winner(candidates=1, spread=1, level=0.8).table
    assert_reproduces(table, "winner", "bias", 0, 0)
    assert_reproduces(table, "winner", "coverage", 0.8, 0)


def test_the_eight_schools():
    table = uncurse.simulate.schools().table
    assert_reproduces(table, "none", "any_claim", 0.61, 0.005)
    assert_reproduces(table, "none", "right_sign", 0.81, 0.005)
    assert_reproduces(table, "pooling", "any_claim", 0.053, 0.0005)
    assert_reproduces(table, "pooling", "right_sign", 0.91, 0.005)
    assert_reproduces(table, "plug_in", "any_claim", 0.13, 0.005)
    wider = uncurse.simulate.schools(spread=10).table
    assert_reproduces(wider, "pooling", "any_claim", 0.23, 0.005)
    assert_reproduces(wider, "pooling", "right_sign", 0.975, 0.0005)


def test_own_errors_in_any_units_and_equal_groups():
    se = np.array([1, 2, 3, 1, 2.5])
    small = uncurse.simulate.schools(se=se * 1e-6, replications=2000)
    large = uncurse.simulate.schools(table=pd.DataFrame({"SE": se * 1e6}), replications=2000)
    assert_frame_equal(small.table, large.table)
    assert small.caveats[0].code == "assumed_spread"
    equal = uncurse.simulate.schools(se=se, spread=0, replications=4000).table
    assert_reproduces(equal, "none", "claims", 10 * 0.05, 0)
    assert (equal["any_claim"][["bonferroni", "bh", "pooling"]] < 0.055).all()


def test_the_freedoms_of_simmons():
    table = uncurse.simulate.hacking().table
    published = {"outcomes": 0.099, "stopping": 0.079, "covariate": 0.12, "conditions": 0.127}
    for name, rate in (published | {"classic_four": 0.607, "tails": 0.1}).items():
        assert_reproduces(table, name, "search", rate, 0.0005)
    assert_reproduces(table, "together", "fixed", 0.05, 0)
    assert (table["fixed"] < table["chosen"]).all() and (table["chosen"] <= table["search"]).all()
    assert (table["corrected"] < 0.055).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("winner", {"candidates": 500, "spread": 2, "se": 3, "mean": 9, "correlation": 0.4}),
        ("schools", {"se": [1, 2, 3, 4, 5, 6], "spread": 0, "alpha": 1e-9}),
        ("hacking", {"n": 4, "looks": 3, "conditions": 4, "coding": "effect", "cutoffs": [1]}),
        ("hacking", {"freedoms": ["outcomes"], "outcomes": 5, "correlation": 1}),
    ],
)
def test_repeatable_and_saved(name, options, tmp_path):
    job = getattr(uncurse.simulate, name)
    one = job(**options, replications=2000, seed=7, workers=1, out=tmp_path)
    two = job(**options, replications=2000, seed=7, workers=2)
    assert one.to_dict() == two.to_dict() == uncurse.load(tmp_path).to_dict()
    assert "nan" not in repr(one)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("winner", {"base_rate": 0.5}, "both `base_rate` and `n`"),
        ("winner", {"base_rate": 0.5, "n": 9, "correlation": 0.5}, "Leave out"),
        ("winner", {"candidates": 10**5, "replications": 10**6}, "at most 100,000"),
        ("winner", {"base_rate": 0.8, "n": 9, "spread": 2}, "at most 0.16"),
        ("schools", {"se": [1, 2, 3]}, "4 to 300 groups"),
        ("schools", {"table": pd.DataFrame({"se": [1, 2, 0, 4]})}, "row 2"),
        ("hacking", {"freedoms": ["stoping"]}, "stopping"),
        ("hacking", {"n": 10**5, "looks": 100}, "smaller study"),
    ],
)
def test_bad_input(name, options, message):
    with pytest.raises(InputError, match=message):
        getattr(uncurse.simulate, name)(**options)
