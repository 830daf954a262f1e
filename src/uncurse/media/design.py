"""Everything that is learnt from the data before sampling, frozen so that it holds for new data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from uncurse.media.assumptions import Assumptions, Specification
from uncurse.media.data import Market
from uncurse.media.size import log_peaks, log_size, swing_powers
from uncurse.media.terms import (
    channels,
    confounding,
    controls,
    demand,
    freaks,
    peaks,
    season,
    trend,
)
from uncurse.media.terms.shapes import Tabulated, Yearly
from uncurse.media.terms.term import Setting, Signed, Term, Varying, columns_of
from uncurse.stats.arrays import Bools, Floats

TERMS: tuple[Callable[[Setting], list[Term]], ...] = (
    trend.level_and_trend,
    season.yearly_season,
    demand.budget_shapes,
    trend.compound_growth,
    trend.upheavals,
    season.weekdays,
    season.holidays,
    freaks.freak_periods,
    controls.controls,
    controls.candidates,
    demand.launches,
    demand.unknown_past,
    peaks.regional_peaks,
    confounding.hidden_demand,
    channels.drift,
    channels.scale_with_demand,
    channels.known_changes,
)
"""In order: each sees the terms before it."""

_CALENDAR, _DRIVERS = ("season", "weekday", "holidays"), ("controls", "candidates")


@dataclass(frozen=True)
class Design:
    """Its methods take a market with the fitted regions and columns, which starts where the fitted
    one did. It may hold other spend and controls, and end earlier or later."""

    terms: tuple[Term, ...]
    """The baseline's."""
    drift_terms: tuple[Term, ...]
    """Those of each channel's log effectiveness."""
    size: Tabulated
    """The log of how large the business is, relative to its usual size."""
    levels: Floats
    """(regions,): the unit of each region's outcome."""
    total: float
    """The unit of shares."""
    deviation: float
    """The unit of the baseline's priors: the outcome's deviation, relative to its level."""
    exposure_units: Floats
    """(regions, channels): the exposure of a typical active period, for a region of that size."""
    peaks: Yearly | None = None
    """The log of how far a panel rises above its size, if it has sharp peaks."""

    @property
    def periods(self) -> int:
        """How many were fitted."""
        return int(self.size.values.shape[1])

    @property
    def parts(self) -> list[str]:
        """The part of the baseline that each column belongs to."""
        return [term.part for term in self.terms for _ in range(term.width)]

    def present(self, market: Market) -> Bools:
        """(regions, periods): observed, or later than the fitted periods."""
        return np.asarray(market.observed | (np.arange(market.outcome.shape[1]) >= self.periods))

    def log_size(self, market: Market) -> Floats:
        return self.size.at(market)[0, :, 0]

    def log_height(self, market: Market) -> Floats:
        """(periods,): innovations are proportional to a power of this height."""
        size = self.log_size(market)
        return size if self.peaks is None else size + self.peaks.at(market)[0, :, 0]

    def columns(self, market: Market) -> Floats:
        """(regions, periods, columns)"""
        return columns_of(self.terms, market, self.log_size(market))

    def drift_columns(self, market: Market) -> Floats:
        """(periods, columns)"""
        return np.asarray(columns_of(self.drift_terms, market, self.log_size(market))[0])

    def relative_exposure(self, market: Market) -> Floats:
        """(channels, regions, history and periods)"""
        return np.asarray(market.exposure_rates / self.exposure_units[:, None]).transpose(2, 0, 1)


def fit_design(market: Market, choices: Specification, assumed: Assumptions) -> Design:
    relative = market.relative_outcome
    # A few freak periods must not set the scale of every prior.
    usual = np.clip(relative, *np.nanquantile(relative, [0.02, 0.98]))
    deviation = float(np.nanstd(usual if np.nanstd(usual) > 1e-9 else relative))
    setting = Setting(market, choices, assumed, log_size(market, assumed), deviation)
    for learn in TERMS:
        found = (term for term in learn(setting) if term.width or isinstance(term.prior, Signed))
        setting = replace(setting, earlier=(*setting.earlier, *found))
    baseline = [term for term in setting.earlier if not isinstance(term.prior, Varying)]
    rise = log_peaks(market, assumed, setting.log_size)
    return Design(
        _grown(setting, baseline),
        tuple(term for term in setting.earlier if isinstance(term.prior, Varying)),
        Tabulated.held(setting.log_size[:, None]),
        market.levels,
        market.total_outcome,
        deviation,
        exposure_units(market),
        Yearly(rise[None, :, None]) if rise.any() else None,
    )


def exposure_units(market: Market) -> Floats:
    size = market.levels if market.population is None else market.population
    if market.signed and market.population is None and market.fitted_spend.any(axis=1).all():
        # A region that breaks even is not a small one.
        size = market.fitted_spend.sum(axis=1) / market.observed.sum(axis=1)
    per_head = market.observed_exposure / market.spans[:, None] / size[:, None, None]
    # Weighted by exposure, the typical level is not dragged down by a trickle between flights.
    weight = np.sqrt(per_head / per_head.max(axis=(0, 1)))
    typical = (per_head * weight).sum(axis=(0, 1)) / weight.sum(axis=(0, 1))
    return np.asarray(size[:, None] * typical)


def _grown(setting: Setting, terms: list[Term]) -> tuple[Term, ...]:
    """Let the calendar's terms together, and each control and candidate, grow with the business."""
    size, market = setting.log_size, setting.market
    swinging = [term for term in terms if term.part in _CALENDAR + _DRIVERS]
    if not (swinging and size.any()):
        return tuple(terms)
    own = np.concatenate([np.full(term.width, term.part in _DRIVERS) for term in swinging])
    steady = [term for term in terms if term.part not in _CALENDAR + _DRIVERS]
    fixed, swings = (setting.columns(each).mean(axis=0) for each in (steady, swinging))
    powers = swing_powers(market, size, fixed, swings, own * own.cumsum())
    means = np.exp(size[market.observed.any(axis=0), None] * powers).mean(axis=0)
    ends = np.cumsum([term.width for term in swinging])
    growths = iter(np.split(np.array([powers, -np.log(means)]), ends, axis=1))
    return tuple(
        replace(term, growth=next(growths)) if term.part in _CALENDAR + _DRIVERS else term
        for term in terms
    )
