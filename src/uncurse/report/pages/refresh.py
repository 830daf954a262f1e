"""The page that checks a media mix model against newer data."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.page import Block, Chart, Column, KeyFigure, Page, Table
from uncurse.report.pages.mmm.terms import one_unit, roi_axis
from uncurse.report.pages.mmm.verdicts import doubted, inherited_alarms

_SUSPECT, _STOPPED = 0.15, 0.25


def page(findings: Findings) -> Page:
    facts = findings.facts
    table = findings.frames["table"].sort_values("change_in_widths", key=abs, ascending=False)
    new = facts.get("new_periods")
    return Page(
        "What the new data says",
        subtitle="Before: {} to {}. After: {} to {}".format(
            *facts["dates_before"], *facts["dates_after"]
        ),
        alarms=inherited_alarms(findings),
        opening=[*(_verdict(findings, new) if new else ()), *_moves(findings, table)],
        figures=list(_figures(findings, new)) if new else (),
        summary=[*(_score(findings, new) if new else ()), *_rois(findings, table)],
    )


def _as_forecast(new: Mapping[str, Any]) -> bool:
    return bool(new["low"] <= new["outcome"] <= new["high"])


def _verdict(findings: Findings, new: Mapping[str, Any]) -> Iterator[str]:
    amount = display.outcome_amount(findings)
    periods = f"the {formats.plural(new['periods'], 'new ' + new['step'])}"
    outcome, miss = findings.facts["outcome"], new["miss"]
    size = amount(abs(miss))
    size += f" ({formats.percent(abs(miss) / new['estimate'])})" if new["low"] > 0 else ""
    within = _as_forecast(new)
    if not findings.facts["alarm"]:
        yield (
            f"No alarm{' yet' * (not within)}: in {periods}, {outcome} came in {size} "
            f"{'below' if miss < 0 else 'above'} the earlier model's forecast, which is "
            f"{'within' if within else 'outside'} its interval."
        )
        if not within:
            yield (
                "That is unusual, but not yet clear enough to call a lasting change. Look for a "
                "cause that the model does not know of, and refresh again when there is more data."
            )
        elif new["low"] > 0:
            reach = formats.percent((new["high"] - new["low"]) / 2 / new["estimate"])
            yield f"That interval reaches {reach} either way, so a smaller change may not show."
        return
    moved = "fell short of" if miss < 0 else "ran ahead of"
    yield (
        f"Alarm: in {periods}, {outcome} {moved} the earlier model's forecast by {size}"
        f"{', and its course departs from the forecast by more than chance allows' * within}."
    )
    causes = findings.frames["causes"].sort_values("p_cause", ascending=False)
    if (name := new["cause"]) is not None:
        left, chance = causes["effect_left"][name], formats.chance(causes["p_cause"][name])
        fate = (
            "stopped working" if left < _STOPPED else "weakened" if left < 1 else "grown stronger"
        )
        yield (
            f"The miss points at {name} ({chance} likely): it seems to have {fate} from about "
            f"{new['since']}. Check its tracking, creative and targeting. Before you plan with it, "
            "fit again with that date in `changes`."
        )
    elif new["since"]:
        yield (
            f"No channel's pattern of spend explains it as well as a shift in the baseline from "
            f"about {new['since']} ({formats.chance(new['p_baseline'])} likely). Look at prices, "
            "stock, rivals and how the outcome is recorded."
        )
    else:
        suspects = [*causes.index[causes["p_cause"] > _SUSPECT]]
        suspects += ["the baseline"] * (new["p_baseline"] > _SUSPECT)
        among = f" The likeliest causes: {formats.in_full(suspects)}." * bool(suspects)
        yield (
            f"The data cannot yet tell what changed.{among} Ask what changed in those "
            f"{new['step']}s, and refresh again when there is more data."
        )


def _moves(findings: Findings, table: pd.DataFrame) -> Iterator[str]:
    moved, most = table.index[table["moved"]], table.iloc[0]
    roi, new = formats.fitted(table["estimate"]), findings.facts.get("new_periods")
    if len(moved):
        names = formats.in_full(moved)
        yield f"The refresh moved {names} beyond the earlier interval. Find out why."
    elif new and (findings.facts["alarm"] or not _as_forecast(new)):
        yield "Each ROI is an average over all reported periods, so it hardly shows this yet."
        return
    else:
        calm = ": no reason to change course" * bool(new and not inherited_alarms(findings))
        yield f"Every ROI stayed inside its earlier interval{calm}."
    yield (
        f"For the width of its interval, the ROI of {most.name} moved most: from "
        f"{roi(most['before'])} to {roi(most['estimate'])}."
    )


def _figures(findings: Findings, new: Mapping[str, Any]) -> Iterator[KeyFigure]:
    amount = display.outcome_amount(findings)
    ends = formats.interval(new["low"], new["high"], amount)
    yield KeyFigure("Forecast", amount(new["estimate"]), ends, "honest")
    yield KeyFigure("Recorded", amount(new["outcome"]), "{} to {}".format(*new["dates"]))
    note = "of so clear a break, had nothing changed"
    yield KeyFigure("Chance", formats.chance(new["p"]), note)


def _score(findings: Findings, new: Mapping[str, Any]) -> Iterator[Block]:
    amount = display.outcome_amount(findings)
    series = [
        charts.Line("outcome", "Recorded", "muted", dots=True),
        charts.Line(
            "estimate", "Forecast", "honest", band=("low", "high"), dots=new["periods"] == 1
        ),
    ]
    drawing = charts.lines(
        findings.frames["forecasts"], "date", series, axis=display.outcome_axis(findings)
    )
    note = "The forecast knows the new spend and controls, and none of the new outcomes."
    note += f" The band is its {formats.level(findings.options['level'])} interval."
    yield Chart("forecast", "The new periods against the earlier model", drawing, note)
    if findings.facts["alarm"]:
        columns = [
            Column("expected", "Expected of it", amount),
            Column("p_cause", "Is the cause", formats.chance, "honest"),
            Column("effect_left", "Effect left", ".0%"),
        ]
        note = (
            "Effect left: the part of what was expected, if it is the cause. The chance that the "
            "baseline, which is what comes without media, shifted instead is "
            f"{formats.chance(new['p_baseline'])}."
        )
        causes = findings.frames["causes"].sort_values("p_cause", ascending=False)
        yield Table(
            causes, columns, title="What explains it", index="Channel", rows=None, note=note
        )


def _rois(findings: Findings, table: pd.DataFrame) -> Iterator[Block]:
    roi, grey = formats.fitted(table["estimate"]), doubted(findings)
    drawing = charts.forest(
        table.assign(grey=table.index.isin(grey)), doubtful="grey",
        axis=roi_axis(findings), estimate="before",
        low="before_low", high="before_high", other="estimate", other_label="After", rows=100,
        label=f"Before, with its {formats.level(findings.options['level'])} interval",
    )  # fmt: skip
    yield Chart("moves", "ROI before and after", drawing)
    columns = [
        Column("before", "Before", roi, "honest"),
        Column(("before_low", "before_high"), "Interval", roi),
        Column("estimate", "After", roi, "other"),
        Column(("low", "high"), "Interval", roi),
        Column("change_in_widths", "Move", "+z.2f"),
    ]
    note = (
        f"ROI: the {findings.facts['outcome']} caused per {one_unit(findings)}. Move: its change, "
        "in widths of the earlier interval."
    )
    yield Table(table, columns, index="Channel", caveats=True, rows=None, note=note, grey=grey)
