"""Outcomes that come from customers who stay."""

from functools import partial

import numpy as np
import pytest
from businesses import caveats, fit
from other_worlds import business

import uncurse
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_data
from uncurse.media.fit import Effort, Sampler

SHORT = Effort(2, ess=80, rhat=1.1, warm_up=30, first_sweeps=200, most_sweeps=400, detailed=False)
ROLES = {"outcome": "revenue", "spend": "spend_*"}
subscribers = partial(business, "subscriptions")


def study_of(table, outcome="revenue", **options):
    return read_data(table, Options(outcome=outcome, spend=["spend_*"], **options))[1]


def roi_draws(table, **options):
    study, seed = study_of(table, **options), np.random.SeedSequence(0)
    sample = Sampler.of(study.market, study.choices, study.assumed, SHORT, seed).fit()
    return study.roi(sample["reported"])


def test_what_subscribers_keep_paying_is_credited_to_the_media_that_won_them():
    held, claimed = [], np.zeros(2)
    for table, truth in map(subscribers, range(200, 208)):
        found, as_flow = roi_draws(table), roi_draws(table, stock=False)
        held.append(truth["roi"].between(*np.quantile(found, [0.05, 0.95], axis=0)))
        claimed += found.mean(), as_flow.mean()
    assert np.mean(held) > 0.7
    assert claimed[0] > 1.2 * claimed[1]


@pytest.mark.parametrize(
    ("name", "noise", "stock", "expected"),
    [
        ("revenue", 0, None, 1),
        ("revenue", 0.05, None, 0),
        ("Total MRR", 0.05, None, 1),
        ("activeUsers", 0.05, None, 1),
        ("subscriber_count", 0.05, None, 1),
        ("mrr_new_york", 0, None, 1),
        ("new_subscribers", 0.05, None, 0),
        ("non_recurring_revenue", 0.05, None, 0),
        ("revenue", 0.05, True, 1),
        ("mrr", 0, False, 0),
    ],
)
def test_a_stock_is_known_by_its_calm_its_name_or_the_option(name, noise, stock, expected):
    table = subscribers(1)[0]
    table[name] = table.pop("revenue") * np.random.default_rng(0).lognormal(0, noise, len(table))
    assert study_of(table, name, stock=stock).assumed.stock == expected


def test_calm_alone_decides_where_periods_are_too_few_to_show_persistence():
    table = subscribers(1)[0][:40].assign(spend_0=np.arange(40.0) % 7, spend_1=np.arange(40.0) % 5)
    assert study_of(table).assumed.stock == 1


def calm_sales(seed, roi):
    table = subscribers(seed)[0]
    noise = np.random.default_rng(seed).normal(0, 7e3, len(table))
    return table.assign(revenue=7e5 + noise + roi * table["spend_0"])


def test_sales_that_are_calm_because_media_is_dead_are_no_stock():
    assert np.mean([study_of(calm_sales(seed, 0)).assumed.stock for seed in range(6)]) < 0.2


def test_a_clear_quick_effect_overrules_a_wrong_guess_at_a_stock():
    draws = roi_draws(calm_sales(3, 2), stock=True, planned=["spend_0"])
    assert draws[:, 0].mean() == pytest.approx(2, rel=0.15)


def test_lasting_effects_outlive_a_pinned_carryover_and_do_not_stop_a_plan():
    result = fit(subscribers(202)[0], **ROLES, stock=True, carryover="geometric")
    assert result.forms["slow_tail"].mean() > 0.7
    advice = uncurse.allocate(result)
    cut = {name for caveat in caveats(advice, "window_carryover") for name in caveat.rows}
    assert not cut & {"spend_2", "spend_3"}, "These never stop."
    assert caveats(advice, "lasting_effects")
