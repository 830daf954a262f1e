"""A report of indices and shares, for readers who must not learn the amounts.

It is built from the names that all results share, and never from a job's own page. So whatever a
job adds later stays out until it is listed here.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, Page, Section, Table

_INDEXED = ["raw", "estimate", "low", "high"]
_PARTS_OF_A_WHOLE = {"spend": "Of spend", "plan": "Of the plan", "contribution": "Of the effect"}
_CHANCES = {"p_best": "Chance of being best", "p_payback": "Pays back"}
_MEASURES = {
    "mmm": "ROI",
    "refresh": "ROI",
    "allocate": "Marginal ROI",
    "forecast": "Outcome",
    "rank": "Estimate",
    "sweep": "Score",
}
"""The jobs whose rows share a unit. Between rows that do not, a ratio is itself an amount."""
_DATE_OR_SHARE = r"\d{4}-\d\d-\d\d|\d+(?:\.\d+)?%"
_NUMBER = r"\d(?:[\d.,]*\d)?(?:e[-+]?\d+)?(?:[kMBT]\b)?"
_MOST_ROWS = 100


def without_amounts(findings: Findings) -> Findings:
    """All that the indexed report may show."""
    table = findings.frames["table"]
    numbers = table.select_dtypes("number")
    kept = numbers.filter(list(_CHANCES))
    for name, column in numbers.filter(list(_PARTS_OF_A_WHOLE)).items():
        kept[str(name)] = column / column.sum()
    if "estimate" in numbers and findings.job in _MEASURES:
        kept[_INDEXED] = _as_index(numbers.reindex(columns=_INDEXED), numbers["estimate"])
    frames = {"table": kept.dropna(axis="columns", how="all")}
    timeline = findings.frames.get("timeline", pd.DataFrame())
    series = ["outcome", "fitted", "baseline"]
    if {"date", *series} <= set(timeline):
        indices = _as_index(timeline[series], timeline["outcome"])
        frames["timeline"] = indices.assign(date=timeline["date"])
    names = [name for name in map(str, table.index[:_MOST_ROWS]) if re.search(r"[^\W\d]", name)]
    caveats = (replace(each, message=_masked(each.message, names)) for each in findings.caveats)
    facts = {"level": findings.options.get("level"), "share": findings.facts.get("media_share")}
    facts["lift"] = (
        dict(numbers.loc["relative_lift"].filter(_INDEXED))
        if "relative_lift" in table.index
        else None
    )
    return Findings(findings.job, frames, facts, tuple(caveats))


def _as_index(values: pd.DataFrame, base: "pd.Series[float]") -> pd.DataFrame:
    """100 is the mean size of `base`."""
    return 100 * values / base[np.isfinite(base)].abs().mean()


def _masked(message: str, names: list[str]) -> str:
    """Without any number but dates, percentages and those in the rows' names."""
    spared = "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), _DATE_OR_SHARE])
    return re.sub(f"({spared})|{_NUMBER}", lambda found: found[1] or "…", message)


def page(findings: Findings) -> Page:
    """The page of what `without_amounts` has left."""
    measure, opening = _MEASURES.get(findings.job, "Estimate"), []
    if share := findings.facts["share"]:
        ends = formats.interval(share["low"], share["high"], formats.percent)
        opening.append(
            f"Media caused about {formats.percent(share['estimate'])} of the outcome ({ends})."
        )
    if lift := findings.facts["lift"]:
        ends = formats.interval(lift["low"], lift["high"], formats.percent)
        opening.append(
            f"The test changed the outcome by {formats.percent(lift['estimate'])} ({ends})."
        )
    if "estimate" in findings.frames["table"]:
        opening.append(f"{measure} is an index: 100 is the average size of the rows' estimates.")
    elif findings.frames["table"].columns.empty and not opening:
        opening.append("This result has nothing that can be shown as an index or a share.")
    return Page(
        "The result, in indices and shares",
        subtitle="No amounts are shown, or held in this file",
        opening=opening,
        summary=list(_summary(findings, measure)),
        sections=_sections(findings),
    )


def _summary(findings: Findings, measure: str) -> Iterator[Block]:
    table, columns = findings.frames["table"], []
    level = findings.facts["level"]
    interval = f"{formats.level(level)} interval" if level else "Interval"
    if "estimate" in table:
        table = table.sort_values("estimate", ascending=False)
        index = formats.fitted(table["estimate"])
        columns.append(Column("estimate", f"{measure} index", index, "honest"))
        if {"low", "high"} <= set(table):
            columns.append(Column(("low", "high"), interval, index))
            raw = "raw" if "raw" in table else None
            drawing = charts.forest(table, axis=f"{measure} index", raw=raw, reference=100)
            yield Chart("indices", f"{measure} against the average", drawing)
        columns += [Column("raw", "Raw claim", index, "raw")] * ("raw" in table)
    for labels, style in (_PARTS_OF_A_WHOLE, formats.percent), (_CHANCES, formats.chance):
        columns += [Column(name, label, style) for name, label in labels.items() if name in table]
    if columns:
        yield Table(table, columns, caveats=True, rows=_MOST_ROWS)


def _sections(findings: Findings) -> Iterator[Section]:
    table = findings.frames["table"]
    if shares := {label: name for name, label in _PARTS_OF_A_WHOLE.items() if name in table}:
        drawing = charts.bars(table, shares, axis="Share", style=".0%")
        yield Section("Shares", [Chart("shares", "Each row's share of the whole", drawing)])
    if "timeline" in findings.frames:
        series = [
            charts.Line("outcome", "Recorded", "muted", dots=True),
            charts.Line("fitted", "Model", "honest"),
            charts.Line("baseline", "Without media", "other", dashed=True),
        ]
        drawing = charts.lines(findings.frames["timeline"], "date", series, axis="Index")
        title = "The outcome, with its average at 100"
        yield Section("Over time", [Chart("timeline", title, drawing)])
