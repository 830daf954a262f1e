"""A checked table as a market, with the names and dates that the arrays lack."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError, listing, suggestion
from uncurse.findings import Caveat
from uncurse.jobs.mmm.calendar import holiday_counts
from uncurse.jobs.mmm.limits import check_columns, check_rows
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.roles import Roles, assign_roles, looks_like_money
from uncurse.media.market import (
    DEFAULT_MAX_LAG,
    Assumptions,
    Market,
    Specification,
    with_history,
)
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables import Table
from uncurse.tables.periods import Periods, read_periods

_FEWEST_PERIODS = 12
_FEWEST_IN_A_REGION = 4


@dataclass(frozen=True)
class Study:
    market: Market
    choices: Specification
    """The headline's."""
    assumed: Assumptions
    dates: NDArray[np.datetime64]
    outcome: str
    money: bool
    channels: list[str]
    drivers: list[str]
    """For each channel, the column that drives its response."""
    regions: list[str]
    control_terms: list[str]
    candidate_terms: list[str]
    candidates: list[str]

    @property
    def spend(self) -> Floats:
        """Each channel's spend in the reported window; NaN where there is none to divide by."""
        spend = self.market.reported_spend.sum(axis=0)
        return np.where(spend > 0, spend, np.nan)

    @property
    def paid(self) -> Bools:
        return ~np.isnan(self.spend)

    def roi(self, shares: Floats) -> Floats:
        """From shares of the total outcome, with channels on the last axis."""
        return shares * self.market.total_outcome / self.spend


def read_study(table: Table, options: Options) -> tuple[Study, list[Caveat]]:
    roles = assign_roles(table, options)
    periods = read_periods(table, roles.date, roles.geo)
    check_rows(table.name, len(periods.groups), len(periods.dates), len(roles.exposure))
    values = table.numbers(roles.outcome, missing="keep")
    observed, history, caveats = _recorded_rows(table, roles, periods, values)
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

    outcome = spread((values[observed] * _unit_value(fitted, options))[:, None], observed)
    _check_outcome(table, roles, periods.groups, outcome[:, first:, 0])
    channels = _active_channels(fitted, roles, caveats)
    drivers = [roles.exposure[channel] for channel in channels]
    exposure = spread(table.take(observed | history).matrix(drivers, low=0), observed | history)
    paid = [channel for channel in channels if channel in roles.spend]
    spend = np.pad(fitted.matrix(paid, low=0), [(0, 0), (0, len(channels) - len(paid))])
    controls, candidates = fitted.design(roles.controls), fitted.design(roles.candidates)
    max_lag = DEFAULT_MAX_LAG[periods.step] if options.max_lag is None else options.max_lag
    market = Market(
        step=periods.step,
        outcome=outcome[:, first:, 0],
        exposure=with_history(exposure[:, first:], exposure[:, :first], max_lag),
        spend=np.nan_to_num(spread(spend, observed)[:, first:]),
        controls=spread(controls.values, observed)[:, first:],
        candidates=spread(candidates.values, observed)[:, first:],
        candidate_source=np.array([*map(roles.candidates.index, candidates.sources)], np.int64),
        holidays=holiday_counts(options.country, dates, periods.step),
        window=_window(dates, options),
        population=_population(fitted, roles, periods.groups, periods.group[observed]),
    )
    study = Study(
        replace(market, roi_ranges=_roi_ranges(table, options, paid, market)),
        Specification(
            options.carryover, options.saturation, None, options.trend, options.roi_prior
        ),
        Assumptions(options.harmonics, options.shrinkage, options.media_share),
        dates,
        roles.outcome,
        _is_money(table, roles, options, market),
        channels,
        drivers,
        list(periods.groups),
        list(controls.names),
        list(candidates.names),
        roles.candidates,
    )
    _check_exposure(table, study)
    check_columns(table.name, study.market, study.choices, study.assumed)
    return study, caveats


def _recorded_rows(
    table: Table, roles: Roles, periods: Periods, values: Floats
) -> tuple[Bools, Bools, list[Caveat]]:
    """The rows to fit, and those before them whose spend only carries over."""
    known = ~np.isnan(values)
    # Where the outcome is hardly ever zero, a run of zeros at the end is a placeholder.
    real = known & (values != 0)
    inner = periods.period <= _per_group(np.maximum, periods, real, -1)
    if (known & ~real & inner).sum() > 0.02 * inner.sum():
        real = known
    late = periods.period > _per_group(np.maximum, periods, real, -1)
    early = (periods.period < _per_group(np.minimum, periods, known, len(periods.dates))) & ~late
    observed = ~late & ~early
    table.take(observed).numbers(roles.outcome)

    counts = np.bincount(periods.group[observed], minlength=len(periods.groups))
    if counts.min() < _FEWEST_IN_A_REGION:
        whose = f" for {periods.groups[counts.argmin()]!r}" if roles.geo else ""
        cure = " Merge small regions, or remove their rows." if roles.geo else ""
        raise InputError(
            f"{table.place(roles.outcome)} has only {counts.min()} recorded outcomes{whose}.{cure}"
        )
    caveats = []
    for code, rows, fate in (
        ("not_yet_recorded", late, "is empty or zero at the end, as if not yet recorded"),
        ("history_only", early, "is empty at the start"),
    ):
        if rows.any():
            days = periods.dates[periods.period[rows]]
            span = f"{days.min()} to {days.max()}" if days.min() < days.max() else days.min()
            groups = [periods.groups[g] for g in np.unique(periods.group[rows])]
            where = f" in {listing(groups, 4)}" if roles.geo else ""
            use = "Left out" if rows is late else "Used only for carryover"
            message = f"{table.place(roles.outcome)} {fate}. {use}: {span}{where}"
            caveats.append(Caveat(code, f"{message} ({rows.sum()} of {len(rows)} rows)."))
    return observed, early, caveats


def _per_group(reduce: np.ufunc, periods: Periods, rows: Bools, none: int) -> Ints:
    """For each row, the first or last period of its group among `rows`."""
    found = np.full(len(periods.groups), none)
    reduce.at(found, periods.group[rows], periods.period[rows])
    return found[periods.group]


def _unit_value(table: Table, options: Options) -> Floats | float:
    if isinstance(options.value, str):
        return table.numbers(options.value, low=0)
    return options.value or 1.0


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


def _window(dates: NDArray[np.datetime64], options: Options) -> Bools:
    start, end = options.start or dates[0], options.end or dates[-1]
    window = (dates >= np.datetime64(start)) & (dates <= np.datetime64(end))
    if not window.any():
        raise InputError(
            f"No period lies between `start` {start} and `end` {end}. "
            f"The data runs from {dates[0]} to {dates[-1]}."
        )
    return window


def _population(table: Table, roles: Roles, regions: tuple[str, ...], group: Ints) -> Floats | None:
    if roles.population is None:
        return None
    sizes = table.numbers(roles.population, low=0)
    for row in np.flatnonzero(sizes == 0).tolist():
        raise InputError(
            f"{table.place(roles.population, row)}: the population of {regions[group[row]]!r} is "
            "zero. Fill it in, or remove the region."
        )
    return np.bincount(group, sizes) / np.bincount(group)


def _roi_ranges(
    table: Table, options: Options, paid: list[str], market: Market
) -> dict[int, tuple[float, float]]:
    ranges, least = {}, 0.0
    for name, ends in (options.priors or {}).items():
        if (column := table.column(name)) not in paid:
            raise InputError(
                f"`priors` names '{name}', which has no spend. {suggestion(name, paid)}"
            )
        if len(ends) != 2 or not ends[0] < ends[1]:
            raise InputError(f"The prior of '{name}' must be [low, high], not {list(ends)}.")
        ranges[paid.index(column)] = ends[0], ends[1]
        least += ends[0] * market.fitted_spend[:, paid.index(column)].sum() / market.total_outcome
    if least >= 1:
        raise InputError(
            f"Even at their low ends, `priors` credit media with {least:.0%} of the outcome. "
            "State them in outcome per unit of spend."
        )
    return ranges


def _is_money(table: Table, roles: Roles, options: Options, market: Market) -> bool:
    if options.money is not None:
        return options.money
    if options.value is not None:
        return True
    # Spend above all sales means that the two are in different units, whatever the name says.
    return looks_like_money(table, roles.outcome) and market.spend.sum() < market.total_outcome
