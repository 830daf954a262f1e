"""The periods that follow the fitted ones."""

from dataclasses import replace

import numpy as np

from uncurse.errors import InputError
from uncurse.jobs.mmm.calendar import holiday_columns
from uncurse.jobs.mmm.study import Study
from uncurse.media.data import DAILY_STEPS, Market
from uncurse.media.planning.future import a_year_before, periods_in_a_year
from uncurse.tables.dates import Days
from uncurse.tables.steps import Rhythm, fiscal_step, period_bounds, rhythm_of

_MOST_YEARS = 3


def a_quarter(market: Market) -> int:
    return max(round(periods_in_a_year(market) / 4), 1)


def furthest(market: Market) -> int:
    """How many periods ahead a scenario may reach."""
    return round(_MOST_YEARS * market.per_year)


def checked_horizon(market: Market, horizon: int | None) -> int:
    if horizon is not None and horizon > furthest(market):
        raise InputError(
            f"A `horizon` of {horizon:,} {market.step}s is over the limit of {_MOST_YEARS} years, "
            f"which is {furthest(market):,} {market.step}s."
        )
    return horizon or a_quarter(market)


def coming_dates(study: Study, ahead: int) -> Days:
    """As the fitted table would write them."""
    dates = study.dates
    if fiscal_step(dates):
        lengths = np.diff(dates).astype(np.int64)
        year = periods_in_a_year(study.market)
        cycle = lengths[-(year if len(lengths) >= year else 3) :]
        # The week that a fiscal year gains now and then does not come again in the next.
        cycle = cycle.clip(max=35 if study.market.step == "month" else lengths.min())
        return np.asarray(dates[-1] + np.resize(cycle, ahead).cumsum())
    rhythm = rhythm_of(dates) or Rhythm("day", int((dates[-1] - dates[-2]).astype(np.int64)))
    return rhythm.day(rhythm.count(dates[-1:]) + np.arange(1, ahead + 1))


def bounds_of(study: Study, ahead: int) -> Days:
    """The first day of each fitted and coming period, and the day after the last."""
    market, dates = study.market, np.r_[study.dates, coming_dates(study, ahead)]
    ending = market.starts is not None and market.starts[-1] < study.dates[-1].astype(np.int64)
    return period_bounds(dates, market.step, bool(ending) and market.step not in DAILY_STEPS)


def with_calendar(study: Study, ahead: int) -> Market:
    """The market with `ahead` more periods in its calendar, and none yet in its other arrays."""
    market, origin, bounds = study.market, len(study.dates), bounds_of(study, ahead)
    days = np.diff(bounds).astype(np.float64)
    holidays = market.holidays[a_year_before(market, ahead)]
    if study.holiday_names:
        named = holiday_columns(study.country, study.holiday_names, bounds[:-1], market.step)
        holidays = named[origin:]
    starts, lengths = bounds[origin:-1].astype(np.int64), days[origin:] / days[:origin].mean()
    return replace(
        market,
        holidays=np.vstack([market.holidays, holidays]),
        window=np.pad(market.window, (0, ahead)),
        starts=None if market.starts is None else np.r_[market.starts, starts],
        lengths=None if market.lengths is None else np.r_[market.lengths, lengths],
    )
