import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.panel import simulate_panel

MODEL = {"date": "week", "outcome": "sales", "spend": ["tv*"], "grid": False}


def business():
    """Sales that `promotion` moves, beside two columns of noise and a category of one label."""
    truth, rng = simulate_business(3, channels=3), np.random.default_rng(0)
    table = pd.DataFrame(truth.spend).add_prefix("tv").assign(week=truth.dates, brand="ours")
    table[["promotion", "noise1", "noise2"]] = rng.normal(size=(len(table), 3))
    table[["price", "demand"]] = truth.controls
    return table.assign(sales=truth.outcome + 0.06 * truth.outcome.mean() * table["promotion"])


def test_the_needed_candidate_is_found_and_the_rois_hold(tmp_path):
    roles = {"controls": ["price", "demand"], "candidates": ["noise*", "promotion"]}
    fit = uncurse.mmm(business(), **MODEL, **roles, out=tmp_path)
    result = uncurse.project(tmp_path)
    assert result.selected == ["price", "demand", "promotion"]
    assert result.roi["holds"].all()
    np.testing.assert_allclose(result.roi["reference"], fit.table["estimate"])
    assert "The ROIs hold" in repr(result)
    assert "roi" in result.charts
    assert uncurse.project(fit, workers=1).to_dict() == result.to_dict()
    with pytest.raises(uncurse.InputError, match="`outcome` is for a table"):
        uncurse.project(fit, outcome="sales")


def test_a_confounder_is_kept_for_the_rois_even_if_prediction_can_spare_it():
    table = business()
    table["search"] = table["tv0"] / table["tv0"].std() + 0.7 * table["noise1"]
    table["sales"] += 0.08 * table["sales"].mean() * table["search"]
    roles = {"controls": ["price", "demand", "promotion"], "candidates": ["noise2", "search"]}
    result = uncurse.project(uncurse.mmm(table, **MODEL, **roles), tolerance=1000)
    assert (result.size, result.kept_for_roi, result.dropped) == (0, ["search"], ["noise2"])
    assert result.roi["holds"].all()


def test_in_a_panel_a_national_column_of_noise_is_not_mistaken_for_evidence():
    truth, rng = simulate_panel(1, regions=4, periods=80, channels=2), np.random.default_rng(0)
    table = pd.DataFrame(truth.spend.reshape(-1, 2)).add_prefix("tv")
    table[["price", "demand"]] = truth.controls.reshape(-1, 2)
    table[["noise1", "noise2", "noise3"]] = np.tile(rng.normal(size=(80, 3)), (4, 1))
    table = table.assign(week=np.tile(truth.dates, 4), geo=np.repeat(list("abcd"), 80))
    table["promotion"] = rng.normal(size=320)
    table["sales"] = truth.outcome.ravel() * (1 + 0.06 * table["promotion"])
    roles = {"controls": ["price", "demand"], "candidates": ["noise*", "promotion"], "geo": "geo"}
    result = uncurse.project(uncurse.mmm(table, **MODEL, **roles))
    assert result.selected == ["price", "demand", "promotion"]


def test_a_model_without_candidates_is_refused():
    with pytest.raises(uncurse.InputError, match="no candidates"):
        uncurse.project(uncurse.mmm(business(), **MODEL))
