"""Public holidays, by the period that they fall in."""

from collections.abc import Sequence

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


def holidays_within(country: str | None, dates: NDArray[np.datetime64], step: str) -> list[str]:
    """The holidays' names. Those that always share a period count once."""
    marks = _marks(country, dates, step)
    names, columns = list(marks), np.array([*marks.values()]).reshape(-1, len(dates))
    return [names[first] for first in np.unique(columns, axis=0, return_index=True)[1]]


def holiday_columns(
    country: str | None, names: Sequence[str], dates: NDArray[np.datetime64], step: str
) -> Floats:
    """(periods, names): where each fitted holiday falls in any run of periods, future ones too."""
    marks, never = _marks(country, dates, step), np.zeros(len(dates))
    return np.array([marks.get(name, never) for name in names]).reshape(-1, len(dates)).T


def _marks(country: str | None, dates: NDArray[np.datetime64], step: str) -> dict[str, Floats]:
    if country is None:
        return {}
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
    return marks
