"""Draws of the outcome in the periods to come, for any number of scenarios.

Scenarios share every draw: of the parameters, of the baseline's and effectiveness's next moves, and
of the noise. So their differences hold only the doubt about what sets them apart.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from uncurse.media.assumptions import Assumptions
from uncurse.media.data import Market
from uncurse.media.effects import evenly
from uncurse.media.fitted import FittedModel
from uncurse.media.model import ERROR_VARIANCES
from uncurse.media.planning.drivers import chance_part, mean_slopes
from uncurse.media.planning.effectiveness import wandering
from uncurse.media.planning.events import Events, spikes_of
from uncurse.media.planning.future import (
    Future,
    drivers_of,
    nearest_recorded,
    periods_in_a_year,
    trading_regions,
    usual_yields,
)
from uncurse.media.planning.level import continued, yearly_waves
from uncurse.media.planning.spending import SpendEffects
from uncurse.media.size import log_size
from uncurse.media.terms.shapes import Tabulated
from uncurse.stats.arrays import Bools, Floats

_UNFORESEEN = ("level", "trend", "hidden demand")
"""The parts of the baseline whose future no calendar and no scenario gives."""
_MOST_DRAWS, _FEWEST_DRAWS, _AFFORDABLE_CELLS = 1000, 200, 20_000_000
_CELLS_AT_ONCE = 4_000_000


class Forecast(NamedTuple):
    """Over the planned periods, in the outcome's units."""

    outcome: Floats
    """(draws, regions, periods)"""
    bought: Floats
    """(draws, channels, periods): the part that the planned spend causes."""
    carried_in: Floats
    """(draws, channels, periods): the part that earlier spend causes, or a channel without any."""
    after: Floats
    """(draws, channels): what the planned spend causes later. It is not in `outcome`."""


def affordable_draws(fitted: FittedModel, market: Market) -> FittedModel:
    """A short posterior is gone through more than once, since each draw meets another future."""
    count = np.clip(_AFFORDABLE_CELLS // market.spend.size, _FEWEST_DRAWS, _MOST_DRAWS)
    return fitted.take(evenly(len(fitted), int(count)))


@dataclass(frozen=True)
class Outlook:
    fitted: FittedModel
    wander: Floats
    """(draws, channels, periods from the origin)"""
    unplanned: Floats
    """(draws, regions, planned periods): the level, the noise, and all that media carries in."""
    carried_in: Floats
    """(draws, channels, planned periods)"""
    reference: Future
    echoes: Floats
    """(2, draws): where in history, from 0 to 1, and with which sign, each draw finds the errors
    of guessed drivers."""

    @classmethod
    def of(cls, fitted: FittedModel, future: Future, rng: np.random.Generator) -> "Outlook":
        """For scenarios that share `future`'s planned periods and the spend before them."""
        fitted = _sized_without_peaks(affordable_draws(fitted, future.market), future.market)
        origin, planned = future.origin, future.planned
        wander = wandering(fitted.media, future.market, future.years, rng)
        market = _dark(future)
        caused, carried_in = _media(fitted, market, future, wander)
        left = market.outcome - caused - _foreseen(fitted, market)
        level = _level(fitted, market, left[..., :origin], future, rng)
        unplanned = caused[..., planned] + level[..., planned.start - origin :]
        echoes = np.array([rng.random(len(fitted)), (-1.0) ** np.arange(len(fitted))])
        return cls(fitted, wander, unplanned, carried_in, future, echoes)

    def forecast(self, future: Future) -> Forecast:
        market, planned = future.market.until(future.planned.stop), future.planned
        caused = SpendEffects.of(future, self.fitted.media, self.wander).caused(future.spend)
        outcome = self.unplanned + caused.by_region + self._errors_of_guesses(future)
        outcome += _foreseen(self.fitted, market)[..., planned]
        carried_in = self.carried_in
        usual = _dark(self.reference)
        if not np.array_equal(usual.exposure, (own := _dark(future)).exposure):
            (before, _), (now, carried_in) = (
                _media(self.fitted, each, future, self.wander) for each in (usual, own)
            )
            outcome += (now - before)[..., planned]
        after = caused.total.sum(axis=2) - caused.by_channel.sum(axis=2)
        return Forecast(outcome * future.trading[:, None], caused.by_channel, carried_in, after)

    def _errors_of_guesses(self, future: Future) -> Floats | float:
        """(draws, regions, planned periods). A driver that is taken to repeat last year misses by
        as much as it did in some stretch of history, with either sign."""
        planned, origin = future.planned, future.origin
        guessed = future.guessed[:, planned.start - origin : planned.stop - origin]
        if not guessed.any():
            return 0.0
        past = future.market.until(origin)
        drivers = np.take_along_axis(drivers_of(past), nearest_recorded(past)[..., None], axis=1)
        lag = min(periods_in_a_year(past), origin * 2 // 3)
        changes = drivers[:, lag:] - drivers[:, :-lag]
        slopes = mean_slopes(self.fitted, future.market)[:, planned] * guessed
        stretches = min(changes.shape[1], _FEWEST_DRAWS)
        places = evenly(changes.shape[1], stretches)[:, None] + np.arange(guessed.shape[1])
        errors = np.array([(slopes * changes.take(at, 1, mode="wrap")).sum(2) for at in places])
        where, sign = self.echoes
        drawn = errors[(where * stretches).astype(int)] * sign[:, None, None]
        return np.asarray(drawn - drawn.mean(axis=0))


def as_recorded(fitted: FittedModel, market: Market, rng: np.random.Generator) -> Floats:
    """(draws, regions, periods after the fitted ones): the forecast under the market's own exposure
    and drivers, for scoring it. The market's later outcomes are not used."""
    origin, periods = fitted.design.periods, len(market.years)
    fitted = _sized_without_peaks(fitted, market)
    guessed = np.zeros_like(drivers_of(market)[:, origin:], np.bool_)
    yields, trading = usual_yields(market)[:, origin:], trading_regions(market.until(origin))
    future = Future(market, origin, slice(origin, periods), yields, guessed, trading)
    wander = wandering(fitted.media, market, future.years, rng)
    known = _media(fitted, market, future, wander)[0] + _foreseen(fitted, market)
    left = (market.outcome - known)[..., :origin]
    return np.asarray(known[..., origin:] + _level(fitted, market, left, future, rng))


def _sized_without_peaks(fitted: FittedModel, market: Market) -> FittedModel:
    """The fit takes a peak that has begun for growth, and one that is past for a decline. Holidays,
    controls and noise grow with the size, so they would carry that mistake forward."""
    design, past = fitted.design, market.until(fitted.design.periods)
    if not (logs := design.log_size(past)).any():
        return fitted
    outcome = _relative_total(fitted, past, trading_regions(past))
    events = Events.of(outcome, 0 * logs, outcome, np.exp(logs), periods_in_a_year(past))
    if not events.times.any():
        return fitted
    logs = log_size(replace(past, outcome=events.cut_from(past.outcome)), Assumptions())
    design = replace(design, size=Tabulated.held(logs[:, None]))
    return replace(fitted, media=replace(fitted.media, design=design))


def _relative_total(fitted: FittedModel, market: Market, regions: Bools) -> Floats:
    """(fitted periods,): the outcome of these regions over the levels of those that were seen."""
    past = market.until(fitted.design.periods)
    levels = fitted.design.levels[regions] @ past.observed[regions] * past.spans
    return np.asarray(np.nansum(past.outcome[regions], axis=0) / np.where(levels, levels, np.nan))


def _dark(future: Future) -> Market:
    """Up to the end of the planned periods, with no spend in them."""
    market = future.market.until(future.planned.stop)
    exposure = market.exposure.copy()
    exposure[:, market.max_lag + future.planned.start :] *= ~future.paid
    return replace(market, exposure=exposure)


def _foreseen(fitted: FittedModel, market: Market) -> Floats:
    """(draws, regions, periods): the calendar's and the drivers' part."""
    return fitted.baseline(market, True, ~np.isin(fitted.design.parts, _UNFORESEEN))


def _media(
    fitted: FittedModel, market: Market, future: Future, wander: Floats
) -> tuple[Floats, Floats]:
    """What media causes: (draws, regions, periods), and (draws, channels, planned periods)."""
    origin, by_region, by_channel = future.origin, [], []
    batches = len(fitted) * market.spend.size // _CELLS_AT_ONCE + 1
    for draws in np.array_split(np.arange(len(fitted)), min(batches, len(fitted))):
        paths = fitted.media.take(draws).paths(market, by_region=True)
        ahead = paths.shape[3] - origin
        paths[..., origin:] *= wander[draws, :, None, :ahead] * future.trading[:, None]
        by_region.append(paths.sum(axis=1))
        by_channel.append(paths[..., future.planned].sum(axis=2))
    return np.concatenate(by_region), np.concatenate(by_channel)


def _level(
    fitted: FittedModel, market: Market, left: Floats, future: Future, rng: np.random.Generator
) -> Floats:
    """(draws, regions, periods from the origin): how `left` (draws, regions, fitted periods), the
    outcome less all that has a known future, goes on. Regions share one path, and each has a second
    for its distance from that."""
    design, origin, trading = fitted.design, future.origin, future.trading
    ahead, seen = len(market.years) - origin, market.observed[trading, :origin]
    chance = chance_part(fitted, market)
    relative = (
        (left + chance[:, :origin])[:, trading]
        / design.levels[trading, None]
        / market.spans[:origin]
    )
    sizes = np.exp(fitted.errors.power.mean() * design.log_size(market)[:origin])
    weights = design.levels[trading] / design.levels[trading].sum()
    shared = weights @ np.nan_to_num(relative) / np.where(seen.any(axis=0), weights @ seen, np.nan)
    if (count := len(weights)) > 1:
        recorded = nearest_recorded(market.until(origin))[None, trading]
        apart = np.take_along_axis(relative - shared[:, None], recorded, axis=2)
        # Where a region is absent, the others' mean is off by their own distances.
        shared += (weights * ~seen.T * apart.mT).sum(axis=2)

    # The fit's own season goes back into the series, and gives way to the one that is found there.
    season, freaks, holidays = _shared_parts(
        fitted, market, weights, trading, ("season", "freaks", "holidays")
    )
    shared += season[:, :origin]
    whole, outcome = shared + freaks[:, :origin], _relative_total(fitted, market, trading)
    year = periods_in_a_year(market)
    events = Events.of(whole.mean(axis=0), holidays.mean(axis=0)[:origin], outcome, sizes, year)
    rises = events.rises(whole, ahead, rng)

    def onward(series: Floats, waves: Floats | None = None) -> Floats:
        spikes = np.array([spikes_of(each, sizes) for each in series.mean(axis=1)])
        calm = events.cut_from(series - spikes[:, None])
        shocks = _shocks(fitted, (*series.shape[:2], ahead), rng)
        return continued(calm, sizes, market.per_year, shocks, rng, waves)

    # Events are measured from a line, so the season must keep to that line under them.
    beyond = np.arange(1, 1 + year + -ahead % year) / market.per_year
    waves = yearly_waves(np.r_[market.years, market.years[-1] + beyond], sizes, market.per_year)
    path = onward(shared[None], events.level(waves.T).T if "season" in design.parts else None)[0]
    path += rises * events.measure(path) - season[:, origin:]
    paths = np.zeros((*left.shape[:2], ahead))
    if count > 1:
        own = onward(apart.transpose(1, 0, 2))
        expected = own.mean(axis=1, keepdims=True)
        own = expected + (own - expected) * np.sqrt(count / (count - 1)) * (1 + rises.clip(0))
        own += events.repeated(apart.mean(axis=0), len(left), ahead)
        paths[:, trading] = (own - np.tensordot(weights, own, 1)).transpose(1, 0, 2)
    paths = (paths + path[:, None]) * design.levels[:, None] * market.spans[origin:]
    return np.asarray(paths - chance[:, origin:])


def _shared_parts(
    fitted: FittedModel, market: Market, weights: Floats, regions: Bools, names: tuple[str, ...]
) -> list[Floats]:
    """(draws, periods) for each of these parts, whose columns all regions share: its mean over the
    `regions`, relative to their levels."""
    slopes, design = fitted.coefficients, fitted.design
    if fitted.departures.size:
        slopes = slopes + weights @ fitted.departures[:, regions]
    columns = design.columns(market)[0].T
    return [(slopes * (np.array(design.parts) == name)) @ columns for name in names]


def _shocks(fitted: FittedModel, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """With the tails that the model found in its errors, and unit variance."""
    chances, variances = fitted.errors.chances.mean(axis=0), np.array(ERROR_VARIANCES)
    drawn = rng.choice(variances, shape, p=chances / chances.sum())
    # The filter's scale has seen spikes only up to a bound, so beyond it they come on top.
    seen = chances @ np.minimum(variances, 16.0)
    return np.asarray(rng.standard_normal(shape) * np.sqrt(drawn / seen))
