"""The page of a forecast."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.charts import Line
from uncurse.report.page import Block, Chart, Column, KeyFigure, Page, Section, Table, Tabs
from uncurse.report.pages.mmm.verdicts import doubted, inherited_alarms, may_be_assumed
from uncurse.report.palette import Tone

_CLEAR = 0.25
_MOST_LINES, _MOST_TABS = 3, 8


def page(findings: Findings) -> Page:
    facts = findings.facts
    periods = formats.plural(facts["periods"], facts["step"])
    return Page(
        f"What to expect of {facts['outcome']}",
        subtitle="{} from {} to {}".format(periods, *facts["dates"]),
        alarms=inherited_alarms(findings),
        opening=list(_opening(findings)),
        figures=list(_figures(findings)),
        summary=list(_summary(findings)),
        sections=_sections(findings),
    )


def _profit(findings: Findings) -> str:
    facts = findings.facts
    return "profit after media" if facts["margin"] else f"{facts['outcome']} less media spend"


def _worth(findings: Findings) -> str:
    return _profit(findings) if findings.facts["money"] else str(findings.facts["outcome"])


def _level(findings: Findings) -> str:
    return f"{formats.level(findings.options['level'])} interval"


def _opening(findings: Findings) -> Iterator[str]:
    money, amount = display.money(findings), display.outcome_amount(findings)
    facts, table = findings.facts, findings.frames["table"]
    first, name = table.iloc[0], table.index[0]
    if any(caveat.code == "not_converged" for caveat in findings.caveats):
        yield "Do not rely on this forecast: its model did not converge."
    plan = "If everything continues as last year" if "template" in facts else f"Under '{name}'"
    text = (
        f"{plan}, expect {amount(first['estimate'])} of {facts['outcome']} "
        f"({_level(findings)}: {formats.interval(first['low'], first['high'], amount)}) for a "
        f"spend of {money(first['spend'])}."
    )
    if before := facts["last_year"]:
        text += (
            f" The same {facts['step']}s last year brought {amount(before['outcome'])} for "
            f"{money(before['spend'])}."
        )
    yield text
    if "template" in facts:
        yield (
            f"To try plans of your own, edit copies of {facts['template']} and give them as "
            "`scenarios`."
        )
    if best := facts.get("best"):
        yield _verdict(findings)
        if may_be_assumed(findings, _varied_channels(findings)):
            yield (
                "Where scenarios differ in a channel that the data says little about, their "
                "difference is more assumed than measured: test before you act on it."
            )
        if not facts["money"] and table["spend"].max() > 1.01 * table["spend"].min():
            yield (
                f"The scenarios differ in cost, which is not set against {facts['outcome']}: "
                f"{best['scenario']} spends {money(table['spend'][best['scenario']])}."
            )


def _varied_channels(findings: Findings) -> list[str]:
    """Those on which scenarios differ. A change of timing shows in the effects, not the spend."""
    columns = ["spend", "estimate", "carried_in", "after"]
    totals = findings.frames["channels"].groupby("channel")[columns]
    alike = np.isclose(totals.min(), totals.max(), rtol=1e-6, equal_nan=True).all(axis=1)
    return list(totals.min().index[np.flatnonzero(~alike)])


def _verdict(findings: Findings) -> str:
    delta = display.outcome_change(findings)
    best, first = findings.facts["best"], findings.frames["table"].index[0]
    if best["scenario"] == first:
        return (
            f"No other scenario is expected to beat '{first}' on {_worth(findings)}. The chance "
            f"that it is the best of the {best['tried']} is {formats.chance(best['p_best'])}."
        )
    unclear = bool(best["p_loss"] > _CLEAR)
    return (
        f"{'No clear winner. ' * unclear}Of {best['tried']} scenarios, '{best['scenario']}' gains "
        f"most on average: against '{first}' it changes {_worth(findings)} by "
        f"{formats.signed_interval(best, delta)}, later effects included. The chance that it does "
        f"worse is {formats.chance(best['p_loss'])}"
        + f", so the evidence gives no firm reason to leave '{first}'" * unclear
        + "."
    )


def _figures(findings: Findings) -> Iterator[KeyFigure]:
    amount, delta = display.outcome_amount(findings), display.outcome_change(findings)
    facts, table = findings.facts, findings.frames["table"]
    first = table.iloc[0]
    ends = formats.interval(first["low"], first["high"], amount)
    yield KeyFigure(f"Expected {facts['outcome']}", amount(first["estimate"]), ends, "honest")
    if (best := facts.get("best")) and best["scenario"] != table.index[0]:
        ends = formats.interval(best["low"], best["high"], delta)
        tone: Tone = "muted" if best["p_loss"] > _CLEAR else "honest"
        yield KeyFigure(f"Gain of '{best['scenario']}'", delta(best["estimate"]), ends, tone)
        note = "for its own favourite, on average"
        yield KeyFigure("What one model would promise", delta(best["raw"]), note, "raw")
        return
    if facts["money"]:
        ends = formats.interval(first["profit_low"], first["profit_high"], amount)
        label = _profit(findings)
        yield KeyFigure(label[:1].upper() + label[1:], amount(first["profit"]), ends)
    ends = formats.interval(first["after_low"], first["after_high"], amount)
    yield KeyFigure("Still to come afterwards", amount(first["after"]), ends)


def _summary(findings: Findings) -> Iterator[Block]:
    money, amount, delta = (
        display.money(findings),
        display.outcome_amount(findings),
        display.outcome_change(findings),
    )
    facts, table = findings.facts, findings.frames["table"]
    yield _paths(findings)
    columns = [
        Column("spend", "Spend", money),
        Column("estimate", "Expect", amount, "honest"),
        Column(("low", "high"), _level(findings), amount),
    ]
    note = f"Expect: all {facts['outcome']} in these {facts['step']}s."
    if facts["money"]:
        columns += [
            Column("profit", "Profit" if facts["margin"] else "Net of spend", amount),
            Column(("profit_low", "profit_high"), "Interval", amount),
        ]
        note += (
            f" Profit: {facts['margin']:.0%} of that, less the spend."
            if facts["margin"]
            else " Net of spend: that, less the spend; set `margin` to count only the profit."
        )
    columns.append(Column("after", "Afterwards", amount))
    note += " Afterwards: what the spend still causes later, which is not in the other columns."
    yield Table(table, columns, index="Scenario", caveats=True, note=note)
    if len(table) > 1:
        columns = [
            Column("difference", "Difference", delta),
            Column(("difference_low", "difference_high"), "Interval", delta),
            Column("gain", "Gain", delta, "honest"),
            Column(("gain_low", "gain_high"), "Interval", delta),
            Column("p_best", "Comes first", formats.chance),
        ]
        note = (
            f"Difference: in {facts['outcome']} within these {facts['step']}s. Gain: in "
            f"{_worth(findings)}, later effects included. Comes first: the chance that no scenario "
            "gains more; one that seldom does can still gain most on average, if it then gains "
            "much. Scenarios share their baseline, so differences are surer than totals."
        )
        ranked = table[1:].sort_values("gain", ascending=False)
        yield Table(
            ranked, columns, title=f"Compared with '{table.index[0]}'", index="Scenario", note=note
        )


def _leaders(findings: Findings, most: int) -> list[str]:
    """The first scenario, and the best of the others."""
    table = findings.frames["table"]
    return [table.index[0], *table["gain"][1:].nlargest(most - 1).index]


def _paths(findings: Findings) -> Chart:
    timeline, names = findings.frames["timeline"], _leaders(findings, _MOST_LINES)
    frame = findings.frames["history"].set_index("date")
    series = [Line("outcome", "Recorded", "muted")]
    for number, name in enumerate(names):
        own = timeline[timeline["scenario"] == name].set_index("date")[["estimate", "low", "high"]]
        frame = frame.join(own.add_suffix(str(number)), how="outer")
        band = None if number else ("low0", "high0")
        label = name + " (plan)" * (name == "Recorded")
        tone, dots = None if number else "honest", len(own) == 1
        series.append(Line(f"estimate{number}", label, tone, band=band, dots=dots))  # type: ignore[arg-type]
    drawing = charts.lines(frame.reset_index(), "date", series, axis=display.outcome_axis(findings))
    note = f"The band is the {_level(findings)} of each {findings.facts['step']} of '{names[0]}'."
    note += " Scenarios that differ little lie on top of each other." * (len(names) > 1)
    return Chart("forecast", "The past and the forecast", drawing, note)


def _sections(findings: Findings) -> Iterator[Section]:
    money, amount = display.money(findings), display.outcome_amount(findings)
    facts, table, level = findings.facts, findings.frames["table"], _level(findings)
    if len(table) > 1:
        drawing = charts.forest(
            table[1:].sort_values("gain", ascending=False), estimate="gain", low="gain_low",
            high="gain_high", axis=display.outcome_axis(findings, f"Gain in {_worth(findings)}"),
            label=f"Gain, with its {level}", reference=0,
        )  # fmt: skip
        text = (
            "One fitted model favours the scenario that suits its own errors, and promises too "
            "much for it. These gains average over every model that the data allows."
        )
        chart = Chart("gains", f"Each one's gain over '{table.index[0]}'", drawing)
        yield Section("Which scenario is best", [text, chart])
    expected = [
        Column("estimate", "Expect", amount, "honest"),
        Column(("low", "high"), level, amount),
    ]
    spend = Column("spend", "Spend", money)
    note = (
        f"Expect: the {facts['outcome']} that the spend causes within these {facts['step']}s. "
        "Carried in: what earlier spend causes in them, or a channel that has no spend."
    )
    if may_be_assumed(findings, findings.frames["channels"]["channel"]):
        note += " Where the data says little about a channel, these are more assumed than measured."
    later = [Column("carried_in", "Carried in", amount), Column("after", "Afterwards", amount)]
    yield Section(
        "By channel", [_tabs(findings, "channels", "channel", [spend, *expected, *later], note)]
    )
    if "regions" in findings.frames:
        yield Section("By region", [_tabs(findings, "regions", "region", [spend, *expected])])
    yield Section(f"By {facts['step']}", [_tabs(findings, "timeline", "date", [spend, *expected])])
    text = (
        "The intervals hold the doubt about each channel's effect and how it may drift, where the "
        "baseline goes next, the noise of single periods, and how far last year's values may miss "
        "for controls that were not given. They cannot hold a kind of event that never occurred."
    )
    yield Section("What the intervals include", [text])


def _tabs(
    findings: Findings, name: str, index: str, columns: list[Column], note: str = ""
) -> Tabs | Table:
    frame: pd.DataFrame = findings.frames[name].set_index(index)
    if index != "date":
        frame = frame.sort_values("estimate", ascending=False, kind="stable")
    grey = doubted(findings) if index == "channel" else ()
    whole = Table(frame, columns, index=index.title(), note=note, rows=1000, grey=grey)
    panes = {
        each: replace(whole, frame=frame[frame["scenario"] == each])
        for each in _leaders(findings, _MOST_TABS)
    }
    return Tabs(panes) if len(panes) > 1 else next(iter(panes.values()))
