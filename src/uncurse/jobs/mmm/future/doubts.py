"""What should make a reader hesitate over a scenario."""

from collections.abc import Iterator

import numpy as np

from uncurse.errors import InputError, in_full, listing, plural
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.future.columns import source_columns
from uncurse.jobs.mmm.future.scenario import Scenario, driver_terms
from uncurse.jobs.mmm.study import Study
from uncurse.media.planning.future import Future, drivers_of, periods_in_a_year, usual_yields

_BEYOND_SPEND, _BEYOND_RANGE, _OTHER_PRICE = 1.5, 0.5, 1.25
_INHERITED = (
    *("implausible", "negative_baseline", "not_converged", "not_identifiable", "mostly_prior"),
    *("follows_demand", "lift_test_contradicted", "placebo_failed", "repeated_spend"),
    *("forecasts_missed", "check_failed", "lasting_effects"),
)


def inherited(found: Findings) -> list[Caveat]:
    """The doubts about a model that bear on whatever is planned with it."""
    return [caveat for caveat in found.caveats if caveat.code in _INHERITED]


def known_margin(found: Findings, study: Study, margin: float | None) -> float | None:
    """A margin of 1 is `mmm`'s default, so it is known only if it is given again."""
    if margin is not None and not study.money:
        raise InputError(
            f"`margin` is a part of an outcome in money, which '{study.outcome}' is not. Fit the "
            "model with `value`, or with `money` if it is."
        )
    fitted: float = found.options["margin"]
    return margin or (fitted if study.money and fitted < 1 else None)


def assumed(study: Study, scenario: Scenario, future: Future) -> list[str]:
    """The columns that continue as last year, in some region or period."""
    trading, terms = future.trading, source_columns(study)
    unknown = (np.isnan(scenario.spend) & np.isnan(scenario.exposure))[trading].any(axis=(0, 1))
    guessed = future.guessed[trading, scenario.periods].any(axis=(0, 1))
    names = zip([*study.channels, *terms], np.r_[unknown, guessed], strict=True)
    return list(dict.fromkeys(name for name, lacking in names if lacking))


def scenario_doubts(study: Study, scenario: Scenario, future: Future) -> Iterator[Caveat]:
    past, channels = study.market, np.array(study.channels)
    yield from scenario.caveats
    if names := assumed(study, scenario, future):
        short = len(study.dates) < periods_in_a_year(past)
        like = "as in the fitted periods" if short else "as last year"
        yield Caveat("as_last_year", f"Taken to continue {like}: {in_full(names)}.")
    if scenario.skipped:
        message = (
            f"The {plural(scenario.skipped, past.step)} before the plan continue as last year."
        )
        yield Caveat("as_last_year", message)
    if not future.trading.all():
        closed = listing(np.array(study.regions)[~future.trading])
        yield Caveat("closed", f"Without an outcome in the last quarter, so left out: {closed}.")

    exposure = future.market.exposure[:, past.max_lag :][:, future.planned]
    far = exposure.sum(axis=0).max(axis=0) > _BEYOND_SPEND * past.exposure.sum(axis=0).max(axis=0)
    seen, planned = drivers_of(past), drivers_of(future.market)[:, future.planned]
    least, most = np.fmin.reduce(seen, 1, keepdims=True), np.fmax.reduce(seen, 1, keepdims=True)
    room = _BEYOND_RANGE * (most - least)
    outside = ((planned < least - room) | (planned > most + room))[future.trading].any(axis=(0, 1))
    if names := [*channels[far], *np.array(driver_terms(study))[outside]]:
        yield Caveat(
            "extrapolated",
            f"Far from anything in the fitted periods: {listing(names)}. Check the units; the data "
            "says little of such values.",
        )

    both = ~np.isnan(scenario.exposure) & ~np.isnan(scenario.spend)
    usual = usual_yields(past)[:, -periods_in_a_year(past) :].mean(axis=1, keepdims=True)
    expected, given = ((each * both).sum(axis=(0, 1)) for each in (future.spend * usual, exposure))
    if (odd := np.maximum(expected, given) > _OTHER_PRICE * np.minimum(expected, given)).any():
        yield Caveat(
            "other_prices",
            f"For {listing(channels[odd])}, spend and exposure imply another price than last "
            "year's. The outcome follows the exposure: leave its column out to follow the spend.",
        )
