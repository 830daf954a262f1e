"""Each channel's ROI by year and quarter, and the chance that it fell."""

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.jobs.mmm.future.periods import bounds_of
from uncurse.jobs.mmm.study import Study
from uncurse.media.effects import MediaEffects
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval

FALL = 0.1
"""An ROI has fallen if it is lower by more than this part."""
_DRAWS, _MOST_CELLS = 1000, 20_000_000
_IDLE = 0.05


def over_time(study: Study, media: MediaEffects, level: float) -> Findings:
    """A stretch's ROI is over the spend that acted in it, so that carryover does not tilt it."""
    market = study.market
    if not market.spend.any():
        return Findings("mmm", {})
    media = media.thinned(min(_DRAWS, max(_MOST_CELLS // market.spend.size, 100)))
    caused, acting = media.paths(market)[:, :, 0], acting_spend(study, media)

    def roi(periods: Floats) -> Floats:
        """(draws, channels, stretches), from (periods, stretches)."""
        spent = acting @ periods
        enough = spent > _IDLE * acting.mean(axis=1, keepdims=True) * periods.sum(axis=0)
        return np.asarray(caused @ periods / np.where(enough, spent, np.nan))

    def fell(before: Floats, after: Floats) -> Floats:
        known = ~np.isnan(before + after)[0]
        return np.where(known, (after < (1 - FALL) * before).mean(axis=0), np.nan)

    pieces, bounds = [], bounds_of(study, 0)
    dates = pd.DatetimeIndex(bounds[:-1] + (np.diff(bounds) - 1) // 2)
    for kind, code, a_year in (("year", "Y", 1), ("quarter", "Q", 4)):
        stretch, names = pd.factorize(dates.to_period(code))
        inside = (stretch[:, None] == np.arange(len(names))).astype(np.float64)
        draws = roi(inside)
        earlier = np.pad(draws, [(0, 0), (0, 0), (a_year, 0)], constant_values=np.nan)
        columns = {
            "periods": np.tile(inside.sum(axis=0).astype(np.int64), (len(acting), 1)),
            "spend": market.spend.sum(axis=0).T @ inside,
            **interval(draws, level),
            "p_fell": fell(earlier[..., : len(names)], draws),
        }
        labels = {
            "channel": np.repeat(study.channels, len(names)),
            "by": kind,
            "period": np.tile(names.astype(str), len(acting)),
            "start": np.tile(study.dates[inside.argmax(axis=0)], len(acting)),
        }
        pieces.append(pd.DataFrame(labels | {name: each.ravel() for name, each in columns.items()}))
    frame = pd.concat(pieces, ignore_index=True)
    frame = frame[frame["channel"].isin(np.array(study.channels)[acting.any(axis=1)])]

    periods = np.arange(len(study.dates))
    latest = periods >= len(periods) - min(round(market.per_year), len(periods) // 2)
    before, after = roi(np.c_[~latest, latest].astype(np.float64)).transpose(2, 0, 1)
    table = interval(after, level, "latest") | {"p_fell": fell(before, after)}
    frames = {
        "table": pd.DataFrame(table, index=study.channels),
        "over_time": frame.reset_index(drop=True),
    }
    return Findings("mmm", frames, {"latest_from": str(study.dates[latest][0])})


def acting_spend(study: Study, media: MediaEffects) -> Floats:
    """(channels, periods): spend, carried over by the posterior mean of its lags."""
    market = study.market
    spend = market.spend.sum(axis=0).T
    reach = spend.shape[1] + market.max_lag
    lags = media.thinned(100).lag_profiles(market, reach)
    # Earlier spend is as the model takes it: the earlier exposure, at the usual price.
    price = spend.sum(axis=1) / market.observed_exposure.sum(axis=(0, 1))
    history = market.exposure[:, : market.max_lag].sum(axis=0).T * price[:, None]
    whole = np.hstack([history, spend])
    usual = whole[:, : 2 * market.max_lag + 1].mean(axis=1, keepdims=True)
    felt = np.array([np.convolve(*each)[:reach] for each in zip(whole - usual, lags, strict=True)])
    return np.asarray(np.maximum(felt + usual, 0)[:, market.max_lag :])
