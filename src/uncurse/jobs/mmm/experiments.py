"""Lift tests: read them into the likelihood, and say where the model contradicts them."""

import os
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.errors import InputError, listing, suggestion
from uncurse.findings import Caveat, Findings
from uncurse.jobs.mmm.future.periods import bounds_of
from uncurse.jobs.mmm.options import Options
from uncurse.jobs.mmm.study import Study
from uncurse.media.data import LiftTest
from uncurse.media.fit import Effort, Sample, Sampler
from uncurse.report.formats import number as number_text
from uncurse.stats.arrays import Floats, Ints, Mapper
from uncurse.stats.intervals import interval
from uncurse.tables import Table, read_table
from uncurse.tables.text import spelt

_MOST_TESTS = 200
_CONTRADICTS_BELOW = 0.02
_SLACK = 1.02
_SURELY = 3.0


def with_lift_tests(study: Study, options: Options) -> tuple[Study, tuple[Caveat, ...]]:
    table = read_table(options.lift_tests, **options.reading | {"sheet": None})
    if not isinstance(options.lift_tests, str | os.PathLike):
        table.name = "`lift_tests`"
    if len(table) > _MOST_TESTS:
        raise InputError(f"{table.name} has {len(table):,} tests; the limit is {_MOST_TESTS}.")
    named = {re.sub(r"[\s_]+", "_", name.casefold()): name for name in table.columns}
    change, lift = (table.numbers(named.get(name, name)) for name in ("spend_change", "lift"))
    se = table.numbers(named.get("standard_error", "se"), low=0)
    channels, starts, ends = table.labels("channel"), table.dates("start"), table.dates("end")
    places = table.labels(named["regions"]) if "regions" in named else [""] * len(table)
    if "region" in named:
        places = table.labels(named["region"])
    bounds = bounds_of(study, 0)
    paid = np.array(study.channels)[study.market.fitted_spend.any(axis=0)].tolist()
    values = np.broadcast_to(study.unit_value, study.market.outcome.shape)
    national, shares = study.regions == [""], np.ones(len(table))
    if "share" in named:
        shares = table.numbers(named["share"], low=0, high=1, missing="keep")
    tests = []
    for row in range(len(table)):
        if se[row] == 0 or change[row] == 0:
            column = named.get("standard_error", "se") if se[row] == 0 else named["spend_change"]
            raise InputError(f"{table.place(column, row)}: it cannot be zero.")
        if change[row] < 0 and lift[row] > _SURELY * se[row]:
            raise InputError(
                f"{table.place('lift', row)}: spend was cut, yet the lift is positive. Write the "
                "outcome that the cut lost as a negative number."
            )
        if starts[row] > ends[row]:
            raise InputError(f"{table.place('end', row)}: {ends[row]} is before {starts[row]}.")
        first, last = np.searchsorted(bounds, [starts[row], ends[row]], side="right") - 1
        if not 0 <= first <= last < len(study.dates):
            raise InputError(
                f"{table.place('start', row)}: {starts[row]} to {ends[row]} is not a stretch of "
                f"the data, which runs from {bounds[0]} to {bounds[-1] - 1}."
            )
        tested = _several(table, "channel", row, channels[row], paid)
        tested = np.array([study.channels.index(paid[k]) for k in tested])
        share = shares[row] if national and shares[row] > 0 else 1.0
        where = named.get("regions") or named.get("region")
        regions = _regions(table, where, row, "" if share < 1 else places[row], study)
        place, during = table.place(named["spend_change"], row), slice(first, last + 1)
        exposure = _other_arm(study, tested, regions, during, change[row], place)
        value = float(values[regions, first : last + 1].mean()) or 1.0
        measured = float(lift[row]) * value, float(se[row]) * value
        tests.append(LiftTest(tested, regions, int(first), exposure, *measured, market_share=share))
    return replace(study, market=replace(study.market, tests=tuple(tests))), table.caveats


def _known(table: Table, column: str, row: int, name: str, known: list[str]) -> str:
    name = name.strip()
    if (found := spelt(name, known)) is not None:
        return found
    kind = "a channel with spend" if column == "channel" else "one of the model's regions"
    raise InputError(
        f"{table.place(column, row)}: {name!r} is not {kind}. {suggestion(name, known)}"
    )


def _regions(table: Table, column: str | None, row: int, text: str, study: Study) -> Ints:
    everywhere = text.casefold() in ("", "all", "national") and (
        not text or text not in study.regions
    )
    if column is None or everywhere:
        return np.arange(len(study.regions))
    if study.regions == [""]:
        raise InputError(
            f"{table.place(column, row)}: the test names {text!r}, but the model has no regions. "
            "Name their column with `geo`, or give their part of the market in a column `share`."
        )
    return _several(table, column, row, text, study.regions)


def _several(table: Table, column: str, row: int, text: str, known: list[str]) -> Ints:
    """Places in `known`. A name may hold commas if semicolons part the names."""
    separator = ";" if ";" in text else "[,|+]"
    names = [text] if spelt(text.strip(), known) else re.split(separator, text.strip(";,| "))
    return np.unique([known.index(_known(table, column, row, name, known)) for name in names])


def _other_arm(
    study: Study, channels: Ints, regions: Ints, periods: slice, change: float, place: str
) -> Floats:
    """(channels, regions, periods): the exposure that there would have been without the change
    that the data includes. Several channels share the change in proportion to their spend."""
    market, name = study.market, listing(study.channels[c] for c in channels)
    if (absent := ~market.observed[regions, periods]).any():
        lacking = listing(study.regions[g] for g in regions[absent.any(axis=1)])
        raise InputError(
            f"{place}: this test takes in {listing(study.dates[periods][absent.any(axis=0)], 4)}"
            f"{lacking and f' in {lacking}'}, for which the data has no rows, or the audit left "
            "them out. Without `lift_tests`, the caveats say which, and how to keep them."
        )
    exposure = market.observed_exposure[regions, periods][..., channels].transpose(2, 0, 1)
    spent = market.spend[regions, periods][..., channels].sum()
    if change > _SLACK * spent:
        raise InputError(
            f"{place}: the test added {change:,.0f}, but the data shows only {spent:,.0f} spent on "
            f"{name} then. The data's spend must include the test's change. If spend was "
            "withheld, write the change and the lift as negative numbers."
        )
    if change > 0:
        return np.asarray(exposure * max(1 - change / spent, 0.0))
    # Spend that was withheld would have bought exposure at the usual price, spread evenly.
    usual = market.observed_exposure.sum(axis=1)[:, channels]
    cost = usual[regions].sum(axis=0) @ (
        market.fitted_spend.sum(axis=0)[channels] / usual.sum(axis=0)
    )
    if not cost:
        raise InputError(f"{place}: {name} never ran in these regions, so none can be withheld.")
    return np.asarray(exposure - change / cost * usual[regions].T[..., None] / exposure.shape[2])


def judge_lift_tests(study: Study, fit: Sample, options: Options, mapper: Mapper) -> Findings:
    """Predict each test from a fit that has seen none, since the headline bends toward them."""
    tests = study.market.tests
    lift, se = np.array([(test.lift, test.se) for test in tests]).T
    blind = replace(study.market, tests=tuple(replace(t, heeded=False) for t in tests))
    effort = Effort(ess=300, rhat=1.05, first_sweeps=150, most_sweeps=1500, detailed=False)
    stream = np.random.SeedSequence(options.seed, spawn_key=(2,))
    sampler = Sampler.of(blind, study.choices, study.assumed, effort, stream, mapper)
    predicted = sampler.fit()["lifts"] * [test.scale for test in blind.tests]
    noise = np.random.default_rng(stream).normal(size=(20, *predicted.shape))
    below = (predicted + se * noise < lift).mean(axis=(0, 1))
    frame = pd.DataFrame(
        {
            "channel": ["; ".join(study.channels[c] for c in test.channels) for test in tests],
            "start": [study.dates[test.start] for test in tests],
            "end": [study.dates[test.periods.stop - 1] for test in tests],
            "lift": lift,
            "se": se,
            **interval(fit["lifts"] * se, options.level),
            **interval(predicted, options.level, "without_tests"),
            "p": 2 * np.minimum(below, 1 - below),
        },
        index=pd.RangeIndex(1, len(tests) + 1),
    )
    frame["contradicted"] = frame["p"] < _CONTRADICTS_BELOW
    caveats = tuple(
        Caveat(
            "lift_test_contradicted",
            f"Lift test {number} measured {number_text(row['lift'])} (standard error "
            f"{number_text(row['se'])}) for {row['channel']}, where the history alone suggests "
            f"{number_text(row['without_tests'])}. Either spend follows demand that the model "
            "cannot see, or the test is described wrongly.",
            tuple(study.channels[c] for c in test.channels),
        )
        for test, (number, row) in zip(tests, frame.iterrows(), strict=True)
        if row["contradicted"]
    )
    return Findings("mmm", {"lift_tests": frame}, caveats=caveats)
