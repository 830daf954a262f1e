"""Whether an outcome is a stock: what customers who stay keep paying, or their number.

The fit cannot find this out, since it takes a slow effect for a weak one. But a stock moves only
by those who come and go, so its steps are small, and a surprise stays in it. Sales that start
afresh in each period seldom have both traits.
"""

import numpy as np

from uncurse.media.data import Market
from uncurse.media.regression import residuals
from uncurse.media.share_prior import Z90
from uncurse.media.size import rough_media, typical_region
from uncurse.tables.naming import is_called

_QUALIFIER = r"total|all|daily|weekly|monthly|annual|ending|closing|count|num|number|of|usd|eur|gbp"
_STOCK = (
    r"mrr|arr|(recurring|subscription) revenue|subscribers?|members?|[dwm]aus?|aum"
    r"|(active|paying|paid) (users?|customers?|accounts?|subscri\w+|members?)"
    r"|(customer|user|subscriber|installed) base|(policies|premiums?) in force"
)
_NAMES = rf"(({_QUALIFIER}) )*({_STOCK})( ({_QUALIFIER}))*"
_CALM_AND_LIVELY = np.array([0.02, 0.035])
"""Deviations of a week's step, as parts of the level. A month's are half as large again."""
_FLEETING_AND_LASTING = (1.05, 1.2)
"""The deviation of the surprises' change over a quarter, over that from one period to the next.
For white noise it is 1."""


def like_a_stock(name: str, market: Market) -> float:
    """From 0 to 1."""
    if market.signed:
        return 0.0
    if is_called(_NAMES, name):
        return 1.0
    calm = _calm(market)
    return calm and min(calm, _lasting(market))


def _calm(market: Market) -> float:
    """By the regions' own steps: their mean would be calm whatever it counts."""
    steps = np.diff(market.relative_outcome)
    if not len(steps := steps[np.isfinite(steps)]):
        return 0.0
    deviation = np.quantile(np.abs(steps - np.median(steps)), 0.9) / Z90
    return float(np.interp(deviation, _CALM_AND_LIVELY * (52 / market.per_year) ** 0.25, [1, 0]))


def _lasting(market: Market) -> float:
    """Of what a trend, a season and media's quick effects leave."""
    seen, series = typical_region(market)
    years, quarter = market.years[seen, None], max(round(market.per_year / 4), 2)
    angles, media = 2 * np.pi * years * [1, 2], rough_media(market).mean(axis=0)[seen]
    columns = np.hstack([years ** np.arange(3), np.sin(angles), np.cos(angles), media])
    if len(seen) < columns.shape[1] + 2 * quarter:
        return 1.0  # Too few periods to rule it out.
    left = residuals(columns[None], series[None, :, None])[0].ravel()
    ratio = (left[quarter:] - left[:-quarter]).std() / (np.diff(left).std() + 1e-12)
    return float(np.interp(ratio, _FLEETING_AND_LASTING, [0, 1]))
