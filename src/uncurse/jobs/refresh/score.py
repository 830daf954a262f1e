"""The later result's new periods, against what the earlier model forecasts for them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import listing
from uncurse.findings import Caveat, Findings, gate_verdict
from uncurse.jobs.mmm.future.periods import coming_dates, furthest
from uncurse.jobs.mmm.future.scenario import Scenario, driver_terms, scenario_market
from uncurse.jobs.mmm.study import Study
from uncurse.jobs.refresh.options import Options
from uncurse.media.fitted import FittedModel
from uncurse.media.planning.future import drivers_of, trading_regions
from uncurse.media.planning.outlook import Outlook
from uncurse.media.planning.surprise import surprise
from uncurse.stats.arrays import Floats, Ints
from uncurse.stats.intervals import interval, scalar_interval
from uncurse.tables.text import folded

_LIKELY = 0.5


def scored(old: Study, fitted: FittedModel, new: Study, options: Options) -> Findings:
    dates = coming_dates(old, furthest(old.market))
    _, ahead, periods = np.intersect1d(dates, new.dates, return_indices=True)
    regions = _places(old.regions, new.regions)
    if new.dates[-1] <= old.dates[-1]:
        return _unscored("The later result has no new periods.", doubtful=False)
    if not len(ahead) or np.ptp(ahead) >= len(ahead) or old.market.step != new.market.step:
        return _unscored("The new periods do not follow the earlier result's calendar.")
    outcome = _taken(new.market.outcome[:, periods], regions, 0)
    seen = ~np.isnan(outcome) & trading_regions(old.market)[:, None]
    if not (recorded := seen.any(axis=0)).any():
        return _unscored("The new periods have none of the earlier result's regions.")

    future = scenario_market(old, _what_happened(old, new, periods, int(ahead[0])))
    drawn = Outlook.of(fitted, future, np.random.default_rng(options.seed)).forecast(future)
    actual, dates = np.where(seen, outcome, 0.0).sum(axis=0)[recorded], dates[ahead][recorded]
    forecast = (drawn.outcome * seen).sum(axis=1)[:, recorded]
    # Where regions are absent, the channels' part is taken to be as large as the others' level.
    sizes = fitted.design.levels * future.trading
    caused = ((drawn.bought + drawn.carried_in) * (sizes @ seen) / sizes.sum())[..., recorded]
    found = surprise(actual, forecast, caused)

    alarm, top = found.p < options.alpha, int(found.chances.argmax())
    expected = caused.sum(axis=2).mean(axis=0)
    causes = pd.DataFrame(
        {"expected": expected, "p_cause": found.chances[:-1], "effect_left": found.factors},
        index=old.channels,
    )
    likely = alarm and found.chances[top] > _LIKELY
    cause = old.channels[top] if likely and top < len(old.channels) else None
    facts = {
        "dates": [str(dates[0]), str(dates[-1])],
        "periods": len(dates),
        "step": old.market.step,
        "outcome": float(actual.sum()),
        **scalar_interval(forecast.sum(axis=1), options.level),
        "miss": float(actual.sum() - forecast.sum(axis=1).mean()),
        "p": found.p,
        "p_baseline": float(found.chances[-1]),
        "cause": cause,
        "since": str(dates[int(found.starts[top])]) if likely else None,
    }
    reason = (
        f"The new periods {'break with' if alarm else 'are in line with'} the earlier model's "
        f"forecast (p = {found.p:.3f}): {actual.sum():,.0f} against {facts['estimate']:,.0f}."
    )
    caveats = _unmodelled(old, new, periods)
    if alarm:
        blame = f" The likeliest cause is {cause}." if cause else ""
        caveats.insert(0, Caveat("alarm", reason + blame, (cause,) if cause else ()))
    forecasts = pd.DataFrame(
        {"date": dates, "outcome": actual, **interval(forecast, options.level)}
    )
    return Findings(
        "refresh",
        {"causes": causes, "forecasts": forecasts},
        {"alarm": alarm, "new_periods": facts, "gate": gate_verdict(not alarm, reason)},
        tuple(caveats),
    )


def _unscored(reason: str, doubtful: bool = True) -> Findings:
    caveats = (Caveat("not_scored", f"{reason} So no forecast was scored."),) * doubtful
    facts = {"alarm": False, "new_periods": None, "gate": gate_verdict(None, reason)}
    return Findings("refresh", {}, facts, caveats)


def _places(wanted: list[str], held: list[str]) -> Ints:
    """Where each name is, or -1."""
    places = {folded(name): place for place, name in enumerate(held)}
    return np.array([places.get(folded(name), -1) for name in wanted], np.int64)


def _taken(values: Floats, places: Ints, axis: int) -> Floats:
    """NaN where the place is -1."""
    margins = [(0, int(each == axis)) for each in range(values.ndim)]
    return np.pad(values, margins, constant_values=np.nan).take(places, axis)


def _what_happened(old: Study, new: Study, periods: Ints, skipped: int) -> Scenario:
    """The later data, laid out as the earlier model's."""
    market, regions = new.market, _places(old.regions, new.regions)

    def laid_out(values: Floats, wanted: list[str], held: list[str]) -> Floats:
        return _taken(_taken(values[:, periods], regions, 0), _places(wanted, held), 2)

    paid = market.observed[..., None] & market.spend.any(axis=(0, 1))
    spend = laid_out(np.where(paid, market.spend, np.nan), old.channels, new.channels)
    exposure = laid_out(market.exposure[:, market.max_lag :], old.drivers, new.drivers)
    drivers = laid_out(drivers_of(market), driver_terms(old), driver_terms(new))
    for column, labels in new.levels.items():
        # The commonest label has no term, and may have had one before.
        own = [name.startswith(f"{column}=") for name in driver_terms(new)]
        rest = 1 - drivers_of(market)[..., own].sum(axis=2, keepdims=True)
        reference = laid_out(rest, driver_terms(old), [f"{column}={labels[0] or '(empty)'}"])
        drivers = np.where(np.isnan(drivers), reference, drivers)
    blank = Scenario.blank(old, len(periods))
    return replace(blank, skipped=skipped, spend=spend, exposure=exposure, drivers=drivers)


def _unmodelled(old: Study, new: Study, periods: Ints) -> list[Caveat]:
    """What the forecast could not know may be the cause of a miss."""
    running = new.market.observed_exposure[:, periods].any(axis=(0, 1))
    added = np.array(new.channels)[running & (_places(new.channels, old.channels) < 0)]
    dropped = np.array(old.channels)[_places(old.channels, new.channels) < 0]
    texts = [f"knows nothing of {listing(added)}"] * bool(len(added))
    texts += [f"takes {listing(dropped)} to have gone on as last year"] * bool(len(dropped))
    return [Caveat("unforeseen", f"The earlier model's forecast {' and '.join(texts)}.")] * bool(
        texts
    )
