"""Each campaign's share of its channel's spend and exposure, once those are mended."""

import numpy as np

from uncurse.jobs.mmm.reading.panel import Panel, Series
from uncurse.media.campaigns.data import Campaigns
from uncurse.stats.arrays import Floats


def campaigns_of(panel: Panel, span: slice, max_lag: int) -> Campaigns:
    names, channels, spend, exposure = [], [], [], []
    reach = np.arange(span.start - max_lag, span.stop).clip(0)
    for at, (channel, series) in enumerate(panel.spend.items()):
        own = sorted(series.campaigns | panel.driver(channel).campaigns) or [channel]
        paid = _shares(series, own, None)
        names += own
        channels += [at] * len(own)
        spend.append(paid[:, span])
        exposure.append(_shares(panel.driver(channel), own, paid)[:, reach])
    return Campaigns(names, np.array(channels), np.vstack(spend), np.vstack(exposure))


def _shares(series: Series, names: list[str], otherwise: Floats | None) -> Floats:
    """(campaigns, periods). A period without rows takes `otherwise`, or the next one's shares."""
    none = np.zeros(series.values.shape[1])
    parts = np.array([series.campaigns.get(name, none) for name in names]).clip(0)
    totals = parts.sum(axis=0)
    if not len(known := np.flatnonzero(totals)):
        return np.full(parts.shape, 1 / len(names))
    source = known[np.searchsorted(known, np.arange(len(totals))).clip(max=len(known) - 1)]
    shares = parts[:, source] / totals[source]
    return shares if otherwise is None else np.where(totals > 0, shares, otherwise)
