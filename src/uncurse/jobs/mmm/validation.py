"""Rolling-origin forecasts, beside those of the same model without media."""

from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import InputError
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.calendar import holiday_columns
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.media.data import DAILY_STEPS, Market
from uncurse.media.studies.validation import held_out_forecast, known_at
from uncurse.stats.arrays import Floats, Mapper
from uncurse.stats.intervals import interval

_TOO_FEW_HELD = 0.7


def _default_horizon(market: Market) -> int:
    """Four weeks of days, and otherwise a quarter."""
    return max(round(market.per_year * (28 / 365.25 if market.step in DAILY_STEPS else 0.25)), 1)


def forecast_origins(study: Study, options: Options) -> range:
    """Where each forecast starts. At least half of the data is left to train on."""
    periods, horizon = len(study.dates), options.horizon or _default_horizon(study.market)
    count = min(options.origins, periods // 2 // horizon)
    if count == 0:
        raise InputError(
            f"A `horizon` of {horizon} leaves too few of the {periods} periods to train on. "
            f"Use at most {periods // 2}."
        )
    return range(periods - count * horizon, periods, horizon)


def _as_seen_from(study: Study, origin: int) -> Market:
    """The market without the holidays that only the outcomes from `origin` on reveal."""
    market = study.market
    if study.holidays_before is None or market.starts is None:
        return market
    names, starts = study.holidays_before(origin), market.starts.astype("M8[D]")
    return replace(market, holidays=holiday_columns(study.country, names, starts, market.step))


def validate(study: Study, origins: range, options: Options, mapper: Mapper) -> Findings:
    pieces = []
    for origin in origins:
        draws: list[Floats] = []
        seen = _as_seen_from(study, origin).until(origin + origins.step)
        for number, media in enumerate((True, False)):
            market = known_at(seen, origin, media)
            stream = np.random.SeedSequence(options.seed, spawn_key=(5, origin, number))
            draws.append(
                held_out_forecast(market, origin, study.choices, study.assumed, stream, mapper)
            )
        ahead = slice(origin, origin + origins.step)
        started = study.market.observed[:, :origin].any(axis=1)
        columns = {
            "origin": study.dates[origin],
            "date": study.dates[ahead],
            "outcome": np.nansum(study.market.outcome[started, ahead], axis=0),
            **interval(draws[0], options.level),
            # A young channel's curve is extrapolated, and a few such draws would own the mean.
            "estimate": np.median(draws[0], axis=0),
            "without_media": np.median(draws[1], axis=0),
        }
        # A period that was left out would count as an outcome of zero, forecast exactly.
        recorded = np.flatnonzero(seen.observed[started, ahead].any(axis=0))
        pieces.append(pd.DataFrame(columns).take(recorded))
    frame = pd.concat(pieces, ignore_index=True)
    actual = frame["outcome"]
    error, plain = (
        float((frame[name] - actual).abs().mean() / actual.abs().mean())
        for name in ("estimate", "without_media")
    )
    facts = {
        "origins": len(origins),
        "horizon": origins.step,
        "error": error,
        "error_without_media": plain,
        "coverage": float(actual.between(frame["low"], frame["high"]).mean()),
    }
    message = (
        f"Knowing the spend did not improve forecasts of held-out periods: they missed by "
        f"{error:.1%} with media and {plain:.1%} without."
    )
    caveats = [Caveat("no_forecast_gain", message)] if error >= plain else []
    if facts["coverage"] < _TOO_FEW_HELD * options.level:
        message = (
            f"The forecasts' intervals held only {facts['coverage']:.0%} of the held-out outcomes: "
            "the business changes in ways that the model does not foresee."
        )
        caveats.append(Caveat("forecasts_missed", message))
    return Findings("mmm", {"forecasts": frame}, {"validation": facts}, tuple(caveats))
