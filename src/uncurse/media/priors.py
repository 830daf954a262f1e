"""The prior on ROI, stated on shares of the outcome so that it has no units."""

import math

import numpy as np

from uncurse.media.market import Assumptions, Market
from uncurse.media.model import SharePrior
from uncurse.media.sampler.shares import DEAD_DROP
from uncurse.stats.arrays import Floats

_Z90 = 1.6448536269514722
_SHARE_CONCENTRATION = 4.0
_UNPAID_SHARE, _UNPAID_WIDTH = 0.02, 1.3
# By name: the median spread of log ROI among channels, and the deviation of its log.
_SPREADS = {"pooled": (0.6, 0.4), "wide": (1.5, 0.1), "equal_shares": (0.8, 0.4)}


def share_prior(market: Market, name: str, assumed: Assumptions) -> SharePrior:
    spend = market.fitted_spend.sum(axis=0)
    pooled = spend > 0
    spend_part = spend / max(spend.sum(), 1e-300)
    anchor = pooled / max(pooled.sum(), 1) if name == "equal_shares" else spend_part
    centre = np.log(np.where(pooled, anchor, _UNPAID_SHARE))
    width = np.full(len(spend), _UNPAID_WIDTH)
    for channel, (low, high) in assumed.roi_ranges.items():
        pooled[channel] = False
        centre[channel] = math.log(math.sqrt(low * high) * spend[channel] / market.total_outcome)
        width[channel] = math.log(high / low) / (2 * _Z90)
    if not spend.any():
        # With no spend anywhere, all media is unpaid: its shares are pooled with one another.
        pooled[:], anchor = True, np.full(len(spend), 1 / len(spend))
        centre = np.log(anchor)
    spread, spread_width = _SPREADS[name]
    return SharePrior(
        pooled=pooled,
        centre=centre,
        width=width,
        pooled_spend=float(anchor[pooled].sum()),
        share_alpha=_SHARE_CONCENTRATION * assumed.media_share,
        share_beta=max(_SHARE_CONCENTRATION * (1 - assumed.media_share), 1.0),
        spread_centre=math.log(spread),
        spread_width=spread_width,
        dead_chance=0.1,
        regional_spread=0.4,
    )


def shares_given_pool(prior: SharePrior, pool: Floats, rng: np.random.Generator) -> Floats:
    """One draw of every share for each row of `pool`: a level, and a log spread."""
    shape = (len(pool), len(prior.centre))
    normal = rng.normal(size=shape)
    dead = rng.random(shape) < prior.dead_chance
    offset = pool[:, :1] + np.where(dead, normal - DEAD_DROP, np.exp(pool[:, 1:]) * normal)
    return np.asarray(np.exp(prior.centre + np.where(prior.pooled, offset, prior.width * normal)))


def draw_shares(prior: SharePrior, count: int, rng: np.random.Generator) -> Floats:
    """Draws from the prior. Those that leave no baseline are dropped, so fewer may return."""
    log_spread = rng.normal(prior.spread_centre, prior.spread_width, count)
    shares = shares_given_pool(prior, np.column_stack([np.zeros(count), log_spread]), rng)
    total = prior.pooled_spend * rng.beta(prior.share_alpha, prior.share_beta, count)
    pooled = shares[:, prior.pooled]
    shares[:, prior.pooled] = pooled * total[:, None] / pooled.sum(axis=1, keepdims=True)
    return np.asarray(shares[shares.sum(axis=1) < 1])


def prior_weight(prior: SharePrior, shares: Floats, pool: Floats) -> Floats:
    """The part of each channel's uncertainty that its own data did not remove, from 0 to 1.

    It compares the posterior's 80% range with the range that the channel would have without data
    of its own: the narrower of the prior, and what the other channels imply. Both the plain and
    the log scale are tried, since data can pin an effect near zero or far above the prior.
    """
    rng = np.random.default_rng(0)

    def ranges(values: Floats) -> Floats:
        low, high = np.quantile(values, [0.1, 0.9], axis=0)
        return np.array([high - low, np.log(high / low)])

    without_data = ranges(shares_given_pool(prior, pool, rng))
    if len(fresh := draw_shares(prior, 8000, rng)) > 100:
        without_data = np.minimum(without_data, ranges(fresh))
    return np.asarray(np.minimum((ranges(shares) / without_data).min(axis=0) ** 2, 1.0))
