"""Negative spend."""

import numpy as np

from uncurse.errors import InputError
from uncurse.jobs.mmm.reading.panel import Panel, Series

_ROUNDING = 1e-9


def settle(panel: Panel, refunds: str) -> None:
    """A refund within a period's own spend is already netted. One beyond it is in doubt."""
    for channel, series in panel.spend.items():
        size = np.nanmax(np.abs(series.values))
        series.values = np.where(np.abs(series.values) < _ROUNDING * size, 0.0, series.values)
        negative = series.values < 0
        if not negative.any():
            continue
        if negative.sum() > 3 and not (series.values > 0).any():
            series.values = 0.0 - series.values
            series.campaigns = {name: -part for name, part in series.campaigns.items()}
            message = "is never positive, as costs are in accounts. Its sign was turned."
            panel.note("negative_costs", f"{series.place} {message}", channel)
            continue
        if refunds == "refuse":
            region, period = np.argwhere(negative)[0]
            raise InputError(
                f"{series.cell(region, period)}: spend is negative on {panel.when(negative)} "
                f"({series.values[region, period]:,.10g}). If that is a refund, set `refunds` to "
                "earlier, to take it off the spend before it, or to ignore."
            )
        total = -series.values[negative].sum()
        if refunds == "earlier":
            _take_off_earlier(series)
        series.values = series.values.clip(0)
        fate = "taken off the spend before them" if refunds == "earlier" else "ignored"
        message = f"refunds of {total:,.2f} on {panel.when(negative)} were {fate}."
        panel.note("refunds", f"{series.place}: {message}", channel)
    for series in panel.exposure.values():
        for region, period in np.argwhere(series.values < 0):
            raise InputError(f"{series.cell(region, period)}: exposure cannot be negative.")


def _take_off_earlier(series: Series) -> None:
    """From the nearest periods that have enough."""
    for region, period in np.argwhere(series.values < 0):
        before = series.values[region, :period][::-1]
        had = np.nan_to_num(before).clip(0)
        before -= (-series.values[region, period] - (np.cumsum(had) - had)).clip(0, had)
        series.values[region, period] = 0.0
