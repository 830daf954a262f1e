"""The page of `permute`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.charts import Mark
from uncurse.report.page import Chart, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages.corrected_tests import P_COLUMNS, before_and_after, counts, verdict

_TURNED = {"two-sided": np.abs, "greater": np.positive, "less": np.negative}


def page(findings: Findings) -> Page:
    facts, options, table = findings.facts, findings.options, findings.frames["table"]
    extreme = _TURNED[options["alternative"]](table.get("tested", table["statistic"]).to_numpy())
    top = table.iloc[np.argsort(-extreme, kind="stable")]
    columns = [
        Column(
            "difference",
            "Mean" if facts["layout"] == "one sample" else "Difference",
            formats.number,
        ),
        Column("statistic", "t", ".2f"),
        *P_COLUMNS,
    ]
    how = "every possible one" if facts["exact"] else "drawn at random"
    note = f"The 20 strongest of {len(table):,}." if len(table) > 20 else "Strongest first."
    return Page(
        "Which outcomes really differ",
        subtitle=_comparison(findings),
        opening=verdict(
            findings, formats.plural(len(table), "test" if "outcome" in table else "outcome")
        ),
        figures=[
            *counts(findings, "step-down max-T"),
            KeyFigure("Shuffles", formats.count(facts["permutations"]), how),
        ],
        summary=[Table(top.head(20), columns, index="Outcome", note=note, caveats=True)],
        sections=_sections(findings, top, float(np.fmax.reduce(extreme))),
    )


def _comparison(findings: Findings) -> str:
    facts, options = findings.facts, findings.options
    parts = [formats.plural(facts["units"], "pair" if facts["layout"] == "pairs" else "row")]
    if facts["strata"] > 1:
        parts[0] += f" in {facts['strata']:,} strata"
    if facts.get("comparisons", 1) > 1:
        sides = facts["treatment"] or "each", facts["control"] or "each other"
        parts = [f"{options['group']} = {sides[0]} minus {sides[1]}"]
    elif options["group"]:
        parts.insert(0, f"{options['group']} = {facts['treatment']} minus {facts['control']}")
    else:
        parts.insert(0, "Differences" if options["minus"] else "Means")
    if options["null"] or not options["group"]:
        parts[0] += f" against {options['null']:g}"
    tails = {"greater": "one-sided (higher)", "less": "one-sided (lower)"}
    parts.append(tails.get(options["alternative"], "two-sided"))
    return ", ".join([*parts, *(["by ranks"] if options["statistic"] == "rank" else [])])


def _sections(findings: Findings, top: pd.DataFrame, largest: float) -> Iterator[Section]:
    maxima, critical = findings.arrays["maxima"], findings.facts["critical"]
    if not len(maxima):
        return
    marks = [Mark("Enough to survive", critical, "honest"), Mark("Largest seen", largest, "raw")]
    drawing = charts.histogram(
        maxima,
        axis="Most extreme t among all outcomes",
        label="Shuffles",
        marks=[mark for mark in marks if np.isfinite(mark.value)],
    )
    text = (
        "Shuffling destroys every real difference but keeps the correlation between outcomes. "
        "The most extreme result of a shuffle is therefore what this search finds by luck alone. "
        "Each outcome is judged against that, leaving out those that are stronger than itself."
    )
    yield Section(
        "What luck alone finds", [text, Chart("maxima", "The best of each shuffle", drawing)]
    )
    yield Section("What the correction did", [before_and_after(top, findings.options["alpha"])])
