"""Simulated businesses whose true ROIs are known, for the demo and for measuring honesty.

A channel's true ROI is the outcome inside the window that it caused, earlier spend's carryover
included, over its spend inside the window.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from uncurse.errors import InputError, suggestion
from uncurse.media.synthetic import series
from uncurse.media.synthetic.curves import LEAD_IN, TrueMedia, draw_curve, plant_roi, with_carryover
from uncurse.media.synthetic.regimes import REGIMES, Regime
from uncurse.stats.arrays import Bools, Floats

CONTROL_NAMES = ("market_demand", "price")
CANDIDATE_NAMES = ("competitor_spend", "promotion", "temperature", "consumer_confidence")
FEWEST_PERIODS = 26


@dataclass(frozen=True)
class Business:
    """What an analyst would have, and the truth behind it. Periods are on the first axis."""

    dates: NDArray[np.datetime64]
    outcome: Floats
    spend: Floats
    controls: Floats
    """Named by `CONTROL_NAMES`. Both move the outcome, and spend moves with them."""
    candidates: Floats
    """Named by `CANDIDATE_NAMES`. The first two move the outcome; the others are noise."""
    roi: Floats
    baseline: Floats
    """The expected outcome without media."""
    flighted: Bools
    media: TrueMedia

    def contribution(self, spend: Floats | None = None) -> Floats:
        """True outcome caused per period and channel, under the actual or any other spend."""
        return self.media.contribution(self.spend if spend is None else spend)

    def roi_from(self, period: int) -> Floats:
        """The true ROIs from that period on."""
        return np.asarray(self.contribution()[period:].sum(0) / self.spend[period:].sum(0))


def simulate_business(
    seed: int,
    regime: str = "typical",
    *,
    periods: int | None = None,
    channels: int | None = None,
    hidden_demand: float = 0.0,
) -> Business:
    """Draw one weekly business. Regimes draw independent businesses from the same seed.

    With `hidden_demand`, the first channel's log spend rises by that much per deviation of a
    demand that moves the outcome and is in no column, as paid search does. 0.3 is strong.
    """
    if regime not in REGIMES:
        raise InputError(f"There is no regime '{regime}'. {suggestion(regime, REGIMES)}")
    kind = REGIMES[regime]
    periods = kind.periods if periods is None else periods
    channels = kind.channels if channels is None else channels
    check_size(periods, channels)
    kind = replace(kind, hidden_demand=hidden_demand or kind.hidden_demand)
    rng = np.random.default_rng([seed, list(REGIMES).index(regime)])
    weeks = LEAD_IN + periods

    trend, season = series.smooth_trend(rng, weeks), series.yearly_season(rng, weeks)
    demand, price, hidden = (series.persistent(rng, weeks, rho) for rho in (0.8, 0.85, 0.7))
    drivers = np.column_stack([trend, season, demand, -price])
    keenness = rng.uniform(0.3, 1.7, (4, channels)) * np.array([[0.7], [1.0], [1.0], [0.3]])
    log_pull = kind.demand_following * drivers @ keenness
    flighted = series.flighted_channels(rng, channels)
    if kind.affects_first_channel:
        flighted[0] = bool(kind.carryover or kind.few_bursts)
    unrecorded, pull, running = _confounding(kind, rng, hidden)
    log_pull[:, 0] += pull

    level = float(10 ** rng.uniform(5, 6.7))
    budget = level * kind.spend_share * rng.lognormal(0, 0.3)
    history = series.media_plan(rng, flighted, log_pull)
    history[:, 0] *= running
    if kind.few_bursts:
        history[:, 0] = 0.4 * series.drops(rng, LEAD_IN, periods, 5)
    history *= budget * series.budget_shares(rng, channels)
    size = series.growth(rng, LEAD_IN, periods) if kind.growth else np.ones(weeks)
    if kind.collapse:
        size[LEAD_IN:] *= series.collapse(rng, periods)
    history *= size[:, None]
    roi = draw_roi(rng, channels, kind.roi_level)
    roi[rng.permutation(channels)[: kind.dead_channels]] = 0.0
    curves = tuple(draw_curve(rng, foreign=kind.foreign_curves, slow=slow) for slow in flighted)
    if kind.carryover:
        curves = (with_carryover(curves[0], rng, kind.carryover), *curves[1:])
    curves = tuple(replace(curve, saturation_first=kind.saturation_first) for curve in curves)
    seasonal = np.exp(0.3 * season * kind.demand_scaled)
    effectiveness = np.repeat(seasonal[LEAD_IN:, None], channels, axis=1)
    if kind.decay:
        effectiveness[:, 0] *= series.decline(rng, periods)
    media = plant_roi(curves, history, roi, effectiveness, size if kind.market_scaled else None)

    candidates, candidate_effect = draw_candidates(rng, periods)
    swing = drivers @ rng.uniform([0.03, 0.04, 0.02, 0.01], [0.10, 0.12, 0.06, 0.04])
    height = level * (size * seasonal)[LEAD_IN:]
    baseline = kind.baseline_left * height * (1 + (swing + unrecorded)[LEAD_IN:] + candidate_effect)
    noise = series.persistent(rng, periods, rng.uniform(0.1, 0.6))
    if kind.spikes:
        noise += series.spikes(rng, periods)
    noise *= height * rng.uniform(0.015, 0.035) * max(kind.baseline_left, 0.3)

    spend = history[LEAD_IN:]
    caused = media.contribution(spend).sum(axis=1)
    if kind.profit:
        baseline -= (baseline + caused).mean() - level * rng.uniform(-0.02, 0.05)
    return Business(
        dates=series.week_starts(periods),
        outcome=baseline + caused + noise,
        spend=spend,
        controls=np.column_stack([100 + 10 * demand, 25 + price])[LEAD_IN:],
        candidates=candidates,
        roi=roi,
        baseline=baseline,
        flighted=flighted,
        media=media,
    )


def _confounding(
    kind: Regime, rng: np.random.Generator, hidden: Floats
) -> tuple[Floats, Floats, Floats]:
    """By week: what moves the baseline unrecorded, what it adds to the first channel's log spend,
    and whether that channel runs."""
    nothing, running = np.zeros_like(hidden), np.ones_like(hidden)
    if kind.hidden_demand:
        return 0.04 * hidden, kind.hidden_demand * hidden, running
    if kind.hidden_promotions:
        promoted = (rng.random(len(hidden)) < 0.1) * rng.lognormal(0, 0.3, len(hidden))
        return 0.1 * promoted, 0.5 * promoted + 0.35 * np.r_[promoted[1:], 0], running
    if kind.chasing:
        return 0.04 * hidden, np.convolve(hidden, [0, 0.2, 0.1])[: len(hidden)], running
    if kind.launch:
        running[: LEAD_IN + int(rng.uniform(0.3, 0.65) * (len(hidden) - LEAD_IN))] = 0.0
        return rng.uniform(0.1, 0.3) * running, nothing, running
    return nothing, nothing, running


def check_size(periods: int, channels: int) -> None:
    """Refuse a window in which a flighted channel might never run."""
    if periods < FEWEST_PERIODS or channels < 1:
        raise InputError(
            f"A simulation needs at least {FEWEST_PERIODS} periods and one channel, "
            f"not {periods} and {channels}."
        )


def draw_roi(rng: np.random.Generator, channels: int, median_level: float) -> Floats:
    """Channel ROIs around a level that differs between businesses, as does their spread."""
    level = median_level * rng.lognormal(0, 0.35)
    variation = rng.uniform(0.3, 0.7)
    return level * rng.gamma(1 / variation**2, variation**2, channels)


def draw_candidates(rng: np.random.Generator, periods: int) -> tuple[Floats, Floats]:
    """The four candidate columns, and their joint effect as a share of the baseline's level."""
    competitor = series.persistent(rng, periods, 0.6)
    promotion = (rng.permutation(periods) < 0.12 * periods).astype(np.float64)
    summer = -np.cos(2 * np.pi * (np.arange(periods) - 2) / series.WEEKS_PER_YEAR)
    temperature = 12 + 9 * summer + 3 * series.persistent(rng, periods, 0.4)
    confidence = 100 + 5 * series.persistent(rng, periods, 0.95)
    effect = rng.uniform(0.03, 0.12) * promotion - rng.uniform(0.005, 0.03) * competitor
    columns = [5e4 * np.exp(0.25 * competitor), promotion, temperature, confidence]
    return np.column_stack(columns), effect
