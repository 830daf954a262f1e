"""Which of the main table's columns plays which part."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from uncurse.errors import InputError, listing
from uncurse.jobs.mmm.data_options import DataOptions
from uncurse.jobs.mmm.guesses import starting_command
from uncurse.jobs.mmm.reading.layouts import Layout, matching, spend_layouts
from uncurse.jobs.mmm.reading.pairing import paired
from uncurse.tables import Table


@dataclass(frozen=True)
class Roles:
    date: str
    outcome: str
    spend: list[str]
    """Columns that are a channel each."""
    organic: list[str]
    exposure: dict[str, str]
    """For each of those channels, the column that drives its response."""
    controls: list[str]
    candidates: list[str]
    categories: list[str]
    geo: str | None
    population: str | None
    national: list[str]
    layouts: list[Layout]
    """The tables whose rows are costs. The main table is among them if it is long."""

    @property
    def columns(self) -> list[str | None]:
        channels = [*self.exposure, *self.exposure.values()]
        drivers = [*self.controls, *self.candidates]
        return [self.date, self.outcome, self.geo, self.population, *channels, *drivers]


def assign_roles(table: Table, media: list[Table], options: DataOptions, source: Any) -> Roles:
    dates = [column for column in table.columns if table.kind(column) == "date"]
    date = options.date or (dates[0] if len(dates) == 1 else None)
    if date and len(dates) == 1 and not matching(table, [date]):
        date = dates[0] if any(matching(each, [date]) for each in media) else date
    given = {
        "date": date,
        "outcome": options.outcome,
        "spend": options.spend or options.organic or media,
    }
    if date is None or options.outcome is None or not given["spend"]:
        lacking = " and ".join(f"`{name}`" for name, value in given.items() if not value)
        raise InputError(
            f"Name the columns for {lacking}. {table.overview()}\n"
            "A command to start from, guessed from their names:\n"
            f"  {starting_command(source, table, options, media)}"
        )
    layouts, spend = spend_layouts(table, media, table.column(date), options)
    drivers = paired(table, spend, _own_exposure(layouts, options.exposure))
    organic = table.select(options.organic)
    categories, candidates = table.select(options.categories), table.select(options.candidates)
    controls = table.select(options.controls)
    roles = Roles(
        table.column(date),
        table.column(options.outcome),
        spend,
        organic,
        {channel: drivers.get(channel, channel) for channel in (*spend, *organic)},
        controls + [name for name in categories if name not in controls + candidates],
        candidates,
        categories,
        options.geo and table.column(options.geo),
        options.population and table.column(options.population),
        table.select(options.national),
        layouts,
    )
    if roles.population and not roles.geo:
        raise InputError("`population` gives the size of regions. Name their column with `geo`.")
    if roles.national and not roles.population:
        raise InputError("`national` channels are shared out by `population`. Name its column.")
    if strangers := [name for name in roles.national if name not in roles.exposure]:
        raise InputError(f"`national` names {listing(strangers)}. List it under `spend` as well.")
    parts: dict[str, Sequence[str | None]] = {
        "date": [roles.date],
        "outcome": [roles.outcome],
        "geo": [roles.geo],
        "spend": spend,
        "organic": organic,
        "exposure": [driver for channel, driver in drivers.items() if driver != channel],
        "controls": roles.controls,
        "candidates": roles.candidates,
    }
    for column, count in Counter(name for names in parts.values() for name in names).items():
        if column and count > 1:
            under = " and ".join(f"`{part}`" for part, names in parts.items() if column in names)
            raise InputError(f"{table.place(column)} is named twice, under {under}. Keep one.")
    return roles


def _own_exposure(
    layouts: list[Layout], exposure: Sequence[str] | Mapping[str, str]
) -> Sequence[str] | Mapping[str, str]:
    """Those of `exposure` that no table of costs has taken."""
    taken = {item for layout in layouts for item in layout.exposure_asked}
    if isinstance(exposure, Mapping):
        return {channel: driver for channel, driver in exposure.items() if channel not in taken}
    return [item for item in exposure if item not in taken]
