"""From the user's tables to one panel, before its audit."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from uncurse.errors import InputError, suggestion
from uncurse.jobs.mmm.data_options import DataOptions
from uncurse.jobs.mmm.limits import check_rows, check_terms
from uncurse.jobs.mmm.reading import rows
from uncurse.jobs.mmm.reading.costs import Costs, check_currencies, check_patterns, read_costs
from uncurse.jobs.mmm.reading.joining import Placed, add_costs, placed
from uncurse.jobs.mmm.reading.layouts import is_named
from uncurse.jobs.mmm.reading.panel import Panel
from uncurse.jobs.mmm.reading.roles import Roles
from uncurse.jobs.mmm.reading.timeline import timeline_of
from uncurse.jobs.mmm.reading.wide import MainTable
from uncurse.stats.arrays import Floats
from uncurse.tables import Design, Periods, Table, read_periods
from uncurse.tables.text import folded

_GAP_CURE = " Or set `missing` to drop, to leave it out, or to zero."


@dataclass(frozen=True, eq=False)
class Gathered:
    panel: Panel
    main: MainTable
    costs: list[Placed]
    as_read: dict[str, Floats]
    """The main table's outcome and spend by region and period, before any is mended."""
    population: Floats | None
    controls: Design
    candidates: Design


def gather(table: Table, roles: Roles, options: DataOptions) -> Gathered:
    check_currencies(roles.layouts)
    costs = [read_costs(each, column, options) for each in roles.layouts for column in each.costs]
    check_patterns(costs, options)
    for at, each in enumerate(costs):
        if each.layout.table is table:  # Its rows of totals hold no outcome of their own either.
            table = costs[at].table
    main = _main_table(table, roles, costs, options)
    timeline = main.timeline
    check_rows(table.name, *timeline.shape, max(len(roles.exposure), 1))
    panel = _with_outcome(main, roles, options)
    population = None
    if roles.population:
        population = rows.populations(table, roles.population, timeline, panel.observed)

    columns = main.add_media(panel, list(dict.fromkeys([*roles.spend, *roles.exposure.values()])))
    panel.spend = {name: columns[name] for name in roles.spend}
    driven = {c: d for c, d in roles.exposure.items() if c != d or c in roles.organic}
    panel.exposure = {channel: replace(columns[driver]) for channel, driver in driven.items()}
    as_read = {each.name: each.values.copy() for each in (panel.outcome, *panel.spend.values())}
    _share_out(panel, roles, population)
    tables = [placed(each, panel, population) for each in costs]
    if tables:
        add_costs(panel, tables, options)
        check_rows(table.name, *timeline.shape, len(panel.channels))
    unknown = np.isnan([each.values for each in panel.media]).any(axis=0) & panel.observed
    message = "Spend is not known for all of these periods (if it was none, set `missing` to zero)"
    panel.leave_out(unknown, "spend_unknown", f"{message}. Left out")
    rows.check_enough(panel)

    controls = main.add_drivers(panel, roles.controls, roles.categories)
    candidates = main.add_drivers(panel, roles.candidates, roles.categories)
    check_terms(table.name, len(panel.drivers))
    rows.check_enough(panel)
    _trust(panel, roles, table, options)
    panel.caveats += [caveat for each in costs for caveat in each.caveats]
    return Gathered(panel, main, tables, as_read, population, controls, candidates)


def _main_table(table: Table, roles: Roles, costs: list[Costs], options: DataOptions) -> MainTable:
    further = [np.unique(each.days) for each in costs if each.table is not table]

    def periods_with(gaps: bool) -> Periods:
        ways = {"repeats": bool(costs), "gaps": gaps, "splits": True}
        return read_periods(table, roles.date, roles.geo, **ways, cure=_GAP_CURE)

    values = table.numbers(roles.outcome, missing="keep")
    days = table.dates(roles.date, series=True)
    gaps = options.missing != "refuse"
    if further and not gaps:
        # Spend is known without the sales' rows; but a small shop's missing day may have sold none.
        totals = np.bincount(np.unique(days, return_inverse=True)[1], np.nan_to_num(values))
        gaps = rows.stays_above_zero(totals.astype(np.float64))
    periods = periods_with(gaps)
    timeline = timeline_of(table, roles.date, periods, values, further, options)
    if further and not roles.exposure and len(further) == len(costs):
        timeline = timeline.since(max(min(days[0] for days in further), timeline.bounds[0] - 250))
    return MainTable(table, days, timeline, options.missing)


def _with_outcome(main: MainTable, roles: Roles, options: DataOptions) -> Panel:
    amounts, parts = main.amounts(roles.outcome)
    amounts = np.nan_to_num(amounts) if options.missing == "zero" and parts else amounts
    outcome = main.series(roles.outcome, main.timeline.total(amounts))
    if options.missing == "zero":
        # Earlier periods that were added for their spend have no outcome, not one of zero.
        outcome.values[:, : main.timeline.period.min()] = np.nan
    panel = Panel(main.timeline, roles.geo, outcome, np.ones(main.timeline.shape, np.bool_))
    if parts:
        panel.note(
            "outcome_summed", f"{outcome.place} has several rows for a date. They were added up."
        )
    rows.leave_out_unrecorded(panel)
    rows.check_enough(panel)
    return panel


def _share_out(panel: Panel, roles: Roles, population: Floats | None) -> None:
    for channel in roles.national if population is not None else ():
        for series in filter(None, (panel.spend.get(channel), panel.exposure.get(channel))):
            assert population is not None
            series.values, series.shared = rows.shared_out(series.values, population), True


def _trust(panel: Panel, roles: Roles, table: Table, options: DataOptions) -> None:
    everything = [panel.outcome, *panel.media, *panel.drivers.values()]
    tables = [table, *(layout.table for layout in roles.layouts)]
    for pattern in options.as_is:
        named = [each for each in everything if fnmatchcase(folded(each.name), folded(pattern))]
        named += [each for each in everything if each.name == pattern]
        if is_named(table, [pattern]):
            named = [each for each in everything if each.place.startswith(table.name)]
        if not named and not any(is_named(each, [pattern]) for each in tables):
            hint = suggestion(pattern, [each.name for each in (*everything, *tables)])  # type: ignore[attr-defined]
            raise InputError(f"`as_is` names '{pattern}', which is not in the model. {hint}")
        for series in named:
            series.trusted = True
