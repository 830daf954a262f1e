import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chi2

from uncurse.stats.pooling.ash import ash_grid, fit_ash
from uncurse.stats.pooling.classical import james_stein, random_effects
from uncurse.stats.pooling.likelihoods import Estimates

METAFOR, ASH = (
    json.loads((Path(__file__).parents[1] / "reference" / f"{name}.json").read_text())
    for name in ("metafor", "ash")
)


@pytest.mark.parametrize("study", ["bcg", "eight_schools"])
def test_reml_matches_metafor(study):
    y, v = (np.array(METAFOR[study]["inputs"][name], float) for name in "yv")
    fit, expected = random_effects(y, v), METAFOR[study]["outputs"]
    found = {
        "tau2": fit.tau2,
        "tau2_DL": fit.tau2_moments,
        "mu": fit.mean,
        "mu_se": fit.mean_se,
        "Q": fit.q,
        "I2": fit.i2,
        "blup": fit.predictions,
        "blup_se": fit.prediction_se,
    }
    for name, value in found.items():
        assert value == pytest.approx(expected[name], abs=1e-8), name
    assert fit.tau2_low == pytest.approx(expected["tau2_qprofile_ci"][0], abs=1e-8)
    # For the schools metafor stops its search at 100, so the definition is checked instead.
    weight = 1 / (v + fit.tau2_high)
    q = weight @ (y - np.average(y, weights=weight)) ** 2
    assert q == pytest.approx(chi2.ppf(0.025, len(y) - 1))
    if study == "bcg":
        assert fit.tau2_high == pytest.approx(expected["tau2_qprofile_ci"][1], abs=1e-8)


def test_james_stein_is_the_textbook_rule_for_equal_errors():
    y = np.array([3, -1, 4, 1, -5, 9, 2.0])
    factor = 1 - 4 * 2 / np.sum((y - y.mean()) ** 2)
    assert james_stein(y, np.full(7, 2.0)) == pytest.approx(y.mean() + factor * (y - y.mean()))
    assert james_stein(y, np.full(7, 1e3)) == pytest.approx(y.mean())


@pytest.mark.parametrize(("prior", "null_rows"), [("nullbiased", 9), ("uniform", 0)])
def test_adaptive_shrinkage_matches_ashr(prior, null_rows):
    estimates = Estimates.of(np.array(ASH["inputs"]["betahat"]), np.array(ASH["inputs"]["se"]))
    summary, expected = fit_ash(estimates, null_rows).summary(), ASH["outputs"][prior]
    assert ash_grid(estimates) == pytest.approx(expected["grid_sd"])
    assert summary.estimate == pytest.approx(expected["posterior_mean"], abs=5e-5)
    assert summary.sd == pytest.approx(expected["posterior_sd"], abs=5e-5)
    assert summary.wrong_sign == pytest.approx(expected["lfsr"], abs=5e-5)
