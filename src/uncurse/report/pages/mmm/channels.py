"""The chart and the table of every channel."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.page import Block, Chart, Column, Table
from uncurse.report.pages.mmm import terms, verdicts
from uncurse.report.pages.mmm.opening import rival

_FARTHEST_CLAIM = 3
"""In multiples of the highest end of an interval."""


def _any_verdict(findings: Findings) -> bool:
    return not verdicts.unjudged(findings).all()


def contribution_columns(findings: Findings) -> list[Column]:
    amount = display.outcome_amount(findings)
    return [
        Column("contribution", "Contribution", amount, "honest"),
        Column(("contribution_low", "contribution_high"), terms.interval_name(findings), amount),
        Column("share", "Share", formats.share),
        *[Column("p_dead", "No effect", formats.chance)] * _any_verdict(findings),
    ]


def with_contributions(findings: Findings) -> pd.DataFrame:
    """The channels, without a chance of doing nothing where that is only the prior's."""
    table = findings.frames["table"]
    return table.assign(p_dead=table["p_dead"].mask(verdicts.unjudged(findings)))


def contribution_note(findings: Findings) -> str:
    outcome = findings.facts["outcome"]
    idle = " No effect: the chance that it does nothing, for a channel with a verdict."
    note = f"Contribution: the {outcome} that the channel caused. Share: of all {outcome}."
    return note + idle * _any_verdict(findings)


def summary(findings: Findings) -> Iterator[Block]:
    judged, table = verdicts.verdicts(findings), with_contributions(findings)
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
    if findings.facts["money"]:
        margin = findings.options["margin"]
        note += f" The dashed line is break-even{f' at a margin of {margin:.0%}' * (margin < 1)}."
    if findings.facts["money"] and not paid["grey"].all():
        note += (
            " A dot right of it is not enough: likely to pay back takes a chance of "
            f"{verdicts.LIKELY:.0%}."
        )
    if paid["grey"].any():
        note += " A grey dot is no evidence either way, on whichever side it lies."
    if len(beyond):
        note += f" {label} is off the chart for {formats.in_full(beyond)}."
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
    unclear = findings.frames["table"][verdicts.verdicts(findings) == verdicts.UNCLEAR]
    either = pd.concat([unclear["p_payback"], 1 - unclear["p_payback"]]).round(2)
    if len(frail := either.index[either >= verdicts.LIKELY]):
        yield (
            f"For {formats.in_full(frail)} the answer turns if the model expects half or twice as "
            "much of media, so it stays open."
        )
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
