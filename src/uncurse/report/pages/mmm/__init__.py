"""The page of a media mix model."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, Page, Section, Table
from uncurse.report.pages.mmm import evidence, model, search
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
            label=f"Headline, with its {level}",
            raw="raw" if crowned else None,
            raw_label="Best-scoring specification",
            truth="truth" if known else None,
            reference=1 / findings.options["margin"] if money else None,
            rows=100,
        )
        margin = findings.options["margin"]
        paying = f"at a margin of {margin:.0%}" if margin < 1 else "before any cost but its own"
        note = f"The vertical line marks where a channel pays back, {paying}." if money else ""
        yield Chart("roi", "Return by channel", drawing, note)
        columns = [
            Column("spend", "Spend", formats.compact),
            *[Column("truth", "True ROI", roi, "truth")] * known,
            Column("estimate", "ROI", roi, "honest"),
            Column(("low", "high"), level, roi),
            *[Column("raw", "Winner", roi, "raw")] * crowned,
            *[Column("p_payback", "Pays back", formats.chance)] * money,
            *[Column("cost", "Cost each", formats.compact)] * (not money),
            *[Column(("cost_low", "cost_high"), "Its interval", formats.compact)] * (not money),
            Column("prior_weight", "Prior", ".0%"),
        ]
        note = "Prior: how much of the answer is assumed, because the channel's data does not tell."
        if crowned:
            note = f"Winner: what the best-scoring specification claims. {note}"
        yield Table(paid, columns, index="Channel", caveats=True, rows=100, note=note)
    unpaid = table[table["spend"].isna()]
    if len(unpaid):
        columns = model.contribution_columns(level)
        yield Table(unpaid, columns, title="Channels without spend", index="Channel", caveats=True)
    yield from evidence.verdicts(findings)


def _sections(findings: Findings) -> Iterator[Section]:
    yield from model.comparisons(findings)
    if "regions" in findings.frames:
        yield evidence.regions(findings)
    if "search" in findings.facts:
        yield from search.sections(findings)
    yield from model.sections(findings)
    yield from evidence.sections(findings)
    yield model.diagnostics(findings)
