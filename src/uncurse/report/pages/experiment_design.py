"""The page of a proposed regional test."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.charts import Line, Mark
from uncurse.report.page import Block, Chart, Code, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages.experiment_parts import (
    LABELS,
    STYLES,
    effects_table,
    placebos_in_time,
    stated,
    unit_of,
)


def page(findings: Findings) -> Page:
    facts, table, options = findings.facts, findings.frames["table"], findings.options
    note = (
        f"The smallest effects found {formats.level(options['power'])} of the time, when "
        f"{formats.level(round(1 - options['level'], 6))} of tests without one claim a lift."
    )
    assumed = f"if the {_assumed(findings)}"
    figures = [
        KeyFigure(
            f"Detectable {LABELS[unit_of(row)]}", *stated(table, row, options["level"]), "honest"
        )
        for row in table.index[-2:]
    ]
    saved = [f"The plan for reading it is {facts['file']}. Lock it before the test starts."]
    return Page(
        "A regional test, and what it can detect",
        subtitle=f"{facts['start']} to {facts['end']}, measured on {facts['outcome']}",
        opening=list(_opening(findings)),
        figures=[*figures, KeyFigure("Power", formats.chance(facts["power"]), assumed)],
        summary=[
            _power(findings),
            effects_table(table, "The search's promise", "On unseen periods", note),
            *saved * bool(facts["file"]),
        ],
        sections=_sections(findings),
    )


def _assumed(findings: Findings) -> str:
    assumed = findings.facts["assumed"]
    unit = assumed["unit"]
    return f"{LABELS[unit]} is {STYLES[unit](assumed[unit])}"


def _opening(findings: Findings) -> Iterator[str]:
    facts, table = findings.facts, findings.frames["table"]
    channel, change = facts["channel"] or "the channel", facts["spend_change"]
    action = f"Spend {formats.compact(change) + ' ' if change else ''}more on {channel}"
    if facts["change"] == "dark":
        cut = -facts["intensity"]
        action = f"Cut {channel} by {formats.percent(cut)}" if cut < 0.995 else f"Stop {channel}"
    yield (
        f"{action} for {formats.plural(facts['length'], facts['step'])} in "
        f"{formats.plural(len(facts['treated']), 'region')}, {formats.percent(facts['share'])} of "
        f"the market: {formats.names(facts['treated'], 200)}."
        + (f" That withholds {formats.compact(-change)}." if change and change < 0 else "")
    )
    row = table.index[-1]
    style, found = STYLES[unit_of(row)], table.loc[row]
    source = (
        "The regions were drawn at random within matched groups. The periods used for matching"
        if facts["method"] == "randomized"
        else f"The search scored {facts['tried']:,} sets of regions. Its own periods"
    )
    yield (
        f"{source} promise a detectable {LABELS[unit_of(row)]} of {style(found['raw'])}; the "
        f"{formats.plural(facts['judged_periods'], facts['step'])} after them show "
        f"{style(found['estimate'])}."
    )
    yield (
        f"If the {_assumed(findings)}, the test finds it {formats.chance(facts['power'])} of the "
        f"time. What it finds has the wrong sign {formats.chance(facts['wrong_sign'])} of the "
        f"time, and is {formats.times(facts['exaggeration'])} the truth on average."
    )


def _power(findings: Findings) -> Chart:
    curve, assumed = findings.frames["power_curve"], findings.facts["assumed"]
    unit = assumed["unit"]
    drawing = charts.lines(
        curve,
        unit,
        [
            Line("power", "On unseen periods", "honest"),
            Line("raw_power", "The search's promise", "raw", dashed=True),
        ],
        axis="Power",
        x_axis=f"True {LABELS[unit]}",
        marks=[Mark("Assumed", assumed[unit])] * bool(assumed[unit] <= 2 * curve[unit].max()),
        reference=findings.options["power"],
        style=".0%",
        x_style=".1%" * (unit == "relative_lift"),
        zero=True,
    )
    return Chart("power", "The chance of finding an effect", drawing)


def _sections(findings: Findings) -> Iterator[Section]:
    facts, frames = findings.facts, findings.frames
    yield Section("For the ad platform", _assignment(findings))
    placebos = placebos_in_time(
        frames["time_placebos"], facts["outcome"], findings.options["level"]
    )
    yield Section("On periods that the search did not see", placebos)
    curve, units = frames["power_curve"].iloc[2:27:4], [u for u in STYLES if u in facts["assumed"]]
    columns = [
        *(Column(unit, f"True {LABELS[unit]}", STYLES[unit]) for unit in units),
        Column("power", "Power", formats.chance),
        Column("wrong_sign", "Wrong sign", formats.chance),
        Column("exaggeration", "Exaggeration", formats.times),
    ]
    about = "A small effect is found only when luck enlarges it, and sometimes with the wrong sign."
    yield Section(
        "What a significant result would be worth", [about, Table(curve, columns, index=None)]
    )
    yield Section("Other designs", _others(findings, units[-1]))
    about = (
        "Locking this plan fixes the regions, dates and decision before any result is seen. Read "
        "the test with it, since it also tells the reading which periods chose the regions."
    )
    yield Section("The plan", [about, Code(facts["read_plan"])])


def _assignment(findings: Findings) -> list[Block]:
    facts, frame, step = findings.facts, findings.frames["assignment"], findings.facts["step"]
    frame = frame[frame["group"] == "treated"]
    offered = [
        Column("matched_group", "Matched group", formats.count),
        Column("usual_per_period", f"Usual spend a {step}", formats.count),
        Column("spend_per_period", "In the test", formats.count),
        Column("spend_change", "Total change", formats.count),
    ]
    columns = [each for each in offered if each.name in frame]
    return [
        f"Change these regions from {facts['start']} to {facts['end']}. The controls, which "
        "assignment.csv lists too, must stay as they are: in particular, keep the platform from "
        "moving budget into or out of them.",
        Table(frame, columns or [Column("group", "Group")], index="Region", rows=100),
    ]


def _others(findings: Findings, unit: str) -> list[Block]:
    frames, step = findings.frames, findings.facts["step"]
    shared = [
        Column("regions", "Regions", formats.count),
        Column("share", "Of the market", formats.percent),
        Column("length", f"{step.capitalize()}s", formats.count),
        *[Column("spend_change", "Change in spend", formats.compact)] * (unit == "roi"),
    ]
    label = f"Detectable {LABELS[unit]}"
    judged = Column(f"detectable_{unit}", label, STYLES[unit], "honest")
    promised = Column(f"raw_{unit}", label, STYLES[unit], "raw")
    return [
        "A searched set is usually sharper. A random draw within matched groups "
        "speaks better for the whole market, and nobody can have picked it.",
        Table(
            frames["designs"], [*shared, judged], title="Judged on unseen periods", index="Design"
        ),
        Table(
            frames["candidates"], [*shared, promised], title="As the search saw them", index=None
        ),
    ]
