"""From an audited panel to the study that is fitted."""

import csv
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.beliefs import with_beliefs
from uncurse.jobs.mmm.calendar import holiday_columns, holidays_within, period_bounds
from uncurse.jobs.mmm.guesses import looks_like_money, possible_controls
from uncurse.jobs.mmm.limits import check_columns
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading.audit import audit
from uncurse.jobs.mmm.reading.campaign_shares import campaigns_of
from uncurse.jobs.mmm.reading.gathering import Gathered, gather
from uncurse.jobs.mmm.reading.layouts import matching, media_tables
from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.peaks import yearly_peaks
from uncurse.jobs.mmm.reading.record import fitted_table, reconciliation
from uncurse.jobs.mmm.reading.roles import Roles, assign_roles
from uncurse.jobs.mmm.reading.timeline import period_lengths
from uncurse.jobs.mmm.study import Study, reported_window
from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Knowledge, Market, default_max_lag, with_history
from uncurse.stats.arrays import Floats
from uncurse.tables import Table, read_table
from uncurse.tables.naming import mentions

_FEWEST_PERIODS = 12
_LISTS = (
    "spend",
    "controls",
    "candidates",
    "categories",
    "national",
    "exposure",
    "organic",
    "as_is",
    "planned",
)


def read_data(source: Any, options: Options) -> tuple[Table, Study, Findings]:
    """A table with the fitted columns, its study, and what there is to report of the reading."""
    table, media = read_table(source, **options.reading), media_tables(options)
    options = _with_lists_split(options, [table, *media])
    roles = assign_roles(table, media, options, source)
    data = gather(table, roles, options)
    panel = data.panel
    audit(panel, options)

    fitted = np.flatnonzero(panel.observed.any(axis=0))
    span, step = slice(fitted[0], fitted[-1] + 1), panel.timeline.step
    if span.stop - span.start < _FEWEST_PERIODS:
        raise InputError(
            f"{panel.outcome.place}: {span.stop - span.start} {step}s are too few for a media mix "
            f"model. It needs at least {_FEWEST_PERIODS}, and two years are better."
        )
    max_lag = default_max_lag(step) if options.max_lag is None else options.max_lag
    unit_value = _unit_value(data, roles, options)
    holidays_before = partial(_holiday_names, panel, options.country, span)
    holidays = holidays_before(span.stop - span.start)
    market = _market(data, roles, options, span, max_lag, unit_value, holidays)
    check_columns(table.name, market)
    more = {str(options.value): unit_value} if isinstance(options.value, str) else {}
    if roles.population and data.population is not None:
        more[roles.population] = data.population[:, None]
    levels = data.controls.levels | data.candidates.levels
    known = np.flatnonzero(~np.isnan(panel.driver(panel.channels[0]).values).all(axis=0))
    written = slice(max(span.start - max_lag, known[0]), span.stop)
    frames = {
        "data": fitted_table(panel, roles, written, levels, more),
        "sources": reconciliation(panel, data.main, data.as_read, data.costs),
    }
    named = read_table(frames["data"]) if data.costs else table
    named.name = table.name
    study = Study(
        market,
        Specification(),
        Assumptions(),
        panel.timeline.dates[span],
        roles.outcome if options.value is None else f"{roles.outcome} value",
        _is_money(table, roles, options, market),
        panel.channels,
        [panel.driver(channel).name for channel in panel.channels],
        list(panel.timeline.regions),
        list(data.controls.names),
        list(data.candidates.names),
        roles.candidates,
        unit_value[:, span],
        partial(possible_controls, table, [*roles.columns, str(options.value)]),
        country=options.country,
        holiday_names=holidays,
        holidays_before=holidays_before,
        levels=levels,
        campaigns=campaigns_of(panel, span, max_lag) if options.campaign else None,
    )
    # The tables of costs have settled their own rows of totals.
    notes = [c for each in media for c in each.caveats if c.code != "total_as_data"]
    notes += [c for c in table.caveats if c.code != "total_as_data" or not data.costs]
    facts = {"holidays": holidays}
    return (
        named,
        with_beliefs(named, options, study),
        Findings("mmm", frames, facts, (*panel.caveats, *notes)),
    )


def read_study(table: Table, options: Options) -> tuple[Study, list[Caveat]]:
    _, study, found = read_data(table, options)
    return study, list(found.caveats)


def _with_lists_split(options: Options, tables: list[Table]) -> Options:
    """`"a,b"` is two columns in Python as in the shell, unless a column has just that name."""
    lists: dict[str, Any] = {}
    for name in _LISTS:
        items = getattr(options, name)
        if not isinstance(items, Mapping):
            whole = [i for i in items if "," not in i or any(matching(t, [i]) for t in tables)]
            parts = (
                [i] if i in whole else next(csv.reader([i], skipinitialspace=True)) for i in items
            )
            lists[name] = tuple(part for each in parts for part in each if part)
    return replace(options, **lists)


def _holiday_names(panel: Panel, country: str | None, span: slice, seen: int) -> list[str]:
    """The country's, and the yearly peaks that the first `seen` periods of the span show."""
    starts, step = panel.timeline.starts[span], panel.timeline.step
    names = holidays_within(country, starts, step)
    official = holiday_columns(country, names, starts, step)
    early = panel.observed & (np.arange(panel.observed.shape[1]) < span.start + seen)
    bounds = period_bounds(starts, step)
    return names + yearly_peaks(replace(panel, observed=early), bounds, span.start, official)


def _market(
    data: Gathered,
    roles: Roles,
    options: Options,
    span: slice,
    max_lag: int,
    unit_value: Floats,
    holidays: list[str],
) -> Market:
    panel, timeline = data.panel, data.panel.timeline
    observed, starts = panel.observed[:, span], timeline.starts[span]

    def stacked(columns: list[Series], empty: float) -> Floats:
        values = np.array([each.values[:, span] for each in columns]).reshape(-1, *observed.shape)
        return np.where(observed[..., None], np.moveaxis(values, 0, 2), empty)

    exposure = np.stack([panel.driver(name).values[:, : span.stop] for name in panel.channels], 2)
    exposure[np.isnan(exposure).any(axis=2)] = np.nan
    spend = stacked(list(panel.spend.values()), 0.0)
    lengths = period_lengths(timeline, np.where(panel.observed, panel.outcome.values, np.nan))
    return Market(
        step=timeline.step,
        outcome=stacked([panel.outcome], np.nan)[..., 0] * unit_value[:, span],
        exposure=with_history(exposure[:, span.start :], exposure[:, : span.start], max_lag),
        spend=np.pad(spend, [(0, 0), (0, 0), (0, len(panel.channels) - len(panel.spend))]),
        controls=stacked([panel.drivers[name] for name in data.controls.names], np.nan),
        candidates=stacked([panel.drivers[name] for name in data.candidates.names], np.nan),
        candidate_source=np.array(
            [*map(roles.candidates.index, data.candidates.sources)], np.int64
        ),
        holidays=holiday_columns(options.country, holidays, starts, timeline.step),
        window=reported_window(timeline.dates[span], options.start, options.end),
        population=data.population,
        starts=starts.astype(np.int64),
        lengths=None if lengths is None else lengths[span] / lengths[span].mean(),
        known={panel.channels.index(c): Knowledge(timed=each) for c, each in panel.timed.items()},
    )


def _unit_value(data: Gathered, roles: Roles, options: Options) -> Floats:
    """(regions, periods). Over several rows it is their mean, weighted by the outcome."""
    timeline, table, observed = data.panel.timeline, data.main.table, data.panel.observed
    if not isinstance(options.value, str):
        return np.where(observed, options.value or 1.0, np.nan)
    rows, values = observed[timeline.region, timeline.period], np.full(len(table), np.nan)
    values[rows] = table.take(rows).numbers(options.value, low=0)
    mean, weights = timeline.mean(values), np.abs(data.main.amounts(roles.outcome)[0])
    total, above = timeline.total(weights), values - mean[timeline.region, timeline.period]
    return np.asarray(mean + timeline.total(weights * above) / np.where(total > 0, total, 1.0))


def _is_money(table: Table, roles: Roles, options: Options, market: Market) -> bool:
    if options.money is not None:
        return options.money
    if options.value is not None:
        return True
    # Spend above all sales means that the two are in different units, whatever the name says.
    alike = market.spend.sum() < np.nansum(market.outcome)
    alike |= mentions("profit|margin", roles.outcome) or (market.outcome < 0).any()
    return looks_like_money(table, roles.outcome) and bool(alike)
