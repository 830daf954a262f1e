"""The page of a regional test's result."""

from collections.abc import Iterator

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.charts import Line, Mark
from uncurse.report.page import Block, Chart, Code, Column, KeyFigure, Page, Section, Table
from uncurse.report.pages.experiment_parts import LABELS, effects_table, placebos_in_time, stated

_HISTORIES_SHOWN = 4
_FEWEST_SHOWN = 30


def page(findings: Findings) -> Page:
    facts, table, level = findings.facts, findings.frames["table"], findings.options["level"]
    period = formats.plural(facts["length"], facts["step"])
    if cooldown := findings.options["cooldown"]:
        period += f", and {formats.plural(cooldown, facts['step'])} of cool-down"
    regions = formats.names(facts["treated"], 50)
    titles = {"lift": f"Lift in {facts['outcome']}", "relative_lift": "Relative lift"}
    titles |= {"roi": "Incremental ROI", "pooled_roi": "ROI, with the model"}
    note = "The naive figure is difference in differences: the treated regions move as the rest do."
    return Page(
        "What the regional test caused",
        subtitle=f"{facts['start']} to {facts['end']} ({period}), in {regions}",
        opening=list(_opening(findings)),
        figures=[
            KeyFigure(title, *stated(table, row, level), "honest")
            for row, title in titles.items()
            if row in table.index
        ],
        summary=[_counterfactual(findings), effects_table(table, "Naive", "Estimate", note)],
        sections=_sections(findings),
    )


def _opening(findings: Findings) -> Iterator[str]:
    facts, table, level = findings.facts, findings.frames["table"], findings.options["level"]
    lift, outcome = table.loc["lift"].to_dict(), facts["outcome"]
    ends = formats.interval(lift["low"], lift["high"], formats.compact)
    if lift["low"] > 0 or lift["high"] < 0:
        yield (
            f"The test {'raised' if lift['estimate'] > 0 else 'lowered'} {outcome} in the treated "
            f"regions by {formats.compact(abs(lift['estimate']))} "
            f"(p = {formats.p_value(facts['p'])})."
        )
    else:
        yield (
            f"The test shows no clear effect on {outcome}: anything from {ends} fits the data. "
            "That is not the same as no effect."
        )
    if "roi" in table.index:
        roi, interval = stated(table, "roi", level)
        unit = "in money" if findings.options["value"] else f"of {outcome}"
        yield (
            f"It {'added' if facts['spend_change'] > 0 else 'withheld'} "
            f"{formats.compact(abs(facts['spend_change']))} of spend, each unit of which was "
            f"worth {roi} {unit} ({interval})."
        )
    if "pooled_roi" in table.index:
        roi, interval = stated(table, "pooled_roi", level)
        yield f"Together with what the media mix model knew, expect {roi} ({interval})."


def _counterfactual(findings: Findings) -> Chart:
    timeline = findings.frames["timeline"]
    tested = timeline["phase"] != "history"
    shown = timeline.assign(
        imitation=timeline["counterfactual"].mask(tested),
        counterfactual=timeline["counterfactual"].where(tested),
    ).tail(max((1 + _HISTORIES_SHOWN) * int(tested.sum()), _FEWEST_SHOWN))
    series = [
        Line("observed", "Treated regions", "truth"),
        Line("imitation", "Their imitation, before the test", "muted", dashed=True),
        Line("counterfactual", "Without the test", "honest", dots=bool(tested.sum() == 1)),
    ]
    numbered = pd.api.types.is_integer_dtype(shown["date"])
    first = timeline.loc[tested, "date"].iloc[0]
    # Charts count time in milliseconds.
    marks = [Mark("The test starts", first if numbered else 1e3 * pd.Timestamp(first).timestamp())]
    drawing = charts.lines(
        shown, "date", series, axis=findings.facts["outcome"], marks=marks, x_style="d" * numbered
    )
    return Chart("counterfactual", "What happened, and what would have", drawing)


def _sections(findings: Findings) -> Iterator[Section]:
    facts, frames, level = findings.facts, findings.frames, findings.options["level"]
    yield Section("How the effect built up", [_cumulative(findings)])
    yield Section(
        "Placebos in time", placebos_in_time(frames["time_placebos"], facts["outcome"], level)
    )
    yield Section("Placebos in space", _in_space(findings))
    yield Section("Other ways to read it", _alternatives(findings))
    weights = frames["weights"]
    heaviest = weights.loc[weights["weight"].abs().nlargest(15).index]
    drawing = charts.bars(heaviest, {"Weight": "weight"}, axis="Weight", style=".0%", reference=0)
    note = (
        f"The heaviest of {formats.plural(len(weights), 'control')}, each scaled to the same size."
    )
    yield Section(
        "The controls", [Chart("weights", "Who imitates the treated regions", drawing, note)]
    )
    if "pooling" in frames:
        yield Section("With what was already known", _pooling(findings))
    if "lift_tests" in frames:
        yield Section("Feed it back", _feeding_back(findings))


def _cumulative(findings: Findings) -> Chart:
    facts, timeline = findings.facts, findings.frames["timeline"]
    running = timeline.loc[0:, ["cumulative", "cumulative_low", "cumulative_high"]].fillna(0)
    marks = [Mark("The test ends", facts["length"])] if findings.options["cooldown"] else []
    drawing = charts.lines(
        running.assign(elapsed=running.index),
        "elapsed",
        [Line("cumulative", "Lift so far", "honest", band=("cumulative_low", "cumulative_high"))],
        axis=f"Lift in {facts['outcome']}",
        x_axis=f"{facts['step'].capitalize()}s since the start",
        marks=marks,
        reference=0,
    )
    note = (
        "Each point has its own interval. Stopping at the best-looking one would flatter the lift."
    )
    return Chart("cumulative", "The lift, added up", drawing, note)


def _in_space(findings: Findings) -> list[Block]:
    placebos, score = findings.frames["space_placebos"], findings.facts["score"]
    if placebos.empty:
        return ["A lone control has no others to be compared with."]
    drawing = charts.histogram(
        placebos["score"],
        axis="Lift over its expected error",
        label="Controls",
        marks=[Mark("Treated regions", score, "honest")],
        bins=15,
    )
    return [
        "Each control was read as if it had been treated on the same dates. "
        f"{(placebos['score'].abs() >= abs(score)).sum()} of {len(placebos)} moved as far, for "
        "their noise, as the treated regions. Both kinds of placebo set the interval's width.",
        Chart("space_placebos", "The treated regions among the controls", drawing),
    ]


def _alternatives(findings: Findings) -> list[Block]:
    frame, outcome = findings.frames["alternatives"], findings.facts["outcome"]
    alike = frame.loc[frame["kind"] != "window", "estimate"]
    drawing = charts.forest(frame, axis=f"Lift in {outcome}", label="Lift", reference=0)
    columns = [
        Column("periods", f"{findings.facts['step'].capitalize()}s", formats.count),
        Column("estimate", "Lift", formats.compact),
        Column(("low", "high"), "Interval", formats.compact),
    ]
    note = "Other estimators take their interval from their own placebos in time, if there are any."
    return [
        f"On the same dates, other estimators and data put the lift at "
        f"{formats.interval(alike.min(), alike.max(), formats.compact)}. Report the default: it "
        "was fixed beforehand, and the most pleasing of these was not.",
        Chart("alternatives", "The lift under other choices", drawing),
        Table(frame, columns, index="Choice", note=note),
    ]


def _pooling(findings: Findings) -> list[Block]:
    drawing = charts.forest(
        findings.frames["pooling"],
        axis=f"{LABELS['roi']} of this change",
        label="Estimate",
        reference=0,
    )
    return [
        "The model's view is of this same change in spend, over the same periods. It is weighed "
        "with the test, and counts for less the more the test contradicts it. Use the pooled "
        "figure for a decision today, and the test alone for refitting the model.",
        Chart("pooling", "The model, the test and both", drawing),
    ]


def _feeding_back(findings: Findings) -> list[Block]:
    amounts = [Column(name, name, formats.compact) for name in ("spend_change", "lift", "se")]
    columns = [*(Column(name, name) for name in ("channel", "start", "end")), *amounts]
    return [
        "This row is saved as lift_tests.csv. It holds the test alone, unpooled and without the "
        "cool-down, so that the model counts nothing twice. Refit on data that includes the test.",
        Table(findings.frames["lift_tests"], columns, index=None),
        Code("uncurse mmm ... --lift-tests lift_tests.csv"),
    ]
