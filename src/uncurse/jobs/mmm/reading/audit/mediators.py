"""Controls that count what people do, and so may carry part of media's effect.

Query volume is both a confounder and a mediator: paid search follows it, and TV raises it. Left
out, search gets demand's credit; kept as it is, it takes TV's. So it is kept, less the part that
bursts of media bring about. Those channels then get their total effect, as they would without it.
Whether a steady channel leads the queries cannot be told, and it is taken to follow them.

Bursts may instead have been timed to meet the queries. Only the order of events speaks to that, and
seldom clearly, so the model gets its chance and its size as a rival to the channel's effect.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uncurse.errors import InputError, in_full
from uncurse.jobs.mmm.calendar import holiday_columns, period_bounds
from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.jobs.mmm.reading.peaks import yearly_peaks
from uncurse.jobs.mmm.reading.screen import AT_ONCE, Screen, residuals, without_memory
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
_LIKELY, _EVIDENT = 2.5, 3.0
"""In standard errors, for the best of a dozen curves: enough to mend, and to refuse."""
_RAISED, _TIMED = np.array([0.25, 0.45, 0.0]), np.array([0.13, 0.04, 0.13])
"""The prior chances that bursts raise the interest, or only meet it, and that it is high just while
they run, also after them, or before and after. An event that they announce may fade as they do."""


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
            if links := _links(screen, series, given, bursts, _LIKELY):
                responses = [screen.column(link.response) for link in links]
                slopes = _slopes(screen.column(series), *responses, given)[: len(links)]
                _allow_for_timing(screen, series, given, links, slopes)
                _take_out(panel, series, links, slopes)
        elif links := _links(screen, series, given, panel.channels, _EVIDENT):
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


def _links(
    screen: Screen, series: Series, given: Floats, channels: list[str], least: float
) -> list[_Link]:
    """The channels that raise the series, the clearest first, each with the curve that fits best.

    It is regressed on one response at a time, beside the `given` columns and the responses already
    found.
    """
    panel = screen.panel
    curves = [(name, each) for name in channels for each in screen.responses(panel.driver(name))]
    found: list[_Link] = []
    while curves:
        others = np.column_stack([given, *(screen.column(link.response) for link in found)])
        if (freedom := len(others) - others.shape[1] - 2) < 10:
            break
        correlation = _correlations(screen, series, others, [each for _, each in curves])
        z = correlation * np.sqrt(freedom / (1 - correlation**2))
        if z.max() < least:
            break
        found.append(_Link(*curves[z.argmax()]))
        curves = [each for each in curves if each[0] != found[-1].channel]
    return found


def _correlations(
    screen: Screen, series: Series, given: Floats, responses: list[Series], *known: Floats
) -> Floats:
    """(responses,): each one's partial correlation with the series, under AR(1) errors. Those are
    what is left beside the `given` columns and any `known` ones."""
    target = screen.column(series)
    columns = np.transpose([target, *map(screen.column, responses)])
    left = residuals(*without_memory(residuals(target, given, *known), columns, given))
    sizes = np.linalg.norm(left, axis=0) + 1e-9
    return np.asarray(left[:, 0] @ left[:, 1:] / sizes[0] / sizes[1:])


def _chance_timed(screen: Screen, series: Series, given: Floats, link: _Link) -> float:
    """That the channel was timed to meet the series, by Bayes's rule over the shapes of their link.

    A curve with the partial correlation r and f degrees of freedom has a likelihood in proportion
    to (1 - r^2)^(-f / 2). A shape's is the mean over its curves.
    """
    exposure = screen.panel.driver(link.channel)
    curves = screen.responses(exposure) + screen.responses(exposure, both_ways=True)[AT_ONCE:]
    correlation = _correlations(screen, series, given, curves, screen.column(link.response))
    logs = -(len(given) - given.shape[1] - 2) / 2 * np.log1p(-(correlation.clip(0) ** 2))
    likelihoods = np.exp(logs - logs.max())
    shapes = [likelihoods[:AT_ONCE].mean(), *likelihoods[AT_ONCE:].reshape(2, -1).mean(axis=1)]
    return float(_TIMED @ shapes / ((_TIMED + _RAISED) @ shapes))


def _worth(screen: Screen, series: Series) -> float:
    """The outcome's slope on the series, both over their means, beside media and the rest."""
    others = {name: each for name, each in screen.panel.drivers.items() if each is not series}
    rest = Screen.of(replace(screen.panel, drivers=others)).drivers()
    blocks = (screen.column(series), rest, screen.baseline(), screen.media())
    return float(_slopes(screen.outcome, *blocks)[0])


def _slopes(target: Floats, *blocks: Floats) -> Floats:
    """By least squares under AR(1) errors."""
    columns = np.column_stack(blocks)
    columns, target = without_memory(residuals(target, columns), columns, target)
    return np.asarray(np.linalg.lstsq(columns, target)[0])


def _allow_for_timing(
    screen: Screen, series: Series, given: Floats, links: list[_Link], slopes: Floats
) -> None:
    """Record each channel's chance of having only met the series, and what that would have sold."""
    panel, responses = screen.panel, [screen.column(link.response) for link in links]
    worth, sales = _worth(screen, series), np.abs(panel.fitted(panel.outcome)).sum(axis=1)
    for k, (link, slope) in enumerate(zip(links, slopes, strict=True)):
        others = np.column_stack([given, *responses[:k], *responses[k + 1 :]])
        chance, share = panel.timed.get(link.channel, (0.0, 0.0))
        chance = max(chance, _chance_timed(screen, series, others, link))
        reached = sales[panel.fitted(link.response).any(axis=1)].sum() / sales.sum()
        panel.timed[link.channel] = (chance, share + max(float(slope * worth * reached), 0.0))


def _take_out(panel: Panel, series: Series, links: list[_Link], slopes: Floats) -> None:
    """Its mean stays, so that figures for coming periods are still in its units."""

    def size(each: Series) -> Floats:
        total = np.abs(panel.fitted(each)).sum(axis=1, keepdims=True)
        return np.asarray(total / panel.observed.sum(axis=1, keepdims=True))

    unit = size(series)
    for link, slope in zip(links, slopes, strict=True):
        mean = size(link.response)
        series.values = series.values - slope * unit * (link.response.values - mean) / (
            mean + 1e-300
        )
    channels = [link.channel for link in links]
    panel.note(
        "moved_by_media",
        f"{series.place} rises with the bursts of {in_full(channels)}. They may raise it, or only "
        "be timed to meet it, and the intervals of channels that are not `planned` allow for both. "
        "If media cannot move it, list it under `as_is`.",
        *channels,
    )
