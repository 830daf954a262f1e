import json
import subprocess
import sys
from dataclasses import fields, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from businesses import EIGHT, fit, plain_fit, regional

import uncurse
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.stored import saved_model, saved_study

STORED = Path(__file__).with_name("mmm_version1")
AS_RELEASED = json.loads(STORED.with_name("mmm_as_released.json").read_text())
"""Computed from the stored results by release 0.2.0."""


def whole_window(saved):
    return dict(zip(("start", "end"), saved.reported_dates, strict=True))


def test_every_option_survives_a_new_process(tmp_path):
    table = regional(regions=2, periods=40)
    table = table.assign(clicks=table["search"] * 3, posts=table["tv"].to_numpy()[::-1])
    weeks = table["week"].dt.date
    test = {"channel": "search", "start": weeks[2], "end": weeks[9], "spend_change": 100}
    options = {
        **{"date": "week", "geo": "region", "population": "people", "national": "social"},
        **{"controls": "price", "candidates": "demand", "exposure": "search=clicks"},
        **{"organic": "posts", "value": 2, "money": True, "margin": 0.4, "country": "FR"},
        **{"start": weeks[5], "end": weeks[35], "priors": {"tv": [1, 5]}, "media_share": 0.2},
        **{"shrinkage": "ridge", "carryover": "delayed", "saturation": "hill", "trend": "linear"},
        **{"roi_prior": "wide", "max_lag": 4, "harmonics": 1, "ess": 50, "level": 0.8, "seed": 3},
        **{"check": True, "refits": 10, "validate": True, "horizon": 4, "origins": 1},
        **{"growth": False, "stock": True, "drives": "tv=search"},
        **{"planned": "tv", "half_life": "tv=0.5:2", "signs": "price=-", "drift": False},
        **{"half_saturation": {"search": [1e3, 1e5]}, "changes": {"search": [weeks[20]]}},
        "promotions": {"price": 1e4},
        "lift_tests": pd.DataFrame([test | {"lift": 150, "se": 100}]),
        "grid": EIGHT | {"max_specs": 2},
    }
    elsewhere = {"outcome", "spend", "sheet", "decimal", "dayfirst", "encoding"}
    elsewhere |= {"media", "channel", "campaign", "channels", "columns", "period", "dated"}
    elsewhere |= {"categories", "missing", "refunds", "as_is"}
    elsewhere |= {"reach", "frequency"}
    recorded = {field.name for field in fields(Options) if field.metadata.get("recorded", True)}
    assert set(options) == recorded - elsewhere
    result = fit(table, **options, out=tmp_path)
    script = (
        "import json, sys, uncurse; saved = uncurse.load(sys.argv[1]); "
        "print(json.dumps([saved.to_dict(), uncurse.allocate(saved, by='both').to_dict()]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    assert json.loads(printed) == [result.to_dict(), uncurse.allocate(result, by="both").to_dict()]


@pytest.mark.parametrize(
    ("version", "name"),
    [
        *product([1, 2], ["national", "regional"]),
        *product([3, 5, 6], ["national"]),
        (4, "regional"),
    ],
)
def test_each_stored_format_still_opens_and_means_the_same(version, name, tmp_path):
    saved = uncurse.load(STORED.with_name(f"mmm_version{version}") / f"{name}.uncurse")
    assert saved.model["format"] == version
    table = saved.table
    plan = uncurse.allocate(saved, effectiveness="then", **whole_window(saved)).table
    np.testing.assert_allclose(plan["roi"], table["estimate"], rtol=1e-6)
    np.testing.assert_allclose(plan["estimate"], table["marginal"], rtol=1e-5)
    posterior = uncurse.to_datatree(saved).posterior
    np.testing.assert_allclose(posterior["roi"].mean(["chain", "draw"]), table["estimate"])
    np.testing.assert_allclose(posterior["effect"].mean(["chain", "draw"]), saved.effects.estimate)
    if name == "regional":
        found = posterior["regional_roi"].mean(["chain", "draw"]).to_numpy().ravel()
        np.testing.assert_allclose(found, saved.regions["estimate"], rtol=1e-6)
    assert (saved.save(tmp_path) / "report.html").exists()


@pytest.mark.parametrize("name", AS_RELEASED)
def test_earlier_formats_give_the_numbers_that_their_release_gave(name):
    saved, released = uncurse.load(STORED.parent / f"{name}.uncurse"), AS_RELEASED[name]
    market, fitted = saved_study(saved.findings).market, saved_model(saved.findings)
    advice = uncurse.allocate(saved, max_change=0.8, **whole_window(saved))
    found = {
        "columns": np.cos(np.arange(len(market.years)) ** 2) @ fitted.design.columns(market)[-1],
        "media": fitted.media.paths(market).mean(axis=0)[:, 0, ::9],
        "prediction": fitted.predict(market).mean(axis=0)[0, ::9],
        "gain": advice.gain["estimate"],
        "marginal": advice.table["estimate"],
        **{plan: advice.table.get(plan) for plan in ("plan", "winner_plan")},
    }
    if "selected" in released:
        projected = uncurse.project(saved)
        assert list(projected.selected) == released["selected"]
        found["projection"] = projected.table["estimate"]
    for what in released.keys() - {"selected"}:
        np.testing.assert_allclose(found[what], released[what], 1e-4, 1e-7, err_msg=what)
    assert fitted.predict(market).mean() == pytest.approx(
        saved.timeline["outcome"].mean(), rel=0.01
    )


def test_a_later_format_is_refused():
    found = plain_fit().findings
    later = replace(found, facts=found.facts | {"model": found.facts["model"] | {"format": 99}})
    with pytest.raises(uncurse.InputError, match="later uncurse"):
        uncurse.allocate(uncurse.Result(later))


def test_a_datatree_comes_only_from_a_media_mix_model():
    tree = uncurse.to_datatree(STORED / "national.uncurse")
    assert set(tree.children) == {"posterior", "observed_data", "constant_data"}
    with pytest.raises(uncurse.InputError, match="result of `mmm`"):
        uncurse.to_datatree(pd.DataFrame())
