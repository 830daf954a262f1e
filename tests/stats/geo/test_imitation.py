"""The Gaussian process against its slow and obvious form, and its intervals against truth."""

from itertools import pairwise

import numpy as np
import pytest
from geo_panels import WORLDS, World, sales
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import toeplitz
from scipy.optimize import minimize

from uncurse.stats.geo import imitation, rivals
from uncurse.stats.geo.design import split
from uncurse.stats.geo.imitation import Imitation, Window, even_prior
from uncurse.stats.geo.lift import measure
from uncurse.stats.geo.placebos import Placebos, calibrate
from uncurse.stats.geo.spans import MEMORIES, history_bounds, noise_covariances
from uncurse.stats.student import critical_value

QUICK = settings(max_examples=15, deadline=None, derandomize=True)


@given(st.integers(10, 5000), st.sampled_from([0, 12, 52.18, 365.25]))
@settings(QUICK, max_examples=100)
def test_spans_are_few_and_cover_nearly_all_history(history, year):
    bounds = history_bounds(history, year)
    widths = np.diff(bounds)
    assert bounds[-1] == history and 0 <= bounds[0] < widths[0]
    assert widths.min() >= 1 and len(widths) <= 210
    assert year < 300 or all((widths == 1) | (widths % 7 == 0))


def test_covariances_of_spans_are_those_of_their_periods_averaged():
    bounds, lag = np.array([2, 5, 8, 9, 10, 14]), np.arange(14)
    means = np.array([(a <= lag) & (lag < b) for a, b in pairwise(bounds)])
    means = means / means.sum(axis=1, keepdims=True)
    season = np.exp(-8 * np.sin(np.pi * lag / 4) ** 2)
    by_lag = [lag == 0, *(np.exp(-lag / (2 * m)) for m in MEMORIES), -lag, season]
    expected = [means @ toeplitz(each) @ means.T for each in by_lag]
    np.testing.assert_allclose(noise_covariances(bounds, 10, 4), expected, atol=1e-12)


def test_a_prediction_is_that_of_generalised_least_squares():
    outcome = sales(World(regions=7, periods=24, season=0.1), np.random.default_rng(0))
    model = Imitation(outcome[1:], Window(20, 4, 52.18), np.arange(1, 5))
    found, size = model.predict(outcome[:1]), outcome[0, :20].mean()
    departure = outcome[0, :20] / size / model._common[:20] - 1
    for number in 0, 17, 40:
        # A vague level is put back, in place of the differences that the fast form takes.
        parts = np.tensordot(imitation._settings()[number], model._components(), 1)
        covariance = np.pad(parts, ((1, 0), (1, 0))) + 1e7
        gain = np.linalg.solve(covariance[:20, :20], covariance[:20, 20:])
        weights = size * model._common[20:]
        np.testing.assert_allclose(
            found.mean[number, :, 0], np.cumsum(weights * (1 + departure @ gain)), rtol=1e-5
        )
        noise = departure @ np.linalg.solve(covariance[:20, :20], departure) / 17
        ahead = covariance[20:, 20:] - covariance[20:, :20] @ gain
        assert found.variance[number, -1, 0] == pytest.approx(
            noise * weights @ ahead @ weights, rel=1e-3
        )


@given(st.integers(0, 99), st.floats(1e-6, 1e6), st.floats(-0.9, 3), st.integers(2, 9))
@QUICK
def test_units_and_order_do_not_matter_and_a_lift_adds(seed, unit, lift, regions):
    rng, window = np.random.default_rng(seed), Window(16, 4, 52.18)
    controls, target = split(sales(World(regions=regions, periods=20), rng), np.arange(1))
    plain = measure(controls, target, window)
    planted = lift * target * (np.arange(20) >= 16)
    moved = measure(unit * rng.permutation(controls), unit * (target + planted), window)
    assert moved.estimate / unit == pytest.approx(
        plain.estimate + planted.sum(), abs=1e-6 * target.sum()
    )
    assert moved.scale / unit == pytest.approx(plain.scale, rel=1e-5)


def test_a_mixture_of_controls_is_recovered_with_its_weights():
    controls = sales(World(regions=6, season=0.2), np.random.default_rng(1))
    index = controls / controls[:, :100].mean(axis=1, keepdims=True)
    target = 500 * (0.7 * index[0] + 0.3 * index[3])
    model = Imitation(controls, Window(100, 10, 52.18))
    prediction = model.predict(target[None])
    assert prediction.averaged(even_prior())[0].item() == pytest.approx(
        target[100:].sum(), rel=3e-3
    )
    weights, path = model.explain(target, prediction.posterior(even_prior())[:, 0])
    np.testing.assert_allclose(weights, [0.7, 0, 0, 0.3, 0, 0], atol=0.02)
    np.testing.assert_allclose(path, target[:100], rtol=0.01)


@pytest.mark.parametrize("df", [3, 1e6])
def test_calibration_finds_the_placebos_own_quantile(df):
    scores = 1.7 * np.random.default_rng(0).standard_t(df, 2000)
    space = Placebos(np.arange(2000), scores, scores, np.ones(2000))
    found = calibrate(space, Placebos(np.arange(0), *np.empty((3, 0))), 4)
    assert found.scale * critical_value(0.1, found.df) == pytest.approx(
        1.7 * critical_value(0.1, df), rel=0.06
    )


def test_intervals_hold_and_beat_difference_in_differences():
    rng, window, found = np.random.default_rng(0), Window(26, 6, 52.18), []
    for run in range(120):
        controls, target = split(sales(WORLDS["half a year"], rng), np.arange([1, 20][run % 2]))
        lift, usual = measure(controls, target, window), target.sum()
        naive = rivals.lift_by(rivals.difference_in_differences, controls, target, window)
        found.append(
            [
                abs(lift.estimate[0]) < lift.margin(0.9)[0],
                *np.square([lift.estimate[0], naive]) / usual**2,
            ]
        )
    covered, ours, naive = np.mean(found, axis=0)
    assert 0.82 < covered < 0.97
    assert np.sqrt(ours / naive) < 0.8


def test_a_control_with_a_shock_of_its_own_is_left_out():
    controls, target = split(sales(World(periods=40), np.random.default_rng(2)), np.arange(4))
    window, largest = Window(34, 6, 52.18), controls.sum(axis=1).argmax()
    clean = measure(controls, target, window)
    controls[largest, 34:] *= 0.3
    hit = measure(controls, target, window)
    assert largest in clean.used and largest not in hit.used
    assert abs(hit.estimate - clean.estimate) < clean.scale


def test_a_fit_that_only_held_early_on_does_not_narrow_the_interval():
    rng, window = np.random.default_rng(3), Window(104, 6, 52.18)
    controls = sales(WORLDS["plain"], rng)
    noise = 0.03 * rng.normal(size=110)
    steady = measure(controls, controls.mean(axis=0) * (1 + noise), window)
    picked = measure(controls, controls.mean(axis=0) * (1 + noise * (np.arange(110) > 61)), window)
    assert picked.window.searched == 62
    assert picked.scale / steady.scale > 0.85


def test_synthetic_control_solves_its_programme():
    outcome = sales(World(regions=6, periods=21, season=0.1), np.random.default_rng(4))
    index = outcome / outcome[:, :20].mean(axis=1, keepdims=True)
    best = minimize(
        lambda w: np.sum((w @ index[1:, :20] - index[0, :20]) ** 2),
        np.full(5, 0.2),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    expected = best.x @ index[1:, 20] * outcome[0, :20].mean()
    assert rivals.synthetic_control(outcome[1:], outcome[0, :20]) == pytest.approx(
        expected, rel=1e-4
    )
    line = np.polyfit(outcome[1:, :20].sum(axis=0), outcome[0, :20], 1)
    expected = np.polyval(line, outcome[1:, 20].sum())
    assert rivals.regression_on_total(outcome[1:], outcome[0, :20]) == pytest.approx(expected)
