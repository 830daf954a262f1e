import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import betabinom, ks_2samp, rankdata

from uncurse.stats.pooling import chance, pool, pool_counts, ranking
from uncurse.stats.pooling.chance import lucky_leads, rerun_rates
from uncurse.stats.pooling.likelihoods import Estimates
from uncurse.stats.pooling.posterior import _normal


def ranked(posterior, **options):
    group = np.zeros(len(posterior.likelihood), dtype=np.int64)
    options = {"sign": 1, "level": 0.9, "draws": 4000, "rng": np.random.default_rng(0)} | options
    return ranking.rank_rows(posterior, posterior.summary(), group, **options)


def test_two_rows_have_the_closed_form():
    found, pairs = ranked(pool([1, 0], [0.6, 0.8]), draws=100_000, compare=True)
    assert found.chance_best == pytest.approx(ndtr([1, -1]), abs=0.005)
    loss = np.exp(-0.5) / np.sqrt(2 * np.pi) - ndtr(-1)
    assert found.expected_loss == pytest.approx([loss, loss + 1], abs=0.01)
    assert (pairs.sd[0], pairs.chance_greater[0]) == pytest.approx((1, ndtr(1)), abs=0.01)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["normal", "mixed", "counts"])
def test_draws_follow_the_summaries(kind, seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((12, 1))
    if kind == "counts":
        posterior = pool_counts([0, 0, 1, 2, 2, 3, 3, 4, 5, 6, 9, 20], 100, covariates=x)
    else:
        population = "normal" if kind == "normal" else "auto"
        value, se = rng.standard_t(2, 12), rng.uniform(0.5, 2, 12)
        posterior = pool(value, se, population=population, covariates=x)
    summary, draws = posterior.summary(), posterior.draw(np.arange(12)[None], 40_000, rng)[:, 0]
    gaps = np.abs((draws.mean(axis=0) - summary.estimate) / summary.sd)
    tails = np.abs(np.mean([draws < summary.low, draws > summary.high], axis=1) - 0.05)
    if kind == "normal":
        # Both are exact, and may differ by five Monte Carlo errors.
        assert gaps.max() < 5 / 200
        assert tails.max() < 5 * np.sqrt(0.05 * 0.95) / 200
    else:
        # They approximate the centre in different ways. Over 60 seeds the worst were 0.07 and 0.01.
        assert gaps.mean() < 0.1
        assert tails.mean() < 0.015


def test_rank_intervals_hold_the_true_ranks():
    rng = np.random.default_rng(2)
    truth = 2 * rng.standard_normal(500)
    found, _ = ranked(pool(truth + rng.standard_normal(500), 1), sign=-1, draws=1000)
    rank = rankdata(truth)
    assert np.mean((found.rank_low <= rank) & (rank <= found.rank_high)) == pytest.approx(
        0.9, abs=0.04
    )


@pytest.mark.parametrize("spread", [0.3, 2])
def test_the_shortcut_for_large_groups_agrees_with_drawing_everyone(monkeypatch, spread):
    rng = np.random.default_rng(3)
    posterior = pool(np.hypot(spread, 1) * rng.standard_normal(900), 1, population="normal")
    with monkeypatch.context() as patch:
        patch.setattr(ranking, "LARGEST_DRAWN", 900)
        full, _ = ranked(posterior)
    quick, _ = ranked(posterior)
    assert quick.chance_best.sum() == pytest.approx(1)
    assert quick.chance_best == pytest.approx(full.chance_best, abs=0.035)
    assert quick.expected_loss == pytest.approx(full.expected_loss, abs=0.08)
    assert np.abs(quick.rank_low - full.rank_low).mean() < 10
    assert np.abs(quick.rank_high - full.rank_high).mean() < 10


@pytest.mark.parametrize(("counts", "sign"), [(False, 1), (False, -1), (True, 1), (True, -1)])
def test_a_crowd_of_precise_and_noisy_rows_has_the_ranks_of_plain_draws(counts, sign):
    rng = np.random.default_rng(5)
    truth, se = rng.standard_t(3, 600), np.exp(rng.normal(-1.5, 1.5, 600))
    trials = np.ceil(30 / se**2).astype(int)
    hits = rng.binomial(trials, ndtr(0.1 * truth - 1))
    posterior = pool_counts(hits, trials) if counts else pool(rng.normal(truth, se), se)
    draws = sign * posterior.draw(np.arange(600)[None], 4000, rng)[:, 0]
    ranks = rankdata(-draws, axis=1)
    ends = np.quantile(ranks, [0.05, 0.95], axis=0)
    found, _ = ranked(posterior, sign=sign)
    misses = np.abs([found.rank_low, found.rank_high] - ends)
    assert found.chance_best == pytest.approx((ranks == 1).mean(axis=0), abs=0.03)
    assert misses.mean() < 2
    assert misses[:, ends[1] <= 10].max() <= 1
    # A precise row's rank is unsure only because its neighbours are.
    precise = se < 0.02
    widths = (found.rank_high - found.rank_low)[precise]
    assert widths.mean() == pytest.approx(np.ptp(ends, axis=0)[precise].mean(), rel=0.1)


def test_the_quick_normal_curve_is_scipy_s():
    score = np.linspace(-20, 20, 4001)
    assert _normal(score)[0] == pytest.approx(ndtr(score), rel=2e-8, abs=0)


def test_exactly_equal_rows_share_the_lead():
    found, _ = ranked(pool([2, 2, 1, 0], 0))
    assert found.chance_best.tolist() == [0.5, 0.5, 0, 0]
    assert (found.rank_low.tolist(), found.rank_high.tolist()) == ([1, 1, 3, 4], [2, 2, 3, 4])


def test_luck_gives_the_expected_maximum():
    equal = Estimates.of(np.zeros(100), np.ones(100))
    leads = lucky_leads(equal, np.zeros(100, dtype=np.int64), 1, np.random.default_rng(4))
    assert leads.lucky.mean() == pytest.approx(2.508, abs=0.05)
    assert leads.p == 1


@pytest.mark.parametrize(
    "se",
    [np.ones(501), np.geomspace(0.01, 10, 600), np.r_[1e3, np.ones(600)], np.r_[1, np.zeros(600)]],
    ids=["equal", "uneven", "one wild", "exact"],
)
def test_luck_in_a_crowd_agrees_with_drawing_every_row(monkeypatch, se):
    rng, group = np.random.default_rng(6), np.zeros(len(se), dtype=np.int64)
    rows = Estimates.of(np.zeros(len(se)), se)
    quick = np.concatenate([lucky_leads(rows, group, 1, rng).lucky for _ in range(8)])
    monkeypatch.setattr(chance, "_CROWD", len(se))
    plain = np.concatenate([lucky_leads(rows, group, 1, rng).lucky for _ in range(8)])
    assert ks_2samp(quick, plain).statistic < 0.03


def test_a_rerun_of_counts_is_close_to_the_beta_binomial():
    mean, sd = 20 / 400, np.sqrt(20 * 380 / 400**2 / 401)
    ends = rerun_rates(np.array([mean]), np.array([sd]), np.array([500.0]), 0.9)[:, 0]
    assert 500 * ends == pytest.approx(betabinom.ppf([0.05, 0.95], 500, 20, 380), abs=1)


@pytest.mark.parametrize("y", [[1.9, 0.6, -1.6], [1.6, 0.4, -0.8, -1.4]])
def test_few_rows_have_the_chances_of_the_exact_posterior(y):
    rng, y = np.random.default_rng(0), np.array(y)
    posterior = pool(y, 1.0)
    populations, exact = posterior.populations, []
    for index, share in enumerate(posterior.chance[:, 0]):
        # Components from the prior, resampled by their evidence; the rest is normal theory.
        own = populations.owner == index
        sd = rng.choice(populations.sd[own], (3000, len(y)), p=populations.weight[own])
        w = 1 / (1 + sd**2)
        total, middle = w.sum(axis=1), w @ y / w.sum(axis=1)
        evidence = np.sqrt(w.prod(axis=1) / total / np.exp(w @ y**2 - total * middle**2))
        kept = rng.choice(3000, round(20_000 * share), p=evidence / evidence.sum())
        centre, w = rng.normal(middle[kept], total[kept] ** -0.5)[:, None], w[kept]
        exact.append(rng.normal(w * centre + (1 - w) * y, np.sqrt(1 - w)))
    draws = posterior.draw(np.arange(len(y))[None], 20_000, rng)[:, 0]
    found, expected = ((x.argmax(axis=1) == 0).mean() for x in (draws, np.vstack(exact)))
    assert found == pytest.approx(expected, abs=0.025)
