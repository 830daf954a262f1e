"""The page of `uncurse sweep` for a table of models by benchmarks."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.formats import plural
from uncurse.report.page import Chart, Column, KeyFigure, Page, Section, Table


def page(findings: Findings) -> Page:
    facts, each = findings.facts, findings.frames["benchmarks"].dropna()
    own = findings.frames["table"].loc[facts["model"]].to_dict()
    level, style = formats.level(findings.options["level"]), formats.fitted(each["advantage"])
    rival = facts["baseline"] or "the average of the other models"
    reported, interval = (
        int(each["reported"].sum()),
        formats.interval(own["low"], own["high"], style),
    )
    unit = "standard deviations" if findings.options["standardize"] else "score"
    each = each.sort_values("advantage", ascending=False)
    sides = pd.DataFrame(
        {
            "shown": each["advantage"].where(each["reported"], 0),
            "hidden": each["advantage"].mask(each["reported"], 0),
        }
    )
    drawing = charts.bars(
        sides,
        {"Reported": "shown", "Not reported": "hidden"},
        axis=f"Advantage, in {unit}",
        tones={"Reported": "raw", "Not reported": "honest"},
        stacked=True,
        reference=0,
    )
    columns = [Column("advantage", "Advantage", style), Column("reported", "Reported")]
    return Page(
        "What the reported benchmarks are worth",
        subtitle=f"{facts['model']} against {rival}",
        opening=[
            f"On the {plural(reported, 'reported benchmark')}, the advantage of {facts['model']} "
            f"is {style(own['raw'])}. On all {len(each):,} it is {style(own['estimate'])} "
            f"({level} interval {interval}).",
            f"A random choice of {reported:,} is at least as flattering "
            f"{formats.chance(facts['p_subset'])} of the time. A model with no true advantage "
            f"would have {reported:,} as good to show {formats.chance(facts['p_shopping'])} of the "
            "time.",
        ],
        figures=[
            KeyFigure("Reported advantage", style(own["raw"]), tone="raw"),
            KeyFigure(
                "On all benchmarks", style(own["estimate"]), f"{level}: {interval}", "honest"
            ),
            KeyFigure("As flattering", formats.chance(facts["p_subset"]), "of all such subsets"),
        ],
        summary=[
            Chart("benchmarks", "Advantage on each benchmark", drawing),
            Table(each, columns, index="Benchmark"),
        ],
        sections=_sections(findings, own["raw"], own["estimate"], level),
    )


def _sections(findings: Findings, raw: float, pooled: float, level: str) -> Iterator[Section]:
    marks = [charts.Mark("Reported", raw, "raw"), charts.Mark("All benchmarks", pooled, "honest")]
    drawing = charts.histogram(
        findings.arrays["subsets"], axis="Mean advantage", label="Subsets", marks=marks
    )
    title = "The advantage on every subset of the same size"
    yield Section("What else could have been reported", [Chart("subsets", title, drawing)])
    columns = [
        Column("raw", "Reported", tone="raw"),
        Column("estimate", "All benchmarks", tone="honest"),
        Column(("low", "high"), f"{level} interval"),
        Column("benchmarks", "Benchmarks"),
    ]
    models = findings.frames["table"].sort_values("raw", ascending=False)
    about = (
        "Each benchmark counts equally and is taken as an independent draw from the benchmarks "
        "that matter. Near copies of one benchmark make the intervals too narrow."
    )
    yield Section("Every model", [about, Table(models, columns, index="Model", caveats=True)])
