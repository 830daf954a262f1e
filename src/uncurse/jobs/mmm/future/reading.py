"""Users' tables of future periods, as scenarios."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from uncurse.errors import InputError, check_limit, listing, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.mmm.future.columns import SCENARIO, Columns
from uncurse.jobs.mmm.future.options import CHEAPEST, DEAREST, ScenarioOptions
from uncurse.jobs.mmm.future.rows import Rows, placed
from uncurse.jobs.mmm.future.scenario import Scenario
from uncurse.jobs.mmm.reading.rows import repeated_over_regions
from uncurse.media.planning.future import periods_in_a_year, trading_regions
from uncurse.stats.arrays import Floats
from uncurse.tables import Table, read_table
from uncurse.tables.text import folded

MOST_SCENARIOS = 1000
_MISSPELT = 0.8


def read_scenarios(
    source: Any, name: str, columns: Columns, options: ScenarioOptions
) -> Iterator[Scenario]:
    """One for the table, or one for each label in its column `scenario`. `name` is the table's."""
    table = read_table(source, **options.reading)
    if not isinstance(source, str | os.PathLike):
        table.name = name
    labels = own_name(table, SCENARIO) if SCENARIO not in columns.drivers else None
    if labels is None:
        yield _scenario(table, name, columns, options)
        return
    names, codes = table.categories(labels, missing="refuse")
    check_limit(table.place(labels), len(names), MOST_SCENARIOS, "scenarios", "Keep fewer.")
    for code in dict.fromkeys(codes.tolist()):
        own = name if len(names) == 1 else names[code]
        yield _scenario(table.take(codes == code), own, columns, options)


def own_name(table: Table, name: str) -> str | None:
    """The table's spelling of a column, if it has one of that name."""
    return table.column(name) if folded(name) in map(folded, table.columns) else None


def with_prices(scenario: Scenario, columns: Columns, options: ScenarioOptions) -> Scenario:
    """With the option `prices`, wherever the scenario has no index of its own."""
    indices, places = np.full(scenario.prices.shape[2], np.nan), columns.spend
    pairs: Any = options.prices
    pairs = pairs.items() if isinstance(pairs, Mapping) else (p.rpartition("=")[::2] for p in pairs)
    for name, text in pairs:
        try:
            index = float(text)
        except ValueError:
            index = np.nan
        if not name or not CHEAPEST <= index <= DEAREST:
            raise InputError(
                f"Write each of `prices` as CHANNEL=INDEX, where 1.1 is 10% dearer than last year, "
                f"not '{name}{'=' * bool(name)}{text}'."
            )
        named = [c for channel, c in places.items() if folded(channel) == folded(name)]
        if not named:
            hint = suggestion(name, places)
            raise InputError(f"`prices` names '{name}', which is no paid channel. {hint}")
        indices[named] = index
    return replace(scenario, prices=np.where(np.isnan(scenario.prices), indices, scenario.prices))


def _scenario(table: Table, name: str, columns: Columns, options: ScenarioOptions) -> Scenario:
    dated = [each for each in table.columns if table.kind(each) == "date"]
    date = own_name(table, columns.date)
    date = date or (dated[0] if len(dated) == 1 else table.column(columns.date))
    geo = own_name(table, columns.geo) if columns.geo else None
    ignored = _ignored(table, columns, [date, geo])
    rows = placed(table, date, geo, columns.study, options.missing)
    cells, blank = _Cells(rows, columns, options), Scenario.blank(columns.study, rows.periods, name)
    for kind in ("spend", "exposure"):
        for column, c in _present(table, getattr(columns, kind)):
            getattr(blank, kind)[..., c] = cells.amounts(column, c)
    for column, c in _present(table, columns.prices):
        blank.prices[..., c] = rows.mean(cells.price_indices(column))
    for column, k in _present(table, columns.drivers):
        blank.drivers[..., k] = rows.mean(rows.table.numbers(column, missing="keep"))
    for column, terms in _present(table, columns.categories):
        for k, marks in cells.indicators(column, terms):
            blank.drivers[..., k] = rows.mean(marks)
    caveats = [*rows.caveats, *table.caveats]
    if ignored:
        message = f"{table.name}: not in the model, so without effect: {listing(ignored)}."
        caveats.append(Caveat("unused_columns", message))
    if columns.geo and not geo:
        message = (
            f"{table.name} has no column '{columns.geo}'. Its spend was shared out as last year's "
            "was, and its other values hold in every region."
        )
        caveats.append(Caveat("shared_out", message))
    return with_prices(replace(blank, skipped=rows.skipped, caveats=(*caveats,)), columns, options)


def _present(table: Table, names: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [(own, value) for name, value in names.items() if (own := own_name(table, name))]


def _ignored(table: Table, columns: Columns, keys: list[str | None]) -> list[str]:
    """The columns that the model has no use for. A misspelt one would silently be last year's."""
    wanted = [*columns.spend, *columns.exposure, *columns.drivers, *columns.categories]
    wanted += columns.prices
    absent = {folded(name): name for name in wanted if not own_name(table, name)}
    known = {folded(name) for name in (*wanted, *columns.unused, SCENARIO, *keys) if name}
    others = [name for name in table.columns if folded(name) not in known]
    for name in others:
        if near := get_close_matches(folded(name), absent, 1, _MISSPELT):
            raise InputError(
                f"{table.place(name)} is not in the model. Did you mean '{absent[near[0]]}'? "
                "Rename it, or remove it."
            )
    if len(absent) == len({*map(folded, wanted)}):
        raise InputError(
            f"{table.name} has none of the model's columns: {listing(wanted)}. It needs a column "
            "for each channel; `forecast` without `scenarios` writes a table to edit."
        )
    return others


@dataclass(frozen=True)
class _Cells:
    rows: Rows
    columns: Columns
    options: ScenarioOptions

    def amounts(self, column: str, channel: int) -> Floats:
        """(regions, periods) of spend or exposure."""
        rows, market = self.rows, self.columns.study.market
        values = rows.table.numbers(column, missing="keep", low=0)
        empty, national = np.isnan(values), self.columns.national[channel]
        if empty.all() and self.options.missing != "zero":
            return np.full((len(market.spend), rows.periods), np.nan)
        if national:  # One region's row may hold the total.
            empty &= ~np.isin(rows.period, rows.period[~empty])
        if empty.any() and self.options.missing == "refuse":
            raise InputError(
                f"{rows.table.place(column, int(empty.argmax()))} is empty. Write 0 for no spend, "
                "or set `missing` to zero or last_year."
            )
        unknown = 0.0 if self.options.missing == "zero" else np.nan
        sums = rows.total(np.where(empty, unknown, np.nan_to_num(values)), unknown)
        if rows.region is not None and not national:
            return sums
        totals = np.fmax.reduce(sums) if repeated_over_regions(sums) else np.nansum(sums, axis=0)
        totals[np.isnan(sums).all(axis=0)] = np.nan
        bought = market.spend if self.columns.paid[channel] else market.observed_exposure
        recent = bought[:, -periods_in_a_year(market) :, channel].sum(axis=1)
        split = market.population if national else recent if recent.any() else market.levels
        split = np.asarray(split) * trading_regions(market)
        return np.outer(split / split.sum(), totals)

    def price_indices(self, column: str) -> Floats:
        try:
            return self.rows.table.numbers(column, missing="keep", low=CHEAPEST, high=DEAREST)
        except InputError as error:
            raise InputError(f"{error} An index of 1.1 is 10% dearer than last year.") from None

    def indicators(self, column: str, terms: dict[str, int]) -> Iterator[tuple[int, Floats]]:
        """An empty cell is a label where the fitted table had such cells, and else not given."""
        table, study = self.rows.table, self.columns.study
        names, codes = table.categories(column)
        labels = np.array([*map(folded, names)])
        fitted = next((v for n, v in study.levels.items() if folded(n) == folded(column)), None)
        # Without a list of levels, the one label that has no term is the reference.
        known = {*map(folded, fitted)} if fitted else {*terms, *sorted({*labels} - {*terms})[-1:]}
        for code in np.flatnonzero(~np.isin(labels, [*known, ""])):
            raise InputError(
                f"{table.place(column, int(np.argmax(codes == code)))}: the model has not seen "
                f"'{names[code]}'. {suggestion(names[code], fitted or known)}"
            )
        for label, k in terms.items():
            yield k, np.where(np.isin(labels, [*known]), labels == label, np.nan)[codes]
