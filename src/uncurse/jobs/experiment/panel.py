"""A table by date and region, as arrays of regions by periods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uncurse.errors import InputError, check_limit, listing, plural, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.experiment.calendar import Calendar, read_calendar
from uncurse.jobs.experiment.options import Regional
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.stats.codes import first_repeat
from uncurse.stats.geo.screening import could_be_zero, is_sum_of_others, wild_cell
from uncurse.tables import Table
from uncurse.tables.text import folded

MOST_REGIONS, MOST_PERIODS = 1000, 5000


@dataclass(frozen=True, eq=False)
class Panel:
    table: Table
    date: str
    geo: str
    column: str
    """The outcome's."""
    calendar: Calendar
    regions: list[str]
    rows: Ints
    """(regions, periods): each cell's row in the table, or -1."""
    outcome: Floats
    """(regions, periods), NaN where it is not known."""
    market: Floats
    """(periods,): the size of the outcome in all regions, those left out included."""
    spend: Floats | None = None
    notes: tuple[Caveat, ...] = ()

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        settled = any(note.code == "total_left_out" for note in self.notes)
        read = (c for c in self.table.caveats if not (settled and c.code == "total_as_data"))
        return (*self.notes, *read)

    def named(self, names: Sequence[str], option: str) -> Bools:
        """The regions that an option lists."""
        found = np.zeros(len(self.regions), bool)
        for name in names:
            found[self._place(name, option)] = True
        return found

    def names(self, chosen: Bools | Ints) -> list[str]:
        return [self.regions[place] for place in np.arange(len(self.regions))[chosen]]

    def share_of(self, chosen: Bools | Ints, until: int) -> float:
        """Some regions' part of the market, in the year before a period."""
        periods = slice(max(until - max(round(self.calendar.year), 10), 0), until)
        return float(np.abs(self.outcome[chosen, periods]).sum() / self.market[periods].sum())

    def cell(self, region: int, period: int) -> str:
        """The place of an outcome, to start a message with."""
        row = self.rows[region, period]
        place = self.table.place(self.column, None if row < 0 else row)
        return f"{place} ({self.regions[region]}, {self.calendar.labels[period]})"

    def only(self, regions: Bools, periods: slice = slice(None)) -> "Panel":
        return replace(
            self,
            calendar=replace(self.calendar, labels=self.calendar.labels[periods]),
            regions=self.names(regions),
            rows=self.rows[regions, periods],
            outcome=self.outcome[regions, periods],
            spend=None if self.spend is None else self.spend[regions, periods],
            market=self.market[periods],
        )

    def _place(self, name: str, option: str) -> int:
        found = name if name in self.regions else None
        found = found or next((r for r in self.regions if folded(r) == folded(name)), None)
        if found is None and name.strip().isdecimal():
            # A spreadsheet drops the zeros that lead a code.
            codes = (r for r in self.regions if r.isdecimal() and int(r) == int(name))
            found = next(codes, None)
        if found is None:
            raise InputError(
                f"`{option}` names {name!r}, which is no region in {self.table.place(self.geo)}. "
                + suggestion(name, self.regions)
            )
        return self.regions.index(found)


def read_panel(table: Table, options: Regional, spend: str | None, kept: Sequence[str]) -> Panel:
    """The regions that are not excluded. Those in `kept` may not be."""
    if options.outcome is None:
        raise InputError(
            f"Name the column that the test should move: `outcome`.\n{table.overview()}"
        )
    column = table.column(options.outcome)
    date = _sole(table, options.date, "date", _of_kind(table, "date"))
    geo = _sole(table, options.geo, "geo", _region_columns(table, date))
    if len({date, geo, column, spend and table.column(spend)}) < 4:
        raise InputError("`date`, `geo`, `outcome` and `spend` must name different columns.")
    regions, region = table.categories(geo, missing="refuse")
    check_limit(table.name, len(regions), MOST_REGIONS, "regions", "Merge the small ones.")
    calendar, period = read_calendar(table, date, geo)
    check_limit(table.name, len(calendar.labels), MOST_PERIODS, "periods", "Leave out the oldest.")
    if repeat := first_repeat(region * len(calendar.labels) + period):
        earlier, row = repeat
        raise InputError(
            f"{table.place(date, row)}: {calendar.labels[period[row]]} appears again for "
            f"{regions[region[row]]!r}, after row {table.row_name(earlier)}. Keep one row for each."
        )
    rows = np.full((len(regions), len(calendar.labels)), -1)
    rows[region, period] = np.arange(len(table))
    outcome = np.where(rows < 0, np.nan, table.numbers(column, missing="keep")[rows])
    total = is_sum_of_others(np.nan_to_num(outcome))
    market = np.nansum(np.abs(outcome[~total]), axis=0)
    panel = Panel(table, date, geo, column, calendar, list(regions), rows, outcome, market)
    if spend:
        panel = _with_spend(panel, spend)
    excluded = panel.named(options.exclude, "exclude")
    if (both := excluded & panel.named(kept, "treated")).any():
        raise InputError(f"{listing(panel.names(both))} cannot be both `treated` and in `exclude`.")
    if (total := total & ~excluded & ~panel.named(kept, "treated")).any():
        message = f"{listing(panel.names(total))} sums the other regions, and was left out."
        panel = replace(panel, notes=(*panel.notes, Caveat("total_left_out", message)))
    return _with_zeros(panel.only(~excluded & ~total))


def _of_kind(table: Table, kind: str) -> Iterator[str]:
    return (column for column in table.columns if table.kind(column) == kind)


def _region_columns(table: Table, date: str) -> Iterator[str]:
    """Of several columns of text, those whose labels recur, but never twice on one date."""
    texts = list(_of_kind(table, "text"))
    if len(texts) < 2:
        yield from texts
        return
    period = table.categories(date)[1]
    for column in texts:
        names, label = table.categories(column)
        if 2 * len(names) <= len(table) and not first_repeat(period * len(names) + label):
            yield column


def _sole(table: Table, named: str | None, option: str, candidates: Iterator[str]) -> str:
    if named is not None:
        return table.column(named)
    found = list(candidates)
    if len(found) != 1:
        what = "dates" if option == "date" else "regions"
        raise InputError(f"Name the column of {what}: `{option}`.\n{table.overview()}")
    return found[0]


def _with_spend(panel: Panel, column: str) -> Panel:
    """Exports leave spend blank where there was none. Beside written zeros, a blank is a gap."""
    spend = panel.table.numbers(column, missing="keep", low=0)
    blank = np.isnan(spend) & np.isfinite(panel.table.numbers(panel.column, missing="keep"))
    notes = panel.notes
    if blank.any():
        if (spend == 0).any():
            panel.table.take(blank).numbers(column)
        message = (
            f"{panel.table.place(column)}: {plural(blank.sum(), 'empty cell')} read as no spend."
        )
        notes += (Caveat("blank_spend", message),)
    return replace(
        panel, spend=np.where(panel.rows < 0, 0, np.nan_to_num(spend)[panel.rows]), notes=notes
    )


def _with_zeros(panel: Panel) -> Panel:
    """Exports also leave out the row of a small region that sold nothing."""
    zero = (panel.rows < 0) & could_be_zero(panel.outcome)
    if not zero.any():
        return panel
    message = (
        f"{plural(zero.sum(), 'absent row')} read as an outcome of 0, in regions small enough "
        f"for that: {listing(panel.names(np.unique(np.nonzero(zero)[0])))}."
    )
    notes = (*panel.notes, Caveat("absent_rows", message))
    return replace(panel, outcome=np.where(zero, 0, panel.outcome), notes=notes)


def usable(panel: Panel, needed: Bools, history: int, until: int) -> Panel:
    """The part of the panel in which every series is whole up to `until`.

    It starts once all `needed` regions do. Other regions are left out if their history has gaps
    or never moves; any other gap is an error.
    """
    gaps = np.isnan(panel.outcome)
    known = ~gaps[:, :history]
    if (blank := needed & ~known.any(axis=1)).any():
        raise InputError(
            f"{panel.table.place(panel.column)}: {listing(panel.names(blank))} has no history "
            "before the test, so nothing shows what it would have done."
        )
    first = int(known[needed].argmax(axis=1).max()) if needed.any() else _common_start(known)
    whole = np.asarray(known[:, first:].all(axis=1))
    _refuse_gaps(panel, gaps[:, :until] & (needed | whole)[:, None], first, history)
    flat = whole & (np.ptp(panel.outcome[:, first:history], axis=1) == 0)
    if (dead := flat & needed).any() and not np.ptp(
        panel.outcome[needed, first:history].sum(axis=0)
    ):
        raise InputError(
            f"{panel.table.place(panel.column)}: it never changes in {listing(panel.names(dead))} "
            "before the test, so nothing shows what it would have done."
        )
    kept = needed | (whole & ~flat)
    if (kept & ~needed).sum() < 1 + (not needed.any()):
        raise InputError(
            f"{panel.table.place(panel.column)}: no region is left to compare with. A control "
            "must be untreated, and have an outcome that varies and has no gaps."
        )
    notes = (*panel.notes, *_left_out(panel, ~whole, flat & ~needed, first))
    # Periods after `until` are only used to see if the effect lasts, as far as they are whole.
    last = until + int(np.append(gaps[kept, until:].any(axis=0), True).argmax())
    return replace(panel.only(kept, slice(first, last)), notes=notes)


def refuse_wild_cell(panel: Panel, periods: slice) -> None:
    if found := wild_cell(panel.outcome, periods):
        region, period, usual = found
        raise InputError(
            f"{panel.cell(region, period)}: {panel.outcome[region, period]:,.6g} stands alone, "
            f"where about {usual:,.3g} is usual. It would decide the answer. Correct it, or if it "
            "is true, leave the region out with `exclude`."
        )


def _common_start(known: Bools) -> int:
    """The first period by which half of the regions have started."""
    return int(np.quantile(known.argmax(axis=1), 0.5, method="lower"))


def _refuse_gaps(panel: Panel, gaps: Bools, first: int, history: int) -> None:
    regions, periods = np.nonzero(gaps[:, first:])
    if len(regions):
        where = "the test period" if periods[0] + first >= history else "a treated region's history"
        more = f" There are {len(regions):,} gaps, in {listing(panel.names(np.unique(regions)))}."
        raise InputError(
            f"{panel.cell(regions[0], periods[0] + first)}: the outcome is missing, a gap in "
            f"{where}.{more * (len(regions) > 1)} Fill it in, with 0 if there was none, or leave "
            "the region out with `exclude`."
        )


def _left_out(panel: Panel, gappy: Bools, flat: Bools, first: int) -> Iterator[Caveat]:
    for regions, why in (gappy, "has gaps"), (flat, "never changes"):
        if regions.any():
            names = listing(panel.names(regions))
            yield Caveat("regions_left_out", f"Left out, because the history {why}: {names}.")
    if first:
        since = panel.calendar.labels[first]
        yield Caveat("history_cut", f"The history is used from {since}: some regions start then.")
