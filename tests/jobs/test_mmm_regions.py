import numpy as np
import pandas as pd
import pytest
from businesses import CHANNELS, EIGHT, caveats, fit, national, plain_fit, regional, regional_fit

import uncurse
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_study
from uncurse.media.synthetic.panel import simulate_panel
from uncurse.tables import read_table

GEO = {"geo": "region", "population": "people"}


def read(table, **options):
    return read_study(read_table(table), Options(outcome="sales", spend=CHANNELS, **GEO | options))


def test_regional_rois_hold_the_truth_and_add_up():
    result = regional_fit()
    regions = result.regions
    truth = simulate_panel(1, 4, 60, 3, national_channels=1).regional_roi.T.ravel()
    assert ((regions["low"] <= truth) & (truth <= regions["high"])).sum() >= 9
    by_channel = regions.groupby("channel", sort=False)
    np.testing.assert_allclose(by_channel["contribution"].sum(), result.table["contribution"], 1e-6)
    assert (regions.loc[by_channel["estimate"].idxmax(), "rank"] == 1).all()
    assert by_channel["estimate"].std().sum() < by_channel["raw"].std().sum()
    assert "top region" in repr(result)
    assert "regions_tv" in result.charts


def test_one_region_is_the_national_model():
    result = fit(national().assign(region="all"), geo="region")
    pd.testing.assert_frame_equal(result.table, plain_fit().table)


def test_an_unbalanced_panel():
    table = regional().drop(index=[*range(20), *range(80, 85), *range(230, 240)])
    table.loc[table["region"] == "R2", "tv"] = 0
    result = fit(table, geo="region", ess=50, grid=EIGHT | {"max_specs": 2})
    regions = result.regions.set_index(["channel", "region"])
    np.testing.assert_allclose(result.table["spend"], table[CHANNELS].sum())
    assert regions.index[regions["estimate"].isna()].tolist() == [("tv", "R2")]
    assert regions.loc[("tv", "R2"), "contribution"] == 0
    assert result.search["fitted"] == 2
    assert "tv / R2" not in uncurse.allocate(result, by="both").table.index


@pytest.mark.parametrize("blank", [0, np.nan])
def test_the_rows_before_a_region_opened_are_not_fitted(blank):
    table = regional()
    table.loc[:19, ["sales", *CHANNELS]] = blank
    study, notes = read(table)
    assert study.market.observed.sum(axis=1).tolist() == [40, 60, 60, 60]
    assert np.isfinite(study.market.exposure).all()
    assert "2022-01-03 to 2022-05-16 in R0" in notes[0].message


def test_a_small_region_keeps_its_true_zeros():
    table = regional(regions=8)
    table.loc[[0, 10, 20, 30, 59], "sales"] = 0
    assert read(table)[0].market.observed.all()


def test_a_national_total_is_shared_out_by_population():
    table = regional()
    expected = read(table)[0].market
    totals = table.groupby("week")["social"].transform("sum")
    for column in (totals, totals.where(table["region"] == "R1", 0)):
        study, notes = read(table.assign(social=column), national=["social"])
        np.testing.assert_allclose(study.market.spend, expected.spend)
        np.testing.assert_allclose(study.market.exposure, expected.exposure, atol=1e-6)
        assert not notes
    with pytest.raises(uncurse.InputError, match=r"count 4 times.*'social' under `national`"):
        read(table.assign(social=totals))
    assert not read(table.assign(social=totals), as_is=["social"])[1]


def test_bad_panels():
    table = regional()
    with pytest.raises(uncurse.InputError, match="population of 'R1' is zero"):
        read(table.assign(people=table["people"].mask(table["region"] == "R1", 0)))
    with pytest.raises(uncurse.InputError, match="for 'R3': 2"):
        read(table[:182])
    with pytest.raises(uncurse.InputError, match="`geo`"):
        fit(table)
    with pytest.raises(uncurse.InputError, match="`national` names price"):
        read(table, national=["price"])


def test_a_regional_test_check_and_forecast():
    table = regional(regions=3, periods=40)
    truth = simulate_panel(1, 3, 40, 3, national_channels=1)
    without = truth.spend.copy()
    without[:2, 5:25, 0] = 0
    lift = (truth.contribution() - truth.contribution(without))[:, 5:25].sum()
    test = {"channel": "tv", "start": table["week"][5], "end": table["week"][24], "lift": lift}
    test |= {"spend_change": (truth.spend - without).sum(), "se": lift / 20, "regions": "R0; r1"}
    options = GEO | {"ess": 50, "max_lag": 8, "harmonics": 1, "grid": EIGHT | {"max_specs": 1}}
    extras = {"check": True, "refits": 10, "validate": True, "origins": 1, "horizon": 4}
    result = fit(table, lift_tests=pd.DataFrame([test]), **options, **extras)
    assert result.lift_tests["estimate"].item() == pytest.approx(lift, rel=0.15)
    assert result.check_summary["headline"]["coverage"] > 0.6
    assert result.check_summary["test_next"] == result.test_values["net"].idxmax()
    np.testing.assert_allclose(result.forecasts["outcome"], truth.outcome.sum(axis=0)[-4:])
    assert result.validation["error"] < 0.2
    assert not caveats(result, "failed_fits")
    with pytest.raises(uncurse.InputError, match="'regions', row 0: 'Mars' is not one of"):
        fit(table, lift_tests=pd.DataFrame([test | {"regions": "R0, Mars"}]), **options)
