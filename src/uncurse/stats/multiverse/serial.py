"""Regressions on a series whose noise carries over from one period to the next.

Two unrelated series that both drift look related, and ordinary errors then claim far too much.
The noise is taken as ARMA(1, 1): periods k apart have the correlation share * persistence^k, which
covers a drifting level seen through fresh noise. Each regression picks these two numbers from a
grid by restricted likelihood (REML), which does not understate persistence as residuals do.

A linear regression is then fitted by generalised least squares: multiplying its rows by L^-1,
where L L' is the noise's correlation, leaves independent errors. Other families keep their
estimates, and have their errors widened by what the same noise does to a linear regression's.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky_banded, solve_banded

from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.multiverse.groups import Groups
from uncurse.stats.multiverse.regressions import Errors, Fits, Sample, Scoring, fit_regressions
from uncurse.stats.student import critical_value

FEWEST_ROWS = 12
_LEARNING_ROWS = 5000
_COSTS = (2.2, 2.4)
"""The log likelihood that AR(1) and ARMA(1, 1) must gain to be preferred to independent noise."""
_LEARNING_COST = 8
"""Estimating the noise adds a share of order 1 / rows to an estimate's variance, which the usual
formula leaves out (Kackar and Harville, 1984). This multiple is from simulated series of a year."""
_MOST_WHITENED_TERMS = 200
_ALARMS = 0.05
_LAGS = (-1, 1, 2, 3, 4, 5, 6, 7, 8)
_RIDGE = 1e-10
_VALUES_AT_ONCE = 2**21


class Noise(NamedTuple):
    persistence: float
    share: float

    @property
    def cost(self) -> float:
        return _COSTS[self.share != 1] if self.persistence else 0.0


def _arma(ar: float, ma: float) -> Noise:
    """From e_t = ar e_(t-1) + u_t + ma u_(t-1)."""
    return Noise(ar, (1 + ar * ma) * (ar + ma) / (1 + 2 * ar * ma + ma**2) / ar if ma else 1)


_PERSISTENCES = (0.15, 0.3, 0.42, 0.53, 0.63, 0.72, 0.79, 0.85, 0.9, 0.94, 0.97, 0.995)
NOISES = (
    Noise(0, 1),
    *(_arma(0.3, 0), _arma(0.72, 0), _arma(0.94, -0.75)),
    *(_arma(ar, 0) for ar in _PERSISTENCES if ar not in (0.3, 0.72)),
    *(
        _arma(ar, ma)
        for ar in (0.15, 0.42, 0.63, 0.79, 0.9, 0.97, 0.995)
        for ma in (-0.88, -0.75, -0.6, -0.42, -0.22, 0.25, 0.5, 0.8)
        if ar + ma > 0.05
    ),
)
_SCREENED = 4
"""If none of the first few noises fits better than independence, the rest are not tried."""


@dataclass(frozen=True)
class Series:
    """By row: which series it is in, and its time in whole periods."""

    unit: Ints
    time: Ints

    def take(self, rows: Ints) -> "Series":
        return Series(self.unit[rows], self.time[rows])

    def ordered(self) -> tuple[Ints, Floats]:
        """The rows in order, and the periods between each and the next: infinite between series."""
        order = np.lexsort((self.time, self.unit))
        return order, np.where(np.diff(self.unit[order]), np.inf, np.diff(self.time[order]))


class Whitener:
    """L^-1 for rows in order of time, in as many steps as there are rows.

    With r = persistence^gap, the differences u_t = e_t - r e_(t-1) have a tridiagonal covariance:
    s (1 - r^2) + (1 - s)(1 + r^2) on the diagonal and -r (1 - s) beside it, for the share s.
    """

    def __init__(self, noise: Noise, gaps: Floats) -> None:
        self._kept = noise.persistence**gaps
        squares, fresh = np.append(0, self._kept**2), 1 - noise.share
        bands = [
            noise.share * (1 - squares) + fresh * (1 + squares),
            -fresh * np.append(self._kept, 0),
        ]
        self._root = cholesky_banded(np.array(bands), lower=True, check_finite=False)
        self.log_determinant = 2 * float(np.log(self._root[0]).sum())

    def __call__(self, columns: Floats) -> Floats:
        """(columns, rows)."""
        steps = columns.copy()
        steps[:, 1:] -= self._kept * columns[:, :-1]
        return np.asarray(solve_banded((1, 0), self._root, steps.T, check_finite=False).T)

    def variance(self, weights: Floats) -> Floats:
        """Of sums of the noise with these weights (sums, rows): w' L L' w."""
        differencing = np.array([np.append(0, -self._kept), np.ones(weights.shape[1])])
        undone = solve_banded((0, 1), differencing, weights.T, check_finite=False).T
        spread = undone * self._root[0]
        spread[:, :-1] += undone[:, 1:] * self._root[1, :-1]
        return np.asarray(np.vecdot(spread, spread))


def fit_serial(
    sample: Sample,
    controls: Bools,
    focal: Ints,
    errors: list[Errors],
    scoring: Scoring | None,
    series: Series,
) -> tuple[Fits, Floats]:
    """As `fit_regressions`, with each regression's correlation between neighbouring periods."""
    fits = fit_regressions(sample, controls, focal, errors, scoring)
    rows = len(sample.outcome)
    if rows < FEWEST_ROWS or not np.ptp(sample.outcome):
        return fits, np.zeros(len(focal))
    order, gaps = series.ordered()
    # Whitening changes the intercept and the fixed effect too, so they become columns.
    levels = np.eye(sample.absorbed.count)[:, sample.absorbed.codes]
    columns = np.vstack([sample.columns, levels, sample.outcome])[:, order]
    varied = np.ptp(columns, axis=1) > 0
    varied[len(sample.columns) : -1] = False
    columns[varied] -= columns[varied].mean(axis=1, keepdims=True)
    controls = np.hstack([controls, np.ones((len(focal), len(levels)), dtype=bool)])
    terms = controls | (np.arange(controls.shape[1]) == focal[:, None])
    chosen, scale = _likeliest(columns[:, :_LEARNING_ROWS], gaps[: _LEARNING_ROWS - 1], terms)
    chosen[fits.status != 0] = 0
    back, intercept = np.argsort(order), Groups(np.zeros(rows, dtype=np.int64))
    for index in np.unique(chosen[chosen > 0]):
        at, whiten = np.flatnonzero(chosen == index), Whitener(NOISES[index], gaps)
        if sample.family == "linear":
            white = whiten(columns)[:, back]
            whitened = Sample(white[:-1], white[-1], "linear", intercept)
            refitted = fit_regressions(whitened, controls[at], focal[at], errors, scoring)
            for name, values in vars(refitted).items():
                getattr(fits, name)[at] = values
            continue
        own = np.array([_unexplained(columns, controls[fit], focal[fit]) for fit in at])
        widening = np.sqrt(np.maximum(scale[at] * whiten.variance(own) / np.vecdot(own, own), 1))
        fits.se[at] *= widening[:, None]
        fits.z[at] /= widening
    spare = np.maximum(rows - terms.sum(axis=1), 1)
    doubt = np.where(chosen > 0, np.sqrt(1 + _LEARNING_COST / spare), 1)
    fits.se *= doubt[:, None]
    fits.z /= doubt
    return fits, np.array([each.persistence * each.share for each in NOISES])[chosen]


def whitened(columns: Floats, series: Series) -> tuple[Floats, float]:
    """One linear regression's (terms and then the outcome, rows), with its likeliest noise taken
    out, and that noise's correlation between neighbours. They stay as they are if too many terms
    leave no noise to see, or if whitening would mislead."""
    order, gaps = series.ordered()
    learning, first = columns[:, order[:_LEARNING_ROWS]], gaps[: _LEARNING_ROWS - 1]
    if len(columns) > min(learning.shape[1] / 2, _MOST_WHITENED_TERMS) or len(order) < FEWEST_ROWS:
        return columns, 0.0
    noise = NOISES[_likeliest(learning, first, np.ones((1, len(columns) - 1), dtype=bool))[0][0]]
    if not noise.persistence or _misleads(learning, Whitener(noise, first)):
        return columns, 0.0
    white = Whitener(noise, gaps)(columns[:, order])[:, np.argsort(order)]
    return white, noise.persistence * noise.share


def _misleads(columns: Floats, whiten: Whitener) -> bool:
    """Three tests of each term x against the residuals e of generalised least squares.

    Whitened rows show little of a term that acts late, or is a noisy measure of something slow.
    Then x still predicts e (Hausman's test): with the noise's correlation S, x'e has the variance
    s^2 (x'S x - x'X (X'S^-1 X)^-1 X'x). Or whitened x predicts whitened e a few periods away.
    And where x and the noise leap together, whitening rests on those few rows and overfits them.
    """
    terms, white = columns[:-1], whiten(columns)
    inverse = np.linalg.pinv(white[:-1] @ white[:-1].T, hermitian=True)
    weights = np.append(-inverse @ (white[:-1] @ white[-1]), 1)
    fresh, squares = weights @ white, white[:-1] ** 2
    scale = fresh @ fresh / (len(fresh) - len(terms))
    bar, lagged_bar = (critical_value(_ALARMS / len(terms) / k) for k in (1, len(_LAGS)))

    gram, whole = terms @ terms.T, whiten.variance(terms)
    variance = scale * np.maximum(whole - np.vecdot(gram @ inverse, gram), 1e-6 * whole)
    slow = (terms @ (weights @ columns)) ** 2 > bar**2 * variance
    shifted = np.array([np.roll(fresh, -lag) for lag in _LAGS]).T
    late = (white[:-1] @ shifted) ** 2 > lagged_bar**2 * (squares @ shifted**2)
    # At least twice the usual noise, and more than chance would give.
    allowed = np.maximum(squares.sum(axis=1), bar * np.sqrt(2 * np.vecdot(squares, squares)))
    leaps = squares @ (fresh**2 - scale) > scale * allowed
    return bool(slow.any() or late.any() or leaps.any())


def _unexplained(columns: Floats, controls: Bools, focal: int) -> Floats:
    others = columns[:-1][controls].T
    return np.asarray(columns[focal] - others @ np.linalg.lstsq(others, columns[focal])[0])


def _likeliest(columns: Floats, gaps: Floats, terms: Bools) -> tuple[Ints, Floats]:
    """Each regression's noise, and that noise's variance over what least squares takes it for.

    `columns` ends with the outcome, and `terms` is (regressions, other columns). With X and y
    whitened, -2 log likelihood = log|L L'| + log|X'X| + (rows - rank) log(residual squares).
    """
    length = np.linalg.norm(columns, axis=1, keepdims=True)
    common = np.append(terms.all(axis=0), False)
    columns = (columns / np.where(length > 0, length, 1))[np.argsort(~common, kind="stable")]
    shared, own = int(common.sum()), terms[:, ~common[:-1]]
    # Each regression's own columns and then the outcome, padded with columns of the identity.
    free, width = own.shape[1], int(own.sum(axis=1).max())
    members = np.sort(np.where(own, np.arange(free), free + 1 + np.arange(free)), axis=1)[:, :width]
    members = np.column_stack([members, np.full(len(own), free)])

    def pivots(whiten: Whitener, at: Ints) -> Floats:
        """Squared diagonals of the Cholesky factors of the Gram matrices, (regressions, terms)."""
        white = whiten(columns)
        root = np.linalg.cholesky(white @ white.T + _RIDGE * np.eye(len(white)))
        rest = np.eye(2 * free + 1)
        rest[: free + 1, : free + 1] = root[shared:, shared:] @ root[shared:, shared:].T
        pieces = np.array_split(members[at], 1 + len(at) * (width + 1) ** 2 // _VALUES_AT_ONCE)
        roots = (np.linalg.cholesky(rest[each[:, :, None], each[:, None]]) for each in pieces)
        found = np.concatenate([np.einsum("rtt->rt", each) for each in roots])
        first = np.tile(root.diagonal()[:shared], (len(at), 1))
        return np.asarray(np.hstack([first, found]) ** 2)

    at = np.arange(len(own))
    log, squares = np.full((2, len(NOISES), len(own)), -np.inf)
    for index, noise in enumerate(NOISES):
        if index == _SCREENED and not len(at := np.flatnonzero(log[1:].max(axis=0) > log[0])):
            break
        found = pivots(whiten := Whitener(noise, gaps), at)
        if not index:
            rank = (found[:, :-1] > 100 * _RIDGE).sum(axis=1) - (width - own.sum(axis=1))
        squares[index, at] = found[:, -1]
        fit = np.log(found[:, :-1]).sum(axis=1) + (columns.shape[1] - rank[at]) * np.log(
            found[:, -1]
        )
        log[index, at] = -0.5 * (whiten.log_determinant + fit)
    chosen = (log - np.array([[each.cost] for each in NOISES])).argmax(axis=0)
    return chosen, squares[chosen, np.arange(len(own))] / squares[0]


def block_length(columns: Floats) -> int:
    """For a bootstrap of (columns, rows) in order of time, by their most persistent column.

    This is the length with the least squared error for an AR(1) series (Politis and White, 2004),
    kept short enough to leave six blocks. It is 1 if no column shows any persistence.
    """
    centred = np.nan_to_num(columns - np.nanmean(columns, axis=1, keepdims=True))
    lagged = np.vecdot(centred[:, 1:], centred[:, :-1]) / np.maximum(
        np.vecdot(centred, centred), 1e-300
    )
    rows, memory = columns.shape[1], min(float(lagged.max(initial=0)), 0.99)
    if rows < FEWEST_ROWS or memory < 2.5 / np.sqrt(rows):
        return 1
    return int(np.clip(np.cbrt(1.5 * rows * (2 * memory / (1 - memory**2)) ** 2), 1, rows // 6))
