"""Channels that feed others."""

from collections.abc import Iterator
from dataclasses import replace

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.page import Block, Chart, Column, Section, Table
from uncurse.report.pages.mmm import terms


def direct(findings: Findings) -> Findings:
    """With direct ROIs in the place of totals, for what is compared with other direct ones."""
    if "direct" not in (table := findings.frames["table"]):
        return findings
    table = table.assign(
        estimate=table["direct"], low=table["direct_low"], high=table["direct_high"]
    )
    return replace(findings, frames={**findings.frames, "table": table})


def summary(findings: Findings) -> Iterator[Block]:
    if (parts := findings.frames.get("funnels")) is None:
        return
    roi, level = terms.roi_format(findings), terms.interval_name(findings)
    columns = [
        Column("direct", "Direct ROI", roi),
        Column("indirect", "Indirect", roi),
        Column("total", "Total", roi, "honest"),
        Column(("total_low", "total_high"), level, roi),
        Column("extra_cost", "Extra cost", display.money(findings)),
        Column("with_cost", "With that cost", roi),
    ]
    note = (
        "Indirect: what it causes through the channels that it feeds. Extra cost: their spend that "
        "it brings about. With that cost: the total over its own spend and the extra. Its ROI "
        "above is the total, and to pay back it must cover both."
    )
    if parts["total"].isna().any():
        amount = display.outcome_amount(findings)
        columns.append(Column("indirect_contribution", "Caused through others", amount))
    yield Table(parts, columns, title="Channels that feed others", index="Channel", note=note)


def sections(findings: Findings) -> Iterator[Section]:
    if (parts := findings.frames.get("funnels")) is None:
        return
    columns = [
        Column("feeds", "Feeds"),
        Column("estimate", "Its part of that channel", formats.percent, "honest"),
        Column(("low", "high"), terms.interval_name(findings), formats.percent),
        Column("mean_lag", f"Mean lag, {findings.facts['step']}s", ".1f"),
    ]
    blocks: list[Block] = [
        "A fed channel keeps its own ROI, so what is caused through it counts for both. In this "
        "report, contributions and the ROI of all spend count it once, for the fed channel. ROI "
        "over time and the analyst's checks are of the direct part.",
        Table(findings.frames["links"].set_index("channel"), columns, index="Channel"),
    ]
    if len(paid := parts.dropna(subset="total")):
        drawing = charts.bars(
            paid, {"Direct": "direct", "Through other channels": "indirect"},
            axis=terms.roi_axis(findings), stacked=True,
            tones={"Direct": "honest", "Through other channels": "other"},
        )  # fmt: skip
        blocks.append(Chart("funnels", "Direct and indirect return", drawing))
    yield Section("What one channel does for another", blocks)
