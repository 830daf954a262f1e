"""Controls and candidates in their own units."""

import numpy as np

from uncurse.media.data import Market
from uncurse.media.fitted import FittedModel
from uncurse.media.planning.future import drivers_of, with_drivers
from uncurse.stats.arrays import Floats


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
