"""Where each row of a scenario's table falls among the regions and the periods to come."""

from dataclasses import dataclass

import numpy as np

from uncurse.errors import InputError, listing, plural, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.mmm.future.periods import bounds_of, coming_dates, furthest
from uncurse.jobs.mmm.study import Study
from uncurse.media.data import DAILY_STEPS
from uncurse.media.planning.future import trading_regions
from uncurse.stats.arrays import Floats, Ints
from uncurse.tables import Table
from uncurse.tables.dates import Days
from uncurse.tables.text import folded


@dataclass(frozen=True)
class Rows:
    table: Table
    """Without the rows of fitted periods."""
    region: Ints | None
    """None if the table names no regions."""
    period: Ints
    """From the first planned one."""
    skipped: int
    caveats: list[Caveat]
    regions: int

    @property
    def periods(self) -> int:
        return int(self.period.max()) + 1

    def total(self, values: Floats, absent: float = np.nan) -> Floats:
        """(regions or 1, periods). A region that has no row at all is not given."""
        count = self._sums(np.ones(len(values)))
        filled = np.where(count > 0, self._sums(values), absent)
        return np.where(count.any(axis=1, keepdims=True), filled, np.nan)

    def mean(self, values: Floats) -> Floats:
        count = self._sums(1.0 * ~np.isnan(values))
        return np.asarray(self._sums(np.nan_to_num(values)) / np.where(count > 0, count, np.nan))

    def _sums(self, values: Floats) -> Floats:
        region, regions = (0, 1) if self.region is None else (self.region, self.regions)
        sums = np.bincount(region * self.periods + self.period, values, regions * self.periods)
        return np.asarray(sums, np.float64).reshape(regions, -1)


def placed(table: Table, date: str, geo: str | None, study: Study, missing: str) -> Rows:
    """A row is a period, dated as the fitted ones were, or one day of a period that is whole."""
    step, ahead = study.market.step, furthest(study.market)
    bounds, dates = bounds_of(study, ahead)[len(study.dates) :], coming_dates(study, ahead)
    days, caveats = table.dates(date, series=True), []
    if not (later := days >= bounds[0]).any():
        raise InputError(
            f"{table.place(date)} has no {step} after the fitted ones, which end on "
            f"{study.dates[-1]}. The next is {dates[0]}."
        )
    if not later.all():
        message = f"{table.name}: left out {plural(int((~later).sum()), 'row')} of fitted periods."
        caveats.append(Caveat("fitted_rows", message))
    table, days = table.take(later), days[later]
    period = np.searchsorted(bounds, days, side="right") - 1
    if period.max() >= ahead:
        raise InputError(
            f"{table.place(date, int(period.argmax()))}: {days.max()} is over the limit of "
            f"{ahead:,} {step}s after the fitted ones. The last may be {dates[-1]}."
        )
    region = np.zeros(len(days), np.int64) if geo is None else _regions(table, geo, study)
    _refuse_repeats(table, date, days, region)
    _refuse_other_dates(table, date, days, region * ahead + period, study, bounds)
    first, last = int(period.min()), int(period.max())
    present = np.zeros((len(study.regions), last + 1), np.bool_)
    present[region, period] = True
    holes = np.argwhere(present.any(axis=1, keepdims=True) & ~present[:, first:])
    if len(holes) and missing == "refuse":
        where = f" in {study.regions[holes[0, 0]]}" if geo else ""
        raise InputError(
            f"{table.name} has no row for {listing(np.unique(dates[first + holes[:, 1]]), 3)}"
            f"{where}. It needs one for each {step}; or set `missing` to zero or last_year."
        )
    if geo and (lacking := trading_regions(study.market) & ~present.any(axis=1)).any():
        names = listing(np.array(study.regions)[lacking])
        caveats.append(Caveat("as_last_year", f"{table.name}: as last year in {names}."))
    return Rows(table, region if geo else None, period - first, first, caveats, len(study.regions))


def _regions(table: Table, geo: str, study: Study) -> Ints:
    names, codes = table.categories(geo, missing="refuse")
    places = {folded(name): g for g, name in enumerate(study.regions)}
    for code, name in enumerate(names):
        if folded(name) not in places:
            raise InputError(
                f"{table.place(geo, int(np.argmax(codes == code)))}: the model has no region "
                f"'{name}'. {suggestion(name, study.regions)}"
            )
    return np.asarray(np.array([places[folded(name)] for name in names])[codes])


def _refuse_repeats(table: Table, date: str, days: Days, region: Ints) -> None:
    keys = np.c_[region, days.astype(np.int64)]
    _, firsts, slot = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    for row in np.flatnonzero(firsts[slot] != np.arange(len(days)))[:1].tolist():
        raise InputError(
            f"{table.place(date, row)}: {days[row]} appears again, after row "
            f"{table.row_name(firsts[slot[row]])}. Give each date one row, with a column for each "
            "channel; several scenarios in one table need a column `scenario`."
        )


def _refuse_other_dates(
    table: Table, date: str, days: Days, cell: Ints, study: Study, bounds: Days
) -> None:
    step, period = study.market.step, cell % (len(bounds) - 1)
    due, rows = coming_dates(study, len(bounds) - 1)[period], np.bincount(cell)[cell]
    lengths = np.diff(bounds).astype(np.int64)[period]
    if rows.max() > 1 and step not in DAILY_STEPS:
        wrong, cure = rows != lengths, f"Give one row for each {step}, or one for each of its days."
    else:
        # Any day of a calendar month names it. Another day of a week may mean the week before.
        monthly = (bounds == bounds.astype("datetime64[M]")).all()
        wrong, cure = (days != due) & ~monthly, f"Date each {step} as the fitted table did."
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.place(date, row)}: {days[row]} falls within the {step} dated {due[row]}. "
            + cure
        )
