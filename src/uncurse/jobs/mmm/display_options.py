"""The options of `mmm` that change only how its result is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from uncurse.mechanism.shared import UNRECORDED


@dataclass(frozen=True, kw_only=True)
class DisplayOptions:
    """They hold for the report, the charts and the summary. Tables keep the columns' names."""

    names: Sequence[str] | Mapping[str, str] = field(default=(), metadata=UNRECORDED)
    """What the report calls any channel, control or the outcome: COLUMN=NAME."""
    currency: str | None = field(default=None, metadata=UNRECORDED)
    """The sign or code that the report writes before money, such as EUR or $."""
