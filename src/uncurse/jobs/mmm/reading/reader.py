"""From a checked table to a study."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.calendar import holiday_columns, holidays_within, period_bounds
from uncurse.jobs.mmm.guesses import looks_like_money, possible_controls
from uncurse.jobs.mmm.limits import check_columns, check_rows
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.roles import Roles, assign_roles
from uncurse.jobs.mmm.rows import populations, recorded_rows, repeated_over_regions, shared_out
from uncurse.jobs.mmm.study import Study, model_of, reported_window
from uncurse.media.market import (
    Market,
    default_max_lag,
    with_history,
)
from uncurse.stats.arrays import Bools, Floats
from uncurse.tables import Table, design_of, read_table
from uncurse.tables.periods import read_periods

_FEWEST_PERIODS = 12


def read_data(source: Any, options: Options) -> tuple[Table, Study, Findings]:
    """The table to fit, its study, and what there is to report about the reading."""
    table = read_table(source, **options.reading)
    study, caveats = read_study(table, options, source)
    return table, study, Findings("mmm", {}, {}, tuple(caveats))


def read_study(table: Table, options: Options, source: Any = None) -> tuple[Study, list[Caveat]]:
    """`source` is what the table was read from, for the command that a message may offer."""
    roles = assign_roles(table, options, source)
    periods = read_periods(table, roles.date, roles.geo)
    check_rows(table.name, len(periods.groups), len(periods.dates), len(roles.exposure))
    values = table.numbers(roles.outcome, missing="keep")
    observed, history, caveats = recorded_rows(table, roles, periods, values)
    first, last = periods.period[observed].min(), periods.period[observed].max() + 1
    dates, fitted = periods.dates[first:last], table.take(observed)
    if len(dates) < _FEWEST_PERIODS:
        raise InputError(
            f"{table.place(roles.outcome)}: {len(dates)} {periods.step}s are too few for a media "
            f"mix model. It needs at least {_FEWEST_PERIODS}, and two years are better."
        )

    def spread(columns: Floats, rows: Bools) -> Floats:
        grid = np.full((len(periods.groups), last, columns.shape[1]), np.nan)
        grid[periods.group[rows], periods.period[rows]] = columns
        return grid

    unit_value = spread(_unit_value(fitted, options)[:, None], observed)[:, first:, 0]
    outcome = spread(values[observed, None], observed)[:, first:, 0] * unit_value
    _check_outcome(table, roles, periods.groups, outcome)
    population = populations(fitted, roles, periods.groups, periods.group[observed])
    channels = _active_channels(fitted, roles, caveats)
    drivers = [roles.exposure[channel] for channel in channels]
    national = np.isin(channels, roles.national)
    fitted.matrix(drivers, low=0)
    rows = observed | history
    exposure = spread(table.take(rows).matrix(drivers, low=0, missing="keep"), rows)
    exposure[np.isnan(exposure).any(axis=2)] = np.nan
    exposure = shared_out(exposure, national, population)
    paid = [channel for channel in channels if channel in roles.spend]
    spend = np.pad(fitted.matrix(paid, low=0), [(0, 0), (0, len(channels) - len(paid))])
    spend = spread(spend, observed)[:, first:]
    if len(periods.groups) > 1:
        caveats += _repeated_spend(np.array(channels)[repeated_over_regions(spend) & ~national])
    controls, candidates = design_of(fitted, roles.controls), design_of(fitted, roles.candidates)
    max_lag = default_max_lag(periods.step) if options.max_lag is None else options.max_lag
    holiday_names = holidays_within(options.country, dates, periods.step)
    market = Market(
        step=periods.step,
        outcome=outcome,
        exposure=with_history(exposure[:, first:], exposure[:, :first], max_lag),
        spend=np.nan_to_num(shared_out(spend, national, population)),
        controls=spread(controls.values, observed)[:, first:],
        candidates=spread(candidates.values, observed)[:, first:],
        candidate_source=np.array([*map(roles.candidates.index, candidates.sources)], np.int64),
        holidays=holiday_columns(options.country, holiday_names, dates, periods.step),
        window=reported_window(dates, options.start, options.end),
        population=population,
        starts=period_bounds(dates, periods.step)[:-1].astype(np.int64),
    )
    study = Study(
        *model_of(table, options, channels, paid, market),
        dates,
        roles.outcome if options.value is None else f"{roles.outcome} value",
        _is_money(table, roles, options, market),
        channels,
        drivers,
        list(periods.groups),
        list(controls.names),
        list(candidates.names),
        roles.candidates,
        unit_value,
        partial(possible_controls, table, [*roles.columns, str(options.value)]),
        country=options.country,
        holiday_names=holiday_names,
        levels=controls.levels | candidates.levels,
    )
    _check_exposure(table, study)
    check_columns(table.name, study.market, study.choices, study.assumed)
    return study, caveats


def _unit_value(table: Table, options: Options) -> Floats:
    if isinstance(options.value, str):
        return table.numbers(options.value, low=0)
    return np.full(len(table), options.value or 1.0, dtype=np.float64)


def _repeated_spend(names: NDArray[np.str_]) -> list[Caveat]:
    message = (
        f"Every region shows the same spend on {listing(names)}, and it was added up. If that is "
        "the national total repeated, the ROI is far too low: list the column under `national`."
    )
    return [Caveat("repeated_spend", message, tuple(names.tolist()))] if len(names) else []


def _check_outcome(table: Table, roles: Roles, regions: tuple[str, ...], outcome: Floats) -> None:
    means = np.nanmean(outcome, axis=1)
    if means.min() <= 0:
        whose = f" in {regions[means.argmin()]!r}" if roles.geo else ""
        raise InputError(
            f"{table.place(roles.outcome)} averages {means.min():g}{whose}. Media is credited with "
            "shares of the outcome, so give it in its own units, not centred or differenced."
        )
    if np.nanstd(outcome / means[:, None]) < 1e-9:
        raise InputError(f"{table.place(roles.outcome)} never changes, so nothing can explain it.")


def _active_channels(table: Table, roles: Roles, caveats: list[Caveat]) -> list[str]:
    idle = [name for name in roles.exposure if not table.numbers(name, low=0).any()]
    if len(idle) == len(roles.exposure):
        raise InputError(f"{table.name}: every channel is zero throughout ({listing(idle)}).")
    if idle:
        message = f"Zero throughout, so not identifiable and left out: {listing(idle, 100)}."
        caveats.append(Caveat("not_identifiable", message))
    return [name for name in roles.exposure if name not in idle]


def _check_exposure(table: Table, study: Study) -> None:
    unseen = (study.market.fitted_spend > 0) & ~study.market.observed_exposure.any(axis=1)
    for region, channel in np.argwhere(unseen):
        where = f" in {study.regions[region]!r}" if len(study.regions) > 1 else ""
        raise InputError(
            f"{table.place(study.drivers[channel])} is zero throughout{where}, though "
            f"'{study.channels[channel]}' has spend. Fill it in, or take it out of `exposure`."
        )


def _is_money(table: Table, roles: Roles, options: Options, market: Market) -> bool:
    if options.money is not None:
        return options.money
    if options.value is not None:
        return True
    # Spend above all sales means that the two are in different units, whatever the name says.
    return looks_like_money(table, roles.outcome) and market.spend.sum() < market.total_outcome
