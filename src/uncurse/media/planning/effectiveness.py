"""Each channel's effectiveness as it is now, and where it may go next."""

from dataclasses import replace

import numpy as np

from uncurse.media.data import Market
from uncurse.media.effects import MediaEffects
from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Term, Varying
from uncurse.stats.arrays import Floats

_SHORTEST_MOVE = 0.5
"""Years. Over less, a path that is made of a few cosines looks smoother than a walk is."""


def as_now(media: MediaEffects) -> MediaEffects:
    """With today's effectiveness in every past period. What repeats with the season still does."""

    def held(term: Term) -> Term:
        if not isinstance(shape := term.shape, Tabulated):
            return term
        values = np.broadcast_to(shape.later[:, None], shape.values.shape)
        return replace(term, shape=replace(shape, values=values))

    terms = tuple(map(held, media.design.drift_terms))
    return replace(media, design=replace(media.design, drift_terms=terms))


def wandering(
    media: MediaEffects, market: Market, years: Floats, rng: np.random.Generator
) -> Floats:
    """(draws, channels, years): the factor, of mean 1, on effectiveness that long after the fit.

    Its log is a random walk. Each draw goes on at the pace that its own past shows: the mean square
    of its half-yearly moves.
    """
    design = media.design
    priors = [term.prior for term in design.drift_terms for _ in range(term.width)]
    walks = np.array([isinstance(prior, Varying) and prior.wanders for prior in priors])
    shape = (*media.drift.shape[:2], len(years))
    if not walks.any():
        return np.ones(shape)
    lag = min(max(round(_SHORTEST_MOVE * market.per_year), 1), design.periods // 2)
    columns = design.drift_columns(market)[: design.periods] * walks
    moves = columns[lag:] - columns[:-lag]
    per_year = moves.T @ moves / len(moves) * market.per_year / lag
    variance = ((media.drift @ per_year) * media.drift).sum(axis=2, keepdims=True).clip(0)
    steps = rng.standard_normal(shape) * np.sqrt(np.diff(years, prepend=0.0))
    factors = np.exp(np.sqrt(variance) * steps.cumsum(axis=2) - variance * years / 2)
    return np.asarray(factors / factors.mean(axis=0))
