"""Controls that count what people do, and so may carry part of media's effect.

Query volume is both a confounder and a mediator: paid search follows it, and TV raises it. Left
out, search gets demand's credit; kept as it is, it takes TV's. So it is kept, less the part that
bursts of media bring about. Those channels then get their total effect, as they would without it.
Whether a steady channel leads the queries cannot be told, and it is taken to follow them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uncurse.errors import InputError, in_full
from uncurse.jobs.mmm.calendar import holiday_columns, period_bounds
from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.peaks import yearly_peaks
from uncurse.jobs.mmm.reading.screen import Screen, residuals, without_memory
from uncurse.stats.arrays import Floats
from uncurse.tables.naming import mentions

_INTEREST = r"quer(y|ies)|gqv|search(es)?|trends|awareness|consideration|mentions|buzz"
_VISITS = r"visits|visitors|sessions|traffic|footfall|page ?views|clicks|leads|sign ?ups|installs"
_NOT_OURS = r"comp(etit\w*)?|rivals?|category|industry|generic|non ?brand\w*|unbranded"
"""Interest in others, or in a whole category, is demand that media is timed to meet."""
_FOLLOWERS = r"search|sem|sea|ppc|adwords|shopping|pla|pmax|retarget\w*|remarket\w*|affiliates?"
"""Channels that are paid for as people come, and follow demand however much their budgets jump."""
_BURSTS = 0.55
"""The deviation of log(exposure / its mean + 0.15), less trend and season, that demand seldom
reaches."""
_EVIDENT = 3.0
"""In standard errors, for the best of a dozen curves."""


class _Link(NamedTuple):
    channel: str
    response: Series


def settle_mediators(panel: Panel) -> None:
    for series in panel.drivers.values():
        if series.trusted or not _counts_people(series):
            continue
        screen = Screen.of(panel)
        given = _other_causes(screen, series)
        if not mentions(_VISITS, series.name):
            bursts = [name for name in panel.channels if _comes_in_bursts(screen, name)]
            _take_out(screen, series, given, _links(screen, series, given, bursts))
        elif links := _links(screen, series, given, panel.channels):
            raise InputError(
                f"{series.place} rises with {in_full(link.channel for link in links)}. Media sells "
                "by bringing people in, so this would take media's credit: leave it out. If media "
                "cannot move it, list it under `as_is`."
            )


def _counts_people(series: Series) -> bool:
    named = mentions(f"{_INTEREST}|{_VISITS}", series.name)
    others = mentions(f"{_NOT_OURS}|spend|costs?|price|cpc", series.name)
    return named and not others and len(np.unique(series.values[series.values > -np.inf])) > 2


def _comes_in_bursts(screen: Screen, channel: str) -> bool:
    logs = np.log(screen.column(screen.panel.driver(channel)) + 0.15)
    return not mentions(_FOLLOWERS, channel) and residuals(logs, screen.baseline()).std() > _BURSTS


def _other_causes(screen: Screen, series: Series) -> Floats:
    """Columns for the baseline, the other drivers, and each period at the series' yearly peaks.

    People search before Christmas whether or not TV runs, and TV runs then. A peak's neighbours
    count too, since a long peak is seldom found whole.
    """
    panel, starts, step = screen.panel, screen.panel.timeline.starts, screen.panel.timeline.step
    drivers = {name: each for name, each in panel.drivers.items() if not _counts_people(each)}
    own = replace(panel, outcome=series, drivers=drivers)
    names = yearly_peaks(own, period_bounds(starts, step), 0, np.zeros((len(starts), 0)))
    peaks = np.flatnonzero(holiday_columns(None, names, starts, step).any(axis=1))
    marks = screen.periods[:, None] == np.intersect1d(peaks[:, None] + [-1, 0, 1], screen.periods)
    return np.hstack([screen.baseline(), Screen.of(own).drivers(), marks])


def _links(screen: Screen, series: Series, given: Floats, channels: list[str]) -> list[_Link]:
    """The channels that raise the series, the clearest first, each with the curve that fits best.

    It is regressed on one response at a time, beside the `given` columns and the responses already
    found, with AR(1) errors.
    """
    panel, target = screen.panel, screen.column(series)
    curves = [(name, each) for name in channels for each in screen.responses(panel.driver(name))]
    found: list[_Link] = []
    while curves:
        known = [screen.column(link.response) for link in found]
        others = np.column_stack([given, *known])
        if (freedom := len(others) - others.shape[1] - 2) < 10:
            break
        columns = np.transpose([target, *(screen.column(each) for _, each in curves)])
        left = residuals(*without_memory(residuals(target, others), columns, others))
        sizes = np.linalg.norm(left, axis=0) + 1e-9
        correlation = left[:, 0] @ left[:, 1:] / sizes[0] / sizes[1:]
        z = correlation * np.sqrt(freedom / (1 - correlation**2))
        if z.max() < _EVIDENT:
            break
        found.append(_Link(*curves[z.argmax()]))
        curves = [each for each in curves if each[0] != found[-1].channel]
    return found


def _take_out(screen: Screen, series: Series, given: Floats, links: list[_Link]) -> None:
    """Its mean stays, so that figures for coming periods are still in its units."""
    if not links:
        return
    panel, target = screen.panel, screen.column(series)
    responses = [screen.column(link.response) for link in links]
    columns = np.column_stack([*responses, given])
    columns, target = without_memory(residuals(target, columns), columns, target)
    slopes = np.linalg.lstsq(columns, target)[0]

    def size(each: Series) -> Floats:
        total = np.abs(panel.fitted(each)).sum(axis=1, keepdims=True)
        return np.asarray(total / panel.observed.sum(axis=1, keepdims=True))

    unit = size(series)
    for link, slope in zip(links, slopes, strict=False):
        mean = size(link.response)
        series.values = series.values - slope * unit * (link.response.values - mean) / (
            mean + 1e-300
        )
    channels = [link.channel for link in links]
    panel.note(
        "moved_by_media",
        f"{series.place} rises with the bursts of {in_full(channels)}. That part was taken out of "
        "it, so that they keep their credit. If media cannot move it, list it under `as_is`.",
        *channels,
    )
