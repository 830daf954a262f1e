"""Demand that is in no column, and that a channel's spend follows.

If spend rises with hidden demand, or ahead of it, the outcome rises with spend whatever the adverts
do. Hidden demand takes one of two shapes. Demand of the same period is a slope on unexplained log
spend: a control function (Heckman and Robb 1985), which carryover helps to tell from the effect.
Any other kind, such as a promotion that spend runs ahead of, is a pattern that the curves can take
on. That is a second slope on the channel's own response, which only a lift test can tell from the
first. Mostly the priors divide the two, so an apparent ROI far above the others' is taken for
demand. The prior on the slope is set for each channel from its own data.

- How large: demand that spend reveals only in part leaves the rest in the errors. So a deviation of
  unexplained spend moves the outcome by about a deviation of the errors, and by less if spend
  swings far more than demand could make it, as planned bursts do. Spend that follows demand
  also swings at least as much as that demand, so errors far larger than spend's swings are mostly
  something else, such as the chance in small counts.
- How likely: less in both those cases and for spend that jitters from period to period, and more
  for spend that answers recent surprises in the outcome.

A channel whose bursts go with query volume may have been timed to meet it. The audit gives the
chance and the size of that, and it is one more mimic.
"""

from dataclasses import replace

import numpy as np

from uncurse.media.data import Knowledge
from uncurse.media.regression import residuals
from uncurse.media.size import rough_media
from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Normal, Setting, Signed, Term
from uncurse.stats.arrays import Floats

_MIMIC_SLOPE, _UNBOUND_SLOPES = 0.5, (0.5, 1.4)
"""Slopes are in deviations of the errors per one of unexplained spend. A mimic's mean is one of
these three. Only the first shrinks for bursts: a budget cap makes even a follower look bursty."""
_ELASTICITY = 0.4
"""The most that demand is expected to move the outcome, for each part by which it moves spend."""
_DEMAND_SWING = 0.4
"""The deviation of log spend up to which demand could be behind all of it."""
_CHANCE, _TESTED_CHANCE, _MOST_CHANCE = 0.75, 0.6, 0.8
_CHASING_Z, _CHASING_WIDTH, _CHASERS = 2.5, 2.0, 0.6
_MIMICS = 1 / 3
_WHITE_AND_LASTING, _FLEETING = (0.0, 0.2), 0.2
"""Demand lasts, and so does spend that follows it. Where unexplained spend has the first of these
autocorrelations, only demand that does not last is left, and its odds are multiplied by this."""
_FLOOR = 0.15
"""Of mean exposure: added before logs are taken, so that a dark week is not infinitely low."""


def hidden_demand(setting: Setting) -> list[Term]:
    market, channels = setting.market, setting.market.spend.shape[2]
    planned = [c for c, known in market.known.items() if known.planned]
    doubted = np.setdiff1d(np.arange(channels), planned).tolist()
    if not (setting.assumed.confounding and doubted):
        return []
    seen, exposure = market.observed[..., None], market.exposure_rates[:, market.max_lag :]
    relative = exposure / (exposure.mean(axis=1, keepdims=True) + 1e-300)
    baseline = setting.columns([t for t in setting.earlier if isinstance(t.prior, Normal)]) * seen
    spend = np.concatenate([np.log(relative + _FLOOR), relative], axis=2)
    unexplained, freedom = residuals(baseline, spend * seen)
    log_spread, spread = np.sqrt((unexplained**2).sum(axis=(0, 1)) / freedom).reshape(2, -1)
    drivers = np.concatenate([baseline, rough_media(market) * seen], axis=2)
    surprises, freedom = residuals(drivers, np.nan_to_num(market.relative_outcome)[..., None])
    noise = max(float(np.sqrt((surprises**2).sum() / freedom)), 1e-9)
    chasing = _chasing(unexplained[..., :channels], surprises)
    lagged = (unexplained[:, 1:] * unexplained[:, :-1]).sum(axis=(0, 1))[:channels]
    autocorrelation = lagged / ((unexplained[..., :channels] ** 2).sum(axis=(0, 1)) + 1e-300)
    lasting = np.interp(autocorrelation, _WHITE_AND_LASTING, [_FLEETING, 1.0])
    lasting = np.maximum(lasting, 1 - 1 / chasing)  # Chasing shows lasting demand in another way.

    tested, found = market.tested_channels, []
    for c in (c for c in doubted if spread[c] > 1e-3):
        room = 1.0 if c in tested else min(_DEMAND_SWING / log_spread[c], 1.0)
        size = noise if c in tested else min(noise, _ELASTICITY * log_spread[c])
        left = 1.0 if c in tested else _MIMICS + (1 - _MIMICS) * lasting[c]
        odds = _CHANCE / (1 - _CHANCE) * chasing[c] * room * left * size / noise
        chance = min(max(odds / (1 + odds), _TESTED_CHANCE * (c in tested)), _MOST_CHANCE)
        # A test can show that spend ran against demand too.
        signs = np.array([1.0, -1.0] if c in tested else [1.0] * setting.assumed.same_period)
        columns = Tabulated.past(unexplained[..., c, None] / log_spread[c] * signs)
        means = tuple(slope * size / spread[c] for slope in (room * _MIMIC_SLOPE, *_UNBOUND_SLOPES))
        mimics = _MIMICS / left if len(signs) else 1.0
        prior = Signed(room * size / setting.deviation, chance, c, mimics, means)
        timed, share = market.known.get(c, Knowledge()).timed
        found.append(Term("hidden demand", columns, _or_timed(prior, timed, share)))
    return found


def _or_timed(prior: Signed, chance: float, share: float) -> Signed:
    """With that `chance` the rival is a mimic whose mean is `share`, and otherwise as it was."""
    if not chance * share > 0:
        return prior
    rest = (1 - chance) * prior.chance
    others = [rest * prior.mimic_chance / len(prior.mimic_means)] * len(prior.mimic_means)
    return replace(
        prior,
        chance=chance + rest,
        mimic_chance=(chance + sum(others)) / (chance + rest),
        mimic_means=(*prior.mimic_means, share),
        mimic_weights=(*others, chance),
    )


def _chasing(spend: Floats, surprises: Floats) -> Floats:
    """(channels,): the Bayes factor for following demand, from the z-score of the last two
    surprises in a regression of unexplained spend on those and on its own past.

    Without demand z is standard normal. With it, z is so for demand that does not last, and
    otherwise normal around `_CHASING_Z`.
    """
    now, last, before = (spend[:, 2 - lag :][:, : spend.shape[1] - 2] for lag in range(3))
    recent = np.broadcast_to(surprises[:, 1:-1] + 0.5 * surprises[:, :-2], now.shape)
    rows = np.stack([now, recent, last, before]).reshape(4, -1, spend.shape[2]).transpose(2, 0, 1)
    precision = np.linalg.inv(rows @ rows.mT + 1e-12 * np.eye(4))
    partial = -precision[:, 0, 1] / np.sqrt(precision[:, 0, 0] * precision[:, 1, 1])
    # Regions share their shocks and their plans, so they do not count as separate evidence.
    z = partial * np.sqrt(now.shape[1] * np.sqrt(len(now)))
    log_ratio = 0.5 * (z**2 - ((z - _CHASING_Z) / _CHASING_WIDTH) ** 2) - np.log(_CHASING_WIDTH)
    return np.asarray(
        1 - _CHASERS + _CHASERS * np.exp(np.where(z > 0, log_ratio, -1.5).clip(max=20))
    )
