"""The choices that turn a market into a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Specification:
    """The choices that a grid varies. The defaults leave each open: the encompassing model."""

    carryover: str | None = None
    saturation: str | None = None
    candidates: tuple[int, ...] | None = None
    """The candidates that are in, unshrunk. None takes them all, shrunk."""
    trend: str = "flexible"
    roi_prior: str = "pooled"


@dataclass(frozen=True)
class Assumptions:
    """What every specification shares."""

    harmonics: int | None = None
    shrinkage: str = "horseshoe"
    media_share: float | None = None
    """The prior mean of paid media's share of the outcome, if the user has one."""
    growth: bool = True
    """Whether swings and noise may grow with the business."""
    money: bool = False
    """Whether the outcome is in the spend's currency, so that ROIs have a known size."""
    net: bool = False
    """Whether the outcome is net of costs, so that media may cause more than all of it."""
    stock: float = 0.0
    """From 0 to 1: how surely the outcome is of customers who stay, as recurring revenue is."""
    drift: bool = True
    """Whether effectiveness may change over time."""
    confounding: bool = True
    """Whether spend may follow demand that is in no column."""
    same_period: bool = True
    """Whether such demand may have a shape of its own. If not, it mimics the channel's effect."""
