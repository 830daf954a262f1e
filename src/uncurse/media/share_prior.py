"""The prior on ROI, stated on shares of the outcome so that it has no units."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import expit

from uncurse.media.assumptions import Assumptions
from uncurse.media.data import Market
from uncurse.media.model import KNOTS_PER_LOG, LEAST_LOG_SHARE, MOST_LOG_SHARE, SharePrior
from uncurse.stats.arrays import Floats

Z90 = 1.6448536269514722
_LOG_SHARES = np.arange(LEAST_LOG_SHARE, MOST_LOG_SHARE + 1e-9, 1 / KNOTS_PER_LOG)
_UNPAID_SHARE, _UNPAID_WIDTH = 0.02, 1.3
_DEAD_CHANCE = 0.06
_BOOSTS, _BOOST_CHANCES = np.array([1.0, 4.0, 20.0]), np.array([0.97, 0.022, 0.008])
"""Some channels, such as email, do return many times what the others do. A gamma has no room for
them, and whatever they caused would go to hidden demand however strong the data."""
_USUAL_SHARE, _SHARE_WIDTH = 0.3, 1.15
"""The mean of media's share, and the deviation of its logit. Meridian's default mean is 0.4."""
USUAL_ROI, _ROI_WIDTH, _ROI_TAIL_WIDTH = 1.4, 0.68, 2.5
"""Of all spend together. Meridian's default has median 1.2, and a vendor's 225 geo tests 2.3."""
_SURPRISE = 0.05
"""The chance that a business is unlike those that the prior's centre comes from."""
_WHOLE, _TAPER, _CEILING = 1.05, 0.03, 1.25
"""Media may cause all of the outcome, and by chance seem to cause a little more."""
# By name: the median spread of ROI among channels, and the deviation of its log.
_SPREADS = {
    "pooled": (0.56, 0.42),
    "wide": (1.0, 0.15),
    "equal_shares": (0.7, 0.35),
    "bridge": (0.75, 0.4),
}
BRIDGED = ("pooled", "wide")
"""These differ only in their spread, so one fit under "bridge" can be reweighted to each."""
_SPREAD_GRID = np.geomspace(0.08, 5.0, 50)
_SHAPES = _SPREAD_GRID**-2.0
_UNEVENNESS = np.linspace(0, 5, 500)
"""The root of the log of the arithmetic over the geometric mean of the relative shares."""


def share_prior(market: Market, name: str, assumed: Assumptions) -> SharePrior:
    spend = market.fitted_spend.sum(axis=0)
    # With no spend anywhere, the unpaid channels are pooled with one another.
    pooled = spend > 0 if spend.any() else np.ones(len(spend), dtype=np.bool_)
    anchor = pooled * 1.0 if name == "equal_shares" or not spend.any() else spend
    centre = np.where(pooled, anchor / anchor.sum(), _UNPAID_SHARE)
    width, dead_chance = np.full(len(spend), _UNPAID_WIDTH), np.full(len(spend), _DEAD_CHANCE)
    for channel, known in market.known.items():
        if known.roi is None:
            continue
        low, high = known.roi
        pooled[channel], dead_chance[channel] = False, 0.0
        centre[channel] = math.sqrt(low * high) * spend[channel] / market.total_outcome
        width[channel] = math.log(high / low) / (2 * Z90)
    return SharePrior(
        pooled,
        centre,
        width,
        dead_chance,
        float(centre[pooled].sum()),
        _total_density(market, assumed),
        math.inf if assumed.net or market.signed else _CEILING,
        *_SPREADS[name],
        regional_spread=0.4,
        boosts=_BOOSTS,
        boost_chances=_BOOST_CHANCES,
    )


def _total_density(market: Market, assumed: Assumptions, factor: float = 1.0) -> Floats:
    """A usual case and a surprising one, mixed, as a log density of the log share. `factor`
    multiplies the usual case's centre."""
    share, spend = np.exp(_LOG_SHARES), float(market.fitted_spend.sum())
    unbounded = assumed.net or market.signed
    if assumed.money and spend and assumed.media_share is None:
        distance = _LOG_SHARES - math.log(factor * USUAL_ROI * spend / market.total_outcome)
        usual, surprising = _normal(distance, _ROI_WIDTH), _surprising(distance)
    else:
        mean = assumed.media_share or _USUAL_SHARE
        usual = _logit_normal(min(factor * mean, (1 + mean) / 2))
        surprising = _surprising(_LOG_SHARES) if unbounded else _LOG_SHARES
    density = np.logaddexp(math.log(1 - _SURPRISE) + usual, math.log(_SURPRISE) + surprising)
    return np.asarray(
        density if unbounded else density - np.logaddexp(0, (share - _WHOLE) / _TAPER)
    )


def _normal(distance: Floats, width: float) -> Floats:
    return np.asarray(-0.5 * (distance / width) ** 2 - math.log(width * math.sqrt(2 * math.pi)))


def _surprising(distance: Floats) -> Floats:
    """Of a log distance from the centre: half-normal above it, and below it uniform in the share.

    A log-normal's lower half would put most of its mass next to nothing. That half is all there is
    for a business that spends more than it takes, and media would then seem to cause little of it.
    """
    shape = np.where(distance < 0, distance, -0.5 * (distance / _ROI_TAIL_WIDTH) ** 2)
    return np.asarray(shape - math.log(1 + _ROI_TAIL_WIDTH * math.sqrt(math.pi / 2)))


def _logit_normal(mean: float) -> Floats:
    """The log density of log s, for a share s with this mean and a normal logit.

    A new mean moves it whole, as `prior_weight` supposes. A beta with a small mean would instead
    pile up at zero.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    centres = np.linspace(-20, 20, 801)
    means = expit(centres[:, None] + _SHARE_WIDTH * nodes) @ weights / weights.sum()
    log_rest = np.log(np.maximum(-np.expm1(_LOG_SHARES), 1e-30))
    distance = _LOG_SHARES - log_rest - np.interp(mean, means, centres)
    return np.asarray(_normal(distance, _SHARE_WIDTH) - log_rest)


def level_weights(
    market: Market, assumed: Assumptions, prior: SharePrior, shares: Floats, factor: float
) -> Floats:
    """(draws,), summing to one: toward a prior that expects `factor` times as much of media."""
    change = _total_density(market, assumed, factor) - prior.total_density
    totals = shares[:, prior.pooled].sum(axis=1) / (prior.pooled_spend or 1.0)
    weights = np.exp(np.interp(np.log(totals + 1e-300), _LOG_SHARES, change))
    return np.asarray(weights / weights.sum())


def bridge_weights(bridge: SharePrior, shares: Floats, names: Sequence[str]) -> Floats:
    """(names, ...): how much likelier each named prior makes `shares` (..., channels), which are
    divided by their boosts."""
    relative = shares[..., bridge.pooled] / bridge.centre[bridge.pooled]
    count = relative.shape[-1]
    if count < 2:
        return np.ones((len(names), *shares.shape[:-1]))
    evenness = np.log(count * relative / relative.sum(axis=-1, keepdims=True)).mean(axis=-1)
    unevenness = np.sqrt(np.abs(evenness))
    return np.exp([np.interp(unevenness, _UNEVENNESS, _bridge_table(count, n)) for n in names])


@cache
def _bridge_table(count: int, name: str) -> Floats:
    """The log weight at each `_UNEVENNESS`.

    Relative shares are Dirichlet given the spread, which is summed out on a grid.
    """
    normaliser = [math.lgamma(count * shape) - count * math.lgamma(shape) for shape in _SHAPES]
    density = -count * (_UNEVENNESS[:, None] ** 2 + math.log(count)) * _SHAPES + normaliser
    centre, width = np.transpose([_SPREADS["bridge"], _SPREADS[name]])
    priors = np.exp(-0.5 * (np.log(_SPREAD_GRID[:, None] / centre) / width) ** 2) / width
    marginal = np.exp(density - density.max(axis=-1, keepdims=True)) @ priors
    return np.asarray(np.log(marginal[:, 1] / marginal[:, 0] + 1e-300))


def prior_weight(
    prior: SharePrior, shares: Floats, alive: Floats, spread: Floats, boosts: Floats
) -> Floats:
    """(channels,): how far each answer follows the prior, from 0 to 1. Arguments are draws.

    Were the prior of a log share moved up by d, each draw's weight would change by d times the
    score, -d log prior / d log share, and so a posterior mean by d times its covariance with that
    score (Giordano, Broderick and Jordan 2018). Over the mean itself, that is 1 without data and 0
    with plenty. The greater of two moves counts: of the channel alone, and of all of them together.
    An answer far below the pool's is measured against the pool's, since data has put it there.
    """
    pooled, relative = prior.pooled, shares / (prior.centre * boosts)
    score = np.log(relative) / prior.width**2
    typical = np.zeros(len(pooled))
    if pooled.any():
        total = shares[:, pooled].sum(axis=1, keepdims=True)
        slope = np.gradient(prior.total_density, _LOG_SHARES)
        level = -np.interp(np.log(total / prior.pooled_spend), _LOG_SHARES, slope)
        unevenness = relative[:, pooled] / relative[:, pooled].mean(axis=1, keepdims=True) - 1
        score[:, pooled] = unevenness / spread**2 + level * shares[:, pooled] / total
        typical[pooled] = prior.centre[pooled] * np.median(total) / prior.pooled_spend
    effects = shares * alive
    swings, unit = effects - effects.mean(axis=0), np.maximum(effects.mean(axis=0), 0.5 * typical)
    moves = np.maximum((swings * score).mean(axis=0), score.sum(axis=1) @ swings / len(swings))
    return np.asarray(np.clip(moves / unit, 0.0, 1.0))
