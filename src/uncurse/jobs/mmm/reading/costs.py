"""The rows of one table of costs: their days, amounts and labels, each counted once."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing, plural
from uncurse.findings import Caveat
from uncurse.jobs.mmm import headers
from uncurse.jobs.mmm.data_options import DataOptions
from uncurse.jobs.mmm.reading.layouts import Layout, is_named
from uncurse.stats.arrays import Bools, Floats, Ints
from uncurse.tables import Table
from uncurse.tables.dates import Days
from uncurse.tables.naming import called, is_called, mentions

Labels = tuple[tuple[str, ...], Ints]
"""The distinct labels, and each row's index into them."""

_SUM_LABEL = rf"({headers.TOTALS})( .*)?|.* totals?|"
_SUM_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Costs:
    """One column of costs, without the rows that would count twice."""

    layout: Layout
    table: Table
    column: str
    days: Days
    amounts: Floats
    blank: Bools
    """The rows whose cell is empty. Their amount is zero."""
    exposure: Floats | None
    channels: Labels
    campaigns: Labels | None
    written: float
    """The column's sum over all rows, in the currency of the fit."""
    trusted: bool
    caveats: list[Caveat]


def read_costs(layout: Layout, column: str, options: DataOptions) -> Costs:
    table, caveats = layout.table, []
    trusted = is_named(table, options.as_is)
    written = table.numbers(column, missing="keep")
    amounts = np.nan_to_num(written) * (layout.rate or 1.0)
    amounts /= 1e6 if mentions("micros", column) else 1
    texts = {
        name: table.categories(name)
        for name in table.columns
        if name in (layout.channel, layout.campaign) or table.kind(name) == "text"
    }
    kept = np.ones(len(table), np.bool_)
    if not trusted:
        kept &= ~(sums := _sums_of_others(layout, texts, amounts))
        caveats += _left_out("total_rows", table, column, sums, "of totals")
    undated = np.zeros(len(table), np.bool_)
    undated[kept] = np.isnat(table.take(kept).dates(layout.date, missing="keep", series=True))
    if np.isclose(amounts[undated].sum(), amounts[kept & ~undated].sum(), _SUM_TOLERANCE):
        caveats += _left_out("total_rows", table, column, undated, "of totals")
        kept &= ~undated
    kept &= ~undated | (amounts != 0)
    days = np.zeros(len(table), "datetime64[D]")
    days[kept] = table.take(kept).dates(layout.date, series=True)
    if not trusted:
        again = _repeated_days(table, texts, days, np.where(kept, amounts, 0.0))
        caveats += _left_out("repeated_rows", table, column, again, "of repeated days")
        kept &= ~again
    caveats += _left_out("blank_spend", table, column, np.isnan(written) & kept, "without a cost")
    if not kept.any():
        raise InputError(f"{table.place(column)} has no rows of costs.")

    def labels(name: str) -> Labels:
        return texts[name][0], texts[name][1][kept]

    own = table.take(kept)
    channels: Labels = (layout.costs[column],), np.zeros(len(own), np.int64)
    channels = labels(layout.channel) if layout.channel else channels
    campaigns = labels(layout.campaign) if layout.campaign else None
    if campaigns and options.channels:
        channels = _by_pattern(channels, campaigns, options)
    unnamed = (np.array(channels[0]) == "")[channels[1]] & (amounts[kept] != 0)
    for row in np.flatnonzero(unnamed)[:1].tolist():
        raise InputError(f"{own.place(layout.channel or column, row)}: this cost has no channel.")
    exposure = None
    if driver := layout.exposure.get(column):
        exposure = np.nan_to_num(own.numbers(driver, missing="keep", low=0))
    rows = days[kept], amounts[kept], np.isnan(written[kept]), exposure, channels, campaigns
    return Costs(layout, own, column, *rows, float(amounts.sum()), trusted, caveats)


def check_currencies(layouts: list[Layout]) -> None:
    """Costs in two currencies cannot share a budget or a prior."""
    found: dict[str, str] = {}
    for layout in layouts:
        table = layout.table
        codes = {code for cost in layout.costs for code in re.findall(r"\(([A-Z]{3})\)", cost)}
        for column in called(headers.CURRENCY, table.columns):
            codes |= {c for c in table.categories(column)[0] if re.fullmatch("[A-Z]{3}", c)}
        if len(codes) > 1:
            raise InputError(
                f"{table.name} has costs in {listing(sorted(codes))}. Give each currency a file."
            )
        if codes and layout.rate is None:
            found.setdefault(codes.pop(), table.name)
    if len(found) > 1:
        raise InputError(
            f"The costs are in different currencies: {listing(map(' in '.join, found.items()))}. "
            f'In a plan, give the `rate` of one under [columns."{[*found.values()][-1]}"].'
        )


def check_patterns(tables: list[Costs], options: DataOptions) -> None:
    names = [name for costs in tables if costs.campaigns for name in costs.campaigns[0]]
    for channel, patterns in (options.channels or {}).items():
        if not any(_matches(name, pattern) for pattern in patterns for name in names):
            raise InputError(
                f"`channels`: no campaign matches {listing(map(repr, patterns))} for '{channel}'. "
                f"The campaigns are {listing(names)}."
            )


def _matches(campaign: str, pattern: str) -> bool:
    campaign, pattern = campaign.casefold(), pattern.casefold()
    # Campaigns are often called `[Brand] UK`, so brackets are plain text.
    return fnmatchcase(campaign, pattern.replace("[", "[[]"))


def _by_pattern(channels: Labels, campaigns: Labels, options: DataOptions) -> Labels:
    """The first channel with a pattern that fits. Other campaigns stay where they are."""
    wanted = options.channels or {}
    chosen = np.full(len(campaigns[0]), -1)
    for at, patterns in reversed(list(enumerate(wanted.values()))):
        chosen[[any(_matches(name, p) for p in patterns) for name in campaigns[0]]] = at
    moved = chosen[campaigns[1]]
    return (*wanted, *channels[0]), np.where(moved >= 0, moved, channels[1] + len(wanted))


def _sums_of_others(layout: Layout, texts: dict[str, Labels], amounts: Floats) -> Bools:
    """Rows called `Total: ...`, and rows called a total or nothing that sum to the rest."""
    certain, likely = np.zeros((2, len(amounts)), np.bool_)
    for column, (names, codes) in texts.items():
        certain |= np.array([name.casefold().startswith("total:") for name in names])[codes]
        if column in (layout.channel, layout.campaign):
            likely |= np.array([is_called(_SUM_LABEL, name) for name in names])[codes]
    likely &= ~certain
    rest = amounts[~likely & ~certain].sum()
    # Subtotals beside a grand total make twice the rest.
    times = amounts[likely].sum() / rest if rest else 0.0
    adds_up = round(times) >= 1 and abs(times - round(times)) < _SUM_TOLERANCE
    return np.asarray(certain | (likely & adds_up))


def _repeated_days(table: Table, texts: dict[str, Labels], days: Days, amounts: Floats) -> Bools:
    """Second copies on days whose every row is there twice, as when two exports overlap."""
    rows = np.flatnonzero(amounts)
    day = np.unique(days[rows], return_inverse=True)[1]
    frame = pd.DataFrame({"day": day, "amount": amounts[rows]})
    for final in (False, True):
        if final:  # Few tables get this far, so only they pay for comparing every column.
            for at, name in enumerate(table.columns):
                cells = texts[name] if name in texts else table.categories(name)
                frame[at] = cells[1][rows]
        doubled = np.bincount(day, ~frame.duplicated(keep=False).to_numpy()) == 0
        if not doubled.any():
            return np.zeros(len(amounts), np.bool_)
    again = np.zeros(len(amounts), np.bool_)
    again[rows] = frame.duplicated().to_numpy() & doubled[day]
    if doubled.mean() > 0.5:
        raise InputError(
            f"{table.name}, row {table.row_name(int(again.argmax()))} repeats an earlier row "
            "exactly, as most rows do. Remove the copies or, if they are separate costs, list "
            "the file under `as_is`."
        )
    return again


def _left_out(code: str, table: Table, column: str, rows: Bools, why: str) -> list[Caveat]:
    if not rows.any():
        return []
    first, count = table.row_name(int(rows.argmax())), plural(int(rows.sum()), "row")
    return [Caveat(code, f"{table.place(column)}: left out {count} {why}, from row {first}.")]
