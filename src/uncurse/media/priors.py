"""The prior on ROI, stated on shares of the outcome so that it has no units."""

import math

import numpy as np

from uncurse.media.market import Assumptions, Market
from uncurse.media.model import SharePrior
from uncurse.stats.arrays import Floats

_Z90 = 1.6448536269514722
_SHARE_CONCENTRATION = 3.0
_UNPAID_SHARE, _UNPAID_WIDTH = 0.02, 1.3
_DEAD_CHANCE = 0.08
# By name: the median spread of ROI among channels, and the deviation of its log.
_SPREADS = {"pooled": (0.5, 0.35), "wide": (1.2, 0.1), "equal_shares": (0.7, 0.35)}


def share_prior(market: Market, name: str, assumed: Assumptions) -> SharePrior:
    spend = market.fitted_spend.sum(axis=0)
    # With no spend anywhere, the unpaid channels are pooled with one another.
    pooled = spend > 0 if spend.any() else np.ones(len(spend), dtype=np.bool_)
    anchor = pooled * 1.0 if name == "equal_shares" or not spend.any() else spend
    centre = np.where(pooled, anchor / anchor.sum(), _UNPAID_SHARE)
    width, dead_chance = np.full(len(spend), _UNPAID_WIDTH), np.full(len(spend), _DEAD_CHANCE)
    for channel, (low, high) in market.roi_ranges.items():
        pooled[channel], dead_chance[channel] = False, 0.0
        centre[channel] = math.sqrt(low * high) * spend[channel] / market.total_outcome
        width[channel] = math.log(high / low) / (2 * _Z90)
    return SharePrior(
        pooled,
        centre,
        width,
        dead_chance,
        float(centre[pooled].sum()),
        _SHARE_CONCENTRATION * assumed.media_share,
        max(_SHARE_CONCENTRATION * (1 - assumed.media_share), 1.0),
        *_SPREADS[name],
        regional_spread=0.4,
    )


def worths_given_pool(prior: SharePrior, pool: Floats, rng: np.random.Generator) -> Floats:
    """One draw of every channel's share if alive, for each row of `pool`: a level and a spread."""
    size = (len(pool), len(prior.centre))
    level, variance = pool[:, :1], pool[:, 1:] ** 2
    pooled = level * rng.gamma(1 / variance, variance, size)
    return np.asarray(
        prior.centre * np.where(prior.pooled, pooled, rng.lognormal(0, prior.width, size))
    )


def draw_worths(prior: SharePrior, count: int, rng: np.random.Generator) -> Floats:
    """Draws from the prior. Those that leave no baseline are dropped, so fewer may return."""
    spread = prior.spread_centre * rng.lognormal(0, prior.spread_width, count)
    worths = worths_given_pool(prior, np.column_stack([np.ones(count), spread]), rng)
    total = prior.pooled_spend * rng.beta(prior.share_alpha, prior.share_beta, count)
    pooled = worths[:, prior.pooled]
    worths[:, prior.pooled] = pooled * total[:, None] / pooled.sum(axis=1, keepdims=True)
    return np.asarray(worths[worths.sum(axis=1) < 1])


def with_deaths(prior: SharePrior, worths: Floats, rng: np.random.Generator) -> Floats:
    return np.asarray(worths * (rng.random(worths.shape) >= prior.dead_chance))


def prior_weight(prior: SharePrior, shares: Floats, pool: Floats) -> Floats:
    """The part of each channel's uncertainty that its own data did not remove, from 0 to 1.

    It is the posterior variance over the variance that the channel would have without data of its
    own: the lesser of the prior's, and of what the other channels imply. Both the plain and the
    root scale are tried, since data can pin an effect near zero or far above the prior.
    """
    rng = np.random.default_rng(0)

    def variances(values: Floats) -> Floats:
        return np.array([values.var(axis=0), np.sqrt(values).var(axis=0)])

    implied = worths_given_pool(prior, np.tile(pool, (4, 1)), rng)
    without_data = variances(with_deaths(prior, implied, rng))
    if len(fresh := draw_worths(prior, 16_000, rng)) > 100:
        without_data = np.minimum(without_data, variances(with_deaths(prior, fresh, rng)))
    return np.asarray(np.minimum((variances(shares) / without_data).min(axis=0), 1.0))
