"""The page of a media mix model."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, Page, Section, Table
from uncurse.report.pages.mmm import campaigns, evidence, model, next_test, search, sources
from uncurse.report.pages.mmm.opening import figures, opening, roi_axis


def page(findings: Findings) -> Page:
    facts = findings.facts
    first, last = facts["reported_dates"]
    regions = f" in {facts['region_count']} regions" if facts["region_count"] > 1 else ""
    span = f"{formats.plural(facts['periods'], facts['step'])}{regions}"
    fitted = "" if facts["reported_dates"] == facts["fitted_dates"] else "fitted to "
    origin = "A simulated business, " if "truth" in findings.frames["table"] else ""
    return Page(
        f"What media adds to {facts['outcome']}",
        subtitle=f"{origin}{first} to {last}, {fitted}{span}",
        opening=list(opening(findings)),
        figures=list(figures(findings)),
        summary=list(_summary(findings)),
        sections=_sections(findings),
    )


def _summary(findings: Findings) -> Iterator[Block]:
    table, money = findings.frames["table"], findings.facts["money"]
    level = f"{formats.level(findings.options['level'])} interval"
    paid = table[table["spend"].notna()].sort_values("estimate", ascending=False)
    if len(paid):
        roi = formats.fitted(paid["estimate"])
        crowned, known = "raw" in paid, "truth" in paid
        drawing = charts.forest(
            paid,
            axis=roi_axis(findings),
            label=f"ROI, with its {level}",
            raw="raw" if crowned else None,
            raw_label="What the best-scoring model claims",
            truth="truth" if known else None,
            reference=1 / findings.options["margin"] if money else None,
            rows=100,
        )
        note = "Right of the dashed line, a channel pays back." if money else ""
        yield Chart("roi", "Return by channel", drawing, note)
        columns = [
            Column("spend", "Spend", formats.compact),
            *[Column("truth", "True ROI", roi, "truth")] * known,
            Column("estimate", "ROI", roi, "honest"),
            Column(("low", "high"), level, roi),
            *[Column("raw", "Top model", roi, "raw")] * crowned,
            *[Column("p_payback", "Pays back", formats.chance)] * money,
            *[Column("cost", "Cost each", formats.compact)] * (not money),
            *[Column(("cost_low", "cost_high"), "Its interval", formats.compact)] * (not money),
            Column("prior_weight", "Assumed", ".0%"),
        ]
        note = " ".join(_column_notes(findings))
        yield Table(paid, columns, index="Channel", caveats=True, rows=100, note=note)
    unpaid = table[table["spend"].isna()]
    if len(unpaid):
        columns = model.contribution_columns(level)
        yield Table(unpaid, columns, title="Channels without spend", index="Channel", caveats=True)
    yield from campaigns.leaders(findings)
    yield from evidence.verdicts(findings)
    yield from sources.joined_files(findings)


def _column_notes(findings: Findings) -> Iterator[str]:
    outcome, margin = findings.facts["outcome"], findings.options["margin"]
    yield f"ROI: {outcome} caused per unit of spend."
    if "raw" in findings.frames["table"]:
        yield "Top model: the ROI in the best-scoring model alone."
    if findings.facts["money"] and margin < 1:
        yield f"Pays back: the chance that profit, at a margin of {margin:.0%}, covers the spend."
    elif findings.facts["money"]:
        yield "Pays back: the chance that ROI is above 1; set `margin` to count only the profit."
    else:
        yield "Cost each: the spend that it took to cause one."
    yield "Assumed: how much of the answer is the prior, because the channel's data does not tell."


def _sections(findings: Findings) -> Iterator[Section]:
    """What a budget holder asks comes first, and what an analyst checks after it."""
    yield from model.sections(findings)
    yield from campaigns.sections(findings)
    yield from model.comparisons(findings)
    yield from next_test.sections(findings)
    if "regions" in findings.frames:
        yield evidence.regions(findings)
    yield from evidence.sections(findings)
    if "search" in findings.facts:
        yield from search.sections(findings)
    yield from sources.sections(findings)
    yield model.diagnostics(findings)
