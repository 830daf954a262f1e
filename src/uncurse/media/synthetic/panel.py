"""Simulated regional businesses whose true regional and national ROIs are known."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError
from uncurse.media.synthetic import series
from uncurse.media.synthetic.business import check_size, draw_candidates, draw_roi
from uncurse.media.synthetic.curves import LEAD_IN, TrueMedia, draw_curve, plant_roi
from uncurse.media.synthetic.regimes import REGIMES
from uncurse.stats.arrays import Bools, Floats


@dataclass(frozen=True)
class Panel:
    """A business in several regions. Axes run regions, periods, then channels or columns."""

    dates: NDArray[np.datetime64]
    population: Floats
    outcome: Floats
    spend: Floats
    """A channel bought nationally is shared out by population."""
    controls: Floats
    candidates: Floats
    national: Bools
    """Which channels are bought only nationally."""
    regional_roi: Floats
    """(regions, channels)."""
    roi: Floats
    """National ROI: all the outcome that a channel caused, over all its spend."""
    baseline: Floats
    media: tuple[TrueMedia, ...]

    def contribution(self, spend: Floats | None = None) -> Floats:
        """True outcome caused per region, period and channel, under the actual or other spend."""
        plans = self.spend if spend is None else spend
        return np.stack([m.contribution(plan) for m, plan in zip(self.media, plans, strict=True)])


def simulate_panel(
    seed: int,
    regions: int = 20,
    periods: int = 156,
    channels: int = 5,
    *,
    national_channels: int = 0,
    roi_spread: float = 0.3,
    foreign_curves: bool = False,
) -> Panel:
    """Draw one weekly panel. The last `national_channels` channels are bought only nationally.

    `roi_spread` is the typical deviation of log ROI between regions; it differs by channel.
    Small regions are noisier, and all regions share part of their noise, season and trend.
    """
    check_size(periods, channels)
    if regions < 1 or not 0 <= national_channels <= channels:
        raise InputError(
            f"A panel needs at least one region and from 0 to {channels} national channels, "
            f"not {regions} and {national_channels}."
        )
    rng = np.random.default_rng([seed, regions, periods, channels])
    typical = REGIMES["typical"]
    weeks = LEAD_IN + periods
    population = np.round(1e6 * rng.lognormal(0, 1, regions))
    national = np.arange(channels) >= channels - national_channels
    flighted = series.flighted_channels(rng, channels)
    curves = tuple(draw_curve(rng, foreign=foreign_curves, slow=slow) for slow in flighted)
    spread = roi_spread * rng.uniform(0.6, 1.4, channels)
    regional_roi = draw_roi(rng, channels, typical.roi_level) * rng.lognormal(
        -(spread**2) / 2, spread, (regions, channels)
    )

    trend, season = series.smooth_trend(rng, weeks), series.yearly_season(rng, weeks)
    national_demand, national_price = (series.persistent(rng, weeks, 0.8) for _ in range(2))
    effects = rng.uniform([0.03, 0.04, 0.02, 0.01], [0.10, 0.12, 0.06, 0.04])
    pull = typical.demand_following * np.outer(trend + season, rng.uniform(0.3, 1.7, channels))
    national_plan = series.media_plan(rng, flighted, pull)
    outcome_per_head = rng.uniform(0.05, 0.5)
    budget_per_head = outcome_per_head * typical.spend_share * rng.lognormal(0, 0.3)
    spend_per_head = budget_per_head * series.budget_shares(rng, channels)
    candidates, candidate_effect = draw_candidates(rng, periods)
    shared_shock = rng.uniform(0.01, 0.03) * series.persistent(rng, periods, rng.uniform(0.2, 0.7))
    noise_size, noise_memory = rng.uniform(0.03, 0.06), rng.uniform(0.1, 0.6)

    media, spend, controls, baseline, noise = [], [], [], [], []
    for people, roi in zip(population, regional_roi, strict=True):
        demand = 0.7 * national_demand + 0.7 * series.persistent(rng, weeks, 0.8)
        price = 0.9 * national_price + 0.4 * series.persistent(rng, weeks, 0.8)
        local_pull = pull + typical.demand_following * demand[:, None]
        plan = 0.5 * (national_plan + series.media_plan(rng, flighted, local_pull))
        plan *= rng.lognormal(0, 0.3, channels)
        history = people * spend_per_head * np.where(national, national_plan, plan)
        media.append(plant_roi(curves, history, roi))
        spend.append(history[LEAD_IN:])
        controls.append(np.column_stack([100 + 10 * demand, 25 + price])[LEAD_IN:])

        level = people * outcome_per_head * rng.lognormal(0, 0.25)
        swing = np.column_stack([trend, rng.normal(1, 0.15) * season, demand, -price]) @ effects
        swing += 0.015 * series.smooth_trend(rng, weeks)
        baseline.append(level * (1 + swing[LEAD_IN:] + candidate_effect))
        own = noise_size * (people / 1e6) ** -0.25 * series.persistent(rng, periods, noise_memory)
        noise.append(level * (shared_shock + own))

    all_spend = np.stack(spend)
    caused = np.stack([m.contribution(plan) for m, plan in zip(media, spend, strict=True)])
    return Panel(
        dates=series.week_starts(periods),
        population=population,
        outcome=np.stack(baseline) + caused.sum(axis=2) + np.stack(noise),
        spend=all_spend,
        controls=np.stack(controls),
        candidates=np.tile(candidates, (regions, 1, 1)),
        national=national,
        regional_roi=regional_roi,
        roi=caused.sum(axis=(0, 1)) / all_spend.sum(axis=(0, 1)),
        baseline=np.stack(baseline),
        media=tuple(media),
    )


def with_peak(
    panel: Panel,
    seed: int,
    spread: float = 0.25,
    *,
    height: float = 3.0,
    yearly: float = 0.0,
    moves: int = 0,
    width: float = 2.5,
) -> Panel:
    """With a late autumn that is up to 1 + `height` times as busy and as noisy. The height differs
    by the log deviations `spread` among regions and `yearly` among years, and a year's peak comes
    up to `moves` weeks early or late. Its deviation is `width` weeks. The first two channels spend
    more then."""
    rng, (regions, periods, channels) = np.random.default_rng(seed), panel.spend.shape
    calendar, (year, week) = np.random.default_rng([seed, 1]), divmod(np.arange(periods), 52)
    heights = height * calendar.lognormal(0, yearly, year[-1] + 1)
    summits = 46 + calendar.integers(-moves, moves + 1, year[-1] + 1)
    peak = heights[year] * np.exp(-0.5 * ((week - summits[year]) / width) ** 2)
    peak *= rng.lognormal(0, 0.2, periods)
    swell = 1 + rng.lognormal(0, spread, (regions, 1)) * peak
    spend = panel.spend * (1 + np.outer(peak, np.r_[0.5, 0.2, np.zeros(channels)][:channels]))
    caused = panel.contribution(spend)
    return replace(
        panel,
        outcome=(panel.outcome - panel.contribution().sum(axis=2)) * swell + caused.sum(axis=2),
        spend=spend,
        regional_roi=caused.sum(axis=1) / spend.sum(axis=1),
        roi=caused.sum(axis=(0, 1)) / spend.sum(axis=(0, 1)),
        baseline=panel.baseline * swell,
    )
