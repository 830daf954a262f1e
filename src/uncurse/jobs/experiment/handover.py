"""What a design hands on: the ad platform's table, and the plan for reading the test."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from uncurse.errors import InputError
from uncurse.jobs.experiment.brief import Brief
from uncurse.jobs.experiment.calendar import Calendar, Moment
from uncurse.jobs.experiment.options import Design
from uncurse.record.disk import explained, write_whole
from uncurse.record.folder import ARCHIVE, read_folder
from uncurse.record.plan import VERSION, ledger_of
from uncurse.stats.geo.design import Candidate

_FURTHEST = 750
_HEADING = """\
# Before the test starts: uncurse plan lock PLAN
# When it and its cool-down are over: uncurse experiment read PANEL --plan PLAN
"""


def planned_dates(calendar: Calendar, length: int, start: Moment | None) -> tuple[Moment, Moment]:
    """The first and last day of whole periods."""
    first = len(calendar.labels)
    future = calendar.extended(length + _FURTHEST * (start is not None))
    if start is not None:
        asked = future.period_of(start, "start")
        if not first <= asked <= first + _FURTHEST:
            raise InputError(
                f"`start` is {start}. It must come after the history, so from "
                f"{future.first_day(first)} to {future.first_day(first + _FURTHEST)}."
            )
        if future.dated and start != future.first_day(asked):
            raise InputError(
                f"`start` is {start}, within a {calendar.step} of the table. Start with a whole "
                f"one: on {future.first_day(asked)} or {future.first_day(asked + 1)}."
            )
        first = asked
    return future.first_day(first), future.last_day(first + length - 1)


def assignment(brief: Brief, design: Candidate, start: Moment, end: Moment) -> pd.DataFrame:
    """A row for each region, the treated first. The change is shared out as spend is today."""
    panel, spend = brief.panel, brief.usual_spend
    treated = np.isin(np.arange(len(panel.regions)), design.treated)
    frame = pd.DataFrame(
        {"group": np.where(treated, "treated", "control"), "start": str(start), "end": str(end)},
        index=panel.regions,
    )
    if design.groups:
        numbers = {int(r): n for n, group in enumerate(design.groups, start=1) for r in group}
        frame["matched_group"] = [numbers.get(place, 0) for place in range(len(frame))]
    if change := brief.spend_change(design):
        weight = treated * (
            spend if spend is not None and spend[treated].any() else brief.usual_outcome
        )
        frame["spend_change"] = np.where(treated, change * weight / weight.sum(), 0.0)
        frame["change_per_period"] = frame["spend_change"] / design.length
        if spend is not None:
            frame["usual_per_period"] = spend
            frame["spend_per_period"] = (spend + frame["change_per_period"]).clip(lower=0).round(9)
    return frame.sort_values("group", ascending=False, kind="stable")


def plan_text(brief: Brief, facts: dict[str, Any], start: Moment, end: Moment) -> str:
    """It names no table: the panel will have grown by the time that it is read."""
    options, panel = brief.options, brief.panel
    column = options.spend if isinstance(options.spend, str) else None
    entries = {
        "version": VERSION,
        "job": "experiment read",
        **options.reading,
        "date": panel.date,
        "geo": panel.geo,
        "outcome": panel.column,
        "treated": facts["treated"],
        "exclude": list(options.exclude) or None,
        "start": start,
        "end": end,
        "cooldown": options.cooldown,
        "searched_until": panel.calendar.last_day(brief.searched - 1),
        "spend": column,
        "spend_change": None if column else facts["spend_change"],
        "channel": facts["channel"],
        "value": options.value,
        "level": options.level,
        "decision": _decision(facts),
    }
    return _HEADING + tomli_w.dumps({k: v for k, v in entries.items() if v is not None})


def _decision(facts: dict[str, Any]) -> dict[str, Any]:
    """The rule rests on the test alone, so showing it beside any model is no deviation."""
    if facts["spend_change"] and facts["money"]:
        question, rule = "Does the spend return more than it costs?", "low['roi'] > 1"
    else:
        question = "Does the spend have an effect?"
        rule = "high['lift'] < 0" if facts["change"] == "dark" else "low['lift'] > 0"
    return {
        "question": question,
        "rule": rule,
        "then": "Keep the spend",
        "otherwise": "Do not count on it; refit the media mix model with this test",
        "varies": ["mmm"],
    }


def write_plan(text: str, options: Design) -> str | None:
    """Only a plan that an earlier design wrote, and that nobody edited or locked, is replaced."""
    path = options.file or (Path(options.out) / "plan.toml" if options.out else None)
    if path is None:
        return None
    with explained(f"Cannot write the plan {path}", "What was there before is unchanged."):
        if os.path.lexists(path):
            there = path.read_bytes()
            if there == text.encode():
                return str(path)
            if ledger_of(path).exists() or there != _earlier_plan(options):
                raise InputError(
                    f"{path} holds another plan, which is locked or was not written by the design "
                    "saved there. It will not be replaced: choose another `out` or `file`."
                )
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text.encode())
    return str(path)


def _earlier_plan(options: Design) -> bytes | None:
    if options.out is None or not (Path(options.out) / ARCHIVE).is_file():
        return None
    return str(read_folder(Path(options.out)).facts.get("read_plan")).encode()
