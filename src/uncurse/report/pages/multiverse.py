"""The page of a multiverse: the curve, the joint test, and which choices matter."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.cells import text
from uncurse.report.charts import Line, Mark
from uncurse.report.page import Block, Chart, Column, KeyFigure, Page, Section, Table, Tabs

_STATISTIC = "Estimate / standard error"
_MOST_PANEL_ROWS = 70
_TESTS = {
    "mean_z": "Mean test statistic",
    "share_significant": "Share significant, in one direction",
    "median": "Median estimate",
    "largest_z": "Largest test statistic",
}
_NULLS = {
    "signs": (
        "Each specification was refitted without the effect. Each resample then gives every "
        "{unit}'s residual a random sign, the same in all specifications."
    ),
    "shuffle": "Each resample shuffles the treatment, and every specification is refitted to it.",
    "rows": (
        "Each resample draws {unit}s with replacement. Every specification is refitted to it, "
        "and its own estimate is subtracted."
    ),
}


def page(findings: Findings) -> Page:
    facts, table = findings.facts, findings.frames["table"]
    summary: list[Block] = [_curve(findings, "estimate" if facts["same_scale"] else "statistic")]
    if "joint" in findings.frames:
        summary.append(_joint_table(findings))
    if facts["choices"]:
        summary.append(_spread_table(findings))
    summary.append(_specifications(findings, 5, "The specifications with the lowest p-values"))
    return Page(
        "Does the finding survive the other choices?",
        subtitle=_subtitle(facts, table),
        opening=list(_opening(findings)),
        figures=list(_figures(findings)),
        summary=summary,
        sections=_sections(findings),
    )


def _subtitle(facts: Mapping[str, Any], table: pd.DataFrame) -> str:
    size = formats.plural(facts["fitted"], "specification")
    if facts["ruled_out"] and not facts["sampled"]:
        size += f", with {facts['ruled_out']:,} more ruled out"
    if not {"outcome", "treatment"} <= set(table.columns):
        return size

    def named(role: str) -> str:
        labels = table[role].unique()
        return " or ".join(labels) if len(labels) <= 2 else f"{len(labels)} {role}s"

    effect = named("treatment")
    if "moderator" in table:
        effect += f" \N{MULTIPLICATION SIGN} {named('moderator')}"
    return f"The effect of {effect} on {named('outcome')}: {size}"


def _p(value: float, findings: Findings) -> str:
    """A resampled p-value at its floor is only a bound."""
    at_floor = "joint" in findings.frames and value * (findings.options["resamples"] + 1) < 1.0001
    return f"{'≤ ' if at_floor else ''}{formats.p_value(value)}"


def _p_is(value: float, findings: Findings) -> str:
    shown = _p(value, findings)
    return f"p {shown}" if shown.startswith("≤") else f"p = {shown}"


def _opening(findings: Findings) -> Iterator[str]:
    facts, alpha = findings.facts, findings.options["alpha"]
    if pd.isna(facts["best_p"]):
        yield f"The median of the estimates is {formats.number(facts['median'])}."
        return
    counted = f"{facts['significant']:,} of {formats.plural(facts['fitted'], 'specification')}"
    counted += f" {'is' if facts['significant'] == 1 else 'are'} significant at {alpha:g}"
    up, down = facts["significant_positive"], facts["significant_negative"]
    if up and down:
        counted += f": {up:,} positive and {down:,} negative"
    elif facts["significant"] > 1:
        counted += f", all of them {'positive' if up else 'negative'}"
    yield f"{counted}."
    if facts["joint_p"] is not None:
        joint = f"(joint test, {_p_is(facts['joint_p'], findings)})"
        if facts["joint_p"] <= alpha:
            way = "positive" if findings.frames["joint"]["observed"]["mean_z"] > 0 else "negative"
            yield f"Taken together, they show a {way} effect beyond chance {joint}."
        else:
            yield f"Taken together, they show no more of an effect than chance would {joint}."
    if facts["fitted"] > 1:
        verdict = ""
        if facts["best_p"] <= alpha:
            verdict = ": it holds" if facts["best_adjusted"] <= alpha else ": it may well be luck"
        yield (
            f"The best-looking one has p = {formats.p_value(facts['best_p'])}, and "
            f"{_p_is(facts['best_adjusted'], findings)} once the search is allowed for{verdict}."
        )


def _figures(findings: Findings) -> Iterator[KeyFigure]:
    facts, table = findings.facts, findings.frames["table"]
    signs = f"{formats.percent(facts['positive_share'])} of estimates are positive"
    if facts["same_scale"]:
        ends = formats.interval(table["estimate"].min(), table["estimate"].max())
        yield KeyFigure("Median estimate", formats.number(facts["median"]), f"Range {ends}")
    if pd.isna(facts["best_p"]):
        return
    yield KeyFigure("Significant", formats.percent(facts["significant_share"]), signs)
    adjusted = _p(facts["best_adjusted"], findings)
    raw = f"{formats.p_value(facts['best_p'])} before adjustment"
    if facts["joint_p"] is None:
        yield KeyFigure("Best p, adjusted", adjusted, f"By Holm's method; {raw}", "honest")
        return
    yield KeyFigure("Best p, adjusted", adjusted, raw, "honest")
    resamples = formats.plural(findings.options["resamples"], "resample")
    yield KeyFigure("Joint p", _p(facts["joint_p"], findings), f"From {resamples}", "honest")


def _curve(findings: Findings, measure: str) -> Chart:
    facts, table = findings.facts, findings.frames["table"]
    switches = [name for name in facts["choices"] if table[name].dtype == bool]
    shown, room = [], _MOST_PANEL_ROWS
    for name in findings.frames["spread"].index:
        needed = 1 if name in switches else table[name].nunique() + 1
        if needed <= room:
            shown.append(name)
            room -= needed
    shown = [name for name in facts["choices"] if name in shown]
    by_estimate = measure == "estimate"
    note = (
        f"Each dot is one analysis, with its {formats.level(findings.options['level'])} interval."
        if by_estimate
        else "Each dot is one analysis. Estimates in different units are compared by their size "
        "in standard errors."
    )
    if shown:
        note += " The marks below a dot show the choices that gave it."
    if len(shown) < len(facts["choices"]):
        note += f" There is no room for {len(facts['choices']) - len(shown)} more choices."
    drawing = charts.specification_curve(
        table,
        [name for name in shown if name not in switches],
        switches=[name for name in shown if name in switches],
        switches_label="Candidates included",
        axis="Estimate" if by_estimate else _STATISTIC,
        estimate=measure,
        low="low" if by_estimate else measure,
        high="high" if by_estimate else measure,
        label="Not significant",
        highlight="significant",
        highlight_label=f"p ≤ {findings.options['alpha']:g}",
        winner=facts["best"],
        winner_label="Lowest p",
        reference=0,
    )
    main = by_estimate == facts["same_scale"]
    return Chart(
        "curve" if main else f"curve_of_{measure}s", "The specification curve", drawing, note
    )


def _tests(findings: Findings) -> dict[str, str]:
    return _TESTS | ({} if findings.facts["same_scale"] else {"median": "Median test statistic"})


def _joint_table(findings: Findings) -> Table:
    records = {}
    for name, label in _tests(findings).items():
        observed, low, high, p = findings.frames["joint"].loc[name].to_numpy()
        style = formats.percent if name == "share_significant" else formats.number
        records[label] = (style(observed), formats.interval(low, high, style), p)
    frame = pd.DataFrame.from_dict(records, "index", columns=["observed", "null", "p"])
    columns = [
        Column("observed", "Observed"),
        Column("null", f"With no effect ({formats.level(findings.options['level'])})"),
        Column("p", "p", lambda value: _p(value, findings), "honest"),
    ]
    note = (
        "The first row is the joint test. Picking the lowest of the four would be another search."
    )
    return Table(frame, columns, title="The curve against chance", note=note, index="Statistic")


def _spread_table(findings: Findings) -> Table:
    spread = findings.frames["spread"]
    measure = "estimates" if findings.facts["same_scale"] else "test statistics"
    note = f"Shares of the variance of the {measure}."
    if spread["share"].any() and (rest := 1 - spread["share"].sum()) > 0.005:
        note += f" Choices acting together cause {formats.percent(rest)}."
    columns = [Column("share", "Share", formats.percent), Column("deviation", "Spread (SD)")]
    return Table(spread, columns, title="What moves the answer", note=note, index="Choice", rows=6)


def _specifications(findings: Findings, rows: int, title: str) -> Table:
    table, choices = findings.frames["table"], findings.facts["choices"]
    table = table.loc[table["statistic"].abs().sort_values(ascending=False, kind="stable").index]
    table = table.sort_values("p", kind="stable")
    columns = [
        Column("estimate", "Estimate"),
        Column(("low", "high"), f"{formats.level(findings.options['level'])} interval"),
        Column("p", "p", formats.p_value, "raw"),
        Column("adjusted", "Adjusted p", formats.p_value, "honest"),
        *([Column("rows", "Rows", formats.count)] if "rows" in table else []),
    ]
    if choices:
        table = table.assign(reason=_described(table.head(rows), choices))
        columns.append(Column("reason", "Choices"))
    return Table(table, columns, title=title, index="No.", rows=rows, caveats=True)


def _described(frame: pd.DataFrame, choices: list[str]) -> "pd.Series[str]":
    switches = [name for name in choices if frame[name].dtype == bool]
    lines = []
    for picks in frame[choices].to_dict("records"):
        parts = [f"{name}: {text(picks[name])}" for name in choices if name not in switches]
        included = ", ".join(name for name in switches if picks[name])
        lines.append("; ".join(parts + [f"with {included or 'no candidate'}"] * bool(switches)))
    return pd.Series(lines, frame.index, dtype="string")


def _sections(findings: Findings) -> Iterator[Section]:
    facts, frames = findings.facts, findings.frames
    if "joint" in frames:
        yield Section("What chance alone would give", list(_chance(findings)))
    if facts["choices"]:
        yield Section("Which choices matter", list(_choices(findings)))
    blocks: list[Block] = [_specifications(findings, 50, "By p-value")]
    if not facts["same_scale"]:
        blocks.append(_curve(findings, "estimate"))
    yield Section("The specifications", blocks)
    if facts["failed"]:
        failures = frames["failures"]
        counts = failures["reason"].value_counts().to_frame("count")
        examples = failures.drop_duplicates("reason").set_index("reason")
        counts["example"] = _described(examples, facts["choices"]) if facts["choices"] else ""
        columns = [Column("count", "Specifications"), Column("example", "For example")]
        yield Section("Failures", [Table(counts, columns, index="Reason")])


def _chance(findings: Findings) -> Iterator[Block]:
    options, joint = findings.options, findings.frames["joint"]
    clustered = any(name != "none" for name in options["cluster"])
    yield _NULLS[options["resampling"]].format(unit="cluster" if clustered else "row") + (
        " That shows how far a whole curve strays when there is nothing to find. The test cannot "
        "tell an effect from a confounder that the specifications leave out."
    )
    level = formats.level(options["level"])
    series = [
        Line(
            "null", f"No effect, with {level} of resamples", "other", band=("null_low", "null_high")
        ),
        Line("observed", "Observed", "truth"),
    ]
    drawing = charts.lines(
        findings.frames["null_curve"],
        "place",
        series,
        axis="Estimate" if findings.facts["same_scale"] else "Test statistic",
        x_axis="Specifications, from lowest to highest",
        x_style=".0%",
        reference=0,
    )
    yield Chart("null_curve", "The curve beside curves without an effect", drawing)
    panes: dict[str, Chart | Table] = {}
    for name, label in _tests(findings).items():
        drawing = charts.histogram(
            findings.arrays[f"null_{name}"],
            axis=label,
            label="Resamples without an effect",
            marks=[Mark("Observed", joint["observed"][name], "truth")],
            style=".0%" if name == "share_significant" else "",
        )
        panes[label] = Chart(
            f"null_{name}", f"{label}: {_p_is(joint['p'][name], findings)}", drawing
        )
    yield Tabs(panes)


def _choices(findings: Findings) -> Iterator[Block]:
    same_scale = findings.facts["same_scale"]
    measure = "estimates" if same_scale else "test statistics"
    spread, alternatives = findings.frames["spread"], findings.frames["alternatives"]
    drawing = charts.bars(spread, {"Share": "share"}, axis="Share of the variance", style=".0%")
    yield Chart("spread", f"How much of the spread in the {measure} each choice causes", drawing)
    place = {name: at for at, name in enumerate(spread.index)}
    alternatives = alternatives.sort_values("choice", key=lambda c: c.map(place), kind="stable")
    columns = [
        Column("choice", "Choice"),
        Column("alternative", "Alternative"),
        Column("specifications", "Specifications"),
        Column("estimate", "Median estimate")
        if same_scale
        else Column("statistic", "Median statistic"),
        Column("positive_share", "Positive", formats.percent),
        Column("significant_share", "Significant", formats.percent),
    ]
    yield Table(alternatives, columns, title="Each alternative", index=None, rows=100)
