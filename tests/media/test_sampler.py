import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import other_worlds
import pytest
from media import calibration, oracle
from media.markets import market_of

from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading import read_data
from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.build import build_model
from uncurse.media.curve_priors import curve_prior
from uncurse.media.data import with_history
from uncurse.media.design import fit_design
from uncurse.media.fit import Effort, Sampler
from uncurse.media.model import SATURATION, TAIL
from uncurse.media.share_prior import prior_weight, share_prior
from uncurse.media.synthetic.business import simulate_business

PINNED = Specification("geometric", "hill", (0, 1), "linear")
QUICK = Effort(chains=2, ess=100, rhat=1.05, first_sweeps=150)


def fit(market, choices=PINNED, effort=QUICK, seed=0, mapper=map):
    stream = np.random.SeedSequence(seed)
    return Sampler.of(market, choices, Assumptions(), effort, stream, mapper).fit()


@pytest.fixture(scope="module")
def market():
    return market_of(simulate_business(1, periods=80, channels=3))


@pytest.mark.parametrize(("regions", "count"), [(1, 300), (3, 80)])
def test_truths_drawn_from_the_prior_have_uniform_ranks(regions, count):
    results = [calibration.ranks(seed, regions, True, sweeps=300) for seed in range(count)]
    verdicts = calibration.uniformity(results)
    assert min(p for p, _ in verdicts.values()) * len(verdicts) > 0.01
    coverage = [covered for name, (_, covered) in verdicts.items() if "reported" in name]
    assert 0.84 < np.mean(coverage) < 0.96


def test_the_sampler_stays_within_its_arrays(tmp_path):
    script = (
        "from media import calibration, oracle, test_sampler as t; "
        "market = oracle.small_market(0, 3, tested=True); "
        "effort = t.Effort(1, 0, 9.0, 5, 20); "
        "t.fit(market, t.Specification(), effort).media().lifts(market); "
        "from media import test_shared_draws as s; s.fit_family(market, effort)"
    )
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = Path(__file__).parents[1]
    subprocess.run([sys.executable, "-c", script], cwd=tests, env=os.environ | checked, check=True)


def test_threads_do_not_change_the_draws_and_seeds_do(market):
    with ThreadPoolExecutor(2) as pool:
        threaded = fit(market, Specification(), mapper=pool.map)
    assert np.array_equal(threaded.draws, fit(market, Specification()).draws)
    assert not np.isin(fit(market, seed=7)["sigma"][:, 0], fit(market, seed=8)["sigma"]).any()


def test_a_new_factorisation_is_taken_up_whether_or_not_the_curves_move(market):
    def products(sweeps):
        sampler = Sampler.of(market, PINNED, Assumptions(), QUICK, np.random.SeedSequence(0))
        rhythm = sampler.proposals.rhythm._replace(curves_every=3, errors_every=2, option_rounds=1)
        sampler.proposals = sampler.proposals._replace(rhythm=rhythm)
        sampler.advance(sweeps)
        return sampler.chains[0].gram.products

    assert products(3)[0, 0] != products(2)[0, 0]


def test_a_fit_is_extended_to_its_target_or_says_that_it_fell_short(market):
    reached = fit(market, effort=replace(QUICK, ess=1500))
    assert reached.converged and reached.ess.min() >= 1500 and reached.sweeps > 150
    short = fit(market, effort=replace(QUICK, ess=1500, most_sweeps=200))
    assert not short.converged and short.sweeps == 200


def test_curves_give_back_the_reported_contribution_in_a_window(market):
    market = replace(market, window=np.arange(80) >= 50)
    found = fit(market, Specification())
    none, recorded = np.moveaxis(found.media().contributions(market, np.array([0.0, 1.0])), -1, 0)
    assert recorded[..., 0] == pytest.approx(found["reported"] * market.total_outcome, rel=1e-7)
    assert none == pytest.approx(0, abs=1e-6 * market.total_outcome)


def test_no_curve_is_steeper_than_a_cube():
    market = market_of(simulate_business(1, periods=80, channels=3))
    peak = market.spend[..., 0] == market.spend[..., 0].max()
    found = fit(replace(market, outcome=market.outcome * (1 + 0.3 * peak)))
    assert 2.5 < found.media().parameter("slope").max() <= 3


def test_a_useless_channel_has_an_interval_from_zero():
    business = simulate_business(2, periods=104, channels=3)
    useless = np.flatnonzero(business.flighted)[0]
    market = market_of(business)
    market = replace(market, outcome=market.outcome - business.contribution()[:, useless])
    assert np.quantile(fit(market)["reported"][:, useless], 0.05) == 0


@pytest.mark.parametrize("times", [5, 30])
def test_a_freak_week_does_not_blur_the_measurement(market, times):
    freak = replace(market, outcome=market.outcome * np.where(np.arange(80) == 40, times, 1))
    clean, found = (
        fit(m, effort=replace(QUICK, ess=600))["reported"] * m.total_outcome
        for m in (market, freak)
    )
    best = (clean.std(axis=0) / clean.mean(axis=0)).argmin()
    assert found[:, best].std() < 1.25 * clean[:, best].std()
    assert abs(found[:, best].mean() - clean[:, best].mean()) < 0.5 * clean[:, best].std()


def test_a_burst_that_media_explains_stays_with_media(market):
    spend = market.spend.copy()
    spend[..., 0] = np.isin(np.arange(80), [20, 45, 70]) * market.outcome.mean()
    bursts = replace(
        market,
        outcome=market.outcome + 2 * spend[..., 0],
        spend=spend,
        exposure=with_history(spend, spend[:, :0], market.max_lag),
    )
    design = fit_design(bursts, PINNED, Assumptions())
    freaks = design.columns(bursts)[0][:, np.array(design.parts) == "freaks"]
    assert freaks.argmax(axis=0).tolist() == [20, 45, 70]
    roi = fit(bursts)["reported"][:, 0] * bursts.total_outcome / spend[..., 0].sum()
    assert np.median(roi) == pytest.approx(2, rel=0.15)


def test_a_sharp_season_gets_more_waves():
    smooth = market_of(simulate_business(0))
    peak = np.exp(-0.5 * ((np.arange(156) % 52 - 48) / 1.5) ** 2)
    sharp = replace(smooth, outcome=smooth.outcome * (1 + peak))
    waves = [
        fit_design(each, PINNED, Assumptions()).parts.count("season") for each in (smooth, sharp)
    ]
    assert waves == [2 * 4 + 2, 2 * 13 + 2]


def test_predicted_lifts_are_those_of_the_likelihood():
    market = oracle.small_market(0, regions=3, tested=True)
    found = fit(market)
    assert found.media().lifts(market) == pytest.approx(found["lifts"] * 15.0, abs=1e-6)


def test_media_takes_little_more_than_the_whole_outcome(market):
    driven = market.spend.sum(axis=2) - 0.5 * market.spend.sum(axis=2).min()
    assert fit(replace(market, outcome=driven))["reported"].sum(axis=1).max() < 1.25


def prior_of_total(market, **assumed):
    """Media's whole share on a grid, and each point's chance."""
    density = share_prior(market, "pooled", Assumptions(**assumed)).total_density
    return np.exp(np.linspace(-20, 8, len(density))), np.exp(density) / np.exp(density).sum()


@pytest.mark.parametrize("mean", [0.03, 0.3, 0.8])
def test_a_stated_share_is_the_priors_mean_and_does_not_pile_up_at_zero(mean):
    share, chance = prior_of_total(oracle.small_market(0), media_share=mean)
    assert share @ chance == pytest.approx(0.95 * mean + 0.05 * 0.5, abs=0.01)
    assert chance[share < mean / 20].sum() < 0.03


def test_a_business_that_spends_more_than_it_takes_is_not_expected_to_get_nothing_for_it():
    market = oracle.small_market(0)
    outcome = market.outcome * market.fitted_spend.sum() / market.total_outcome / 6
    share, chance = prior_of_total(replace(market, outcome=outcome), money=True)
    assert chance[share < 0.1].sum() < 0.1 < 0.5 < chance[share > 0.5].sum()


def test_prior_weight_is_high_without_data_and_low_with_much():
    prior = share_prior(oracle.small_market(0), "pooled", Assumptions(media_share=0.15))
    rng = np.random.default_rng(1)
    alive = prior._replace(dead_chance=np.zeros(3), boosts=np.ones(3))
    shares, spread = map(
        np.array, zip(*(oracle.shares(alive, rng) for _ in range(4000)), strict=True)
    )
    assert prior_weight(prior, shares, shares > 0, spread[:, None], 1.0).min() > 0.85
    pinned = rng.normal(0.05, 0.002, shares.shape)
    assert prior_weight(prior, pinned, pinned > 0, spread[:, None], 1.0).max() < 0.02


def test_without_data_channels_share_their_forms_as_the_prior_says():
    market = market_of(simulate_business(1, periods=40, channels=4))
    design = fit_design(market, Specification(), Assumptions())
    model = build_model(market, design, Specification(), Assumptions())
    model = model._replace(noise=model.noise._replace(shape=1e6, scale=1e6 * 30.0**2))
    model.curves.chances[:, TAIL, :3] = 0.8, 0.1, 0.1  # By default too rare to count quickly.
    prior, effort = model.curves, Effort(1, ess=0, rhat=np.inf, first_sweeps=8000)
    drawn = Sampler(market, design, model, effort, np.random.SeedSequence(0)).fit()["variants"]
    for block in (SATURATION, TAIL):
        odds = prior.chances[:, block] @ prior.shared[block]
        odds = np.outer(prior.leanings, odds / (1 - odds))
        chances = (odds / (1 + odds)).T
        common = prior.shared[block][drawn[..., block].astype(int)].T
        # Were they independent, a pair's chance would be far smaller.
        pairs = np.triu_indices(4, 1)
        expected = (chances @ chances.T / len(prior.leanings))[pairs].mean()
        assert (common @ common.T / len(drawn))[pairs].mean() == pytest.approx(expected, rel=0.3)


def test_steady_channels_that_all_bend_early_are_mostly_covered():
    held = []
    for world, seed in product(["roots", "logarithms", "saturated"], range(100, 108)):
        table, truth = other_worlds.business(world, seed)
        study = read_data(table, Options(outcome="revenue", spend=["spend_*"]))[1]
        sampler = Sampler.of(
            study.market, study.choices, study.assumed, QUICK, np.random.SeedSequence(0)
        )
        low, high = np.quantile(study.roi(sampler.fit()["reported"]), [0.05, 0.95], axis=0)
        held.append(truth["roi"].between(low, high))
    assert np.mean(held) > 0.75


def test_many_channels_share_their_forms_in_groups_by_spend():
    market = market_of(simulate_business(1, periods=40, channels=25))
    design = fit_design(market, PINNED, Assumptions())
    prior = curve_prior(market, design, Specification(), Assumptions())
    by_spend = prior.kin[np.argsort(-market.spend.sum(axis=(0, 1)))]
    assert by_spend.tolist() == [0] * 9 + [1] * 8 + [2] * 8
