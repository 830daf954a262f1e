"""The kinds of business that can be simulated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Regime:
    """Each changes one thing about the typical business. Where that thing concerns one channel,
    it is the first."""

    periods: int = 156
    channels: int = 5
    roi_level: float = 1.8
    """The median, over businesses, of the level around which a business's ROIs vary."""
    spend_share: float = 0.12
    """The median, over businesses, of total spend over baseline outcome."""
    demand_following: float = 0.05
    """The rise in log spend per deviation of season, trend and market demand."""
    foreign_curves: bool = False
    dead_channels: int = 0
    spikes: bool = False
    growth: bool = False
    """Baseline, season, noise and budgets all grow, 2- to 15-fold."""
    hidden_demand: float = 0.0
    """The rise in log spend per deviation of a demand that is in no column, as in paid search."""
    hidden_promotions: bool = False
    """Spend rises in the week before a promotion that nobody recorded, and during it."""
    chasing: bool = False
    """The budget follows the last two weeks' surprises in sales, which hidden demand prolongs."""
    launch: bool = False
    """The channel starts midway, just as the baseline steps up for another reason."""
    decay: bool = False
    """Effectiveness falls to between a fifth and a half."""
    demand_scaled: bool = False
    """Every effect is proportional to a strong season."""
    market_scaled: bool = False
    """Every curve's ceiling and bend grow with the business."""
    carryover: str | None = None
    """`late` peaks after 6 to 8 weeks; with `brand`, 40 to 70% of the effect takes months."""
    saturation_first: bool = False
    """Every channel saturates within the week, and then carries over."""
    few_bursts: bool = False
    """The channel runs in five single weeks."""
    baseline_left: float = 1.0
    """The part of the baseline, and of its swings, that remains."""
    collapse: bool = False
    """For a few months the business is a fifth to a half of its size, and budgets follow."""
    profit: bool = False
    """Fixed costs bring the mean outcome near zero."""

    @property
    def confounded(self) -> bool:
        return bool(self.hidden_demand or self.hidden_promotions or self.chasing or self.launch)

    @property
    def affects_first_channel(self) -> bool:
        return bool(self.confounded or self.decay or self.carryover or self.few_bursts)


# A regime's place seeds its businesses, so new ones go last.
REGIMES = {
    "typical": Regime(),
    "foreign_curves": Regime(foreign_curves=True),
    "follows_demand": Regime(demand_following=0.25),
    "weak_media": Regime(roi_level=0.6),
    "strong_media": Regime(roi_level=4.0, spend_share=0.13),
    "dead_channel": Regime(dead_channels=1),
    "spikes": Regime(spikes=True),
    "many_channels": Regime(periods=104, channels=10),
    "growth": Regime(growth=True),
    "hidden_demand": Regime(hidden_demand=0.25),
    "hidden_promotions": Regime(hidden_promotions=True),
    "chases_sales": Regime(chasing=True),
    "launch_with_step": Regime(launch=True),
    "decay": Regime(decay=True),
    "scales_with_demand": Regime(demand_scaled=True),
    "scales_with_market": Regime(growth=True, market_scaled=True),
    "late_peak": Regime(carryover="late"),
    "brand": Regime(carryover="brand"),
    "saturation_first": Regime(saturation_first=True),
    "few_bursts": Regime(few_bursts=True),
    "all_paid": Regime(baseline_left=0.0),
    "profit": Regime(profit=True),
    "collapse": Regime(collapse=True),
}
