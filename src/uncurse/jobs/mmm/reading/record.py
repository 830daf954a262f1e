"""The table that was fitted, and how its totals come from each file's."""

from typing import Any

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.jobs.mmm.reading.joining import Placed
from uncurse.jobs.mmm.reading.panel import Panel
from uncurse.jobs.mmm.reading.roles import Roles
from uncurse.jobs.mmm.reading.wide import MainTable
from uncurse.stats.arrays import Floats
from uncurse.tables.text import folded


def fitted_table(
    panel: Panel,
    roles: Roles,
    periods: slice,
    levels: dict[str, list[str]],
    more: dict[str, Floats],
) -> pd.DataFrame:
    """A wide table that `mmm` reads as it is. Rows without an outcome only carry over."""
    timeline = panel.timeline
    grids: list[tuple[str, Any]] = [(roles.date, timeline.dates.astype(str))]
    grids += [(roles.geo, np.array(timeline.regions)[:, None])] if roles.geo else []
    grids += [(roles.outcome, np.where(panel.observed, panel.outcome.values, np.nan))]
    grids += [(series.name, series.values) for series in panel.media]
    drivers = {name: series.values for name, series in panel.drivers.items()}
    for column, labels in levels.items():
        terms = [f"{column}={label or '(empty)'}" for label in labels[1:]]
        shares = np.nan_to_num([drivers[term] for term in terms]).reshape(-1, *timeline.shape)
        if np.isin(shares, (0, 1)).all():  # Else a period mixes levels, and keeps their shares.
            codes = np.tensordot(np.arange(1, len(labels)), shares, 1).astype(np.int64)
            drivers = {name: values for name, values in drivers.items() if name not in terms}
            drivers[column] = np.array(labels)[codes]
    columns = {}
    for name, values in (*grids, *drivers.items()):
        if name in columns:
            raise InputError(f"'{name}' is the name of a channel and of a column. Rename one.")
        columns[name] = values
    columns = columns | {name: values for name, values in more.items() if name not in columns}
    return pd.DataFrame(
        {n: np.broadcast_to(v, timeline.shape)[:, periods].ravel() for n, v in columns.items()}
    )


def reconciliation(
    panel: Panel, main: MainTable, wide: dict[str, Floats], tables: list[Placed]
) -> pd.DataFrame:
    """A row for each file's column: total = fitted + other_dates + counted_twice + mended.

    `wide` holds the main table's outcome and spend, by region and period, as they were read.
    """
    rows = []

    def add(table: Any, column: str, days: Any, total: float, **parts: float) -> None:
        span = {"rows": len(days), "first": str(days.min()), "last": str(days.max())}
        rows.append({"file": table.name, "column": column, **span, "total": total, **parts})

    def within(values: Floats) -> float:
        return float(values[panel.observed].sum())

    for column, values in wide.items():
        series = panel.outcome if column == panel.outcome.name else panel.spend.get(column)
        once = float(np.nansum(main.amounts(column)[0]))
        total = float(np.nansum(main.table.numbers(column, missing="keep")))
        read = within(values)
        fitted = within(series.values) if series else 0.0
        # A national total that every region repeats, or a total among the channels.
        twice = total - once + (read - fitted if not series or series.shared else 0.0)
        add(
            main.table,
            column,
            main.days,
            total,
            fitted=fitted,
            other_dates=once - read,
            twice=twice,
        )

    channels = {folded(name): series for name, series in panel.spend.items()}
    inside = [_by_channel(panel, each) for each in tables]
    for each, own in zip(tables, inside, strict=True):
        costs, fitted = each.costs, 0.0
        twice = costs.written - costs.amounts.sum()
        for name, amount in own.items():
            if name in channels:
                read = sum(other.get(name, 0.0) for other in inside)
                fitted += within(channels[name].values) * amount / read
            else:
                twice += amount
        outside = costs.amounts.sum() - sum(own.values())
        add(
            costs.table,
            costs.column,
            costs.days,
            costs.written,
            fitted=fitted,
            other_dates=outside,
            twice=twice,
        )
    frame = pd.DataFrame(rows).rename(columns={"twice": "counted_twice"})
    parts = ["fitted", "other_dates", "counted_twice"]
    frame["mended"] = frame["total"] - frame[parts].sum(axis=1)
    rest = [*parts[1:], "mended"]
    frame[rest] = frame[rest].where(frame[rest].abs().gt(1e-9 * frame["total"].abs(), axis=0), 0.0)
    return frame


def _by_channel(panel: Panel, each: Placed) -> dict[str, float]:
    """What a table spent on each channel in the fitted periods."""
    names, codes = each.costs.channels
    share = each.overlap @ (each.split @ panel.observed).T  # (spans, the table's regions)
    sums = np.bincount(codes, each.costs.amounts * share[each.span, each.region], len(names))
    found: dict[str, float] = {}
    for name, amount in zip(names, sums.tolist(), strict=True):
        if amount:
            found[folded(name)] = found.get(folded(name), 0.0) + amount
    return found
