"""Demand that is in no column, and that a channel's spend follows.

If spend rises with hidden demand, then the part of spend that the baseline does not explain is a
measure of that demand, and the outcome rises with it whatever the adverts do: a control function
(Heckman and Robb 1985). Its slope is told from the channel's effect only by shape, which says
little, so its prior matters. That prior is set for each channel from its own data.

- How large: demand that spend reveals only in part leaves the rest in the errors. So a deviation of
  unexplained spend moves the outcome by about a deviation of the errors, and by less if spend
  swings far more than demand could make it, as planned bursts do.
- How likely: spend that answers the last periods' surprises in the outcome is steered by demand.
"""

import numpy as np

from uncurse.media.regression import residuals
from uncurse.media.size import rough_media
from uncurse.media.terms.shapes import Tabulated
from uncurse.media.terms.term import Normal, Setting, Signed, Term
from uncurse.stats.arrays import Floats

_SLOPE = 1.0
"""The mean slope, in deviations of the errors per deviation of unexplained spend."""
_DEMAND_SWING = 0.4
"""The deviation of log spend up to which demand could be behind it."""
_CHANCE, _TESTED_CHANCE = 0.5, 0.6
_CHASING_Z, _CHASING_WIDTH, _CHASERS = 2.5, 2.0, 0.6
_FLOOR = 0.15
"""Of mean exposure: added before logs are taken, so that a dark week is not infinitely low."""
_MIMIC_CHANCE, _MIMIC_FACTORS = 0.4, (1.0, 1.2, 4.0)
"""Demand may also look just like the channel's effect, and then be far larger than usual."""
_LEADS = (0.4, 0.35, 0.25)


def hidden_demand(setting: Setting) -> list[Term]:
    market = setting.market
    planned = [c for c, known in market.known.items() if known.planned]
    doubted = np.setdiff1d(np.arange(market.spend.shape[2]), planned)
    if not (setting.assumed.confounding and len(doubted)):
        return []
    shapes = _shapes(setting)[:, :, doubted]
    regions, periods, count, kinds = shapes.shape
    flat, seen = shapes.reshape(regions, periods, -1), market.observed[..., None]
    terms = [term for term in setting.earlier if isinstance(term.prior, Normal)]
    baseline = setting.columns(terms) * seen
    unexplained, freedom = residuals(baseline, flat * seen)
    spread = np.sqrt((unexplained**2).sum(axis=(0, 1)) / freedom).reshape(count, kinds)
    outcome = np.nan_to_num(market.relative_outcome)[..., None]
    surprises, freedom = residuals(
        np.concatenate([baseline, rough_media(market) * seen], 2), outcome
    )
    noise = float(np.sqrt((surprises**2).sum() / freedom))
    chasing = _chasing(unexplained[..., ::kinds], surprises)

    # What repeats or is recorded stays with the terms that can be carried into the future.
    foreseen = [t.part != "trend" or t.width == 1 for t in terms for _ in range(t.width)]
    columns = residuals(baseline[..., foreseen], flat * seen)[0].reshape(shapes.shape)
    tested = {c for test in market.tests if test.heeded for c in test.channels}
    found = []
    for k, c in enumerate(doubted.tolist()):
        if spread[k].min() < 1e-3:
            continue
        room = min(_DEMAND_SWING / spread[k, 0], 1.0)
        odds = _CHANCE / (1 - _CHANCE) * chasing[k] * room
        chance, values = odds / (1 + odds), columns[:, :, k] / spread[k]
        if c in tested:
            # A test can show that spend ran against demand too, and must not be outvoted.
            chance, room = max(chance, _TESTED_CHANCE), 1.0
            values = np.concatenate([values, -values[..., :1]], axis=2)
        slope = max(_SLOPE * room * noise, 1e-9)
        mimics = tuple(slope / spread[k, 1] * factor for factor in _MIMIC_FACTORS)
        prior = Signed(slope / setting.deviation, min(chance, 0.8), c, _MIMIC_CHANCE, mimics)
        found.append(Term("hidden demand", Tabulated.past(values), prior))
    return found


def _shapes(setting: Setting) -> Floats:
    """(regions, periods, channels, 3): log exposure, exposure, and log exposure over the last few
    periods, for spend that is raised ahead of demand."""
    market = setting.market
    exposure = market.exposure_rates
    relative = exposure / (exposure[:, market.max_lag :].mean(axis=1, keepdims=True) + 1e-300)
    logs, periods = np.log(relative + _FLOOR), len(market.years)
    places = np.arange(market.max_lag, market.max_lag + periods)
    week = max(round(market.per_year / 52), 1)
    lags = np.arange(week * len(_LEADS))
    recent = sum(_LEADS[lag // week] * logs[:, (places - lag).clip(0)] / week for lag in lags)
    return np.stack([logs[:, places], relative[:, places], recent], axis=3)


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
