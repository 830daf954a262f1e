"""The page that compares two media mix models."""

from uncurse.errors import listing
from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Chart, Column, Page, Table


def page(findings: Findings) -> Page:
    facts, table = findings.facts, findings.frames["table"]
    moved = table.index[table["moved"]]
    verdict = (
        f"The refresh moved {listing(moved)} beyond the earlier interval. Find out why."
        if len(moved)
        else "Every ROI stayed inside its earlier interval: no reason to change course."
    )
    roi = formats.fitted(table["estimate"])
    columns = [
        Column("before", "Before", roi, "honest"),
        Column(("before_low", "before_high"), "Interval", roi),
        Column("estimate", "After", roi, "other"),
        Column(("low", "high"), "Interval", roi),
        Column("change_in_widths", "Move, in intervals", "+z.2f"),
    ]
    drawing = charts.forest(
        table, axis=f"ROI: {facts['outcome']} per unit of spend", estimate="before",
        low="before_low", high="before_high", label="Before", other="estimate", other_label="After",
    )  # fmt: skip
    return Page(
        "What the refresh moved",
        subtitle="Before: {} to {}. After: {} to {}".format(
            *facts["dates_before"], *facts["dates_after"]
        ),
        opening=[verdict],
        summary=[
            Chart("moves", "ROI before and after", drawing),
            Table(table, columns, index="Channel", caveats=True),
        ],
    )
