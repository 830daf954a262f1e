import numpy as np
import pandas as pd
import pytest

import uncurse

Y, SE = np.array([2.8, 0.8, -0.3, 0.7, -0.1, 1.9]), np.array([1.5, 1, 1.6, 1.1, 0.9, 1])
CELLS = pd.DataFrame({"name": list("abcdef"), "y": Y, "s": SE, "k": range(6), "m": 20})
ESTIMATES = {"estimate": "y", "se": "s"}
COUNTS = {"successes": "k", "trials": "m"}


def estimates(table, **options):
    return uncurse.rank(table, **options).table["estimate"].tolist()


def test_intervals_stand_for_errors():
    ends = CELLS.assign(low=Y - 1.2815516 * SE, high=Y + 1.2815516 * SE)
    found = estimates(ends, estimate="y", low="low", high="high", input_level=0.8)
    assert found == pytest.approx(estimates(CELLS, **ESTIMATES))
    ratios = np.exp(ends[["y", "low", "high"]])
    result = uncurse.rank(ratios, estimate="y", low="low", high="high", ratio=False)
    assert "lopsided_intervals" in [caveat.code for caveat in result.caveats]


def test_observations_give_what_their_summaries_give():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"cell": [*rng.choice(list("zyxwv"), 60), "lone"], "y": rng.normal(size=61)}
    )
    rows["x"] = rows["cell"].map(lambda name: ord(name[0]))
    cells = rows.groupby("cell", sort=False).agg(
        mean=("y", "mean"), sd=("y", "std"), n=("y", "size"), x=("x", "mean")
    )
    table = uncurse.rank(rows, outcome="y", label="cell", covariates="x").table
    assert list(table.index) == list(cells.index)
    assert table["estimate"].tolist() == pytest.approx(estimates(cells, covariates="x"))
    assert table.loc["lone", "se"] == pytest.approx(rows["y"].std(), rel=0.25)
    rows["y"] = rows["y"] > 0
    counts = rows.groupby("cell", sort=False)["y"].agg(successes="sum", trials="size")
    assert estimates(rows, outcome="y", group="cell") == pytest.approx(estimates(counts))


def test_errors_that_are_exactly_those_of_rates_are_read_as_counts():
    counts = pd.DataFrame({"successes": [0, 1, 2, 3, 5, 8, 4], "trials": 70})
    rate = counts["successes"] / 70
    rates = pd.DataFrame({"estimate": rate, "se": np.sqrt(rate * (1 - rate) / 70)})
    assert estimates(rates) == pytest.approx(estimates(counts))
    round_numbers = pd.DataFrame({"estimate": np.arange(1, 9) / 10, "se": 0.01})
    assert not uncurse.rank(round_numbers).outcome["is_rate"]


def test_the_units_and_repeats_of_covariates_do_not_matter():
    plain = estimates(CELLS, covariates="k", **ESTIMATES)
    scaled = estimates(CELLS.assign(k=CELLS["k"] * 1e9), covariates=["k", "m"], **ESTIMATES)
    assert scaled == pytest.approx(plain)
    assert plain != pytest.approx(estimates(CELLS, **ESTIMATES))


def test_a_covariance_file_is_matched_by_label(tmp_path):
    matrix = np.outer(SE, SE) * (0.3 + 0.7 * np.eye(6))
    labelled = pd.DataFrame(matrix, CELLS["name"], CELLS["name"])
    labelled.loc[list("cabfed"), list("fedcba")].to_csv(tmp_path / "covariance.csv")
    options = {"label": "name", "estimate": "y"}
    expected = estimates(CELLS, covariance=matrix, **options)
    assert estimates(CELLS, covariance=tmp_path / "covariance.csv", **options) == pytest.approx(
        expected
    )
    assert estimates(CELLS, covariance=labelled.iloc[::-1], **options) == pytest.approx(expected)


def test_rows_keep_names_that_their_owner_knows(tmp_path):
    def names(table, **options):
        return list(uncurse.rank(table, **ESTIMATES, **options).table.index)

    bare = CELLS.drop(columns="name")
    assert names(CELLS[::-1]) == list("fedcba")
    assert names(CELLS.set_axis(list("uvwxyz"))) == list("uvwxyz")
    assert names(bare.set_axis(range(60, 0, -10))) == [60, 50, 40, 30, 20, 10]
    assert names(bare.set_axis([0] * 6)) == [0, 1, 2, 3, 4, 5]
    assert names(CELLS.assign(name=list("aabcde")), label="name")[:3] == [
        "a (row 0)",
        "a (row 1)",
        "b",
    ]
    CELLS.to_csv(tmp_path / "named.csv", index=False)
    CELLS[["y", "s"]].to_csv(tmp_path / "bare.csv", index=False)
    assert names(tmp_path / "named.csv") == list("abcdef")
    assert names(tmp_path / "bare.csv") == [2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {}, "Name the columns"),
        ({}, ESTIMATES | COUNTS, "Name the columns"),
        ({"k": [0, 21, 0, 0, 0, 0]}, COUNTS, "column 'k', row 1: has more successes"),
        ({"k": [0, 0.5, 0, 0, 0, 0]}, COUNTS, "column 'k', row 1.*whole"),
        ({"s": [1, 1, -1, 1, 1, 1]}, ESTIMATES, "column 's', row 2.*negative"),
        ({"y": [1, 1, np.inf, 1, 1, 1]}, ESTIMATES, "column 'y', row 2"),
        ({"s": np.inf}, ESTIMATES, "no row has a result"),
        ({}, {"estimate": "y", "low": "m", "high": "m"}, "lower end above"),
        ({"s": 0}, {"mean": "y", "sd": "s", "n": "m"}, "noise cannot be measured"),
        ({}, ESTIMATES | {"group": "name"}, "give it as `label`"),
        ({}, ESTIMATES | {"label": "name", "control": "base"}, "no row labelled 'base'"),
        ({}, ESTIMATES | {"control_se": 1.05}, "row 1: has a smaller error"),
        ({}, ESTIMATES | {"covariates": "y"}, "the result itself"),
        ({}, COUNTS | {"prior": "ash"}, "not for rates"),
        ({}, COUNTS | {"null": 5}, "between 0 and 1"),
        ({}, {"estimate": "y", "covariance": np.eye(4)}, "there are 6 estimates"),
        ({}, {"estimate": "y", "covariance": np.tri(6)}, "not symmetric"),
        ({}, {"estimate": "y", "covariance": 2 - np.eye(6)}, "negative variance"),
    ],
)
def test_bad_input_is_refused_by_name(change, options, message):
    with pytest.raises(uncurse.InputError, match=message):
        uncurse.rank(CELLS.assign(**change), **options)
