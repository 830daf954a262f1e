"""What each channel contributed, what other spend would do, and how channels compare."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, display, formats
from uncurse.report.charts import Line
from uncurse.report.page import Block, Chart, Column, Section, Table
from uncurse.report.pages.mmm import terms, verdicts
from uncurse.report.pages.mmm.channels import (
    contribution_columns,
    contribution_note,
    with_contributions,
)

_MOST_AREAS = 12
_REST = "Other channels"
_MOST_COMPARED = 12


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("What each channel contributed", list(_decomposition(findings)))
    yield Section("What more or less spend would do", list(_responses(findings)))


def comparisons(findings: Findings) -> Iterator[Section]:
    paid, beats = terms.paid_channels(findings), findings.frames["beats"]
    if len(paid) < 2:
        return
    chances, grey = paid["p_best"].sort_values(ascending=False), verdicts.unjudged(findings)
    parts = {"With a verdict": chances.mask(grey), "Without a verdict": chances.where(grey)}
    shown = pd.DataFrame(parts).dropna(axis="columns", how="all")
    drawing = charts.bars(
        shown, {label: label for label in parts if label in shown},
        axis="Chance of having the highest ROI",
        tones={"With a verdict": "honest", "Without a verdict": "muted"}, stacked=True,
        most=1, style=".0%", rows=len(paid),
    )  # fmt: skip
    note = "A grey channel has no verdict: its chance comes from how little is known of it."
    best = Chart("ranks", "Which channel is best", drawing, note * bool(grey[paid.index].any()))
    name, chance = str(chances.index[0]), chances.iloc[0]
    clear = round(chance, 2) >= verdicts.LIKELY and not grey[name]
    text = (
        f"{name} is probably the best, with a chance of {formats.chance(chance)}."
        if clear
        else f"No channel can be called the best. The highest chance is {formats.chance(chance)}, "
        f"and knowing nothing each would have {formats.chance(1 / len(paid))}."
    )
    order = beats.index.get_indexer(paid.index[:_MOST_COMPARED])
    drawing = charts.heat_map(
        beats.iloc[order, order], label="Chance", format=formats.chance, domain=(0, 1), centre=0.5
    )
    note = f"These {_MOST_COMPARED} have the highest ROIs." * (len(paid) > _MOST_COMPARED)
    pairs = Chart("beats", "The chance that the row's ROI is above the column's", drawing, note)
    yield Section("Which channel beats which", [text, best, pairs])


def _decomposition(findings: Findings) -> Iterator[Block]:
    timeline, axis = findings.frames["timeline"], display.outcome_axis(findings)
    largest = with_contributions(findings).sort_values("contribution", ascending=False)
    columns, note = contribution_columns(findings), contribution_note(findings)
    yield Table(largest, columns, index="Channel", rows=None, note=note, caveats=True)
    shown = largest.index if len(largest) <= _MOST_AREAS else largest.index[: _MOST_AREAS - 1]
    media = {f"{name}{' (media)' * (name == _REST)}": f"media_{name}" for name in shown}
    others = ""
    if len(rest := largest.index[len(shown) :]):
        timeline = timeline.assign(rest=timeline[[f"media_{name}" for name in rest]].sum(axis=1))
        media[_REST], others = "rest", f"{_REST}: {formats.in_full(rest)}."
    # One colour for all media: ten slivers on a large baseline cannot be seen.
    drawing = charts.areas(
        timeline.assign(all_media=timeline[list(media.values())].sum(axis=1)), "date",
        {"Baseline": "baseline", "Media": "all_media"}, axis=axis,
        tones={"Baseline": "muted", "Media": "honest"},
    )  # fmt: skip
    note = (
        "The baseline is what would have come without media: the trend, the season, and other "
        "drivers such as price."
    )
    yield Chart("decomposition", "Baseline and media", drawing, note)
    yield Chart("media", "Media alone", charts.areas(timeline, "date", media, axis=axis), others)


def _responses(findings: Findings) -> Iterator[Block]:
    table, curves = findings.frames["table"], findings.frames["curves"]
    yield (
        "Sooner or later each further unit of spend brings less than the last, which is called "
        "saturation; until then a curve may bend upward. ROI is the return on all that was spent. "
        "Marginal ROI is the return on the next unit, and it is what a budget should follow: "
        "`uncurse allocate` turns it into a plan."
    )
    curves = curves.sort_values("channel", key=lambda names: -names.map(table["contribution"]))
    curves["today"] = curves["estimate"].where(curves["multiple"] == 1)
    series = [
        Line("estimate", "Contribution", "honest", band=("low", "high")),
        Line("today", "As it was", "truth", dots=True),
    ]
    axis, paid = display.outcome_axis(findings), curves["spend"].notna()
    if paid.any():
        needed = terms.break_even(findings)
        even = [Line("even", "Break-even", "truth", dashed=True)] * bool(needed)
        drawing = charts.lines(
            curves[paid].assign(even=curves["spend"] * (needed or 0)), "spend", series + even,
            axis=axis, x_axis=display.in_currency(findings, "Spend"), by="channel", zero=True,
            grey=verdicts.grey(findings),
        )  # fmt: skip
        note = "Totals from {} to {}, with each period's spend scaled alike.".format(
            *findings.facts["reported_dates"]
        )
        note += f" The band is the {terms.interval_name(findings)}."
        yield Chart("response_curves", "Response curves", drawing, note)
        roi = terms.roi_format(findings)
        columns = [
            Column("estimate", "ROI", roi),
            Column("marginal", "Marginal ROI", roi, "honest"),
            Column(("marginal_low", "marginal_high"), terms.interval_name(findings), roi),
        ]
        ranked = terms.paid_channels(findings).sort_values("marginal", ascending=False)
        note = "Of all these dates. `allocate` starts from the latest year, so its figures differ."
        yield Table(ranked, columns, index="Channel", rows=None, caveats=True, note=note)
    if not paid.all():
        drawing = charts.lines(
            curves[~paid], "multiple", series, axis=axis, x_axis="Exposure, against today's",
            by="channel", x_style=".0%", zero=True, grey=verdicts.grey(findings),
        )  # fmt: skip
        name = "unpaid_curves" if paid.any() else "response_curves"
        yield Chart(name, "Response curves of channels without spend", drawing)
