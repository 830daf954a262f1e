"""Each channel's regions."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display
from uncurse.report.page import Block, Chart, Column, Section, Table, Tabs
from uncurse.report.pages.mmm import terms, verdicts

_AT_EACH_END, _FARTHEST_ALONE = 30, 1.5


def extremes(findings: Findings) -> Iterator[Block]:
    """For the summary."""
    frame = findings.frames.get("regions")
    if frame is None or frame["estimate"].isna().all():
        return
    ranked = frame.dropna(subset="estimate").sort_values("estimate", ascending=False)
    best, worst = (
        ranked.drop_duplicates("channel", keep=end).set_index("channel")
        for end in ("first", "last")
    )
    roi = terms.roi_format(findings)
    columns = [
        column
        for label, end in (("Top region", ""), ("Weakest", "_worst"))
        for column in (
            Column(f"region{end}", label),
            Column(f"estimate{end}", "ROI", roi, "honest"),
            Column((f"low{end}", f"high{end}"), "Interval", roi),
        )
    ]
    title = "Each channel's top region, and its weakest"
    note = "Where the two intervals overlap, the order of the regions may be luck."
    both = best.join(worst.add_suffix("_worst"))
    yield Table(both, columns, title=title, index="Channel", rows=None, note=note)


def sections(findings: Findings) -> Iterator[Section]:
    if "regions" not in findings.frames:
        return
    drawings: dict[str, Chart | Table] = {}
    tables: dict[str, Chart | Table] = {}
    by_channel = findings.frames["regions"].groupby("channel")
    for key in by_channel["contribution"].sum().sort_values(ascending=False).index:
        rows = by_channel.get_group(key)
        paid = bool(rows["estimate"].notna().any())
        ranked = rows.set_index("region").sort_values(
            "estimate" if paid else "contribution", ascending=False
        )
        drawings[str(key)] = _chart(findings, str(key), ranked, paid)
        tables[str(key)] = Table(ranked, _columns(findings, paid), index="Region", rows=None)
    text = (
        "On its own data, a small region's ROI is mostly noise, and the top of that list is mostly "
        "luck. Regions are ranked here by their pooled ROI, which leans on the others as far as "
        "the data says that they are alike."
    )
    yield Section("Regions", [text, Tabs(drawings)])
    yield Section("Every region's figures", [Tabs(tables)], for_analyst=True)


def _chart(findings: Findings, name: str, ranked: pd.DataFrame, paid: bool) -> Chart:
    ranked, note = ranked.dropna(subset="estimate") if paid else ranked, ""
    if len(ranked) > 2 * _AT_EACH_END:
        note = (
            f"The best {_AT_EACH_END} and the worst {_AT_EACH_END} of {len(ranked):,} regions. "
            "The analyst's part lists them all."
        )
        ranked = pd.concat([ranked.head(_AT_EACH_END), ranked.tail(_AT_EACH_END)])
    if paid:
        # A small region's own ROI can be wild, and would squeeze every interval into a corner.
        reach = _FARTHEST_ALONE * ranked["high"].max()
        beyond = (ranked["raw"] < -reach / 2) | (ranked["raw"] > reach)
        ranked = ranked.assign(raw=ranked["raw"].mask(beyond))
        note += f" Each bar is the {terms.interval_name(findings)}."
        note += " The dashed line is break-even." * findings.facts["money"]
        if beyond.any():
            note += f" The region alone is off the chart for {beyond.sum():,} of them."
        drawing = charts.forest(
            ranked.assign(grey=name in verdicts.grey(findings)), axis=terms.roi_axis(findings),
            label="Pooled", doubtful="grey", doubtful_label="Pooled, without a verdict", raw="raw",
            raw_label="The region alone", reference=terms.break_even(findings), rows=len(ranked),
        )  # fmt: skip
    else:
        amounts = {"Contribution": "contribution"}
        drawing = charts.bars(
            ranked, amounts, axis=display.outcome_axis(findings, "Contribution"), rows=len(ranked)
        )
    return Chart(f"regions_{name}", f"{name} by region", drawing, note.strip())


def _columns(findings: Findings, paid: bool) -> list[Column]:
    roi = terms.roi_format(findings)
    returns = [
        Column("spend", "Spend", display.money(findings)),
        Column("estimate", "Pooled ROI", roi, "honest"),
        Column(("low", "high"), terms.interval_name(findings), roi),
        Column("raw", "The region alone", roi, "raw"),
    ]
    caused = Column("contribution", "Contribution", display.outcome_amount(findings))
    return [*returns * paid, caused]
