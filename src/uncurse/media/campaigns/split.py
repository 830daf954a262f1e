"""Each channel's fitted contribution, split among its campaigns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uncurse.media.campaigns.data import Campaigns
from uncurse.media.campaigns.pooling import (
    Regression,
    draw_effectiveness,
    rough_departure,
    unpooled_effectiveness,
)
from uncurse.media.data import Market
from uncurse.media.fitted import FittedModel
from uncurse.media.whitening import whitened
from uncurse.stats.arrays import Bools, Floats, Ints

_DRAWS = 600
_MOST_BLOCKS = 260
_MOST_WHITENED = 5_000_000


@dataclass(frozen=True, eq=False)
class Split:
    """In the reported window. Within a channel, each draw sums to the channel's."""

    spend: Floats
    """(campaigns,)"""
    contribution: Floats
    """(draws, campaigns)"""
    unpooled: Floats
    """(campaigns,): the contribution by least squares."""
    spread: Floats
    """(draws,): the deviation of log effectiveness within a channel."""


def split_channels(
    fitted: FittedModel, market: Market, campaigns: Campaigns, rng: np.random.Generator
) -> Split:
    channel = campaigns.channel
    totals = fitted.reported[:, : channel.max() + 1] * fitted.design.total
    fitted = fitted.thinned(_DRAWS)
    counted = market.observed & market.window
    paths = fitted.media.paths(market)[:, :, 0]
    in_window = fitted.media.paths(market, counted=counted)[:, :, 0]

    pressure = _pressure(market, campaigns)
    profiles = fitted.media.lag_profiles(market, 3 * market.max_lag + 1)[channel]
    stock = _carried(pressure, profiles, market.max_lag)
    membership = np.asarray(channel[:, None] == np.arange(channel.max() + 1), np.float64)
    whole = (membership.T @ stock)[channel]
    shares = stock / whole

    regression = _regression(fitted, market, paths, shares, channel, rng)
    effectiveness, spread = draw_effectiveness(regression, rng)
    # A campaign earns its credit with its spend in the window. One that all but ended before it
    # would otherwise win on carryover alone.
    inside = np.r_[np.zeros(market.max_lag), counted.any(axis=0)]
    acting = _carried(pressure * inside, profiles, market.max_lag)
    earned = _by_campaign(in_window, acting / whole, channel)
    # One that has only just run would lose on what is still to come.
    arrived = acting @ counted.any(axis=0)
    earned *= (pressure @ inside * profiles.sum(axis=1) + 1e-300) / (arrived + 1e-300)
    spend = (
        campaigns.spend_share * (market.spend * counted[..., None]).sum(axis=0).T[channel]
    ).sum(axis=1)
    earned = (earned + 1e-300) * (spend > 0)

    def scaled(parts: Floats, sums: Floats) -> Floats:
        return np.asarray(parts * (sums / (parts @ membership).clip(1e-300))[..., channel])

    drawn = fitted.reported[:, : totals.shape[1]] * fitted.design.total
    # Thinning moves the mean a little, and the subtotals must be those of the channels' table.
    drawn *= totals.mean(axis=0) / drawn.mean(axis=0).clip(1e-300)
    equal = scaled(earned.mean(axis=0), totals.mean(axis=0))
    unpooled = equal * unpooled_effectiveness(regression)
    return Split(spend, scaled(earned * effectiveness, drawn), unpooled, spread)


def _pressure(market: Market, campaigns: Campaigns) -> Floats:
    """(campaigns, max_lag + periods): exposure, valued at each campaign's own mean price.

    So campaigns are pooled toward a like ROI, and cheap impressions earn nothing by being many.
    """
    channel, lag = campaigns.channel, market.max_lag
    exposure = campaigns.exposure_share * market.exposure.sum(axis=0).T[channel]
    spend = campaigns.spend_share * market.spend.sum(axis=0).T[channel]
    shown = exposure[:, lag:] @ market.observed.any(axis=0)
    usual = np.bincount(channel, spend.sum(axis=1)) / np.bincount(channel, shown)
    price = np.divide(spend.sum(axis=1), shown, out=usual[channel], where=shown > 0)
    unlogged = np.pad(spend, [(0, 0), (lag, 0)]) * (shown == 0)[:, None]
    return np.asarray(exposure * price[:, None] + unlogged)


def _carried(pressure: Floats, profiles: Floats, lag: int) -> Floats:
    """(campaigns, periods). A trace of each campaign stays, for periods that no spend reaches."""
    stocks = [
        np.convolve(*pair)[lag : len(pair[0])] for pair in zip(pressure, profiles, strict=True)
    ]
    return np.asarray(np.array(stocks) + 1e-9 * pressure.mean(axis=1, keepdims=True))


def _by_campaign(paths: Floats, shares: Floats, channel: Ints) -> Floats:
    """(draws, campaigns): the sum over periods of each one's share of its channel's path."""
    return np.hstack([paths[:, c] @ shares[channel == c].T for c in range(channel.max() + 1)])


def _regression(
    fitted: FittedModel,
    market: Market,
    paths: Floats,
    shares: Floats,
    channel: Ints,
    rng: np.random.Generator,
) -> Regression:
    """`paths` are (draws, channels, periods). A long series is taken in blocks of periods.

    What campaigns add or take is the same part of the outcome's level in every region.
    """
    design, (regions, periods) = fitted.design, market.outcome.shape
    count = int(np.clip(_MOST_WHITENED // (regions * periods), 8, min(periods, _MOST_BLOCKS)))
    block = np.arange(periods) // -(-periods // count)
    blocks = np.asarray(block[:, None] == np.arange(block[-1] + 1), np.float64)
    unit = design.levels[:, None] * market.spans
    level = (unit * market.observed).sum(axis=0) @ blocks

    regional = fitted.thinned(100).media.paths(market, by_region=True).mean(axis=0) / unit
    series = np.dstack(
        [
            np.broadcast_to(blocks, (regions, *blocks.shape)),
            market.outcome / unit - regional.sum(axis=0),
        ]
    )
    free: Bools = np.ones(len(design.parts), np.bool_)
    media = paths[:, : channel.max() + 1] @ blocks / np.where(level > 0, level, np.inf)
    weights = paths.mean(axis=0)[channel] + 1e-300

    def rows_of(model: FittedModel, errors: Floats) -> Floats:
        """`series @ errors` shows which periods are spikes, and so count for little."""
        return whitened(model, market, series, errors, regional.transpose(1, 2, 0), free)

    def given(rows: Floats) -> Regression:
        reduced = np.asarray(np.linalg.qr(rows, mode="r"))
        reduced = np.pad(reduced, [(0, series.shape[2] - len(reduced)), (0, 0)])
        return Regression(
            design=_single(reduced[:-1, :-1]),
            target=_single(reduced[:-1, -1] + reduced[:-1, :-1] @ media.mean(axis=0).sum(axis=0)),
            other_squares=float(reduced[-1, -1] ** 2),
            observations=len(rows),
            media=_single(media),
            shares=_single((shares * weights) @ blocks / (weights @ blocks)),
            channel=channel,
            sizes=_by_campaign(paths, shares, channel),
        )

    # To the channels' fit, a strong campaign's weeks are spikes, or errors that last. So the
    # campaigns first explain what they can, with errors too faint to be spikes. Spikes are sought
    # in what is left, and the errors' autocorrelation is corrected by that of its innovations.
    rows = rows_of(fitted, np.r_[np.zeros(blocks.shape[1]), 1e-3])
    errors = np.r_[-rough_departure(given(rows), rng), 1.0]
    left, rho = rows @ errors, fitted.errors.rho
    rho = rho + np.clip(left[1:] @ left[:-1] / (left @ left), -max(rho[:, 0].mean(), 0), 0)
    return given(rows_of(replace(fitted, errors=replace(fitted.errors, rho=rho)), errors))


def _single(values: Floats) -> Any:
    """Single precision halves the chains' time, unless subnormal numbers slow the products."""
    return np.where(np.abs(values) > 1e-12, values, 0.0).astype(np.float32)
