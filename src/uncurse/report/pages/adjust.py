"""The page of `adjust`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages.corrected_tests import P_COLUMNS, before_and_after, counts, verdict

_MOST_ROWS = 1000


def page(findings: Findings) -> Page:
    facts, table = findings.facts, findings.frames["table"]
    tests, families = formats.plural(facts["family_size"], "test"), len(findings.frames["families"])
    top = _strongest(table)
    opening = verdict(findings, tests)
    figures = [
        *counts(findings, facts["method"]),
        KeyFigure("Tests counted", formats.count(facts["family_size"])),
    ]
    columns = [*([Column("family", "Family")] if "family" in table else []), *P_COLUMNS]
    if "raw" in table:
        columns.append(Column("raw", "Raw", tone="raw"))
    if "raw" in table and top["estimate"].notna().any():
        interval = f"{formats.level(findings.options['level'])} interval"
        columns += [Column("estimate", "Pooled", tone="honest"), Column(("low", "high"), interval)]
    if facts.get("exaggeration") is not None:
        opening.append(_exaggeration(findings))
        times = formats.times(facts["exaggeration"])
        figures.append(KeyFigure("Survivors' exaggeration", times, "raw over pooled", "raw"))
    if total := facts.get("total"):
        style = formats.fitted(total[name] for name in ("raw", "low", "high"))
        opening.append(
            f"The {'sizes' if total['of_sizes'] else 'effects'} of the listed results add up to "
            f"{style(total['raw'])}. Quote {style(total['estimate'])} "
            f"({formats.level(findings.options['level'])} interval "
            f"{formats.interval(total['low'], total['high'], style)})."
        )
    note = "Strongest first."
    if len(table) > 20:
        note = f"The 20 strongest of {len(table):,}."
    if isinstance(table.index, pd.RangeIndex) and not table.index.start:
        note += " Tests are numbered from 0; `label` takes the columns that name them."
    summary: list[Block] = [
        Table(top.head(20), columns, index=_heading(top), note=note, caveats=True)
    ]
    return Page(
        "Which results survive the correction",
        subtitle=f"{facts['method']}, {tests}" + (f" in {families:,} families" * (families > 1)),
        opening=opening,
        figures=figures,
        summary=summary,
        sections=_sections(findings, top),
    )


def _strongest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows with the smallest adjusted p-values, in order, without sorting millions."""
    p, adjusted = table["p"].to_numpy(), table["adjusted"].to_numpy()
    rows = np.arange(len(table))
    if len(rows) > _MOST_ROWS:
        rows = np.union1d(*(np.argpartition(by, _MOST_ROWS)[:_MOST_ROWS] for by in (p, adjusted)))
    return table.iloc[rows[np.lexsort([p[rows], adjusted[rows]])][:_MOST_ROWS]]


def _heading(top: pd.DataFrame) -> str:
    unnamed = "Index" if pd.api.types.is_integer_dtype(top.index) else "Test"
    return str(top.index.name or unnamed)


def _exaggeration(findings: Findings) -> str:
    raw, honest = findings.facts["survivors_raw"], findings.facts["survivors_estimate"]
    style = formats.fitted([raw, honest])
    sizes = f"they average {style(raw)} in size, and {style(honest)} when pooled with the rest."
    if findings.facts["exaggeration"] > 1.02:
        return f"The survivors are still exaggerated, because luck helped them pass: {sizes}"
    return f"Luck adds little to the survivors: {sizes}"


def _sections(findings: Findings, top: pd.DataFrame) -> Iterator[Section]:
    table, families = findings.frames["table"], findings.frames["families"]
    spread = charts.histogram(table["p"].dropna(), axis="p-value", label="Tests", bins=20)
    blocks: list[Block] = [before_and_after(top, findings.options["alpha"])]
    if len(table) >= 50:
        note = "Tests of nothing spread evenly from 0 to 1. Real effects pile up at the left."
        blocks.append(Chart("p_values", "All the p-values", spread, note))
    if "null_share" in families and len(families) == 1:
        share = formats.percent(families["null_share"].iloc[0])
        blocks.append(f"About {share} of the tests look like tests of nothing.")
    yield Section("What the correction did", blocks)
    if "raw" in table:
        yield from _effects(findings, top)
    if len(families) > 1:
        labels = {"size": "Tests", "significant": "Significant alone", "rejected": "Survive"}
        columns = [Column(name, label) for name, label in labels.items()]
        ordered = families.sort_values("rejected", ascending=False, kind="stable")
        yield Section("Families", [Table(ordered, columns, index="Family")])


def _effects(findings: Findings, top: pd.DataFrame) -> Iterator[Section]:
    shown = top[top["reject"]] if top["reject"].any() else top
    if np.isfinite(shown["estimate"]).any():
        drawing = charts.forest(
            shown, axis="Effect", raw="raw", label="Pooled", reference=0, rows=25
        )
        text = (
            "A correction decides which results to believe, but leaves their sizes as they were. "
            "Pooling learns from all the estimates how large effects tend to be, and pulls each "
            "towards that, the noisy ones most. Plan on the pooled value."
        )
        note = f"Bars are {formats.level(findings.options['level'])} intervals."
        title = "The survivors" if top["reject"].any() else "The strongest results"
        yield Section("What they are worth", [text, Chart("pooled", title, drawing, note)])
    alpha = findings.options["alpha"]
    blocks: list[Block] = [
        f"The {findings.facts['method']} method has no matching two-sided intervals. "
        "The methods bonferroni, sidak, bh and by have."
    ]
    if findings.facts.get("filter") and "matched_low" not in top:
        return
    if "matched_low" in top:
        promise = (
            f"All of these hold together with a chance of at least {formats.level(1 - alpha)}."
            if findings.facts["controls"] == "FWER"
            else f"Only survivors get one, and on average at most {formats.level(alpha)} miss."
        )
        columns = [
            Column("raw", "Raw", tone="raw"),
            Column(("matched_low", "matched_high"), "Interval"),
        ]
        blocks = [
            f"{promise} They are centred on the raw estimates, and assume nothing about effects.",
            Table(shown, columns, index=_heading(top), rows=25),
        ]
    yield Section("Matching intervals", blocks)
