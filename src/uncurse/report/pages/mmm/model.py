"""The sections on the headline model: comparisons, fit, decomposition, curves and diagnostics."""

from collections.abc import Iterator

from uncurse.findings import Findings
from uncurse.report import charts, formats
from uncurse.report.charts import Line
from uncurse.report.page import Block, Chart, Column, Section, Table

_MOST_AREAS = 7
_MOST_COMPARED = 12
_FORMS = {
    "weibull_cdf": "Weibull CDF",
    "weibull_pdf": "Weibull PDF",
    "michaelis_menten": "Michaelis-Menten",
}


def form_name(name: str) -> str:
    return _FORMS.get(name, name.replace("_", " ").capitalize())


def contribution_columns(level: str) -> list[Column]:
    return [
        Column("contribution", "Contribution", formats.compact, "honest"),
        Column(("contribution_low", "contribution_high"), level, formats.compact),
        Column("share", "Share", formats.percent),
        Column("p_dead", "No effect", formats.chance),
    ]


def comparisons(findings: Findings) -> Iterator[Section]:
    beats = findings.frames["beats"]
    if len(beats) > 1:
        order = findings.frames["table"]["estimate"].dropna().rank(ascending=False).argsort()
        note = f"These {_MOST_COMPARED} have the highest ROIs." * (len(order) > _MOST_COMPARED)
        order = order.iloc[:_MOST_COMPARED]
        drawing = charts.heat_map(
            beats.iloc[order, order],
            label="Chance",
            format=formats.chance,
            domain=(0, 1),
            centre=0.5,
        )
        title = "The chance that the row's ROI is above the column's"
        yield Section("Which channel beats which", [Chart("beats", title, drawing, note)])


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("What each channel contributed", list(_decomposition(findings)))
    yield Section("What more or less spend would do", list(_responses(findings)))


def _decomposition(findings: Findings) -> Iterator[Block]:
    timeline, table = findings.frames["timeline"], findings.frames["table"]
    outcome = findings.facts["outcome"]
    largest = table.sort_values("contribution", ascending=False)
    level = f"{formats.level(findings.options['level'])} interval"
    note = f"Share: of all {outcome}. No effect: the chance that the channel does nothing."
    yield Table(largest, contribution_columns(level), index="Channel", rows=100, note=note)
    shown = largest.index if len(largest) <= _MOST_AREAS else largest.index[: _MOST_AREAS - 1]
    own = ("Baseline", "Other channels")
    media = {f"{name} (media)" if name in own else name: f"media_{name}" for name in shown}
    if rest := [f"media_{name}" for name in largest.index[len(shown) :]]:
        timeline = timeline.assign(rest=timeline[rest].sum(axis=1))
        media["Other channels"] = "rest"
    drawing = charts.areas(
        timeline, "date", {"Baseline": "baseline"} | media, axis=outcome,
        tones={"Baseline": "muted"},
    )  # fmt: skip
    note = "The baseline is what would have come without media: trend, season and controls."
    yield Chart("decomposition", "Baseline and media", drawing, note)
    drawing = charts.areas(timeline, "date", media, axis=outcome)
    yield Chart("media", "Media alone", drawing)


def _responses(findings: Findings) -> Iterator[Block]:
    table, curves = findings.frames["table"], findings.frames["curves"]
    yield (
        "ROI is the return on all that was spent. Marginal ROI is the return on the next unit, "
        "and it is what a budget should follow: `uncurse allocate` turns it into a plan."
    )
    curves = curves.sort_values("channel", key=lambda names: -names.map(table["contribution"]))
    drawing = charts.lines(
        curves, "multiple", [Line("estimate", "Contribution", "honest", band=("low", "high"))],
        axis=findings.facts["outcome"], x_axis="Spend, against today's", by="channel",
        marks=[charts.Mark("Today", 1.0)], x_style=".0%", zero=True,
    )  # fmt: skip
    yield Chart("response_curves", "Response curves", drawing)
    roi = formats.fitted(table["estimate"])
    columns = [
        Column("estimate", "ROI", roi),
        Column("marginal", "Marginal ROI", roi, "honest"),
        Column(("marginal_low", "marginal_high"), "Interval", roi),
        Column("immediate", "Acts at once", ".0%"),
        Column("mean_lag", f"Mean lag, {findings.facts['step']}s", ".1f"),
    ]
    ranked = table.sort_values("marginal", ascending=False)
    note = (
        f"Acts at once: the part of the effect that falls in the {findings.facts['step']} of the "
        "spend. Mean lag: how long the effect takes on average."
    )
    ranked = ranked.join(findings.frames["forms"])
    yield Table(ranked, columns, index="Channel", rows=100, note=note)


def _fit(findings: Findings) -> Iterator[Block]:
    timeline, outcome, fit = (
        findings.frames["timeline"],
        findings.facts["outcome"],
        findings.facts["fit"],
    )
    series = [
        Line("outcome", "Recorded", "muted", dots=True),
        Line("fitted", "Model", "honest", band=("fitted_low", "fitted_high")),
    ]
    note = (
        f"The model misses by {formats.percent(fit['mean_error'])} on average and explains "
        f"{fit['r_squared']:.0%} of the variance. A close fit alone does not make an ROI right."
    )
    yield Chart("fit", "The fit", charts.lines(timeline, "date", series, axis=outcome), note)
    if len(effects := findings.frames["effects"].dropna()):
        strongest = effects.iloc[(-effects["estimate"].abs()).to_numpy().argsort(kind="stable")]
        drawing = charts.forest(
            strongest, axis=f"Change in {outcome} per standard deviation", label="Effect",
            reference=0, style="+.0%", rows=12,
        )  # fmt: skip
        yield Chart("effects", "Controls and candidates", drawing)


def diagnostics(findings: Findings) -> Section:
    fit, frames = findings.facts["fit"], findings.frames
    text = (
        f"{fit['chains']} chains gave {fit['draws']:,} draws and "
        f"{'met' if fit['converged'] else 'fell short of'} their targets. One period's error "
        f"carries into the next with correlation {fit['autocorrelation']:z.2f}, and "
        f"{formats.percent(fit['outlier_share'])} of periods are treated as outliers."
    )
    if search := findings.facts.get("search"):
        specs = frames["specs"]
        text += (
            f" Across the grid, the least effective sample size is {specs['ess'].min():,.0f} and "
            f"the largest R-hat {specs['rhat'].max():.3f}; {specs['refitted'].sum():,.0f} "
            "influential observations were scored by refitting without them."
        )
        if search["stacking_certified"]:
            text += " The stacking weights are certified to be optimal."
    forms = frames["forms"].drop(
        columns=["immediate", "within_quarter", "mean_lag"], errors="ignore"
    )
    columns = [
        Column("ess", "ESS", formats.count),
        Column("rhat", "R-hat", ".3f"),
        *(Column(name, form_name(name), ".0%") for name in forms.columns),
    ]
    note = (
        "ESS: the number of independent draws that the sample is worth. R-hat: near 1 when the "
        "chains agree. The percentages are the probabilities of each carryover and saturation form."
    )
    table = Table(frames["table"].join(forms), columns, index="Channel", note=note, rows=100)
    return Section("Fit and diagnostics", [*_fit(findings), text, table])
