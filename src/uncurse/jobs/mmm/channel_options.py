"""The options of `mmm` that say how a channel works."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ChannelOptions:
    """Funnels between channels, and exposure that is a reach and a frequency."""

    drives: Sequence[str] | Mapping[str, str | Sequence[str]] = ()
    """Channels that feed others, as TV feeds paid search: FEEDER=FED. The feeder's ROI then takes
    in what it causes through them."""
    reach: Sequence[str] | Mapping[str, str] = ()
    """For any channel, the column of how many people it reached in a period, named as for
    `exposure`. It needs `frequency`."""
    frequency: Sequence[str] | Mapping[str, str] = ()
    """For each of those, the column of how often each of them saw it, on average."""
