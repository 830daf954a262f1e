"""Public holidays, by the period that they fall in."""

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError
from uncurse.stats.arrays import Floats


def period_bounds(dates: NDArray[np.datetime64], step: str) -> NDArray[np.datetime64]:
    """The first day of each period, and the day after the last. A week starts on its date."""
    if step == "month":
        months = dates.astype("datetime64[M]")
        return np.append(months, months[-1] + 1).astype("datetime64[D]")
    return np.append(dates, dates[-1] + np.timedelta64(7 if step == "week" else 1, "D"))


def holiday_counts(country: str | None, dates: NDArray[np.datetime64], step: str) -> Floats:
    """(periods, holidays), 0 or 1. Holidays that always share a period count once."""
    if country is None:
        return np.zeros((len(dates), 0))
    import holidays

    bounds = period_bounds(dates, step)
    years = range(bounds[0].item().year, bounds[-1].item().year + 1)
    code, _, subdivision = country.upper().partition("-")
    try:
        calendar = holidays.country_holidays(code, subdivision or None, years, observed=False)
    except NotImplementedError as error:
        raise InputError(
            f"`country`: {error}. Give an ISO code such as US or DE, or with a region, CA-QC."
        ) from None
    marks: dict[str, Floats] = {}
    for day in calendar:
        period = int(np.searchsorted(bounds, np.datetime64(day), side="right")) - 1
        for name in calendar.get_list(day) if 0 <= period < len(dates) else ():
            marks.setdefault(name, np.zeros(len(dates)))[period] = 1.0
    return np.unique(np.array([*marks.values()]).reshape(-1, len(dates)), axis=0).T
