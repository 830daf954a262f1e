"""ROI over time, and how long an effect takes."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.charts import Line
from uncurse.report.page import Block, Chart, Column, Section, Table, Tabs
from uncurse.report.pages.mmm import terms, verdicts

_LATEST_QUARTERS, _LATEST_YEARS = 4, 4
_ARRIVED, _FEWEST_LAGS = 0.97, 8
_FELL = "Fell: the chance that the latest ROI is over a tenth below the earlier one."


def digest(findings: Findings) -> Iterator[Block]:
    if "over_time" in findings.frames and len(terms.paid_channels(findings)):
        yield _overview(findings)


def sections(findings: Findings) -> Iterator[Section]:
    if "over_time" in findings.frames and len(terms.paid_channels(findings)):
        yield Section("Has the return changed?", list(_changes(findings)))
    yield Section("How long an effect takes", list(_carryover(findings)))


def _overview(findings: Findings) -> Table:
    frame, paid = findings.frames["over_time"], terms.paid_channels(findings)
    roi = terms.roi_format(findings)
    # The answer first: a phone shows only the first columns.
    columns = [
        Column("latest", "Latest", roi, "honest"),
        Column(("latest_low", "latest_high"), terms.interval_name(findings), roi),
        Column("p_fell", "Fell", formats.chance),
    ]
    for kind, most in ("year", _LATEST_YEARS), ("quarter", _LATEST_QUARTERS):
        wide = frame[frame["by"] == kind].pivot_table("estimate", "channel", "period", dropna=False)
        paid = paid.join(wide.iloc[:, -most:])
        columns += [Column(str(period), format=roi) for period in wide.columns[-most:]]
    note = f"Latest: since {findings.facts['latest_from']}. {_FELL}"
    title = "ROI by year and quarter"
    return Table(paid, columns, title=title, index="Channel", note=note, rows=None)


def _changes(findings: Findings) -> Iterator[Block]:
    frame, paid = findings.frames["over_time"], terms.paid_channels(findings)
    fallen, since = paid.index[paid["p_fell"].round(2) >= 0.8], findings.facts["latest_from"]
    yield (
        f"Since {since}, ROI has probably fallen for {formats.in_full(fallen)}."
        if len(fallen)
        else f"No channel's ROI has clearly fallen since {since}."
    ) + (
        " A period's ROI is its effect over the spend that acted in it. It falls when a channel "
        "wears out, and also when more is spent on it."
    )
    frame = pd.concat([frame[frame["channel"] == name] for name in paid.index])
    drawing = charts.lines(
        frame[frame["by"] == "quarter"], "start",
        [Line("estimate", "ROI", "honest", band=("low", "high"))], grey=verdicts.grey(findings),
        axis="ROI", by="channel", reference=terms.break_even(findings), zero=True,
    )  # fmt: skip
    note = f"The band is the {terms.interval_name(findings)}."
    note += " The dashed line is break-even." * findings.facts["money"]
    yield Chart("over_time", "ROI by quarter", drawing, note)
    roi = terms.roi_format(findings)
    columns = [
        Column("periods", f"{findings.facts['step'].capitalize()}s", formats.count),
        Column("spend", "Spend", display.money(findings)),
        Column("estimate", "ROI", roi, "honest"),
        Column(("low", "high"), terms.interval_name(findings), roi),
        Column("p_fell", "Fell", formats.chance),
    ]
    note = "Fell: the chance that ROI is over a tenth below that of a year before."
    panes: dict[str, Chart | Table] = {
        str(name): Table(rows.set_index("period"), columns, index="Period", rows=None, note=note)
        for name, rows in frame.groupby("channel", sort=False)
    }
    yield Tabs({"All channels": _overview(findings)} | panes)


def _carryover(findings: Findings) -> Iterator[Block]:
    facts, step = findings.facts, findings.facts["step"]
    order = findings.frames["table"].sort_values("contribution", ascending=False).index
    forms = findings.frames["forms"].loc[order]
    yield (
        "Advertising goes on working after it has run, which is called carryover. An ROI here "
        "counts every effect that fell from {} to {}, however slow, and none after that. The "
        "late effects of earlier spend count in place of those that are still to come."
    ).format(*facts["reported_dates"])
    if (profile := findings.frames.get("carryover")) is not None:
        # Where every effect is quick, a year's axis would squeeze it into the corner.
        pending = profile["lag"][profile["arrived"] < _ARRIVED].to_numpy()
        profile = profile[profile["lag"] <= max(pending.max(initial=0) + 1, _FEWEST_LAGS)]
        drawing = charts.lines(
            pd.concat([profile[profile["channel"] == name] for name in order]), "lag",
            [Line("arrived", "The effect so far", "honest")],
            axis="Arrived", x_axis=f"{step.capitalize()}s after the spend", by="channel",
            style=".0%", zero=True, reference=1.0, grey=verdicts.grey(findings),
        )  # fmt: skip
        yield Chart("carryover", "Carryover", drawing)
    else:
        drawing = charts.bars(
            forms, {"Mean lag": "mean_lag"}, axis=f"Mean lag, in {step}s", rows=len(forms)
        )
        yield Chart("carryover", "Carryover", drawing)
    columns = [
        Column("immediate", "Acts at once", ".0%"),
        Column("within_quarter", "Within a quarter", ".0%", "honest"),
        Column("mean_lag", f"Mean lag, {step}s", ".1f"),
        Column("slow_tail", "Slow tail", formats.chance),
    ]
    note = (
        f"Acts at once: the part of the effect that falls in the {step} of the spend. Mean lag: "
        "how long the effect takes on average."
    )
    note += " Slow tail: the chance that part of it takes months, as a brand's does." * (
        "slow_tail" in forms
    )
    known = [column for column in columns if column.name in forms]
    yield Table(forms, known, index="Channel", rows=None, note=note)
