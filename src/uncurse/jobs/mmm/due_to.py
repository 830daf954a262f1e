"""Why the outcome changed between two periods, driver by driver."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.mmm.future.columns import source_columns
from uncurse.jobs.mmm.study import Study
from uncurse.media.fitted import FittedModel
from uncurse.media.planning.change import Change, change_between
from uncurse.media.planning.future import drivers_of, periods_in_a_year
from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.intervals import interval

_AFFORDABLE_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 10_000_000, 100, 1000
_PARTS = {"level": "more or fewer periods", "weekday": "season", "freaks": "freak periods"}
"""The rows of those parts of the baseline that are not shown under their own names."""


def latest_periods(study: Study) -> tuple[Bools, Bools]:
    """The last year and the one before. Of less than two years, as many of the last periods as were
    seen a year earlier too; if that is less than a quarter, the two halves."""
    places, year = np.arange(len(study.dates))[::-1], periods_in_a_year(study.market)
    length = min(year, len(places) - year)
    if length < year / 4:
        length = year = len(places) // 2
    return (year <= places) & (places < year + length), places < length


def due_to(
    study: Study, fitted: FittedModel, level: float, before: Bools, after: Bools
) -> Findings:
    """The frame `due_to`, and the fact `change`."""
    market = study.market
    most = np.clip(_AFFORDABLE_CELLS // market.spend.size, _FEWEST_DRAWS, _MOST_DRAWS)
    change = change_between(fitted.thinned(int(most)), market, before, after)
    totals = [float(np.nansum(market.outcome[:, periods])) for periods in (before, after)]
    rows = list(_rows(study, change, before, after, abs(totals[0]) + abs(totals[1])))
    draws = np.array([row[-1] for row in rows])
    rest = totals[1] - totals[0] - draws.sum(axis=0)
    rows.append(("unexplained", "unexplained", "unexplained", np.nan, np.nan, rest))

    names: list[str] = []
    for name, *_ in rows[::-1]:  # A control may be called `trend`.
        while name in names:
            name += " (column)"
        names.insert(0, name)
    columns = ["driver", "kind", "before", "after"]
    frame = pd.DataFrame([row[1:-1] for row in rows], names, columns)
    frame = frame.assign(**interval(np.vstack([draws, rest]).T, level))
    frame["share"] = frame["estimate"] / (totals[0] if totals[0] > 0 else np.nan)
    facts = {
        "before": totals[0],
        "after": totals[1],
        "dates_before": [str(day) for day in study.dates[before][[0, -1]]],
        "dates_after": [str(day) for day in study.dates[after][[0, -1]]],
    }
    return Findings("mmm", {"due_to": frame}, {"change": facts})


def _rows(
    study: Study, change: Change, before: Bools, after: Bools, scale: float
) -> Iterator[tuple[str, str, str, float, float, Floats]]:
    """Name, driver, kind, the driver's own figure before and after, and the draws."""
    market, unknown = study.market, (np.nan, np.nan)
    spend, exposure = (
        np.array([values[:, periods].sum(axis=(0, 1)) for periods in (before, after)])
        for values in (market.spend, market.observed_exposure)
    )
    prices = spend / np.where(exposure > 0, exposure, np.nan)
    for c, name in enumerate(study.channels):
        kind, amounts = ("spend", spend) if market.spend[..., c].any() else ("exposure", exposure)
        yield f"{name}: {kind}", name, kind, amounts[0, c], amounts[1, c], change.spend[:, c]
        if kind == "spend" and study.drivers[c] != name:
            was, now = prices[:, c]
            yield f"{name}: media price", name, "media price", was, now, change.price[:, c]
        yield f"{name}: effectiveness", name, "effectiveness", *unknown, change.effectiveness[:, c]

    sources, drivers = np.array(source_columns(study)), np.nan_to_num(drivers_of(market))
    # Regions count by their size, as their parts do. Otherwise a price that small regions raised
    # and a large one cut would be shown to rise, beside the gain from its cut.
    weights = market.observed * market.levels[:, None] * np.array([before, after])[:, None]
    totals = weights.sum(axis=(1, 2))[:, None]
    means = np.tensordot(weights, drivers) / np.where(totals > 0, totals, np.nan)
    for name in dict.fromkeys(sources.tolist()):
        own = sources == name
        figures = np.full(2, np.nan) if name in study.levels else means[:, own].mean(axis=1)
        yield name, name, "control", figures[0], figures[1], change.drivers[:, own].sum(axis=1)

    parts: dict[str, Floats] = {}
    for part, draws in change.parts.items():
        name = _PARTS.get(part, part)
        parts[name] = parts.get(name, 0.0) + draws
    for name, draws in parts.items():
        if name in ("trend", "season") or np.abs(draws).max() > 1e-9 * scale:
            yield name, name, "baseline", *unknown, draws
