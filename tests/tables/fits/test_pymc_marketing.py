"""Against files that PyMC-Marketing wrote, and what it and ArviZ computed from them."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import uncurse
from uncurse.tables.fits.fit import Wanted
from uncurse.tables.fits.importers import read_fit
from uncurse.tables.fits.sources import open_draws

FOLDER = Path(__file__).parent / "pymc_marketing"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def read(source):
    with open_draws(source, "fit") as saved:
        return read_fit(saved, Wanted())


def tree(name):
    with xr.open_datatree(FOLDER / f"{name}.nc") as opened:
        return opened.load()


@pytest.mark.parametrize("name", EXPECTED)
def test_roi_and_log_likelihood_are_the_librarys(name):
    fit, expected = read(FOLDER / f"{name}.nc"), EXPECTED[name]
    assert fit.log_lik.mean(axis=0).sum() == pytest.approx(expected["log_lik"], abs=1e-6)
    roi = dict(zip(fit.draws.names, fit.draws.values.mean(axis=(0, 1)), strict=True))
    assert roi == pytest.approx(expected.get("roi", roi))
    assert fit.rows.periods == 30
    if "elpd" in expected:
        elpd = uncurse.compare(FOLDER / f"{name}.nc").models["elpd"].item()
        assert elpd == pytest.approx(expected["elpd"], abs=0.1)


def test_a_panels_roi_sums_over_regions_and_an_object_reads_like_its_file():
    panel = tree("geo")
    effect = panel["posterior/channel_contribution"] * panel["constant_data/target_scale"]
    roi = effect.sum(("date", "geo")) / panel["constant_data/channel_data"].sum(("date", "geo"))
    held, stored = read(type("MMM", (), {"idata": panel})()), read(FOLDER / "geo.nc")
    np.testing.assert_allclose(stored.draws.values, roi)
    np.testing.assert_array_equal(held.log_lik, stored.log_lik)
    assert list(held.rows.labels) == list(stored.rows.labels)


def test_without_a_stored_mean_it_is_the_sum_of_the_parts():
    fit = tree("geo")
    whole = read(fit).log_lik
    del fit["posterior"]["mu"]
    np.testing.assert_allclose(read(fit).log_lik, whole)
    del fit["posterior"]["control_contribution"]
    assert read(fit).log_lik is None


def test_other_likelihoods_are_rebuilt_or_named_and_a_stored_one_wins():
    fit = tree("price")
    mu, sigma = fit["posterior/mu"].values, fit["posterior/y_sigma"].values[..., None]
    truncated = {"dist": "TruncatedNormal", "kwargs": {"lower": 0.6, "sigma": {}}}
    fit.attrs["model_config"] = json.dumps({"likelihood": truncated})
    y = np.maximum(fit["observed_data/y"].values, 0.6)
    fit["observed_data/y"].values[:] = y
    density = stats.truncnorm.logpdf(y, (0.6 - mu) / sigma, np.inf, mu, sigma)
    own_units = density.reshape(80, 30) - np.log(fit["constant_data/target_scale"].item())
    np.testing.assert_allclose(read(fit).log_lik, own_units)

    fit.attrs["model_config"] = json.dumps({"likelihood": {"dist": "Gamma", "kwargs": {}}})
    assert [caveat.code for caveat in read(fit).caveats] == ["likelihood_unknown"]
    fit["log_likelihood"] = xr.Dataset({"y": fit["posterior/mu"].copy(data=density)})
    np.testing.assert_allclose(read(fit).log_lik, own_units)


def test_the_model_without_the_confounder_loses():
    result = uncurse.compare([FOLDER / f"{name}.nc" for name in ("bare", "price", "release_0_13")])
    assert (sorted(result.tied), result.block) == (["price", "release_0_13"], 3)
    assert result.models.loc["bare", "weight"] < 0.01
    assert result.table.loc["search", "highest"] == pytest.approx(EXPECTED["bare"]["roi"]["search"])
    assert list(uncurse.compare(FOLDER / "price.nc", parameters="adstock*").table.index) == [
        "adstock_alpha[tv]",
        "adstock_alpha[search]",
    ]
    with pytest.raises(uncurse.InputError, match="price and geo were fitted to different rows"):
        uncurse.compare(FOLDER / "price.nc", FOLDER / "geo.nc")


def test_a_block_counts_periods_in_a_panel():
    assert uncurse.compare(FOLDER / "geo.nc", block=4).block == 4 * 2


def test_cost_per_unit_and_implausible_credit_are_noticed():
    costed = tree("price")
    costed["constant_data/channel_spend"] = costed["constant_data/channel_data"] / 10
    costed["posterior/channel_contribution"].values *= 10
    result = uncurse.compare({"costed": costed, "plain": tree("price")})
    assert result.table.loc["tv", "highest"] == pytest.approx(100 * EXPECTED["price"]["roi"]["tv"])
    assert {"spend_differs", "implausible_roi"} <= {caveat.code for caveat in result.caveats}


def test_a_fit_to_impressions_is_mixed_per_unit_of_the_others_spend():
    views = tree("price")
    views["constant_data/channel_spend"] = views["constant_data/channel_data"] * 200
    row = uncurse.compare({"views": views, "cost": tree("price")}).table.loc["tv"]
    assert row[["lowest", "highest"]].tolist() == pytest.approx(
        [EXPECTED["price"]["roi"]["tv"]] * 2
    )
