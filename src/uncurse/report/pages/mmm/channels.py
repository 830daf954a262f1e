"""The chart and the table of every channel."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.page import Block, Chart, Column, Table
from uncurse.report.pages.mmm import terms, verdicts
from uncurse.report.pages.mmm.opening import rival

_FARTHEST_CLAIM = 3
"""In multiples of the highest end of an interval."""


def contribution_columns(findings: Findings) -> list[Column]:
    amount = display.outcome_amount(findings)
    return [
        Column("contribution", "Contribution", amount, "honest"),
        Column(("contribution_low", "contribution_high"), terms.interval_name(findings), amount),
        Column("share", "Share", formats.percent),
        Column("p_dead", "No effect", formats.chance),
    ]


def contribution_note(findings: Findings) -> str:
    outcome = findings.facts["outcome"]
    return (
        f"Contribution: the {outcome} that the channel caused. Share: of all {outcome}. No "
        "effect: the chance that it does nothing."
    )


def summary(findings: Findings) -> Iterator[Block]:
    judged, table = verdicts.verdicts(findings), findings.frames["table"]
    if len(terms.paid_channels(findings)):
        yield _chart(findings)
        yield _table(findings)
    if len(unpaid := table.assign(verdict=judged)[table["spend"].isna()]):
        yield Table(
            unpaid,
            [Column("verdict", "Verdict"), *contribution_columns(findings)],
            title="Channels without spend",
            note=contribution_note(findings),
            index="Channel",
            caveats=True,
            rows=None,
        )


def _chart(findings: Findings) -> Chart:
    paid = terms.paid_channels(findings).assign(grey=verdicts.unjudged(findings))
    column, label = rival(findings) or (None, "")
    beyond = paid.index[:0]
    if column:
        # One wild claim must not squeeze every interval into a corner.
        reach = _FARTHEST_CLAIM * paid["high"].max()
        beyond = paid.index[~paid[column].between(-reach / 2, reach)]
        paid[column] = paid[column].mask(paid.index.isin(beyond))
    drawing = charts.forest(
        paid,
        axis=terms.roi_axis(findings),
        label="ROI",
        raw=column,
        raw_label=label,
        truth="truth" if "truth" in paid else None,
        doubtful="grey",
        doubtful_label="ROI without a verdict",
        reference=terms.break_even(findings),
        rows=len(paid),
    )
    level = formats.level(findings.options["level"])
    note = f"Each bar is an interval: the range that holds the true ROI with {level} probability."
    if findings.facts["money"] and not paid["grey"].all():
        note += " A blue one that lies mostly right of the dashed line is likely to pay back."
    elif findings.facts["money"]:
        note += " The dashed line is break-even."
    if paid["grey"].any():
        note += " A grey dot is no evidence either way, on whichever side it lies."
    if len(beyond):
        note += f" {label} is off the chart for {formats.plural(len(beyond), 'channel')}."
    return Chart("roi", "Return by channel", drawing, note)


def _table(findings: Findings) -> Table:
    paid = terms.paid_channels(findings).assign(verdict=verdicts.verdicts(findings))
    # A chance that the data does not bear out would be read as a second verdict.
    paid["p_payback"] = paid["p_payback"].mask(verdicts.unjudged(findings))
    roi, money, against = terms.roi_format(findings), display.money(findings), rival(findings)
    columns = [
        Column("verdict", "Verdict"),
        Column("spend", "Spend", money),
        Column("estimate", "ROI", roi, "honest"),
        Column(("low", "high"), terms.interval_name(findings), roi),
    ]
    if not findings.facts["money"]:
        columns += [Column("cost", "Cost each", money)]
        columns += [Column(("cost_low", "cost_high"), "Its interval", money)]
    elif paid["p_payback"].notna().any():
        columns += [Column("p_payback", "Pays back", formats.chance)]
    columns += [Column(*against, roi, "raw")] if against else []
    columns += [Column("truth", "True ROI", roi, "truth")] * ("truth" in paid)
    note = " ".join(_notes(findings, {column.label for column in columns}))
    return Table(paid, columns, index="Channel", caveats=True, rows=None, note=note)


def _notes(findings: Findings, shown: set[str]) -> Iterator[str]:
    facts, margin = findings.facts, findings.options["margin"]
    if "Pays back" in shown and margin < 1:
        yield f"Pays back: the chance that profit, at a margin of {margin:.0%}, covers the spend."
    elif "Pays back" in shown:
        yield "Pays back: the chance that ROI is above 1; set `margin` to count only the profit."
    if "Cost each" in shown:
        yield "Cost each: the spend that it took to cause one."
    if (verdicts.verdicts(findings) == verdicts.UNMEASURED).any():
        yield (
            f"{verdicts.UNMEASURED}: the figure is mostly the prior, which is what the model "
            "assumes of any channel before it sees data."
        )
    if "Top model" in shown:
        yield "Top model: the ROI in the best-scoring model alone."
    yield (
        "An ROI counts the effects that fell from {} to {}, slow ones too, over the spend of the "
        "same dates.".format(*facts["reported_dates"])
    )
