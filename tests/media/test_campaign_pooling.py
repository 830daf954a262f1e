import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uncurse.media.campaigns.pooling import (
    SPREAD_PRIOR,
    Regression,
    draw_effectiveness,
    unpooled_effectiveness,
)


def regression(seed, counts, draws, noise=0.1, periods=40):
    rng = np.random.default_rng(seed)
    channel = np.repeat(np.arange(len(counts)), counts)
    shares = rng.gamma(0.4, size=(len(channel), periods))
    shares /= np.array([shares[channel == c].sum(axis=0) for c in channel])
    media = rng.uniform(0.2, 1, (len(counts), periods))
    parts = media[channel] * shares
    target = (rng.lognormal(0, 0.6, len(channel)) @ parts) / noise + rng.normal(size=periods)
    stacked = np.repeat(media[None], draws, axis=0), shares, channel
    sizes = np.tile(parts.sum(axis=1), (draws, 1))
    return Regression(np.eye(periods) / noise, target, 0.0, periods, *stacked, sizes), parts


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_totals_are_kept_and_the_gradient_is_the_squares(seed, counts):
    model = regression(seed, counts, 2)[0]
    logs, nudge = np.random.default_rng(seed).normal(size=(2, *model.sizes.shape))
    kept = model.channel_sums(model.sizes * model.effectiveness(logs))
    np.testing.assert_allclose(kept, model.channel_sums(model.sizes))
    change = (model.slope(logs + 1e-6 * nudge)[0] - model.slope(logs - 1e-6 * nudge)[0]) / 2e-6
    np.testing.assert_allclose(-2 * (model.slope(logs)[1] * nudge).sum(axis=1), change, 1e-4, 1e-4)


@pytest.mark.parametrize("noise", [0.15, 0.6])
def test_the_chains_agree_with_importance_sampling(noise):
    model, parts = regression(3, [3, 2], 3000, noise)
    rng = np.random.default_rng(0)
    spreads = rng.rayleigh(SPREAD_PRIOR, 200_000)
    raised = np.exp(spreads[:, None] * rng.normal(size=(len(spreads), 5)))
    sizes = parts.sum(axis=1)
    for own in (slice(3), slice(3, 5)):
        raised[:, own] /= (raised[:, own] @ sizes[own] / sizes[own].sum())[:, None]
    # With the noise's scale integrated out, the likelihood is the squares to the power -n / 2.
    logs = -20 * np.log(((model.target - raised @ parts / noise) ** 2).sum(axis=1))
    weights = np.exp(logs - logs.max())
    expected = np.column_stack([raised, spreads])
    mean = np.average(expected, axis=0, weights=weights)
    deviation = np.sqrt(np.average((expected - mean) ** 2, axis=0, weights=weights))

    found = np.column_stack(draw_effectiveness(model, rng))
    assert (np.abs(found.mean(axis=0) - mean) < 0.15 * deviation).all()
    np.testing.assert_allclose(found.std(axis=0), deviation, rtol=0.12)


def test_unpooled_is_least_squares():
    model, parts = regression(1, [4, 3], 1)
    expected = np.linalg.lstsq(parts.T / 0.1, model.target)[0]
    np.testing.assert_allclose(unpooled_effectiveness(model), expected, atol=1e-3)
