"""Hidden demand that mimics a channel's response, put among the baseline's terms.

In the sampler it is a second slope on the channel's own column. A fitted model must not let it
answer to new spend, so each draw's series is regressed on the calendar's columns, which go on into
the future, and on one further column for each channel, which does not.
"""

from dataclasses import replace

import numpy as np

from uncurse.media.data import Market
from uncurse.media.fitted import FittedModel
from uncurse.media.regression import ridge_solver
from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Normal, Term
from uncurse.stats.arrays import Floats

_CALENDAR = ("level", "trend", "season", "weekday", "holidays")
_VALUES_AT_ONCE = 4_000_000


def with_mimicry(fitted: FittedModel, market: Market, amplitude: Floats) -> FittedModel:
    """`amplitude` (draws, channels, regions) is hidden demand's, on the media's responses."""
    design, active = fitted.design, np.flatnonzero(amplitude.any(axis=(1, 2)))
    if not len(active):
        return fitted
    hidden = replace(fitted.media, amplitude=amplitude)
    unit, seen = design.levels[:, None] * market.spans, market.observed[..., None]
    chosen = np.flatnonzero(np.isin(design.parts, _CALENDAR))
    calendar = design.columns(market)[..., chosen] * seen
    shapes = hidden.take(active).thinned(100).paths(market, by_region=True).sum(axis=0) / unit
    shapes = shapes[shapes.any(axis=(1, 2))].transpose(1, 2, 0)
    shapes -= calendar @ (ridge_solver(calendar) @ shapes)
    shapes /= shapes.std(axis=(0, 1)) + 1e-300
    solver = ridge_solver(np.concatenate([calendar, shapes], axis=2))

    added = shapes.shape[2]
    slopes = np.zeros((len(fitted), len(unit), len(design.parts) + added), np.float32)
    places = np.r_[chosen, len(design.parts) + np.arange(added)]
    for draws in np.array_split(active, 1 + len(active) * market.spend.size // _VALUES_AT_ONCE):
        series = hidden.take(draws).paths(market, by_region=True).sum(axis=1) / unit
        found = solver @ series.transpose(1, 2, 0)
        slopes[np.ix_(draws, np.arange(len(unit)), places)] = found.transpose(2, 0, 1)
    shared = slopes.mean(axis=1, dtype=np.float64)
    term = Term("hidden demand", Tabulated.past(shapes), Normal(base=1.0))
    departures = np.pad(fitted.departures, [(0, 0), (0, 0), (0, added)])
    if departures.size:
        departures += slopes - shared[:, None]
    return replace(
        fitted,
        media=replace(fitted.media, design=replace(design, terms=(*design.terms, term))),
        coefficients=np.pad(fitted.coefficients, [(0, 0), (0, added)]) + shared,
        departures=departures,
    )
