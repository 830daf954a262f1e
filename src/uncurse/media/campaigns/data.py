"""Each campaign's part of its channel."""

from dataclasses import dataclass

from uncurse.stats.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Campaigns:
    """Shares are over all regions. Within a channel and period they sum to one."""

    names: list[str]
    channel: Ints
    """(campaigns,), sorted. Every paid channel has at least one."""
    spend_share: Floats
    """(campaigns, periods)"""
    exposure_share: Floats
    """(campaigns, max_lag + periods)"""
