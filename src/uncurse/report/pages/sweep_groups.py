"""The page of `uncurse sweep` with `group`: a winner for each data set."""

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.formats import plural
from uncurse.report.page import Block, Chart, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages import sweep_baseline


def page(findings: Findings) -> Page:
    facts, groups = findings.facts, findings.frames["groups"]
    level, clear = formats.level(findings.options["level"]), int(groups["clear_winner"].sum())
    step = (groups["high"] - groups["low"]).mean() / 4
    style = formats.fitted([groups["raw"].max(), groups["raw"].max() + step])
    scores = [
        Column("raw", "Raw", style, "raw"),
        Column("estimate", "Expect", style, "honest"),
        Column(("low", "high"), f"{level} interval", style),
    ]
    forest = charts.forest(groups, axis=facts["score"], raw="raw", raw_label="Raw score")
    columns = [Column("winner", "Best trial"), *scores, Column("contenders", "Could be best")]
    summary: list[Block] = [
        Chart("groups", "Each group's best trial", forest, f"Bars are {level} intervals."),
        Table(groups, columns, title="The best trial of each group", index="Group"),
    ]
    if "verdict" in groups:
        summary = [*_against_baseline(findings, style), *summary]
    ranked = findings.frames["table"].dropna(subset="raw").sort_values(["rank", "group"])
    every = Table(
        ranked, [*scores, Column("contender", "Could be best")], index="Trial", caveats=True
    )
    return Page(
        "What the best trial of each group is worth",
        subtitle=f"{plural(facts['tries'], 'trial')}; "
        f"{'lower' if facts['minimize'] else 'higher'} is better",
        opening=[
            *sweep_baseline.said_once(findings),
            f"Each of the {plural(len(groups), 'group')} was corrected as a search of its own. "
            f"{plural(clear, 'has', 'have') if clear else 'None has'} a clear winner.",
        ],
        figures=[
            KeyFigure("Groups", formats.count(len(groups))),
            KeyFigure("Clear winners", formats.count(clear), tone="honest"),
            KeyFigure("Tries", formats.count(facts["tries"])),
        ],
        summary=summary,
        sections=[Section("The leading trials", [every])],
    )


def _against_baseline(findings: Findings, style: formats.Format) -> list[Block]:
    groups, options = findings.frames["groups"], findings.options
    names = {"difference": "estimate", "difference_low": "low", "difference_high": "high"}
    differences = groups[list(names)].rename(columns=names).dropna()
    columns = [
        Column("candidate", "Candidate"),
        Column("difference", "Advantage", style, "raw"),
        Column(("difference_low", "difference_high"), "Interval", style),
        Column("verdict", "Verdict"),
    ]
    shown = groups.assign(verdict=groups["verdict"].map(sweep_baseline.VERDICTS))
    note = (
        f"The intervals hold for all groups at once, at {formats.level(1 - 2 * options['alpha'])}."
    )
    table = Table(shown, columns, title=f"Against {options['baseline']}", note=note, index="Group")
    drawn = [sweep_baseline.chart(differences, options["margin"])] if len(differences) else []
    return [*drawn, table]
