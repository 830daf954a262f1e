import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import expon, norm

from uncurse.media.sampler import chance, one_share, shares, signed

CENTRE, WIDTH, DEAD, DEMAND, RATE, ERROR = 0.1, 0.9, 0.3, 0.4, 15.0, 0.006


def by_quadrature(apparent):
    """The chance of being alive, and the mean log share, where demand mimics the channel."""
    logs, slopes = np.linspace(-9, 2, 3000), (np.arange(3000) + 0.5) * 1e-4

    def likelihood(effect):
        with_demand = norm.pdf(apparent, effect[:, None] + slopes, ERROR)
        mimicked = with_demand @ expon.pdf(slopes, scale=1 / RATE) * 1e-4
        return (1 - DEMAND) * norm.pdf(apparent, effect, ERROR) + DEMAND * mimicked

    prior = norm.pdf(logs, np.log(CENTRE), WIDTH)
    alive = (1 - DEAD) * prior * likelihood(np.exp(logs))
    either = alive + DEAD * prior * likelihood(np.zeros(1))
    return alive.sum() / either.sum(), either @ logs / either.sum()


@pytest.mark.parametrize("apparent", [-0.005, 0.03, 0.12])
@pytest.mark.parametrize("jumping", [False, True])
def test_a_share_settles_on_its_exact_law(jumping, apparent, monkeypatch):
    # The vectorised exp and log exist only in compiled code.
    for module in (chance, one_share, shares, signed):
        monkeypatch.setattr(module, "log", math.log)
    for module in (one_share, signed):
        monkeypatch.setattr(module, "exp", lambda x: math.exp(min(max(x, -100), 100)))
    prior = SimpleNamespace(
        pooled=[False], centre=[CENTRE], width=[WIDTH], dead_chance=[DEAD],
        pooled_spend=0.0, ceiling=np.inf,
    )  # fmt: skip
    terms = SimpleNamespace(chance=[DEMAND], option_rate=np.array([[RATE]]))
    state = SimpleNamespace(share=np.array([0.05]), alive=[1], spread=[1.0], signed_option=[0])
    gram = SimpleNamespace(products=np.full((2, 2), ERROR**-2), score=[apparent / ERROR**2] * 2)
    rng, draws = np.random.default_rng(0), []
    for _ in range(12_000):
        one_share.move_share(0, jumping, prior, terms, state, gram, rng)
        draws.append((state.alive[0], math.log(state.share[0])))
    batches = np.reshape(draws, (30, -1, 2)).mean(axis=1)
    errors = batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
    assert (errors < 0.03).all()
    assert (np.abs(batches.mean(axis=0) - by_quadrature(apparent)) < 4 * errors).all()
