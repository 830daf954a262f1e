"""Channels whose exposure is a reach and a frequency: their reading, and their best frequency."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.reading.pairing import paired
from uncurse.jobs.mmm.study import Study
from uncurse.media.effects import evenly
from uncurse.media.fit import Effort, Sample, Sampler
from uncurse.media.frequency import Reached, Weighed, gains_at, hill, weigh
from uncurse.media.funnels.funnel import affordable_draws
from uncurse.stats.arrays import Floats
from uncurse.stats.intervals import interval
from uncurse.tables import Table

_PILOT = Effort(2, ess=60, rhat=1.1, warm_up=25, first_sweeps=150, most_sweeps=600)
_STREAM, _CURVES, _POINTS = 16, 100, 25
_HIGHEST_FREQUENCY, _LOWEST_FREQUENCY = 1000.0, 0.99
_RAREST = 0.01
_SCALED = ("amplitude", "reported", "regional_reported")
_UNMEASURED = 0.8
"""The part of the prior's interval that is left when the data says little."""


def for_reading(options: Options) -> Options:
    """A reach is read as its channel's exposure, and a frequency as a channel without spend."""
    if not (options.reach or options.frequency):
        return options
    if not (options.reach and options.frequency):
        raise InputError("`reach` and `frequency` go together. Name the columns of both.")
    if options.period or options.channel:
        raise InputError(
            "Reach does not add up over rows, so it cannot be used with `period` or `channel`. "
            "Give a row for each period, with a column of reach and one of frequency per channel."
        )
    columns = [item.rpartition("=")[2] for item in _items(options.frequency)]
    return replace(
        options,
        exposure=(*_items(options.exposure), *_items(options.reach)),
        organic=(*options.organic, *columns),
        as_is=(*options.as_is, *columns),
    )


def _items(given: Sequence[str] | Mapping[str, str]) -> list[str]:
    return [*map("=".join, given.items())] if isinstance(given, Mapping) else list(given)


def _split_off(table: Table, study: Study, options: Options) -> tuple[Study, list[Reached]]:
    """The study without the channels that only stood for frequencies."""
    market, names = study.market, study.channels
    paid = [name for c, name in enumerate(names) if market.spend[..., c].any()]
    reaches = paired(table, paid, options.reach, "reach")
    frequencies = paired(table, paid, options.frequency, "frequency")
    if lone := sorted(reaches.keys() ^ frequencies.keys()):
        raise InputError(f"{listing(lone)} has only one of `reach` and `frequency`. Name both.")
    kept = [name for name in names if name not in frequencies.values()]
    found = []
    for name, column in frequencies.items():
        _check_frequency(table, reaches[name], column)
        reach, frequency = (market.exposure[..., names.index(each)] for each in (name, column))
        lag = market.max_lag
        usual = np.average(frequency[:, lag:], weights=reach[:, lag:] * market.observed)
        # Whatever was not recorded is filled with a mean over periods, dark ones among them.
        recorded = np.pad(market.observed, [(0, 0), (lag, 0)]) & (frequency >= _LOWEST_FREQUENCY)
        frequency = np.where(recorded, frequency, usual)
        lowest, highest = np.quantile(frequency[recorded & (reach > 0)], [_RAREST, 1 - _RAREST])
        found.append(Reached(kept.index(name), reach, frequency, (lowest, highest)))
    places = [names.index(name) for name in kept]
    market = market.only(np.arange(len(study.regions)), np.array(places))
    drivers = [study.drivers[c] for c in places]
    return replace(study, market=market, channels=kept, drivers=drivers), found


def _check_frequency(table: Table, reach: str, frequency: str) -> None:
    people, times = (np.nan_to_num(table.numbers(n, missing="keep")) for n in (reach, frequency))
    wrong = (people > 0) & ((times < _LOWEST_FREQUENCY) | (times > _HIGHEST_FREQUENCY))
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.place(frequency, row)}: a frequency of {times[row]:,.10g} cannot be right "
            f"beside a reach of {people[row]:,.10g}. It is impressions over reach, so at least 1."
        )


def with_reach(table: Table, study: Study, options: Options) -> tuple[Study, list[Reached]]:
    """With the exposure that a first, short fit expects of each channel that has a reach."""
    if not options.reach:
        return study, []
    study, channels = _split_off(table, study, options)
    market = study.market
    for each in channels:
        market = each.placed(market, each.mean_exposure())
    stream = np.random.SeedSequence(options.seed, spawn_key=(_STREAM, 0))
    pilot = Sampler.of(market, study.choices, study.assumed, _PILOT, stream).fit().fitted()
    for each, weighed in [(each, weigh(pilot, market, each)) for each in channels]:
        market = each.placed(market, each.mean_exposure(weighed.chances))
    return replace(study, market=market), channels


def best_frequencies(
    study: Study, fit: Sample, channels: list[Reached], options: Options
) -> tuple[Sample, Findings]:
    """The draws, each now with a frequency curve of its own, and what those say."""
    if not channels:
        return fit, Findings("mmm", {})
    rng = np.random.default_rng(np.random.SeedSequence(options.seed, spawn_key=(_STREAM, 1)))
    market, fitted, level = study.market, fit.fitted(), options.level
    draws, rows, lines, unmeasured = fit.draws.copy(), {}, [], []
    few = evenly(len(fitted), min(affordable_draws(market), len(fitted)))
    for reached in channels:
        c, name = reached.channel, study.channels[reached.channel]
        weighed = weigh(fitted, market, reached)
        curves, effects = weighed.draw(reached, len(fitted), rng)
        for quantity in _SCALED:
            np.moveaxis(fit.layout.view(draws, quantity)[:, :, c], (0, 1), (-2, -1))[...] *= (
                effects.reshape(draws.shape[:2])
            )
        best, roi = reached.best(curves), study.roi(fitted.reported)[:, c] * effects
        # Where the curve is in doubt, the frequency to choose is the one that is best on average.
        tried = np.geomspace(*reached.tried, _POINTS)
        yields = _yields(reached, curves[: 4 * _CURVES], np.geomspace(*reached.tried, 200))
        chosen = float(np.geomspace(*reached.tried, 200)[yields.mean(axis=0).argmax()])
        gains = gains_at(fitted.media.take(few), market, reached, curves[:_CURVES], chosen)
        ends = interval(best, level)
        rows[name] = {
            "frequency": reached.usual,
            "lowest": reached.tried[0],
            "highest": reached.tried[1],
            "estimate": float(np.clip(chosen, ends["low"], ends["high"])),
            "low": ends["low"],
            "high": ends["high"],
            "p_higher": (best > reached.usual).mean(),
            **interval(gains - 1, level, "gain"),
            **interval(gains * roi[few] * roi.mean() / (roi[few].mean() or 1.0), level, "roi"),
        }
        line = interval(_yields(reached, curves[: 4 * _CURVES], tried), level)
        lines.append(pd.DataFrame({"channel": name, "frequency": tried, **line}))
        if _barely_narrowed(reached, weighed, curves, rng):
            unmeasured.append(name)
    frames = {
        "frequencies": pd.DataFrame(rows, dtype=float).T,
        "frequency_curves": pd.concat(lines, ignore_index=True),
    }
    message = (
        f"The data says little about the best frequency of {listing(unmeasured)}: it is mostly "
        "the prior's. Larger swings in frequency, apart from reach, would help."
    )
    caveats = (Caveat("frequency_assumed", message, tuple(unmeasured)),) * bool(unmeasured)
    return replace(fit, draws=draws), Findings("mmm", frames, caveats=caveats)


def _yields(reached: Reached, curves: Floats, frequencies: Floats) -> Floats:
    """(curves, frequencies): the exposure that an impression gives, over what it gave."""
    people = reached.reach > 0
    reach, frequency = reached.reach[people], reached.frequency[people]
    given = np.array([reach @ hill(frequency, each) for each in curves]) / (reach @ frequency)
    return np.asarray(hill(frequencies, curves.T[..., None]) / frequencies / given[:, None])


def _barely_narrowed(
    reached: Reached, weighed: Weighed, curves: Floats, rng: np.random.Generator
) -> bool:
    """By how much more the highest frequency gives than the lowest, which is what data can show."""
    flat = replace(weighed, chances=np.full(len(weighed.chances), 1 / len(weighed.chances)))
    before, after = (
        np.diff(np.log(hill(np.array(reached.tried), each.T[..., None]))).std()
        for each in (flat.draw(reached, len(curves), rng)[0], curves)
    )
    return bool(after >= _UNMEASURED * before)
