"""Simulated businesses in which one channel works by its reach and frequency."""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.media.synthetic import series
from uncurse.media.synthetic.business import Business, simulate_business
from uncurse.media.synthetic.curves import LEAD_IN, plant_roi
from uncurse.stats.arrays import Floats


@dataclass(frozen=True)
class ReachBusiness:
    business: Business
    """Its `media` takes that channel's effective exposure in the place of its spend."""
    channel: int
    reach: Floats
    frequency: Floats
    best: float
    """Among the frequencies that were tried."""


def simulate_reach(seed: int, *, foreign: bool = False, roi: float | None = None) -> ReachBusiness:
    """The channel with the most spend buys impressions at a frequency that wanders, and rises with
    its budget. The response to frequency is a Hill curve or, if `foreign`, a Weibull one."""
    plain, rng = simulate_business(seed), np.random.default_rng([seed, 1001])
    channel = int(plain.spend.sum(axis=0).argmax())
    history: Floats = np.vstack([plain.media.earlier_spend, plain.spend])
    budget = history[:, channel] / plain.media.typical_spend[channel]
    swing = rng.uniform(0.4, 0.7) * series.persistent(rng, len(budget), 0.5)
    frequency = (1 + rng.uniform(1.5, 4) * np.exp(swing) * budget**0.3) * (budget > 0)
    reach = 100 * history[:, channel] / np.maximum(frequency, 1)
    half, slope = rng.uniform(1.5, 6), rng.uniform(0.8, 4)

    def response(times: Floats) -> Floats:
        raised = (times / half) ** slope
        return np.asarray(1 - 0.5**raised if foreign else raised / (1 + raised))

    effective = history.copy()
    effective[:, channel] = reach * response(frequency)
    effective[:, channel] *= plain.spend[:, channel].sum() / effective[LEAD_IN:, channel].sum()
    rois = np.where(np.arange(len(plain.roi)) == channel, roi or plain.roi, plain.roi)
    media = plant_roi(plain.media.curves, effective, rois)
    caused = media.contribution(effective[LEAD_IN:]) - plain.contribution()
    business = replace(plain, outcome=plain.outcome + caused.sum(axis=1), media=media, roi=rois)
    reach, frequency = reach[LEAD_IN:], frequency[LEAD_IN:]
    lowest, highest = np.quantile(frequency[reach > 0], [0.01, 0.99])
    tried = np.geomspace(lowest, highest, 500)
    best = float(tried[(response(tried) / tried).argmax()])
    return ReachBusiness(business, channel, reach, frequency, best)
