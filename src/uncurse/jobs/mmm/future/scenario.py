"""What is known of the periods to come, and the market that follows from it."""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.findings import Caveat
from uncurse.jobs.mmm.future.periods import with_calendar
from uncurse.jobs.mmm.study import Study
from uncurse.media.planning.future import (
    Future,
    as_last_year,
    drivers_of,
    trading_regions,
    usual_yields,
    with_drivers,
)
from uncurse.stats.arrays import Floats

AS_LAST_YEAR = "as last year"


@dataclass(frozen=True)
class Scenario:
    """Arrays run regions, planned periods, then channels or terms. NaN is whatever is not given."""

    name: str
    skipped: int
    """How many periods lie between the fitted ones and the first planned one."""
    spend: Floats
    exposure: Floats
    prices: Floats
    """What a unit of exposure costs, against last year."""
    drivers: Floats
    """The terms of the controls, and then of the candidates."""
    caveats: tuple[Caveat, ...] = ()

    @classmethod
    def blank(cls, study: Study, periods: int, name: str = AS_LAST_YEAR) -> "Scenario":
        regions, _, channels = study.market.spend.shape
        spend, exposure, prices = np.full((3, regions, periods, channels), np.nan)
        drivers = np.full((regions, periods, len(driver_terms(study))), np.nan)
        return cls(name, 0, spend, exposure, prices, drivers)

    @property
    def periods(self) -> slice:
        """Counted from the first period that was not fitted."""
        return slice(self.skipped, self.skipped + self.spend.shape[1])


def driver_terms(study: Study) -> list[str]:
    return [*study.control_terms, *study.candidate_terms]


def without_guesses(study: Study, scenarios: list[Scenario]) -> list[Scenario]:
    """A driver that every scenario has left as the template had it is still not known."""
    past, own = study.market, scenarios[0].periods
    usual = as_last_year(past, drivers_of(past), own.stop)[:, own]
    alike = [
        np.isclose(s.drivers, usual, rtol=1e-6, atol=0) | np.isnan(s.drivers) for s in scenarios
    ]
    untouched = np.all(alike, axis=(0, 1, 2))
    return [replace(s, drivers=np.where(untouched, np.nan, s.drivers)) for s in scenarios]


def scenario_market(study: Study, scenario: Scenario) -> Future:
    """Every future market is built here. Whatever is not given continues as last year.

    Exposure is spend times last year's exposure per unit of spend, over the price index. Where a
    scenario gives the exposure too, the two set the price.
    """
    past, own = study.market, scenario.periods
    origin, ahead = len(study.dates), own.stop + past.max_lag
    trading, paid = trading_regions(past), past.spend.any(axis=(0, 1))

    def given(values: Floats) -> Floats:
        margins = [(0, 0), (own.start, past.max_lag), (0, 0)]
        return np.pad(values, margins, constant_values=np.nan)

    def filled(values: Floats, otherwise: Floats) -> Floats:
        return np.where(np.isnan(values), otherwise, values)

    spend, exposure, drivers = map(given, (scenario.spend, scenario.exposure, scenario.drivers))
    yields = as_last_year(past, usual_yields(past), ahead) / np.nan_to_num(
        given(scenario.prices), nan=1.0
    )
    spend = filled(spend, exposure / np.where(yields > 0, yields, np.nan))
    spend = filled(spend, as_last_year(past, past.spend, ahead)) * trading[:, None, None]
    usual = np.where(paid, spend * yields, as_last_year(past, past.observed_exposure, ahead))
    exposure = filled(exposure, usual) * trading[:, None, None]
    np.divide(exposure, spend, out=yields, where=spend > 0)

    usual = as_last_year(past, drivers_of(past), ahead)
    market = replace(
        with_calendar(study, ahead),
        outcome=np.pad(past.outcome, [(0, 0), (0, ahead)], constant_values=np.nan),
        exposure=np.concatenate([past.exposure, exposure], axis=1),
        spend=np.concatenate([past.spend, spend], axis=1),
    )
    return Future(
        with_drivers(market, np.concatenate([drivers_of(past), filled(drivers, usual)], axis=1)),
        origin,
        slice(origin + own.start, origin + own.stop),
        yields[:, own],
        np.isnan(drivers),
        trading,
    )
