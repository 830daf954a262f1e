"""The test that a user describes, checked against the panel and its spend."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uncurse.errors import InputError, check_limit, listing
from uncurse.findings import Caveat
from uncurse.jobs.experiment.calendar import Calendar
from uncurse.jobs.experiment.options import Read
from uncurse.jobs.experiment.panel import Panel, read_panel, refuse_wild_cell, usable
from uncurse.stats.arrays import Bools, Floats
from uncurse.stats.geo.imitation import Window
from uncurse.stats.geo.spans import fewest_periods
from uncurse.stats.geo.spend import changed_periods, misassigned, spend_change
from uncurse.tables import read_table

MOST_TESTED = 1000
_PLAIN = 3.0


@dataclass(frozen=True)
class Spending:
    change: float
    error: float = 0.0
    usual: float | None = None
    """What the treated regions would have spent during the test."""


@dataclass(frozen=True, eq=False)
class Trial:
    panel: Panel
    treated: Bools
    window: Window
    """The test and its cool-down."""
    length: int
    """The test alone."""
    share: float
    """The treated regions' part of the outcome before the test, excluded regions included."""
    spending: Spending | None

    @property
    def controls(self) -> Floats:
        return self.panel.outcome[~self.treated]

    @property
    def target(self) -> Floats:
        return np.asarray(self.panel.outcome[self.treated].sum(axis=0))


def read_trial(source: Any, options: Read) -> Trial:
    panel = read_panel(
        read_table(source, **options.reading), options, options.spend, options.treated
    )
    if not options.treated:
        raise InputError(
            f"Name the regions of the test: `treated`. There are {listing(panel.regions)}."
        )
    start, length = _dates(panel.calendar, options)
    first_day, whole = panel.calendar.first_day(start), length + options.cooldown
    check_limit("The test", whole, MOST_TESTED, "periods", "Add days up to weeks.")
    _check_history(panel, start, length)
    panel = usable(panel, panel.named(options.treated, "treated"), start, start + whole)
    calendar, treated = panel.calendar, panel.named(options.treated, "treated")
    start = calendar.within(first_day, "start")
    _check_history(panel, start, length)
    window = Window(start, whole, calendar.year, _searched(calendar, start, options))
    refuse_wild_cell(panel, slice(window.periods.stop))
    if calendar.dated and options.start not in (first_day, calendar.labels[start].item()):
        message = (
            f"The test began within the {calendar.step} of {first_day}, which counts whole. The "
            "total lift is right, and the relative lift a little low."
        )
        panel = replace(panel, notes=(*panel.notes, Caveat("partial_period", message)))
    spending = _spending(panel, treated, replace(window, length=length), options)
    return Trial(panel, treated, window, length, panel.share_of(treated, start), spending)


def _dates(calendar: Calendar, options: Read) -> tuple[int, int]:
    if options.start is None:
        raise InputError("Say when the test began: `start`.")
    start, periods = calendar.within(options.start, "start"), len(calendar.labels)
    end = max(periods - 1 - options.cooldown, start)
    if options.end is not None:
        end = calendar.within(options.end, "end")
    if end < start:
        raise InputError(f"`end` is {options.end}, before `start`, which is {options.start}.")
    if end + options.cooldown >= periods:
        raise InputError(
            f"`cooldown` is {calendar.count(options.cooldown)}, but the table ends "
            f"{calendar.count(periods - 1 - end)} after the test. Wait for more, or shorten it."
        )
    return start, end + 1 - start


def _check_history(panel: Panel, start: int, length: int) -> None:
    calendar = panel.calendar
    needed = max(fewest_periods(calendar.year), length)
    if start < needed:
        raise InputError(
            f"{panel.table.name}: the history is too short. The treated regions have "
            f"{calendar.count(start)} before {calendar.first_day(start)}, and a test of "
            f"{calendar.count(length)} needs at least {needed:,}. Add earlier rows."
        )


def _searched(calendar: Calendar, start: int, options: Read) -> int:
    if options.searched_until is None:
        return 0
    searched = calendar.period_of(options.searched_until, "searched_until") + 1
    if searched > start:
        raise InputError(
            f"`searched_until` is {options.searched_until}, which is not before the test."
        )
    return searched


def _spending(panel: Panel, treated: Bools, window: Window, options: Read) -> Spending | None:
    if panel.spend is None or options.spend is None:
        return None if options.spend_change is None else Spending(options.spend_change)
    calendar, place = panel.calendar, panel.table.place(options.spend)

    def between(first: int, last: int) -> str:
        return f"from {calendar.first_day(first)} to {calendar.last_day(last)}"

    stated = window.start, window.periods.stop - 1
    found = spend_change(panel.spend, panel.outcome, treated, window)
    change = float(found.change[window.periods].sum())
    least = max(_PLAIN * found.error, 1e-6 * panel.spend[treated, window.periods].sum())
    if abs(change) <= least:
        totals = np.abs(np.convolve(found.change, np.ones(window.length), "valid"))
        best = int(totals.argmax())
        hint = f" It differs most {between(best, best + window.length - 1)}."
        hint *= bool(totals[best] > 2 * least)
        raise InputError(
            f"{place}: the dates do not match the spend. Against the other regions, the treated "
            f"ones' spend did not clearly change {between(*stated)}.{hint} "
            "Check `treated`, `start` and `end`, or give `spend_change` in place of `spend`."
        )
    if (seen := changed_periods(found, window)) != stated:
        raise InputError(
            f"{place}: the dates do not match the spend, which changed {between(*seen)}, not "
            f"{between(*stated)}. Correct `start` and `end`. To read part of a test, give its "
            "`spend_change` in place of `spend`."
        )
    if (wrong := misassigned(panel.spend, panel.outcome, treated, window)).any():
        faults = [
            f"{verb} in {listing(panel.names(wrong & arm))}, {who}"
            for arm, verb, who in (
                (~treated, "also changed", "which `treated` does not name"),
                (treated, "did not change", "which `treated` names"),
            )
            if (wrong & arm).any()
        ]
        raise InputError(
            f"{place}: the regions do not match the spend. It {', and '.join(faults)}. Correct "
            "`treated`, or leave them out with `exclude`."
        )
    return Spending(change, found.error, float(found.usual[window.periods].sum()))
