import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from uncurse.stats.schedule import Limits, best_schedule


def random_limits(rng, fixed):
    floors = rng.uniform(0, 1, (3, 4)) * (rng.random((3, 4)) < 0.3)
    caps = floors + rng.uniform(0.5, 2, (3, 4))
    inside = rng.uniform(floors, caps).sum(axis=1)
    total = inside.sum()
    return Limits(floors, caps, 0.8 * inside, 1.2 * inside, (total * fixed, total))


def by_slsqp(value, limits):
    def slack(x):
        sums = x.reshape(3, 4).sum(axis=1)
        return np.r_[sums - limits.low, limits.high - sums, limits.total[1] - x.sum()]

    whole = [{"type": "eq", "fun": lambda x: x.sum() - limits.total[1]}] * bool(limits.total[0])
    found = minimize(
        lambda x: -value(x.reshape(3, 4))[0],
        (limits.floors + limits.caps).ravel() / 2,
        bounds=list(zip(limits.floors.ravel(), limits.caps.ravel(), strict=True)),
        constraints=[{"type": "ineq", "fun": lambda x: slack(x)[: 7 - len(whole)]}, *whole],
        options={"ftol": 1e-10},
    )
    return -found.fun


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.booleans())
def test_a_concave_schedule_against_a_general_optimiser(seed, fixed):
    rng = np.random.default_rng(seed)
    limits, heights = random_limits(rng, fixed), rng.uniform(0.5, 3, (3, 4))
    carry = np.triu(0.5 ** np.abs(np.arange(4)[:, None] - np.arange(4)))

    def value(x):
        stock = 0.2 + x @ carry
        return (heights * np.log(stock)).sum() - x.sum(), (heights / stock) @ carry.T - 1

    schedule, height = best_schedule(value, np.zeros((3, 4)), limits)
    assert height == pytest.approx(by_slsqp(value, limits), abs=2e-3)
    assert (limits.floors - 1e-9 <= schedule).all()
    assert (schedule <= limits.caps + 1e-9).all()
    np.testing.assert_allclose(schedule.sum(1), schedule.sum(1).clip(limits.low, limits.high))
    assert schedule.sum() == pytest.approx(np.clip(schedule.sum(), *limits.total))
