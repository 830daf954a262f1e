"""How far each ROI rests on what the model assumes."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.page import Block, Chart, Column, Section, Table
from uncurse.report.pages.mmm import terms, verdicts

_PRIOR = (
    "Assumed: how much of the answer is the prior, because the channel's data does not tell.",
    "Prior halved, doubled: the ROI had the model expected half or twice as much of all media.",
)
_DEMAND = (
    "If independent: the ROI if no channel's spend followed demand that is in no column.",
    "Erased by: how closely unexplained spend would have to follow unexplained demand, as a "
    "correlation from 0 to 1, for that ROI to be only break-even.",
)


def digest(findings: Findings) -> Iterator[Block]:
    paid = terms.paid_channels(findings).join(findings.frames["forms"])
    if not len(paid):
        return
    columns, notes = [Column("prior_weight", "Assumed", ".0%")], list(_PRIOR[:1])
    if "if_independent" in paid:
        columns = [*_prior_columns(findings), *_demand_columns(findings)]
        columns.append(Column("within_quarter", "Within a quarter", ".0%"))
        notes = [*_PRIOR, *_demand_notes(findings)]
        notes.append("Within a quarter: the part of the effect that arrives so soon.")
    title = "What each ROI rests on"
    yield Table(paid, columns, title=title, index="Channel", rows=None, note=" ".join(notes))


def sections(findings: Findings) -> Iterator[Section]:
    if len(terms.paid_channels(findings)):
        known = "if_independent" in findings.frames["table"]
        blocks = [*_demand(findings), *_prior(findings)] if known else list(digest(findings))
        yield Section("What each ROI rests on", blocks)


def _prior_columns(findings: Findings) -> list[Column]:
    roi = terms.roi_format(findings)
    return [
        Column("prior_weight", "Assumed", ".0%"),
        Column("if_prior_halved", "Prior halved", roi),
        Column("if_prior_doubled", "Prior doubled", roi),
    ]


def _demand_columns(findings: Findings) -> list[Column]:
    independent = Column("if_independent", "If independent", terms.roi_format(findings))
    return [independent, *[Column("erased_by", "Erased by", ".2f")] * findings.facts["money"]]


def _demand_notes(findings: Findings) -> tuple[str, ...]:
    return _DEMAND if findings.facts["money"] else _DEMAND[:1]


def _demand(findings: Findings) -> Iterator[Block]:
    paid, roi = terms.paid_channels(findings), terms.roi_format(findings)
    yield (
        "Spend often rises with demand that no column records, as paid search does when more "
        "people search. Sales then rise with the spend without being caused by it, which is called "
        "confounding. Every ROI in this report allows for that, as far as the channel's own "
        "pattern of spend leaves room for it. A lift test, an experiment that changes spend in "
        "some regions only, settles it."
    )
    drawing = charts.forest(
        paid.assign(grey=verdicts.unjudged(findings)), axis=terms.roi_axis(findings), label="ROI",
        doubtful="grey", doubtful_label="ROI without a verdict", other="if_independent",
        other_label="If all spend were independent of demand", reference=terms.break_even(findings),
        rows=len(paid),
    )  # fmt: skip
    yield Chart("confounding", "With and without hidden demand", drawing)
    independent, *erased = _demand_columns(findings)
    columns = [
        Column("estimate", "ROI", roi, "honest"),
        Column("p_confounded", "Follows demand", formats.chance),
        independent,
        Column(("if_independent_low", "if_independent_high"), terms.interval_name(findings), roi),
        *erased,
    ]
    note = " ".join(["Follows demand: the chance that its spend does.", *_demand_notes(findings)])
    yield Table(paid, columns, index="Channel", rows=None, note=note)


def _prior(findings: Findings) -> Iterator[Block]:
    yield (
        "The prior is what the model expects of a channel before it sees data. Where the data "
        "speaks clearly, halving or doubling that expectation hardly moves the answer."
    )
    columns = [
        Column("estimate", "ROI", terms.roi_format(findings), "honest"),
        *_prior_columns(findings),
    ]
    paid = terms.paid_channels(findings)
    yield Table(paid, columns, index="Channel", rows=None, note=" ".join(_PRIOR))
