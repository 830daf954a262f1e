"""Simulated businesses in which one channel feeds another, as TV feeds paid search."""

from dataclasses import dataclass, replace

import numpy as np

from uncurse.media.synthetic.business import Business, simulate_business
from uncurse.media.synthetic.curves import LEAD_IN, draw_curve, plant_roi
from uncurse.stats.arrays import Floats


@dataclass(frozen=True)
class FunnelBusiness:
    business: Business
    """Its `roi` is each channel's direct one."""
    feeder: int
    fed: int
    indirect_roi: float
    extra_cost: float

    @property
    def total_roi(self) -> float:
        """What would be lost without the feeder, over its own spend."""
        return float(self.business.roi[self.feeder] + self.indirect_roi)


def simulate_funnel(
    seed: int, regime: str = "typical", *, flighted: bool = True, share: float | None = None
) -> FunnelBusiness:
    """A business of that regime, in which a `share` of an always-on channel's spend, by default
    20 to 50%, comes from a feeder. The link has a carryover and a saturation of its own."""
    plain, rng = simulate_business(seed, regime), np.random.default_rng([seed, 1000])
    fed = int(np.flatnonzero(~plain.flighted)[0])
    feeder = int(np.flatnonzero(plain.flighted == flighted)[-1])
    share = rng.uniform(0.2, 0.5) if share is None else share
    history: Floats = np.vstack([plain.media.earlier_spend, plain.spend])
    pressure = history[:, feeder] / plain.media.typical_spend[..., feeder]
    pull = draw_curve(rng, foreign=False, slow=True).response(np.r_[pressure[:LEAD_IN], pressure])
    own = history[:, fed] * (1 - share)
    induced = pull * rng.lognormal(0, 0.1, len(pull)) * share * history[:, fed].mean() / pull.mean()
    history[:, fed] = own + induced

    media, spend = plant_roi(plain.media.curves, history, plain.roi), history[LEAD_IN:]
    caused = media.contribution(spend)
    outcome = plain.outcome + (caused - plain.contribution()).sum(axis=1)
    alone = history.copy()
    alone[:, fed] = own
    without = replace(media, earlier_spend=alone[:LEAD_IN]).contribution(alone[LEAD_IN:])
    return FunnelBusiness(
        replace(plain, outcome=outcome, spend=spend, media=media),
        feeder,
        fed,
        float((caused - without).sum() / spend[:, feeder].sum()),
        float(induced[LEAD_IN:].sum()),
    )
