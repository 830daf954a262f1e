"""A holdout's score, and what the looks so far have cost."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Code, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages.sweep_baseline import said_once
from uncurse.report.planned import PROOF

_LATEST = 20
_NAMES = {"auc": "AUC", "f1": "F1"}


def page(findings: Findings) -> Page:
    facts, scores = findings.facts, findings.frames["scores"].tail(_LATEST)
    row, level = findings.frames["table"].iloc[0], formats.level(findings.options["level"])
    metric = _NAMES.get(facts["metric"], facts["metric"].replace("_", " "))
    style = formats.fitted([row["lone_low"], row["raw"], row["lone_high"]])
    score, span = style(row["raw"]), formats.interval(row["low"], row["high"], style)
    opening = [f"The {metric} of {row['label']} is {score} ({level} interval {span})."]
    if facts["ladder"]:
        lead = "takes the lead" if facts["improved"] else "is not clearly better than the leader"
        opening.insert(
            0, f"This submission {lead}." + " Its score stays hidden." * (not facts["improved"])
        )
    elif facts["looks"] == 1:
        opening.append("This was the first look, and the holdout is now spent.")
    figures = [
        KeyFigure("Leader's score" if facts["ladder"] else "Score", score, metric, "raw"),
        KeyFigure(f"{level} interval", span, tone="honest"),
        KeyFigure("Looks", formats.count(facts["looks"])),
    ]
    summary: list[Block] = []
    if "comparison" in facts:
        span = formats.interval(facts["difference_low"], facts["difference_high"], style)
        figures.insert(2, KeyFigure("Advantage", style(facts["difference"]), span, "honest"))
    if facts["looks"] > 1:
        lone = formats.interval(row["lone_low"], row["lone_high"], style)
        opening.append(f"As the only look, its interval would have been {lone}.")
        opening += said_once(findings)
        columns = [
            Column("label", "Predictions"),
            Column("metric", "Metric"),
            Column("raw", "Score", tone="raw"),
            Column(("low", "high"), f"{level} interval", tone="honest"),
        ]
        summary.append(Table(scores, columns, title="The latest scores shown", index="Look"))
    return Page(
        "The score on the sealed holdout",
        subtitle=formats.plural(facts["test_rows"], "test row"),
        opening=opening,
        figures=figures,
        summary=summary,
        sections=_sections(scores[scores["metric"] == facts["metric"]], metric, facts["head"]),
    )


def _sections(scores: pd.DataFrame, metric: str, head: str) -> Iterator[Section]:
    names = [f"{look}: {label}" for look, label in scores["label"].items()]
    drawing = charts.forest(scores.set_axis(names), axis=metric, label="Score")
    note = "The intervals hold together, even if each look built on those before."
    yield Section("Scores", [Chart("scores", "Each score with its interval", drawing, note)])
    yield Section("The record", ["The head of the holdout's ledger:", Code(head), PROOF])
