from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media import refits
from media.markets import correlated_market, market_of

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.fit import Effort, Sampler
from uncurse.media.studies.grid import GridFitter, families, grid_effort
from uncurse.media.studies.scores import leave_one_out
from uncurse.media.studies.shared_chains import SharedChains
from uncurse.media.synthetic.business import simulate_business

PINNED = Specification("geometric", "hill", (0, 1), "linear")
FAMILY = [
    replace(PINNED, candidates=candidates, trend=trend, roi_prior=prior)
    for candidates, trend, prior in product(
        [(0, 1), (1,), ()], ["flexible", "linear"], ["pooled", "wide"]
    )
]


@pytest.fixture(scope="module")
def market():
    return market_of(simulate_business(1, periods=80, channels=3))


def fit_family(market, effort, family=FAMILY, key=0):
    fitter = GridFitter.of(market, Assumptions(), effort, 0)
    groups = families(family, market)
    return [fitter(((key, n), [family[k] for k in group])) for n, group in enumerate(groups)]


def test_only_a_national_model_shares_draws_among_baselines(market):
    specifications = [
        *FAMILY,
        replace(PINNED, roi_prior="equal_shares"),
        replace(PINNED, saturation="logistic"),
    ]
    assert families(specifications, market) == [list(range(12)), [12], [13]]
    panel = replace(market, outcome=market.outcome.repeat(2, axis=0))
    assert families(FAMILY, panel) == [[k, k + 1] for k in range(0, 12, 2)]


def averaged(market, family, keys):
    """Over several streams: the gap between two single fits' scores has a deviation of 0.3."""
    fits = [fit_family(market, grid_effort(market, 3000), family, key)[0] for key in keys]
    return {name: np.mean([fit[name] for fit in fits], axis=0) for name in fits[0]}, fits[0]


def test_shared_draws_give_what_chains_of_their_own_would(market):
    shared, first = averaged(market, FAMILY, range(5))
    deviation = first["shares"].std(axis=1)
    assert (shared["converged"] == 1).all()
    assert (np.ptp(shared["mean"], axis=0) / deviation[0]).max() > 0.3
    assert (abs(shared["mean"][0] - shared["mean"][1]) / deviation[0]).max() > 0.15
    for row in (0, 3, 6, 11):
        alone, _ = averaged(market, [FAMILY[row]], range(5, 10))
        assert (abs(shared["mean"][row] - alone["mean"][0]) / deviation[row]).max() < 0.1
        gaps = shared["pointwise"][row] - alone["pointwise"][0]
        assert abs(gaps.sum()) < 0.7
        assert np.sqrt((gaps**2).mean()) < 0.07


def test_a_baseline_far_from_the_others_gets_chains_of_its_own(market):
    driver = np.random.default_rng(0).normal(size=market.candidates.shape[:2])
    candidates = np.concatenate([driver[..., None], market.candidates[..., 1:]], axis=2)
    outcome = market.outcome + 0.3 * market.outcome.mean() * driver
    market = replace(market, outcome=outcome, candidates=candidates)
    effort, family = grid_effort(market, 200), FAMILY[2::4]
    baselines = GridFitter.of(market, Assumptions(), effort, 0).baselines
    model = baselines.serving(PINNED, np.array([baselines.columns(each) for each in family]))
    sampler = Sampler(market, baselines.design, model, effort, np.random.SeedSequence(0))
    assert list(SharedChains(sampler, ["pooled"]).fit()) == [(0, "pooled")]
    (found,) = fit_family(market, effort, family)
    assert found["converged"].all()
    assert (found["pointwise"][0].sum() - found["pointwise"][1:].sum(axis=1) > 30).all()


def test_each_set_is_weighed_by_its_marginal_likelihood(market):
    """Against the dense covariance of the outcome, for sets without learnt scales of their own."""
    baselines = GridFitter.of(market, Assumptions(), grid_effort(market, 100), 0).baselines
    sets = np.array([baselines.columns(each) for each in FAMILY[2::4]])
    model, effort = baselines.serving(PINNED, sets), Effort(chains=1)
    sampler = Sampler(market, baselines.design, model, effort, np.random.SeedSequence(0))
    sampler.proposals = sampler.proposals._replace(set_weights=np.zeros(3))
    sampler.advance(20)
    (chain,), members = sampler.chains, model.series.column_sets
    noise = chain.noise._make(each.copy() for each in chain.noise)
    precision = chain.scales.precision.copy()
    scores = sampler.layout.view(sampler.advance(1).draws, "set_scores")[0, 0]

    periods, rho = market.outcome.shape[1], noise.rho[0]
    whitening = np.eye(periods) - rho * np.eye(periods, k=-1)
    whitening[0, 0] = np.sqrt(1 - rho**2)
    height = noise.sigma[0] * np.sqrt(noise.variance[0]) / noise.inverse_height
    whitening /= height[:periods, None]
    errors = np.linalg.inv(whitening.T @ whitening)
    residual, slow = chain.regression.remainder[:periods], []
    for own in members:
        kept = np.r_[np.ones(len(precision) - len(own)), own]
        basis = model.series.basis[0, :, :periods]
        covariance = errors + basis.T * (kept / precision) @ basis
        fit = residual @ np.linalg.solve(covariance, residual)
        slow.append(-0.5 * (fit + np.linalg.slogdet(covariance)[1]))
    np.testing.assert_allclose(scores - scores[0], np.subtract(slow, slow[0]), atol=1e-5)


def test_leave_one_out_agrees_with_refits_under_serial_correlation():
    market = correlated_market()
    effort, stream = Effort(2, 100, 1.05, first_sweeps=150), np.random.SeedSequence(0)
    assert Sampler.of(market, PINNED, Assumptions(), effort, stream).fit()["rho"][:, 0].mean() > 0.4
    fitter = GridFitter.of(market, Assumptions(), grid_effort(market, 3000), 0)
    ours = fitter(((0,), FAMILY[:4]))["pointwise"][FAMILY.index(PINNED)]
    for period in (0, 12, 30, 55, 79):
        slow = refits.left_out_log_density(fitter.baselines, PINNED, period, 120_000)
        assert ours[period] == pytest.approx(slow, abs=0.2)


@given(st.integers(0, 2**32 - 1), st.floats(1e-6, 1e6))
def test_a_score_ignores_the_scale_of_the_weights_and_draws_without_any(market, seed, scale):
    rng, design = np.random.default_rng(seed), type("Design", (), {"levels": market.levels})
    densities, weights = rng.normal(size=(90, 1, 80)), rng.uniform(0.1, 1, (1, 90))
    (whole,) = leave_one_out(market, design, densities[:60], weights[:, :60])
    (padded,) = leave_one_out(market, design, densities, scale * weights * (np.arange(90) < 60))
    np.testing.assert_allclose(padded["pointwise"], whole["pointwise"], rtol=1e-6)


def test_a_baseline_without_the_promotion_keeps_room_for_its_spikes(market):
    promotion = np.isin(np.arange(80), [11, 37, 64])[None] * 1.0
    candidates = np.concatenate([promotion[..., None], market.candidates[..., 1:]], axis=2)
    spiked = replace(
        market,
        outcome=market.outcome + 3 * market.outcome.mean() * promotion,
        candidates=candidates,
    )
    bare = replace(spiked, candidates=candidates[..., :0], candidate_source=np.zeros(0, np.int64))
    family, effort = (
        [replace(PINNED, candidates=each) for each in [(), (0,)]],
        grid_effort(market, 400),
    )
    without, promoted = fit_family(spiked, effort, family)[0]["pointwise"].sum(axis=1)
    assert without == pytest.approx(
        fit_family(bare, effort, family[:1])[0]["pointwise"].sum(), abs=12
    )
    assert promoted > without + 5
