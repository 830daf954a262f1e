"""The baseline's columns as formats 1 and 2 meant them. No constant here may change."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Market
from uncurse.media.design import Design
from uncurse.media.terms.shapes import Inputs, Tabulated, Waves, standardised
from uncurse.media.terms.term import Normal, Term, columns_of
from uncurse.stats.arrays import Floats, Ints

_SHRUNK = Normal(base=1.0)
"""A stored design is never sampled again, so only whether a term was shrunk still matters."""
_CALENDAR, _DRIVERS = ("season", "weekday", "holidays"), ("controls", "candidates")


def earlier_design(
    market: Market, choices: Specification, assumed: Assumptions, parts: Sequence[str]
) -> Design:
    levels = np.nanmean(market.outcome, axis=1)
    relative = market.outcome / levels[:, None]
    seen = np.flatnonzero(market.observed.any(axis=0))
    series = np.nanmean(relative[:, seen], axis=0)
    size = _log_size(market, seen, series) if assumed.growth else np.zeros(len(market.years))
    terms = _smooth_terms(market, choices, size, seen, list(parts).count("season") // 2)
    if market.step == "day":
        waves, days = Waves.harmonics(3, 365.25 / 7), (np.arange(7) + 0.5) / 365.25
        mix = 2 / 7 * np.cos(2 * np.pi * days * waves.frequency[:, None] + waves.phase[:, None])
        terms.append(Term("weekday", replace(waves, mix=mix)))
    tested = sorted({int(test.channels[0]) for test in market.tests})
    followed = standardised(market.exposure[:, market.max_lag :, tested], market)
    freaks = np.arange(len(size))[None, :, None] == _freaks(seen, series, size)
    controls, candidates = (
        Inputs.standardised(market, name, np.arange(getattr(market, name).shape[2]))
        for name in _DRIVERS
    )
    terms += [
        Term("holidays", Inputs.holidays(market)),
        *(Term("holidays", Inputs.holidays(market, delay), _SHRUNK) for delay in (-1, 1)),
        Term("freaks", Tabulated.past(freaks * 1.0), _SHRUNK),
        Term("controls", controls),
        Term("hidden demand", Tabulated.past(followed), _SHRUNK),
        Term("candidates", candidates, _SHRUNK),
    ]
    terms = [term for term in terms if term.width]
    people = levels if market.population is None else market.population
    per_head = market.observed_exposure / people[:, None, None]
    weight = np.sqrt(per_head / per_head.max(axis=(0, 1)))
    return Design(
        tuple(_grown(market, terms, size, seen, series) if size.any() else terms),
        (),
        Tabulated.held(size[:, None]),
        levels,
        float(np.nansum(market.outcome)),
        float(np.nanstd(relative)),
        people[:, None] * (per_head * weight).sum(axis=(0, 1)) / weight.sum(axis=(0, 1)),
    )


def _smooth_terms(
    market: Market, choices: Specification, size: Floats, seen: Ints, harmonics: int
) -> list[Term]:
    years, span = market.years[:, None], len(size) / market.per_year
    line = Tabulated.held((years / span - 0.5) * math.sqrt(12), math.sqrt(12) / span)
    flexible = choices.trend == "flexible"
    orders = np.arange(1, min(max(round(2.5 * span), 4), 30) + 1 if flexible else 1)
    cosines, season = np.cos(np.pi * years / span * orders), Waves.harmonics(harmonics)
    terms = [
        Term("level", Tabulated.held(np.ones_like(years))),
        Term("trend", line),
        Term("trend", Tabulated.held(cosines), _SHRUNK),
        Term("season", season, _SHRUNK),
    ]
    exposure = market.observed_exposure.sum(axis=0)[seen]
    swings = exposure / exposure.mean(axis=0) - 1
    columns = columns_of(terms, market, size)[0, seen]
    gram = columns.T @ columns + 0.1 * np.eye(columns.shape[1])
    weights = np.linalg.solve(gram, columns.T @ swings @ (1 / (swings.var(axis=0) + 0.04)))
    slow, yearly = np.split(weights[2:, None], [len(orders)])
    if (spread := (cosines @ slow).std()) > 1e-6:
        terms.append(Term("trend", Tabulated.held(cosines @ slow / spread)))
    if (spread := (season.at(market) @ yearly).std()) > 1e-6:
        terms.append(Term("season", replace(season, mix=yearly / spread)))
    if flexible and size.any():
        shapes = np.c_[np.exp(size), np.log(years + 0.03)]
        terms.append(Term("trend", Tabulated.held((shapes - shapes.mean(0)) / shapes.std(0))))
    return terms


def _log_size(market: Market, seen: Ints, series: Floats) -> Floats:
    def running_median(values: Floats) -> Floats:
        reach = round(market.per_year / 6)
        return np.median(sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1), axis=1)

    years = (seen - seen[0] + 0.5)[:, None] / market.per_year
    span = years[-1, 0] + years[0, 0]
    trend = np.c_[years, np.cos(np.pi * years / span * np.arange(max(round(span), 1) + 1))]
    angle = 2 * np.pi * years * np.arange(1, 3 if span >= 1.95 else 1)
    columns, logs = np.c_[trend, np.sin(angle), np.cos(angle)], np.log(np.maximum(series, 0.02))
    slopes = np.linalg.lstsq(columns, logs)[0]
    strays = np.abs(running_median(logs - columns @ slopes)).max()
    sudden = strays > 0.3 + np.median(np.abs(np.diff(logs)))
    slow = running_median(logs) if sudden else trend @ slopes[: trend.shape[1]]
    slow = (slow - slow.mean()) * (np.ptp(slow) > np.log(1.5))
    return np.asarray(np.interp(np.arange(len(market.years)), seen, slow))


def _freaks(seen: Ints, series: Floats, size: Floats) -> Ints:
    neighbours = np.delete(sliding_window_view(np.pad(series, 3, "reflect"), 7), 3, axis=1)
    distance = np.abs(series - np.median(neighbours, axis=1)) * np.exp(-0.7 * size[seen])
    usual, worst = 1.48 * np.median(distance), np.argsort(-distance)[:20]
    return np.sort(seen[worst[distance[worst] > 12 * usual]]) if usual else seen[:0]


def _grown(
    market: Market, terms: list[Term], size: Floats, seen: Ints, series: Floats
) -> list[Term]:
    """Three Gauss-Newton steps on the power of size of the calendar and of each driver."""
    names = np.array([term.part for term in terms for _ in range(term.width)])
    swinging, own = np.isin(names, _CALENDAR + _DRIVERS), np.isin(names, _DRIVERS)
    if not swinging.any():
        return terms
    everything, logs = columns_of(terms, market, size).mean(axis=0)[seen], size[seen, None]

    def whitened(values: Floats) -> Floats:
        return np.asarray((values[1:] - 0.4 * values[:-1]) * np.exp(-0.7 * logs[1:]))

    exposure = market.exposure.sum(axis=0)
    lags = 0.6 ** (24 / max(market.max_lag, 1) * np.arange(market.max_lag + 1))
    carried = sliding_window_view(exposure, len(lags), axis=0) @ lags[::-1]
    media = np.c_[exposure[market.max_lag :], np.sqrt(carried)]
    media = (media / (media.max(axis=0) + 1e-300))[seen]
    others = whitened(np.c_[everything[:, ~swinging], np.exp(logs), media])
    outcome, group = whitened(series[:, None])[:, 0], (own * own.cumsum())[swinging]
    members = group[:, None] == np.unique(group)
    powers = np.full(members.shape[1], 0.7)
    for _ in range(3):
        grown = everything[:, swinging] * np.exp(logs * (members @ powers))
        columns = np.c_[whitened(grown), others]
        gram = columns.T @ columns
        solver = np.linalg.solve(gram + np.diag(1e-3 * gram.diagonal() + 1e-12), columns.T)
        slopes = solver @ outcome
        misses = outcome - columns @ slopes
        variance = misses @ misses / max(len(misses) - (solver.T * columns).sum(), 1.0) + 1e-12
        change = whitened((grown * slopes[: len(group)]) @ members * logs)
        change -= columns @ (solver @ change)
        curvature = change.T @ change + 4 * variance * np.eye(len(powers))
        step = np.linalg.solve(curvature, change.T @ misses - 4 * variance * (powers - 0.7))
        powers = np.clip(powers + step, 0.0, 1.0)
    each = np.zeros(len(names))
    each[swinging] = members @ powers
    growth = np.array([each, -np.log(np.exp(logs * each).mean(axis=0))])
    pieces = np.split(growth, np.cumsum([term.width for term in terms]), axis=1)
    return [replace(term, growth=piece) for term, piece in zip(terms, pieces, strict=False)]
