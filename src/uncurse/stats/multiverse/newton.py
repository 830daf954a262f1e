"""Maximum likelihood for a stack of generalised linear models, by damped Newton steps.

The intercept, or one fixed effect of any size, is absorbed: it is solved for group by group and
never becomes columns.
"""

from dataclasses import dataclass, fields

import numpy as np

from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.multiverse import families
from uncurse.stats.multiverse.bases import dots
from uncurse.stats.multiverse.conditional import conditional_logistic
from uncurse.stats.multiverse.families import DispersedSlopes, Slopes
from uncurse.stats.multiverse.groups import Groups

_LIKELIHOODS = {
    "logistic": families.logistic,
    "poisson": families.poisson,
    "negative_binomial": families.negative_binomial,
}
_MOST_STEPS = 100
_MOST_HALVINGS = 25
_LONGEST_STEP = 8.0
_TOLERANCE = 1e-11
"""On twice the gain in log-likelihood that a step promises."""
_NO_INFORMATION = 1e-9
_NO_EXCESS = 1e-5
"""A negative binomial whose variance exceeds its mean by less than this share is a Poisson."""
_POISSON_LIMIT = -40.0


class Curvature:
    """Weighted least squares on `design` (fits, terms, rows) and the absorbed groups."""

    def __init__(self, design: Floats, weight: Floats, absorbed: Groups) -> None:
        self._design, self._absorbed = design, absorbed
        self._weight = np.maximum(weight, 1e-100)
        self._totals = absorbed.sums(self._weight)
        weighted = design * self._weight[:, None]
        sums = absorbed.sums(weighted)
        self._means = sums / self._totals[:, None]
        gram = weighted @ design.mT - sums @ self._means.mT
        # Redundant terms are rows of zeros, and perfectly predicted rows have no weight.
        ridge = 1e-12 * self._weight.max(axis=1)
        self._gram = gram + ridge[:, None, None] * np.eye(design.shape[1])

    def step(self, score: Floats) -> tuple[Floats, Floats]:
        """Newton's change of the linear predictor for these scores, and of the coefficients."""
        by_group = self._absorbed.sums(score)
        gradient = self._design @ score[..., None] - self._means @ by_group[..., None]
        change = np.linalg.solve(self._gram, gradient).mT
        levels = by_group / self._totals - (change @ self._means)[:, 0]
        return (change @ self._design)[:, 0] + self._absorbed.to_rows(levels), change[:, 0]

    def last_coefficient(self) -> tuple[Floats, Floats]:
        """How it moves with each row's score, and its variance."""
        last = np.zeros((*self._gram.shape[:2], 1))
        last[:, -1] = 1
        row = np.linalg.solve(self._gram, last).mT
        levels = self._absorbed.to_rows((row @ self._means)[:, 0])
        return (row @ self._design)[:, 0] - levels, row[:, 0, -1]

    def orthonormal(self) -> Floats:
        """A basis for the design within groups, with rows scaled by the root of their weight."""
        within = self._design - self._absorbed.to_rows(self._means)
        within *= np.sqrt(self._weight)[:, None]
        return np.asarray(np.linalg.inv(np.linalg.cholesky(self._gram)) @ within)


@dataclass(frozen=True)
class Maximum:
    coefficients: Floats
    slopes: Slopes
    dispersed: Bools
    """Whether a dispersion was estimated, and lies above the Poisson limit."""
    converged: Bools


@dataclass(frozen=True)
class Uncertainty:
    """Of the last coefficient."""

    variance: Floats
    influence: Floats
    """(fits, rows): the terms of the sandwich."""
    shares: Floats
    """(fits, rows): each row's share of the information."""
    separated: Bools
    """Whether the coefficient runs off to infinity."""


def maximise(design: Floats, outcome: Floats, family: str, absorbed: Groups) -> Maximum:
    """The outcome must vary. Each term of `design` has length 1 or 0."""
    if family == "logistic" and absorbed.are_small:
        likelihood = conditional_logistic(outcome, absorbed)
    else:
        likelihood = _LIKELIHOODS[family](outcome)
    fits, mean = len(design), outcome.mean()
    start = np.log(mean / (1 - mean) if family == "logistic" else mean)
    predictor = np.full((fits, len(outcome)), start)
    coefficients = np.zeros(design.shape[:2])
    # From above: the Poisson limit can be a local maximum when one count is huge.
    guess = np.log(np.clip((outcome.var() - mean) / mean**2, 0.1 / mean, 2 + 1 / mean))
    log_dispersion = np.full(fits, guess if family == "negative_binomial" else _POISSON_LIMIT)
    converged = np.zeros(fits, dtype=bool)
    active = np.arange(fits)
    slopes = likelihood(predictor, log_dispersion)
    for _ in range(_MOST_STEPS):
        curvature = Curvature(design, slopes.weight, absorbed)
        free = log_dispersion[active] > _POISSON_LIMIT
        move, change, spread, gain = _direction(curvature, slopes, free)
        done = gain < _TOLERANCE * np.maximum(slopes.weight.max(axis=1), 1)
        length = _LONGEST_STEP / np.maximum(np.abs(move).max(axis=1), _LONGEST_STEP)
        floor = slopes.log_likelihood - 1e-10 * (np.abs(slopes.log_likelihood) + outcome.sum())
        for _ in range(_MOST_HALVINGS):
            trial = predictor[active] + length[:, None] * move
            dispersion = log_dispersion[active] + length * spread
            dispersion[dispersion < np.log(_NO_EXCESS / outcome.max())] = _POISSON_LIMIT
            with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
                slopes = likelihood(trial, dispersion)
            worse = ~(slopes.log_likelihood >= floor)
            if not worse.any():
                break
            length[worse] /= 2
        moved = active[~worse]
        predictor[moved], log_dispersion[moved] = trial[~worse], dispersion[~worse]
        coefficients[moved] += (length[:, None] * change)[~worse]
        converged[active[done]] = True
        going = ~(done | worse)
        if not going.any():
            break
        if not going.all():
            active, design = active[going], design[going]
            slopes = type(slopes)(*(getattr(slopes, each.name)[going] for each in fields(slopes)))
    with np.errstate(over="ignore"):
        slopes = likelihood(predictor, log_dispersion)
    return Maximum(coefficients, slopes, log_dispersion > _POISSON_LIMIT, converged)


def uncertainty(design: Floats, found: Maximum, absorbed: Groups) -> Uncertainty:
    """From the observed information, with the dispersion as one more parameter."""
    slopes = found.slopes
    curvature = Curvature(design, slopes.weight, absorbed)
    response, variance = curvature.last_coefficient()
    separated = variance * _NO_INFORMATION * np.maximum(slopes.weight.max(axis=1), 1) > 1
    influence, shares = response * slopes.score, response**2 * slopes.weight / variance[:, None]
    if isinstance(slopes, DispersedSlopes):
        drift, _ = curvature.step(slopes.cross_weight)
        information = slopes.dispersion_weight - dots(slopes.cross_weight, drift)
        information = np.where(found.dispersed & (information > 0), information, np.inf)
        pull = -dots(response, slopes.cross_weight)
        influence += (pull / information)[:, None] * (
            slopes.dispersion_score - drift * slopes.score
        )
        variance = variance + pull**2 / information
    return Uncertainty(variance, influence, shares, separated)


def _direction(
    curvature: Curvature, slopes: Slopes, free: Bools
) -> tuple[Floats, Floats, Floats, Floats]:
    """The step in the predictor, the coefficients and the log dispersion, and its promised gain."""
    move, change = curvature.step(slopes.score)
    gain = dots(move, slopes.score)
    if not isinstance(slopes, DispersedSlopes):
        return move, change, np.zeros(len(move)), gain
    drift, drift_change = curvature.step(slopes.cross_weight)
    slope = slopes.dispersion_score.sum(axis=1) - dots(slopes.cross_weight, move)
    information = slopes.dispersion_weight - dots(slopes.cross_weight, drift)
    # Where the profile is flat or convex, this moves uphill by 1.
    spread = free * slope / np.maximum(information, np.abs(slope) + 1e-300)
    along = spread[:, None]
    return move - along * drift, change - along * drift_change, spread, gain + spread * slope
