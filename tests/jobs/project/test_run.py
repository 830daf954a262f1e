import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter
from scipy.special import expit

import uncurse
from uncurse.cli import main
from uncurse.jobs.project.options import Options
from uncurse.jobs.project.regression import read_regression
from uncurse.stats.projection.validation import Scores, Validation
from uncurse.tables import read_table

QUICK = {"outcome": "y", "folds": 5, "repeats": 1}


def sample(rows=120, seed=0, effects=(1.5, -1.0), columns=8):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return table.assign(y=table.iloc[:, : len(effects)] @ np.array(effects) + rng.normal(size=rows))


def codes(result):
    return {caveat.code for caveat in result.caveats}


@pytest.fixture(scope="module")
def plain():
    return uncurse.project(sample(), **QUICK)


def test_it_finds_the_true_variables_and_their_effects(plain):
    assert (plain.selected, plain.size, len(plain.dropped)) == (["x0", "x1"], 2, 6)
    assert list(plain.table.index) == list(range(9))
    assert list(plain.table["meets_rule"][:3]) == [False, False, True]
    assert list(plain.variables["frequency"][:2]) == [1, 1]
    slopes, table = plain.coefficients, sample()
    np.testing.assert_allclose(slopes["estimate"], slopes["raw"], atol=0.03)
    design = np.column_stack([np.ones(120), table[["x0", "x1"]]])
    solved, squares, *_ = np.linalg.lstsq(design, table["y"])
    se = np.sqrt(squares / 117 * np.diag(np.linalg.inv(design.T @ design)))
    np.testing.assert_allclose(slopes["raw"], solved)
    projected = slopes["projected_high"] - slopes["projected_low"]
    np.testing.assert_allclose(projected, 3.29 * se, rtol=0.08)
    assert ((slopes["high"] - slopes["low"]) / projected).between(1, 1.25).all()
    assert plain.arrays["draws"][:, -1].mean() == pytest.approx(1, abs=0.15)
    assert not plain.caveats


@pytest.mark.parametrize(
    "options", [{"shrinkage": "ridge"}, {"validation": "loo"}, {"expected": 1}]
)
def test_other_settings_agree(options):
    assert uncurse.project(sample(), **QUICK, **options).selected == ["x0", "x1"]


def test_pure_noise_selects_nothing():
    runs = [uncurse.project(sample(60, seed, (), 20), **QUICK).selected for seed in range(10)]
    assert runs.count([]) >= 9


def test_an_unrepeated_search_flatters_and_says_so():
    table = sample(50, 1, (), 40)
    honest = uncurse.project(table, **QUICK, shrinkage="ridge").table
    naive = uncurse.project(table, **QUICK, shrinkage="ridge", validate_search=False)
    assert (honest["raw"] - honest["estimate"])[3:8].min() > 0
    np.testing.assert_allclose(naive.table["estimate"], honest["raw"])
    assert "search_not_validated" in codes(naive)


def test_two_labels_make_a_logistic_model():
    table = sample(300)
    chance = expit(2 * table["x0"] - 1.5 * table["x1"])
    table["y"] = np.where(np.random.default_rng(1).random(300) < chance, "stayed", "left")
    result = uncurse.project(table, **QUICK)
    assert (result.size, result.regression, result.event) == (2, "logistic", "stayed")
    np.testing.assert_allclose(result.coefficients["estimate"][["x0", "x1"]], [2, -1.5], atol=0.5)


def test_controls_are_never_dropped_and_never_shrunk():
    result = uncurse.project(sample(), **QUICK, controls=["x5", "x6"], candidates=["x*"])
    assert result.selected == ["x5", "x6", "x0", "x1"]
    assert "x5" not in result.variables.index
    assert result.coefficients.loc["x5", "reference_sd"] == pytest.approx(120**-0.5, rel=0.25)


def test_a_category_enters_as_a_whole():
    table = sample().assign(region=list("abcd") * 30)
    table["y"] += table["region"].map({"a": 0, "b": 3, "c": 0, "d": -2})
    result = uncurse.project(table, **QUICK)
    assert sorted(result.selected) == ["region", "x0", "x1"]
    assert result.coefficients.index.str.startswith("region=").sum() == 3


def test_no_size_meeting_the_rule_keeps_everything_and_says_so():
    result = uncurse.project(sample(), **QUICK, max_size=1)
    assert (result.size, len(result.selected), result.dropped) == (None, 8, [])
    assert "no_size_meets_rule" in codes(result)
    assert "No size meets the rule" in repr(result)


def test_the_search_goes_on_until_a_size_will_do():
    result = uncurse.project(sample(200, 0, [1.0] * 24, 30), **QUICK)
    assert set(result.selected) == {f"x{j}" for j in range(24)}


def test_units_order_and_workers_change_nothing(plain):
    table = sample().sample(frac=1, random_state=1)
    table["x0"] = table["x0"] * 1e9 + 1e10
    table["y"] *= 100
    other = uncurse.project(table, **QUICK, workers=1)
    np.testing.assert_allclose(other.table["estimate"], plain.table["estimate"], atol=1e-4)
    np.testing.assert_allclose(other.table["elpd"], plain.table["elpd"] - 120 * np.log(100))
    scaled = plain.coefficients["estimate"][1:] * [1e-7, 100]
    np.testing.assert_allclose(other.coefficients["estimate"][1:], scaled, rtol=1e-5)
    assert uncurse.project(sample(), **QUICK, workers=1).to_dict() == plain.to_dict()
    assert not uncurse.project(sample(), **QUICK, seed=1).table.equals(plain.table)


def test_degenerate_columns_are_named():
    table = sample().assign(flat=3.0, day=pd.date_range("2024-01-01", periods=120))
    table = table.assign(twin=-2 * table["x0"], who=[f"p{k}" for k in range(120)])
    table = table.sort_values("y").assign(line=range(120))
    result = uncurse.project(table, **QUICK)
    assert result.selected == ["x0", "x1"]
    said = {caveat.code: caveat.message for caveat in result.caveats}
    assert "flat" in said["constant_columns"]
    assert "x0 and twin" in said["identical_columns"]
    assert "day" in said["unused_columns"]
    assert "who" in said["unused_columns"]
    assert "line" in said["unused_columns"]


def test_a_leaked_outcome_is_flagged():
    table = sample()
    result = uncurse.project(table.assign(leak=2 * table["y"]), **QUICK)
    assert result.selected == ["leak"]
    assert "near_perfect" in codes(result)


def test_missing_values_stop_the_run_or_are_counted():
    table = sample()
    table.loc[[4, 9], "x3"] = np.nan
    with pytest.raises(uncurse.InputError, match="column 'x3', row 4"):
        uncurse.project(table, **QUICK)
    result = uncurse.project(table, **QUICK, missing="drop")
    assert result.rows == 118
    assert "rows_dropped" in codes(result)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (sample(), {"outcome": None}, "Name the `outcome`"),
        (sample(), {"candidates": ["y", "x0"]}, "is the outcome"),
        (sample(), {"regression": "logistic"}, "two values"),
        (sample(), {"expected": 8}, "below the 8"),
        (sample(), {"reference_mean": "mu"}, "of a `reference`"),
        (sample(5), {}, "5 usable rows"),
        (sample().assign(y=1), {}, "never varies"),
        (sample().assign(y=list("abc") * 40), {}, "two labels"),
        (sample()[["y"]], {}, "no candidates"),
        (sample(), {"reference": np.ones((100, 7))}, "draws by rows"),
        (sample(), {"reference": np.ones((6, 120))}, "6 draws"),
        (sample(), {"reference": np.full((60, 120), np.nan)}, "must be finite"),
        (sample(), {"reference": {"Intercept": np.ones(60), "x0:x1": np.ones(60)}}, "x0:x1"),
    ],
)
def test_bad_input_is_refused(table, options, words):
    with pytest.raises(uncurse.InputError, match=words):
        uncurse.project(table, **QUICK | options)


def flat_prior_draws(table, design):
    rng = np.random.default_rng(0)
    solved, (squares,), *_ = np.linalg.lstsq(design, table["y"])
    sigma = np.sqrt(squares / rng.chisquare(len(design) - design.shape[1], 1000))
    root = np.linalg.cholesky(np.linalg.inv(design.T @ design))
    return solved + sigma[:, None] * rng.normal(size=(1000, len(solved))) @ root.T, sigma


def test_outside_draws_give_one_answer_in_every_form(tmp_path):
    table = sample()
    design = np.column_stack([np.ones(120), table.iloc[:, :8]])
    beta, sigma = flat_prior_draws(table, design)
    mu = beta @ design.T
    posterior = {"m": (("chain", "draw", "row"), mu.reshape(2, 500, -1))}
    posterior["sigma"] = ("chain", "draw"), sigma.reshape(2, 500)
    groups = {"posterior": xr.Dataset(posterior), "observed_data": xr.Dataset({"y": table["y"]})}
    xr.DataTree.from_dict(groups).to_netcdf(tmp_path / "fit.nc")
    slopes = pd.DataFrame(beta, columns=["(Intercept)", *table.columns[:8]]).assign(sigma=sigma)
    slopes.to_csv(tmp_path / "draws.csv", index=False)

    first = uncurse.project(table, **QUICK, reference={"mu": mu, "sigma": sigma})
    assert (first.selected, first.reference) == (["x0", "x1"], "outside")
    stored = {"reference": tmp_path / "fit.nc", "reference_mean": "m"}
    for options in (stored, {"reference": tmp_path / "draws.csv"}):
        other = uncurse.project(table, **QUICK, **options)
        np.testing.assert_allclose(other.table["elpd"], first.table["elpd"])
    recased = uncurse.project(table.rename(columns=str.upper), **QUICK, reference=slopes)
    assert recased.selected == ["X0", "X1"]
    bare = uncurse.project(table, **QUICK, reference=mu)
    assert bare.reference_elpd == pytest.approx(first.reference_elpd, abs=1.5)
    assert "sigma_inferred" in codes(bare)
    with pytest.raises(uncurse.InputError, match="same order"):
        uncurse.project(table[::-1], **QUICK, **stored)


def test_a_reference_that_no_linear_model_can_follow_meets_no_size():
    table = sample(200, columns=3)
    table["y"] += 2 * table["x2"] ** 2
    design = np.column_stack([np.ones(200), table.iloc[:, :2], table["x2"] ** 2])
    beta, sigma = flat_prior_draws(table, design)
    result = uncurse.project(table, **QUICK, reference={"mu": beta @ design.T, "sigma": sigma})
    assert result.size is None


def test_the_shell_saves_what_python_gives(plain, tmp_path, capsys):
    sample().to_csv(tmp_path / "t.csv", index=False)
    words = ["--outcome", "y", "--folds", "5", "--repeats", "1", "--json"]
    assert main(["project", str(tmp_path / "t.csv"), *words, "--out", str(tmp_path / "out")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["selected"] == plain.selected
    assert uncurse.load(tmp_path / "out").to_dict() == printed
    with pytest.raises(uncurse.InputError, match="only one of `mmm`"):
        uncurse.project(tmp_path / "out")


def test_one_wild_outcome_does_not_hide_strong_effects():
    table = sample(150, effects=(1.0, 0.8))
    table.loc[3, "y"] += 15
    result = uncurse.project(table, **QUICK)
    assert sorted(result.selected) == ["x0", "x1"]
    assert "wild_rows" in codes(result)


def test_one_wild_predictor_does_not_hide_the_others(plain):
    table = sample(150)
    table.loc[3, "x1"] += 30
    assert "x0" in uncurse.project(table, **QUICK).selected
    assert "wild_rows" not in codes(plain)


def test_an_interval_holds_a_terms_own_effect_as_well_as_the_projected_one():
    table = sample(400, effects=(1.0,), columns=3)
    table["x1"] = table["x0"] + table["x1"] / 2
    table["y"] += table["x1"] / 2
    result = uncurse.project(table, outcome="y", controls="x0", tolerance=1000, repeats=1)
    row = result.coefficients.loc["x0"]
    assert result.selected == ["x0"]
    assert row["projected_low"] > 1.3
    assert row["low"] == pytest.approx(row["reference"] - 1.645 * row["reference_sd"], abs=0.04)
    assert row["low"] < 1.2 < row["projected_high"] <= row["high"]


def customers(rows=8):
    """Each of 24 customers has the same noise and idle columns in all their rows."""
    rng, customer = np.random.default_rng(0), np.arange(24 * rows) // rows
    table = pd.DataFrame(rng.normal(size=(24, 8))[customer]).add_prefix("idle")
    table["x"] = rng.normal(size=len(table))
    noise = rng.normal(size=24)[customer] + 0.2 * rng.normal(size=len(table))
    return table.assign(y=2 * table["x"] + noise, customer_id=customer)


def test_a_customers_rows_are_held_out_together():
    table = customers()
    result = uncurse.project(table, outcome="y", repeats=1)
    assert result.selected == ["x"]
    assert "clustered" in codes(result)
    assert "customer_id" not in result.variables.index
    assert uncurse.project(table, outcome="y", repeats=1, cluster="none").size > 2


def test_a_series_is_held_out_in_blocks_only_if_it_carries_over():
    table = customers().drop(columns="customer_id")
    table["day"] = pd.date_range("2024-01-01", periods=len(table))
    table["y"] -= table["x"]
    result = uncurse.project(table, outcome="y")
    assert result.selected == ["x"]
    assert "serial_correlation" in codes(result)
    table["day"] = np.random.default_rng(0).permutation(table["day"])
    assert "serial_correlation" not in codes(uncurse.project(table, outcome="y", repeats=1))


@pytest.mark.parametrize("validation", ["kfold", "loo"])
def test_copies_of_a_row_do_not_narrow_an_interval(validation):
    once = sample(40, effects=(1.0,), columns=3)
    copies = once.assign(visit=range(40)).loc[once.index.repeat(9)].reset_index(drop=True)
    options = {"outcome": "y", "controls": "x0", "repeats": 1}
    alone = uncurse.project(once, **options).coefficients.loc["x0"]
    found = uncurse.project(copies, **options, cluster="visit", validation=validation)
    row = found.coefficients.loc["x0"]
    assert 0.75 < (row["high"] - row["low"]) / (alone["high"] - alone["low"]) < 1.6


@pytest.mark.parametrize("lag", [0, 2])
def test_a_series_is_whitened_unless_that_hides_a_late_effect(lag):
    slow = lfilter([0.19**0.5], [1, -0.9], np.random.default_rng(0).normal(size=(7, 300)))
    table = pd.DataFrame(slow[:-1].T).add_prefix("x").assign(week=range(300))
    table["y"] = 2 * table["x0"].shift(lag) + slow[-1]
    result = uncurse.project(table[50:], outcome="y", candidates="x*", repeats=1)
    assert result.selected[0] == "x0"
    assert ("whitened" in codes(result)) == (not lag)
    if not lag:
        row = result.coefficients.loc["x0"]
        # Least squares has an error of 0.2, and the whitened rows one of 0.063.
        assert result.size == 1
        assert row["estimate"] == pytest.approx(2, abs=0.2)
        assert 0.17 < row["high"] - row["low"] < 0.4


@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_measure_of_something_slow_is_not_whitened(seed):
    rng = np.random.default_rng(seed)
    slow = lfilter([0.19**0.5], [1, -0.9], rng.normal(size=(21, 300)))
    table = pd.DataFrame(slow[:-1].T).add_prefix("x").assign(week=range(300))
    table["y"] = 1.5 * slow[0] + slow[-1]
    table["x0"] += 0.35 * rng.normal(size=300)
    found = read_regression(read_table(table), Options(outcome="y", candidates=["x*"]))
    assert "whitened" not in codes(found)


def test_a_drifting_column_needs_more_than_two_errors_among_ten_blocks():
    blocks, wobble = np.arange(10), np.tile([-3.0, 3.0], 5)
    gains = np.array([0 * wobble, 50 + 0 * wobble, 50 + 2.3 + wobble])
    scores = Scores(gains, gains)
    found = Validation(blocks[:2], blocks[None, :2], scores, scores, scores, blocks[:0], blocks)
    assert list(found.outdone(4.0)) == [True, False, False]


@pytest.mark.parametrize(
    ("by", "code"), [("week", "serial_correlation"), ("store_id", "clustered")]
)
def test_a_panel_is_held_out_the_way_that_its_candidates_vary(by, code):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"week": np.arange(480) // 12, "store_id": np.arange(480) % 12})
    table[["a", "b", "y"]] = rng.normal(size=(40, 3))[table[by]]
    table["y"] += rng.normal(size=480)
    table["week"] = pd.date_range("2020-01-06", periods=40, freq="7D")[table["week"]]
    assert code in codes(read_regression(read_table(table), Options(outcome="y")))


def test_a_dose_that_passes_for_a_panels_unit_stays_a_candidate():
    table = sample(120, effects=(), columns=2).assign(week=np.arange(120) // 12)
    table["dose"] = np.arange(120) % 12
    table["y"] += table["dose"] / 2
    assert uncurse.project(table, outcome="y", repeats=1).selected == ["dose"]
