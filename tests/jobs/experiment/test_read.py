"""`experiment read`: planted lifts, the forms that a panel takes, and bad input."""

import numpy as np
import pandas as pd
import pytest
from geo_panels import World, as_table, sales

import uncurse
from uncurse import InputError
from uncurse.cli import main

TREATED = ["R00", "R01", "R02", "R03"]
TEST = {"outcome": "sales", "treated": TREATED, "start": "2023-10-09", "end": "2023-11-19"}
"""Periods 40 to 45."""


def trial(change=-1.0, roi=3.0, late=0.0, regions=16, seed=0):
    """The table, and the outcome that the test caused. `late` of it comes two weeks on."""
    rng = np.random.default_rng(seed)
    base = sales(World(regions=regions, periods=52, season=0.03, noise=0.02), rng)
    usual = 0.05 * base.mean(axis=1, keepdims=True) * rng.lognormal(0, 0.2, 52)
    usual *= rng.lognormal(0, 0.03, usual.shape)
    moved = np.zeros_like(usual)
    moved[:4, 40:46] = change * usual[:4, 40:46]
    caused = roi * ((1 - late) * moved + late * np.roll(moved, 2, axis=1))
    return as_table(sales=base + caused, tv=usual + moved), caused.sum()


def read(table, **options):
    return uncurse.experiment.read(table, **TEST | options)


@pytest.fixture(scope="module")
def table():
    return trial()[0]


@pytest.fixture(scope="module")
def clean(table):
    return read(table, spend="tv")


def codes(result):
    return {caveat.code for caveat in result.caveats}


def at(table, region, date):
    return (table["region"] == region) & (table["date"] == date)


@pytest.mark.parametrize("change", [-1.0, 1.5])
def test_a_planted_lift_and_its_roi_are_found(change):
    table, caused = trial(change)
    result = read(table, spend="tv", value=2)
    lift, relative, roi = (result.table.loc[row] for row in ("lift", "relative_lift", "roi"))
    assert abs(lift["estimate"] - caused) < 3 * lift["se"] < 0.3 * abs(caused)
    assert roi["low"] < roi["estimate"] < roi["high"] and abs(roi["estimate"] - 6) < 3 * roi["se"]
    assert result.spend_change == pytest.approx(caused / 3, rel=0.03)
    during = result.timeline.query("phase == 'test'")
    assert (during["observed"] - during["counterfactual"]).sum() == pytest.approx(lift["estimate"])
    assert relative["estimate"] == pytest.approx(lift["estimate"] / during["counterfactual"].sum())
    assert during["cumulative_low"].iloc[-1] == pytest.approx(lift["low"])
    assert result.p < 0.01
    row = result.lift_tests.iloc[0]
    assert (row["channel"], row["regions"], row["lift"]) == (
        "tv",
        ";".join(TREATED),
        lift["estimate"],
    )


def test_a_cool_down_counts_late_effects_but_stays_out_of_the_row():
    table, caused = trial(late=1.0, roi=6)
    without, result = read(table, spend="tv"), read(table, spend="tv", cooldown=2)
    assert "effect_continues" in codes(without) - codes(result)
    assert result.table.loc["lift", "estimate"] == pytest.approx(caused, rel=0.12)
    assert result.lift_tests["end"].item() == "2023-11-19"
    assert result.lift_tests["lift"].item() == pytest.approx(
        without.lift_tests["lift"].item(), rel=0.03
    )


def test_a_region_that_nothing_imitates_gets_a_wide_interval(table):
    odd = table.copy()
    walk = np.exp(0.1 * np.random.default_rng(1).normal(size=52).cumsum())
    odd.loc[odd["region"] == "R08", "sales"] *= walk
    usual, wide = (read(each, treated="R08", exclude=TREATED) for each in (table, odd))
    assert wide.table.loc["relative_lift", "se"] > 4 * usual.table.loc["relative_lift", "se"]
    assert "hard_to_imitate" in codes(wide) - codes(usual)


def test_the_forms_of_one_panel_agree(table, clean):
    total = table.groupby("date", as_index=False)[["sales", "tv"]].sum().assign(region="Total")
    blank = table.assign(tv=table["tv"].mask(table["tv"] == 0))
    for form, code in (
        (table.sample(frac=1, random_state=0), None),
        (pd.concat([table, total]), "total_left_out"),
        (blank, "blank_spend"),
    ):
        result = read(form, spend="tv", treated=["r00", "R01 ", "R02", "R03"])
        pd.testing.assert_frame_equal(result.table, clean.table)
        assert codes(result) - codes(clean) == {code} - {None}


def test_years_may_be_numbers_or_dates(table):
    years = table.assign(date=np.tile(np.arange(1950, 2002), 16))
    dated = years.assign(date=pd.to_datetime(years["date"].astype(str), format="%Y"))
    numbered = read(years, date="date", start=1990, end=1995)
    pd.testing.assert_frame_equal(read(dated, start="1990-01-01", end=1995).table, numbered.table)
    assert (numbered.step, numbered.length) == ("year", 6)


def test_an_outcome_that_crosses_zero_has_no_relative_lift():
    table, caused = trial()
    centred = table["sales"] - table.groupby("region")["sales"].transform("median")
    result = read(table.assign(sales=centred))
    assert list(result.table.index) == ["lift"]
    assert abs(result.table.loc["lift", "estimate"] - caused) < 3 * result.table.loc["lift", "se"]


def test_one_control_is_enough_and_says_so(table):
    result = read(
        table[table["region"].isin(["R00", "R09"]) & (table["date"] > "2023-07")], treated="R00"
    )
    assert result.table.loc["lift", "estimate"] < 0 and "few_placebos" in codes(result)
    assert "space_placebos" not in result.charts


def test_small_regions_may_omit_their_zeros():
    counts = sales(World(regions=12, periods=52, counts=3.0, sizes=0.3), np.random.default_rng(0))
    table = as_table(sales=counts)
    omitted = read(table[table["sales"] > 0])
    assert "absent_rows" in codes(omitted)
    pd.testing.assert_frame_equal(omitted.table, read(table).table)


def test_a_control_with_gaps_in_its_history_is_left_out(table):
    result = read(table[~at(table, "R07", "2023-03-06")])
    pd.testing.assert_frame_equal(result.table, read(table, exclude="R07").table)
    assert "R07" in next(c.message for c in result.caveats if c.code == "regions_left_out")


def test_a_new_channel_needs_no_history_of_spend():
    table, caused = trial(1.0)
    during = table["region"].isin(TREATED) & table["date"].between("2023-10-09", "2023-11-19")
    result = read(table.assign(tv=during * table["tv"] / 2), spend="tv")
    assert result.spend_change == pytest.approx(caused / 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treated": ["R00", "R1O"]}, "'R1O', which is no region in .*column 'region'"),
        ({"treated": []}, "Name the regions of the test"),
        ({"treated": [f"R{n:02}" for n in range(16)]}, "no region is left to compare with"),
        ({"exclude": "R00"}, "R00 cannot be both"),
        ({"outcome": None}, "Name the column that the test should move"),
        ({"start": None}, "when the test began"),
        ({"start": 2023}, "periods are written like 2023-12-25"),
        ({"start": "2023-02-06"}, "history is too short. The treated regions have 5 weeks"),
        ({"end": "2024-03-01"}, "outside the table, which runs from 2023-01-02 to 2023-12-31"),
        ({"end": "2023-09-01"}, "before `start`"),
        ({"cooldown": 7}, "the table ends 6 weeks after the test"),
        ({"spend_change": 0}, "a test changes spend"),
        ({"spend": "tv", "start": "2023-10-23"}, "changed from 2023-10-09 to 2023-11-19, not"),
        ({"spend": "tv", "start": "2023-09-25"}, "changed from 2023-10-09 to 2023-11-19, not"),
        ({"spend": "tv", "end": "2023-11-05"}, "changed from 2023-10-09 to 2023-11-19, not"),
        ({"spend": "tv", "end": "2023-12-10"}, "changed from 2023-10-09 to 2023-11-19, not"),
        ({"spend": "tv", "start": "2023-06-05", "end": "2023-07-16"}, "most from 2023-10-09"),
        ({"spend": "tv", "treated": TREATED[:3]}, "also changed in R03"),
        ({"spend": "tv", "treated": [*TREATED, "R09"]}, "did not change in R09"),
    ],
)
def test_bad_options_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        read(table, **options)


def test_bad_cells_are_named(table):
    treated, control = at(table, "R01", "2023-10-16"), at(table, "R09", "2023-10-16")
    for faulty, message in [
        (table[~treated], r"\(R01, 2023-10-16\).*gap in the test period"),
        (table.assign(sales=table["sales"].mask(control)), r"row 509 \(R09, 2023-10-16\).*gap"),
        (table[~at(table, "R01", "2023-03-06")], "gap in a treated region's history"),
        (table[table["date"] != "2023-10-16"], "2023-10-16 is missing"),
        (pd.concat([table, table[control]]), "2023-10-16 appears again for 'R09'"),
        (table.assign(sales=table["sales"] * (1 + 99 * treated)), "row 93 .*stands alone"),
    ]:
        with pytest.raises(InputError, match=message):
            read(faulty)


def test_the_shell_saves_what_python_returns(table, clean, tmp_path):
    table.to_csv(tmp_path / "panel.csv", index=False)
    words = (
        "--outcome sales --spend tv --start 2023-10-09 --end 2023-11-19 --treated R00,R01,R02,R03"
    )
    files = [str(tmp_path / "panel.csv"), "--out", str(tmp_path / "out")]
    assert main(["experiment", "read", *files, *words.split()]) == 0
    saved = uncurse.load(tmp_path / "out")
    pd.testing.assert_frame_equal(saved.table, clean.table)
    assert {
        "counterfactual",
        "cumulative",
        "time_placebos",
        "space_placebos",
        "alternatives",
    } <= set(saved.charts)


def test_other_text_is_not_taken_for_the_regions(table, clean):
    noted = table.assign(note="checked", row=[f"id{n}" for n in range(len(table))])
    assert read(noted, spend="tv").table.equals(clean.table)
    with pytest.raises(InputError, match="Name the column of regions"):
        read(table.assign(code="x" + table["region"]))
