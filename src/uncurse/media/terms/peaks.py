"""A panel's sharp peaks, such as a retailer's Christmas, which regions feel unequally.

The shared shock moves all regions alike, and the season's waves are too blunt and too shrunk to
give each region a peak of its own height. Left out, those heights pass for regional ROIs of
whichever channel spends most at the peak.
"""

import numpy as np

from uncurse.media.regression import residuals
from uncurse.media.size import POWER_CENTRE, log_peaks, rough_media
from uncurse.media.terms.shapes import Yearly
from uncurse.media.terms.term import Normal, Setting, Term
from uncurse.stats.arrays import Bools, Floats

_BESIDE = ("level", "trend", "controls")
_LEAST_SEEN = 0.1


def regional_peaks(setting: Setting) -> list[Term]:
    """One column: the regions' common peaks, times each region's loading on them.

    The peaks are a copy of the outcome, so the loadings must sum to zero, or the column would take
    national credit from media. The sampler's departures are not bound so. So the loadings come
    from least squares beside each region's own media, shrunk by their standard errors.
    """
    market, size = setting.market, setting.log_size
    peaks = log_peaks(market, setting.assumed, size)
    if not peaks.any():
        return []
    shape, seen = np.exp(size) * np.expm1(peaks), market.observed
    apart = _centred(np.nan_to_num(market.relative_outcome), seen)
    weight = (seen * np.exp(-POWER_CENTRE * (size + peaks)))[..., None]
    others = setting.columns([term for term in setting.earlier if term.part in _BESIDE])
    others = np.concatenate([others, rough_media(market)], axis=2)
    both = np.stack(np.broadcast_arrays(shape, apart), axis=2)
    left, freedom = residuals(others * weight, both * weight)
    x, y = left[..., 0], left[..., 1]
    information = (x * x).sum(axis=1) + 1e-12
    slopes = (x * y).sum(axis=1) / information
    misses = ((y - slopes[:, None] * x) ** 2).sum(axis=1) / seen.sum(axis=1) * seen.sum() / freedom
    # A region that was absent at the peaks shows nothing of its loading.
    present = seen @ shape**2 > _LEAST_SEEN * shape @ shape
    variances = np.where(present, misses / information + 1e-12, np.inf)
    trust = 1 / (variances + np.median(slopes**2))
    spread = trust @ (slopes**2 - variances.clip(max=1e12)) / (trust.sum() + 1e-300)
    if spread <= 0:
        return []
    kept = spread / (spread + variances)
    loadings = kept * (slopes - kept @ slopes / kept.sum())
    values = _centred(np.outer(loadings, shape), seen)[..., None] / setting.deviation
    return [Term("regional peaks", Yearly(values), Normal(regional=False))]


def _centred(values: Floats, seen: Bools) -> Floats:
    """(regions, periods), less each period's mean over the regions that were seen in it."""
    return np.asarray(values - (values * seen).sum(axis=0) / seen.sum(axis=0).clip(1))
