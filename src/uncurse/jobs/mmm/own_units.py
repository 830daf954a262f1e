"""Controls in their own units: per unit, as elasticities, and promotions' ROIs."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from uncurse.errors import InputError, suggestion
from uncurse.jobs.mmm.future.columns import source_columns
from uncurse.jobs.mmm.future.periods import bounds_of
from uncurse.jobs.mmm.future.scenario import driver_terms
from uncurse.jobs.mmm.study import Study
from uncurse.media.fitted import FittedModel
from uncurse.media.planning.drivers import driver_effects
from uncurse.media.planning.future import drivers_of
from uncurse.media.terms.shapes import standardised
from uncurse.stats.intervals import interval
from uncurse.tables import Table
from uncurse.tables.naming import mentions
from uncurse.tables.text import folded


def own_units(
    study: Study, fitted: FittedModel, costs: Mapping[str, float], level: float
) -> pd.DataFrame:
    """A row for each term, and one for each promotion that has several, over the reported periods.

    An elasticity is the sum of slope x value over the sum of the outcome. A promotion's effect is
    that same sum: what would be lost with its column at 0.
    """
    market, terms = study.market, driver_terms(study)
    counted, drivers = (
        (market.observed & market.window)[..., None],
        np.nan_to_num(drivers_of(market)),
    )
    varies = np.where(standardised(drivers, market).any(axis=(0, 1)), 1.0, np.nan)
    per_unit, whole = (
        driver_effects(fitted, market, counted * amounts) * varies
        for amounts in (np.ones_like(drivers), drivers)
    )
    values, outcome = drivers[counted[..., 0]], market.outcome[counted[..., 0]].sum()
    logged = np.array([mentions("log|ln", name) for name in terms], np.bool_)
    proportional = (logged | (values > 0).all(axis=0)) & (not market.signed)
    elasticity = np.where(proportional, np.where(logged, per_unit, whole) / outcome, np.nan)
    frame = pd.DataFrame(
        {
            "mean": values.mean(axis=0),
            **interval(per_unit / counted.any(axis=0).sum(), level),
            **interval(elasticity, level, "elasticity"),
        },
        index=pd.Index(terms, dtype="str"),
    )
    sources = np.array(source_columns(study))
    promotions = {
        name: {
            "cost": cost,
            **interval(
                effect := whole[:, (sources == name) | (frame.index == name)].sum(1),
                level,
                "effect",
            ),
            **interval(effect / cost, level, "roi"),
        }
        for name, cost in costs.items()
    }
    priced = pd.DataFrame.from_dict(promotions, "index", np.float64)
    return pd.concat([frame, priced], axis=1) if promotions else frame


def promotion_costs(
    study: Study,
    promotions: Sequence[str] | Mapping[str, float | str],
    table: Table | None,
    date: str,
) -> dict[str, float]:
    """Each one's cost over the reported periods: a number, or the sum of a column of `table`."""
    known = {folded(name): name for name in (*source_columns(study), *driver_terms(study))}
    pairs = (
        promotions.items()
        if isinstance(promotions, Mapping)
        else (item.rpartition("=")[::2] if "=" in item else (item, item) for item in promotions)
    )
    costs = {}
    for name, stated in pairs:
        if folded(name) not in known:
            raise InputError(
                f"`promotions` names '{name}', which is no control or candidate. "
                + suggestion(name, known.values())
            )
        try:
            cost = float(stated)
        except ValueError:
            cost = _column_total(study, table, date, str(stated))
        if not 0 < cost < np.inf:
            raise InputError(
                f"`promotions`: the cost of '{name}' in the reported periods is {cost:,g}. An ROI "
                "needs one above 0."
            )
        costs[known[folded(name)]] = cost
    return costs


def _column_total(study: Study, table: Table | None, date: str, column: str) -> float:
    if table is None:
        raise InputError(
            f"`promotions`: this result keeps no column '{column}'. Give the total cost."
        )
    market, costs = study.market, table.numbers(table.column(column), missing="keep", low=0)
    days = table.dates(date, missing="keep", series=True)
    period = np.searchsorted(bounds_of(study, 0), days, side="right") - 1
    counted = np.isin(period, np.flatnonzero(market.window & market.observed.any(axis=0)))
    return float(np.nansum(costs[counted]))
