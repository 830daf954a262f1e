"""Where the part of the outcome that nothing recorded explains goes next.

The fitted trend is a sum of cosines, which describes the past and says nothing of the future. It
can also bend once a year, so the fit may divide one yearly swing between trend and season in any
way: only their sum is known. So what is left of the outcome after media, holidays and the controls
is read afresh as a structural time series (Harvey 1989), a damped local linear trend with a season
and autoregressive noise:

    y[t] = level[t] + waves[t] . b + noise[t],  b[k] ~ N(0, size^2 k^-decay / sum of those)
    level[t + 1] = level[t] + slope[t] + u,  slope[t + 1] = phi slope[t] + v,
    noise[t + 1] = rho noise[t] + e

The shocks and waves grow with the business. Their relative sizes, the decay and rho lie on a
grid, weighted by the likelihood. The Kalman filter whitens the waves along with y, which leaves a
ridge regression for b; the common scale is integrated out under a flat prior on its log.

The grid is weighed on the posterior mean of y, since a draw's own bends are mostly the prior's and
would pass for a restless level. Then each draw's own y is continued.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.compiled import compiled

_NOISE_MEMORIES = (-0.2, 0.1, 0.35, 0.55, 0.75, 0.9)
_LEVEL_PACES = (0.05, 0.25, 0.7, 1.7, 4.0, 10.0)
"""How far the level walks in a year, in deviations of the noise's shocks."""
_SLOPE_SIZES = (0.08, 0.4, 1.4, 4.5, 15.0)
"""The slope's deviation, in those deviations a year."""
_SLOPE_YEARS = 1.5
"""How long a slope lasts."""
_SEASON_SIZES, _SEASON_DECAYS = (0.3, 1.0, 3.0, 9.0, 27.0), (1.5, 2.5, 4.0)
_MOST_HARMONICS = 13
_CHOICES = 40
"""How many settings of the grid are drawn for each series."""
_DIFFUSE = 1e6


class Filtered(NamedTuple):
    """Of several columns under one setting, in units of the noise's shocks."""

    surprises: Floats
    """(periods, columns): standardised, and zero in gaps and in the first period."""
    log_variances: float
    state: Floats
    """(3, columns): the mean of the last level, slope and noise."""
    covariance: Floats
    """(3, 3)"""


def continued(
    series: Floats,
    sizes: Floats,
    per_year: float,
    shocks: Floats,
    rng: np.random.Generator,
    waves: Floats | None = None,
) -> Floats:
    """(series, draws, ahead): how each of `series` (series, draws, periods) goes on.

    NaN is a gap, which all must share. `sizes` (periods,) is what shocks are proportional to, and
    `shocks` (series, draws, ahead) are the noise's, of unit variance. With `waves` (periods +
    ahead, 2 x harmonics), the series have a season.
    """
    draws, periods, ahead = *series.shape[1:], shocks.shape[2]
    # A fall is a shock to the business as it was before.
    sizes = np.maximum(sizes, np.r_[sizes[0], sizes[:-1]]) / sizes[-1]
    waves = np.empty((periods + ahead, 0)) if waves is None else waves[: periods + ahead]
    harmonics = waves.shape[1] // 2
    grid, priors, usual = _grid(per_year), _season_variances(harmonics), series.mean(axis=1)
    freedom = max(int(np.isfinite(usual[0]).sum()) - 1, 3)

    squares, volumes = _evidence(usual, waves[:periods], sizes, grid, priors)
    picks = _picks(-0.5 * (freedom * np.log(squares) + volumes), draws, rng)
    scales = np.take_along_axis(squares, picks, axis=1).ravel()
    picks, series = picks.ravel(), series.reshape(-1, periods)
    # The first of each pair is what is expected, and the second its error at unit scale.
    states, slopes = np.empty((2, 3, len(picks))), np.empty((2, 2 * harmonics, len(picks)))
    for pick in np.unique(picks):
        own, (setting, prior) = picks == pick, divmod(pick, len(priors))
        states[..., own], slopes[..., own] = _posterior(
            series[own], waves[:periods], sizes, grid[setting], priors[prior], rng
        )

    rho, phi, *variances = grid[picks // len(priors)].T
    count = len(picks)
    steps = np.stack([*rng.standard_normal((2, ahead, count)), shocks.reshape(count, -1).T], axis=1)
    steps *= np.sqrt(variances)
    expected = _walked(states[0], 0 * steps, phi, rho) + waves[periods:] @ slopes[0]
    luck = _walked(states[1], steps, phi, rho) + waves[periods:] @ slopes[1]
    luck *= np.sqrt(scales / rng.chisquare(freedom, count))
    expected, luck = (each.T.reshape(shocks.shape) for each in (expected, luck))
    return np.asarray(expected + luck - luck.mean(axis=1, keepdims=True))


def _grid(per_year: float) -> Floats:
    """(settings, 5): rho, phi, and the variances of the level's, slope's and noise's shocks."""
    rho, pace, slope = np.array([*product(_NOISE_MEMORIES, _LEVEL_PACES, _SLOPE_SIZES)]).T
    phi = np.full_like(rho, np.exp(-1 / (_SLOPE_YEARS * per_year)))
    shocks = pace**2 / per_year, (slope / per_year) ** 2 * (1 - phi**2), np.ones_like(rho)
    return np.column_stack([rho, phi, *shocks])


def yearly_waves(years: Floats, sizes: Floats, per_year: float) -> Floats:
    """(periods and ahead, 2 x harmonics). They follow only the steady growth of `sizes`: with its
    jumps, a wave could pass for a collapse, which would then be forecast every year."""
    orders = np.arange(1, min(int(per_year / 2), _MOST_HARMONICS) + 1)
    angles = 2 * np.pi * years[:, None] * orders
    past = years[: len(sizes)]
    growth = np.polyval(np.polyfit(past, np.log(sizes / sizes[-1]), 1), years.clip(max=past[-1]))
    return np.asarray(np.hstack([np.sin(angles), np.cos(angles)]) * np.exp(growth)[:, None])


def _season_variances(harmonics: int) -> Floats:
    """(priors, 2 x harmonics): from a faint season to a strong one, and from sharp to smooth."""
    if not harmonics:
        return np.empty((1, 0))
    spectra = np.arange(1, harmonics + 1) ** -np.array(_SEASON_DECAYS)[:, None]
    spectra = np.tile(spectra / spectra.sum(axis=1, keepdims=True), 2)
    return np.vstack([size**2 * spectra for size in _SEASON_SIZES])


def _evidence(
    series: Floats, waves: Floats, sizes: Floats, grid: Floats, priors: Floats
) -> tuple[Floats, Floats]:
    """(series, settings x priors): y' K^-1 y and log |K|, for the covariance K at unit scale.

    With X and y whitened, A = X'X + 1 / prior and A = LL', they are y'y - |L^-1 X'y|^2 and the
    filter's log variances + log |A| + log |prior|. The Cholesky factor of A bordered by y has both.
    """
    width, columns = waves.shape[1], np.hstack([waves, series.T])
    squares, volumes = np.empty((2, len(series), len(grid), len(priors)))
    ridges = np.pad(1 / priors, [(0, 0), (0, len(series))])[:, None] * np.eye(columns.shape[1])
    for place, setting in enumerate(grid):
        found = _filtered(columns, sizes, setting)
        gram = found.surprises.T @ found.surprises
        squares[:, place], volumes[:, place] = gram.diagonal()[width:, None], found.log_variances
        if width:
            # Doubled, the border's own block keeps the whole positive however well the waves fit.
            gram[width:, width:] += np.diag(gram.diagonal()[width:] + 1e-300)
            root = np.linalg.cholesky(gram + ridges)
            squares[:, place] -= (root[:, width:, :width] ** 2).sum(axis=2).T
            pivots = np.diagonal(root, 0, 1, 2)[:, :width]
            volumes[:, place] += np.log(pivots**2 * priors).sum(axis=1)
    return squares.reshape(len(series), -1).clip(1e-300), volumes.reshape(len(series), -1)


def _picks(log_weights: Floats, draws: int, rng: np.random.Generator) -> Ints:
    """(series, draws): settings in proportion to their weights, by stratified sampling."""
    totals = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)
    strata = (np.arange(draws) % _CHOICES + 0.5) / _CHOICES
    return np.array([np.searchsorted(each, rng.permutation(strata) * each[-1]) for each in totals])


def _posterior(
    series: Floats,
    waves: Floats,
    sizes: Floats,
    setting: Floats,
    prior: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """For `series` (count, periods): the last state (2, 3, count) and b (2, waves, count), each as
    its mean and a draw of its error. Given b, the state is that of y less that of the waves."""
    width, count = len(prior), len(series)
    found = _filtered(np.hstack([waves, series.T]), sizes, setting)
    x, y = np.split(found.surprises, [width], axis=1)
    root = np.linalg.cholesky(x.T @ x + np.diag(1 / prior))
    whitened = np.linalg.solve(root, x.T @ y), rng.standard_normal((width, count))
    slopes = np.linalg.solve(root.T, np.array(whitened))
    errors = np.linalg.cholesky(found.covariance + 1e-9 * np.eye(3)) @ rng.normal(size=(3, count))
    return np.array([found.state[:, width:], errors]) - found.state[:, :width] @ slopes, slopes


def _walked(state: Floats, steps: Floats, phi: Floats, rho: Floats) -> Floats:
    """(ahead, series), from the three states and their (ahead, 3, series) shocks."""
    (level, slope, noise), path = state, np.empty((len(steps), len(phi)))
    for t, (u, v, e) in enumerate(steps):
        level, slope, noise = level + slope + u, phi * slope + v, rho * noise + e
        path[t] = level + noise
    return path


def _filtered(columns: Floats, sizes: Floats, setting: Floats) -> Filtered:
    """`columns` is (periods, columns), and its last one has the gaps."""
    surprises, state = np.zeros(columns.shape), np.zeros((3, columns.shape[1]))
    covariance = np.empty((3, 3))
    volume = _kalman(np.ascontiguousarray(columns), sizes**2, setting, surprises, state, covariance)
    return Filtered(surprises, volume, state, covariance)


@compiled
def _kalman(
    columns: Floats,
    scales: Floats,
    setting: Floats,
    surprises: Floats,
    state: Floats,
    covariance: Floats,
) -> float:
    """Fills the last three, and returns the sum of the surprises' log variances. The covariance is
    written out by its six entries: l for level, s for slope, n for noise."""
    rho, phi = setting[0], setting[1]
    level_shock, slope_shock, noise_shock = setting[2], setting[3], setting[4]
    level, slope, noise = state[0], state[1], state[2]
    ll, ss = _DIFFUSE, scales[0] * slope_shock / (1 - phi * phi)
    nn = scales[0] * noise_shock / (1 - rho * rho)
    ls = ln = sn = log_variances = 0.0
    started = False
    for t in range(len(scales)):
        for k in range(len(level)):
            level[k], slope[k], noise[k] = level[k] + slope[k], phi * slope[k], rho * noise[k]
        ll, ls, ln = ll + 2 * ls + ss + level_shock * scales[t], phi * (ls + ss), rho * (ln + sn)
        ss, sn = phi * phi * ss + slope_shock * scales[t], phi * rho * sn
        nn = rho * rho * nn + noise_shock * scales[t]
        if np.isnan(columns[t, -1]):
            continue
        with_l, with_s, with_n = ll + ln, ls + sn, ln + nn
        precision = 1 / (with_l + with_n)
        to_l, to_s, to_n = with_l * precision, with_s * precision, with_n * precision
        unit = np.sqrt(precision) if started else 0.0
        for k in range(len(level)):
            surprise = columns[t, k] - level[k] - noise[k]
            surprises[t, k] = unit * surprise
            level[k] += to_l * surprise
            slope[k] += to_s * surprise
            noise[k] += to_n * surprise
        if started:
            log_variances -= np.log(precision)
        started = True
        ll, ls, ln = ll - to_l * with_l, ls - to_l * with_s, ln - to_l * with_n
        ss, sn, nn = ss - to_s * with_s, sn - to_s * with_n, nn - to_n * with_n
    covariance[0, 0], covariance[1, 1], covariance[2, 2] = ll, ss, nn
    covariance[0, 1] = covariance[1, 0] = ls
    covariance[0, 2] = covariance[2, 0] = ln
    covariance[1, 2] = covariance[2, 1] = sn
    return log_variances
