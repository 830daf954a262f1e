"""The tables whose rows are costs, and what each of them calls its columns."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from uncurse.errors import InputError, listing, suggestion
from uncurse.jobs.mmm import headers
from uncurse.jobs.mmm.data_options import DataOptions, MediaColumns
from uncurse.jobs.mmm.reading.pairing import paired
from uncurse.tables import Table, read_table
from uncurse.tables.naming import called, is_called


@dataclass(frozen=True)
class Layout:
    table: Table
    date: str
    end: str | None
    """The last day of rows that cover several."""
    costs: dict[str, str]
    """Each column of costs, with the channel that it is unless a row names another."""
    exposure: dict[str, str]
    """For any column of costs, its column of exposure."""
    exposure_asked: list[str]
    """The entries of the option `exposure` that were found here."""
    channel: str | None
    campaign: str | None
    geo: str | None
    rate: float | None


def media_tables(options: DataOptions) -> list[Table]:
    """Each under a name of its own: its key, its file's name, or its number."""
    media = options.media
    keys: Sequence[str | None] = [*media] if isinstance(media, Mapping) else [None] * len(media)
    sources = [*media.values()] if isinstance(media, Mapping) else media
    tables = [read_table(source, **options.reading | {"sheet": None}) for source in sources]
    names = [table.name for table in tables]
    for at, (table, key, source) in enumerate(zip(tables, keys, sources, strict=True)):
        if key is not None or not isinstance(source, str | os.PathLike):
            table.name = key or f"media {at + 1}"
        elif names.count(table.name) > 1:
            table.name = f"{Path(source).parent.name}/{table.name}"
    for name in {table.name for table in tables if [t.name for t in tables].count(table.name) > 1}:
        raise InputError(f"`media` lists {name} twice.")
    return tables


def matching(table: Table, patterns: Iterable[str | None]) -> list[str]:
    """The columns that the patterns mean here, where some are meant for other tables."""
    found: list[str] = []
    for pattern in filter(None, patterns):
        try:
            found += table.select(pattern)
        except InputError:
            continue
    return list(dict.fromkeys(found))


def is_named(table: Table, names: Iterable[str]) -> bool:
    own = (table.name.casefold(), _stem(table).casefold())
    return any(fnmatchcase(each, Path(name).name.casefold()) for name in names for each in own)


def spend_layouts(
    main: Table, media: list[Table], date: str, options: DataOptions
) -> tuple[list[Layout], list[str]]:
    """The tables of costs, and the main table's columns that are a channel each."""
    tables = [main, *media]
    for name in options.columns or {}:
        if not any(is_named(table, [name]) for table in media):
            hint = suggestion(name, [table.name for table in media]) if media else ""
            raise InputError(f"`columns` names '{name}', which is not among the `media`. {hint}")
    # A sales file's own `Cost` is that of its goods.
    asked = [
        pattern
        for pattern in options.spend
        if not (is_called(headers.COST, pattern) and any(matching(t, [pattern]) for t in media))
    ]
    wide = matching(main, asked) if media else main.select(asked)
    layouts = [_layout(table, _declared(table, options), options, bool(wide)) for table in media]
    labels = matching(main, [options.channel, options.campaign])
    if not labels and len(wide) == 1:
        labels = [name for name in called(headers.CHANNEL, main.columns) if name != options.geo]
        labels = [name for name in labels if name not in matching(main, [options.geo])]
    if wide and labels:
        own = MediaColumns(date=date, spend=wide)
        layouts, wide = [_layout(main, own, options, False), *layouts], []

    for option, patterns in (
        ("spend", options.spend),
        ("channel", [options.channel]),
        ("campaign", [options.campaign]),
    ):
        for pattern in filter(None, patterns):
            known = any(is_called(usual, pattern) for usual in headers.USUAL)
            if not (media and known) and not any(matching(table, [pattern]) for table in tables):
                hint = suggestion(pattern, [name for table in tables for name in table.columns])
                raise InputError(
                    f"`{option}`: there is no column '{pattern}' in "
                    f"{listing(table.name for table in tables)}. {hint}"
                )
    if (options.campaign or options.channels) and not any(each.campaign for each in layouts):
        raise InputError("No table of costs has a column of campaigns. Name it with `campaign`.")
    return layouts, wide


def _stem(table: Table) -> str:
    return re.sub(r"(\.[A-Za-z]\w{1,6}){1,2}$", "", table.name)


def _declared(table: Table, options: DataOptions) -> MediaColumns:
    own = (each for name, each in (options.columns or {}).items() if is_named(table, [name]))
    return next(own, MediaColumns())


def _layout(table: Table, own: MediaColumns, options: DataOptions, among_wide: bool) -> Layout:
    """A column is the one declared for this table, or asked for in all, or usually so called."""

    def column(declared: str | None, asked: str | None, *usual: str) -> str | None:
        if declared:
            return table.column(declared)
        found = matching(table, [asked]) + [n for p in usual for n in called(p, table.columns)]
        return next(iter(found), None)

    dates = [name for name in table.columns if table.kind(name) == "date"]
    date = column(own.date, options.date, *headers.DATES) or (dates[0] if len(dates) == 1 else None)
    costs = table.select(own.spend) or matching(table, options.spend)
    if len(usual := [name for name in costs if is_called(headers.COST, name)]) > 1:
        costs = usual  # Refused below: two names for one cost would count it twice.
    costs = costs or (usual := called(headers.COST, table.columns))
    for part, found in (("date", date), ("spend", len(costs) and len(usual) < 2)):
        if not found:
            raise InputError(
                f"Which column of {table.name} is its {part}? Name it with `{part}`, or in a plan "
                f'under [columns."{table.name}"]. {table.overview()}'
            )
    assert date is not None
    spans = is_called(headers.STARTS, date)
    channel = None if own.name else column(own.channel, options.channel, headers.CHANNEL)
    if channel and len(costs) > 1:
        raise InputError(
            f"{table.name} names its channels in '{channel}', so `spend` must be one column of "
            f"costs, not {listing(costs)}."
        )
    unnamed = bool(re.fullmatch(r"media \d+", table.name))
    alone = len(costs) == 1 and (bool(usual) or not (among_wide or unnamed))
    stem = own.name or ("media" if table.name == "the table" else _stem(table))
    exposure, asked = _exposure(table, costs, own, options)
    return Layout(
        table,
        date,
        column(own.end, None, *[headers.ENDS] * spans),
        {cost: stem if alone or own.name else cost for cost in costs},
        exposure,
        asked,
        channel,
        column(own.campaign, options.campaign, headers.CAMPAIGN),
        column(own.geo, options.geo, headers.GEO) if options.geo else None,
        own.rate,
    )


def _exposure(
    table: Table, costs: list[str], own: MediaColumns, options: DataOptions
) -> tuple[dict[str, str], list[str]]:
    wanted = options.exposure
    if isinstance(wanted, Mapping):
        pairs = {cost: name for cost, name in wanted.items() if matching(table, [name])}
        return paired(table, costs, pairs), list(pairs)
    found = {item: matching(table, [item, item.partition("=")[2]]) for item in wanted}
    if len(costs) > 1:
        asked = [item for item in wanted if found[item]]
        return paired(table, costs, asked), asked
    for item in wanted:
        kinds = [usual for usual in headers.EXPOSURES if is_called(usual, item)]
        found[item] = found[item] or [n for usual in kinds for n in called(usual, table.columns)]
    asked = [item for item in wanted if found[item]]
    names = [table.column(own.exposure)] if own.exposure else [found[item][0] for item in asked]
    return dict(zip(costs, names[:1], strict=False)), asked
