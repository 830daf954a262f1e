"""The columns of a scenario's table, and a market written out as one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.mmm.future.periods import coming_dates
from uncurse.jobs.mmm.future.scenario import driver_terms
from uncurse.jobs.mmm.study import Study
from uncurse.media.planning.future import (
    Future,
    as_last_year,
    drivers_of,
    usual_yields,
)
from uncurse.stats.arrays import Bools, Floats
from uncurse.tables.text import folded

SCENARIO = "scenario"


@dataclass(frozen=True)
class Columns:
    """What the fitted table called things."""

    study: Study
    date: str
    geo: str | None
    national: Bools
    """(channels,): whether a channel's column holds the total of all regions."""
    unused: tuple[str, ...]
    """Those that a scenario may hold, though it does not need them."""

    @classmethod
    def of(cls, found: Findings, study: Study) -> "Columns":
        options, fitted = found.options, found.frames.get("data", pd.DataFrame()).columns
        date = fitted[0] if len(fitted) else options.get("date") or "date"
        geo = fitted[1] if len(fitted) and options.get("geo") else options.get("geo")
        unused = [options.get(name) for name in ("outcome", "population", "value")]
        market, national = study.market, np.zeros(len(study.channels), np.bool_)
        if options.get("national") and market.population is not None:
            # Such spend was shared out by population, which shows whatever pattern named it.
            per_head = np.where(market.observed[..., None], market.spend, np.nan)
            per_head /= market.population[:, None, None]
            ends = np.fmax.reduce(per_head), np.fmin.reduce(per_head)
            national[:] = np.isclose(*ends, equal_nan=True).all(0) & market.spend.any(axis=(0, 1))
        return cls(study, date, geo, national, ("name", *(n for n in unused if isinstance(n, str))))

    @property
    def paid(self) -> Bools:
        return np.asarray(self.study.market.spend.any(axis=(0, 1)))

    @property
    def spend(self) -> dict[str, int]:
        return {name: c for c, name in enumerate(self.study.channels) if self.paid[c]}

    @property
    def exposure(self) -> dict[str, int]:
        return {name: c for c, name in enumerate(self.study.drivers) if name not in self.spend}

    @property
    def prices(self) -> dict[str, int]:
        return {f"{name}_price_index": c for name, c in self.spend.items()}

    @property
    def drivers(self) -> dict[str, int]:
        return {name: k for k, name in enumerate(driver_terms(self.study))}

    @property
    def categories(self) -> dict[str, dict[str, int]]:
        return categories_of(self.study)

    def table(self, future: Future, spend: Floats | None = None) -> pd.DataFrame:
        """The planned periods, as a table that reads back as the same scenario. Paid exposure is
        left to the price index, so that it follows when spend is edited."""
        study, past, planned = self.study, self.study.market, future.planned
        ahead = slice(planned.start - future.origin, planned.stop - future.origin)
        spend = future.spend if spend is None else spend
        spend = np.where(self.national, spend.sum(axis=0), spend)
        exposure = future.market.exposure[:, past.max_lag :][:, planned]
        exposure = np.where(self.national, exposure.sum(axis=0), exposure)
        usual = as_last_year(past, usual_yields(past), ahead.stop)[:, ahead]
        prices = np.divide(usual, future.yields, out=np.ones_like(usual), where=future.yields > 0)
        drivers = drivers_of(future.market)[:, planned]

        grids: dict[str, Any] = {self.date: coming_dates(study, ahead.stop)[ahead].astype(str)}
        grids |= {self.geo: np.array(study.regions)[:, None]} if self.geo else {}
        grids |= {name: spend[..., c] for name, c in self.spend.items()}
        grids |= {n: exposure[..., c] for n, c in self.exposure.items() if not self.paid[c]}
        grids |= {name: drivers[..., k] for name, k in self.drivers.items()}
        for column, terms in self.categories.items():
            shares = drivers[..., [*terms.values()]]
            if column in study.levels and np.isin(shares, (0, 1)).all():
                codes = (shares @ np.arange(1, len(terms) + 1)).astype(np.int64)
                grids = {
                    n: v for n, v in grids.items() if self.drivers.get(n) not in terms.values()
                }
                grids[column] = np.array(study.levels[column])[codes]
        grids |= {name: prices[..., c].round(9) for name, c in self.prices.items()}
        shape = spend.shape[:2]
        rows = {n: np.broadcast_to(v, shape)[future.trading].ravel() for n, v in grids.items()}
        return pd.DataFrame(rows)


def source_columns(study: Study) -> list[str]:
    """The table's column behind each term of the controls and candidates."""
    owners = {k: column for column, own in categories_of(study).items() for k in own.values()}
    return [owners.get(k, term) for k, term in enumerate(driver_terms(study))]


def categories_of(study: Study) -> dict[str, dict[str, int]]:
    """For each column of categories, the term of each folded label but the reference."""
    found: dict[str, dict[str, int]] = {}
    for k, term in enumerate(driver_terms(study)):
        # Results of early releases kept no list of levels, only terms such as `event=sale`.
        owners = [
            name for name in study.levels or term.split("=")[:1] if term.startswith(f"{name}=")
        ]
        if owners:
            label = term.removeprefix(f"{owners[-1]}=")
            found.setdefault(owners[-1], {})[folded("" if label == "(empty)" else label)] = k
    return found
