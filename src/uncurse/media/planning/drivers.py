"""Controls and candidates in their own units."""

from dataclasses import replace

import numpy as np

from uncurse.media.data import Market
from uncurse.media.fitted import FittedModel
from uncurse.media.planning.future import (
    a_year_before,
    drivers_of,
    nearest_recorded,
    periods_in_a_year,
    with_drivers,
)
from uncurse.stats.arrays import Floats

_SHRINKING_STEPS = 50


def driver_effects(fitted: FittedModel, market: Market, amounts: Floats) -> Floats:
    """(draws, terms): the outcome that `amounts` (regions, periods, terms) more of each would add.

    The model is linear in them, with slopes that differ by region and grow with the business.
    """
    columns, owners = _unit_columns(fitted, market)
    sums = (columns * (amounts @ owners.T)).sum(axis=1)
    effects = fitted.coefficients * sums.sum(axis=0)
    if fitted.departures.size:
        effects += np.einsum("dgj,gj->dj", fitted.departures, sums)
    return np.asarray(effects @ owners)


def mean_slopes(fitted: FittedModel, market: Market) -> Floats:
    """(regions, periods, terms): the outcome expected from one more unit of each."""
    columns, owners = _unit_columns(fitted, market)
    departures = fitted.departures.mean(axis=0)[:, None] if fitted.departures.size else 0.0
    return np.asarray(columns * (fitted.coefficients.mean(axis=0) + departures) @ owners)


def chance_part(fitted: FittedModel, market: Market) -> Floats:
    """(regions, periods): the part of the controls' fitted effect that is probably chance.

    The fit leaves their slopes unshrunk, to keep confounders from media. Slow controls can then
    draw a trend which the fitted trend cancels, and the two part ways in a forecast. After the
    fitted periods the part goes on as last year, moved by the last quarter's change on the year
    before. So it is the same in all scenarios, whose differences keep the fit's slopes.
    """
    design, origin = fitted.design, fitted.design.periods
    own, past = np.array(design.parts) == "controls", market.until(origin)
    excess = np.zeros((1, len(own)))
    if own.any() and len(fitted) > 1:
        excess[0, own] = _excess(fitted.coefficients[:, own])
    alone = replace(fitted, coefficients=excess, departures=np.empty((1, 0, len(own))))
    part = alone.baseline(past, True, own)[0] / past.spans
    part = np.take_along_axis(part, nearest_recorded(past), axis=1)
    year = periods_in_a_year(past)
    changes = (part[:, year:] - part[:, :-year])[:, -max(year // 4, 1) :]
    onward = part[:, a_year_before(past, len(market.years) - origin)]
    onward += changes.sum(axis=1, keepdims=True) / max(changes.shape[1], 1)
    return np.asarray(np.hstack([part, onward]) * market.spans)


def _excess(slopes: Floats) -> Floats:
    """(terms,): the mean m of the draws `slopes`, less its posterior mean under a prior N(0, T).

    With their covariance S, that is T (S + T)^-1 m. The diagonal T maximises the likelihood of m,
    by EM (automatic relevance determination: Tipping 2001, Sparse Bayesian learning).
    """
    mean, covariance = slopes.mean(axis=0), np.atleast_2d(np.cov(slopes.T))
    priors, shrunk = mean**2 + covariance.diagonal(), mean
    for _ in range(_SHRINKING_STEPS):
        gain = priors[:, None] * np.linalg.inv(covariance + np.diag(priors + 1e-12))
        shrunk = gain @ mean
        priors = shrunk**2 + priors * (1 - gain.diagonal())
    return np.asarray(mean - shrunk)


def _unit_columns(fitted: FittedModel, market: Market) -> tuple[Floats, Floats]:
    """(regions, periods, columns): what one more unit of its term adds to each column of the
    design, in the outcome's units; and (columns, terms): whose each column is."""
    design, drivers = fitted.design, np.nan_to_num(drivers_of(market))
    owners = np.hstack(
        [
            fitted.input_columns(source)[:, None] == np.arange(getattr(market, source).shape[2])
            for source in ("controls", "candidates")
        ]
    )
    # A step of one would be lost in the rounding of a control that is in the billions.
    step = np.abs(drivers).max(axis=(0, 1)) + 1.0
    before, after = (design.columns(with_drivers(market, drivers + each)) for each in (0.0, step))
    unit = design.levels[:, None] * market.spans * design.present(market)
    return (after - before) * (owners @ (1 / step)) * unit[..., None], owners.astype(np.float64)
