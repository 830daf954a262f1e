"""Where the part of the outcome that nothing recorded explains goes next.

The fitted trend is a sum of cosines, which describes the past and says nothing of the future. So
what is left of the outcome after media, the calendar and the controls is read as a time series, a
damped local linear trend with autoregressive noise (Harvey 1989):

    y[t] = level[t] + noise[t]
    level[t + 1] = level[t] + slope[t] + u,  slope[t + 1] = phi slope[t] + v,
    noise[t + 1] = rho noise[t] + e

All three shocks grow with the business. Their relative sizes, phi and rho lie on a grid, weighted
by the Kalman filter's likelihood; the common scale is integrated out under a flat prior on its log.

Only the posterior mean of that series is filtered. A draw's own bends are mostly the prior's, and
would pass for a restless level; each draw keeps just its present distance from the mean.
"""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.compiled import compiled

_NOISE_MEMORIES = (0.0, 0.3, 0.55, 0.75, 0.9)
_LEVEL_PACES = (0.2, 0.6, 1.3, 2.6, 5.0, 10.0)
"""How far the level walks in a year, in deviations of the noise."""
_SLOPE_SIZES = (0.3, 1.0, 2.5, 6.0, 15.0)
"""The slope's deviation, in deviations of the noise a year."""
_SLOPE_YEARS = (0.5, 3.0)
"""How long a slope lasts."""
_RECENT_YEARS = 0.1
"""The half-life of the weights that find a draw's present distance from the mean."""
_SPIKE = 4.0
_DIFFUSE = 1e6


def continued(
    series: Floats, sizes: Floats, per_year: float, shocks: Floats, rng: np.random.Generator
) -> Floats:
    """(series, draws, ahead): how each of `series` (series, draws, periods) goes on. NaN is a gap.

    `sizes` (periods,) is what shocks are proportional to, and `shocks` (series, draws, ahead) are
    the noise's innovations, of unit variance.
    """
    grid, usual = _grid(per_year), series.mean(axis=1)
    seen = np.isfinite(usual[0])
    recent = 0.5 ** (np.arange(seen.sum())[::-1] / (_RECENT_YEARS * per_year))
    offsets = (series - usual[:, None])[..., seen] @ (recent / recent.sum())
    usual = np.array([_without_spikes(each, sizes) for each in usual])

    rows, settings = np.indices((len(usual), len(grid))).reshape(2, -1)
    squares, log_variances, mean, covariance = _filtered(usual, sizes, grid, rows, settings)
    freedom = max(int(seen.sum()) - 1, 3)
    fit = -0.5 * (freedom * np.log(squares + 1e-300) + log_variances).reshape(len(usual), -1)
    weights = np.exp(fit - fit.max(axis=1, keepdims=True))
    picks = [rng.choice(len(grid), series.shape[1], p=each / each.sum()) for each in weights]
    picked = (np.array(picks) + len(grid) * np.arange(len(usual))[:, None]).ravel()
    squares, mean, covariance, chosen = (v[picked] for v in (squares, mean, covariance, settings))

    count, ahead = len(picked), shocks.shape[2]
    rho, phi, *variances = grid[chosen].T
    root = np.linalg.cholesky(covariance + 1e-9 * np.eye(3))
    errors = (root @ rng.standard_normal((count, 3, 1)))[..., 0].T
    steps = np.stack([*rng.standard_normal((2, ahead, count)), shocks.reshape(count, -1).T], axis=1)
    steps *= np.sqrt(variances) * sizes[-1]
    expected = _walked(mean.T, np.zeros_like(steps), phi, rho)
    luck = _walked(errors, steps, phi, rho) * np.sqrt(squares / rng.chisquare(freedom, count))
    expected, luck = (each.T.reshape(shocks.shape) for each in (expected, luck))
    return np.asarray(expected + offsets[..., None] + luck - luck.mean(axis=1, keepdims=True))


def _grid(per_year: float) -> Floats:
    """(settings, 5): rho, phi, and the variances of the level's, slope's and noise's shocks."""
    axes = _NOISE_MEMORIES, _LEVEL_PACES, _SLOPE_SIZES, _SLOPE_YEARS
    rho, pace, slope, years = np.array([*product(*axes)]).T
    phi = np.exp(-1 / (years * per_year))
    shocks = pace**2 / per_year, (slope / per_year) ** 2 * (1 - phi**2), 1 - rho**2
    return np.column_stack([rho, phi, *shocks])


def _walked(state: Floats, steps: Floats, phi: Floats, rho: Floats) -> Floats:
    """(ahead, series), from the three states and their (ahead, 3, series) shocks."""
    (level, slope, noise), path = state, np.empty((len(steps), len(phi)))
    for t, (u, v, e) in enumerate(steps):
        level, slope, noise = level + slope + u, phi * slope + v, rho * noise + e
        path[t] = level + noise
    return path


def _without_spikes(series: Floats, sizes: Floats) -> Floats:
    """A lone freak period must not pass for a new level. One that lasts two periods may."""
    seen = np.flatnonzero(np.isfinite(series))
    usual = series[seen]
    around = np.median(sliding_window_view(np.pad(usual, 1, mode="reflect"), 3), axis=1)
    bound = _SPIKE * 1.05 * np.median(np.abs(np.diff(usual)) / sizes[seen[1:]]) * sizes[seen]
    calmed = series.copy()
    calmed[seen] = np.clip(usual, around - bound, around + bound)
    return calmed


def _filtered(
    series: Floats, sizes: Floats, grid: Floats, rows: Ints, settings: Ints
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each pair of a row and a setting: the sums of its squared standardised surprises and of
    their log variances, and the mean and covariance of the last level, slope and noise."""
    count = len(rows)
    sums, mean, covariance = np.empty((2, count)), np.empty((count, 3)), np.empty((count, 3, 3))
    _kalman(np.ascontiguousarray(series), sizes**2, grid[settings], rows, sums, mean, covariance)
    return sums[0], sums[1], mean, covariance


@compiled
def _kalman(
    series: Floats,
    scales: Floats,
    settings: Floats,
    rows: Ints,
    sums: Floats,
    mean: Floats,
    covariance: Floats,
) -> None:
    """The covariance is written out by its six entries: l for level, s for slope, n for noise."""
    for k in range(len(rows)):
        rho, phi = settings[k, 0], settings[k, 1]
        level_shock, slope_shock, noise_shock = settings[k, 2], settings[k, 3], settings[k, 4]
        level = slope = noise = ls = ln = sn = squares = log_variances = 0.0
        ll, ss, nn = _DIFFUSE, scales[0] * slope_shock / (1 - phi * phi), scales[0]
        started = False
        for t in range(len(scales)):
            level, slope, noise = level + slope, phi * slope, rho * noise
            ll, ls, ln = (
                ll + 2 * ls + ss + level_shock * scales[t],
                phi * (ls + ss),
                rho * (ln + sn),
            )
            ss, sn = phi * phi * ss + slope_shock * scales[t], phi * rho * sn
            nn = rho * rho * nn + noise_shock * scales[t]
            surprise = series[rows[k], t] - level - noise
            if np.isnan(surprise):
                continue
            with_l, with_s, with_n = ll + ln, ls + sn, ln + nn
            precision = 1 / (with_l + with_n)
            if started:
                squares += surprise * surprise * precision
                log_variances -= np.log(precision)
            started = True
            to_l, to_s, to_n = with_l * precision, with_s * precision, with_n * precision
            level, slope = level + to_l * surprise, slope + to_s * surprise
            noise += to_n * surprise
            ll, ls, ln = ll - to_l * with_l, ls - to_l * with_s, ln - to_l * with_n
            ss, sn, nn = ss - to_s * with_s, sn - to_s * with_n, nn - to_n * with_n
        sums[0, k], sums[1, k] = squares, log_variances
        mean[k, 0], mean[k, 1], mean[k, 2] = level, slope, noise
        own = covariance[k]
        own[0, 0], own[1, 1], own[2, 2] = ll, ss, nn
        own[0, 1] = own[1, 0] = ls
        own[0, 2] = own[2, 0] = ln
        own[1, 2] = own[2, 1] = sn
