"""From a market and its design to the unit-free arrays that the sampler reads."""

from itertools import product

import numpy as np

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.curve_priors import curve_prior
from uncurse.media.data import Market
from uncurse.media.design import Design
from uncurse.media.model import (
    MIMIC,
    DriftPrior,
    LiftArms,
    Media,
    Model,
    NoisePrior,
    Series,
    Shrinkage,
    SignedTerms,
)
from uncurse.media.share_prior import share_prior
from uncurse.media.size import POWER_CENTRE, POWER_WIDTH
from uncurse.media.terms.term import Normal, Signed, Term, Varying, columns_of
from uncurse.media.vectors import aligned, padded
from uncurse.stats.arrays import Floats, Ints

_LEVEL_SLAB, _PINNED = 10.0, 1e-3
_PACES, _PACE_CHANCES = np.array([0.03, 0.15, 0.45, 1.0]), np.array([0.55, 0.27, 0.14, 0.04])
"""How far log effectiveness wanders in a year: mostly not at all."""


def build_model(
    market: Market, design: Design, choices: Specification, assumed: Assumptions
) -> Model:
    length, log_size = padded(market.outcome.shape[1] + 1), design.log_size(market)
    collapsed = [term for term in design.terms if isinstance(term.prior, Normal)]
    observed = np.vstack([market.observed, market.observed.any(axis=0)])
    series = Series(
        outcome=_pad(np.nan_to_num(market.outcome / market.spans / design.levels[:, None]), length),
        observed=_pad(observed.astype(np.float64), length),
        basis=_pad(columns_of(collapsed, market, log_size).transpose(0, 2, 1), length),
        level_share=design.levels / design.total,
        reported=_pad(market.observed * market.window * market.spans, length),
        log_size=_pad(design.log_height(market), length),
        column_sets=np.zeros((1, 0)),
    )
    media = _media(market, design, length)
    noise = NoisePrior(
        shape=1.0,
        scale=(0.03 * design.deviation) ** 2,
        rho_centre=0.3,
        rho_width=0.4,
        mixture=np.array([25.0, 1.0, 0.3]),
        power_centre=POWER_CENTRE,
        power_width=POWER_WIDTH,
    )
    return Model(
        series,
        media,
        curve_prior(market, design, choices, assumed),
        _drift(market, design, length),
        _signed(market, design, length, len(media.arms.test)),
        share_prior(market, choices.roi_prior, assumed),
        *_shrinkage(collapsed, design.deviation),
        noise,
        market.max_lag + 1,
        min(market.max_lag + 1, design.periods),
    )


def column_places(design: Design) -> tuple[Ints, Ints, Floats]:
    """Where the design has the sampler's collapsed columns and its signed ones, and their signs."""
    priors = [term.prior for term in design.terms for _ in range(term.width)]
    signs = np.array([np.sign(p.mean) if isinstance(p, Signed) else 0.0 for p in priors])
    return np.flatnonzero(signs == 0), np.flatnonzero(signs), signs[signs != 0]


def _media(market: Market, design: Design, length: int) -> Media:
    regions, _, channels = market.exposure.shape
    lag = market.max_lag
    relative = _pad(design.relative_exposure(market), lag + length)
    pieces = [relative.reshape(channels, regions * (lag + length))]
    arms, weights = [], []
    end = regions * (lag + length)
    for number, test in enumerate(market.tests):
        spans = market.spans[test.periods]
        for weight, exposure in test.arms(market):
            for (k, channel), (g, region) in product(
                *map(enumerate, (test.channels, test.regions))
            ):
                piece = np.zeros((channels, lag + len(spans)))
                piece[channel, :lag] = relative[channel, region, test.start :][:lag]
                piece[channel, lag:] = (
                    exposure[k, g] / spans / design.exposure_units[region, channel]
                )
                pieces.append(piece)
                arms.append((number, channel, region, test.start, len(spans), end))
                weights.append(weight * design.levels[region] * spans.mean() / test.scale)
                end += piece.shape[1]

    total = design.total * market.regional_split / design.levels[:, None]
    tests, owners, places, first, periods, start = np.array(arms, np.int64).reshape(-1, 6).T.copy()
    return Media(
        exposure=_pad(np.hstack(pieces), padded(end - lag) + lag),
        total=np.ascontiguousarray(total.T),
        arms=LiftArms(tests, owners, places, first, periods, start, np.array(weights, np.float64)),
        lift=np.array([each.lift / each.scale for each in market.tests], dtype=np.float64),
    )


def _drift(market: Market, design: Design, length: int) -> DriftPrior:
    basis = design.drift_columns(market).T
    centre, width = np.zeros((2, market.spend.shape[2], len(basis)))
    wanders, start = np.zeros(len(basis), dtype=np.bool_), 0
    for term in design.drift_terms:
        assert isinstance(term.prior, Varying)
        own = slice(start, start := start + term.width)
        centre[:, own], width[:, own] = term.prior.centre, term.prior.width
        wanders[own] = term.prior.wanders
    return DriftPrior(_pad(basis, length), centre, width, wanders, _PACES, _PACE_CHANCES)


def _signed(market: Market, design: Design, length: int, arms: int) -> SignedTerms:
    regions, _, channels = market.spend.shape
    signed = [(term, term.prior) for term in design.terms if isinstance(term.prior, Signed)]
    count = channels + sum(prior.channel is None for _, prior in signed)
    shape = (count, max((t.width + len(p.mimic_means) for t, p in signed), default=1))
    chance, chances = np.zeros(count), np.zeros(shape)
    rows, means = np.full(shape, MIMIC), np.ones(shape)
    start, unowned = 0, iter(range(channels, count))
    for term, prior in signed:
        s, own = next(unowned) if prior.channel is None else prior.channel, term.width
        mimics = slice(own, own + len(prior.mimic_means))
        chance[s], rows[s, :own] = prior.chance, np.arange(start, start := start + own)
        chances[s, :own], means[s, :own] = (
            (1 - prior.mimic_chance) / max(own, 1),
            abs(prior.mean) * design.deviation,
        )
        weights = np.array(prior.mimic_weights or [1.0] * len(prior.mimic_means))
        chances[s, mimics] = prior.mimic_chance * weights / (weights.sum() or 1.0)
        means[s, mimics] = prior.mimic_means
    values = columns_of([term for term, _ in signed], market, design.log_size(market))
    columns = _pad((values * column_places(design)[2]).transpose(2, 0, 1), length)
    flat = _pad(columns.reshape(start, regions * length), padded(regions * length + arms))
    return SignedTerms(flat, chance, chances, rows, 1 / means)


def _shrinkage(terms: list[Term], deviation: float) -> tuple[Shrinkage, Shrinkage]:
    """Priors for the coefficients, and for regions' departures from them."""
    widths = [term.width for term in terms]
    priors = [term.prior for term in terms if isinstance(term.prior, Normal)]
    slab = np.repeat([prior.slab * deviation for prior in priors], widths)
    slab[0] = _LEVEL_SLAB
    bases = (0.3 if prior.base is None else prior.base for prior in priors)
    base = deviation * np.concatenate([*map(np.broadcast_to, bases, widths)])
    learnt = np.array([prior.base is not None for prior in priors])
    group = np.repeat(np.where(learnt, np.cumsum(learnt) - 1, -1), widths)
    local = np.repeat([prior.local for prior in priors], widths)
    # Every region has a level of its own; its other coefficients stay near the shared ones.
    regional_group = np.repeat(np.arange(len(terms)) - 1, widths)
    regional_slab = slab * np.repeat([1.0 if p.regional else _PINNED for p in priors], widths)
    return (
        Shrinkage(slab, base, group, local),
        Shrinkage(regional_slab, 0.3 * base, regional_group, np.zeros_like(local)),
    )


def _pad(values: Floats, length: int) -> Floats:
    out = aligned(*values.shape[:-1], length)
    out[..., : values.shape[-1]] = values
    return out
