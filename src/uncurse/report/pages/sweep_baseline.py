"""The parts of `sweep`'s page that compare trials with a baseline."""

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.formats import Format
from uncurse.report.page import Block, Chart, Column, KeyFigure, Table

VERDICTS = {"pass": "No worse", "block": "Worse", "unsettled": "Cannot tell"}


def said_once(findings: Findings) -> list[str]:
    """The comparison's sentence, unless the gate has opened the page with it."""
    facts = findings.facts
    if "comparison" not in facts:
        return []
    is_said = "exit_status" in facts["gate"] and facts["gate"]["reason"] == facts["comparison"]
    return [] if is_said else [facts["comparison"]]


def opening(findings: Findings) -> list[str]:
    compared = findings.facts.get("compared", 1)
    picked = (
        f"It is the best of {compared:,} that were compared, and the interval allows for that. "
        "Name it as `candidate` only if it was chosen before these scores were seen."
    )
    return [*said_once(findings), *[picked] * (compared > 1)]


def figures(findings: Findings, style: Format) -> list[KeyFigure]:
    facts, level = findings.facts, formats.level(1 - 2 * findings.options["alpha"])
    if facts["candidate"] is None:
        return []
    span = formats.interval(facts["difference_low"], facts["difference_high"], style)
    return [
        KeyFigure("Advantage", style(facts["difference"]), f"{level}: {span}", "raw"),
        KeyFigure("Margin", f"{findings.options['margin']:g}", "still counts as no worse"),
    ]


def blocks(findings: Findings, ranked: pd.DataFrame, style: Format) -> list[Block]:
    options = findings.options
    names = {"advantage": "estimate", "advantage_low": "low", "advantage_high": "high"}
    others = ranked.drop(index=options["baseline"])[list(names)].rename(columns=names).dropna()
    if others.empty:
        return []
    # The trial that is judged is always shown, however far down it ranks.
    others = others.iloc[(others.index != findings.facts["candidate"]).argsort(kind="stable")]
    level = formats.level(1 - 2 * options["alpha"])
    columns = [
        Column("estimate", "Advantage", style, "raw"),
        Column(("low", "high"), f"{level} interval", style),
    ]
    table = Table(others, columns, title="Against the baseline", index="Trial", rows=10)
    return [chart(others, options["margin"]), *[table] * (len(others) > 1)]


def chart(differences: pd.DataFrame, margin: float) -> Chart:
    drawing = charts.forest(
        differences,
        axis="Advantage over the baseline",
        label="Advantage",
        reference=-margin,
        rows=20,
    )
    note = (
        f"The line is at {-margin + 0:g}. An interval wholly to its right passes as no worse, and "
        "one wholly to its left is blocked."
    )
    return Chart("differences", "Better or worse than the baseline?", drawing, note)
