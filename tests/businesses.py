"""Small simulated businesses as an analyst's tables, and quick ways to fit them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import uncurse
from uncurse.jobs.mmm.stored import keep, saved_model, saved_study
from uncurse.media.synthetic.business import simulate_business
from uncurse.media.synthetic.panel import simulate_panel
from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Term, Varying

CHANNELS = ["tv", "search", "social"]
QUICK = {"outcome": "sales", "spend": CHANNELS, "grid": False, "ess": 100, "workers": 1}
EIGHT = {
    "carryover": ["geometric", "weibull_pdf"],
    "saturation": ["hill", "logistic"],
    "control_sets": [[]],
    "trend": ["linear", "flexible"],
    "roi_prior": ["pooled"],
    "ess": 50,
}


def national(periods=104, seed=1):
    truth = simulate_business(seed, periods=periods, channels=3)
    table = pd.DataFrame({"week": pd.to_datetime(truth.dates), "sales": truth.outcome})
    table[CHANNELS] = truth.spend
    table[["demand", "price"]] = truth.controls
    table[["rival", "promotion"]] = truth.candidates[:, :2]
    return table


def regional(regions=4, periods=60, seed=1):
    """`social` is bought nationally."""
    truth = simulate_panel(seed, regions, periods, 3, national_channels=1)
    table = pd.DataFrame(
        {
            "region": np.repeat([f"R{n}" for n in range(regions)], periods),
            "week": pd.to_datetime(np.tile(truth.dates, regions)),
            "people": np.repeat(truth.population, periods),
            "sales": truth.outcome.ravel(),
        }
    )
    table[CHANNELS] = truth.spend.reshape(-1, 3)
    table[["demand", "price"]] = truth.controls.reshape(-1, 2)
    return table


def fit(table, **options):
    controls = [name for name in ("demand", "price") if name in table]
    return uncurse.mmm(table, **QUICK | {"controls": controls} | options)


@cache
def plain_fit():
    return fit(national())


@cache
def grid_fit():
    return fit(national(), grid=EIGHT)


@cache
def regional_fit():
    return fit(regional(), geo="region", population="people")


def with_drift(result, sizes):
    """As if each channel's log effectiveness had fallen from `sizes` to minus that."""
    found = result.findings
    study, fitted = saved_study(found), saved_model(found)
    wave = np.cos(np.linspace(0, np.pi, len(study.dates)))[:, None]
    term = Term("drift", Tabulated.held(wave), Varying(0.0, 1.0, wanders=True))
    drift = np.tile(np.array(sizes)[:, None], (len(fitted), 1, 1))
    media = replace(fitted.media, design=replace(fitted.design, drift_terms=(term,)), drift=drift)
    kept = keep(study, replace(fitted, media=media))
    return uncurse.Result(replace(found, facts=found.facts | kept.facts, arrays=kept.arrays))


def caveats(result, code):
    return [caveat for caveat in result.caveats if caveat.code == code]
